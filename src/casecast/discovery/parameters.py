"""Checks on the miners' parameters."""

from numbers import Integral, Real

from casecast.errors import UsageError


def check_fractions(**values: object) -> None:
    for name, value in values.items():
        if not (isinstance(value, Real) and 0 <= float(value) <= 1):
            raise UsageError(f"{name} is {value!r}; give a number from 0 to 1.")


def check_counts(minimum: int, **values: object) -> None:
    for name, value in values.items():
        if not (isinstance(value, Integral) and int(value) >= minimum):
            raise UsageError(f"{name} is {value!r}; give a whole number of at least {minimum}.")
