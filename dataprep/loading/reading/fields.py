"""The `fields` argument: manifest fields, the columns and arrays of passes, and the corpus's columns in a batch."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dataprep.conditions.rows import EXTRA, SeenNames
from dataprep.dataset.columns import Columns
from dataprep.errors import UsageError, suggestion
from dataprep.loading.collate import LISTED_FIELDS
from dataprep.loading.dataset import AudioDataset

_ALWAYS_THERE = (*LISTED_FIELDS, "sample_rate")


class BatchFields(NamedTuple):
    listed: list[str]
    arrays: Columns
    empty: dict[str, NDArray[Any]]  # what stands for each array where a clip has none
    keys: list[str]  # of all that was asked for, in a batch


def checked_fields(fields: str | Iterable[str], datasets: list[AudioDataset], tensors: Collection[str]) -> BatchFields:
    """What to add to each batch, which has these `tensors` already. A name that no clip has is a mistake."""
    asked = [fields] if isinstance(fields, str) else list(fields)
    names = [name for name in asked if name not in _ALWAYS_THERE]
    arrays = _arrays_among(names, datasets)
    for name in names:
        if name in tensors or name in [f"{array}_lengths" for array in arrays]:
            raise UsageError(
                f'a batch has its own {name!r}. For the corpus\'s column of that name, ask for "{EXTRA}{name}". '
                "A pass's column needs another name."
            )

    seen = SeenNames()
    empty: dict[str, NDArray[Any]] = {}
    rows = ((dataset, dataset._row(position)) for dataset in datasets for position in range(len(dataset)))
    while missing := [name for name in names if name not in (empty if name in arrays else seen)]:
        dataset, row = next(rows, (None, {}))
        if dataset is None:
            choices = [name for name in seen.names() if not name.startswith(EXTRA) and name != missing[0]]
            raise UsageError(
                f"no clip has a field or an extra column {missing[0]!r}. {suggestion(missing[0], choices)}"
            )
        seen.add(row)
        for name in arrays.keys() & dataset._arrays.keys():
            if place := row.get(name):
                empty[name] = np.empty((0, *place["shape"][1:]), place["dtype"])
    kept = [*asked, *(f"{name}_lengths" for name in arrays)]
    return BatchFields([name for name in names if name not in arrays], arrays, empty, kept)


def arrays_of_items(datasets: list[AudioDataset], *, with_timed: bool) -> BatchFields:
    """For a collate_fn, which is given all that a clip has. Speed would shift the arrays with a rate, so they go."""
    columns = {name: column for dataset in datasets for name, column in dataset._arrays.items()}
    names = [name for name, column in columns.items() if with_timed or not column.per_second]
    return BatchFields([], _arrays_among(names, datasets), {}, [])


def _arrays_among(names: list[str], datasets: list[AudioDataset]) -> Columns:
    arrays = {}
    for name in names:
        declared = {dataset._folder: dataset._added[name] for dataset in datasets if name in dataset._added}
        if any(column.is_array for column in declared.values()):
            if len({(column.type, column.per_second) for column in declared.values()}) > 1:
                raise UsageError(
                    f"{name} is not the same kind of array, at the same rate, in {' and '.join(declared)}. "
                    "Prepare them with the same pass."
                )
            arrays[name] = next(iter(declared.values()))
    return arrays
