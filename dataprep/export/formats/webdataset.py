"""WebDataset: shuffled tar files that are read from front to back."""

import io
import tarfile
from collections.abc import Iterable
from functools import reduce
from itertools import chain, islice
from typing import Any

import msgspec
import numpy as np
import xxhash

from dataprep.dataset.manifest import Row
from dataprep.export.arrow import AUDIO
from dataprep.export.card import write_card
from dataprep.export.columns import as_npy, load_array, places_of
from dataprep.export.formats.hugging_face import array_kind, split_names
from dataprep.export.job import Job
from dataprep.export.kinds import MIXED, Kind, widened_fields
from dataprep.export.names import file_name
from dataprep.export.shards import in_shards
from dataprep.logs import log
from dataprep.spill.sorter import Sorter

_END_BYTES = 2 * tarfile.BLOCKSIZE + tarfile.RECORDSIZE  # a tar file's end marker, and the most padding after it
_TELLING_SAMPLES = 5  # `datasets` takes every field's type from this many, in the first shard of one split
_USE_THE_CARD = 'load_dataset("webdataset", data_dir=DEST) may fail on %s, or drop them. Use load_dataset(DEST).'

Sample = dict[str, bytes]  # the files of one clip, by name


def webdataset(job: Job) -> None:
    """Numbered shards for each split, and a card that tells `datasets` their types."""
    kinds: dict[str, Kind] = {}
    audio: dict[str, Kind] = {}
    shuffled = {split: Sorter(Row) for split in job.splits}  # by a seeded hash of the id, which can be done on disk
    for split, rows in shuffled.items():
        for row in job.rows(split):
            rows.add(xxhash.xxh3_64_hexdigest(f"{job.seed} {row.id}".encode()), row)
            kinds = widened_fields(kinds, _record(job, row))
            audio[job.audio_extension(row).lstrip(".")] = AUDIO

    arrays = {f"{file_name(name)}.npy": array_kind(forms, in_npy=True) for name, forms in job.snapshot.arrays.items()}
    if unreadable := [name for name, kind in arrays.items() if kind is MIXED]:
        log.warning("`datasets` has no type for the arrays in %s, and leaves them out.", ", ".join(unreadable))
    untold = {*unreadable, *(audio if len(audio) > 1 else ())}
    for split, rows in shuffled.items():
        firsts = _telling_rows(job, rows, kinds)
        in_order = chain(firsts.values(), (row for place, row in enumerate(rows) if place not in firsts))
        samples = (_sample(job, row) for row in in_order)
        shards = in_shards(samples, size_of=_size_in_tar, limit=job.shard_bytes - _END_BYTES)
        sizes = [_write_shard(job, f"{file_name(split)}-{number:06d}.tar", one) for number, one in enumerate(shards)]
        shown = _kinds_of(job, islice(firsts.values(), min(sizes[0], _TELLING_SAMPLES)))
        untold |= {name for name, kind in kinds.items() if kind is MIXED or shown.get(name) != kind}
    if untold:
        log.warning(_USE_THE_CARD, ", ".join(sorted(untold)))

    audio |= {f"{name}.{extension}": AUDIO for name in job.snapshot.tracks[1:] for extension in audio}
    features = audio | {"txt": str, "json": kinds} | {name: arrays[name] for name in arrays if name not in unreadable}
    files = {split: (name, f"{file_name(split)}-??????.tar") for split, name in split_names(job.splits).items()}
    write_card(job, files, features | {"__key__": str, "__url__": str}, states_types=True)


def _telling_rows(job: Job, rows: Sorter[Row], kinds: dict[str, Kind]) -> dict[int, Row]:
    """A few rows that together show the types of the split's fields, by their places."""
    telling: dict[int, Row] = {}
    shown: dict[str, Kind] = {}
    for place, row in enumerate(rows):
        if (more := widened_fields(shown, _record(job, row))) != shown:
            telling[place], shown = row, more
        if shown == kinds:
            break
    for place in list(telling):
        if _kinds_of(job, (row for other, row in telling.items() if other != place)) == shown:
            del telling[place]
    return telling


def _kinds_of(job: Job, rows: Iterable[Row]) -> dict[str, Kind]:
    return reduce(widened_fields, (_record(job, row) for row in rows), {})


def _write_shard(job: Job, shard: str, samples: Iterable[Sample]) -> int:
    """Returns the number of clips."""
    clips = 0
    with tarfile.open(job.path(shard), "x") as archive:
        for sample in samples:
            clips += 1
            for name, content in sample.items():
                archive.addfile(_header(name, content), io.BytesIO(content))
    return clips


def _record(job: Job, row: Row) -> dict[str, Any]:
    """The manifest's row. A reader of the shard has no use for a place in a pack, or in a file of arrays."""
    record: dict[str, Any] = msgspec.to_builtins(row)
    record |= record.pop("columns", {})
    for name in places_of(job, row):
        record[name] = _array_name(row, name)
    record["channels"] = row.track_channels
    record.pop("audio_offset", None)
    record.pop("audio_size", None)
    return record


def _array_name(row: Row, column: str) -> str:
    return f"{file_name(row.id)}.{file_name(column)}.npy"


def _sample(job: Job, row: Row) -> Sample:
    key = file_name(row.id)
    extension = job.audio_extension(row)
    audio_name = key + extension
    record = _record(job, row)
    if row.place.is_packed or row.tracks:
        record["audio_filepath"] = audio_name
    return {
        audio_name: job.audio_bytes(row),
        **{f"{key}.{name}{extension}": job.audio_bytes(row, n) for n, name in enumerate(row.tracks or ()) if n},
        f"{key}.txt": job.text(row).encode(),
        f"{key}.json": msgspec.json.encode(record),
        **_arrays(job, row),
    }


def _arrays(job: Job, row: Row) -> Sample:
    """Readers expect the same files for every clip."""
    places = places_of(job, row)
    files = {}
    for name, forms in job.snapshot.arrays.items():
        if name in places:
            array = load_array(job, places[name])
        else:
            dtype, axes = min(forms)
            array = np.empty([1] * (axes - 1) + [0], dtype)  # only so can `datasets` tell its number of axes
            job.warn(f"without {name}, written as an empty array")
        files[_array_name(row, name)] = as_npy(array)
    return files


def _header(name: str, content: bytes) -> tarfile.TarInfo:
    header = tarfile.TarInfo(name)  # with no time or owner, so that an export is reproducible
    header.size = len(content)
    return header


def _size_in_tar(sample: Sample) -> int:
    size = 0
    for name, content in sample.items():
        padding = -len(content) % tarfile.BLOCKSIZE
        size += len(_header(name, content).tobuf()) + len(content) + padding
    return size
