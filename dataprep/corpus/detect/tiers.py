"""Choose the tiers that hold utterances, among those of words, phones, translations and notes."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import pairwise
from statistics import median

from dataprep.corpus.readers.timed.cues import Cue, TimedText
from dataprep.corpus.records import Doubt
from dataprep.corpus.text.evidence import (
    CLASS_NAMES,
    PHONES,
    SILENCES,
    are_class_names,
    are_phones,
    doubt_about,
    unspaced_letters,
)

_PHONE_NAMES = set("phone phones phoneme phonemes phonetic phon phn mau kan ipa syllable syllables syll".split())
_WORD_NAMES = set("word words wrd wd token tokens".split())
_UTTERANCE_NAMES = set(
    """utterance utterances utt sentence sentences phrase phrases text tx txt transcript transcription trans ort ortho
    orthography orthographic speech ipu turn turns""".split()
)
_EMPTY_NAMES = set("default tier annotation annotations label labels segment segments interval intervals".split())
_OTHER_NAMES = set(
    """translation translations ft fte gloss glosses gls ge mb ps pos ref note notes comment comments remark remarks
    event events noise noises emotion gesture gestures gaze tone tones prosody silences vad language topic""".split()
)
_LONGEST_PHONE = 0.13  # seconds, for the median
_LONGEST_ALIGNED_WORD = 0.45
_LONGEST_PHRASE = 30.0
_PAUSE = 0.3


class _Level(Enum):
    UTTERANCES = auto()
    WORDS = auto()
    OTHER = auto()


@dataclass
class Tier:
    name: str = ""
    participant: str | None = None
    timed: TimedText = field(default_factory=TimedText)

    @property
    def name_words(self) -> set[str]:
        return set(re.findall(r"[^\W\d_]+", self.name.lower()))

    @property
    def speaker(self) -> str | None:
        """The participant, or what is left of a name such as `ana - words`."""
        if self.participant:
            return self.participant
        plain = _UTTERANCE_NAMES | _WORD_NAMES | _EMPTY_NAMES
        rest = re.sub(r"[^\W\d_]+", lambda word: "" if word[0].lower() in plain else word[0], self.name)
        rest = rest.strip(" -_@:./()")
        is_tier_number = rest.isdecimal() and re.fullmatch(r"[^\W\d_]+ ?\d+", self.name)
        return None if is_tier_number else rest or None


def choose_tiers(tiers: list[Tier]) -> TimedText:
    """The utterances of all speakers. Without any, the words are joined into phrases."""
    levels = [_level(tier) for tier in tiers]
    utterances = [tier for tier, level in zip(tiers, levels, strict=True) if level == _Level.UTTERANCES]
    words = [tier for tier, level in zip(tiers, levels, strict=True) if level == _Level.WORDS]
    has_utterances = any(tier.timed.cues for tier in utterances)
    chosen = TimedText(is_alignment=bool(words) and not has_utterances)
    for tier in _without_copies(words if chosen.is_alignment else utterances):
        cues = [cue for cue in tier.timed.cues if cue.text.lower() not in SILENCES]
        if chosen.is_alignment:
            cues = _phrases(cues)
        chosen.cues += [cue._replace(speaker=cue.speaker or tier.speaker) for cue in cues]
        chosen.bad += tier.timed.bad
    chosen.cues.sort(key=lambda cue: cue.start)
    if not chosen.cues and any(tier.timed.cues for tier in tiers):
        chosen.not_speech = next(filter(None, map(_doubt_about_labels, tiers)), Doubt("notes or translations"))
    return chosen


def _level(tier: Tier) -> _Level:
    names = tier.name_words
    cues = tier.timed.cues
    if names & _OTHER_NAMES or _doubt_about_labels(tier):
        return _Level.OTHER
    if not cues or not _are_single_words(cues):
        return _Level.UTTERANCES
    if names & _WORD_NAMES:
        return _Level.WORDS
    # Commands that were labelled one by one have pauses between them, or are longer.
    touching = sum(later.start - earlier.end < 0.02 for earlier, later in pairwise(cues))
    is_running_speech = len(cues) > 2 and touching * 2 >= len(cues) and _median_seconds(cues) < _LONGEST_ALIGNED_WORD
    return _Level.WORDS if is_running_speech else _Level.UTTERANCES


def _doubt_about_labels(tier: Tier) -> Doubt | None:
    cues = tier.timed.cues
    texts = [cue.text for cue in cues[:200]]
    if tier.name_words & _PHONE_NAMES and tier.name != tier.name.title():  # Kan may be a person
        return PHONES
    if not cues:
        return None
    if _are_single_words(cues):
        are_brief = len(cues) > 2 and _median_seconds(cues) < _LONGEST_PHONE and median(map(len, texts)) <= 2
        if are_phones(texts) or (are_brief and not unspaced_letters("".join(texts))) or tier.name_words & _PHONE_NAMES:
            return PHONES
    if are_class_names(texts) or set(texts) <= {"speech", "sounding", "silent"}:
        return CLASS_NAMES
    doubts = [doubt_about(text) for text in texts[:20]]
    return doubts[0] if all(doubt and (doubt.is_certain or doubt == CLASS_NAMES) for doubt in doubts) else None


def _are_single_words(cues: list[Cue]) -> bool:
    longer = sum(" " in cue.text or (len(cue.text) > 4 and unspaced_letters(cue.text) > 0) for cue in cues)
    return longer * 10 < len(cues)


def _median_seconds(cues: list[Cue]) -> float:
    return median(cue.end - cue.start for cue in cues)


def _without_copies(tiers: list[Tier]) -> list[Tier]:
    """A tier with the same times as a transcript is a translation of it, or a comment on it."""
    kept: list[Tier] = []
    for tier in sorted(tiers, key=lambda tier: not tier.name_words & _UTTERANCE_NAMES):
        rivals = [other for other in kept if other.speaker in (None, tier.speaker)]
        if not tier.timed.cues or not any(_spans(tier) <= _spans(other) for other in rivals):
            kept.append(tier)
    return kept


def _spans(tier: Tier) -> set[tuple[float, float]]:
    return {(cue.start, cue.end) for cue in tier.timed.cues}


def _phrases(words: list[Cue]) -> list[Cue]:
    """A short recording is one phrase. A long one is cut at its pauses, and where a phrase grows too long."""
    is_short = bool(words) and words[-1].end - words[0].start <= _LONGEST_PHRASE
    groups = [[word] for word in words[:1]]
    for earlier, word in pairwise(words):
        is_break = word.start - earlier.end >= _PAUSE or word.end - groups[-1][0].start > _LONGEST_PHRASE
        is_new_voice = (word.speaker, word.channel) != (earlier.speaker, earlier.channel)
        if is_new_voice or (is_break and not is_short):
            groups.append([word])
        else:
            groups[-1].append(word)
    return [
        group[0]._replace(end=max(word.end for word in group), text=" ".join(word.text for word in group))
        for group in groups
    ]
