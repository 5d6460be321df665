"""One function for each command. Each imports only what it needs, and returns its exit status."""

import os
import shlex
import socket
import sys
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dataprep.errors import DataprepError, UsageError
from dataprep.files import printable
from dataprep.logs import inert, setup_logging
from dataprep.wording import count

if TYPE_CHECKING:
    from dataprep.stages.overview import Request


def _show(result: object) -> None:
    print(inert(printable(str(result))), flush=True)


def _write(text: str) -> None:
    """For output that a shell reads: a path keeps its bytes, even those that are not UTF-8."""
    sys.stdout.buffer.write(os.fsencode(text))
    sys.stdout.flush()


def _typed_settings(arguments: Namespace) -> list[tuple[str, Any]]:
    from dataprep.settings.changes import Typed

    settings: list[tuple[str, Any]] = []
    for setting in arguments.set:
        key, equals, value = setting.partition("=")
        if not equals:
            raise UsageError(f"--set {setting} has no value. Write --set KEY=VALUE, as in --set text.mode=strip.")
        settings.append((key.strip(), Typed(value)))
    return settings


def _settings(arguments: Namespace) -> list[tuple[str, Any]]:
    """--set, and the flags that are short for a setting."""
    from dataprep.plan.request import shortcut_settings

    flags = shortcut_settings(
        sample_rate=arguments.sample_rate,
        format=arguments.format,
        pack=arguments.pack,
        check=arguments.check,
        align=arguments.align,
        transcribe=arguments.transcribe,
        quality=arguments.quality,
        speakers=arguments.speakers,
    )
    return [*_typed_settings(arguments), *flags.items()]


def _request(arguments: Namespace) -> "Request":
    from dataprep.plan.request import make_request

    return make_request(
        arguments.data,
        arguments.out,
        pipeline=arguments.pipeline,
        settings=_settings(arguments),
        transcripts=arguments.transcripts,
        corrections=arguments.corrections,
        layout=arguments.layout,
    )


def _show_summary(run: Callable[[], object]) -> int:
    from dataprep.engine.run import Shortfall

    try:
        _show(run())
    except Shortfall as shortfall:
        _show(shortfall.summary)
        raise
    return 0


def prepare(arguments: Namespace) -> int:
    from dataprep.engine.run import carry_out
    from dataprep.plan.request import Resources, choose_shard

    out = Path(arguments.out)
    resources = Resources(jobs=arguments.jobs, shards=arguments.shards, device=arguments.device)
    if arguments.dry_run:
        from dataprep.engine.dry_run import dry_run

        return _show_summary(lambda: dry_run(_request(arguments), out))
    shard = choose_shard(resources.shards, arguments.shard)
    if shard is not None:
        setup_logging(tag=f"shard {shard}/{resources.shards}")
    how = {"shard": shard, "until": arguments.until, "strict": arguments.strict}
    return _show_summary(lambda: carry_out(_request(arguments), out, resources, **how))


def layout(arguments: Namespace) -> int:
    from dataprep.corpus.printing import find_layout
    from dataprep.plan.tracks import Tracks
    from dataprep.settings.load import load_recipe
    from dataprep.sources.source import check_data

    check_data(arguments.data)
    pipeline = load_recipe(arguments.pipeline, _typed_settings(arguments)).pipeline
    _write(find_layout(arguments.data, pipeline, Tracks(pipeline).narrow))
    return 0


def recipe(arguments: Namespace) -> int:
    from dataprep.engine.recipe import write_recipe

    _write(write_recipe(Path(arguments.out)))
    return 0


def update(arguments: Namespace) -> int:
    from dataprep.engine.run import carry_out
    from dataprep.engine.update import repeat_request
    from dataprep.plan.request import Resources

    out = Path(arguments.out)
    resources = Resources(jobs=arguments.jobs, device=arguments.device)
    request = repeat_request(out, _settings(arguments), transcripts=arguments.transcripts, layout=arguments.layout)
    if arguments.dry_run:
        from dataprep.engine.dry_run import dry_run

        return _show_summary(lambda: dry_run(request, out))
    return _show_summary(lambda: carry_out(request, out, resources))


def submit(arguments: Namespace) -> int:
    from dataprep.executors.submit import Submission, describe_jobs, submit
    from dataprep.plan.request import Resources

    resources = Resources(jobs=arguments.jobs, shards=arguments.shards, device=arguments.device)
    submission = Submission(
        arguments.shards, arguments.sbatch, arguments.model_options, resources.jobs, resources.device, arguments.strict
    )
    if arguments.dry_run:
        _write(describe_jobs(_request(arguments), Path(arguments.out), submission))
    else:
        _show(submit(_request(arguments), Path(arguments.out), submission))
    return 0


def status(arguments: Namespace) -> int:
    from dataprep.engine.status import status

    found = status(Path(arguments.out))
    _show(found.text)
    return 0 if found.is_finished else 1


def verify(arguments: Namespace) -> int:
    from dataprep.engine.repair import repair
    from dataprep.engine.verify import verify

    out = Path(arguments.out)
    verdict = verify(out)
    if verdict.manifest_problem:
        _show(verdict.manifest_problem)
    for damage in verdict.damaged:
        _show(f"{damage.name} {damage.problem}")
    for name, problem in sorted(verdict.bad_arrays.items()):
        _show(f"{name} {problem}")
    if verdict.bad_files and arguments.repair:
        repair(out, verdict)
        verdict = verify(out)
        if not verdict.bad_files:
            _show("The dataset is repaired.")
    if verdict.bad_files:
        remedy = f"Restore them with: dataprep verify {shlex.quote(str(out))} --repair"
        raise DataprepError(f"{count(verdict.bad_files, 'bad file')} in {out}. {remedy}")
    _show(f"{count(verdict.clips, 'clip')} checked: all match their checksums.")
    return 0


def prune(arguments: Namespace) -> int:
    from dataprep.engine.prune import prune

    out = Path(arguments.out)
    pruned = prune(out, dry_run=arguments.dry_run, spare_orphans=not arguments.all, give_up=arguments.unfinished)
    verb = "Would delete" if arguments.dry_run else "Deleted"
    _show(f"{verb} {count(pruned.files, 'file')} ({pruned.size / 1e6:,.1f} MB).")
    if pruned.spared:
        _show(
            f"Spared {count(pruned.spared, 'file')} whose source is gone from DATA, has changed or is not known, "
            "so that no other copy may exist. Add --all to delete these too."
        )
    return 0


def report(arguments: Namespace) -> int:
    from dataprep.report.page import write_report

    _show(write_report(Path(arguments.out)))
    return 0


def stats(arguments: Namespace) -> int:
    from dataprep.stats.gather import gather_stats
    from dataprep.stats.show import as_json, as_text

    counted = gather_stats(arguments.out)
    _show(as_json(counted) if arguments.json else as_text(counted))
    return 0


def review(arguments: Namespace) -> int:
    from dataprep.review.server import review_server

    with review_server(Path(arguments.out), arguments.port) as (server, address), suppress(KeyboardInterrupt):
        _show(f"Open {address}")
        _show(f"From another machine, first run: ssh -L {server.port}:127.0.0.1:{server.port} {socket.gethostname()}")
        _show("Changes are saved as you make them. Stop with Ctrl+C.")
        server.serve_forever()
    return 0


def stage(arguments: Namespace) -> int:
    from dataprep.dataset.stage import stage

    _write(f"{stage(arguments.sources, arguments.to)}\n")
    return 0


def export(arguments: Namespace) -> int:
    from dataprep.export.run import export_dataset

    splits = export_dataset(
        arguments.out,
        arguments.dest,
        arguments.to,
        where=arguments.where,
        shard_size=arguments.shard_size,
        seed=arguments.seed,
    )
    counts = ", ".join(f"{split} {clips:,}" for split, clips in splits.items())
    _show(f"Exported {count(sum(splits.values()), 'clip')} to {arguments.dest} for {arguments.to}: {counts}")
    return 0
