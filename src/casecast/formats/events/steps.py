"""Each event's times: its end, its start if the file has one, and what a missing end means."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from casecast.errors import InputError
from casecast.eventlog import roles
from casecast.eventlog.durations import DAY
from casecast.eventlog.events import DONE, NO_TIME, UNDATED, UNDER_WAY
from casecast.eventlog.placeholders import PLACEHOLDER_TEXT, placeholders
from casecast.eventlog.timestamps import Times, parse_times
from casecast.support.arrays import Bools, Ints
from casecast.support.text import as_text

_MOST_DISORDER = 0.05  # of steps that end before they start; more, and the column is no start
_YEAR_01 = 11_323 * DAY  # 01/01/0001 is read like 01/01/01


class StepTimes(NamedTuple):
    times: Times  # a step under way has its start here
    starts: Ints | None
    stages: Ints | None  # None if all are done


def start_column(columns: Mapping[str, pl.Series], end: str) -> pl.Series | None:
    """The column that may hold each step's start. Beside a plain time, a date is the case's."""
    names = [name for name in columns if roles.is_start(name) and columns[name].count()]
    if not roles.is_end(end) and end != roles.TIMESTAMP:
        names = [name for name in names if not roles.plain(name).endswith("date")]
    return columns[names[0]] if len(names) == 1 else None


def step_times(times: Times, ends: pl.Series, start: pl.Series | None, cases: Ints) -> StepTimes:
    """`times` are those of `ends`, or those of `start` if no step has ended."""
    instants = times.instants if ends.count() else np.full(len(ends), NO_TIME)
    undated = _are_placeholders(instants, ends)
    if undated.any():
        instants = np.where(undated, NO_TIME, instants)
    stages = np.where(undated, np.int8(UNDATED), np.int8(DONE))
    starts = None if start is None else _starts(start, times, instants, cases)
    offsets = times.offsets
    if starts is not None:
        under_way = (undated | ends.is_null().to_numpy()) & (starts.instants != NO_TIME)
        stages[under_way] = UNDER_WAY
        instants = np.where(under_way, starts.instants, instants)
        if offsets is not None and starts.offsets is not None:
            offsets = np.where(under_way, starts.offsets, offsets)
    return StepTimes(
        times._replace(instants=instants, offsets=offsets),
        None if starts is None else np.minimum(starts.instants, instants),
        stages if stages.any() else None,
    )


def _are_placeholders(instants: Ints, column: pl.Series) -> Bools:
    found = placeholders(instants)
    year_one = (instants >= _YEAR_01) & (instants < _YEAR_01 + DAY)
    if len(unread := np.flatnonzero((instants == NO_TIME) | year_one)):
        text = as_text(column.gather(unread)).cast(pl.String)
        found[unread] = text.str.contains(PLACEHOLDER_TEXT).fill_null(False).to_numpy()
    return found


def _starts(column: pl.Series, times: Times, ends: Ints, cases: Ints) -> Times | None:
    try:
        starts = parse_times(column, like=times.reading)
    except InputError:
        return None
    instants = np.where(placeholders(starts.instants), NO_TIME, starts.instants)
    known = instants != NO_TIME
    both = known & (ends != NO_TIME)
    if not known.any() or (instants > ends)[both].sum() > _MOST_DISORDER * both.sum():
        return None
    # One value for all the steps of each case is the case's own date.
    rows = np.flatnonzero(known & (cases >= 0))
    example = np.zeros(cases.max(initial=0) + 1, np.int64)
    example[cases[rows]] = instants[rows]
    several = np.bincount(cases[rows]).max(initial=0) > 1
    if several and (example[cases[rows]] == instants[rows]).all():
        return None
    return starts._replace(instants=instants)
