"""Give every clip an id of its own."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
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
    taken: dict[str, int] = {}
    named = []
    for clip in clips:
        if clip.id:
            named.append(clip)
            continue
        id = stem + _suffix(clip, clip.channel if has_sides else picked_channel)
        taken[id] = taken.get(id, 0) + 1
        if taken[id] > 1:  # two speakers at the very same time
            id += f"_{taken[id]}"
        named.append(replace(clip, id=id))
    return named


def _suffix(clip: PlannedClip, channel: int | None) -> str:
    """What tells a clip from the others of its file."""
    suffix = "" if channel is None else f"_channel{channel}"
    if clip.start is not None:
        end = "end" if clip.end is None else f"{round(clip.end * 1000):08d}"
        suffix += f"_{round(clip.start * 1000):08d}-{end}"
    return suffix


class _Taken:
    """The ids in use. Only those that may be shared are held as strings."""

    def __init__(self, recordings: RecordFile[Recording], hashes: ArrayLike) -> None:
        suspects = HashSet(repeated(hashes))
        self.uses = Counter(id for id in ids_of(recordings) if id in suspects)
        self._all = HashSet(hashes)

    def is_shared(self, id: str) -> bool:
        return self.uses[id] > 1

    def is_free(self, id: str) -> bool:
        return id not in self.uses and id not in self._all


def ids_of(recordings: Iterable[Recording]) -> Iterator[str]:
    return (clip.id for recording in recordings for clip in recording.clips)


def with_unique_ids(recordings: RecordFile[Recording], id_hashes: ArrayLike) -> RecordFile[Recording]:
    """Clips that share an id fall back to their path, then to that with its extension, then to a number."""
    for rename in (_by_path, _by_path_and_extension, _by_number):
        if not len(repeated(id_hashes)):
            break
        taken = _Taken(recordings, id_hashes)
        recordings = RecordFile(Recording, (_renamed(recording, rename, taken) for recording in recordings))
        id_hashes = hash_texts(ids_of(recordings))
    return recordings


def _renamed(
    recording: Recording, rename: Callable[[PlannedClip, Recording, _Taken], PlannedClip], taken: _Taken
) -> Recording:
    clips = [rename(clip, recording, taken) if taken.is_shared(clip.id) else clip for clip in recording.clips]
    return replace(recording, clips=tuple(clips))


def _channel(clip: PlannedClip, recording: Recording) -> int | None:
    return recording.channel if clip.channel is None else clip.channel


def _by_path(clip: PlannedClip, recording: Recording, taken: _Taken) -> PlannedClip:
    return replace(clip, id=without_audio_extension(recording.file.name) + _suffix(clip, _channel(clip, recording)))


def _by_path_and_extension(clip: PlannedClip, recording: Recording, taken: _Taken) -> PlannedClip:
    id = recording.file.name + _suffix(clip, _channel(clip, recording))
    return replace(clip, id=id, warnings=(*clip.warnings, "same_name"))


def _by_number(clip: PlannedClip, recording: Recording, taken: _Taken) -> PlannedClip:
    numbered = (f"{clip.id}~{number}" for number in count(1))
    id = next(filter(taken.is_free, numbered))
    taken.uses[id] = 1
    return replace(clip, id=id)
