"""Each format turns a file into rows: lists of cells, or records that name their columns."""

import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from traceback import extract_tb
from typing import Any

from dataprep.corpus.context import CorpusFile
from dataprep.corpus.layout import Layout, listed
from dataprep.corpus.readers import toolkits
from dataprep.corpus.readers.delimited import delimited_rows
from dataprep.corpus.readers.nested import Broken, Row, as_text, flat, json_rows
from dataprep.corpus.readers.timed.cues import Cue
from dataprep.corpus.records import UnreadableTranscript
from dataprep.corpus.text.files import check_size
from dataprep.errors import UsageError, install_hint, suggestion
from dataprep.settings.step_modules import import_step_module

_PARQUET_BATCH = 4096
_INVISIBLE = "\u200b\u200e\u200f"


def _table(file: CorpusFile, layout: Layout) -> Iterable[Row]:
    return delimited_rows(file.text(layout).lines(), layout.delimiter, layout.quoting, file.names_audio)


def _lines(file: CorpusFile, layout: Layout) -> Iterator[Row]:
    fits = re.compile(layout.pattern).fullmatch
    comment = tuple(listed(layout.comment))
    text = file.text(layout)
    rest = re.sub(layout.omit, lambda part: "\n" * part[0].count("\n"), text.read()) if layout.omit else None
    lines: Iterable[tuple[int, str]] = enumerate(text.lines() if rest is None else rest.split("\n"), start=1)
    for number, line in _joined(lines, layout.continuation) if layout.continuation else lines:
        line = line.strip().strip(_INVISIBLE)
        if not line or line.startswith(comment):
            yield number, []
        else:
            found = fits(line)
            yield number, list(found.groups("")) if found else Broken(line)


def _joined(lines: Iterable[tuple[int, str]], continuation: str) -> list[tuple[int, str]]:
    joined: list[tuple[int, str]] = []
    for number, line in lines:
        if joined and re.match(continuation, line):
            joined[-1] = joined[-1][0], f"{joined[-1][1]} {line.strip()}"
        else:
            joined.append((number, line))
    return joined


def _text(file: CorpusFile, layout: Layout) -> Iterable[Row]:
    text = file.text(layout).read().strip()
    return [(1, {"text": text})] if text else []


def _xml(file: CorpusFile, layout: Layout) -> Iterable[Row]:
    from dataprep.corpus.readers.markup import xml_records

    return enumerate(xml_records(file.text(layout).read(), layout.records), start=1)


def _cues(file: CorpusFile, layout: Layout) -> Iterator[Row]:
    """The parsers are imported on first use, so that a corpus without their formats does not wait for them."""
    from dataprep.corpus.readers.timed import elan, subtitles, textgrid

    removes_repeats = "repeats" in layout.remove
    key = layout.format, layout.encoding, removes_repeats
    if key not in file.parsed:
        content = file.text(layout).read()
        if layout.format != "subtitles":
            file.parsed[key] = (elan.parse_eaf if layout.format == "elan" else textgrid.parse_textgrid)(content)
        else:
            parse = subtitles.parse_ass if file.extension in ("ass", "ssa") else subtitles.parse_subtitles
            file.parsed[key] = parse(content, removes_repeats)
    cues: list[Cue] = file.parsed[key]
    for cue in cues:
        record = {"start": cue.start, "end": cue.end, "text": cue.text, "speaker": cue.speaker, "tier": cue.tier}
        yield cue.line, record if cue.is_sound else Broken(cue.text, has_bad_times=True)


def sheets(file: CorpusFile) -> dict[str, list[list[Any]]]:
    import python_calamine

    if "sheets" not in file.parsed:
        try:
            with file.context.listing.source.open(file.entry) as opened:
                if zipfile.is_zipfile(opened):
                    with zipfile.ZipFile(opened) as archive:
                        check_size(sum(member.file_size for member in archive.infolist()))
                opened.seek(0)
                book = python_calamine.CalamineWorkbook.from_filelike(opened)
                file.parsed["sheets"] = {name: book.get_sheet_by_name(name).to_python() for name in book.sheet_names}
        except (python_calamine.CalamineError, zipfile.BadZipFile) as error:
            raise UnreadableTranscript(f"it is not a valid workbook: {error}; save it again, or as CSV") from None
    return dict(file.parsed["sheets"])


def _sheet(file: CorpusFile, layout: Layout) -> Iterable[Row]:
    found = sheets(file)
    name = layout.sheet or next(iter(found), "")
    if name not in found:
        raise UnreadableTranscript(f"it has no sheet {name!r}. {suggestion(name, found)}")
    return enumerate((list(map(as_text, row)) for row in found[name]), start=1)


def _parquet(file: CorpusFile, layout: Layout) -> Iterator[Row]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise UnreadableTranscript(f"reading Parquet needs pyarrow. {install_hint('parquet')}") from None
    try:
        with file.context.listing.source.open(file.entry) as opened:
            parquet = pyarrow.parquet.ParquetFile(opened)
            leaves = [parquet.schema.column(number) for number in range(len(parquet.schema))]
            single = [leaf.path for leaf in leaves if not leaf.max_repetition_level]
            wanted = [path for path in single if not path.endswith("bytes")]  # embedded audio can be gigabytes
            batches = parquet.iter_batches(_PARQUET_BATCH, columns=wanted, use_threads=False)
            yield from enumerate((flat(record) for batch in batches for record in batch.to_pylist()), start=1)
    except (pyarrow.ArrowException, OSError) as error:
        raise UnreadableTranscript(f"it is not valid Parquet: {error}; export it again") from None


def _python(file: CorpusFile, layout: Layout) -> Iterator[Row]:
    module, _, name = layout.use.partition(":")
    try:
        read = getattr(import_step_module(module, file.context.folders)[0], name)
    except Exception as error:
        remedy = "Write it as module:function, and keep the module beside the layout's file"
        raise UsageError(f"the reader {layout.use} cannot be loaded: {error!r}. {remedy}.") from error
    with file.context.listing.source.open(file.entry) as opened:
        try:
            for number, record in enumerate(read(opened), start=1):
                yield number, flat(dict(record))
        except Exception as error:
            remedy = "It must take a binary file, and yield a dict for each clip"
            line = "".join(f", in line {at.lineno} of {at.filename}" for at in extract_tb(error.__traceback__)[1:2])
            raise UsageError(f"the reader {layout.use} failed on {file.name}: {error!r}{line}. {remedy}.") from error


_READERS: dict[str, Callable[[CorpusFile, Layout], Iterable[Row]]] = {
    "table": _table,
    "lines": _lines,
    "text": _text,
    "sheet": _sheet,
    "parquet": _parquet,
    "json": json_rows,
    "xml": _xml,
    "subtitles": _cues,
    "textgrid": _cues,
    "elan": _cues,
    "lhotse": toolkits.lhotse_rows,
    "label-studio": toolkits.label_studio_rows,
    "fairseq": toolkits.fairseq_rows,
    "python": _python,
    "none": lambda file, layout: (),
}


def rows_of(file: CorpusFile, layout: Layout) -> Iterator[Row]:
    return iter(_READERS[layout.format](file, layout))
