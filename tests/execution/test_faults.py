"""Real processes, really killed."""

import contextlib
import os
import random
import re
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.helpers import COMMAND, build, cli, contents, noise, reasons, rows, wait_for

DAWDLE = ["--set", 'audio.steps=[{use="tests.steps:dawdle"}]', "--jobs", "2"]
MISBEHAVE = ["--set", 'audio.steps=[{use="tests.steps:misbehave", on_length=3408}]', "--jobs", "2"]  # on train/01


@pytest.fixture(scope="module")
def clean(many, tmp_path_factory):
    out = tmp_path_factory.mktemp("clean")
    cli("prepare", many, out, *DAWDLE)
    return contents(out)


@contextlib.contextmanager
def running(data, out, *options, delay=0.1):
    environment = os.environ | {"DAWDLE_SECONDS": str(delay)}
    command = [*COMMAND, "prepare", data, out, *DAWDLE, *options]
    with subprocess.Popen(
        command, env=environment, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def finish(many, out):
    """Rerun, and return how many recordings were already done."""
    shown = cli("prepare", many, out, *DAWDLE).stdout
    assert not list((out / ".state/tmp").iterdir())
    return int(re.search(r"(\d+) already done", shown)[1])


def clips_in(out):
    """Only the audio folder is searched, since a run removes folders in .state meanwhile."""
    return len(list(out.glob("audio/**/*.wav")))


def children(pid):
    return [int(child) for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()]


def is_gone(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_sigkill_at_random_moments(many, out, clean):
    chance = random.Random(0)
    for _ in range(6):
        enough = min(clips_in(out) + chance.randint(1, 4), 40)
        with running(many, out, delay=0.06) as process:
            wait_for(lambda: clips_in(out) >= enough)  # noqa: B023
            time.sleep(chance.uniform(0, 0.06))
            os.killpg(process.pid, signal.SIGKILL)
            assert process.wait() == -signal.SIGKILL
        assert not (out / "manifest.jsonl").exists()
    finish(many, out)
    assert contents(out) == clean


def test_killing_the_parent_keeps_saved_work_and_leaves_no_worker(many, out, clean):
    with running(many, out, delay=0.2) as process:
        wait_for(lambda: any(out.glob(".state/journal/*")))
        workers = children(process.pid)
        process.kill()
        assert process.wait() == -signal.SIGKILL
    assert workers
    wait_for(lambda: all(map(is_gone, workers)), 10)
    assert "unfinished" in cli("status", out, status=1).stdout
    assert 0 < finish(many, out) < 60
    assert contents(out) == clean


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_saves_progress_and_fails(many, out, clean, stop):
    with running(many, out, delay=0.3) as process:
        wait_for(lambda: clips_in(out) >= 14)
        os.killpg(process.pid, stop)
        message = process.communicate(timeout=10)[1]
    assert (process.returncode, message.splitlines()[-1][:25].strip(". F")) == (1, f"error: stopped by {stop.name}")
    assert not list((out / ".state/tmp").iterdir())
    assert 4 <= finish(many, out) < 60
    assert contents(out) == clean


def test_a_killed_run_with_other_settings_leaves_the_manifest_true(many, out, clean):
    finish(many, out)
    with running(many, out, "--sample-rate", "8000") as process:
        wait_for(lambda: clips_in(out) > 65)
        os.killpg(process.pid, signal.SIGKILL)
        assert process.wait() == -signal.SIGKILL
    assert clean.items() <= contents(out).items()
    assert "unfinished" in cli("prune", out, status=1).stderr
    assert finish(many, out) == 60
    cli("prune", out, "--all")  # nothing shows what the killed run's last clips were made from
    assert contents(out) == clean


def test_runs_side_by_side(many, out, clean):
    with (
        running(many, out, delay=0.01) as first,
        running(many, out, delay=0.01) as second,
        running(many, out, "--format", "flac", delay=0.01) as third,
    ):
        assert [process.wait(60) for process in (first, second, third)] == [0, 0, 0]
    cli("verify", out)
    finish(many, out)
    cli("prune", out)
    assert contents(out) == clean


@pytest.mark.parametrize("format", ["wav", "flac"])
def test_a_disk_that_takes_no_more_is_not_the_datas_fault(many, out, tmp_path, format):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))

    assert "File too large" in cli("prepare", many, out, "--format", format, status=1, preexec_fn=limit).stderr
    assert (any(out.rglob("*." + format)), (out / "manifest.jsonl").exists()) == (True, False)
    for folder in (out, tmp_path / "fresh"):
        cli("prepare", many, folder, "--format", format)
    assert contents(out) == contents(tmp_path / "fresh")


def test_a_file_that_brings_its_worker_down_costs_that_file_alone(many, out):
    assert "Prepared 59 clips" in cli("prepare", many, out, *MISBEHAVE, env={"MISBEHAVE": "crash"}).stdout
    assert reasons(out) == {"train/01": "decoder_crashed"}


def with_faulty_resampler(fault):
    """Options for a run in which the resampler, which is a library, goes wrong on one file."""
    step = ["--set", 'audio.steps=[{use="tests.faulty_library:unchanged"}]', "--sample-rate", 8000]
    return step, {"FAULT": fault}


def test_the_watchdog_ends_a_decoder_that_hangs(data, out):
    build(data, {"good.wav": 300, "stuck.wav": noise(0.213)})
    options, environment = with_faulty_resampler("hang")
    cli("prepare", data, out, *options, env=environment)
    assert (reasons(out), len(rows(out))) == ({"stuck": "decoder_crashed"}, 1)


def test_a_bug_in_a_library_is_reported_as_such_and_never_cached(data, out):
    build(data, {"good.wav": 300, "unlucky.wav": noise(0.213)})
    options, environment = with_faulty_resampler("bug")
    message = cli("prepare", data, out, *options, env=environment, status=1).stderr
    assert "unlucky.wav: dataprep or a library failed with TypeError" in message
    assert "1 recording converted, 1 already done" in cli("prepare", data, out, *options).stdout
    assert reasons(out) == {}


def test_a_worker_killed_from_outside_is_never_blamed_on_the_file(many, out, tmp_path):
    message = cli("prepare", many, out, *MISBEHAVE, env={"MISBEHAVE": "killed"}, status=1).stderr
    assert "train/01.wav: its worker was killed" in message
    shown = cli("prepare", many, out, *MISBEHAVE, env={"MISBEHAVE": str(tmp_path / "once")}).stdout
    assert "Prepared 60 clips" in shown
    assert "1 recording converted, 59 already done" in shown
