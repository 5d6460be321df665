"""Audio as the models take it: 16 kHz mono, read a slice at a time."""

from dataclasses import dataclass, replace
from typing import BinaryIO

from dataprep.audio.buffer import SampleBuffer
from dataprep.audio.read import Decoded, read_audio
from dataprep.audio.records import Floats, as_float
from dataprep.corpus.records import PlannedClip, Recording
from dataprep.dataset.manifest import Row
from dataprep.execution.tasks import Workplace
from dataprep.listen.records import RATE, Progress
from dataprep.passes.convert.clips import read_options
from dataprep.settings.schema import Pipeline


@dataclass(frozen=True)
class BufferSamples:
    buffer: SampleBuffer

    def __len__(self) -> int:
        return self.buffer.length

    def __getitem__(self, span: slice) -> Floats:
        start, stop, _ = span.indices(self.buffer.length)
        return as_float(self.buffer.read(start, max(start, stop)))[:, 0]


def decode_recording(file: BinaryIO, recording: Recording, pipeline: Pipeline, workplace: Workplace) -> Decoded:
    """With the channels and the clock that conversion uses, so that times found here hold there."""
    options = read_options(recording, pipeline, scratch=workplace.scratch, heartbeat=workplace.watchdog.heartbeat)
    options = replace(options, rate=RATE, mono=True, fill=options.fill or "none")  # that of `part_of`'s clips
    with workplace.watchdog.watching():
        return read_audio(file, options)


def spoken_language(clip: PlannedClip | Row, pipeline: Pipeline) -> str | None:
    """The clip's own language, or else the pipeline's."""
    return clip.language or pipeline.text.language


def progress_of(seconds: float, workplace: Workplace) -> Progress:
    """Turn a model's reports of the seconds that it has heard into the progress of a task."""
    heard = 0.0

    def advance(more: float) -> None:
        nonlocal heard
        heard += more
        workplace.report_progress(heard / seconds)

    return advance
