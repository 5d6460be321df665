"""Spell out the numbers in a text.

Spelling never changes a value. A number that cannot be spelled safely keeps its digits, and one that could have been
read in another way is reported as guessed.
"""

import re
import unicodedata
from functools import cache
from typing import NamedTuple

from dataprep.text import number_context
from dataprep.text.languages import parse_language
from dataprep.text.number_context import NumberContext
from dataprep.text.number_words import NoWords, NumberWords, number_words

_MOST_DIGITS = 15
_CONTEXT_LENGTH = 40
_POWERS_AND_FRACTIONS = "²³¹⁰⁴-⁹¼-¾⅐-⅞"
# Marks of other scripts, and the spaces that only ever group digits.
_PLAIN_MARKS = str.maketrans("．，’\u00a0\u202f\u2009", ".,'___")


class Spelled(NamedTuple):
    text: str
    is_guessed: bool = False


class _Numeral(NamedTuple):
    """Digits, with their marks understood."""

    whole: str
    fraction: str = ""
    mark: str = ""  # the decimal mark as it was written
    is_grouped: bool = False
    is_guessed: bool = False  # the marks could mean something else


def spell_numbers(text: str, language: str) -> str:
    """The text with its numbers in words, as far as that is safe."""
    return spell_and_judge(text, language).text


def spell_and_judge(text: str, language: str) -> Spelled:
    """Also says whether the reading of any number depends on grammar or context."""
    words = number_words(parse_language(language))
    if words is None:
        return Spelled(text)
    is_guessed = False

    def replace(match: re.Match[str]) -> str:
        nonlocal is_guessed
        before = text[max(match.start() - _CONTEXT_LENGTH, 0) : match.start()]
        context = NumberContext(before, after=text[match.end() : match.end() + _CONTEXT_LENGTH])
        try:
            spelled = _spell(match, context, words)
        except NoWords:
            return match[0]
        is_guessed |= spelled.is_guessed or number_context.is_part_of_more(context, words.code)
        return spelled.text

    spelled_text = _pattern(words).sub(replace, text)
    return Spelled(spelled_text, is_guessed)


@cache
def _pattern(words: NumberWords) -> re.Pattern[str]:
    """Takes all the digits and marks that hang together, so that a time or a version is refused whole."""
    never = "(?!)"
    scales = r"\ (?i:thousand|[mb]illion|trillion)\b" if words.code == "en" else never
    signs_before = "$€£%" if words.code == "tr" else "$€£"
    # A hyphen is a sign only at the start of a word, which a script without spaces does not show.
    word_start = r"(?<![\dA-Za-z])" if not words.rules.space else r"""(?<![^\s(\[=:"“«])"""
    return re.compile(
        rf"""
        (?P<minus> {word_start} [-–] | (?<!\d) [−－] )?
        (?P<before> (?<![A-Za-z]) [{signs_before}] \ ? (?P<inner_minus> [-−] )? )?
        (?P<digits>
            (?: (?<![\w.,]) [.,] | [1-9]\d{{0,2}} (?: \ \d{{3}} (?!\d) )* \  (?=\d{{3}} (?!\d)) )?
            \d+ (?: [.,:/^'’٫٬．，：／\u00a0\u202f\u2009] \d+ )*
        )
        (?: (?P<ordinal> {words.rules.ordinal_endings or never} ) \b
          | \s? (?P<after> [%％٪] | [$€£] (?!\d) )
          | (?P<scale> {scales} )
        )?
        """,
        re.VERBOSE,
    )


def _spell(match: re.Match[str], context: NumberContext, words: NumberWords) -> Spelled:
    touches_letters = re.search("[A-Za-z]$", context.before) and not match["minus"]
    if touches_letters or re.match(f"[A-Za-z{_POWERS_AND_FRACTIONS}]", context.after):
        raise NoWords  # mp3, 5k, 2²
    if match["before"] and match["after"]:
        raise NoWords
    numeral = _understand(match["digits"], words)
    symbol = (match["before"] or match["after"] or "")[:1]
    minus = match["minus"] or match["inner_minus"]

    if match["ordinal"]:
        if numeral.fraction or symbol or minus:
            raise NoWords
        return Spelled(words.ordinal(int(numeral.whole)), is_guessed=words.code in ("es", "it", "pt"))
    if symbol in ("$", "€", "£"):
        spelled = _money(numeral, context, words, symbol=symbol, scale=match["scale"])
    elif symbol:
        amount = _amount(numeral, words)
        spelled = amount._replace(text=words.percent(amount.text))
    elif numeral.fraction or numeral.is_grouped or minus or match["scale"]:
        amount = _amount(numeral, words)
        spelled = amount._replace(text=amount.text + (match["scale"] or ""))
    else:
        spelled = _bare_number(numeral.whole, context, words)

    if minus:
        may_be_a_dash = minus in "-–" and not context.before.strip()  # as subtitles mark a change of speaker
        return Spelled(words.negative(spelled.text), is_guessed=spelled.is_guessed or may_be_a_dash)
    return spelled


def _understand(written: str, words: NumberWords) -> _Numeral:
    """Tell the decimal mark from the marks that group thousands. Raises NoWords for a time, a version or a list."""
    text = "".join(str(unicodedata.digit(character, character)) for character in written.translate(_PLAIN_MARKS))
    if len(re.sub(r"\D", "", text)) > _MOST_DIGITS:
        raise NoWords
    marks = words.rules.decimal_marks
    if " " in text and marks == ".":  # where commas group thousands, "5 100" may be one number or two
        raise NoWords
    if "٫" in text or "٬" in text:  # Arabic has marks of its own, which leave no doubt
        text = text.replace("٬", "_").replace("٫", marks[0])
        marks = marks[0]
    elif "." in text and "," in text:  # the later one is the decimal mark, in any language
        marks = max(".,", key=text.rindex)

    readings = [numeral for mark in marks if (numeral := _with_decimal_mark(text, mark))]
    if not readings:
        raise NoWords
    numeral = readings[0]
    is_ambiguous = len({(reading.whole, reading.fraction) for reading in readings}) > 1
    # "1,500" may have been written in the English way, whatever the language.
    looks_grouped = bool(numeral.fraction) and re.fullmatch(r"[1-9]\d{0,2},\d{3}", text) is not None
    may_be_a_telephone = " " in text and not numeral.whole.endswith("00")
    lacks_its_zero = text[0] in ".,"
    return numeral._replace(is_guessed=is_ambiguous or looks_grouped or may_be_a_telephone or lacks_its_zero)


def _with_decimal_mark(text: str, mark: str) -> _Numeral | None:
    whole, has_mark, fraction = text.partition(mark)
    if has_mark and not fraction.isdigit():
        return None
    if whole.isdigit() or not whole:
        return _Numeral(whole or "0", fraction, mark)
    in_threes = r"[1-9]\d{0,2}([.,' _])\d{3}(\1\d{3})*"
    in_lakhs = r"[1-9]\d?(,\d\d)+,\d{3}"
    if re.fullmatch(f"{in_threes}|{in_lakhs}", whole):
        return _Numeral(re.sub(r"\D", "", whole), fraction, mark, is_grouped=True)
    return None


def _amount(numeral: _Numeral, words: NumberWords) -> Spelled:
    whole = words.whole(int(numeral.whole))
    if not numeral.fraction:
        return Spelled(whole, is_guessed=numeral.is_guessed or _is_inflected(whole, words))
    text = words.decimal(int(numeral.whole), numeral.fraction, mark=numeral.mark)
    # "2.10" may be a version, a price or a time, and "05.11" a date.
    has_idle_zero = numeral.fraction.endswith("0") or re.match(r"0\d", numeral.whole) is not None
    is_inflected = _is_inflected(words.rules.point, words)
    return Spelled(text, is_guessed=numeral.is_guessed or has_idle_zero or is_inflected)


def _money(numeral: _Numeral, context: NumberContext, words: NumberWords, *, symbol: str, scale: str | None) -> Spelled:
    if scale:
        amount = _amount(numeral, words)
        return amount._replace(text=f"{amount.text}{scale} {words.currency(symbol)}")
    if number_context.has_scale_after(context):
        raise NoWords
    text = words.money(int(numeral.whole), numeral.fraction, symbol=symbol)
    may_be_pesos = symbol == "$" and words.code == "es"
    is_inflected = _is_inflected(words.whole(int(numeral.whole)), words)
    return Spelled(text, is_guessed=numeral.is_guessed or may_be_pesos or is_inflected)


def _bare_number(digits: str, context: NumberContext, words: NumberWords) -> Spelled:
    """Digits alone need not be an amount."""
    number = int(digits)
    code = words.code
    if number_context.has_ending_attached(context, code):
        raise NoWords
    if words.rules.has_dotted_ordinals and number_context.is_dotted_ordinal(digits, context, code):
        raise NoWords
    if len(digits) > 1 and digits.startswith("0"):
        return Spelled(words.each_digit(digits), is_guessed=True)
    if number_context.may_be_a_year(number, code):
        text = words.year(number) if code in ("de", "en") else words.whole(number)
        return Spelled(text, is_guessed=not number_context.is_surely_a_year(context, code))

    text = words.whole(number)
    is_guessed = (
        _is_inflected(text, words)
        or number_context.may_be_a_code(digits, context, code)
        or number_context.may_be_a_day(number, context, code)
    )
    return Spelled(text, is_guessed)


def _is_inflected(text: str, words: NumberWords) -> bool:
    return bool(words.rules.inflected and re.search(words.rules.inflected, text))
