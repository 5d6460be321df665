"""Turns and words: the same talk as each format and service writes it."""

import gzip
import io
import json
import random
import tarfile

import numpy as np
import pytest

from dataprep import DataprepError
from tests.corpus.damage import damaged

STEREO = np.zeros((80, 2))
TURNS = [(0.0, 1.0, "Good day.", 0), (1.0, 2.0, "So long", 1), (2.0, 3.0, "Come back!", 0)]


def words(turns):
    return [
        (start + n * (end - start) / len(parts), start + (n + 1) * (end - start) / len(parts), word, who)
        for start, end, text, who in turns
        for parts in [text.split()]
        for n, word in enumerate(parts)
    ]


def lines(form, rows):
    return "".join(
        form.format(s=s, e=e, d=e - s, t=t, w=w, ms=round(s * 1e3), me=round(e * 1e3)) + "\n" for s, e, t, w in rows
    )


def amazon_items(rows, **more):
    items = []
    for start, end, word, _ in rows:
        said = word.rstrip(".!")
        items.append({"start_time": str(start), "end_time": str(end), "alternatives": [{"content": said}]} | more)
        items += [{"type": "punctuation", "alternatives": [{"content": word[-1]}]} | more] * (said != word)
    return items


def google_words(rows, speakers=False):
    return [
        {"startTime": f"{s}s", "endTime": f"{e}s", "word": t} | {"speakerTag": (w + 1) * speakers}
        for s, e, t, w in rows
    ]


def deepgram_words(rows):
    return [{"start": s, "end": e, "word": t.lower(), "punctuated_word": t} for s, e, t, _ in rows]


def with_speakers(turns):
    """Each form, with its name for speaker 0 and for speaker 1."""
    each = words(turns)
    labels = [{"items": [{"start_time": str(s), "speaker_label": f"spk_{w}"}]} for s, _, _, w in each]
    diarized = [word | {"speaker": row[3]} for word, row in zip(deepgram_words(each), each, strict=True)]
    documents = {
        "amazon": ({"results": {"speaker_labels": {"segments": labels}, "items": amazon_items(each)}}, "spk_0 spk_1"),
        "amazon segments": (
            {
                "results": {
                    "audio_segments": [
                        {"start_time": s, "end_time": e, "transcript": t, "speaker_label": f"spk_{w}"}
                        for s, e, t, w in turns
                    ]
                }
            },
            "spk_0 spk_1",
        ),
        "assemblyai": (
            {
                "audio_url": "x",
                "utterances": [
                    {"start": s * 1000, "end": e * 1000, "text": t, "speaker": "AB"[w]} for s, e, t, w in turns
                ],
            },
            "A B",
        ),
        "azure": (
            {
                "durationInTicks": 1,
                "recognizedPhrases": [
                    {
                        "recognitionStatus": "Success",
                        "speaker": w + 1,
                        "offsetInTicks": s * 1e7,
                        "durationInTicks": (e - s) * 1e7,
                        "nBest": [{"display": t}],
                    }
                    for s, e, t, w in turns
                ],
            },
            "1 2",
        ),
        "azure fast": (
            {
                "combinedPhrases": [],
                "phrases": [
                    {
                        "speaker": w + 1,
                        "offsetMilliseconds": s * 1000,
                        "durationMilliseconds": (e - s) * 1000,
                        "text": t,
                    }
                    for s, e, t, w in turns
                ],
            },
            "1 2",
        ),
        "deepgram": ({"results": {"channels": [{"alternatives": [{"transcript": "all", "words": diarized}]}]}}, "0 1"),
        "elevenlabs": (
            {
                "text": "all",
                "words": [
                    {"text": text, "type": kind, "start": s, "end": e, "speaker_id": f"speaker_{w}"}
                    for s, e, t, w in each
                    for text, kind in [(t, "word"), (" ", "spacing")]
                ],
            },
            "speaker_0 speaker_1",
        ),
        "google": (
            {
                "results": [
                    {"alternatives": [{"transcript": "all", "words": google_words(each)}]},
                    {"alternatives": [{"words": google_words(each, speakers=True)}]},
                ]
            },
            "1 2",
        ),
        "rev": (
            {
                "monologues": [
                    {"speaker": w, "elements": [{"value": t, "ts": s, "end_ts": e}, {"value": " "}]}
                    for s, e, t, w in each
                ]
            },
            "0 1",
        ),
        "speechmatics": (
            {
                "format": "2.9",
                "results": [
                    {"start_time": s, "end_time": e, "alternatives": [{"content": t, "speaker": f"S{w + 1}"}]}
                    for s, e, t, w in each
                ],
            },
            "S1 S2",
        ),
    }
    forms = {name: ("talk.json", json.dumps(document), names) for name, (document, names) in documents.items()}
    zoom = "00:00:{s:06.3f} --> 00:00:{e:06.3f}\nkim’s_pad#{w}: {t}\n"
    return forms | {
        "ctm": ("all.ctm", ";; words\n" + lines("talk 1 {s} {d} {t} 0.9 lex s{w}", each), "s0 s1"),
        "chat": (
            "talk.cha",
            "@Begin\n@Comment:\tso\n\ton\n" + lines("*P{w}:\t{t}\n\t\x15{ms}_{me}\x15\n%com:\tnods", turns),
            "P0 P1",
        ),
        "zoom": ("talk.transcript.vtt", "WEBVTT\n\n" + lines(zoom, turns), "kim’s_pad#0 kim’s_pad#1"),
    }


def said(corpus, last="speaker"):
    clips = corpus.clips.values()
    return [(round(clip.start, 3), round(clip.end, 3), clip.text, getattr(clip, last)) for clip in clips]


@pytest.mark.parametrize("form", with_speakers(TURNS))
def test_written_turns_are_read_back(read, form):
    chance = random.Random(form)
    for turns in [TURNS, *(random_turns(chance) for _ in range(3))]:
        name, content, speakers = with_speakers(turns)[form]
        corpus = read({"talk.wav": 300 if form == "ctm" else STEREO, name: content})
        assert {clip.channel for clip in corpus.clips.values()} == {None}
        assert (said(corpus), corpus.reasons) == ([(s, e, t, speakers.split()[w]) for s, e, t, w in turns], [])


def random_turns(chance):
    times = sorted(chance.sample(range(20), 8))
    texts = (" ".join(chance.choices(["Well", "it's", "café", "日本", "7"], k=chance.choice([2, 4]))) for _ in times)
    return [(s / 2, e / 2, next(texts), n % 2) for n, (s, e) in enumerate(zip(times[::2], times[1::2], strict=True))]


@pytest.mark.parametrize("form", with_speakers(TURNS))
def test_damaged_files_give_sound_clips_or_a_message(read_once, form):
    chance = random.Random(form)
    name, content, _ = with_speakers(TURNS)[form]
    for _ in range(15):
        try:
            corpus = read_once({"talk.wav": b"", name: damaged(content, chance)})
        except DataprepError as error:
            assert name in str(error)
        else:
            assert all(clip.end is None or 0 <= (clip.start or 0) <= clip.end for clip in corpus.clips.values())


SIDES = [words(turn for turn in TURNS if turn[3] == side) for side in (0, 1)]


@pytest.mark.parametrize(
    "results",
    [
        {
            "channel_labels": {
                "channels": [{"channel_label": f"ch_{n}", "items": amazon_items(side)} for n, side in enumerate(SIDES)]
            }
        },
        [{"channelTag": n + 1, "alternatives": [{"words": google_words(side)}]} for n, side in enumerate(SIDES)],
        {"channels": [{"alternatives": [{"transcript": "all", "words": deepgram_words(side)}]} for side in SIDES]},
    ],
    ids=["amazon", "google", "deepgram"],
)
def test_each_channel_has_its_own_turns(read, results):
    document = {"metadata": {"channels": 2}, "results": results}
    assert said(read({"talk.wav": STEREO, "talk.json": json.dumps(document)}), "channel") == TURNS


def test_words_are_cut_at_sentences_and_pauses_and_before_they_grow_too_long(read):
    spoken = [(0, 1, "Dr.", 0), (1, 2, "Paz.", 0), (2, 3, "so", 0), (4, 5, "then", 0)]
    spoken += [(second, second + 1, "on", 0) for second in range(5, 40)]
    corpus = read({"talk.wav": 300, "talk.ctm": lines("utt 1 {s} {d} {t}", spoken)})
    assert [clip[:2] for clip in said(corpus)] == [(0, 2), (2, 3), (4, 34), (34, 40)]


RTTM = "SPKR-INFO talk 1 <NA> <NA> <NA> unknown s0 <NA>\n" + lines(
    "SPEAKER talk 1 {s} {d} <NA> <NA> s{w} <NA> <NA>", TURNS
)


def test_rttm_gives_clips_by_speaker_and_never_displaces_a_text(read):
    corpus = read({"talk.wav": STEREO, "turns/all.rttm": RTTM})
    assert (said(corpus), corpus.reasons) == ([(s, e, None, f"s{w}") for s, e, _, w in TURNS], [])
    assert read({"talk.txt": "good day"}).texts == {"talk.wav": "good day"}


def test_each_of_amis_speakers_has_a_file(read):
    form = '<w starttime="{s}" endtime="{e}">{t}</w><vocalsound starttime="{e}" endtime="{e}"/>'
    files = {f"words/M1.{'AB'[n]}.words.xml": f"<root>{lines(form, side)}</root>" for n, side in enumerate(SIDES)}
    corpus = read({"M1/M1.Mix-Headset.wav": b""} | files)
    assert said(corpus) == [(s, e, t, "M1-" + "AB"[w]) for s, e, t, w in TURNS]


def test_youtubes_captions_end_where_the_next_begins(read):
    events = [{"tStartMs": 0, "dDurationMs": 9000}]
    for start, end, text, _ in TURNS:
        parts = [{"utf8": part} for part in text.partition(" ")]
        events.append({"tStartMs": start * 1000, "dDurationMs": min(2, 3 - start) * 1000, "segs": parts})
        events.append({"tStartMs": end * 1000 - 10, "aAppend": 1, "segs": [{"utf8": "\n"}]})
    corpus = read({"talk.wav": b"", "talk.en.json3": json.dumps({"events": events})})
    assert (said(corpus, "language"), corpus.reasons) == ([(*turn[:3], "en") for turn in TURNS], [])


def test_chats_codes_are_not_spoken(read):
    chat = "*CHI:\t&-um <I want> [/] I wan(t) (.) ice+cream@c &=laughs [= x] +... \x150_900\x15\n"
    corpus = read({"a.wav": b"", "a.cha": chat + "*MOT:\tno xxx . \x15900_1900\x15\n*MOT:\tnot timed .\n"})
    assert [clip.text for clip in corpus.clips.values()] == ["um I want I wan ice cream."]
    assert corpus.reasons == ["bad_span", "excluded"]


def test_shar_stores_each_cut_under_its_id(read):
    recording = {"id": "long", "sources": [{"type": "shar", "channels": [0], "source": ""}]}
    supervisions = [
        {"id": f"s{s}", "start": s, "duration": e - s, "text": t, "speaker": f"s{w}"} for s, e, t, w in TURNS
    ]
    cut = {"id": "c0", "start": 0, "channel": 0, "supervisions": supervisions, "recording": recording}
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in {"c0.flac": b"x", "c0.json": json.dumps(recording).encode()}.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    corpus = read(
        {"recording.000000.tar": packed.getvalue(), "cuts.000000.jsonl.gz": gzip.compress(json.dumps(cut).encode())}
    )
    assert said(corpus) == [(s, e, t, f"s{w}") for s, e, t, w in TURNS]
    assert corpus.notes == []


def test_turns_do_not_rename_or_cut_what_the_corpus_describes(read):
    rttm = "".join(f"SPEAKER {name} 1 0.1 0.5 <NA> <NA> speech <NA> <NA>\n" for name in ("84-12-0000", "u0"))
    corpus = read({"84/84-12-0000.wav": b"", "u0.wav": b"", "list.csv": "file,label\nu0,oboe", "vad.rttm": rttm})
    assert [(clip.start, clip.speaker) for clip in corpus.clips.values()] == [(None, "84"), (None, None)]


def test_a_cue_takes_only_a_speaker_who_has_most_of_it(read):
    turns = [(0, 0.7, "", 0), (0.7, 0.8, "", 1), (0.8, 3, "", 0), (3, 4, "", 1)]
    rttm = lines("SPEAKER talk 1 {s} {d} <NA> <NA> s{w} <NA> <NA>", turns)
    corpus = read({"talk.wav": b"", "talk.rttm": rttm, "talk.txt": "0.0\t1.5\tgood day\n2.0\t4.0\tso long"})
    assert [clip.speaker for clip in corpus.clips.values()] == ["s0", None]


def test_a_speaker_is_no_name_of_a_file(read):
    files = {
        f"{name}.json": json.dumps({"segments": [{"start": 0, "end": 1, "speaker": "A", "text": f"{name} day"}]})
        for name in "ab"
    }
    assert read({"a.wav": b"", "b.wav": b""} | files).texts == {"a.wav": "a day", "b.wav": "b day"}


def test_the_sides_of_a_call_stay_apart(read):
    google = [{"channelTag": n % 2 + 1, "alternatives": [{"transcript": text}]} for n, text in enumerate("xyz")]
    clips = read({"talk.wav": STEREO, "talk.json": json.dumps({"results": google})}).clips.values()
    assert [(clip.channel, clip.text) for clip in clips] == [(0, "x z"), (1, "y")]
    sides = [{"alternatives": [{"words": [word | {"speaker": 0} for word in deepgram_words(side)]}]} for side in SIDES]
    clips = read({"talk.json": json.dumps({"results": {"channels": sides}})}).clips.values()
    assert [clip.speaker for clip in clips] == ["0-0", "1-0", "0-0"]


def test_zooms_name_is_taken_only_where_each_cue_has_one(read):
    turns = [(0, 1, "Listen to this: bring a coat", 0), (1, 2, "so long", 0)]
    content = "WEBVTT\n\n" + lines("00:00:{s:06.3f} --> 00:00:{e:06.3f}\n{t}\n", turns)
    assert said(read({"a.wav": b"", "a.transcript.vtt": content})) == [(*turn[:3], None) for turn in turns]


def test_a_cue_that_two_turns_share_is_marked(read):
    rttm = lines("SPEAKER talk 1 {s} {d} <NA> <NA> s{w} <NA> <NA>", [(0, 1.2, "", 0), (1.2, 4, "", 1)])
    corpus = read({"talk.wav": b"", "talk.rttm": rttm, "talk.txt": "0.0\t2.0\tgood day\n2.5\t4.0\tso long"})
    assert [(clip.speaker, clip.warnings) for clip in corpus.clips.values()] == [
        ("s0", ("overlapping_speech",)),
        ("s1", ()),
    ]


def test_words_are_cut_at_the_turns_of_another_file(read):
    turns = [(start, end, text.rstrip(".!"), who) for start, end, text, who in TURNS]
    corpus = read({"talk.wav": 300, "talk.rttm": RTTM, "talk.ctm": lines("talk 1 {s} {d} {t}", words(turns))})
    assert said(corpus) == [(s, e, t, f"s{w}") for s, e, t, w in turns]
    assert "not used" not in str(corpus.transcripts)


@pytest.mark.parametrize(
    ("name", "content"),
    [("all.rttm", RTTM), ("all.ctm", lines("talk 1 {s} {d} {t}", words(TURNS)))],
    ids=["turns", "words"],
)
def test_turns_and_words_that_lose_say_so(read, name, content):
    corpus = read({"talk.wav": 300, "talk.txt": "Good day to you.", name: content})
    assert ["not used for 1 recording" in line for line in corpus.transcripts] == [False, True]


def test_of_a_ctms_alternatives_the_first_stays(read):
    ctm = "a 1 0 1 so\n"
    for start, first in [(1, "um"), (2, "@")]:
        ctm += f"a 1 * * <ALT_BEGIN>\na 1 {start} 1 {first}\na 1 * * <ALT>\na 1 {start} 1 uh\na 1 * * <ALT_END>\n"
    corpus = read({"a.wav": 300, "a.ctm": ctm + "a 1 2 1 long\nnonsense"})
    assert (said(corpus), corpus.reasons) == ([(0, 3, "so um long", None)], ["unreadable_transcript"])
    assert "line 13 " in corpus.rejections[0].detail


@pytest.mark.parametrize("form", ["deepgram", "elevenlabs"])
def test_turns_are_found_after_the_text_of_a_long_recording(read, form):
    name, content, speakers = with_speakers(TURNS)[form]
    content = '{"language_probability": 1, ' + content[1:].replace('"all"', json.dumps("so long " * 9000))
    assert said(read({"talk.wav": STEREO, name: content})) == [(s, e, t, speakers.split()[w]) for s, e, t, w in TURNS]


def elevenlabs_channel(number):
    spoken = [{"text": t, "type": "word", "start": s, "end": e} for s, e, t, _ in SIDES[number]]
    return {"language_probability": 1, "text": "all", "words": spoken, "channel_index": number}


def speechmatics(*channels, **config):
    results = [
        {"start_time": s, "end_time": e, "channel": channels[w], "alternatives": [{"content": t, "speaker": "UU"}]}
        for s, e, t, w in words(TURNS)
    ]
    return {"format": "2.9", "metadata": {"transcription_config": config}, "results": results}


@pytest.mark.parametrize(
    "document",
    [
        {"transcripts": [elevenlabs_channel(0), elevenlabs_channel(1)]},
        speechmatics("channel_1", "channel_2"),
        speechmatics("Caller", "Agent", channel_diarization_labels=["Caller", "Agent"]),
    ],
)
def test_channels_by_number_and_by_name(read, document):
    assert said(read({"talk.wav": STEREO, "talk.json": json.dumps(document)}), "channel") == TURNS


def test_a_mark_that_opens_a_sentence_joins_its_first_word(read):
    ctm = lines("a 1 {s} {d} {t}", words([(0, 1, "Hola . ¿ Qué ?", 0)]))
    assert [clip.text for clip in read({"a.wav": 300, "a.ctm": ctm}).clips.values()] == ["Hola.", "¿Qué?"]
