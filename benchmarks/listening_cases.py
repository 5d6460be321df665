"""Cases with known answers, made from a corpus of rightly transcribed clips, and their scores."""

import json
import random
import re
import textwrap
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

import dataprep

RATE = 16000
_TOLERANCE = 0.03  # seconds by which a clip's edge may miss
_SHORTEST_SENTENCE = 0.5


class Utterance(NamedTuple):
    samples: np.ndarray
    text: str


class Reading(NamedTuple):
    """Where an utterance is audible in the book."""

    start: float
    end: float
    text: str
    is_in_script: bool


def words(text: str) -> list[str]:
    return re.sub(r"[\W_]+", " ", text.lower().replace("'", "")).split()


def manifest(prepared: Path) -> list[dict]:
    return [json.loads(line) for line in (prepared / "manifest.jsonl").read_bytes().splitlines()]


def read_utterances(data: Path, scratch: Path, most: int) -> list[Utterance]:
    """Clips of five words or more whose text has no digits or notes, so that their words can be compared."""
    dataprep.prepare(data, scratch)
    rows = [row for row in manifest(scratch) if len(words(row["raw_text"] or "")) >= 5 and row["duration"] <= 20]
    plain = [row for row in rows if not re.search(r"[\d\[(<*#]", row["raw_text"])][:most]
    return [Utterance(soundfile.read(scratch / row["audio_filepath"])[0], row["raw_text"]) for row in plain]


def write_clips(folder: Path, utterances: list[Utterance], texts: list[str] | None = None) -> Path:
    folder.mkdir()
    for number, utterance in enumerate(utterances):
        soundfile.write(folder / f"{number:05}.wav", utterance.samples, RATE)
        if texts:
            (folder / f"{number:05}.txt").write_text(texts[number])
    return folder


def with_mistakes(utterances: list[Utterance], chance: random.Random) -> list[str]:
    """Their texts, of which every fifth has one of four mistakes."""
    texts = [utterance.text for utterance in utterances]
    vocabulary = sorted({word for text in texts for word in words(text) if len(word) > 4})
    for turn, number in enumerate(chance.sample(range(len(texts)), len(texts) // 5)):
        right = texts[number].split()
        strangers = [word for word in vocabulary if word not in words(texts[number])]
        longest = right.index(max(right, key=len))
        mistakes = [
            chance.choice([other.text for other in utterances if words(other.text) != words(texts[number])]).split(),
            right[:-2],
            right + chance.sample(strangers, 2),
            [*right[:longest], chance.choice(strangers), *right[longest + 1 :]],
        ]
        texts[number] = " ".join(mistakes[turn % len(mistakes)])
    return texts


def write_book(folder: Path, utterances: list[Utterance], chance: random.Random) -> tuple[list[Reading], list[str]]:
    """One recording and its script. Of every twenty utterances, one is only in each."""
    folder.mkdir()
    readings, script = [], []
    noise = np.random.default_rng(0)
    with soundfile.SoundFile(folder / "book.flac", "w", RATE, 1) as book:
        for number, (samples, text) in enumerate(utterances):
            is_spoken, is_in_script = number % 20 != 0, number % 20 != 9
            if is_in_script:
                script.append(text if text.endswith(("?", "!")) else text.rstrip(".,;: ") + ".")
            if is_spoken:
                paused = np.pad(0.7 * samples, (round(chance.uniform(0.25, 1) * RATE), 0))
                audible = (book.frames + np.flatnonzero(np.abs(paused) > 0.03 * np.abs(paused).max())) / RATE
                readings.append(Reading(audible[0], audible[-1], text, is_in_script))
                book.write(paused + noise.normal(0, 5e-4, len(paused)))
        book.write(noise.normal(0, 5e-4, RATE))
    (folder / "book.txt").write_text(textwrap.fill(" ".join(script), 70, break_on_hyphens=False))
    return readings, script


def score_clips(clips: list[tuple[float, float, str]], readings: list[Reading]) -> str:
    right = [text for start, end, text in clips if _is_right(start, end, words(text), readings)]
    share = len(words(" ".join(right))) / sum(len(words(each.text)) for each in readings if each.is_in_script)
    return f"{share:.1%} of the spoken words in right clips; {len(clips) - len(right)} of {len(clips)} clips wrong"


def score_ends(clips: list[tuple[float, float, str]], readings: list[Reading]) -> str:
    """Inside an utterance only the text can tell where a clip ends: its last word must be one that has a stop."""
    at_ends = clipped = 0
    for start, end, text in clips:
        touched = [each for each in readings if each.start + _TOLERANCE < end and start < each.end - _TOLERANCE]
        if touched:
            lost = [start - touched[0].start, touched[-1].end - end]
            clipped += any(_TOLERANCE < seconds < _SHORTEST_SENTENCE for seconds in lost)
            last_words = [words(part)[-1:] for part in re.split(r"[.?!]+ ", touched[-1].text)]
            at_ends += lost[1] <= _TOLERANCE or words(text)[-1:] in last_words[:-1]
    return f"{at_ends} of {len(clips)} clips end with a sentence; {clipped} cut off the edge of an utterance"


def _is_right(start: float, end: float, written: list[str], readings: list[Reading]) -> bool:
    """A clip has the words of the utterances that it touches, and lacks some only where it cuts into one."""
    touched = [each for each in readings if each.start + _TOLERANCE < end and start < each.end - _TOLERANCE]
    if not touched or not all(each.is_in_script for each in touched):
        return False
    before = r"(\S+ )+" if start > touched[0].start + _TOLERANCE else ""
    after = r"( \S+)+" if end < touched[-1].end - _TOLERANCE else ""
    spoken = " ".join(words(" ".join(each.text for each in touched)))
    return bool(re.fullmatch(before + " ".join(written) + after, spoken))


def word_errors(found: list[str], expected: list[str]) -> int:
    """The edit distance."""
    row = list(range(len(found) + 1))
    for count, word in enumerate(expected, 1):
        above, row = row, [count]
        for position, other in enumerate(found):
            row.append(min(row[-1] + 1, above[position + 1] + 1, above[position] + (word != other)))
    return row[-1]
