"""The table of corrections as the page sees it: matched to the index, and changed in steps that can be undone."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from dataprep.corrections.matching import with_anchors_of
from dataprep.corrections.saving import ChangedMeanwhile, ClipEdit, FileVersion, edit_rows, file_version, write_table
from dataprep.corrections.table import WORKBOOKS, Correction, Table, read_table
from dataprep.dataset.manifest import Row
from dataprep.errors import DataprepError
from dataprep.files import taking_turns
from dataprep.review.history import SavedCell, Step, history_path, read_cells, read_history, record, was_undone
from dataprep.review.index import Numbers, ReviewIndex
from dataprep.review.matches import NO_CHANGES, Changes, match

_MOST_ATTEMPTS = 5

Wish = tuple[int, Row, Mapping[str, str]]  # an entry's number, its clip, and new values for some of its cells


class Conflict(DataprepError):
    """What the page showed is no longer true, so its change was not saved."""


class Undone(NamedTuple):
    restored: list[int]  # the numbers of the entries
    left: int  # clips that have been changed again since, or are gone


class Edits:
    """The table may be changed by other tabs, servers and programs, so call `refresh` before reading from this.

    Reading and matching a large table takes seconds. So a save of our own updates what is held here instead.
    """

    def __init__(self, path: Path, index: ReviewIndex, anchored: list[Correction]) -> None:
        self.path = path
        self.changes: dict[int, Changes] = {}  # by entry number
        self.revision = 0  # it rises whenever `changes` may have changed
        self.unreadable: str | None = None  # why the table cannot be read
        # Changes that were saved from the page, and that another program has since written over.
        self.overwritten: dict[tuple[int, str], SavedCell] = {}
        self._index = index
        self._anchored = anchored  # the rows that were there at the start; later ones mean what they name
        self.version: FileVersion = None
        self.replaced_version: FileVersion = None  # by the last save; it tells a page whether it had seen all others
        self._table = Table(path)
        self._sharing: set[int] = set()  # the entries with a row that corrects several clips
        self._read()

    def refresh(self) -> None:
        if file_version(self.path) != self.version:
            self._read()
        elif file_version(history_path(self.path)) != self._history_version:
            self._compare_with_history()

    def changes_of(self, number: int) -> Changes:
        return self.changes.get(number, NO_CHANGES)

    def unmatched(self) -> list[Correction]:
        """The rows that fit no clip, at the places that they have now."""
        places = {id(row): place for place, row in enumerate(self._table.rows)} if self._unmatched else {}
        return [correction._replace(row=places[id(row)]) for correction, row in self._unmatched]

    def why_read_only(self) -> str | None:
        path = self.path.resolve()
        if self.unreadable:
            return self.unreadable
        if path.suffix.lower() in WORKBOOKS:
            return f"{path} is a workbook, which this page only reads. Save it as CSV and name that with --corrections."
        for place in (path.parent, path, history_path(path)):
            if place.exists() and not is_writable(place):
                return f"{place} is read-only."
        return None

    def save(self, number: int, clip: Row, changes: Mapping[str, str], *, expected: Mapping[str, str]) -> Step:
        """Change some of a clip's cells, if they still hold what the page `expected`."""

        def wishes() -> list[Wish]:
            current = self.changes_of(number)
            for column, value in changes.items():
                if current[column] not in (expected.get(column, ""), value):
                    now = f"to {current[column]!r}" if current[column] else "back"
                    raise Conflict(f"its {column} was changed {now} elsewhere. Save again to replace that.")
            return [(number, clip, changes)]

        return self._save(wishes)

    def save_many(self, numbers: Numbers, changes: Mapping[str, str]) -> Step:
        def wishes() -> Iterator[Wish]:
            for number, clip in zip(numbers.tolist(), self._index.clips(numbers), strict=True):
                yield number, clip, changes

        return self._save(wishes)

    def undo(self, step: Step) -> Undone:
        """Give each cell that a step changed its earlier value, unless it has been changed again."""
        cells = read_cells(self.path, step)
        wishes: dict[int, tuple[int, Row, dict[str, str]]] = {}

        def still_as_saved() -> Iterable[Wish]:
            wishes.clear()
            for place, number, clip in self._index.find([(cell.id, cell.checksum) for cell in cells]):
                cell = cells[place]
                if self.changes_of(number)[cell.column] == cell.after:
                    wishes.setdefault(number, (number, clip, {}))[2][cell.column] = cell.before
            return wishes.values()

        self._save(still_as_saved)
        return Undone(list(wishes), left=len({cell.id for cell in cells}) - len(wishes))

    def restore_overwritten(self) -> None:
        def wishes() -> Iterator[Wish]:
            for (number, column), cell in self.overwritten.items():
                yield number, self._index.clip(number), {column: cell.after}

        self._save(wishes)

    def forget_overwritten(self) -> None:
        accepted = [
            SavedCell(cell.id, cell.checksum, column, cell.after, self.changes_of(number)[column])
            for (number, column), cell in self.overwritten.items()
        ]
        record(self.path, accepted)

    def _save(self, wishes: Callable[[], Iterable[Wish]]) -> Step:
        """`wishes` is asked once the table is ours and up to date. The change is on disk on return."""
        self._check_writable()
        with taking_turns(history_path(self.path)):
            for _ in range(_MOST_ATTEMPTS):
                self._check_writable()
                wished = wishes()
                try:
                    return self._write(wished)
                except ChangedMeanwhile:
                    self._read()
                except BaseException:
                    self._read()  # what is held here may be half changed
                    raise
        raise Conflict(f"another program keeps writing to {self.path}. Try again when it has finished.")

    def _check_writable(self) -> None:
        self.refresh()
        if why := self.why_read_only():
            raise Conflict(why)

    def _write(self, wishes: Iterable[Wish]) -> Step:
        cells: list[SavedCell] = []
        sharing = len(self._sharing)
        self.revision += 1
        edit_rows(self._table, self._noted(wishes, cells))
        self.replaced_version = self.version
        if cells:
            self.version = write_table(self._table, read_at=self.version)
        step = record(self.path, cells)
        self._history_version = file_version(history_path(self.path))
        if self.overwritten:
            self._compare_with_history()
        if len(self._sharing) != sharing:  # the row that was edited no longer corrects the other clips
            self._read()
        return step

    def _noted(self, wishes: Iterable[Wish], cells: list[SavedCell]) -> Iterator[ClipEdit]:
        """The edits of the wishes that change something. Each is entered in `changes` and `cells`."""
        for number, clip, wanted in wishes:
            before = self.changes.get(number, NO_CHANGES)
            after = {**before, **wanted}
            if after == before:
                continue
            for column, value in wanted.items():
                if value != before[column]:
                    cells.append(SavedCell(clip.id, clip.checksum, column, before[column], value))
            self._sharing.discard(number)
            self.changes[number] = after
            yield ClipEdit(clip, self._rows.setdefault(number, []), wanted)
            if after == NO_CHANGES:
                del self.changes[number], self._rows[number]

    def _read(self) -> None:
        self.revision += 1
        self.version = file_version(self.path)
        try:
            self._table, self.unreadable = read_table(self.path), None
        except (DataprepError, OSError) as error:
            self._table, self.unreadable = Table(self.path), str(error)
        rows = self._table.rows
        matches = match(with_anchors_of(self._anchored, self._table.corrections), self._index)
        self.changes = matches.changes()
        self._rows = {number: [rows[one.row] for one in own] for number, own in matches.by_entry.items()}
        self._unmatched = [(correction, rows[correction.row]) for correction in matches.unmatched]
        uses = Counter(one.row for own in matches.by_entry.values() for one in own)
        self._sharing = {number for number, own in matches.by_entry.items() if any(uses[one.row] > 1 for one in own)}
        self._compare_with_history()

    def _compare_with_history(self) -> None:
        self._history_version = file_version(history_path(self.path))
        histories = [] if self.unreadable else read_history(self.path)
        self.overwritten = {}
        for place, number, _ in self._index.find([(cells[-1].id, cells[-1].checksum) for cells in histories]):
            last = histories[place][-1]
            if was_undone(histories[place], self.changes_of(number)[last.column]):
                self.overwritten[number, last.column] = last


def is_writable(path: Path) -> bool:
    """Root may write anywhere, but a dataset without write permission was meant to stay as it is."""
    return os.access(path, os.W_OK) and bool(path.stat().st_mode & 0o222)
