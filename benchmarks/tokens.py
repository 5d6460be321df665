"""Loading a codec's tokens, beside loading their audio. Run it alone with python -m benchmarks.tokens [DATA]."""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

import dataprep
from benchmarks.corpora import make_corpus

_PER_SECOND, _CODEBOOKS = 75, 8
_REPEATS = 5
_WHAT = {
    "audio": {},
    "tokens alone": {"fields": ["codes"], "audio": False},
    "audio and tokens": {"fields": ["codes"]},
}


class RandomCodes(dataprep.Pass):
    """As many as EnCodec gives at 6 kbps, in the type that it gives them in."""

    columns = {"codes": dataprep.Array(per_second=_PER_SECOND)}

    def run(self, clips: list[dataprep.Clip]) -> list[dict[str, Any]]:
        random = np.random.default_rng(0)
        shapes = [(round(clip.fields["duration"] * _PER_SECOND), _CODEBOOKS) for clip in clips]
        return [{"codes": random.integers(1024, size=shape)} for shape in shapes]


def compare_with_audio(data: Path, scratch: Path) -> None:
    out = scratch / "tokens"
    summary = dataprep.prepare(data, out, settings={"passes": [{"use": "benchmarks.tokens:RandomCodes"}]})
    print(f"\nAn epoch of {summary.clips:,} clips with {_CODEBOOKS} tokens {_PER_SECOND} times a second, in CPU time")
    for title, crop in (("whole clips", None), ("crops of 1 s", 1)):
        loaders = {what: dataprep.make_loader(out, crop_seconds=crop, **options) for what, options in _WHAT.items()}
        # They take turns, so that a busy spell meets them all.
        rounds = [{what: _cpu_seconds(loader) for what, loader in loaders.items()} for _ in range(_REPEATS)]
        best = {what: min(times[what] for times in rounds) for what in loaders}
        for what, seconds in best.items():
            each = seconds / summary.clips * 1e6
            print(f"  {title:13} {what:17} {each:4.0f} µs a clip, {seconds / best['audio']:.2f} x the audio's time")


def _cpu_seconds(loader: Any) -> float:
    start = time.process_time()
    for _ in loader:
        pass
    return time.process_time() - start


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="dataprep-bench-") as name:
        corpus = Path(sys.argv[1]) if sys.argv[1:] else make_corpus(Path(name, "flac-16k"), hours=2.5)
        compare_with_audio(corpus, Path(name))
