"""Understand the many ways in which corpora name a language: `pt-BR`, `es_419`, `deu`, `ger` or `German`."""

from functools import lru_cache
from typing import NamedTuple

# The languages that have rules of their own here, each with its other names.
_OTHER_NAMES = {
    "am": "amh amharic", "ar": "ara arb arabic", "az": "aze azj azerbaijani azeri", "be": "bel belarusian",
    "bn": "ben bengali bangla", "ca": "cat catalan", "ce": "che chechen", "cs": "ces cze cz czech",
    "cy": "cym wel welsh", "da": "dan dk danish", "de": "deu ger german deutsch", "en": "eng english",
    "eo": "epo esperanto", "es": "spa spanish español", "fa": "fas per pes persian farsi", "fi": "fin finnish",
    "fr": "fra fre french français", "he": "heb iw hebrew", "hu": "hun hungarian", "id": "ind in indonesian",
    "is": "isl ice icelandic", "it": "ita italian italiano", "ja": "jpn jp japanese", "kk": "kaz kz kazakh",
    "kn": "kan kannada", "ko": "kor korean", "lt": "lit lithuanian", "lv": "lav lvs latvian", "nl": "nld dut dutch",
    "no": "nor nb nob norwegian", "pl": "pol polish", "pt": "por portuguese português", "ro": "ron rum romanian",
    "ru": "rus russian", "sk": "slk slo slovak", "sl": "slv slovenian slovene", "sr": "srp serbian",
    "sv": "swe swedish", "te": "tel telugu", "tet": "tetum", "tg": "tgk tajik", "th": "tha thai",
    "tr": "tur turkish türkçe", "uk": "ukr ukrainian", "vi": "vie vietnamese",
    "af": "afr afrikaans", "gn": "grn gug guarani", "ha": "hau hausa", "haw": "hawaiian", "mt": "mlt maltese",
    "sm": "smo samoan", "so": "som somali", "to": "ton tongan", "ty": "tah tahitian", "uz": "uzb uzn uzbek",
}  # fmt: skip
_CODES = {name: code for code, names in _OTHER_NAMES.items() for name in names.split()}


class Language(NamedTuple):
    code: str  # of ISO 639-1, where there is one
    region: str = ""  # such as BR or 419


@lru_cache(maxsize=1024)
def parse_language(name: str) -> Language:
    first, *others = name.strip().lower().replace("-", "_").split("_")
    regions = [part.upper() for part in others if len(part) == 2 or part.isdigit()]  # a script has four letters
    return Language(_CODES.get(first, first), regions[0] if regions else "")


def has_rules(name: str) -> bool:
    return parse_language(name).code in _OTHER_NAMES
