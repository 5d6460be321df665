"""How well a text fits what Whisper hears.

Whisper first writes what it hears. The text, in the same style, is then forced through its decoder. A passage is
wrong where it is both unlike what Whisper wrote and much less likely.
"""

import math
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from dataprep.execution.networks import Network
from dataprep.listen.languages import heard_language, language_code
from dataprep.listen.matching.mismatch import MISMATCH_LIMIT, allowance_for
from dataprep.listen.records import RATE, Floats, Model, Opinion
from dataprep.listen.whisper.comparison import Passage, compare, divide
from dataprep.listen.whisper.decoding import Decoding, Encoding, decode, load_network
from dataprep.listen.whisper.faults import NO_SPEECH, why_invented
from dataprep.listen.whisper.features import with_silence
from dataprep.listen.whisper.odds import likeliest, odds_by_sound
from dataprep.listen.whisper.tokens import Tokens

_LEAST_GAP = 3.0  # added to each gap in log-likelihood, since Whisper finds it likely that a text stops early
_UNIT = 3.5  # puts the limit where it is for a CTC model
_UNCLEAR = (2.5, 10.0)  # the mismatches that a short window gives to right and to wrong texts alike
_TEXT_WEIGHT = 6.0  # the most log-odds that a text adds to its own language


class Window(NamedTuple):
    features: Floats
    samples: int


class Question(NamedTuple):
    windows: list[Window]
    text: str | None  # None asks for the language alone
    language: str | None
    text_languages: dict[str, float]


@dataclass
class _Case:
    """A question, and what has been found out so far."""

    question: Question
    stated: str | None
    by_sound: dict[str, float]
    by_both: dict[str, float]  # the sound and the text
    language: str
    code: str  # Whisper's for that language
    encodings: list[Encoding] = field(default_factory=list)
    decodings: list[Decoding] = field(default_factory=list)
    heard: list[str] = field(default_factory=list)
    is_invented: bool = False
    worst: float = 0.0  # passage, so that one wrong word stands out in a long clip too


class _Dispute(NamedTuple):
    """A window whose text is not what was heard."""

    case: _Case
    encoding: Encoding
    passages: list[Passage]


class _Forced(NamedTuple):
    """One side of a dispute."""

    tokens: list[int]  # with the prompt and the end
    owners: list[int]  # the passage of each token after the prompt
    passages: int

    def costs(self, likelihoods: Floats) -> Floats:
        """The negative log-likelihood of each passage, and then of the end."""
        return np.bincount(self.owners, -likelihoods[-len(self.owners) :], self.passages + 1).astype(np.float32)


class Judge(Network[Question, Opinion]):
    def __init__(self, model: Model, threads: int, device: str) -> None:
        self._name = model.name
        self._tokens = Tokens(model)
        self._network = load_network(model, self._tokens, [], threads, device)
        self.batch_size = self.room = self._network.batch_size

    def size_of(self, one: Question) -> int:
        return len(one.windows)

    def run(self, batch: list[Question]) -> list[Opinion]:
        """A short window settles the clear cases, and a whole one the others."""
        opinions = self._judge(batch)
        for row, question in enumerate(batch):
            if not _is_clear(opinions[row]) and any(self._network.shortens(one.features) for one in question.windows):
                whole = [Window(with_silence(features), samples) for features, samples in question.windows]
                [opinions[row]] = self._judge([question._replace(windows=whole)])
        return opinions

    def _judge(self, batch: list[Question]) -> list[Opinion]:
        cases: list[_Case] = []
        for windows in zip(*(question.windows for question in batch), strict=True):
            encodings = self._network.encode([window.features for window in windows])
            openings = self._network.start(encodings)
            cases = cases or list(map(self._open_case, batch, openings))
            most = [
                1 if question.text is None else self._tokens.most_for(window.samples)
                for question, window in zip(batch, windows, strict=True)
            ]
            decodings = decode(self._network, self._tokens, openings, codes=[case.code for case in cases], most=most)
            for case, window, encoding, decoding in zip(cases, windows, encodings, decodings, strict=True):
                fault = why_invented(decoding, window.samples / RATE)
                case.encodings.append(encoding)
                case.decodings.append(decoding)
                case.heard.append("" if fault else decoding.text)
                case.is_invented |= fault not in (None, NO_SPEECH)
        self._settle([dispute for case in cases for dispute in _disputes(case)])
        return [self._opinion(case) for case in cases]

    def _open_case(self, question: Question, opening: Floats) -> _Case:
        stated = language_code(question.language)
        by_sound = odds_by_sound(opening, self._tokens, stated, question.windows[0].samples / RATE)
        by_both = {code: odds + _text_odds(question.text_languages, code, stated) for code, odds in by_sound.items()}
        language = heard_language(by_both, stated)
        code = self._tokens.code_for(question.language if language == stated else language) or "en"
        return _Case(question, stated, by_sound, by_both, language, code)

    def _settle(self, disputes: list[_Dispute]) -> None:
        """Force both sides of each through the decoder."""
        sides = []
        for case, _, passages in disputes:
            written, heard, _ = zip(*passages, strict=True)
            sides += [self._forced(written, case.code), self._forced(heard, case.code)]
        encodings = [dispute.encoding for dispute in disputes for _ in range(2)]
        likelihoods = self._network.likelihoods(encodings, [side.tokens for side in sides]) if sides else []
        costs = list(map(_Forced.costs, sides, likelihoods))
        for (case, _, passages), of_written, of_heard in zip(disputes, costs[::2], costs[1::2], strict=True):
            distances = np.array([passage.distance for passage in passages])
            differing = np.flatnonzero(distances)
            # A wrong word also makes the words after it less likely, so they count for it.
            gaps = np.add.reduceat(of_written - of_heard, differing) + _LEAST_GAP
            case.worst = max(case.worst, math.sqrt(max(0, (gaps * distances[differing]).max())))

    def _forced(self, passages: tuple[str, ...], code: str) -> _Forced:
        text = "".join(passages)
        tokens, ends = self._tokens.encode(text)
        tokens = [*tokens, self._tokens.end][: self._tokens.most]
        owners = np.searchsorted(list(accumulate(map(len, passages))), [*ends, len(text) + 1][: len(tokens)])
        return _Forced([self._tokens.start, *self._tokens.prompt(code), *tokens], owners.tolist(), len(passages))

    def _opinion(self, case: _Case) -> Opinion:
        text, stated = case.question.text, case.stated
        if text is None:
            return Opinion(languages=likeliest(case.by_sound, stated))
        confidence = round(float(np.mean([one.log_probability for one in case.decodings])), 3)
        if case.is_invented:
            reason = f"{self._name} repeated itself, or wrote too much. A larger listen.check_model does that less."
            return Opinion(languages=likeliest(case.by_both, stated), confidence=confidence, unchecked=reason)
        mismatch = round(case.worst / _UNIT / allowance_for(len(text)), 2)
        # A text that does not fit says nothing of the speech, unless the two agree.
        do_agree = heard_language(case.by_sound, None) == heard_language(case.by_both, None)
        odds = case.by_both if mismatch <= MISMATCH_LIMIT or do_agree else case.by_sound
        languages = likeliest(odds, stated) if any(case.heard) else {}
        return Opinion(" ".join(filter(None, case.heard)), mismatch, languages, confidence)


def _is_clear(opinion: Opinion) -> bool:
    low, high = _UNCLEAR
    return not opinion.unchecked and not low < (opinion.mismatch or 0) < high


def _disputes(case: _Case) -> list[_Dispute]:
    text = case.question.text
    if text is None or case.is_invented:
        return []
    texts = divide(text, case.heard, case.language) if len(case.heard) > 1 else [text]
    compared = (compare(written, heard, case.language) for written, heard in zip(texts, case.heard, strict=True))
    return [
        _Dispute(case, encoding, passages)
        for encoding, passages in zip(case.encodings, compared, strict=True)
        if any(passage.distance for passage in passages)
    ]


def _text_odds(of_text: dict[str, float], code: str, stated: str | None) -> float:
    likelihood = of_text.get(code, float(code == stated))  # not every language can be told from its text
    return math.log(max(likelihood, math.exp(-_TEXT_WEIGHT)))
