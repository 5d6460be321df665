"""One run, from start to end: plan, run the passes, publish."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dataprep.dataset.manifest import REJECTED
from dataprep.engine.dry_run import dry_run as describe_only
from dataprep.errors import DataprepError
from dataprep.executors.local import run_here
from dataprep.executors.shard import run_link, run_shard
from dataprep.files import StrPath
from dataprep.plan.request import Resources, choose_shard, make_request, shortcut_settings
from dataprep.publish.summary import Summary
from dataprep.settings.changes import in_order
from dataprep.stages.overview import Request
from dataprep.wording import count


def prepare(
    data: StrPath,
    out: StrPath,
    pipeline: StrPath = "default",
    *,
    sample_rate: int | None = None,
    format: str | None = None,
    pack: bool = False,
    settings: Mapping[str, Any] | None = None,
    transcripts: StrPath | Sequence[StrPath] = (),
    corrections: StrPath | None = None,
    layout: StrPath | None = None,
    check: bool = False,
    align: bool = False,
    transcribe: bool = False,
    quality: bool = False,
    speakers: bool = False,
    device: str = "auto",
    jobs: int | None = None,
    shards: int | None = None,
    shard: int | None = None,
    dry_run: bool = False,
    strict: bool = False,
) -> Summary:
    """Turn the recordings under `data` into a dataset in `out`, converting only what is new or changed.

    Args:
        data: The recordings and transcripts, as a folder, an archive, a Parquet file or a URL. It is never written to.
        out: A new or empty folder, or the result of an earlier run.
        pipeline: "default", "asr", "tts", "codec", "longform", "podcast", or the path of a TOML file.
        sample_rate: In Hz, instead of the pipeline's.
        format: "wav" or "flac", instead of the pipeline's.
        pack: Put the clips into tar files, rather than one file each.
        settings: Changes to the pipeline, as in `{"text.mode": "strip"}`.
        transcripts: Tables to use instead of those in `data`.
        corrections: A table of clips to drop, keep or change, instead of corrections.csv in `out`.
        layout: A file that states how `data` is laid out, so that nothing is guessed.
        check: Score how well each text fits its audio. This and the next two need the `listen` extra.
        align: Cut long recordings into the sentences of their scripts.
        transcribe: Give clips without text a transcript from Whisper.
        quality: Score how each clip sounds, as `mos`. This needs the `quality` extra, which is a part of `listen`.
        speakers: Cut where the voice changes, and find or check each clip's speaker. It needs the `speakers` extra.
        device: Where those models run: "cpu", "cuda" for all GPUs, "cuda:1,3" for some, or "auto" for any.
        jobs: The number of worker processes. The default is the number of CPUs that this process may use.
        shards: Do only one of this many shards. The last shard to finish publishes the dataset.
        shard: Which one, from 0. The default comes from SLURM_ARRAY_TASK_ID.
        dry_run: Only say what was found and what would be done.
        strict: Raise an error if anything is rejected.

    Returns:
        The run's totals. Print them to get the summary that the command shows.

    Raises:
        DataprepError: Wherever the command would fail.

    Example:
        >>> summary = dataprep.prepare("recordings", "short", "asr", settings={"select.max_duration": 3})
        >>> summary.clips, summary.rejected
        (10, {'too_long': 2})
    """
    flags = shortcut_settings(
        sample_rate=sample_rate,
        format=format,
        pack=pack,
        check=check,
        align=align,
        transcribe=transcribe,
        quality=quality,
        speakers=speakers,
    )
    changes = [*in_order(settings or {}), *flags.items()]
    tables = [transcripts] if isinstance(transcripts, str | os.PathLike) else transcripts
    resources = Resources(jobs=jobs, shards=shards, device=device)
    request = make_request(
        data, out, pipeline=pipeline, settings=changes, transcripts=tables, corrections=corrections, layout=layout
    )
    if dry_run:
        return describe_only(request, Path(out))
    return carry_out(request, Path(out), resources, shard=choose_shard(shards, shard), strict=strict)


def carry_out(
    request: Request,
    out: Path,
    resources: Resources,
    *,
    shard: int | None = None,
    until: str | None = None,
    strict: bool = False,
) -> Summary:
    if until is not None:
        summary = run_link(request, out, resources, shard or 0, until)
    elif shard is not None:
        summary = run_shard(request, out, resources, shard)
    else:
        summary = run_here(request, out, resources)
    _check_summary(summary, strict=strict)
    return summary


class Shortfall(DataprepError):
    """The run finished, but not with what was asked for."""

    def __init__(self, message: str, summary: Summary | None = None) -> None:
        super().__init__(message)
        self.summary = summary


def _check_summary(summary: Summary, *, strict: bool) -> None:
    rejections = summary.out / REJECTED
    if summary.published and not summary.clips:
        raise Shortfall(f"no clip was kept. {rejections} has each reason.", summary)
    if strict and summary.rejected:
        number = count(sum(summary.rejected.values()), "rejection")
        raise Shortfall(f"--strict allows no rejection, and {rejections} lists {number}.", summary)
