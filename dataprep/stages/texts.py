"""Apply a pipeline's text settings to one transcript."""

import re
from collections.abc import Callable, Sequence

from dataprep.dataset.manifest import Row
from dataprep.errors import DataprepError
from dataprep.settings.schema import TextSettings
from dataprep.settings.steps import StepError
from dataprep.text.markup import remove_tags
from dataprep.text.normalize import normalize_text, tidy

_DIGIT = re.compile(r"[\d¼-¾⅐-⅞]")

Cleaner = Callable[[str, str | None], tuple[str, list[str]]]


def make_cleaner(settings: TextSettings, steps: Sequence[Callable[[str], str]] = ()) -> Cleaner:
    """A function from a transcript and its language to the finished text and any warnings."""
    replace = _make_replacer(settings.replace)

    def clean(text: str, language: str | None) -> tuple[str, list[str]]:
        warnings: list[str] = []
        if settings.remove_tags:
            text = remove_tags(text)
        if replace:
            text = replace(text)
        for step in steps:
            text = step(text)
        if settings.spell_numbers and _DIGIT.search(text):
            text, warnings = _spell_numbers(text, language)
        text = normalize_text(text, settings.mode, language=language)
        return text, warnings if text else ["empty_text"]

    return clean


def clean_text_of(row: Row, clean: Cleaner, language: str | None) -> tuple[str, list[str]]:
    """Clean a row's `raw_text`. A fault in a user's step is reported with the recording that showed it."""
    try:
        return clean(row.raw_text or "", language)
    except StepError as error:
        raise DataprepError(f"on the text of {row.source}, {error}. Correct the step and run again.") from None


def _spell_numbers(text: str, language: str | None) -> tuple[str, list[str]]:
    from dataprep.text.numbers import spell_and_judge  # num2words is slow to import

    spelled = spell_and_judge(text, language or "en")
    warnings = []
    if language is None:
        warnings.append("english_assumed")
    if spelled.is_guessed:
        warnings.append("number_guessed")
    if _DIGIT.search(spelled.text):
        warnings.append("digits_left")
    return spelled.text, warnings


def _make_replacer(table: dict[str, str]) -> Callable[[str], str] | None:
    replacements = {tidy(old): new for old, new in table.items() if tidy(old)}
    if not replacements:
        return None
    longest_first = sorted(replacements, key=len, reverse=True)
    pattern = re.compile("|".join(map(_as_whole_word, longest_first)))
    return lambda text: pattern.sub(lambda match: replacements[match[0]], tidy(text))


def _as_whole_word(old: str) -> str:
    """`St.` must not match inside `1St.`, but scripts without spaces have no word boundaries to respect."""
    before = r"(?<!\w)" if _is_spaced_letter(old[0]) else ""
    after = r"(?!\w)" if _is_spaced_letter(old[-1]) else ""
    return before + re.escape(old) + after


def _is_spaced_letter(character: str) -> bool:
    return character.isalnum() and character < "\u0e00"  # Thai is the first script without spaces
