"""Turn a clip's samples into something to hear or to see. The report and the review page share these."""

import struct
import zlib

import numpy as np
import soxr
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from dataprep.audio.write import wav_header
from dataprep.dataset.clips import ClipStore
from dataprep.dataset.manifest import Row

_RANGE_DB = 80
_SHADES = 64
_COLOURS = ((12, 10, 34), (84, 24, 112), (190, 60, 90), (248, 146, 50), (252, 250, 190))  # from quiet to loud


def read_excerpt(store: ClipStore, row: Row, *, seconds: int, rate: int) -> NDArray[np.float32]:
    """The start of a clip in mono, on the scale of 16-bit samples."""
    frames = store.read_track(row, stop=seconds * row.sample_rate)
    samples: NDArray[np.float32] = frames.mean(axis=1, dtype=np.float32)
    if rate != row.sample_rate:
        samples = soxr.resample(samples, row.sample_rate, rate)
    return samples


def as_wav(samples: NDArray[np.float32], rate: int) -> bytes:
    rounded = np.clip(np.rint(samples), -32768, 32767).astype("<i2")
    return wav_header(rate, 1, len(samples)) + rounded.tobytes()


def spread_windows(samples: NDArray[np.float32], *, size: int, columns: int) -> NDArray[np.float32]:
    """Windows of `size` samples, centred on evenly spaced moments: one for each column of a spectrogram."""
    every_window = sliding_window_view(np.pad(samples, size // 2), size)
    centres = (2 * np.arange(columns) + 1) * len(samples) // (2 * columns)
    return every_window[centres]


def spectrogram_png(windows: NDArray[np.float32]) -> bytes:
    """One column for each window, with the highest frequency at the top."""
    spectra = np.abs(np.fft.rfft(windows * np.hanning(windows.shape[1])))
    levels = 20 * np.log10(spectra + 1)
    floor = max(levels.max() - _RANGE_DB, 0)
    shades = np.clip((levels - floor) / _RANGE_DB, 0, 1) * (_SHADES - 1)
    return _png(shades.astype(np.uint8).T[::-1])


def _png(shades: NDArray[np.uint8]) -> bytes:
    height, width = shades.shape
    stops = np.linspace(0, _SHADES - 1, len(_COLOURS))
    red_green_blue = [np.interp(range(_SHADES), stops, channel) for channel in zip(*_COLOURS, strict=True)]
    palette = np.stack(red_green_blue, axis=1).astype(np.uint8)
    lines = np.pad(shades, ((0, 0), (1, 0)))  # each line starts with its filter, and 0 means none
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", width, height, 8, 3, 0, 0, 0),  # 8 bits a pixel, from a palette
        b"PLTE": palette.tobytes(),
        b"IDAT": zlib.compress(lines.tobytes(), 1),
        b"IEND": b"",
    }
    png = b"\x89PNG\r\n\x1a\n"
    for name, data in chunks.items():
        png += struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
    return png
