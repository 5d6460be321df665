import io
import json
import shutil
import sys
import tarfile

import numpy as np
import pytest
import soundfile

import dataprep
from dataprep.errors import DataprepError, UsageError
from dataprep.export.formats import FORMATS, WITH_COLUMNS
from tests.helpers import array_of, by_id, rows
from tests.measured import WITHOUT, measured, prepare_measured, values_of

__all__ = ["measured"]
pytestmark = pytest.mark.xdist_group("exports")


def loaded(tmp_path, *arguments, **options):
    """What `datasets` reads, without decoding the audio."""
    datasets = pytest.importorskip("datasets")
    splits = datasets.load_dataset(*map(str, arguments), cache_dir=tmp_path / "cache", **options)
    return [item for split in splits.values() for item in split.data.to_pylist()]


def in_shards(folder):
    files = {}
    for path in folder.glob("*.tar"):
        with tarfile.open(path) as shard:
            files |= {member.name: shard.extractfile(member).read() for member in shard}
    return files


@pytest.fixture
def codes(measured):
    return {id: array_of(measured, row["codes"]) for id, row in by_id(measured).items() if id not in WITHOUT}


@pytest.mark.parametrize("to", ["parquet", "huggingface"])
def test_hugging_face_gets_each_type_and_the_corpuss_columns(measured, codes, to, out, tmp_path):
    pytest.importorskip("datasets")
    dataprep.export_dataset(measured, out, to)
    items = {item["id"]: item for item in loaded(tmp_path, out)}
    for id, item in items.items():
        expected = values_of(int(id)) | {"pairs": '[["a", 0.5]]'}
        expected |= {"codes": id in codes and codes[id].tolist(), "embedding": [float(id)] * 3}
        assert repr({name: item[name] for name in expected}) == repr(
            dict.fromkeys(expected) if id in WITHOUT else expected
        )
    assert (len(items), items["09"]["extra"]) == (14, {"accent": "far north", "up_votes": "9"})


def test_parquet_has_complex_numbers_as_pairs(tmp_path):
    pytest.importorskip("datasets")
    dataprep.export_dataset(prepare_measured(tmp_path, "Spectrum"), tmp_path / "hub", "parquet")
    assert loaded(tmp_path, tmp_path / "hub")[0]["spectrum"] == [[[1, 2]]]


def test_huggingface_keeps_a_json_table_where_that_keeps_the_types(tmp_path):
    dataset = prepare_measured(tmp_path, {"use": "Named", "names": ["score", "old_file_name"]})
    dataprep.export_dataset(dataset, tmp_path / "hub", "huggingface")
    assert rows(tmp_path / "hub/test", "metadata.jsonl")[0]["extra"] == {"accent": "", "up_votes": "12"}
    assert {(item["score"], item["old_file_name_"]) for item in loaded(tmp_path, tmp_path / "hub")} == {(7, 7)}


def test_a_corpuss_dates_and_file_names_stay_text(dataset_of, out, tmp_path):
    pytest.importorskip("datasets")
    dataset = dataset_of([{"text": "One."}])
    extra = {"day": "2024-01-02", "image_file_name": "a.png"}
    (dataset / "own.jsonl").write_text(json.dumps(rows(dataset)[0] | {"extra": extra}))
    dataprep.export_dataset(dataset / "own.jsonl", out, "huggingface")
    assert loaded(tmp_path, out)[0]["extra"] == {"day": "2024-01-02", "image_file_name_": "a.png"}


@pytest.mark.parametrize("to", ["nemo", "nemo-tts"])
def test_nemo_gets_columns_and_names_arrays(measured, codes, to, out):
    dataprep.export_dataset(measured, out, to)
    entries = {entry["id"]: entry for entry in rows(out, "train.jsonl")}
    assert entries["09"] | values_of(9) | {"extra": {"accent": "far north", "up_votes": "9"}} == entries["09"]
    assert all(np.array_equal(np.load(entries[id]["codes"]), codes[id]) for id in codes)
    assert not {"codes", "score"} & entries["03"].keys()


def test_a_corpuss_column_can_be_asked_for_after_a_round_trip(measured, out, tmp_path):
    dataprep.export_dataset(measured, out, "nemo")
    dataprep.prepare(out, tmp_path / "again", jobs=1)
    assert dataprep.export_dataset(tmp_path / "again", tmp_path / "to", "nemo", where="extra.up_votes < 2") == {
        "train": 2
    }


def test_without_pyarrow_huggingface_names_what_it_leaves_out(measured, out, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    dataprep.export_dataset(measured, out, "huggingface")
    assert "beats, codes, count" in caplog.text
    assert list(rows(out / "train", "metadata.jsonl")[0])[-2:] == ["duration", "extra"]


def test_a_name_that_a_toolkit_would_misread_is_changed(tmp_path, caplog):
    dataprep.export_dataset(prepare_measured(tmp_path, {"use": "Named", "names": ["offset"]}), tmp_path / "to", "nemo")
    entry = rows(tmp_path / "to", "train.jsonl")[0]
    assert ("offset" in entry, entry["offset_"]) == (False, 7)
    assert "that column is called offset_" in caplog.text


def test_lhotse_loads_and_crops_the_arrays(measured, codes, out):
    lhotse = pytest.importorskip("lhotse")
    dataprep.export_dataset(measured, out, "lhotse")
    cuts = lhotse.CutSet.from_file(out / "cuts_train.jsonl.gz").to_eager()
    lhotse.validate(cuts)  # with read_data, it compares an array's shape with the list in the JSON
    assert values_of(8).items() <= cuts["08"].supervisions[0].custom.items()
    assert cuts["08"].load_embedding().tolist() == [8, 8, 8]
    assert np.array_equal(cuts["08"].truncate(offset=0.2, duration=0.2).load_codes(), codes["08"][10:20])


def test_webdataset_has_a_file_for_each_array(measured, codes, out, caplog):
    dataprep.export_dataset(measured, out, "webdataset", where="split == 'train'")
    files = in_shards(out)
    record = json.loads(files["08.json"])
    assert (values_of(8) | {"codes": "08.codes.npy"}).items() <= record.items()
    assert all(np.array_equal(np.load(io.BytesIO(files[f"{id}.codes.npy"])), codes[id]) for id in codes)
    assert np.load(io.BytesIO(files["03.codes.npy"])).size == 0
    assert "1 clip without codes, written as an empty array" in caplog.messages


@pytest.mark.parametrize("seed", range(3))
def test_datasets_reads_a_webdataset_whose_one_warning_comes_late(measured, codes, seed, out, tmp_path, caplog):
    copy = shutil.copytree(measured, tmp_path / "copy")
    (copy / "own.jsonl").write_text("\n".join(json.dumps(row | {"pairs": None}) for row in rows(copy)))
    dataprep.export_dataset(copy / "own.jsonl", out, "webdataset", where="split == 'train'", seed=seed)
    items = {item["__key__"]: item for item in loaded(tmp_path, "webdataset", data_dir=out)}
    assert [id for id, item in items.items() if item["json"]["warnings"] == ["clipped"]] == ["07"]
    assert (items["09"]["json"]["extra"]["accent"], items["08"]["json"]["beats"]) == ("far north", [0, 1])
    assert items["08"]["codes.npy"] == codes["08"].tolist()
    assert "load_dataset" not in caplog.text


@pytest.mark.parametrize("streaming", [False, True])
def test_a_webdatasets_card_has_the_types_that_a_whole_split_lacks(measured, codes, streaming, out, tmp_path, caplog):
    datasets = pytest.importorskip("datasets")
    dataprep.export_dataset(measured, out, "webdataset")
    assert "beats, codes, count, embedding, extra, is_even, kind, pairs, score, tags, warnings, or drop" in caplog.text
    splits = datasets.load_dataset(str(out), cache_dir=tmp_path / "cache", streaming=streaming)
    items = {item["__key__"]: item for split in splits.values() for item in split.remove_columns("wav")}
    files = in_shards(out)
    for id, row in by_id(measured).items():
        row |= {name: f"{id}.{name}.npy" for name in ("codes", "embedding") if id in codes}
        assert json.loads(files[f"{id}.json"]) == row
        gaps = dict.fromkeys(values_of(0)) | {"codes": None, "embedding": None}
        assert items[id]["json"] == gaps | row | {"extra": {"accent": None} | row["extra"]}
    assert all(np.array_equal(items[id]["codes.npy"], codes[id]) for id in codes)
    assert splits["test"].features["codes.npy"] == datasets.List(datasets.List(datasets.Value("int16")))


def test_a_webdatasets_card_has_words_odd_names_and_both_kinds_of_audio(dataset_of, out, tmp_path, caplog):
    datasets, webdataset = pytest.importorskip("datasets"), pytest.importorskip("webdataset")
    dataset = dataset_of([{"text": "One.", "split": "dev"}, {"text": "Two.", "split": "dev-1", "speaker": "0019"}])
    first, second = rows(dataset)
    soundfile.write(dataset / "a.flac", *soundfile.read(dataset / first["audio_filepath"], dtype="int16"))
    first |= {"audio_filepath": "a.flac", "words": [["1", 0.0, 0.25]], "extra": {'no: "😀\x85': "2024-01-02"}}
    (dataset / "own.jsonl").write_text(f"{json.dumps(first)}\n{json.dumps(second)}\n")
    dataprep.export_dataset(dataset / "own.jsonl", out, "webdataset")
    assert "may fail on extra, flac, speaker, wav, words, or drop them. Use load_dataset(DEST)" in caplog.text
    samples = webdataset.WebDataset(sorted(map(str, out.glob("*.tar"))), shardshuffle=False)
    assert [json.loads(sample["json"]) for sample in samples] == [first, second]
    (one,), (two,) = datasets.load_dataset(str(out), cache_dir=tmp_path / "cache").values()
    assert (one["json"], two["json"]["speaker"], one["wav"], two["flac"]) == (first, "0019", None, None)
    assert one["flac"].get_all_samples().data.shape == (1, first["num_samples"])
    assert two["wav"].get_all_samples().data.shape == (1, second["num_samples"])


def test_a_webdatasets_card_leaves_out_complex_arrays(tmp_path, caplog):
    dataprep.export_dataset(prepare_measured(tmp_path, "Spectrum"), tmp_path / "shards", "webdataset")
    assert "no type for the arrays in spectrum.npy" in caplog.text
    assert ["spectrum.npy" in item for item in loaded(tmp_path, tmp_path / "shards")] == [False] * 14


@pytest.mark.parametrize(("shard_size", "is_warned"), [(500, False), (0.001, True)])
def test_only_a_webdatasets_first_shard_tells_the_types(shard_size, is_warned, tmp_path, caplog):
    dataset = prepare_measured(tmp_path)
    dataprep.export_dataset(dataset, tmp_path / "shards", "webdataset", where="id < '12'", shard_size=shard_size)
    assert ("Use load_dataset(DEST)" in caplog.text) == is_warned


def test_a_webdataset_with_columns_comes_back(measured, out, tmp_path):
    dataprep.export_dataset(measured, out, "webdataset")
    dataprep.prepare(out, tmp_path / "again", jobs=1, strict=True)
    before, after = (
        sorted((row["checksum"], row["text"], row["speaker"], row["split"]) for row in rows(folder))
        for folder in (measured, tmp_path / "again")
    )
    assert after == before


def test_a_webdatasets_record_is_the_manifests_row(prepared, out):
    dataprep.export_dataset(prepared, out, "webdataset")
    records = [json.loads(content) for name, content in in_shards(out).items() if name.endswith(".json")]
    assert {record["id"]: record for record in records} == by_id(prepared)


@pytest.mark.parametrize("to", [name for name in FORMATS if name not in WITH_COLUMNS])
def test_a_format_without_room_says_so(measured, to, out, caplog):
    assert dataprep.export_dataset(measured, out, to, where="up_votes > 9") == {"test": 2, "train": 2}
    assert f"{to} has no room for score, count" in caplog.text


def test_a_wrong_condition_or_a_damaged_array_leaves_nothing(measured, out, tmp_path):
    for where, kind, message in [
        ("upvotes > 1", UsageError, "Did you mean up_votes"),
        ("not snr < 10", UsageError, "names snr, and no clip has"),
        ("up_votes = 1", UsageError, "--where, at character 10"),
        ("score > 1", DataprepError, "For 00, score > 1 does not hold: score is 0.0"),
    ]:
        with pytest.raises(kind, match=message):
            dataprep.export_dataset(measured, out, "nemo", where=where)
        assert not out.exists()
    damaged = prepare_measured(tmp_path / "damaged", "Everything")
    path = damaged / rows(damaged)[1]["codes"]["path"]
    path.write_bytes(bytes(path.stat().st_size))
    with pytest.raises(DataprepError, match="does not match its checksum"):
        dataprep.export_dataset(damaged, out, "nemo")
    assert not out.exists()
