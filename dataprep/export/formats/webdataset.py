"""WebDataset: shuffled tar files that are read from front to back."""

import io
import tarfile
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import msgspec
import numpy as np
import xxhash

from dataprep.dataset.manifest import Row
from dataprep.export.columns import as_npy, load_array, places_of
from dataprep.export.job import Job
from dataprep.export.kinds import MIXED, Kind, widened_fields
from dataprep.export.names import file_name
from dataprep.export.shards import in_shards
from dataprep.logs import log
from dataprep.spill.sorter import Sorter

_END_BYTES = 2 * tarfile.BLOCKSIZE + tarfile.RECORDSIZE  # a tar file's end marker, and the most padding after it
_TELLING_SAMPLES = 5  # `datasets` takes every field's type from this many, at the start of any one split

Sample = dict[str, bytes]  # the files of one clip, by name


def webdataset(job: Job) -> None:
    """Numbered shards for each split."""
    kinds: dict[str, Kind] = {}
    shuffled = {split: Sorter(Row) for split in job.splits}  # by a seeded hash of the id, which can be done on disk
    for split, rows in shuffled.items():
        for row in job.rows(split):
            rows.add(xxhash.xxh3_64_hexdigest(f"{job.seed} {row.id}".encode()), row)
            kinds = widened_fields(kinds, _record(job, row))
    firsts = {split: _telling_rows(job, rows, kinds) for split, rows in shuffled.items()}
    untold = {name for split in job.splits for name in _untold(job, _in_order(shuffled[split], firsts[split]), kinds)}
    if as_text := sorted(name for name in untold if kinds[name] not in (str, None) and name != "extra"):
        log.warning(
            "KEY.json has %s as JSON text, or as empty text: `datasets` could not tell the type from each split's "
            "first clips. `--to parquet` has typed columns.",
            ", ".join(as_text),
        )

    for split, rows in shuffled.items():
        samples = (_sample(job, row, untold) for row in _in_order(rows, firsts[split]))
        shards = in_shards(samples, size_of=_size_in_tar, limit=job.shard_bytes - _END_BYTES)
        for number, shard in enumerate(shards):
            with tarfile.open(job.path(f"{file_name(split)}-{number:06d}.tar"), "x") as archive:
                for sample in shard:
                    for name, content in sample.items():
                        archive.addfile(_header(name, content), io.BytesIO(content))


def _telling_rows(job: Job, rows: Sorter[Row], kinds: dict[str, Kind]) -> dict[int, Row]:
    """The first rows that each show more of the fields' types, by their places."""
    telling: dict[int, Row] = {}
    shown: dict[str, Kind] = {"extra": kinds["extra"]}  # its gaps are easily filled
    for place, row in enumerate(rows):
        if (more := widened_fields(shown, _record(job, row))) != shown:
            telling[place] = row
            shown = more
        if shown == kinds or len(telling) == _TELLING_SAMPLES:
            break
    return telling


def _in_order(rows: Sorter[Row], firsts: dict[int, Row]) -> Iterator[Row]:
    return chain(firsts.values(), (row for place, row in enumerate(rows) if place not in firsts))


def _untold(job: Job, rows: Iterator[Row], kinds: dict[str, Kind]) -> set[str]:
    """The fields whose types the start of a split does not show."""
    shown: dict[str, Kind] = {}
    for row in islice(rows, _TELLING_SAMPLES):
        shown = widened_fields(shown, _record(job, row))
    return {name for name, kind in kinds.items() if kind is MIXED or shown.get(name) != kind}


def _record(job: Job, row: Row) -> dict[str, Any]:
    """The manifest's row. A reader of the shard has no use for a place in a pack, or in a file of arrays."""
    record: dict[str, Any] = msgspec.to_builtins(row)
    record |= record.pop("columns", {})
    for name in places_of(job, row):
        record[name] = _array_name(row, name)
    record.pop("audio_offset", None)
    record.pop("audio_size", None)
    return record


def _array_name(row: Row, column: str) -> str:
    return f"{file_name(row.id)}.{file_name(column)}.npy"


def _sample(job: Job, row: Row, untold: set[str]) -> Sample:
    key = file_name(row.id)
    audio_name = key + job.audio_extension(row)
    record = _record(job, row)
    if row.place.is_packed:
        record["audio_filepath"] = audio_name
    for name in sorted(untold):
        record[name] = _with_evident_type(job, name, record.get(name))
    return {
        audio_name: job.audio_bytes(row),
        f"{key}.txt": job.text(row).encode(),
        f"{key}.json": msgspec.json.encode(record),
        **_arrays(job, row),
    }


def _with_evident_type(job: Job, name: str, value: Any) -> Any:
    if name == "extra":
        return dict.fromkeys(sorted(job.snapshot.extra_fields), "") | value
    if value is None or value == []:
        return ""
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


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
