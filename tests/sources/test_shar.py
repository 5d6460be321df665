"""A Shar that Lhotse wrote."""

import numpy as np
import pytest

import dataprep
from tests.helpers import build, pitch, rows, samples_of, tone

TEXTS = {300: "The gate is open.", 500: "Bring the ladder.", 700: "We leave at noon.", 900: "Nobody came."}


@pytest.mark.parametrize("seconds_a_cut", [1, 2])
def test_each_supervision_gets_its_own_audio(data, out, tmp_path, seconds_a_cut):
    lhotse = pytest.importorskip("lhotse")
    path = build(tmp_path, {"long.wav": np.concatenate([tone(hertz, 1) for hertz in TEXTS])}) / "long.wav"
    cut = lhotse.Recording.from_file(path).to_cut()
    cut.supervisions = [
        lhotse.SupervisionSegment(f"u{start}", "long", start, 1, text=text) for start, text in enumerate(TEXTS.values())
    ]
    data.mkdir()
    cut.cut_into_windows(seconds_a_cut).to_shar(data, fields={"recording": "flac"}, shard_size=3)
    dataprep.prepare(data, out, jobs=1, strict=True)
    assert {round(pitch(samples_of(out, row))): row["raw_text"] for row in rows(out)} == TEXTS
