"""The real frameworks, in two CPU processes. ranks.py is what each process runs."""

import json
import os
import re
import socket
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from torch.distributed import TCPStore
from torch.utils.data import DataLoader

from dataprep import AudioDataset, DataprepError, collate, make_loader
from tests.helpers import ROOT


def loopback_store():
    """The test holds the ranks' store, as torchrun would, so that it listens on loopback only."""
    listener = socket.create_server(("127.0.0.1", 0))
    port = listener.getsockname()[1]
    return TCPStore("127.0.0.1", port, is_master=True, wait_for_workers=False, master_listen_fd=listener.detach())


def run_ranks(frameworks, prepared, folder):
    """For each framework, what each of its two ranks saw."""
    recipes = re.findall(r"```python\n(# (\S+)\n.*?)```", (ROOT / "docs/training.md").read_text(), re.DOTALL)
    for framework in frameworks:
        (folder / framework).mkdir()
        (folder / framework / "prepared").symlink_to(prepared)
        for code, name in recipes:
            (folder / framework / name).write_text(code)
    stores = {framework: loopback_store() for framework in frameworks}
    environment = os.environ | {
        "MASTER_ADDR": "127.0.0.1",
        "TORCHELASTIC_USE_AGENT_STORE": "True",
        "TORCHELASTIC_RESTART_COUNT": "0",
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
        "ACCELERATE_USE_CPU": "true",
        "CUDA_VISIBLE_DEVICES": "",
    }
    arguments = [f"{framework}:{store.port}" for framework, store in stores.items()]
    script = Path(__file__).with_name("ranks.py")
    subprocess.run([sys.executable, script, *arguments], cwd=folder, env=environment, check=True)
    return {
        framework: [json.loads(path.read_text()) for path in sorted((folder / framework).glob("seen-*.json"))]
        for framework in frameworks
    }


@pytest.fixture(scope="module")
def clips(prepared):
    return sorted(item["id"] for item in AudioDataset(prepared, "train"))


@pytest.fixture(scope="module")
def expected(prepared, clips):
    """For each rank, three epochs as a plain loop reads them. Every framework must give just these batches."""
    by_rank = []
    for rank in range(2):
        loader = make_loader(prepared, "train", batch_seconds=4, rank=rank, world_size=2)
        by_rank.append([[[b["id"], b["audio"].double().abs().sum().item()] for b in loader] for _ in range(3)])
    for first, second in zip(*by_rank, strict=True):
        assert len(first) == len(second) > 3
        assert sorted(ids_in(first + second)) == clips
    assert by_rank[0][0] != by_rank[0][1] != by_rank[0][2]
    return by_rank


def ids_in(summaries):
    return [id for ids, _ in summaries for id in ids]


def together(ranks, key):
    return [entry for seen in ranks for entry in seen[key]]


def test_two_ranks_under_each_framework(prepared, expected, clips, tmp_path):
    """This is one test so that the frameworks are imported once."""
    frameworks = ["torch", "accelerate", "transformers", "lightning"]
    if not all(map(find_spec, frameworks)):
        pytest.skip("the dev extra is not installed")
    seen = run_ranks(frameworks, prepared, tmp_path)
    assert {framework: len(ranks) for framework, ranks in seen.items()} == dict.fromkeys(frameworks, 2)
    check_torch(seen["torch"], expected, clips)
    check_accelerate(seen["accelerate"], expected, clips, prepared)
    check_trainer(seen["transformers"], expected, clips)
    check_lightning(seen["lightning"], expected, clips)


def check_torch(ranks, expected, clips):
    for seen, (first, second, _) in zip(ranks, expected, strict=True):
        assert seen["early"] == first + second
        assert seen["resumed"] == second[2:]
    assert sorted(together(ranks, "recipe")) == sorted(clips * 2)
    assert sorted(ids_in(together(ranks, "no seed"))) == clips


def check_accelerate(ranks, expected, clips, prepared):
    for rank, (seen, (first, second, _)) in enumerate(zip(ranks, expected, strict=True)):
        assert seen["early"] == seen["late"] == first + second
        assert seen["length"] == len(first)
        assert seen["resumed"] == second[2:]
        assert seen["unfinished"] == [first[:2], second[:2]]
        assert sorted(seen["gathered"]) == clips
        assert "skip_first_batches" in seen["state"]
        assert "dispatch_batches=False" in seen["dispatched"]

        loader = make_loader(prepared, "train", batch_seconds=10, rank=rank, world_size=2)
        steps = [batch["id"] for _ in range(2) for batch in loader]
        after_last_checkpoint = [id for ids in steps[len(steps) // 3 * 3 :] for id in ids]
        assert seen["recipe again"] == after_last_checkpoint != []
    assert sorted(together(ranks, "recipe")) == sorted(clips * 2)


def check_trainer(ranks, expected, clips):
    for seen, (first, second, third) in zip(ranks, expected, strict=True):
        assert seen["early"] == seen["unprepared"] == first + second + third
        assert seen["resumed"] == seen["resumed unprepared"] == second[2:] + third
    assert sorted(together(ranks, "recipe")) == sorted(together(ranks, "dataset recipe")) == sorted(clips * 2)


def check_lightning(ranks, expected, clips):
    for seen, (first, second, third) in zip(ranks, expected, strict=True):
        assert seen["early"] == seen["reloaded"] == seen["own sampler"] == first + second + third
        assert seen["resumed"] == second[2:] + third
        assert seen["resumed after max_steps"] == second[2:] + third
        assert seen["resumed after the last step"] == second + third
        assert seen["resumed after the epoch"] == second + third
        assert seen["limited"] == first[:2] + second[:2] + third[:2]
        assert seen["resumed limited"] == second[:2] + third[:2]
        assert seen["predicted"] == first
    assert sorted(together(ranks, "recipe")) == sorted(clips * 2)


@pytest.mark.parametrize("workers", [0, 2])
def test_accelerate_in_one_process(prepared, workers):
    accelerate = pytest.importorskip("accelerate")
    plain = make_loader(prepared, batch_size=20)
    rebuilt = accelerate.Accelerator(cpu=True).prepare(make_loader(prepared, batch_size=20, num_workers=workers))
    for _ in range(2):
        for ours, theirs in zip(plain, rebuilt, strict=True):
            assert (ours["id"], ours["audio"].dtype) == (theirs["id"], theirs["audio"].dtype)
            assert ours["audio"].equal(theirs["audio"])


def test_accelerate_need_not_even_out_the_batches(prepared):
    """Up to 1.13, it refuses a sampler without a batch size unless this is off."""
    data_loader = pytest.importorskip("accelerate.data_loader")
    assert not data_loader.prepare_data_loader(make_loader(prepared), None, 2, 0).batch_sampler.even_batches


def test_accelerates_stateful_loader_is_refused(prepared):
    pytest.importorskip("torchdata")
    data_loader = pytest.importorskip("accelerate.data_loader")
    with pytest.raises(DataprepError, match="use_stateful_dataloader=False"):
        list(data_loader.prepare_data_loader(make_loader(prepared), use_stateful_dataloader=True))


def test_fabric_resumes_from_the_loaders_state(prepared):
    fabric = pytest.importorskip("lightning").Fabric(accelerator="cpu")
    stopped, resumed = (make_loader(prepared, batch_size=10) for _ in range(2))
    batches = fabric.setup_dataloaders(stopped)
    list(batches)
    second_epoch = iter(batches)
    next(second_epoch)
    resumed.load_state_dict(stopped.state_dict())
    again = fabric.setup_dataloaders(resumed)
    assert [batch["id"] for batch in again] == [batch["id"] for batch in second_epoch]
    assert [batch["id"] for batch in again] == [batch["id"] for batch in batches]


def test_what_cannot_work_says_what_to_set(prepared):
    data_loader = pytest.importorskip("accelerate.data_loader")
    loader = make_loader(prepared, rank=0, world_size=3)
    for message, use in {
        "Leave out rank and world_size": lambda: len(data_loader.prepare_data_loader(loader, None, 2, 0)),
        "return the loader from get_train_dataloader": lambda: list(DataLoader(loader)),  # as Trainer's train_dataset
        "neither it nor its `dataset`": lambda: list(DataLoader(loader.dataset)),
        "remove_unused_columns=False": lambda: collate([{}]),
    }.items():
        with pytest.raises(DataprepError, match=message):
            use()
