"""Read the clips that the sampler chose, straight into a batch."""

import warnings
from bisect import bisect_right
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import Dataset

from dataprep.audio.records import Floats
from dataprep.conditions.rows import field_of
from dataprep.dataset.arrays import read_array
from dataprep.errors import UsageError
from dataprep.loading.collate import Batch, assemble, collate, round_up
from dataprep.loading.dataset import AudioDataset, Item
from dataprep.loading.features import STFT, LogMel
from dataprep.loading.order.schedule import Pick, Schedule
from dataprep.loading.padding import padded_arrays
from dataprep.loading.processors.processor import Processor
from dataprep.loading.reading.augmenting import Augmenter
from dataprep.loading.reading.buffers import copy_pcm, empty_batch
from dataprep.loading.reading.fields import BatchFields
from dataprep.loading.reading.frames import FrameGrid
from dataprep.loading.reading.threads import share_among_threads
from dataprep.loading.reading.tokens import Tokenizer
from dataprep.loading.reading.tracks import apart, common_tracks, with_first_track
from dataprep.loading.seeds import global_generators_restored, seed_for, seed_global_generators

Features = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]


NOT_A_DATASET = (
    "a loader from make_loader makes its own batches, so neither it nor its `dataset` can serve as a dataset. "
    "With transformers' Trainer, return the loader from get_train_dataloader. Or pass a dataprep.AudioDataset."
)


class _ClipWindow(NamedTuple):
    """The part of a clip to read, and the seed of all that is random about it."""

    dataset: AudioDataset
    row: Item
    start: int
    length: int
    place: int  # `start` on the grid of frames
    seed: int


def _assembled(windows: list[_ClipWindow], audio: NDArray[Any], lengths: list[int]) -> Batch:
    rows = [window.row for window in windows]
    return apart(torch.from_numpy(audio), common_tracks(rows)) | assemble(rows, None, lengths)


@dataclass(eq=False, kw_only=True)
class Batches(Dataset[Item]):
    """`loader.dataset`: the datasets end to end, with DataLoader's hook for fetching a whole batch at once."""

    datasets: list[AudioDataset]
    schedule: Schedule
    augmenter: Augmenter
    transform: Callable[[Tensor], Tensor] | None
    features: Features | None
    tokenizers: list[Tokenizer]
    processor: Processor | None
    fields: BatchFields
    grid: FrameGrid
    with_audio: bool
    collate_fn: Callable[[list[Item]], Any] | None
    send_int16: bool = False

    def __post_init__(self) -> None:
        self._starts = list(accumulate(map(len, self.datasets), initial=0))
        self._batching = self.schedule.batching
        self._has_reported_growth = False
        self._reported_gaps: set[str] = set()

    @property
    def is_plain(self) -> bool:
        """Whether the audio goes into the batch just as it is stored, and nothing is computed from it."""
        uses = (self.augmenter.on_audio, self.transform, self.features, self.processor, self.collate_fn)
        return self.with_audio and not any(uses) and not self.datasets[0]._row(0).get("tracks")

    @property
    def runs_users_code(self) -> bool:
        """Such code may draw from the global random generators."""
        own_tokenizer = any(tokenizer.is_users_code for tokenizer in self.tokenizers)
        own_features = not isinstance(self.features, STFT | LogMel | None)
        return bool(self.transform or self.collate_fn or self.processor or own_tokenizer or own_features)

    def set_epoch(self, epoch: int) -> None:
        """With several processes, this is the only way by which Accelerate passes the epoch on."""
        self.schedule.set_epoch(epoch)

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, clip: int) -> Item:
        dataset, position = self._locate(range(len(self))[clip])
        return dataset[position]

    def __getitems__(self, picks: list[Pick]) -> Any:
        if not isinstance(picks[0], Pick):
            raise UsageError(NOT_A_DATASET)
        windows = [self._window(pick) for pick in picks]
        with global_generators_restored() if self.runs_users_code else nullcontext():
            if self.collate_fn:
                return self.collate_fn([self._whole_item(window) for window in windows])
            if not self.with_audio:
                batch = assemble([window.row for window in windows], None, [window.length for window in windows])
            elif self.transform:
                batch = self._transformed_batch(windows)
            elif self.augmenter.on_audio:
                batch = self._augmented_batch(windows)
            else:
                batch = self._plain_batch(windows)
            self._add_the_rest(batch, windows)
            if self.processor:
                inputs = self.processor(batch, [window.seed for window in windows])
                return inputs | {key: batch[key] for key in self.fields.keys}
            return batch

    def _locate(self, clip: int) -> tuple[AudioDataset, int]:
        number = bisect_right(self._starts, clip) - 1
        return self.datasets[number], clip - self._starts[number]

    def _window(self, pick: Pick) -> _ClipWindow:
        repeat, clip = divmod(pick.clip, len(self))
        dataset, position = self._locate(clip)
        row = dataset._row(position)
        seed = seed_for(pick.seed, pick.epoch, repeat, row["id"])
        length = row["num_samples"]
        if self._batching.crop:
            length = min(length, self.augmenter.samples_needed_for(self._batching.crop))
        place = self.grid.draw(seed, spare_samples=row["num_samples"] - length)
        return _ClipWindow(dataset, row, start=self.grid.sample_at(place), length=length, place=place, seed=seed)

    def _width(self, lengths: list[int]) -> int:
        width: int = round_up(max(self._batching.crop or 0, *lengths), self._batching.pad_multiple)
        return width

    def _plain_batch(self, windows: list[_ClipWindow]) -> Batch:
        lengths = [window.length for window in windows]
        channels = windows[0].row["channels"]
        dtype = np.int16 if self.send_int16 else np.float32
        audio = empty_batch((len(windows), channels, self._width(lengths)), dtype)
        buffer = np.empty((max(lengths), channels), np.int16)
        for padded, window in zip(audio, windows, strict=True):
            frames = buffer[: window.length]
            window.dataset._read(window.row, frames, start=window.start)
            copy_pcm(frames.T, into=padded[:, : window.length])
            padded[:, window.length :] = 0
        return _assembled(windows, audio, lengths)

    def _augmented_batch(self, windows: list[_ClipWindow]) -> Batch:
        clips: list[Floats] = [np.empty(0, np.float32)] * len(windows)

        def augment(places: Iterable[int]) -> None:
            for place in places:
                clips[place] = self._samples(windows[place])

        share_among_threads(augment, len(windows), samples=sum(window.length for window in windows))
        lengths = [clip.shape[1] for clip in clips]
        audio = empty_batch((len(clips), len(clips[0]), self._width(lengths)), np.float32)

        def pad(places: Iterable[int]) -> None:
            for place in places:
                audio[place, :, : lengths[place]] = clips[place]
                audio[place, :, lengths[place] :] = 0

        share_among_threads(pad, len(clips), samples=audio.size)
        return _assembled(windows, audio, lengths)

    def _transformed_batch(self, windows: list[_ClipWindow]) -> Batch:
        items = [self._item(window) for window in windows]
        width = self._width([item["audio"].shape[-1] for item in items])
        self._report_growth(windows, width)
        return collate(items, pad_multiple=max(width, 1))

    def _samples(self, window: _ClipWindow) -> Floats:
        samples = window.dataset._read_floats(window.row, start=window.start, length=window.length)
        rate, tracks = window.row["sample_rate"], len(window.row.get("tracks") or ()) or 1
        return self.augmenter.change_audio(
            samples, sample_rate=rate, crop=self._batching.crop, seed=window.seed, tracks=tracks
        )

    def _item(self, window: _ClipWindow) -> Item:
        audio = torch.from_numpy(np.ascontiguousarray(self._samples(window)))
        seed_global_generators(window.seed)
        item = window.row | apart(audio, window.row.get("tracks"))
        return with_first_track(item, self.transform(item["audio"])) if self.transform else item

    def _whole_item(self, window: _ClipWindow) -> Item:
        if self.with_audio:
            item = self._item(window)
        else:
            item = dict(window.row)
            seed_global_generators(window.seed)
        for name in window.dataset._arrays:
            item.pop(name, None)
            if name in self.fields.arrays and (array := self._array(window, name)) is not None:
                item[name] = torch.from_numpy(array)
        return item

    def _array(self, window: _ClipWindow, name: str) -> NDArray[Any] | None:
        place = window.row.get(name)
        return place and read_array(window.dataset._folder, place, *self.grid.frames_at(window.place, name))

    def _array_or_empty(self, window: _ClipWindow, name: str) -> NDArray[Any]:
        array = self._array(window, name)
        if array is None and name not in self._reported_gaps:
            self._reported_gaps.add(name)
            warnings.warn(
                f"{window.row['id']} has no {name}, so its {name}_lengths is 0. "
                f'To leave such clips out, give query="{name} is not missing".',
                stacklevel=2,
            )
        return self.fields.empty[name] if array is None else array

    def _report_growth(self, windows: list[_ClipWindow], width: int) -> None:
        budget = self._batching.budget
        if budget is None or width * len(windows) <= budget or self._has_reported_growth:
            return
        planned_width = self._batching.padded(np.array([window.length for window in windows])).max()
        if width > planned_width:
            self._has_reported_growth = True
            rate = windows[0].row["sample_rate"]
            warnings.warn(
                f"The transform made clips longer, so a batch holds {width * len(windows) / rate:.2f} s although "
                f"batch_seconds is {budget / rate:g}. Lower batch_seconds to leave room. "
                "For a change of speed, use augment.Speed, which stays within it.",
                stacklevel=2,
            )

    def _add_the_rest(self, batch: Batch, windows: list[_ClipWindow]) -> None:
        seeds = [window.seed for window in windows]
        for name in self.fields.listed:
            batch[name] = [field_of(window.row, name) for window in windows]
        for name in self.fields.arrays:
            arrays = [self._array_or_empty(window, name) for window in windows]
            batch |= padded_arrays(name, arrays, batch["id"], least=self.grid.frames_in_a_crop.get(name, 0))
        if self.features:
            if self.runs_users_code and not self.transform:  # a transform has seeded the generators already
                seed_global_generators(seeds[0])
            features, frames = self.features(batch["audio"], batch["lengths"])
            if self.augmenter.on_features:
                features = self.augmenter.mask_features(features, frames, seeds)
            batch["features"] = features
            batch["feature_lengths"] = frames
        for tokenizer in self.tokenizers:
            batch |= tokenizer.tokens(batch, seeds)
