"""Propose layouts for what the audio's own paths say: splits, and the speakers and ids of known corpora."""

import re

from msgspec.structs import replace

from dataprep.corpus.detect.known import known_layouts
from dataprep.corpus.discover import Listing
from dataprep.corpus.layout import Layout
from dataprep.corpus.paths import folder_of, name_of, without_audio_extension
from dataprep.corpus.pattern import literal
from dataprep.corpus.splits import LIBRI_SPLIT, split_of_archive, split_of_folder
from dataprep.sources.archives.kinds import is_archive

_NAMES_AT_ONCE = 1 << 14
_SHAPE = bytes.maketrans(b"123456789", b"000000000")


def path_layouts(listing: Listing) -> list[Layout]:
    return _known_layouts(listing) + _split_layouts(listing)


def _known_layouts(listing: Listing) -> list[Layout]:
    """Of paths that differ only in their digits, one is enough to try."""
    source, names = listing.source, list(listing.audio)
    layouts = [known.layout for known in known_layouts() if known.layout.format == "audio"]
    fitting = set()
    for start in range(0, len(names), _NAMES_AT_ONCE):
        some_names = names[start : start + _NAMES_AT_ONCE]
        shapes = "\0".join(some_names).encode().translate(_SHAPE).split(b"\0")
        examples = dict(zip(shapes, some_names, strict=True)).values()
        paths = [f"/{source.name}/{without_audio_extension(source.inner_name(name))}" for name in examples]
        fitting |= {layout for layout in layouts if any(map(re.compile(layout.path).search, paths))}
    return [layout for layout in layouts if layout in fitting]


def _split_layouts(listing: Listing) -> list[Layout]:
    source = listing.source
    folders = sorted({source.inner_name(folder) for folder in set(map(folder_of, listing.audio))})
    wanted = {folder: found for folder in folders if (found := _split_of(folder, listing))}
    patterns: dict[str, set[str]] = {}
    for split, pattern in wanted.values():
        patterns.setdefault(split, set()).add(pattern)
    # The split of DATA as a whole comes last, since any folder knows better.
    layouts = [
        _layout(split, sorted(patterns[split])) for split in sorted(patterns, key=lambda s: ("*" in patterns[s], s))
    ]
    exact = []
    for folder, (split, _) in wanted.items():  # in train/x/test/, the inner one counts
        if len(layouts) > 1 and next(one for one in layouts if one.match(folder) is not None).values["split"] != split:
            exact.append(_layout(split, [literal(folder) + "*"]))
    if folders and folders[0].startswith("../"):
        layouts = [replace(layout, exclude="../*") for layout in layouts]
    return exact[::-1] + layouts


def _layout(split: str, patterns: list[str]) -> Layout:
    return Layout(files=patterns if len(patterns) > 1 else patterns[0], format="audio", values={"split": split})


def _split_of(folder: str, listing: Listing) -> tuple[str, str] | None:
    """The split of a folder's audio, and a pattern for the folders like it."""
    source = listing.source
    parts = [] if folder.startswith("../") else folder.split("/")[-2::-1] if folder else []
    for part in parts:
        if split := split_of_folder(part):
            return split, f"**/{literal(part)}/*"
    if LIBRI_SPLIT.fullmatch(source.name):  # a DATA named just `test` is seldom a test set
        return source.name, "*"
    if source.only and (split := split_of_archive(name_of(source.only), is_data=True)):
        return split, "*"
    archive = next(filter(is_archive, parts), None)
    if archive and (split := split_of_archive(archive, is_data=False)):
        shards = re.sub(r"\d{4,}(-of-[^.]*)?|\d+(?=\.[a-z])(?<!clean.\d\d\d)", "*", literal(archive))
        return split, f"**/{shards}/*"
    return None
