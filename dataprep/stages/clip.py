"""A converted clip as a pass sees it. Its samples, text and arrays are read only if the pass asks for them."""

from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import soxr

from dataprep.audio.read import Decoded, ReadOptions, read_audio
from dataprep.audio.records import Audio, as_float
from dataprep.audio.write import new_checksum
from dataprep.dataset.arrays import read_array
from dataprep.dataset.clips import ClipStore
from dataprep.dataset.columns import Columns
from dataprep.dataset.manifest import STORED_FIELDS, Row, speaking_rate
from dataprep.errors import DataprepError
from dataprep.settings.load import Recipe
from dataprep.stages.texts import Cleaner, FurtherTexts, clean_text_of, make_cleaner

# The samples decide these, so a pass that reads them depends on nothing more.
OF_THE_SAMPLES = frozenset(("checksum", "duration", "num_samples", "sample_rate", "channels"))


class DamagedClip(OSError):
    """An OSError, so that it fails its task alone. A result would be cached for the true samples."""


class ClipReader:
    """Turns the rows of one run into clips."""

    def __init__(self, recipe: Recipe, out: Path, columns: Columns, rate: int | None) -> None:
        self.rate = rate
        self.store = ClipStore(out.absolute())  # a pass may run in another folder
        self.columns = columns
        self._recipe = recipe

    def value(self, row: Row, name: str) -> Any:
        """As the manifest will have it, except that only the corpus's own splits are known yet."""
        if name == "language":
            return row.language or self._recipe.pipeline.text.language
        if name == "split":
            return row.split or None
        if name in ("text", "chars_per_second") and row.text is None and row.raw_text is not None:
            text, _ = clean_text_of(row, self._clean, self.value(row, "language"))
            return text if name == "text" else speaking_rate(text, row.duration)
        if name in self.columns and self.columns[name].text == "normalized":
            texts = FurtherTexts(self.columns, self._recipe.pipeline.text, self._clean)
            return texts.clean(row, name, self.value(row, "language"))[0]
        return row.get(name)

    def identities(self, row: Row, names: Iterable[str]) -> list[Any]:
        """What stands for these fields in a key. An array is the same wherever it lies."""
        values = ((name, self.value(row, name)) for name in names)
        return [value["checksum"] if value and self.is_array(name) else value for name, value in values]

    def is_array(self, name: str) -> bool:
        return name in self.columns and self.columns[name].is_array

    def audio(self, row: Row) -> Audio:
        frames = np.empty((row.num_samples, row.channels), np.int16)
        try:
            self.store.read_into(frames, row.place, rate=row.sample_rate, length=row.num_samples)
        except DataprepError:
            raise self._damaged(row) from None
        checksum = new_checksum(row.sample_rate, row.channels)
        checksum.update(frames.data)
        if checksum.hexdigest() != row.checksum:
            raise self._damaged(row)
        samples, rate = as_float(frames[:, : row.track_channels]), self.rate or row.sample_rate
        if rate != row.sample_rate:
            samples = soxr.resample(samples, row.sample_rate, rate, "HQ")
        return Audio(np.ascontiguousarray(samples.T), rate)

    def decode_as_mono(self, row: Row, scratch: str) -> Decoded:
        """For a model that hears a clip of any length a slice at a time. A long one waits on disk."""
        if self.store.checksum(row.place) != row.checksum:
            raise self._damaged(row)
        rate = self.rate if row.duration * (self.rate or 0) >= 1 else None  # or no sample would be left
        with self.store.open(row.place) as file:
            return read_audio(file, ReadOptions(rate=rate, stored_tracks=row.track_count, scratch=scratch))

    def _damaged(self, row: Row) -> DamagedClip:
        kind = "pack" if row.place.is_packed else "clip"
        return DamagedClip(f"the {kind} {self.store.path(row.audio_filepath)} is damaged; delete it")

    @cached_property
    def _clean(self) -> Cleaner:
        return make_cleaner(self._recipe.pipeline.text, self._recipe.text_steps())

    def __getstate__(self) -> dict[str, object]:
        """A user's text steps may not be picklable."""
        return {name: value for name, value in vars(self).items() if name != "_clean"}


class Fields(Mapping[str, Any]):
    """A clip's fields, the columns of earlier passes, and the corpus's own columns, all by their bare names."""

    def __init__(self, row: Row, reader: ClipReader) -> None:
        self._row = row
        self._reader = reader
        self.read: set[str] = set()  # so that a result is never reused once one of these has changed

    def __getitem__(self, name: str) -> Any:
        self.read.add(name)
        value = self._reader.value(self._row, name)
        if value is None and name not in self._names():
            raise KeyError(name)
        if value and self._reader.is_array(name):
            return read_array(self._reader.store.folder, value)
        return deepcopy(value)  # the pass may change it

    def __iter__(self) -> Iterator[str]:
        self.read.add("extra")
        return iter(self._names())

    def __len__(self) -> int:
        return len(self._names())

    def _names(self) -> dict[str, None]:
        return dict.fromkeys([*STORED_FIELDS, "chars_per_second", *self._reader.columns, *self._row.extra])


class Clip:
    """One clip, as `Pass.run` is given it.

    Attributes:
        audio: An `Audio`, at the pass's `sample_rate`. Of a clip with tracks, it is the first.
        fields: A mapping of the manifest's fields, such as "text" and "speaker", and of all other columns.

    Example:
        >>> def run(self, clips):
        ...     return [{"words": len(clip.fields["text"].split())} for clip in clips]
    """

    # Names with an underscore are for dataprep's own passes: they are no part of the public interface.

    def __init__(self, row: Row, reader: ClipReader, audio: Audio | None = None) -> None:
        self._row = row
        self._reader = reader
        self._audio = audio
        self.fields = Fields(row, reader)

    @property
    def audio(self) -> Audio:
        if self._audio is None:
            self._audio = self._reader.audio(self._row)
        return self._audio

    def _decode(self, scratch: str) -> Decoded:
        return self._reader.decode_as_mono(self._row, scratch)

    def __repr__(self) -> str:
        return f"<Clip {self._row.id}>"
