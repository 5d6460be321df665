"""Arrow files, and the forms that audio takes in them and in Parquet."""

import io
import random

import numpy as np
import pytest
import soundfile

import dataprep
from dataprep.corpus.discover import list_files
from dataprep.sources.entries import BadMember
from dataprep.sources.source import open_source
from tests.helpers import build, noise, rows
from tests.sources.files import plan, tar_bytes, wav

pyarrow = pytest.importorskip("pyarrow")
parquet = pytest.importorskip("pyarrow.parquet")

TEXTS = ["The first of them.", "The second of them.", "The third of them."]
SAMPLES = [soundfile.read(io.BytesIO(wav(seed)), dtype="int16")[0] for seed in range(3)]
FLOATS = [samples / 32768 for samples in SAMPLES]
PATHS = ["a.wav", "b.wav", "c.wav"]


def written(columns, kind):
    table, file = pyarrow.table(columns), io.BytesIO()
    if kind == "parquet":
        parquet.write_table(table, file, row_group_size=2)
        return file.getvalue()
    packed = pyarrow.ipc.IpcWriteOptions(compression="lz4")
    new = {"stream": pyarrow.ipc.new_stream, "feather": lambda *to: pyarrow.ipc.new_file(*to, options=packed)}[kind]
    with new(file, table.schema) as writer:
        writer.write_table(table, max_chunksize=2)
    return file.getvalue()


def heard(data):
    """Each member's samples, or why it has none. They are read backwards, which is the hard way."""
    source = open_source(data)
    listing = list_files(source, archives=True)
    found = {}
    for entry in reversed(list(listing.audio.entries())):
        try:
            found[entry.name.rpartition("/")[2]] = source.open(entry).read()
        except BadMember as error:
            found[entry.name.rpartition("/")[2]] = str(error)
    return found, listing.rejections


FORMS = {
    "hub": {"audio": [{"bytes": wav(seed), "path": path} for seed, path in enumerate(PATHS)]},
    "bytes": {"clip": [wav(seed) for seed in range(3)], "file": PATHS, "hash": [b"\xff\xfb"] * 3},
    "decoded": {"a": [{"array": x, "path": p, "sampling_rate": 16000} for x, p in zip(FLOATS, PATHS, strict=True)]},
    "whole": {"speech": [x.tolist() for x in SAMPLES], "sr": [16000] * 3, "path": PATHS, "codes": [[1, 2]] * 3},
    "unscaled": {"audio": [x.astype("f4") for x in SAMPLES], "sample_rate": [16000.0] * 3, "path": PATHS},
}


@pytest.mark.parametrize("kind", ["parquet", "stream", "feather"])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_clips(data, form, kind):
    build(data, {"x.parquet" if kind == "parquet" else "x.arrow": written(FORMS[form] | {"text": TEXTS}, kind)})
    found, _ = heard(data)
    for path, expected in zip(PATHS, FLOATS, strict=True):
        samples, rate = soundfile.read(io.BytesIO(found[path]))
        assert rate == 16000 and np.array_equal(samples, expected)
    corpus = plan(data)
    assert [(clip.text, clip.extra or None) for clip in corpus.clips.values()] == [(text, None) for text in TEXTS]
    assert not corpus.rejections and not any("not used" in note for note in corpus.notes)


def test_channels_and_samples_that_cannot_be_used(data):
    stereo = np.stack([noise(0.1), noise(0.1, seed=1)]).astype("f4")
    arrays = [stereo, stereo.T, stereo, stereo * np.nan, (stereo * 1e6).round()]
    columns = {"audio": [*(x.tolist() for x in arrays), [[0.0], [0.0, 0.1]], None], "sr": [8000, 8000, 0] + [8000] * 4}
    found, _ = heard(build(data, {"x.parquet": written(columns, "parquet")}))
    for name in ("000000.wav", "000001.wav"):
        np.testing.assert_array_equal(soundfile.read(io.BytesIO(found[name]), dtype="float32")[0], stereo.T)
    for number, cause in enumerate(["rate", "no numbers", "16 bits", "same shape", "no audio"], start=2):
        assert cause in found[f"{number:06}.wav"]
    found, _ = heard(build(data, {"x.parquet": written({"audio": FLOATS}, "parquet")}))
    assert "have no rate" in found["000000.wav"]


def test_what_datasets_saves(data, out):
    datasets = pytest.importorskip("datasets")
    features = datasets.Features(
        audio=datasets.Audio(), sentence=datasets.Value("string"), label=datasets.ClassLabel(names=["no", "yes"])
    )
    whole = datasets.Dataset.from_dict(FORMS["hub"] | {"sentence": TEXTS, "label": [1, 0, 1]}, features)
    datasets.DatasetDict(train=whole.select([0, 1]), test=whole.select([2])).save_to_disk(data)
    datasets.load_from_disk(data).map(lambda label: {"other": label}, input_columns="label")  # leaves a copy there
    assert list(data.glob("*/cache-*.arrow"))
    dataprep.prepare(data, out, jobs=2, strict=True)
    assert sorted((row["raw_text"], row["label"], row["split"]) for row in rows(out)) == [
        (TEXTS[0], "yes", "train"),
        (TEXTS[1], "no", "train"),
        (TEXTS[2], "yes", "test"),
    ]


def test_an_arrow_file_in_a_tar_and_one_with_only_paths(data):
    members = {"x.arrow": written(FORMS["hub"], "stream"), "d.wav": wav(5)}
    members["y.arrow"] = written({"audio": [{"bytes": None, "path": "d.wav"}], "text": TEXTS[:1]}, "stream")
    build(data, {"a.tar": tar_bytes(members)})
    assert heard(data)[0]["b.wav"] == wav(1)
    assert plan(data).clips["a.tar/d.wav"].text == TEXTS[0]


def test_a_cut_arrow_file_keeps_its_whole_batches_and_is_named(data):
    whole = written(FORMS["hub"], "stream")
    file = io.BytesIO(whole)
    pyarrow.ipc.open_stream(file).read_next_batch()
    first_batch = file.tell()
    for size in [0, first_batch, len(whole) - 8, *random.Random(0).sample(range(len(whole)), 30)]:
        found, rejections = heard(build(data, {"x.arrow": whole[:size]}))
        assert all(found[path] == wav(seed) for seed, path in enumerate(PATHS) if path in found)
        assert len(found) >= 2 * (size >= first_batch)
        assert [rejection.reason for rejection in rejections] == ["bad_archive"], size


@pytest.mark.parametrize("kind", ["parquet", "stream", "feather"])
def test_damage_anywhere_is_reported_and_never_raised(data, kind):
    chance = random.Random(0)
    whole = written({"audio": [x[:8] for x in FLOATS], "sr": [8000] * 3, "text": TEXTS}, kind)
    reported = 0
    for _ in range(150):
        damaged = bytearray(whole)
        damaged[chance.randrange(len(whole))] = chance.choice([0, 0x7F, 0xFF])
        found, rejections = heard(build(data, {"x.parquet" if kind == "parquet" else "x.arrow": bytes(damaged)}))
        reported += bool(rejections) or any(isinstance(audio, str) for audio in found.values())
    assert reported > 20
