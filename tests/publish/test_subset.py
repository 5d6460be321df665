from collections import Counter

import pytest

import dataprep
from tests.helpers import build, by_id, cli, noise, rows


@pytest.fixture
def sample(many, out):
    """Prepare with limits given in seconds, and return the training rows by id."""

    def sample(seed=0, **limits):
        settings = {f"select.{key}": seconds / 3600 for key, seconds in limits.items()}
        sample.summary = dataprep.prepare(many, out, settings=settings | {"split.seed": seed}, jobs=1)
        return {id: row for id, row in by_id(out).items() if row["split"] == "train"}

    return sample


def seconds(clips):
    return sum(row["duration"] for row in clips.values())


def test_a_smaller_sample_is_contained_in_a_larger_one(sample):
    smaller = {}
    for limit in range(1, 28, 2):
        larger = sample(max_hours=limit)
        assert smaller.keys() < larger.keys()
        assert limit - 1 < seconds(larger) <= limit  # no clip is as long as a second
        smaller = larger


def test_the_seed_chooses(sample):
    assert sample(max_hours=10) == sample(max_hours=10) != sample(seed=1, max_hours=10)


def test_what_is_left_out_is_accounted_for(sample, prepared, out):
    sample(max_hours=10)
    left_out = rows(out, "rejected.jsonl")
    assert sorted([*by_id(out), *(row["id"] for row in left_out)]) == sorted(by_id(prepared))
    assert sample.summary.rejected == {"not_sampled": len(left_out)}
    assert sample.summary.splits["dev"] == 10
    assert "select.max_hours =" in left_out[0]["detail"]
    assert "The training split is a sample" in str(sample.summary)
    assert len(sample(max_hours=1000)) == 50
    assert (sample.summary.converted, sample.summary.rejected) == (0, {})


def test_hours_for_each_speaker(sample):
    smaller, larger = sample(max_hours_per_speaker=2), sample(max_hours_per_speaker=4)
    assert smaller.keys() < larger.keys()
    by_speaker = Counter()
    for row in larger.values():
        by_speaker[row["speaker"]] += row["duration"]
    assert [3 < seconds <= 4 for seconds in by_speaker.values()] == [True] * 5
    both = sample(max_hours_per_speaker=4, max_hours=10)
    assert both.keys() < larger.keys()
    assert 9 < seconds(both) <= 10


def test_the_splits_are_made_before_the_sample(data, out):
    build(data, {f"{number}.wav": noise(1.2, seed=number) for number in range(12)})
    settings = {"split.dev": 0.2, "split.test": 0.2}
    dataprep.prepare(data, out, settings=settings, jobs=1)
    whole = by_id(out)
    limits = {"select.max_hours": 0.001, "select.max_hours_per_speaker": 0.0001}
    summary = dataprep.prepare(data, out, settings=settings | limits, jobs=1)
    assert summary.splits["train"] == 3
    assert "without a speaker" in str(summary)
    assert {id for id, row in whole.items() if row["split"] != "train"} < by_id(out).keys()
    assert all(row == whole[id] for id, row in by_id(out).items())


@pytest.mark.parametrize("hours", ["0", "-1", "nan"])
def test_a_limit_must_be_above_zero(many, out, hours):
    assert "max_hours" in cli("prepare", many, out, "--set", f"select.max_hours={hours}", status=2).stderr
