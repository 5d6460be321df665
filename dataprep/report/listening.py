"""The parts of the report that play clips. The audio and pictures are held in the page itself."""

import base64
from collections.abc import Collection, Iterator
from pathlib import Path

from dataprep.dataset.clips import ClipStore
from dataprep.dataset.columns import Column, Columns
from dataprep.dataset.manifest import FIELDS, Row
from dataprep.dataset.rows import row_decoder
from dataprep.errors import DataprepError
from dataprep.listen.differences import mark_differences
from dataprep.report.markup import Html, join, quiet, table, tag, with_code
from dataprep.report.sound import as_wav, read_excerpt, spectrogram_png, spread_windows
from dataprep.report.statistics import Statistics
from dataprep.report.suspects import other_text, random_clips, scores_among, suspicious_clips, worst_clips

# An excerpt of this length and rate adds 0.64 MB to the page.
_EXCERPT_SECONDS = 10
_HIGHEST_RATE = 24_000
_LOWEST_RATE = 8000  # some browsers play nothing lower

_WORST_PLAYED = 6  # for each score
_WORST_LISTED = 100
_MOST_WORDS = 200


def listening_sections(store: ClipStore, manifest: Path, statistics: Statistics, columns: Columns) -> Iterator[Html]:
    worst = {name: _worst(statistics, name, score) for name, score in scores_among(columns).items()}
    played = {number for numbers in worst.values() for number in numbers[:_WORST_PLAYED]}
    suspicious = suspicious_clips(statistics, shown=played)
    shown = set(suspicious).union(*worst.values())
    ordinary = random_clips(statistics, shown=shown)
    rows = _read_rows(manifest, {*shown, *ordinary}, columns)

    def section(title: str, reasons: dict[int, str]) -> Iterator[Html]:
        if reasons:
            cards = (_card(store, rows[number], why, columns) for number, why in reasons.items())
            yield tag("h2", title)
            yield quiet(with_code(f"Excerpts stop at {_EXCERPT_SECONDS} seconds. `dataprep review .` plays all."))
            yield tag("div", *cards, class_="grid")

    for name, numbers in worst.items():
        title = columns[name].worst_title or f"The clips with the {columns[name].worst}est {name}"
        yield from section(title, {number: _score(rows[number], name) for number in numbers[:_WORST_PLAYED]})
        if listed := numbers[_WORST_PLAYED:]:
            yield _next_worst([rows[number] for number in listed], name, columns)
    yield from section("The most suspicious clips", suspicious)
    yield from section("A random few", dict.fromkeys(ordinary, ""))


def _worst(statistics: Statistics, name: str, score: Column) -> list[int]:
    flagged = len(statistics.warned.get(score.warning, []))
    return worst_clips(statistics.values(name), score, most=min(max(flagged, 3), _WORST_LISTED))


def _score(row: Row, name: str) -> str:
    return f"{name} {row.get(name):.3g}"


def _read_rows(manifest: Path, numbers: Collection[int], columns: Columns) -> dict[int, Row]:
    decode = row_decoder({name: column for name, column in columns.items() if name not in FIELDS})
    with manifest.open("rb") as file:
        lines = enumerate(line for line in file if not line.isspace())
        return {number: decode(line) for number, line in lines if number in numbers}


def _card(store: ClipStore, row: Row, why: str, columns: Columns) -> Html:
    try:
        player = _player(store, row)
    except DataprepError:
        player = tag("p", with_code("Its audio is missing or damaged. Run `dataprep verify .`."), class_="why")
    facts = [f"{row.duration:.1f} s"]
    if row.duration > _EXCERPT_SECONDS:
        facts[0] += f", of which the first {_EXCERPT_SECONDS} are here"
    if row.chars_per_second:
        facts.append(f"{row.chars_per_second:.1f} characters a second")
    facts += [f"{row.rms_db} dB", row.split, *row.warnings]
    return tag(
        "article",
        tag("p", why, class_="why") if why else "",
        tag("h3", tag("bdi", row.id)),
        player,
        *_texts(row, columns),
        quiet(" · ".join(facts)),
        class_="clip",
    )


def _player(store: ClipStore, row: Row) -> Html:
    rate = min(max(row.sample_rate, _LOWEST_RATE), _HIGHEST_RATE)
    samples = read_excerpt(store, row, seconds=_EXCERPT_SECONDS, rate=rate)
    picture = _data_url("image/png", spectrogram_png(spread_windows(samples, size=256, columns=400)))
    sound = _data_url("audio/wav", as_wav(samples, rate))
    description = f"Spectrogram of {row.id}, from 0 to {rate / 2000:g} kHz"
    return join(
        [
            tag("img", src=picture, alt=description, title=description),
            tag("audio", src=sound, controls="", preload="metadata", aria_label=f"Play {row.id}"),
        ]
    )


def _data_url(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def _texts(row: Row, columns: Columns) -> Iterator[Html]:
    if row.text is None:
        return
    if reading := other_text(row, columns):
        name, text = reading
        written, other = mark_differences(row.text, text)
        yield _labelled("Text", _marked(written), class_="written")
        yield _labelled(name.capitalize(), _marked(other), class_="heard")
        return
    if row.raw_text not in (None, row.text):
        yield _labelled("Original", row.raw_text, class_="original")
    yield _labelled("Text", row.text, class_="written")


def _labelled(label: str, text: object, *, class_: str) -> Html:
    return tag("p", tag("span", f"{label}: ", class_="quiet"), tag("bdi", text), class_=class_)


def _marked(words: list[tuple[str, bool]]) -> Html:
    shown = [tag("mark", word) if differs else join([word]) for word, differs in words[:_MOST_WORDS]]
    return Html(" ".join(shown) + ("…" if len(words) > _MOST_WORDS else ""))


def _next_worst(rows: list[Row], name: str, columns: Columns) -> Html:
    cells = [(join([tag("bdi", row.id), quiet(_score(row, name))]), join(_texts(row, columns))) for row in rows]
    listing = table(("Clip", "Words"), cells, class_="worst")
    return tag("details", tag("summary", f"The next {len(rows):,}, worst first"), listing)
