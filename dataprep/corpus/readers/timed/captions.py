"""From what a screen showed to what was said: each line once, without markup, and with its speaker."""

import html
import re
from dataclasses import dataclass
from itertools import pairwise

from dataprep.corpus.readers.timed.cues import Cue

_VOICE = re.compile(r"<v(?:\.[^\s<>]*+)?\s++([^<>]++)>")
_RUBY_READING = re.compile(r"<(r[tp])(?:[.\s][^<>]*+)?>(?:[^<]|<(?!/?r))*+(?:</\1>)?", re.IGNORECASE)
_MARKUP = re.compile(r"</?(?:[ibucsv]|font|lang|ruby|rb|rtc|span)(?:[.\s][^<>]*+)?>|<[\d:.]++>|\{\\[^{}]*+\}", re.I)
_SIGN_OF_MARKUP = re.compile(r"[<>{&\[]")
_TURN_MARK = re.compile(r"^>>+\s*|\s?\[SPEAKER_TURN\]")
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


def spoken_cues(captions: list[Caption], remove_repeats: bool) -> list[Cue]:
    for caption in captions:
        _remove_markup(caption)
    bad = [caption for caption in captions if caption.seconds <= 0]
    good = [caption for caption in captions if caption.seconds > 0 and caption.lines]
    if remove_repeats:
        good = _without_repeated_lines(_with_growing_joined(_with_highlights_joined(good)))
        _end_lingering([caption for caption in good if caption.lines])
    return [Cue(one.line, one.start, one.end, " ".join(one.lines), one.speaker) for one in bad + good if one.lines]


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


def _end_lingering(captions: list[Caption]) -> None:
    """Where two lines share the screen, each stays until the one after next begins. Its speech ends sooner."""
    spans = [(caption.start or 0, caption.end or 0) for caption in captions]
    triples = list(zip(spans, spans[1:], spans[2:], strict=False))
    lingering = sum(
        start < second[0] < end and abs(end - third[0]) < _TOUCHING_SECONDS for (start, end), second, third in triples
    )
    if lingering and lingering * 2 >= len(triples) and len({caption.speaker for caption in captions}) == 1:
        for caption, ((start, end), (next_start, _)) in zip(captions, pairwise(spans), strict=False):
            if start < next_start < end:
                caption.end = next_start
