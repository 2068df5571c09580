"""Columns that an export computes from its own rows: counters, and copies of what came later."""

import numpy as np
import polars as pl

from casecast.eventlog.attributes import find_column
from casecast.eventlog.log import EventLog
from casecast.eventlog.times import has_times
from casecast.features.binned_column import MANY_VALUES, NEARLY_ALL, BinnedColumn
from casecast.features.columns import CATEGORY, NUMBER
from casecast.features.stages import Ages
from casecast.support.arrays import Floats, Ints
from casecast.support.text import as_text


def is_identifier(log: EventLog, column: BinnedColumn) -> bool:
    return column.kind == CATEGORY and _are_distinct(column.written[_own_rows(log, column)])


def is_counter(log: EventLog, column: BinnedColumn) -> bool:
    """Whether it numbers the events of a case, or all events or cases by time or by row."""
    rows = _own_rows(log, column)
    values = column.written[rows]
    if column.kind != NUMBER or (values % 1).any():
        return False
    steps = np.diff(values)[np.diff(log.case_of_events()[rows]) == 0]
    # A count of reminders rises as well, but not on every row. Reading may have skipped rows.
    everywhere = len(steps) and len(rows) > NEARLY_ALL * len(log.codes)
    if everywhere and abs(np.mean(np.sign(steps))) > NEARLY_ALL and np.median(abs(steps)) <= 3:
        return True
    orders = [rows] if log.times is None else [rows, log.times[rows]]
    return _are_distinct(values) and any(
        abs(rank_correlation(values, order)) > NEARLY_ALL for order in orders
    )


def marks_last_rows(log: EventLog, name: str, column: BinnedColumn) -> bool:
    """Whether it flags each case's last row, or has a filler there and else copies the next row.

    Where all cases end alike that gains nothing, but tomorrow it would mark every open case.
    """
    ended = np.repeat(log.finished, log.lengths)
    ends = np.diff(log.case_of_events(), append=-1) != 0
    is_last, earlier = ends & ended, ~ends
    if column.is_constant or not (is_last.any() and (earlier & ended).any()):
        return False
    values = np.nan_to_num(column.written, nan=-np.inf)
    marked = values == np.quantile(values[is_last], 0.5, method="lower")
    if min(marked[is_last].mean(), 1 - marked[earlier & ended].mean()) < NEARLY_ALL:
        return False
    if len(np.unique(values)) == 2:
        return True
    own = as_text(find_column(log, name)[0]).cast(pl.String)
    others = [pl.Series(log.activities).gather(log.codes), *log.event_attributes.drop(name)]
    return any(
        own.eq_missing(as_text(other).cast(pl.String).shift(-1)).to_numpy()[earlier].mean()
        > NEARLY_ALL
        for other in others
    )


def follows_the_age(log: EventLog, column: BinnedColumn, age: Ages) -> bool:
    """Whether it says how long a case took and, in an open case, how long it has taken so far.

    A priority may tell the time taken just as well, but a slow case has it from its first day.
    """
    timed = ~np.isnan(age.last)
    done, running = (np.flatnonzero(timed & cases) for cases in (log.finished, ~log.finished))
    if not (column.is_constant and has_times(log) and len(done) > 1 and len(running)):
        return False
    done = done[np.argsort(age.last[done], kind="stable")]
    took, bins = age.last[done], column.bins[log.offsets[1:] - 1]
    by_chance = 1 - ((np.bincount(bins[done]) / len(done)) ** 2).sum()
    if np.mean(np.diff(bins[done]) != 0) >= round((1 - NEARLY_ALL) * by_chance, 9):
        return False
    nearest = done[((took[1:] + took[:-1]) / 2).searchsorted(age.last[running])]
    return bool(np.mean(bins[nearest] == bins[running]) > NEARLY_ALL)


def rank_correlation(one: Ints | Floats, other: Ints | Floats) -> float:
    pairs = pl.DataFrame({"one": one, "other": other}, nan_to_null=True).drop_nulls()
    found = pairs.select(pl.corr("one", "other", method="spearman").fill_nan(0)).item()
    return round(found or 0.0, 6)


def _own_rows(log: EventLog, column: BinnedColumn) -> Ints:
    """The filled rows, without those that only repeat a case's value."""
    filled = np.flatnonzero(~np.isnan(column.written))
    is_first = np.diff(log.case_of_events()[filled], prepend=-1) > 0
    return filled[is_first] if column.is_constant else filled


def _are_distinct(values: Floats) -> bool:
    return len(np.unique(values)) > max(0.9 * len(values), MANY_VALUES)
