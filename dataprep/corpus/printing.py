"""Print what the detector finds in DATA, as layouts that can be given back."""

import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec.structs import replace

from dataprep.corpus import accounting
from dataprep.corpus.context import CorpusFile
from dataprep.corpus.detect.folders import path_layouts
from dataprep.corpus.detect.known import known_by_extension
from dataprep.corpus.detect.proposals import Proposal
from dataprep.corpus.discover import Listing
from dataprep.corpus.layout import SIDECARS, TIMES, Layout, listed
from dataprep.corpus.paths import extension_of, folder_of, name_of, within
from dataprep.corpus.pattern import PathPattern, literal
from dataprep.corpus.read import Visit, is_for_some_audio
from dataprep.files import StrPath
from dataprep.settings.schema import Pipeline
from dataprep.sources.source import open_source
from dataprep.wording import count

_INTRODUCTION = """\
# What dataprep finds here. Save it, change what is wrong, and give it back with --layout FILE.
# It is then obeyed to the letter, and no other file is read. docs/layouts.md describes each key."""
_MEANINGS = {
    "lenient": "  # mend rows with too many or too few cells",
    "screen": "  # doubt text that does not look like speech",
    "suspect": "  # remove this line if the text is right",
    "words": "  # each row is a word",
    "clock": "  # what the times count, where a recording has gaps",
    "rank": "  # where transcripts disagree",
}
_DEFAULTS = Layout()


@dataclass
class _Group:
    """The files for which one layout was proposed."""

    proposal: Proposal
    paths: set[str] = field(default_factory=set)


def find_layout(data: StrPath, pipeline: Pipeline, narrow: Callable[[Listing], None] = lambda listing: None) -> str:
    """As TOML. It never stops at an open question: the possible answers are there as comments."""
    groups: dict[bytes, _Group] = {}

    def remember(file: CorpusFile, proposal: Proposal) -> None:
        groups.setdefault(msgspec.json.encode(proposal.layout), _Group(proposal)).paths.add(file.path)

    with closing(open_source(data)) as source:
        visit = Visit(source, None, replace(pipeline, layout=[]), narrow=narrow)
        visit.on_proposal = remember
        visit.read_transcripts()
        listing, findings = visit.context.listing, visit.context.findings
        misnamed = listing.misnamed_audio()
    if not listing.audio and not misnamed:
        raise accounting.no_audio(data, listing)
    strays = set(findings.strays)  # a pattern may take these in: they are rejected either way
    texts = sorted(source.inner_name(name) for name in listing.texts if name not in strays)
    pcm = [known.layout for known in known_by_extension()["pcm"] if is_for_some_audio(known.layout, listing)]
    # What stops a run must not come back as a layout without text.
    questions = filter(visit.detector.matters, visit.detector.questions)
    undecided = {source.inner_name(question.file) for question in questions if question.stops}
    decided = [group for group in groups.values() if not group.paths <= undecided]
    sections = [_section(group, texts) for group in _with_splits_joined(decided, texts)]
    sections += map(_toml, [*pcm, *path_layouts(listing)])
    if not sections and not undecided:
        sections = [_toml(Layout(files="*", format="audio"))]
    for question in visit.detector.questions:
        readings = (replace(layout, files=literal(source.inner_name(question.file))) for layout in question.readings)
        sections.append(
            _commented("\n\n".join([f"Open: {question.message}\nOr keep one of these:", *map(_toml, readings)]))
        )
    if any(rejection.reason == "ambiguous_audio" for rejection in findings.rejections):
        sections.append('# If a row serves every recording of its name, add to its layout:\n# audio = "**/{audio}"')
    for name in misnamed:
        layout = Layout(files=f"*.{extension_of(name)}", format="pcm", sample_rate=16000)
        sections.append(
            _commented(f'If {name} holds bare samples, state their form:\n{_toml(layout)}\nsample_type = "s16le"')
        )
    if misnamed and not listing.audio:
        sections.append(_commented(f"For texts with their names:\n{_toml(Layout(files='*.txt', format='text'))}"))
    if unread := accounting.describe_unread(listing, accounting.unread_texts(findings)):
        sections.append(_commented(f"Not read: {unread}."))
    return "\n\n".join([_INTRODUCTION, *sections]) + "\n"


def _section(group: _Group, texts: list[str]) -> str:
    layout, is_guess, remarks = group.proposal
    paths = sorted(group.paths)
    others = [path for path in texts if path not in group.paths]
    if "{" in str(layout.files):
        files = listed(layout.files)
        exclude = _cover([path for path in others if layout.match(path) is not None], paths)
    else:
        exact = _cover(paths, others)
        exclude = _cover(_fitting(_general(paths), others), paths)
        files, exclude = ([_general(paths)], exclude) if len(exclude) + 1 < len(exact) else (exact, [])
    layout = replace(layout, files=files if len(files) > 1 else files[0], exclude=exclude)
    heading = f"{count(len(paths), 'file')} like {paths[0]}." if len(paths) > 1 else ""
    guess = "Where the text lies is a guess." if is_guess else ""
    comments = map(_commented, filter(None, (heading, guess, *remarks)))
    return "\n".join([*comments, _toml(layout), *map(_commented, _other_times(layout, is_guess))])


def _other_times(layout: Layout, is_guess: bool) -> Iterator[str]:
    """Nothing in a table shows whether its times are still those of the audio."""
    fields = layout.fields
    if "start" in fields and "audio" in fields and not layout.name:
        whole = {role: column for role, column in fields.items() if role not in TIMES}
        yield f"If the audio is already cut, write instead: fields = {_value(whole)}"
    for last, other in (("end", "duration"), ("duration", "end")):
        if is_guess and {"start", last} <= fields.keys():
            swapped = {other if role == last else role: column for role, column in fields.items()}
            yield f"If the second time is the {other}, write instead: fields = {_value(swapped)}"


def _with_splits_joined(groups: list[_Group], texts: list[str]) -> Iterator[_Group]:
    """One layout serves train.tsv and test.tsv, unless it would have more files to leave out than to read."""
    alike: dict[bytes, list[_Group]] = {}
    for group in groups:
        alike.setdefault(msgspec.json.encode(_with_split_from_path(group)), []).append(group)
    for first, *others in alike.values():
        layout, paths = _with_split_from_path(first), first.paths.union(*(other.paths for other in others))
        if others and sum(layout.match(path) is not None for path in texts) <= 2 * len(paths):
            yield _Group(first.proposal._replace(layout=layout), paths)
        else:
            yield from (first, *others)


def _with_split_from_path(group: _Group) -> Layout:
    layout, path = group.proposal.layout, min(group.paths)
    if layout.files != "*" or layout.values.keys() != {"split"} or extension_of(path) in SIDECARS:
        return layout
    before, _, after = literal(path).rpartition(layout.values["split"])
    general = replace(layout, files=f"**/{name_of(before)}{{split}}{after}", values={})
    return general if all(general.match(one) == layout.values for one in group.paths) else layout


def _common_start(texts: Sequence[str]) -> str:
    return os.path.commonprefix(list(texts))  # noqa: RUF071


def _general(paths: Sequence[str]) -> str:
    """The folder that all start with, and the ending that all have."""
    start = folder_of(_common_start(paths))
    ending = _common_start([path[len(start) :][::-1] for path in paths])[::-1]
    return literal(start) + "*" + literal(re.sub(r"^(.*(?=/)|[^.]*)", "", ending))


def _fitting(pattern: str, paths: Sequence[str]) -> list[str]:
    fits = PathPattern(pattern).fields
    return [path for path in within(paths, folder_of(re.split(r"[*?]", pattern)[0])) if fits(path) is not None]


def _cover(paths: Sequence[str], others: Sequence[str]) -> list[str]:
    """A few patterns that match all of the paths, and none of the others. Both are sorted."""
    if len(paths) < 2:
        return list(map(literal, paths))
    others = _fitting(_general(paths), others)
    if not others:
        return [_general(paths)]
    depth = len(folder_of(_common_start(paths)))
    for key in (extension_of, lambda path: path[depth:].rpartition("/")[0].partition("/")[0], _name_after_dot):
        parts: dict[str, list[str]] = {}
        for path in paths:
            parts.setdefault(key(path), []).append(path)
        if len(parts) > 1:
            return [pattern for part in parts.values() for pattern in _cover(part, others)]
    return list(map(literal, paths))


def _name_after_dot(path: str) -> str:
    return name_of(path).partition(".")[2]


def _commented(text: str) -> str:
    return "\n".join(("# " + re.sub(r"[\0-\x1f\x7f]", " ", line)).rstrip() for line in text.splitlines())


def _toml(layout: Layout) -> str:
    table = msgspec.to_builtins(layout)
    first = {key: getattr(layout, key) for key in ("name", "files") if getattr(layout, key) and not layout.path}
    lines = (
        f"{key} = {_value(value)}{_MEANINGS.get(key, '')}"
        for key, value in (first | table).items()
        if key in first or value != getattr(_DEFAULTS, key)
    )
    return "\n".join(["[[layout]]", *lines])


def _value(value: Any) -> str:
    if isinstance(value, dict):
        pairs = (
            f"{key if re.fullmatch('[a-z_]+', key) else _value(key)} = {_value(item)}" for key, item in value.items()
        )
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, str) and re.search(r'["\\]', value) and value.isprintable() and "'" not in value:
        return f"'{value}'"
    return json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value, ensure_ascii=False)
