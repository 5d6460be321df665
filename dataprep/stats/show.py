"""A dataset's statistics as text to read, and as JSON."""

import json
import textwrap
import unicodedata
from collections import Counter

import msgspec

from dataprep.stats.gather import Stats
from dataprep.wording import count, length

_TITLE_WIDTH = 13
_MOST_CHARACTERS, _MOST_RARE, _MOST_LABELS = 300, 10, 40
_THE_REST = "--json has them all"


def as_json(stats: Stats) -> str:
    """In ASCII, so that no terminal or locale can alter it."""
    return json.dumps(msgspec.to_builtins(stats), indent=2)


def as_text(stats: Stats) -> str:
    """What `dataprep stats` prints."""
    speakers = count(stats.speakers, "speaker") if stats.speakers else "speakers unknown"
    heading = f"{count(stats.clips, 'clip')}, {length(stats.hours * 3600)}, {speakers}"
    if not stats.clips:
        return heading
    facts = [
        *_section("Alphabet", _alphabet(stats)),
        *_section("Rare", _rare(stats)),
        *_section("Not in train", _unseen_characters(stats)),
    ]
    tables = (_split_table, _language_table, _duration_table, _column_table, _label_table)
    blocks = [[heading], *(table(stats) for table in tables), facts]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _split_table(stats: Stats) -> list[str]:
    rows = [["Split", "Clips", "Hours", "Speakers", "With text", "Words", "Words not in train"]]
    for name, split in stats.splits.items():
        counts = [f"{number:,}" for number in (split.speakers, split.transcribed, split.words)]
        unseen = "" if split.unseen_word_share is None else f"{split.unseen_word_share:.1%}"
        rows.append([name, f"{split.clips:,}", f"{split.hours:,.3f}", *counts, unseen])
    if not any(row[-1] for row in rows[1:]):
        rows = [row[:-1] for row in rows]
    return _table(rows)


def _language_table(stats: Stats) -> list[str]:
    if not stats.languages:
        return []
    totals = [(name, clips, stats.language_hours[name]) for name, clips in stats.languages.items()]
    if unstated := stats.clips - sum(stats.languages.values()):
        totals.append(("not stated", unstated, stats.hours - sum(stats.language_hours.values())))
    rows = [[name, f"{clips:,}", f"{hours:,.3f}"] for name, clips, hours in totals]
    return _table([["Language", "Clips", "Hours"], *rows])


def _duration_table(stats: Stats) -> list[str]:
    seconds = [f"{value:.2f}" for value in stats.duration.values()]
    return _table([["Duration", *_percentile_names(stats)], ["seconds", *seconds]])


def _column_table(stats: Stats) -> list[str]:
    rows = [["Column", "Clips", *_percentile_names(stats)]]
    for name, column in stats.columns.items():
        title = f"{name} ({column.unit})" if column.unit else name
        rows.append([title, f"{column.clips:,}", *map(_few_digits, column.percentiles.values())])
    return _table(rows) if stats.columns else []


def _percentile_names(stats: Stats) -> list[str]:
    return [name.removeprefix("p") + "%" if name.startswith("p") else name for name in stats.duration]


def _few_digits(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}"


def _label_table(stats: Stats) -> list[str]:
    totals = Counter[str]()
    for split in stats.splits.values():
        totals.update(split.labels)
    if not totals:
        return []
    rows = [["Label", *stats.splits]]
    for label, _ in sorted(totals.most_common(_MOST_LABELS)):
        rows.append([label, *(f"{split.labels.get(label, 0):,}" for split in stats.splits.values())])
    return _table(rows) + _and_more(len(totals) - _MOST_LABELS)


def _alphabet(stats: Stats) -> list[str]:
    if not stats.alphabet:
        return []
    commonest = Counter(stats.alphabet).most_common(_MOST_CHARACTERS)
    shown = " ".join(_visible(character) for character, _ in sorted(commonest))
    heading = f"{count(len(stats.alphabet), 'character')}, and the space"
    return [heading, *textwrap.wrap(shown, 100), *_and_more(len(stats.alphabet) - _MOST_CHARACTERS)]


def _rare(stats: Stats) -> list[str]:
    lines = []
    for rare in stats.rare_characters[:_MOST_RARE]:
        name = unicodedata.name(rare.character, "unnamed").lower()
        lines.append(f"{_visible(rare.character)}  {count(rare.count, 'time')}, as in {rare.example} ({name})")
    return lines + _and_more(len(stats.rare_characters) - _MOST_RARE)


def _unseen_characters(stats: Stats) -> list[str]:
    lines = []
    for name, split in stats.splits.items():
        if split.unseen_characters:
            shown = " ".join(map(_visible, split.unseen_characters[:_MOST_CHARACTERS]))
            lines += textwrap.wrap(f"{name} has {shown}", 100)
            lines += _and_more(len(split.unseen_characters) - _MOST_CHARACTERS)
    return lines


def _visible(character: str) -> str:
    """A mark that cannot stand alone is shown on a dotted circle, and an invisible character by its number."""
    if unicodedata.category(character).startswith("M"):
        return f"◌{character}"
    return character if character.isprintable() else f"U+{ord(character):04X}"


def _and_more(hidden: int) -> list[str]:
    return [f"and {hidden:,} more; {_THE_REST}"] if hidden > 0 else []


def _section(title: str, lines: list[str]) -> list[str]:
    return [f"{'' if number else title:{_TITLE_WIDTH}}{line}" for number, line in enumerate(lines)]


def _table(rows: list[list[str]]) -> list[str]:
    """The first column is aligned to the left, and the others to the right."""
    first_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = []
    for first, *cells in rows:
        aligned = [cell.rjust(width) for cell, width in zip(cells, widths, strict=True)]
        lines.append("  ".join([first.ljust(max(first_width, _TITLE_WIDTH - 2)), *aligned]).rstrip())
    return lines
