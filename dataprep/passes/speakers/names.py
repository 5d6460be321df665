"""Name the groups of clips that are one voice: after a known speaker, as in the last run, or anew."""

import re
from collections import defaultdict
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from dataprep.dataset.manifest import STATE
from dataprep.files import atomic_write
from dataprep.listen.voices.clustering import Numbers, Voices, likeness, nearest

_MADE_UP = re.compile(r"(.*/)?voice-[0-9a-f]{6,}")  # merging puts a folder in front
_DIGITS = 6
_LEAST_LIKENESS = 0.75  # of a voice to what it was
_LEAST_SHARE = 0.25


def is_made_up(name: str | None) -> bool:
    return bool(name and _MADE_UP.fullmatch(name))


class Memory:
    """The voices of earlier runs, under their made-up names. It holds no clips, so it outlasts cutting anew."""

    def __init__(self, out: Path, model_revision: str) -> None:
        self._path = out / STATE / "voices" / f"{model_revision}.npz"

    def recall(self, *, like: Voices) -> tuple[Voices, list[str]]:
        try:
            with np.load(self._path) as stored:
                return Voices(stored["sums"], stored["seconds"]), stored["names"].tolist()
        except (OSError, EOFError, ValueError, BadZipFile):
            return like.pick(np.arange(0)), []  # the summary counts the names that change

    def keep(self, voices: Voices, names: list[str]) -> None:
        self._path.parent.mkdir(exist_ok=True)
        with atomic_write(self._path) as file:
            np.savez(file, sums=voices.sums, seconds=voices.seconds, names=np.array(names, str))


def name_groups(
    members: Voices, groups: Numbers, known: list[str], seeds: list[str], earlier: list[str | None], memory: Memory
) -> list[str]:
    """A name for each member.

    The first members are the `known` speakers, and keep their names. The rest are clips. Each of those has a checksum
    from which a name can be made, and may have been named in a dataset that is merged.
    """
    voices = members.joined(groups, groups.max() + 1)
    clips = np.arange(len(known), len(groups))
    remembered, old_names = memory.recall(like=members)
    merged_names = sorted(set(filter(None, earlier)))
    numbers = {name: number for number, name in enumerate(merged_names)}
    merged_groups = np.array([-1] * len(known) + [numbers.get(name or "", -1) for name in earlier])
    old_voices = remembered.beside(members.joined(merged_groups, len(merged_names)))

    made_up = _inherited(voices, old_voices, [*old_names, *merged_names])
    taken = {*made_up.values(), *old_names, *merged_names, *known}
    for group, seed in zip(groups[clips].tolist(), seeds, strict=True):
        if group not in made_up:
            made_up[group] = _new_name(seed, taken)
            taken.add(made_up[group])
    present = voices.pick(np.array(list(made_up), np.intp))
    absent = np.flatnonzero(_heirs(voices, remembered) < 0)  # their recordings may come back
    memory.keep(present.beside(remembered.pick(absent)), [*made_up.values(), *(old_names[old] for old in absent)])

    names = [*known, *(made_up[group] for group in groups[clips].tolist())]
    for namers, followers in _groups_with_namers(members, groups, voices, known):
        for follower, namer in zip(followers, nearest(members.sums[followers], members.sums[namers])[0], strict=True):
            names[follower] = known[namers[namer]]
    return names


def _inherited(voices: Voices, old: Voices, old_names: list[str]) -> dict[int, str]:
    """Each old name goes to the likest voice. Where two have become one, the larger gives its name."""
    names: dict[int, str] = {}
    heirs = _heirs(voices, old)
    given = set()
    for number in np.argsort(-old.seconds, kind="stable").tolist():
        if heirs[number] >= 0 and int(heirs[number]) not in names and old_names[number] not in given:
            names[int(heirs[number])] = old_names[number]
            given.add(old_names[number])
    return names


def _heirs(voices: Voices, old: Voices) -> Numbers:
    """The voice that each old one has become, or -1."""
    if not len(old.seconds):
        return np.arange(0)
    heirs, cosines = nearest(old.sums, voices.sums)
    return np.where(likeness(cosines, old.seconds, voices.seconds[heirs]) >= _LEAST_LIKENESS, heirs, -1)


def _new_name(seed: str, taken: set[str]) -> str:
    """From a clip's checksum, since a number in a row would go to another voice whenever a dataset is made afresh."""
    number = int(seed[:_DIGITS], 16)
    while (name := f"voice-{number:0{_DIGITS}x}") in taken:
        number += 1
    return name


def _groups_with_namers(
    members: Voices, groups: Numbers, voices: Voices, known: list[str]
) -> list[tuple[list[int], list[int]]]:
    """For each group with known speakers, those and its clips."""
    namers, followers = defaultdict(list), defaultdict(list)
    for member, group in enumerate(groups.tolist()):
        if member >= len(known):
            followers[group].append(member)
        # A few clips that the user moved to another of our voices do not take the rest of theirs along.
        elif not is_made_up(known[member]) or members.seconds[member] >= _LEAST_SHARE * voices.seconds[group]:
            namers[group].append(member)
    return [(namers[group], followers[group]) for group in namers if group in followers]
