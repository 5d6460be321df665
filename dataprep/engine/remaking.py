"""Show that a clip can be made again. Names only say where to look: the proof is always a file that has been read."""

import os
import re
from array import array
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dataprep.corpus.discover import list_files
from dataprep.corpus.read import stated_files
from dataprep.dataset.clips import ClipStore
from dataprep.dataset.manifest import MANIFEST, Row, read_lines
from dataprep.dataset.published import content_checksum, joint_checksum
from dataprep.errors import DataprepError
from dataprep.passes.convert.destination import output_stem
from dataprep.passes.convert.run import converted_recordings
from dataprep.plan import state
from dataprep.plan.make import source_cache
from dataprep.plan.merge.read import clips_of_parts
from dataprep.sources.entries import BadMember, Entry, turn_of
from dataprep.sources.source import Source, open_source
from dataprep.spill.hashes import HashSet, are_among, distinct, hash_text

Hashes = NDArray[Any]

_STARTS = re.compile(r"(?:_\d{8,})+$")


class Doubtful(NamedTuple):
    """The clips in question, as a hash for each."""

    checksums: Hashes
    stems: Hashes  # the `likely_stem` of its recording


def likely_stem(stem: str) -> str:
    """The part of an `output_stem` that a recording's loose clips, its pieces and its packed clips have in common."""
    return _STARTS.sub("", stem.replace(".", "_"))


def can_be_made_again(clips: Doubtful, out: Path, heartbeat: Callable[[], None]) -> NDArray[np.bool_]:
    """For each clip, whether the dataset has a whole copy of it, or DATA has the very bytes that it was made from."""
    is_shown = are_among(clips.checksums, distinct(_published_copies(HashSet(clips.checksums), out, heartbeat)))
    if is_shown.all():
        return is_shown
    origins = _origins(HashSet(clips.checksums[~is_shown]), out)
    found = _contents_in_data(origins, HashSet(clips.stems[~is_shown]), out, heartbeat)
    return is_shown | are_among(clips.checksums, distinct(origins.checksums[are_among(origins.contents, found)]))


def _published_copies(checksums: HashSet, out: Path, heartbeat: Callable[[], None]) -> "array[int]":
    store = ClipStore(out)
    copies = array("Q")
    for row in read_lines(out / MANIFEST, Row):
        if row.checksum in checksums:
            heartbeat()
            if store.checksum(row.place) == row.checksum:
                copies.append(hash_text(row.checksum))
    return copies


class _Origins(NamedTuple):
    checksums: Hashes
    contents: Hashes  # of the recording that each of those clips was made from
    keys: HashSet  # under which such a recording has been converted, whatever its name was


def _origins(wanted: HashSet, out: Path) -> _Origins:
    checksums, contents, all_keys, all_contents = (array("Q") for _ in range(4))
    for key, outcome in converted_recordings(out):
        all_keys.append(hash_text(key))
        all_contents.append(hash_text(outcome.content))
        for piece in outcome.pieces:
            if outcome.content and piece.checksum in wanted:
                checksums.append(hash_text(piece.checksum))
                contents.append(all_contents[-1])
    keys = np.asarray(all_keys)[are_among(all_contents, distinct(contents))]
    return _Origins(np.asarray(checksums), np.asarray(contents), HashSet(keys))


def _contents_in_data(origins: _Origins, stems: HashSet, out: Path, heartbeat: Callable[[], None]) -> Hashes:
    """The sorted hashes of the files in DATA that may be those recordings. DATA is listed only if the plan fails."""
    found = array("Q")
    run = state.last_run(out)
    if run is None or not len(origins.contents):
        return distinct(found)
    tried = array("Q")
    cache = source_cache(run.request, out, may_write=False)
    with suppress(DataprepError, OSError), closing(open_source(os.fsdecode(run.request.data), cache)) as source:

        def read(file: Entry) -> str:
            heartbeat()
            tried.append(hash_text(repr(file)))
            checksum = "unreadable"
            with suppress(BadMember, OSError), source.open(file) as opened:
                checksum = content_checksum(opened)
                found.append(hash_text(checksum))
            return checksum

        for files in _planned_files(origins.keys, stems, out, source):
            checksums = [read(file) if file else "gone" for file in files]
            if len(files) > 1:  # a clip with tracks needs all of them
                found.append(hash_text(joint_checksum(checksums)))
        if not are_among(origins.contents, distinct(found)).all():
            done = HashSet(tried)
            others = (file for file in _listed_files(stems, run, out, source) if repr(file) not in done)
            for file in sorted(others, key=lambda file: turn_of(file) or ()):
                read(file)
    return distinct(found)


def _planned_files(keys: HashSet, stems: HashSet, out: Path, source: Source) -> Iterator[list[Entry | None]]:
    """The plan also has the recordings that were renamed, and those that a table names outside DATA."""
    with suppress(DataprepError), state.open_plan(out) as plan:
        for item in plan.items():
            if item.key in keys or likely_stem(output_stem(item.recording.output_name)) in stems:
                yield [source.as_it_is_now(file) for file in item.recording.files]


def _listed_files(stems: HashSet, run: state.Run, out: Path, source: Source) -> Iterator[Entry]:
    pipeline = run.request.recipe.pipeline
    merged = ((clip.output_name, clip.file) for clip in clips_of_parts(os.fsdecode(run.request.data), out, pipeline))
    listing = list_files(source, out, archives=pipeline.corpus.archives, stated=stated_files(source, pipeline))
    for name, file in chain(merged, ((file.name, file) for file in listing.audio.entries())):
        if likely_stem(output_stem(name)) in stems:
            yield file
