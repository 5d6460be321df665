"""Check a dataset against its checksums."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from joblib import Parallel, delayed

from dataprep.dataset.arrays import BadArray, arrays_of, read_checked
from dataprep.dataset.clips import ClipStore
from dataprep.dataset.columns import added_columns
from dataprep.dataset.manifest import Row, find_manifest, read_description
from dataprep.dataset.published import manifest_problem
from dataprep.dataset.rows import read_rows
from dataprep.errors import DataprepError
from dataprep.execution.cpus import available_cpus
from dataprep.passes.packs.tar import has_pack_name, is_whole_pack
from dataprep.wording import count, some


class Damage(NamedTuple):
    """A loose clip or a pack that is not as it was published."""

    name: str
    problem: str
    rows: list[Row]  # its damaged clips. If a pack is damaged only outside those, any one of its rows


@dataclass
class Verdict:
    clips: int = 0
    manifest_problem: str | None = None
    damaged: list[Damage] = field(default_factory=list)
    bad_arrays: dict[str, str] = field(default_factory=dict)  # what is wrong with each such file of arrays

    @property
    def bad_files(self) -> int:
        return len(self.damaged) + len(self.bad_arrays) + bool(self.manifest_problem)


def verify(out: Path) -> Verdict:
    manifest = find_manifest(out)
    store = ClipStore(manifest.parent)
    verdict = Verdict(manifest_problem=manifest_problem(manifest))
    columns = added_columns(read_description(manifest.parent))
    first_rows: dict[str, Row] = {}  # of each pack
    bad_packs: set[str] = set()

    def check(rows: list[Row]) -> list[Row]:
        # A pack is checked as a whole too, since other programs need its headers.
        packs = (row.audio_filepath for row in rows if first_rows.get(row.audio_filepath) is row)
        bad_packs.update([name for name in packs if not is_whole_pack(name, store)])
        for _, place in (array for row in rows for array in arrays_of(row, columns)):
            try:
                read_checked(manifest.parent, place)
            except BadArray as error:
                verdict.bad_arrays[place["path"]] = error.problem
        return [row for row in rows if store.checksum(row.place) != row.checksum]

    def batches() -> Iterator[list[Row]]:
        rows = _rows_up_to_a_known_break(manifest, verdict)
        while batch := list(islice(rows, 64)):
            verdict.clips += len(batch)
            for row in batch:
                if has_pack_name(row.audio_filepath):
                    first_rows.setdefault(row.audio_filepath, row)
            yield batch

    bad_rows: dict[str, list[Row]] = defaultdict(list)
    threads = Parallel(available_cpus(), prefer="threads", return_as="generator")
    for rows in threads(map(delayed(check), batches())):
        for row in rows:
            bad_rows[row.audio_filepath].append(row)
    for name in sorted(bad_rows.keys() | bad_packs):
        is_whole = name in first_rows and name not in bad_packs
        problem = _problem(name, bad_rows[name], store, is_whole=is_whole)
        verdict.damaged.append(Damage(name, problem, bad_rows[name] or [first_rows[name]]))
    return verdict


def _rows_up_to_a_known_break(manifest: Path, verdict: Verdict) -> Iterator[Row]:
    try:
        yield from read_rows(manifest)
    except DataprepError:
        if not verdict.manifest_problem:  # else the broken line has been reported already
            raise


def _problem(name: str, bad_rows: list[Row], store: ClipStore, *, is_whole: bool) -> str:
    if store.file_size(name) is None:
        return "is missing"
    if not bad_rows:
        return "does not match its checksum, though the manifest's clips in it are whole"
    if is_whole:
        return f"is whole, but these rows do not describe its clips: {some([row.id for row in bad_rows])}"
    if not bad_rows[0].place.is_packed:
        return "does not match its checksum"
    is_cut_off = any(store.size(row.place) is None for row in bad_rows)
    fault = "is cut off" if is_cut_off else "does not match its checksum"
    return f"{fault}, which spoils {count(len(bad_rows), 'clip')}"
