"""The guide's commands, from an interview to the export of one person."""

import re
import subprocess
import sys

import pytest

from tests.helpers import ROOT, build, rows, sndfile_bytes
from tests.listen.voice import ASR_MODEL
from tests.passes.speakers.conftest import SENTENCES


@pytest.mark.xdist_group("speakers")
def test_the_guide_takes_an_interview_to_one_persons_sentences(tmp_path, talk, said):
    files = {"episodes/one.wav": talk[0], "samples/ana.wav": said["john"][2]}
    build(tmp_path, {name: sndfile_bytes(samples) for name, samples in files.items()})
    (tmp_path / "Makefile").symlink_to(ROOT / "Makefile")
    installed = f"VENV={sys.prefix} --assume-old={sys.prefix}/.has-{{parquet,listen,speakers}}"
    make = f'make() {{ command make {installed} "$@" JOBS=1 ARGS="--set listen.asr_model={ASR_MODEL}"; }}'
    commands = re.findall(r"^\$ (.*)", (ROOT / "docs/guides/voice.md").read_text(), re.MULTILINE)
    subprocess.run(["bash", "-ec", "\n".join([make, *commands])], cwd=tmp_path, check=True)

    clips = rows(tmp_path / "voice")
    assert {(row["speaker"], row["sample_rate"], row["text_origin"]) for row in clips} == {("ana", 24000, "model")}
    for row in clips:
        middle = (row["source_start"] + row["source_end"]) / 2
        assert [name for start, end, name in talk[1] if start < middle < end] == ["john"]
    assert {SENTENCES[0], SENTENCES[1], SENTENCES[3]} <= {row["text"] for row in clips}
    for export in ("for-f5", "for-piper"):
        assert SENTENCES[3] in (tmp_path / export / "metadata.csv").read_text()
