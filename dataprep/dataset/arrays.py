"""A pass's arrays. Many lie in one file, as their bare values, and a clip's row says where its own are."""

import math
import os
from collections.abc import Iterator
from typing import Any, TypedDict

import numpy as np
import xxhash
from numpy.typing import NDArray

from dataprep.dataset.columns import Columns
from dataprep.dataset.manifest import Row
from dataprep.errors import DataprepError
from dataprep.files import StrPath

ARRAYS_FOLDER = "arrays"


class ArrayPlace(TypedDict):
    """The value of an array's column. The values are little-endian, and the last axis runs fastest."""

    path: str  # from the dataset's folder
    offset: int
    dtype: str  # NumPy's name
    shape: list[int]
    checksum: str


class BadArray(DataprepError):
    def __init__(self, path: str, problem: str) -> None:
        super().__init__(path, problem)
        self.path = path
        self.problem = problem

    def __str__(self) -> str:
        return f"the file of arrays {self.path} {self.problem}. Restore it with `dataprep verify OUT --repair`."


def arrays_of(row: Row, columns: Columns) -> Iterator[tuple[str, ArrayPlace]]:
    for name, column in columns.items():
        if column.is_array and (place := row.get(name)):
            yield name, place


def size_of(place: ArrayPlace) -> int:
    return math.prod(place["shape"]) * np.dtype(place["dtype"]).itemsize


def checksum_of(content: bytes | memoryview) -> str:
    return xxhash.xxh3_64_hexdigest(content)


def read_array(folder: StrPath, place: ArrayPlace, start: int = 0, stop: int | None = None) -> NDArray[Any]:
    """The array, or a range along its first axis. As with a slice, the range ends where the array does."""
    shape = list(place["shape"])
    dtype = np.dtype(place["dtype"])
    skipped = 0
    if shape:
        start, stop, _ = slice(start, stop).indices(shape[0])
        shape[0] = max(stop - start, 0)
        skipped = start * math.prod(shape[1:]) * dtype.itemsize
    array = np.empty(shape, dtype)
    path = os.path.join(folder, place["path"])
    try:
        descriptor = os.open(path, os.O_RDONLY)  # a file object costs more than reading a crop does
    except (FileNotFoundError, NotADirectoryError):
        raise BadArray(path, "is missing") from None
    try:
        unread = array.reshape(-1).view(np.uint8).data
        while unread:
            size = os.preadv(descriptor, [unread], place["offset"] + skipped + array.nbytes - len(unread))
            if not size:
                raise BadArray(path, "is cut off")
            unread = unread[size:]
    finally:
        os.close(descriptor)
    return array


def read_checked(folder: StrPath, place: ArrayPlace) -> bytes:
    """The array's bytes, once they are known to be the right ones."""
    content = read_array(folder, place).tobytes()
    if checksum_of(content) != place["checksum"]:
        raise BadArray(os.path.join(folder, place["path"]), "does not match its checksum")
    return content
