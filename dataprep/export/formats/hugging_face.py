"""The two forms that `datasets.load_dataset` opens: a folder of audio files, and Parquet with the audio inside."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from dataprep.dataset.manifest import Row
from dataprep.errors import DataprepError, install_hint
from dataprep.export.arrow import AUDIO, Record, has_pyarrow, require_pyarrow, size_of, write_parquet
from dataprep.export.card import write_card
from dataprep.export.columns import column_names, free_name, load_array, places_of, track_names, values_of
from dataprep.export.job import Job
from dataprep.export.kinds import MIXED, Kind, widened, widened_fields
from dataprep.export.names import file_name
from dataprep.export.shards import in_shards
from dataprep.export.snapshot import value_of
from dataprep.logs import log

_FILES_IN_A_FOLDER = 5000  # the Hub allows 10,000
_AUDIOFOLDER_SPLITS = ("train", "dev", "valid", "validation", "test")
_MERGED_SPLITS = 'in splits that load_dataset("audiofolder", data_dir=DEST) merges or misses: use load_dataset(DEST)'
_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d[\d:.Z+-]*)?")
_JSON_CHUNK_BYTES = 10 << 20  # the loader guesses the columns' types anew for each chunk of this size
_FILE_NAME_BYTES = 40  # in a line of JSON
_NAMES_A_FILE = re.compile(r"(.*_)?file_names?", re.DOTALL)  # the loader takes such a column for audio, at any depth
_SCALARS = {"float": float, "int": int, "str": str, "bool": bool}


class _AddedColumns:
    """Those of passes, and the corpus's own under `extra`."""

    def __init__(self, job: Job, *, taken: Collection[str], no_text: str | None) -> None:
        self._job = job
        self._no_text = no_text
        self._names = column_names(job, taken)
        extra = sorted(job.snapshot.extra_fields)
        self._extra = {name: free_name(name, [*filter(_NAMES_A_FILE.fullmatch, taken)], extra) for name in extra}
        kinds = {new: _kind_of_column(job, name) for name, new in self._names.items()}
        self._as_json = [name for name, kind in kinds.items() if kind is MIXED]
        self.kinds: dict[str, Kind] = {"extra": dict.fromkeys(self._extra.values(), str)} if extra else {}
        self.kinds |= kinds | dict.fromkeys(self._as_json, str)

    def values(self, row: Row) -> Record:
        values = values_of(self._job, row, self._names)
        for name in self._as_json:
            values[name] = None if values[name] is None else json.dumps(values[name], ensure_ascii=False)
        if self._extra:
            values["extra"] = {new: row.extra.get(name, self._no_text) for name, new in self._extra.items()}
        return values

    def arrays(self, row: Row) -> Record:
        return {self._names[name]: load_array(self._job, place) for name, place in places_of(self._job, row).items()}


def _kind_of_column(job: Job, name: str) -> Kind:
    declared = job.snapshot.columns[name].type
    kind: Kind = None
    if declared == "array":
        if (kind := array_kind(job.snapshot.arrays[name])) is MIXED:
            raise DataprepError(f"the arrays of {name} differ in their number of axes. Export to webdataset instead.")
        return kind
    if declared == "list":
        for split in job.splits:
            for row in job.snapshot.rows(split):
                if (kind := widened(kind, value_of(row, name))) is MIXED:
                    return kind
        return kind
    return _SCALARS.get(declared) or [_SCALARS[declared.removeprefix("list[").removesuffix("]")]]


def array_kind(forms: set[tuple[str, int]], *, in_npy: bool = False) -> Kind:
    """In .npy files a complex number is no pair, and an array without axes cannot be empty where a clip has none."""
    axes, *others = {axes for _, axes in forms}
    dtype = np.result_type(*(dtype for dtype, _ in forms))
    if others or (in_npy and (dtype.kind == "c" or not axes)):
        return MIXED
    number: Kind = [np.empty(0, dtype).real.dtype] if dtype.kind == "c" else dtype
    return reduce(lambda inner, _: [inner], range(axes), number)


def audio_folder(job: Job) -> None:
    """A folder for each split, with the audio files and a table about them."""
    own: dict[str, Kind] = dict.fromkeys(("file_name", "id", "text", "speaker", "language", "split"), str)
    own |= {"duration": float} | _optional_fields(job)
    like_files = filter(_NAMES_A_FILE.fullmatch, [*job.snapshot.columns, *job.snapshot.extra_fields])
    added = _AddedColumns(job, taken={"audio", *like_files}, no_text="")
    tracks = track_names(job, {"audio", *own, *added.kinds})
    kinds = own | added.kinds
    # Nothing can declare the types of a JSON table. Parquet has types.
    misread = {name for split in job.splits for name in _misread_in_json(job, split, added, kinds)}
    if misread & own.keys():
        require_pyarrow("some ids or texts look like dates, and stay text only in a Parquet table. Writing one")
    elif misread and not has_pyarrow():
        lost, hint = ", ".join(sorted(misread)), install_hint("parquet")
        log.warning("left out, since only a Parquet table keeps their types: %s. That needs pyarrow. %s", lost, hint)
        kinds = {name: kind for name, kind in kinds.items() if name not in misread}
        misread = set()

    fields = dict.fromkeys(["audio", *tracks.values()], AUDIO) | kinds
    del fields["file_name"]
    kinds |= {f"{name}_file_name": str for name in tracks.values()}
    names = split_names(job.splits)
    for split, folder in names.items():
        files = _linked_files(job, split, folder, tracks)
        if misread:
            records = (record | added.values(row) | added.arrays(row) for row, record in files)
            write_parquet(job.path(f"{folder}/metadata.parquet"), records, kinds)
        else:
            records = (record | added.values(row) for row, record in files)
            job.write_jsonl(f"{folder}/metadata.jsonl", ({name: one[name] for name in kinds} for one in records))
    write_card(job, {split: (name, f"{name}/**") for split, name in names.items()}, fields)


def _optional_fields(job: Job) -> dict[str, Kind]:
    labels = ["label"] if job.snapshot.has_labels else []
    return dict.fromkeys([*labels, *job.snapshot.contents.origin_fields()], str)


def _linked_files(job: Job, split: str, folder: str, tracks: dict[int, str]) -> Iterator[tuple[Row, Record]]:
    for number, row in enumerate(job.rows(split)):
        # Numbered, since the loader takes a word such as "test" in a file's name for its split.
        stem = f"{number * row.track_count // _FILES_IN_A_FOLDER:05d}/{number:09d}"
        extension = job.audio_extension(row)
        files = {"file_name": stem + extension}
        files |= {f"{name}_file_name": f"{stem}-{track}{extension}" for track, name in tracks.items()}
        for track, name in enumerate(files.values()):
            job.link_audio(row, f"{folder}/{name}", track)
        if folder not in _AUDIOFOLDER_SPLITS:
            job.warn(_MERGED_SPLITS)
        yield row, files | _own_fields(row, job.text(row))


def _own_fields(row: Row, text: str) -> Record:
    """No value is null, since every split's columns must come out with the same types."""
    return {
        "id": row.id,
        "text": text,
        "speaker": row.speaker or "",
        "language": row.language or "",
        "split": row.split,
        "duration": row.duration,
        "label": row.label or "",
        "text_origin": row.text_origin or "",
        "speaker_origin": row.speaker_origin or "",
    }


def _misread_in_json(job: Job, split: str, added: _AddedColumns, kinds: dict[str, Kind]) -> set[str]:
    """The columns whose type the first chunk does not show, and those that would be read as time stamps."""
    shown: dict[str, Kind] = {"file_name": str}
    dates: set[tuple[str, ...]] = set()  # the places in a record that hold one
    others: set[tuple[str, ...]] = set()
    size = 0
    for row in job.snapshot.rows(split):
        record = _own_fields(row, row.text or "") | added.values(row)
        size += (
            len(json.dumps(record)) + _FILE_NAME_BYTES + sum(_FILE_NAME_BYTES + len(name) for name in row.tracks or ())
        )
        if size <= _JSON_CHUNK_BYTES:
            shown = widened_fields(shown, record)
        for place, text in _texts(record, ()):
            (dates if _DATE.fullmatch(text) else others).add(place)
    stamps = dates - others if size <= _JSON_CHUNK_BYTES else dates
    return {place[0] for place in stamps} | {name for name, kind in kinds.items() if shown.get(name) != kind}


def _texts(value: Any, place: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(value, str):
        yield place, value
    elif isinstance(value, dict):
        for name, part in value.items():
            yield from _texts(part, (*place, name))
    elif isinstance(value, list):
        for part in value:
            yield from _texts(part, place)


def parquet(job: Job) -> None:
    """Shards for each split, named as on the Hub."""
    require_pyarrow("the parquet export")
    added = _AddedColumns(job, taken={"audio"}, no_text=None)
    kinds: dict[str, Kind] = {"id": str, "audio": AUDIO}
    kinds |= dict.fromkeys(("text", "raw_text", "speaker", "language"), str) | {"duration": float}
    kinds |= _optional_fields(job) | added.kinds
    tracks = track_names(job, kinds)
    kinds |= dict.fromkeys(tracks.values(), AUDIO)
    names = split_names(job.splits)
    for split, name in names.items():
        records = (
            _record_with_audio(job, row, tracks) | added.values(row) | added.arrays(row) for row in job.rows(split)
        )
        shards: list[Path] = []
        for shard in in_shards(records, size_of=size_of, limit=job.shard_bytes):
            shards.append(job.path(f"data/{name}-{len(shards):05d}"))
            write_parquet(shards[-1], shard, kinds)
        for path in shards:
            path.rename(f"{path}-of-{len(shards):05d}.parquet")
    write_card(job, {split: (name, f"data/{name}-*") for split, name in names.items()}, kinds)


def _record_with_audio(job: Job, row: Row, tracks: dict[int, str]) -> Record:
    key, extension = file_name(row.id), job.audio_extension(row)
    return {
        "id": row.id,
        "audio": {"bytes": job.audio_bytes(row), "path": key + extension},
        **{name: {"bytes": job.audio_bytes(row, n), "path": f"{key}.{name}{extension}"} for n, name in tracks.items()},
        "text": row.text,
        "raw_text": row.raw_text,
        "speaker": row.speaker,
        "language": row.language,
        "duration": row.duration,
        "label": row.label or None,
        "text_origin": row.text_origin or None,
        "speaker_origin": row.speaker_origin or None,
    }


def split_names(splits: list[str]) -> dict[str, str]:
    """The name that each split gets. `datasets` allows letters, digits and underscores, and `all` is taken."""
    names = {}
    for split in splits:
        plain = re.sub(r"\W+", "_", split, flags=re.ASCII).strip("_")[:100]
        names[split] = "all_" if split == "all" else plain or "split"
    uses = Counter(names.values())
    for split, name in names.items():
        if uses[name] > 1 and name != split:
            names[split] = f"{name}_{xxhash.xxh32_hexdigest(split.encode())}"
    return names
