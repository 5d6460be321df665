"""An EPUB's text in its order of reading, without notes, page numbers, contents and boilerplate."""

import posixpath
import re
import zipfile
import zlib
from html.parser import HTMLParser
from lzma import LZMAError
from typing import BinaryIO
from urllib.parse import unquote
from xml.etree import ElementTree

from dataprep.text.books.gutenberg import gutenberg_text

_MOST_BYTES = 64 << 20
_ENCRYPTION = "META-INF/encryption.xml"
_DAMAGE = (
    zipfile.BadZipFile, zlib.error, LZMAError, EOFError, RuntimeError, LookupError, ValueError, SyntaxError,
    AssertionError,  # html.parser's word for a broken declaration
)  # fmt: skip

_BLOCKS = frozenset(
    "address article aside blockquote body dd div dl dt footer h1 h2 h3 h4 h5 h6 header hr li ol p pre section table "
    "tr ul".split()
)
_WITHOUT_END = frozenset("area br col hr img input link meta wbr".split())
_UNSPOKEN_TAGS = frozenset("figure head nav rp rt script style svg".split())
# In an element's epub:type, role or class: the standard's own terms, and those of common tools.
_UNSPOKEN_KINDS = re.compile(
    r"(?:doc-)?(?:(?:foot|end|rear|side|trans|t)-?notes?(?:[-_]?(?:ref|anchor|back)\w*)?\d*|note-?ref|fnanchor|backlink"
    r"|pagebreak|page-?num(?:ber)?|toc|landmarks|page-?list|colophon|imprint|copyright-page|caption"
    r"|x-ebookmaker-pageno|pg-boilerplate|pgheader|pgfooter)"
)
_NOTE_NUMBER = re.compile(r"[\[(]?(?:\d{1,4}|[*†‡]+)[\])]?|\[\w\]")


class BadBook(Exception):
    """Its message gives the cause and the remedy, and follows the file's name."""


def epub_text(file: BinaryIO) -> str:
    """Each paragraph is a line, with a blank one after it."""
    try:
        with zipfile.ZipFile(file) as book:
            text = "\n\n".join(paragraph for page in _pages(book) for paragraph in _paragraphs(page))
    except (*_DAMAGE, OSError) as error:
        if isinstance(error, OSError) and error.errno not in (None, 22):  # a wrong offset is an invalid argument
            raise
        raise BadBook(f"it is damaged, or no EPUB ({error}); copy it again, or save the book as text") from None
    if not text:
        raise BadBook("it holds no text, perhaps only pictures of pages; save the book as text")
    return gutenberg_text(text) or text


def _pages(book: zipfile.ZipFile) -> list[bytes]:
    left = _MOST_BYTES

    def read(name: str) -> bytes:
        nonlocal left
        with book.open(name) as member:
            content = member.read(left + 1)
        left -= len(content)
        if left < 0:
            raise BadBook(f"it has over {_MOST_BYTES >> 20} MB of text; save the part that was recorded as text")
        return content

    def elements(name: str, *tags: str) -> list[list[dict[str, str]]]:
        root = ElementTree.fromstring(read(name))
        return [[element.attrib for element in root.iterfind(f".//{{*}}{tag}")] for tag in tags]

    [packages] = elements("META-INF/container.xml", "rootfile")
    package = packages[0]["full-path"]
    items, spine, guide = elements(package, "item", "itemref", "reference")

    def path(link: dict[str, str]) -> str:
        return posixpath.normpath(posixpath.join(posixpath.dirname(package), unquote(link["href"])))

    by_id = {item["id"]: item for item in items}
    # A link to a place within a page, which has a #, does not speak for all of that page.
    unspoken = {path(link) for link in guide if link.get("type") in ("toc", "notes", "copyright-page", "colophon")}
    linear = [by_id[entry["idref"]] for entry in spine if entry.get("linear") != "no"]
    names = [path(item) for item in linear if "html" in item.get("media-type", "") and path(item) not in unspoken]
    if _ENCRYPTION in book.namelist():  # often only the fonts are
        [encrypted] = elements(_ENCRYPTION, "CipherReference")
        if {unquote(reference["URI"]) for reference in encrypted} & set(names):
            raise BadBook("its text is encrypted (DRM); use a copy that is not")
    return [read(name) for name in names]


def _paragraphs(page: bytes) -> list[str]:
    import chardet  # slow to import

    reader = _PageReader()
    reader.feed(page.decode(chardet.detect(page, prefer_superset=True, compat_names=False)["encoding"] or "utf-8"))
    reader.close()
    paragraphs = (" ".join(text.split()) for text in re.split(r"\n\s*\n", "".join(reader.parts)))
    return [paragraph for paragraph in paragraphs if paragraph]


class _PageReader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._unspoken: list[str] = []  # the tag that is being passed over, once for each level of it
        self._link_start: int | None = None  # among the parts
        self._is_preformatted = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: value or "" for name, value in attrs}
        if self._unspoken:
            self._unspoken += [tag] * (tag == self._unspoken[0])
        elif _is_unspoken(tag, attributes) and tag not in _WITHOUT_END:
            self._unspoken = [tag]
        else:
            self._part_at(tag)
            self._is_preformatted |= tag == "pre"
            if tag == "a" and "#" in attributes.get("href", ""):
                self._link_start = len(self.parts)
            if tag == "img" and len(attributes.get("alt", "")) == 1:  # a chapter's ornate first letter
                self.parts.append(attributes["alt"])

    def handle_endtag(self, tag: str) -> None:
        if self._unspoken:
            self._unspoken = self._unspoken[tag == self._unspoken[0] :]
            return
        if tag == "a" and self._link_start is not None:
            if _NOTE_NUMBER.fullmatch("".join(self.parts[self._link_start :]).strip()):
                del self.parts[self._link_start :]
            self._link_start = None
        self._is_preformatted &= tag != "pre"
        if tag != "br":
            self._part_at(tag)

    def handle_data(self, data: str) -> None:
        if not self._unspoken:
            data = data.replace("\xad", "").replace("\u2060", "").replace("\ufeff", "")  # these only guide line breaks
            self.parts.append(data if self._is_preformatted else data.replace("\n", " "))

    def _part_at(self, tag: str) -> None:
        if tag in _BLOCKS:
            self.parts.append("\n\n")
        elif tag in ("br", "td", "th"):
            self.parts.append("\n" if tag == "br" else " ")


def _is_unspoken(tag: str, attributes: dict[str, str]) -> bool:
    kinds = " ".join(attributes.get(name, "") for name in ("epub:type", "role", "class")).lower().split()
    return tag in _UNSPOKEN_TAGS or "hidden" in attributes or any(map(_UNSPOKEN_KINDS.fullmatch, kinds))
