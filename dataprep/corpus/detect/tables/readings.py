"""The ways in which a file of any table format can be read."""

import posixpath
import zipfile
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any, BinaryIO

from dataprep.corpus.context import Context
from dataprep.corpus.detect.tables.json_shapes import is_json, json_reading, label_studio_reading, start_of_json
from dataprep.corpus.detect.tables.records import Cells, Lines, NamesAudio, Reading, Table
from dataprep.corpus.paths import extension_of, split_extension
from dataprep.corpus.readers.delimited import SEPARATORS, delimited_rows, keyed_forms, keyed_rows, uses_quotes
from dataprep.corpus.readers.nested import as_text, from_lists
from dataprep.corpus.records import UnreadableTranscript
from dataprep.corpus.text.files import TextFile, check_size
from dataprep.errors import install_hint

_WORKBOOKS = ("xlsx", "xlsm", "xls", "ods")
_TELLING_LINES = 50
_PARQUET_BATCH = 4096


class TableFile:
    def __init__(self, table: Table, context: Context, names_audio: NamesAudio) -> None:
        self.table = table
        self.context = context
        self.names_audio = names_audio
        self.extension = extension_of(table.name)
        is_text = self.extension not in ("parquet", *_WORKBOOKS)
        self.text = context.open_text(table.entry) if is_text else None

    def readings(self) -> list[list[Reading]]:
        """For each table in the file, its possible readings, likeliest first. Only a workbook has several tables."""
        if self.text and is_json(self.table, self.text):
            return [[json_reading(self.table, self.text, self.context)]]
        if self.text and (regions := label_studio_reading(self.text)):
            return [[regions]]
        if self.text:
            return [self._fairseq(self.text) or self._delimited(self.text, self.text.lines)]
        if self.extension == "parquet":
            return [[self._parquet()]]
        with self.context.listing.source.open(self.table.entry) as file:
            return [[sheet] for sheet in _sheets(file)]

    def readings_of_start(self) -> list[Reading] | None:
        """Readings that cost little, of a file that is too long to go through without a reason. Else None."""
        text = self.text
        if text is None:
            is_long = self.extension == "parquet" and self.table.entry.size > 1 << 20
            return [self._parquet()] if is_long else None
        if not text.is_long:
            return None
        if is_json(self.table, text):
            return [start_of_json(text)]
        return self._delimited(text, partial(iter, text.first_lines))

    def _delimited(self, text: TextFile, lines: Lines) -> list[Reading]:
        first_lines = list(islice(filter(str.strip, text.first_lines), _TELLING_LINES))
        head = "\n".join(first_lines)
        may_have_quotes = text.is_long or '"' in text.start
        readings = []
        for separator in SEPARATORS:
            if separator in head:
                quoting = may_have_quotes and uses_quotes(lines, separator, self.names_audio)
                rows = partial(delimited_rows, lines, separator, quoting, self.names_audio)
                readings.append(Reading(rows, separator=separator, file=text))
        for form in keyed_forms(first_lines):
            readings.append(Reading(partial(keyed_rows, lines, form), keyed=True, file=text))
        return readings

    def _fairseq(self, manifest: TextFile) -> list[Reading]:
        """A folder on the first line, then a file to a line. The words or letters are on the same lines of another."""
        if self.extension != "tsv" or "\t" in manifest.first_lines[0]:
            return []
        stem = split_extension(self.table.name)[0]
        find = self.context.listing.source.find
        entry = find(stem + ".wrd") or find(stem + ".ltr")
        if entry is None:
            return []
        words = self.context.open_text(entry)
        root = manifest.first_lines[0].strip()

        def files() -> Iterator[str]:
            return (line.partition("\t")[0] for line in islice(manifest.lines(), 1, None) if line.strip())

        def rows() -> Iterator[Cells]:
            for path, text in zip(files(), words.lines(), strict=False):
                if entry.name.endswith(".ltr"):
                    text = text.replace(" ", "").replace("|", " ")
                yield [posixpath.join(root, path), text]

        listed = sum(1 for _ in files())
        written = max((number for number, line in enumerate(words.lines(), start=1) if line.strip()), default=0)
        if listed != written:  # one lost line would give every later file the wrong text
            raise UnreadableTranscript(
                f"it lists {listed:,} files, but {entry.name} has {written:,} lines; write both again"
            )
        return [Reading(rows, names=["path", "text"], file=words)]

    def _parquet(self) -> Reading:
        def rows() -> Iterator[Cells]:
            for batch in self._parquet_batches():
                columns = [map(as_text, column.to_pylist()) for column in batch.columns]
                yield from map(list, zip(*columns, strict=True))

        first = next(self._parquet_batches(), None)
        return Reading(rows, names=[] if first is None else first.column_names)

    def _parquet_batches(self) -> Iterator[Any]:
        try:
            import pyarrow
            import pyarrow.parquet
        except ImportError:
            raise UnreadableTranscript(f"reading Parquet needs pyarrow. {install_hint('parquet')}") from None
        try:
            with self.context.listing.source.open(self.table.entry) as file:
                parquet = pyarrow.parquet.ParquetFile(file)
                leaves = [parquet.schema.column(number) for number in range(len(parquet.schema))]
                single = [leaf.path for leaf in leaves if not leaf.max_repetition_level]
                wanted = [path for path in single if not path.endswith("bytes")]  # embedded audio can be gigabytes
                for batch in parquet.iter_batches(_PARQUET_BATCH, columns=wanted, use_threads=False):
                    yield pyarrow.Table.from_batches([batch]).flatten()
        except (pyarrow.ArrowException, OSError) as error:
            raise UnreadableTranscript(f"it is not valid Parquet: {error}; export it again") from None


def _sheets(file: BinaryIO) -> list[Reading]:
    import python_calamine

    try:
        if zipfile.is_zipfile(file):
            with zipfile.ZipFile(file) as archive:
                check_size(sum(member.file_size for member in archive.infolist()))
        file.seek(0)
        workbook = python_calamine.CalamineWorkbook.from_filelike(file)
        return [from_lists(workbook.get_sheet_by_name(name).to_python()) for name in workbook.sheet_names]
    except (python_calamine.CalamineError, zipfile.BadZipFile) as error:
        raise UnreadableTranscript(f"it is not a valid workbook: {error}; save it again, or as CSV") from None
