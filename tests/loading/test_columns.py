import shutil
import warnings

import numpy as np
import pytest
import torch

import dataprep
from dataprep import AudioDataset, augment, make_loader
from dataprep.errors import UsageError
from tests.measured import HOP, WITHOUT, codes_of, measured, prepare_measured, values_of

__all__ = ["measured"]

WHOLE = "codes is not missing"


def ids(data, query):
    return [int(item["id"]) for item in AudioDataset(data, query=query)]


def test_columns_keep_their_types_in_items_and_batches(measured):
    expected = values_of(2)
    item = AudioDataset(measured)[2]
    batch = next(iter(make_loader(measured, shuffle=False, fields=[*expected, "up_votes"])))
    for name, value in expected.items():
        assert repr((item[name], batch[name][2:4])) == repr((value, [value, None]))
    assert batch["up_votes"][2] == "2"
    assert (item["codes"].dtype, item["embedding"].tolist()) == (torch.int16, [2, 2, 2])
    assert np.array_equal(item["codes"], codes_of(item["audio"][0]))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"crop_seconds": 0.41},
        {"crop_seconds": 0.4, "pad_multiple": 1024, "num_workers": 1},
        {"crop_seconds": 0.4, "transform": lambda audio: audio},
        {"crop_seconds": 0.4, "augment": augment.Gain(0)},
        {"crop_seconds": 2},
    ],
)
def test_arrays_are_padded_and_cropped_with_the_audio(measured, options):
    loader = make_loader(measured, query=WHOLE, batch_size=4, fields=["codes", "embedding"], **options)
    crops = set()
    for batch in [*loader, *loader]:
        assert batch["embedding"].tolist() == [[int(id)] * 3 for id in batch["id"]]
        if "crop_seconds" in options:
            assert batch["codes"].shape[1] == np.ceil(options["crop_seconds"] * 50)
        for audio, length, codes, frames in zip(
            *map(batch.get, ["audio", "lengths", "codes", "codes_lengths"]), strict=True
        ):
            assert np.array_equal(codes[:frames], codes_of(audio[0, :length]))
            assert not codes[frames:].any()
            crops.add(codes[0, 0].item())
    assert (len(crops) > 11) == (options.get("crop_seconds", 2) < 1)


def test_a_crop_starts_on_a_frame_of_each_rate(tmp_path):
    rates = {"fine": 75, "coarse": 12.5, "mel": 22050 / 256, "tokens": 75}
    out = prepare_measured(tmp_path, *({"use": "Frames", "name": name, "per_second": rates[name]} for name in rates))
    whole = {item["id"]: item["audio"] for item in AudioDataset(out)}
    for names in (["tokens", "coarse"], ["mel"]):
        batch = next(iter(make_loader(out, crop_seconds=0.2, fields=names)))
        starts = batch[names[0]][:, 0]
        assert (torch.allclose(starts, batch[names[-1]][:, 0]), len(starts.unique()) > 3) == (True, True)
        for id, audio, start in zip(batch["id"], batch["audio"], (starts * 16000).round().long(), strict=True):
            assert audio.equal(whole[id][:, start : start + 3200])
    with pytest.warns(UserWarning, match="start together only every 1.71 s"):
        make_loader(out, crop_seconds=0.2, fields=["fine", "mel"])
    with pytest.raises(UsageError, match="a batch has its own 'tokens'"):
        make_loader(out, fields="tokens", tokenizer=list)


def test_a_clip_or_a_dataset_without_the_array_has_a_length_of_zero(measured, prepared):
    loader = make_loader([prepared, measured], batch_size=37, shuffle=False, fields=["codes", "embedding"])
    with pytest.warns(UserWarning, match="has no (codes|embedding), so its .*_lengths is 0"):
        none, some = loader
    assert (none["codes"].shape, none["codes"].dtype) == ((37, 0, 2), torch.int16)
    assert {id for id, length in zip(some["id"], some["embedding_lengths"], strict=True) if length} == {
        f"{number:02}" for number in range(14)
    } - WITHOUT


def test_arrays_load_without_the_audio_and_resume(measured, tmp_path):
    copy = shutil.copytree(measured, tmp_path / "copy", ignore=shutil.ignore_patterns("audio"))
    options = {"query": WHOLE, "batch_size": 3, "crop_seconds": 0.2, "fields": "codes"}
    full = make_loader(measured, **options)
    batches = iter(full)
    next(batches)
    alone = make_loader(copy, audio=False, num_workers=1, **options)
    alone.load_state_dict(full.state_dict())
    for expected, batch in zip(batches, alone, strict=True):
        assert (set(expected) - set(batch), batch["codes"].equal(expected["codes"])) == ({"audio"}, True)


def test_a_collate_fn_gets_cropped_arrays_and_collate_pads_them(measured):
    items = next(iter(make_loader(measured, shuffle=False, crop_seconds=0.4, collate_fn=list)))
    assert np.array_equal(items[9]["codes"], codes_of(items[9]["audio"][0]))
    batch = dataprep.collate(items, fields=["codes", "kind"])
    assert (batch["codes"].shape, batch["kind"][:2]) == ((14, 6400 // HOP, 2), ["000", "001"])
    assert batch["codes_lengths"][:4].tolist() == [15, 18, 20, 0]
    items = next(iter(make_loader(measured, shuffle=False, augment=augment.Speed(), collate_fn=list)))
    assert ("codes" in items[0], "embedding" in items[0]) == (False, True)


def test_what_cannot_work_with_arrays_is_refused(measured, tmp_path):
    other = prepare_measured(tmp_path, {"use": "Frames", "name": "codes", "per_second": 25})
    for message, use in {
        "cannot follow a change of speed": lambda: make_loader(measured, fields="codes", augment=augment.Speed()),
        "not the same kind of array": lambda: make_loader([measured, other], fields="codes"),
        "work on the audio": lambda: make_loader(measured, audio=False, features="stft"),
        "no clip has .* 'codes'": lambda: make_loader(measured, "test", fields="codes"),
        "Did you mean codes": lambda: make_loader(measured, fields="code"),
    }.items():
        with pytest.raises(UsageError, match=message):
            use()
    shutil.rmtree(other / "arrays")
    with pytest.raises(dataprep.DataprepError, match=r"is missing.*--repair"):
        list(make_loader(other, fields="codes"))


def test_a_query_is_a_condition(measured):
    assert ids(measured, "up_votes > 9 and is_even") == [10]
    assert ids(measured, '"north" in accent or "clipped" in warnings or "p 11" in text') == [7, 9, 11]
    assert ids(measured, "speaker == 1 and score is missing and chars_per_second > 1") == [3, 13]
    with pytest.raises(UsageError, match="Did you mean up_votes"):
        ids(measured, "upvotes > 1")
    with pytest.raises(UsageError, match='For 00, up_votes > 99 does not hold: up_votes is "0"'):
        ids(measured, "up_votes > 99")


@pytest.mark.parametrize(
    "query",
    [
        *("text.str.contains('1')", "(duration > 0.5) & ~(speaker == '001')", "index < 3", "speaker == ['001']"),
        *("speaker in ('001')", "'001' in speaker", "speaker > '0001'", "text != raw_text", "language != language"),
        *("not source_start > 1", "source_start != 1", "duration / 0 > 1", r"id == '\x301'", "0.4 < duration < 0.6"),
        *("speaker != 1", "speaker not in [1]", "speaker in [0, '001']", "speaker == 1 or duration > 0.9", "id != 1"),
        *("'1' not in speaker", "channels != '1'", "`id` < '05' | `duration` > 0.9", "speaker != None"),
    ],
)
@pytest.mark.filterwarnings("ignore:The query")
def test_pandas_expressions_keep_their_results(measured, query):
    assert ids(measured, query) == dataprep.read_manifest(measured).query(query).index.tolist()


def test_where_the_two_languages_differ_pandas_counts_and_says_so(measured):
    with warnings.catch_warnings(record=True, action="always") as caught:
        assert ids(measured, "'clip 1' in text") == [1]
    assert "str.contains" in str(caught[0].message)


@pytest.mark.parametrize(
    ("query", "left_out"),
    [
        ("'clipped' not in warnings", [7]),
        ("'11' not in text", [11]),
        ("id != 10", [10]),
        ("id not in [10, 11]", [10, 11]),
        ("count != 9007199254740993", [1]),
        ("channels", []),
    ],
)
@pytest.mark.filterwarnings("error:The query")
def test_where_pandas_is_plainly_wrong_the_condition_counts(measured, query, left_out):
    assert ids(measured, query) == [number for number in range(14) if number not in left_out]
