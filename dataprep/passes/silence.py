"""How long each clip is quiet: at its start, at its end, and in its longest pause."""

from typing import Any

import numpy as np

from dataprep.dataset.columns import Column
from dataprep.stages.clip import Clip
from dataprep.stages.interface import Pass

FRAME_SECONDS = 0.01


class Silence(Pass):
    columns = {
        "leading_silence": Column("float", unit="s", worst="high", worst_title="The longest silences at the start"),
        "trailing_silence": Column("float", unit="s", worst="high", worst_title="The longest silences at the end"),
        "longest_pause": Column("float", unit="s", worst="high", worst_title="The longest pauses"),
    }
    cache_version = 1

    def __init__(self, threshold_db: float = -40) -> None:
        if not threshold_db < 0:
            raise ValueError(f"threshold_db counts from the clip's loudest part, so it must be under 0: {threshold_db}")
        self.quiet_share = 10 ** (threshold_db / 10)

    def run(self, clips: list[Clip]) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, self.quiet_seconds(clip), strict=True)) for clip in clips]

    def quiet_seconds(self, clip: Clip) -> list[float]:
        samples, rate = clip.audio.samples, clip.audio.rate
        length = samples.shape[1]
        edges = np.append(np.arange(0, length, round(FRAME_SECONDS * rate)), length)
        power = np.add.reduceat(np.square(samples).mean(axis=0), edges[:-1]) / np.diff(edges)
        loud = np.flatnonzero(power > power.max() * self.quiet_share)
        if loud.size:
            starts, ends = edges[loud], edges[loud + 1]
            counts = [starts[0], length - ends[-1], (starts[1:] - ends[:-1]).max(initial=0)]
        else:
            counts = [length, length, 0]  # not None, which would pass every maximum
        return [round(int(count) / rate, 3) for count in counts]
