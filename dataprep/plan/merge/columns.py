"""Join the columns that passes added to each part."""

from collections.abc import Iterator

from dataprep.dataset.columns import Column, Columns
from dataprep.errors import UsageError
from dataprep.plan.merge.notes import Part
from dataprep.text.languages import parse_language
from dataprep.wording import some


def merged_columns(parts: list[Part], own: Columns) -> Columns:
    """Those that this pipeline's `own` passes make anew are left out."""
    firsts: dict[str, Part] = {}
    for part in parts:
        for name in (name for name in part.columns if name not in own or part.columns[name].text):
            first = firsts.setdefault(name, part)
            kinds = [_kind(one.columns[name]) for one in (first, part)]
            if kinds[0] != kinds[1]:
                raise UsageError(
                    f"the column {name} is {kinds[0]} in {first.name}, and {kinds[1]} in {part.name}. "
                    "Rename it in one of them, or make it anew with a pass in this pipeline."
                )
    return {name: part.columns[name] for name, part in firsts.items()}


def _kind(column: Column) -> str:
    if column.text:
        language = parse_language(column.language).code or "the clip's language"
        return f"{'a text' if column.type == 'str' else 'a list of texts'} in {language}"
    return f"an array of {column.per_second:g} frames a second" if column.per_second else column.type


def notes_on_columns(parts: list[Part], columns: Columns) -> Iterator[str]:
    for part in parts:
        if lacking := [name for name in columns if name not in part.columns]:
            yield f"The clips of {part.name} lack the columns {some(lacking)}, which other parts have."
    for name in columns:
        having = [part for part in parts if name in part.columns]
        if len({part.columns[name].made_by for part in having}) > 1:
            names = some([part.name for part in having])
            yield f"The column {name} of {names} comes from different passes or arguments, so it may not compare."
