"""Listening results, corrections and a merge, as the second release left them on disk. Never regenerate them."""

import base64
import json
import os
import shutil

import pytest

import dataprep
from dataprep.stages.overview import origin_of
from tests.helpers import ROOT, cli, rows

RECORDED = ROOT / "tests" / "stored" / "2" / "listened"
RECORDED_TIME = 10**18
DATA_OF = {"parts/heard": "data", "parts/packed": "tones", "merged": "parts"}


@pytest.fixture
def top(tmp_path):
    """A copy whose state says that it was made in this very folder."""
    top = shutil.copytree(RECORDED, tmp_path / "run")
    for path in [*top.glob("data/*"), *top.glob("tones/*")]:
        os.utime(path, ns=(RECORDED_TIME, RECORDED_TIME))  # git keeps no times
    for out, data in DATA_OF.items():
        state = top / out / ".state"
        origin = json.loads((state / "plan-1.jsonl").read_bytes().splitlines()[0])["origin"]
        changes = {
            base64.b64encode(f"/srv/recorded/{data}".encode()): base64.b64encode(bytes(top / data)),
            b"/srv/recorded": bytes(top),
            origin.encode(): origin_of(bytes(top / data)).encode(),
        }
        for path in [*state.glob("*.json*"), *state.rglob("*.chunk")]:
            for old, new in changes.items():
                path.write_bytes(path.read_bytes().replace(old, new))
    return top


def manifest(top, out):
    return (top / out / "manifest.jsonl").read_bytes()


@pytest.mark.parametrize("out", DATA_OF)
def test_each_opens_whole(out):
    assert dataprep.read_manifest(RECORDED / out).id.tolist() == [row["id"] for row in rows(RECORDED / out)]
    assert "all match" in cli("verify", RECORDED / out).stdout
    assert "is finished" in cli("status", RECORDED / out).stdout


@pytest.mark.xdist_group("listening")
def test_an_upgrade_hears_nothing_again(top):
    pytest.importorskip("transformers")
    work = cli("update", top / "parts/heard").stdout.partition("Work")[2].partition("Changed")[0]
    assert [line.split()[0] for line in work.strip().splitlines()] == ["0"] * 6
    before, origin, after = manifest(top, "parts/heard").partition(b',"speaker_origin":"corrected"')
    assert origin and before + after == manifest(RECORDED, "parts/heard")


def test_a_merge_keeps_its_scores_and_corrections(top):
    cli("update", top / "merged")
    assert manifest(top, "merged") == manifest(RECORDED, "merged")


@pytest.mark.parametrize("out", ["parts/heard", "merged"])
def test_a_manifest_is_restored_from_the_stored_results(top, out):
    (top / out / "manifest.jsonl").write_bytes(manifest(top, out).splitlines(keepends=True)[0])
    cli("verify", top / out, "--repair")
    assert manifest(top, out) == manifest(RECORDED, out)
