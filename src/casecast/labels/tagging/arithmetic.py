"""Arithmetic that gives the same bits on every CPU, and for a label alone as in any batch.

BLAS adds in an order that depends on the CPU and the shape, and NumPy's `exp`, `log` and `power`
have a kernel for each CPU. Taggers use none of them, only operations that IEEE 754 rounds one way.
"""

from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from casecast.support.arrays import Ints

Reals = NDArray[np.floating[Any]]

EXP_LIMIT = 40
"""`exp` clips its argument to this size, which keeps single precision clear of subnormals."""

_STEPS = 1024
_POWERS = np.cumprod(np.full(EXP_LIMIT * _STEPS, 1.0009770394924165))  # e ** (1 / _STEPS)
# A negative index finds a negative power.
_EXP_TABLE = np.concatenate(([1], _POWERS, 1 / _POWERS[::-1])) / _STEPS
_EXP_TABLES = {np.dtype(dtype): _EXP_TABLE.astype(dtype) for dtype in (np.float32, np.float64)}
_LOG_2, _ROOT_HALF = 0.6931471805599453, 0.7071067811865476
_GRID = 2.0**32


def exp(values: Reals) -> Reals:
    """To about seven digits, from a table and a linear correction."""
    steps = values.clip(-EXP_LIMIT, EXP_LIMIT)
    steps *= _STEPS
    nearest = np.rint(steps)
    steps -= nearest
    steps += _STEPS
    steps *= _EXP_TABLES[values.dtype].take(nearest.astype(np.intp))
    return steps


def log(values: Reals) -> Reals:
    """Of positive values, in fixed point, by the series 2 (z + z³/3 + z⁵/5 + …)."""
    mantissa, exponent = np.frexp(values.astype(np.float64, copy=False))
    z = (mantissa - _ROOT_HALF) / (mantissa + _ROOT_HALF)
    square, series = z * z, np.full_like(z, 2 / 11)
    for power in (9, 7, 5, 3, 1):
        series *= square
        series += 2 / power
    return fixed_point(z * series + (exponent - 0.5) * _LOG_2)


def fixed_point(values: Reals) -> Reals:
    """Rounded to multiples of 2⁻³², whose sums up to two million are exact in any order."""
    return np.rint(values * _GRID) / _GRID


def sum_rows(rows: Reals) -> Reals:
    """From first to last. `np.sum` takes another order if there is only one column."""
    return reduce(np.add, rows)


def sum_groups(rows: Reals, groups: Ints) -> Reals:
    """A row for each group number: the sum of its rows."""
    sums = np.zeros((groups.max() + 1, rows.shape[1]), rows.dtype)
    for group, row in zip(groups.tolist(), rows, strict=True):
        sums[group] += row
    return sums


def softmax(scores: Reals) -> Reals:
    """Log scores as probabilities that sum to one down each column."""
    weights = exp(scores - scores.max(axis=0))
    return weights / sum_rows(weights)
