import json
import os
import resource
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest

import dataprep
from dataprep.engine.prune import prune
from dataprep.engine.status import status
from dataprep.engine.verify import verify
from dataprep.errors import DataprepError
from dataprep.execution.scratch import scratch_folder, show_life, without_runs
from tests.helpers import build, cli, contents, rows, tone
from tests.sources.files import tar_bytes, wav


def test_prune_deletes_only_our_unnamed_files(data, out):
    build(data, {"x/a.wav": 300, "y/b.wav": 400, "z/c.wav": 500})
    dataprep.prepare(data, out, sample_rate=8000)
    (out / "mine.jsonl").write_bytes((out / "manifest.jsonl").read_bytes().splitlines()[0])
    old = [row["audio_filepath"] for row in rows(out)]
    settings = {"corpus.exclude": ["z/*"]}
    dataprep.prepare(data, out, settings=settings)
    build(out, {"audio/theirs.wav": 300, "audio/y/theirs-0123abcd.wav": 300})
    before = set(contents(out))
    assert "Would delete 2 files" in cli("prune", out, "--dry-run").stdout
    assert set(contents(out)) == before
    cli("prune", out)
    assert before - set(contents(out)) == set(old[1:])
    assert not (out / "audio/z").exists()
    assert dataprep.prepare(data, out, settings=settings).converted == 0


def test_clips_whose_source_is_gone_are_spared_unless_all_is_given(data, out):
    build(data, {"a.wav": 300, "a_00000250.wav": 350, "disk/b.wav": 400})
    dataprep.prepare(data, out, settings={"cut.method": "fixed", "cut.max_seconds": 0.5})
    dataprep.prepare(data, out)
    shutil.rmtree(data / "disk")
    (data / "a_00000250.wav").unlink()
    dataprep.prepare(data, out)
    shown = cli("prune", out).stdout
    assert "Deleted 2 files" in shown
    assert "Spared 6 files whose source is gone" in shown
    assert "Deleted 6 files" in cli("prune", out, "--all").stdout
    assert list(out.rglob("*.wav")) == [out / rows(out)[0]["audio_filepath"]]


@pytest.fixture
def other_disk():
    with tempfile.TemporaryDirectory(dir="/dev/shm" if Path("/dev/shm").is_dir() else None) as folder:
        yield Path(folder)


def test_the_audio_folder_may_be_a_link_to_another_disk(data, out, other_disk):
    dataprep.prepare(build(data, {"a.wav": 300, "b.wav": 400, "c.wav": 500}), out, sample_rate=8000)
    (out / "audio").symlink_to(shutil.move(out / "audio", other_disk))
    first, second, third = (row["audio_filepath"] for row in rows(out))
    subset = [{"audio_filepath": str(out / first)}, {"audio_filepath": str(other_disk / second)}]
    (out / "mine.jsonl").write_text("".join(json.dumps(row) + "\n" for row in subset))
    dataprep.prepare(data, out)
    assert "Deleted 1 file" in cli("prune", out).stdout
    assert [(out / name).exists() for name in (first, second, third)] == [True, True, False]
    cli("verify", out)


def test_prune_works_where_nothing_can_be_written(data, out):
    dataprep.prepare(build(data, {"a.wav": 300}), out, sample_rate=8000)
    dataprep.prepare(data, out)
    shown = cli("prune", out, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))).stdout
    assert "Deleted 1 file" in shown
    assert dataprep.prepare(data, out).converted == 0


def test_prune_works_where_a_long_journal_cannot_be_set_aside(data, out):
    dataprep.prepare(build(data, {"a.wav": 300}), out, sample_rate=8000, jobs=1)
    dataprep.prepare(data, out, jobs=1)
    for chunk in out.glob(".state/journal/*.chunk"):
        chunk.write_bytes(chunk.read_bytes() * 5000)
    shown = cli("prune", out, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))).stdout
    assert "Deleted 1 file" in shown
    assert dataprep.prepare(data, out).converted == 0


def test_a_dataset_is_still_finished_once_its_rejected_clips_are_pruned(data, out):
    dataprep.prepare(build(data, {"a.wav": 300, "short.wav": tone()}), out, settings={"select.min_duration": 0.8})
    assert "Deleted 1 file" in cli("prune", out).stdout
    assert "is finished: 1 clip" in cli("status", out).stdout
    (out / rows(out)[0]["audio_filepath"]).unlink()
    assert "unfinished" in cli("status", out, status=1).stdout


def test_a_broken_list_of_the_users_own_stops_pruning(data, out):
    dataprep.prepare(build(data, {"a.wav": 300}), out)
    build(out, {"mine.jsonl": '{"audio_filepath":'})
    assert "Correct that line" in cli("prune", out, status=1).stderr


@pytest.mark.parametrize("pack", [False, True])
@pytest.mark.parametrize("now", [b"", wav(0)[:2000], wav(7)], ids=["emptied", "cut", "other audio"])
def test_a_clip_is_spared_once_its_name_no_longer_holds_its_recording(data, out, pack, now):
    dataprep.prepare(build(data, {"c0.wav": wav(0), "c1.wav": wav(1)}), out, pack=pack, jobs=1)
    only_copy = out / rows(out)[0]["audio_filepath"]
    dataprep.prepare(build(data, {"c0.wav": now}), out, pack=pack, jobs=1)
    assert (prune(out).spared, only_copy.exists()) == (1, True)
    build(data, {"c0.wav": wav(0)})
    assert (prune(out).files, only_copy.exists()) == (1, False)


def test_a_recording_is_read_even_if_its_size_and_time_are_the_same(data, out):
    dataprep.prepare(build(data, {"a.wav": wav(0)}), out, sample_rate=8000, jobs=1)
    dataprep.prepare(data, out, jobs=1)
    time = (data / "a.wav").stat().st_mtime_ns
    os.utime(build(data, {"a.wav": wav(1)}) / "a.wav", ns=(time, time))
    assert (prune(out).files, prune(out).spared) == (0, 1)


def test_a_recording_is_found_under_another_name_and_in_an_archive(data, out):
    dataprep.prepare(build(data, {"a.wav": wav(0), "b.wav": wav(1)}), out, sample_rate=8000, jobs=1)
    shutil.rmtree(data)
    dataprep.prepare(build(data, {"all.tar.gz": tar_bytes({"x.wav": wav(0)}, "gz")}), out, jobs=1)
    pruned = prune(out)
    assert (pruned.files, pruned.spared) == (1, 1)


def test_a_clip_is_spared_while_its_published_copy_and_its_part_are_damaged(data, out, tmp_path):
    dataprep.prepare(build(data, {"a.wav": wav(0)}), tmp_path / "part", pack=True, jobs=1)
    dataprep.prepare(tmp_path / "part", out, jobs=1)
    dataprep.prepare(tmp_path / "part", out, pack=True, jobs=1)
    for dataset in (out, tmp_path / "part"):
        assert prune(out, dry_run=True).files == 1
        with (dataset / rows(dataset)[0]["audio_filepath"]).open("r+b") as pack:
            pack.seek(2000)
            pack.write(b"damage")
    assert prune(out).files == 0


@pytest.fixture
def untidy(data, out):
    """A dataset with two clips of an earlier run."""
    dataprep.prepare(build(data, {"a.wav": 300, "b.wav": 400}), out, sample_rate=8000, jobs=1)
    dataprep.prepare(data, out, jobs=1)
    return out


def test_prune_refuses_beside_a_run_here_or_on_another_host(untidy):
    with scratch_folder(untidy), pytest.raises(DataprepError, match=f"as process {os.getpid()} on"):
        prune(untidy, spare_orphans=False)
    remote = untidy / ".state/tmp/node7@12@abcd"
    remote.mkdir()
    with pytest.raises(DataprepError, match="as process 12 on node7"):
        prune(untidy)
    os.utime(remote, (0, 0))
    assert prune(untidy).files == 2


def test_a_run_waits_for_prune_and_only_then_looks_at_the_clips(data, untidy):
    with ThreadPoolExecutor() as threads, without_runs(untidy):
        run = threads.submit(dataprep.prepare, data, untidy, sample_rate=8000, jobs=1)
        assert not wait([run], timeout=1).done
        shutil.rmtree(untidy / "audio")
    assert (run.result().converted, verify(untidy).bad_files) == (2, 0)


def test_whoever_was_taken_for_dead_stops(untidy):
    with scratch_folder(untidy) as scratch:
        scratch.rmdir()
        show_life(scratch)  # another run's sweeping does no harm
        scratch.rmdir()
        prune(untidy)
        with pytest.raises(DataprepError, match="took it for dead"):
            show_life(scratch)
    with without_runs(untidy) as hold:
        next(untidy.glob(".state/tmp/*")).unlink()
        with pytest.raises(DataprepError, match="pruning stopped"):
            hold()


def link_audio(out, folder):
    (out / "audio").symlink_to(shutil.move(out / "audio", folder))


@pytest.mark.parametrize("spare_orphans", [True, False])
def test_datasets_that_share_an_audio_folder_keep_each_others_clips(data, untidy, tmp_path, spare_orphans):
    link_audio(untidy, tmp_path / "disk")
    copy = shutil.copytree(untidy, tmp_path / "copy", symlinks=True)
    dataprep.prepare(data, copy, sample_rate=4000, jobs=1)
    assert [prune(dataset, spare_orphans=spare_orphans).files for dataset in (copy, untidy)] == [2, 0]
    assert [verify(dataset).bad_files for dataset in (copy, untidy)] == [0, 0]
    with scratch_folder(copy), pytest.raises(DataprepError, match="is at work"):
        prune(untidy)

    moved = copy.rename(tmp_path / "moved")
    with pytest.raises(DataprepError, match="copy shared the folder"):
        prune(untidy, spare_orphans=spare_orphans)
    assert [prune(dataset).files for dataset in (moved, untidy)] == [0, 0]


def test_a_link_of_unknown_sharers_needs_the_users_word(untidy, tmp_path):
    link_audio(untidy, tmp_path / "disk")
    (untidy / ".state/home").unlink()  # as an earlier release left it
    with pytest.raises(DataprepError, match="did not note which datasets share") as refusal:
        prune(untidy, spare_orphans=False)
    os.unlink(str(refusal.value).rpartition("delete ")[2].rstrip("."))
    assert prune(untidy).files == 2


def test_a_run_that_filled_the_disk_can_be_given_up(data, out):
    dataprep.prepare(build(data, {f"{number}.wav": wav(number) for number in range(6)}), out, jobs=1)
    before = contents(out)
    dataprep.prepare(data, out, pack=True, shards=2, shard=0, jobs=1)
    assert f"dataprep prune {out} --unfinished" in status(out).text
    with pytest.raises(DataprepError, match="is unfinished"):
        prune(out)
    assert prune(out, give_up=True).files == 1
    assert (contents(out), status(out).is_finished) == (before, True)
    assert "0 recordings converted" in cli("update", out).stdout
    assert contents(out) == before
