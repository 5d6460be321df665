"""make_loader: put a loader together from its parts."""

import gc
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, Literal

import torch
from torch import Tensor

from dataprep.errors import UsageError
from dataprep.loading import arguments
from dataprep.loading.dataset import Data, Names, open_datasets
from dataprep.loading.loader import AudioLoader
from dataprep.loading.order.balance import by_language
from dataprep.loading.order.ranks import Ranks
from dataprep.loading.order.samplers import ScheduleSampler
from dataprep.loading.order.schedule import Schedule
from dataprep.loading.order.steps import Batching
from dataprep.loading.processors.processor import Processor
from dataprep.loading.reading.augmenting import Augmentation, Augmenter
from dataprep.loading.reading.batches import Batches, Features
from dataprep.loading.reading.fields import arrays_of_items, checked_fields
from dataprep.loading.reading.frames import FrameGrid
from dataprep.loading.reading.tokens import Tokenizer, by_field, token_names
from dataprep.loading.reading.tracks import common_tracks
from dataprep.loading.seeds import seed_for

_DEFAULT_BATCH_SIZE = 32


def make_loader(
    data: Data | Sequence[Data],
    split: Names | None = None,
    *,
    batch_size: int | None = None,
    batch_seconds: float | None = None,
    shuffle: bool = True,
    seed: int | None = 0,
    pad_multiple: int = 1,
    crop_seconds: float | None = None,
    features: Literal["log_mel", "stft"] | Features | None = None,
    augment: Augmentation | Iterable[Augmentation] | None = None,
    transform: Callable[[Tensor], Tensor] | None = None,
    processor: Any = None,
    tokenizer: Any = None,
    pad_token_id: int | None = None,
    fields: Names | None = None,
    audio: bool = True,
    weights: Iterable[float] | None = None,
    balance: Literal["language"] | None = None,
    temperature: float | None = None,
    speaker: Names | None = None,
    language: Names | None = None,
    min_duration: float | None = None,
    max_duration: float | None = None,
    query: str | None = None,
    rank: int | None = None,
    world_size: int | None = None,
    **options: Any,
) -> AudioLoader:
    """Make a DataLoader over prepared data. It works in your own loop, and under Accelerate, Lightning and Trainer.

    A batch is a dict. `audio` is float32 (batch, channels, time), with zeros after each clip's `lengths`. It also has
    `sample_rate`, and the lists `id`, `text`, `raw_text`, `speaker` and `language`. Where the clips have tracks,
    `batch["tracks"]["clean"]` has the shape of `audio`, which is the first track.

    Args:
        data: A prepared folder, a manifest, an AudioDataset or a Subset of one. Or a list of these, to mix them.
        split: Use only this split, or these splits.
        batch_size: The most clips in a batch, on each rank. It is 32 if `batch_seconds` is not given either.
        batch_seconds: The most audio in a batch, padding included. Clips of similar length go together.
        shuffle: Whether each epoch has a new order.
        seed: Decides the order, the crops and the augmentation. None draws a seed from torch's generator.
        pad_multiple: Pad to a multiple of this many samples, such as a codec's hop.
        crop_seconds: Read only a random window of each clip. The text is still the whole clip's.
        features: "log_mel", "stft" or a function of (audio, lengths). Adds `features` and `feature_lengths`.
        augment: Objects from `dataprep.augment`, which are applied in order.
        transform: Your own function of one clip's (channels, time) tensor. It runs after `augment`.
        processor: The transformers processor of Whisper or of a CTC model. A batch is then what `model(**batch)`
            takes, and has nothing else but `fields`. A `tokenizer` replaces the processor's own.
        tokenizer: A Vocabulary, a SentencePiece or Hugging Face tokenizer, or a function from text to ids.
            Adds `tokens` and `token_lengths`. A dict has one for each text, as in {"text": a, "translation": b}, which
            also adds `translation`, `translation_tokens` and `translation_token_lengths`.
        pad_token_id: What `tokens` is padded with. By default the tokenizer's own padding id, or else 0.
        fields: Manifest fields and columns to add to the batch, each as a list. A pass's array is padded into a
            tensor instead, adds `NAME_lengths`, and is cropped with the audio if it has a rate.
        audio: False reads no audio, for training on `fields` and `tokens` alone.
        weights: With a list of datasets, each one's share of an epoch's clips.
        balance: "language" gives each language the same hours in an epoch.
        temperature: With `balance`, a language's share goes by its hours to the power of 1 / temperature.
        speaker: Use only this speaker, or these speakers.
        language: Use only this language, or these languages. "pt" includes "pt-BR".
        min_duration: Use only clips of at least this many seconds.
        max_duration: Use only clips of at most this many seconds.
        query: Use only rows that meet this condition, such as "snr > 20". A pandas expression works too.
        rank: This process's number. By default, `torch.distributed` is asked when each pass starts.
        world_size: The number of processes that share an epoch, with the same default.
        **options: These go to DataLoader: `num_workers`, `pin_memory`, `collate_fn`, `drop_last` and so on.

    Example:
        >>> loader = dataprep.make_loader("prepared", split="train", batch_seconds=200, features="log_mel")
        >>> for batch in loader:
        ...     print(len(batch["text"]), "clips with", batch["features"].shape[1], "mels")
        6 clips with 80 mels
    """
    arguments.check_options(options)
    batch_size = arguments.whole_number("batch_size", batch_size, least=1)
    batch_seconds = arguments.seconds("batch_seconds", batch_seconds)
    crop_seconds = arguments.seconds("crop_seconds", crop_seconds)
    temperature = arguments.temperature_for(balance, temperature, has_weights=weights is not None)
    if batch_size is None and batch_seconds is None:
        batch_size = _DEFAULT_BATCH_SIZE
    collate_fn = options.pop("collate_fn", None)
    drop_last = bool(options.pop("drop_last", False))
    augmenter = Augmenter(augment)
    if collate_fn and (features or tokenizer is not None or fields):
        raise UsageError("a collate_fn makes the whole batch. Add the features, the tokens or the fields inside it.")
    if not audio and (features or transform or augmenter.on_audio):
        raise UsageError("features, augment and transform work on the audio. Leave them out, or audio=False.")
    if drop_last and batch_seconds:
        raise UsageError("with batch_seconds, drop_last would always drop the shortest clips. Leave it out.")
    if processor is not None and (features or collate_fn or pad_multiple != 1 or not audio):
        raise UsageError("a processor makes the whole batch. Leave out features, collate_fn, pad_multiple and audio.")
    if processor is not None and isinstance(tokenizer, dict):
        raise UsageError("a processor makes labels of `text` alone. Give it one tokenizer, or leave the processor out.")
    if augmenter.on_features and not features and processor is None:
        raise UsageError('SpecAugment masks features, and the loader makes none. Add features="log_mel".')

    datasets = open_datasets(
        data,
        split=split,
        speaker=speaker,
        language=language,
        min_duration=min_duration,
        max_duration=max_duration,
        query=query,
    )
    if processor is not None:
        processor = Processor(processor, tokenizer=tokenizer, pad_token_id=pad_token_id, augmenter=augmenter)
        tokenizer = None
        for number, dataset in enumerate(datasets):
            datasets[number] = processor.usable_part(dataset, crop_seconds)
        if batch_seconds and (clips := processor.clips_in(batch_seconds)):
            batch_size, batch_seconds = min(clips, batch_size or clips), None
    tokenizers = by_field(tokenizer)
    tracks = common_tracks([dataset._row(0) for dataset in datasets])
    rate = arguments.common_rate(datasets)
    batching = Batching(
        batch_size=batch_size,
        budget=None if batch_seconds is None else int(batch_seconds * rate + 1e-6),
        pad_multiple=arguments.whole_number("pad_multiple", pad_multiple, least=1) or 1,
        crop=None if crop_seconds is None else max(round(crop_seconds * rate), 1),
        shuffle=bool(shuffle),
        drop_last=drop_last,
        stretches=augmenter.stretches if batch_seconds and not crop_seconds else (),
    )
    arguments.report_overlong_clips(datasets, batching, rate)
    schedule = Schedule(
        lengths=[dataset._column("samples") for dataset in datasets],
        fingerprints=[dataset._fingerprint() for dataset in datasets],
        weights=arguments.weights_for(datasets, weights),
        balance=None if temperature is None else by_language(datasets, temperature, crop=batching.crop),
        batching=batching,
        seed=arguments.whole_number("seed", seed),
        ranks=_checked_ranks(rank, world_size),
    )
    schedule.steps(schedule.ranks.world_size())  # too little data is reported now, not at the first pass
    if collate_fn:
        added = arrays_of_items(datasets, with_timed=not augmenter.stretches)
    else:
        tensors = ["audio", "lengths"]
        tensors += ["tracks"] if tracks else []
        tensors += ["features", "feature_lengths"] if features else []
        tensors += [name for field in tokenizers for name in token_names(field)]
        tensors += processor.names if processor else []
        asked = [fields] if isinstance(fields, str) else [] if fields is None else fields
        added = checked_fields([*asked, *tokenizers], datasets, tensors)
    arguments.check_speed_is_kept(added.arrays, augmenter)
    batches = Batches(
        datasets=datasets,
        schedule=schedule,
        augmenter=augmenter,
        transform=transform,
        features=arguments.feature_function(features, rate),
        tokenizers=[Tokenizer(one, pad_token_id, field=field) for field, one in tokenizers.items()],
        processor=processor,
        fields=added,
        grid=FrameGrid(added.arrays, sample_rate=rate, crop=batching.crop),
        with_audio=bool(audio),
        collate_fn=collate_fn,
    )
    for one in batches.tokenizers:
        for dataset in datasets:
            one.check(dataset)

    # With a generator of its own, starting an epoch does not disturb the model's random numbers.
    options.setdefault("generator", torch.Generator().manual_seed(seed_for(seed, rank or 0)))
    options["worker_init_fn"] = partial(_start_worker, options.get("worker_init_fn"))
    return AudioLoader(batches, batch_sampler=ScheduleSampler(schedule), collate_fn=_unchanged, **options)


def _checked_ranks(rank: int | None, world_size: int | None) -> Ranks:
    ranks = Ranks(
        given_rank=arguments.whole_number("rank", rank, least=0),
        given_world_size=arguments.whole_number("world_size", world_size, least=1),
    )
    if rank is not None and world_size is not None:
        ranks.rank()  # raises if they do not fit together
    return ranks


def _start_worker(users_function: Callable[[int], None] | None, worker: int) -> None:
    gc.freeze()  # or the first full collection writes to every inherited object, and so copies its page
    if users_function:
        users_function(worker)


def _unchanged(batch: Any) -> Any:
    return batch
