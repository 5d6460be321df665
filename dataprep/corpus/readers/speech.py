"""From the rows of one file to clips: words are joined, and speakers are found where the layout says that they are."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

from msgspec.structs import replace

from dataprep.corpus.readers.rows import Said
from dataprep.corpus.records import Word, phrase_of
from dataprep.corpus.text.annotation import SPEAKER_TAG

WORD_TIERS = set("word words wrd wd token tokens".split())
UTTERANCE_TIERS = set(
    """utterance utterances utt sentence sentences phrase phrases text tx txt transcript transcription trans ort ortho
    orthography orthographic speech ipu turn turns""".split()
)
LONGEST_PHRASE = 30.0  # seconds
_EMPTY_NAMES = set("default tier annotation annotations label labels segment segments interval intervals".split())
_PLAIN_NAMES = WORD_TIERS | UTTERANCE_TIERS | _EMPTY_NAMES
_NAME_TAG = re.compile(r"\[([^\[\]]{1,40})\]:\s*|([^\W\d_][\w'’.-]{0,20}(?: [\w'’.-]{1,20}){0,2}):\s+")
_PUNCTUATION = re.compile(r"[.,;:!?…。，、；：！？।؟،]+")
_END_OF_SENTENCE = re.compile(r"(?!(?i:mrs?|ms|dr|prof|st|sra?|vs|(?:\w\.)*[^\W\d])\.$).*[.!?。！？।؟][\"”’»)]?")


def phrases(words: Iterable[Said], pause: float) -> list[Said]:
    """A clip ends with a speaker's turn, with a sentence, at a pause, and before it grows too long."""
    groups: list[list[Said]] = []
    open_groups: dict[tuple[str, str, int | None], list[Said]] = {}  # each channel and tier goes on by itself
    latest = None
    for word in words:
        if not word.clip.text:
            continue
        stream = word.key, word.tier, word.clip.channel
        is_mark = _PUNCTUATION.fullmatch(word.clip.text)
        group = open_groups.get(stream) or (latest if is_mark else None)
        if group and is_mark:
            group[-1] = replace(group[-1], clip=replace(group[-1].clip, text=f"{group[-1].clip.text}{word.clip.text}"))
        elif group and not _ends_before(group, word, pause):
            group.append(word)
        elif not is_mark:
            group = open_groups[stream] = [word]
            groups.append(group)
        latest = group
    return [_joined(group) for group in groups]


def _ends_before(group: list[Said], word: Said, pause: float) -> bool:
    timed = next((said.clip for said in reversed(group) if said.clip.start is not None), None)
    clip = word.clip
    if timed is None or clip.start is None:
        return False
    first = next(said.clip.start for said in group if said.clip.start is not None)
    if clip.speaker != timed.speaker or clip.start < first or _END_OF_SENTENCE.fullmatch(group[-1].clip.text or ""):
        return True
    return clip.start - (timed.end or clip.start) >= pause or (clip.end or clip.start) - first > LONGEST_PHRASE


def _joined(group: list[Said]) -> Said:
    words = [Word(said.clip.start, said.clip.end, said.clip.text or "") for said in group]
    first = next((said.clip for said in group if said.clip.start is not None), group[0].clip)
    like = replace(first, id="", warnings=max(said.clip.warnings for said in group), extra=None)
    return replace(group[0], clip=phrase_of(words, like), words=words)


def end_at_the_next(rows: list[Said]) -> None:
    for earlier, later in pairwise(rows):
        start, end, next_start = earlier.clip.start or 0, earlier.clip.end, later.clip.start or 0
        if earlier.key == later.key and start < next_start and (end is None or next_start < end):
            earlier.clip = replace(earlier.clip, end=next_start)


def speaker_in(tier: str) -> str | None:
    """What is left of a name such as `ana - words`."""
    rest = re.sub(r"[^\W\d_]+", lambda word: "" if word[0].lower() in _PLAIN_NAMES else word[0], tier).strip(
        " -_@:./()"
    )
    is_tier_number = rest.isdecimal() and re.fullmatch(r"[^\W\d_]+ ?\d+", tier)
    return None if is_tier_number else rest or None


def take_names(rows: list[Said]) -> None:
    """Take `[SPEAKER_00]:` and `Ana:` from the start of the text. `Note: it rains` is speech, unless it is a habit."""
    tags = [SPEAKER_TAG.match(row.clip.text or "") or _NAME_TAG.match(row.clip.text or "") for row in rows]
    names = [tag and (tag[1] or tag[2]) for tag in tags]
    counts = Counter(name for name in names if name and _is_written_as_a_name(name))
    is_habit = len(rows) > 1 and counts.total() * 2 > len(rows)
    for row, tag, name in zip(rows, tags, names, strict=True):
        if tag and name and (text := tag.string[tag.end() :]):
            # One `OK:` or `PS:` is a word. Speakers in capitals come in company, and start sentences.
            is_in_capitals = name.isupper() and not text.isupper() and counts.total() > 1
            is_in_capitals &= counts[name] > 1 or not text[0].islower()
            is_set_off = tag.re is SPEAKER_TAG or tag[1] or is_in_capitals
            if is_set_off or (name in counts and (is_habit or counts[name] > 2)):
                row.clip = replace(row.clip, text=text, speaker=name)


def _is_written_as_a_name(name: str) -> bool:
    words = name.split()
    if len(words) < 2 or SPEAKER_TAG.match(name + ":"):
        return bool(words)
    return not words[0][0].islower() and not words[-1][0].islower()
