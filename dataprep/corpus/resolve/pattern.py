"""Take fields from an audio file's path, by `corpus.pattern` or by a layout."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from dataprep.corpus.layout import Layout, listed
from dataprep.corpus.paths import folder_of
from dataprep.corpus.pattern import PathPattern, filled
from dataprep.corpus.readers.rows import apply_replacements
from dataprep.corpus.records import PlannedClip
from dataprep.corpus.splits import split_of_folder
from dataprep.errors import UsageError
from dataprep.wording import count, some

_CLIP_FIELDS = ("speaker", "label", "split", "language")
_NOT_A_SPEAKER = re.compile(
    r"(audios?|wavs?|clips?|data|mp3|flac|raw|clean|noisy|recordings?|fold|part|batch|shard|chunk|dis[ck]|cd|chapter)"
    r"[-_ ]?\d*|\d{4}-\d\d(-\d\d)?",
    re.IGNORECASE,
)


def corpus_pattern(text: str) -> PathPattern:
    try:
        pattern = PathPattern(text, flags=0)
        if not pattern.names or not all(map(str.isidentifier, pattern.names)):
            raise ValueError("names no field")
    except ValueError as error:
        raise UsageError(f"corpus.pattern {text!r} {error}. Write it as in '{{speaker}}/*'.") from None
    return pattern


def check_fit(pattern: str, examples: list[str], *, unfit: int, files: int) -> str | None:
    """A note on the files that do not fit. If none fits, the pattern is a mistake."""
    if unfit == files:
        raise UsageError(
            f"corpus.pattern {pattern!r} fits none of the audio, such as {examples[0]}. "
            "It must match the whole path under DATA; * stands for anything."
        )
    return f"corpus.pattern does not fit {count(unfit, 'file')}: {some(examples, total=unfit)}." if unfit else None


class PathLayouts:
    """The fields that layouts of the format `audio` give each file. The first to give one wins."""

    def __init__(self, layouts: Sequence[Layout], data_name: str) -> None:
        self._layouts = [layout for layout in layouts if layout.format == "audio"]
        self._regexes = {layout: re.compile(layout.path) for layout in self._layouts}
        self._data_name = data_name
        self._folder: str | None = None
        self._for_folder: list[Layout | dict[str, str]] = []  # the fields of those that look only at folders

    def fields(self, path: str, stem: str, folder: str) -> dict[str, str]:
        """`stem` is the path without its extension."""
        if folder != self._folder:
            self._folder = folder
            found = (self._fields(one, path, stem) if _is_about_folders(one) else one for one in self._layouts)
            self._for_folder = [item for item in found if item]
        fields: dict[str, str] = {}
        for item in self._for_folder:
            fields = (item if isinstance(item, dict) else self._fields(item, path, stem)) | fields
        return fields

    def _fields(self, layout: Layout, path: str, stem: str) -> dict[str, str]:
        fields = {} if layout.files == "*" and not layout.exclude else layout.match(path)
        found = self._regexes[layout].search(f"/{self._data_name}/{stem}")
        if fields is None or found is None:
            return {}
        fields |= found.groupdict("")
        for role, template in layout.values.items():
            fields[role] = filled(template, fields)
        if layout.replace:
            apply_replacements(layout, fields)
        return {name: value for name, value in fields.items() if value} if "" in fields.values() else fields


def _is_about_folders(layout: Layout) -> bool:
    patterns = [*listed(layout.files), *listed(layout.exclude)]
    return layout.path[-1:] in ("", "/") and all(pattern == "*" or pattern.endswith("/*") for pattern in patterns)


def with_fields(clip: PlannedClip, fields: dict[str, str], *, win: bool) -> PlannedClip:
    """Those that the user asked for `win` over what the corpus says. A transcript is always left as it is."""
    changes: dict[str, Any] = {}
    for name, value in fields.items():
        if name in _CLIP_FIELDS:
            if win or not getattr(clip, name):
                changes[name] = value.lower() if name == "split" else value
        elif name == "text":
            changes[name] = clip.text or (value if clip.start is None else None)
        else:
            extra = changes.setdefault("extra", dict(clip.extra or {}))
            extra.update({name: value} if win else {name.removeprefix("extra_"): value} | extra)
    return replace(clip, **changes)


def hint_about_speaker_folders(audio: Iterable[str]) -> str | None:
    """Suggest a pattern, if one level of folders looks like speakers and the pattern does find them."""
    folders = Counter(map(folder_of, audio))
    paths = [folder.split("/")[:-1] for folder in folders]
    for level in range(min(map(len, paths), default=0)):
        names = sorted({path[level] for path in paths})
        if len(names) < 2 or any(_NOT_A_SPEAKER.fullmatch(name) or split_of_folder(name) for name in names):
            continue
        if len(names) == folders.total():
            return None
        for text in _patterns_for_level(paths, level):
            pattern = PathPattern(text)
            if all(
                (pattern.fields(folder + "a") or {}).get("speaker") == path[level]
                for folder, path in zip(folders, paths, strict=True)
            ):
                return (
                    f"No speakers were found. If the folders {some(names)} are speakers, add "
                    f"--set {shlex.quote('corpus.pattern=' + text)}. "
                    "If they are classes or languages, write {label} or {language} instead."
                )
    return None


def _patterns_for_level(paths: list[list[str]], level: int) -> list[str]:
    """The plainest first. A star may span folders, so the last one gives each level above a name."""
    above = [{path[place] for path in paths} for place in range(level)]
    literal = [min(names) if len(names) == 1 and not re.search(r"[{}*]", min(names)) else None for names in above]
    with_stars = [name or "*" for name in literal]
    with_names = [name or f"{{folder{place + 1}}}" for place, name in enumerate(literal)]
    return ["/".join([*folders, "{speaker}", "*"]) for folders in (with_stars, with_names)]
