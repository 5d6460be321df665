import io
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile

import dataprep
from tests.helpers import build, cli, contents, need, noise, rows, samples_of

pytestmark = pytest.mark.xdist_group("exports")


def test_lhotse(export, expected):
    lhotse = pytest.importorskip("lhotse")
    from lhotse.dataset import AudioSamples, K2SpeechRecognitionDataset

    cuts = lhotse.CutSet.from_cuts(cut for path in export("lhotse").iterdir() for cut in lhotse.CutSet.from_file(path))
    lhotse.validate(cuts, read_data=True)
    said = K2SpeechRecognitionDataset(return_cuts=True, input_strategy=AudioSamples())[cuts]["supervisions"]
    found = zip(said["cut"], said["text"], said["num_samples"].tolist(), strict=True)
    assert {cut.id: (text or "", samples) for cut, text, samples in found} == expected


def test_lhotse_takes_stereo(data, out, tmp_path):
    lhotse = pytest.importorskip("lhotse")

    dataprep.prepare(build(data, {"a.wav": np.outer(noise(1), [1, 0.5])}), out, settings={"audio.channels": "keep"})
    dataprep.export_dataset(out, tmp_path / "cuts", "lhotse")
    cuts = lhotse.CutSet.from_file(tmp_path / "cuts/cuts_train.jsonl.gz").to_eager()
    lhotse.validate(cuts, read_data=True)
    assert cuts[0].load_audio().shape == (2, 16000)


def test_kaldi(export, expected):
    load_kaldi_data_dir = pytest.importorskip("lhotse.kaldi").load_kaldi_data_dir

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


def test_webdataset(export, expected, awkward, tmp_path):
    webdataset = pytest.importorskip("webdataset")

    shards = sorted(export("webdataset", shard_size=0.05).glob("*.tar"))
    assert (len(shards) > 4, max(shard.stat().st_size for shard in shards) <= 50_000) == (True, True)
    samples = list(webdataset.WebDataset(list(map(str, shards)), shardshuffle=False))
    assert {
        json.loads(one["json"])["id"]: (one["txt"].decode(), soundfile.info(io.BytesIO(one["wav"])).frames)
        for one in samples
    } == expected
    assert len(contents(dataprep.stage(shards, tmp_path / "staged"))) == 3 * len(expected)
    for seed in (0, 1):
        cli("export", awkward, tmp_path / str(seed), "--to", "webdataset", "--shard-size", 0.05, "--seed", seed)
        assert (contents(tmp_path / str(seed)) == contents(shards[0].parent)) == (seed == 0)


def test_datasets_reads_every_split_of_a_webdataset(export, expected, tmp_path):
    datasets = pytest.importorskip("datasets")
    splits = datasets.load_dataset(str(export("webdataset", shard_size=0.05)), cache_dir=tmp_path / "cache")
    assert splits.num_rows == {"all_of_it": 1, "dev_clean": 1, "dev_other": 1, "train": 5}
    assert {record["id"] for split in splits.values() for record in split["json"]} == expected.keys()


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
def test_exports_read_back(export, expected, awkward, tmp_path, to):
    summary = dataprep.prepare(export(to), tmp_path / "again", settings={"text.mode": "none"})
    first, again = (
        {row["checksum"]: (row["text"], row["speaker"] is None) for row in rows(out)}
        for out in (awkward, tmp_path / "again")
    )
    assert (again, summary.clips, summary.rejected) == (first, len(expected), {})


@pytest.mark.parametrize("format", ["flac", "wav"])
def test_kaldi_gets_wav_from_any_file(dataset_of, format, tmp_path, out):
    if format == "flac":
        need("flac")
    dataset = dataset_of([{"text": "One."}], audio__format=format).rename(tmp_path / "it's $HOME | mine")
    dataprep.export_dataset(dataset, out, "kaldi")
    _, entry = (out / "train/wav.scp").read_text().strip().split(" ", 1)
    assert entry.endswith("|")
    piped = subprocess.run(entry[:-1], shell=True, capture_output=True, check=True).stdout
    assert piped.startswith(b"RIFF")
    assert np.array_equal(soundfile.read(io.BytesIO(piped))[0], samples_of(dataset, rows(dataset)[0]))
    assert dataprep.prepare(out, tmp_path / "again").clips == 1


def test_nemo_numbers_the_speakers_alike_in_every_split(export, awkward, tmp_path):
    entries = [entry for path in export("nemo").iterdir() for entry in rows(path.parent, path.name)]
    numbers = {(entry.get("speaker"), entry.get("speaker_id")) for entry in entries}
    assert numbers == {("0019", 0), ("1", 1), ("1 0", 2), ("1-0", 3), ("10", 4), (None, None)}
    dataprep.export_dataset(awkward, tmp_path / "tts", "nemo-tts")
    entries = [entry for path in (tmp_path / "tts").iterdir() for entry in rows(path.parent, path.name)]
    numbers = {(entry["speaker_name"], entry["speaker"]) for entry in entries}
    assert numbers == {("0019", 0), ("1", 1), ("1 0", 2), ("1-0", 3), ("10", 4), (None, 5)}
