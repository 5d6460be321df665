"""Formats that are one JSON line for each clip, naming its file."""

from typing import Any

import msgspec

from dataprep.dataset.manifest import Row
from dataprep.export.columns import array_path, column_names, places_of, track_names, values_of
from dataprep.export.job import Job
from dataprep.export.names import file_name

# What each toolkit would take for something else.
NEMO_NAMES = ("lang", "speaker_id", "speaker_name", "offset", "audio_filename", "audio_file", "text_filepath")
_LHOTSE_NAMES = ("start", "end", "channel", "gender", "alignment", "custom", "features", "recording", "audio")


def lhotse(job: Job) -> None:
    """A CutSet for each split."""
    names = column_names(job, _LHOTSE_NAMES)
    tracks = track_names(job, (*_LHOTSE_NAMES, "id", "duration", "supervisions", "video"))
    for split in job.splits:
        cuts = (_cut(job, row, names, tracks) for row in job.rows(split))
        job.write_jsonl(f"cuts_{file_name(split)}.jsonl.gz", cuts)


def _cut(job: Job, row: Row, names: dict[str, str], tracks: dict[int, str]) -> dict[str, Any]:
    channels = list(range(row.track_channels))
    is_mono = row.track_channels == 1
    span = {"id": row.id, "start": 0.0, "duration": row.duration, "channel": 0 if is_mono else channels}
    supervision = {
        **span,
        "recording_id": row.id,
        **_known(text=row.text, speaker=row.speaker, language=row.language),
        "custom": _known(
            raw_text=row.raw_text, source=row.source, warnings=row.warnings, extra=row.extra or None, label=row.label
        )
        | _known(**values_of(job, row, names)),
    }
    recording = _lhotse_recording(job, row, 0)
    cut = {**span, "supervisions": [supervision], "recording": recording, "type": "MonoCut" if is_mono else "MultiCut"}
    arrays = {names[name]: _lhotse_array(job, row, name) for name in places_of(job, row)}
    others = {name: _lhotse_recording(job, row, track) for track, name in tracks.items()}
    return cut | _known(custom=arrays | others or None)


def _lhotse_recording(job: Job, row: Row, track: int) -> dict[str, Any]:
    channels = list(range(row.track_channels))
    return {
        "id": f"{row.id}_track{track}" if track else row.id,
        "sources": [{"type": "file", "channels": channels, "source": job.audio_path(row, track)}],
        "sampling_rate": row.sample_rate,
        "num_samples": row.num_samples,
        "duration": row.duration,
        "channel_ids": channels,
    }


def _lhotse_array(job: Job, row: Row, name: str) -> dict[str, Any]:
    folder, _, file = array_path(job, row, name).rpartition("/")
    array = {
        "storage_type": "numpy_files",
        "storage_path": folder,
        "storage_key": file,
        "shape": row.get(name)["shape"],
    }
    per_second = job.snapshot.columns[name].per_second
    return {"array": array, "temporal_dim": 0, "frame_shift": 1 / per_second, "start": 0.0} if per_second else array


def nemo(job: Job) -> None:
    """A manifest for each split."""
    numbers = speaker_numbers(job)
    names = column_names(job, NEMO_NAMES)
    tracks = track_names(job, {"audio", "text", *(name.removesuffix("_filepath") for name in names)})

    def entry(row: Row) -> dict[str, Any]:
        speaker_id = None if row.speaker is None else numbers[row.speaker]
        others = {f"{name}_filepath": job.audio_path(row, track) for track, name in tracks.items()}
        return nemo_entry(job, row, names) | _known(speaker_id=speaker_id) | others

    for split in job.splits:
        job.write_jsonl(f"{file_name(split)}.jsonl", map(entry, job.rows(split)))


def speaker_numbers(job: Job) -> dict[str | None, int]:
    """Number the speakers from 0 in the order of their names, alike in all splits. The unknown speaker is last."""
    in_order = sorted(job.snapshot.speakers, key=lambda speaker: (speaker is None, speaker))
    return {speaker: number for number, speaker in enumerate(in_order)}


def nemo_entry(job: Job, row: Row, names: dict[str, str]) -> dict[str, Any]:
    """One line of a NeMo manifest. The corpus's columns stay apart, where NeMo cannot take one for a key of its own."""
    return {
        "audio_filepath": job.audio_path(row),
        "duration": row.duration,
        "text": job.text(row),
        **_known(id=row.id, speaker=row.speaker, lang=row.language, split=row.split, label=row.label),
        **_known(extra=row.extra or None, **values_of(job, row, names)),
        **{names[name]: array_path(job, row, name) for name in places_of(job, row)},
    }


def audiocraft(job: Job) -> None:
    """A folder with a data.jsonl for each split."""
    for split in job.splits:
        entries = (
            {"path": job.audio_path(row), "duration": row.duration, "sample_rate": row.sample_rate}
            for row in job.rows(split)
        )
        job.write_jsonl(f"{file_name(split)}/data.jsonl", entries)


def _known(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None and value is not msgspec.UNSET}
