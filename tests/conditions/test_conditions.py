import math
import pickle
import random
import re
import warnings

import pytest

from dataprep.conditions import as_number, check_names, parse_condition
from dataprep.errors import UsageError

CLIP = {
    "duration": 2.5,
    "speaker": "007",
    "text": "it's a café",
    "label": "7",
    "warnings": ["clipped"],
    "up_votes": "10",
    "down_votes": "2",
    "zero": "0",
    "ten": "10.0",
    "age": "n/a",
    "blank": "",
    "date": "2021-05-01",
    "checked": "False",
    "is_loud": True,
    "beats": [1, 2],
    "noise level": "3",
    "class": "dog",
    "extra.duration": "9",
    "उम्र": "30",
    "city": "Orle\u0301ans",
    "path": "a\\new",
    "post": "12345678901234567891",
}


def objection(text):
    return parse_condition(text, "select.where").objection(CLIP.get)


@pytest.mark.parametrize(
    "text",
    [
        *("up_votes > 2", 'up_votes > "2"', "up_votes > down_votes", "up_votes == ten", "1 < duration <= 2.5"),
        *("speaker == 7", 'speaker != "7"', "speaker != label", "speaker in [7, -1]", 'speaker not in ("7", "8")'),
        *("up_votes - 2 * down_votes == 6", "-duration < -2e-1", "2 ** 3 // 3 % 5 == 2", "up_votes < 1_000"),
        *("up_votes / zero > 100", "zero / zero is missing", "9 ** 9 ** 9 ** 9 is missing"),
        *("snr is missing", "blank IS NULL", "age is not missing", "snr != 3", "not snr > 3", "not snr <= 3"),
        *("not age > 3", "not age <= 3", "not age > up_votes", "not up_votes < age", "snr != snr", 'not blank < "a"'),
        *('"clipped" in warnings', '"clip" not in warnings', '"café" in text', '"it\'s" in text', '"x" not in snr'),
        *("2 in beats", "down_votes in beats", "warnings", "not snr", "not zero", "not checked", "is_loud"),
        *("checked == false", "is_loud == True", "checked in [false]", "is_loud == 1", "age != true", "true"),
        *("`noise level` == 3", 'class == "dog"', "extra.duration > duration", "उम्र > 18", 'city == "Orléans"'),
        *('date >= "2021"', 'date < "2021-06-01"', r'path == "a\new"', "post != 12345678901234567890"),
        "post == 12345678901234567891",
        '\n duration > 9\n OR (speaker=="007"AND"a"in text)\n',
    ],
)
def test_what_holds(text):
    assert objection(text) is None
    assert objection(f"not ({text})") is not None


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("duration > 1 and up_votes >= 20", 'up_votes >= 20 does not hold: up_votes is "10"'),
        ("age > 18", 'age > 18 does not hold: age is "n/a", which is no number'),
        ("snr > 1 or duration > 3", "snr > 1 or duration > 3 does not hold: snr is missing; duration is 2.5"),
        ("not warnings", 'not warnings does not hold: warnings is ["clipped"]'),
    ],
)
def test_an_objection_gives_the_clause_and_its_values(text, reason):
    assert objection(text) == reason


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" ", "is empty"),
        ("speaker = 1", "character 9: = means nothing here. Write =="),
        ("a > 1 && b", "Write and"),
        ("speaker == “a”", "straight quotes"),
        ('speaker == "a', "Close the quote"),
        ("(a > 1", "no partner"),
        ("a >", "stops too early"),
        ("noise level > 1", "backticks"),
        ('speaker == "a" or "b"', "neither true nor false"),
        ('speaker in ("a")', 'Write ["a"]'),
        ("speaker in [ana]", 'write "ana"'),
        ('speaker in ["a" "b"]', "comma"),
        ("duration > 1,5", "point"),
        ("snr == None", "NAME is missing"),
        ('speaker is "a"', "write =="),
        ('warnings != "clipped"', '"CODE" in warnings'),
        ('"up votes" > 2', "number with text"),
        ('"a" * 999999999999 == text', "needs numbers"),
        ("len(text) > 3", "call nothing"),
        ("text.upper() == 'A'", "call nothing"),
        ("text[0] == 'a'", "must stand here"),
        ("1 << 99999999999 > a", "must stand here"),
        pytest.param("(" * 5000 + "a" + ")" * 5000, "too deeply", id="brackets"),
        pytest.param("not " * 5000 + "a", "too deeply", id="nots"),
        pytest.param("a" + " + a" * 20000 + " > 1", "too deeply", id="sums"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(text, message):
    with pytest.raises(UsageError, match=rf"^select\.where.*{re.escape(message)}"):
        objection(text)


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("upvotes > 1", "Did you mean up_votes?"),
        ("AGE > 1", "Did you mean age?"),
        ("speaker == ana", 'put it in quotes: "ana"'),
        ("clipped in warnings", 'put it in quotes: "clipped"'),
        ("mic-type == 1", "backticks: `mic-type`"),
        ("noise_level > 1", "Did you mean `noise level`?"),
        ("extra.duraton > 1", "Did you mean extra.duration?"),
    ],
)
def test_an_unknown_name_gets_a_suggestion(text, remedy):
    with pytest.raises(UsageError, match=re.escape(remedy)):
        check_names(parse_condition(text, "--where"), [*CLIP, "mic-type"])


def test_a_condition_knows_its_names_and_can_be_sent_to_a_worker():
    condition = pickle.loads(pickle.dumps(parse_condition("`noise level` > extra.duration or age is missing", "x")))
    assert condition.names == ("noise level", "extra.duration", "age")
    check_names(condition, CLIP)
    assert not condition.holds(CLIP.get)


def test_what_text_is_a_number():
    assert [as_number(text) for text in ("10", " 007 ", "-2.5", "−1", "1e3", ".5")] == [10, 7, -2.5, -1, 1000, 0.5]
    assert {as_number(text) for text in ("", "3,5", "1_000", "nan", "inf", "0x10", "9" * 5000, None, [1])} == {None}


def _random_condition(draw, depth=0):
    def number(depth):
        if depth > 1 or draw.random() < 0.6:
            return draw.choice(["a", "b", "c", "2", "10", "0.5"])
        return f"({number(depth + 1)} {draw.choice('+-*')} {number(depth + 1)})"

    def sign():
        return draw.choice(["<", "<=", ">", ">=", "==", "!="])

    if depth < 3 and draw.random() < 0.5:
        form = draw.choice(["{} and {}", "{} or {}", "not {}", "({})"])
        return form.format(_random_condition(draw, depth + 1), _random_condition(draw, depth + 1))
    comparison = f"{number(0)} {sign()} {number(0)}"
    return draw.choice([comparison, f"{comparison} {sign()} {number(0)}", f"{number(0)} not in [2, -1, 10]"])


def test_numbers_as_text_and_gaps_give_what_python_gives_for_floats_and_nan():
    draw = random.Random(0)
    for _ in range(500):
        text = _random_condition(draw)
        condition = parse_condition(text, "x")
        for _ in range(5):
            floats = {name: draw.choice([-1.0, 0.0, 2.0, 10.0, 0.5, math.nan]) for name in "abc"}
            cells = {
                name: draw.choice([None, ""] if math.isnan(value) else [value, str(value), f"{value:03g}"])
                for name, value in floats.items()
            }
            assert (condition.objection(cells.get) is None) == eval(text, {}, floats), (text, cells)


def test_any_text_is_refused_or_gives_an_answer():
    draw = random.Random(0)
    words = [*CLIP, *"( ) [ ] , < == != + - * / % ** // in not is and or missing true 0 1e999 'a' \"\" ` . \0".split()]
    answered = 0
    with warnings.catch_warnings(action="error"):
        for _ in range(10000):
            text = draw.choice([" ", " ", ""]).join(draw.choices(words, k=draw.randint(1, 5)))
            try:
                reason = objection(text)
            except UsageError:
                continue
            assert reason is None or "does not hold" in reason
            answered += 1
    assert answered > 500
