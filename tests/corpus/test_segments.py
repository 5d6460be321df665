"""Segments in JSON and in what recognisers write, and the units of their times."""

import json

import pytest

from dataprep import DataprepError

SPOKEN = [{"start": 0.1, "end": 0.4, "text": "hello there"}, {"start": 0.5, "end": 0.9, "text": "good day"}]
WORD_TIMES = [{"word": "hello", "start": 0.1, "end": 0.2}, {"word": "there", "start": 0.2, "end": 0.4}]


def spans(corpus):
    return [{"start": clip.start, "end": clip.end, "text": clip.text} for clip in corpus.clips.values()]


@pytest.mark.parametrize(
    ("name", "document"),
    [
        ("list.json", [{"id": "a", "duration": 9, "segments": SPOKEN}]),
        ("list.json", {"audios": [{"path": "a.opus", "title": "A long talk of ours", "segments": SPOKEN}]}),
        ("list.json", {"a.wav": {"utterances": SPOKEN}}),
        ("list.json", {"a.wav": SPOKEN}),
        ("list.json", {"a": SPOKEN[:1], "A": SPOKEN[1:]}),
        ("a.json", {"segments": SPOKEN, "word_segments": WORD_TIMES}),
    ],
)
def test_segments_nested_in_json(read, name, document):
    corpus = read({"a.wav": 300, name: json.dumps(document)})
    assert (spans(corpus), corpus.reasons) == (SPOKEN, [])


def test_a_segments_speaker_wins_over_its_recordings(read):
    record = {"file": "a.wav", "speaker": "host", "lang": "en", "parts": [SPOKEN[0] | {"speaker": "guest"}]}
    (clip,) = read({"a.wav": 300, "list.json": json.dumps([record])}).clips.values()
    assert (clip.speaker, clip.language) == ("guest", "en")


@pytest.mark.parametrize("column", ["words", "details"])
def test_nested_json_is_never_taken_for_text(read, column):
    records = [{"file": "a.wav", column: [{"label": "a dog barks"}]}]
    assert read({"a.wav": 300, "list.json": json.dumps(records)}).texts == {"a.wav": None}


WHISPER = {
    "a.json": json.dumps({"text": "hello there good day", "segments": SPOKEN}),
    "a.tsv": "start\tend\ttext\n100\t400\thello there\n500\t900\tgood day\n",
    "a.txt": "[00:00.100 --> 00:00.400]  hello there\n[0.50s -> 0.90s] good day\n",
    "a.wav.json": json.dumps(
        {
            "transcription": [
                {"timestamps": {"from": "00:00:00,100", "to": "00:00:00,400"}, "text": "hello there"},
                {"timestamps": {"from": "00:00:00,500", "to": "00:00:00,900"}, "text": "good day"},
            ]
        }
    ),
}


@pytest.mark.parametrize("names", [*([name] for name in WHISPER), list(WHISPER)])
def test_what_recognisers_write_beside_a_recording(read, names):
    corpus = read({"a.wav": 300} | {name: WHISPER[name] for name in names})
    assert (spans(corpus), corpus.reasons) == (SPOKEN, [])


def test_two_timings_of_one_recording_do_not_add_up(read):
    corpus = read({"a.wav": 300, "a.json": WHISPER["a.json"], "a.tsv": WHISPER["a.tsv"].replace("00\t", "10\t")})
    assert (spans(corpus), corpus.reasons) == (SPOKEN, [])


def test_a_documents_own_text_wins_over_parts_without_times(read):
    document = {"text": "hello there good day", "chunks": [{"text": "hello there"}, {"text": "good day"}]}
    corpus = read({"a.wav": 300, "a.json": json.dumps(document)})
    assert (corpus.texts, corpus.reasons) == ({"a.wav": document["text"]}, [])


def timed_table(header, per_second):
    rows = (f"a.wav,{row['start'] * per_second:.10g},{row['end'] * per_second:.10g},{row['text']}" for row in SPOKEN)
    return {"a.wav": 300, "list.csv": "\n".join([f"file,{header},text", *rows])}


@pytest.mark.parametrize(("header", "per_second"), [("start (min),end (min)", 1 / 60), ("start_us,end_us", 1e6)])
def test_a_unit_in_the_header_holds(read, header, per_second):
    assert spans(read(timed_table(header, per_second), transcripts__units_per_second=7)) == SPOKEN


@pytest.mark.parametrize(
    ("header", "per_second"), [("start_frame,end_frame", 100), ("start,end", 1000), ("from,to", 16000)]
)
def test_times_that_are_no_seconds_need_their_unit(read, header, per_second):
    with pytest.raises(DataprepError, match=r"list\.csv.*\n.*units_per_second"):
        read(timed_table(header, per_second))
    assert spans(read({}, transcripts__units_per_second=per_second)) == SPOKEN


def test_milliseconds_that_a_spreadsheet_rewrote_and_quoted(read):
    table = '"start"\t"end"\t"text"\n"100.0"\t"400.0"\t"hello there"\n"5e2"\t"9e2"\t"good day"\n'
    assert spans(read({"a.wav": 300, "a.tsv": table})) == SPOKEN


def test_only_a_first_segment_may_lack_its_start(read):
    corpus = read({"a.wav": 300, "list.csv": "file,start,end,text\na.wav,,0.4,hello there\na.wav,,0.9,good day\n"})
    assert (spans(corpus), corpus.reasons) == ([SPOKEN[0] | {"start": 0}], ["bad_span"])
