"""Names and texts that can be taken for something else."""

import re
import shlex
import tracemalloc
import unicodedata
import zipfile

import pytest

from tests.helpers import build


def values(corpus, field):
    return [getattr(clip, field) for clip in corpus.clips.values()]


@pytest.mark.parametrize(
    ("folder", "split"),
    [
        ("all/test.clean", "test-clean"),
        ("all/train.clean.100", "train-clean-100"),
        ("default/partial-test", "test"),
        ("default/train-part0", "train"),
    ],
)
def test_the_hubs_names_for_splits(read, folder, split):
    corpus = read({f"{folder}/a.wav": b""})
    assert (values(corpus, "split"), corpus.notes) == ([split], [])


@pytest.mark.parametrize("folder", ["clean_testset_wav", "x/mic test/kim", "Held-out-TEST"])
def test_a_folder_that_was_not_taken_for_its_split_is_named_with_a_setting_that_works(read, folder):
    corpus = read({f"{folder}/a.wav": b"", "contest/b.wav": b""})
    assert values(corpus, "split") == [None, None]
    option = shlex.split(re.search(r"was not taken for a split.* --set (.*pattern=.*/\*'?)", corpus.notes[0])[1])[0]
    assert set(values(read({}, corpus__pattern=option.partition("=")[2]), "split")) == {"test", None}


def test_a_name_in_two_unicode_forms_is_one_speaker(read):
    jose, zoe = (unicodedata.normalize("NFD", name) for name in ("José", "Zoë"))
    table = f"file,speaker\na.wav,José\nb.wav,{jose}\nc.wav,{zoe}"
    corpus = read({"a.wav": b"", "b.wav": b"", "c.wav": b"", "list.csv": table})
    assert values(corpus, "speaker") == ["José", "José", zoe]


def test_a_stated_encoding_gives_the_right_text_or_a_warning(read):
    texts = {"a": "学校".encode("gbk"), "b": "我们去学校".encode("gbk"), "c": "我们去学校".encode()}
    files = {f"{name}.wav": b"" for name in texts} | {f"{name}.txt": text for name, text in texts.items()}
    a, b, c = read(files, transcripts__encoding="gbk").clips.values()
    assert a.warnings == ("encoding_guessed",)
    assert [(clip.text, clip.warnings) for clip in (b, c)] == [("我们去学校", ())] * 2


@pytest.mark.parametrize("name", ["chapters.csv", "books_2024.csv", "speakers.csv"])
def test_a_table_is_read_or_mentioned_whatever_its_name(read, name):
    assert read({"a.wav": b"", name: "file,text\na.wav,good day"}).texts == {"a.wav": "good day"}
    corpus = read({name: "a.wav,The First Chapter"})
    assert corpus.texts == {"a.wav": None}
    assert name in corpus.notes[0]


@pytest.mark.parametrize("text", ["OK: let us begin.", "PS: Bring a coat."])
def test_a_lone_word_in_capitals_is_no_speaker(read, text):
    corpus = read({"a.wav": b"", "a.srt": f"1\n00:00:00,000 --> 00:00:01,000\n{text}\n"})
    assert (values(corpus, "text"), values(corpus, "speaker")) == ([text], [None])


@pytest.mark.parametrize(("column", "warnings"), [("speaker", ("overlapping_speech",)), ("label", ())])
def test_turns_without_text_overlap_too(read, column, warnings):
    corpus = read({"a.wav": b"", "list.csv": f"file,start,end,{column}\na,0,2,kim\na,1,3,bo\na,3,4,kim"})
    assert values(corpus, "warnings") == [warnings, warnings, ()]


@pytest.mark.parametrize("align", [False, True])
def test_a_huge_text_for_a_short_clip_is_refused_unread(read, data, align):
    build(data, {"a.wav": bytes(1000)})
    with zipfile.ZipFile(data / "text.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.txt", "so many words " * 3_000_000)
    tracemalloc.start()
    corpus = read({}, corpus__archives=True, listen__align=align)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (corpus.texts, corpus.reasons) == ({"a.wav": None}, ["text_too_long"])
    assert peak < 20 << 20


def test_a_whole_book_is_too_much_for_a_clip_but_not_for_aligning(read):
    corpus = read({"a.wav": bytes(1000), "list.csv": "file,text\na.wav," + "so many words " * 50_000})
    assert (corpus.texts, corpus.reasons) == ({"a.wav": None}, ["text_too_long"])
    assert len(read({}, listen__align=True).texts["a.wav"]) > 600_000


def test_words_that_one_transcript_marks_with_spaces_are_no_conflict(read):
    assert read({"a.wav": b"", "a.trn": "今天 天气", "a.txt": "今天天气"}).reasons == []


def test_a_signature_is_not_enough_where_the_times_are_elsewhere(read):
    turn = '{"session_id": "S02", "start_time": {"U01": "0:00:01"}, "end_time": {"U01": "0:00:02"}, "words": "go on"}'
    corpus = read({"S02_U01.wav": b"", "t/S02.json": f"[{turn}]"})
    assert corpus.texts == {"S02_U01.wav": None}


def test_a_first_word_that_is_the_recordings_name_is_still_a_word(read):
    assert read({"hello.wav": b"", "out/hello.wav.csv": "Hello !,0.14,0.94"}).texts == {"hello.wav": "Hello !"}


def test_direction_marks_before_a_cues_times(read):
    srt = "1\n00:00:00,000 --> 00:00:01,000\none\n\n\u200f2\n\u200f00:00:01,000 --> 00:00:02,000\ntwo\n"
    assert values(read({"a.wav": b"", "a.srt": srt}), "text") == ["one", "two"]


def test_two_columns_of_one_role_of_which_one_ends_like_a_unit(read):
    corpus = read({"a.wav": b"", "list.csv": "file,text,Speaker Label,Speaker No-s\na.wav,good day,kim,7"})
    assert values(corpus, "speaker") == ["kim"]
