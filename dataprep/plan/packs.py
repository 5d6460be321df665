"""Which recordings share a pack.

This is fixed in the plan, from DATA's names and sizes, the settings and the published plan alone. So the packs are the
same for any workers, shards or kills. A published pack is kept while it has all its recordings, and the rest get new
packs, so that new files cost no old pack, wherever they are in the corpus.
"""

import math
from array import array
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dataprep.corpus.paths import extension_of
from dataprep.corpus.records import Recording
from dataprep.execution.blocks import map_blocks
from dataprep.settings.schema import AudioSettings
from dataprep.spill.hashes import are_among
from dataprep.spill.records import Block, RecordFile, count_lines, decode_block, encode_block, lines_of
from dataprep.spill.sorter import Sorter
from dataprep.stages.items import Item

Numbers = NDArray[np.int64]

_LARGEST_PACK = 512_000_000
_LEAST_A_RECORDING = 32_000  # however short they are, a pack then has few enough recordings to be sent to a worker
_MOST_SMALL_PACKS = 16

# Roughly the bytes that a second of speech takes in a source.
_BYTES_A_SECOND = {"wav": 32_000, "aif": 32_000, "aiff": 32_000, "sph": 32_000, "flac": 18_000, "opus": 3000}
_USUAL_BYTES_A_SECOND = 8000
_USUAL_RATE = 24_000
_FLAC_SHARE = 0.6

_NO_PACK = -1


def in_packs(
    items: RecordFile[Item], published: Iterable[Item], audio: AudioSettings, jobs: int | None = None
) -> RecordFile[Item]:
    """The items, pack by pack, each with the number of its pack. `published` are those of the published plan."""
    keys, sizes = array("Q"), array("q")
    for some_keys, some_sizes in map_blocks(partial(_measure, audio), items.blocks(), records=len(items), jobs=jobs):
        keys += some_keys
        sizes += some_sizes
    packs = _assign_packs(keys, sizes, published)
    if (packs[1:] < packs[:-1]).any():
        sorter = Sorter(Item)
        lines = (line for block in items.blocks() for line in lines_of(block))
        for pack, line in zip(packs.data, lines, strict=True):
            sorter.add_line(pack, line)
        items = sorter.to_file()
        packs.sort()
    numbered = RecordFile(Item)
    numbered.add_blocks(map_blocks(_give_packs, _blocks_with_packs(items, packs), records=len(items), jobs=jobs))
    return numbered


def _measure(audio: AudioSettings, block: Block) -> tuple["array[int]", "array[int]"]:
    items = decode_block(block, Item)
    return array("Q", map(_short_key, items)), array("q", (_likely_size(item.recording, audio) for item in items))


def _blocks_with_packs(items: RecordFile[Item], packs: Numbers) -> Iterator[tuple[Block, Numbers]]:
    for block in items.blocks():
        length = count_lines(block)
        yield block, packs[:length]
        packs = packs[length:]


def _give_packs(block_with_packs: tuple[Block, Numbers]) -> Block:
    block, packs = block_with_packs
    items = decode_block(block, Item)
    for item, pack in zip(items, packs.tolist(), strict=True):
        item.pack = pack
    return encode_block(items)


def _assign_packs(keys: "array[int]", sizes: "array[int]", published: Iterable[Item]) -> Numbers:
    """The number of each item's pack."""
    # Items with one key have one result, so they count once.
    unique_keys, firsts, key_of_item = np.unique(np.asarray(keys), return_index=True, return_inverse=True)
    packs = _kept_packs(unique_keys, published)
    in_order = np.argsort(firsts)
    packs[in_order] = _fill_new_packs(packs[in_order], np.asarray(sizes)[firsts[in_order]])
    return _numbered_in_order(packs[key_of_item])


def _short_key(item: Item) -> int:
    return int(item.key[:16], 16)


def _kept_packs(sorted_keys: NDArray[Any], published: Iterable[Item]) -> Numbers:
    """For each key, its published pack, if that has lost no recording."""
    old_keys, old_packs = array("Q"), array("q")
    for item in published:
        if item.pack is not None:
            old_keys.append(_short_key(item))
            old_packs.append(item.pack)
    keys, packs = np.asarray(old_keys), np.asarray(old_packs)
    broken = packs[~are_among(keys, sorted_keys)]
    is_kept = ~np.isin(packs, broken)
    kept = np.full(len(sorted_keys), _NO_PACK)
    kept[np.searchsorted(sorted_keys, keys[is_kept])] = packs[is_kept]
    return kept


def _fill_new_packs(packs: Numbers, sizes: Numbers) -> Numbers:
    """Cut the recordings that have no pack into stretches of about equal size."""
    is_new = packs == _NO_PACK
    if not is_new.any():
        return packs
    usual_size = _pack_size(int(sizes.sum()))
    is_new |= np.isin(packs, _packs_to_gather(packs[~is_new], sizes[~is_new], smaller_than=usual_size / 16))
    new_sizes = sizes[is_new]
    total = int(new_sizes.sum())
    number_of_packs = max(round(total / usual_size), 1)
    middles = np.cumsum(new_sizes) - new_sizes / 2
    filled = packs.copy()
    filled[is_new] = packs.max() + 1 + (middles / total * number_of_packs).astype(np.int64)
    return filled


def _pack_size(total: int) -> float:
    """The size and the number of packs grow alike: 2.5 hours get 67 of 4 MB, and 10,000 hours 4,200 of 270 MB.

    A worker makes a whole pack, so a small corpus needs small ones.
    """
    return min(math.sqrt(total * 64_000), _LARGEST_PACK)


def _packs_to_gather(packs: Numbers, sizes: Numbers, *, smaller_than: float) -> Numbers:
    """Each run that adds a few files leaves a small pack. Once there are many of those, they are packed together."""
    pack_sizes = np.bincount(packs, weights=sizes)
    small = np.flatnonzero((pack_sizes > 0) & (pack_sizes < smaller_than))
    return small if len(small) >= _MOST_SMALL_PACKS else small[:0]


def _numbered_in_order(packs: Numbers) -> Numbers:
    """Number the packs from 0, in the order of their first items."""
    _, firsts, pack_of_item = np.unique(packs, return_index=True, return_inverse=True)
    ranks: Numbers = np.argsort(np.argsort(firsts))
    return ranks[pack_of_item]


def _likely_size(recording: Recording, audio: AudioSettings) -> int:
    """The bytes that its clips will take, as far as that can be told without opening it."""
    rate = _USUAL_RATE if audio.sample_rate == "keep" else audio.sample_rate
    size = _likely_seconds(recording) * rate * 2 * max(len(recording.tracks), 1)
    if audio.format == "flac":
        size *= _FLAC_SHARE
    return max(round(size), _LEAST_A_RECORDING)


def _likely_seconds(recording: Recording) -> float:
    if recording.earlier:
        return recording.earlier.row.num_samples / max(recording.earlier.row.sample_rate, 1)
    file = recording.file
    whole = file.size / _BYTES_A_SECOND.get(extension_of(file.name), _USUAL_BYTES_A_SECOND)
    seconds = 0.0
    for clip in recording.clips:
        stated = whole if clip.end is None else clip.end - (clip.start or 0)
        seconds += stated if 0 <= stated <= 10 * whole else whole  # a transcript's times may be wild
    return seconds
