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
    """A JSON file with one record for each epoch. `epoch in history` says whether an epoch has one.

    Args:
        path: The file is read if it exists, and saved on each `add`.

    Example:
        >>> history = training.History("run/history.json")
        >>> history.add(0, {"loss": 2.5})
        >>> 0 in training.History("run/history.json")
        True
    """

    def __init__(self, path: StrPath) -> None:
        self._path = Path(path)
        self._epochs: list[dict[str, Any]] = []
        if self._path.exists():
            try:
                stored = json.loads(self._path.read_bytes())
                version = stored["format_version"]
                self._epochs = stored["epochs"]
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
        """Record a new epoch, and save the file. The values are copied.

        Args:
            epoch: One that has no record yet. A record cannot be changed.
            losses: Numbers, or tensors of one element, by name.
            activations: What `ActivationStats.collect` returned.

        Example:
            >>> history = training.History("run/history.json")
            >>> history.add(0, {"loss": torch.tensor(2.5)}, {"encoder": {"mean": 0.02, "std": 0.87}})
        """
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
        """Return one row for each epoch, with a column for each loss and for each `module/mean` and `module/std`.

        Example:
            >>> history = training.History("run/history.json")
            >>> history.add(0, {"loss": 2.5})
            >>> history.to_pandas()["loss"].tolist()
            [2.5]
        """
        rows = {}
        for record in self._epochs:
            row = {name: float(loss) for name, loss in record["losses"].items()}
            for module, statistics in record["activations"].items():
                for name, value in statistics.items():
                    row[f"{module}/{name}"] = float(value)
            rows[record["epoch"]] = row
        return pd.DataFrame(list(rows.values()), index=pd.Index(list(rows), name="epoch"))


def _numbers(values: Mapping[str, Any]) -> dict[str, float | str]:
    """JSON has no NaN or infinity, so those are kept as strings."""
    numbers: dict[str, float | str] = {}
    for name, value in values.items():
        number = float(value.detach() if hasattr(value, "detach") else value)
        numbers[name] = number if math.isfinite(number) else str(number)
    return numbers
