"""The text of a condition as a tree. Python's parser finds the structure, and never sees a name or a text."""

import ast
import re
import unicodedata
from dataclasses import dataclass
from typing import Any, NamedTuple

from dataprep.conditions.values import as_number
from dataprep.errors import UsageError

_QUOTED = re.compile(r""""[^"]*"|'[^']*'|`[^`]*`""")
_LETTER = r"""[^\s"'`()\[\]{},<>=!+\-*/%&|~^@#:;\\“”„‘’«»≤≥≠]"""
_TOKEN = re.compile(
    rf"(?P<quoted>{_QUOTED.pattern})"
    rf"|(?P<word>[0-9.]+[eE][-+][0-9]+(?!{_LETTER})|{_LETTER}+)"
    r"|(?P<space>\s)|(?P<sign>[<>=!]=|[-+*/%<>()\[\],])|(?P<stray>.)"
)
_KEYWORDS = ("and", "or", "not", "in", "is")
_TRUTHS = {"true": True, "false": False}
_WORDS_FOR_MISSING = ("missing", "null", "none")
_MOST_SHOWN = 200
_STRAY_REMEDIES = {
    "=": "Write == to compare.",
    "&": "Write and.",
    "|": "Write or.",
    **dict.fromkeys("!~", "Write not."),
    **dict.fromkeys("≤≥≠", "Write <=, >= or !=."),
    **dict.fromkeys("{}", 'Write a list as ["a", "b"].'),
    **dict.fromkeys("\"'`", "Close the quote."),
    **dict.fromkeys("“”„‘’«»", 'Use straight quotes, as in "text".'),
}
_QUOTING = "Put text in quotes, and a name with spaces or signs in `backticks`."
EXAMPLE = 'A condition looks like: duration > 1 and speaker in ["a", "b"].'
TOO_DEEP = "it is nested too deeply. Make it simpler: `in` takes a list of any length."


class FieldName(NamedTuple):
    name: str


@dataclass(frozen=True)
class ConditionSource:
    text: str
    setting: str

    def tree(self) -> ast.expr:
        if not self.text:
            raise UsageError(f"{self.setting} is empty. {EXAMPLE}")
        masked = _TOKEN.sub(self._mask, self.text)
        try:
            return ast.parse(masked, mode="eval").body
        except SyntaxError as error:
            if "too many nested" in error.msg:
                raise self.error(0, TOO_DEEP) from None
            if "never closed" in error.msg or "match" in error.msg:
                raise self.error((error.offset or 1) - 1, "this bracket has no partner. Add one.") from None
            place = error.offset - 1 if error.offset else len(self.text)
            problem = "it stops too early." if place >= len(self.text) else f"this cannot follow. {_QUOTING}"
            raise self.error(place, f"{problem} {EXAMPLE}") from None
        except (RecursionError, MemoryError):  # the parser's own limits
            raise self.error(0, TOO_DEEP) from None

    def _mask(self, token: re.Match[str]) -> str:
        """ASCII of the same length, so that each node's place is its place in the text."""
        text = token[0]
        match token.lastgroup:
            case "quoted":
                return '"' + " " * (len(text) - 2) + '"'
            case "word":
                return text.lower() if text.lower() in _KEYWORDS else "_" * len(text)
            case "space":
                return " "
            case "sign":
                return text
        raise self.error(token.start(), f"{text} means nothing here. {_STRAY_REMEDIES.get(text, _QUOTING)}")

    def of(self, node: ast.expr) -> str:
        return self.text[node.col_offset : node.end_col_offset]

    def means_missing(self, node: ast.expr) -> bool:
        return self.of(node).lower() in _WORDS_FOR_MISSING

    def leaf(self, node: ast.Name | ast.Constant) -> Any:
        """A text, a number, a truth or a FieldName."""
        word = self.of(node)
        if isinstance(node, ast.Constant):
            if not _QUOTED.fullmatch(word):
                raise self.error(node.col_offset, "two texts follow each other. Put a comma or a sign between them.")
            return FieldName(word[1:-1]) if word[0] == "`" else unicodedata.normalize("NFC", word[1:-1])
        if self.means_missing(node):
            raise self.error(node.col_offset, "nothing equals a missing value. Write: NAME is missing.")
        if word.lower() in _TRUTHS:
            return _TRUTHS[word.lower()]
        number = as_number(word.replace("_", "") if word[0].isdecimal() and word[-1].isdecimal() else word)
        return FieldName(word) if number is None else number

    def error(self, place: int, problem: str) -> UsageError:
        start = max(place - _MOST_SHOWN // 2, 0)
        shown = re.sub(r"\s", " ", self.text[start : start + _MOST_SHOWN])
        return UsageError(f"{self.setting}, at character {place + 1}: {problem}\n  {shown}\n  {' ' * (place - start)}^")
