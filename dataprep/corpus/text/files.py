"""Read a text file whole, or line by line so that its size does not matter."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain
from typing import BinaryIO, cast

from dataprep.corpus.records import UnreadableTranscript
from dataprep.corpus.text.encoding import decode, decode_as, encoding_of, not_decodable, tidy_text
from dataprep.sources.entries import Entry
from dataprep.sources.source import Source

MAX_WHOLE_BYTES = 2 << 30  # of a file that must be in memory all at once
MAX_STREAMED_BYTES = 64 << 30
BLOCK_BYTES = 1 << 20
_TELLING_BYTES = 4096
_LONGEST_LINE = 64 << 20
_LONGEST_BOOK = 16 << 20
ALWAYS_ALLOWED = 1 << 17  # characters, whatever the audio


def check_size(size: int, limit: int = MAX_WHOLE_BYTES) -> None:
    if size > limit:
        remedy = "split it" if limit == MAX_STREAMED_BYTES else "split it, or save it as CSV or JSON Lines"
        raise UnreadableTranscript(f"it is over the limit of {limit >> 30} GB; {remedy}")


def most_characters(audio_bytes: int, is_script: bool) -> int:
    """No codec stores speech in fewer bytes than its text has. A script may be a whole book, for one chapter."""
    return audio_bytes + (_LONGEST_BOOK if is_script else ALWAYS_ALLOWED)


def is_too_large_for(audio: Entry, transcript: Entry, is_script: bool) -> bool:
    """Tells without reading it. A format with times and markup takes many bytes for each character."""
    return transcript.size > max(most_characters(audio.size, is_script), 64 * most_characters(audio.size, False))


def too_much_text(transcript: str, length: int, audio: Entry) -> str:
    return (
        f"{transcript} gives it {length:,} bytes of text, far more than {audio.size:,} bytes of audio can hold; "
        "check that they belong together, and use --align for a book"
    )


class TextFile:
    """A file that may be huge, and gzipped. Only its start stays in memory."""

    def __init__(self, source: Source, entry: Entry, encoding: str | None, *, is_exact: bool = False) -> None:
        """`encoding` is for text that is not Unicode. With `is_exact`, it holds whatever the bytes are."""
        check_size(entry.size, MAX_STREAMED_BYTES)
        self._source = source
        self._entry = entry
        self._encoding = encoding
        self._exact = encoding if is_exact else None
        self.guessed: str | None = None  # the encoding, once a line has been read whose encoding was a guess
        if entry.name.endswith((".gz", ".GZ")):
            with self._open() as file:
                self._first_bytes = file.read(BLOCK_BYTES)
        else:
            self._first_bytes = source.read_start(entry, BLOCK_BYTES)
        self.is_long = len(self._first_bytes) == BLOCK_BYTES
        # The whole text of a short file, and about a megabyte of a long one.
        self.start = self._start_of_long_file() if self.is_long else self._decode(self._first_bytes)

    def _start_of_long_file(self) -> str:
        wide = self._wide_encoding
        whole_lines = max(map(self._first_bytes.rfind, (b"\n", b"\r"))) + 1
        if whole_lines and not wide:
            return self._decode(self._first_bytes[:whole_lines])
        return tidy_text(self._first_bytes.decode(wide or "utf-8", errors="ignore"))

    @cached_property
    def _wide_encoding(self) -> str | None:
        """In UTF-16 and UTF-32, a line does not end at a byte."""
        name = codecs.lookup(self._exact).name if self._exact else encoding_of(self._first_bytes[:_TELLING_BYTES], None)
        return name if name.startswith(("utf-16", "utf-32")) else None

    @cached_property
    def first_lines(self) -> list[str]:
        return self.start.split("\n")

    def lines(self) -> Iterator[str]:
        if not self.is_long:
            return iter(self.first_lines)
        return chain.from_iterable(block.removesuffix("\n").split("\n") for block in self._blocks())

    def read(self) -> str:
        if not self.is_long:
            return self.start
        check_size(self._entry.size)
        data = bytearray()
        with self._open() as file:
            while block := file.read(BLOCK_BYTES):
                data += block
                check_size(len(data))
        return self._decode(cast(bytes, data))

    @contextmanager
    def _open(self) -> Iterator[BinaryIO]:
        with self._source.open(self._entry) as file:
            if not self._entry.name.lower().endswith(".gz"):
                yield file
                return
            try:
                yield cast(BinaryIO, gzip.GzipFile(fileobj=file))
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise UnreadableTranscript(f"it cannot be unpacked ({error}); copy it again") from None

    def _decode(self, data: bytes) -> str:
        if self._exact:
            return decode_as(data, self._exact)
        text = decode(data, self._encoding or self.guessed)
        self.guessed = self.guessed or text.guessed
        return text.content

    def _blocks(self) -> Iterator[str]:
        """The text in pieces that end where a line does."""
        wide, total = self._wide_encoding, 0
        with self._open() as file:
            text = io.TextIOWrapper(file, wide or "latin-1")  # which finds the lines, and keeps each byte
            try:
                while block := text.read(BLOCK_BYTES):
                    block += text.readline(_LONGEST_LINE)
                    check_size(total := total + len(block), MAX_STREAMED_BYTES)
                    if len(block) >= BLOCK_BYTES + _LONGEST_LINE:
                        raise UnreadableTranscript(f"a line is over {_LONGEST_LINE >> 20} MB; check its line ends")
                    yield tidy_text(block) if wide else self._decode(block.encode("latin-1"))
            except UnicodeError as error:
                raise not_decodable(error, text.encoding) from None
