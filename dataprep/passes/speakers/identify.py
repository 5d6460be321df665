"""Whose voice each clip has. Known speakers are checked first, and then stand among the other clips as one each."""

import math
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xxhash

from dataprep.dataset.columns import HEARD_SPEAKER, SPEAKER_EMBEDDING, Column
from dataprep.listen.records import Floats
from dataprep.listen.voices.clustering import Numbers, Voices, cluster
from dataprep.listen.voices.fit import LEAST_FIT, fit_to_groups, sound_groups
from dataprep.listen.voices.models import RESEMBLYZER, fetch_voice_model
from dataprep.passes.speakers.names import Memory, is_made_up, name_groups
from dataprep.passes.speakers.samples import hear_samples, sample_files
from dataprep.stages.clip import Clip
from dataprep.stages.interface import CorpusPass

_MOST_SECONDS = 15  # a longer clip says no more of its voice
_TWINS = 0.85  # how alike two known speakers must be, to be called one


class _Clips(NamedTuple):
    """Those in which someone speaks."""

    places: list[int]  # among all the clips
    voices: Voices
    speakers: list[str | None]  # by the corpus or the user
    earlier: list[str | None]  # what a model called the voice, in a dataset that is merged
    checksums: list[str]


class Identify(CorpusPass):
    columns = {
        HEARD_SPEAKER: str,
        "speaker_fit": Column(
            "float",
            worst="low",
            worst_title="Clips that sound least like their speaker",
            warning="speaker_mismatch",
            limit=LEAST_FIT,
        ),
    }
    needs = (SPEAKER_EMBEDDING, "speaker", "speaker_origin")
    cache_version: int | str = 1

    def __init__(self, least_likeness: float, model: str = RESEMBLYZER, voices: str | None = None) -> None:
        self._least_likeness = least_likeness
        self._model = fetch_voice_model(model)
        self._samples = sample_files(voices) if voices else {}
        contents = [(name, xxhash.xxh3_64_hexdigest(file.read_bytes())) for file, name in self._samples.items()]
        self.cache_version = f"{self.cache_version} {contents}"

    def run(self, clips: Collection[Clip]) -> Iterator[dict[str, Any]]:
        found = {}
        if heard := _gather(clips):
            out = Path(next(iter(clips))._reader.store.folder)
            names, fits = self._identify(heard, Memory(out, self._model.revision))
            found = dict(zip(heard.places, zip(names, fits.tolist(), strict=True), strict=True))
        for place in range(len(clips)):
            name, fit = found.get(place, (None, math.nan))
            yield {HEARD_SPEAKER: name, "speaker_fit": None if math.isnan(fit) else round(fit, 3)}

    def _identify(self, clips: _Clips, memory: Memory) -> tuple[list[str], Floats]:
        samples, sample_names = hear_samples(self._samples, self._model, like=clips.voices)
        known_names, labels = _numbered([*clips.speakers, *sample_names])
        everything = clips.voices.beside(samples)
        sound = sound_groups(everything, labels, len(known_names))
        known = everything.joined(sound, len(known_names))

        # Each known speaker stands for its sound clips. The others stand alone.
        alone = np.flatnonzero(sound[: len(clips.places)] < 0)
        members = known.beside(clips.voices.pick(alone))
        member_of = sound[: len(clips.places)].copy()
        member_of[alone] = len(known_names) + np.arange(len(alone))

        seeds = [clips.checksums[number] for number in alone]
        earlier = [clips.earlier[number] for number in alone]
        groups = cluster(members, self._least_likeness)
        names = name_groups(members, groups, _as_their_twins(known, known_names), seeds, earlier, memory)
        heard = [names[member] for member in member_of]

        given = [speaker or name for speaker, name in zip(clips.speakers, heard, strict=True)]
        speakers, labels = _numbered([*given, *sample_names])
        fits = fit_to_groups(everything, labels, sound_groups(everything, labels, len(speakers)), len(speakers))
        return heard, fits[: len(heard)]


def _gather(clips: Collection[Clip]) -> _Clips | None:
    places: list[int] = []
    speakers, earlier, checksums = [], [], []
    sums, seconds = np.empty((0, 0), np.float32), np.empty(len(clips), np.float32)
    for place, clip in enumerate(clips):
        if (vector := clip.fields[SPEAKER_EMBEDDING]) is None:
            continue
        if not places:
            sums = np.empty((len(clips), len(vector)), np.float32)
        seconds[len(places)] = min(clip.fields["duration"], _MOST_SECONDS)
        sums[len(places)] = vector * seconds[len(places)]
        speaker = clip.fields["speaker"]
        is_guess = clip.fields["speaker_origin"] == "model" and is_made_up(speaker)
        speakers.append(None if is_guess else speaker)
        earlier.append(speaker if is_guess else None)
        checksums.append(clip.fields["checksum"])
        places.append(place)
    voices = Voices(sums[: len(places)], seconds[: len(places)])
    return _Clips(places, voices, speakers, earlier, checksums) if places else None


def _numbered(names: list[str | None]) -> tuple[list[str], Numbers]:
    """The distinct names, and the number of each among those. None is -1."""
    numbers = {name: number for number, name in enumerate(sorted({name for name in names if name}))}
    return list(numbers), np.array([numbers[name] if name else -1 for name in names], np.intp)


def _as_their_twins(known: Voices, names: list[str]) -> list[str]:
    """Speakers that are one voice all get the name of the one with the most speech."""
    # Little speech is given no benefit of the doubt here, or any two speakers of one word would be twins.
    groups = cluster(known._replace(seconds=np.maximum(known.seconds, _MOST_SECONDS)), _TWINS).tolist()
    largest = {groups[number]: names[number] for number in np.argsort(known.seconds, kind="stable")}
    return [largest[group] for group in groups]
