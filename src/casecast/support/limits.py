"""How large an input may be. Past one of these, reading stops with a `LimitError`."""

from numbers import Integral, Real

from casecast.errors import LimitError, UsageError

MAX_FILE_BYTES = 16 * 2**30  # after decompression
MAX_COMPRESSION_RATIO = 300  # public logs reach about 60
RATIO_CHECKED_FROM_BYTES = 64 * 2**20
MAX_RECORD_BYTES = 16 * 2**20  # one table row, XML tag or XML comment
MAX_NESTING = 100  # XML elements inside each other
MAX_ENTITY_LENGTH = 100  # characters that a declared XML entity stands for
MAX_FILES = 10_000  # of one log, other than Parquet
MAX_EVENTS = 100_000_000
MAX_TRACE_LENGTH = 1_000_000
MAX_ACTIVITIES = 10_000
MAX_COLUMNS = 5_000  # table columns, or distinct XES attribute keys
MAX_CELLS = 1_000_000_000  # rows times columns, empty cells included
MAX_SHEET_CELLS = 50_000_000  # the rectangle around a worksheet's filled cells


def check_limit(amount: int, limit: int, subject: object, unit: str, remedy: str) -> None:
    """Refuse an amount above its limit.

    >>> check_limit(3, 2, "a.csv", "rows", "split it")
    Traceback (most recent call last):
    casecast.errors.LimitError: a.csv is past the limit of 2 rows; split it.
    """
    if amount > limit:
        raise LimitError(f"{subject} is past the limit of {limit:,} {unit}; {remedy}.")


def whole_number(value: object, keyword: str, least: int, most: int | None = None) -> int:
    """An option's value as a plain int, which NumPy's integers are not."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if least <= number <= (number if most is None else most):
            return number
    allowed = f"{least} or more" if most is None else f"{least} to {most:,}"
    raise UsageError(f"`{keyword}` is {value}; give a whole number, {allowed}.")


def check_rates(**values: object) -> None:
    for name, value in values.items():
        if not (isinstance(value, Real) and 0 < float(value) <= 1):
            raise UsageError(f"`{name}` is {value!r}; give a number above 0 and up to 1.")
