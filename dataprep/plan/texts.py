"""The manifest's columns for the further texts that layouts name."""

import re

from dataprep.corpus.layout import stated_layouts
from dataprep.dataset.columns import Column, Columns, ColumnType, raw_name
from dataprep.errors import UsageError
from dataprep.plan.names import TAKEN
from dataprep.settings.language import check_language
from dataprep.settings.schema import Pipeline

_NAME = re.compile(r"(?!raw_)[A-Za-z]\w*", re.ASCII)


def text_columns(pipeline: Pipeline) -> Columns:
    columns: Columns = {}
    for layout in stated_layouts(pipeline.layout):
        for name, text in layout.texts.items():
            if name in TAKEN or not _NAME.fullmatch(name):
                raise UsageError(
                    f"a layout cannot have texts.{name}. Choose a name such as translation or captions: of letters, "
                    "digits and underscores, that is no field of the manifest and does not start with raw_."
                )
            if text.language:
                check_language(text.language, f"texts.{name}.language")
            kind: ColumnType = "list[str]" if text.is_list else "str"
            column = Column(kind, text="normalized", language=text.language)
            if columns.setdefault(name, column) != column:
                raise UsageError(f"two layouts differ in the `language` or `list` of texts.{name}. Rename one of them.")
            columns[raw_name(name)] = Column(kind, text="raw", language=text.language)
    return columns


def check_texts_are_kept(brought: Columns, of_passes: Columns) -> None:
    for name in of_passes:
        if name in brought and brought[name].text:
            raise UsageError(f"{name} is both a text of the corpus and a pass's column. Rename one of the two.")
