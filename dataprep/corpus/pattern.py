"""Patterns for paths, as in "{speaker}/*.wav"."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache

from dataprep.corpus.paths import without_audio_extension

_PIECE = re.compile(r"\{([^{}]+)\}|(\*\*/|\*+|\?)|([^{}*?]+)|(.)", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "?": "[^/]"}
BRACES = re.compile(r"\{([^{}]+)\}")


class PathPattern:
    """`*` is anything, `**/` is any folders or none, `?` is one character, and `{name}` is a part of one name."""

    def __init__(self, pattern: str, *, is_given: bool = False, flags: int = re.IGNORECASE) -> None:
        """With `is_given`, the values in braces are known. They come before the path, each ended by a zero byte."""
        self.names: list[str] = []
        expression = ""
        for piece in _PIECE.finditer(composed(pattern).removeprefix("./")):
            name, wildcard, literal, stray = piece.groups()
            if stray or (name in self.names and not is_given):
                raise ValueError("needs a different name in each pair of braces")
            if name:
                self.names.append(name)
                expression += f"(?:\\{len(self.names)})" if is_given else "([^/]+?)"
            else:
                expression += _WILDCARDS.get(wildcard, ".*") if wildcard else re.escape(literal)
        # The braces with the letters and digits that touch them: `sw0{call}` is one word of a path.
        self.words = " ".join(filter(BRACES.search, re.findall(r"(?:\{[^{}]+\}|[^\W_])+", pattern)))
        given = "([^\0]*)\0" * len(self.names) if is_given else ""
        self.fullmatch = re.compile(given + expression, re.DOTALL | flags).fullmatch

    def fields(self, path: str) -> dict[str, str] | None:
        """The pattern may leave out the extension of audio."""
        path = composed(path)
        found = self.fullmatch(without_audio_extension(path)) or self.fullmatch(path)
        return dict(zip(self.names, found.groups(), strict=True)) if found else None


path_pattern = lru_cache(maxsize=None)(PathPattern)


def composed(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def literal(path: str) -> str:
    """A pattern for one path. It has no way to escape its own signs."""
    return re.sub(r"[*{}]", "?", path)


def filled(template: str, values: Mapping[str, str]) -> str:
    """Empty, if anything in its braces is."""
    if "{" not in template:
        return template
    is_whole = all(map(values.get, BRACES.findall(template)))
    return BRACES.sub(lambda braces: values[braces[1]], template) if is_whole else ""
