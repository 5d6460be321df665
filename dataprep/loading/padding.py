"""Pad the arrays of a pass into a tensor."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from dataprep.errors import UsageError


def padded_arrays(name: str, arrays: Sequence[NDArray[Any]], ids: Sequence[str], least: int = 0) -> dict[str, Any]:
    """`name` with zeros after each array's end along its first axis, and `name_lengths`."""
    arrays = [array if array.ndim else array[None] for array in arrays]
    lengths = [len(array) for array in arrays]
    other_axes = arrays[0].shape[1:]
    dtype = np.result_type(*{array.dtype for array in arrays})
    batch = np.zeros((len(arrays), max(least, *lengths), *other_axes), dtype)
    for padded, array, clip in zip(batch, arrays, ids, strict=True):
        if array.shape[1:] != other_axes:
            raise UsageError(
                f"{name} has the shape {arrays[0].shape} for {ids[0]} and {array.shape} for {clip}, and only the "
                "first axis is padded. Let the pass put the axis that varies first."
            )
        padded[: len(array)] = array
    return {name: torch.from_numpy(batch), f"{name}_lengths": torch.tensor(lengths)}
