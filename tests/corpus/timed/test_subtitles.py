import html
import random

import pytest

from dataprep.corpus.readers.timed.subtitles import parse_subtitles


def clock(milliseconds, mark):
    seconds, rest = divmod(milliseconds, 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{mark}{rest:03}"


def test_written_cues_are_read_back():
    chance = random.Random(0)
    for _ in range(300):
        is_vtt, gap = chance.random() < 0.5, chance.choice(["\n", "\n\n", "\n\n\n"])
        content, expected = "WEBVTT\n\nNOTE draft\n\n" * is_vtt, []
        for number in range(1, 5):
            start = chance.randrange(10**7)
            lines = chance.choices(["1984", "a < b & c", "NOTE this", "- Yes?", "日本"], k=chance.randint(1, 2))
            shown = "\n".join(
                chance.choice(["{}", "<i>{}</i>"]).format(html.escape(line) if is_vtt else line) for line in lines
            )
            times = " --> ".join(clock(time, "." if is_vtt else ",") for time in (start, start + 900))
            content += f"{number}\n{times}\n{shown}" + ("\n\n" if is_vtt else gap)
            expected.append((start / 1000, (start + 900) / 1000, " ".join(lines)))
        assert said(content) == expected, content


def srt(*cues):
    blocks = (
        f"{clock(round(start * 1000), ',')} --> {clock(round(end * 1000), ',')}\n{text}" for start, end, text in cues
    )
    return "".join(f"{number}\n{block}\n\n" for number, block in enumerate(blocks, start=1))


def said(content):
    return [cue[1:4] for cue in parse_subtitles(content) if cue.is_sound]


@pytest.mark.parametrize("header", ["", "WEBVTT\n\n"])
def test_a_garbled_timing_costs_that_cue_alone_and_is_reported_with_its_line(header):
    chance = random.Random(1)
    for _ in range(300):
        cues = [(second, second + 0.9, f"cue number{second}") for second in range(5)]
        lines = (header + srt(*cues)).split("\n")
        broken = chance.randrange(5)
        place = lines.index(cues[broken][2]) - 1
        cut = chance.randrange(len(lines[place]))
        lines[place] = (
            lines[place][:cut] + chance.choice(["x", "", "?", " "]) + lines[place][cut + chance.choice([1, 4, 30]) :]
        )
        sound = said("\n".join(lines))
        bad = [cue for cue in parse_subtitles("\n".join(lines)) if not cue.is_sound]
        others = [cue for cue in sound if cue[2] != cues[broken][2]]
        assert others == cues[:broken] + cues[broken + 1 :], lines[place]
        assert len(sound) == 5 or any(cues[broken][2] in cue.text for cue in bad), lines[place]
        assert all(abs(cue.line - place - 1) <= 1 for cue in bad)


@pytest.mark.parametrize("arrow", ["–>", "—>", "->", "→", "--&gt;", "- ->", "-"])
def test_arrows_that_an_editor_changed(arrow):
    cues = [(0, 1, "a -> b"), (1, 2, "at 10:30 --> home")]
    assert said(srt(*cues).replace("0 --> 0", f"0 {arrow} 0")) == cues


@pytest.mark.parametrize(
    ("shown", "spoken"),
    [
        ([(0, 1, "a b"), (1, 2, "a b\nc d"), (2, 3, "c d\ne f")], [(0, 1, "a b"), (1, 2, "c d"), (2, 3, "e f")]),
        ([(0, 1, "a\nb"), (1, 2, "a\nb\nc"), (2, 3, "b\nc\nd")], [(0, 1, "a b"), (1, 2, "c"), (2, 3, "d")]),
        ([(0, 1, "no"), (1, 1.01, "no"), (1.01, 2, "no\nno")], [(0, 1, "no"), (1.01, 2, "no")]),
        ([(0, 1, "<u>go</u> on"), (1, 1.1, "go on"), (1.1, 2, "go <u>on</u>")], [(0, 2, "go on")]),
        ([(0, 1, "we"), (1, 2, "we go"), (2, 3, "we go on"), (3, 4, "so")], [(0, 3, "we go on"), (3, 4, "so")]),
        ([(0, 2, "a"), (1, 3, "b"), (2, 4, "c")], [(0, 1, "a"), (1, 2, "b"), (2, 4, "c")]),
        ([(0, 1, "<ruby>海<rp>(</rp><rt.x>うみ</rt><rp>)</rp></ruby>だ")], [(0, 1, "海だ")]),
        (
            [(0, 1, "Stop!"), (1, 2, "Stop!"), (2, 3, "<i>Stop!</i>")],
            [(0, 1, "Stop!"), (1, 2, "Stop!"), (2, 3, "Stop!")],
        ),
    ],
)
def test_what_is_shown_twice_was_said_once(shown, spoken):
    assert said(srt(*shown)) == spoken


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["[SPEAKER_03]: hi", "so"], [("hi", "SPEAKER_03"), ("so", None)]),
        (["(speaker 1) hi", ">> HOST: so"], [("hi", "speaker 1"), ("so", "HOST")]),
        (["Ana Paz: hi", "Bo: so"], [("hi", "Ana Paz"), ("so", "Bo")]),
        (["Note: it rains", "so", "I said: go"], [("Note: it rains", None), ("so", None), ("I said: go", None)]),
    ],
)
def test_speaker_tags(read, texts, expected):
    content = srt(*((second, second + 1, text) for second, text in enumerate(texts)))
    assert [(clip.text, clip.speaker) for clip in read({"a.wav": b"", "a.srt": content}).clips.values()] == expected


@pytest.mark.parametrize(("language", "text"), [("en", "Hello"), ("en-GB", "Hullo"), ("German", "Hallo")])
def test_the_language_picks_among_subtitles(read, language, text):
    files = {
        f"a.{code}.srt": srt((0, 1, word)) for code, word in [("de", "Hallo"), ("en", "Hello"), ("en-GB", "Hullo")]
    }
    corpus = read({"a.wav": 300} | files, text__language=language)
    assert corpus.texts == {"a.wav": text}
    assert len(corpus.reasons) == language.startswith("en")  # only the same language can conflict


def test_voices_and_rolling_captions():
    (cue,) = parse_subtitles("WEBVTT\n\n00:01.000 --> 00:02.000 line:0\n<v.loud Kim>Hi</v>\n")
    assert cue[1:5] == (1, 2, "Hi", "Kim")
    rolling = (
        "WEBVTT\n\n00:00.000 --> 00:01.000\n \nso<00:00:00.500><c> then</c>\n\n"
        "00:01.000 --> 00:01.010\nso then\n \n\n00:01.010 --> 00:02.000\nso then\nwe<00:00:01.500><c> left</c>\n"
    )
    assert [cue.text for cue in parse_subtitles(rolling)] == ["so then", "we left"]


def test_one_subtitle_file_serves_a_recording_and_the_rest_is_reported(read):
    cue = "1\n00:00:00,100 --> 00:00:00,500\n{}\n\n"
    files = {
        "a.wav": 300,
        "a.de.srt": cue.format("Hallo") + "2\n00:00:00,900 --> 00:00:00,600\nzurück\n",
        "a.en.srt": cue.format("Hello"),
    }
    corpus = read(files | {"a.txt": "hallo", "lost.srt": cue.format("Gone")})
    assert [(id, clip.text, clip.language) for id, clip in corpus.clips.items()] == [
        ("a_00000100-00000500", "Hallo", "de")
    ]
    assert corpus.reasons == ["bad_span", "conflicting_transcript", "missing_audio"]
