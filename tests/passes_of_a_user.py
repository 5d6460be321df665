"""Passes as a user would write them. Each call of `run` adds a line to the file that PASS_LOG names."""

import os
import time
from pathlib import Path

import numpy as np

import dataprep
from dataprep.dataset.columns import Column
from dataprep.stages.interface import CorpusPass
from tests.helpers import wait_for


def log(name, clips):
    if path := os.environ.get("PASS_LOG"):
        with open(path, "a") as file:
            file.write(f"{name} {len(clips)}\n")


def hertz(audio):
    return round(np.abs(np.fft.rfft(audio.samples[0])).argmax() * audio.rate / audio.samples.shape[1])


class Pitch(dataprep.Pass):
    columns = {"pitch": float, "octave": int, "register": str, "is_low": bool, "overtones": list[int]}

    def __init__(self, low: int = 300):
        self.low = low

    def run(self, clips):
        log("pitch", clips)
        return [self.describe(hertz(clip.audio)) for clip in clips]

    def describe(self, pitch):
        return {
            "pitch": np.float32(pitch),
            "octave": np.int64(pitch // 200),
            "register": "007" if pitch < self.low else "high",
            "is_low": np.bool_(pitch < self.low),
            "overtones": np.array([2, 3]) * pitch,
        }


class Codes(dataprep.Pass):
    """Frame n of a clip holds its pitch and n."""

    columns = {"codes": dataprep.Array(per_second=50), "embedding": dataprep.Array()}
    sample_rate = 8000

    def load(self, device):
        self.device = device

    def run(self, clips):
        log("codes", clips)
        assert self.device in ("cpu", "cuda")
        found = []
        for clip in clips:
            frames = np.arange(clip.audio.samples.shape[1] // 160, dtype=np.int16)
            codes = np.stack([np.full_like(frames, hertz(clip.audio)), frames]).T
            found.append({"codes": codes, "embedding": np.float32([hertz(clip.audio), clip.audio.rate])})
        return found


class Words(dataprep.Pass):
    columns = {"word_count": int}
    needs = ["text"]

    def run(self, clips):
        log("words", clips)
        return [{"word_count": len((clip.fields["text"] or "").split())} for clip in clips]


class Field(dataprep.Pass):
    """It does not say what it needs."""

    columns = {"copied": str}

    def __init__(self, name):
        self.name = name

    def run(self, clips):
        log("field", clips)
        return [{"copied": clip.fields[self.name]} for clip in clips]


class Picky(dataprep.Pass):
    columns = {"fine": bool}

    def __init__(self, how="raise"):
        self.how = how

    def run(self, clips):
        log("picky", clips)
        if self.how == "always" or (any(hertz(clip.audio) == 666 for clip in clips) and "CURED" not in os.environ):
            if self.how == "crash":
                os.abort()
            raise ValueError("not this one")
        return [{"fine": True} for _ in clips]


class PickyOnGpu(Picky):
    def load(self, device):
        assert device == "cuda"


class OnGpu(dataprep.Pass):
    """Each GPU waits until all have work, so that a quick one cannot take it all."""

    columns = {"gpu": str, "process": int}
    batch_size = 2

    def load(self, device):
        assert device == "cuda"
        self.gpu, meeting = os.environ["CUDA_VISIBLE_DEVICES"], Path(os.environ["PASS_MEETING"])
        (meeting / self.gpu).touch(exist_ok=False)
        wait_for(lambda: len(os.listdir(meeting)) == int(os.environ["PASS_GPUS"]))

    def run(self, clips):
        return [{"gpu": self.gpu, "process": os.getpid()} for _ in clips]


class Hungry(dataprep.Pass):
    columns = {"batch": int}

    def load(self, device):
        pass

    def run(self, clips):
        log("hungry", clips)
        if len(clips) > 2:
            raise RuntimeError("CUDA out of memory. Tried to allocate 2.00 GiB")
        return [{"batch": len(clips)} for _ in clips]


class Gated(dataprep.Pass):
    """It waits on a clip of 666 Hz while the file that PASS_GATE names is there, and leaves its process's id."""

    columns = {"worker_device": str}
    batch_size = 1

    def load(self, device):
        self.device = device

    def run(self, clips):
        log("gated", clips)
        gate = Path(os.environ.get("PASS_GATE", "/no/gate"))
        while gate.exists() and hertz(clips[0].audio) == 666:
            gate.with_suffix(".reached").write_text(str(os.getppid()))
            time.sleep(0.05)
        time.sleep(float(os.environ.get("PASS_SECONDS", 0)))
        return [{"worker_device": self.device}]


class Rank(CorpusPass):
    columns = {"rank": int}
    needs = ["embedding"]

    def run(self, clips):
        log("rank", clips)
        pitches = sorted(clip.fields["embedding"][0] for clip in clips)
        return ({"rank": pitches.index(clip.fields["embedding"][0])} for clip in clips)


class Doubled(dataprep.Pass):
    columns = {"twice": int}
    needs = ["rank"]

    def run(self, clips):
        log("doubled", clips)
        return [{"twice": 2 * clip.fields["rank"]} for clip in clips]


class Shrill(dataprep.Pass):
    columns = {"hertz": Column("float", worst="high", warning="clipped", limit=300)}

    def run(self, clips):
        return [{"hertz": float(hertz(clip.audio))} for clip in clips]
