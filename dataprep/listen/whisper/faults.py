"""The signs that Whisper made a text up."""

import re
import zlib

from dataprep.listen.whisper.decoding import Decoding

NO_SPEECH = "No speech was heard."
LOOP = "The model repeated itself. A larger listen.asr_model does that less."

_PROBABLY_NO_SPEECH = 0.6
_STOCK_PHRASE_LETTERS = 40
_REFRAIN = re.compile(r"(.{1,80}?)\1{3,}")
_LOOP_LETTERS = 24  # people repeat themselves too, but briefly: "no, no, no, no"
_MOST_COMPRESSION = 2.4
_MOST_LETTERS_A_SECOND = 35  # the fastest talkers reach about 25


def why_invented(decoded: Decoding, seconds: float) -> str | None:
    """A sentence on why a text is not to be trusted as the words of `seconds` of audio."""
    letters = sum(map(str.isalnum, decoded.text))
    # The voice detector lets some music through. For that, Whisper doubts that anyone speaks, and writes "you".
    is_doubtful = decoded.log_probability < -1 or letters < _STOCK_PHRASE_LETTERS
    if not letters or (decoded.no_speech > _PROBABLY_NO_SPEECH and is_doubtful):
        return NO_SPEECH
    if is_loop(decoded.text):
        return LOOP
    if not decoded.has_ended or letters > _MOST_LETTERS_A_SECOND * seconds + 10:
        return "The model wrote too much for the clip's length. If the speech is that dense, lower cut.max_seconds."
    return None


def is_loop(text: str) -> bool:
    """Whether a text repeats a phrase more than speech does.

    >>> is_loop("No, no, no, no."), is_loop("Thank you. " * 4)
    (False, True)
    """
    letters = "".join(filter(str.isalnum, text.casefold()))
    if any(len(match[0]) >= _LOOP_LETTERS for match in _REFRAIN.finditer(letters)):
        return True
    # One byte for each character, since a script of three-byte characters always compresses well.
    compact = bytes(ord(character) % 251 for character in text)
    return len(compact) > _MOST_COMPRESSION * len(zlib.compress(compact))
