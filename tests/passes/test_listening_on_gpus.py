"""The built-in models, with GPUs that only wait."""

import pytest

from benchmarks import stand_in
from tests.helpers import build, cli, rows
from tests.listen.voice import ASR_MODEL, say

pytestmark = pytest.mark.xdist_group("listening")

SENTENCES = ["The garden was quiet when she came home.", "Please call the office before Friday.", "It grew dark."]


@pytest.fixture
def speech(data):
    return build(data, {f"{number}.wav": say(sentence) for number, sentence in enumerate(SENTENCES)})


def test_checking_does_not_depend_on_the_gpus_or_the_workers(speech, out, tmp_path):
    build(speech, {"0.txt": SENTENCES[0], "1.txt": SENTENCES[0], "2.txt": SENTENCES[2]})
    for count in (1, 2):
        node = stand_in.environment(tmp_path / "gpus", gpus=count)
        cli(
            "prepare",
            speech,
            out / str(count),
            "--check",
            "--set",
            "listen.check_model=none",
            "--jobs",
            count,
            env=node,
        )
    assert rows(out / "1") == rows(out / "2")
    assert ["transcript_mismatch" in row["warnings"] for row in rows(out / "1")] == [False, True, False]
    assert (tmp_path / "gpus" / "batches-0").exists()


def test_whisper_does_not_encode_a_clip_again_to_check_its_own_text(speech, out, tmp_path):
    node = stand_in.environment(tmp_path / "gpus", gpus=1)
    options = ["--transcribe", "--set", f"listen.asr_model={ASR_MODEL}", "text.language=es", "--jobs", 1]
    cli("prepare", speech, out, "--check", *options, env=node)
    [batch] = (tmp_path / "gpus" / "batches-0").read_text().splitlines()
    assert float(batch.split()[1]) == pytest.approx(sum(row["duration"] for row in rows(out)), rel=0.1)
    assert [row["heard_language"] for row in rows(out)] == ["en"] * 3
