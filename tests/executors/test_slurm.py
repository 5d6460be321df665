import os
import re
import shlex
import signal
import subprocess

import pytest

from tests.executors.cluster import cluster
from tests.helpers import ROOT, build, cli, contents, pass_options, rows, wait_for

pytestmark = pytest.mark.xdist_group("slurm")


@pytest.fixture(scope="module")
def slurm():
    with cluster() as environment:
        yield environment


def run(environment, *command, **options):
    return subprocess.run(command, env=environment, check=True, capture_output=True, text=True, **options).stdout


def drain(slurm):
    wait_for(lambda: not run(slurm, "squeue", "-h"), 90)


def test_the_script_can_be_read_before_it_is_submitted(many, out):
    script = cli("submit", many, out, "--shards", 3, "--pipeline", "asr", "--dry-run", "--", "--time=5").stdout
    assert "#SBATCH --array=0-2\n" in script
    assert script.endswith(f"prepare {many} {out} --shards 3 --pipeline asr\n")
    assert not out.exists()


def test_submit(slurm, many, prepared, tmp_path):
    out = tmp_path / "it's 100% $(mine)"
    assert "sbatch refused" in cli("submit", many, out, "--shards", 2, "--", "-p", "none", env=slurm, status=1).stderr
    assert "Nothing was submitted" in cli("submit", many, out, "--shards", 2, "--", "--test-only", env=slurm).stdout
    assert "Submitted job" in cli("submit", many, out, "--shards", 3, "--", "--cpus-per-task=1", env=slurm).stdout
    drain(slurm)
    assert contents(out) == contents(prepared)
    logs = [path.read_text() for path in sorted(out.glob("logs/*.log"))]
    assert len(logs) == 3
    assert all(f"[shard {shard}/3] Using the plan" in log and "with 1 worker" in log for shard, log in enumerate(logs))


def test_a_packed_array_matches_a_local_run(slurm, many, packed_many, out):
    cli("submit", many, out, "--pack", "--shards", 2, "--", "--cpus-per-task=1", env=slurm)
    drain(slurm)
    assert contents(out) == contents(packed_many)
    assert all(" packs with 1 worker" in path.read_text() for path in out.glob("logs/*.log"))


def test_an_array_written_by_hand(slurm, many, prepared, out, tmp_path):
    run(
        slurm | {"SHARDS": "2"},
        "sbatch",
        "--array=1-2",
        "-c2",
        "--mem-per-cpu=0",
        ROOT / "pipelines/array.sbatch",
        many,
        out,
        cwd=tmp_path,
    )
    drain(slurm)
    assert contents(out) == contents(prepared)


def test_a_cancelled_task_is_resubmitted_by_the_printed_command(slurm, many, out, tmp_path):
    options, gate = ["--set", 'audio.steps=[{use="tests.steps:dawdle"}]'], tmp_path / "gate"
    gate.touch()
    shown = cli(
        "submit", many, out, "--shards", 3, *options, "--", "--array=0-2%1", env=slurm | {"DAWDLE_GATE": str(gate)}
    ).stdout
    job = shown.split()[2].rstrip(":")
    wait_for(gate.with_suffix(".reached").exists)
    run(slurm, "scancel", f"{job}_0")
    wait_for(lambda: "stopped by SIGTERM" in (out / f"logs/{job}_0.log").read_text())
    gate.unlink()
    drain(slurm)
    command = next(line for line in cli("status", out, status=1).stdout.splitlines() if line.startswith("  sbatch"))
    assert "--array=0%1 " in command
    run(slurm, *shlex.split(command))
    drain(slurm)
    cli("prepare", many, tmp_path / "local", *options)
    assert contents(out) == contents(tmp_path / "local")


CHAIN = pass_options("Codes", "Gated", "Rank", "Doubled")


def test_only_the_jobs_that_run_a_model_get_its_options(many, out):
    options = ["--shards", 3, *CHAIN, "--model-options", "--gpus=1", "--device", "cuda", "--dry-run"]
    shown = cli("submit", many, out, *options, "--", "--time=5")
    calls, scripts = shown.stderr.splitlines(), shown.stdout.split("#!/bin/bash")[1:]
    stages = [re.search(r"--until (\S+)", script)[1] for script in scripts]
    assert stages == ["convert", "pass-worker_device", "pass-rank", "pass-twice", "publish"]
    assert [re.search(r"--array=(\S+)", script)[1] for script in scripts] == ["0-2", "0-2", "0-0", "0-2", "0-0"]
    has_gpu = [False, True, False, False, False]
    assert ["--gpus=1" in call for call in calls] == ["--device cuda" in script for script in scripts] == has_gpu
    assert all("--time=5" in call for call in calls)


def test_a_chain_that_is_refused_leaves_no_job(slurm, many, out):
    options = ["--shards", 2, *CHAIN, "--model-options", "-p none", "--", "--hold"]
    assert "sbatch refused" in cli("submit", many, out, *options, env=slurm, status=1).stderr
    drain(slurm)


def test_a_chain_survives_a_killed_task_and_matches_a_local_run(slurm, data, out, tmp_path, heard):
    build(data, {f"{pitch}.wav": pitch for pitch in (200, 300, 400, 500, 600, 666)})
    gate = build(tmp_path, {"gate": ""}) / "gate"
    slurm = slurm | {"PASS_GATE": str(gate), "PASS_LOG": os.environ["PASS_LOG"]}
    options = ["--shards", 2, *CHAIN, "--model-options", "--comment='a model'", "--", "--cpus-per-task=1"]
    assert cli("submit", data, out, *options, env=slurm).stdout.count("  job ") == 5
    reached = gate.with_suffix(".reached")
    wait_for(lambda: reached.exists() and reached.read_text())
    os.kill(int(reached.read_text()), signal.SIGKILL)
    drain(slurm)
    gate.unlink()

    status = cli("status", out, status=1).stdout
    assert re.search(r"pass-codes +6 of 6\npass-worker_device +\d of 6  missing in shard \d\npass-rank +0 of 6", status)
    command = next(line for line in status.splitlines() if line.startswith("  dataprep submit"))
    jobs = re.findall(r"  job \d+  (.*)", run(slurm, *shlex.split(command)))
    first = "pass-worker_device: 1 task, with the model's options"
    assert jobs == [first, "pass-rank: 1 task", "pass-twice: 2 tasks", "publish: 1 task"]
    drain(slurm)
    assert "is finished" in cli("status", out).stdout
    assert heard().items() >= {"codes": 6, "rank": 6, "doubled": 6}.items()
    cli("prepare", data, tmp_path / "local", *CHAIN)
    assert contents(out) == contents(tmp_path / "local")
    assert [row["twice"] for row in rows(out)] == [0, 2, 4, 6, 8, 10]
