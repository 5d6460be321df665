"""The forms in which a column of Parquet or Arrow holds audio: a file's bytes, or its samples."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow

from dataprep.sources.entries import BadMember
from dataprep.sources.pcm import Pcm

Field = tuple[str, ...]  # a column, and perhaps a field within it
Cell = Callable[[], bytes | None]  # reads a row's audio as a file's bytes, or None if it has none

_NAMES_OF_AUDIO = re.compile(r"audio|speech|wav|mp3|flac|^bytes$", re.IGNORECASE)
_NAMES_OF_RATE = ("sampling_rate", "sample_rate", "samplerate", "sr", "rate")
_NAMES_OF_PATH = ("path", "file", "file_name", "filename", "audio_path")
_EXTENSIONS_BY_START = {
    rb"RIFF....WAVE": ".wav", rb"fLaC": ".flac", rb"OggS": ".ogg", rb"ID3": ".mp3", rb"\xff[^\xd8]": ".mp3",
    rb"....ftypM4A": ".m4a",
}  # fmt: skip
_INT16 = np.iinfo(np.int16)


class AudioColumn(NamedTuple):
    """A column that may hold audio, to judge by its type."""

    content: Field
    path: Field | None = None
    rate: Field | None = None
    has_samples: bool = False

    @property
    def name(self) -> str:
        return self.content[0]

    @property
    def fields(self) -> list[Field]:
        """Those that its audio is made from."""
        return [self.content] if self.rate is None else [self.content, self.rate]

    @property
    def is_as_on_the_hub(self) -> bool:
        return self.content[1:] == ("bytes",)

    @property
    def has_name_of_audio(self) -> bool:
        return _NAMES_OF_AUDIO.search(self.name) is not None

    def audio_at(self, batch: Any, row: int) -> bytes | None:
        """A file's bytes. None for an empty cell."""
        cell = _cell(batch, self.content, row)
        if not cell.is_valid:
            return None
        if not self.has_samples:
            return bytes(cell.as_py())
        if self.rate is None:
            raise BadMember("its samples have no rate; write the dataset again with a column sampling_rate")
        try:
            return _as_wav(cell.values, rate=int(_cell(batch, self.rate, row).as_py() or 0))
        except (ValueError, OverflowError) as error:
            raise BadMember(f"its samples cannot be used ({error}); write the dataset again") from None


def possible_audio(schema: Any) -> Iterator[AudioColumn]:
    outer: list[Field] = [(name,) for name in schema.names]
    for column in schema:
        if pyarrow.types.is_struct(column.type):
            inner = {field.name: field.type for field in column.type}
            beside: list[Field] = [(column.name, name) for name in inner]
            path, rate = _named(beside, _NAMES_OF_PATH), _named(beside + outer, _NAMES_OF_RATE)
            if "bytes" in inner and is_binary(inner["bytes"]):
                yield AudioColumn((column.name, "bytes"), path)
            elif "array" in inner and _holds_numbers(inner["array"]):
                yield AudioColumn((column.name, "array"), path, rate, has_samples=True)
        elif is_binary(column.type):
            yield AudioColumn((column.name,), _named(outer, _NAMES_OF_PATH))
        elif _holds_numbers(column.type):
            path, rate = _named(outer, _NAMES_OF_PATH), _named(outer, _NAMES_OF_RATE)
            yield AudioColumn((column.name,), path, rate, has_samples=True)


def extension_by_content(audio: bytes) -> str | None:
    return next((extension for start, extension in _EXTENSIONS_BY_START.items() if re.match(start, audio, re.S)), None)


def is_binary(kind: Any) -> bool:
    return bool(re.match(r"(?:large_|fixed_size_)?binary", str(kind)))


def is_list(kind: Any) -> bool:
    return bool(re.match(r"(?:large_|fixed_size_)?list", str(kind)))


def _holds_numbers(kind: Any) -> bool:
    """As a list, or as a list for each channel or frame."""
    if not is_list(kind):
        return False
    number = kind.value_type.value_type if is_list(kind.value_type) else kind.value_type
    return bool(pyarrow.types.is_floating(number) or pyarrow.types.is_signed_integer(number))


def _named(fields: list[Field], names: tuple[str, ...]) -> Field | None:
    return next((field for field in fields if field[-1].lower() in names), None)


def _cell(batch: Any, field: Field, row: int) -> Any:
    values = batch.column(field[0]).slice(row, 1)
    for name in field[1:]:
        values = values.flatten()[values.type.get_field_index(name)]
    return values[0]


def _as_wav(values: Any, *, rate: int) -> bytes:
    if is_list(values.type):
        frames = np.stack(values.to_numpy(zero_copy_only=False))
        frames = frames.T if len(frames) < frames.shape[-1] else frames  # the channels are the shorter side
    else:
        frames = values.to_numpy(zero_copy_only=False)[:, None]
    if not np.isfinite(frames).all():
        raise ValueError("some are missing or no numbers")
    lowest, highest = float(frames.min(initial=0)), float(frames.max(initial=0))
    # 16-bit samples are often saved in a wider type, without being scaled.
    is_unscaled = frames.dtype.kind == "i" or (max(-lowest, highest) > 1 and bool((frames == frames.round()).all()))
    if lowest < _INT16.min or highest > _INT16.max or frames.dtype == np.int8:
        raise ValueError("whole numbers must be of 16 bits, and others from -1 to 1")
    samples = frames.astype("<i2" if is_unscaled else "<f4").tobytes()
    return Pcm(rate, "s16le" if is_unscaled else "f32le", frames.shape[1]).wav_header(len(samples)) + samples
