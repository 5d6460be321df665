"""A dataset with a column of every type, with gaps, for whatever reads datasets. A clip's id is its number."""

import numpy as np
import pytest

import dataprep
from dataprep.dataset.columns import Column
from tests.helpers import build, noise

HOP = 320
WITHOUT = {"03", "12", "13"}  # the last two are the whole of the split test


def values_of(number):
    return {
        "score": number / 100,
        "count": 2**53 + number,
        "is_even": number % 2 == 0,
        "kind": f"00{number}",
        "beats": list(range(number % 3)),
        "tags": ["<b>a", "b"][: number % 3],
        "pairs": [["a", 0.5]],
    }


class Everything(dataprep.Pass):
    columns = {
        "score": float,
        "count": int,
        "is_even": bool,
        "kind": str,
        "beats": list[int],
        "tags": list[str],
        "pairs": list,
        "codes": dataprep.Array(per_second=50),
        "embedding": dataprep.Array(),
    }

    def run(self, clips):
        return [self.values(clip) for clip in clips]

    def values(self, clip):
        if clip.fields["id"] in WITHOUT:
            return dict.fromkeys(self.columns)
        number = int(clip.fields["id"])
        arrays = {"codes": codes_of(clip.audio.samples[0]), "embedding": np.full(3, number, np.float32)}
        return values_of(number) | arrays


def codes_of(samples):
    """Each frame holds its first sample, so that a test can tell where it belongs."""
    firsts = np.round(np.asarray(samples[::HOP]) * 32768).astype(np.int16)
    return np.stack([firsts, -firsts], axis=1)


class Frames(dataprep.Pass):
    """Each frame holds its own time."""

    def __init__(self, name: str, per_second: float):
        self.columns = {name: dataprep.Array(per_second=per_second)}

    def run(self, clips):
        ((name, array),) = self.columns.items()
        return [{name: np.arange(0, clip.fields["duration"], 1 / array.per_second)} for clip in clips]


class Rating(dataprep.Pass):
    columns = {
        "attention": Column("float", unit="stars", worst="low", warning="poorly_rated"),
        "guess": Column("str", is_other_text=True),
    }

    def run(self, clips):
        return [{"attention": -abs(int(clip.fields["id"]) - 2.25), "guess": "slip <u>guessed"} for clip in clips]


class Spectrum(dataprep.Pass):
    columns = {"spectrum": dataprep.Array()}

    def run(self, clips):
        return [{"spectrum": np.array([[1 + 2j]], np.complex64)} for _ in clips]


class Picky(dataprep.Pass):
    columns = {"ratio": float}

    def run(self, clips):
        return [{"ratio": 1 / int(clip.fields["id"])} for clip in clips]


class Named(dataprep.Pass):
    def __init__(self, names: list[str]):
        self.columns = dict.fromkeys(names, int)

    def run(self, clips):
        return [dict.fromkeys(self.columns, 7) for _ in clips]


def prepare_measured(folder, *passes, settings=None):
    """Clip 7 alone has a warning. The corpus has `up_votes` for every clip, and `accent` for clip 9."""
    files = {f"{number:02}.wav": noise(0.3 + number * 0.0513, seed=number) for number in range(14)}
    files["07.wav"] = noise(0.7, level=9).clip(-1, 1)
    lines = [
        f"{number:02}.wav,Clip {number}.,00{number % 2},{'test' if number > 11 else 'train'},{number},"
        + ("far north" if number == 9 else "")
        for number in range(14)
    ]
    table = "\n".join(["file,text,speaker,split,up_votes,accent", *lines])
    steps = [{"use": step} if isinstance(step, str) else step for step in passes]
    settings = {"passes": [step | {"use": f"tests.measured:{step['use']}"} for step in steps]} | (settings or {})
    dataprep.prepare(build(folder / "data", files | {"list.csv": table}), folder / "out", settings=settings, jobs=1)
    return folder / "out"


@pytest.fixture(scope="session")
def measured(tmp_path_factory):
    return prepare_measured(tmp_path_factory.mktemp("measured"), "Everything")
