import os
import shutil

import pytest

import dataprep
from tests.helpers import build, by_id, cli, contents, rows


@pytest.mark.parametrize("format", ["wav", "flac"])
def test_repair_restores_the_damage_and_changes_nothing_else(many, data, out, format):
    shutil.copytree(many, data)
    cli("prepare", data, out, "--format", format)
    good = contents(out)
    flipped, deleted = (out / row["audio_filepath"] for row in rows(out)[:2])
    content = bytearray(flipped.read_bytes())
    content[1000] ^= 1
    flipped.write_bytes(content)
    deleted.unlink()
    shown = cli("verify", out, status=1).stdout
    assert f"{flipped.name} does not match" in shown
    assert f"{deleted.name} is missing" in shown

    build(data, {"new.wav": 300})
    (data / rows(out)[-1]["source"]).unlink()
    (data / rows(out)[0]["source"]).touch()
    assert "60 clips checked" in cli("verify", out, "--repair").stdout
    assert contents(out) == good


def test_repair_says_so_only_when_it_has_restored_something(data, out):
    dataprep.prepare(build(data, {"a.wav": 300}), out, jobs=1)
    clip = rows(out)[0]["audio_filepath"]
    (out / clip).unlink()
    assert f"{clip} is missing\nThe dataset is repaired.\n1 clip checked" in cli("verify", out, "--repair").stdout
    assert cli("verify", out, "--repair").stdout.startswith("1 clip checked")


def test_repair_names_the_recordings_that_are_gone_or_changed(data, out):
    dataprep.prepare(build(data, {"a.wav": 300, "b.wav": 400, "c.wav": 500}), out)
    manifest = (out / "manifest.jsonl").read_bytes()
    shutil.rmtree(out / "audio")
    (data / "a.wav").unlink()
    build(data, {"b.wav": 450})
    assert "are gone or have changed: a.wav, b.wav." in cli("verify", out, "--repair", status=1).stderr
    assert list(out.rglob("*.wav")) == [out / by_id(out)["c"]["audio_filepath"]]
    assert (out / "manifest.jsonl").read_bytes() == manifest


def test_repair_goes_by_the_published_run_while_another_is_unfinished(many, out):
    dataprep.prepare(many, out)
    good = contents(out)
    dataprep.prepare(many, out, sample_rate=8000, shards=2, shard=0)
    (out / rows(out)[0]["audio_filepath"]).unlink()
    cli("verify", out, "--repair")
    assert good.items() <= contents(out).items()
    assert "unfinished" in cli("status", out, status=1).stdout


@pytest.mark.parametrize("between_lines", [True, False])
def test_half_a_manifest_is_noticed_everywhere_and_restored(prepared, out, tmp_path, between_lines):
    shutil.copytree(prepared, out)
    manifest = out / "manifest.jsonl"
    half = b"".join(manifest.read_bytes().splitlines(keepends=True)[:30])
    os.truncate(manifest, len(half) - (0 if between_lines else 20))
    assert "30 rows instead of 60" in cli("status", out, status=1).stdout
    assert "30 rows instead of 60" in cli("verify", out, status=1).stdout
    assert "nothing was deleted" in cli("prune", out, "--all", status=1).stderr
    if between_lines:
        for command in (["stage", out, "--to", tmp_path], ["export", out, tmp_path / "nemo", "--to", "nemo"]):
            assert "30 rows instead of 60" in cli(*command).stderr
        with pytest.warns(UserWarning, match="30 rows instead of 60"):
            dataprep.read_manifest(out)
    cli("verify", out, "--repair")
    assert contents(out) == contents(prepared)
    assert half.startswith((out / ".state/manifest-before-repair.jsonl").read_bytes())


def test_restoring_a_manifest_names_the_pruned_recordings_that_it_needs(data, out):
    dataprep.prepare(build(data, {"a.wav": 300, "copy.wav": 300}), out, settings={"select.drop_duplicates": True})
    cli("prune", out)
    os.truncate(out / "manifest.jsonl", 20)
    (data / "copy.wav").unlink()
    shown = cli("verify", out, "--repair", status=1).stderr
    assert "copy.wav" in shown
    assert "run `dataprep update OUT`" in shown
    cli("update", out)
    cli("verify", out)


def test_a_merged_clip_that_is_damaged_with_its_part_is_repaired_after_it(data, out, tmp_path):
    part = tmp_path / "part"
    dataprep.prepare(build(data, {"a.wav": 300}), part)
    dataprep.prepare(part, out)
    os.truncate(out / rows(out)[0]["audio_filepath"], 1000)
    assert "repair those datasets first" in cli("verify", out, "--repair", status=1).stderr
    cli("verify", part, "--repair")
    cli("verify", out, "--repair")
