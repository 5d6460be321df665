"""`cut.method = "sentences"`, with a real model on a few seconds of speech."""

import shutil

import numpy as np
import pytest

import dataprep
from dataprep.errors import UsageError
from tests.helpers import build, rows
from tests.listen.voice import ASR_MODEL, read_aloud

pytestmark = pytest.mark.xdist_group("sentences")

SENTENCES = [
    "The garden was quiet when she came home.",
    "Please call the office before Friday.",
    "We walked along the river until it grew dark.",
]
SETTINGS = {"cut.method": "sentences", "listen.asr_model": ASR_MODEL}


def prepare(data, out, **more):
    settings = SETTINGS | {key.replace("_", ".", 1): value for key, value in more.items()}
    return str(dataprep.prepare(data, out, transcribe=True, settings=settings, jobs=1))


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    files = {"talk.wav": read_aloud(SENTENCES)[0], "silence.wav": np.zeros(16000), "broken.wav": "no audio"}
    return build(tmp_path_factory.mktemp("talk"), files)


@pytest.fixture(scope="module")
def prepared(corpus, tmp_path_factory):
    out = tmp_path_factory.mktemp("sentences")
    prepare(corpus, out)
    return out


def assert_are_the_sentences(clips, numbers):
    spans = read_aloud(SENTENCES)[1]
    assert [row["raw_text"] for row in clips] == [SENTENCES[number] for number in numbers]
    for row, (start, end) in zip(clips, [spans[number] for number in numbers], strict=True):
        assert start - 0.3 < row["source_start"] <= start
        assert end <= row["source_end"] < end + 0.3
        assert (row["text_origin"], row["language"]) == ("model", "en")


def test_a_recording_becomes_its_sentences(prepared):
    assert_are_the_sentences(rows(prepared), range(3))
    reasons = {row["source"]: row["reason"] for row in rows(prepared, "rejected.jsonl")}
    assert reasons == {"silence.wav": "no_speech", "broken.wav": "unreadable"}


def test_other_limits_run_no_model(corpus, prepared, tmp_path):
    out = shutil.copytree(prepared, tmp_path / "out")
    summary = prepare(corpus, out, cut_min_seconds=4)
    assert "0 recordings transcribed" in summary
    assert [row["raw_text"] for row in rows(out)] == [" ".join(SENTENCES)]


def test_a_stretch_keeps_its_speaker_and_its_sentences_stay_inside_it(corpus, data, out):
    (_, first_end), _, (_, last_end) = read_aloud(SENTENCES)[1]
    table = f"file,start,end,speaker\ntalk.wav,{first_end + 0.3:.2f},{last_end + 0.05:.2f},ana\n"
    build(data, {"talk.wav": (corpus / "talk.wav").read_bytes(), "segments.csv": table})
    prepare(data, out)
    assert_are_the_sentences(rows(out), [1, 2])
    assert {row["speaker"] for row in rows(out)} == {"ana"}
    assert rows(out)[-1]["source_end"] <= last_end + 0.056


def test_a_language_that_the_model_lacks_is_named(corpus, data, out):
    build(data, {name: (corpus / "talk.wav").read_bytes() for name in ("talk.wav", "read.wav")} | {"read.txt": "Yebo."})
    prepare(data, out, text_language="zu")
    [rejected] = rows(out, "rejected.jsonl")
    assert (rejected["reason"], rejected["source"]) == ("untranscribed", "talk.wav")
    assert "does not know Zulu" in rejected["detail"]


def test_sentences_need_transcribe(corpus, out):
    with pytest.raises(UsageError, match="Add --transcribe"):
        dataprep.prepare(corpus, out, settings=SETTINGS)
