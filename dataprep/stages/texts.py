"""Apply a pipeline's text settings to one transcript, and to a clip's further texts."""

import re
from collections.abc import Callable, Sequence

from msgspec.structs import replace as with_changes

from dataprep.dataset.columns import Columns, further_texts, raw_name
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
    return _cleaned(row.raw_text or "", row, clean, language)


class FurtherTexts:
    """Cleans each in its own language."""

    def __init__(self, columns: Columns, settings: TextSettings, clean: Cleaner) -> None:
        self.columns = further_texts(columns)
        self._clean = clean
        # Replacements and steps are written for the transcripts' language.
        self._clean_foreign = make_cleaner(with_changes(settings, replace={}))

    def clean(self, row: Row, name: str, language: str | None) -> tuple[str | list[str] | None, list[str]]:
        """Also gives any warnings. `language` is the clip's."""
        if (raw := _raw(row, name)) is None:
            return None, []
        own = self.columns[name].language
        clean = self._clean_foreign if own else self._clean
        results = [_cleaned(text, row, clean, own or language) for text in ([raw] if isinstance(raw, str) else raw)]
        texts = [text for text, _ in results]
        warnings = [code for _, codes in results for code in codes if code != "empty_text"]
        return texts[0] if isinstance(raw, str) else texts, warnings

    def add_to(self, row: Row) -> None:
        """A clip that lacks one gets null, as for its transcript."""
        for name in self.columns:
            raw = _raw(row, name)
            text, warnings = self.clean(row, name, row.language)
            row.unset(raw_name(name))  # so that all rows have their fields in one order
            row.set(name, text)
            row.set(raw_name(name), raw)
            row.warnings += set(warnings).difference(row.warnings)


def _raw(row: Row, name: str) -> str | list[str] | None:
    return (row.columns or {}).get(raw_name(name))


def _cleaned(text: str, row: Row, clean: Cleaner, language: str | None) -> tuple[str, list[str]]:
    try:
        return clean(text, language)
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
