"""Decode a file to the wanted channels and rate, block by block, watching for faults in the signal."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import BinaryIO

import soxr

from dataprep.audio.buffer import Excerpt, SampleBuffer
from dataprep.audio.containers.byte_range import ByteRange
from dataprep.audio.decoding.channels import NotLfe, PhaseCheck, find_lfe, mix_to_mono, pick_channel
from dataprep.audio.decoding.clipping import Clipping
from dataprep.audio.decoding.decode import decode
from dataprep.audio.records import Attempt, BadAudio, Block, FastDecoderFailed, Fill, Slip, as_float, check_limits
from dataprep.audio.tracks import channels_of

# libsoxr's own switch for the size of its FFT blocks. The filter is the same, and up to a tenth faster.
os.environ.setdefault("SOXR_MIN_DFT_SIZE", "12")


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    rate: int | None = None  # None keeps the file's own
    mono: bool = True
    channel: int | None = None  # the one channel to use instead of all
    # What to make in the one pass: a channel's number for that channel alone, or None for what the lines above ask.
    tracks: tuple[int | None, ...] = (None,)
    stored_tracks: int = 1  # how many lie side by side in the file, if it is a prepared clip
    stored_track: int = 0  # the one of those that is read, as if it were the whole file
    keep_truncated: bool = False
    fill: Fill | None = None
    scratch: str | None = None  # the folder to which a long recording spills
    heartbeat: Callable[[], object] = lambda: None  # called for each block, to show that the decoder is not stuck


@dataclass(frozen=True)
class Track:
    """One channel of a recording, or all of them."""

    buffer: SampleBuffer
    clipping: Clipping
    warnings: set[str]

    def whole(self) -> Excerpt:
        return Excerpt(self.buffer, 0, self.buffer.length)


@dataclass(kw_only=True)
class Decoded:
    """A recording's samples, and what was learned of its file. Close it, or use it in a `with` statement."""

    tracks: dict[int | None, Track]  # by the entries of `ReadOptions.tracks`
    warnings: set[str]
    source_format: str
    source_rate: int
    source_channels: int
    fill: Fill | None  # as it was asked for
    slips: list[Slip]
    failures: dict[int | None, BadAudio] = field(default_factory=dict)  # why a track is missing

    def track(self, channel: int | None = None) -> Track:
        """Raises BadAudio if the file has no such channel."""
        if channel in self.failures:
            raise self.failures[channel]
        return self.tracks[channel]

    @property
    def buffer(self) -> SampleBuffer:
        return self.track().buffer

    def whole(self) -> Excerpt:
        return self.track().whole()

    def close(self) -> None:
        for track in self.tracks.values():
            track.buffer.close()

    def __enter__(self) -> "Decoded":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def read_audio(file: BinaryIO, options: ReadOptions) -> Decoded:
    """Decode all of an open file. Raises BadAudio for bad data, and OSError for a fault of the machine."""
    data = ByteRange.of(file)
    try:
        return _read(data, options)
    except BadAudio as error:
        if error.reason in ("unreadable", "truncated"):
            # Decoders take a failing disk for a broken file. Reading it ourselves raises the disk's own error.
            for _ in data.chunks():
                pass
        raise


def _read(data: ByteRange, options: ReadOptions, *, use_ffmpeg: bool = False, keep_lfe: bool = False) -> Decoded:
    """Some things show only while a file is decoded. Then it is decoded again, in the way that it needs."""
    try:
        decoded, loudest = _read_once(data, options, use_ffmpeg=use_ffmpeg, keep_lfe=keep_lfe)
    except FastDecoderFailed:
        return _read(data, options, use_ffmpeg=True, keep_lfe=keep_lfe)
    except NotLfe:
        return _read(data, options, use_ffmpeg=use_ffmpeg, keep_lfe=True)
    if loudest is not None:
        decoded.close()
        decoded = _read(data, replace(options, channel=loudest), use_ffmpeg=use_ffmpeg)
        decoded.track().warnings.add("antiphase")
    return decoded


def _read_once(
    data: ByteRange, options: ReadOptions, *, use_ffmpeg: bool, keep_lfe: bool
) -> tuple[Decoded, int | None]:
    """Also returns the loudest channel, if the channels cancelled each other in the mix."""
    attempt = Attempt(keep_truncated=options.keep_truncated, fill=options.fill, use_ffmpeg=use_ffmpeg)
    makers = {
        wanted: _TrackMaker(options, channel=options.channel if wanted is None else wanted, keep_lfe=keep_lfe)
        for wanted in options.tracks
    }
    failures = {}
    source_rate = source_channels = 0
    for block in decode(data, attempt):
        if not len(block.frames):
            continue
        options.heartbeat()
        if options.stored_tracks > 1:
            own = channels_of(options.stored_track, tracks=options.stored_tracks, channels=block.frames.shape[1])
            block = Block(block.frames[:, own].copy(), block.rate)
        source_rate = source_rate or block.rate
        source_channels = source_channels or block.frames.shape[1]
        for wanted, maker in list(makers.items()):
            try:
                maker.add(block)
            except BadAudio as error:
                if len(options.tracks) == 1:
                    raise
                del makers[wanted]
                failures[wanted] = error  # it costs only the clips of that track

    decoded = Decoded(
        tracks={wanted: maker.finish() for wanted, maker in makers.items()},
        warnings=attempt.warnings,
        source_format=attempt.format,
        source_rate=source_rate,
        source_channels=source_channels,
        fill=options.fill,
        slips=attempt.slips,
        failures=failures,
    )
    return decoded, makers[None].phase.channel_to_keep() if None in makers else None


class _TrackMaker:
    """Takes a file's blocks in order, and mixes and resamples them into a buffer."""

    def __init__(self, options: ReadOptions, *, channel: int | None, keep_lfe: bool) -> None:
        self.options = options
        self.channel = channel
        self.keep_lfe = keep_lfe
        self.clipping = Clipping()
        self.phase = PhaseCheck()
        self.warnings: set[str] = set()
        self.seconds = 0.0
        self.first_channels = 0
        self.resampler: _Resampler | None = None

    def add(self, block: Block) -> None:
        if self.channel is not None:
            block = pick_channel(block, self.channel)
        channels = block.frames.shape[1]
        self.first_channels = self.first_channels or channels

        self.clipping.add(block, start=self.seconds)
        self.seconds += len(block.frames) / block.rate
        check_limits(rate=block.rate, channels=channels, frames=int(self.seconds * block.rate))

        if channels > 1 and self.options.mono:
            lfe = None if self.keep_lfe else find_lfe(block)
            if channels == self.first_channels:
                self.phase.add(block, without=lfe)
            block = mix_to_mono(block, without=lfe)
        self._store(block)

    def _store(self, block: Block) -> None:
        channels = block.frames.shape[1]
        if self.resampler is None:
            rate = self.options.rate or block.rate
            self.resampler = _Resampler(SampleBuffer(rate=rate, channels=channels, scratch=self.options.scratch))
        if channels != self.resampler.buffer.channels:
            raise BadAudio("unreadable", "its number of channels changes midway; --set audio.channels=mono")
        if block.rate < self.resampler.buffer.rate:
            self.warnings.add("upsampled")
        self.resampler.add(block)

    def finish(self) -> Track:
        if self.resampler is not None:
            self.resampler.flush()
        if self.resampler is None or not self.resampler.buffer.length:
            raise BadAudio("empty", "it holds no samples; record or export it again")
        return Track(self.resampler.buffer, self.clipping, self.warnings)


class _Resampler:
    """Appends blocks to a buffer, at the buffer's rate. Files that were joined may change their rate midway."""

    def __init__(self, buffer: SampleBuffer) -> None:
        self.buffer = buffer
        self._stream: soxr.ResampleStream = None
        self._held: Block | None = None  # soxr must be told which block is the last

    def add(self, block: Block) -> None:
        if self._held is not None:
            self._resample(self._held, last=self._held.rate != block.rate)
        if block.rate == self.buffer.rate:
            self.buffer.append(block.frames)
        else:
            self._held = block

    def flush(self) -> None:
        if self._held is not None:
            self._resample(self._held, last=True)

    def _resample(self, block: Block, *, last: bool) -> None:
        frames = as_float(block.frames)
        if self._stream is None and last:  # the same samples as a stream gives, a little sooner
            self.buffer.append(soxr.resample(frames, block.rate, self.buffer.rate, "HQ"))
        else:
            if self._stream is None:
                self._stream = soxr.ResampleStream(block.rate, self.buffer.rate, self.buffer.channels, "float32", "HQ")
            self.buffer.append(self._stream.resample_chunk(frames, last=last))
        self._held = None
        if last:
            self._stream = None
