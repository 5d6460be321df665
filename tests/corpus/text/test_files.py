"""Long files are judged by their start, and read as a stream."""

import json
import tracemalloc

import pytest

from dataprep.corpus.text import files

ROWS = [(f"talk_{number}", f"café number {number}") for number in range(300)]


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 501)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("name", ["list.csv", "list.jsonl"])
def test_a_long_table_is_read_like_a_short_one(read, small_blocks, name, line_end, encoding):
    if (encoding, line_end) == ("cp1252", "\r"):
        encoding = "mac_roman"  # as the Macs that end their lines so write it
    if name == "list.csv":
        lines = [f'{key},"{text.replace(" ", line_end)}"' for key, text in ROWS]
    else:
        lines = [json.dumps({"id": key, "text": text}, ensure_ascii=False) for key, text in ROWS]
    corpus = read({"talk_250.wav": b"", "talk_299.wav": b"", name: line_end.join(lines).encode(encoding)})
    assert list(corpus.texts.values()) == ["café number 250", "café number 299"]
    assert corpus.reasons == ["missing_audio"] * 298
    assert ("encoding_guessed" in corpus.clips["talk_299"].warnings) == (not encoding.startswith("utf"))


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("sales.csv", "17,some text,3.5\n"),
        ("log.jsonl", '{"id": 17, "text": "some text"}\n'),
        ("dump.json", '{"a": 1},'),
    ],
)
def test_only_the_start_of_a_long_unrelated_file_is_read(read, small_blocks, name, line):
    corpus = read({"talk_1.wav": b"", name: line.encode() * 100 + b"\0\1 not text at all"})
    assert corpus.reasons == []
    assert name in corpus.notes[0]


def test_a_table_is_not_held_in_memory(read, data, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 1 << 14)
    read({"a1.wav": b""})
    (data / "metadata.csv").write_text("file,text\na1.wav,good day\n" + ("," + " " * 2000 + "\n") * 4000)
    tracemalloc.start()
    corpus = read({})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert corpus.texts == {"a1.wav": "good day"}
    assert peak < (data / "metadata.csv").stat().st_size / 3


def test_the_limit_is_well_past_the_largest_public_table(read, data):
    read({"a1.wav": b"", "sizes.csv": "item,size\n" * 120_000})
    with (data / "sizes.csv").open("r+b") as file:
        file.truncate(10 << 30)  # sparse
    assert read({}).reasons == []
