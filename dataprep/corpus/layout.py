"""A layout says which files to read, and how. The user states it, or the detector proposes it."""

import codecs
import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from dataprep.corpus.pattern import BRACES, PathPattern, path_pattern
from dataprep.corpus.records import Clock
from dataprep.errors import UsageError, suggestion
from dataprep.sources.pcm import Pcm, SampleType

Column = str | Annotated[int, Meta(ge=1)]  # a name, or a number from 1
Rate = Annotated[float, Meta(gt=0, le=1e9)]
Rank = Literal["sidecar", "table", "subtitles", "guess", "words", "turns"]
Removal = Literal["annotation", "own name", "names", "repeats", "overlaps", "silences"]

TIMES = ("start", "end", "duration")
ROLES = (*"audio id text raw text_file speaker tier channel label split language withdrawn".split(), *TIMES)
SUBTITLES = ("srt", "vtt", "sbv", "ass", "ssa")
TIMED_FORMATS = dict.fromkeys(SUBTITLES, "subtitles") | {"textgrid": "textgrid", "eaf": "elan"}  # by extension
SIDECARS = ("txt", "trn", "lab", *TIMED_FORMATS)

_ROW_KEYS = """encoding fields texts values extract replace only skip reject extra audio ignore_zeros units_per_second
    clock first_channel lenient words pause remove screen suspect rank """
_CELL_KEYS = _ROW_KEYS + "tracks header columns skip_rows "
# Each format, with the keys that mean something to it.
FORMATS = {
    "table": _CELL_KEYS + "delimiter quoting comment",
    "sheet": _CELL_KEYS + "sheet",
    "json": _CELL_KEYS + "records each",
    "lines": _ROW_KEYS + "pattern omit continuation comment skip_rows header",
    "xml": _ROW_KEYS + "records",
    "parquet": _ROW_KEYS + "tracks",
    **dict.fromkeys("text subtitles textgrid elan lhotse label-studio fairseq python".split(), _ROW_KEYS),
    "kaldi": "encoding values remove screen",
    "book": "encoding",
    "none": "",
    "audio": "path values replace",
    "pcm": "sample_rate sample_type channels",
}
_NEEDED_KEYS = {
    "table": ["delimiter", "fields"],
    "sheet": ["fields"],
    "json": ["fields"],
    "parquet": ["fields"],
    "lines": ["pattern"],
    "xml": ["records", "fields"],
    "pcm": ["sample_rate"],
}


class FurtherText(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    column: Column | Annotated[list[Column], Meta(min_length=1)]
    language: str = ""
    takes_all_rows: bool = msgspec.field(default=False, name="list")

    @property
    def columns(self) -> list[Column]:
        return self.column if isinstance(self.column, list) else [self.column]

    @property
    def is_list(self) -> bool:
        return self.takes_all_rows or isinstance(self.column, list)


class Layout(Struct, frozen=True, eq=False, omit_defaults=True):
    """docs/layouts.md describes each key. They are in the order in which they are printed."""

    name: str = ""
    files: str | list[str] = "*"
    exclude: str | list[str] = []
    format: str = ""
    use: str = ""
    path: str = ""
    encoding: str | None = None
    sheet: str | None = None
    delimiter: str = ""
    quoting: bool = True
    pattern: str = ""
    omit: str = ""
    continuation: str = ""
    comment: str | list[str] = []
    skip_rows: Annotated[int, Meta(ge=0)] = 0
    header: bool = True
    columns: list[str] | Annotated[int, Meta(ge=1, le=100_000)] | None = None
    lenient: bool = False
    records: str = ""
    each: str = ""
    fields: dict[str, Column] = {}
    texts: dict[str, FurtherText] = {}
    tracks: dict[str, Column] = {}
    extract: dict[str, str | list[str]] = {}
    values: dict[str, str] = {}
    replace: dict[str, dict[str, str]] = {}
    only: dict[str, str] = {}
    skip: dict[str, str] = {}
    reject: dict[str, str] = {}
    extra: bool = True
    audio: str | list[str] = []
    ignore_zeros: bool = False
    units_per_second: Rate | dict[str, Rate] = 1.0
    clock: Clock | None = None
    first_channel: Annotated[int, Meta(ge=0)] = 0
    words: bool = False
    pause: Annotated[float, Meta(ge=0)] = 0.7
    remove: list[Removal] = []
    screen: bool | Literal["except classes"] = False
    suspect: str = ""
    rank: Rank | None = None
    sample_rate: int = 0
    sample_type: SampleType = "s16le"
    channels: int = 1

    @property
    def is_for_audio(self) -> bool:
        return self.format in ("audio", "pcm")

    @property
    def pcm(self) -> Pcm:
        return Pcm(self.sample_rate, self.sample_type, self.channels)

    def match(self, path: str) -> dict[str, str] | None:
        """What the braces in `files` stand for, or None if this layout is not for the path."""
        for pattern in listed(self.files):
            if (fields := path_pattern(pattern).fields(path)) is not None:
                is_excluded = any(path_pattern(other).fields(path) is not None for other in listed(self.exclude))
                return None if is_excluded else fields
        return None


def listed(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def stated_layouts(tables: Sequence[dict[str, Any]]) -> list[Layout]:
    layouts = []
    for number, table in enumerate(tables, start=1):
        try:
            layouts.append(_checked(table))
        except (ValueError, msgspec.ValidationError) as error:
            problem = re.sub(r"(.*) - at `\$\.(.*?)`.*", r"\2: \1.", str(error))
            title = f"layout {number} ({table['files']})" if "files" in table else f"layout {number}"
            raise UsageError(f"{title}: {problem} See docs/layouts.md, or start from `dataprep layout DATA`.") from None
    return layouts


def _checked(table: dict[str, Any]) -> Layout:
    for key in table:
        if key not in Layout.__struct_fields__:
            raise ValueError(f"there is no key {key!r}. {suggestion(key, Layout.__struct_fields__)}")
    table = {"delimiter": ","} | table if table.get("format") == "table" else table
    if isinstance(texts := table.get("texts"), dict):
        table = table | {"texts": {key: to if isinstance(to, dict) else {"column": to} for key, to in texts.items()}}
    layout = msgspec.convert({"format": "python"} | table if "use" in table else table, Layout)
    if layout.tracks and not layout.audio and "audio" not in layout.fields:
        return _checked(table | {"fields": layout.fields | {"audio": next(iter(layout.tracks.values()))}})
    if layout.format not in FORMATS or (layout.format == "python") != bool(layout.use):
        problem = f"{layout.format!r} is no format" if layout.format and not layout.use else "give `format` or `use`"
        raise ValueError(f"{problem}. {suggestion(layout.format.lower(), FORMATS.keys() - {'python'})}")
    for key in ["path" if layout.path else "files", *_NEEDED_KEYS.get(layout.format, [])]:
        if not table.get(key):
            raise ValueError(f"it needs the key `{key}`.")
    for key in table.keys() - {"name", "files", "exclude", "format", "use", *FORMATS[layout.format].split()}:
        raise ValueError(f"the format {layout.format} has no use for `{key}`. Remove it.")
    for key in ("fields", "values", "replace"):
        for role in table.get(key, ()):
            if role not in ROLES and not role.startswith("extra_"):
                raise ValueError(f"{key}.{role} is no field. {suggestion(role, ROLES)} Name your own extra_{role}.")
    if isinstance(layout.units_per_second, dict) and not layout.units_per_second.keys() <= set(TIMES):
        raise ValueError("units_per_second is one number, or a table with one for start, end or duration.")
    if layout.texts and layout.words:
        raise ValueError("rows that are words cannot have `texts`. Give those a layout of their own.")
    _check_languages(layout)
    regexes = [layout.path, "" if layout.fields else layout.pattern, str(layout.extract)]
    check_names(layout, [*re.findall(r"\(\?P<(\w+)>", "".join(regexes)), *BRACES.findall(str(layout.files))])
    return layout


def check_names(layout: Layout, names: Collection[str]) -> list[str]:
    """Returns the names that are no fields, and that no rule uses. One that is nearly a field's is a ValueError."""
    rules = [*layout.extract, *layout.only, *layout.skip, *layout.reject]
    rules += [str(column) for text in layout.texts.values() for column in text.columns]
    known = {*ROLES, "name", *rules, *BRACES.findall(str([*layout.values.values(), layout.audio]))}
    others = [name for name in names if name not in known and not name.startswith(("extra_", "extra."))]
    for name in others:
        for field in get_close_matches(name.lower(), set(ROLES).difference(names), n=1, cutoff=0.75):
            raise ValueError(f"{name!r} is no field. Did you mean {field}? Name your own extra_{name}.")
    return others


def _check_languages(layout: Layout) -> None:
    """A layout holds patterns, regular expressions and paths into documents. Each must compile."""
    import jmespath

    trials: list[tuple[str, Any, Sequence[Any]]] = [
        ("files", PathPattern, listed(layout.files)),
        ("exclude", PathPattern, listed(layout.exclude)),
        ("audio", lambda pattern: PathPattern(pattern, is_given=True), listed(layout.audio)),
        ("encoding", lambda name: b"a".decode(codecs.lookup(name).name, "ignore"), [layout.encoding]),
        ("records", jmespath.compile, [layout.records] if layout.format == "json" else []),
        ("sample_rate", lambda _: layout.pcm, [layout.sample_rate]),
        ("extract", re.compile, [regex for regexes in layout.extract.values() for regex in listed(regexes)]),
        (
            "replace",
            lambda pair: re.sub(pair[0], pair[1], ""),
            [pair for to in layout.replace.values() for pair in to.items()],
        ),
        *((key, re.compile, [getattr(layout, key)]) for key in ("path", "pattern", "omit", "continuation")),
        *((key, re.compile, list(getattr(layout, key).values())) for key in ("only", "skip", "reject")),
    ]
    for key, attempt, values in trials:
        for value in filter(None, values):
            try:
                attempt(value)
            except (ValueError, LookupError, re.error) as error:
                raise ValueError(f"{key}: {value!r} cannot be used: {str(error).splitlines()[0]}.") from None
