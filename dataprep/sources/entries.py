"""What a source says of its files."""

import os
from typing import Literal, NamedTuple

import xxhash
from msgspec import Struct

from dataprep.sources.pcm import Pcm

START_BYTES = 12  # enough to tell the format of audio

Kind = Literal["tar", "compressed tar", "zip", "parquet"]  # an Arrow file counts as the last


class Address(Struct, frozen=True, gc=False, array_like=True, omit_defaults=True):
    """Where an archive holds a member's bytes."""

    offset: int  # in Parquet, the number of the row group
    row: int = 0  # within that row group
    # These three are for zip.
    method: int = 0
    packed_size: int = 0
    crc: int = 0


class Place(Struct, frozen=True, gc=False, array_like=True, omit_defaults=True):
    """How to reach a file that is a member of an archive."""

    archive: "Entry"  # which may itself be a member
    kind: Kind
    address: Address
    is_suspect: bool = False  # the archive is damaged, and the damage may lie in this member
    start: bytes = b""  # its first few bytes, unless it has the name of audio
    copy: int | None = None  # the offset of a transcript's copy in the archive's index


class Pieces(Struct, frozen=True, gc=False, array_like=True):
    """The files that make up an archive. Each of its members carries this, so it is kept short."""

    prefix: str  # of their names
    endings: tuple[str, ...]  # in order, up to the first gap
    missing: str  # the ending that should be in that gap, if there is one


class Entry(Struct, frozen=True, gc=False, array_like=True, omit_defaults=True):
    """One file of a source, as it was when the source was listed."""

    name: str  # relative to DATA
    size: int
    mtime: int  # for a member, a number that changes when its archive does
    raw_name: bytes | None = None  # set where the name is not UTF-8, so that `name` only depicts it
    place: Place | None = None
    pcm: Pcm | None = None  # set where a layout says that the file holds bare samples
    pieces: Pieces | None = None  # set for an archive that is no file of its own

    @property
    def true_name(self) -> str:
        return os.fsdecode(self.raw_name) if self.raw_name else self.name

    def identity(self) -> tuple[object, ...]:
        """For a cache's key: all that decides which audio the file gives."""
        values = (self.name, self.size, self.mtime, self.raw_name)
        return values if self.pcm is None else (*values, self.pcm)


class Unreadable(NamedTuple):
    """A file or folder that was found, but cannot be opened."""

    name: str  # a folder's ends with a slash
    detail: str  # the cause and the remedy
    is_archive_fault: bool = False


class BadMember(Exception):
    """A member's bytes cannot be had, through a fault of its archive. The message has the cause and the remedy."""


class Turn(NamedTuple):
    """The files of a group are quick to read only in the order of their positions."""

    group: str
    position: tuple[int, ...]

    def as_key(self) -> bytes:
        """Bytes that sort as the turns do."""
        return self.group.encode() + b"\0" + b"".join(number.to_bytes(8) for number in self.position)


def outermost(entry: Entry) -> Entry:
    """The file on disk that is, or holds, an entry."""
    return entry if entry.place is None else outermost(entry.place.archive)


def turn_of(entry: Entry) -> Turn | None:
    """None for a file that is as quick to read at any time."""
    place = entry.place
    if place is None:
        return None
    archive, address = place.archive, place.address
    position = (address.offset, address.row)
    if outer := turn_of(archive):
        return Turn(outer.group, outer.position + position)
    if place.kind == "compressed tar" or archive.place is not None:
        return Turn(archive.name, position)
    if place.kind == "parquet":
        return Turn(f"{archive.name}/{address.offset}", position)
    return None


def version_of(*values: int | str) -> int:
    """One number that stands for a file's time and whatever else tells its versions apart."""
    return xxhash.xxh3_64_intdigest(repr(values).encode())
