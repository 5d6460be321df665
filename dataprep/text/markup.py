"""Remove what a transcript holds besides its words."""

import re

_TAG = re.compile(r"\[[^\[\]]*\]|<[^\s<>][^<>]*>|\{[^{}]*\}")
_WORD_WITH_UNDERSCORE = re.compile(r"(?<!\w)[^\W_]*_\w*")


def remove_tags(text: str) -> str:
    """Without tags such as [noise], and without the marks of _italics_."""
    return without_emphasis(_TAG.sub(" ", text))


def without_emphasis(text: str) -> str:
    """Each word is judged alone, since a clip may hold only one end of a passage in italics. snake_case stays."""

    def plain(match: re.Match[str]) -> str:
        word = match[0]
        return word.replace("_", "") if "_" in (word[0], word[-1]) else word

    return _WORD_WITH_UNDERSCORE.sub(plain, text) if "_" in text else text
