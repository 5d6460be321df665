"""Make a corpus of noisy and clean pairs from any recordings, to try tracks on.

python examples/make_pairs.py examples/corpus pairs
"""

import argparse
from pathlib import Path

import numpy as np

import dataprep

RATE = 16000


def make_pairs(data: Path, pairs: Path) -> None:
    random = np.random.default_rng(0)
    for path in dataprep.find_audio_files(data):
        speech, _ = dataprep.load_audio(path, sample_rate=RATE)
        clean = speech / 4  # leaves room for the noise
        snr = random.uniform(0, 10)
        noise = random.normal(scale=clean.std() / 10 ** (snr / 20), size=clean.shape)
        name = Path(path).relative_to(data).with_suffix(".wav")
        dataprep.save_audio(pairs / "clean" / name, clean, RATE)
        dataprep.save_audio(pairs / "noisy" / name, clean + noise, RATE)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("pairs", type=Path)
    arguments = parser.parse_args()
    make_pairs(arguments.data.resolve(), arguments.pairs)
