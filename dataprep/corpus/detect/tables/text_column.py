"""Find the text in a table where no column has a known name for it. Being the column that is left is not enough."""

import re
from collections import Counter

from dataprep.corpus.detect.tables.column_names import role_of_name
from dataprep.corpus.detect.tables.records import Columns, TableFile
from dataprep.corpus.paths import has_audio_extension, name_of
from dataprep.corpus.records import Doubt
from dataprep.corpus.text.annotation import without_annotation
from dataprep.corpus.text.evidence import (
    CLASS_NAMES,
    are_class_names,
    are_commands,
    doubt_about,
    mean_words,
    read_as_speech,
    unspaced_letters,
)
from dataprep.corpus.times import is_number

Values = tuple[str, ...]  # the cells of one column, in a sample of the rows

_SENTENCE = re.compile(r"\S\s+\S|[^\W\d][.?!]$")
_LETTER = re.compile(r"[^\W\d_]")
_CODE = re.compile(r"-|[a-zA-Z_]+[-_]?\d[\w-]*|\d+\.\d\d+", re.ASCII)
_SPEAKER_CODE = re.compile(r"(spk|speaker)_?\d+ ", re.IGNORECASE)
_LIKELY_LABELS = re.compile(r"label|annot|class|categor|tags|emotion|gender|genre|speaker|spk|lang|protocol|truth")
_JUDGED_CELLS = 20
_FIELDS = Doubt("several fields in one column")


def doubt_about_column(cells: Values) -> Doubt | None:
    """The doubt that nearly all of a column's cells raise."""
    filled = [cell for cell in cells if cell][:_JUDGED_CELLS]
    raised: Counter[Doubt] = Counter()
    for judged, cell in enumerate(filled, start=1):
        if doubt := doubt_about(without_annotation(cell)[0], is_script=True):
            raised[doubt] += 1
        elif (judged - raised.total()) * 5 > len(filled):
            return None
    return raised.most_common(1)[0][0] if raised else None


def guess_text(table: TableFile, columns: Columns, values: list[Values]) -> None:
    """Give the role `text` to a column if one fits, or note the candidates if several do."""
    roles = columns.roles
    free = [
        column
        for column, cells in enumerate(values)
        if column not in roles.values() and role_of_name(columns.names[column]) is None and _might_be_text(cells)
    ]
    if "label" in roles and "label" not in columns.chosen and _labels_are_speech(values[roles["label"]]):
        free.append(roles["label"])
    doubts = {column: doubt_about_column(values[column]) for column in free}
    for column, doubt in doubts.items():
        if doubt and doubt.is_certain:
            free.remove(column)
            columns.not_speech = columns.not_speech or (column, doubt)
    found, are_sentences = _candidates(table, columns, values, free)
    found = [column for column in found if not doubts[column]] or found
    if len(found) == 2 and _are_two_spellings(columns, values, *found):
        roles["raw"] = found.pop(0)  # as in LJSpeech: as written, and then spelled out
    if len(found) > 1:
        columns.text_candidates = found
    elif found:
        _take_as_text(table, columns, found[0], values[found[0]], are_sentences)
        _guess_speaker(columns, values)


def _might_be_text(cells: Values) -> bool:
    return not all(has_audio_extension(cell) and len(cell) < 300 for cell in cells if cell)


def _labels_are_speech(cells: Values) -> bool:
    """Some call a transcript its label. Classes are short, and repeat."""
    filled = [cell for cell in cells if cell]
    if not filled or are_class_names(filled):
        return False
    seldom_repeat = len(set(filled)) * 2 > len(filled)
    return mean_words(filled) > 3 or (seldom_repeat and _reads_as_sentences(cells) and mean_words(filled) > 1.4)


def _candidates(table: TableFile, columns: Columns, values: list[Values], free: list[int]) -> tuple[list[int], bool]:
    """The columns that could be the text, and whether they read as sentences."""
    wordy = [column for column in free if not all(map(is_number, filter(None, values[column])))]
    wordy = [column for column in wordy if any(map(_LETTER.search, values[column]))] or wordy
    if sentences := _sentence_columns(wordy, values):
        return sentences, True
    if columns.has_header and columns.names != ["key", "value"] and not table.is_likely:
        return [], False
    words = [column for column in wordy if not re.search(r"\d", "".join(values[column]))] or wordy
    if len(words) > 1:
        words = [column for column in words if not are_class_names(values[column])] or words[:1]
    if not words and len(values) == 2 and table.is_likely:  # a corpus of spoken digits
        return [column for column in free if all(map(str.isdecimal, filter(None, values[column])))], False
    return words, False


def _sentence_columns(candidates: list[int], values: list[Values]) -> list[int]:
    found = [column for column in candidates if _reads_as_sentences(values[column])]
    # Names have spaces too, but they are short and repeat.
    sizes = {column: sum(map(len, set(values[column]))) for column in found}
    return [column for column in found if sizes[column] * 3 > max(sizes.values())]


def _reads_as_sentences(cells: Values) -> bool:
    return sum(bool(_SENTENCE.search(cell) or unspaced_letters(cell)) for cell in cells) * 3 >= len(cells)


def _are_two_spellings(columns: Columns, values: list[Values], first: int, second: int) -> bool:
    if columns.has_header:
        return False
    one, other = (Counter(re.findall(r"[^\W\d]+", " ".join(values[column]).lower())) for column in (first, second))
    return (one & other).total() * 2 > min(one.total(), other.total())


def _take_as_text(table: TableFile, columns: Columns, column: int, cells: Values, are_sentences: bool) -> None:
    roles = columns.roles
    filled = [cell for cell in cells if cell]
    is_label = roles.get("label") == column
    doubt = _doubt_about_short_texts(table, columns, filled, is_label)
    if doubt == CLASS_NAMES and not any(" " in cell for cell in filled):
        roles.setdefault("label", column)
    elif is_label and not doubt:
        del roles["label"]
    roles["text"] = column
    columns.doubt = doubt
    columns.text_guessed = not are_sentences and not table.is_likely


def _doubt_about_short_texts(table: TableFile, columns: Columns, cells: list[str], is_label: bool) -> Doubt | None:
    """What shows only in a column as a whole."""
    distinct = set(cells)
    spoken = [without_annotation(cell)[0] for cell in cells]
    judged = spoken[:_JUDGED_CELLS]
    words = mean_words(judged)
    if are_class_names(cells) or doubt_about_column(tuple(cells)) == CLASS_NAMES:
        return CLASS_NAMES
    if columns.has_header and len(distinct) == 1 and len(cells) > 2 and columns.names != ["key", "value"]:
        return Doubt("the same remark in every row")
    if all(map(_has_codes, judged)):
        return _FIELDS
    if read_as_speech(spoken):
        return None
    if is_label:
        return CLASS_NAMES if words <= 2 else None
    if table.is_likely:
        return None
    if all(" " in cell and cell.istitle() for cell in cells) and not are_commands(" ".join(judged).split()):
        return Doubt("names or titles")
    repeat = len(distinct) * 2 <= len(cells)
    if _LIKELY_LABELS.search(name_of(table.name).lower()):
        return CLASS_NAMES if repeat or words <= 1 else None
    return CLASS_NAMES if repeat and len(cells) > 3 and words <= 1 and "".join(distinct).isascii() else None


def _has_codes(cell: str) -> bool:
    """Whether most words are like `A07`, `0.93` or `-`, or the first is a numbered speaker."""
    words = cell.split()
    codes = sum(bool(_CODE.fullmatch(word)) for word in words)
    return codes * 2 > len(words) or bool(_SPEAKER_CODE.match(cell))


def _guess_speaker(columns: Columns, values: list[Values]) -> None:
    """The lists of VITS and its kin are `path|speaker|text`, or `path|text|speaker` with a numbered speaker."""
    others = [column for column in range(len(values)) if column not in columns.roles.values()]
    if columns.has_header or columns.separator != "|" or len(values) != 3 or len(others) != 1:
        return
    form = r"[\w-]+" if others == [1] else r"\w*\d"
    if all(re.fullmatch(form, name) for name in values[others[0]]):
        columns.roles["speaker"] = others[0]
