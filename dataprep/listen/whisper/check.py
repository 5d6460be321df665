"""Judge a text with Whisper, in any language that it knows, and tell which language is spoken.

Whisper first writes what it hears. The text, in the same style, is then forced through its decoder. A passage is
wrong where it is both unlike what Whisper wrote and much less likely.
"""

import math
from itertools import accumulate

import numpy as np

from dataprep.listen.languages import heard_language, language_code, language_name, text_languages
from dataprep.listen.matching.mismatch import MISMATCH_LIMIT, allowance_for
from dataprep.listen.models import read_json
from dataprep.listen.records import RATE, Floats, Model, Opinion, Samples, Speech
from dataprep.listen.whisper.comparison import Passage, compare, divide
from dataprep.listen.whisper.decoding import Decoding, DecodingRequest, decode_started, load_network, log_softmax
from dataprep.listen.whisper.faults import NO_SPEECH, why_invented
from dataprep.listen.whisper.features import SECONDS, log_mel
from dataprep.listen.whisper.tokens import Tokens

VERSION = 2

_LEAST_GAP = 3.0  # added to each gap in log-likelihood, since Whisper finds it likely that a text stops early
_UNIT = 3.5  # puts the limit where it is for a CTC model
_TEXT_WEIGHT = 6.0  # the most log-odds that a text adds to its own language
_FULL_SECONDS = 2.0  # Whisper is too sure of the language of a shorter clip
_LANGUAGES_KEPT = 5
_STEP = RATE // 5  # a long clip is cut in the quietest stretch of this length


class WhisperChecker:
    """Holds a Whisper `model` on a `device`, `cpu` or `cuda`.

    checker = WhisperChecker(fetch_model("openai/whisper-small", "whisper", "listen.check_model"), "cpu")
    opinion = checker.check(Speech(samples, "Hola, mundo.", "es"))
    """

    def __init__(self, model: Model, device: str, *, threads: int = 1) -> None:
        self._name = model.name
        self._bands = read_json(model.folder, "config.json").get("num_mel_bins", 80)
        self._tokens = Tokens(model)
        self.network = load_network(model, device, threads)
        self._started: tuple[slice, Floats] | None = None

    def check(self, clip: Speech) -> Opinion:
        """Of a clip without text, it tells only the language."""
        stated = language_code(clip.language)
        if stated and not self._tokens.code_for(clip.language):
            name = language_name(stated)
            remedy = f"Name a model for {name} in listen.check_model or listen.ctc_model."
            return Opinion(unchecked=f"{self._name} does not know {name}. {remedy}")
        spans = _pieces(clip.samples)
        self._started = None
        self._start(clip.samples, spans[0])
        by_sound = self._languages(stated, seconds=len(clip.samples) / RATE)
        if clip.text is None:
            return Opinion(languages=_likeliest(by_sound, stated))

        of_text = text_languages(clip.text)
        by_both = {code: odds + _text_odds(of_text, code, stated) for code, odds in by_sound.items()}
        language = heard_language(by_both, stated)
        code = self._tokens.code_for(clip.language if language == stated else language) or "en"
        decodings = [self._decode(clip.samples, span, code) for span in spans]
        faults = [
            why_invented(one, (span.stop - span.start) / RATE) for one, span in zip(decodings, spans, strict=True)
        ]
        confidence = round(float(np.mean([one.log_probability for one in decodings])), 3)
        if set(faults) - {None, NO_SPEECH}:
            reason = f"{self._name} repeated itself, or wrote too much. A larger listen.check_model does that less."
            return Opinion(languages=_likeliest(by_both, stated), confidence=confidence, unchecked=reason)

        heard = ["" if fault else one.text for one, fault in zip(decodings, faults, strict=True)]
        mismatch = self._mismatch(clip, spans, heard, language, code)
        # A text that does not fit says nothing of the speech, unless the two agree.
        trusts_text = mismatch <= MISMATCH_LIMIT or heard_language(by_sound, None) == heard_language(by_both, None)
        languages = _likeliest(by_both if trusts_text else by_sound, stated) if any(heard) else {}
        return Opinion(" ".join(filter(None, heard)), mismatch, languages, confidence)

    def _start(self, samples: Samples, span: slice) -> Floats:
        """Run the encoder, which is most of the work, unless it has just heard this span."""
        if self._started is None or self._started[0] != span:
            self._started = span, log_mel(_read(samples, span), self._bands)
            self.network.start([self._started[1]])
        return self._started[1]

    def _languages(self, stated: str | None, seconds: float) -> dict[str, float]:
        """The log-odds of each. A model that was fine-tuned for one language can no longer tell."""
        tokens = self._tokens
        if tokens.stored:
            return {stated or tokens.iso_code(tokens.stored): 0.0}
        [logits] = self.network.read([tokens.start])
        weight = min(1, seconds / _FULL_SECONDS) ** 2
        odds = sorted((weight * float(logits[token]), code) for code, token in tokens.languages.items())
        return {language_code(tokens.iso_code(code)) or code: value for value, code in odds}

    def _decode(self, samples: Samples, span: slice, code: str) -> Decoding:
        most_tokens = self._tokens.most_for(span.stop - span.start)
        request = DecodingRequest(self._start(samples, span), code, most_tokens)
        return decode_started([request], self.network, self._tokens)[0]

    def _mismatch(self, clip: Speech, spans: list[slice], heard: list[str], language: str, code: str) -> float:
        """That of the worst passage, so that one wrong word stands out in a long clip too."""
        text = clip.text or ""
        texts = divide(text, heard, language) if len(spans) > 1 else [text]
        worst = 0.0
        for span, written, said in reversed(list(zip(spans, texts, heard, strict=True))):
            passages = compare(written, said, language)
            if any(passage.distance for passage in passages):
                self._start(clip.samples, span)
                worst = max(worst, self._worst(passages, code))
        return round(worst / _UNIT / allowance_for(len(text)), 2)

    def _worst(self, passages: list[Passage], code: str) -> float:
        written, heard, distances = zip(*passages, strict=True)
        gaps = self._costs(written, code) - self._costs(heard, code)
        differing = np.flatnonzero(distances)
        # A wrong word also makes the words after it less likely, so they count for it.
        gaps = np.add.reduceat(gaps, differing) + _LEAST_GAP
        return math.sqrt(max(0, (gaps * np.array(distances)[differing]).max()))

    def _costs(self, passages: tuple[str, ...], code: str) -> Floats:
        """The negative log-likelihood of each passage of a text, and then of its end."""
        text = "".join(passages)
        tokens, ends = self._tokens.encode(text)
        tokens = [*tokens, self._tokens.end][: self._tokens.most]
        prompt = [self._tokens.start, *self._tokens.prompt(code)]
        likelihoods = log_softmax(self.network.read(prompt + tokens[:-1])[len(prompt) - 1 :])
        owners = np.searchsorted(list(accumulate(map(len, passages))), [*ends, len(text) + 1][: len(tokens)])
        costs = np.bincount(owners, -likelihoods[np.arange(len(tokens)), tokens], len(passages) + 1)
        return costs.astype(np.float32)


def _text_odds(of_text: dict[str, float], code: str, stated: str | None) -> float:
    likelihood = of_text.get(code, float(code == stated))  # not every language can be told from its text
    return math.log(max(likelihood, math.exp(-_TEXT_WEIGHT)))


def _likeliest(odds: dict[str, float], stated: str | None) -> dict[str, float]:
    codes = sorted(odds, key=lambda code: -odds[code])
    kept = [code for place, code in enumerate(codes) if place < _LANGUAGES_KEPT or code == stated]
    return {code: round(odds[code] - odds[codes[0]], 2) for code in kept}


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
