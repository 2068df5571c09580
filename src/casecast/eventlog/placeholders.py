"""Dates that systems write where they have none, such as 1900-01-01 and 9999-12-31."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from casecast.eventlog.durations import DAY
from casecast.eventlog.events import NO_TIME
from casecast.eventlog.timestamps import TimeReading, parse_times
from casecast.support.arrays import Bools, Ints

# Those that no calendar holds, or that lie outside the years that are read.
PLACEHOLDER_TEXT = (
    r"^[0 ./:T+Z-]+$|^-1$|^0001-?0?1-?0?1|^0?1[./-]0?1[./-]0001\b|^9999\b|[./-]9999\b"
)


def _days(*dates: str) -> Ints:
    return np.array(dates, "datetime64[us]").astype(np.int64)


_BEFORE, _AFTER = _days("1600-01-01", "2999-01-01")
# The first and last days of the date types of databases, spreadsheets and languages.
_LIMITS = _days(
    *("1601-01-01", "1677-09-21", "1753-01-01", "1800-01-01", "1858-11-17", "1899-12-30"),
    *("1900-01-01", "1901-01-01", "1901-12-13", "1904-01-01", "1960-01-01", "1970-01-01"),
    *("1980-01-01", "2038-01-19", "2079-06-06", "2099-01-01", "2100-01-01", "2200-01-01"),
    "2262-04-11",
)
_ORDINARY = _days("1980-01-03", "2038-01-17").tolist()
_NEAR = 365 * DAY
_YEARS = np.datetime_as_string(np.append(_LIMITS - DAY, _LIMITS).astype("datetime64[us]"), "Y")
_LIMIT_YEAR = f"(?:^|[./ -])(?:{'|'.join(_YEARS)})(?:[0-9]{{4}})?(?:$|[^0-9])"
_CONTEXT = 1000  # values of each column


def placeholders(times: Ints, context: Ints | None = None) -> Bools:
    """Which times stand for none. A limit is a real day if ordinary events lie around it.

    `context` holds the events' times, for a column of other dates. Simulated logs begin in 1970.

    >>> placeholders(_days("1970-01-01", "2024-05-01", "9999-12-31")).tolist()
    [True, False, True]
    >>> placeholders(_days("1970-01-01", "1970-01-09")).tolist()
    [False, False]
    """
    found = _at_limit(times)
    if not found.any():
        return found
    events = times if context is None else context
    ordinary = events[(events != NO_TIME) & ~_at_limit(events)]
    if not len(ordinary):  # then the events lie on such a day
        ordinary = events[(events >= _BEFORE) & (events < _AFTER)]
    for limit in _LIMITS.tolist():
        if (at := found & _on(times, limit)).any() and (abs(ordinary - limit) <= _NEAR).any():
            found &= ~at
    return found


def placeholder_spellings(columns: Sequence[pl.Series]) -> pl.Series:
    """The `placeholders` among texts, each read by itself: it may be spelt unlike the real dates.

    >>> placeholder_spellings([pl.Series(["14.03.2024", "1900-01-01", "12/30/1899"])]).to_list()
    ['1900-01-01', '12/30/1899']
    """

    def read(text: pl.Series) -> Ints:
        orders = ("day-first", "month-first")
        one, other = (parse_times(text, like=TimeReading(o, False, 0)).instants for o in orders)
        return np.where(one == NO_TIME, other, one)

    none = pl.Series(dtype=pl.String)
    odd = pl.concat([none, *(text.filter(text.str.contains(_LIMIT_YEAR)) for text in columns)])
    if odd.is_empty():
        return odd
    context = pl.concat([odd, *(text.head(_CONTEXT) for text in columns)])
    return odd.filter(placeholders(read(odd), read(context)))


def is_placeholder(time: int, context: Ints) -> bool:
    return (
        not _ORDINARY[0] <= time <= _ORDINARY[1] and placeholders(np.array([time]), context).item()
    )


def _at_limit(times: Ints) -> Bools:
    found = ((times < _ORDINARY[0]) | (times > _ORDINARY[1])) & (times != NO_TIME)
    odd = times[found]
    found[found] = np.logical_or.reduce(
        [odd < _BEFORE, odd >= _AFTER, *(_on(odd, limit) for limit in _LIMITS.tolist())]
    )
    return found


def _on(times: Ints, day: int) -> Bools:
    """In any time zone, or on the eve."""
    return (times >= day - 3 * DAY // 2) & (times < day + 3 * DAY // 2)
