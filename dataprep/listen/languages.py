"""Which language a name, a model or a text stands for."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from dataprep.listen.models import read_json
from dataprep.listen.records import Model

_UNKNOWN = {"und", "mul", "zxx", "mis"}  # ISO 639's codes for no one language
_SAME = {"nb": "no", "fil": "tl"}  # models use these codes for each other
_SURE = 0.005  # a text is foreign when the model's languages together are less likely than this
_LEAST_ODDS = 3.0  # the log-odds by which another language must beat the one that is expected
_KIN = [{"bs", "hr", "sr"}, {"hi", "ur"}, {"id", "ms"}, {"nn", "no"}]  # they sound too much alike to tell apart
_FEWEST_LETTERS, _MOST_LETTERS = 12, 5000


@cache
def language_code(language: str | None) -> str | None:
    """The shortest ISO 639 code for a code or an English name, or None if it is neither.

    >>> [language_code(name) for name in ("en-GB", "deu", "french", "cmn")]
    ['en', 'de', 'fr', 'zh']
    """
    from iso639 import Lang, is_language

    name = (language or "").strip()
    base = re.split(r"[-_(]", name)[0].strip()
    for spelling in (base.lower(), base.title()):
        if spelling not in _UNKNOWN and is_language(spelling):
            found = Lang(spelling)
            family = found.macro()
            code = str(found.pt1 or (family and family.pt1) or found.pt3 or found.pt5)
            return _SAME.get(code, code)
    return None


def language_name(code: str) -> str:
    """The English name for a code that language_code gave."""
    from iso639 import Lang

    return str(Lang(code).name).partition(" (")[0]


@cache
def model_languages(model: Model) -> list[str]:
    """The codes of the languages that a model knows, or none if nothing says which."""
    origin = f"{model.name} {read_json(model.folder, 'config.json').get('_name_or_path')}"
    is_librispeech = re.search("960h|ls960", origin)  # its 960 hours are English
    return _card_languages(model.folder) or (["en"] if is_librispeech else [])


def _card_languages(folder: str) -> list[str]:
    import yaml

    card = Path(folder, "README.md")
    header = re.match(r"\s*---\n(.*?)\n---", card.read_text("utf-8", "replace"), re.DOTALL) if card.exists() else None
    try:
        listed = yaml.load(header[1], yaml.BaseLoader)["language"] if header else []  # BaseLoader keeps `no` a string
    except (yaml.YAMLError, KeyError, TypeError):
        return []
    names = listed if isinstance(listed, list) else [listed]
    return sorted({code for name in names if (code := language_code(str(name)))})


def heard_language(odds: dict[str, float], expected: str | None) -> str:
    """The expected language, unless the log-odds of another are clearly higher.

    >>> [heard_language({"pt": 0, "es": odds}, "es") for odds in (-1, -5)]
    ['es', 'pt']
    """
    best = max(odds, key=odds.__getitem__)
    kin = next((group for group in _KIN if expected in group), {expected})
    is_likely = any(odds[code] >= odds[best] - _LEAST_ODDS for code in odds if code in kin)
    return expected if expected and is_likely else best


def looks_foreign(text: str, languages: list[str], below: float = _SURE) -> bool:
    """Whether a text is surely in none of these languages. A few words are seldom enough to be sure."""
    if not languages or sum(map(str.isalpha, text)) < _FEWEST_LETTERS:
        return False
    likelihoods = text_languages(text)
    if any(code not in likelihoods for code in languages):
        return False
    return bool(sum(likelihoods[code] for code in languages) < below)


def text_languages(text: str) -> dict[str, float]:
    """How likely a text is to be in each language that can be told from a text, the likeliest first."""
    start = max(0, len(text) - _MOST_LETTERS) // 2  # a book may start with a notice in English
    return dict(_identifier().rank(text[start : start + _MOST_LETTERS].lower()))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
