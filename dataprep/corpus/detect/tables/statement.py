"""Write what was found out about a table as a layout."""

from itertools import islice

from msgspec.structs import replace

from dataprep.corpus.channels import first_channel_number
from dataprep.corpus.detect.proposals import Proposal
from dataprep.corpus.detect.tables.column_names import role_of_name
from dataprep.corpus.detect.tables.questions import column_setting
from dataprep.corpus.detect.tables.records import Columns, Reading, TableFile
from dataprep.corpus.layout import ROLES, TIMES, Column, Layout
from dataprep.corpus.splits import split_of_table, split_word_in

_COMMENT = ("#", ";", "//", "```")
_SHOWN_COLUMNS = 12


def layout_for(table: TableFile, reading: Reading, columns: Columns, rate: float = 1.0) -> Layout:
    """`rate` is how many make a second, of the times whose name gives no unit."""
    known, names, roles = table.known, columns.names, columns.roles
    first = int(table.is_namesake)  # its first column was made up

    def reference(column: int) -> Column:
        return names[column] if names[column] and names.index(names[column], first) == column else column + 1 - first

    fields = {role: reference(roles[role]) for role in ROLES if role in roles and roles[role] >= first}
    if "original_text" in names and "text" in roles:  # it serves where the spelled-out one is empty
        fields |= {"raw": "original_text", "extra_original_text": "original_text"}
    split = (
        None if table.is_namesake or "split" in roles else split_of_table(table.name, table.file.context.listing.texts)
    )
    rates = {role: round(1 / (columns.stated_unit(role) or 1 / rate), 12) for role in TIMES if role in roles}
    is_recognisers = table.is_namesake and table.is_json and "end" in roles
    return replace(
        _with_rows(reading, columns, first),
        name=known.name,
        fields=fields,
        values={"split": split} if split else {},
        replace=known.replace,
        skip=known.skip,
        ignore_zeros=table.file.context.index.ignore_zeros,
        units_per_second=rates if len(set(rates.values())) > 1 else next(iter(rates.values()), 1.0),
        # Toolkits and recognisers count decoded samples. Where a person's table counts from is unknown.
        clock=None if "start" not in roles else "samples" if is_recognisers or rate > 1000 else known.clock,
        remove=["annotation"] if "text" in roles else [],
        screen="except classes" if "text" in columns.chosen else "text" in roles,
        suspect=columns.doubt.looks_like if columns.doubt else "",
        rank="guess" if columns.text_guessed else None,
    )


def _with_rows(reading: Reading, columns: Columns, first: int) -> Layout:
    layout = reading.layout
    if reading.names is not None and layout.format not in ("table", "sheet"):
        return replace(layout, lenient="end" in columns.roles)
    has_header = columns.has_header_row
    sample = reading.sample()
    header = sample[columns.first_row - 1] if has_header and not first else []
    is_text = "text" in columns.roles and layout.format == "table"
    rows = (
        row
        for row in sample[columns.first_row :]
        if len(row) > first and not (is_text and columns.fitted(row)[columns.roles["text"]])
    )
    starts = {row[first].lstrip() for row in rows} if layout.format in ("table", "lines") else set()
    names = columns.names if columns.has_header else len(columns.names)
    is_as_header = reading.keyed or (has_header and (first or len(header) == len(columns.names)))
    return replace(
        layout,
        comment=[s for s in _COMMENT if any(x.startswith(s) for x in starts) and not "".join(header).startswith(s)],
        skip_rows=layout.skip_rows + max(columns.first_row - has_header, 0),
        header=has_header,
        columns=None if is_as_header else names,
        lenient=True,
    )


def proposal_for(table: TableFile, reading: Reading, columns: Columns, rate: float) -> list[Proposal]:
    roles, findings = columns.roles, table.file.context.findings
    if columns.is_bare_list:  # MLS lists where each clip lies in the book that it was cut from
        for role in ("start", "end"):
            roles.pop(role, None)
    rows = [columns.fitted(row) for row in reading.sample()[columns.first_row :] if any(row)]
    layout = layout_for(table, reading, columns, rate)
    has_split = "split" in roles or "split" in layout.values
    if columns.not_speech and not roles.keys() & {"text", "text_file"}:
        column, doubt = columns.not_speech
        findings.doubt(table.name, doubt, example=next((row[column] for row in rows if row[column]), ""), kept=False)
    elif columns.text_guessed and not columns.doubt:
        setting = column_setting("label", columns.names, roles["text"])
        findings.note(
            f"Single words in tables like {table.name} were taken as text. If they are classes, add {setting}."
        )
    if columns.is_bare_list and not has_split:
        if len(columns.names) == 2 and not columns.not_speech and any(row[1] for row in rows):
            remedy = "for spoken numbers, --set transcripts.text_column=2"
            findings.note(f"{table.name} has no words beside its names; {remedy}")
        return []
    if not table.is_namesake and not has_split and (word := split_word_in(table.name)):
        findings.note(
            f"{table.name} was not taken for a split. If it lists one, rename it {word}.{table.file.extension}, or add "
            f'values = {{ split = "{word}" }} to its layout, which `dataprep layout DATA` prints.'
        )
    if "channel" in roles and not table.known.name:
        layout = replace(layout, first_channel=_first_channel(table, reading, columns))
    is_named = "text" in columns.chosen or role_of_name(columns.names[roles.get("text", 0)]) == "text"
    shown = list(enumerate(rows[0] if rows else []))[table.is_namesake : _SHOWN_COLUMNS]
    remark = "Its first row: " + ", ".join(f"{columns.title(column)} = {cell[:40]!r}" for column, cell in shown)
    return [Proposal(layout, "text" in roles and not is_named and not table.known.name, (remark,))]


def _first_channel(table: TableFile, reading: Reading, columns: Columns) -> int:
    """Whether channels count from 0 or from 1 shows only in the column as a whole."""
    distinct = {
        columns.fitted(row)[columns.roles["channel"]] for row in islice(reading.rows(), columns.first_row, None)
    }
    first = first_channel_number(distinct, usual=0)
    if first == 1 or distinct - {""} == {"1"}:
        side = "first" if first == 1 else "second"
        table.file.context.findings.note(
            f"{table.name} names no channel 0; channel 1 was taken to be the {side}, where there are two."
        )
    return first
