"""Archives in pieces."""

import random
import subprocess
from itertools import product
from string import ascii_lowercase

import pytest

import dataprep
from dataprep.corpus.discover import list_files
from dataprep.sources.source import open_source
from tests.helpers import build, cli, need, rows
from tests.sources.files import archive_bytes, clips, plan, speech_files, wav

LETTERS = ["".join(pair) for pair in product(ascii_lowercase, repeat=2)]
NAMINGS = [
    ("a.tar.gz", lambda number: f"a.tar.gz.{number:02}"),
    ("a.tar.bz2", lambda number: f"a.tar.bz2.part{LETTERS[number]}"),
    ("a.tgz", lambda number: f"a.tgz_{LETTERS[number]}"),
    ("a.tar", lambda number: f"a.tar.part-{number + 1}"),
    ("a.zip", lambda number: f"a.zip.{number + 1:03}"),
    ("a.zip", lambda number: f"a_part{LETTERS[number]}"),
]


def cut(content, naming, count, chance):
    ends = [0, *sorted(chance.sample(range(512, len(content)), count - 1)), len(content)]
    return {naming(number): content[ends[number] : ends[number + 1]] for number in range(count)}


@pytest.mark.parametrize(("name", "naming"), NAMINGS)
def test_pieces_hold_what_the_whole_does_and_any_that_is_missing_is_named(tmp_path, name, naming):
    chance = random.Random(0)
    files = {f"{number}.wav": wav(number) for number in range(5)}
    for count in (2, 3, 30):
        pieces = cut(archive_bytes(name, files), naming, count, chance)
        data = build(tmp_path / str(count), pieces)
        source = open_source(data)
        listing = list_files(source, archives=True)
        found = {entry.name: source.open(entry).read() for entry in listing.audio.entries()}
        assert found == {f"{name}/{member}": content for member, content in files.items()} and not listing.rejections

        for lost in {0 if name in naming(0) else 1, count // 2}:
            (data / naming(lost)).unlink()
            details = [rejection.detail for rejection in list_files(open_source(data), archives=True).rejections]
            assert any(naming(lost) in detail for detail in details), (count, lost)
            build(data, pieces)


def test_pieces_make_the_dataset_of_the_whole_and_a_changed_one_is_noticed(data, out, tmp_path):
    whole = build(tmp_path / "whole", {"train.tar.gz": archive_bytes(".tgz", speech_files())})
    data.mkdir(exist_ok=True)
    subprocess.run([need("split"), "-d", "-n", "3", whole / "train.tar.gz", data / "train.tar.gz."], check=True)
    dataprep.prepare(whole, tmp_path / "expected", jobs=1)
    dataprep.prepare(data, out, jobs=2, strict=True)
    assert rows(out) == rows(tmp_path / "expected") and rows(out)[0]["split"] == "train"
    assert dataprep.prepare(data, out, jobs=1).converted == 0
    (data / "train.tar.gz.02").unlink()
    with pytest.raises(dataprep.DataprepError):
        dataprep.prepare(data, out, jobs=1, strict=True)
    assert "copy train.tar.gz.02" in plan(data).details["train.tar.gz"]
    with pytest.raises(dataprep.DataprepError, match="Name the folder that holds all the pieces"):
        plan(data / "train.tar.gz.00")


def test_a_spanned_zip(data, out, tmp_path):
    files = build(tmp_path / "files", {f"{number}.wav": wav(number, seconds=2) for number in range(3)})
    data.mkdir(exist_ok=True)
    subprocess.run([need("zip"), "-qr", "-s", "64k", data / "a.zip", "."], cwd=files, check=True)
    dataprep.prepare(data, out, jobs=1, strict=True)
    dataprep.prepare(files, tmp_path / "loose", jobs=1)
    assert [clip["checksum"] for clip in clips(out)] == [clip["checksum"] for clip in clips(tmp_path / "loose")]
    (data / "a.z02").unlink()
    assert "copy a.z02" in plan(data).details["a.zip"]


def test_files_that_only_look_like_pieces(data):
    whole = archive_bytes("a.tar", {"a.wav": wav(0)})
    others = {"a.tar.1": whole, "b.tar.md5": "0f", "b.zip.bak": whole, "notes_part_one": "Hello.", "c.json.gz.1": "x"}
    corpus = plan(build(data, {"a.tar": whole} | others))
    assert list(corpus.clips) == ["a.tar/a.wav"] and not corpus.rejections


def test_pieces_serve_to_repair_and_to_prune(data, out):
    build(data, cut(archive_bytes(".tgz", speech_files(3)), NAMINGS[0][1], 3, random.Random(0)))
    dataprep.prepare(data, out, jobs=1)
    clip = out / rows(out)[1]["audio_filepath"]
    whole = clip.read_bytes()
    clip.unlink()
    cli("verify", out, "--repair")
    assert clip.read_bytes() == whole
    dataprep.prepare(data, out, settings={"audio.sample_rate": 8000}, jobs=1)
    cli("prune", out)
    assert not clip.exists()
