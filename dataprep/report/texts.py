"""A clip's texts as the report shows them. A long one is folded, but never so as to hide a word that differs."""

from collections.abc import Iterator
from itertools import accumulate, groupby

from dataprep.dataset.columns import Columns
from dataprep.dataset.manifest import Row
from dataprep.listen.differences import mark_differences
from dataprep.report.markup import Html, join, tag
from dataprep.report.suspects import other_text
from dataprep.wording import count

Words = list[tuple[str, bool]]  # each with whether it differs from the other reading

_UNFOLDED = 200  # characters
_MOST_CHARACTERS = 3000
_WORDS_AROUND = 3


def texts_of(row: Row, columns: Columns, score: str) -> Iterator[Html]:
    """`score` is the column for which the clip is shown, if any."""
    if row.text is None:
        return
    reading = other_text(row, columns)
    if reading and not _has_passed(row, {name: column for name, column in columns.items() if name != score}):
        name, text = reading
        written, other = mark_differences(row.text, text)
        yield _labelled("Text", written, class_="written")
        yield _labelled(name.capitalize(), other, class_="heard")
        return
    if row.raw_text and row.raw_text != row.text:
        yield _labelled("Original", _unmarked(row.raw_text), class_="original")
    yield _labelled("Text", _unmarked(row.text), class_="written")


def _has_passed(row: Row, columns: Columns) -> bool:
    """Whether a score has found the text right. The model's own slips would then only distract."""
    return any(
        column.limit is not None and column.depends_on("text") and row.get(name) is not None
        for name, column in columns.items()
        if column.warning not in row.warnings
    )


def _unmarked(text: str) -> Words:
    return [(word, False) for word in text.split()]


def _labelled(label: str, words: Words, *, class_: str) -> Html:
    start = tag("span", f"{label}: ", class_="quiet")
    excerpt = _excerpt(words)
    if len(excerpt) >= len(words):
        return tag("p", start, _shown(words), class_=class_)
    more = tag("span", f"Show all {count(len(words), 'word')}", class_="more")
    summary = tag("summary", start, tag("span", _shown(excerpt), " ", more, class_="excerpt"))
    return tag("details", summary, _shown(words), class_=f"{class_} folded")


def _excerpt(words: Words) -> Words:
    """The start, or else the words that differ with their neighbours. An ellipsis stands for each gap."""
    fitting = _fitting(words, _UNFOLDED)
    if fitting == len(words):
        return words
    marks = [place for place, (_, differs) in enumerate(words) if differs]
    wanted = {place + step for place in marks for step in range(-_WORDS_AROUND, _WORDS_AROUND + 1)} or range(fitting)
    runs = groupby(range(len(words)), key=wanted.__contains__)
    return [
        word for is_wanted, run in runs for word in ([words[place] for place in run] if is_wanted else [("…", False)])
    ]


def _fitting(words: Words, characters: int) -> int:
    """How many of the first words fit. The first always does."""
    starts = accumulate((len(word) + 1 for word, _ in words[:-1]), initial=0)
    return sum(start < characters for start in starts) if words else 0


def _shown(words: Words) -> Html:
    fitting = _fitting(words, _MOST_CHARACTERS)
    text = Html(" ".join(tag("mark", word) if differs else join([word]) for word, differs in words[:fitting]))
    rest = tag("span", f" and {count(len(words) - fitting, 'more word')}", class_="quiet")
    return join([tag("bdi", text), rest if fitting < len(words) else ""])
