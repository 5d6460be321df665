"""Random sequences of upkeep. Each recording is a tone of its own pitch, which names it at any rate.

python -m tests.engine.sequences FOLDER SEQUENCES
"""

import io
import os
import random
import shutil
import sys
import tarfile
from contextlib import suppress
from itertools import count
from pathlib import Path

import soundfile

import dataprep
from dataprep.dataset.clips import ClipStore
from dataprep.dataset.manifest import ClipPlace
from dataprep.engine.prune import prune
from dataprep.engine.repair import repair
from dataprep.engine.verify import verify
from dataprep.errors import DataprepError
from dataprep.publish.write import NothingKept
from tests.helpers import build, pitch, rows, sndfile_bytes, tone
from tests.sources.files import tar_bytes

STEPS = 30


def recording(hertz):
    return sndfile_bytes(tone(hertz, 0.1))


def pitch_of(file):
    return round(pitch(*soundfile.read(file)))


class Corpus:
    """Loose files, and an archive of rows that are named by their place, as in Parquet. All corpora use these names."""

    def __init__(self, folder, pitches):
        self.folder, self._pitches = folder, pitches
        self._clock = count(1)
        self.files, self.table = {}, [next(pitches) for _ in range(3)]
        for number in range(3):
            self._put(f"c{number}.wav", next(pitches))
        self._write_table()

    def pitches(self):
        return {*self.files.values(), *self.table}

    def change(self, chance):
        name, other = chance.sample([f"c{number}.wav" for number in range(4)], 2)
        how = chance.choice(["replace", "swap", "spoil", "remove", "lose a row", "lose a row", "gain a row"])
        if how == "replace":
            self._put(name, next(self._pitches))
        elif how == "swap":
            for target, hertz in [(name, self.files.get(other)), (other, self.files.get(name))]:
                self._put(target, hertz)
        elif how in ("spoil", "remove"):
            self._put(name, None)
            if how == "spoil":
                self._write(name, recording(100)[: chance.choice([0, 900])])
        else:
            place = chance.randrange(len(self.table))
            self.table[place : place + (how == "lose a row")] = [] if how == "lose a row" else [next(self._pitches)]
            self.table = self.table or [next(self._pitches)]
            self._write_table()

    def _put(self, name, hertz):
        self.files.pop(name, None)
        (self.folder / name).unlink(missing_ok=True)
        if hertz:
            self.files[name] = hertz
            self._write(name, recording(hertz))

    def _write_table(self):
        self._write("rows.tar", tar_bytes({f"{row}.wav": recording(hertz) for row, hertz in enumerate(self.table)}))

    def _write(self, name, content):
        time = 10**9 + next(self._clock)  # two changes may fall within one tick of the real clock
        os.utime(build(self.folder, {name: content}) / name, (time, time))


class Dataset:
    def __init__(self, folder, data, sources):
        """`sources` are the corpus, or the datasets, that DATA holds."""
        self.folder, self.data, self.sources = folder, data, sources
        self.options = {"pack": False, "sample_rate": 16000}
        self.asked = {}  # "drop" or "text", by the pitch that the row was written for
        self.made_from = self.checked = None
        self.had = set()

    def files(self):
        paths = [self.folder / "manifest.jsonl", *(self.folder / "audio").rglob("*.*")]
        return {(path, path.stat().st_mtime_ns) for path in paths}

    def prepare(self, **options):
        dataprep.prepare(self.data, self.folder, jobs=1, **self.options | options)

    def in_data(self):
        """What a repair depends on."""
        return [
            (dict(source.files), list(source.table))
            if isinstance(source, Corpus)
            else [(row["id"], row["checksum"]) for row in rows(source.folder)]
            for source in self.sources
        ]

    def pitches(self):
        """Of all the clips on disk, published or not."""
        found = set(map(pitch_of, (self.folder / "audio").rglob("*.wav")))
        for path in self.folder.glob("audio/*.tar"):
            with tarfile.open(path) as pack:
                found |= {pitch_of(io.BytesIO(pack.extractfile(member).read())) for member in pack}
        return found

    def pitch_of(self, row):
        place = ClipPlace(row["audio_filepath"], row.get("audio_offset"), row.get("audio_size"))
        with ClipStore(self.folder).open(place) as file:
            return pitch_of(io.BytesIO(file.read()))


class World:
    def __init__(self, folder, seed):
        self.folder, self.chance = folder, random.Random(seed)
        pitches = count(200, 20)
        self.corpora = [Corpus(folder / f"raw-{name}", pitches) for name in "ab"]
        parts = [Dataset(folder / "parts" / corpus.folder.name[-1], corpus.folder, [corpus]) for corpus in self.corpora]
        merged = Dataset(folder / "merged", folder / "parts", parts)
        self.datasets = [*parts, merged, Dataset(folder / "again", merged.folder, [merged])]
        for dataset in self.datasets:
            self.update(dataset)
            self.correct(dataset)
            self.check(dataset, may_lose=False)

    def step(self):
        dataset = self.chance.choice(self.datasets)
        weights = {self.change_data: 4, self.update: 3, self.repack: 2, self.resample: 1, self.correct: 3}
        weights |= {self.prune: 4, self.prune_all: 0.5, self.give_up: 1, self.copy: 1, self.repair: 2}
        [action] = self.chance.choices(list(weights), list(weights.values()))
        print(action.__name__, dataset.folder.name)
        action(dataset)
        for one in self.datasets:
            if (files := one.files()) != one.checked:
                self.check(one, may_lose=action == self.prune_all)
                one.checked = files

    def check(self, dataset, *, may_lose):
        assert verify(dataset.folder).bad_files == 0
        had, dataset.had = dataset.had, dataset.pitches()
        if (gone := had - dataset.had) and not may_lose:
            assert gone <= set().union(*(source.pitches() for source in dataset.sources))
        for row in rows(dataset.folder):
            assert row["raw_text"] in (None, f"It is {dataset.pitch_of(row)}.")

    def change_data(self, dataset):
        corpus = self.chance.choice(self.corpora)
        corpus.change(self.chance)
        if self.chance.random() < 0.7:
            dataset = self.chance.choice([one for one in self.datasets if corpus in one.sources])
            self.update(dataset)
            self.maybe_prune(dataset)

    def update(self, dataset, **options):
        """For a dataset whose DATA is prepared, this is a merge."""
        with suppress(NothingKept):
            dataset.prepare(**options)
            dataset.options |= options
            dataset.made_from = dataset.in_data()
            self.check_applied(dataset)

    def check_applied(self, dataset):
        texts = {dataset.pitch_of(row): row["raw_text"] for row in rows(dataset.folder)}
        for rejected in rows(dataset.folder, ".state/rejected-clips.jsonl"):
            assert dataset.asked.get(dataset.pitch_of(rejected["clip"])) == "drop"
        if isinstance(dataset.sources[0], Corpus):  # a part's clips, unlike recordings, may be made anew
            for hertz in texts.keys() & dataset.asked.keys():
                assert (dataset.asked[hertz], texts[hertz]) == ("text", f"It is {hertz}.")

    def repack(self, dataset):
        self.update(dataset, pack=not dataset.options["pack"])
        self.maybe_prune(dataset)

    def resample(self, dataset):
        self.update(dataset, sample_rate=24000 - dataset.options["sample_rate"])

    def correct(self, dataset):
        row = self.chance.choice(rows(dataset.folder))
        hertz = dataset.pitch_of(row)
        if hertz in dataset.asked:
            return
        dataset.asked[hertz] = self.chance.choice(["drop", "text", "text"])
        change = "drop," if dataset.asked[hertz] == "drop" else f",It is {hertz}."
        source = self.chance.choice([row["source"], ""])  # as the page writes it, or a person
        table = dataset.folder / "corrections.csv"
        earlier = table.read_text() if table.exists() else "id,action,text,source\n"
        table.write_text(f"{earlier}{row['id']},{change},{source}\n")
        if self.chance.random() < 0.7:
            self.update(dataset)

    def prune(self, dataset):
        prune(dataset.folder)

    def maybe_prune(self, dataset):
        self.check(dataset, may_lose=False)
        if self.chance.random() < 0.5:
            self.prune(dataset)

    def prune_all(self, dataset):
        assert prune(dataset.folder, spare_orphans=False).spared == 0

    def give_up(self, dataset):
        with suppress(NothingKept):
            dataset.prepare(pack=not dataset.options["pack"], shards=50, shard=self.chance.randrange(50))
        dataset.made_from = None  # that one shard may have had all the work
        prune(dataset.folder, give_up=True)

    def copy(self, dataset):
        name = f"copy{len(self.datasets)}"
        audio = dataset.folder / "audio"
        if not audio.is_symlink() and self.chance.random() < 0.7:
            audio.symlink_to(audio.rename(self.folder / f"disk-of-{name}"))
        copy = Dataset(
            shutil.copytree(dataset.folder, self.folder / name, symlinks=True), dataset.data, dataset.sources
        )
        copy.options, copy.asked = dict(dataset.options), dict(dataset.asked)
        self.datasets.append(copy)
        self.chance.choice([self.repack, self.resample])(copy)  # until it is used, its original cannot know of it
        prune(copy.folder)

    def repair(self, dataset):
        if isinstance(dataset.sources[0], Dataset) and self.chance.random() < 0.5:
            self.update(dataset)
            for part in dataset.sources:
                self.repack(part)
        lost = dataset.folder / self.chance.choice(rows(dataset.folder))["audio_filepath"]
        saved = lost.rename(self.folder / "saved")
        try:
            repair(dataset.folder, verify(dataset.folder))
        except DataprepError:
            assert dataset.made_from != dataset.in_data()
            saved.rename(lost)
        saved.unlink(missing_ok=True)


def main(folder, sequences):
    for seed in range(sequences):
        print(f"sequence {seed}")
        world = World(folder / str(seed), seed)
        for _ in range(STEPS):
            world.step()
        shutil.rmtree(world.folder)
    print(f"{sequences} sequences of {STEPS} steps passed")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), int(sys.argv[2]))
