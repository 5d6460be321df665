"""Reading a text as words, and marking how it differs from what was heard."""

import numpy as np
import pytest

from dataprep.listen.check import judge
from dataprep.listen.differences import mark_differences
from dataprep.listen.languages import language_code
from dataprep.listen.matching.script import Break, read_words
from dataprep.listen.records import Speech
from tests.listen.made_up import frames_of


@pytest.mark.parametrize(
    "sentences",
    [
        ["Mr. J. Hill met Dr. Lee at No. 5 in the U.S. Army camp.", "It cost 3.50 then."],
        ['"Why?" he asked.', '"Because."', "So did I.", "Oh! dear me."],
        ["Wait... what was that?", "Nothing at all."],
        ["« Bonjour ! »", "— Qui est là ?"],
        ["今天下雨。", "「明天呢？」"],
        ["¿Vino la Dra. Ruiz?", "¡No!"],
        ["А. С. Пушкин, т.е. поэт, ушёл.", "«Куда?»"],
        ["Πού είναι;", "Εδώ· όχι εκεί."],
        ["वह आया।", "हम गए॥", "ठीक है।"],
        ["هل جاء؟", "نعم، جاء."],
        ["Նա եկավ։", "ሰላም ነው፧", "အိုကေ။", "សួស្តី។", "Yes."],
        ["วันนี้ฝนตก", "เด็กๆ อยู่บ้าน"],
    ],
)
def test_sentences_end_where_a_reader_would_stop(alphabet, sentences):
    text = "\n".join(sentences) if sentences[1].startswith("—") else " ".join(sentences)
    ends = [word.stop for word in read_words(text, alphabet, None) if word.after == Break.SENTENCE]
    assert [text[start:stop].strip() for start, stop in zip([0, *ends], ends, strict=False)] == sentences


def test_any_text_can_be_judged_and_keeps_its_letters(ctc_model, alphabet):
    random = np.random.default_rng(0)
    parts = [*"aZé7٣²½中ก้ß .,!?-—'\"()[]<>{}*#$\n\r\t\0😀", "word ", "IV", "Mr.", "1,000", "9" * 40, "x" * 300]
    frames, _ = frames_of("some words", alphabet)
    for _ in range(200):
        text = "".join(random.choice(parts, random.integers(0, 25)))
        kept = "".join(text[word.start : word.stop] for word in read_words(text, alphabet, None))
        assert list(filter(str.isalnum, kept)) == list(filter(str.isalnum, text))
        assert 0 <= judge(Speech(np.zeros(9), text, "en"), frames, ctc_model, alphabet, with_words=True).mismatch < 1e4


@pytest.mark.parametrize(
    ("text", "heard", "in_text", "in_heard"),
    [
        ("The red door.", "the green door", ["red"], ["green"]),
        ("Voice-mail isn't [door slams] café!", "voice mail isnt cafe", [], []),
        ("Take 25 steps back", "take twenty five steps", ["back"], []),
        ("Dial 5 today", "dial five now", ["today"], ["now"]),
        ("", "hello", [], ["hello"]),
    ],
)
def test_differing_words_are_marked(text, heard, in_text, in_heard):
    sides = mark_differences(text, heard)
    assert [" ".join(word for word, _ in side) for side in sides] == [text, heard]
    assert [[word for word, differs in side if differs] for side in sides] == [in_text, in_heard]


def test_languages_are_known_by_any_code_or_name():
    names = ["en", "EN_us", "eng", "English", "ger", "cmn", "zh-Hans", "nb", "und", "my own", "", None]
    assert list(map(language_code, names)) == ["en", "en", "en", "en", "de", "zh", "zh", "no", None, None, None, None]
