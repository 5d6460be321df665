"""Write the manifest and its companions in a scratch folder, and then move each into place in one step."""

import filecmp
import os
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import soundfile
import xxhash

import dataprep
from dataprep.audio.vad import model_package
from dataprep.corrections.table import checksum_of
from dataprep.dataset.clips import ClipStore
from dataprep.dataset.columns import COPY_GROUP
from dataprep.dataset.manifest import (
    COLUMNS_FORMAT,
    DESCRIPTION,
    LOOSE_FORMAT,
    MANIFEST,
    PACKED_FORMAT,
    REJECTED,
    REJECTED_CLIPS,
    REPORT,
    STATE,
    Row,
    read_description,
)
from dataprep.dataset.rejections import Rejections
from dataprep.dataset.rows import encode_rows
from dataprep.errors import DataprepError
from dataprep.execution.scratch import show_life
from dataprep.files import atomic_write, taking_turns
from dataprep.passes.sequence import choose_stages
from dataprep.publish.arrays import gather_arrays
from dataprep.publish.census import Census, count_kept
from dataprep.publish.changes import ClipChanges, compare_manifests, compare_settings
from dataprep.publish.offers import make_offers
from dataprep.publish.records import Account, RowTable
from dataprep.publish.steps import final_rows
from dataprep.publish.totals import Totals
from dataprep.report.page import render_report
from dataprep.report.remedies import Offers
from dataprep.report.statistics import Statistics, gather_statistics
from dataprep.settings.keys import as_document
from dataprep.settings.schema import Pipeline
from dataprep.spill.hashes import distinct
from dataprep.spill.records import Block
from dataprep.stages.overview import Overview, Plan
from dataprep.stages.stage import Stages
from dataprep.wording import count


@dataclass(frozen=True)
class Publication:
    description: dict[str, Any]  # what dataset.json holds
    clip_changes: ClipChanges | None  # None for the first manifest in its folder
    setting_changes: list[str]
    statistics: Statistics


class NothingKept(DataprepError):
    """The new manifest would be empty, so the old one was left in place."""


def publish(plan: Plan, out: Path, *, scratch: Path, jobs: int | None, notes: Iterable[str] = ()) -> Publication:
    """Write the dataset from a plan whose items have been through all stages."""
    account = Account(notes=[*plan.overview.notes, *notes])
    table = gather_arrays(final_rows(plan, account, jobs, out), plan.overview.columns, out, scratch)
    show_life(scratch)
    written = _write_manifest(table, scratch / MANIFEST, plan.overview.request.recipe.pipeline, account)
    rejections = Rejections(chain(plan.rejections, account.rejections))
    show_life(scratch)
    _write_blocks(account.rejected_clips.blocks(), scratch / REJECTED_CLIPS)
    _write_blocks(rejections.blocks(), scratch / REJECTED)
    if not table:
        _refuse_to_empty(out, scratch, rejections, account.notes)
    if written.totals.long_with_text and not plan.overview.request.recipe.pipeline.listen.align:
        clips = count(written.totals.long_with_text, "clip")
        account.notes.append(f"Over two minutes long, with text: {clips}. --align cuts such recordings into sentences.")
    offers = make_offers(plan.overview, written.census, account, rejections.reasons, jobs)
    description = _describe(plan, out, written, notes=account.notes, reasons=rejections.reasons, offers=offers)
    (scratch / DESCRIPTION).write_bytes(msgspec.json.format(msgspec.json.encode(description)) + b"\n")
    with atomic_write(scratch / REPORT) as file:
        file.write(render_report(out, scratch, description, written.statistics))
    publication = Publication(description, *_compare_with_published(plan, account, out, scratch), written.statistics)
    _move_into_place(out, scratch)
    return publication


class _Written(NamedTuple):
    totals: Totals
    statistics: Statistics  # for the report
    census: Census
    checksum: str


def _write_manifest(table: RowTable, path: Path, pipeline: Pipeline, account: Account) -> _Written:
    totals, statistics, census, checksum = Totals(), Statistics(), Census(pipeline), xxhash.xxh3_64()
    encode_and_count = partial(_encode_and_count, partial(count_kept, pipeline, account.kept_by_hand()))
    with path.open("wb") as file:
        for block, its_totals, its_statistics, its_census in table.map(encode_and_count):
            file.write(block)
            checksum.update(block)
            totals.add(its_totals)
            statistics.add(its_statistics)
            census.add(its_census)
    return _Written(totals, statistics, census, checksum.hexdigest())


def _encode_and_count(
    take_census: Callable[[list[Row]], Census], rows: list[Row]
) -> tuple[Block, Totals, Statistics, Census]:
    census = take_census(rows)
    for row in rows:
        row.unset(COPY_GROUP)  # the census was the last to need it
    return encode_rows(rows), Totals(rows), gather_statistics(rows), census


def _write_blocks(blocks: Iterable[Block], path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(blocks)


def _describe(
    plan: Plan, out: Path, written: _Written, *, notes: list[str], reasons: Counter[str], offers: Offers
) -> dict[str, Any]:
    totals = written.totals
    splits = {
        split: {"clips": clips, "seconds": round(totals.seconds[split], 3)}
        for split, clips in _by_frequency(totals.clips).items()
    }
    models = {kind: {"name": model.name, "revision": model.revision} for kind, model in plan.overview.models.items()}
    provenance = _provenance(choose_stages(plan.overview, out))
    device = provenance.pop("device", None)
    corrections = checksum_of(plan.overview.corrections)
    return {
        "format_version": _format_of(plan.overview),
        "pipeline": as_document(plan.overview.request.recipe.pipeline),
        **({"columns": msgspec.to_builtins(plan.overview.columns)} if plan.overview.columns else {}),
        "versions": _versions(plan.overview.request.recipe.pipeline) | provenance,
        **({"device": device} if device else {}),
        **({"models": models} if models else {}),
        **({"corrections_checksum": corrections} if corrections else {}),
        "totals": {
            "clips": totals.clips.total(),
            "seconds": round(sum(totals.seconds.values()), 3),
            "speakers": totals.speakers,
            "splits": splits,
            "warnings": _by_frequency(totals.warnings),
            "rejected": _by_frequency(reasons),
        },
        "transcripts": plan.overview.transcripts,
        "notes": notes,
        "leaks": totals.leaks(),
        "offers": msgspec.to_builtins(offers),
        "manifest_checksum": written.checksum,
    }


def _format_of(overview: Overview) -> int:
    """The oldest that can hold it. A release without columns would drop them from an export or a merge.

    One without tracks would take them for channels.
    """
    if overview.columns or overview.tracks:
        return COLUMNS_FORMAT
    return PACKED_FORMAT if overview.is_packed else LOOSE_FORMAT


def _provenance(stages: Stages) -> dict[str, str]:
    """Results that were cached at several times may have several devices, or versions of a library."""
    facts = sorted({fact for stage in stages if stage.host for run in stage.host.provenance() for fact in run.items()})
    return {name: ", ".join(value for _, value in same) for name, same in groupby(facts, key=itemgetter(0))}


def _by_frequency(counts: Counter[str]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def _versions(pipeline: Pipeline) -> dict[str, str]:
    names = ["av", "miniaudio", "num2words", "numpy", "soundfile", "soxr"]
    if pipeline.cut.method == "pauses" or pipeline.listen.transcribe or pipeline.listen.speakers:
        names.append(model_package())
    if pipeline.listen.speakers or pipeline.listen.quality:  # their models have no host to note it
        names.append("onnxruntime")
    libraries = {name: version(name) for name in names}
    return {"dataprep": dataprep.__version__, "libsndfile": soundfile.__libsndfile_version__, **libraries}


def _refuse_to_empty(out: Path, scratch: Path, rejections: Rejections, notes: list[str]) -> None:
    if (out / MANIFEST).exists() and (out / MANIFEST).stat().st_size:
        os.replace(scratch / REJECTED, out / STATE / REJECTED)
        lines = [f"no clip was kept, so the manifest in {out} was left as it is."]
        for reason, number in rejections.reasons.most_common(3):
            first = next(rejection for rejection in rejections if rejection.reason == reason)
            lines.append(f"{number:,} {reason}, as in {first.source}: {first.detail}.")
        lines += [*notes, f"All the reasons are in {out / STATE / REJECTED}. Check DATA and the pipeline's limits."]
        raise NothingKept("\n".join(lines))


def _compare_with_published(
    plan: Plan, account: Account, out: Path, scratch: Path
) -> tuple[ClipChanges | None, list[str]]:
    if not (out / MANIFEST).exists():
        return None, []
    clips = ClipChanges()
    if not _is_unchanged(MANIFEST, out, scratch):
        clips = compare_manifests(out / MANIFEST, scratch / MANIFEST, distinct(account.source_hashes))
    old_pipeline = read_description(out).get("pipeline")
    settings = compare_settings(old_pipeline, plan.overview.request.recipe.pipeline) if old_pipeline else []
    return clips, list(settings)


def _move_into_place(out: Path, scratch: Path) -> None:
    ClipStore(out).sync()
    with taking_turns(out / STATE / "publish.lock"):  # so that two runs do not leave some files of each
        os.replace(scratch / REJECTED_CLIPS, out / STATE / REJECTED_CLIPS)
        for name in (REJECTED, REPORT, DESCRIPTION, MANIFEST):
            # An unchanged file is left alone, since a training job may be reading it.
            if not _is_unchanged(name, out, scratch):
                os.replace(scratch / name, out / name)


def _is_unchanged(name: str, out: Path, scratch: Path) -> bool:
    return (out / name).exists() and filecmp.cmp(scratch / name, out / name, shallow=False)
