"""Check, before any work, each name of a column that the pipeline gives or uses."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain

import msgspec

from dataprep.conditions import as_number, check_names
from dataprep.corpus.records import Earlier, Recording
from dataprep.dataset.columns import OF_EVERY_CLIP, OF_OLDER_FORMATS, Columns
from dataprep.dataset.manifest import FIELDS, NUMBER_FIELDS
from dataprep.errors import UsageError, suggestion
from dataprep.passes.sequence import columns_not_made
from dataprep.settings.keys import SETTINGS
from dataprep.settings.schema import Pipeline
from dataprep.spill.records import RecordFile, decode_block
from dataprep.stages.overview import Declaration

TAKEN = FIELDS | {"audio", "columns", "lengths", "hours", "hours_per_speaker"}


@dataclass
class _Brought:
    """What the clips have from DATA."""

    own: dict[str, str] = field(default_factory=dict)  # the corpus's own columns, each with a clip that has it
    numbers: set[str] = field(default_factory=set)  # those in which some value is a number
    measured: set[str] = field(default_factory=set)  # in a dataset that is merged


class _ClipColumns(msgspec.Struct, gc=False):
    id: str = ""
    extra: dict[str, str] | None = None


class _RecordingColumns(msgspec.Struct, gc=False, array_like=True):
    """The parts of a `Recording` that are needed here, which are much quicker to read."""

    file: msgspec.Raw
    channel: int | None
    clips: list[_ClipColumns]
    earlier: Earlier | None = None


def check_declarations(passes: list[Declaration]) -> None:
    owners = dict.fromkeys(TAKEN, "dataprep itself")
    for declared in passes:
        for name in declared.columns:
            if name in owners:
                raise UsageError(
                    f"the pass {declared.use} cannot have a column {name}: {owners[name]} uses that name for every "
                    "clip. Rename the column."
                )
            owners[name] = f"the pass {declared.use}"


def check_names_in_use(
    pipeline: Pipeline, passes: list[Declaration], columns: Columns, recordings: RecordFile[Recording]
) -> None:
    """`columns` are all that passes have added, here or in a dataset that is merged."""
    condition = pipeline.select.condition()
    limited = {f"select.{key}": key[4:] for key in pipeline.select.limits() if key[4:] not in OF_EVERY_CLIP}
    not_made = columns_not_made(pipeline)
    if not (condition or passes or pipeline.select.other_limits or not_made.keys() & limited.values()):
        return  # which spares going through the corpus
    brought = _gather(recordings)
    known = {*FIELDS, *columns, *_both_ways(brought.own)}
    uses = [*limited.items(), *(("select.where", name) for name in (condition.names if condition else ()))]
    uses += [(f"the pass {declared.use}", name) for declared in passes for name in declared.needs]
    for user, name in uses:
        if name in not_made and not any(name in names for names in (columns, brought.measured, brought.own)):
            raise UsageError(f"{user} needs {name}, which no clip has. {not_made[name]}")
    _check_passes(passes, known.union(*(declared.columns for declared in passes)), brought)
    numbers = {*NUMBER_FIELDS, *(name for name, column in columns.items() if column.is_number)}
    numbers.update(name for name in _both_ways(brought.numbers) if name not in FIELDS and name not in columns)
    for key, name in limited.items():
        _check_limit(key, name, known, numbers)
    if condition:
        check_names(condition, known)
        if arrays := [name for name in condition.names if name in columns and columns[name].is_array]:
            raise UsageError(f"select.where cannot test {arrays[0]}, an array. Let its pass give a number as well.")


def _gather(recordings: RecordFile[Recording]) -> _Brought:
    brought = _Brought()
    for recording in chain.from_iterable(decode_block(block, _RecordingColumns) for block in recordings.blocks()):
        if earlier := recording.earlier:
            brought.measured.update(name for name in OF_OLDER_FORMATS if earlier.row.has(name))
        for clip in recording.clips:
            for name, value in (clip.extra or {}).items():
                brought.own.setdefault(name, clip.id)
                if name not in brought.numbers and as_number(value) is not None:
                    brought.numbers.add(name)
    return brought


def _both_ways(names: Iterable[str]) -> Iterator[str]:
    for name in names:
        yield from (name, f"extra.{name}")


def _check_passes(passes: list[Declaration], known: set[str], brought: _Brought) -> None:
    later = {name: declared.use for declared in passes for name in declared.columns}
    for declared in passes:
        for name in declared.needs:
            if name in later:
                raise UsageError(f"the pass {declared.use} needs {name}, so {later[name]} must come before it.")
            if name not in known:
                choices = (other for other in known if not other.startswith("extra."))
                raise UsageError(
                    f"the pass {declared.use} needs {name}, which no clip has. {suggestion(name, choices)}"
                )
        for name in declared.columns:
            del later[name]
            if name in brought.own:
                raise UsageError(
                    f"the pass {declared.use} cannot have a column {name}: the corpus has its own, as in the clip "
                    f"{brought.own[name]}. Rename one of the two."
                )


def _check_limit(key: str, name: str, known: set[str], numbers: set[str]) -> None:
    if name in numbers:
        return
    if name in known:
        raise UsageError(f"{key} needs numbers, and {name} holds none. Test it with select.where instead.")
    bound = key.removesuffix(name)
    keys = {bound + other for other in numbers if not other.startswith("extra.")}
    keys |= {setting for setting in SETTINGS if setting.startswith(bound)}
    raise UsageError(f"there is no setting {key}, since no clip has a column {name}. {suggestion(key, keys)}")
