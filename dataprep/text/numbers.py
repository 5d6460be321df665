"""Spell out numbers with num2words. What could be read in several ways stays as digits, for the caller to flag."""

import re
from decimal import Decimal
from functools import cache

from num2words import CONVERTER_CLASSES, num2words

_DECIMAL_POINT = {"en", "zh", "ja", "ko", "th", "he", "hi", "bn", "te", "kn", "ar", "fa", "am", "cy"}  # others: a comma
_PERCENT = {
    "ar": "{} بالمئة", "ca": "{} per cent", "da": "{} procent", "de": "{} Prozent", "en": "{} percent",
    "es": "{} por ciento", "fa": "{} درصد", "fi": "{} prosenttia", "fr": "{} pour cent", "hu": "{} százalék",
    "id": "{} persen", "it": "{} per cento", "ja": "{}パーセント", "ko": "{} 퍼센트", "nl": "{} procent",
    "no": "{} prosent", "pl": "{} procent", "pt": "{} por cento", "ro": "{} la sută", "sv": "{} procent",
    "th": "{}เปอร์เซ็นต์", "tr": "yüzde {}", "vi": "{} phần trăm",
}  # fmt: skip
_ORDINAL_ENDINGS = {"en": "st|nd|rd|th", "fr": "er|ème|e", "nl": "ste|de|e", "es": r"\.?º", "pt": r"\.?º", "it": "º"}
_CURRENCIES = {"$": "USD", "€": "EUR", "£": "GBP"}
_NAMES = {"english": "en", "german": "de", "french": "fr", "spanish": "es", "italian": "it", "portuguese": "pt"}


def converter_for(language: str) -> str | None:
    """num2words's name for a language such as `pt-BR` or `fr_fr`, if it has one."""
    base, _, region = language.replace("-", "_").lower().partition("_")
    names = (f"{base}_{region.upper()}", _NAMES.get(base, base))
    return next((name for name in names if name in CONVERTER_CLASSES), None)


@cache
def _pattern(base: str) -> re.Pattern[str]:
    group, point = (",", r"\.") if base in _DECIMAL_POINT else ("[. \u00a0\u202f]", ",")
    return re.compile(
        rf"""(?<![\dA-Za-z])(?<!\d[.,:/])
        (?P<minus>(?<!\S)[-−])? (?P<before>[$€£]\ ?)?
        (?P<whole>[1-9]\d{{0,2}}(?:{group}\d{{3}})+|\d{{1,15}}|(?<!\S)(?={point}\d))
        (?:{point}(?P<fraction>\d{{1,12}}))?
        (?: (?P<ordinal>{_ORDINAL_ENDINGS.get(base, "(?!)")}) | \ ?(?P<after>[%$€£])
          | (?P<scale>\ (?:thousand|[mb]illion|trillion)) )?
        (?![\dA-Za-z]|[.,:/]\d)""",
        re.VERBOSE,
    )


def spell_numbers(text: str, language: str) -> str:
    converter = converter_for(language)
    if converter is None:
        return text

    def spelled(match: re.Match[str]) -> str:
        try:
            return _spell(match, converter)
        except (NotImplementedError, OverflowError, LookupError, TypeError, AttributeError, ValueError):
            return match[0]  # num2words's languages fail in many ways on what they lack

    return _pattern(converter[:2]).sub(spelled, text)


def _spell(match: re.Match[str], lang: str) -> str:
    digits, fraction, base = re.sub(r"\D", "", match["whole"]) or "0", match["fraction"], lang[:2]
    value = Decimal(f"{'-' if match['minus'] else ''}{digits}.{fraction or 0}")
    symbol, scale = (match["before"] or match["after"] or "").strip(), match["scale"] or ""
    if match["ordinal"]:
        return str(num2words(int(digits), lang=lang, to="ordinal"))
    if symbol in _CURRENCIES:
        return _money(value, _CURRENCIES[symbol], scale, lang)
    if fraction or match["minus"] or symbol or scale or digits != match["whole"]:
        words = _cardinal(value, lang) + scale
        return _PERCENT[base].format(words) if symbol else words
    if digits.startswith("0"):
        return " ".join(num2words(int(digit), lang=lang) for digit in digits)
    if base == "de" and len(digits) < 3 and re.match(r"\. \S", match.string[match.end() :]):
        return match[0]  # "am 3. Mai" is an ordinal whose ending depends on the sentence
    if base in ("en", "de") and 1100 <= value < 2100:
        return str(num2words(int(digits), lang=lang, to="year"))
    return _cardinal(value, lang)


def _cardinal(value: Decimal, lang: str) -> str:
    words: str = num2words(int(value) if value == int(value) else value, lang=lang)
    if -1 < value < 0 and words == num2words(-value, lang=lang):  # num2words loses the sign of -0.5
        words = num2words(-1, lang=lang).removesuffix(num2words(1, lang=lang)) + words
    return words.replace(",", "")


def _money(value: Decimal, currency: str, scale: str, lang: str) -> str:
    def amount(value: Decimal) -> list[str]:
        words: str = num2words(value, lang=lang, to="currency", currency=currency, separator="|")
        return [part.strip().replace(",", "") for part in words.split("|")]

    if scale:
        return f"{_cardinal(value, lang)}{scale} {amount(Decimal(2))[0].partition(' ')[2]}"
    if value * 100 != int(value * 100):
        raise ValueError("num2words would round it")
    parts = amount(value)
    return parts[0] if value == int(value) else parts[-1] if 0 < value < 1 else " ".join(parts)
