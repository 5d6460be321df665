import numpy as np
import pytest

from tests.helpers import need
from tests.listen.voice import RATE, say

VOICES = {
    "linda": "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "john": "en/en_US/john/medium/en_US-john-medium.onnx",
}
SENTENCES = [
    "We walked along the river until the evening light had gone.",
    "Nobody could tell me why the old bridge had been closed.",
    "The market opens early, and the bread is gone by nine.",
    "My brother keeps a small boat behind the yellow house.",
]


@pytest.fixture(scope="session")
def said():
    """Each sentence in each voice."""
    need("espeak-ng")
    return {name: [say(text, voice) for text in SENTENCES] for name, voice in VOICES.items()}


@pytest.fixture(scope="session")
def talk(said):
    """A conversation in which one turn cuts in on the last, and the start, end and speaker of each turn."""
    order = [("linda", 0, 0.5), ("john", 0, 0.4), ("john", 1, 0.5), ("linda", 1, 0.3), ("john", 2, -1.5)]
    order += [("linda", 2, 0.5), ("linda", 3, 0.4), ("john", 3, 0.4)]
    samples, at, turns = np.zeros(60 * RATE, np.float32), 0, []
    for name, number, pause in order:
        speech = said[name][number]
        at += round(pause * RATE)
        samples[at : at + len(speech)] += speech
        loud = at + np.flatnonzero(np.abs(speech) > 0.03)
        turns.append((loud[0] / RATE, loud[-1] / RATE, name))
        at += len(speech)
    return samples[: at + RATE], turns
