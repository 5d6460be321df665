"""Give a merged clip's row back what its part knew about it."""

from collections.abc import Iterable, Iterator

from dataprep.audio.measure import MEASURES
from dataprep.corpus.records import Earlier
from dataprep.dataset.columns import OF_OLDER_FORMATS, Columns, raw_name
from dataprep.dataset.manifest import Row
from dataprep.stages.items import Item

_FIRST_SOURCE = ("source", "source_format", "source_rate", "source_channels", "source_channel", "clipped_share")
_FROM_MODELS = {name: column for name, column in OF_OLDER_FORMATS.items() if name not in MEASURES}
_SAME_LENGTH_SECONDS = 0.001  # resampling may round the length


def restore_origin(row: Row, earlier: Earlier) -> None:
    """Make the row describe the recording that the clip first came from, and not the part's file."""
    old = earlier.row
    for name in _FIRST_SOURCE:
        setattr(row, name, getattr(old, name))
    row.speaker_origin = old.speaker_origin
    row.warnings = sorted(set(row.warnings))
    if row.source_start is not None and row.source_end is not None:  # it is a piece that was cut from the old clip
        offset = old.source_start or 0.0
        row.source_start = round(offset + row.source_start, 7)
        row.source_end = round(offset + row.source_end, 7)
        return
    row.source_start, row.source_end = old.source_start, old.source_end
    if row.raw_text is not None:
        row.text_origin = old.text_origin
    carry_columns(row, old, _FROM_MODELS)


def carry_columns(row: Row, old: Row, columns: Columns) -> None:
    """Those that still hold. A piece of the old clip gets none."""
    if (row.source_start, row.source_end) != (old.source_start, old.source_end):
        return
    is_trimmed = abs(row.duration - old.duration) >= _SAME_LENGTH_SECONDS
    has_lost_text = row.raw_text is None and old.text is not None
    for name, column in columns.items():
        has_moved = is_trimmed and (column.has_times or column.per_second)
        if old.has(name) and not has_moved and not (has_lost_text and column.depends_on("text")):
            row.set(name, old.get(name))


def restore_merged_texts(rows: Iterable[Row], items: Iterable[Item]) -> Iterator[Row]:
    """A publishing step. The texts were cleaned starting from the parts' finished ones, so raw_text is put back."""
    merged = {
        clip.id: (clip, item.recording.earlier)
        for item in items
        if item.recording.earlier
        for clip in item.recording.clips
        if clip.start is None  # a sentence that was cut from the old clip has a text of its own
    }
    for row in rows:
        if row.id in merged:
            given, earlier = merged[row.id]
            row.warnings = sorted(set(row.warnings))
            if row.raw_text is not None and row.raw_text == given.text:  # else it was corrected since
                row.raw_text = earlier.row.raw_text or given.text
                if earlier.text_is_final:
                    row.text = earlier.row.text
            for name in given.texts or ():
                row.set(raw_name(name), earlier.row.get(raw_name(name)))
                if earlier.text_is_final:
                    row.set(name, earlier.row.get(name))
        yield row
