"""The headers of a tar file.

Python's tarfile takes a cut or damaged archive for a whole one, reads extended headers of any size into memory, and
needs longer for a header than a short clip takes to convert.
"""

import zlib
from typing import NamedTuple

HEADER_BYTES = 512
MAGIC = b"ustar"
MAGIC_OFFSET = 257

FILES = (b"0", b"\0", b"7")
HARD_LINK, SYMBOLIC_LINK, SPARSE_FILE = b"1", b"2", b"S"
FOLDERS = (b"5", b"D")
WITHOUT_DATA = (HARD_LINK, SYMBOLIC_LINK, b"3", b"4", b"5", b"6")
# These describe the next member, or the whole archive.
EXTENSIONS = (b"x", b"X", b"L", b"K", b"g", b"V")


class TarHeader(NamedTuple):
    type: bytes
    name: bytes
    size: int
    link: bytes
    has_more_holes: bool = False  # the map of a sparse file goes on in the next block


def parse_header(block: bytes) -> TarHeader | None:
    """None unless the block has a header's checksum."""
    if len(block) < HEADER_BYTES:
        return None
    try:
        checksum, size = _number(block[148:156]), _number(block[124:136])
    except ValueError:
        return None
    if size < 0 or checksum != _sum(block[:148]) + _sum(b" " * 8) + _sum(block[156:400]) + _sum(block[400:]):
        return None
    name = _text(block[:100])
    if block[MAGIC_OFFSET : MAGIC_OFFSET + 6] == MAGIC + b"\0" and block[345]:
        name = _text(block[345:500]) + b"/" + name
    kind = block[156:157]
    return TarHeader(
        kind, name, size, link=_text(block[157:257]), has_more_holes=kind == SPARSE_FILE and block[482] != 0
    )


def lists_more_holes(block: bytes) -> bool:
    """Whether another block of a sparse file's map follows this one. The file's size counts none of them."""
    return len(block) == HEADER_BYTES and block[504] != 0


def parse_extension(header: TarHeader, data: bytes) -> dict[bytes, bytes]:
    """What an extended header says of the next member, under the keys of the pax format. May raise ValueError."""
    if header.type == b"L":
        return {b"path": _text(data)}
    if header.type == b"K":
        return {b"linkpath": _text(data)}
    fields = {}
    position = 0
    while header.type in (b"x", b"X") and position < len(data) and data[position]:
        space = data.index(b" ", position)
        end = position + int(data[position:space])
        if end <= space:
            raise ValueError("a record has no length")
        key, _, value = data[space + 1 : end - 1].partition(b"=")
        fields[key] = value
        position = end
    if not fields.get(b"size", b"0").isdigit() or len(fields.get(b"size", b"")) > 20:
        raise ValueError("the size is no number")
    return fields


def extended(header: TarHeader, fields: dict[bytes, bytes]) -> TarHeader:
    if not fields:
        return header
    is_sparse = any(key.startswith(b"GNU.sparse.") for key in fields)
    return header._replace(
        type=SPARSE_FILE if is_sparse else header.type,
        name=fields.get(b"GNU.sparse.name") or fields.get(b"path", header.name),
        size=int(fields.get(b"size", header.size)),
        link=fields.get(b"linkpath", header.link),
    )


def padded(size: int) -> int:
    return size + -size % HEADER_BYTES


def _sum(data: bytes) -> int:
    """The sum of up to 256 bytes, several times faster than `sum`."""
    return zlib.adler32(data, 0) & 0xFFFF


def _text(field: bytes) -> bytes:
    return field.partition(b"\0")[0]


def _number(field: bytes) -> int:
    if field[0] == 0x80:  # GNU's form for sizes of 8 GB and more
        return int.from_bytes(field[1:], "big")
    return int(_text(field).strip() or b"0", 8)
