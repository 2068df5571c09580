"""How long cases take, how many there are at each time, and where the open ones wait."""

from typing import NamedTuple, Self

import numpy as np
import polars as pl

from casecast.eventlog.durations import DAY, SECOND
from casecast.eventlog.events import NO_TIME
from casecast.eventlog.log import EventLog
from casecast.eventlog.prefixes import last_codes, whole_cases
from casecast.eventlog.steps import has_step_under_way
from casecast.eventlog.times import end_of, last_times, start_times, with_times
from casecast.exploration.counts import names
from casecast.exploration.statistics import LifeTable
from casecast.support.arrays import Bools, Floats, Ints, tied

_PERIODS = {"1h": DAY // 24, "1d": DAY, "1w": 7 * DAY, "1mo": 30 * DAY, "1q": 91 * DAY}
_MAX_PERIODS = 120
_FAR_MORE = 0.2  # of a group's cases
_LONG = 0.9  # the quantile of durations that a case should have had time for


class Lifetimes(NamedTuple):
    """Per case of a marked log, in microseconds on the clock of its first event."""

    starts: Ints  # NO_TIME for a case without times
    ends: Ints  # its last event, or the export's time if it is open
    finished: Bools

    @classmethod
    def of(cls, log: EventLog) -> Self:
        log = with_times(log)
        starts, now = start_times(log), end_of(log)
        ends = np.where(log.finished, last_times(log, whole_cases(log)), now)
        shift = np.zeros(len(log), np.int64)
        if log.utc_offsets is not None:
            timed = starts != NO_TIME
            shift[timed] = log.utc_offsets[log.offsets[:-1][timed]].astype(np.int64) * SECOND
        return cls(starts + shift, np.maximum(ends, starts) + shift, log.finished)

    def take(self, some: Bools | None = None) -> "Lifetimes":
        """Only cases with times."""
        some = (self.starts != NO_TIME) & (True if some is None else some)
        return Lifetimes(self.starts[some], self.ends[some], self.finished[some])

    def too_recent(self, group: Ints, count: int) -> Bools:
        """Per group, whether an export of finished cases alone would lack its slow ones."""
        timed = self.take()
        if not len(timed.starts) or not self.finished.all():
            return np.zeros(count, np.bool_)
        long = np.quantile(timed.ends - timed.starts, _LONG, method="lower")
        return more_than_others(self.starts > timed.ends.max() - long, group, count)

    def table(self, some: Bools | None = None, durations: Floats | None = None) -> LifeTable:
        """In seconds."""
        starts, ends, finished = self.take(some)
        return LifeTable.of((ends - starts) / SECOND, finished, durations)


def more_than_others(marked: Bools, group: Ints, count: int) -> Bools:
    """Per group, whether far more of its cases are marked than of the other groups'."""
    total, own = np.bincount(group, None, count), np.bincount(group, marked, count)
    others = (own.sum() - own) / np.maximum(total.sum() - total, 1)
    return (tied(own / total - others) > _FAR_MORE) & (count > 1)


def timeline(lifetimes: Lifetimes) -> pl.DataFrame:
    """Per `period`: `arrivals`, `completions`, and the cases `in_progress` at its end."""
    starts, ends, finished = lifetimes.take()
    periods = pl.Series("period", dtype=pl.Datetime("us"))
    if len(starts):
        span = ends.max() - starts.min()
        every = next((name for name, size in _PERIODS.items() if span <= size * _MAX_PERIODS), "1y")
        limits = pl.Series([starts.min(), ends.max()]).cast(periods.dtype).dt.truncate(every)
        periods = pl.datetime_range(limits[0], limits[1], every, time_unit="us", eager=True)
    edges = periods.to_physical().to_numpy()
    arrivals, completions = (
        np.bincount(edges.searchsorted(times, "right") - 1, minlength=len(edges))
        for times in (starts, ends[finished])
    )
    table = pl.DataFrame({"period": periods, "arrivals": arrivals, "completions": completions})
    return table.with_columns(in_progress=np.cumsum(arrivals - completions))


def waiting(log: EventLog, running: Bools) -> pl.DataFrame:
    """Per last `activity` of the running cases: how many wait there, and for how long so far."""
    log = with_times(log)
    rows = whole_cases(log).take(running & (log.lengths > 0))
    last = pl.Series(last_times(log, rows)).replace(NO_TIME, None)
    cases = pl.DataFrame(
        {
            "code": last_codes(log, rows),
            "under_way": has_step_under_way(log)[rows.case],
            "idle": (end_of(log) - last).clip(0) / SECOND,
        }
    )
    groups = cases.group_by("code", "under_way").agg(
        cases=pl.len().cast(pl.Int64),
        median_seconds=pl.col("idle").median(),
        longest_seconds=pl.col("idle").max(),
    )
    groups = groups.sort("cases", "code", "under_way", descending=[True, False, False])
    return groups.select(names(log, pl.col("code")).alias("activity"), pl.exclude("code"))
