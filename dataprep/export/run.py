"""Run one export from start to end."""

import tempfile
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from dataprep.conditions import parse_condition
from dataprep.conditions.rows import RowFilter
from dataprep.dataset.clips import AUDIO_FOLDER, ClipStore
from dataprep.dataset.manifest import find_manifest
from dataprep.dataset.published import warn_if_changed
from dataprep.errors import DataprepError, UsageError, suggestion
from dataprep.export.destination import building
from dataprep.export.formats import FORMATS, WITH_COLUMNS, WITH_TRACKS
from dataprep.export.job import Job
from dataprep.export.snapshot import Snapshot
from dataprep.files import StrPath
from dataprep.logs import log
from dataprep.wording import count, some


def export_dataset(
    out: StrPath, dest: StrPath, to: str, *, where: str | None = None, shard_size: float = 500, seed: int = 0
) -> dict[str, int]:
    """Write a prepared dataset in the form that another toolkit reads.

    Args:
        out: The prepared dataset, or a manifest file in it.
        dest: A new or empty folder. It appears only once the export is whole.
        to: The format, such as "lhotse" or "ljspeech". docs/export.md lists them all.
        where: Export only the clips that meet this condition, such as "up_votes >= 2".
        shard_size: The largest size of a shard in MB, for "webdataset" and "parquet".
        seed: Decides the order of the clips, for "webdataset".

    Returns:
        The number of clips that were written, for each split.

    Example:
        >>> dataprep.export_dataset("prepared", "for-lhotse", "lhotse")
        {'dev': 3, 'test': 3, 'train': 6}
    """
    write = _format_function(to)
    if not 0 < shard_size < 1e9:
        raise UsageError(f"a shard cannot have {shard_size} MB. Give a size above 0.")
    wanted = None if where is None else RowFilter(parse_condition(where, "--where"))
    manifest = find_manifest(out)
    target = Path(dest).resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise UsageError(f"{dest} already exists. Name a new or empty folder.")
    warn_if_changed(manifest)

    with building(target) as folder, tempfile.TemporaryFile(dir=folder.parent) as spool:
        snapshot = Snapshot(manifest, spool, wanted)
        if wanted and (snapshot.clips or wanted.first_objection):
            wanted.check_names()
            if not snapshot.clips:
                raise DataprepError(f"no clip of {out} passes --where. {wanted.first_objection} Loosen it.")
        if not snapshot.clips:
            raise DataprepError(f"{manifest} has no clips to export. See rejected.jsonl beside it.")
        store = ClipStore(manifest.parent.resolve())
        job = Job(snapshot, store, folder=folder, dest=target, shard_bytes=int(shard_size * 1e6), seed=seed)
        write(job)
        written = snapshot.clips - job.left_out
        warnings = [f"{count(clips, 'clip')} {message}" for message, clips in job.warnings.items()]
        if not written:
            raise DataprepError("\n".join([f"no clip of {out} can be exported for {to}.", *warnings]))
    if job.unpacked:
        clips = count(job.unpacked.total(), "packed clip")
        log.info("This format needs a file for each clip, so %s went into %s.", clips, target / AUDIO_FOLDER)
    if snapshot.added and to not in WITH_COLUMNS:
        columns = some(list(snapshot.added), most=10)
        log.warning("%s has no room for %s. These formats have: %s.", to, columns, ", ".join(WITH_COLUMNS))
    if snapshot.tracks and to not in WITH_TRACKS:
        first, formats = snapshot.tracks[0], ", ".join(WITH_TRACKS)
        log.warning("%s has room for one track, so it got only %s. These formats keep all: %s.", to, first, formats)
    for warning in warnings:
        log.warning("%s", warning)
    return dict(sorted(written.items()))


def _format_function(name: str) -> Callable[[Job], None]:
    if name not in FORMATS:
        raise UsageError(f"there is no export format {name!r}. {suggestion(name, FORMATS)}")
    module, _, function = FORMATS[name].partition(".")
    write: Callable[[Job], None] = getattr(import_module(f"dataprep.export.formats.{module}"), function)
    return write
