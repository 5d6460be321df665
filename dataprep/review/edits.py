"""The corrections as the page sees them: matched to the index, and changed one clip at a time."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import chain
from pathlib import Path

from dataprep.corrections.matching import Matcher, is_exact, merged, named_file, with_anchors_of
from dataprep.corrections.saving import ChangedMeanwhile, file_version, rows_after_change, write_table
from dataprep.corrections.table import WORKBOOKS, Correction, Table, read_table
from dataprep.dataset.manifest import Row
from dataprep.errors import DataprepError
from dataprep.files import taking_turns
from dataprep.plan.anchors import anchored
from dataprep.review.history import SavedCell, history_path, read_history, record, was_undone
from dataprep.review.index import ReviewIndex

_MOST_ATTEMPTS = 5


class Conflict(DataprepError):
    """What the page showed is no longer true, so its change was not saved."""


class Edits:
    """The table may be changed by other tabs, servers and programs, so call `refresh` before reading from this."""

    def __init__(self, path: Path, index: ReviewIndex, out: Path) -> None:
        self.table = Table(path)
        self.unmatched: list[Correction] = []
        self._by_clip: dict[tuple[str, str], list[Correction]] = {}  # by id and source
        self.changes: dict[int, dict[str, str]] = {}  # by entry number: its action, text and speaker
        self.unreadable: str | None = None  # why the table cannot be read
        self._index = index
        self._out = out
        self._anchored: list[Correction] | None = None  # the rows at the first reading; later ones mean what they name
        self._read_at = file_version(path)
        # Every save matches the table afresh, and would otherwise read each corrected clip's row again.
        self.entry = cache(index.entry)
        self._numbers_with_id = cache(index.numbers_with_id)
        self._read()

    def refresh(self) -> None:
        if (version := file_version(self.table.path)) != self._read_at:
            self._read_at = version
            self._read()

    def changes_of(self, clip: Row) -> dict[str, str]:
        return merged(self._by_clip.get((clip.id, clip.source), []))

    def find_clip(self, id: str, checksum: str) -> tuple[int, Row] | None:
        """The checksum makes sure that the id still means the audio that the user heard."""
        for number in self._numbers_with_id(id):
            clip = self._clip(number)
            if (clip.id, clip.checksum) == (id, checksum):
                return number, clip
        return None

    def why_read_only(self) -> str | None:
        path = self.table.path.resolve()
        if self.unreadable:
            return self.unreadable
        if path.suffix.lower() in WORKBOOKS:
            return f"{path} is a workbook, which this page only reads. Save it as CSV and name that with --corrections."
        for place in (path.parent, path, history_path(path)):
            if place.exists() and not is_writable(place):
                return f"{place} is read-only."
        return None

    def save(self, clip: Row, changes: Mapping[str, str], *, expected: Mapping[str, str]) -> None:
        """Change some of a clip's cells, if they still hold what the page `expected`. It is on disk on return."""
        self._check_writable()
        with taking_turns(history_path(self.table.path)):
            for _ in range(_MOST_ATTEMPTS):
                try:
                    self._save_once(clip, changes, expected)
                    return
                except ChangedMeanwhile:
                    continue
        raise Conflict(f"another program keeps writing to {self.table.path}. Try again when it has finished.")

    def undone_elsewhere(self) -> list[tuple[Row, SavedCell]]:
        """Changes that were saved from the page, and that another program has since written over."""
        if self.unreadable:
            return []
        undone = []
        for changes in read_history(self.table.path):
            last = changes[-1]
            if found := self.find_clip(last.id, last.checksum):
                _, clip = found
                if was_undone(changes, self.changes_of(clip)[last.column]):
                    undone.append((clip, last))
        return undone

    def settle_undone(self, *, restore: bool) -> None:
        """Put those changes back, or accept that they are gone."""
        for clip, cell in self.undone_elsewhere():
            current = self.changes_of(clip)[cell.column]
            if restore:
                self.save(clip, {cell.column: cell.after}, expected={cell.column: current})
            else:
                record(self.table.path, [SavedCell(cell.id, cell.checksum, cell.column, cell.after, current)])

    def _check_writable(self) -> None:
        self.refresh()
        if why := self.why_read_only():
            raise Conflict(why)

    def _save_once(self, clip: Row, changes: Mapping[str, str], expected: Mapping[str, str]) -> None:
        self._check_writable()
        current = self.changes_of(clip)
        for column, value in changes.items():
            if current[column] not in (expected.get(column, ""), value):
                now = f"to {current[column]!r}" if current[column] else "back"
                raise Conflict(f"its {column} was changed {now} elsewhere. Save again to replace that.")
        rows = rows_after_change(self.table, clip, self._by_clip.get((clip.id, clip.source), []), changes)
        write_table(self.table, rows, read_at=self._read_at)
        cells = [SavedCell(clip.id, clip.checksum, column, current[column], value) for column, value in changes.items()]
        record(self.table.path, cells)
        self.refresh()

    def _read(self) -> None:
        try:
            self.table = read_table(self.table.path)
            if self._anchored is None:
                self._anchored = anchored(self.table.corrections, self._out)
            self.table.corrections = with_anchors_of(self._anchored, self.table.corrections)
            self.unreadable = None
        except (DataprepError, OSError) as error:
            self.table = Table(self.table.path)
            self.unreadable = str(error)
        self._match(self.table.corrections)

    def _match(self, corrections: list[Correction]) -> None:
        """Match as a run does, one recording at a time."""
        by_recording: dict[str, dict[int, Row]] = defaultdict(dict)
        for number, clip in self._candidates(corrections):
            by_recording[clip.source][number] = clip
        matcher = Matcher(corrections)
        self._by_clip, self.changes = {}, {}
        for clips in by_recording.values():
            numbers = list(clips)
            for place, rows in matcher.match(clips.values()).items():
                clip = clips[numbers[place]]
                self._by_clip[clip.id, clip.source] = rows
                self.changes[numbers[place]] = merged(rows)
        matched = set(chain.from_iterable(self._by_clip.values()))
        self.unmatched = [correction for correction in corrections if correction not in matched]

    def _candidates(self, corrections: list[Correction]) -> Iterator[tuple[int, Row]]:
        """The clips that have a correction's id or, where none of those fits exactly, come from its file."""
        files = set()
        for correction in corrections:
            id = (correction.anchor or correction).id
            clips = [(number, self._clip(number)) for number in self._numbers_with_id(id)]
            yield from clips
            if not any(is_exact(correction, clip) for _, clip in clips):
                files.add(named_file(correction))
        for number in self._index.numbers_from_files(files):
            yield number, self._clip(number)

    def _clip(self, number: int) -> Row:
        clip = self.entry(number).clip
        assert clip is not None  # the index finds only entries that have audio
        return clip


def is_writable(path: Path) -> bool:
    """Root may write anywhere, but a dataset without write permission was meant to stay as it is."""
    return os.access(path, os.W_OK) and bool(path.stat().st_mode & 0o222)
