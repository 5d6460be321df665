"""Turn one recording into its clips: decode once, cut, apply the steps, measure and write."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import BinaryIO, NamedTuple

import numpy as np

from dataprep.audio.buffer import Excerpt
from dataprep.audio.cut import cut_at_pauses, cut_evenly
from dataprep.audio.measure import MEASURES
from dataprep.audio.read import Decoded, ReadOptions, read_audio
from dataprep.audio.records import MAX_CHANNELS, MAX_RATE, MIN_RATE, Audio, BadAudio
from dataprep.audio.tracks import first_track
from dataprep.audio.write import levels, write_pcm16
from dataprep.corpus.records import PlannedClip, Recording
from dataprep.passes.convert.destination import Destination
from dataprep.passes.convert.keys import is_cut
from dataprep.passes.convert.times import fill_for, locate_clip
from dataprep.passes.convert.tracks import decode_tracks
from dataprep.passes.convert.upgrades import REVISION
from dataprep.settings.load import Recipe
from dataprep.settings.schema import Pipeline
from dataprep.settings.steps import BoundStep, StepError
from dataprep.stages.outcome import Outcome, Piece

_MEASURED_SECONDS = 600
_SILENT_DB = -60.0
_FLOOR_DB = -120.0
_CLIPPED_SHARE = 1e-4


class _Cut(NamedTuple):
    """The samples that will become one file."""

    clip: int  # its place among the recording's clips
    suffix: str
    excerpt: Excerpt
    warnings: set[str]


def read_options(
    recording: Recording, pipeline: Pipeline, *, scratch: str, heartbeat: Callable[[], object]
) -> ReadOptions:
    """How to decode a recording, so that `locate_clip` finds each of its clips."""
    audio = pipeline.audio
    return ReadOptions(
        rate=None if audio.sample_rate == "keep" else audio.sample_rate,
        mono=audio.channels == "mono",
        channel=audio.pick_channel if recording.channel is None else recording.channel,
        tracks=tuple(dict.fromkeys(clip.channel for clip in recording.clips)),
        stored_tracks=recording.earlier.row.track_count if recording.earlier else 1,
        keep_truncated=audio.keep_truncated,
        fill=fill_for(recording),
        scratch=scratch,
        heartbeat=heartbeat,
    )


class Converter:
    """Converts recordings by one recipe, and puts their clips in `destination`."""

    def __init__(self, recipe: Recipe, destination: Destination, scratch: str, heartbeat: Callable[[], object]) -> None:
        self.pipeline = recipe.pipeline
        self.steps = recipe.audio_steps()
        self.destination = destination
        self.scratch = scratch
        self.heartbeat = heartbeat

    def decode(self, files: Sequence[BinaryIO], recording: Recording) -> Decoded:
        """Decode the recording's open files. Raises BadAudio if, and only if, a file is at fault."""
        options = read_options(recording, self.pipeline, scratch=self.scratch, heartbeat=self.heartbeat)
        return decode_tracks(files, recording, options) if recording.tracks else read_audio(files[0], options)

    def write_clips(self, recording: Recording, decoded: Decoded) -> Outcome:
        """Write each clip. One that cannot be made is refused, and costs no other."""
        pieces = []
        refusals = []
        for number, clip in enumerate(recording.clips):
            try:
                cuts = self._cuts(number, clip, decoded, tracks=len(recording.tracks) or 1)
            except BadAudio as error:
                refusals.append((number, error.reason, error.detail))
                continue
            for cut in cuts:
                try:
                    pieces.append(self._write(cut, recording, decoded))
                except BadAudio as error:
                    refusals.append((number, error.reason, error.detail))
        return Outcome(
            pieces,
            refusals,
            source_format=decoded.source_format,
            source_rate=decoded.source_rate,
            source_channels=decoded.source_channels,
            revision=REVISION,
            fill=decoded.fill if decoded.slips else None,
        )

    def _cuts(self, number: int, clip: PlannedClip, decoded: Decoded, *, tracks: int) -> list[_Cut]:
        whole, warnings = locate_clip(clip, decoded)
        excerpts = [whole]
        if is_cut(clip, self.pipeline):
            excerpts = [part._replace(buffer=whole.buffer) for part in self._cut_up(first_track(whole, tracks))]
        if len(excerpts) == 1:
            return [_Cut(number, "", excerpts[0], warnings)]
        return [_Cut(number, f"_{place:05d}", excerpt, warnings) for place, excerpt in enumerate(excerpts)]

    def _cut_up(self, whole: Excerpt) -> list[Excerpt]:
        settings = self.pipeline.cut
        if settings.method == "fixed":
            return cut_evenly(whole, max_seconds=settings.max_seconds)
        excerpts = cut_at_pauses(
            whole, max_seconds=settings.max_seconds, min_pause=settings.min_pause, min_seconds=settings.min_seconds
        )
        if not excerpts:
            raise BadAudio("no_speech", f"no speech was heard in its {whole.length / whole.rate:.1f} s")
        return excerpts

    def _write(self, cut: _Cut, recording: Recording, decoded: Decoded) -> Piece:
        start = cut.excerpt.start / cut.excerpt.rate
        end = cut.excerpt.stop / cut.excerpt.rate
        clip = recording.clips[cut.clip]
        track = decoded.track(clip.channel)
        is_part = clip.start is not None or cut.excerpt.length < cut.excerpt.buffer.length
        tracks = len(recording.tracks) or 1
        excerpt, step_warnings = self._apply_steps(cut.excerpt, tracks)

        with self.destination.new_clip(recording.output_name, start if is_part else None) as file:
            written = write_pcm16(file, excerpt, format=self.pipeline.audio.format)
        measured = first_track(excerpt, tracks)
        measures = self._measure(measured, gain=written.gain)
        if tracks > 1:
            peak, rms = levels(measured)
            written = written._replace(peak=peak * written.gain, rms=rms * written.gain)
        place = self.destination.keep(written.checksum)

        peak_db = _decibels(written.peak)
        clipped_share = track.clipping.share(start, end)
        warnings = decoded.warnings | track.warnings | cut.warnings | step_warnings
        if written.gain < 1:
            warnings.add("scaled_down")
        if peak_db < _SILENT_DB:
            warnings.add("silent")
        if clipped_share > _CLIPPED_SHARE:
            warnings.add("clipped")
        return Piece(
            clip=cut.clip,
            suffix=cut.suffix,
            path=place.path,
            size=written.size,
            checksum=written.checksum,
            num_samples=excerpt.length,
            sample_rate=excerpt.rate,
            channels=excerpt.buffer.channels,
            start=round(start, 7) if is_part else None,
            end=round(end, 7) if is_part else None,
            peak_db=peak_db,
            rms_db=_decibels(written.rms),
            clipped_share=round(clipped_share, 6),
            measures=measures,
            warnings=sorted(warnings),
            offset=place.offset,
        )

    def _apply_steps(self, excerpt: Excerpt, tracks: int) -> tuple[Excerpt, set[str]]:
        warnings: set[str] = set()
        if not self.steps:
            return excerpt, warnings
        audio = excerpt.audio()
        for step in self.steps:
            audio = _apply(step, replace(audio, tracks=tracks))
            warnings.update(audio.warnings)
        return Excerpt.of(audio), warnings

    def _measure(self, excerpt: Excerpt, *, gain: float) -> dict[str, float | None]:
        if not self.pipeline.audio.measure:
            return {}
        stop = min(excerpt.stop, excerpt.start + _MEASURED_SECONDS * excerpt.rate)
        audio = excerpt._replace(stop=stop).audio()
        if gain != 1:
            audio.samples[:] *= gain
        values = {name: MEASURES[name](audio) for name in self.pipeline.audio.measure}
        return {name: None if value is None else round(value, 2) for name, value in values.items()}


def _apply(step: BoundStep, audio: Audio) -> Audio:
    result: Audio = step(audio)
    samples = np.asarray(result.samples)
    has_right_shape = samples.ndim == 2 and len(samples) <= MAX_CHANNELS
    if not has_right_shape or samples.dtype.kind != "f" or not MIN_RATE <= result.rate <= MAX_RATE:
        raise StepError(
            f"the step {step.name} returned {samples.dtype} samples of shape {samples.shape} at {result.rate} Hz, "
            "not floats of shape (channels, time)"
        )
    if audio.tracks > 1 and len(samples) != len(audio.samples):
        raise StepError(f"the step {step.name} changed the number of channels, which hold {audio.tracks} tracks")
    if not samples.size:
        raise BadAudio("empty", f"the step {step.name} left no samples")
    return Audio(samples.astype(np.float32, copy=False), int(result.rate), result.warnings)


def _decibels(amplitude: float) -> float:
    if not amplitude:
        return _FLOOR_DB
    level = max(20 * math.log10(amplitude), _FLOOR_DB)
    return round(level, 2) + 0.0  # the sum turns -0.0 into 0.0
