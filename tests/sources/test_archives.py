"""An archive gives what its unpacked folder gives."""

import gzip
import os
import subprocess
import tarfile

import numpy as np
import pytest

import dataprep
from dataprep.sources.archives.tar import Tar
from dataprep.sources.archives.zip import Zip
from tests.helpers import SAMPLE, build, by_id, cli, contents, noise, rows, sndfile_bytes
from tests.sources.files import archive_bytes, as_json, clips, plan, speech_files, tar_bytes, wav, zip_bytes

SAMPLE_FILES = {str(path.relative_to(SAMPLE)): path.read_bytes() for path in SAMPLE.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    out = tmp_path_factory.mktemp("unpacked")
    dataprep.prepare(SAMPLE, out, jobs=1)
    return out


@pytest.mark.parametrize("name", ["a.tar", "a.tar.gz", "a.tar.bz2", "a.tar.xz", "a.zip"])
def test_each_kind_gives_the_folders_clips(name, unpacked, data, out):
    build(data, {name: archive_bytes(name, SAMPLE_FILES)})
    dataprep.prepare(data / name, out, jobs=2, strict=True)
    assert clips(out) == clips(unpacked)
    assert [row["source"] for row in rows(out)] == [f"{name}/{row['source']}" for row in rows(unpacked)]
    assert os.listdir(data) == [name]


def test_the_system_tar_with_long_names(tmp_path, data, out):
    long_name = "x" * 90 + "/" + "é" * 70
    build(data, {f"{long_name}.wav": wav(0), f"{long_name}.txt": "Long.", "._a.wav": "Finder's", "b": wav(1)})
    subprocess.run(["tar", "czf", tmp_path / "a.tgz", "-C", data, "."], check=True)
    dataprep.prepare(tmp_path / "a.tgz", out, jobs=1, strict=True)
    assert {row["id"]: row["raw_text"] for row in rows(out)} == {long_name: "Long.", "b": None}


def _in_many_streams(data):
    return b"".join(gzip.compress(data[start : start + 5000]) for start in range(0, len(data), 5000)) + bytes(700)


FILES = {"d" * 60 + "/" + "e" * 60 + ".bin": wav(0), "empty": b"", "zeros": bytes(700_000), "last": wav(1, 20)}
VARIANTS = {
    "ustar": (Tar, lambda: tar_bytes(FILES, format=tarfile.USTAR_FORMAT)),
    "gnu": (Tar, lambda: tar_bytes(FILES, format=tarfile.GNU_FORMAT)),
    "many streams": (Tar, lambda: _in_many_streams(tar_bytes(FILES))),
    "joined": (Tar, lambda: b"".join(tar_bytes([member], "gz") for member in FILES.items())),
    "stored": (Zip, lambda: zip_bytes(FILES, "stored")),
    "bzip2": (Zip, lambda: zip_bytes(FILES, "bzip2")),
    "lzma": (Zip, lambda: zip_bytes(FILES, "lzma")),
    "piped zip64": (Zip, lambda: zip_bytes(FILES, piped=True, zip64=True)),
    "self-extracting": (Zip, lambda: b"#!/bin/sh\n" + zip_bytes(FILES)),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_of_the_formats_in_any_order(variant, data):
    kind, make = VARIANTS[variant]
    path = build(data, {"a": make()}) / "a"
    with path.open("rb") as file:
        archive = kind(file, "a", path.stat().st_size)
        found = archive.scan(lambda member: None)
        read = {one.name: b"".join(archive.blocks(one.address, one.size)) for one in reversed([*found.members()])}
    assert (read, found.problems) == (FILES, [])


def test_transcripts_beside_archives_and_in_others(data):
    files = {
        "audio/0.tar": tar_bytes({"a.wav": wav(0)}),
        "audio/1.zip": zip_bytes({"b.wav": wav(1)}),
        "list.csv": "file,text\naudio/a.wav,From the table.\nb.wav,So is this.\n",
        "wav.tgz": tar_bytes({"wav/ana/1.wav": wav(2), "wav/bo/1.wav": wav(3)}, "gz"),
        "txt.zip": zip_bytes({"txt/ana/1.txt": "Ana speaks.", "txt/bo/1.txt": "Bo speaks."}),
    }
    corpus = plan(build(data, files))
    assert {name: clip.text for name, clip in corpus.clips.items()} == {
        "audio/0.tar/a.wav": "From the table.",
        "audio/1.zip/b.wav": "So is this.",
        "wav.tgz/wav/ana/1.wav": "Ana speaks.",
        "wav.tgz/wav/bo/1.wav": "Bo speaks.",
    }
    assert not corpus.rejections


def test_a_named_table_a_pattern_and_an_exclusion(data, out):
    members = {"ana/1.wav": wav(0), "bo/2.wav": wav(1), "old/3.wav": wav(2)}
    build(
        data, {"a.zip": zip_bytes(members), "list.csv": "file,text\n1,One it is.\n2,Two it is.\n3,Gone.\n", "x.wav": 99}
    )
    settings = {"corpus.pattern": "{speaker}/*", "corpus.exclude": ["old/*"]}
    summary = dataprep.prepare(data / "a.zip", out, transcripts=data / "list.csv", settings=settings, jobs=1)
    assert [(row["speaker"], row["raw_text"]) for row in rows(out)] == [("ana", "One it is."), ("bo", "Two it is.")]
    assert summary.rejected == {"excluded": 1}


def test_archives_beside_loose_audio_are_opened_only_on_request(data):
    build(data, {"a.wav": wav(0), "b.tar": tar_bytes({"b.wav": wav(1)}), "c.rar": "Rar!"})
    assert list(plan(data).clips) == ["a.wav"]
    assert "b.tar. To open them, add --set corpus.archives=true" in " ".join(plan(data).notes)
    assert list(plan(data, corpus__archives=True).clips) == ["a.wav", "b.tar/b.wav"]
    (data / "a.wav").unlink()
    assert "c.rar" in " ".join(plan(data).notes)
    with pytest.raises(dataprep.DataprepError, match=r"corpus\.archives=true"):
        plan(data, corpus__archives=False)


def test_webdataset_samples(data):
    train = {
        "a.wav": wav(0),
        "a.txt": "From the text file.",
        "a.json": as_json(speaker="007", mood="calm"),
        "b.json": as_json(text="From the fields.", speaker="008", language="en"),
        "b.wav": wav(1),
    }
    files = {"train-000000.tar": tar_bytes(train), "test-000000.tar.gz": tar_bytes({"c.wav": wav(2)}, "gz")}
    c, a, b = plan(build(data, files)).clips.values()
    assert (a.text, a.speaker, a.extra, a.split) == ("From the text file.", "007", {"mood": "calm"}, "train")
    assert (b.text, b.speaker, b.language, c.split) == ("From the fields.", "008", "en", "test")


def test_our_own_webdataset_export_comes_back(prepared, data, out):
    cli("export", prepared, data, "--to", "webdataset")
    dataprep.prepare(data, out, jobs=1, strict=True)

    def essentials(folder):
        return sorted((row["checksum"], row["text"], row["speaker"], row["split"]) for row in rows(folder))

    assert essentials(out) == essentials(prepared)


@pytest.mark.parametrize(("outer", "inner"), [("a.tar", "b.tgz"), ("a.tgz", "b.zip"), ("a.zip", "b.tar")])
def test_an_archive_in_an_archive(outer, inner, data, out):
    members = {inner: archive_bytes(inner, speech_files(2)), "z.wav": wav(9)}
    dataprep.prepare(build(data, {outer: archive_bytes(outer, members)}), out, jobs=1, strict=True)
    assert {row["source"]: row["raw_text"] for row in rows(out)} == {
        f"{outer}/{inner}/clips/0.wav": "This is clip 0.",
        f"{outer}/{inner}/clips/1.wav": "This is clip 1.",
        f"{outer}/z.wav": None,
    }


def _blank_out(path):
    """Destroy a file's content, and keep its size and time."""
    status = path.stat()
    with path.open("r+b") as file:
        file.write(bytes(status.st_size))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize("name", ["a.tar", "a.tgz", "a.zip"])
def test_a_rerun_reads_nothing_of_an_unchanged_archive(name, data, out):
    stereo = sndfile_bytes(np.stack([noise(1), noise(1, seed=1)], axis=1))
    calls = {"call.wav": stereo, "mono.wav": wav(8, 1), "a.stm": "call B x 0 1 Hello there.\nmono A y 0 1 Good day.\n"}
    build(data, {name: archive_bytes(name, speech_files() | calls | {"no-extension": wav(7), "cover.jpg": "JFIF"})})
    assert dataprep.prepare(data, out, jobs=1).converted == 9
    before = contents(out)
    _blank_out(data / name)
    assert dataprep.prepare(data, out, dry_run=True).reused == 9
    assert dataprep.prepare(data, out, jobs=1, strict=True).converted == 0
    assert contents(out) == before


def test_a_changed_archive_is_read_again_and_the_others_are_not(data, out):
    build(data, {"a.tar": tar_bytes({"a.wav": wav(0), "a.txt": "Old text."}), "b.tar": tar_bytes({"b.wav": wav(1)})})
    dataprep.prepare(data, out, jobs=1)
    old = by_id(out)["a.tar/a"]
    build(data, {"a.tar": tar_bytes({"a.wav": wav(2), "a.txt": "New text."})})
    assert "1 recording converted, 1 already done" in cli("update", out).stdout
    new = by_id(out)["a.tar/a"]
    assert (new["raw_text"], new["checksum"] != old["checksum"]) == ("New text.", True)
    indexes = list(out.glob(".state/sources/*/*"))
    assert len(indexes) == 2
    indexes[0].write_bytes(indexes[0].read_bytes()[:-9])
    indexes[1].unlink()
    assert dataprep.prepare(data, out, jobs=1).converted == 0
    assert by_id(out)["a.tar/a"] == new


def test_an_index_whose_list_of_members_is_damaged_is_made_again(data, out):
    dataprep.prepare(build(data, {"a.tar": tar_bytes({"one.wav": wav(0)})}), out, jobs=1)
    [index] = out.glob(".state/sources/*/*")
    assert b"one.wav" in index.read_bytes()
    index.write_bytes(index.read_bytes().replace(b"one.wav", b"two.wav"))
    dataprep.prepare(data, out, jobs=1)
    assert list(by_id(out)) == ["a.tar/one"]


def test_a_dry_run_writes_nothing(data, out, tmp_path):
    build(data, {"a.tgz": tar_bytes(speech_files(), "gz")})
    (tmp_path / "tmp").mkdir()
    printed = cli("prepare", data / "a.tgz", out, "--dry-run", env={"TMPDIR": str(tmp_path / "tmp")}).stdout
    assert "6, of which 6 have text" in printed
    assert not out.exists() and not os.listdir(tmp_path / "tmp")


def test_repair_and_prune(data, out):
    files = speech_files(3)
    archive = build(data, {"a.tgz": tar_bytes(files, "gz")}) / "a.tgz"
    dataprep.prepare(archive, out, jobs=1)
    before = contents(out)
    (out / rows(out)[1]["audio_filepath"]).unlink()
    os.utime(archive, (1, 1))
    cli("verify", out, "--repair")
    assert contents(out) == before

    replaced, removed, _ = (out / row["audio_filepath"] for row in rows(out))
    build(data, {"a.tgz": tar_bytes({"clips/0.wav": wav(7), "clips/2.wav": files["clips/2.wav"]}, "gz")})
    dataprep.prepare(archive, out, jobs=1)
    cli("prune", out)
    assert replaced.exists() and removed.exists()  # the archive no longer has what either was made from
    cli("prune", out, "--all")
    assert not replaced.exists() and not removed.exists()


def test_shards_are_not_offered_as_speakers(data):
    members = {f"{speaker}/{number}.wav": wav(number) for speaker in ("ana", "bo") for number in range(5)}
    build(data, {"a.tar": tar_bytes(members), "b.tar": tar_bytes({f"{number}.wav": wav(0) for number in range(5)})})
    assert "ana, bo are speakers" in " ".join(plan(data / "a.tar").notes)
    assert not plan(data).notes
