"""Choosing clips by any column."""

import json

import pytest

import dataprep
from tests.helpers import build, cli, passes, rows

TABLE = """file,text,speaker,up_votes,accent
a.wav,One.,ana,10,x
b.wav,Two.,ben,2,y
c.wav,Three.,cleo,1,x
d.wav,Four.,dan,n/a,z
"""


@pytest.fixture
def select(data, out):
    build(data, {"a.wav": 200, "b.wav": 400, "c.wav": 600, "d.wav": 800, "list.csv": TABLE})

    def select(*names, **settings):
        settings = {key if "." in key else f"select.{key}": value for key, value in settings.items()}
        select.summary = dataprep.prepare(data, out, settings=passes(*names) | settings, jobs=1)
        select.rejected = {row["id"]: (row["reason"], row["detail"]) for row in rows(out, "rejected.jsonl")}
        return "".join(row["id"] for row in rows(out))

    return select


def test_a_condition_reads_the_corpus_own_columns_as_numbers(select):
    assert select(where='up_votes >= 2 and accent in ["x", "y"]') == "ab"
    assert select.rejected["c"] == ("filtered", 'up_votes >= 2 does not hold: up_votes is "1"')


def test_a_condition_sees_the_columns_of_a_pass_and_the_finished_text(select):
    assert select("Pitch", where='(is_low or pitch / 2 > 250) and text != "four"') == "ac"


def test_a_condition_on_the_split_sees_the_one_that_is_assigned(select, out):
    select(**{"split.test": 0.5})
    in_test = "".join(row["id"] for row in rows(out) if row["split"] == "test")
    assert select(where='split == "test"', **{"split.test": 0.5}) == in_test != ""


def test_a_column_of_a_pass_keeps_clips_together(select, out):
    select("Pitch", **{"split.test": 0.5, "split.by": "register"})
    assert len({row["split"] for row in rows(out)}) == len({(row["split"], row["register"]) for row in rows(out)}) == 2


def test_a_clip_that_is_kept_by_hand_stays(select, out):
    build(out, {"corrections.csv": "id,action\nc,keep\n"})
    assert select(where="up_votes > 5") == "ac"


def test_any_number_takes_limits(select, out):
    assert select("Pitch", min_pitch=300, max_octave=3) == "bc"
    assert select.rejected["a"] == ("out_of_range", "pitch is 200, under select.min_pitch = 300")
    assert json.loads((out / "dataset.json").read_text())["pipeline"]["select"]["min_pitch"] == 300
    assert "select.min_pitch is none, and was 300" in cli("update", out, "--set", "select.min_pitch=none").stdout
    assert len(rows(out)) == 3


def test_a_limit_says_what_it_does_without_a_number(select):
    assert select(min_up_votes=2) == "ab"
    assert "up_votes is 'n/a', which is no number" in select.rejected["d"][1]
    assert select(max_up_votes=2) == "bcd"
    assert "select.max_up_votes cannot judge 1 clip" in str(select.summary)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"where": "upvotes > 1"}, "Did you mean up_votes"),
        ({"where": "accent == x"}, "put it in quotes"),
        ({"where": "len(text) > 1"}, "select.where"),
        ({"where": "snr > 1"}, "Add snr to audio.measure"),
        ({"where": "mismatch < 3"}, "Add --check"),
        ({"where": "codes > 3"}, "an array"),
        ({"min_pich": 1}, "Did you mean select.min_pitch"),
        ({"max_hour": 1}, "Did you mean select.max_hours"),
        ({"min_accent": 1}, "accent holds none"),
        ({"min_register": 1}, "register holds none"),
        ({"min_pitch": 2, "max_pitch": 1}, "minimum under the maximum"),
    ],
)
def test_a_wrong_name_stops_the_run_before_any_work(select, out, settings, message):
    with pytest.raises(dataprep.DataprepError, match=message) as caught:
        select("Pitch", "Codes", **settings)
    assert (caught.value.exit_status, out.exists()) == (2, False)
