"""What people say and transcripts leave out: fillers, and words that are begun again."""

import re

_FILLER = re.compile(r"[aeu]+h+m*|[aeu]+m+|e+r+m*|h*m+|m+h+m+|a+|e+")  # in Latin letters, whatever the language
MOST_RESTARTED = 16  # letters; more is a sentence that was said twice


def is_filler(letters: str) -> bool:
    """
    >>> [is_filler(word) for word in ("uh", "euh", "ehm", "hmm", "are")]
    [True, True, True, True, False]
    """
    return bool(_FILLER.fullmatch(letters))


def is_restart(letters: str, before: str, after: str) -> bool:
    """Whether these letters only repeat the end of those `before` them, or the start of those `after`.

    >>> is_restart("iwen", before="then", after="iwenthome")
    True
    """
    return len(letters) <= MOST_RESTARTED and (before.endswith(letters) or after.startswith(letters))
