"""`update --dry-run` tells what a change would do, and does none of it."""

import re

from tests.helpers import build, cli, pass_options, rows, tone

CLIPS = {"train/a.wav": tone(200, 1), "train/b.wav": tone(400, 2), "train/c.wav": tone(600, 3), "test/d.wav": 800}


def everything_in(out):
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in out.rglob("*")}


def lines_of(result):
    return [re.sub(" +", " ", line[13:]) for line in result.stdout.splitlines()]


def test_it_shows_each_split_and_each_limit(data, out, heard):
    cli("prepare", build(data, CLIPS), out, *pass_options("Pitch", "Codes", "Rank"))
    before, _ = everything_in(out), heard()
    changes = ["--set", "select.min_duration=1.5", "select.where=pitch > 300 and rank != 2"]
    shown = lines_of(cli("update", out, "--dry-run", *changes))
    assert "train 1 clip, 2.0 seconds (now 3 clips, 6.0 seconds)" in shown
    assert "test 0 clips, 0.0 seconds (now 1 clip, 1.0 seconds)" in shown
    assert "select.where 2 clips, 4.0 seconds (1 of them also for another cause)" in shown
    assert "select.min_duration = 1.5 2 clips, 2.0 seconds (1 of them also for another cause)" in shown
    assert (everything_in(out), heard()) == (before, {})
    cli("update", out, *changes)
    assert [row["id"] for row in rows(out)] == ["train/b"]


def test_it_writes_nothing_where_it_assigns_splits(data, out):
    cli("prepare", build(data, {f"{pitch}.wav": pitch for pitch in range(200, 1200, 100)}), out)
    before = everything_in(out)
    shown = lines_of(cli("update", out, "--dry-run", "--set", "split.test=0.3"))
    assert everything_in(out) == before
    cli("update", out, "--set", "split.test=0.3")
    in_test = sum(row["split"] == "test" for row in rows(out))
    assert any(line.startswith(f"test {in_test} clip") for line in shown)


def test_it_runs_no_model_and_says_what_it_cannot_count(data, out, heard):
    cli("prepare", build(data, CLIPS), out)
    build(data, {"new.wav": 440})
    shown = lines_of(cli("update", out, "--dry-run", *pass_options("Pitch"), "select.min_pitch=300"))
    assert "1 recording must first be converted" in shown
    assert "4 recordings must first be run through tests.passes_of_a_user:Pitch" in shown
    assert heard() == {}
