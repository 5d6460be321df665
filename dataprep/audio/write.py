"""Round samples to 16 bits and write them as WAV or FLAC."""

import math
import os
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np
import soundfile
import xxhash
from numpy.typing import NDArray

from dataprep.audio.buffer import Excerpt
from dataprep.audio.records import INT16_SCALE, BadAudio, Frames, as_float, full_scale

WAV_HEADER = struct.Struct("<4sI4s4sIHHIIHH4sI")
_INT16_MAX = 32767

Blocks = Iterator[NDArray[np.int16]]


class Written(NamedTuple):
    checksum: str
    size: int
    peak: float
    rms: float
    gain: float  # under 1 if it was scaled down


def new_checksum(rate: int, channels: int) -> xxhash.xxh3_64:
    """To be fed 16-bit interleaved samples, so that the result does not depend on the file's format."""
    return xxhash.xxh3_64(seed=rate * 1024 + channels)


def wav_header(rate: int, channels: int, length: int) -> bytes:
    size = length * channels * 2
    if size > 0xFFFFFFFF - 36:
        raise BadAudio("too_long", "it would exceed the 4 GB that a WAV can hold; use --format flac, or cut it")
    fmt = (1, channels, rate, rate * channels * 2, channels * 2, 16)
    return WAV_HEADER.pack(b"RIFF", size + 36, b"WAVE", b"fmt ", 16, *fmt, b"data", size)


def write_pcm16(file: BinaryIO, excerpt: Excerpt, *, format: str) -> Written:
    """Write a clip to an empty file as `wav` or `flac`, scaled down if it goes over full scale."""
    rate = excerpt.rate
    channels = excerpt.buffer.channels
    peak = max(map(_peak, excerpt.blocks()), default=0.0)
    scale = _INT16_MAX / peak if peak > 1 else float(INT16_SCALE)
    checksum = new_checksum(rate, channels)
    energy = 0.0

    def rounded_blocks() -> Blocks:
        nonlocal energy
        for frames in excerpt.blocks():
            if frames.dtype == np.int16:
                floats = frames.astype(np.float32)
                pcm = np.ascontiguousarray(frames)
            else:
                floats = np.multiply(frames, np.float32(scale), order="C")
                np.rint(floats, out=floats)
                if peak * scale > _INT16_MAX:  # +1.0 has no 16-bit value
                    np.minimum(floats, _INT16_MAX, out=floats)
                pcm = floats.astype(np.int16)
            energy += float(np.vdot(floats, floats))
            checksum.update(pcm.data)
            yield pcm

    if format == "wav":
        file.write(wav_header(rate, channels, excerpt.length))
        file.writelines(pcm.data for pcm in rounded_blocks())
    else:
        _write_flac(file, rounded_blocks(), rate=rate, channels=channels)
    return Written(
        checksum=checksum.hexdigest(),
        size=file.seek(0, os.SEEK_END),
        peak=round(peak * scale) / INT16_SCALE,
        rms=math.sqrt(energy / max(excerpt.length * channels, 1)) / INT16_SCALE,
        gain=scale / INT16_SCALE,
    )


def levels(excerpt: Excerpt) -> tuple[float, float]:
    """The peak and the root mean square."""
    peak = energy = 0.0
    for frames in map(as_float, excerpt.blocks()):
        peak = max(peak, _peak(frames))
        energy += float(np.vdot(frames, frames))
    return peak, math.sqrt(energy / max(excerpt.length * excerpt.buffer.channels, 1))


def _peak(frames: Frames) -> float:
    peak = max(float(frames.max()), -float(frames.min()))
    if not math.isfinite(peak):
        raise BadAudio("non_finite", "it holds NaN or infinite samples")
    return peak / full_scale(frames)


class _GuardedFile:
    """Keeps a write error for later: one raised in libsndfile's callback would be printed and lost."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.tell = file.tell
        self.error: OSError | None = None

    def write(self, data: bytes) -> int:
        try:
            self.file.write(data)
        except OSError as error:
            self.error = error
        return len(data)

    def seek(self, offset: int, whence: int = 0) -> None:
        try:
            self.file.seek(offset, whence)
        except OSError as error:
            self.error = error


def _write_flac(file: BinaryIO, blocks: Blocks, *, rate: int, channels: int) -> None:
    if channels > 8:
        raise BadAudio("too_many_channels", f"FLAC holds at most 8 channels, not {channels}; use --format wav")
    guarded = _GuardedFile(file)  # given a path or a descriptor, libsndfile would sync each file
    with soundfile.SoundFile(guarded, "w", rate, channels, "PCM_16", format="FLAC") as flac:
        for pcm in blocks:
            flac.write(pcm)
    if guarded.error:
        raise guarded.error
