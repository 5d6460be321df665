"""Give every clip an id of its own."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import count

from msgspec.structs import replace
from numpy.typing import ArrayLike

from dataprep.corpus.paths import without_audio_extension
from dataprep.corpus.records import PlannedClip, Recording
from dataprep.spill.hashes import HashSet, hash_texts, repeated
from dataprep.spill.records import RecordFile


def with_ids(clips: list[PlannedClip], stem: str, picked_channel: int | None) -> list[PlannedClip]:
    """Give the clips of one recording the ids that they lack."""
    if len(clips) == 1:
        clip = clips[0]
        return clips if clip.id else [replace(clip, id=stem + _suffix(clip, picked_channel))]
    has_sides = len({clip.channel for clip in clips}) > 1
    taken: Counter[str] = Counter()
    named = []
    for clip in clips:
        if not clip.id:
            id = stem + _suffix(clip, clip.channel if has_sides else picked_channel)
            taken[id] += 1
            clip = replace(clip, id=id if taken[id] == 1 else f"{id}_{taken[id]}")  # two speak at the very same time
        named.append(clip)
    return named


def _suffix(clip: PlannedClip, channel: int | None) -> str:
    """What tells a clip from the others of its file."""
    suffix = "" if channel is None else f"_channel{channel}"
    if clip.start is not None:
        end = "end" if clip.end is None else f"{round(clip.end * 1000):08d}"
        suffix += f"_{round(clip.start * 1000):08d}-{end}"
    return suffix


def ids_of(recordings: Iterable[Recording]) -> Iterator[str]:
    return (clip.id for recording in recordings for clip in recording.clips)


def with_unique_ids(recordings: RecordFile[Recording], id_hashes: ArrayLike) -> RecordFile[Recording]:
    """Clips that share an id fall back to their path, then to that with its extension, then to a number."""
    for fallback in ("path", "extension", "number"):
        if not len(repeated(id_hashes)):
            break
        recordings = RecordFile(Recording, _renamed(recordings, id_hashes, fallback))
        id_hashes = hash_texts(ids_of(recordings))
    return recordings


def _renamed(recordings: RecordFile[Recording], id_hashes: ArrayLike, fallback: str) -> Iterator[Recording]:
    """Only the ids that may be shared are held as strings."""
    taken, suspects = HashSet(id_hashes), HashSet(repeated(id_hashes))
    uses = Counter(id for id in ids_of(recordings) if id in suspects)

    def renamed(clip: PlannedClip, recording: Recording) -> PlannedClip:
        suffix = _suffix(clip, recording.channel if clip.channel is None else clip.channel)
        if fallback == "path":
            return replace(clip, id=without_audio_extension(recording.file.name) + suffix)
        if fallback == "extension":
            return replace(clip, id=recording.file.name + suffix).warned("same_name")
        id = next(id for number in count(1) if (id := f"{clip.id}~{number}") not in uses and id not in taken)
        uses[id] = 1
        return replace(clip, id=id)

    for recording in recordings:
        clips = (renamed(clip, recording) if uses[clip.id] > 1 else clip for clip in recording.clips)
        yield replace(recording, clips=tuple(clips))
