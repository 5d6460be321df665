"""The forms that a sidecar may have."""

import re
from pkgutil import resolve_name

from dataprep.corpus.detect.tables.column_names import role_of_name
from dataprep.corpus.readers.timed.cues import TimedText
from dataprep.corpus.times import is_elan_header

# The module and function that parse each extension. The other sidecars hold plain text, labels or fields.
TIMED_PARSERS = {
    "srt": "subtitles:parse_subtitles",
    "vtt": "subtitles:parse_subtitles",
    "sbv": "subtitles:parse_subtitles",
    "ass": "subtitles:parse_ass",
    "ssa": "subtitles:parse_ass",
    "textgrid": "textgrid:parse_textgrid",
    "eaf": "elan:parse_eaf",
}
SUBTITLES = ("srt", "vtt", "sbv", "ass", "ssa")
ONLY_SIDECARS = ("lab", *TIMED_PARSERS)  # such a file is never a table
SIDECARS = ("txt", "trn", *ONLY_SIDECARS)

_FIELD = re.compile(r"([^\W\d][\w -]{0,30}?)\s*[:=]\s*(.*)")
_TEXT_KEYS = ("text", "transcript", "transcription", "sentence", "utterance")


def parse_timed(extension: str, content: str) -> TimedText:
    """A parser is imported when it is first needed, so that a corpus without its format does not wait for it."""
    timed: TimedText = resolve_name(f"dataprep.corpus.readers.timed.{TIMED_PARSERS[extension]}")(content)
    return timed


def has_header(lines: list[str]) -> bool:
    """Whether a file is a table whose header names its columns. ELAN's header names tiers instead."""
    for line in lines[:5]:
        separator = next((separator for separator in "\t|;," if separator in line), None)
        if separator is None or is_elan_header(line) or len(line) > 300:
            continue
        names = [name.strip(' "#') for name in line.split(separator) if name.strip()]
        roles = [role_of_name(name) for name in names]
        is_prose = separator in ",;" and separator + " " in line and None in roles
        if is_prose or any(map(str.isdecimal, names)):
            continue
        has_times = (
            "start" in roles and len(names) > 2 and sum(role in ("start", "end", "duration") for role in roles) > 1
        )
        if has_times or (len(names) > 1 and None not in roles and any(name.lower() in _TEXT_KEYS for name in names)):
            return any(map(str.strip, lines[lines.index(line) + 1 :]))
    return False


def read_fields(lines: list[str]) -> dict[str, str] | None:
    """The values by role, if a file has lines such as `Text: hello` and `Speaker: 7`. LRS3 adds a table of words."""
    fields: dict[str, str] = {}
    filled = [line.strip() for line in lines if line.strip()]
    keys = []
    for line in filled:
        if re.match(r"WORD\s+START\s+END", line):
            break
        found = _FIELD.fullmatch(line)
        if not found:
            return None
        key = found[1].lower()
        keys.append(key)
        role = role_of_name(key, exact=True)
        if role and (role != "text" or key in _TEXT_KEYS):
            fields.setdefault(role, found[2])
    are_fields = "text" in fields or (len(keys) > 1 and sum(role_of_name(key) is not None for key in keys) > 1)
    return fields if are_fields and len(set(keys)) == len(keys) else None
