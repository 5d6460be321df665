"""verify, --repair and prune on a packed dataset."""

import json
import os
import shutil

import pytest

import dataprep
from dataprep.engine.prune import prune
from dataprep.engine.repair import repair
from dataprep.engine.status import status
from dataprep.engine.verify import verify
from tests.helpers import build, by_id, cli, contents, noise, rows, tone

PACKED = {"pack": True, "jobs": 1}


@pytest.fixture
def small(data):
    """These make two packs of three."""
    return build(data, {f"v1.0/{name}.wav": noise(0.3, seed=seed) for seed, name in enumerate("abcdef")})


def spoil(out, row, at):
    with (out / row["audio_filepath"]).open("r+b") as file:
        file.seek(row["audio_offset"] + at)
        file.write(b"!!")


def problems(out):
    return sorted(damage.problem for damage in verify(out).damaged)


def mend(out):
    repair(out, verify(out))


def test_each_kind_of_damage_is_named_and_repaired(many, data, out):
    dataprep.prepare(shutil.copytree(many, data), out, **PACKED)
    good = contents(out)
    last_rows = list({row["audio_filepath"]: row for row in rows(out)}.values())
    spoil(out, last_rows[0], 1000)
    spoil(out, last_rows[1], -500)
    os.truncate(out / last_rows[2]["audio_filepath"], last_rows[2]["audio_offset"] + 100)
    (out / last_rows[3]["audio_filepath"]).unlink()
    assert not status(out).is_finished
    assert problems(out) == [
        "does not match its checksum, though the manifest's clips in it are whole",
        "does not match its checksum, which spoils 1 clip",
        "is cut off, which spoils 1 clip",
        "is missing",
    ]
    build(data, {"new.wav": 300})
    (data / last_rows[0]["source"]).touch()
    shown = cli("verify", out, "--repair").stdout
    assert f"{last_rows[3]['audio_filepath']} is missing" in shown
    assert contents(out) == good
    assert status(out).is_finished


@pytest.mark.parametrize(("format", "at"), [("wav", 1000), ("wav", 4), ("flac", 1000), ("flac", 55)])
def test_whole_clips_are_taken_from_the_damaged_pack(small, out, format, at):
    """Bytes 4 and 55 lie in a file's header, and change no sample."""
    dataprep.prepare(small, out, format=format, **PACKED)
    good = contents(out)
    a, b = rows(out)[:2]
    assert a["audio_filepath"] == b["audio_filepath"]
    spoil(out, b, at)
    (small / a["source"]).unlink()
    mend(out)
    assert contents(out) == good


def test_a_clip_that_is_lost_with_its_recording_is_named_and_update_saves_the_rest(small, out):
    dataprep.prepare(small, out, **PACKED)
    spoil(out, by_id(out)["v1.0/b"], 1000)
    for name in "ab":
        (small / f"v1.0/{name}.wav").rename(small.parent / f"{name}.wav")
    before = contents(out)
    with pytest.raises(dataprep.DataprepError, match=r"gone or have changed: v1.0/b.wav\. "):
        mend(out)
    assert contents(out) == before
    (small.parent / "a.wav").rename(small / "v1.0/a.wav")
    assert dataprep.prepare(small, out, **PACKED).converted == 0
    assert not problems(out)


def test_a_pack_is_repaired_without_the_journal(small, out):
    dataprep.prepare(small, out, **PACKED)
    good = contents(out)
    spoil(out, rows(out)[0], 1000)
    shutil.rmtree(out / ".state/journal")
    mend(out)
    assert contents(out) == good


@pytest.mark.parametrize("pack", [False, True])
def test_a_subset_of_earlier_settings_does_not_blame_the_recordings(small, out, pack):
    dataprep.prepare(small, out, sample_rate=8000, pack=pack, jobs=1)
    old = rows(out)[0]
    build(out, {"mine.jsonl": json.dumps(old)})
    dataprep.prepare(small, out, pack=pack, jobs=1)
    (out / old["audio_filepath"]).unlink()
    with pytest.raises(dataprep.DataprepError, match=r"^the rows of v1.0/a name clips that the last published run"):
        mend(out / "mine.jsonl")


def test_a_wrong_row_is_not_blamed_on_its_pack(packed_many, tmp_path):
    (tmp_path / "audio").symlink_to(packed_many / "audio")
    build(tmp_path, {"mine.jsonl": json.dumps(rows(packed_many)[0] | {"audio_offset": 7})})
    assert problems(tmp_path / "mine.jsonl") == ["is whole, but these rows do not describe its clips: dev/05"]


def test_prune_deletes_the_packs_that_nothing_needs(small, out, tmp_path):
    dataprep.prepare(small, tmp_path / "killed", sample_rate=4000, **PACKED)
    dataprep.prepare(small, out, jobs=1)
    dataprep.prepare(small, out, sample_rate=8000, **PACKED)
    build(out, {"mine.jsonl": json.dumps(rows(out)[0])})
    needed = {rows(out)[0]["audio_filepath"], "audio/0123456789abcdef.tar"}
    dataprep.prepare(small, out, **PACKED)
    needed |= {row["audio_filepath"] for row in rows(out)}
    shutil.copytree(tmp_path / "killed/audio", out / "audio", dirs_exist_ok=True)  # unknown to the journal
    build(out, {"audio/0123456789abcdef.tar": b"the user's own", "audio/.0123456789ab.part": b"half a pack"})
    assert prune(out, dry_run=True) == prune(out)
    assert prune(out, spare_orphans=False).files == 2  # nothing shows what the killed run's packs were made from
    assert {name for name in contents(out) if name.startswith("audio/")} == needed
    assert dataprep.prepare(small, out, **PACKED).converted == 0


def test_prune_spares_a_pack_that_may_hold_the_only_copy(small, out):
    dataprep.prepare(small, out, **PACKED)
    first, last = rows(out)[0], rows(out)[-1]
    (small / first["source"]).unlink()
    (small / last["source"]).rename(small / "renamed.wav")
    dataprep.prepare(small, out, sample_rate=8000, **PACKED)
    pruned = prune(out)
    assert (pruned.files, pruned.spared) == (1, 1)
    assert [(out / row["audio_filepath"]).exists() for row in (first, last)] == [True, False]
    assert prune(out, spare_orphans=False).files == 1


def test_a_pack_of_rejected_clips_is_pruned_and_the_dataset_is_still_finished(data, out):
    build(data, {"long.wav": tone(seconds=20), "short.wav": tone(seconds=5)})
    dataprep.prepare(data, out, settings={"select.max_duration": 10}, **PACKED)
    assert prune(out).files == 1
    assert status(out).is_finished


def test_a_merge_of_packs_is_repaired_and_pruned(packed_many, out):
    dataprep.prepare(packed_many, out, sample_rate=8000, **PACKED)
    old_packs = len(list(out.glob("audio/*")))
    dataprep.prepare(packed_many, out, **PACKED)
    pruned = prune(out)
    assert (pruned.files, pruned.spared) == (old_packs, 0)
    good = contents(out)
    spoil(out, rows(out)[0], 1000)
    mend(out)
    assert contents(out) == good
