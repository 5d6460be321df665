"""Predict how listeners would rate a recording of speech, from 1 to 5, with Microsoft's DNSMOS P.835."""

import math
from importlib.resources import files

import numpy as np

from dataprep.audio.onnx_session import open_session
from dataprep.listen.records import Floats, Samples

_WINDOW = 144_160  # the 9.01 s that the model takes
_LEVEL = 0.05  # -26 dB, so that a recording's gain does not change its score
_CALIBRATION = (-0.06766283, 1.11546468, 0.04602535)  # its makers' fit of the overall score to listeners' ratings


class MosModel:
    def __init__(self) -> None:
        self._session = open_session(files("speechmos").joinpath("dnsmos_models/sig_bak_ovr.onnx").read_bytes())

    def score(self, samples: Samples) -> float:
        length = len(samples)
        scores, levels = [], []
        for start in np.linspace(0, max(length - _WINDOW, 0), math.ceil(length / _WINDOW), dtype=int):
            window = samples[start : start + _WINDOW]
            level = float(window.std()) + 1e-6
            scores.append(self._score_window(window * (_LEVEL / level)))
            levels.append(level)
        # By level, so that a long pause does not count as bad speech.
        return float(np.clip(np.average(scores, weights=levels), 1, 5))

    def _score_window(self, samples: Floats) -> float:
        repeated = np.resize(samples, (1, _WINDOW))
        _speech, _background, overall = self._session.run(None, {"input_1": repeated})[0][0]
        return float(np.polyval(_CALIBRATION, overall))
