"""How a new manifest differs from the one that it replaces, so that a rerun never drops clips without a word."""

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import xxhash
from numpy.typing import NDArray

from dataprep.publish.pairing import NEW, pair_up
from dataprep.publish.split import role_of
from dataprep.settings.changes import LISTS_OF_STEPS
from dataprep.settings.keys import as_document
from dataprep.settings.schema import Pipeline
from dataprep.spill.hashes import are_among, hash_text
from dataprep.wording import some

_PLACE_OF_ARRAY = re.compile(rb'{"path":"[^"]*","offset":\d+')


class _Identity(msgspec.Struct, gc=False):
    id: str
    source: str = ""
    checksum: str = ""
    split: str = "train"
    speaker: str | None = None


@dataclass(frozen=True)
class ClipChanges:
    added: int = 0
    removed: int = 0
    altered: int = 0
    source_gone: int = 0  # how many of the removed clips came from a recording that is no longer there
    moved: int = 0  # to another split, under the same id or another
    moved_out_of_train: int = 0  # how many of those went from train into dev or test
    renamed: int = 0  # they had a speaker, and have another
    speakers_renamed: int = 0  # how many speakers those had


class _Fingerprints(NamedTuple):
    """Each has a value for each row. All but the last are hashes."""

    ids: NDArray[Any]
    contents: NDArray[Any]
    sources: NDArray[Any]
    samples: NDArray[Any]
    splits: NDArray[Any]
    speakers: NDArray[Any]  # 0 for none
    is_train: NDArray[np.bool_]

    def keys(self) -> list[NDArray[Any]]:
        return [self.ids ^ self.samples, self.samples, self.ids]


def compare_manifests(old_manifest: Path, new_manifest: Path, source_hashes: NDArray[Any]) -> ClipChanges:
    """`source_hashes` stand for the names of the recordings that DATA has now, and are sorted."""
    old, new = _fingerprints(old_manifest), _fingerprints(new_manifest)
    is_removed = ~are_among(old.ids, np.sort(new.ids))
    is_added = ~are_among(new.ids, np.sort(old.ids))
    is_altered = ~is_added & ~are_among(new.contents, np.sort(old.contents))
    pairs = pair_up(old.keys(), new.keys())
    was_there = pairs != NEW
    earlier = pairs[was_there]
    speakers = old.speakers[earlier]
    renamed = speakers[(speakers != 0) & (speakers != new.speakers[was_there])]
    return ClipChanges(
        added=int(is_added.sum()),
        removed=int(is_removed.sum()),
        altered=int(is_altered.sum()),
        source_gone=int((~are_among(old.sources[is_removed], source_hashes)).sum()),
        moved=int((old.splits[earlier] != new.splits[was_there]).sum()),
        moved_out_of_train=int((old.is_train[earlier] & ~new.is_train[was_there]).sum()),
        renamed=len(renamed),
        speakers_renamed=len(np.unique(renamed)),
    )


def _fingerprints(manifest: Path) -> _Fingerprints:
    ids, contents, sources, samples = (array("Q") for _ in range(4))
    splits, speakers, is_train = array("I"), array("I"), array("B")
    decode = msgspec.json.Decoder(_Identity).decode
    with manifest.open("rb") as file:
        for line in file:
            try:
                row = decode(line)
            except (msgspec.DecodeError, UnicodeDecodeError):
                continue  # the old manifest may be damaged
            ids.append(hash_text(row.id))
            # The fields before this one say where the clip lies. One that only moves to another pack is not altered.
            content = line.partition(b',"duration":')[2]
            if b'{"path":' in content:
                content = _PLACE_OF_ARRAY.sub(b"", content)
            contents.append(xxhash.xxh3_64_intdigest(content, seed=ids[-1]))
            sources.append(hash_text(row.source))
            samples.append(hash_text(row.checksum))
            splits.append(hash_text(row.split) >> 32)
            speakers.append(hash_text(row.speaker) >> 32 if row.speaker else 0)
            is_train.append(role_of(row.split) == "train")
    hashes = map(np.asarray, (ids, contents, sources, samples, splits, speakers))
    return _Fingerprints._make([*hashes, np.asarray(is_train, bool)])


def compare_settings(old: dict[str, Any], new: Pipeline) -> Iterator[str]:
    """`old` is the pipeline in dataset.json. A setting that an earlier release lacked counts as its default."""
    defaults, now = _by_key(_as_stored(Pipeline())), _by_key(_as_stored(new))
    before = defaults | {key: value for key, value in _by_key(old).items() if key in now or key.startswith("select.")}
    for key in now | before:
        yield from _differences(key, before.get(key), now.get(key))


def _by_key(document: dict[str, Any]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for name, section in document.items():
        is_table = isinstance(section, dict)
        settings |= {f"{name}.{key}": value for key, value in section.items()} if is_table else {name: section}
    return settings


def _differences(key: str, before: Any, now: Any) -> Iterator[str]:
    if before == now:
        return
    if key in LISTS_OF_STEPS and [step["use"] for step in before] == [step["use"] for step in now]:
        # The whole lists would be cut short before the place where they differ.
        for old_step, step in zip(before, now, strict=True):
            for argument in old_step | step:
                yield from _differences(f"{key}.{step['use']}.{argument}", old_step.get(argument), step.get(argument))
    elif key == "layout" and before and now:
        for number, (old_layout, layout) in enumerate(zip_longest(before, now, fillvalue=dict[str, Any]()), 1):
            for name in old_layout | layout:
                yield from _differences(f"{name} of layout {number}", old_layout.get(name), layout.get(name))
    elif _are_names(before) and _are_names(now) and set(before) != set(now):
        for verb, items, others in (("gained", now, before), ("lost", before, now)):
            if changed := [item for item in items if item not in others]:
                yield f"{key} has {verb} {some(changed, most=6)}"
    else:
        yield f"{key} is {_show(now)}, and was {_show(before)}"


def _are_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _as_stored(pipeline: Pipeline) -> dict[str, Any]:
    return msgspec.json.decode(msgspec.json.encode(as_document(pipeline)), type=dict[str, Any])


def _show(value: Any) -> str:
    text = "none" if value is None else msgspec.json.encode(value).decode()
    return text if len(text) <= 120 else text[:120] + "…"
