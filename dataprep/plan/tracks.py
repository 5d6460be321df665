"""Find the files that are the tracks of one recording. Transcripts are then matched with the first track alone."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from random import Random

from msgspec.structs import replace

from dataprep.corpus.context import Context
from dataprep.corpus.discover import Listing
from dataprep.corpus.file_table import FileTable
from dataprep.corpus.matching import AudioIndex
from dataprep.corpus.paths import without_audio_extension
from dataprep.corpus.pattern import composed
from dataprep.corpus.read import Corpus
from dataprep.corpus.records import Findings, Recording
from dataprep.dataset.manifest import SHARED_TRACK, Rejection
from dataprep.errors import UsageError
from dataprep.plan.track_columns import Files, Group, groups_in_tables, layouts_with_tracks
from dataprep.settings.schema import Pipeline
from dataprep.sources.entries import Entry, turn_of
from dataprep.spill.records import RecordFile
from dataprep.wording import some

_PIECES = re.compile(r"(\*+|\{\w+\})")
_INPUT_WORD = re.compile(r"(?i)(?<![a-z])(?:noisy|mix_(?:clean|both|single)|mixture|mix|reverb|wet|degraded)(?![a-z])")
_TARGET_WORDS = "clean anechoic dry target s1 s2 s3 vocals drums bass other accompaniment noise".split()
_FILES_TRIED = 500
_FITS_NONE = "it fits no pattern of corpus.tracks; match its whole path under DATA, or add it to corpus.exclude"
_IN_NO_ROW = "no row has it among the layout's `tracks`; add its row, or add it to corpus.exclude"

Key = tuple[str, ...]


class _Pattern:
    """Files belong together where each `*` is the same. Where the pattern has braces, only those count."""

    def __init__(self, pattern: str) -> None:
        pieces = _PIECES.split(composed(pattern).removeprefix("./"))
        wildcards = pieces[1::2]
        braces = sorted((name, place) for place, name in enumerate(wildcards) if name.startswith("{"))
        self.shape = [name for name, _ in braces] or ["*"] * len(wildcards)
        self._places = [place for _, place in braces] or range(len(wildcards))
        pieces[::2] = map(re.escape, pieces[::2])
        pieces[1::2] = ("([^/]+?)" if name.startswith("{") else "(.*)" for name in wildcards)
        self._fullmatch = re.compile("".join(pieces), re.DOTALL | re.IGNORECASE).fullmatch
        self.fixed_length = len(_PIECES.sub("", pattern))

    def key(self, path: str) -> Key | None:
        found = self._fullmatch(without_audio_extension(path)) or self._fullmatch(path)
        return found and tuple(found[place + 1] for place in self._places)


class Tracks:
    """They are given by corpus.tracks, or by layouts. Without any, this only looks whether there should be some."""

    def __init__(self, pipeline: Pipeline, tables: Sequence[str] = ()) -> None:
        self._pipeline, self._tables = pipeline, tables
        self._layouts = layouts_with_tracks(pipeline)
        self._written = pipeline.corpus.tracks
        self._patterns = {name: _Pattern(pattern) for name, pattern in self._written.items()}
        self._names = tuple(self._layouts[0].tracks if self._layouts else self._patterns)
        self._stray = _IN_NO_ROW if self._layouts else _FITS_NONE
        self._others: dict[str, tuple[Entry, ...]] = {}  # by the first track's file
        self._faults: dict[str, str] = {}  # why a file makes no recording
        self._notes: list[str] = []
        shapes = {tuple(pattern.shape) for pattern in self._patterns.values()}
        if len(shapes) > 1 or () in shapes:
            raise UsageError(
                "the patterns of corpus.tracks need equally many stars, or the same names in braces, to tell which "
                'files belong together. Write them as in { noisy = "noisy/*", clean = "clean/*" }.'
            )

    def narrow(self, listing: Listing) -> None:
        """Take the other tracks out of the listing. A file without a first track stays, or its text might stray."""
        if not self._layouts and not (self._patterns and listing.audio):
            self._notes += _suggestion(listing)
            return
        groups = self._in_tables(listing) if self._layouts else self._by_patterns(listing)
        firsts_of: dict[str, list[str]] = defaultdict(list)  # by another track's file
        leading: set[str] = set()
        for files, fault in groups:
            firsts, *rest = files.values()
            others = tuple(chain.from_iterable(rest))
            for entry in (*firsts, *others):
                _check_reach(entry)
            if fault:
                self._faults |= {entry.name: fault for entry in firsts or others}
            else:
                self._others |= {entry.name: others for entry in firsts}
            leading.update(first.name for first in firsts)
            for entry in others if firsts else ():
                firsts_of[entry.name] += (first.name for first in firsts)
        if not self._others:
            file, fault = min(self._faults.items(), default=(next(iter(listing.audio), "DATA"), self._stray))
            raise UsageError(f"no recording has all of its tracks. For {file}, {fault}.")
        hidden = firsts_of.keys() - leading  # in a table, one row's target may be the first track of another
        listing.stand_ins |= {without_audio_extension(name): firsts_of[name] for name in sorted(hidden)}
        whole, listing.audio = listing.audio, FileTable()
        for entry in whole.entries():
            if entry.name not in hidden:
                listing.audio.add(entry)
        listing.audio.sort()

    def join(self, corpus: Corpus) -> None:
        """Give each recording its other tracks."""
        corpus.notes += self._notes
        if self._names:
            corpus.recordings = RecordFile(Recording, self._whole_recordings(corpus))

    def _whole_recordings(self, corpus: Corpus) -> Iterator[Recording]:
        shared, scattered = _shared_tracks(self._others)
        if scattered:
            corpus.notes.append(
                "Only the first file that a recording shares with others keeps them in one split. "
                f"These may be heard in several splits: {some(scattered)}."
            )
        for recording in corpus.recordings:
            name = recording.file.name
            if name in shared:
                mark = {SHARED_TRACK: shared[name]}
                clips = (replace(clip, extra=(clip.extra or {}) | mark) for clip in recording.clips)
                recording = replace(recording, clips=tuple(clips))
            if name in self._others:
                yield replace(recording, tracks=self._names, others=self._others[name])
            else:
                fault = self._faults.get(name, self._stray)
                corpus.rejections.extend(Rejection(clip.id, name, "missing_track", fault) for clip in recording.clips)

    def _in_tables(self, listing: Listing) -> list[Group]:
        index = AudioIndex(listing, any(layout.ignore_zeros for layout in self._layouts))
        return groups_in_tables(self._layouts, Context(listing, index, self._pipeline, Findings()), self._tables)

    def _by_patterns(self, listing: Listing) -> Iterator[Group]:
        """The files of each recording, by track. a_clean.wav fits both `*` and `*_clean`, and the fuller one wins."""
        fullest_first = sorted(self._patterns.items(), key=lambda item: -item[1].fixed_length)
        groups: dict[Key, list[tuple[str, Entry]]] = defaultdict(list)
        for entry in listing.audio.entries():
            path = composed(listing.source.inner_name(entry.name))
            for name, pattern in fullest_first:
                if key := pattern.key(path):
                    groups[key].append((name, entry))
                    break
        for group in groups.values():
            files = {track: [entry for name, entry in group if name == track] for track in self._patterns}
            yield files, self._fault(files)

    def _fault(self, files: Files) -> str:
        """Several first tracks may share the others, as noisy versions share a clean one."""
        for place, (name, entries) in enumerate(files.items()):
            if not entries:
                return f"no file that fits {self._written[name]} goes with it as the track {name}; add that file"
            if place and len(entries) > 1:
                return f"{some([entry.name for entry in entries])} each fit the track {name}; exclude all but one"
        return ""


def _shared_tracks(others: dict[str, tuple[Entry, ...]]) -> tuple[dict[str, str], list[str]]:
    """The first file that each recording shares, and the shared files that this does not keep in one group.

    To go by all of them would join a whole corpus through a few noises.
    """
    users: dict[str, list[str]] = defaultdict(list)
    for first, entries in others.items():
        for name in (first, *(entry.name for entry in entries)):
            users[name].append(first)
    shared = {}
    for first, entries in others.items():
        names = (first, *(entry.name for entry in entries))
        if found := next((name for name in names if len(users[name]) > 1), None):
            shared[first] = found
    return shared, sorted(name for name, firsts in users.items() if len(set(map(shared.get, firsts))) > 1)


def _check_reach(entry: Entry) -> None:
    """Going to and fro between the tracks would decompress the archive again for each recording."""
    if entry.place and entry.place.kind != "parquet" and (turn := turn_of(entry)):
        raise UsageError(f"{turn.group} can only be read from front to back, which is too slow for tracks. Unpack it.")


def _suggestion(listing: Listing) -> Iterator[str]:
    """Equal names alone say nothing, since speakers often read the same numbered sentences."""
    names = listing.audio.names
    tried = Random(0).sample(names, min(len(names), _FILES_TRIED))
    settings = Counter(filter(None, (_setting_for(name, listing) for name in tried)))
    for setting, _ in settings.most_common(1):
        yield (
            "Some files look like tracks of one recording, but each is prepared and split by itself. "
            f"To keep them together, add --set {shlex.quote('corpus.tracks=' + setting)}."
        )


def _setting_for(name: str, listing: Listing) -> str | None:
    path = listing.source.inner_name(name)
    for word in _INPUT_WORD.finditer(path):
        before, after = path[: word.start()], path[word.end() :]
        spellings = (spelling for target in _TARGET_WORDS for spelling in (target, target.title()))
        if targets := [one for one in spellings if listing.source.prefix + before + one + after in listing.audio]:
            after = "" if without_audio_extension("x" + after) == "x" else after
            start, end = before and f"*{before[-1]}", after and f"{after[0]}*"
            if (start or end) and not {*start, *end} & {*'"\\{}'}:
                return "{" + ", ".join(f'{one.lower()}="{start}{one}{end}"' for one in (word[0], *targets)) + "}"
    return None
