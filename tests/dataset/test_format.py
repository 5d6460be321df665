"""tests/stored holds what each released format looks like. Never regenerate it: add a folder for a new version."""

import json
import shutil

import pytest
import torch

import dataprep
from dataprep import training
from tests.helpers import ROOT, SAMPLE, cli, pitch

VERSION_1 = ROOT / "tests" / "stored" / "1"


def test_a_version_1_dataset_opens():
    item = dataprep.AudioDataset(VERSION_1 / "dataset", "train")[0]
    assert (item["text"], item["speaker"], pitch(item["audio"].numpy())) == ("null", "0019", 440)
    assert dataprep.read_manifest(VERSION_1 / "dataset")[["id", "text", "speaker"]].values.tolist() == [
        ["007", "null", "0019"]
    ]
    cli("verify", VERSION_1 / "dataset")


def test_a_version_1_pipeline_runs(out):
    assert dataprep.prepare(SAMPLE, out, VERSION_1 / "pipeline.toml").clips == 12


def test_a_version_1_checkpoint_and_history_open():
    model, loader = torch.nn.Linear(1, 1), dataprep.make_loader(VERSION_1 / "dataset")
    assert training.load_checkpoint(VERSION_1 / "checkpoint.pt", model=model, loader=loader) == 5
    assert (model.weight.item(), loader.epoch) == (2, 3)
    assert training.History(VERSION_1 / "history.json").to_pandas().to_dict() == {"loss": {0: 1.5}}


def test_a_newer_format_is_refused_and_left_alone(out):
    shutil.copytree(VERSION_1 / "dataset", out)
    (out / "dataset.json").write_text(json.dumps({"format_version": 4}))
    for use in (dataprep.AudioDataset, dataprep.read_manifest, lambda out: dataprep.prepare(SAMPLE, out)):
        with pytest.raises(dataprep.DataprepError, match="Upgrade dataprep"):
            use(out)
    assert not (out / ".state").exists()
