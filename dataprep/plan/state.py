"""The states of a run, and the files in OUT/.state that record them.

    begin_run ──► unfinished ──mark_published──► published
                   │      └─────abandon_run────► the last published run counts again
                   └──mark_stale──► stale: the next array task makes a new plan

Only this module reads or writes these files.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from dataprep.dataset.manifest import STATE
from dataprep.execution.scratch import show_life
from dataprep.files import atomic_write
from dataprep.passes.convert.keys import AUDIO_VERSION, settings_key
from dataprep.plan.stored import DamagedPlan, StoredPlan, save_plan
from dataprep.stages.items import Item
from dataprep.stages.overview import Plan, Request, origin_of

_LAST_RUN = "round.json"
_PUBLISHED_RUN = "published.json"
_PLAN = f"plan-{AUDIO_VERSION}.jsonl"
_PUBLISHED_PLAN = "published-plan.jsonl"  # exists only while a later run is unfinished


class Run(msgspec.Struct, frozen=True):
    request: Request
    settings_key: bytes = msgspec.field(name="audio_tag")
    shards: int | None = None
    job: str = ""  # the SLURM array that last worked on it
    sbatch: list[str] = []  # the options and script that `submit` used for a single array
    chain: list[str] = []  # or else the options of `submit` itself
    published: bool = False
    stale: bool = False
    unstamped_origin: str | None = None  # None in a record of the first release


def new_run(request: Request, out: Path, shards: int | None = None) -> Run:
    return Run(
        request,
        settings_key(request.recipe),
        shards=shards,
        job=os.environ.get("SLURM_ARRAY_JOB_ID", ""),
        unstamped_origin=unstamped_origin(out),
    )


def unstamped_origin(out: Path) -> str:
    """The first release did not note where a result came from. We take it to be that release's last DATA."""
    run = last_run(out)
    if run is None:
        return ""
    return origin_of(run.request.data) if run.unstamped_origin is None else run.unstamped_origin


def last_run(out: Path) -> Run | None:
    """The latest run, finished or not. Where its record is damaged, the published one stands in."""
    return _read(out, _LAST_RUN) or published_run(out)


def published_run(out: Path) -> Run | None:
    """The run that made the manifest."""
    return _read(out, _PUBLISHED_RUN)


def has_plan(out: Path) -> bool:
    return (out / STATE / _PLAN).exists()


@contextmanager
def open_plan(out: Path, *, published: bool = False) -> Iterator[StoredPlan]:
    """The last run's plan, or the published run's. It stays the same while it is open, whatever other runs do."""
    path = out / STATE / _PLAN
    run = last_run(out)
    if published and not (run and run.published):
        path = out / STATE / _PUBLISHED_PLAN
    if not path.exists():
        raise DamagedPlan(str(path))
    with path.open("rb") as file:
        yield StoredPlan(file)


def published_items(out: Path) -> Iterator[Item]:
    """Those of the published plan, as far as there is one."""
    with suppress(DamagedPlan), open_plan(out, published=True) as plan:
        yield from plan.items()


def begin_run(run: Run, plan: Plan, out: Path, scratch: Path) -> None:
    show_life(scratch)
    earlier = last_run(out)
    if earlier is not None:
        mark_stale(earlier, out, scratch)  # if we are killed here, its record must not vouch for our plan
    save_plan(plan, out / STATE / _PLAN, scratch)
    save_run(run, out, scratch)


def mark_stale(run: Run, out: Path, scratch: Path) -> None:
    _set_aside_published_plan(out, scratch)
    save_run(replace(run, stale=True, published=False), out, scratch)


def _set_aside_published_plan(out: Path, scratch: Path) -> None:
    """This comes before the record changes, so that no kill loses the plan, on which the next packs depend."""
    run = last_run(out)
    if run is None or not run.published or not has_plan(out):
        return
    show_life(scratch)
    second_name = scratch / _PUBLISHED_PLAN
    second_name.unlink(missing_ok=True)
    try:
        os.link(out / STATE / _PLAN, second_name)
    except OSError:
        shutil.copyfile(out / STATE / _PLAN, second_name)
    os.replace(second_name, out / STATE / _PUBLISHED_PLAN)


def mark_published(run: Run, out: Path, scratch: Path) -> None:
    save_run(replace(run, published=True), out, scratch)
    (out / STATE / _PUBLISHED_PLAN).unlink(missing_ok=True)


def abandon_run(run: Run, out: Path, scratch: Path) -> None:
    """For a run whose settings can give no dataset, so that `update` does not repeat its mistake."""
    published = published_run(out)
    if published is not None and (out / STATE / _PUBLISHED_PLAN).exists():
        mark_stale(run, out, scratch)
        os.replace(out / STATE / _PUBLISHED_PLAN, out / STATE / _PLAN)
        save_run(replace(published, unstamped_origin=run.unstamped_origin), out, scratch)


def save_run(run: Run, out: Path, scratch: Path) -> None:
    show_life(scratch)
    names = (_PUBLISHED_RUN, _LAST_RUN) if run.published else (_LAST_RUN,)
    for name in names:
        with atomic_write(out / STATE / name, scratch / name) as file:
            file.write(msgspec.json.encode(run))


def _read(out: Path, name: str) -> Run | None:
    try:
        return msgspec.json.decode((out / STATE / name).read_bytes(), type=Run)
    except (FileNotFoundError, NotADirectoryError, msgspec.DecodeError, UnicodeDecodeError):
        return None


def is_same_request(first: Request, second: Request) -> bool:
    """Whether two requests ask for the same dataset, however their options were spelled."""

    def encode(request: Request) -> bytes:
        parts = [request.data, request.tables, request.corrections, request.recipe.pipeline]
        return msgspec.json.encode(parts, order="sorted")

    return encode(first) == encode(second)


def is_same_work(first: Run, second: Run) -> bool:
    return first.settings_key == second.settings_key and is_same_request(first.request, second.request)


def can_join(stored: Run, wanted: Run) -> bool:
    """Whether an array task may use the stored plan rather than look at DATA again."""
    if stored.stale or stored.unstamped_origin is None or not is_same_work(stored, wanted):
        return False
    if wanted.job and wanted.job == stored.job:
        return True
    if stored.published:
        return False
    # A whole new array is a fresh start. A few resubmitted tasks carry on.
    array_size = int(os.environ.get("SLURM_ARRAY_TASK_COUNT") or 0)
    is_whole_array = array_size >= (wanted.shards or 1)
    return not (stored.job and is_whole_array)
