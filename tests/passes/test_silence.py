"""The built-in measurement of quiet."""

from pkgutil import resolve_name

import numpy as np
import pytest

import dataprep
from dataprep.passes.sequence import BUILT_IN
from tests.helpers import build, rows, sndfile_bytes, tone

COLUMNS = ("leading_silence", "trailing_silence", "longest_pause")


def phrases(level):
    """Three tones between stretches that are 46 dB under them, but for the first pause, which is 26 dB under."""
    parts = [(0.3, 0.005), (0.2, 1), (0.6, 0.05), (0.2, 1), (0.25, 0.005), (0.2, 1), (0.405, 0.005)]
    return np.concatenate([tone(400, seconds, level=level * share) for seconds, share in parts])


def measure(tmp_path, clips, **arguments):
    build(tmp_path / "data", {f"{name}.wav": sndfile_bytes(samples) for name, samples in clips.items()})
    dataprep.prepare(tmp_path / "data", tmp_path / "out", jobs=1, settings={"passes": [{"use": "silence"} | arguments]})
    return {row["id"]: tuple(row[name] for name in COLUMNS) for row in rows(tmp_path / "out")}


def test_quiet_is_measured_against_the_clips_own_level(tmp_path):
    clips = {"loud": phrases(0.9), "soft": phrases(0.02), "steady": tone(), "zeros": np.zeros(8000)}
    assert measure(tmp_path, clips) == {
        "loud": (0.3, 0.405, 0.25),
        "soft": (0.3, 0.405, 0.25),
        "steady": (0, 0, 0),
        "zeros": (0.5, 0.5, 0),
    }


def test_a_higher_threshold_finds_a_noisy_pause(tmp_path):
    assert measure(tmp_path, {"a": phrases(0.5)}, threshold_db=-20) == {"a": (0.3, 0.405, 0.6)}


def test_a_threshold_over_the_loudest_part_is_refused(tmp_path):
    with pytest.raises(dataprep.DataprepError, match="must be under 0"):
        measure(tmp_path, {"a": tone()}, threshold_db=40)


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_pass_has_a_cache_version(name):
    """Without one, any edit to its file would make an upgrade run it again."""
    assert resolve_name(BUILT_IN[name]).cache_version is not None
