"""From what a screen showed to what was said: each line once, without markup, and with its speaker."""

import html
import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from dataprep.corpus.readers.timed.cues import Cue, TimedText
from dataprep.corpus.text.annotation import SPEAKER_TAG

_VOICE = re.compile(r"<v(?:\.[^\s<>]*+)?\s++([^<>]++)>")
_RUBY_READING = re.compile(r"<(r[tp])(?:[.\s][^<>]*+)?>(?:[^<]|<(?!/?r))*+(?:</\1>)?", re.IGNORECASE)
_MARKUP = re.compile(r"</?(?:[ibucsv]|font|lang|ruby|rb|rtc|span)(?:[.\s][^<>]*+)?>|<[\d:.]++>|\{\\[^{}]*+\}", re.I)
_SIGN_OF_MARKUP = re.compile(r"[<>{&\[]")
_TURN_MARK = re.compile(r"^>>+\s*|\s?\[SPEAKER_TURN\]")
_NAME_TAG = re.compile(r"\[([^\[\]]{1,40})\]:\s*|([^\W\d_][\w'’.-]{0,20}(?: [\w'’.-]{1,20}){0,2}):\s+")
_FLASH_SECONDS = 0.05  # a rolling caption shows the finished line once more, for a moment
_TOUCHING_SECONDS = 0.05
_LONGEST_SCROLL = 10  # seconds between two captions, after which the screen has been cleared


@dataclass
class Caption:
    line: int
    start: float | None  # None where the time cannot be read
    end: float | None
    lines: list[str]
    speaker: str | None = None
    markup: str = ""  # the lines as they were written, if they had any

    @property
    def seconds(self) -> float:
        return 0.0 if self.start is None or self.end is None else self.end - self.start


def spoken_cues(captions: list[Caption]) -> TimedText:
    for caption in captions:
        _remove_markup(caption)
    timed = TimedText(clock="container")
    good = []
    for caption in captions:
        if caption.seconds <= 0:
            timed.add(None, None, " ".join(caption.lines), line=caption.line)
        elif caption.lines:
            good.append(caption)
    good = _without_repeated_lines(_with_growing_joined(_with_highlights_joined(good)))
    for caption in good:
        timed.add(caption.start, caption.end, " ".join(caption.lines), line=caption.line, speaker=caption.speaker)
    timed.cues = with_speakers_from_tags(_ended_by_the_next(timed.cues))
    return timed


def _remove_markup(caption: Caption) -> None:
    text = "\n".join(caption.lines)
    if not _SIGN_OF_MARKUP.search(text) and all(caption.lines):
        return
    if "<" in text or "{" in text:
        caption.markup = text
        voices = {html.unescape(voice.strip()) for voice in _VOICE.findall(text)}
        if len(voices) == 1:
            caption.speaker = voices.pop()
        text = re.sub(r"(?i)<br ?/?>", "\n", text)
        text = _MARKUP.sub("", _RUBY_READING.sub("", text))
    # Only whole references: html.unescape would make `R&copy` into `R©`.
    text = re.sub(r"&#?\w{1,10};", lambda reference: html.unescape(reference[0]), text)
    lines = (_TURN_MARK.sub("", line.strip()) for line in text.split("\n"))
    caption.lines = [line for line in lines if line]


def _with_highlights_joined(captions: list[Caption]) -> list[Caption]:
    """Karaoke shows a sentence once for each word. The markup moves on, which tells it from a repeated sentence."""
    joined = captions[:1]
    for earlier, caption in pairwise(captions):
        is_same = caption.lines == earlier.lines and caption.speaker == earlier.speaker
        if is_same and _highlight_moves(earlier, caption):
            joined[-1].end = caption.end
        else:
            joined.append(caption)
    return joined


def _highlight_moves(earlier: Caption, later: Caption) -> bool:
    has_highlight = re.search(r"<(u|b|font|c)\b", earlier.markup + later.markup) and not _is_rolling(earlier)
    return bool(has_highlight) and earlier.markup != later.markup and _gap(earlier, later) < 1


def _is_rolling(caption: Caption) -> bool:
    """YouTube's automatic captions time each word."""
    return "><c>" in caption.markup


def _gap(earlier: Caption, later: Caption) -> float:
    return abs((later.start or 0) - (earlier.end or 0))


def _with_growing_joined(captions: list[Caption]) -> list[Caption]:
    """Live captions may show a line again with each word that is added."""
    grows = [
        later.lines[-1].startswith(earlier.lines[-1] + " ")
        and later.lines[:-1] == earlier.lines[:-1]
        and _gap(earlier, later) < _TOUCHING_SECONDS
        for earlier, later in pairwise(captions)
    ]
    if sum(grows) < 2 or sum(grows) * 2 < len(grows):
        return captions
    joined = captions[:1]
    for caption, has_grown in zip(captions[1:], grows, strict=True):
        if has_grown:
            joined[-1].end, joined[-1].lines = caption.end, caption.lines
        else:
            joined.append(caption)
    return joined


def _without_repeated_lines(captions: list[Caption]) -> list[Caption]:
    """A rolling caption starts with the lines that the one before it ended with."""
    repeats = [_repeated_lines(earlier, later) for earlier, later in pairwise(captions)]
    later_ones = list(zip(captions[1:], repeats, strict=True))
    scrolled = sum(0 < repeated < len(caption.lines) for caption, repeated in later_ones)
    has_flashes = any(repeated and caption.seconds < _FLASH_SECONDS for caption, repeated in later_ones)
    is_mostly_scrolled = scrolled > 0 and scrolled * 2 >= len(repeats)
    if not (has_flashes or is_mostly_scrolled or any(map(_is_rolling, captions))):
        return captions
    for caption, repeated in later_ones:
        caption.lines = caption.lines[repeated:]
    return captions


def _repeated_lines(earlier: Caption, later: Caption) -> int:
    if later.lines[0] not in earlier.lines:
        return 0
    if _gap(earlier, later) > _LONGEST_SCROLL and not _is_rolling(later):
        return 0
    most = min(len(earlier.lines), len(later.lines), 4)
    return next((count for count in range(most, 0, -1) if earlier.lines[-count:] == later.lines[:count]), 0)


def _ended_by_the_next(cues: list[Cue]) -> list[Cue]:
    """Where two lines share the screen, each stays until the one after next begins. Its speech ends sooner."""
    triples = list(zip(cues, cues[1:], cues[2:], strict=False))
    lingering = sum(
        first.start < second.start < first.end and abs(first.end - third.start) < _TOUCHING_SECONDS
        for first, second, third in triples
    )
    if lingering * 2 < len(triples) or not lingering or len({cue.speaker for cue in cues}) > 1:
        return cues
    ended = [
        cue._replace(end=later.start) if cue.start < later.start < cue.end else cue for cue, later in pairwise(cues)
    ]
    return [*ended, cues[-1]]


def with_speakers_from_tags(cues: list[Cue]) -> list[Cue]:
    """Take `[SPEAKER_00]:` and `Ana:` from the start of the text. `Note: it rains` is speech, unless it is a habit."""
    if not any(":" in cue.text or cue.text[0] in "[(" for cue in cues):
        return cues
    tags = [SPEAKER_TAG.match(cue.text) or _NAME_TAG.match(cue.text) for cue in cues]
    names = [tag and (tag[1] or tag[2]) for tag in tags]
    counts = Counter(name for name in names if name and (SPEAKER_TAG.match(name + ":") or _is_written_as_a_name(name)))
    is_habit = len(cues) > 1 and counts.total() * 2 > len(cues)
    tagged = []
    for cue, tag, name in zip(cues, tags, names, strict=True):
        if tag and name and (text := cue.text[tag.end() :]):
            # One `OK:` or `PS:` is a word. Speakers in capitals come in company, and start sentences.
            is_in_capitals = name.isupper() and not text.isupper() and counts.total() > 1
            is_in_capitals &= counts[name] > 1 or is_habit or not text[0].islower()
            is_set_off = tag.re is SPEAKER_TAG or tag[1] or is_in_capitals
            if is_set_off or (name in counts and (is_habit or counts[name] > 2)):
                cue = cue._replace(text=text, speaker=name)
        tagged.append(cue)
    return tagged


def _is_written_as_a_name(name: str) -> bool:
    words = name.split()
    return not words[0][0].islower() and not words[-1][0].islower() if len(words) > 1 else bool(words)
