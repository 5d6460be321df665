"""Tell whether two clips are one recording, after another codec, another level, or a trim.

After Haitsma and Kalker, each frame has 32 bits. Each says whether a band has gained on its neighbour since a moment
before. We add which of the bits are firm, so that silence and steady tones count for nothing.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from dataprep.audio.buffer import SampleBuffer
from dataprep.audio.records import as_float

Words = NDArray[np.uint32]

RATE = 4000
_WINDOW, _HOP = 1024, 64
_BAND_EDGES = np.round(np.geomspace(250, 1800, 34) * _WINDOW / RATE).astype(int)
_LAG = 4  # hops
_STRIDE = 2  # hops from one frame to the next. Keys are looked for at each hop
_HOPS_AT_ONCE = 4096

_RANGE_DB = 40  # a codec may do as it likes with what is softer
_SILENCE_DB = -80
_FIRM_DB = 2
_LEAST_FIRM_BITS = 250  # about half a second of speech

# Codecs keep the levels of broad bands best. So a key has 8 bits of those, at each of 4 moments.
_BROAD_BANDS = np.linspace(0, 29, 9).astype(int)[:, None] + np.arange(4)
_KEY_MOMENTS = np.arange(4) * _LAG
_MOST_KEYS = 48
_MOST_DOUBT = 12
SHORTEST_SECONDS = (_WINDOW + len(_KEY_MOMENTS) * _LAG * _HOP) / RATE  # what one key takes

LEAST_SHARED = 0.75
_MOST_BITS_BEYOND = 100
_STRETCH_FRAMES = 16
_MOST_WRONG = 0.18
_SPARE_BITS = 100  # added to each stretch, so that a few wrong bits in a pause do not decide


class Fingerprint(NamedTuple):
    frames: Words  # for each, its bits, and which of them are firm
    keys: Words  # to look copies up by: 32 bits, and the hop at which they start

    @property
    def size(self) -> int:
        return _firm_bits(self.frames)

    def to_bytes(self) -> bytes:
        return np.concatenate([[(len(self.keys), 0)], self.keys, self.frames]).astype("<u4").tobytes()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Fingerprint":
        pairs = np.frombuffer(content, "<u4").reshape(-1, 2)
        end_of_keys = 1 + pairs[0, 0]
        return cls(pairs[end_of_keys:], pairs[1:end_of_keys])


def take_fingerprint(buffer: SampleBuffer) -> Fingerprint | None:
    """Of mono samples at RATE. None where too little happens in them to tell one recording from another."""
    if buffer.seconds < SHORTEST_SECONDS:
        return None
    power = _band_power(buffer)
    floor = max(np.percentile(power.max(axis=1), 95) * 10 ** (-_RANGE_DB / 10), 10 ** (_SILENCE_DB / 10))
    power = np.maximum(power, np.float32(floor))
    changes = _changes(power)[::_STRIDE]
    found = Fingerprint(np.column_stack([_pack(changes > 0), _pack(np.abs(changes) > _FIRM_DB)]), _keys(power))
    return found if found.size >= _LEAST_FIRM_BITS else None


def is_same_recording(one: Fingerprint, other: Fingerprint, shift: int) -> bool:
    """Where `other` starts `shift` hops into `one`."""
    nearest_frames = {shift // _STRIDE, -(-shift // _STRIDE)}
    return any(_frames_agree(one.frames, other.frames, frames) for frames in nearest_frames)


def _frames_agree(one: Words, other: Words, shift: int) -> bool:
    length = min(len(one) - max(shift, 0), len(other) - max(-shift, 0))
    if length < 1:
        return False
    a, b = one[max(shift, 0) :][:length], other[max(-shift, 0) :][:length]
    if 3 * _total_bits((a[:, 0] ^ b[:, 0]) & a[:, 1]) > _firm_bits(a):  # a quick end for most pairs
        return False
    shared, whole = np.array([(_firm_bits(a), _firm_bits(b)), (_firm_bits(one), _firm_bits(other))])
    # One may have been trimmed. If each has something of its own, they only have a part in common.
    if min(shared / whole) < LEAST_SHARED or min(whole - shared) > _MOST_BITS_BEYOND:
        return False
    return _worst_stretch(a, b) <= _MOST_WRONG


def _worst_stretch(a: Words, b: Words) -> float:
    """The share of wrong bits. Over the whole clip, a long jingle would hide that the words differ."""
    firm = a[:, 1] | b[:, 1]
    stretch = np.ones(_STRETCH_FRAMES)
    wrong = np.convolve(_count_bits((a[:, 0] ^ b[:, 0]) & firm), stretch)
    return float(np.max(wrong / (np.convolve(_count_bits(firm), stretch) + _SPARE_BITS)))


def _band_power(buffer: SampleBuffer) -> NDArray[np.float32]:
    window = np.hanning(_WINDOW) * 4 / _WINDOW  # a full-scale tone has about 0 dB
    parts = []
    for start in range(0, buffer.length - _WINDOW + 1, _HOPS_AT_ONCE * _HOP):
        samples = as_float(buffer.read(start, start + (_HOPS_AT_ONCE - 1) * _HOP + _WINDOW))[:, 0]
        power = np.abs(np.fft.rfft(sliding_window_view(samples, _WINDOW)[::_HOP] * window)) ** 2
        parts.append(np.add.reduceat(power, _BAND_EDGES, axis=1)[:, :-1].astype(np.float32))
    return np.concatenate(parts)


def _changes(power: NDArray[np.float32]) -> NDArray[np.float32]:
    """The decibels that each band has gained on the one below it."""
    slopes = np.diff(10 * np.log10(power))
    return slopes[_LAG:] - slopes[:-_LAG]


def _keys(power: NDArray[np.float32]) -> Words:
    """Those likeliest to come through a codec with all their bits. A copy chooses the same, wherever it starts."""
    changes = _changes(power[:, _BROAD_BANDS].sum(axis=2))
    changes = changes[np.arange(len(changes) - _KEY_MOMENTS[-1])[:, None] + _KEY_MOMENTS].reshape(-1, 32)
    doubts = np.exp(-2 * np.abs(changes))
    weakest = doubts.argmax(axis=1)  # this bit is tried both ways
    doubt = doubts.sum(axis=1) - doubts.max(axis=1)
    has_surer_neighbour = doubt > sliding_window_view(np.pad(doubt, 1, "edge"), 3).min(axis=1)
    hops = np.lexsort((doubt, has_surer_neighbour))
    hops = hops[doubt[hops] < _MOST_DOUBT]
    bits = changes[hops] > 0
    keys = np.column_stack([_pack(bits), _pack(bits ^ (np.arange(32) == weakest[hops, None]))]).ravel()
    firsts = np.sort(np.unique(keys, return_index=True)[1])[:_MOST_KEYS]
    return np.column_stack([keys, hops.repeat(2).astype(np.uint32)])[firsts]


def _pack(flags: NDArray[np.bool_]) -> Words:
    return np.packbits(flags, axis=1).view("<u4")[:, 0]


def _count_bits(words: Words) -> NDArray[np.uint64]:
    counts: NDArray[np.uint64] = np.unpackbits(words[:, None].copy().view(np.uint8), axis=1).sum(axis=1)
    return counts


def _total_bits(words: Words) -> int:
    return int.from_bytes(words.tobytes()).bit_count()


def _firm_bits(frames: Words) -> int:
    return _total_bits(frames[:, 1])
