"""Which language Whisper hears, as the log-odds of each by its ISO code."""

from dataprep.listen.languages import language_code
from dataprep.listen.records import Floats
from dataprep.listen.whisper.tokens import Tokens

_FULL_SECONDS = 2.0  # Whisper is too sure of the language of a shorter clip
_LANGUAGES_KEPT = 5


def odds_by_sound(opening: Floats, tokens: Tokens, stated: str | None, seconds: float) -> dict[str, float]:
    """A model that was fine-tuned for one language can no longer tell."""
    if tokens.stored:
        return {stated or tokens.iso_code(tokens.stored): 0.0}
    weighted = opening[list(tokens.languages.values())] * min(1, seconds / _FULL_SECONDS) ** 2
    odds = sorted(zip(weighted.tolist(), tokens.languages, strict=True))
    return {language_code(tokens.iso_code(code)) or code: value for value, code in odds}


def likeliest(odds: dict[str, float], stated: str | None) -> dict[str, float]:
    """Those that are worth storing."""
    codes = sorted(odds, key=lambda code: -odds[code])
    kept = [code for place, code in enumerate(codes) if place < _LANGUAGES_KEPT or code == stated]
    return {code: round(odds[code] - odds[codes[0]], 2) for code in kept}
