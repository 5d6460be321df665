import shlex
import shutil

import dataprep
from tests.helpers import build, by_id, cli, contents

FILES = {
    "data/a.wav": 300,
    "table.csv": "file,text\na.wav,St. One\nb.wav,Two\n",
    "pipelines/mine.toml": 'version = 1\n[text]\nmode = "none"\nsteps = [{use = "here:shout"}]\n',
    "here.py": "def shout(text): return text.upper()\n",
}
OPTIONS = ["--pipeline", "pipelines/mine.toml", "--transcripts", "table.csv", "--sample-rate", 8000]


def test_update_repeats_the_last_run_from_any_folder(tmp_path, out):
    build(tmp_path, FILES)
    cli("prepare", "data", "out", *OPTIONS, cwd=tmp_path)
    build(tmp_path, {"data/b.wav": 400})
    shown = cli("update", out, cwd="/").stdout
    assert "1 recording converted, 1 already done" in shown
    assert "1 clip added" in shown
    cli("prepare", "data", "fresh", *OPTIONS, cwd=tmp_path)
    assert contents(out) == contents(tmp_path / "fresh")

    assert "audio.format" in cli("update", out, "--set", "audio.format=flac", cwd="/").stdout
    (tmp_path / "pipelines/mine.toml").unlink()
    result = cli("update", out, cwd="/")
    assert "mine.toml is gone" in result.stderr
    assert "Changed      nothing" in result.stdout


def test_settings_given_in_python_are_repeated_exactly(data, out):
    build(data, {"a.wav": 300, "a.txt": "St. One"})
    settings = {
        "text.replace.St.": "Saint",
        "select.max_duration": float("inf"),
        "split.stratify": "none",
        "audio.steps": [{"use": "normalize_peak", "peak_db": -3.0}],
        "audio.steps.normalize_peak.peak_db": -6.0,
    }
    dataprep.prepare(data, out, settings=settings)
    assert "Changed      nothing" in cli("update", out).stdout
    assert by_id(out)["a"]["text"] == "saint one"


def test_an_update_that_keeps_nothing_is_forgotten(data, out):
    dataprep.prepare(build(data, {"a.wav": 300}), out)
    assert "left as it is" in cli("update", out, "--set", "select.min_duration=50", status=1).stderr
    assert "is finished" in cli("status", out).stdout
    assert "Changed      nothing" in cli("update", out).stdout


def test_update_says_what_it_lacks(data, out, tmp_path):
    assert "not a prepared dataset" in cli("update", tmp_path, status=2).stderr
    dataprep.prepare(build(data, {"a.wav": 300}), out)
    shutil.rmtree(data)
    assert f"{data}, is not there" in cli("update", out, status=1).stderr
    shutil.rmtree(out / ".state")
    assert "no record of the last run" in cli("update", out, status=1).stderr


def test_an_update_with_a_field_that_no_clip_has_is_forgotten(data, out):
    dataprep.prepare(build(data, {"a.wav": 300, "b.wav": 400}), out)
    assert "no clip has" in cli("update", out, "--set", "split.by=sesion", "split.test=0.5", status=2).stderr
    assert "is finished" in cli("status", out).stdout
    assert "Changed      nothing" in cli("update", out).stdout


def test_the_advice_for_a_moved_data_keeps_the_settings(data, out, tmp_path):
    dataprep.prepare(build(data, {"a.wav": 300}), out, "codec", sample_rate=8000)
    before = contents(out)
    data.rename(tmp_path / "NEW_DATA")
    command = shlex.split(cli("update", out, status=1).stderr.splitlines()[-1])
    cli(*command[1:], cwd=tmp_path)
    assert contents(out) == before


def test_update_takes_the_flags_that_are_short_for_settings(data, out):
    dataprep.prepare(build(data, {"a.wav": 300}), out, sample_rate=22050)
    cli("update", out, "--sample-rate", 8000, "--format", "flac")
    assert "Changed      nothing" in cli("update", out).stdout
    assert (by_id(out)["a"]["sample_rate"], by_id(out)["a"]["audio_filepath"][-5:]) == (8000, ".flac")


def test_a_changed_argument_of_a_step_is_named(data, out):
    dataprep.prepare(build(data, {"a.wav": 300, "a.txt": "One two."}), out, "tts")
    shown = cli("update", out, "--set", "audio.steps.normalize_loudness.lufs=-30.0").stdout
    assert "audio.steps.normalize_loudness.lufs is -30.0, and was -23.0\n" in shown
