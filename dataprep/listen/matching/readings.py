"""The ways in which a written word may be read aloud."""

import re
from contextlib import suppress
from typing import NamedTuple

from num2words import num2words

from dataprep.listen.ctc.alphabet import ANYTHING, Alphabet
from dataprep.text.numbers import spell_numbers

TAG = r"\[[^\[\]]{0,80}\]|<[^<>]{0,80}>|\{[^{}]{0,80}\}"  # such as [noise]
SIGN = r"[#%&+=@°§$€£¥₹½¼¾×÷²³]|(?<![^\s(\"'])\*(?![^\W\d]|\*)|(?<=\w)[./](?=\w{2})"

_TITLES = {
    "mr": "mister", "mrs": "missus", "ms": "miss", "messrs": "messieurs", "dr": "doctor", "st": "saint",
    "prof": "professor", "rev": "reverend", "hon": "honourable", "capt": "captain", "col": "colonel",
    "gen": "general", "lt": "lieutenant", "sgt": "sergeant", "maj": "major", "gov": "governor", "mt": "mount",
    "vs": "versus", "eg": "for example", "ie": "that is", "viz": "namely", "cf": "compare", "vol": "volume",
    "ch": "chapter", "pp": "pages", "approx": "approximately", "mme": "madame", "mlle": "mademoiselle",
    "sra": "señora", "srta": "señorita", "bzw": "beziehungsweise", "zb": "zum beispiel", "nr": "nummer",
    "dra": "doctora", "sres": "señores", "sig": "signor", "dott": "dottor",
}  # fmt: skip
_OTHER_ABBREVIATIONS = """jr sr esq etc co ltd inc dept ave rd blvd ft lb lbs oz km kg cm mm mph ok usw
    jan feb aug sept oct nov dec""".split()
_ROMAN = re.compile(r"(?=[IVXLC])C{0,3}(XC|XL|L?X{0,3})(IX|IV|V?I{0,3})")
_ROMAN_VALUES = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100}
_ONE_NUMBER = re.compile(r"(\D*)([0-9]{1,12})(\D*)")
_SMALL_NUMBER = re.compile(r"[\"'“‘(]*[0-9]{1,2}[.,;:!?\"'”’)]*")

# The most letters by which an unforeseen reading of each may exceed the likeliest one.
_FOR_A_DIGIT = 14
_FOR_A_SPELLED_NUMBER = 6
_FOR_A_SIGN = 10
_FOR_AN_ABBREVIATION = 12
_FOR_A_CAPITAL = 4
_FOR_A_TAG = 6


class Readings(NamedTuple):
    spellings: tuple[tuple[int, ...], ...]  # the likeliest first; the last is (ANYTHING,) where there may be others
    letters: int  # of the likeliest
    free_letters: int  # the most that ANYTHING may stand for
    is_optional: bool  # it may not be read at all
    lacking: str  # its letters that the model does not have


def readings_of(
    written: str, alphabet: Alphabet, language: str | None, *, is_aside: bool, is_shouted: bool
) -> Readings:
    """An aside may not be read at all. In a shouted text, capitals do not mean that a word is spelled out."""
    untagged = re.sub(TAG, " ", written)
    bare = bare_word(untagged)
    lacking = alphabet.spell(untagged).lacking
    texts, free_letters = _known_readings(untagged, language, is_shouted)
    free_letters += _FOR_A_SIGN * (len(re.findall(SIGN, untagged)) + len(lacking))
    if untagged != written:
        texts.append(written)  # what stands in brackets may have been read out
    is_optional = is_aside or not bare
    if is_optional:
        free_letters += _FOR_A_TAG

    spellings = [tokens for tokens in dict.fromkeys(alphabet.spell(text).tokens for text in texts) if tokens]
    letters = int(alphabet.lengths[list(spellings[0])].sum()) if spellings and bare else 0
    if free_letters or not spellings:
        spellings.append((ANYTHING,))
        free_letters += letters
    return Readings(tuple(spellings), letters, free_letters, is_optional, lacking)


def bare_word(written: str) -> str:
    return "".join(filter(str.isalnum, written))


def is_abbreviation(bare: str) -> bool:
    return is_title(bare) or bare.lower() in _OTHER_ABBREVIATIONS


def is_title(bare: str) -> bool:
    """Whether it is an abbreviation that stands before another word, so that its full stop ends no sentence."""
    return bare.lower() in _TITLES


def _known_readings(written: str, language: str | None, is_shouted: bool) -> tuple[list[str], int]:
    """The texts that a word may be read as, and by how many letters another reading may be longer; 0 if it has none."""
    bare = bare_word(written)
    if digits := sum(map(str.isdigit, written)):
        texts = _number_readings(written, language)
        if language == "en" and _SMALL_NUMBER.fullmatch(written):
            return texts, 0
        if texts and bare.isdigit() and _ONE_NUMBER.fullmatch(written):
            return texts, _FOR_A_SPELLED_NUMBER
        return texts, _FOR_A_DIGIT * digits + _FOR_A_CAPITAL * (len(bare) - digits)
    if bare != "I" and _ROMAN.fullmatch(bare):
        numbers = _number_readings(str(_roman_value(bare)), language)
        if language == "en":
            return [written, *numbers, *(f"the {number}" for number in numbers)], 0  # Henry VIII
        return [written, *numbers], 2 * _FOR_A_DIGIT
    if is_abbreviation(bare):
        return [_TITLES.get(bare.lower(), written), written], _FOR_AN_ABBREVIATION
    is_acronym = bare.isupper() and 2 <= len(bare) <= 5 and not is_shouted
    is_letter = language == "en" and len(bare) == 1 and bare.lower() not in "aio"
    return [written], _FOR_A_CAPITAL * len(bare) if is_acronym or is_letter else 0


def _number_readings(written: str, language: str | None) -> list[str]:
    """As an amount, a year, an ordinal and digit by digit, as far as num2words knows the language."""
    if language is None:
        return []
    texts = [spell_numbers(written, language)]
    if whole := _ONE_NUMBER.fullmatch(written):
        before, digits, after = whole.groups()
        for kind, numbers in [("cardinal", [digits]), ("year", [digits]), ("ordinal", [digits]), ("cardinal", digits)]:
            with suppress(Exception):  # num2words's languages fail in many ways on what they lack
                spoken = " ".join(num2words(int(number), lang=language, to=kind) for number in numbers)
                texts.append(f"{before} {spoken} {after}")
    if language == "en":
        texts += [text.replace(" and ", " ").replace("zero", "oh") for text in texts]
    return [text for text in texts if not any(map(str.isdigit, text))]


def _roman_value(numeral: str) -> int:
    values = [_ROMAN_VALUES[letter] for letter in numeral]
    return sum(
        -value if value < following else value for value, following in zip(values, [*values[1:], 0], strict=True)
    )
