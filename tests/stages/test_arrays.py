"""Columns and arrays through the upkeep of a dataset, and through a merge."""

import shutil

import numpy as np
import pytest

import dataprep
from dataprep.engine.prune import prune
from dataprep.engine.repair import repair
from dataprep.engine.verify import verify
from tests.helpers import array_of, build, by_id, cli, contents, passes, rows, tone

TONES = {"a.wav": 200, "b.wav": 400, "c.wav": 600, "a.txt": "One.", "b.txt": "Two words.", "c.txt": "Three."}


def prepare(data, out, *names, **settings):
    settings = {key.replace("__", "."): value for key, value in settings.items()}
    return str(dataprep.prepare(data, out, settings=passes(*names) | settings, jobs=1))


def pitches(out, manifest="manifest.jsonl"):
    return [int(array_of(out, row["codes"])[0, 0]) for row in rows(out, manifest)]


@pytest.mark.parametrize("is_pruned", [False, True])
@pytest.mark.parametrize(("damage", "problem"), [(bytes, "checksum"), (lambda size: b"", "cut off"), (None, "missing")])
def test_verify_finds_a_bad_array_and_repair_restores_it(data, out, heard, damage, problem, is_pruned):
    prepare(build(data, TONES), out, "Codes")
    before, _ = contents(out), heard()
    if is_pruned:
        prune(out)
    name = rows(out)[0]["codes"]["path"]
    (out / name).write_bytes(damage(len(before[name]))) if damage else (out / name).unlink()
    assert problem in verify(out).bad_arrays[name]
    repair(out, verify(out))
    assert (contents(out), heard()) == (before, {"codes": 3} if is_pruned else {})


def test_pruning_leaves_one_copy_and_runs_no_pass_again(data, out, heard):
    prepare(build(data, TONES), out, "Codes", "Rank")
    heard()
    assert prune(out, dry_run=True).files == prune(out).files == 1
    assert (list(out.glob(".state/arrays/*")), verify(out).bad_files) == ([], 0)
    assert "1 removed, 0 altered" in prepare(data, out, "Codes", "Rank", select__min_rank=1)
    assert (pitches(out), heard(), len(list(out.glob("arrays/*")))) == ([400, 600], {}, 4)
    prune(out)
    assert (len(list(out.glob("arrays/*"))), verify(out).bad_files) == (2, 0)
    assert "is finished" in cli("status", out).stdout
    prepare(data, out, "Codes")
    assert (pitches(out), heard()) == ([200, 400, 600], {"codes": 1})


def test_pruning_spares_the_arrays_of_a_subset_and_files_that_are_not_ours(data, out):
    prepare(build(data, TONES), out, "Codes")
    shutil.copyfile(out / "manifest.jsonl", out / "mine.jsonl")
    prepare(data, build(out, {"arrays/mine.bin": "?"}))
    prune(out)
    assert (pitches(out, "mine.jsonl"), (out / "arrays/mine.bin").exists()) == ([200, 400, 600], True)


def test_staging_takes_the_arrays_along(data, out, tmp_path):
    prepare(build(data, TONES), out, "Codes")
    assert pitches(dataprep.stage(out, tmp_path / "node")) == [200, 400, 600]
    (out / rows(out)[0]["codes"]["path"]).write_bytes(b"")
    with pytest.raises(dataprep.DataprepError, match=r"codes-.* is cut off"):
        dataprep.stage(out, tmp_path / "other")


@pytest.fixture
def parts(data, tmp_path):
    prepare(build(data, TONES), tmp_path / "parts/x", "Pitch", "Codes", "Words")
    prepare(build(tmp_path / "more", {"d.wav": 800}), tmp_path / "parts/y", "Codes", audio__pack=True)
    return tmp_path / "parts"


def test_a_merge_has_its_own_copy_of_all_columns(parts, out, heard):
    first = rows(parts / "x")[0]
    heard()
    assert "The clips of y lack the columns pitch" in prepare(parts, out, select__where="pitch != 400")
    shutil.rmtree(parts)
    assert (pitches(out), heard(), verify(out).bad_files) == ([200, 600, 800], {}, 0)
    for name in ("pitch", "octave", "register", "is_low", "overtones", "word_count"):
        assert repr(rows(out)[0][name]) == repr(first[name])


def test_a_merge_drops_the_values_that_no_longer_hold(parts, out, tmp_path):
    prepare(parts, build(out, {"corrections.csv": "id,text\nx/a,Other words now.\n"}))
    assert ("word_count" in by_id(out)["x/a"], by_id(out)["x/a"]["pitch"]) == (False, 200)
    assert "which lose codes, embedding" in prepare(parts, out, cut__method="fixed", cut__max_seconds=0.5)
    assert ["codes" in row for row in rows(out)] == [True] * 3 + [False] * 2

    padded = build(tmp_path / "padded", {"e.wav": np.concatenate([np.zeros(16000), tone(seconds=1)])})
    prepare(padded, tmp_path / "whole", "Codes")
    summary = prepare(tmp_path / "whole", tmp_path / "trimmed", audio__steps=[{"use": "trim_silence"}])
    assert {"codes", "embedding"} & rows(tmp_path / "trimmed")[0].keys() == {"embedding"}
    assert "describe the audio as it was before" in summary


def test_columns_that_differ_between_parts_are_named(parts, out, tmp_path):
    prepare(tmp_path / "more", parts / "y", {"use": "Pitch", "low": 900})
    assert "The column pitch of x, y comes from different passes or arguments" in prepare(parts, out)
    assert "different passes" not in prepare(parts, out, "Pitch")
    assert [row["is_low"] for row in rows(out)] == [True, False, False, False]
    description = parts / "y/dataset.json"
    description.write_text(description.read_text().replace('"type": "int"', '"type": "str"'))
    with pytest.raises(dataprep.DataprepError, match="the column octave is int in x, and str in y"):
        prepare(parts, out)
