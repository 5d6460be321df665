import pytest

from dataprep.corpus import matching, namesakes


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("/old/s{n}/wavs/0.wav,,text {n}", None),
        ("0.wav,s{n},text {n}", None),
        ("0.wav,,text {n}", "ambiguous_audio"),
        ("/old/x{n}/wavs/0.wav,,text {n}", "ambiguous_audio"),
    ],
)
def test_files_of_one_name_are_not_compared_with_every_row(read_once, monkeypatch, row, reason):
    compared = []
    fold = matching.fold
    monkeypatch.setattr(matching, "fold", lambda path: compared.append(path) or fold(path))
    folders = range(400)
    table = "file,speaker,text\n" + "\n".join(row.format(n=n) for n in folders)
    corpus = read_once({f"s{n}/wavs/0.wav": b"" for n in folders} | {"list.csv": table})
    assert corpus.texts == {f"s{n}/wavs/0.wav": None if reason else f"text {n}" for n in folders}
    assert corpus.reasons == [reason] * len(folders) * bool(reason)
    assert len(compared) < 40 * len(folders)


def test_sidecars_of_one_name_in_many_mirrored_folders(read):
    files = {f"wav/s{n}/take/0.wav": b"" for n in range(20)} | {
        f"txt/s{n}/take/0.txt": f"text {n}" for n in range(1, 21)
    }
    corpus = read(files)
    assert corpus.texts == {f"wav/s{n}/take/0.wav": f"text {n}" if n else None for n in range(20)}
    assert corpus.reasons == ["missing_audio"]


@pytest.mark.parametrize(
    "key",
    ["/data/upload/1/9f3c01a0-a%201.wav", "/data/local-files/?d=set/a%201.wav", "https://example.org/a%201.wav?key=x"],
)
def test_names_that_an_upload_changed(read, key):
    assert read({"a 1.wav": b"", "list.csv": f"audio,text\n{key},good day"}).texts == {"a 1.wav": "good day"}


def test_names_are_found_alike_in_a_corpus_too_large_for_a_dict(read, monkeypatch):
    monkeypatch.setattr(namesakes, "_MOST_IN_A_DICT", 0)
    files = {f"s{n}/0.wav": b"" for n in range(20)} | {"x/Ana.wav": b"", "list.csv": "s3/0,one more\nana,two more"}
    assert {name: text for name, text in read(files).texts.items() if text} == {
        "s3/0.wav": "one more",
        "x/Ana.wav": "two more",
    }
