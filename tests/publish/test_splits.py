import random
from collections import Counter

import pytest

import dataprep
from dataprep.dataset.manifest import Row
from dataprep.publish.records import RowTable
from dataprep.publish.split import make_splitter
from dataprep.settings.schema import SplitSettings
from dataprep.spill.records import RecordFile
from tests.helpers import build, by_id


def clips(count, speakers=None, recordings=None):
    shape = {"audio_filepath": "", "num_samples": 1, "sample_rate": 1, "channels": 1, "split": ""}
    return [
        Row(id=str(n), speaker=speakers and f"s{n % speakers}", source=f"r{n % (recordings or count)}", **shape)
        for n in range(count)
    ]


def assigned(rows, seed=0, dev=0.05, test=0.05, **settings):
    splitter = make_splitter(RowTable(RecordFile(Row, rows)), SplitSettings(dev, test, seed, **settings))
    return [splitter.assign(row) for row in rows], splitter.note


def test_shares_speakers_seeds_and_growth():
    rows = clips(6000, speakers=3000)
    splits, note = assigned(rows)
    assert Counter(splits) == pytest.approx({"train": 5400, "dev": 300, "test": 300}, abs=70)
    assert (splits[:3000], note) == (splits[3000:], "Split by speaker.")
    assert assigned(rows[:500])[0] == splits[:500]
    assert assigned(rows, seed=1)[0] != splits


@pytest.mark.parametrize(("dev", "test"), [(0.05, 0.05), (0.45, 0.45), (0, 0.9), (0.01, 0)])
def test_no_split_is_empty(dev, test):
    wanted = {"train"} | {name for name, share in (("dev", dev), ("test", test)) if share}
    for seed in range(50):
        assert set(assigned(clips(12, speakers=3 + seed % 3), seed, dev, test)[0]) == wanted


def test_fallbacks_say_so():
    splits, note = assigned(clips(40, recordings=4))
    assert (splits[:4] * 10, "by recording" in note) == (splits, True)
    assert "by clip" in assigned(clips(40, speakers=2))[1]
    assert "by clip" in assigned(clips(40, recordings=1))[1]
    assert assigned(clips(2)) == (["train", "train"], "Too few clips to split (2): all are in train.")


def test_own_splits_are_kept_and_their_leaks_reported(data, out):
    build(data, {"train/a.wav": 300, "test/b.wav": 300, "list.csv": "file,speaker,text\na,kim,x y\nb,kim,x y"})
    summary = str(dataprep.prepare(data, out, settings={"split.dev": 0.5}))
    assert [row["split"] for row in by_id(out).values()] == ["train", "test"]
    assert "train and test share 1 speaker: kim" in summary
    assert "share the samples of 1 clip" in summary


def labelled(rows, label):
    for number, row in enumerate(rows):
        row.label = label(number)
    return rows


def shares_of(rows, splits):
    return Counter(zip((row.label for row in rows), splits, strict=True))


@pytest.mark.parametrize(
    ("corpus", "released"),
    [
        ({"speakers": 20}, "....ddt.t.dttt.t.t.t"),
        ({}, "td....t.tt.....t.dt."),
        ({"recordings": 1}, ".dd...d.d..tt..dd.t."),
    ],
)
def test_the_default_splits_are_those_of_the_first_release(corpus, released):
    splits, _ = assigned(clips(40, **corpus), dev=0.2, test=0.2)
    assert "".join({"train": ".", "dev": "d", "test": "t"}[split] for split in splits[:20]) == released


@pytest.mark.parametrize("field", ["session", "extra.session"])
def test_any_field_can_be_kept_together(field):
    rows = clips(300, speakers=7)
    for number, row in enumerate(rows[:-2]):
        row.extra = {"session": str(number // 10)}
    splits, note = assigned(rows, dev=0.2, test=0.2, by=field)
    assert all(len(set(splits[start : start + 8])) == 1 for start in range(0, 300, 10))
    assert set(splits) == {"train", "dev", "test"}
    assert note == f"Split by {field}. 2 clips without it went by recording."


def test_speakers_can_be_in_every_split():
    rows = clips(300, speakers=3, recordings=100)
    splits, note = assigned(rows, dev=0.2, test=0.2, by="recording")
    assert (splits[:100] * 3, note) == (splits, "Split by recording.")
    assert len(set(zip((row.speaker for row in rows), splits, strict=True))) == 9


@pytest.mark.parametrize(("setting", "hint"), [({"by": "speeker"}, "speaker"), ({"stratify": "label"}, "pattern")])
def test_a_field_that_no_clip_has_is_an_error(setting, hint):
    with pytest.raises(dataprep.DataprepError, match=f"which no clip has.*{hint}"):
        assigned(clips(9, speakers=3), **setting)


@pytest.mark.parametrize("seed", range(5))
def test_each_class_gives_its_share_to_each_split(seed):
    sizes = {"dog": 200, "cat": 40, "owl": 3, "yak": 1}
    names = [name for name, size in sizes.items() for _ in range(size)]
    rows = labelled(clips(len(names)), names.__getitem__)
    splits, note = assigned(rows, seed, dev=0.1, test=0.2, stratify="label")
    shares = shares_of(rows, splits)
    counts = {name: [shares[name, split] for split in ("train", "dev", "test")] for name in sizes}
    assert counts == {"dog": [140, 20, 40], "cat": [28, 4, 8], "owl": [1, 1, 1], "yak": [1, 0, 0]}
    assert "test has none whose label is yak" in note
    assert assigned(rows[::-1], seed, dev=0.1, test=0.2, stratify="label")[0] == splits[::-1]


@pytest.mark.parametrize("seed", range(5))
def test_balancing_classes_keeps_speakers_apart(seed):
    chance = random.Random(seed)
    rows = labelled(clips(2000, speakers=100), lambda n: "rare" if n % 100 < 5 else chance.choice("abc"))
    splits, note = assigned(rows, seed, dev=0.1, test=0.1, stratify="label")
    assert (splits[:100] * 20, note) == (splits, "Split by speaker, with each label in proportion.")
    shares = shares_of(rows, splits)
    for split in ("dev", "test"):
        assert shares["rare", split] == 20
        assert [shares[name, split] for name in "abc"] == pytest.approx([63] * 3, abs=20)


def test_balancing_the_speakers_themselves_goes_by_recording():
    rows = clips(100, speakers=5)
    splits, note = assigned(rows, dev=0.1, test=0.1, stratify="speaker")
    assert Counter(row.speaker for row, split in zip(rows, splits, strict=True) if split == "test")["s0"] == 2
    assert note == "Split by recording, with each speaker in proportion."
    note = assigned(labelled(rows, lambda number: str(number % 5)), stratify="label")[1]
    assert note.startswith("Too few speakers for each label to keep them apart")


def test_the_summary_counts_the_clips_that_move_even_under_new_ids(data, out):
    build(data, {f"train/{n}.wav": 300 + n for n in range(3)} | {"test/x.wav": 400, "dev/y.wav": 500})
    dataprep.prepare(data, out, jobs=1)
    for old, new in [("train/0", "test/0"), ("train/1", "dev/1"), ("test/x", "train/x"), ("dev/y", "dev/z")]:
        (data / f"{old}.wav").rename(data / f"{new}.wav")
    summary = str(dataprep.prepare(data, out, jobs=1))
    assert "3 clips moved to another split, 2 of them from train into dev or test." in summary
    assert "moved" not in str(dataprep.prepare(data, out, sample_rate=8000, jobs=1)).replace("removed", "")
