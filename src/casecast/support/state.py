"""What a fitted object saves of itself, and the checks on reading it back.

Kernels check no index, so every array that reaches one passes through here. A `ValueError` is
reported as a damaged file.
"""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from casecast.support.arrays import Ints

State = dict[str, Any]  # JSON values and NumPy arrays, nested in dicts and lists


def saved_array(
    value: Any, dtype: DTypeLike, *shape: int | None, within: range | None = None
) -> NDArray[Any]:
    """The array, if it has this type and shape (None for any length), and values in the range.

    >>> saved_array(np.array([0, 3]), np.int64, None, within=range(3))
    Traceback (most recent call last):
    ValueError: a saved array holds values outside range(0, 3)
    """
    if not isinstance(value, np.ndarray) or value.dtype != dtype:
        raise ValueError(f"a saved array is not of type {np.dtype(dtype)}")
    if any(size not in (None, found) for size, found in zip(shape, value.shape, strict=True)):
        raise ValueError(f"a saved array is not of shape {shape}")
    if (
        within is not None
        and value.size
        and not within.start <= value.min() <= value.max() < within.stop
    ):
        raise ValueError(f"a saved array holds values outside {within}")
    return value


def saved_weights(value: Any, dtype: DTypeLike, *shape: int | None) -> NDArray[Any]:
    """Learned numbers, which are neither huge nor NaN."""
    return saved_array(value, dtype, *shape, within=range(-(10**6), 10**6))


def saved_offsets(value: Any, dtype: DTypeLike, runs: int | None, total: int) -> Ints:
    """Offsets that cut `total` items into so many runs, in order."""
    offsets = saved_array(value, dtype, None if runs is None else runs + 1, within=range(total + 1))
    if not len(offsets) or offsets[0] or offsets[-1] != total or (offsets[1:] < offsets[:-1]).any():
        raise ValueError("saved offsets do not cover their items")
    return offsets
