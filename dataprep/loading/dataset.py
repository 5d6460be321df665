"""A prepared dataset, as PyTorch wants it."""

import copy
import operator
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
import xxhash
from numpy.typing import NDArray
from torch.utils.data import Dataset, Subset

from dataprep.audio.records import Floats
from dataprep.dataset.arrays import read_array
from dataprep.dataset.clips import ClipStore
from dataprep.dataset.columns import added_columns
from dataprep.dataset.manifest import ClipPlace, find_manifest, read_description
from dataprep.dataset.published import warn_if_changed
from dataprep.errors import UsageError
from dataprep.files import StrPath
from dataprep.loading.index import ManifestIndex
from dataprep.loading.languages import is_language
from dataprep.loading.query import rows_passing
from dataprep.loading.reading.buffers import copy_pcm
from dataprep.loading.reading.tracks import apart
from dataprep.wording import some

Item = dict[str, Any]
Names = str | Sequence[str]


class AudioDataset(Dataset[Item]):
    """The clips of a prepared dataset. An item is the manifest's row, with `audio` as float32 (channels, time).

    Each array that a pass has stored for the clip is a tensor too. Where the clip has tracks, `tracks` holds each by
    its name, and `audio` is the first.

    Args:
        path: A prepared folder, or a manifest in one.
        split: Keep only this split, or these splits.
        speaker: Keep only this speaker, or these speakers.
        language: Keep only this language, or these languages. "pt" includes "pt-BR".
        min_duration: Keep only clips of at least this many seconds.
        max_duration: Keep only clips of at most this many seconds.
        query: Keep only rows that meet this condition, such as "snr > 20". A pandas expression works too.

    Example:
        >>> dataset = dataprep.AudioDataset("prepared", split="train", max_duration=10)
        >>> len(dataset), dataset[0]["audio"].ndim
        (6, 2)
    """

    # Methods with an underscore are for the rest of dataprep: they are no part of the public interface.

    def __init__(
        self,
        path: StrPath,
        split: Names | None = None,
        *,
        speaker: Names | None = None,
        language: Names | None = None,
        min_duration: float | None = None,
        max_duration: float | None = None,
        query: str | None = None,
    ) -> None:
        self._index = ManifestIndex(find_manifest(path))
        warn_if_changed(self._index.path, self._index.checksum)
        self._folder = str(self._index.path.parent)
        self._clips = ClipStore(self._folder)
        self._added = added_columns(read_description(self._index.path.parent))
        self._arrays = {name: column for name, column in self._added.items() if column.is_array}
        self._rows = np.arange(len(self._index.columns))
        self._rows = self._matching_rows(
            split=split,
            speaker=speaker,
            language=language,
            min_duration=min_duration,
            max_duration=max_duration,
            query=query,
        )

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, position: int) -> Item:
        item = self._row(position)
        item |= apart(torch.from_numpy(self._read_floats(item, length=item["num_samples"])), item.get("tracks"))
        for name in self._arrays:
            if place := item.get(name):
                item[name] = torch.from_numpy(read_array(self._folder, place))
        return item

    def _row(self, position: int) -> Item:
        return self._index.row(self._rows[position])

    def _read(self, row: Item, frames: NDArray[np.int16], start: int = 0) -> None:
        """Fill a (time, channels) buffer with a clip's samples, from `start` on."""
        place = ClipPlace(row["audio_filepath"], row.get("audio_offset"), row.get("audio_size"))
        self._clips.read_into(frames, place, rate=row["sample_rate"], length=row["num_samples"], start=start)

    def _read_floats(self, row: Item, *, length: int, start: int = 0) -> Floats:
        """A part of a clip, as (channels, time), with all its tracks."""
        frames = np.empty((length, row["channels"]), np.int16)
        self._read(row, frames, start)
        samples = np.empty((row["channels"], length), np.float32)
        copy_pcm(frames.T, into=samples)
        return samples

    def _column(self, name: str) -> NDArray[Any]:
        values: NDArray[Any] = self._index.columns[name][self._rows]
        return values

    def _languages(self) -> dict[str | None, NDArray[np.int64]]:
        """The positions of each language's clips."""
        column = self._column("language")
        positions = {name: np.flatnonzero(column == code) for name, code in self._index.languages.items()}
        return {name: found for name, found in positions.items() if len(found)}

    def _fingerprint(self) -> str:
        """It changes with the manifest and with the filters."""
        return self._index.checksum + xxhash.xxh3_64_hexdigest(self._rows.tobytes())

    def _with_rows(self, rows: NDArray[Any]) -> "AudioDataset":
        narrowed = copy.copy(self)
        narrowed._rows = rows
        return narrowed

    def _matching_rows(
        self,
        *,
        split: Names | None = None,
        speaker: Names | None = None,
        language: Names | None = None,
        min_duration: float | None = None,
        max_duration: float | None = None,
        query: str | None = None,
    ) -> NDArray[Any]:
        keep = np.ones(len(self), bool)
        objection = ""
        seconds = self._column("samples") / self._column("rate")
        if split is not None:
            keep &= self._has_name("split", split, codes=self._index.splits)
        if speaker is not None:
            keep &= self._has_name("speaker", speaker, codes=self._index.speakers)
        if language is not None:
            keep &= self._has_name("language", language, codes=self._index.languages, fits=is_language)
        if min_duration is not None:
            keep &= seconds >= min_duration
        if max_duration is not None:
            keep &= seconds <= max_duration
        if query is not None:
            passes, objection = rows_passing(self._index.path, query)
            keep &= passes[self._rows]
        if not keep.any():
            problem = f"none of the {len(self):,} clips in {self._folder} passes the filters"
            raise UsageError(f"{problem}. Loosen them. {objection}".strip())
        return self._rows[keep]

    def _has_name(
        self, column: str, names: Names, codes: Mapping[Any, int], fits: Callable[[str, str], bool] = operator.eq
    ) -> NDArray[np.bool_]:
        is_several = isinstance(names, Iterable) and not isinstance(names, str)
        wanted = [str(name) for name in names] if is_several else [str(names)]
        chosen = []
        for name in wanted:
            fitting = [code for own, code in codes.items() if own is not None and fits(own, name)]
            if not fitting:
                known = some(sorted(filter(None, codes)), most=12) or "none"
                raise UsageError(f"{self._folder} has no {column} {name!r}. It has: {known}.")
            chosen += fitting
        return np.isin(self._column(column), chosen)


Data = StrPath | AudioDataset | Subset[Item]


def open_datasets(data: Data | Sequence[Data], **filters: Any) -> list[AudioDataset]:
    """Open one dataset or several, and apply AudioDataset's filters to each."""
    is_several = isinstance(data, Sequence) and not isinstance(data, str)
    given: Any = data if is_several else [data]
    if not given:
        raise UsageError("the list of datasets is empty. Name at least one.")
    datasets = [_open_dataset(one) for one in given]
    return [dataset._with_rows(dataset._matching_rows(**filters)) for dataset in datasets]


def _open_dataset(data: object) -> AudioDataset:
    if isinstance(data, Subset):
        whole = _open_dataset(data.dataset)
        return whole._with_rows(whole._rows[np.asarray(data.indices)])
    if isinstance(data, str | os.PathLike):
        return AudioDataset(data)
    if not isinstance(data, AudioDataset) or type(data).__getitem__ is not AudioDataset.__getitem__:
        raise UsageError(
            f"dataprep reads the files itself, so it would bypass {type(data).__name__}.__getitem__. "
            "Pass a path or an AudioDataset. To change the audio, give make_loader a transform."
        )
    return data
