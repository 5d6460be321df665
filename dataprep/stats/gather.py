"""Count what a dataset holds, in one reading of its manifest. The result is what `--json` prints."""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import msgspec
import numpy as np

from dataprep.dataset.columns import all_columns
from dataprep.dataset.manifest import Row, find_manifest, read_description
from dataprep.dataset.published import warn_if_changed
from dataprep.dataset.rows import read_rows
from dataprep.files import StrPath
from dataprep.publish.split import role_of
from dataprep.text.normalize import normalize_text

_PERCENTILES = {"min": 0, "p5": 5, "p25": 25, "p50": 50, "p75": 75, "p95": 95, "p99": 99, "max": 100}
_RARE_USES = 2
_RARE_SHARE = 1e-4
# Han and kana are written without spaces, so each of their characters counts as a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")


class SplitStats(msgspec.Struct):
    clips: int
    hours: float
    speakers: int
    transcribed: int  # clips
    words: int
    # These two are None for a training split, and where there is no text to compare.
    unseen_word_share: float | None
    unseen_characters: list[str] | None
    labels: dict[str, int]


class RareCharacter(msgspec.Struct):
    character: str
    count: int
    example: str  # the id of a clip that has it


class NumberStats(msgspec.Struct):
    clips: int  # those that have a value
    unit: str
    percentiles: dict[str, float]


class Stats(msgspec.Struct):
    clips: int
    hours: float
    speakers: int
    splits: dict[str, SplitStats]
    duration: dict[str, float]  # percentiles, in seconds
    columns: dict[str, NumberStats]  # every other number that was measured
    languages: dict[str, int]  # clips
    language_hours: dict[str, float]
    alphabet: dict[str, int]
    rare_characters: list[RareCharacter]


@dataclass
class _Tally:
    """The running counts of one split."""

    clips: int = 0
    seconds: float = 0.0
    transcribed: int = 0
    speakers: set[str] = field(default_factory=set)
    labels: Counter[str] = field(default_factory=Counter)
    tokens: Counter[str] = field(default_factory=Counter)  # words as they are written, with capitals and punctuation

    def add(self, row: Row, seconds: float, tokens: list[str]) -> None:
        self.clips += 1
        self.seconds += seconds
        self.transcribed += bool(tokens)
        self.tokens.update(tokens)
        if row.speaker is not None:
            self.speakers.add(row.speaker)
        if isinstance(row.label, str):
            self.labels[row.label] += 1


def gather_stats(out: StrPath) -> Stats:
    """Count the dataset in the folder `out`, or the rows of a manifest file. No audio is read.

    >>> gather_stats("prepared").splits["train"].clips
    6
    """
    manifest = find_manifest(out)
    warn_if_changed(manifest)
    tallies: dict[str, _Tally] = defaultdict(_Tally)
    durations = array("d")
    columns = all_columns(read_description(manifest.parent))
    numbers = {name: array("d") for name, column in columns.items() if column.is_number and name != "duration"}
    languages = Counter[str]()
    language_seconds: dict[str, float] = defaultdict(float)
    examples: dict[str, str] = {}  # for each character, the first clip that has it
    for row in read_rows(manifest):
        seconds = row.duration or row.num_samples / max(row.sample_rate, 1)
        text = row.text or ""
        tallies[row.split].add(row, seconds, _WORD.findall(text))
        durations.append(seconds)
        for name, values in numbers.items():
            if isinstance(value := row.get(name), int | float):
                values.append(value)
        if row.language:
            languages[row.language] += 1
            language_seconds[row.language] += seconds
        for character in set(text).difference(examples):
            examples[character] = row.id
    alphabet = _characters(tallies.values())
    return Stats(
        clips=len(durations),
        hours=sum(durations) / 3600,
        speakers=len(set().union(*(tally.speakers for tally in tallies.values()))),
        splits=_split_stats(tallies),
        duration={name: round(value, 3) for name, value in _percentiles(durations).items()},
        columns={
            name: NumberStats(len(values), columns[name].unit, _percentiles(values))
            for name, values in numbers.items()
            if values
        },
        languages=dict(languages.most_common()),
        language_hours={name: language_seconds[name] / 3600 for name, _ in languages.most_common()},
        alphabet=dict(sorted(alphabet.items())),
        rare_characters=[RareCharacter(one, alphabet[one], examples[one]) for one in _rare(alphabet)],
    )


def _split_stats(tallies: dict[str, _Tally]) -> dict[str, SplitStats]:
    """Training splits come first, then dev and test."""
    words = {split: _words(tally) for split, tally in tallies.items()}
    training = [split for split in tallies if role_of(split) == "train"]
    trained_words = {word for split in training for word in words[split]}
    trained_characters = _characters(tallies[split] for split in training)
    stats = {}
    for split in sorted(tallies, key=lambda split: (("train", "dev", "test").index(role_of(split)), split)):
        tally = tallies[split]
        unseen_share = unseen_characters = None
        if split not in training and trained_words and words[split]:
            unseen = sum(uses for word, uses in words[split].items() if word not in trained_words)
            unseen_share = unseen / words[split].total()
            unseen_characters = sorted(_characters([tally]).keys() - trained_characters.keys())
        stats[split] = SplitStats(
            clips=tally.clips,
            hours=tally.seconds / 3600,
            speakers=len(tally.speakers),
            transcribed=tally.transcribed,
            words=words[split].total(),
            unseen_word_share=unseen_share,
            unseen_characters=unseen_characters,
            labels=dict(sorted(tally.labels.items())),
        )
    return stats


def _words(tally: _Tally) -> Counter[str]:
    """Without capitals and punctuation, so that `Hello,` and `hello` are one word."""
    words = Counter[str]()
    for token, uses in tally.tokens.items():
        for word in normalize_text(token, "basic").split():
            words[word] += uses
    return words


def _characters(tallies: Iterable[_Tally]) -> Counter[str]:
    characters = Counter[str]()
    for tally in tallies:
        for token, uses in tally.tokens.items():
            for character in token:
                characters[character] += uses
    return characters


def _rare(alphabet: Counter[str]) -> list[str]:
    """The rarest first."""
    most_uses = max(_RARE_USES, alphabet.total() * _RARE_SHARE)
    rare = [character for character, uses in alphabet.items() if uses <= most_uses]
    return sorted(rare, key=lambda character: (alphabet[character], character))


def _percentiles(values: "array[float]") -> dict[str, float]:
    if not values:
        return {}
    found = np.percentile(values, list(_PERCENTILES.values()))
    return {name: float(f"{value:.12g}") for name, value in zip(_PERCENTILES, found, strict=True)}
