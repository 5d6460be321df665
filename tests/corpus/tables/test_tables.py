import csv
import io
import json
import random

import openpyxl
import pandas as pd
import pytest

from dataprep import DataprepError
from dataprep.corpus.times import parse_seconds
from tests.helpers import build

AUDIO = {"clips/a1.wav": 300, "clips/é2.wav": 400}
TEXTS = {"clips/a1.wav": "Well, it's café time", "clips/é2.wav": "null"}
FIRST = TEXTS["clips/a1.wav"]
FRAME = pd.DataFrame({"path": list(TEXTS), "speaker": ["0019", "19"], "sentence": list(TEXTS.values())})


def workbook():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Nothing here"])
    sheet = book.create_sheet()
    for row in [["Our takes"], [], ["File", "Speaker", "Text"], ["a1", "0019", FIRST], ["é2", 19, "null"]]:
        sheet.append(row)
    book.save(file)
    return file.getvalue()


FORMS = {
    "plain.csv": FRAME.to_csv(index=False),
    "indexed.csv": FRAME.to_csv(),
    "quoted.tsv": FRAME.to_csv(index=False, sep="\t", quoting=csv.QUOTE_ALL),
    "excel.csv": b"Takes;;\r\n;;\r\n File Name ;WHO;Transcript\r\n"
    + f"clips\\A1.WAV;0019;{FIRST}\r\n;;\r\nclips\\é2.wav;19;null\r\n".encode("cp1252"),
    "unicode.txt": FRAME.to_csv(index=False, sep="\t").encode("utf-16"),
    "unmarked.txt": FRAME.to_csv(index=False, sep="\t").encode("utf-16-le"),
    "long names.csv": f'Wav File,Transcript Text,Speaker Label,Speaker Notes\na1.raw,"{FIRST}",0019,a b\né2,null,19,\n',
    "single quotes.csv": f"'a1.wav','{FIRST}'\n'é2.wav','null'\n",
    "markdown.txt": f"| file | text |\n|---|---|\n| a1 | {FIRST} |\n| é2 | null |\n",
    "lists.jsonl": "\n".join(map(json.dumps, TEXTS.items())),
    "unquoted.csv": f"file,text,speaker\na1.wav,{FIRST},0019\né2.wav,null,19\n",
    "headless.csv": f"a1.wav,{FIRST}\né2.wav,null\n",
    "spaced.csv": f"a1.wav, {FIRST}\né2.wav, null\n",
    "text first.tsv": f"{FIRST}\ta1.mp3\nnull\té2.mp3\n",
    "vits.txt": f"DUMMY/a1.wav|0019|{FIRST}\nDUMMY/é2.wav|19|null\n",
    "moved.csv": f'x,y\nD:\\old\\a1.wav,"{FIRST}"\n/mnt/clips/e\u03012.wav,null\n',
    "text": f"a1 {FIRST}\né2\tnull\n",
    "keyed.txt": f"; a comment\n\nclips/a1: {FIRST}\nclips/é2: null\n",
    "lines.jsonl": FRAME.to_json(orient="records", lines=True),
    **{
        f"{orient}.json": FRAME.to_json(orient=orient)
        for orient in ("records", "columns", "index", "split", "values", "table")
    },
    "map.json": json.dumps(TEXTS),
    "nested.json": json.dumps({"data": [{"audio": {"path": path}, "text": text} for path, text in TEXTS.items()]}),
    "table.parquet": FRAME.to_parquet(),
    "book.xlsx": workbook(),
}
WITHOUT_SPEAKERS = {
    *("single quotes.csv", "markdown.txt", "lists.jsonl", "headless.csv", "spaced.csv", "text first.tsv"),
    *("moved.csv", "text", "keyed.txt", "map.json", "nested.json"),
    "values.json",  # it has them, but no header says which column they are
}


@pytest.mark.parametrize("name", FORMS)
def test_tables_as_people_save_them(read, name):
    corpus = read(AUDIO | {name: FORMS[name]})
    assert (corpus.texts, corpus.reasons) == (TEXTS, [])
    speakers = [None, None] if name in WITHOUT_SPEAKERS else ["0019", "19"]
    assert [clip.speaker for clip in corpus.clips.values()] == speakers
    assert name in corpus.transcripts[0]
    assert "2 of 2" in corpus.transcripts[0]


@pytest.mark.parametrize("key", ["{}", "clips/{}.wav"])
@pytest.mark.parametrize(
    "separator", [" :: ", "::", " ::: ", " := ", " == ", " => ", " -> ", " --> ", " -- ", " — ", " → ", " || ", " ||| "]
)
def test_no_part_of_a_long_separator_stays_in_the_text(read, key, separator):
    lines = [key.format("a1") + separator + FIRST, key.format("é2") + separator + "null"]
    assert read(AUDIO | {"list.txt": "\n".join(lines)}).texts == TEXTS


@pytest.mark.parametrize("space", ["\u00a0", "\u202f", "\u3000"])
@pytest.mark.parametrize("sign", ["-", "–", "—", "--", "->", "→", ":", "="])
def test_a_separator_may_stand_between_any_kind_of_space(read, sign, space):
    lines = [f"a1{space}{sign}{space}{FIRST}", f"é2{space}{sign} null"]
    corpus = read(AUDIO | {"list.txt": "\n".join(lines)})
    assert (corpus.texts, corpus.reasons) == (TEXTS, [])


def test_a_dash_that_opens_one_text_is_no_separator(read):
    corpus = read(AUDIO | {"list.txt": "a1 — Good day\né2 she said — and left"})
    assert list(corpus.texts.values()) == ["— Good day", "she said — and left"]


@pytest.mark.parametrize("dash", ["—", "--"])
@pytest.mark.parametrize("narration", ["she left", "she said {} and left"])
def test_a_list_that_is_mostly_dialogue_keeps_every_text(read, dash, narration):
    texts = {"a1.wav": f"{dash} Good day", "a2.wav": f"{dash} Who is there", "a3.wav": narration.format(dash)}
    lines = [f"{name.removesuffix('.wav')} {text}" for name, text in texts.items()]
    corpus = read(dict.fromkeys(texts, 300) | {"list.txt": "\n".join(lines)})
    assert (corpus.texts, corpus.reasons) == (texts, [])


@pytest.mark.parametrize("separator", ",;\t|")
def test_whatever_the_csv_module_writes_is_read_back(read, separator):
    chance = random.Random(separator)
    for _ in range(60):
        texts = ["".join(chance.choices(["a", "é", " ", '"', ",", ";", "|", "\n", "'"], k=8)) + "z" for _ in AUDIO]
        file = io.StringIO()
        writer = csv.writer(file, delimiter=separator, quoting=chance.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]))
        writer.writerows([("file", "text", "speaker"), *zip(AUDIO, texts, "xy", strict=True)])
        corpus = read(AUDIO | {"list.csv": file.getvalue()})
        assert [(clip.text.split(), clip.speaker) for clip in corpus.clips.values()] == [
            (text.split(), who) for text, who in zip(texts, "xy", strict=True)
        ], file.getvalue()


@pytest.mark.parametrize("separator", ",\t|")
def test_a_stray_quote_swallows_no_row(read, separator):
    table = 'file,text\na.wav,"open it\nb.wav,5" nails\nc.wav,shut it"\n'.replace(",", separator)
    corpus = read({"a.wav": 300, "b.wav": 300, "c.wav": 300, "list.csv": table})
    assert list(corpus.texts.values()) == ['"open it', '5" nails', 'shut it"']


def test_random_bytes_give_a_message_at_worst(read, data):
    chance = random.Random(0)
    pieces = [
        b"a1.wav",
        b"a1",
        b"text",
        b"start",
        b"end",
        b"1.5",
        b'"',
        b",",
        b"\t",
        b"|",
        b"\n",
        b" ",
        b"\xe9",
        b"{",
        b"[",
        b"]",
        b":",
        b"\0",
    ]
    for _ in range(400):
        name = "metadata." + chance.choice(["csv", "txt", "json", "xlsx", "parquet"])
        try:
            corpus = read(AUDIO | {name: b"".join(chance.choices(pieces, k=chance.randrange(25)))})
            assert set(corpus.texts) == set(AUDIO)
        except DataprepError as error:
            assert name in str(error)
        (data / name).unlink()


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "Ça coûte 5 €, señor"),
        ("cp1250", "Zażółć gęślą jaźń, proszę państwa"),
        ("mac_roman", "Grüße aus München, schön hier"),
        ("cp1251", "Сегодня хорошая погода, и мы идём гулять в парк"),
        ("shift_jis", "今日はとてもいい天気ですね。散歩に行きましょう"),
        ("gb18030", "今天天气很好，我们一起去公园散步吧"),
        ("cp949", "오늘은 날씨가 좋아서 공원에 산책하러 갑니다"),
    ],
)
def test_legacy_encodings_are_guessed_and_flagged(read, encoding, text):
    files = {"a.wav": 300, "a.txt": text.encode(encoding)}
    assert (read(files).clips["a"].text, read(files).clips["a"].warnings) == (text, ("encoding_guessed",))
    assert read(files, transcripts__encoding=encoding).clips["a"].warnings == ()


@pytest.mark.parametrize(
    "table",
    [
        "file;Start (s);End (s);text\na1.wav;0,25;0,5;one more\na1.wav;0,5;1;two more\n",
        "file,start_ms,end_ms,text\na1.wav,250,500,one more\na1.wav,500,1000,two more\n",
        "file\tbegin\tduration\ttext\na1\t00:00:00,250\t0.25\tone more\na1\t0:00.5\t0.5\ttwo more\n",
        "a1.wav,0.25,0.5,one more\na1.wav,0.5,1,two more\n",
        "file,start,end,text\na1,2.5E-01,5e-1,one more\na1,０．５,1,two\0 more\n",
        "wav,t0,t1,text\na1,0.25,0.5,one more\na1,0.5,1,two more\n",
        "wav,segStartMs,seg_end,text\na1,250,0.5,one more\na1,500,1,two more\n",
        "a1 0.25 0.5 one more\na1 0.5 1.0 two more\n",
    ],
)
def test_times(read, table):
    corpus = read({"a1.wav": 300, "list.csv": table})
    assert [(clip.start, clip.end, clip.text) for clip in corpus.clips.values()] == [
        (0.25, 0.5, "one more"),
        (0.5, 1, "two more"),
    ]


def test_forms_of_a_time():
    times = {
        "1,5": 1.5,
        "1,234.5": 1234.5,
        "1.234,5": 1234.5,
        "01:02:03.5": 3723.5,
        "250 ms": 0.25,
        "nan": None,
        "-1": None,
    }
    assert {cell: parse_seconds(cell) for cell in times} == times


def test_a_table_with_its_recordings_name_needs_no_file_column(read):
    whisper = {"text": "Hi there", "segments": [{"id": 0, "start": 0, "end": 0.5, "text": " Hi there"}]}
    corpus = read({"a.wav": 300, "a.json": json.dumps(whisper), "b.wav": 300, "b.json": '{"text": "all of it"}'})
    assert [(clip.end, clip.text) for clip in corpus.clips.values()] == [(0.5, "Hi there"), (None, "all of it")]


def test_every_row_is_accounted_for(read):
    lines = [
        '{"file": "gone.wav", "text": "x"}',
        '{"file": "a1.wav", "text": "y", "mood": 1.50}',
        '{"file": "é2.wav", "te',
        '{"file": "1.wav", "text": "z"}',
    ]
    corpus = read(AUDIO | {"p/1.wav": 300, "q/1.wav": 300, "list.jsonl": "\n".join(lines)})
    assert corpus.reasons == ["ambiguous_audio", "missing_audio", "unreadable_transcript"]
    assert corpus.clips["clips/a1"].extra == {"mood": "1.50"}


def test_the_first_match_may_be_far_down(read):
    corpus = read(
        AUDIO | {"list.tsv": "".join(f"x{number}.wav\tnot here\n" for number in range(500)) + "a1.wav\tis here\n"}
    )
    assert (corpus.texts["clips/a1.wav"], corpus.reasons) == ("is here", ["missing_audio"] * 500)


@pytest.mark.parametrize(
    ("table", "setting", "value"),
    [
        ("file,english,french\na1.wav,good morning,bonjour à tous\n", "text_column", "english"),
        ("a1.wav\tgood morning\tbonjour à tous\n", "text_column", 2),
        ("file,text_en,text_fr\na1.wav,good morning,bonjour\n", "text_column", "text_en"),
        ("noisy,clean,text\na1.wav,é2.wav,good morning\n", "audio_column", "noisy"),
    ],
)
def test_an_open_choice_names_the_setting_that_settles_it(read, table, setting, value):
    with pytest.raises(DataprepError, match=f"--set transcripts.{setting}={value}"):
        read(AUDIO | {"list.csv": table})
    assert read({}, **{f"transcripts__{setting}": value}).texts["clips/a1.wav"] == "good morning"


def test_a_likely_table_that_matches_nothing_stops_the_run(read):
    with pytest.raises(DataprepError, match=r"notes.csv has no column .*take, who, words"):
        read(AUDIO | {"notes.csv": "take,who,words\n1,me,hello\n"})
    assert read({}, corpus__exclude=["notes.csv"]).reasons == []
    with pytest.raises(DataprepError, match="has the column 'wrds'"):
        read({"notes.csv": "take,who,words\na1,me,hello\n"}, transcripts__text_column="wrds")


def test_prose_and_other_tables_are_no_transcripts(read):
    prose = "hello and welcome to our corpus\nit was made in spring\nby a few of us\nin one room\n"
    corpus = read(
        {
            "hello.wav": 300,
            "about.txt": prose,
            "sizes.csv": "hello.wav,123\n",
            "tags.csv": "file,emotion\nhello.wav,very sad",
        }
    )
    assert (corpus.texts, corpus.reasons) == ({"hello.wav": None}, [])
    assert corpus.clips["hello"].extra == {"emotion": "very sad"}


def test_a_named_table_replaces_those_in_data(read, tmp_path):
    build(tmp_path, {"mine.csv": "a1,the right words"})
    corpus = read(AUDIO | {"list.csv": "a1,the wrong words"}, tables=[tmp_path / "mine.csv"])
    assert (corpus.texts["clips/a1.wav"], corpus.reasons) == ("the right words", [])


def test_zeros_that_a_spreadsheet_dropped_match_once_the_column_is_named(read):
    with pytest.raises(DataprepError, match="audio_column=id"):
        read({"007.wav": 300, "list.csv": "id,text\n7,hello"})
    assert read({}, transcripts__audio_column="id").texts == {"007.wav": "hello"}


def test_files_that_are_not_read_are_counted_by_their_kind(read):
    (note,) = read({"a.wav": 300, "a.txt": "hello", "a.docx": "x", "b.docx": "x", "README.txt": "x"}).notes
    assert note.startswith("Not read: 2 .docx files (a.docx, …), 1 .txt file (README.txt).")
