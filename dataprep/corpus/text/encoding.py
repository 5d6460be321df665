"""Turn bytes into text, saying when the encoding was a guess."""

import codecs
import re
from typing import NamedTuple

from dataprep.corpus.records import UnreadableTranscript

# A line or two fits many code pages equally well, so the rare ones must be stated.
_IN_USE = """utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be cp1250 cp1251 cp1252 cp1253 cp1254
    cp1255 cp1256 cp874 koi8-r cp932 euc_jis_2004 gb18030 big5hkscs cp949 mac-roman""".split()


class Text(NamedTuple):
    content: str
    guessed: str | None = None  # the encoding, if it was a guess


def decode(data: bytes, encoding: str | None) -> Text:
    """`encoding` is for text that is not Unicode. Bytes that make sense both in it and as UTF-8 are a guess."""
    if data.isascii() and b"\0" not in data:  # as most of a million short files are
        return Text(tidy_text(data.decode()))
    name = encoding_of(data, encoding)
    if name.startswith("utf"):
        is_sure = not encoding or data.isascii() or name != "utf-8" or _is_only_utf8(data, encoding)
    else:
        is_sure = name == encoding
    return Text(decode_as(data, name), None if is_sure else name)


def encoding_of(data: bytes, stated: str | None) -> str:
    # Asking chardet about each of a million short files would take minutes.
    if b"\0" not in data[:64].rstrip(b"\0") and _is_valid(data, "utf-8"):
        return "utf-8"
    import chardet

    guess = chardet.detect(data.rstrip(b"\x1a"), max_bytes=len(data), compat_names=False, include_encodings=_IN_USE)
    found = guess["encoding"] or "utf-8"
    return stated if stated and not found.startswith(("utf-16", "utf-32")) else found


def decode_as(data: bytes, encoding: str) -> str:
    try:
        return tidy_text(data.decode(encoding))
    except UnicodeError as error:
        raise not_decodable(error, encoding) from None


def not_decodable(error: UnicodeError, encoding: str) -> UnreadableTranscript:
    near = f", near {error.object[: error.end][-20:]!r}" if isinstance(error, UnicodeDecodeError) else ""
    return UnreadableTranscript(f"it has bytes that are not valid in the encoding {encoding}{near}; save it as UTF-8")


def tidy_text(content: str) -> str:
    """With newlines as \\n, and without the marks and padding that editors leave."""
    content = content.rstrip("\0\x1a")
    if "\0" in content and re.search("[\1-\7]", content):
        raise UnreadableTranscript("it is not a text file; save it as UTF-8")
    content = content.replace("\ufeff", "")  # files that were joined have a byte-order mark at each seam
    return content.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")


def _is_only_utf8(data: bytes, rival: str) -> bool:
    return data.startswith(codecs.BOM_UTF8) or codecs.lookup(rival).name.startswith("utf") or not _is_valid(data, rival)


def _is_valid(data: bytes, encoding: str) -> bool:
    try:
        data.decode(encoding)
    except UnicodeError:
        return False
    return True
