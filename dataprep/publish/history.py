"""A clip keeps the split that it was given in OUT, for as long as the `[split]` settings stay the same.

The hash alone would move it when its file is renamed, or when new data changes how the clips are grouped. The splits
are kept in a file of their own, from which a damaged manifest is restored too.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import xxhash
from numpy.typing import NDArray

from dataprep.dataset.manifest import MANIFEST, STATE, Row, read_description, read_lines
from dataprep.errors import DataprepError
from dataprep.files import atomic_write
from dataprep.publish.pairing import NEW, pair_up
from dataprep.publish.records import RowTable
from dataprep.settings.schema import SplitSettings
from dataprep.spill.hashes import HashSet, hash_text
from dataprep.stages.rows import UNASSIGNED

SPLITS = ("train", "dev", "test")

# All but the last are hashes. The owner is the clip's speaker, or whatever else `split.by` names.
_CLIP = np.dtype([("id", "<u8"), ("samples", "<u8"), ("owner", "<u8"), ("split", "i1")])
_NONE = -1

Clips = NDArray[Any]


class Rule(NamedTuple):
    """How a new OUT would split the clips."""

    owner: Callable[[Row], str]
    group: Callable[[Row], str]  # it is the owner, unless there are too few of those
    split: Callable[[Row], str]


def earlier_splits(
    table: RowTable, rule: Rule, settings: SplitSettings, out: Path, *, may_write: bool
) -> dict[str, HashSet]:
    """The ids of the clips that stay in each split, though the rule would put them in another."""
    path = splits_path(settings, out)
    old = _read(path, rule, settings, out)
    parts = list(table.map(partial(_describe, rule)))
    clips = np.concatenate([part.clips for part in parts])
    groups = np.concatenate([part.groups for part in parts])
    own_splits = {split for part in parts for split in part.own_splits}
    del parts

    by_rule = clips["split"].copy()
    _, firsts, group_of = np.unique(groups, return_index=True, return_inverse=True)
    clips["split"] = by_rule[firsts[group_of]]  # the rule hashes the two spellings of a name apart
    pairs = pair_up(_keys(old), _keys(clips))
    kept = _keep_splits(clips, group_of, old, pairs)
    if not _leaves_a_split_empty(_names(kept) | own_splits, wanted=_names(clips["split"]), before=_names(old["split"])):
        clips["split"] = kept
    absent = np.delete(old, pairs[pairs != NEW])  # their disk may be mounted again
    if may_write:
        with atomic_write(path) as file:
            np.concatenate([clips, absent]).tofile(file)
    stayed = clips[clips["split"] != by_rule]
    return {name: HashSet(stayed["id"][stayed["split"] == split]) for split, name in enumerate(SPLITS)}


def _names(splits: NDArray[np.int8]) -> set[str]:
    return {SPLITS[split] for split in np.unique(splits)}


def _leaves_a_split_empty(filled: set[str], *, wanted: set[str], before: set[str]) -> bool:
    """Whether nothing would be held out, or a split has lost all its clips. One that never had any can wait for new."""
    lacking = wanted - filled
    return bool(lacking if filled <= {"train", UNASSIGNED} else lacking & before)


def _keys(clips: Clips) -> list[NDArray[Any]]:
    return [clips["id"] ^ clips["samples"], clips["samples"], clips["id"] ^ clips["owner"]]


def _keep_splits(clips: Clips, group_of: NDArray[np.intp], old: Clips, pairs: NDArray[np.intp]) -> NDArray[np.int8]:
    """A clip that has the same owner as before stays. One that is new, or has another owner, goes with its group."""
    is_known = pairs != NEW
    before = np.full(len(clips), _NONE, np.int8)
    before[is_known] = old["split"][pairs[is_known]]
    is_settled = is_known.copy()
    is_settled[is_known] = old["owner"][pairs[is_known]] == clips["owner"][is_known]

    def splits_of_groups(is_counted: NDArray[np.bool_]) -> NDArray[np.bool_]:
        has = np.zeros((len(clips), len(SPLITS)), bool)
        has[group_of[is_counted], before[is_counted]] = True
        return has[group_of]

    splits: NDArray[np.int8] = clips["split"].copy()
    known = splits_of_groups(is_known)
    is_renamed = known.sum(axis=1) == 1
    splits[is_renamed] = known[is_renamed].argmax(axis=1)
    settled = splits_of_groups(is_settled)
    has_settled = settled.any(axis=1)
    splits[has_settled] = settled[has_settled].argmax(axis=1)  # train, if the group has clips there
    splits[is_settled] = before[is_settled]
    return splits


class _Described(NamedTuple):
    clips: Clips
    groups: NDArray[Any]
    own_splits: set[str]


def _describe(rule: Rule, rows: list[Row]) -> _Described:
    unassigned = [row for row in rows if row.split == UNASSIGNED]
    groups = np.fromiter((hash_text(rule.group(row)) for row in unassigned), np.uint64)
    return _Described(_as_clips(unassigned, rule), groups, {row.split for row in rows})


def _as_clips(rows: Iterable[Row], rule: Rule) -> Clips:
    def values(row: Row) -> tuple[int, int, int, int]:
        split = SPLITS.index(row.split or rule.split(row))
        return hash_text(row.id), hash_text(row.checksum), hash_text(f"of {rule.owner(row)}"), split

    return np.fromiter(map(values, rows), _CLIP)


def splits_path(settings: SplitSettings, out: Path) -> Path:
    values = [float(settings.dev), float(settings.test), settings.seed, settings.by, settings.stratify]
    return out / STATE / f"splits-{xxhash.xxh3_64_hexdigest(msgspec.json.encode(values))}"


def _read(path: Path, rule: Rule, settings: SplitSettings, out: Path) -> Clips:
    """An earlier release wrote no such file, so its manifest stands in."""
    if path.exists():
        clips = np.fromfile(path, _CLIP)
        return clips[np.isin(clips["split"], range(len(SPLITS)))]
    published = read_description(out).get("pipeline", {}).get("split", {})
    is_same = msgspec.to_builtins(SplitSettings()) | published == msgspec.to_builtins(settings)
    return _as_clips(_published_rows(out) if is_same else (), rule)


def _published_rows(out: Path) -> Iterator[Row]:
    with suppress(FileNotFoundError, DataprepError):  # it may be the damaged one that is being restored
        yield from (row for row in read_lines(out / MANIFEST, Row) if row.split in SPLITS)
