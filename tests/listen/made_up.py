"""What a CTC model would hear in a reading, made without one, so that hours of it cost nothing."""

import re
import zlib

import numpy as np

from dataprep.listen.ctc.alphabet import BLANK, FIRST_LETTER, SPACE
from dataprep.listen.ctc.frames import frames_from
from dataprep.listen.records import Dictation, Hearing, Phrase, Token

_PAUSES = {".": 30, ",": 15, "\n": 15}  # in frames
_WORD_SECONDS = 0.4


def frames_of(spoken, alphabet, errors=0.0):
    """The frames of a text, and for each whether it is quiet. A share `errors` of the letters is misheard."""
    random = np.random.default_rng(0)
    tokens, quiet = [], []
    for character in f".{spoken}.":
        if character in _PAUSES:
            heard = [BLANK] * _PAUSES[character]
        elif letters := alphabet.spell(character).tokens:
            is_misheard = random.random() < errors
            heard = [random.integers(FIRST_LETTER, len(alphabet.pieces)) if is_misheard else letters[0], BLANK, BLANK]
        else:
            heard = [SPACE]
        tokens += heard
        quiet += [character in _PAUSES] * len(heard)
    logits = 20 * np.eye(len(alphabet.pieces), dtype=np.float32)[tokens]
    return frames_from(logits, np.arange(len(alphabet.pieces)), seconds=0.02), np.array(quiet)


def hearing_of(spoken, alphabet, errors=0.0):
    frames, quiet = frames_of(spoken, alphabet, errors)
    levels = np.repeat(np.where(quiet, 50, 100), 2).astype(np.uint8)
    arrays = (zlib.compress(array.tobytes()) for array in (frames.tokens, frames.costs, levels))
    return Hearing(frames.length * frames.seconds, frames.seconds, *arrays)


def story(count, seed):
    """Sentences of common words in a random order."""
    words = """the of and that with from they would there their about which people water could first little house great
        where after think before through small found between never under might while along something always together
        important until children night river mountain young family carry began country picture answer""".split()
    random = np.random.default_rng(seed)
    return [" ".join(random.choice(words, random.integers(5, 12))).capitalize() + "." for _ in range(count)]


def letters(text):
    return re.sub("[^a-z]", "", text.lower())


def dictated(*parts):
    """Each part is a phrase's text, a pause in seconds, or a list that holds the seconds of speech without text."""
    phrases, time = [], 0.5
    levels = np.full(10_000, 30, np.uint8)
    for part in parts:
        if isinstance(part, int | float):
            time += part
            continue
        words = [] if isinstance(part, list) else part.replace(" ", "| ").split("|")
        end = time + (_WORD_SECONDS * len(words) or part[0])
        space = " " if words and "|" not in part else ""
        tokens = [
            Token(word if at else space + word, time + _WORD_SECONDS * at + 0.05) for at, word in enumerate(words)
        ]
        phrases.append(Phrase(time - 0.1, end + 0.1, tokens, "en"))
        levels[round(100 * time) : round(100 * end)] = 100
        time = end
    return Dictation(time + 0.5, phrases, zlib.compress(levels[: round(100 * time) + 50].tobytes()))
