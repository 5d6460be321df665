"""A compressed archive reads only front to back, so work on it is given out in that order."""

import os
import random

import pytest

import dataprep
from dataprep.plan import state
from tests.helpers import build, cli, contents
from tests.sources.files import tar_bytes, wav


def shuffled_archive(seeds):
    seeds = random.Random(0).sample(list(seeds), len(seeds))
    return tar_bytes({f"{seed:03}.wav": wav(seed, 1) for seed in seeds}, "gz"), seeds


def test_shards_take_stretches_of_an_archive_and_match_a_local_run(data, out, tmp_path):
    archive, seeds = shuffled_archive(range(12))
    build(data, {"a.tgz": archive, "b.tar": tar_bytes({f"{seed}.wav": wav(seed, 1) for seed in (20, 21, 22)})})
    for shard in (2, 0):
        dataprep.prepare(data, out, shards=3, shard=shard, jobs=1)
    assert "10 of 15 recordings done" in cli("status", out, status=1).stdout
    dataprep.prepare(data, out, shards=3, shard=1, jobs=1)
    with state.open_plan(out) as plan:
        owners = {item.recording.file.name: owner for owner, item in zip(plan.owners(3), plan.items(), strict=True)}
    assert [owners[f"a.tgz/{seed:03}.wav"] for seed in seeds] == [0] * 4 + [1] * 4 + [2] * 4
    dataprep.prepare(data, tmp_path / "local", jobs=2)
    assert contents(out) == contents(tmp_path / "local")


NOTE_BYTES_READ = """
import os
def note(audio):
    with open("/proc/self/io") as counts, open(f"{os.path.dirname(__file__)}/{os.getpid()}.read", "a") as notes:
        print(counts.readline().split()[1], file=notes)
    return audio
"""


@pytest.mark.skipif(not os.path.exists("/proc/self/io"), reason="the system does not count the bytes read")
def test_no_worker_reads_an_archive_twice(data, out, tmp_path):
    archive, _ = shuffled_archive(range(150))
    build(tmp_path, {"steps.py": NOTE_BYTES_READ, "pipeline.toml": 'audio.steps = [{use = "steps:note"}]'})
    cli("prepare", build(data, {"a.tgz": archive}), out, "--pipeline", tmp_path / "pipeline.toml", "--jobs", 2)
    notes = [list(map(int, path.read_text().split())) for path in tmp_path.glob("*.read")]
    assert sum(map(len, notes)) == 150
    # Besides the archive, a worker reads each unpacked member to hash it and to decode it.
    assert all(counts[-1] - counts[0] < 4 * len(archive) for counts in notes)
