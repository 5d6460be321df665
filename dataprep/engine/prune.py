"""Delete the files that a dataset no longer needs.

A file goes only if no manifest names it, we wrote it, and each clip in it is shown to be one that can be made again.
"""

import errno
import os
import re
from array import array
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np

from dataprep.dataset.clips import AUDIO_FOLDER, ClipStore
from dataprep.dataset.manifest import (
    MANIFEST,
    REJECTED,
    REJECTED_CLIPS,
    STATE,
    ClipPlace,
    RejectedClip,
    find_manifest,
    read_lines,
)
from dataprep.dataset.published import manifest_problem
from dataprep.dataset.sharing import note_home, sharers_of
from dataprep.engine.prune_arrays import ArrayFiles
from dataprep.engine.remaking import Doubtful, can_be_made_again, likely_stem
from dataprep.errors import DataprepError
from dataprep.execution.journal import Journal, as_lines
from dataprep.execution.scratch import claim_out, own_folder, without_runs
from dataprep.passes.convert.destination import source_stem
from dataprep.passes.convert.run import Convert, converted_recordings
from dataprep.passes.packs.tar import clips_in_pack, has_pack_name, is_whole_pack
from dataprep.plan import state
from dataprep.spill.hashes import HashIndex, HashSet, hash_text, hash_texts
from dataprep.spill.sorted_map import SortedMap
from dataprep.stages.outcome import Outcome

_CLIP_NAME = re.compile(r".*-(?P<checksum>[0-9a-f]{8})\.(?:wav|flac)", re.DOTALL)
_HALF_MOVED = re.compile(r".*/\.[0-9a-f]{12}\.part", re.DOTALL)  # by a run that was killed, onto another disk


@dataclass
class Pruned:
    files: int = 0
    size: int = 0
    spared: int = 0  # files that may hold the only copy of a clip


class _NamesAudio(msgspec.Struct):
    audio_filepath: str = ""


def prune(out: Path, *, dry_run: bool = False, spare_orphans: bool = True, give_up: bool = False) -> Pruned:
    """Delete our audio files that no manifest names. With `give_up`, those of an unfinished run go too."""
    out = find_manifest(out).parent
    if not dry_run:
        note_home(out)
    datasets = [out, *sharers_of(out)]
    with ExitStack() as marks:
        holds = [] if dry_run else [marks.enter_context(without_runs(dataset)) for dataset in datasets]

        def keep_runs_out() -> None:
            for hold in holds:
                hold()

        for dataset in datasets:
            _check_safe(dataset, may_be_unfinished=give_up and dataset == out)
        store = ClipStore(out)
        unneeded, spared = _unneeded_files(datasets, keep_runs_out, spare_orphans=spare_orphans)
        pruned = Pruned(len(unneeded), sum(store.file_size(name) or 0 for name in unneeded), spared)
        # Where clips are spared in a merge, their part may be gone, and with it the other copy of their arrays.
        arrays = ArrayFiles(out, spare_published=bool(spared) and _is_merged(out))
        pruned.files += len(arrays.unneeded)
        pruned.size += sum(path.stat().st_size for path in arrays.unneeded)
        if not dry_run:
            for name in unneeded:
                keep_runs_out()
                store.remove(name)
            keep_runs_out()
            arrays.delete()
            _give_up_unfinished_run(out)
            _compact_journal(out)
    return pruned


def _is_merged(out: Path) -> bool:
    return any(item.recording.earlier for item in islice(state.published_items(out), 1))


def _check_safe(out: Path, *, may_be_unfinished: bool) -> None:
    run = state.last_run(out)
    if run is not None and not run.published and not may_be_unfinished:
        raise DataprepError(
            f"a run in {out} is unfinished, and pruning would undo its work. `dataprep status` says how to finish it, "
            "and `dataprep prune --unfinished` gives it up."
        )
    find_manifest(out)  # OUT may have been given as a subset's file
    if problem := manifest_problem(out / MANIFEST):
        raise DataprepError(
            f"{problem}. Pruning would delete the audio of any missing rows, so nothing was deleted. "
            "Restore the manifest with `dataprep verify OUT --repair`."
        )


def _unneeded_files(
    datasets: list[Path], heartbeat: Callable[[], None], *, spare_orphans: bool
) -> tuple[list[str], int]:
    """The files to delete from the audio folder that these datasets share, and how many others are spared."""
    out = datasets[0]
    named = HashSet(hash_texts(path for dataset in datasets for path in _named_files(dataset)))
    unnamed = [name for name, real_path in _files_in_store(ClipStore(out)) if real_path not in named]
    clips = _UnnamedClips(unnamed, out)
    ours = []
    for name in unnamed:
        heartbeat()
        if clips.are_ours(name):
            ours.append(name)
    only_copies = _only_copies(ours, clips, out, heartbeat) if spare_orphans else set()
    unneeded = [name for name in ours if name not in only_copies]
    return [*unneeded, *filter(_HALF_MOVED.fullmatch, unnamed)], len(only_copies)


def _named_files(out: Path) -> Iterator[str]:
    """The real paths of the clips in the manifest and in the user's own subsets, which may reach them by links."""
    store = ClipStore(out)
    real_audio = os.path.realpath(out / AUDIO_FOLDER)
    for manifest in out.glob("*.jsonl"):
        if manifest.name == REJECTED:
            continue
        for row in read_lines(manifest, _NamesAudio):
            folder, _, rest = row.audio_filepath.partition("/")
            if manifest.name == MANIFEST and folder == AUDIO_FOLDER:
                yield f"{real_audio}/{rest}"  # spares a million calls to the file system
            else:
                yield os.path.realpath(store.path(row.audio_filepath))


def _files_in_store(store: ClipStore) -> Iterator[tuple[str, str]]:
    """The name and the real path of each file. Links inside the audio folder are the user's, and are skipped."""
    real_audio = os.path.realpath(store.path(AUDIO_FOLDER))
    for folder, _, file_names in os.walk(real_audio):
        for file_name in file_names:
            real_path = f"{folder}/{file_name}"
            if not os.path.islink(real_path):
                yield AUDIO_FOLDER + real_path.removeprefix(real_audio), real_path


class _UnnamedClips:
    """What some files hold. The journal tells, except of those that a killed run left."""

    def __init__(self, names: list[str], out: Path) -> None:
        self._store = ClipStore(out)
        wanted = HashSet(hash_texts(names))
        files, places, self._checksums = array("Q"), array("Q"), array("Q")
        for _, outcome in converted_recordings(out):
            for piece in outcome.pieces:
                if piece.path in wanted:
                    files.append(hash_text(piece.path))
                    places.append(hash_text(repr(piece.place)))
                    self._checksums.append(hash_text(piece.checksum))
        self._files = HashSet(files)
        self._places = HashIndex(places)

    def are_ours(self, name: str) -> bool:
        """Where the journal has not heard of a file, the checksum in its name proves it."""
        if name in self._files:
            return True
        if found := _CLIP_NAME.fullmatch(name):
            return (self._store.checksum(ClipPlace(name)) or "").startswith(found["checksum"])
        return is_whole_pack(name, self._store)

    def in_file(self, name: str) -> dict[ClipPlace, str] | None:
        """Each clip, with the stem of its name. None if they cannot all be listed."""
        if has_pack_name(name):
            return clips_in_pack(name, self._store)
        return {ClipPlace(name): source_stem(name, is_part=False)}

    def checksum_hash(self, place: ClipPlace) -> int:
        known = self._places.places(hash_text(repr(place)))
        return self._checksums[known[-1]] if known else hash_text(self._store.checksum(place) or "unreadable")


def _only_copies(names: list[str], clips: _UnnamedClips, out: Path, heartbeat: Callable[[], None]) -> set[str]:
    """The files with a clip of which it is not shown that it can be made again."""
    unlisted = set()
    files, checksums, stems = array("q"), array("Q"), array("Q")
    for number, name in enumerate(names):
        heartbeat()
        held = clips.in_file(name)
        if held is None:
            unlisted.add(name)
        for place, stem in (held or {}).items():
            files.append(number)
            checksums.append(clips.checksum_hash(place))
            stems.append(hash_text(likely_stem(stem)))
    is_shown = can_be_made_again(Doubtful(np.asarray(checksums), np.asarray(stems)), out, heartbeat)
    return unlisted | {names[number] for number in np.asarray(files)[~is_shown].tolist()}


def _give_up_unfinished_run(out: Path) -> None:
    """This comes after the deleting, since it needs some room."""
    if (run := state.last_run(out)) and not run.published:
        with own_folder(out) as scratch:
            state.abandon_run(run, out, scratch)


def _compact_journal(out: Path) -> None:
    """Forget the recordings whose clips are gone. This only saves time later, so a full disk may prevent it."""
    journal = Journal(out, Convert.name)
    if not (chunks := journal.chunks()):
        return
    try:
        kept = _outcomes_to_keep(out)
        lines = (as_lines((key, msgspec.json.encode(one)) for one in outcomes) for key, outcomes in kept.records())
        claim_out(out)
        with own_folder(out) as scratch:
            journal.add(lines, scratch)
    except DataprepError:
        return
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return
        raise
    for chunk in chunks:
        chunk.unlink(missing_ok=True)


def _outcomes_to_keep(out: Path) -> SortedMap[tuple[str, list[Outcome]]]:
    """Each key's outcomes, oldest first. An older one says where a spared clip came from, or a rejected one."""
    store = ClipStore(out)
    rejected = array("Q")
    with suppress(FileNotFoundError):
        rejected = hash_texts(row.clip.audio_filepath for row in read_lines(out / STATE / REJECTED_CLIPS, RejectedClip))
    rejected_files = HashSet(rejected)
    kept = SortedMap(tuple[str, list[Outcome]])
    for key, outcome in converted_recordings(out):
        files = {piece.path for piece in outcome.pieces}
        if not files or any(name in rejected_files or store.file_size(name) is not None for name in files):
            _, older = kept.get(key, (key, []))
            kept[key] = key, [*(one for one in older if one.pieces != outcome.pieces), outcome]
    return kept
