"""--quality, with the real model."""

import subprocess
import sys

import numpy as np
import pytest
import soxr

import dataprep
from tests.helpers import ROOT, build, by_id, cli, need, noise, reasons, sndfile_bytes, tone
from tests.listen.voice import RATE, say

pytestmark = pytest.mark.xdist_group("quality")

SPOILED = {"noisy", "echoing", "over_music", "long_noisy", "silent"}


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    clean = say("We walked along the river until it grew dark, and then we turned back.")
    seconds, level = len(clean) / RATE, clean.std()
    noisy = clean + noise(seconds, level=level)
    room = noise(0.8) * np.logspace(0, -3, 12800)
    beats = 1 - np.arange(len(clean)) % 4000 / 4000
    chord = sum(tone(hertz * overtone, seconds) / overtone for hertz in (196, 247, 294) for overtone in range(1, 9))
    pause = noise(18 - seconds, level=1e-3)
    clips = {
        "clean": clean,
        "soft": clean / 30,
        "short": say("Thank you very much."),
        "then_a_pause": np.concatenate([clean, pause]),
        "noisy": noisy,
        "echoing": np.convolve(clean, room) / 8,
        "over_music": clean + beats * chord * level / chord.std(),
        "long_noisy": np.concatenate([pause, noisy]),
        "silent": np.zeros(RATE),
        "blip": clean[4000:16000],
    }
    files = {f"{name}.wav": sndfile_bytes(samples) for name, samples in clips.items()}
    files["telephone.wav"] = sndfile_bytes(soxr.resample(clean, RATE, 8000), 8000)
    folder = tmp_path_factory.mktemp("quality")
    dataprep.prepare(build(folder / "data", files), folder / "out", sample_rate=24000, quality=True, jobs=1)
    return folder / "out"


def poor(out):
    return {id for id, row in by_id(out).items() if "poor_quality" in row["warnings"]}


def test_spoiled_clips_get_the_warning_and_no_others(scored):
    assert poor(scored) == SPOILED


def test_neither_the_gain_nor_a_long_pause_changes_the_score(scored):
    scores = {id: row["mos"] for id, row in by_id(scored).items()}
    assert scores["soft"] == pytest.approx(scores["clean"], abs=0.1)
    assert scores["then_a_pause"] == pytest.approx(scores["clean"], abs=0.3)
    assert scores["blip"] is None


def test_a_merge_keeps_the_scores_and_can_select_by_them(scored, out):
    dataprep.prepare(scored, out, sample_rate=24000, jobs=1)
    assert poor(out) == SPOILED
    cli("update", out, "--set", "select.min_mos=2.85", "--jobs", 1)
    assert reasons(out) == dict.fromkeys(SPOILED, "poor_quality") | {"blip": "out_of_range"}


def test_a_limit_without_the_flag_names_it(data, out):
    with pytest.raises(dataprep.DataprepError, match="Add --quality"):
        dataprep.prepare(build(data, {"a.wav": 300}), out, settings={"select.min_mos": 3})


def test_update_takes_the_flag(data, out):
    dataprep.prepare(build(data, {"a.wav": 300}), out, jobs=1)
    cli("update", out, "--quality", "--jobs", 1)
    assert poor(out) == {"a"}


def test_a_missing_extra_is_named_before_any_work(data, out):
    program = "import sys; sys.modules['speechmos'] = None; from dataprep.cli.main import run; run()"
    command = [sys.executable, "-c", program, "prepare", build(data, {"a.wav": 300}), out, "--quality"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, 'pip install ".[quality]"' in result.stderr) == (2, True)
    assert not list(out.rglob("*.wav"))


def test_make_installs_the_extra(tmp_path):
    command = [need("make"), "--dry-run", "-C", ROOT, "prepare", f"VENV={tmp_path}", "ARGS=--quality"]
    assert '".[quality]"' in subprocess.check_output(command, text=True)
