"""Have Whisper judge texts, in any language that it knows, and tell which language is spoken."""

from collections.abc import Sequence

import numpy as np

from dataprep.execution.gpu_queue import Device, load_on
from dataprep.listen.languages import language_code, language_name, text_languages
from dataprep.listen.models import read_json
from dataprep.listen.records import RATE, Floats, Model, Opinion, Samples, Speech
from dataprep.listen.whisper.features import SECONDS, log_mel
from dataprep.listen.whisper.judge import Judge, Question, Window
from dataprep.listen.whisper.tokens import Tokens

VERSION = 2

_STEP = RATE // 5  # a long clip is cut in the quietest stretch of this length


class WhisperChecker:
    """Prepares the questions for a `Judge` with a Whisper `model` on a `device`.

    checker = WhisperChecker(fetch_model("openai/whisper-small", "whisper", "listen.check_model"), "cpu")
    [opinion] = checker.check([Speech(samples, "Hola, mundo.", "es")])
    """

    def __init__(self, model: Model, device: Device, *, threads: int = 1) -> None:
        self._name = model.name
        self._bands = read_json(model.folder, "config.json").get("num_mel_bins", 80)
        self._tokens = Tokens(model)
        self._judge = load_on(device, Judge, model, threads)

    def check(self, clips: Sequence[Speech]) -> list[Opinion]:
        """Of a clip without text, it tells only the language."""
        refusals = [self._refusal(clip) for clip in clips]
        questions = [self._question(clip) for clip, refusal in zip(clips, refusals, strict=True) if not refusal]
        opinions = iter(self._judge(questions))
        return [refusal or next(opinions) for refusal in refusals]

    def _refusal(self, clip: Speech) -> Opinion | None:
        stated = language_code(clip.language)
        if not stated or self._tokens.code_for(clip.language):
            return None
        name = language_name(stated)
        remedy = f"Name a model for {name} in listen.check_model or listen.ctc_model."
        return Opinion(unchecked=f"{self._name} does not know {name}. {remedy}")

    def _question(self, clip: Speech) -> Question:
        spans = _pieces(clip.samples)
        heard = spans[:1] if clip.text is None else spans
        windows = [Window(log_mel(_read(clip.samples, span), self._bands), span.stop - span.start) for span in heard]
        return Question(windows, clip.text, clip.language, {} if clip.text is None else text_languages(clip.text))


def _pieces(samples: Samples) -> list[slice]:
    """Spans that Whisper can take. Each but the last is at least half as long as it may be."""
    most, spans, start = SECONDS * RATE, [], 0
    while len(samples) - start > most:
        first = start + most // 2
        last = min(start + most, len(samples) - RATE)
        steps = _read(samples, slice(first, last - (last - first) % _STEP)).reshape(-1, _STEP)
        stop = first + int(np.square(steps).sum(axis=1).argmin()) * _STEP + _STEP // 2
        spans.append(slice(start, stop))
        start = stop
    return [*spans, slice(start, len(samples))]


def _read(samples: Samples, span: slice) -> Floats:
    return np.nan_to_num(np.asarray(samples[span], np.float32), posinf=0, neginf=0)
