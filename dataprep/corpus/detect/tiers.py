"""Choose the tiers that hold utterances, among those of words, phones, translations and notes."""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from msgspec.structs import replace

from dataprep.corpus.context import CorpusFile
from dataprep.corpus.layout import Layout
from dataprep.corpus.readers.claims import FileReader
from dataprep.corpus.readers.speech import LONGEST_PHRASE, UTTERANCE_TIERS, WORD_TIERS
from dataprep.corpus.records import Doubt
from dataprep.corpus.text.evidence import (
    CLASS_NAMES,
    PHONES,
    are_class_names,
    are_phones,
    are_phones_after_silence,
    doubt_about,
    unspaced_letters,
)

_PHONE_NAMES = set("phone phones phoneme phonemes phonetic phon phn mau kan ipa syllable syllables syll".split())
_OTHER_NAMES = set(
    """translation translations ft fte gloss glosses gls ge mb ps pos ref note notes comment comments remark remarks
    event events noise noises emotion gesture gestures gaze tone tones prosody silences vad language topic""".split()
)
_LONGEST_PHONE = 0.13  # seconds, for the median
_LONGEST_ALIGNED_WORD = 0.45
_PAUSE = 0.3


class _Label(NamedTuple):
    start: float
    end: float
    text: str


@dataclass
class _Tier:
    name: str
    speaker: str | None
    cues: list[_Label] = field(default_factory=list)

    @property
    def name_words(self) -> set[str]:
        return set(re.findall(r"[^\W\d_]+", self.name.lower()))


def with_chosen_tiers(file: CorpusFile, layouts: list[Layout]) -> list[Layout]:
    """So that they read the utterances of all speakers. Without any, they join the words."""
    tiers: dict[str, _Tier] = {}
    for row in (row for layout in layouts for row in FileReader(file, layout).said()):
        clip = row.clip
        if clip.text and clip.start is not None and clip.end is not None:
            tier = tiers.setdefault(row.tier, _Tier(row.tier, clip.speaker))
            tier.cues.append(_Label(clip.start, clip.end, clip.text))
    speech = [tier for tier in tiers.values() if not tier.name_words & _OTHER_NAMES and not _doubt_about_labels(tier)]
    utterances = [tier for tier in speech if not _are_running_words(tier)]
    chosen = _without_copies(utterances or speech)
    if tiers and not chosen:
        doubt = next(filter(None, map(_doubt_about_labels, tiers.values())), Doubt("notes or translations"))
        file.context.findings.doubt(file.name, doubt, example="", kept=False)
        return []
    layouts = [replace(layout, remove=[*layout.remove, "silences"]) for layout in layouts]
    if chosen and not utterances:  # a short recording is not cut at its pauses
        is_short = all(tier.cues[-1].end - tier.cues[0].start <= LONGEST_PHRASE for tier in chosen)
        pause = LONGEST_PHRASE if is_short else _PAUSE
        layouts = [replace(layout, words=True, pause=pause, rank=None) for layout in layouts]
    others = sorted({_pattern_for(tier, chosen) for tier in tiers.values() if tier not in chosen})
    return [replace(layout, skip={"tier": "|".join(others)}) for layout in layouts] if others else layouts


def _pattern_for(tier: _Tier, chosen: list[_Tier]) -> str:
    """One for `ana - phones` and `bo - phones`, so that all the files of a corpus have one layout."""
    for word in sorted(tier.name_words & (_PHONE_NAMES | _OTHER_NAMES | WORD_TIERS)):
        if word in tier.name and not any(word in other.name for other in chosen):
            return f".*{word}.*"
    return re.escape(tier.name)


def _are_running_words(tier: _Tier) -> bool:
    cues = tier.cues
    if not _are_single_words(cues):
        return False
    # Commands that were labelled one by one have pauses between them, or are longer.
    touching = sum(later.start - earlier.end < 0.02 for earlier, later in pairwise(cues))
    is_running_speech = len(cues) > 2 and touching * 2 >= len(cues) and _median_seconds(cues) < _LONGEST_ALIGNED_WORD
    return is_running_speech or bool(tier.name_words & WORD_TIERS)


def _doubt_about_labels(tier: _Tier) -> Doubt | None:
    cues = tier.cues
    texts = [cue.text for cue in cues[:200]]
    if tier.name_words & _PHONE_NAMES and tier.name != tier.name.title():  # Kan may be a person
        return PHONES
    if _are_single_words(cues):
        are_brief = len(cues) > 2 and _median_seconds(cues) < _LONGEST_PHONE and median(map(len, texts)) <= 2
        look_so = are_phones(texts) or are_phones_after_silence(texts) or tier.name_words & _PHONE_NAMES
        if look_so or (are_brief and not unspaced_letters("".join(texts))):
            return PHONES
    if are_class_names(texts) or set(texts) <= {"speech", "sounding", "silent"}:
        return CLASS_NAMES
    doubts = [doubt_about(text) for text in texts[:20]]
    return doubts[0] if all(doubt and (doubt.is_certain or doubt == CLASS_NAMES) for doubt in doubts) else None


def _are_single_words(cues: list[_Label]) -> bool:
    longer = sum(" " in cue.text or (len(cue.text) > 4 and unspaced_letters(cue.text) > 0) for cue in cues)
    return longer * 10 < len(cues)


def _median_seconds(cues: list[_Label]) -> float:
    return median(cue.end - cue.start for cue in cues)


def _without_copies(tiers: list[_Tier]) -> list[_Tier]:
    """A tier with the same times as a transcript is a translation of it, or a comment on it."""
    kept: list[_Tier] = []
    for tier in sorted(tiers, key=lambda tier: not tier.name_words & UTTERANCE_TIERS):
        rivals = [other for other in kept if other.speaker in (None, tier.speaker)]
        if not any(_spans(tier) <= _spans(other) for other in rivals):
            kept.append(tier)
    return kept


def _spans(tier: _Tier) -> set[tuple[float, float]]:
    return {(cue.start, cue.end) for cue in tier.cues}
