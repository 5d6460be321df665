import os
import shutil

import pytest

import dataprep
from dataprep.sources.folder import make_entry
from tests.helpers import build, by_id, cli, reasons, rows


def test_order_case_hidden_files_and_links(tmp_path, data):
    build(tmp_path, {"elsewhere/e.wav": 300, "neighbour.wav": 300})
    names = ["z/b.WAV", "z/a.Flac", "bare", "._a.wav", ".git/a.wav", "__MACOSX/a.wav"]
    build(data, dict.fromkeys(names, 300) | {"cover.jpg": "", "LICENSE": "text"})
    for link, target in {"z/loop": data, "z/up": tmp_path, "alias": data / "z", "far": tmp_path / "elsewhere"}.items():
        (data / link).symlink_to(target)
    assert dataprep.find_audio_files(data) == [data / name for name in ("bare", "far/e.wav", "z/a.Flac", "z/b.WAV")]


def test_dead_links_and_pipes_are_rejected_and_patterns_passed_over(data, read):
    data.mkdir()
    (data / "dead.wav").symlink_to("nowhere")
    os.mkfifo(data / "pipe.wav")
    corpus = read({"a.wav": 300, "a.wav.bak": 300, "old/b.wav": 300, "x/c.mp3": 300}, corpus__exclude=["old", "*.mp3"])
    assert (list(corpus.clips), corpus.reasons) == (["a"], ["unreadable", "unreadable"])
    assert "1 .bak file (a.wav.bak)" in corpus.notes[0]


def test_any_file_name_is_converted_and_out_is_not_read_back(data):
    names = [os.fsdecode(b"caf\xe9.wav"), "new\nline.wav", "-x $(y) 'z'.wav", "é" * 125 + ".wav", "back\\slash.wav"]
    build(data, {name: 300 + number for number, name in enumerate(names)} | {os.fsdecode(b"caf\xe9.txt"): "found"})
    for _ in range(2):
        cli("prepare", data, data / "out")
        assert len(rows(data / "out")) == 5
    assert by_id(data / "out")["caf\\xe9"]["text"] == "found"
    cli("verify", data / "out")


def test_folders_and_tables_whose_names_are_not_utf8(tmp_path):
    odd = os.fsdecode(b"caf\xe9")
    data, out = tmp_path / odd, tmp_path / "out"
    files = {f"{odd}/a1.wav": 300, f"{odd}/{odd}.csv": "file,text\na1.wav,good day", f"{odd}/x.{odd}": "?"}
    build(data, files | {f"{odd}/{odd}.txt": "notes", f"{odd}.zip": "", f"{odd}.docx": "", f"{odd}/b.wav": 400})
    (data / f"{odd}.wav").symlink_to(f"{odd}.gone")
    dataprep.prepare(data, out, jobs=1)
    assert by_id(out)["caf\\xe9/a1"]["text"] == "good day"
    assert reasons(out) == {"caf\\xe9": "unreadable"}


@pytest.mark.parametrize("seconds", [-11_644_473_600, 15_000_000_000])
def test_a_file_dated_1601_or_centuries_ahead(data, out, seconds):
    os.utime(build(data, {"a.wav": 300}) / "a.wav", (seconds, seconds))
    assert dataprep.prepare(data, out, jobs=1).clips == 1
    assert dataprep.prepare(data, out, jobs=1).converted == 0
    status = os.stat_result((0,) * 10, {"st_mtime_ns": seconds * 10**9})  # not every file system holds such a date
    assert make_entry("a.wav", status).mtime in range(-(2**63), 2**64)


def test_a_prepared_dataset_among_recordings_is_passed_over(data, read):
    dataprep.prepare(build(data, {"a.wav": 300}), data / "first", jobs=1)
    summary = dataprep.prepare(data, data / "second", jobs=1)
    assert summary.clips == 1
    assert "passed over: first/." in str(summary)
    shutil.rmtree(data / "first/.state")  # as in a copy
    look_alike = {"theirs/dataset.json": "{}", "theirs/manifest.jsonl": "", "theirs/audio/b.wav": 300}
    assert list(read(look_alike).texts) == ["a.wav", "theirs/audio/b.wav"]
    assert len(dataprep.find_audio_files(data / "first")) == 1


@pytest.mark.parametrize(
    "transcripts",
    [
        {"list.csv": "file,text\nnew/a1.wav,kept\nold/b1.wav,left out"},
        {"list.csv": "file,text\na1,kept\nb1,left out"},
        {"list.csv": "file,text\n/far/new/a1.wav,kept\n/far/old/b1.wav,left out", "other/b1.wav": 300},
        {"metadata.csv": "file,text\nold/b1.wav,left out"},
        {"wav.scp": "a new/a1.wav\nb old/b1.wav", "text": "a kept\nb left out"},
        {"txt/a1.txt": "kept", "txt/b1.txt": "left out"},
    ],
)
@pytest.mark.parametrize("pattern", ["old", "old/*.wav"])
def test_the_transcript_of_an_excluded_file_is_not_missing_its_audio(read, transcripts, pattern):
    corpus = read({"new/a1.wav": 300, "old/b1.wav": 300} | transcripts, corpus__exclude=[pattern])
    assert corpus.reasons == ["excluded"]
    assert "left out" not in corpus.texts.values()


def test_an_ascii_locale_changes_nothing(data, out):
    cli(
        "prepare",
        build(data, {"日本.wav": 300}),
        out,
        env={"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"},
    )
    assert dataprep.read_manifest(out).id[0] == "日本"
