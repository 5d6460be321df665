"""A stated layout is obeyed to the letter."""

import json
import random
import re
import tomllib

import pytest

from dataprep import DataprepError
from dataprep.corpus.layout import FORMATS, Layout, stated_layouts
from tests.helpers import ROOT, build

AUDIO = {"test/a1.wav": b"", "test/a2.wav": b""}
TABLE = 'files = "list.dat"\nformat = "table"\ndelimiter = "#"\nheader = false\nfields = { audio = 1, text = 4 }\n'


@pytest.fixture
def state(read):
    def state(files, *layouts, **settings):
        return read(files, layout=[tomllib.loads(layout) for layout in layouts], **settings)

    return state


def values(corpus, *fields):
    return [tuple(getattr(clip, field) for field in fields) for clip in corpus.clips.values()]


def test_nothing_is_done_that_it_does_not_say(state):
    files = {"list.dat": "a1#0.5#1.5#Speaker 1: mel/a.npy\n", "test/a2.txt": "good day", "other.csv": "a2.wav,so long"}
    corpus = state(AUDIO | files, TABLE)
    assert values(corpus, "text", "start", "speaker", "split", "warnings") == [
        ("Speaker 1: mel/a.npy", None, None, None, ()),
        (None, None, None, None, ()),
    ]
    assert corpus.notes[0].startswith("Not read: 1 .csv file (other.csv), 1 .txt file (test/a2.txt).")


def test_a_row_that_does_not_fit_is_rejected_with_its_line(state):
    corpus = state(AUDIO | {"list.dat": 'a1#x#y#"two\nlines"\n\na2#x#y#one#more\n#x#y#lost\n'}, TABLE)
    assert values(corpus, "text") == [("two lines",), (None,)]
    assert [rejection.detail[:18] for rejection in corpus.rejections] == ["line 4 of list.dat", "line 5 of list.dat"]


@pytest.mark.parametrize("delimiter", [",", "\t", "#", "::", " | "])
def test_written_tables_are_read_back(state, delimiter):
    chance = random.Random(delimiter)
    layout = f'files = "t"\nformat = "table"\ndelimiter = {json.dumps(delimiter)}\nfields = {{audio = "F", text = "t"}}'
    for _ in range(40):
        texts = ["a" + "".join(chance.choices(['"', "é", "x y", delimiter, "#", "'"], k=5)) + "z" for _ in AUDIO]
        rows = [("f", "t", "n"), *((name, text, "1") for name, text in zip(AUDIO, texts, strict=True))]
        table = "\n".join(delimiter.join('"' + cell.replace('"', '""') + '"' for cell in row) for row in rows)
        assert list(state(AUDIO | {"t": table}, layout).texts.values()) == texts, table


def test_a_stated_encoding_holds_whatever_the_bytes_look_like(state):
    corpus = state(AUDIO | {"list.dat": "a1###学校".encode("gbk")}, TABLE + 'encoding = "gbk"')
    assert values(corpus, "text", "warnings")[0] == ("学校", ())


def test_a_pattern_for_each_line_with_units_and_fields_from_the_path(state):
    layout = r"""
        files = "{speaker}/{name}.seg"
        format = "lines"
        pattern = '<(?P<start>\d+)\+(?P<duration>\d+)> (?P<text>.*) \((?P<mood>\w+)\)'
        comment = "%"
        units_per_second = 100
        values = { split = "dev", language = "en" }"""
    corpus = state({"kim/a.wav": b"", "kim/a.seg": "% draft\n<50+25> good day (glad)\nnonsense"}, layout)
    assert values(corpus, "start", "end", "text", "speaker", "split", "extra") == [
        (0.5, 0.75, "good day", "kim", "dev", {"mood": "glad"})
    ]
    assert "line 3 of kim/a.seg" in corpus.rejections[0].detail


def test_records_in_nested_json(state):
    turns = [{"t": [1, 2], "by": {"who": {"id": "007"}}, "alt": [{"say": "good day"}]}]
    layout = """
        files = "*.json"
        format = "json"
        records = "data.calls"
        each = "turns"
        extra = false
        [fields]
        audio = "rec"
        start = "turns.t[0]"
        end = "turns.t[1]"
        text = "turns.alt[0].say"
        speaker = "turns.by.who.id"
        """
    corpus = state({"a1.wav": b"", "x.json": json.dumps({"data": {"calls": [{"rec": "a1", "turns": turns}]}})}, layout)
    assert values(corpus, "start", "end", "text", "speaker") == [(1, 2, "good day", "007")]


def test_records_in_xml(state):
    document = '<c xmlns="urn:x"><rec f="a1"><u s="1" e="2"><who n="kim"/><t>good <b>day</b></t></u></rec></c>'
    layout = """
        files = "*.xml"
        format = "xml"
        records = "//u"
        fields = { audio = "rec/@f", start = "@s", end = "@e", text = "t", speaker = "who/@n" }"""
    corpus = state({"a1.wav": b"", "x.xml": document}, layout)
    assert values(corpus, "start", "end", "text", "speaker") == [(1, 2, "good day", "kim")]


def test_elements_part_words_and_a_missing_time_is_rejected(state):
    document = '<c><u s="1" e="2"><w>two</w><w>do<b>g</b>s</w> sat<noise/>here</u><u s="3">no end</u><u>none</u></c>'
    layout = 'files = "*.xml"\nformat = "xml"\nrecords = "u"\nfields = { start = "@s", end = "@e", text = "." }'
    corpus = state({"a.wav": b"", "a.xml": document}, layout)
    assert (values(corpus, "text"), corpus.reasons) == ([("two dogs sat here",)], ["bad_span"] * 2)


def test_one_text_serves_several_recordings(state):
    audio = dict.fromkeys(["kim/kim_s1.wav", "bo/bo_s1.flac", "bo/bo_s11.wav"], b"")
    layout = 'files = "p.tsv"\nformat = "table"\ndelimiter = "\\t"\nfields = { text = "say" }\naudio = "*_{no}"'
    from_path = 'files = "{speaker}/*"\nformat = "audio"'
    corpus = state(audio | {"p.tsv": "no\tsay\ns1\tgood day\ns2\tlost"}, layout, from_path)
    assert values(corpus, "text", "speaker") == [("good day", "bo"), (None, "bo"), ("good day", "kim")]
    assert (corpus.reasons, corpus.rejections[0].source) == (["missing_audio"], "*_s2")


def test_a_value_may_be_a_part_of_a_number(state):
    layout = """files = "*.seg"\nformat = "lines"\npattern = 'sw(?P<call>\\d+) (?P<text>.*)'\naudio = "sw0{call}" """
    assert state({"sw02001.sph": b"", "a.seg": "sw2001 good day"}, layout).texts == {"sw02001.sph": "good day"}


def test_half_a_span_is_not_completed(state):
    layout = TABLE.replace("text = 4", "start = 2, end = 3, text = 4")
    corpus = state(AUDIO | {"list.dat": "a1##1#one\na1#1##two\na1#1#2#three\na2#1#-1#four"}, layout)
    assert (values(corpus, "text"), corpus.reasons) == ([("three",), ("four",)], ["bad_span"] * 2)


def test_bare_samples(state):
    layouts = (
        'files = "*.raw"\nformat = "pcm"\nsample_rate = 8000\nsample_type = "mulaw"',
        'files = "*.txt"\nformat = "text"',
    )
    (recording,) = state({"a.raw": bytes(800), "a.txt": "good day"}, *layouts).recordings
    assert (recording.file.pcm.rate, recording.file.pcm.type, recording.clips[0].text) == (8000, "mulaw", "good day")


def test_a_function_of_ones_own(state, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    row = "dict(audio='a1', start=0, end=1.5, text=line.decode()[::-1], n=7)"
    code = f"def read(file):\n    for line in file:\n        yield {row}\n"
    build(tmp_path, {"backwards.py": code + "def fail(file):\n    return 1 / 0\n"})
    corpus = state({"a1.wav": b"", "x.odd": "yad doog"}, 'files = "*.odd"\nuse = "backwards:read"')
    assert values(corpus, "start", "end", "text", "extra") == [(0, 1.5, "good day", {"n": "7"})]
    with pytest.raises(
        DataprepError, match=r"backwards:fail failed on x.odd: ZeroDivisionError.*line 5 of .*backwards"
    ):
        state({}, 'files = "*.odd"\nuse = "backwards:fail"')


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"delimeter": ","}, "no key 'delimeter'. Did you mean delimiter?"),
        ({"format": "tabel"}, "Did you mean table?"),
        ({"delimiter": ""}, "needs the key `delimiter`"),
        ({"records": "a"}, "no use for `records`"),
        ({"fields": {"txt": 2}}, "fields.txt is no field. Did you mean text?"),
        ({"fields": {"text": 0}}, "fields.*: Expected"),
        ({"header": "no"}, "header: Expected `bool`"),
        ({"skip": {"1": "("}}, "skip: '\\(' cannot be used"),
        ({"encoding": "klingon"}, "encoding: 'klingon' cannot be used"),
        ({"files": "{a"}, "files: .* braces"),
        ({"fields": {"audio": 1, "text": 9}}, "has no column 9 for the text"),
        ({"values": {"speaker": "{who}"}}, "has no column 'who'"),
        ({"skip": {"who": "x"}}, "has no column 'who'"),
    ],
)
def test_a_mistake_names_its_layout_and_its_cause(read, change, message):
    with pytest.raises(DataprepError, match=f"layout 1 .*{message}"):
        read(AUDIO | {"list.dat": "a1#x#y#good day"}, layout=[tomllib.loads(TABLE) | change])


def test_a_mistyped_key_of_a_record_stops_the_run(state):
    layout = 'files = "*.jsonl"\nformat = "json"\nfields = { audio = "file", text = "sentense" }'
    with pytest.raises(DataprepError, match="Did you mean sentence"):
        state(AUDIO | {"x.jsonl": '{"file": "a1", "sentence": "good day"}'}, layout)
    with pytest.raises(DataprepError, match="`records` find nothing in x"):
        state({}, layout + '\nrecords = "clips"')


def test_a_layout_for_no_file_is_named(state):
    with pytest.raises(DataprepError, match=r"No file fits layout 1 \(list.dat\)"):
        state(AUDIO | {"x/list.dat": ""}, TABLE)
    assert "No file fits layout 1 (list.dat)" in state({}, TABLE, 'files = "*"\nformat = "audio"').notes[0]


@pytest.mark.parametrize("path", sorted((ROOT / "dataprep/corpus/layouts").glob("*.toml")), ids=lambda path: path.stem)
def test_each_known_layout_could_be_stated(path):
    for table in tomllib.loads(path.read_text())["layout"]:
        table.pop("signature", None)
        if table.pop("partial", False) or table["format"] == "none":
            assert table.keys() <= set(Layout.__struct_fields__)
        else:
            assert stated_layouts([table])


def test_the_manual_has_each_key_and_format():
    page = (ROOT / "docs/layouts.md").read_text()
    assert [key for key in {*Layout.__struct_fields__, *FORMATS} - {"python"} if f"`{key}`" not in page] == []
    examples = re.findall(r"```toml\n(.*?)```", page, re.DOTALL)
    assert examples and all(stated_layouts(tomllib.loads(example)["layout"]) for example in examples)


@pytest.mark.parametrize(
    "keys",
    [
        {"format": "lines", "pattern": r"(?P<audio>\S+) (?P<speker>.*)"},
        {"format": "text", "extract": {"text": "(?P<speker>.*):"}},
        {"format": "audio", "files": "{speker}/*"},
        {"format": "audio", "path": "/(?P<speker>[^/]*)/"},
    ],
)
def test_a_misspelt_group_stops_the_run(read, keys):
    with pytest.raises(DataprepError, match=r"layout 1 .*'speker' is no field\. Did you mean speaker"):
        read(AUDIO, layout=[{"files": "*.seg"} | keys])


def test_the_keys_that_a_function_yields_are_checked(state, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    build(tmp_path, {"keyed.py": "def read(file):\n    yield {'audio': 'a1', file.read().decode(): 'good day'}\n"})
    layout = 'files = "*.odd"\nuse = "keyed:read"'
    with pytest.raises(DataprepError, match=r"keyed:read, 'txt' is no field\. Did you mean text"):
        state({"a1.wav": b"", "x.odd": "txt"}, layout)
    assert "No field is called sentence" in state({"x.odd": "sentence"}, layout).notes[0]
    corpus = state({"x.odd": "extra_txt"}, layout)
    assert (values(corpus, "extra"), corpus.notes) == ([({"txt": "good day"},)], [])
