"""The columns of passes, for the formats that have room for them."""

import io
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dataprep.dataset.arrays import ARRAYS_FOLDER, ArrayPlace, read_checked
from dataprep.dataset.manifest import Row
from dataprep.export.job import Job
from dataprep.export.names import file_name
from dataprep.export.snapshot import value_of
from dataprep.logs import log


def column_names(job: Job, taken: Collection[str] = ()) -> dict[str, str]:
    """What each column is called in a format that has its own use for the names in `taken`."""
    return {name: free_name(name, taken, others=job.snapshot.columns) for name in job.snapshot.columns}


def track_names(job: Job, taken: Collection[str] = ()) -> dict[int, str]:
    """What each track but the first is called, by its number. The first is the format's own audio."""
    tracks, taken = job.snapshot.tracks, {*taken, *job.snapshot.columns}
    return {number: free_name(name, taken, others={*tracks, *taken}) for number, name in enumerate(tracks) if number}


def free_name(name: str, taken: Collection[str], others: Collection[str]) -> str:
    if name not in taken:
        return name
    free = f"{name}_"
    while free in others:
        free += "_"
    log.warning("this format has its own use for the name %s, so that column is called %s", name, free)
    return free


def values_of(job: Job, row: Row, names: dict[str, str]) -> dict[str, Any]:
    """Without the arrays."""
    return {new: value_of(row, name) for name, new in names.items() if not job.snapshot.columns[name].is_array}


def places_of(job: Job, row: Row) -> dict[str, ArrayPlace]:
    """The arrays that the clip has."""
    return {name: place for name in job.snapshot.arrays if (place := value_of(row, name))}


def load_array(job: Job, place: ArrayPlace) -> NDArray[Any]:
    return np.frombuffer(read_checked(job.store.folder, place), place["dtype"]).reshape(place["shape"])


def as_npy(array: NDArray[Any]) -> bytes:
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def array_path(job: Job, row: Row, name: str) -> str:
    """Write one array into the export as a .npy file, and return its absolute path."""
    place = row.get(name)
    checksum = file_name(place["checksum"])  # it tells arrays apart even where a user's own manifest repeats an id
    path = f"{ARRAYS_FOLDER}/{file_name(name)}/{checksum[:2]}/{file_name(row.id)}-{checksum}.npy"
    job.path(path).write_bytes(as_npy(load_array(job, place)))
    return f"{job.dest}/{path}"
