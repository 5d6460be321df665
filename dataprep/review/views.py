"""What each of the page's views is told."""

from collections.abc import Iterable
from typing import Annotated, Any

import msgspec
import numpy as np

from dataprep.corrections.table import checksum_of
from dataprep.errors import UsageError
from dataprep.files import printable
from dataprep.review.edits import is_writable
from dataprep.review.entries import Entries, Json
from dataprep.review.index import Mask, Numbers
from dataprep.review.limits import Bound
from dataprep.review.search import Query
from dataprep.review.selection import fingerprint
from dataprep.review.texts import searchable
from dataprep.review.workspace import Workspace
from dataprep.wording import count, length

_PAGE_ENTRIES = 100
_PAGE_SPEAKERS = 50
_MOST_BYTES = 2_000_000  # on each side of a window, since a clip may hold a whole book
_MOST_CHOICES = 1000
_MOST_NAMED = 20

Count = Annotated[int, msgspec.Meta(ge=0)]


class Page(Query, frozen=True):
    start: Count = 0


class Window(Query, frozen=True):
    """Some results on each side of an entry, or else the first ones. An entry without audio goes by its number."""

    id: str = ""
    checksum: str = ""
    number: Count | None = None
    before: Count = 0
    after: Count = _PAGE_ENTRIES


class Limit(msgspec.Struct, forbid_unknown_fields=True):
    column: str
    bound: Bound
    value: float | None = None


class SpeakerSearch(msgspec.Struct, forbid_unknown_fields=True):
    search: str = ""
    most: Count = _PAGE_SPEAKERS


def overview(workspace: Workspace) -> Json:
    declared, measures = workspace.index.declared, workspace.finder.measures
    return {
        "name": printable(workspace.out.name),
        "size": workspace.outlook.size(),
        "choices": {name: values[:_MOST_CHOICES] for name, values in workspace.outlook.choices().items()},
        "measures": measures,
        "columns": [
            {
                "name": name,
                "unit": declared[name].unit,
                "sort": workspace.finder.sort_by(name),
                "worst": declared[name].worst,
            }
            for name in measures
        ],
        "limits": workspace.applied.pipeline.select.limits(),
    }


def state(workspace: Workspace) -> Json:
    edits = workspace.edits
    unmatched = edits.unmatched()
    pending = int(workspace.outlook.is_pending.sum())
    # A row that fits no clip may fit one of a file that is new in DATA.
    has_changes = pending > 0 or checksum_of(unmatched) != workspace.applied.unmatched_checksum
    undone = sorted({cell.id for cell in edits.overwritten.values()})
    return {
        "dataset_version": str(workspace.version),
        "table_version": str(edits.version),
        "table": printable(edits.path.name),
        "read_only": printable(edits.why_read_only() or ""),
        "has_changes": has_changes and not edits.unreadable,
        "can_apply": is_writable(workspace.out),
        "pending": pending,
        "unmatched": {"count": len(unmatched), "names": [row.describe() for row in unmatched[:_MOST_NAMED]]},
        "undone": {"count": len(undone), "names": undone[:_MOST_NAMED]},
    }


def page(workspace: Workspace, asked: Page) -> Json:
    numbers = workspace.finder.find(asked, workspace.outlook)
    shown = numbers[asked.start : asked.start + _PAGE_ENTRIES].tolist()
    return {
        "total": len(numbers),
        "has_more": asked.start + len(shown) < len(numbers),
        "entries": list(map(workspace.entries.listed, shown)),
    }


def window(workspace: Workspace, asked: Window) -> Json:
    """Each entry has all its details, so that the page never waits between two clips."""
    entries = workspace.entries
    number = _number_of(workspace, asked)
    if number is None:
        later = workspace.finder.find(asked, workspace.outlook)
        earlier, total = later[:0], len(later)
    else:
        earlier, later, total = workspace.finder.find_around(number, asked, workspace.outlook)
    before = _encoded(entries, earlier[::-1][: asked.before].tolist())[::-1]
    after = _encoded(entries, later[: asked.after].tolist())
    return {
        "total": total,
        "earlier": len(earlier) - len(before),
        "later": len(later) - len(after),
        "entries": [*before, *_encoded(entries, [] if number is None else [number]), *after],
    }


def selection(workspace: Workspace, numbers: Numbers) -> Json:
    """What the user confirms."""
    outlook = workspace.outlook
    return {
        "clips": len(numbers),
        "length": length(outlook.seconds_of(numbers)),
        "kept": int(outlook.is_kept[numbers].sum()),
        "fingerprint": fingerprint(numbers, str(workspace.version)),
    }


def histogram(workspace: Workspace, asked: Limit) -> Json:
    check_limit(workspace, asked)
    return workspace.limits.histogram(asked.column, asked.bound, workspace.outlook)._asdict()


def cut(workspace: Workspace, asked: Limit) -> Json:
    check_limit(workspace, asked)
    if asked.value is None:
        raise UsageError("give the limit's value.")
    outlook, select = workspace.outlook, workspace.applied.pipeline.select
    found = workspace.limits.cut(asked.column, asked.bound, asked.value, outlook)

    def side(clips: Mask, nearest: Numbers) -> Json:
        seconds = outlook.seconds_of(clips)
        samples = list(map(workspace.entries.listed, nearest.tolist()))
        return {"clips": int(clips.sum()), "seconds": seconds, "length": length(seconds), "nearest": samples}

    return {
        "kept": side(found.is_kept, found.nearest_kept),
        "left_out": side(found.is_left_out, found.nearest_left_out),
        # These see all the clips that pass the limits, so what they leave out is known only after a run.
        "later_steps": [*select.hour_limits(), *(["drop_duplicates"] if select.drop_duplicates else [])],
    }


def check_limit(workspace: Workspace, limit: Limit) -> None:
    if limit.column not in workspace.finder.measures:
        raise UsageError(f"this dataset has no measurement {limit.column}. Choose another.")
    if limit.value is not None and not np.isfinite(limit.value):
        raise UsageError(f"a limit cannot be {limit.value}. Give a number.")


def speakers(workspace: Workspace, asked: SpeakerSearch) -> Json:
    everyone = workspace.speakers.all(workspace.outlook)
    words = searchable(asked.search).split()
    found = [speaker for speaker in everyone if all(word in searchable(speaker.name) for word in words)]
    likest = workspace.speakers.likest(found[: asked.most], everyone)
    listed = workspace.entries.listed
    shown: list[dict[str, Any]] = [
        {
            "name": speaker.name,
            "kept": speaker.kept,
            "size": f"{length(speaker.seconds)} in {count(speaker.kept, 'clip')}",
            "share": speaker.seconds / (everyone[0].seconds or 1),
            "samples": list(map(listed, workspace.speakers.samples(speaker))),
            "likest": [
                {"name": other.name, "cosine": cosine, "sample": listed(workspace.speakers.samples(other)[0])}
                for other, cosine in likest.get(speaker.name, [])
            ],
        }
        for speaker in found[: asked.most]
    ]
    return {"total": len(found), "speakers": shown}


def _number_of(workspace: Workspace, asked: Window) -> int | None:
    index = workspace.index
    if asked.checksum:
        return next((number for _, number, _ in index.find([(asked.id, asked.checksum)])), None)
    if asked.number is None or asked.number >= len(index):
        return None
    clip, rejection = index.entry(asked.number)
    return asked.number if clip is None and rejection is not None and rejection.id == asked.id else None


def _encoded(entries: Entries, numbers: Iterable[int]) -> list[msgspec.Raw]:
    encoded: list[msgspec.Raw] = []
    size = 0
    for number in numbers:
        encoded.append(msgspec.Raw(msgspec.json.encode(entries.detailed(number))))
        size += len(encoded[-1])
        if size > _MOST_BYTES:
            break
    return encoded
