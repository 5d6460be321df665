"""Find a recording's tracks in the rows of a table that has a column for each."""

import os
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from dataprep.corpus.context import Context, CorpusFile
from dataprep.corpus.layout import FurtherText, Layout, stated_layouts
from dataprep.corpus.paths import folder_of
from dataprep.corpus.readers.claims import FileReader
from dataprep.corpus.records import UnreadableTranscript
from dataprep.errors import UsageError
from dataprep.settings.load import check_track_names
from dataprep.settings.schema import Pipeline
from dataprep.sources.entries import Entry

Files = dict[str, list[Entry]]  # those of one recording, by track
Group = tuple[Files, str]  # with why they make no recording, if they do not


def layouts_with_tracks(pipeline: Pipeline) -> list[Layout]:
    layouts = [layout for layout in stated_layouts(pipeline.layout) if layout.tracks]
    for layout in layouts:
        check_track_names(layout.tracks, "a layout's `tracks`", '{ mix = "mixture_path", s1 = "source_1_path" }')
        if pipeline.corpus.tracks:
            raise UsageError("both corpus.tracks and a layout's `tracks` say which files belong together. Remove one.")
        if list(layout.tracks) != list(layouts[0].tracks):
            raise UsageError("two layouts differ in their `tracks`. Give them the same names, in one order.")
    return layouts


def groups_in_tables(layouts: list[Layout], context: Context, named: Sequence[str]) -> list[Group]:
    """`named` are the paths of tables that may lie outside DATA."""
    groups: dict[str, Group] = {}
    problem = "No row was found; check that `files` matches the table's whole path under DATA"
    for file, layout in _tables(layouts, context, named):
        as_texts = replace(layout, texts={name: FurtherText(column) for name, column in layout.tracks.items()})
        try:
            for row in FileReader(file, as_texts).said():
                cells = {name: str((row.clip.texts or {}).get(name, "")) for name in layout.tracks}
                _add_row(groups, cells, file, layout)
        except UnreadableTranscript as error:  # the file is rejected when it is read for its other columns
            problem = f"In {file.name}, {error}"
    if not groups:
        raise UsageError(f"the layout with `tracks` names no audio. {problem}.")
    if not any(any(files.values()) for files, _ in groups.values()):
        raise UsageError(f"the layout with `tracks` names no audio. For one row, {next(iter(groups.values()))[1]}.")
    return list(groups.values())


def _tables(layouts: list[Layout], context: Context, named: Sequence[str]) -> Iterator[tuple[CorpusFile, Layout]]:
    listing = context.listing
    outside = filter(None, (listing.source.find_local(os.path.realpath(path)) for path in named))
    for entry in (*outside, *listing.texts.records()):
        file = CorpusFile(entry, context)
        yield from ((file, layout) for layout in layouts if layout.match(file.path) is not None)


def _add_row(groups: dict[str, Group], cells: dict[str, str], file: CorpusFile, layout: Layout) -> None:
    """A recording has several rows if they are its segments."""
    files = {name: _found(cell, file, hints=(name, str(layout.tracks[name]))) for name, cell in cells.items()}
    first, *_ = files
    key = files[first][0].name if files[first] else cells[first]
    earlier, fault = groups.get(key, (files, ""))
    if earlier != files:
        fault = f"another row, in {file.name}, gives it other tracks; keep one of the rows"
    elif lacking := next((name for name in files if not files[name]), None):
        fault = f"its track {lacking} in {file.name}, {cells[lacking]!r}, is not the path of one audio file; correct it"
    elif len({entries[0].name for entries in files.values()}) < len(files):
        fault = f"two of its tracks in {file.name} are the same file; give each its whole path"
    groups[key] = {name: list(dict.fromkeys(earlier[name] + files[name])) for name in files}, fault


def _found(cell: str, file: CorpusFile, hints: Sequence[str]) -> list[Entry]:
    """Tracks share their names, so a namesake in some other folder will not do."""
    match = file.context.index.find(cell, file.folder, hints=hints) if cell else None
    if not match or len(match.files) > 1 or (match.weak and folder_of(match.files[0]) != file.folder):
        return []
    return [file.context.listing.audio[match.files[0]]]
