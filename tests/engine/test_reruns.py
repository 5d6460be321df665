import shutil

import pytest

import dataprep
from tests.helpers import build, by_id, cli, contents, rows


def test_any_number_of_workers_and_a_copy_of_the_data_give_the_same_bytes(many, prepared, data, out):
    shutil.copytree(many, data, copy_function=shutil.copyfile)
    cli("prepare", data, out, "--jobs", 3)
    assert contents(out) == contents(prepared)
    assert [row["id"] for row in rows(out)] == sorted(by_id(out))


def test_a_rerun_converts_only_what_it_must(data, out):
    def converted(**settings):
        return dataprep.prepare(data, out, settings=settings).converted

    build(data, {"a.wav": 300, "a.txt": "One!", "b.wav": 400, "c.wav": 500, "bad.wav": "junk"})
    assert (converted(), converted()) == (4, 0)
    build(data, {"a.txt": "Two!"})
    assert (converted(**{"text.mode": "none"}), by_id(out)["a"]["text"]) == (0, "Two!")
    build(data, {"b.wav": 450, "d.wav": 600})
    (data / "c.wav").unlink()
    assert (converted(), list(by_id(out))) == (2, ["a", "b", "d"])
    before = contents(out)
    assert (converted(**{"audio.sample_rate": 8000}), converted()) == (4, 0)
    (out / by_id(out)["a"]["audio_filepath"]).unlink()
    (out / by_id(out)["b"]["audio_filepath"]).write_bytes(b"RIFF")
    assert converted() == 2
    assert before.items() <= contents(out).items()


def test_an_emptied_data_folder_leaves_the_manifest(data, out):
    dataprep.prepare(build(data, {"a.wav": 300, "a.txt": "hi"}), out)
    before = contents(out)
    (data / "a.wav").unlink()
    with pytest.raises(dataprep.DataprepError, match="mounted"):
        dataprep.prepare(data, out)
    assert contents(out) == before
    assert "is finished: 1 clip" in cli("status", out).stdout


@pytest.mark.parametrize("format", ["wav", "flac"])
def test_verify_finds_and_repairs_damage(many, out, format):
    cli("prepare", many, out, "--format", format)
    good = contents(out)
    flipped, deleted = (out / row["audio_filepath"] for row in rows(out)[:2])
    content = bytearray(flipped.read_bytes())
    content[1000] ^= 1
    flipped.write_bytes(content)
    deleted.unlink()
    shown = cli("verify", out, status=1).stdout
    assert f"{flipped.name} does not match" in shown
    assert f"{deleted.name} is missing" in shown
    assert "60 clips checked" in cli("verify", out, "--repair").stdout
    assert contents(out) == good
    (out / "manifest.jsonl").write_bytes(good["manifest.jsonl"].replace(b"number 5", b"number 6"))
    assert "manifest.jsonl is not the one" in cli("verify", out, status=1).stdout


def test_prune_deletes_only_our_unnamed_files(data, out):
    build(data, {"x/a.wav": 300, "y/b.wav": 400, "z/c.wav": 500})
    dataprep.prepare(data, out, sample_rate=8000)
    (out / "mine.jsonl").write_bytes((out / "manifest.jsonl").read_bytes().splitlines()[0])
    old = [row["audio_filepath"] for row in rows(out)]
    shutil.rmtree(data / "z")
    dataprep.prepare(data, out)
    build(out, {"audio/theirs.wav": 300, "audio/y/theirs-0123abcd.wav": 300})
    before = set(contents(out))
    assert "Would delete 2 files" in cli("prune", out, "--dry-run").stdout
    assert set(contents(out)) == before
    cli("prune", out)
    assert before - set(contents(out)) == set(old[1:])
    assert (dataprep.prepare(data, out).converted, (out / "audio/z").exists()) == (0, False)
