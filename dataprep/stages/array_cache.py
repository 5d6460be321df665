"""Where workers put the arrays that they make. Publishing gathers them into the dataset's own files."""

import os
import secrets
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from dataprep.dataset.arrays import ArrayPlace, checksum_of, size_of
from dataprep.dataset.manifest import STATE

CACHED_ARRAYS = f"{STATE}/arrays"

_LARGEST_FILE = 1 << 28


class ArrayCache:
    """Each file has one writer, which only appends. The journal names an array once it is on disk."""

    def __init__(self, out: Path) -> None:
        self._out = out.absolute()  # a pass may run in another folder
        self._name = ""
        self._sizes: dict[str, int] = {}

    def add(self, array: NDArray[Any]) -> ArrayPlace:
        content = array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes()
        if not self._name or self._sizes[self._name] > _LARGEST_FILE:
            (self._out / CACHED_ARRAYS).mkdir(exist_ok=True)
            self._name = f"{CACHED_ARRAYS}/{secrets.token_hex(8)}.bin"
        with open(f"{self._out}/{self._name}", "ab") as file:
            offset = file.tell()
            file.write(content)
        self._sizes[self._name] = offset + len(content)
        shape = list(array.shape)
        return ArrayPlace(
            path=self._name, offset=offset, dtype=array.dtype.name, shape=shape, checksum=checksum_of(content)
        )

    def has(self, place: ArrayPlace) -> bool:
        name = place["path"]
        end = place["offset"] + size_of(place)
        if self._sizes.get(name, -1) < end:  # its writer may have added to it since we looked
            try:
                self._sizes[name] = os.stat(self._out / name).st_size
            except FileNotFoundError:
                return False
        return end <= self._sizes[name]
