"""Tracks, from the files in DATA to batches and exports. In most pairs, the clean track is minus half the noisy one."""

import io
import json
import os
import runpy
import shlex
import shutil
import tarfile

import numpy as np
import pytest
import soundfile

import dataprep
from dataprep.engine.prune import prune
from dataprep.export.formats import FORMATS, WITH_TRACKS
from tests.helpers import ROOT, SAMPLE, build, by_id, cli, noise, pitch, reasons, rows, samples_of, sndfile_bytes, tone

PAIR = {"noisy": "noisy/*", "clean": "clean/*"}
STEP = 2 / 32768


def pair(name, samples):
    return {f"noisy/{name}.wav": samples, f"clean/{name}.flac": samples / -2}


def prepare(data, out, tracks=PAIR, **settings):
    settings = {key.replace("__", "."): value for key, value in settings.items()}
    dataprep.prepare(data, out, settings={"corpus.tracks": tracks, **settings}, jobs=1)
    return by_id(out)


def notes(out):
    return " ".join(json.loads((out / "dataset.json").read_text())["notes"])


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pairs")
    files = pair("a", tone(300, 1)) | pair("b", tone(500, 1.5)) | {"txt/a.txt": "It is cold.", "txt/b.txt": "So it is."}
    prepare(build(folder / "data", files), folder / "out")
    return folder / "out"


def test_a_pair_is_one_clip_in_a_format_that_older_releases_refuse(pairs):
    row = by_id(pairs)["noisy/a"]
    assert (len(rows(pairs)), reasons(pairs)) == (2, {})
    assert (row["tracks"], row["channels"], row["raw_text"]) == (["noisy", "clean"], 2, "It is cold.")
    assert row["rms_db"] == pytest.approx(-9.03, abs=0.02)
    np.testing.assert_allclose(samples_of(pairs, row), np.outer(tone(300, 1), [1, -0.5]), atol=STEP)
    assert json.loads((pairs / "dataset.json").read_text())["format_version"] == 3


@pytest.mark.parametrize(
    "texts",
    [
        {"clean/a.txt": "It is cold today."},
        {"clean/a.txt": "It is cold today.", "noisy/a.txt": "It is cold today."},
        {"t.csv": "file,text\na,It is cold today.\n"},
        {"t.csv": "file,text\nclean/a.flac,It is cold today.\n"},
    ],
)
def test_a_text_may_go_with_any_track(data, out, texts):
    (row,) = prepare(build(data, pair("a", tone()) | texts), out).values()
    assert (row["raw_text"], row["warnings"], reasons(out)) == ("It is cold today.", [], {})


@pytest.mark.parametrize(
    ("first", "second", "tracks"),
    [
        ("a.wav", "a_clean.wav", {"x": "*", "y": "*_clean"}),
        ("tr/mix/a.wav", "tr/s1/a.wav", {"x": "*/mix/*.wav", "y": "*/s1/*"}),
        ("noisy/snr5_id7.wav", "clean/id7.wav", {"x": "noisy/*_id{n}", "y": "clean/id{n}"}),
    ],
)
def test_patterns(data, out, first, second, tracks):
    (row,) = prepare(build(data, {first: 300, second: 500}), out, tracks).values()
    assert [round(pitch(track)) for track in samples_of(out, row).T] == [300, 500]


def test_a_table_may_name_each_track(data, out):
    build(data, pair("a", tone()) | {"t.csv": "noisy,clean,text\nnoisy/a.wav,clean/a.flac,It is cold today.\n"})
    assert prepare(data, out, transcripts__audio_column="clean")["noisy/a"]["raw_text"] == "It is cold today."


def test_the_text_of_a_file_that_is_no_track_serves_no_namesake(data, out):
    (row,) = prepare(build(data, pair("a", tone()) | {"more/a.wav": 300, "more/a.txt": "It is cold."}), out).values()
    assert (row["raw_text"], reasons(out)) == (None, {"more/a": "missing_track"})


@pytest.mark.parametrize("by", ["speaker", "recording", "clip"])
def test_noisy_files_that_share_a_clean_one_stay_in_one_split_or_are_a_leak(data, out, by):
    files = {f"noisy/snr{snr}_id{n}.wav": 300 + 10 * n + snr for n in range(4) for snr in range(4)}
    build(data, files | {f"clean/id{n}.wav": 500 + n for n in range(4)})
    tracks = {"noisy": "noisy/*_id{n}", "clean": "clean/id{n}"}
    prepare(data, out, tracks, split__test=0.5, split__by=by)
    places = {(row["id"][-1], row["split"]) for row in rows(out)}
    leaks = json.loads((out / "dataset.json").read_text())["leaks"]
    assert {split for _, split in places} == {"train", "test"}
    assert (len(places) > 4) == (by == "clip") == bool(leaks)
    assert all(f"train and test share {len(places) - 4} track" in leak for leak in leaks)


def test_what_is_not_whole_is_rejected(data, out):
    files = {"noisy/lone.wav": 300, "clean/other.wav": 300, "stray.wav": 300}
    files |= {"noisy/long.wav": tone(seconds=1.1), "clean/long.wav": 300, "noisy/bad.wav": 300, "clean/bad.wav": b""}
    files |= {"noisy/near.wav": tone(seconds=1.04), "clean/near.wav": 300}
    files |= pair("twice", tone()) | {"clean/twice.wav": tone()}
    assert prepare(build(data, files), out)["noisy/near"]["duration"] == 1
    missing = dict.fromkeys(["noisy/lone", "clean/other", "stray", "noisy/twice"], "missing_track")
    assert reasons(out) == missing | {"noisy/long": "tracks_differ", "noisy/bad": "empty"}
    assert "clean/bad.wav" in (out / "rejected.jsonl").read_text()


@pytest.mark.parametrize(
    ("tracks", "message"),
    [
        ({"noisy": "noisy/*"}, "two or more"),
        ({"a b": "noisy/*", "c": "clean/*"}, "small letters"),
        ({"noisy": "noisy/*", "clean": "*/*"}, "equally many"),
        ({"noisy": "noisy/*", "clean": "claen/*"}, "no file that fits claen"),
        ({"noisy": "x/*", "clean": "y/*"}, "fits no pattern"),
    ],
)
def test_a_wrong_setting_is_refused(data, out, tracks, message):
    with pytest.raises(dataprep.DataprepError, match=message):
        prepare(build(data, pair("a", tone())), out, tracks)


def test_cuts_and_steps_go_by_the_first_track(data, out):
    speech = dataprep.load_audio(SAMPLE / "synthetic-1/take-01.wav")[0][0]
    first = np.concatenate([speech, np.zeros(32000), speech]) / 4
    other = noise(len(first) / 16000 + 0.01, level=0.02)[: len(first)]
    build(data, {"noisy/a.wav": first, "clean/a.wav": other})
    settings = {"cut__method": "pauses", "audio__steps": ["trim_silence", "normalize_loudness"]}
    settings |= {"audio__measure": ["snr"], "passes": ["silence"]}
    both = prepare(data, out, **settings)
    alone = prepare(data / "noisy", out.with_name("alone"), {}, **settings)
    assert len(both) == 2
    for row, lone in zip(both.values(), alone.values(), strict=True):
        differing = {name for name in lone if row[name] != pytest.approx(lone[name], abs=0.02)}
        assert differing == {"id", "audio_filepath", "source", "channels", "checksum"}
        np.testing.assert_array_equal(samples_of(out, row)[:, 0], samples_of(out.with_name("alone"), lone))


def test_the_gain_is_shared_and_suits_the_loudest_track(data, out):
    build(data, {"noisy/a.wav": tone(level=0.1), "clean/a.wav": tone(level=0.2)})
    (row,) = prepare(data, out, audio__steps=[{"use": "normalize_peak", "peak_db": -6.02}]).values()
    np.testing.assert_allclose(samples_of(out, row).max(axis=0), [0.25, 0.5], atol=0.001)


def test_stereo_tracks_get_the_highest_rate_and_merge_into_mono(data, out, tmp_path):
    low, high = (np.outer(tone(300, 1, rate), [1, 0.5]) for rate in (8000, 16000))
    build(data, {"noisy/a.wav": sndfile_bytes(low, 8000), "clean/a.wav": high / -2})
    build(data, {"noisy/b.wav": 300, "clean/b.wav": high})
    (row,) = prepare(data, out, audio__channels="keep", audio__sample_rate="keep").values()
    assert (row["channels"], row["sample_rate"], reasons(out)) == (4, 16000, {"noisy/b": "tracks_differ"})
    (row,) = prepare(out, tmp_path / "mono", {}).values()
    assert row["tracks"] == ["noisy", "clean"]
    expected = np.outer(tone(300, 1), [0.75, -0.375])
    np.testing.assert_allclose(samples_of(tmp_path / "mono", row)[200:-200], expected[200:-200], atol=0.002)


def test_only_the_same_tracks_merge(pairs, data, out):
    for name in "xy":
        shutil.copytree(pairs, data / name)
    assert {row["checksum"] for row in prepare(data, out, {}).values()} == {row["checksum"] for row in rows(pairs)}
    assert json.loads((out / "dataset.json").read_text())["format_version"] == 3
    dataprep.prepare(SAMPLE / "synthetic-1", data / "z", jobs=1)
    with pytest.raises(dataprep.DataprepError, match="y has noisy, clean; z has none"):
        prepare(data, out, {})


@pytest.mark.parametrize("pack", [False, True])
def test_upkeep_minds_every_track(data, out, pack):
    build(data, pair("a", tone()))
    (old,) = prepare(data, out, audio__pack=pack).values()
    original = (data / "clean/a.flac").read_bytes()
    build(data, {"clean/a.flac": tone(700)})
    (new,) = prepare(data, out, audio__pack=pack).values()
    assert new["checksum"] != old["checksum"]
    assert (prune(out).files, prune(out).spared) == (0, 1)

    (out / new["audio_filepath"]).unlink()
    os.utime(data / "clean/a.flac", (5, 5))
    cli("verify", out, "--repair")
    assert (out / new["audio_filepath"]).exists()

    build(data, {"clean/a.flac": original})
    assert prune(out).files == 1
    assert not (out / old["audio_filepath"]).exists()


def test_another_folder_is_compared_by_all_tracks(data, out, tmp_path):
    build(data, {"noisy/a.wav": 300, "clean/a.wav": 400})
    prepare(data, out)
    other = build(shutil.copytree(data, tmp_path / "other"), {"clean/a.wav": 500})
    shutil.copystat(data / "clean/a.wav", other / "clean/a.wav")
    (row,) = prepare(other, out).values()
    assert round(pitch(samples_of(out, row)[:, 1])) == 500


@pytest.mark.parametrize(
    "names",
    [
        ["noisy_train/a.wav", "clean_train/a.wav"],
        ["song/mixture.wav", "song/vocals.wav", "song/drums.wav"],
        ["tr/mix_clean/a.wav", "tr/s1/a.wav", "tr/s2/a.wav"],
    ],
)
def test_the_suggested_setting_works(data, out, names):
    prepare(build(data, {name: 300 + 50 * number for number, name in enumerate(names)}), out, {})
    setting = shlex.split(notes(out).partition("together, add --set ")[2].partition("'.")[0] + "'")[0]
    cli("update", out, "--set", setting)
    assert [(row["source"], row["channels"]) for row in rows(out)] == [(names[0], len(names))]
    assert "corpus.tracks" not in notes(out)


def test_speakers_who_read_the_same_are_no_tracks(data, out):
    assert "tracks" not in prepare(build(data, {"ana/1.wav": 300, "bo/1.wav": 400}), out, {})["ana/1"]
    assert "corpus.tracks" not in notes(out)


def test_the_recipe_keeps_the_tracks(pairs, out, tmp_path):
    recipe = cli("recipe", pairs).stdout
    assert "[[layout]]" in recipe
    (tmp_path / "recipe.toml").write_text(recipe)
    dataprep.prepare(pairs.with_name("data"), out, pipeline=tmp_path / "recipe.toml", jobs=1)
    assert rows(out) == rows(pairs)


@pytest.mark.parametrize("way", ["plain", "workers", "changed", "transform", "collate_fn"])
def test_tracks_stay_together_in_a_batch(pairs, way):
    torch = pytest.importorskip("torch")
    from dataprep import augment

    changes = [augment.Speed(0.8, 1.2), augment.Gain()]
    options = {
        "plain": {},
        "workers": {"num_workers": 1, "crop_seconds": 0.3},
        "changed": {"augment": changes, "crop_seconds": 0.3},
        "transform": {"transform": torch.clone, "pad_multiple": 7000},
        "collate_fn": {"augment": changes, "collate_fn": dataprep.collate},
    }
    (batch,) = dataprep.make_loader(pairs, **options[way])
    assert batch["audio"].shape[:2] == (2, 1)
    assert batch["audio"].max() > 0.2
    assert torch.equal(batch["audio"], batch["tracks"]["noisy"])
    torch.testing.assert_close(batch["tracks"]["clean"], batch["audio"] / -2, atol=4 * STEP, rtol=0)


def test_the_loader_keeps_targets_clean_and_in_step(pairs, prepared):
    torch = pytest.importorskip("torch")
    from dataprep import augment

    plain = dataprep.AudioDataset(pairs)[0]
    (batch, _) = dataprep.make_loader(pairs, batch_size=1, shuffle=False, augment=augment.Noise(prepared, snr=0))
    assert torch.equal(batch["tracks"]["clean"][0], plain["tracks"]["clean"])
    assert not torch.equal(batch["audio"][0], plain["audio"])
    with pytest.raises(dataprep.DataprepError, match="changed the length"):
        list(dataprep.make_loader(pairs, transform=lambda audio: audio[:, 1:]))
    with pytest.raises(dataprep.DataprepError, match="cannot share a batch"):
        dataprep.make_loader([pairs, prepared])


def test_the_denoiser_learns(data, out, tmp_path):
    pytest.importorskip("torch")
    runpy.run_path(str(ROOT / "examples/make_pairs.py"))["make_pairs"](SAMPLE, data)
    prepare(data, out)
    losses = runpy.run_path(str(ROOT / "examples/train_denoiser.py"))["train"](out, tmp_path / "run", steps=30)
    assert np.mean(losses[-4:]) < np.mean(losses[:2]) - 3


def assert_is_the_pair(noisy, clean):
    """Files, or their bytes."""
    for file, factor in ((noisy, 1), (clean, -0.5)):
        samples, _ = soundfile.read(io.BytesIO(file) if isinstance(file, bytes) else file)
        np.testing.assert_allclose(samples, tone(300, 1) * factor, atol=STEP)


def test_nemo_and_webdataset_keep_the_tracks(pairs, tmp_path):
    dataprep.export_dataset(pairs, tmp_path / "nemo", "nemo")
    entry = rows(tmp_path / "nemo", "train.jsonl")[0]
    assert_is_the_pair(entry["audio_filepath"], entry["clean_filepath"])
    dataprep.export_dataset(pairs, tmp_path / "web", "webdataset", where="duration < 1.2")
    with tarfile.open(tmp_path / "web/train-000000.tar") as shard:
        files = {member.name.partition(".")[2]: shard.extractfile(member).read() for member in shard}
    assert_is_the_pair(files["wav"], files["clean.wav"])


def test_lhotse_loads_the_tracks(pairs, out):
    lhotse = pytest.importorskip("lhotse")
    dataprep.export_dataset(pairs, out, "lhotse")
    cut = next(iter(lhotse.load_manifest(out / "cuts_train.jsonl.gz"))).truncate(offset=0.11, duration=0.5)
    assert cut.load_audio().shape == (1, 8000)
    np.testing.assert_allclose(cut.load_clean(), cut.load_audio() / -2, atol=STEP)


@pytest.mark.parametrize("to", ["huggingface", "parquet", "webdataset"])
def test_datasets_loads_the_tracks(pairs, out, tmp_path, to):
    datasets = pytest.importorskip("datasets")
    dataprep.export_dataset(pairs, out, to, where="duration < 1.2")
    loaded = datasets.load_dataset(str(out), split="train", cache_dir=str(tmp_path / "cache"))
    names = ("wav", "clean.wav") if to == "webdataset" else ("audio", "clean")
    assert all(isinstance(loaded.features[name], datasets.Audio) for name in names)
    (record,) = loaded.data.to_pylist()
    assert_is_the_pair(*(record[name]["bytes"] or record[name]["path"] for name in names))


@pytest.mark.parametrize("to", [name for name in FORMATS if name not in WITH_TRACKS])
def test_other_formats_get_the_first_track_and_say_so(pairs, out, caplog, to):
    dataprep.export_dataset(pairs, out, to, where="duration < 1.2")
    (file,) = out.rglob("*.wav")
    np.testing.assert_allclose(soundfile.read(file)[0], tone(300, 1), atol=STEP)
    assert "it got only noisy" in caplog.text
