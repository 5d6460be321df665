"""The first packed run, as it was left on disk. Never regenerate it."""

import base64
import json
import os
import shutil

import pytest

import dataprep
from dataprep.engine.repair import repair
from dataprep.engine.status import status
from dataprep.engine.verify import verify
from dataprep.stages.overview import origin_of
from tests.helpers import ROOT, build, rows

RECORDED = ROOT / "tests" / "stored" / "2" / "run"
RECORDED_TIME = 10**18


@pytest.fixture
def restored(tmp_path):
    """A copy whose state says that it was made in this very folder. Its recordings can no longer be decoded."""
    folder = shutil.copytree(RECORDED, tmp_path / "run")
    data, out = folder / "data", folder / "dataset"
    for path in [*data.rglob("*.wav"), *data.rglob("*.flac")]:
        path.write_bytes(path.read_bytes()[:12].ljust(path.stat().st_size, b"\0"))
        os.utime(path, ns=(RECORDED_TIME, RECORDED_TIME))  # git keeps no times
    origin = json.loads((out / ".state/plan-1.jsonl").read_bytes().splitlines()[0])["origin"]
    changes = {
        base64.b64encode(b"/srv/recorded/data"): base64.b64encode(bytes(data)),
        origin.encode(): origin_of(bytes(data)).encode(),
    }
    for path in [*out.glob(".state/*.json*"), *out.glob(".state/journal/*")]:
        for old, new in changes.items():
            path.write_bytes(path.read_bytes().replace(old, new))
    return data, out


def packs(out):
    return {path.name: path.read_bytes() for path in out.glob("audio/*")}


def test_it_opens_whole():
    pytest.importorskip("torch")
    out = RECORDED / "dataset"
    assert [item["audio"].shape[1] for item in dataprep.AudioDataset(out)] == [row["num_samples"] for row in rows(out)]
    assert (verify(out).clips, verify(out).bad_files, status(out).is_finished) == (12, 0, True)


def test_a_rerun_converts_only_a_new_file_and_keeps_the_packs(restored):
    data, out = restored
    summary = dataprep.prepare(build(data, {"a-new.wav": 300}), out, RECORDED / "pipeline.toml", jobs=1)
    assert (summary.converted, summary.reused) == (1, 12)
    assert [row for row in rows(out) if row["source"] != "a-new.wav"] == rows(RECORDED / "dataset")


def test_its_packs_are_restored_with_the_same_bytes(restored):
    _, out = restored
    for path in out.glob("audio/*"):
        path.write_bytes(b"?" + path.read_bytes()[1:])
    repair(out, verify(out))
    assert packs(out) == packs(RECORDED / "dataset")
