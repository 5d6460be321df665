"""Conversion as a pass: one task a recording."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import msgspec
from msgspec.structs import replace

from dataprep.audio.records import BadAudio
from dataprep.corpus.records import Recording
from dataprep.dataset.clips import ClipStore
from dataprep.errors import PlanOutdated
from dataprep.execution.journal import Journal, Results
from dataprep.execution.tasks import Task, Workload, Workplace
from dataprep.passes.convert.clips import Converter
from dataprep.passes.convert.copying import copy_clips, has_its_files
from dataprep.passes.convert.destination import Destination, LooseFiles
from dataprep.passes.convert.keys import settings_key
from dataprep.passes.convert.merging import Merger
from dataprep.passes.convert.remaining import reason_to_decode
from dataprep.passes.convert.upgrades import REVISION, is_outdated
from dataprep.settings.steps import StepError
from dataprep.sources.entries import Entry
from dataprep.sources.remote.urls import is_url
from dataprep.spill.records import RecordFile
from dataprep.stages.items import Item
from dataprep.stages.outcome import Outcome, Piece, decode_outcome
from dataprep.stages.overview import Overview
from dataprep.stages.recordings import RecordingStage
from dataprep.wording import count

_QUICK_TO_CHECK = ("wav", "flac", "mp3")


class Convert(RecordingStage[Outcome]):
    name = "convert"
    doing = "Converting"
    done = "converted"
    found_type = Outcome

    def __init__(self, overview: Overview, out: Path, *, repairing: Path | None = None) -> None:
        """When `repairing` a dataset, its whole clips are copied as they are, and `out` is a scratch folder."""
        super().__init__(overview)
        self.store = ClipStore(out)
        self._earlier_store = ClipStore(repairing or out)
        self._checked_keys: list[str] = []
        self._decodes_any = False
        # `status` and `verify` also use a plan of the first release, or one whose DATA is not mounted.
        has_data = bool(overview.origin) and (os.path.isdir(overview.root) or is_url(self.source.root))
        self._can_upgrade = has_data and not repairing

    def tasks(self, item: Item) -> list[Task[Recording]]:
        recording = item.recording
        if not recording.clips:
            return []
        self._choose_words(recording)
        return [Task(item.key, item.cost, recording.file.name, recording, bundle=item.pack)]

    def _choose_words(self, recording: Recording) -> None:
        """A merge that decodes none of its clips must not say that it converts them."""
        if self._decodes_any:
            return
        self._decodes_any = reason_to_decode(recording, self.pipeline) is not None
        self.doing = Convert.doing if self._decodes_any else "Linking or copying"
        self.done = Convert.done if self._decodes_any else "linked or copied"

    def apply(self, item: Item, results: Results) -> None:
        item.outcome = results[item.key] if item.recording.clips else None

    def can_apply_in_workers(self) -> bool:
        return self.pipeline.cut.method == "none"

    def renew(self, results: Results) -> Results:
        """Note that no correction affects these, since finding that out may mean reading a whole video."""
        renewed = {}
        for key in self._checked_keys:
            outcome = replace(self.decode(results[key]), revision=REVISION, origin=self.overview.origin)
            renewed[key] = msgspec.json.encode(outcome)
        self._checked_keys = []
        return renewed

    def pending(self, tasks: Iterable[Task[Recording]], results: Results) -> list[Task[Recording]]:
        pending = []
        for task in tasks:
            outcome = self.decode_if_whole(results.get(task.key))
            if outcome is None or not (self.is_in_place(outcome) and self.is_current(task, outcome)):
                pending.append(task)
        return pending

    def is_done(self, task: Task[Recording], result: bytes) -> bool:
        """Its clips may yet have to be copied into a pack, or out of one."""
        outcome = self.decode(result)
        return has_its_files(outcome, self.store) and self.is_current(task, outcome)

    def is_in_place(self, outcome: Outcome) -> bool:
        """Whether its clips can stay where they are."""
        return all(piece.offset is None and self.store.file_size(piece.path) == piece.size for piece in outcome.pieces)

    def is_current(self, task: Task[Recording], outcome: Outcome) -> bool:
        """Whether converting the recording again would give the same clips."""
        is_current = self.is_from_here(outcome) and self.still_serves(task.input, outcome)
        was_checked = self._can_upgrade and outcome.revision < REVISION
        if is_current and was_checked and outcome.source_format not in _QUICK_TO_CHECK:
            self._checked_keys.append(task.key)
        return is_current

    def still_serves(self, recording: Recording, found: Outcome) -> bool:
        return not (self._can_upgrade and is_outdated(found, recording, self.source, self.pipeline))

    def is_same_result(self, earlier: Outcome, found: Outcome) -> bool:
        are_same_clips = list(map(_wherever, earlier.pieces)) == list(map(_wherever, found.pieces))
        return are_same_clips and earlier.refusals == found.refusals

    def announce(self, workload: Workload) -> str:
        copied = 0
        others = RecordFile(Task[Recording])
        for task in workload.redone:
            if self._will_be_copied(task):
                copied += 1
            else:
                others.append(task)
        if copied == workload.tasks:
            return f"Copying the clips of {count(copied, 'recording')}"
        converting = super().announce(workload._replace(tasks=workload.tasks - copied, redone=iter(others)))
        return f"{converting}, and copying the clips of {copied:,} more," if copied else converting

    def _will_be_copied(self, task: Task[Recording]) -> bool:
        outcome = self.decode_if_whole(task.earlier)
        if outcome is None or not has_its_files(outcome, self._earlier_store):
            return False
        return self.is_from_here(outcome) and self.still_serves(task.input, outcome)

    def start(self, workplace: Workplace) -> None:
        super().start(workplace)
        recipe = self.overview.request.recipe
        recipe.audio_steps(from_file=True)
        planned = self.overview.settings_key
        if planned and settings_key(recipe) != planned:
            raise PlanOutdated("a step's file was edited after the work was planned. Run the same command again.")
        self._destination = self.make_destination()
        self._converter = Converter(recipe, self._destination, workplace.scratch, workplace.watchdog.heartbeat)
        self._merger = Merger(recipe, self._destination, workplace)

    def make_destination(self) -> Destination:
        return LooseFiles(self.store, scratch=self.workplace.scratch, format=self.pipeline.audio.format)

    def reuse(self, recording: Recording, earlier: Outcome) -> Outcome | None:
        if self.is_in_place(earlier):
            return earlier
        return copy_clips(earlier, recording.output_name, self._earlier_store, self._destination)

    def files_of(self, recording: Recording) -> tuple[Entry, ...]:
        return recording.files

    def read(self, recording: Recording, file: BinaryIO, *others: BinaryIO) -> Outcome:
        converter = self._converter
        if recording.earlier:
            if linked := self._merger.link(recording, file, path=self.source.folder.path(recording.file)):
                return linked
            converter = self._merger.converter_for(recording.earlier)
        with self.workplace.watchdog.watching():
            decoded = converter.decode([file, *others], recording)
        try:
            return converter.write_clips(recording, decoded)
        except StepError as error:
            raise StepError(f"on {recording.file.name}, {error}. Correct the step and run again.") from None
        finally:
            decoded.close()

    def refuse(self, recording: Recording, error: BadAudio) -> Outcome:
        refusals = [(number, error.reason, error.detail) for number in range(len(recording.clips))]
        return Outcome([], refusals, revision=REVISION)


def converted_recordings(out: Path) -> Iterator[tuple[str, Outcome]]:
    """Each key and outcome that the journal has, oldest first."""
    for key, result in Journal(out, Convert.name).entries():
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            yield key, decode_outcome(result)


def _wherever(piece: Piece) -> Piece:
    return replace(piece, path="", offset=None)
