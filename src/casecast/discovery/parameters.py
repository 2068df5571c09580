"""Checks on the miners' parameters."""

from collections.abc import Collection
from math import inf
from numbers import Real

from casecast.errors import UsageError
from casecast.support.limits import whole_number

# Taken off a threshold, so that a count exactly at it is treated alike however a product rounds.
ROUNDING = 1e-12


def check_fractions(**values: object) -> None:
    for name, value in values.items():
        if not (isinstance(value, Real) and 0 <= float(value) <= 1):
            raise UsageError(f"`{name}` is {value!r}; give a number from 0 to 1.")


def check_counts(minimum: int, **values: object) -> None:
    for name, value in values.items():
        whole_number(value, name, minimum)


def check_weights(count: int, *, weights: object) -> None:
    if not (
        isinstance(weights, Collection)
        and len(weights) == count
        and all(isinstance(weight, Real) and float(weight) >= 0 for weight in weights)
        and 0 < sum(weights) < inf
    ):
        raise UsageError(f"`weights` is {weights!r}; give {count} numbers from 0 up, not all 0.")
