"""Restore what is damaged, and change nothing else.

This works from the plan that was published, so that files which DATA has gained or lost since play no part.
"""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from dataprep.corpus.records import Recording
from dataprep.dataset.arrays import ARRAYS_FOLDER
from dataprep.dataset.clips import ClipStore
from dataprep.dataset.manifest import (
    MANIFEST,
    REJECTED_CLIPS,
    STATE,
    ClipPlace,
    RejectedClip,
    Row,
    find_manifest,
    read_lines,
)
from dataprep.dataset.published import file_checksum
from dataprep.engine.verify import Damage, Verdict, verify
from dataprep.errors import DataprepError
from dataprep.execution.journal import Journal, ResultFile
from dataprep.execution.queue import TaskQueue
from dataprep.execution.scratch import claim_out, scratch_folder
from dataprep.execution.supervise import TasksFailed, run_tasks
from dataprep.execution.tasks import Task
from dataprep.logs import log
from dataprep.passes.convert.destination import output_stem, source_stem
from dataprep.passes.convert.run import Convert, converted_recordings
from dataprep.passes.packs.run import ConvertIntoPacks
from dataprep.passes.packs.tar import has_pack_name, is_whole_pack
from dataprep.passes.sequence import choose_stages
from dataprep.plan import state
from dataprep.plan.merge.read import clips_of_parts
from dataprep.plan.stored import StoredPlan
from dataprep.publish.write import publish
from dataprep.stages.catch_up import caught_up
from dataprep.stages.items import Item, in_bundles
from dataprep.stages.outcome import Outcome
from dataprep.stages.overview import Overview
from dataprep.stages.run import notes_of, run_stages
from dataprep.wording import some

_PUT_BACK = "Put those back, or run `dataprep update OUT` to take DATA as it is now."


def repair(out: Path, verdict: Verdict) -> None:
    folder = find_manifest(out).parent
    if verdict.manifest_problem:
        _restore_manifest(folder)
        verdict = verify(out)
    if verdict.damaged:
        _restore_files(folder, verdict.damaged)
    if verdict.bad_arrays:
        _restore_arrays(folder, list(verdict.bad_arrays))


@contextmanager
def _published_plan(out: Path) -> Iterator[StoredPlan]:
    with ExitStack() as open_files:
        try:
            plan = open_files.enter_context(state.open_plan(out, published=True))
        except DataprepError:
            raise DataprepError(
                f"{out / STATE} lacks the plan that the dataset was made from, so it cannot be repaired. "
                "Delete the damaged files, and run `dataprep update OUT` or `dataprep prepare` with the same settings."
            ) from None
        yield plan


def _restore_manifest(out: Path) -> None:
    kept = shutil.copyfile(out / MANIFEST, out / STATE / "manifest-before-repair.jsonl")
    _publish_again(out)
    log.info("The manifest is restored. The one that was there is kept as %s", kept)


def _restore_arrays(out: Path, names: list[str]) -> None:
    """Publishing writes the files that are missing: from the cache, or else by running the pass again."""
    before = file_checksum(out / MANIFEST)
    damaged = [out / name for name in names if Path(name).parent.name == name.partition("/")[0] == ARRAYS_FOLDER]
    for path in filter(Path.exists, damaged):
        path.rename(path.with_suffix(".damaged"))
    try:
        _publish_again(out)
    finally:
        for path in damaged:
            with suppress(FileNotFoundError):  # where it was not made again, most of it may still be of use
                aside = path.with_suffix(".damaged")
                aside.unlink() if path.exists() else aside.rename(path)
    if file_checksum(out / MANIFEST) != before:
        log.warning("a pass gave other values than before, so the manifest has its new ones.")


def _publish_again(out: Path) -> None:
    with _published_plan(out) as stored:
        plan = stored.whole()
    claim_out(out)
    with scratch_folder(out) as scratch:
        stages = choose_stages(plan.overview, out)
        try:
            run_stages(stages, plan, out, scratch=scratch, jobs=None)
        except TasksFailed as error:
            raise DataprepError(
                f"{error.failures}\nThis repair needs the recordings whose clips were pruned or lost. {_PUT_BACK}"
            ) from None
        publish(plan, out, scratch=scratch, jobs=None, notes=notes_of(stages))


def _restore_files(out: Path, damaged: list[Damage]) -> None:
    with _published_plan(out) as plan:
        overview = plan.overview
        items = _items_behind(damaged, plan.items())
    # This finds the clips of a recording that was aligned.
    items = [item for item, _ in caught_up(choose_stages(overview, out), items, out, copying=True)]
    items = _where_the_parts_have_them(items, overview, out)
    claim_out(out)
    with scratch_folder(out) as scratch:
        workshop = _Workshop(overview, out, scratch, outcomes=_outcomes_in(damaged, items, out))
        lost = workshop.restore(damaged, items, prefer_copies=True)
        if lost and overview.is_packed and overview.request.recipe.pipeline.audio.format == "flac":
            # A FLAC file's samples can be whole while its other bytes are not.
            lost = workshop.restore(lost, _items_behind(lost, items), prefer_copies=False)
    if lost:
        raise DataprepError(" ".join(_explain(lost, items, workshop, out)))


def _where_the_parts_have_them(items: list[Item], overview: Overview, out: Path) -> list[Item]:
    """A part may have been packed or unpacked since it was merged, so its clips are looked up by their checksums."""
    wanted = {(earlier.part, earlier.row.checksum) for item in items if (earlier := item.recording.earlier)}
    if not wanted:
        return items
    found = {}
    for clip in clips_of_parts(os.fsdecode(overview.request.data), out, overview.request.recipe.pipeline):
        if clip.earlier and (key := (clip.earlier.part, clip.earlier.row.checksum)) in wanted:
            found[key] = clip.file, clip.earlier.row

    def moved(item: Item) -> Item:
        earlier = item.recording.earlier
        if earlier is None or (earlier.part, earlier.row.checksum) not in found:
            return item
        file, now = found[earlier.part, earlier.row.checksum]
        place = {name: getattr(now, name) for name in ("audio_filepath", "audio_offset", "audio_size")}
        earlier = replace(earlier, row=replace(earlier.row, **place))
        return replace(item, recording=replace(item.recording, file=file, earlier=earlier))

    return list(map(moved, items))


def _items_behind(damaged: list[Damage], items: Iterable[Item]) -> list[Item]:
    """The recordings of the loose clips, and all the recordings of the packs."""
    rows = [row for damage in damaged for row in damage.rows]
    sources = {row.source for row in rows if row.place.is_packed}
    loose = [row.audio_filepath for row in rows if not row.place.is_packed]
    stems = {source_stem(name, is_part=is_part) for name in loose for is_part in (True, False)}

    def is_wanted(item: Item) -> bool:
        if item.pack is None:
            return output_stem(item.recording.output_name) in stems
        return item.recording.source in sources

    return [item for bundle in in_bundles(items) if any(map(is_wanted, bundle)) for item in bundle]


def _outcomes_in(damaged: list[Damage], items: list[Item], out: Path) -> dict[str, Outcome]:
    """What the journal says of the recordings in the damaged packs, by their keys."""
    keys = {item.key for item in items if item.pack is not None}
    names = {damage.name for damage in damaged}
    return {
        key: outcome
        for key, outcome in converted_recordings(out)
        if key in keys and all(piece.path in names for piece in outcome.pieces)
    }


class _Workshop:
    """Makes files again in a scratch folder, and takes only those that come out as they were published."""

    def __init__(self, overview: Overview, out: Path, scratch: Path, *, outcomes: dict[str, Outcome]) -> None:
        self.overview = overview
        self._scratch = scratch
        self._store = ClipStore(out)
        self._fresh = scratch / "repair"
        (self._fresh / STATE / "journal").mkdir(parents=True)
        kind = ConvertIntoPacks if overview.is_packed else Convert
        self._convert = kind(replace(overview, settings_key=b""), self._fresh, repairing=out)
        self._whole_outcomes = {key: outcome for key, outcome in outcomes.items() if self._has_whole_clips(outcome)}

    def restore(self, damaged: list[Damage], items: list[Item], *, prefer_copies: bool) -> list[Damage]:
        """Returns what could not be restored."""
        tasks = {task.key: task for item in items for task in self._tasks(item, prefer_copies)}
        journal = Journal(self._fresh, Convert.name)
        queue = TaskQueue(self._convert, tasks.values())
        run_tasks(self._convert, queue, journal=journal, results=ResultFile(), scratch=self._scratch, jobs=None)
        fresh = ClipStore(self._fresh)
        lost = []
        for damage in damaged:
            if _is_as_published(damage, fresh):
                self._store.add(damage.name, fresh.path(damage.name))
            else:
                lost.append(damage)
        self._store.sync()
        return lost

    def is_beyond_reach(self, item: Item) -> bool:
        """Whether the recording's clips cannot be copied, while its file is gone or has changed."""
        return item.key not in self._whole_outcomes and self._as_it_is_now(item.recording) != item.recording

    def _as_it_is_now(self, recording: Recording) -> Recording | None:
        """Its files may have been touched since. None if one is gone."""
        files = list(filter(None, map(self._convert.source.as_it_is_now, recording.files)))
        if len(files) < len(recording.files):
            return None
        return replace(recording, file=files[0], others=tuple(files[1:]))

    def _tasks(self, item: Item, prefer_copies: bool) -> list[Task[Recording]]:
        recording = self._as_it_is_now(item.recording)
        outcome = self._whole_outcomes.get(item.key)
        if outcome and (prefer_copies or recording is None or not outcome.pieces):
            earlier = msgspec.json.encode(replace(outcome, origin=self.overview.origin))
            return [replace(task, earlier=earlier) for task in self._convert.tasks(item)]
        if recording is None:
            return []
        return self._convert.tasks(replace(item, recording=recording))

    def _has_whole_clips(self, outcome: Outcome) -> bool:
        return all(self._store.checksum(piece.place) == piece.checksum for piece in outcome.pieces)


def _is_as_published(damage: Damage, fresh: ClipStore) -> bool:
    if os.path.isabs(damage.name):
        return False
    if has_pack_name(damage.name) and not is_whole_pack(damage.name, fresh):
        return False
    return all(fresh.checksum(row.place) == row.checksum for row in damage.rows)


def _explain(lost: list[Damage], items: list[Item], workshop: _Workshop, out: Path) -> Iterator[str]:
    published = _published_clips(out, among={damage.name for damage in lost})
    ours = [damage for damage in lost if all((row.place, row.checksum) in published for row in damage.rows)]
    if ours:
        behind = _items_behind(ours, items)
        sources = {item.recording.source for item in behind if workshop.is_beyond_reach(item)}
        sources = sources or {row.source for damage in ours for row in damage.rows}
        yield _blame_data(sorted(sources), workshop.overview, is_merged=any(item.recording.earlier for item in behind))
    if others := [row.id for damage in lost for row in damage.rows if (row.place, row.checksum) not in published]:
        yield (
            f"{'Also, the' if ours else 'the'} rows of {some(others)} name clips that the last published run did not "
            f"make, and only its clips can be restored. Take those rows from {MANIFEST} again, or prepare with the "
            "settings that they came from."
        )


def _blame_data(sources: list[str], overview: Overview, *, is_merged: bool) -> str:
    data = os.fsdecode(overview.root)
    if is_merged:
        return (
            f"the clips of {some(sources)} cannot be restored, because the datasets in {data} no longer have them "
            "whole. Linked files are damaged together, so repair those datasets first."
        )
    return (
        f"some clips cannot be restored, because their recordings in {data} are gone or have changed: "
        f"{some(sources)}. {_PUT_BACK}"
    )


def _published_clips(out: Path, *, among: set[str]) -> set[tuple[ClipPlace, str]]:
    """The place and checksum of each clip in these files that the published run made, kept or not."""

    def rows() -> Iterator[Row]:
        with suppress(FileNotFoundError, DataprepError):
            yield from read_lines(out / MANIFEST, Row)
            yield from (rejected.clip for rejected in read_lines(out / STATE / REJECTED_CLIPS, RejectedClip))

    return {(row.place, row.checksum) for row in rows() if row.audio_filepath in among}
