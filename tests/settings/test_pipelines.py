import json

import numpy as np
import pytest

import dataprep
from dataprep.settings.changes import Typed
from dataprep.settings.load import load_recipe
from tests.helpers import SAMPLE, build, by_id, cli, noise, reasons, rows, samples_of, speech, tone


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[audio]\nsample_rat = 8000", "Did you mean audio.sample_rate"),
        ("sample_rate = 8000", "Did you mean audio.sample_rate"),
        ("[audo]", "Did you mean audio"),
        ("[audio]\nsample_rate = '16k'", "audio.sample_rate cannot be '16k'"),
        ("[audio]\nchannels = 2", "mono, keep"),
        ("[audio", "not valid TOML"),
        ("version = 2\n[future]", "Upgrade dataprep"),
        ("[[audio.steps]]\nuse = 'trim_silense'", "Did you mean trim_silence"),
        ("[[audio.steps]]\nuse = 'normalize_loudness'\nluf = 1", "Did you mean lufs"),
        ("[[audio.steps]]\nuse = 'normalize_loudness'\nlufs = 23", "lufs = 23"),
        ("[[audio.steps]]\nuse = 'no_such:step'", "cannot be loaded"),
        ("[[audio.steps]]\nuse = 'tests.steps:scale'", "factor"),
        ("[select]\nmin_snr = 10", "Add snr to audio.measure"),
        ("[select]\nmin_duration = 9\nmax_duration = 1", "minimum under the maximum"),
        ("[select]\ndrop_warnings = ['cliped']", "Did you mean clipped"),
        ("[split]\ndev = 0.5\ntest = 0.5", "nothing to train on"),
        ("[transcripts]\nencoding = 'klingon'", "unknown encoding"),
    ],
)
def test_a_wrong_pipeline_is_refused_before_any_work(tmp_path, out, content, message):
    build(tmp_path, {"mine.toml": content})
    with pytest.raises(dataprep.DataprepError, match=f"mine.toml: .*{message}") as caught:
        dataprep.prepare(SAMPLE, out, tmp_path / "mine.toml")
    assert (caught.value.exit_status, out.exists()) == (2, False)


def test_settings_from_the_command_line_take_their_keys_type():
    typed = {
        "text.mode": "none", "text.alphabet": "0123", "select.max_duration": "none", "select.min_duration": "1",
        "corpus.exclude": "*.mp3,old", "audio.steps.normalize_loudness.lufs": "-18", "text.replace.St.": "Saint",
    }  # fmt: skip
    pipeline = load_recipe("tts", {key: Typed(value) for key, value in typed.items()}).pipeline
    assert (pipeline.text.mode, pipeline.text.alphabet, pipeline.text.replace) == ("none", "0123", {"St.": "Saint"})
    assert (pipeline.select.max_duration, pipeline.select.min_duration) == (None, 1)
    assert (pipeline.corpus.exclude, pipeline.audio.steps[-1]["lufs"]) == (["*.mp3", "old"], -18)


def test_own_steps_beside_the_pipeline_file_and_redone_when_edited(tmp_path, data, out):
    step = "import dataprep\ndef quieter(audio, by):\n    return dataprep.Audio(audio.samples / by / {}, audio.rate)\n"
    pipeline = (
        "[[audio.steps]]\nuse = 'own:quieter'\nby = 2\n[[text.steps]]\nuse = 'tests.steps:shout'\n[text]\nmode = 'none'"
    )
    build(data, {"a.wav": 440, "a.txt": "hi"})
    for divisor, peak in ((1, 0.25), (10, 0.025)):
        build(tmp_path, {"own.py": step.format(divisor), "mine.toml": b"\xef\xbb\xbf" + pipeline.encode()})
        cli("prepare", data, out, "--pipeline", tmp_path / "mine.toml")
        assert (samples_of(out, rows(out)[0]).max(), rows(out)[0]["text"]) == (pytest.approx(peak, abs=1e-3), "HI")


@pytest.mark.parametrize(
    ("step", "message"), [("broken", "ZeroDivisionError.*steps.py"), ("flatten", "channels, time")]
)
def test_a_bug_in_a_step_stops_the_run(data, out, step, message):
    with pytest.raises(dataprep.DataprepError, match=f"on a.wav, .*{message}"):
        dataprep.prepare(build(data, {"a.wav": 440}), out, settings={"audio.steps": [{"use": f"tests.steps:{step}"}]})
    assert not (out / "manifest.jsonl").exists()


def test_asr(data, out):
    files = {"long text.wav": 300, "untold.wav": 400, "short.wav": tone(seconds=0.1)}
    files["train/a.wav"] = files["test/copy.flac"] = (noise(1) * 32768).astype(np.int16)
    texts = {"train/a.txt": "Hello", "test/copy.txt": "[noise] Hello!", "long text.txt": "word " * 20, "short.txt": "a"}
    dataprep.prepare(build(data, files | texts), out, "asr")
    assert [(row["id"], row["text"]) for row in rows(out)] == [("test/copy", "hello")]
    assert reasons(out) == {
        "train/a": "duplicate",
        "long text": "speaking_rate",
        "untold": "no_transcript",
        "short": "too_short",
    }
    assert rows(out, "rejected.jsonl")[0]["detail"] == "chars_per_second is 80, over select.max_chars_per_second = 30"
    relaxed = dataprep.prepare(data, out, "asr", settings={"select.min_duration": 0, "text.alphabet": "a"})
    assert (relaxed.converted, list(by_id(out)), reasons(out)["test/copy"]) == (0, ["short"], "outside_alphabet")


def test_tts(out):
    dataprep.prepare(SAMPLE, out, "tts", settings={"text.language": "en"})
    assert by_id(out)["synthetic-2/take-06"]["text"] == "The ticket costs four dollars fifty cents."
    assert {(row["sample_rate"], round(row["loudness"])) for row in rows(out)} == {(24000, -23)}
    assert dataprep.prepare(SAMPLE, out, "tts", settings={"select.min_bandwidth": 9000}).rejected["out_of_range"] >= 3


def test_codec_cuts_everything_and_loses_nothing(data, out):
    dataprep.prepare(build(data, {"a.wav": noise(25), "a.txt": "some text"}), out, "codec")
    assert [(row["id"], row["num_samples"], row["text"]) for row in rows(out)] == [
        (f"a_0000{n}", 200000, None) for n in range(3)
    ]
    assert json.loads((out / "dataset.json").read_text())["totals"]["seconds"] == 25


def test_longform_cuts_at_pauses_but_never_a_transcribed_clip(data, out):
    talk = np.concatenate([part for clip in speech()[:3] for part in (clip, np.zeros(32000))])
    files = {"free.wav": talk, "told.wav": talk * 0.5, "told.txt": "All of it.", "hush.wav": noise(2, level=1e-3)}
    dataprep.prepare(build(data, files), out, "longform")
    assert list(by_id(out)) == ["free_00000", "free_00001", "free_00002", "told"]
    assert (by_id(out)["told"]["num_samples"], reasons(out)) == (len(talk), {"hush": "no_speech"})
