"""The passes that use a model, with the real models on a few seconds of speech."""

import json
import shutil

import numpy as np
import pytest

import dataprep
from tests.helpers import build, by_id, cli, contents, rows, samples_of
from tests.listen.voice import ASR_MODEL, CTC_MODEL, read_aloud, say
from tests.text.books import gutenberg

pytestmark = pytest.mark.xdist_group("listening")

SENTENCES = [
    "The garden was quiet when she came home.",
    "Please call the office before Friday.",
    "We walked along the river until it grew dark.",
]
PREFACE = "A preface that no one ever reads aloud."
WRONG = "We walked along the mountain until it grew dark."
SETTINGS = {"cut.max_seconds": 5, "listen.asr_model": ASR_MODEL, "listen.words": True}
OPTIONS = [
    "--check",
    "--align",
    "--transcribe",
    "--set",
    *(f"{key}={json.dumps(value)}" for key, value in SETTINGS.items()),
]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    files = {
        "book.wav": read_aloud(SENTENCES)[0],
        "book.txt": "\n\n".join([PREFACE, " ".join(SENTENCES)]),
        "talk.wav": read_aloud(SENTENCES[1:], pause=1)[0],
        "right.wav": say(SENTENCES[1]),
        "right.txt": SENTENCES[1],
        "wrong.wav": say(SENTENCES[2]),
        "wrong.txt": WRONG,
        "silence.wav": np.zeros(16000),
        "broken.wav": "no audio",
        "broken.txt": "Some text.",
    }
    return build(tmp_path_factory.mktemp("speech"), files)


@pytest.fixture(scope="module")
def listened(corpus, tmp_path_factory):
    out = tmp_path_factory.mktemp("listened")
    cli("prepare", corpus, out, *OPTIONS, "--jobs", 1)
    return out


def work(summary):
    """The passes that did something."""
    lines = str(summary).partition("Work")[2].partition("Changed")[0].strip().splitlines()
    return [line.strip().partition(",")[0] for line in lines if not line.strip().startswith("0 ")]


def test_a_book_becomes_its_sentences(listened):
    clips = [row for row in rows(listened) if row["source"] == "book.wav"]
    assert [(row["raw_text"], row["text_origin"]) for row in clips] == [(text, "aligned") for text in SENTENCES]
    for row, (start, end) in zip(clips, read_aloud(SENTENCES)[1], strict=True):
        assert start - 0.5 < row["source_start"] <= start
        assert end <= row["source_end"] < end + 0.5
        assert [word for word, _, _ in row["words"]] == row["raw_text"].split()
    rejected = {row["reason"]: row for row in rows(listened, "rejected.jsonl")}
    assert set(rejected) == {"unspoken_text", "unreadable"}
    assert rejected["unspoken_text"]["detail"].startswith("line 1 of the script")
    assert rejected["unspoken_text"]["detail"].endswith(PREFACE)


def test_a_book_in_a_prepared_dataset_becomes_its_sentences_too(corpus, data, out, tmp_path):
    build(data, {name: (corpus / name).read_bytes() for name in ("book.wav", "book.txt")})
    dataprep.prepare(data, tmp_path / "whole", pack=True, jobs=1)
    dataprep.prepare(tmp_path / "whole", out, align=True, settings={"cut.max_seconds": 5}, jobs=1)
    expected = [(text, dataprep.normalize_text(text)) for text in SENTENCES]
    assert [(row["raw_text"], row["text"]) for row in rows(out)] == expected
    assert [(row["source"], row["reason"]) for row in rows(out, "rejected.jsonl")] == [("book.wav", "unspoken_text")]


def test_a_wrong_word_is_flagged_and_short_clips_stay_as_they_are(listened):
    clips = by_id(listened)
    assert (clips["right"]["warnings"], clips["wrong"]["warnings"]) == ([], ["transcript_mismatch"])
    assert "river" in clips["wrong"]["heard"]
    assert (clips["wrong"]["raw_text"], clips["wrong"]["source_start"]) == (WRONG, None)
    assert "text_origin" not in clips["wrong"]


def test_speech_without_text_is_cut_transcribed_and_checked(listened):
    clips = [row for row in rows(listened) if row["source"] == "talk.wav"]
    assert [row["text"] for row in clips] == [dataprep.normalize_text(text) for text in SENTENCES[1:]]
    assert all((row["text_origin"], row["language"]) == ("model", "en") and row["heard"] for row in clips)
    assert by_id(listened)["silence"]["text"] is None
    description = json.loads((listened / "dataset.json").read_text())
    assert {"onnxruntime", "torch", "transformers"} <= description["versions"].keys()
    assert (description["device"].split()[0] in ("cpu", "cuda"), description["format_version"]) == (True, 1)
    models = description["models"]
    assert [(model["name"], len(model["revision"])) for model in models.values()] == [(CTC_MODEL, 40), (ASR_MODEL, 40)]


def test_shards_give_the_same_bytes(corpus, listened, out):
    cli("prepare", corpus, out, *OPTIONS, "--shards", 2, "--shard", 1)
    assert "missing" in cli("status", out, status=1).stdout
    cli("prepare", corpus, out, *OPTIONS, "--shards", 2, "--shard", 0, env={"HF_HUB_OFFLINE": "1"})
    assert contents(out) == contents(listened)
    (out / by_id(out)["book_00001"]["audio_filepath"]).unlink()
    cli("verify", out, "--repair")
    assert contents(out) == contents(listened)


def test_a_model_hears_a_packed_clip_as_it_hears_a_loose_one(corpus, listened, data, out):
    build(data, {"first.wav": np.ones(800) / 4, "wrong.wav": (corpus / "wrong.wav").read_bytes(), "wrong.txt": WRONG})
    dataprep.prepare(data, out, check=True, pack=True, settings={"listen.words": True}, jobs=1)
    packed, loose = by_id(out)["wrong"], by_id(listened)["wrong"]
    assert packed["audio_filepath"] == by_id(out)["first"]["audio_filepath"]
    assert (packed["heard"], packed["words"]) == (loose["heard"], loose["words"])


def test_a_change_costs_only_what_it_touches(corpus, listened, data, out):
    def prepare(**settings):
        settings = SETTINGS | {key.replace("__", "."): value for key, value in settings.items()}
        return dataprep.prepare(data, out, check=True, align=True, transcribe=True, settings=settings, jobs=1)

    shutil.copytree(corpus, data)
    shutil.copytree(listened, out)
    assert work(prepare()) == []
    summary = prepare(select__max_mismatch=by_id(out)["wrong"]["mismatch"] - 0.01, text__mode="none")
    assert (work(summary), summary.rejected["transcript_mismatch"]) == ([], 1)
    build(data, {"wrong.txt": SENTENCES[2], "book.txt": " ".join(SENTENCES)})
    assert work(prepare()) == ["1 script aligned", "1 clip checked"]
    assert by_id(out)["wrong"]["warnings"] == []
    assert "1 recording listened to" not in work(prepare(cut__min_seconds=1))


def test_the_wrong_script_gives_no_clips_and_says_why(corpus, listened, data, out):
    shutil.copytree(corpus, data)
    shutil.copytree(listened, out)
    build(data, {"book.txt": "His brother kept bees on the far side of the hill. They made very good honey."})
    assert "book.wav was not aligned." in cli("prepare", data, out, *OPTIONS).stdout
    assert "book.wav" not in {row["source"] for row in rows(out)}


def test_word_times_follow_a_step_that_trims(corpus, data, out):
    build(data, {"a.wav": np.concatenate([np.zeros(24000), say(SENTENCES[1])]), "a.txt": SENTENCES[1]})
    assert "Nothing was aligned" in str(dataprep.prepare(data, out, "tts", align=True, settings={"listen.words": True}))
    [row] = rows(out)
    assert row["words"][0][1] < 0.3
    assert len(samples_of(out, row)) / 24000 - 0.4 < row["words"][-1][2] <= row["duration"]
    assert "mismatch" not in row


def test_without_whisper_another_language_is_named_and_not_flagged(corpus, data, out):
    build(data, {"a.wav": say(SENTENCES[0]), "a.txt": "Сад был тихим."})
    assert "listen.ctc_model" in str(dataprep.prepare(data, out, check=True, settings={"listen.check_model": "none"}))
    assert rows(out)[0]["warnings"] == ["unchecked"]


def test_every_pass_takes_the_pipelines_language_where_a_clip_has_none(corpus, data, out):
    build(data, {name: (corpus / name).read_bytes() for name in ("book.wav", "book.txt", "right.wav", "right.txt")})
    settings = {"cut.max_seconds": 5, "text.language": "zu", "listen.asr_model": ASR_MODEL}
    summary = str(dataprep.prepare(data, out, check=True, align=True, settings=settings, jobs=1))
    assert "book.wav was not aligned" in summary
    assert "1 clip could not be checked" in summary


@pytest.mark.parametrize("check", [False, True])
def test_a_faulty_text_step_is_named_with_its_recording(data, out, check):
    build(data, {"a.wav": 440, "a.txt": "Some text."})
    with pytest.raises(dataprep.DataprepError, match=r"on the text of a\.wav, .*a bug.*Correct the step"):
        dataprep.prepare(data, out, check=check, settings={"text.steps": [{"use": "tests.steps:broken"}]}, jobs=1)


def test_a_model_that_cannot_be_had_is_one_error_before_any_work(corpus, out, tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
    message = cli("prepare", corpus, out, "--check", env=offline, status=1).stderr
    assert ("listen.ctc_model" in message, len(message.splitlines()), out.exists()) == (True, 1, False)
    assert f"check with {CTC_MODEL}" in cli("prepare", corpus, out, "--check", "--dry-run", env=offline).stdout
    assert "Add --check" in cli("prepare", corpus, out, "--set", "select.max_mismatch=3", status=2).stderr


def test_chapters_share_a_book_even_where_one_is_short(data, out):
    skipped = "Nor was this ever read by anyone."
    book = gutenberg("\n\n".join([PREFACE, f"_{SENTENCES[0]}_[1]", "[Footnote 1: At ten.]", skipped, *SENTENCES[1:]]))
    build(data, {"1.wav": read_aloud(SENTENCES[:1])[0], "2.wav": read_aloud(SENTENCES[1:])[0], "pg1.txt": book})
    summary = dataprep.prepare(data, out, align=True, settings={"cut.max_seconds": 5}, jobs=1)
    assert [row["raw_text"] for row in rows(out)] == SENTENCES
    left = [(row["detail"].split()[1], row["detail"].partition(": ")[2]) for row in rows(out, "rejected.jsonl")]
    assert sorted(left) == sorted((str(book.splitlines().index(text) + 1), text) for text in (PREFACE, skipped))
    assert "found 23 of the 38 words" in " ".join(str(summary).split())
