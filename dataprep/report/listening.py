"""The parts of the report that play clips. The audio and pictures are held in the page itself."""

import base64
from collections.abc import Collection, Iterator
from pathlib import Path

from dataprep.dataset.clips import ClipStore
from dataprep.dataset.columns import Column, Columns
from dataprep.dataset.manifest import FIELDS, Row
from dataprep.dataset.rows import row_decoder
from dataprep.errors import DataprepError
from dataprep.report.distributions import warning_limit
from dataprep.report.markup import Html, join, quiet, table, tag, with_code
from dataprep.report.sound import as_wav, read_excerpt, spectrogram_png, spread_windows
from dataprep.report.statistics import Statistics
from dataprep.report.suspects import random_clips, scores_among, suspicious_clips, worst_clips
from dataprep.report.texts import texts_of
from dataprep.wording import clock_time

# An excerpt of this length and rate adds 0.64 MB to the page.
_EXCERPT_SECONDS = 10
_HIGHEST_RATE = 24_000
_LOWEST_RATE = 8000  # some browsers play nothing lower

_WORST_PLAYED = 6  # for each score, or half as many where there are more than two
_WORST_LISTED = 100


def listening_sections(store: ClipStore, manifest: Path, statistics: Statistics, columns: Columns) -> Iterator[Html]:
    scores = {name: score for name, score in scores_among(columns).items() if name in statistics.numbers}
    worst = {name: _worst(statistics, name, score) for name, score in scores.items()}
    most = _WORST_PLAYED if len(worst) <= 2 else _WORST_PLAYED // 2
    played = {number for numbers in worst.values() for number in numbers[:most]}
    suspicious = suspicious_clips(statistics, shown=played)
    shown = set(suspicious).union(*worst.values())
    ordinary = random_clips(statistics, shown=shown)
    rows = _read_rows(manifest, {*shown, *ordinary}, columns)

    def section(title: str, reasons: dict[int, str], score: str = "") -> Iterator[Html]:
        if reasons:
            cards = (_card(store, rows[number], why, columns, score) for number, why in reasons.items())
            yield tag("h2", title)
            if score and (limit := warning_limit(scores[score])):
                yield quiet(limit.told(statistics.values(score)))
            yield tag("div", *cards, class_="grid")

    for name, numbers in worst.items():
        title = scores[name].worst_title or f"The clips with the {scores[name].worst}est {name}"
        reasons = {number: _score(rows[number], name) for number in numbers[:most]}
        yield from section(title, reasons, name)
        if listed := numbers[most:]:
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


def _card(store: ClipStore, row: Row, why: str, columns: Columns, score: str) -> Html:
    """`score` is the column for which the clip is shown, if any."""
    try:
        player = _player(store, row)
    except DataprepError:
        player = tag("p", with_code("Its audio is missing or damaged. Run `dataprep verify .`."), class_="why")
    facts = [f"{row.duration:.1f} s"]
    if row.duration > _EXCERPT_SECONDS:
        facts[0] += f", of which the first {_EXCERPT_SECONDS} are here"
    if row.chars_per_second:
        facts.append(f"{row.chars_per_second:.1f} characters a second")
    facts += [f"{row.rms_db} dB", row.split]
    classes = ["speaker", "language", *(name for name, column in columns.items() if column.is_class)]
    named = {row.get(name): name for name in reversed(classes) if row.has(name) and row.get(name)}  # each value once
    facts += [f"{name} {value}" for value, name in reversed(named.items())]
    facts += [_score(row, name) for name in scores_among(columns) if row.has(name) and row.get(name) is not None]
    return tag(
        "article",
        tag("p", why, class_="why") if why else "",
        *_names(row),
        player,
        *texts_of(row, columns, score),
        quiet(Html(" · ".join(tag("bdi", fact, class_="fact") for fact in facts if fact != why))),
        tag("p", *(tag("span", code, class_="flag") for code in row.warnings)) if row.warnings else "",
        class_="clip",
    )


def _names(row: Row) -> list[Html]:
    """The id, and the file with the clip's place in it. Often the extension is all that the file's name adds."""
    start = row.source_start or 0
    origin = f"{row.source} at {clock_time(start)}" if start >= 1 else row.source
    if origin.startswith(f"{row.id}."):
        return [tag("h3", tag("bdi", row.id), tag("span", origin.removeprefix(row.id), class_="ending"))]
    return [tag("h3", tag("bdi", row.id)), quiet(tag("bdi", origin))]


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


def _next_worst(rows: list[Row], name: str, columns: Columns) -> Html:
    cells = [(join([*_names(row), quiet(_score(row, name))]), join(texts_of(row, columns, name))) for row in rows]
    listing = table(("Clip", "Words"), cells, class_="worst")
    return tag("details", tag("summary", f"The next {len(rows):,}, worst first"), listing)
