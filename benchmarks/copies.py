"""How finding near-duplicates grows. Run it alone with python -m benchmarks.copies [CLIPS ...]."""

import sys
from collections.abc import Iterator, Sequence

import numpy as np

from benchmarks.timing import run
from dataprep.audio.fingerprint import Fingerprint
from dataprep.passes.copy_index import group_copies

_KEYS = 48
_KEY_BITS = 23  # of 32: the keys of real speech meet by chance about as often as these
_JINGLE_KEYS = 8
_KEYS_IN_A_COPY = 8
_COPY_EVERY = 10


def time_growth(sizes: Sequence[int]) -> None:
    print("\nGrouping made-up fingerprints of 3 to 10 s. All share a jingle, and one in ten is a copy")
    for clips in sizes:
        timing = run([sys.executable, "-c", f"from benchmarks.copies import count_found; count_found({clips})"])
        each = timing.all_cpu * 1e6 / clips
        print(f"  {clips:9,} clips  {each:5.0f} µs of CPU a clip  {timing.megabytes:4.0f} MB  {timing.output}")


def count_found(clips: int) -> None:
    groups = np.asarray(group_copies(_made_up(clips)))
    copies = np.arange(1, clips, _COPY_EVERY)
    found = np.count_nonzero(groups[copies] == groups[copies - 1])
    others = np.count_nonzero(groups != np.arange(clips)) - found
    print(f"found {found:,} of {len(copies):,}, and {others} false", end="")


def _made_up(clips: int) -> Iterator[Fingerprint]:
    rng = np.random.default_rng(0)
    last = None
    for number in range(clips):
        frames = rng.integers(2**32, size=(rng.integers(90, 310), 2), dtype=np.uint32)
        keys = np.column_stack([rng.integers(2**_KEY_BITS, size=_KEYS), 16 + 3 * np.arange(_KEYS)])
        keys[:_JINGLE_KEYS, 0] = np.arange(_JINGLE_KEYS)
        if number % _COPY_EVERY == 1:
            frames = last.frames[8:]
            keys[-_KEYS_IN_A_COPY:] = last.keys[-_KEYS_IN_A_COPY:] - [0, 16]
        last = Fingerprint(frames, keys)
        yield last


if __name__ == "__main__":
    time_growth([int(clips) for clips in sys.argv[1:]] or (25_000, 250_000))
