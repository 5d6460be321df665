"""What `dataprep layout` prints. That it gives the same clips is tested for every corpus, by the fixture `read`."""

import random
import re
import tomllib

import pytest

from dataprep import DataprepError
from dataprep.corpus.printing import find_layout
from dataprep.settings.schema import Pipeline
from tests.helpers import build


def test_it_has_patterns_and_not_a_line_for_each_file(read):
    files = {f"{who}/{n}.{kind}": "good day" for who in ("kim", "bo") for n in range(30) for kind in ("wav", "txt")}
    printed = read(files | {"README.txt": "About us", "kim/3.txt": "0.0\t1.0\tso long"}).layout
    plain, labels = tomllib.loads(printed)["layout"]
    assert (plain["files"], len(plain["exclude"]), labels["files"]) == ("*.txt", 2, "kim/3.txt")
    assert "# Not read: 1 .txt file (README.txt)." in printed


def test_any_names_get_patterns_that_tell_their_files_apart(read):
    chance = random.Random(0)
    parts = ["a", "b [1]", "c.d", "é'", 'q"', "#", "train", "test", "{x}"]
    for number in range(12):
        stem = "/".join([*chance.choices(parts, k=chance.randrange(3)), f"{chance.choice(parts)}{number}"])
        text = chance.choice(["good day", "0.0\t1.0\tso long", "text: fare well\nspeaker: kim"])
        assert all(clip.text for clip in read({f"{stem}.wav": b"", f"{stem}.txt": text}).clips.values())


@pytest.mark.parametrize(
    ("table", "text", "end"),
    [
        ("file,english,french\na1.wav,good morning,bonjour à tous\n", "good morning", None),
        ("noisy,clean,text\na1.wav,a2.wav,good morning\n", "good morning", None),
        ("file,start,end,text\na1.wav,0,900,good morning\n", "good morning", 0.9),
        ("file,text\n1,good morning\n", "good morning", None),
    ],
)
def test_where_the_detector_stops_the_readings_are_comments_that_work(read, data, table, text, end):
    with pytest.raises(DataprepError, match="dataprep layout DATA"):
        read({"a1.wav": b"", "a2.wav": b"", "list.csv": table})
    first = re.search(r"# \[\[layout\]\]\n(# .+\n)+", find_layout(data, Pipeline()))[0]
    clip = next(iter(read({}, layout=tomllib.loads(re.sub("(?m)^# ", "", first))["layout"]).clips.values()))
    assert (clip.text, clip.end) == (text, end)


def test_bare_samples_get_a_layout_to_fill_in(read, data):
    with pytest.raises(DataprepError, match=r"a\.pcm hold bare samples.*dataprep layout"):
        read({"a.pcm": bytes(800)})
    assert '# format = "pcm"' in find_layout(data, Pipeline())


@pytest.mark.parametrize(
    ("files", "is_guess"),
    [
        ({"list.txt": "a1 good day"}, True),
        ({"list.csv": "file,what\na1,good day"}, True),
        ({"a1.txt": "0.0\t1.0\tgood day"}, True),
        ({"a1.txt": "good day"}, True),
        ({"a1.txt": "good day to you"}, False),
        ({"list.csv": "file,text\na1,good day"}, False),
        ({"voice.list": "a1.wav|kim|EN|good day"}, False),
    ],
)
def test_a_guess_is_marked_with_an_example(read, files, is_guess):
    (line,) = read({"a1.wav": b""} | files).transcripts
    assert ("a guess, such as 'good day'" in line) == is_guess


def test_data_without_audio_says_what_it_holds(data):
    with pytest.raises(DataprepError, match=r"only 1 \.epub file \(book\.epub\)"):
        find_layout(build(data, {"book.epub": b"x"}), Pipeline())


@pytest.mark.parametrize(
    ("name", "content", "span"),
    [("list.csv", "file,start,end,text\na1,5,7,good day", (None, None)), ("a1.txt", "0.5\t1.0\tgood day", (0.5, 1.5))],
)
def test_the_other_reading_of_the_times_is_a_comment_that_works(read, name, content, span):
    printed = read({"a1.wav": b"", name: content}).layout
    (layout,) = tomllib.loads(printed)["layout"]
    (clip,) = read({}, layout=[layout | tomllib.loads(re.search("instead: (.*)", printed)[1])]).clips.values()
    assert (clip.start, clip.end, clip.text) == (*span, "good day")


def test_tables_that_differ_only_in_their_split_share_a_layout(read):
    names = {"a1": "cy/train", "a2": "cy/test", "a3": "de/validated"}
    files = {f"{table}.tsv": f"path\tsentence\n{id}.mp3\tgood day" for id, table in names.items()}
    files |= {f"{table[:2]}/clips/{id}.mp3": b"" for id, table in names.items()}
    (layout,) = tomllib.loads(read(files | {"cy/reported.tsv": "sentence\treason\nso\tlong"}).layout)["layout"]
    assert (layout["files"], layout["exclude"]) == ("**/{split}.tsv", ["cy/reported.tsv"])


@pytest.mark.parametrize("key", ["a1", "a1.wav"])
def test_a_name_that_fits_several_recordings_gets_a_reading_for_all(read, key):
    corpus = read({"kim/a1.wav": b"", "bo/a1.wav": b"", "list.csv": f"file,text\n{key},good day"})
    assert "dataprep layout" in corpus.rejections[0].detail
    stated = read({}, layout=tomllib.loads(corpus.layout.replace("# audio =", "audio ="))["layout"])
    assert list(stated.texts.values()) == ["good day"] * 2


def test_tables_of_splits_among_many_files_of_their_kind_are_named(read):
    files = {f"a{n}.{kind}": content for n in range(9) for kind, content in [("wav", b""), ("json", '{"text": "so"}')]}
    corpus = read(files | {"train.json": '[{"file": "a1", "by": 1}]', "test.json": '[{"file": "a2", "by": 2}]'})
    assert "a5.json" not in corpus.layout
