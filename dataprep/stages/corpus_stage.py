"""The stage of a `CorpusPass`. It runs in one process, which has all the items.

Its results are cached under a key that is made from all its input. A shard cannot work that key out, so the journal
also says which key belongs to which plan.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

import msgspec
import xxhash

from dataprep.dataset.manifest import Row
from dataprep.errors import DataprepError, PlanOutdated
from dataprep.execution.journal import Journal, ResultFile, Results, as_lines
from dataprep.execution.scratch import show_life
from dataprep.execution.tasks import make_key
from dataprep.logs import log
from dataprep.spill.records import RecordFile, encode_record
from dataprep.spill.sorter import Sorter
from dataprep.stages.clip import OF_THE_SAMPLES, Clip, ClipReader
from dataprep.stages.clip_stage import sound_rows
from dataprep.stages.declaration import describe_error, in_folder
from dataprep.stages.interface import CorpusPass
from dataprep.stages.items import Item, in_batches
from dataprep.stages.named import Found, decode_found, host_of
from dataprep.stages.overview import Declaration, Overview
from dataprep.stages.pass_runner import MakePass, load_pass
from dataprep.stages.stage import Stage, Tally, Workshop
from dataprep.stages.values import PassError, Values
from dataprep.wording import count


class CorpusStage(Stage):
    is_corpus_wide = True
    unit = "clip"

    def __init__(self, declaration: Declaration, make: MakePass, overview: Overview, out: Path, device: str) -> None:
        self.name = declaration.stage_name
        self.done = f"run through {declaration.use}"
        self.host = host_of(declaration, out, device)
        self._declaration = declaration
        self._make = make
        self._folder = overview.request.recipe.folders()[-1]
        self._recordings = overview.recordings
        self._plan_key = make_key("plan", overview.id)
        self._reader = ClipReader(overview.request.recipe, out, overview.columns, declaration.sample_rate)
        self._values = Values(declaration, out)
        self._journal = Journal(out, self.name)
        self._input_key: str | None = None

    def result_keys(self, items: list[Item]) -> Collection[str]:
        if self._input_key is None:
            noted = self._journal.read([self._plan_key]).find([self._plan_key])
            self._input_key = noted.get(self._plan_key, b"").decode(errors="replace").strip('"')
        return [self._key_of(row) for item in items for row in sound_rows(item)]

    def finished(self, items: list[Item], results: Results, *, copying: bool) -> list[Item]:
        return [item for item in items if all(self._found(row, results) is not None for row in sound_rows(item))]

    def apply(self, item: Item, results: Results) -> None:
        for row in sound_rows(item):
            self._values.write_into(row, decode_found(results[self._key_of(row)]).values)

    def look_up(self, items: RecordFile[Item]) -> None:
        if len(items) == self._recordings:
            self._input_key = self._key_of_all(_sorted_rows(items))

    def do_work(self, items: RecordFile[Item], workshop: Workshop) -> tuple[ResultFile, Tally]:
        if len(items) != self._recordings:
            return self._results_of_share(items), Tally(self)
        rows = _sorted_rows(items)
        self._input_key = self._key_of_all(rows)
        results = self._stored_results(items)
        show_life(workshop.scratch)
        mark = as_lines([(self._plan_key, encode_record(self._input_key))])
        if results is not None:
            self._journal.add([mark], workshop.scratch)
            return results, Tally(self, reused=len(rows))
        log.info("Running %s on all %s", self._declaration.use, count(len(rows), "clip"))
        outdated = self._journal.chunks()
        lines = RecordFile(bytes)
        gpus = self.host.settle(jobs=1)[0] if self.host else []
        with in_folder(self._folder):
            lines.add_blocks(self._run(rows, f"cuda:{gpus[0].number}" if gpus else "cpu"))
        show_life(workshop.scratch)
        self._journal.add(chain(lines.blocks(), [mark]), workshop.scratch)
        for chunk in outdated:  # each change of the corpus would otherwise add a line for every clip
            chunk.unlink(missing_ok=True)
        results = ResultFile()
        for block in lines.blocks():
            results.add(block)
        return results, Tally(self, ran=len(rows))

    def _results_of_share(self, items: RecordFile[Item]) -> ResultFile:
        results = self._stored_results(items)
        if results is None:
            raise PlanOutdated(f"{self._declaration.use} has not run on this plan yet. See `dataprep status`.")
        return results

    def _stored_results(self, items: RecordFile[Item]) -> ResultFile | None:
        """None unless there is one for each clip."""
        results = self._journal.read(key for batch in in_batches(items) for key in self.result_keys(batch))
        for batch in in_batches(items):
            if len(self.finished(batch, results.find(self.result_keys(batch)), copying=False)) < len(batch):
                return None
        return results

    def _run(self, rows: RecordFile[Row], device: str) -> Iterator[bytes]:
        use = self._declaration.use
        loaded = load_pass(self._declaration, self._make, device)
        assert isinstance(loaded, CorpusPass)
        clips = _AllClips(rows, self._reader)
        for row, found in zip_longest(rows, _naming_errors(loaded, clips, use)):
            if row is None or found is None:
                raise PassError(f"the pass {use} did not return one dict for each of the {len(rows):,} clips")
            yield as_lines([(self._key_of(row), encode_record(Found(self._values.checked(found, row))))])
        if unstated := sorted(clips.read.difference(OF_THE_SAMPLES, self._declaration.needs, ("id", "source"))):
            raise PassError(f"the pass {use} read the field {unstated[0]}, which is not in its `needs`")

    def _key_of_all(self, rows: RecordFile[Row]) -> str:
        digest = xxhash.xxh3_128(self._declaration.version.encode())
        names = ["id", "source", "checksum", *self._declaration.needs]
        for row in rows:
            digest.update(encode_record(self._reader.identities(row, names)))
        return digest.hexdigest()

    def _key_of(self, row: Row) -> str:
        return make_key(self._input_key, row.id, row.source, row.checksum)

    def _found(self, row: Row, results: Results) -> list[Any] | None:
        with suppress(KeyError, msgspec.DecodeError, UnicodeDecodeError):
            values = decode_found(results[self._key_of(row)]).values
            return values if self._values.are_stored(values) else None
        return None


class _AllClips(Collection[Clip]):
    def __init__(self, rows: RecordFile[Row], reader: ClipReader) -> None:
        self._rows = rows
        self._reader = reader
        self.read: set[str] = set()

    def __iter__(self) -> Iterator[Clip]:
        for row in self._rows:
            clip = Clip(row, self._reader)
            clip.fields.read = self.read
            yield clip

    def __len__(self) -> int:
        return len(self._rows)

    def __contains__(self, clip: object) -> bool:
        return isinstance(clip, Clip) and clip.fields.read is self.read


def _sorted_rows(items: RecordFile[Item]) -> RecordFile[Row]:
    """The plan's own order depends on its packs."""
    rows = Sorter(Row)
    for item in items:
        for row in sound_rows(item):
            rows.add(f"{row.id}\0{row.source}".encode(), row)
    return rows.to_file()


def _naming_errors(loaded: CorpusPass, clips: _AllClips, use: str) -> Iterator[Any]:
    try:
        yield from loaded.run(clips)
    except DataprepError:
        raise
    except (Exception, SystemExit) as error:
        raise PassError(f"the pass {use} raised {describe_error(error)}. Correct it and run again.") from None
