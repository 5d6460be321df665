"""Judge a file by its start, so that a book or a huge unrelated file is not searched for rows."""

import re
from itertools import chain, islice

from dataprep.corpus.detect.tables.column_names import role_of_name
from dataprep.corpus.detect.tables.header import find_header
from dataprep.corpus.detect.tables.readings import readings_of, readings_of_start
from dataprep.corpus.detect.tables.records import TableFile
from dataprep.corpus.paths import extension_of, fold, has_audio_extension, name_of
from dataprep.corpus.readers.delimited import Cells

# Files that hold no transcripts, though their lines may start with an audio file's name.
_NOT_TRANSCRIPTS = re.compile(
    r"""(?:readme|licen[cs]e|copying|changes|changelog|credits|citation|authors|notice|requirements|makefile|md5|sha\d+
        |checksums?|speakers|chapters|books|speaker-info|spkrinfo|spkrsent|metainfo|clip_durations|reported
        |(?:un)?validated_sentences|rejected|state|dataset_(?:info|dict)|lexicon|utt2(?!spk|lang)\w+|spk2\w+|reco2\w+)(?:[-_.].*|sums?.*)?
      | .*\.(?:book\.tsv|info\.json|scp) | (?:.*[-_])?recordings(?:[-_].*)?\.jsonl\.gz""",
    re.VERBOSE,
)
_JUDGED_LINES = 200
_FEWEST_PROSE_LINES = 4
_PLAIN_START = re.compile(r"""[\s"'“‘«(_*—-]*+(?:[^\W\d_]|['’-])++(?:[,;:.!?"”’_]*+(?:\s|$)|[，。、])""")


def holds_no_transcripts(file: str) -> bool:
    return bool(_NOT_TRANSCRIPTS.fullmatch(name_of(file).lower()))


def is_about_something_else(table: TableFile) -> bool:
    """A name such as `chapters.csv` or `README` counts against a file, unless it has a column that is called text."""
    if not holds_no_transcripts(table.name):
        return False
    for reading in readings_of_start(table) or chain.from_iterable(readings_of(table)):
        sample = reading.sample()
        names = find_header(reading, sample, table.file.names_audio).names or []
        has_text = not reading.keyed and any(role_of_name(name.strip(), exact=True) == "text" for name in names)
        if has_text and any(map(table.file.names_audio, chain.from_iterable(sample))):
            return False
    return True


def is_prose(table: TableFile) -> bool:
    """Whether a text file's lines start with ordinary words, of which few are the names of audio files."""
    if extension_of(table.name) not in ("txt", "text", ""):
        return False
    lines = list(islice(filter(str.strip, table.file.text().first_lines), _JUDGED_LINES))
    plain = [line for line in lines if _PLAIN_START.match(line) and not re.search(r"\S\t|\||\)$", line)]
    if len(plain) < _FEWEST_PROSE_LINES or len(plain) < 0.7 * len(lines):
        return False
    outer_words = [(words[0].strip(",;:"), words[-1].rpartition(",")[2]) for words in map(str.split, lines)]
    if any(map(has_audio_extension, (word for pair in outer_words for word in pair))):
        return False
    naming = sum(any(map(table.file.names_audio, pair)) for pair in outer_words)
    return naming * 3 < len(lines)


def is_worth_reading(table: TableFile) -> bool:
    """A short file always is. A long one must be named like transcripts, or start with names like the audio's."""
    readings = None if table.is_likely or table.file.namesake else readings_of_start(table)
    if readings is None:
        return True
    audio = table.file.context.index.files
    shapes = {_shape(name) for name in audio[:: len(audio) // 1000 + 1]}

    def might_name_audio(row: Cells) -> bool:
        return any(table.file.names_audio(cell) or has_audio_extension(cell) or _shape(cell) in shapes for cell in row)

    for reading in readings:
        rows = [row[:1] if reading.keyed else row for row in reading.sample()]
        if sum(map(might_name_audio, rows)) * (2 if reading.keyed else 100) > len(rows):
            return True
    return False


def _shape(name: str) -> str:
    """`LJ001-0001` and `LJ050-0278` have one shape. Words have none but their own."""
    name = fold(name_of(name.strip()[:200]))
    return re.sub(r"[^\W_]*\d[^\W_]*", lambda part: re.sub(r"\d.*", "0", part[0]), name)
