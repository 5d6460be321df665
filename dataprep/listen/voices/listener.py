"""Both models, loaded: for the voice of a clip, and the turns of a recording."""

import math
from typing import NamedTuple

import numpy as np

from dataprep.listen.records import Floats, Model, Progress, Samples
from dataprep.listen.voices.models import SEGMENTATION, fetch_voice_model
from dataprep.listen.voices.segmentation import Segmenter, frames_in, sound_of
from dataprep.listen.voices.turns import Span, find_turns

VERSION = 1

_FEWEST_FRAMES = frames_in(0.2)
_PIECE_FRAMES = frames_in(3)
_MOST_PIECES = 10  # of a longer clip, this many from all over it are heard
_MARGIN_FRAMES = frames_in(0.1)


class HeardVoice(NamedTuple):
    vector: Floats | None  # None where nobody speaks
    second_voice: float  # in seconds


class VoiceListener:
    def __init__(self, model: Model) -> None:
        from dataprep.listen.voices.encoders import load_encoder  # torch takes seconds, which only a worker should pay

        self._segmenter = Segmenter(fetch_voice_model(SEGMENTATION))
        self._encode = load_encoder(model)

    def find_turns(self, samples: Samples, progress: Progress) -> list[Span]:
        return find_turns(samples, self._segmenter, self._encode, progress)

    def hear(self, samples: Samples) -> HeardVoice:
        activity = self._segmenter.hear(samples)
        if np.count_nonzero(activity.is_speech) < _FEWEST_FRAMES:
            return HeardVoice(None, 0.0)
        with_margins = np.convolve(activity.is_speech, np.ones(2 * _MARGIN_FRAMES + 1))[_MARGIN_FRAMES:-_MARGIN_FRAMES]
        frames = np.flatnonzero(with_margins)
        pieces = np.array_split(frames, math.ceil(len(frames) / _PIECE_FRAMES))
        chosen = np.concatenate(pieces[:: math.ceil(len(pieces) / _MOST_PIECES)])
        return HeardVoice(self._encode(sound_of(chosen, samples)), activity.second_voice)
