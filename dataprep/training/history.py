"""Losses and activation statistics, by epoch."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, SupportsFloat

import pandas as pd

from dataprep.errors import DataprepError
from dataprep.files import StrPath, atomic_write

_FORMAT_VERSION = 1


class History:
    """A JSON file with one record for each epoch. It is read if it exists, and saved on each `add`."""

    def __init__(self, path: StrPath) -> None:
        self._path = Path(path)
        self._epochs: list[dict[str, Any]] = []
        if self._path.exists():
            try:
                stored = json.loads(self._path.read_bytes())
                version, self._epochs = stored["format_version"], stored["epochs"]
            except (ValueError, KeyError, TypeError) as error:
                raise DataprepError(f"{path} is not a training history. Choose another file.") from error
            if version > _FORMAT_VERSION:
                raise DataprepError(f"{path} is in format {version}, which is newer than this dataprep. Upgrade it.")

    def __contains__(self, epoch: int) -> bool:
        return any(record["epoch"] == epoch for record in self._epochs)

    def __len__(self) -> int:
        return len(self._epochs)

    def add(
        self,
        epoch: int,
        losses: Mapping[str, SupportsFloat],
        activations: Mapping[str, Mapping[str, float]] | None = None,
    ) -> None:
        """Record a new epoch. The values are copied, and a recorded epoch cannot be changed."""
        if epoch in self:
            raise ValueError(f"{self._path} already has epoch {epoch}. After resuming, check `epoch in history` first.")
        if "epoch" in losses:
            raise ValueError("a loss cannot be named `epoch`. Give it another name.")
        statistics = {name: _numbers(values) for name, values in (activations or {}).items()}
        epochs = [*self._epochs, {"epoch": int(epoch), "losses": _numbers(losses), "activations": statistics}]
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(self._path) as file:
            file.write(json.dumps({"format_version": _FORMAT_VERSION, "epochs": epochs}, indent=1).encode())
        self._epochs = epochs

    def to_pandas(self) -> pd.DataFrame:
        """One row for each epoch, with a column for each loss and for each `module/mean` and `module/std`."""
        rows = {}
        for record in self._epochs:
            statistics = {
                f"{name}/{key}": value
                for name, values in record["activations"].items()
                for key, value in values.items()
            }
            rows[record["epoch"]] = {name: float(value) for name, value in (record["losses"] | statistics).items()}
        return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="epoch"))


def _numbers(values: Mapping[str, Any]) -> dict[str, float | str]:
    """JSON has no NaN or infinity, so those are kept as strings."""
    numbers = {name: float(value.detach() if hasattr(value, "detach") else value) for name, value in values.items()}
    return {name: number if math.isfinite(number) else str(number) for name, number in numbers.items()}
