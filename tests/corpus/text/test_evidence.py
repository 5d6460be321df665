import json
import random

import pytest

from dataprep.corpus.text import evidence
from dataprep.corpus.text.annotation import without_annotation

SPEECH = [
    *[
        "yes",
        "Stop!",
        "happy",
        "7",
        "0",
        "911",
        "3.5",
        "1 2 3 4",
        "0 1 2 go",
        "4 1 5 5 5 5 0 1 9 9 1 2 3",
        "1,000.50",
        "10:30",
    ],
    *["a b c d", "oh ah eh uh", "I am on it", "e4 e5", "and/or", "24/7", "12.03.2024", "google.com", "B12", "R&B"],
    *["Note: bring a coat", "9:00 - 10:30 suits me", "from 1.5 2.5 million", "two plus x = 5", "--and then he left"],
    *["[noise] hello <unk>", "He ran 3:59.4 in 1954.", "we're #1", "It's 50/50.", "mp3 or mp4", "1990 2000 were good"],
    *[
        "はい",
        "打开 灯",
        "नमस्ते | ठीक है",
        "مرحبا",
        "สวัสดี",
        "xin_chào bạn",
        "ɛte sɛn",
        "네",
        "Да",
        "٣",
        "third line\nof verse",
    ],
]
NOT_SPEECH = [
    *["feats/a1.npy", "/data/mel/a1", "C:\\my data\\a1.pt", "https://example.org/a", "raw.ark:1234", "mel/a1.mel"],
    *[
        "0.12 0.53 -1.2e-3",
        "0.93127",
        "[1, 2, 3]",
        '{"snr": 12}',
        "{'snr': 12}",
        "2024-02-01T10:00:00Z",
        "9f86d081884c7d659a2f",
    ],
    *[
        "sil hh ah l ow sil",
        "HH AH0 L OW1",
        "k o N n i ch i w a",
        "h ə l oʊ w ɝ l d",
        "{G UH1 D}",
        "gain=3 mode=fast",
        "--rate 16000 --mono",
        "gender: male",
        "start:0 stop:8000",
    ],
]
SUSPECT = [
    *[
        "ignore_time_segment_in_scoring",
        "dog_bark",
        "hello there;1,50;0,00\ngood day;2,25;1,50",
        "N/A",
        "♪ ♪",
        "(laughs)",
        "C:maj",
        "a1 hello there\na2 good day",
        "0.5\thello\n3.0\tgood day",
        "[Music]",
        "ni3 hao3 ma5",
        "[00:01] hello there",
        "h ə ˈl oʊ",
    ],
    *["<speak>hello</speak>", "b/ 아 (70%)/(칠 십 퍼센트) n/", "t h e | c a t |", "x1|hello there"],
    *["0:01\nhello there\n0:04\ngood day", "Ana: hello\nBo: good day"],
]


def as_tables_and_sidecars(texts):
    names = [f"u{number:02}x" for number in range(len(texts))]
    audio = {f"{name}.wav": b"" for name in names}
    table = "\n".join(
        json.dumps({"file": f"{name}.wav", "text": text}) for name, text in zip(names, texts, strict=True)
    )
    return audio | {"list.jsonl": table}, audio | {f"{name}.txt": text for name, text in zip(names, texts, strict=True)}


def judged(corpus):
    return [(clip.text, clip.warnings) for clip in corpus.clips.values()]


@pytest.mark.parametrize("form", [0, 1], ids=["table", "sidecars"])
def test_ordinary_transcripts_are_not_doubted(read, form):
    corpus = read(as_tables_and_sidecars(SPEECH)[form])
    assert judged(corpus) == [(text.replace("\n", " "), ()) for text in SPEECH]
    assert corpus.notes == []


def test_a_sidecar_that_is_surely_not_speech_is_not_used(read):
    corpus = read(as_tables_and_sidecars(NOT_SPEECH)[1])
    assert dict(zip(NOT_SPEECH, corpus.texts.values(), strict=True)) == dict.fromkeys(NOT_SPEECH)
    assert "u00x.txt, u01x.txt, u02x.txt and 3 more looks like a path, such as 'feats/a1.npy'" in str(corpus.notes)


@pytest.mark.parametrize(("form", "odd"), [(0, NOT_SPEECH + SUSPECT), (1, SUSPECT)], ids=["table", "sidecars"])
def test_doubtful_text_is_kept_as_suspect(read, form, odd):
    corpus = read(as_tables_and_sidecars(SPEECH + odd)[form])
    assert judged(corpus)[len(SPEECH) :] == [(text.replace("\n", " "), ("suspect_transcript",)) for text in odd]


@pytest.mark.parametrize("header", ["", "file\tnotes2\n", "file\ttext\n"])
@pytest.mark.parametrize("value", ["mel/a1.npy", "0.25 0.75 0.5", "sil k ae t sil", "--speed 0.9"])
def test_a_column_that_is_not_speech_gives_no_text(read, header, value):
    corpus = read({"a1.wav": b"", "metadata.tsv": f"{header}a1.wav\t{value}\n"})
    assert corpus.texts == {"a1.wav": None}
    assert "metadata.tsv looks like" in corpus.notes[0]


def words_table(words, name="list.csv", header=""):
    rows = "".join(f"a{number}.wav,{word}\n" for number, word in enumerate(words))
    return {f"a{number}.wav": b"" for number in range(len(words))} | {name: header + rows}


@pytest.mark.parametrize(
    "files",
    [
        words_table(["angry", "sad", "neutral"]),
        words_table(["m english", "f french"], "ANNOTATIONS"),
        words_table(["oboe", "tuba"], "labels.csv"),
        words_table(["oboe", "tuba"] * 2),
        words_table(["Ana Paz", "Kim Lee"]),
        words_table(["spk1 good morning", "spk2 good day to you"]),
        words_table(["made in a studio"] * 3, header="file,origin\n"),
        {"a.wav": b"", "a.txt": "male", "b.wav": b"", "b.txt": "female"},
    ],
)
def test_class_names_and_remarks_are_suspect(read, files):
    assert {clip.warnings for clip in read(files).clips.values()} == {("suspect_transcript",)}


@pytest.mark.parametrize(
    ("words", "name", "header"),
    [
        (["yes", "no", "dog", "happy"] * 2, "labels.csv", ""),
        (["oui", "non"] * 2, "list.csv", ""),
        (["开灯", "关灯"] * 2, "list.csv", ""),
        (["apple", "river"], "list.csv", ""),
        (["hey computer"] * 4, "list.csv", ""),
        (["3", "8"] * 2, "transcripts.csv", ""),
        (["angry", "sad"], "list.csv", "file,text\n"),
        (["the ferry leaves at nine", "bring a warm coat"], "list.csv", "file,label\n"),
    ],
)
def test_commands_and_digits_are_not(read, words, name, header):
    assert judged(read(words_table(words, name, header))) == [(word, ()) for word in words]


def test_a_column_that_the_user_names_is_believed(read):
    assert judged(read(words_table(["angry", "sad"]), transcripts__text_column=2)) == [("angry", ()), ("sad", ())]


@pytest.mark.parametrize(
    ("written", "spoken"),
    [
        ("<|en|><|0.00|> good day<|1.00|><|1.00|>to you<|2.00|>", "good day to you"),
        ("[_BEG_] good day[_TT_75]", "good day"),
        ("WELL <COMMA> NO <PERIOD>", "WELL, NO."),
        ("<s> good day </s>", "good day"),
        ("[SPEAKER_00]: good day\n[SPEAKER_01]: to you", "good day to you"),
        ("take01 good day", "good day"),
        ("speaker: 7\ntext: good day\nage: 30", "good day"),
    ],
)
def test_annotation_of_a_certain_form_is_removed(read, written, spoken):
    assert judged(read({"take01.wav": b"", "take01.txt": written})) == [(spoken, ())]


@pytest.mark.parametrize(
    "labels", ["0 30000 x^x-sil+a=s/A:x\n30000 70000 x^sil-a+s=a/A:0", "0.0 0.1 sil\n0.1 0.2 a\n0.2 0.3 sil", "[Music]"]
)
def test_doubtful_text_never_beats_a_transcript(read, labels):
    corpus = read({"wav/a1.wav": b"", "lab/a1.lab": labels, "list.csv": "a1,good day"})
    assert (judged(corpus), corpus.reasons) == ([("good day", ())], [])


@pytest.mark.parametrize(
    "table", ["w/a1.wav,t/first.txt", "file,text\na1,/old/t/first.txt", "wav_path,transcript_path\na1,t/first.txt"]
)
def test_a_path_that_leads_to_a_transcript_is_followed(read, table):
    corpus = read({"w/a1.wav": b"", "t/first.txt": "good day\n", "list.csv": table})
    assert (judged(corpus), corpus.reasons, corpus.notes) == ([("good day", ())], [], [])


def test_a_path_is_not_followed_out_of_data(read, tmp_path):
    (tmp_path / "private.txt").write_text("not for training")
    corpus = read({"a1.wav": b"", "a1.txt": "../private.txt", "a2.wav": b"", "list.csv": f"a2,{tmp_path}/private.txt"})
    assert (set(corpus.texts.values()), corpus.reasons) == ({None}, ["unreadable_transcript"])


@pytest.mark.parametrize("unit", ["1.1 ", "--a b ", "a/", "[a] "])
def test_a_long_repetitive_text_is_judged_without_hanging(read, unit):
    assert read({"a.wav": b"", "list.jsonl": json.dumps({"file": "a", "text": unit * 200 + "é!"})}).texts["a.wav"]


def test_the_quick_test_passes_nothing_that_the_full_one_would_change(monkeypatch):
    chance = random.Random(0)
    pieces = [piece for text in SPEECH + NOT_SPEECH + SUSPECT for piece in text.split(" ")] + [
        "Speaker",
        "1:",
        "so",
    ] * 20
    texts = [" ".join(chance.choices(pieces, k=chance.randint(2, 5))) for _ in range(5000)]
    plain = list(filter(evidence.is_plain_sentence, texts))
    assert len(plain) > 300
    monkeypatch.setattr(evidence, "is_plain_sentence", lambda text: False)
    assert [text for text in plain if without_annotation(text) != (text, None)] == []
    doubted = {text: doubt for text in plain if (doubt := evidence.doubt_about(text))}
    assert doubted == {}


def test_a_cue_with_more_text_than_time_is_suspect(read):
    corpus = read({"a.wav": b"", "a.txt": f"0.0\t1.0\t{'so many words ' * 9}\n1.0\t9.0\t{'so many words ' * 9}"})
    assert [clip.warnings for clip in corpus.clips.values()] == [("suspect_transcript",), ()]
