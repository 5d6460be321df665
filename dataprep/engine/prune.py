"""Delete the audio files that a dataset no longer needs."""

import errno
import os
import re
from array import array
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec

from dataprep.corpus.discover import list_files
from dataprep.corpus.file_table import FileTable
from dataprep.dataset.clips import AUDIO_FOLDER, ClipStore
from dataprep.dataset.manifest import MANIFEST, REJECTED, ClipPlace, find_manifest, read_lines
from dataprep.dataset.published import manifest_problem
from dataprep.errors import DataprepError
from dataprep.execution.journal import Journal, as_lines
from dataprep.execution.scratch import claim_out, scratch_folder
from dataprep.passes.convert.copying import has_its_files
from dataprep.passes.convert.destination import output_stem, source_stem
from dataprep.passes.convert.run import Convert
from dataprep.passes.packs.tar import has_pack_name, is_whole_pack, member_stem, member_stems
from dataprep.plan import state
from dataprep.plan.make import source_cache
from dataprep.sources.source import open_source
from dataprep.spill.hashes import HashSet, hash_text, hash_texts
from dataprep.spill.records import RecordFile
from dataprep.spill.sorted_map import SortedMap
from dataprep.stages.outcome import decode_outcome

_CLIP_NAME = re.compile(r".*-(?P<checksum>[0-9a-f]{8})\.(?:wav|flac)", re.DOTALL)
_HALF_MOVED = re.compile(r".*/\.[0-9a-f]{12}\.part", re.DOTALL)  # by a run that was killed, onto another disk


@dataclass
class Pruned:
    files: int = 0
    size: int = 0
    spared: int = 0  # files whose recording is gone, so that they may be the only copy


class _NamesAudio(msgspec.Struct):
    audio_filepath: str = ""


class _Entry(msgspec.Struct, array_like=True):
    """A result in the journal whose clips are all there."""

    key: str
    result: msgspec.Raw
    unnamed_files: list[str]


def prune(out: Path, *, dry_run: bool = False, spare_orphans: bool = True) -> Pruned:
    """Delete our audio files that no manifest in OUT names."""
    out = find_manifest(out).parent
    _check_safe(out)
    store = ClipStore(out)
    named = HashSet(hash_texts(_named_files(out)))
    unnamed = [name for name, real_path in _files_in_store(store) if real_path not in named]
    journal = Journal(out, Convert.name)
    chunks = journal.chunks()
    journaled = _Journaled(journal, HashSet(hash_texts(unnamed)), store)
    sources = _Sources(out)
    pruned = Pruned()
    for name in unnamed:
        if name not in journaled and not _bears_our_name(name, store):
            continue
        if spare_orphans and sources.may_be_only_copy(name, is_part=name not in journaled.whole_recordings):
            pruned.spared += 1
            continue
        pruned.files += 1
        pruned.size += store.file_size(name) or 0
        if not dry_run:
            store.remove(name)
    if chunks and journaled.has_all_entries and not dry_run:
        _compact_journal(journal, chunks, journaled.results_with_files(), out)
    return pruned


def _check_safe(out: Path) -> None:
    run = state.last_run(out)
    if run is not None and not run.published:
        raise DataprepError(f"a run in {out} is unfinished, and pruning would undo its work. See `dataprep status`.")
    find_manifest(out)  # OUT may have been given as a subset's file
    if problem := manifest_problem(out / MANIFEST):
        raise DataprepError(
            f"{problem}. Pruning would delete the audio of any missing rows, so nothing was deleted. "
            "Restore the manifest with `dataprep verify OUT --repair`."
        )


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


class _Journaled:
    """What one reading of the journal says about the files that no manifest names."""

    def __init__(self, journal: Journal, unnamed: HashSet, store: ClipStore) -> None:
        self._store = store
        self._entries = RecordFile(_Entry)
        self.has_all_entries = True
        parts, wholes = array("Q"), array("Q")
        for key, result in journal.entries():
            try:
                outcome = decode_outcome(result)
            except (msgspec.DecodeError, UnicodeDecodeError):
                continue
            pieces = [piece for piece in outcome.pieces if piece.path in unnamed]
            for piece in pieces:
                (wholes if piece.start is None else parts).append(hash_text(piece.path))
            if has_its_files(outcome, store):
                self._keep(_Entry(key, msgspec.Raw(result), sorted({piece.path for piece in pieces})))
        self.whole_recordings = HashSet(wholes)
        self._parts = HashSet(parts)

    def _keep(self, entry: _Entry) -> None:
        try:
            if self.has_all_entries:
                self._entries.append(entry)
        except DataprepError:  # the temporary folder may be on the full disk that pruning is to relieve
            self.has_all_entries = False

    def __contains__(self, name: str) -> bool:
        return name in self.whole_recordings or name in self._parts

    def results_with_files(self) -> Iterator[tuple[str, bytes]]:
        """The latest result of each recording whose clips are still there."""
        latest = SortedMap(_Entry)
        for entry in self._entries:
            if all(self._store.file_size(name) is not None for name in entry.unnamed_files):
                latest[entry.key] = entry
        return ((entry.key, bytes(entry.result)) for entry in latest.records())


def _bears_our_name(name: str, store: ClipStore) -> bool:
    """A killed run leaves files that the journal never heard of. Their names prove that they are ours."""
    if found := _CLIP_NAME.fullmatch(name):
        return (store.checksum(ClipPlace(name)) or "").startswith(found["checksum"])
    return bool(_HALF_MOVED.fullmatch(name)) or is_whole_pack(name, store)


class _Sources:
    """The recordings that can be found now. DATA is listed only once a file's fate depends on it."""

    def __init__(self, out: Path) -> None:
        self._out = out

    def may_be_only_copy(self, name: str, *, is_part: bool) -> bool:
        if _HALF_MOVED.fullmatch(name):
            return False
        loose_stems, packed_stems = self._stems
        if has_pack_name(name):
            stems = member_stems(name, ClipStore(self._out))
            return stems is None or not all(stem in packed_stems for stem in stems)
        return source_stem(name, is_part=is_part) not in loose_stems

    @cached_property
    def _stems(self) -> tuple[HashSet, HashSet]:
        """As loose clips have them, and as the members of packs do."""
        loose, packed = array("Q"), array("Q")
        for name in _source_names(self._out):
            loose.append(hash_text(output_stem(name)))
            packed.append(hash_text(member_stem(name)))
        return HashSet(loose), HashSet(packed)


def _source_names(out: Path) -> Iterator[str]:
    run = state.last_run(out)
    if run is None:
        return
    data = os.fsdecode(run.request.data)
    listed = FileTable()
    archives = run.request.recipe.pipeline.corpus.archives
    cache = source_cache(run.request, out, may_write=False)
    with suppress(DataprepError, OSError), closing(open_source(data, cache)) as source:
        listed = list_files(source, archives=archives, skip_datasets=False).audio
    yield from listed
    with suppress(DataprepError), state.open_plan(out) as plan:  # a table may name recordings outside DATA
        source = Convert(plan.overview, out).source
        for item in plan.items():
            recording = item.recording
            # Only a listing tells whether an archive still has a member, but a pack never changes.
            can_look_up = recording.file.place is None or recording.earlier is not None
            if recording.output_name not in listed and can_look_up and source.as_it_is_now(recording.file):
                yield recording.output_name


def _compact_journal(journal: Journal, chunks: list[Path], kept: Iterable[tuple[str, bytes]], out: Path) -> None:
    """Forget the recordings whose clips are gone. This only saves time later, so a full disk may prevent it."""
    try:
        claim_out(out)
        with scratch_folder(out) as scratch:
            journal.add((as_lines([result]) for result in kept), scratch)
    except DataprepError:
        return
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return
        raise
    for chunk in chunks:
        chunk.unlink(missing_ok=True)
