"""What only the user can say about a table, and settings that are tried before they are suggested."""

import json
import re
import shlex

from dataprep.corpus.context import Context
from dataprep.corpus.detect.tables.records import Columns, TableFile
from dataprep.corpus.discover import exclusion_test
from dataprep.corpus.readers.columns import plain


def find_column(names: list[str], wanted: str | int | None) -> int | None:
    """The column, counted from 0, that a setting such as `transcripts.text_column` picks."""
    if wanted is None:
        return None
    name = plain(str(wanted))
    plain_names = list(map(plain, names))
    if name and name in plain_names:
        return plain_names.index(name)
    return wanted - 1 if isinstance(wanted, int) and wanted - 1 in range(len(names)) else None


def column_setting(role: str, names: list[str], column: int) -> str | None:
    """The option that gives a column its role, as it is typed in a shell. None if no value picks that column."""
    name = names[column]
    is_read_as_text = re.fullmatch(r"[^\W\d].*", name) and name not in ("none", "true", "false", "inf", "nan")
    values: list[str | int] = [name, column + 1] if is_read_as_text else [column + 1]
    working = (value for value in values if find_column(names, value) == column)
    return next((_option(f"transcripts.{role}_column", str(value)) for value in working), None)


def exclude_setting(file: str, context: Context) -> str | None:
    """The option that passes over one more file. None if it would take others with it."""
    pattern = re.sub(r"""\\x[0-9a-f]{2}|[][*,"'\s]""", "?", file)
    if sum(map(exclusion_test([pattern]), context.listing.texts)) > 1:
        return None
    earlier = context.pipeline.corpus.exclude
    return _option("corpus.exclude", json.dumps([*earlier, pattern], ensure_ascii=False) if earlier else pattern)


def _option(key: str, value: str) -> str:
    return "--set " + shlex.quote(f"{key}={value}")


def open_choice(table: TableFile, columns: Columns, role: str, candidates: list[int]) -> str:
    titles = ", ".join(columns.title(column) for column in candidates)
    purpose = "hold the text" if role == "text" else "name the audio files"
    settings = filter(None, (column_setting(role, columns.names, column) for column in candidates))
    remedy = next((f"Name one with {setting}" for setting in settings), "Give them names in a header")
    return f"{table.name} has several columns that could {purpose} ({titles}).\n{remedy}"
