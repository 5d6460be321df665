"""A process for each GPU, with GPUs that only wait."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from benchmarks import stand_in
from dataprep.execution.networks import Network
from tests.helpers import COMMAND, build, cli, contents, pass_options, reasons, rows, tone, wait_for

MANY = {f"{number:02}.wav": 300 + number for number in range(40)}


class Doubler(Network):
    batch_size = 8

    def __init__(self, memory):
        self.memory, self.batches = memory, []

    def size_of(self, one):
        return len(one)

    def run(self, batch):
        self.batches.append(batch)
        if len("".join(batch)) > self.memory:
            raise RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB")
        return [2 * one for one in batch]


def test_a_batch_has_inputs_of_one_size_and_the_outputs_keep_their_order():
    network = Doubler(memory=100)
    assert network(["a", "bc", "d", "ef"]) == ["aa", "bcbc", "dd", "efef"]
    assert network.batches == [["a", "d"], ["bc", "ef"]]


def test_a_batch_that_does_not_fit_is_halved_and_stays_so():
    network = Doubler(memory=3)
    assert network(list("abcdefgh")) == [2 * letter for letter in "abcdefgh"]
    assert list(map(len, network.batches)) == [8, 4, 2, 2, 2, 2]
    with pytest.raises(MemoryError):
        network(["long"])


@pytest.fixture
def node(tmp_path):
    return stand_in.environment(tmp_path / "gpus", gpus=4)


@pytest.mark.parametrize(("device", "used"), [("cuda:1,3", {"5", "7"}), ("cuda", {"4", "5", "6", "7"})])
def test_a_pass_is_loaded_once_for_each_gpu_that_is_asked_for(data, out, node, tmp_path, device, used):
    node |= {"CUDA_VISIBLE_DEVICES": "4,5,6,7", "PASS_MEETING": f"{tmp_path}/gpus", "PASS_GPUS": str(len(used))}
    result = cli("prepare", build(data, MANY), out, *pass_options("OnGpu"), "--device", device, "--jobs", 6, env=node)
    assert {row["gpu"] for row in rows(out)} == used
    assert len({row["process"] for row in rows(out)}) == len(used)
    assert f"on cuda:{'1,3' if ',' in device else '0,1,2,3'} (Stand-in)" in result.stderr
    assert json.loads((out / "dataset.json").read_text())["device"] == "cuda (Stand-in)"


def test_gpus_give_the_dataset_that_the_cpu_gives(data, out, node):
    build(data, MANY | {"long.wav": tone(seconds=5)})
    for device in ("cpu", "cuda:0,1"):
        cli("prepare", data, out / device[:3], *pass_options("Pitch", "Words"), "--device", device, env=node)
        cli("update", out / device[:3], *pass_options("Pitch", "Codes"), "--device", device, env=node)
    on_cpu, on_gpus = (rows(out / name) for name in ("cpu", "cud"))
    for row in on_cpu + on_gpus:
        row |= {name: row[name]["checksum"] for name in ("codes", "embedding")}
    assert on_cpu == on_gpus and len(on_cpu) == 41


def test_a_pass_that_runs_out_of_memory_gets_smaller_batches(data, out, node, heard):
    cli("prepare", build(data, MANY), out, *pass_options("Hungry"), "--device", "cuda:0", "--jobs", 1, env=node)
    heard()
    assert [int(clips) for _, clips in heard.batches][:4] == [16, 8, 4, 2]
    assert [row["batch"] <= 2 for row in rows(out)] == [True] * 40


@pytest.mark.parametrize(("how", "cause"), [("crash", "crashed the GPU's process"), ("raise", "not this one")])
def test_a_clip_that_fails_on_a_gpu_costs_no_other(data, out, node, how, cause):
    use = f'passes=[{{use="tests.passes_of_a_user:PickyOnGpu", how="{how}"}}]'
    cli("prepare", build(data, MANY | {"bad.wav": 666}), out, "--set", use, "--device", "cuda:0", env=node)
    assert (len(rows(out)), reasons(out)) == (40, {"bad": "pass_failed"})
    assert cause in contents(out)["rejected.jsonl"].decode()


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_no_process_keeps_a_gpu_once_the_run_is_stopped(data, out, node, tmp_path, stop):
    gate = build(tmp_path, {"gate": ""}) / "gate"
    command = [*COMMAND, "prepare", build(data, {"a.wav": 666}), out, *pass_options("Gated"), "--device", "cuda:0"]
    with subprocess.Popen(command, env=os.environ | node | {"PASS_GATE": str(gate), "TMPDIR": str(tmp_path)}) as run:
        wait_for(gate.with_suffix(".reached").exists)
        tasks = Path(f"/proc/{run.pid}/task").iterdir()
        children = [child for task in tasks for child in (task / "children").read_text().split()]
        run.send_signal(stop)
    assert len(children) >= 2
    wait_for(lambda: not any(map(is_running, children)), seconds=10)


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.parametrize(("device", "message"), [("cude", "as in cuda:1,3"), ("cuda:1,4", "sees 4 GPUs")])
def test_a_device_that_is_not_there_is_refused(data, out, node, device, message):
    result = cli("prepare", build(data, MANY), out, *pass_options("Codes"), "--device", device, env=node, status=2)
    assert message in result.stderr
