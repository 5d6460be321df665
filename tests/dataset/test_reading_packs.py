"""A packed dataset gives what its loose twin gives."""

import json
import os
import pickle
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import dataprep
from dataprep import augment
from dataprep.dataset.clips import ClipStore
from dataprep.dataset.manifest import Row, read_lines
from tests.helpers import build, by_id, cli, contents, noise, rows, samples_of

pytestmark = pytest.mark.xdist_group("reading packs")


@pytest.fixture(scope="module", params=["wav", "flac"])
def twins(request, tmp_path_factory):
    """Stereo clips, of which some are equally long, and one is too long to be copied into memory."""
    folder = tmp_path_factory.mktemp("twins")
    lengths = [0.5, 0.5, 0.5, 0.7, 1.1, 20]
    files = {
        f"{number}.wav": np.stack([noise(seconds, seed=number), noise(seconds, seed=number + 10)], axis=1)
        for number, seconds in enumerate(lengths)
    }
    data = build(folder / "data", files)
    options = {"settings": {"audio.format": request.param, "audio.channels": "keep"}, "jobs": 1}
    dataprep.prepare(data, folder / "loose", **options)
    dataprep.prepare(data, folder / "packed", pack=True, **options)
    assert len({row["audio_filepath"] for row in rows(folder / "packed")}) < len(files)
    return folder / "loose", folder / "packed"


@pytest.fixture
def packed(twins, out):
    return shutil.copytree(twins[1], out)


def write_subset(dataset, subset):
    (dataset / "subset.jsonl").write_text("".join(json.dumps(row) + "\n" for row in subset))
    return dataset / "subset.jsonl"


def audio_of(path, **options):
    return [batch["audio"] for batch in dataprep.make_loader(path, batch_size=2, seed=1, **options)]


def are_equal(first, second):
    return len(first) > 0 and all(torch.equal(*pair) for pair in zip(first, second, strict=True))


def test_threads_read_any_part_of_any_clip(twins):
    loose, packed = twins
    store = ClipStore(packed)
    clips = list(read_lines(packed / "manifest.jsonl", Row))
    expected = {row["id"]: samples_of(loose, row, "int16") for row in rows(loose)}

    def is_read_rightly(seed):
        row = clips[seed % len(clips)]
        start, stop = sorted(np.random.default_rng(seed).choice(row.num_samples + 1, 2, replace=False))
        buffer = np.empty((stop - start, 2), np.int16)
        store.read_into(buffer, row.place, rate=16000, length=row.num_samples, start=start)
        return np.array_equal(buffer, expected[row.id][start:stop])

    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(is_read_rightly, range(60)))
    assert [store.checksum(row.place) for row in clips] == [row["checksum"] for row in rows(loose)]


@pytest.mark.parametrize("workers", [0, 2])
def test_the_loader_gives_the_same_batches(twins, workers):
    loose, packed = twins
    assert are_equal(audio_of(loose), audio_of(packed, num_workers=workers))


def test_workers_that_are_forked_after_a_read_do_not_mix_up_their_clips(twins):
    loose, packed = map(dataprep.AudioDataset, twins)
    expected = [item["audio"] for item in loose]
    assert torch.equal(packed[0]["audio"], expected[0])
    positions = [0, 1, 2] * 100
    loader = torch.utils.data.DataLoader(packed, batch_size=None, sampler=positions, num_workers=2)
    assert are_equal([item["audio"] for item in loader], [expected[position] for position in positions])


def test_a_dataset_is_read_after_pickling_as_by_a_spawned_worker(twins):
    loose, packed = map(dataprep.AudioDataset, twins)
    packed = pickle.loads(pickle.dumps(packed))
    assert are_equal([item["audio"] for item in loose], [item["audio"] for item in packed])


def test_noises_and_rooms_may_be_packed(twins):
    def augmented(path):
        return audio_of(path, max_duration=2, augment=[augment.Noise(path), augment.Reverb(path)])

    assert are_equal(*map(augmented, twins))


def cut(pack, row):
    os.truncate(pack, row["audio_offset"] + row["audio_size"] - 100)


def blank(pack, row):
    with pack.open("r+b") as file:
        file.seek(row["audio_offset"])
        file.write(bytes(row["audio_size"]))


@pytest.mark.parametrize(
    ("damage", "problem"),
    [(lambda pack, row: pack.unlink(), "is missing"), (cut, "is cut off"), (blank, "cannot be decoded")],
)
@pytest.mark.parametrize("id", ["1", "5"])
def test_damage_is_named_with_its_remedy(packed, tmp_path, id, damage, problem):
    row = by_id(packed)[id]
    pack = packed / row["audio_filepath"]
    damage(pack, row)
    message = f"pack {re.escape(str(pack))} {problem}.*verify OUT --repair"
    with pytest.raises(dataprep.DataprepError, match=message):
        dataprep.AudioDataset(packed)[int(id)]
    with pytest.raises(dataprep.DataprepError, match=message):
        dataprep.export_dataset(packed, tmp_path / "export", "nemo")
    if damage is not blank:
        with pytest.raises(dataprep.DataprepError, match=message):
            dataprep.stage(packed, tmp_path / "staged")


def test_no_file_stays_open_even_after_an_error(packed):
    row = by_id(packed)["1"]
    blank(packed / row["audio_filepath"], row)
    dataset = dataprep.AudioDataset(packed)
    with pytest.raises(dataprep.DataprepError):
        dataset[1]  # the file in memory that this opens is used again
    before = set(os.listdir("/dev/fd"))
    assert [dataset[position]["id"] for position in (0, 5)] == ["0", "5"]
    with pytest.raises(dataprep.DataprepError):
        dataset[1]
    assert len(os.listdir("/dev/fd")) <= len(before)


def test_nothing_past_a_rows_size_is_read(packed):
    row = rows(packed)[0]
    subset = write_subset(packed, [row | {"audio_size": row["audio_size"] // 2}])
    with pytest.raises(dataprep.DataprepError, match="the clip at byte"):
        dataprep.AudioDataset(subset)[0]


@pytest.mark.parametrize("lost", [["audio_offset"], ["audio_size"], ["audio_offset", "audio_size"]])
def test_a_row_that_has_lost_its_place_is_refused(packed, tmp_path, lost):
    subset = write_subset(packed, [{name: value for name, value in rows(packed)[0].items() if name not in lost}])
    with pytest.raises(dataprep.DataprepError, match="Keep both fields"):
        dataprep.AudioDataset(subset)[0]
    with pytest.raises(dataprep.DataprepError, match="Keep both fields"):
        dataprep.export_dataset(subset, tmp_path / "export", "nemo")


def test_a_subset_made_with_pandas_loads_and_stages(twins, packed, tmp_path):
    subset = packed / "short.jsonl"
    dataprep.read_manifest(packed).query("duration < 1").to_json(subset, orient="records", lines=True)
    staged = dataprep.stage(subset, tmp_path / "staged")
    shutil.rmtree(packed)
    assert staged.name == "short.jsonl"
    assert are_equal(audio_of(staged), audio_of(twins[0], max_duration=1))


def test_stage_copies_the_packs_as_they_are(twins, tmp_path):
    loose, packed = twins
    staged = dataprep.stage(packed, tmp_path)
    assert contents(staged).items() <= contents(packed).items()
    assert are_equal(audio_of(staged), audio_of(loose))


def test_stats_are_the_same(twins):
    loose, packed = (json.loads(cli("stats", dataset, "--json").stdout) for dataset in twins)
    assert loose == packed
