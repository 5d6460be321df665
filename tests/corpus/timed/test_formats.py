"""The same three utterances in every timed format, however the file was saved."""

import gzip
import json
import random

import numpy as np
import pandas as pd
import pytest

from dataprep import DataprepError
from tests.corpus.damage import damaged

SAID = [(0.0, 1.5, "well, the café is shut", "ana"), (1.5, 2.25, "7", "bo"), (3.0, 4.0, 'say "when" now', "ana")]


def lines(form, said=SAID):
    def fields(number, start, end, text, speaker):
        times = {
            "start": start,
            "end": end,
            "length": end - start,
            "ms": round(start * 1000),
            "end_ms": round(end * 1000),
        }
        return times | {"n": number, "text": text, "quoted": '"' + text.replace('"', '""') + '"', "who": speaker}

    return "".join(form.format(**fields(number, *cue)) + "\n" for number, cue in enumerate(said, start=1))


def textgrid(tiers, long=True):
    def value(key, content):
        content = '"' + content.replace('"', '""') + '"' if isinstance(content, str) else content
        return f"    {key} = {content} \n" if long else f"{content}\n"

    text = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n' + value("xmin", 0) + value("xmax", 4)
    text += ("tiers? <exists> \n" if long else "<exists>\n") + value("size", len(tiers))
    for name, intervals in tiers.items():
        text += "item [1]:\n" * long + value("class", "IntervalTier") + value("name", name)
        text += value("xmin", 0) + value("xmax", 4) + value("intervals: size", len(intervals))
        for start, end, label, *_ in intervals:
            text += "intervals [1]:\n" * long + value("xmin", start) + value("xmax", end) + value("text", label)
    return text


WORDS = [(0, 0.2, ""), (0.2, 0.5, "well"), (0.5, 0.7, "sp"), (0.7, 1.5, "then")]
PHONES = [(0.2, 0.3, "W"), (0.3, 0.4, "EH1"), (0.4, 0.5, "L")]
TIERS = {
    "ana - words": WORDS,
    "ana - phones": PHONES,
    "ana": [SAID[0], (1.5, 3, ""), SAID[2]],
    "bo": [SAID[1]],
    "translation": [(0, 1.5, "le café est fermé")],
}
EAF = (
    '<?xml version="1.0" encoding="UTF-8"?>\n<ANNOTATION_DOCUMENT><TIME_ORDER>'
    + lines('<TIME_SLOT TIME_SLOT_ID="s{n}" TIME_VALUE="{ms}"/><TIME_SLOT TIME_SLOT_ID="e{n}" TIME_VALUE="{end_ms}"/>')
    + "</TIME_ORDER>"
    + lines(
        '<TIER TIER_ID="ref@{who}"><ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a{n}" TIME_SLOT_REF1="s{n}" '
        'TIME_SLOT_REF2="e{n}"><ANNOTATION_VALUE>talk.{n}</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION></TIER>'
        '<TIER TIER_ID="tx@{who}" PARENT_REF="ref@{who}"><ANNOTATION><REF_ANNOTATION ANNOTATION_ID="b{n}" '
        'ANNOTATION_REF="a{n}"><ANNOTATION_VALUE>{text}</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION></TIER>'
    )
    + "</ANNOTATION_DOCUMENT>"
)
ROWS = [{"start": start, "end": end, "text": text, "speaker": who} for start, end, text, who in SAID]
RECORDING = {"id": "r1", "sources": [{"type": "file", "channels": [0], "source": "/old/talk.wav"}]}
SUPERVISIONS = [
    {
        "id": f"s{start}",
        "recording_id": "r1",
        "start": start,
        "duration": end - start,
        "channel": 0,
        "text": text,
        "speaker": who,
    }
    for start, end, text, who in SAID
]
CUTS = [
    {"id": "c", "start": row["start"], "recording": RECORDING, "supervisions": [row | {"start": 0}]}
    for row in SUPERVISIONS
]
RESULTS = [
    {"id": f"r{start}", "from_name": name, "value": {"start": start, "end": end, "channel": 0} | value}
    for start, end, text, who in SAID
    for name, value in [("speakers", {"labels": [who]}), ("transcription", {"text": [text]})]
]


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


WITH_SPEAKERS = {
    "long.TextGrid": textgrid(TIERS),
    "short.TextGrid": textgrid(TIERS, long=False),
    "elan.eaf": EAF,
    "nist.stm": ";; a comment\n" + lines("talk 1 {who} {start} {end} <o,f0,male> {text}"),
    "elan.txt": lines(
        "tx\t{who}\t00:00:0{start:.3f}\t{start}\t00:00:0{end:.3f}\t{end}\t00:00:0{length:.3f}\t{length}\t{text}"
    ),
    "elan without participants.txt": lines("{who}\t\t{start}\t{end}\t{text}"),
    "elan columns.txt": "Exported today\nBegin Time - ss.msec\tEnd Time - ss.msec\tana\tbo\n"
    + lines("{start}\t{end}\t{text}\t", SAID[::2])
    + lines("{start}\t{end}\t\t{text}", SAID[1:2]),
    "speaker first.txt": lines("{who} {start} {end} {text}"),
    "speaker after.txt": lines("{start}\t{end}\t{who}\t{text}"),
    "header.txt": "start\tend\tspeaker\ttext\n" + lines("{start}\t{end}\t{who}\t{text}"),
    "onsets.csv": "who,onset,offset,text\n" + lines("{who},{start},{end},{quoted}"),
    "aegisub.ass": "[Events]\n"
    + lines("Dialogue: 0,0:00:0{start:.2f},0:00:0{end:.2f},Default,{who},0,0,0,,{{\\i1}}{text}"),
    "whisperx.json": json.dumps({"segments": ROWS}),
    "deepgram.json": json.dumps({"results": {"channels": [], "utterances": ROWS}}),
    "cuts.jsonl": json_lines(CUTS),
    "label studio.json": json.dumps(
        [{"data": {"audio": "/data/upload/3/0a1b2c3d-talk.wav"}, "annotations": [{"result": RESULTS}]}]
    ),
}
WITHOUT_SPEAKERS = {
    "audacity.txt": lines("{start:.6f}\t{end:.6f}\t{text}\n\\\t100.0\t900.0") + "4.5\t4.5\t\n",
    "decimal commas.txt": lines("{start:.2f};{end:.2f};{text}").replace(".", ","),
    "text first.txt": lines("{text}\t{start}\t{end}"),
    "broken lines.txt": lines("{start};{end};{quoted}").replace("café is", "café\nis"),
    "commas.txt": lines("{start},{end},{text}"),
    "spaces.lab": lines("{start} {end} {text}"),
    "pipes.txt": lines("{n}|{start}|{end}|{text}"),
    "brackets.txt": lines("[{start:.2f} - {end:.2f}] {text}"),
    "dashes.txt": lines("0:0{start} - 0:0{end}: {text}"),
    "subtitles.txt": lines("{n}\n00:00:0{start:.3f} --> 00:00:0{end:.3f}\n{text}\n"),
    "youtube.sbv": lines("0:00:0{start:.3f},0:00:0{end:.3f}\n{text}\n"),
    "aeneas.csv": lines("f00000{n},{start:.3f},{end:.3f},{quoted}"),
    "aeneas.tsv": lines("{start:.3f}\t{end:.3f}\t{text}"),
    "whisper.cpp.csv": "start,end,text\n" + lines("{ms},{end_ms},{quoted}"),
    "early whisper.cpp.csv": lines('{ms}, {end_ms}, "{text}"'),
    "transformers.json": json.dumps(
        {"text": "all", "chunks": [{"timestamp": cue[:2], "text": cue[2]} for cue in SAID]}
    ),
    "label studio short.json": json.dumps(
        [
            {
                "audio": "talk.wav",
                "annotator": 1,
                "annotation_id": 1,
                "labels": ROWS,
                "transcription": [cue[2] for cue in SAID],
            }
        ]
    ),
}
WITHOUT_SPEAKERS["aeneas.json"] = json.dumps(
    {"fragments": [{"begin": str(start), "end": str(end), "lines": [text]} for start, end, text, _ in SAID]}
)
WITHOUT_SPEAKERS["label studio.csv"] = pd.DataFrame(
    [
        {
            "annotation_id": 1,
            "annotator": 1,
            "audio": "talk.wav",
            "labels": json.dumps(ROWS),
            "transcription": json.dumps([cue[2] for cue in SAID]),
        }
    ]
).to_csv(index=False, lineterminator="\n")
FORMS = WITH_SPEAKERS | WITHOUT_SPEAKERS


def cues(corpus):
    return [(clip.start, clip.end, clip.text, clip.speaker) for clip in corpus.clips.values()]


@pytest.mark.parametrize("form", FORMS)
def test_timed_text_as_people_save_it(read, form):
    name = "talk." + form.rpartition(".")[2]
    expected = SAID if form in WITH_SPEAKERS else [(*cue[:3], None) for cue in SAID]
    for line_end, encoding in [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r", "utf-16")]:
        corpus = read({"talk.wav": 300, name: FORMS[form].replace("\n", line_end).encode(encoding)})
        assert (cues(corpus), corpus.reasons) == (expected, [])
        assert not any(clip.warnings or clip.channel for clip in corpus.clips.values())


@pytest.mark.parametrize("form", ["long.TextGrid", "whisperx.json", "nist.stm"])
def test_timed_text_in_a_sibling_folder(read, form):
    assert cues(read({"wav/talk.wav": 300, "out/talk." + form.rpartition(".")[2]: FORMS[form]})) == SAID


def test_lhotses_gzipped_supervisions_find_their_file_through_its_recordings(read):
    manifests = {"x_supervisions_dev": SUPERVISIONS, "x_recordings_dev": [RECORDING], "x_supervisions_test": []}
    files = {f"{name}.jsonl.gz": gzip.compress(json_lines(rows).encode()) for name, rows in manifests.items()}
    corpus = read({"talk.wav": 300} | files)
    assert (cues(corpus), corpus.reasons) == (SAID, [])
    assert {(clip.split, clip.clock) for clip in corpus.clips.values()} == {("dev", "samples")}


@pytest.mark.parametrize(
    "results",
    [
        {"transcripts": [{"transcript": "good day"}], "items": [{"start_time": "0.1", "alternatives": []}]},
        {"channels": [{"alternatives": [{"transcript": "good day"}, {"transcript": "could they"}]}]},
        [{"alternatives": [{"transcript": "good"}]}, {"alternatives": [{"transcript": " day"}]}],
    ],
)
def test_the_answers_of_speech_services(read, results):
    (clip,) = read({"a.wav": np.zeros((80, 2)), "a.json": json.dumps({"results": results})}).clips.values()
    assert (clip.text, clip.start, clip.channel) == ("good day", None, None)


@pytest.mark.parametrize(
    "form", ["long.TextGrid", "short.TextGrid", "nist.stm", "elan.txt", "commas.txt", "brackets.txt"]
)
def test_a_malformed_cue_costs_that_cue_alone(read, form):
    content = FORMS[form].replace("2.25", "2.x5")
    corpus = read({"talk.wav": 300, "talk." + form.rpartition(".")[2]: content})
    assert ([cue[:3] for cue in cues(corpus)], corpus.reasons) == ([cue[:3] for cue in SAID[::2]], ["bad_span"])
    line = content[: content.index("2.x5")].count("\n") + 1 + form.endswith("TextGrid")
    assert f"line {line} of talk." in corpus.rejections[0].detail


def test_aligned_words_serve_only_where_there_is_no_transcript(read):
    files = {"a.wav": 300, "a.TextGrid": textgrid({"words": WORDS, "phones": PHONES})}
    assert cues(read(files)) == [(0.2, 1.5, "well then", None)]
    corpus = read({"a.lab": "Well, and then?"})
    assert (cues(corpus), corpus.reasons) == ([(None, None, "Well, and then?", None)], [])


def test_a_recognisers_words_are_no_clips(read):
    words = [{"word": "good", "start": 0.1, "end": 0.4}, {"word": "day", "start": 0.4, "end": 0.9}]
    corpus = read({"a.wav": 300, "a.json": json.dumps({"result": words, "text": "good day"})})
    assert cues(corpus) == [(None, None, "good day", None)]


def test_a_broken_line_of_json_is_never_a_transcript(read):
    corpus = read({"a.wav": 300, "a.jsonl": '{"text": "good day"}\nexported today'})
    assert (corpus.texts, corpus.reasons) == ({"a.wav": "good day"}, ["unreadable_transcript"])


@pytest.mark.parametrize("name", ["a.txt", "pitch/a.csv"])
@pytest.mark.parametrize("separator", ",\t")
def test_measurements_over_time_are_no_cues(read, name, separator):
    content = "0.01,220.5,0.9\n0.02,221.5,0.8\n0.03,219.5,0.9\n".replace(",", separator)
    assert cues(read({"a.wav": 300, name: content})) == [(None, None, None, None)]


def test_labelled_segments_do_not_displace_a_transcript(read):
    files = {"a.wav": 300, "a.csv": "start,end,label\n0.0,0.5,oboe\n0.5,1.0,tuba"}
    assert [(clip.start, clip.label) for clip in read(files).clips.values()] == [(0, "oboe"), (0.5, "tuba")]
    assert cues(read({"a.txt": "good day"})) == [(None, None, "good day", None)]


def test_commands_that_were_labelled_one_by_one_stay_apart(read):
    said = [(0, 0.4, "up", None), (1, 1.3, "no", None), (2, 2.4, "go", None), (3, 3.4, "8", None)]
    assert cues(read({"a.wav": 300, "a.txt": lines("{start}\t{end}\t{text}", said)})) == said


def test_stm_serves_several_recordings_and_leaves_out_its_gaps(read):
    stm = "a 1 kim 0 1 so(2) <sil> long\na 1 gap 1 2 ignore_time_segment_in_scoring\n"
    stm += "b 1 bo 0 1 <unk> yes\nc 1 bo 0 1 lost\n"
    corpus = read({"sph/a.wav": 300, "sph/b.wav": 300, "all.stm": stm})
    assert corpus.texts == {"sph/a.wav": "so long", "sph/b.wav": "<unk> yes"}
    assert corpus.reasons == ["excluded", "missing_audio"]


def test_written_labels_and_textgrids_are_read_back(read_once):
    chance = random.Random(0)
    for _ in range(60):
        ends = sorted(chance.sample(range(1, 4000), 8))
        words = ["12", "it's", "a,b", "so,", '"', "3.5", "日本", "x;", "to"]
        said = [
            (start / 4, end / 4, "we " + " ".join(chance.choices(words, k=chance.randint(1, 4))) + " go", None)
            for start, end in zip(ends[::2], ends[1::2], strict=True)
        ]
        separator = chance.choice("\t|;, ")
        content = lines(separator.join(["{start}", "{end}", "{quoted}" if separator in ",;" else "{text}"]), said)
        assert cues(read_once({"a.wav": b"", "a.txt": content})) == said, content
        content = textgrid({"text": said}, long=chance.random() < 0.5)
        assert cues(read_once({"a.txt": content})) == said, content


@pytest.mark.parametrize("form", FORMS)
def test_damaged_files_give_sound_clips_or_a_message(read_once, form):
    chance = random.Random(form)
    name = "talk." + form.rpartition(".")[2]
    for _ in range(8):
        try:
            corpus = read_once({"talk.wav": b"", name: damaged(FORMS[form], chance)})
        except DataprepError as error:
            assert name in str(error)
        else:
            assert all(clip.end is None or 0 <= (clip.start or 0) <= clip.end for clip in corpus.clips.values())


@pytest.mark.parametrize("separator", "\t ,")
@pytest.mark.parametrize("said", [SAID, SAID[::2]], ids=["three", "two"])
def test_a_second_time_that_cannot_be_the_end_is_the_duration(read, said, separator):
    corpus = read({"a.wav": 300, "a.txt": lines(separator.join(["{start}", "{length}", "{text}"]), said)})
    assert (cues(corpus), corpus.reasons) == ([(*cue[:3], None) for cue in said], [])


def test_labels_that_mark_points_have_no_duration(read):
    assert cues(read({"a.wav": 300, "a.txt": "0.5\t0.5\tgood day\n2.5\t2.5\tso long"}))[0][:2] == (None, None)


def test_lhotses_custom_fields_keep_those_of_our_own_export(read):
    supervision = SUPERVISIONS[0] | {"custom": {"extra": {"mood": "glad"}}}
    corpus = read({"talk.wav": 300, "cuts.jsonl": json_lines([CUTS[0] | {"supervisions": [supervision]}])})
    assert corpus.clips["s0.0"].extra["mood"] == "glad"


def test_festivals_labels_have_only_their_ends(read):
    corpus = read({"a.wav": 300, "a.lab": "separator ;\nnfields 1\n#\n0.2 26 pau\n0.5 26 good\n0.9 26 day\n"})
    assert (cues(corpus), corpus.reasons) == ([(0.2, 0.9, "good day", None)], [])
