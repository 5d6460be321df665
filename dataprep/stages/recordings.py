"""What the passes that read from DATA have in common.

Their keys go by a file's name, size and time, which another corpus may share. So each result is stamped with the
folder that it was read from and a hash of the file. When the folder is another one, the hash decides.
"""

import os
from abc import abstractmethod
from contextlib import ExitStack
from typing import Any, BinaryIO, ClassVar, Generic, TypeVar

import msgspec
from msgspec.structs import replace

from dataprep.audio.records import BadAudio
from dataprep.corpus.records import Recording
from dataprep.dataset.published import content_checksum, joint_checksum
from dataprep.execution import watchdog
from dataprep.execution.tasks import Result, Task, Workload, Workplace
from dataprep.sources.entries import BadMember, Entry, turn_of
from dataprep.sources.source import Source
from dataprep.stages.item_stage import ItemStage
from dataprep.stages.overview import Overview
from dataprep.wording import count

Found = TypeVar("Found", bound=msgspec.Struct)


class RecordingStage(ItemStage[Recording], Generic[Found]):
    input_type = Recording
    unit = "recording"
    found_type: ClassVar[Any]  # a struct with the text fields `origin` and `content`, which default to ""

    def __init__(self, overview: Overview) -> None:
        self.overview = overview
        self.pipeline = overview.request.recipe.pipeline
        self.source = Source(os.fsdecode(overview.root))

    @abstractmethod
    def read(self, recording: Recording, file: BinaryIO) -> Found:
        """Do the work, in a worker. May raise BadAudio."""

    @abstractmethod
    def refuse(self, recording: Recording, error: BadAudio) -> Found:
        """The result for a file that cannot be decoded."""

    def files_of(self, recording: Recording) -> tuple[Entry, ...]:
        """Those that `read` is given, each as an argument. Models hear only the first track."""
        return (recording.file,)

    def still_serves(self, recording: Recording, found: Found) -> bool:
        """Whether an earlier result is good enough, given that the file is the same."""
        return True

    def reuse(self, recording: Recording, earlier: Found) -> Found | None:
        """What becomes of an earlier result that still serves, in a worker. With None, the file is read after all."""
        return earlier

    def is_same_result(self, earlier: Found, found: Found) -> bool:
        return earlier == found

    def decode(self, result: bytes) -> Found:
        found: Found = msgspec.json.decode(result, type=self.found_type)
        return found

    def decode_if_whole(self, result: bytes | None) -> Found | None:
        try:
            return None if result is None else self.decode(result)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return None

    def is_done(self, task: Task[Recording], result: bytes) -> bool:
        found = self.decode(result)
        return self.is_from_here(found) and self.still_serves(task.input, found)

    def announce(self, workload: Workload) -> str:
        earlier = (self.decode_if_whole(task.earlier) for task in workload.redone)
        moved = sum(found is not None and not self.is_from_here(found) for found in earlier)
        if not moved:
            return super().announce(workload)
        new = f", and {self.doing.lower()} {workload.tasks - moved:,} more," if moved < workload.tasks else ""
        return f"DATA is another folder than before: comparing {count(moved, 'recording')} by content{new}"

    def lane_of(self, task: Task[Recording]) -> str | None:
        turn = turn_of(task.input.file) if self.overview.has_turns else None
        return turn.group if turn else None

    def start(self, workplace: Workplace) -> None:
        super().start(workplace)
        self.source.scratch = workplace.scratch

    def run(self, task: Task[Recording]) -> Result:
        recording = task.input
        earlier: Any = self.decode_if_whole(task.earlier)
        if earlier is not None and not self.still_serves(recording, earlier):
            earlier = None
        if earlier is not None and self.is_from_here(earlier):
            if reused := self.reuse(recording, earlier):
                return Result(self._stamp(reused, earlier.content), is_reused=True)
            earlier = None
        content = ""
        try:
            with ExitStack() as opened:
                files = [opened.enter_context(self.source.open(entry)) for entry in self.files_of(recording)]
                content = joint_checksum(map(content_checksum, files))
                for file in files:
                    file.seek(0)
                is_same_file = earlier is not None and earlier.content == content
                reused = self.reuse(recording, earlier) if is_same_file else None
                if is_same_file and not reused:
                    earlier = None
                found = reused or self.read(recording, *files)
        except BadAudio as error:
            found = self.refuse(recording, error)
        except BadMember as error:
            found = self.refuse(recording, BadAudio("bad_archive", str(error)))
        if any(map(self.source.has_changed, self.files_of(recording))):
            raise OSError("it changed after the work was planned")
        is_reused = earlier is not None and self.is_same_result(earlier, found)
        return Result(self._stamp(found, content), is_reused)

    def result_of_crash(self, task: Task[Recording]) -> bytes | None:
        detail = f"decoding it crashed twice, or hung for {watchdog.HANG_CPU_SECONDS} s; export it again"
        return self._stamp(self.refuse(task.input, BadAudio("decoder_crashed", detail)), content="")

    def is_from_here(self, found: Any) -> bool:
        return bool((found.origin or self.overview.unstamped_origin) == self.overview.origin)

    def _stamp(self, found: Found, content: str) -> bytes:
        return msgspec.json.encode(replace(found, origin=self.overview.origin, content=content))
