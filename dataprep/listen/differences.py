"""Mark the words in which a transcript and what was heard differ. This needs no model library."""

import re
import unicodedata
from difflib import SequenceMatcher

Marked = list[tuple[str, bool]]  # each word as it is written, and whether it differs

TAG = r"\[[^\[\]]*\]|<[^<>]*>|\{[^{}]*\}"
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
_WORD = re.compile(rf"(?:{TAG}|\S)+")
_HAS_MANY_READINGS = re.compile(r"[\d#$%&*+=@€£]")


def mark_differences(text: str, heard: str) -> tuple[Marked, Marked]:
    """The words of `text` and of `heard`, each with whether it differs from the other side.

    Case, accents, punctuation, spacing, tags and the reading of numbers are no difference.

    >>> mark_differences("Press 1, Ann.", "press one and")
    ([('Press', False), ('1,', False), ('Ann.', True)], [('press', False), ('one', False), ('and', True)])
    """
    written, said = _WORD.findall(text), heard.split()
    written_keys, said_keys = [_key(word) for word in written], [_key(word) for word in said]
    written_differs, said_differs = [False] * len(written), [False] * len(said)
    for _, start, stop, said_start, said_stop in SequenceMatcher(None, written_keys, said_keys, False).get_opcodes():
        if "".join(written_keys[start:stop]) == "".join(said_keys[said_start:said_stop]):
            continue
        numbers = [at for at in range(start, stop) if _HAS_MANY_READINGS.search(written[at])]
        for at in range(start, stop):
            written_differs[at] = bool(written_keys[at]) and at not in numbers
        if numbers:  # they account for what was heard, except for as many words as stand before and after them
            before = sum(written_differs[start : numbers[0]])
            after = sum(written_differs[numbers[-1] : stop])
        for at in range(said_start, said_stop):
            said_differs[at] = not numbers or at < said_start + before or at >= said_stop - after
    return list(zip(written, written_differs, strict=True)), list(zip(said, said_differs, strict=True))


def _key(word: str) -> str:
    letters = unicodedata.normalize("NFKD", re.sub(TAG, "", word).casefold())
    return "".join(letter for letter in letters if letter.isalnum())
