import random

import pytest

from dataprep import normalize_text
from dataprep.settings.schema import TextSettings
from dataprep.stages.texts import make_cleaner
from dataprep.text.markup import remove_tags


@pytest.mark.parametrize(
    ("mode", "text", "expected"),
    [
        ("basic", "She’d   say 'NO', twice!", "she'd say no twice"),
        ("basic", "red,green;well-known_name…", "red green well known name"),
        ("basic", "At 9:15, 2.5 of 10,000.", "at 9:15 2.5 of 10,000"),
        ("basic", "早上好，朋友。ＯＫ", "早上好朋友 ok"),
        ("basic", "ｶﾞｲﾄﾞ、スーパー！", "ガイドスーパー"),
        ("basic", "नमस्ते, दुनिया।", "नमस्ते दुनिया"),
        ("basic", "ทำงานที่นี่", "ทำงานที่นี่"),
        ("basic", "شُكْرًا، نعم؟", "شُكْرًا نعم"),
        ("basic", "کتاب\u200cها", "کتاب\u200cها"),
        ("basic", "\ufeffE\u0301te\u0301\u00a0GROß\r\n", "été groß"),
        ("basic", "... ❤️", ""),
        ("strip", "It's twenty-one, a_b 2.5%", "its twentyone a_b 25"),
        ("none", " E\u0301h,\tBien!\u200b ", "Éh, Bien!"),
    ],
)
def test_modes(mode, text, expected):
    assert normalize_text(text, mode) == expected


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        (None, "Ո՞վ է, այո՛։ Ի՜նչ՝ ՞", "ո՞վ է այո՛ ի՜նչ"),
        (None, 'אמר: "צה"ל, ח”כים וצה״ל".', 'אמר צה"ל ח”כים וצה״ל'),
        (None, "ג'ורג' וכו', פרופ׳ 'שלום'", "ג'ורג' וכו' פרופ׳ שלום"),
        (None, 'ה"שלום הגדול" של ש"ס', 'ה שלום הגדול של ש"ס'),
        (None, "Ό,τι θες απ’ το ναι,όχι", "ό,τι θες απ' το ναι όχι"),
        (None, "བོད་སྐད། ང་།", "བོད་སྐད ང"),
        (None, "ကျောင်း၌ ရှိ၏။", "ကျောင်း၌ ရှိ၏"),
        (None, "Col·legi, ma˥˩!", "col·legi ma˥˩"),
        ("en", "The dogs' 'tis said\"so\" a:b", "the dogs tis said so a b"),
        ("Uzbek", "Tog‘ va o‘g‘il, 'salom'.", "tog' va o'g'il salom"),
        ("af", "'n Man sê 'hallo, jy'.", "'n man sê hallo jy"),
        ("it", "Un po' dell'acqua", "un po' dell'acqua"),
        ("fi", "EU:n kanta: ei", "eu:n kanta ei"),
    ],
)
def test_a_mark_that_is_part_of_a_word_stays(language, text, expected):
    assert normalize_text(text, language=language) == expected


def test_italics_lose_their_marks():
    text = "_Very_ well, _said he_, _un_likely [sic] “_so_.” my_file and half_"
    assert remove_tags(text).split() == "Very well, said he, unlikely “so.” my_file and half".split()


@pytest.mark.parametrize("language", [None, "uz", "fi"])
def test_marks_in_words_settle_in_one_go(language):
    chance = random.Random(0)
    for _ in range(20000):
        text = "".join(chance.choices("aההלל''\"\" :,.՞׳ότι1", k=9))
        once = normalize_text(text, language=language)
        assert normalize_text(once, language=language) == once, ascii(text)


def test_basic_is_idempotent_and_the_same_on_its_fast_path():
    chance = random.Random(0)
    awkward = "aİΣ1２ '’.,:·你。，\u200c\u0301\u0338=<\ufe0f\u00adﬁｶﾞำ_-`"
    for _ in range(20000):
        text = "".join(
            chance.choice(awkward) if chance.random() < 0.8 else chr(chance.randrange(0x10000)) for _ in range(6)
        )
        assert normalize_text(normalize_text(text)) == normalize_text(text), ascii(text)
        plain = "".join(chance.choices("aZ09 '`.,:/_-$\"", k=8))
        assert normalize_text(plain) == normalize_text(plain + "\u00a0"), plain


@pytest.mark.parametrize("language", ["tr", "az", "tr-TR", "az_az", "tur", "Turkish"])
def test_turkic_languages_have_their_own_lower_case(language):
    text = "Işık İzmir'de, I\u0307KI\u0307"
    assert make_cleaner(TextSettings())(text, language) == ("ışık izmir'de iki", [])
    assert normalize_text(text, "strip", language=language) == "ışık izmirde iki"
    assert normalize_text("Işık", "none", language=language) == "Işık"
    assert normalize_text("It", language="en") == "it"


def test_cleaning_applies_each_setting_and_says_what_it_could_not_do():
    clean = make_cleaner(
        TextSettings(mode="none", remove_tags=True, spell_numbers=True, replace={"Dr.": "Doctor", "a": r"\n"})
    )
    assert clean("[noise] Dr. Lam has a <unk> 2, x < y", "en") == (r"Doctor Lam has \n two, x < y", [])
    assert clean("2", None) == ("two", ["english_assumed"])
    assert clean("Call 911", "en") == ("Call nine hundred and eleven", ["number_guessed"])
    assert clean("2", "xx") == ("2", ["digits_left"])
    assert clean("[cough]", "en") == ("", ["empty_text"])
