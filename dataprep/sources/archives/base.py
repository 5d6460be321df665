"""What all kinds of archive have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from itertools import chain
from typing import BinaryIO

from msgspec import Struct

from dataprep.sources.entries import Address, Kind
from dataprep.spill.records import RecordFile

BLOCK_BYTES = 1 << 18
MAX_MEMBER_BYTES = 8 << 30
MAX_NAME_BYTES = 1024
MAX_FOLDERS = 64  # in one name
MAX_DEPTH = 2  # an archive in an archive

TOO_LARGE = f"it is over the limit of {MAX_MEMBER_BYTES >> 30} GB for a member of an archive; unpack the archive"
COPY_AGAIN = "copy the archive again"


class Member(Struct, gc=False, array_like=True, omit_defaults=True):
    name: str
    size: int
    address: Address
    is_suspect: bool = False  # see `Place` for these three
    start: bytes = b""
    copy: int | None = None
    link: str | None = None  # the name that a link leads to, from the top of the archive
    is_hard_link: bool = False
    inner: "Directory | None" = None  # where the member is an archive too


class Problem(Struct, array_like=True):
    name: str  # of a member, or empty for the archive as a whole
    detail: str  # the cause and the remedy
    is_archive_fault: bool = True
    is_cut: bool = False  # the archive ends too early


class Directory(Struct):
    """What an index keeps of an archive's `Contents`. The members lie apart, since there may be millions."""

    kind: Kind
    problems: list[Problem]
    notes: list[str]
    is_table: bool
    start: int  # the range of the index's list of members that holds them
    size: int


class Contents:
    """All that one reading of an archive found."""

    def __init__(self, kind: Kind) -> None:
        self.kind = kind
        self.problems: list[Problem] = []
        self.notes: list[str] = []  # each follows "In NAME, "
        self.is_table = False  # a Parquet file without audio
        self.is_suspect = False  # any of its members may be wrong
        self.last: Member | None = None  # the only member that may still be changed
        self._earlier = RecordFile(Member)

    def add(self, member: Member) -> None:
        if self.last is not None:
            self._earlier.append(self.last)
        self.last = member

    def members(self) -> Iterator[Member]:
        for member in chain(self._earlier, filter(None, [self.last])):
            member.is_suspect |= self.is_suspect
            yield member

    def refuse(self, name: str, detail: str) -> None:
        self.problems.append(Problem(name, detail))

    def refuse_rest(self, detail: str) -> None:
        """For an archive that ends too early."""
        self.problems.append(Problem("", detail, is_cut=True))


# Is shown each member while its bytes are at hand. It may read them, and may raise BadMember.
Visit = Callable[[Member], None]


class Archive(ABC):
    encoding: str | None = None  # of its members' names, where the user states it and the archive does not
    scratch: str | None = None  # a folder for what is too large for memory

    def __init__(self, file: BinaryIO, name: str, size: int) -> None:
        self.file = file
        self.name = name
        self.size = size

    @abstractmethod
    def scan(self, visit: Visit) -> Contents:
        """List the members, under the names that the archive gives them."""

    @abstractmethod
    def blocks(self, address: Address, size: int) -> Iterator[bytes]:
        """A member's bytes. Raises BadMember if the archive does not hold them whole."""

    def plain_offset(self, address: Address) -> int | None:
        """Where a member lies in the archive's file, if it can be read there as it is."""
        return None

    def read_at(self, offset: int, count: int) -> bytes:
        if not 0 <= offset < self.size:
            return b""
        self.file.seek(offset)
        return self.file.read(min(count, self.size - offset))

    def read_blocks(self, offset: int, count: int) -> Iterator[bytes]:
        end = min(offset + count, self.size)
        for start in range(offset, end, BLOCK_BYTES):
            yield self.read_at(start, min(BLOCK_BYTES, end - start))
