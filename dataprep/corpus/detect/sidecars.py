"""Propose a layout for a file that has its recording's name."""

import re

from msgspec.structs import replace

from dataprep.corpus.context import CorpusFile
from dataprep.corpus.detect.known import known_for
from dataprep.corpus.detect.labels import label_proposals
from dataprep.corpus.detect.proposals import Proposal
from dataprep.corpus.detect.tables.column_names import role_of_name
from dataprep.corpus.detect.tiers import with_chosen_tiers
from dataprep.corpus.layout import SIDECARS, TIMED_FORMATS, Layout
from dataprep.corpus.paths import extension_of
from dataprep.corpus.readers.claims import transcript_at
from dataprep.corpus.records import Doubt
from dataprep.corpus.text.evidence import is_plain_sentence
from dataprep.corpus.times import is_elan_header

_TEXT = Layout(format="text", remove=["annotation", "own name"], screen=True)
_PLAIN = [Proposal(_TEXT)]
_UNSPELLED = [Proposal(replace(_TEXT, rank="guess"))]  # LibriTTS has each text as it was written, too
_TIMED = {
    "subtitles": Layout(
        format="subtitles", values={"language": "{qualifier}"}, clock="container", remove=["names", "repeats"]
    ),
    "textgrid": Layout(format="textgrid", clock="samples"),
    "elan": Layout(format="elan"),
}
# One line without these is plain text, as most sidecars are.
_SIGN_OF_STRUCTURE = re.compile(r"[0-9\n:=/\\]")
_FIELD = re.compile(r"([^\W\d][\w -]{0,30}?)\s*[:=]\s*(.*)")
_TEXT_KEYS = ("text", "transcript", "transcription", "sentence", "utterance")


def sidecar_proposals(file: CorpusFile) -> list[Proposal] | None:
    """None for a table with a header."""
    if file.extension in TIMED_FORMATS:
        return _timed(file, TIMED_FORMATS[file.extension])
    plain = _UNSPELLED if file.namesake and file.namesake.qualifier == "original" else _PLAIN
    content = file.text().start.strip()
    if " " in content and (not _SIGN_OF_STRUCTURE.search(content) or is_plain_sentence(content)):
        return plain
    if extension_of(content) in SIDECARS and transcript_at(content, file):
        return [Proposal(Layout(format="text", fields={"text_file": "text"}, extra=False))]
    for known in known_for(file, as_sidecar=True):
        return list(map(Proposal, with_chosen_tiers(file, [known.layout])))
    lines = content.split("\n", 200)[:200]
    if lines[0].startswith('File type = "ooTextFile'):
        return _timed(file, "textgrid")
    if len(lines) > 1 and _looks_like_subtitles(lines):
        return _timed(file, "subtitles")
    if len(lines) > 1 and has_header(lines):
        return None
    if (keys := _keys_of_fields(lines)) is None:
        labels = label_proposals(file)
        return plain if labels is None else labels
    if "text" not in keys:
        file.context.findings.doubt(file.name, Doubt("options or fields"), lines[0], kept=False)
        return []
    regexes = [rf"(?m)^\s*{keys[role]}\s*[:=](?P<{role}>.*)" for role in ("text", "speaker") if role in keys]
    return [Proposal(replace(_TEXT, extract={"text": regexes}))]


def _looks_like_subtitles(lines: list[str]) -> bool:
    from dataprep.corpus.readers.timed.subtitles import looks_like_subtitles  # on first use, as all the parsers are

    return looks_like_subtitles(lines)


def _timed(file: CorpusFile, format: str) -> list[Proposal]:
    layout = _TIMED[format]
    rank = None if file.extension in TIMED_FORMATS else "sidecar"
    layout = replace(layout, remove=["annotation", *layout.remove], screen=True, rank=rank)
    return list(map(Proposal, [layout] if format == "subtitles" else with_chosen_tiers(file, [layout])))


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


def _keys_of_fields(lines: list[str]) -> dict[str, str] | None:
    """The keys by role, if a file has lines such as `Text: hello` and `Speaker: 7`. LRS3 adds a table of words."""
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
            fields.setdefault(role, found[1])
    are_fields = "text" in fields or (len(keys) > 1 and sum(role_of_name(key) is not None for key in keys) > 1)
    return fields if are_fields and len(set(keys)) == len(keys) else None
