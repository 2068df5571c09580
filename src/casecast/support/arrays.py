"""Array types, and helpers for ragged data stored as one array with offsets."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.signedinteger[Any]]
Floats = NDArray[np.float64]
Float32Array = NDArray[np.float32]
Bools = NDArray[np.bool_]


def offsets_of(lengths: ArrayLike) -> Ints:
    """Where each run starts when runs of these lengths are laid end to end, and the total.

    >>> offsets_of([2, 0, 3]).tolist()
    [0, 2, 2, 5]
    """
    return np.concatenate(([0], np.cumsum(lengths, dtype=np.int64)))


def ranges(starts: Ints | int, lengths: Ints) -> Ints:
    """Concatenate `range(start, start + length)` for every pair.

    >>> ranges(np.array([5, 0]), np.array([2, 3])).tolist()
    [5, 6, 0, 1, 2]
    """
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)


def expit(log_odds: Floats) -> Floats:
    """As in SciPy, whose import would add a quarter to the time of a forecast."""
    return np.exp(-np.logaddexp(0, -log_odds))


def tied(values: ArrayLike) -> Floats:
    """Scores or probabilities without their last bits, to compare: equals then really tie.

    >>> tied([0.3, 0.1 + 0.2]).argmax().item()
    0
    """
    return np.asarray(values, np.float64).round(10)
