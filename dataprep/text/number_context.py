"""Judge by the words around a number whether it could have been read in another way."""

import re
from typing import NamedTuple

_MONTHS = {
    "en": "january february march april may june july august september october november december "
    "jan feb mar apr jun jul aug sep sept oct nov dec".split(),
    "de": "januar februar märz april mai juni juli august september oktober november dezember".split(),
}
_BEFORE_A_YEAR = {
    "en": "in since until from by of before after circa year".split() + _MONTHS["en"],
    "de": "jahr jahre jahres seit".split() + _MONTHS["de"],
}
_READ_YEARS_IN_HUNDREDS = ("da", "de", "en", "nl", "no", "sv")
_BEFORE_A_CODE = """
    call called calling dial dialed dialled phone tel fax extension ext number no room suite apartment flight route
    highway gate bus line platform code pin zip model error version
    nummer nr zimmer notruf wähle wählen numéro chambre appelez composez número habitación llama llame marque al
    numero camera chiama ligue quarto kamer bel
    """.split()
_BEFORE_A_GERMAN_ORDINAL = "am im vom zum zur beim der die das den dem des".split()

_COUNTED_THINGS = re.compile(r"(?!(?:was|is|as|has|his|its|this)$)\w+s|people|men|women|children|feet")
# Thousands and millions, and their abbreviations. A currency's name would have to go after them.
_SCALE = re.compile(
    r"\s?(?:[kmb]\b|[mbt]n\b|mio|mia\b|mrd|mds?\b|ml[nd]|mil|bil[lijh]|tril|hund|thous|grand\b|lakh|crore|taus|tsd|duiz"
    r"|tuha|t[uū]kst|tys|м[иі]л|мл[нр]|т[ыи]с|мың|ҳазор|אל[ףפ]|מילי|[百千万億兆])",
    re.IGNORECASE,
)
_SIGNS = "$€£¥₹₽₩₺¢%‰°#№§+±×*=~<>^"
_DASHES = "-‐‑–—−~"


class NumberContext(NamedTuple):
    """The text on both sides of a number."""

    before: str
    after: str

    def last_word(self) -> str:
        found = re.search(r"([^\W\d]+)[.:]?\s*$", self.before)
        return found[1] if found else ""

    def next_word(self) -> str:
        found = re.match(r"[\s-]?([^\W\d]+)", self.after)
        return found[1] if found else ""


def has_scale_after(context: NumberContext) -> bool:
    return _SCALE.match(context.after) is not None


def has_ending_attached(context: NumberContext, code: str) -> bool:
    """As in "1990's", "5-й" or "3-cü": the words would have to change to take that ending."""
    if code == "en":
        return re.match(r"['’]s\b", context.after) is not None
    return re.match(r"-[^\W\d]{1,3}\b", context.after) is not None


def is_dotted_ordinal(digits: str, context: NumberContext, code: str) -> bool:
    """In "am 3. Mai", the ordinal's ending depends on the sentence."""
    if following := re.match(r"\. (\S)", context.after):
        return len(digits) < 3 or following[1].islower()
    return code == "de" and context.after.startswith(".") and context.last_word().lower() in _BEFORE_A_GERMAN_ORDINAL


def is_part_of_more(context: NumberContext, code: str) -> bool:
    """Whether it belongs with a sign or another number, as in "5-10", "555 0100" or "20°", or is glued to a word."""
    if re.search(rf"\d\s?[{_DASHES})]?\s?$|[{_SIGNS}]\s?$", context.before):
        return True
    if re.match(rf"\s?[{_DASHES})]?\s?\d|\s?[{_SIGNS}]", context.after):
        return True
    if re.search(rf"(?<![^\W\d])[{_DASHES}]$", context.before):  # a dash that may be a sign
        return True
    has_spaces = code not in ("ja", "th")
    return has_spaces and (context.before[-1:].isalpha() or context.after[:1].isalpha())


def may_be_a_year(number: int, code: str) -> bool:
    return code in _READ_YEARS_IN_HUNDREDS and 1100 <= number < 2100


def is_surely_a_year(context: NumberContext, code: str) -> bool:
    if _COUNTED_THINGS.fullmatch(context.next_word()):
        return False
    ends_a_date = code == "en" and re.search(r"\b[A-Z][a-z]+\.? \d\d?(?:st|nd|rd|th)?, $", context.before)
    return bool(ends_a_date) or context.last_word().lower() in _BEFORE_A_YEAR.get(code, ())


def may_be_a_day(number: int, context: NumberContext, code: str) -> bool:
    """The "3" of "May 3" is read as an ordinal."""
    neighbours = [word.lower() for word in (context.last_word(), context.next_word()) if word.istitle()]
    return code == "en" and number <= 31 and any(word in _MONTHS["en"] for word in neighbours)


def may_be_a_code(digits: str, context: NumberContext, code: str) -> bool:
    """People read a telephone, room or model number digit by digit or in pairs, and only an amount in full."""
    if len(digits) < 3:
        return False
    if context.last_word().lower() in _BEFORE_A_CODE:
        return True
    if digits.endswith("00"):
        return False
    if len(digits) > 4:
        return True
    counted = context.next_word()
    if code == "en":
        follows_a_name = re.search(r"\w\W+[A-Z]\w*\W$|[A-Z]{2}\W$", context.before) is not None  # "a Boeing 747 landed"
        return follows_a_name or not counted.islower()
    is_recent_year = 1100 <= int(digits) < 2100
    return not counted and not is_recent_year
