"""Join an item's clips with the files that were written for them, into manifest rows whose text is still raw."""

import msgspec

from dataprep.corpus.records import PlannedClip, Recording
from dataprep.dataset.columns import raw_name
from dataprep.dataset.manifest import Rejection, Row
from dataprep.stages.items import Item
from dataprep.stages.merged import restore_origin
from dataprep.stages.outcome import Outcome, Piece, decode_outcome

UNASSIGNED = ""  # the split of a row whose corpus gives it none


def join_rows(item: Item) -> tuple[list[Row], list[Rejection]]:
    """A row for each file that was written, and a rejection for each clip that could not be."""
    if item.outcome is None:
        return [], []
    outcome = decode_outcome(item.outcome)
    recording = item.recording
    rows = [_make_row(recording.clips[piece.clip], piece, outcome, recording) for piece in outcome.pieces]
    if recording.earlier:
        for row in rows:
            restore_origin(row, recording.earlier)
    if item.fields:
        for row in rows:
            for name, value in item.fields.get(row.id, {}).items():
                row.set(name, value)
    rejections = [
        Rejection(recording.clips[number].id, recording.file.name, reason, detail)
        for number, reason, detail in outcome.refusals
    ]
    return rows, rejections


def rows_of(item: Item) -> list[Row]:
    """The item's rows, which stay on it, so that a pass may change them."""
    if item.rows is None:
        item.rows, refused = join_rows(item)
        item.rejections += tuple(refused)
    return item.rows


def _make_row(clip: PlannedClip, piece: Piece, outcome: Outcome, recording: Recording) -> Row:
    channel = recording.channel if clip.channel is None else clip.channel
    return Row(
        id=clip.id + piece.suffix,
        audio_filepath=piece.path,
        audio_offset=msgspec.UNSET if piece.offset is None else piece.offset,
        audio_size=msgspec.UNSET if piece.offset is None else piece.size,
        duration=piece.num_samples / piece.sample_rate,
        num_samples=piece.num_samples,
        sample_rate=piece.sample_rate,
        channels=piece.channels,
        raw_text=clip.text,
        speaker=clip.speaker,
        language=clip.language,
        split=clip.split or UNASSIGNED,
        source=recording.file.name,
        warnings=[*piece.warnings, *clip.warnings],
        source_start=piece.start,
        source_end=piece.end,
        source_format=outcome.source_format,
        source_rate=outcome.source_rate,
        source_channels=outcome.source_channels,
        peak_db=piece.peak_db,
        rms_db=piece.rms_db,
        clipped_share=piece.clipped_share,
        checksum=piece.checksum,
        extra=dict(clip.extra or {}),
        columns={raw_name(name): text for name, text in clip.texts.items()} if clip.texts else msgspec.UNSET,
        label=msgspec.UNSET if clip.label is None else clip.label,
        source_channel=msgspec.UNSET if channel is None else channel,
        tracks=list(recording.tracks) or msgspec.UNSET,
        loudness=piece.measures.get("loudness", msgspec.UNSET),
        snr=piece.measures.get("snr", msgspec.UNSET),
        bandwidth=piece.measures.get("bandwidth", msgspec.UNSET),
    )
