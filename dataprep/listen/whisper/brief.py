"""Hear a short clip without encoding all thirty seconds of Whisper's window.

Whisper fails on a window that is merely cut short, since it expects to attend to the silence after the speech.
That silence is encoded much alike whatever was said. So it is encoded once, after a made-up sound, and a sample of it
stands in for the whole. Each stand-in weighs as much in attention as the positions that it stands for.
"""

import numpy as np

from dataprep.listen.records import RATE, Floats
from dataprep.listen.whisper.features import FRAMES

POSITIONS = FRAMES // 2  # the encoder halves the frames
_MARGIN = 100  # positions of silence that are encoded with the clip: with much less, Whisper repeats itself
_EVERY = 4  # one stand-in for so many positions: with 16, large-v3-turbo garbles words


def positions_to_encode(features: Floats) -> int:
    return min(POSITIONS, int(features.shape[1]) // 2 + _MARGIN)


def stand_ins(encoded: int) -> slice:
    """The positions of the silence that follows so many."""
    return slice(encoded + _EVERY // 2, POSITIONS, _EVERY)


def attention_bias(encoded: int) -> Floats:
    """What to add to the scores of the encoded positions, and then of the stand-ins."""
    silent = len(range(POSITIONS)[stand_ins(encoded)])
    return np.repeat(np.array([0, np.log(_EVERY)], np.float32), [encoded, silent])


def babble() -> Floats:
    """Two seconds of a voice-like buzz. Silence that follows no sound makes Whisper doubt that anyone speaks."""
    time = np.arange(2 * RATE) / RATE
    pitch = 130 + 30 * np.sin(2 * np.pi * 0.7 * time)
    harmonics = np.arange(1, 40)[:, None]
    formants = [500 + 200 * np.sin(2 * np.pi * 3 * time), 1500 + 500 * np.sin(2 * np.pi * 2.3 * time), 2500]
    gains = sum(1 / (1 + ((harmonics * pitch - formant) / 100) ** 2) for formant in formants) / harmonics
    voice = (gains * np.sin(2 * np.pi * harmonics * pitch.cumsum() / RATE)).sum(axis=0)
    syllables = np.sin(4 * np.pi * time) ** 2
    samples: Floats = (0.3 * syllables * voice / np.abs(voice).max()).astype(np.float32)
    return samples
