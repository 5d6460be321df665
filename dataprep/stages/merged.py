"""Give a merged clip's row back what its part knew about it."""

from collections.abc import Iterable, Iterator

from dataprep.corpus.records import Earlier
from dataprep.dataset.manifest import Row
from dataprep.stages.items import Item

_FIRST_SOURCE = ("source", "source_format", "source_rate", "source_channels", "source_channel", "clipped_share")
_SAME_LENGTH_SECONDS = 0.001  # resampling may round the length


def restore_origin(row: Row, earlier: Earlier) -> None:
    """Make the row describe the recording that the clip first came from, and not the part's file."""
    old = earlier.row
    for name in _FIRST_SOURCE:
        setattr(row, name, getattr(old, name))
    row.warnings = sorted(set(row.warnings))
    if row.source_start is not None and row.source_end is not None:  # it is a piece that was cut from the old clip
        offset = old.source_start or 0.0
        row.source_start = round(offset + row.source_start, 7)
        row.source_end = round(offset + row.source_end, 7)
        return
    row.source_start, row.source_end = old.source_start, old.source_end
    if row.raw_text is not None:
        row.text_origin, row.heard, row.mismatch = old.text_origin, old.heard, old.mismatch
        if abs(row.duration - old.duration) < _SAME_LENGTH_SECONDS:  # else trimming has moved the words
            row.words = old.words


def restore_merged_texts(rows: Iterable[Row], items: Iterable[Item]) -> Iterator[Row]:
    """A publishing step. The texts were cleaned starting from the parts' finished ones, so raw_text is put back."""
    merged = {
        clip.id: (clip.text, item.recording.earlier)
        for item in items
        if item.recording.earlier
        for clip in item.recording.clips
        if clip.start is None  # a sentence that was cut from the old clip has a text of its own
    }
    for row in rows:
        if row.id in merged:
            given_text, earlier = merged[row.id]
            row.warnings = sorted(set(row.warnings))
            if row.raw_text is not None and row.raw_text == given_text:  # else it was corrected since
                row.raw_text = earlier.row.raw_text or given_text
                if earlier.text_is_final:
                    row.text = earlier.row.text
        yield row
