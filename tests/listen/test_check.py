"""Checking with the real model, and its scores on made-up hearings."""

import numpy as np
import pytest

from dataprep.listen.check import MISMATCH_LIMIT, Checker, judge
from dataprep.listen.ctc.alphabet import BLANK, FIRST_LETTER
from dataprep.listen.ctc.frames import joined
from dataprep.listen.records import RATE, Speech
from tests.listen.made_up import frames_of, story
from tests.listen.voice import read_aloud, say

pytestmark = pytest.mark.xdist_group("listen")

SENTENCE = "We walked along the river until it grew dark."


@pytest.fixture(scope="module")
def checker(ctc_model):
    return Checker(ctc_model, "cpu", words=True)


@pytest.fixture
def score(ctc_model, alphabet):
    def score(text, spoken, errors=0.0):
        frames, _ = frames_of(spoken, alphabet, errors)
        return judge(Speech(np.zeros(1), text), frames, ctc_model, alphabet).mismatch

    return score


def test_each_kind_of_mistake_is_caught(checker):
    wrong = [
        "We walked along the mountain until it grew dark.",
        "We walked along the river until it",
        "We walked along the river until it grew dark last Sunday.",
        "Please call the office before Friday.",
        "Nous avons marché le long de la rivière jusqu'à la nuit.",
        "",
    ]
    right, *others = checker.check([Speech(say(SENTENCE), text) for text in [SENTENCE, *wrong]])
    assert right.heard == "we walked along the river until it grew dark"
    assert right.mismatch < 1
    assert [check.mismatch > MISMATCH_LIMIT for check in others] == [True] * len(wrong)


def test_words_are_timed_within_their_sounds(checker):
    samples, spans = read_aloud(["Good morning.", "Take 25 steps."], pause=0.8)
    [check] = checker.check([Speech(samples, "Good morning! [noise] Take 25 steps.")])
    words, starts, ends = zip(*check.words, strict=True)
    assert words == ("Good", "morning!", "Take", "25", "steps.")
    assert [starts[0], ends[1], starts[2], ends[4]] == pytest.approx(np.ravel(spans), abs=0.2)
    assert all(start < end <= following for start, end, following in zip(starts, ends, starts[1:], strict=False))


def test_a_text_that_the_model_cannot_judge_is_not_flagged(checker):
    samples = say(SENTENCE)
    clips = [Speech(samples, "Wir gingen am Fluss entlang.", "de-AT"), Speech(samples, "Мы шли вдоль реки.")]
    german, russian = checker.check(clips)
    assert (german.mismatch, russian.mismatch) == (None, None)
    assert "is in German" in german.unchecked and "Cyrillic letters" in russian.unchecked
    assert "listen.ctc_model" in german.unchecked and "listen.ctc_model" in russian.unchecked


def test_another_language_is_noticed_when_none_is_stated(checker):
    text = "Caminamos por la orilla del rio hasta que se hizo de noche."
    [check] = checker.check([Speech(say(text, accent="es"), text)])
    assert "another language" in check.unchecked and check.mismatch is None


@pytest.mark.parametrize("samples", [np.zeros(0), np.zeros(7), np.zeros(RATE), np.full(RATE, np.nan)])
def test_a_text_without_sound_is_a_mismatch(checker, samples):
    [check] = checker.check([Speech(samples.astype(np.float32), SENTENCE)])
    assert check.mismatch > MISMATCH_LIMIT
    assert all(0 <= start <= end <= len(samples) / RATE + 0.001 for _, start, end in check.words)


def test_results_depend_on_neither_threads_nor_company(checker, ctc_model):
    clip, other = Speech(say(SENTENCE), "We talked along the liver."), Speech(say("Good morning."), "Good morning.")
    assert Checker(ctc_model, "cpu", words=True, threads=3).check([other, clip])[1] == checker.check([clip])[0]


@pytest.mark.parametrize(
    ("text", "spoken"),
    [
        ("IT'S VOICE-MAIL, ISN'T IT?!", "its voicemail isnt it"),
        ("In 1984 he paid $25.", "in nineteen eighty four he paid twenty five dollars"),
        ("Dial 1984.", "dial one nine eight four"),
        ("On May 3 at 10:45.", "on may third at a quarter to eleven"),
        ("Room 101, 3rd floor, 2.5% & more", "room one oh one third floor two and a half percent and more"),
        ("Add 3km or 25kg", "add three kilometres or twenty five kilograms"),
        ("1,200,000 in the 1990s", "one point two million in the nineteen nineties"),
        ("Press u or y", "press you or why"),
        ("Press * or #.", "press star or pound"),
        ("Mr. and Mrs. Hill of Elm St.", "mister and missus hill of elm street"),
        ("Henry VIII wrote chapter XIV.", "henry the eighth wrote chapter fourteen"),
        ("[noise] Well <unk> yes (laughs) {door slams}", "well yes"),
        ("He came (as always) late [sic].", "he came as always late"),
        ("A naïve café in Straße", "a naive cafe in strasse"),
        ("The BMW at www.example.org", "the bee em double you at w w w dot example dot org"),
    ],
)
def test_the_way_a_text_is_written_causes_no_alarm(score, text, spoken):
    assert score(text, spoken) == 0


@pytest.mark.parametrize(
    ("text", "spoken"),
    [
        ("It takes 40 minutes.", "it takes eleven minutes"),
        ("Press 1", "press one to continue"),
        (
            "It was 1984",
            "it was nineteen eighty four when the two brothers finally left the old farm and went to live in town",
        ),
        ("It was 1984", "it was nineteen eighty four last winter season"),
        ("[noise]", "somebody is talking here"),
    ],
)
def test_numbers_and_tags_do_not_excuse_other_words(score, text, spoken):
    assert score(text, spoken) > MISMATCH_LIMIT


@pytest.mark.parametrize(
    "spoken",
    ["we walked um along the uh river", "we walked, we walked, along the river", "we walked alo along the river"],
)
def test_fillers_and_restarts_that_the_text_leaves_out_are_no_mistake(score, spoken):
    assert score("We walked along the river.", spoken) < 1


def test_quick_speech_that_no_text_covers_counts_by_its_length(ctc_model, alphabet):
    """The model is unsure of the few letters that it hears in it, and one of them ends the text's last word."""
    text = "Here is a long pause"
    mumble, _ = frames_of("e    o    w    g    d    o", alphabet)
    mumble.costs[mumble.tokens[:, 0] >= FIRST_LETTER, 1:] = 16
    mumble.tokens[mumble.tokens[:, 0] >= FIRST_LETTER, 1:] = BLANK
    frames = joined([frames_of("here is a long paus", alphabet)[0], mumble])
    assert judge(Speech(np.zeros(1), text), frames, ctc_model, alphabet).mismatch > MISMATCH_LIMIT


def test_a_long_clip_is_judged_by_its_worst_place(score):
    sentences = story(60, seed=1)
    text = " ".join(sentences)
    assert score(text, text, errors=0.03) < MISMATCH_LIMIT
    assert score(" ".join([*sentences[:30], "Extraordinary business.", *sentences[30:]]), text) > MISMATCH_LIMIT
    assert score(" ".join(sentences[:30] + sentences[31:]), text) > MISMATCH_LIMIT
