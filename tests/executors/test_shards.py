import os
import random
import shlex
import shutil
import subprocess

from dataprep.plan.shards import Portion, assign_shards
from tests.helpers import COMMAND, build, cli, contents, rows


def task(index, job="1", count=1):
    return {"SLURM_ARRAY_TASK_ID": str(index), "SLURM_ARRAY_JOB_ID": job, "SLURM_ARRAY_TASK_COUNT": str(count)}


def test_shards_are_balanced_by_work():
    costs = [int(random.Random(seed).paretovariate(1.5) * 100) for seed in range(3000)]
    owners = [shard for _, shard in assign_shards(lambda: map(Portion, costs), 8)]
    loads = [sum(cost for cost, owner in zip(costs, owners, strict=True) if owner == shard) for shard in range(8)]
    assert max(loads) < 1.01 * min(loads)


def test_an_array_from_one_shares_a_plan_and_its_last_task_publishes(many, prepared, out):
    assert "Add --shards K" in cli("prepare", many, out, env=task(1), status=2).stderr
    assert "[shard 1/3] Converting" in cli("prepare", many, out, "--shards", 3, env=task(1)).stderr
    assert "--array=0,2" in cli("status", out, status=1).stdout
    for index in (1, 3):
        assert "Using the plan" in cli("prepare", many, out, "--shards", 3, env=task(index)).stderr
    assert not (out / "manifest.jsonl").exists()
    assert "Prepared 60 clips" in cli("prepare", many, out, "--shards", 3, env=task(2, job="2")).stdout
    assert contents(out) == contents(prepared)
    cli("status", out)


def test_tasks_that_start_together_walk_once(many, prepared, out):
    command = [*COMMAND, "prepare", many, out, "--shards", "4", "--jobs", "1"]
    tasks = [
        subprocess.Popen(command, env=os.environ | task(index, count=4), stderr=subprocess.PIPE)
        for index in (0, 1, 2, 3, 3)
    ]
    assert sum(b"Using the plan" in process.communicate()[1] for process in tasks) == 4
    assert ([process.returncode for process in tasks], contents(out)) == ([0] * 5, contents(prepared))


def test_another_number_of_shards_and_the_printed_command_reuse_the_work(many, out):
    options = ["--set", "text.mode=strip", "--set", "select.max_duration=inf"]
    cli("prepare", many, out, "--shards", 2, "--shard", 0, *options)
    cli("prepare", many, out, "--shards", 100, "--shard", 99, *options)
    command = shlex.split(cli("status", out, status=1).stdout.splitlines()[-1])
    assert "30 recordings converted, 30 already done" in cli(*command[1:]).stdout
    assert '"mode": "strip"' in (out / "dataset.json").read_text()


def test_a_later_array_sees_what_has_changed(many, data, out):
    shutil.copytree(many, data)
    for job, clips in (("1", 60), ("2", 61)):
        for index in (0, 1):
            cli("prepare", data, out, "--shards", 2, env=task(index, job, 2))
        assert len(rows(out)) == clips
        build(data, {"new.wav": 300})
        (out / rows(out)[0]["audio_filepath"]).unlink()
    for index in (0, 1):
        cli("prepare", data, out, "--shards", 2, "--shard", index)
    cli("verify", out)


def test_a_source_that_changes_under_the_plan_leads_to_a_new_plan(data, out):
    build(data, {"a.wav": 300, "b.wav": 400})
    cli("prepare", data, out, "--shards", 2, "--shard", 0)
    build(data, {"b.wav": 500})
    assert (
        "changed after the work was planned" in cli("prepare", data, out, "--shards", 2, "--shard", 1, status=1).stderr
    )
    assert "Prepared 2 clips" in cli("prepare", data, out, "--shards", 2, "--shard", 1).stdout
