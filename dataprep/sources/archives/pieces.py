"""An archive that was cut into pieces, as by `split` or `zip -s`. Its pieces are read as one file."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import accumulate
from typing import BinaryIO

from dataprep.files import SizedFile
from dataprep.sources.archives import tar_headers
from dataprep.sources.archives.compression import codec_of
from dataprep.sources.archives.kinds import is_archive
from dataprep.sources.entries import Entry, Pieces, version_of

_PIECE = re.compile(
    r"(?P<prefix>(?P<named>.+\.(?:tar|gz|bz2|xz|tgz|tbz2?|txz|zip))[._-](?:part[._-]?)?"  # a.tar.gz.00, a.zip.partaa
    r"|(?P<unnamed>.+)[._-]part[._-]?"  # a_partaa
    r"|(?P<spanned>.+)\.(?=z\d\d+$))"  # a.z01, of which a.zip is the last piece
    r"(?P<ending>z?\d{1,9}|[a-z]{2,4})"
)
_SPANNED_END = "zip"


def may_be_piece(name: str) -> bool:
    return _PIECE.fullmatch(name.rpartition("/")[2]) is not None and not is_archive(name)


def join_pieces(
    files: Iterable[Entry], archives: list[Entry], open_start: Callable[[Entry], BinaryIO]
) -> tuple[list[Entry], list[Entry]]:
    """The archives, with those that the files make up, and the files that are no pieces after all.

    Pieces beside the archive that they were joined into count as no pieces, and so does a second download, a.tar.1.
    """
    by_name = {archive.name: archive for archive in archives}
    groups: dict[tuple[str, bool], dict[str, Entry]] = defaultdict(dict)
    for file in files:
        found = _parse(file.name)
        groups[found["prefix"], found["ending"].isalpha()][found["ending"]] = file
    others: list[Entry] = []
    for (prefix, _), pieces in sorted(groups.items()):
        endings = sorted(pieces, key=lambda ending: (len(ending), ending))
        found = _parse(prefix + endings[0])
        with open_start(pieces[endings[0]]) as first:
            extension = _extension_by_content(first.read(tar_headers.HEADER_BYTES))
        name = _name_of_whole(found, extension)
        if name is None or (name in by_name and not found["spanned"]):
            others += pieces.values()
            continue
        if found["spanned"] and name in by_name:
            pieces[_SPANNED_END] = by_name[name]
        whole, missing = _up_to_the_gap(endings, starts_as_archive=extension is not None)
        if found["spanned"] and not missing:
            whole, missing = ([*whole, _SPANNED_END], "") if name in by_name else (whole, _SPANNED_END)
        by_name[name] = joined(name, Pieces(prefix, tuple(whole), missing), [pieces[ending] for ending in whole])
    return list(by_name.values()), others


def joined(name: str, pieces: Pieces, files: list[Entry]) -> Entry:
    version = version_of(pieces.missing, *(value for file in files for value in (file.size, file.mtime)))
    return Entry(name, sum(file.size for file in files), version, pieces=pieces)


def describe_gap(pieces: Pieces, *, is_cut_off: bool) -> str | None:
    """Nothing tells how many pieces there should be, except that the archive ends too early."""
    prefix = pieces.prefix.rpartition("/")[2]
    if pieces.missing:
        return f"its piece {prefix}{pieces.missing} is missing, so all from there on is lost; copy that piece"
    if not is_cut_off:
        return None
    last = [ending for ending in pieces.endings if ending != _SPANNED_END][-1]
    return f"it breaks off; copy {prefix}{_following(last)[0]} if there is such a piece, or else the others again"


def _parse(name: str) -> re.Match[str]:
    found = _PIECE.fullmatch(name)
    assert found is not None
    return found


def _extension_by_content(start: bytes) -> str | None:
    if start.startswith((b"PK\3\4", b"PK\7\10")):
        return ".zip"
    return ".tar" if codec_of(start) or tar_headers.parse_header(start) else None


def _name_of_whole(first: re.Match[str], extension: str | None) -> str | None:
    """None where the name only looks like a piece's, as a.tar.md5 and notes_part_one do."""
    if first["spanned"]:
        return f"{first['spanned']}.{_SPANNED_END}"
    ending = first["ending"]
    if first["named"] and is_archive(first["named"]):
        is_counted = ending.isdigit() or set(ending[:-1]) == {"a"} or "part" in first["prefix"][-5:]
        return first["named"] if is_counted else None
    return None if extension is None or first["named"] else first["unnamed"] + extension


def _up_to_the_gap(endings: list[str], *, starts_as_archive: bool) -> tuple[list[str], str]:
    """The endings that follow one another from the start, and the first that is missing."""
    first = endings[0]
    if first.isalpha():
        starts = ["a" * len(first)]
    elif first.startswith("z"):
        starts = ["z01"]
    else:  # 7-Zip counts from 1, and `split` from 0
        from_1, from_0 = "1".zfill(len(first)), "0" * len(first)
        starts = [from_0] if first == from_1 and not starts_as_archive else [from_1, from_0]
    expected = starts
    for number, ending in enumerate(endings):
        if ending not in expected:
            return endings[:number], expected[0]
        expected = _following(ending)
    return endings, ""


def _following(ending: str) -> list[str]:
    """`split` may make room for more pieces by going from 89 to 9000, and from yz to zaaa."""
    if ending.isalpha():
        kept = ending.rstrip("z")
        following = kept[:-1] + chr(ord(kept[-1]) + 1) + "a" * (len(ending) - len(kept)) if kept else ending + "a"
        return [following, following + "aa"]
    digits = ending.removeprefix("z")
    following = ending.removesuffix(digits) + str(int(digits) + 1).zfill(len(digits))
    return [following, following + "00"] if following.startswith("9") else [following]


class JoinedFile(SizedFile):
    """Only the piece that was read last is open."""

    def __init__(self, files: list[Entry], open_piece: Callable[[Entry], BinaryIO]) -> None:
        self._starts = list(accumulate((file.size for file in files), initial=0))
        super().__init__(self._starts[-1])
        self._files = files
        self._open_piece = open_piece
        self._open: dict[int, BinaryIO] = {}

    def read_piece(self, offset: int, count: int) -> bytes:
        number = bisect_right(self._starts, offset) - 1
        if number not in self._open:
            self._close_piece()
            self._open[number] = self._open_piece(self._files[number])
        self._open[number].seek(offset - self._starts[number])
        return self._open[number].read(count)

    def close(self) -> None:
        self._close_piece()
        super().close()

    def _close_piece(self) -> None:
        if self._open:
            self._open.popitem()[1].close()
