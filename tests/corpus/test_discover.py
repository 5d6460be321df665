import os

import dataprep
from tests.helpers import build, by_id, cli, rows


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
    assert "a.wav.bak were passed over" in corpus.notes[0]


def test_any_file_name_is_converted_and_out_is_not_read_back(data):
    names = [os.fsdecode(b"caf\xe9.wav"), "new\nline.wav", "-x $(y) 'z'.wav", "é" * 125 + ".wav", "back\\slash.wav"]
    build(data, {name: 300 + number for number, name in enumerate(names)} | {os.fsdecode(b"caf\xe9.txt"): "found"})
    for _ in range(2):
        cli("prepare", data, data / "out")
        assert len(rows(data / "out")) == 5
    assert by_id(data / "out")["caf\\xe9"]["text"] == "found"
    cli("verify", data / "out")


def test_an_ascii_locale_changes_nothing(data, out):
    cli(
        "prepare",
        build(data, {"日本.wav": 300}),
        out,
        env={"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"},
    )
    assert dataprep.AudioDataset(out)[0]["id"] == "日本"
