"""Bare samples of a stated form, presented as a WAV file, so that all that reads audio can read them."""

import struct
from collections.abc import Iterator
from typing import BinaryIO, Literal

import numpy as np
from msgspec import Struct

# FFmpeg's names.
SampleType = Literal[
    "u8", "s16le", "s16be", "s24le", "s24be", "s32le", "s32be", "f32le", "f32be", "f64le", "f64be", "alaw", "mulaw"
]

_WAV_CODECS = {"u": 1, "s": 1, "f": 3, "a": 6, "m": 7}  # by the type's first letter
_FRAMES_AT_ONCE = 1 << 16
_SEE_DS64 = 0xFFFFFFFF


class Pcm(Struct, frozen=True, gc=False, forbid_unknown_fields=True):
    rate: int
    type: SampleType = "s16le"
    channels: int = 1  # which are interleaved

    def __post_init__(self) -> None:
        if not (1_000 <= self.rate <= 768_000 and 1 <= self.channels <= 256):
            raise ValueError("bare samples need a rate from 1000 to 768000 Hz, and from 1 to 256 channels")

    @property
    def sample_bytes(self) -> int:
        return 1 if self.type.endswith("law") else int(self.type[1:3]) // 8

    @property
    def frame_bytes(self) -> int:
        return self.sample_bytes * self.channels

    def wav_header(self, size: int) -> bytes:
        """For `size` bytes of little-endian samples. It is that of RF64, which has no limit at 4 GB."""
        codec, frame = _WAV_CODECS[self.type[0]], self.frame_bytes
        form = struct.pack("<HHIIHH", codec, self.channels, self.rate, self.rate * frame, frame, 8 * self.sample_bytes)
        return b"".join(
            [
                struct.pack("<4sI4s", b"RF64", _SEE_DS64, b"WAVE"),
                struct.pack("<4sIQQQI", b"ds64", 28, 72 + size, size, size // frame, 0),
                struct.pack("<4sI", b"fmt ", len(form)) + form,
                struct.pack("<4sI", b"data", _SEE_DS64),
            ]
        )


def as_wav(file: BinaryIO, size: int, pcm: Pcm) -> Iterator[bytes]:
    """A last frame that is not whole is left out. A file that has a header after all is given as it is."""
    start = file.read(12)
    file.seek(0)
    if start.startswith(b"NIST_1A") or start[8:] == b"WAVE":
        yield from iter(lambda: file.read(_FRAMES_AT_ONCE), b"")
        return
    yield pcm.wav_header(size - size % pcm.frame_bytes)
    while block := file.read(_FRAMES_AT_ONCE * pcm.frame_bytes):
        block = block[: len(block) - len(block) % pcm.frame_bytes]
        if pcm.type.endswith("be"):
            block = np.frombuffer(block, np.uint8).reshape(-1, pcm.sample_bytes)[:, ::-1].tobytes()
        yield block
