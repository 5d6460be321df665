import io
import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile

import dataprep
from dataprep.export import sorting
from dataprep.export.formats import FORMATS
from tests.helpers import build, by_id, cli, contents, noise, rows

pytestmark = pytest.mark.xdist_group("exports")

CLIPS = [  # id, text, speaker, split
    ("a.b", 'She said "null",\tthen\nleft.', "1", "train"),
    ("a.c", "null", "1-0", "train"),
    ("a b", "Ünï | 日本", "1 0", "train"),
    ("a%20b", "2024-01-02", "10", "train"),
    ("../mic-test", "test of dev", None, "train"),
    ("__x__", None, "0019", "dev-clean"),
    ("é" * 200, "Long id", "0019", "dev-other"),
    ("z", "odd split", None, "../all of it"),
]


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    table = [
        dict(zip(("id", "text", "speaker", "split"), clip, strict=True), file=f"take test {n}.wav")
        for n, clip in enumerate(CLIPS)
    ]
    files = {row["file"]: noise(0.3 + number * 0.0173, seed=number) for number, row in enumerate(table)}
    dataprep.prepare(
        build(folder / "data", files | {"list.json": json.dumps(table)}),
        folder / "my set",
        settings={"text.mode": "none"},
    )
    assert sorted(by_id(folder / "my set")) == sorted(clip[0] for clip in CLIPS)
    return folder / "my set"


@pytest.fixture
def export(awkward, out):
    def export(to, **options):
        dataprep.export_dataset(awkward, out, to, **options)
        return out

    return export


@pytest.fixture
def expected(awkward):
    return {row["id"]: (row["text"] or "", row["num_samples"]) for row in rows(awkward)}


def test_lhotse(export, expected):
    import lhotse
    from lhotse.dataset import AudioSamples, K2SpeechRecognitionDataset

    cuts = lhotse.CutSet.from_cuts(cut for path in export("lhotse").iterdir() for cut in lhotse.CutSet.from_file(path))
    lhotse.validate(cuts, read_data=True)
    said = K2SpeechRecognitionDataset(return_cuts=True, input_strategy=AudioSamples())[cuts]["supervisions"]
    found = zip(said["cut"], said["text"], said["num_samples"].tolist(), strict=True)
    assert {cut.id: (text or "", samples) for cut, text, samples in found} == expected


def test_lhotse_takes_stereo(data, out, tmp_path):
    import lhotse

    dataprep.prepare(build(data, {"a.wav": np.outer(noise(1), [1, 0.5])}), out, settings={"audio.channels": "keep"})
    dataprep.export_dataset(out, tmp_path / "cuts", "lhotse")
    cuts = lhotse.CutSet.from_file(tmp_path / "cuts/cuts_train.jsonl.gz").to_eager()
    lhotse.validate(cuts, read_data=True)
    assert cuts[0].load_audio().shape == (2, 16000)


def test_kaldi(export, expected):
    from lhotse.kaldi import load_kaldi_data_dir

    found = {}
    for folder in export("kaldi").iterdir():
        for command in [
            *(["sort", "-c", path] for path in folder.iterdir()),
            ["sort", "-c", "-k2", folder / "utt2spk"],
        ]:
            subprocess.run(command, env=os.environ | {"LC_ALL": "C"}, check=True)
        speakers = [line.split() for line in (folder / "spk2utt").read_text().splitlines()]
        assert [f"{id} {speaker}" for speaker, *ids in speakers for id in ids] == (
            folder / "utt2spk"
        ).read_text().splitlines()
        originals = dict(line.split(" ", 1) for line in (folder / "utt2id").read_text().splitlines())
        recordings, supervisions, _ = load_kaldi_data_dir(folder, 16000)
        found |= {
            json.loads(originals[one.id]): (one.text, recordings[one.id].load_audio().shape[1]) for one in supervisions
        }
    assert found == expected


def test_hugging_face(export, expected, awkward, tmp_path, caplog):
    import datasets

    folder = str(export("huggingface"))
    assert datasets.load_dataset("audiofolder", data_dir=folder, cache_dir=tmp_path / "cache").num_rows["train"] == 5
    assert caplog.messages[0].startswith("3 clips in splits that")
    loaded = datasets.load_dataset(folder, cache_dir=tmp_path / "cache")
    assert loaded.num_rows == {"train": 5, "dev_clean": 1, "dev_other": 1, "all_of_it": 1}
    items = [item for split in loaded.cast_column("audio", datasets.Audio(decode=False)).values() for item in split]
    assert {item["id"]: (item["text"], soundfile.info(item["audio"]["path"]).frames) for item in items} == expected
    assert all(
        os.path.samefile(item["audio"]["path"], awkward / by_id(awkward)[item["id"]]["audio_filepath"])
        for item in items
    )


def test_webdataset(export, expected, awkward, tmp_path):
    import webdataset

    shards = sorted(export("webdataset", shard_size=0.05).iterdir())
    assert (len(shards) > 4, max(shard.stat().st_size for shard in shards) <= 50_000) == (True, True)
    samples = list(webdataset.WebDataset(list(map(str, shards)), shardshuffle=False))
    assert {
        json.loads(one["json"])["id"]: (one["txt"].decode(), soundfile.info(io.BytesIO(one["wav"])).frames)
        for one in samples
    } == expected
    assert len(contents(dataprep.stage(shards, tmp_path / "staged"))) == 3 * len(CLIPS)
    for seed in (0, 1):
        cli("export", awkward, tmp_path / str(seed), "--to", "webdataset", "--shard-size", 0.05, "--seed", seed)
        assert (contents(tmp_path / str(seed)) == contents(shards[0].parent)) == (seed == 0)


def test_fairseq(export, expected, caplog):
    folder, found = export("fairseq"), {}
    dictionary = [line.split(" ")[0] for line in (folder / "dict.ltr.txt").read_text().splitlines()]
    for tsv in folder.glob("*.tsv"):
        root, *entries = tsv.read_text().splitlines()
        others = (tsv.with_suffix(suffix).read_text().splitlines() for suffix in (".wrd", ".ltr", ".ids"))
        for entry, words, letters, id in zip(entries, *others, strict=True):
            path, samples = entry.split("\t")
            assert soundfile.info(Path(root, path)).frames == int(samples)
            assert (letters.replace(" ", "").replace("|", " ").strip(), set(letters.split()) <= set(dictionary)) == (
                words,
                True,
            )
            found[json.loads(id)] = (words, int(samples))
    assert found == {id: (text.replace("| ", ""), samples) for id, (text, samples) in expected.items()}
    assert caplog.messages == [
        "1 clip without text, written as empty",
        "1 clip with a | in the text, which fairseq reads as a space",
    ]


def test_nemo_and_audiocraft(export, expected, awkward, tmp_path):
    entries = [entry for path in export("nemo").iterdir() for entry in rows(path.parent, path.name)]
    assert {
        entry["id"]: (entry["text"], soundfile.info(entry["audio_filepath"]).frames) for entry in entries
    } == expected
    dataprep.export_dataset(awkward, tmp_path / "craft", "audiocraft")
    (entry,) = rows(tmp_path / "craft/dev-clean", "data.jsonl")
    assert entry == {"path": entry["path"], "duration": soundfile.info(entry["path"]).duration, "sample_rate": 16000}


@pytest.mark.parametrize("to", ["kaldi", "nemo", "huggingface"])
def test_exports_read_back(export, awkward, tmp_path, to):
    summary = dataprep.prepare(export(to), tmp_path / "again", settings={"text.mode": "none"})
    first, again = (
        {row["checksum"]: (row["text"], row["speaker"] is None) for row in rows(out)}
        for out in (awkward, tmp_path / "again")
    )
    assert (again, summary.clips, summary.rejected) == (first, len(CLIPS), {})


def test_a_failed_export_leaves_nothing(awkward, tmp_path, out):
    shutil.copytree(awkward, tmp_path / "new\nline")
    assert "cannot hold" in cli("export", tmp_path / "new\nline", out, "--to", "kaldi", status=1).stderr
    assert "already exists" in cli("export", awkward, tmp_path, "--to", "nemo", status=2).stderr
    assert "Did you mean kaldi" in cli("export", awkward, out, "--to", "kalid", status=2).stderr
    assert os.listdir(tmp_path) == ["new\nline"]
    assert all(name in cli("export", "--help").stdout for name in FORMATS)


def test_sorting_through_files(tmp_path, monkeypatch):
    monkeypatch.setattr(sorting, "_RUN_BYTES", 200)
    lines = [b"%d\n" % number for number in np.random.default_rng(0).permutation(1000)]
    assert list(sorting.sorted_lines(lines, tmp_path)) == sorted(lines)
