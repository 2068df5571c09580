"""A column as the leak guard looks at it: when it is filled, and its value after each event."""

from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from casecast.eventlog.attributes import find_column
from casecast.eventlog.durations import DAY, SECOND
from casecast.eventlog.events import NO_TIME
from casecast.eventlog.log import EventLog
from casecast.eventlog.times import filled_times, has_times, start_times
from casecast.features.columns import CATEGORY, DATE, Column
from casecast.features.stages import numbered
from casecast.support.arrays import Bools, Floats, Ints

CHANGING_FRACTION = 0.01  # of cases; fewer changes than this are taken for stray corrections
_CHANGING_CASES = 50  # are enough in any log
QUANTILES = 8
MANY_VALUES = 20
NEARLY_ALL = 0.95
_MIN_CHANGES = 10  # that would be due within a period, if periods did not matter
_COMMON = 0.05  # a number that is this frequent, such as 0, is a bin of its own


class BinnedColumn(NamedTuple):
    """All arrays have a value per event."""

    kind: str
    written: Floats  # on the event's own row; a case attribute is on the first; NaN if blank
    latest: Floats  # the case's last value so far; a date counts from the event, or from the start
    bins: Ints  # of `latest`, in its order; rows that are blank have bins of their own
    is_range: Bools  # whether the bin stands for many numbers
    is_constant: bool  # has one value per case, which shows from the case's first event on
    period: str | None  # such as "month", if it changes only from one to the next

    @classmethod
    def of(cls, log: EventLog, name: str) -> Self:
        """`log` has no empty cases."""
        series, per_case = find_column(log, name)
        column = Column.of(log, name)
        written, _ = column.read(series)
        if per_case:
            own, written = written, np.full(len(log.codes), np.nan)
            written[log.offsets[:-1]] = own
        naive = column.kind == DATE and getattr(series.dtype, "time_zone", None) is None
        if naive and log.utc_offsets is not None:
            written = written - log.utc_offsets  # a date without a zone is on its event's clock
        blank = np.isnan(written)
        known = ~blank
        known[log.offsets[:-1]] = True
        latest = written[np.maximum.accumulate(np.where(known, np.arange(len(known)), 0))]
        is_constant = per_case or not _changes(log, written)
        if column.kind == DATE and has_times(log):
            times = np.repeat(start_times(log), log.lengths) if is_constant else filled_times(log)
            latest = np.where(times == NO_TIME, np.nan, latest - times / 1e6)
        bins, is_range = _bins(latest, column.kind)
        if is_constant:
            return cls(column.kind, written, latest, bins, is_range, True, None)
        bins = bins + blank * (bins.max(initial=0) + 1)
        return cls(column.kind, written, latest, bins, is_range, False, _period(log, written))

    @property
    def is_stamped(self) -> bool:
        """Whether an export copied it from the case onto its rows, so that it has no history."""
        return self.is_constant or self.period is not None

    @property
    def has_one_value(self) -> bool:
        known = self.written[~np.isnan(self.written)]
        return bool((known == known[:1]).all())


def _changes(log: EventLog, written: Floats) -> bool:
    """Whether cases have several values, or record theirs once, at a later step than the first."""
    filled = np.flatnonzero(~np.isnan(written))
    if (ended := np.repeat(log.finished, log.lengths)[filled]).any():
        filled = filled[ended]  # open cases have had less time to change
    if not len(filled):
        return False
    case = log.case_of_events()[filled]
    opens = np.diff(case, prepend=-1) > 0
    differs = ~opens & (np.diff(written[filled], prepend=0) != 0)
    if len(np.unique(case[differs])) > min(CHANGING_FRACTION * opens.sum(), _CHANGING_CASES):
        return True
    later, once = filled[opens] > log.offsets[case[opens]], np.bincount(case)[case[opens]] == 1
    return bool(np.mean(later & once) > 0.5)


def _period(log: EventLog, written: Floats) -> str | None:
    """The period, "month" or "week", if the value changes only from one to the next.

    It does when exports are stacked, and each wrote the value of its own day on all its rows.
    """
    if not has_times(log):
        return None
    times = filled_times(log)
    rows = np.flatnonzero(~np.isnan(written) & (times != NO_TIME))
    pairs = np.diff(log.case_of_events()[rows]) == 0
    changes = (np.diff(written[rows]) != 0)[pairs]
    within_an_hour = np.diff(times[rows])[pairs] < 3_600 * SECOND
    if (changes & within_an_hour).sum() > (1 - NEARLY_ALL) * changes.sum():
        return None
    # Some steps always change a value, and some of those always take long.
    step = numbered((log.codes[rows[:-1]] * len(log.activities) + log.codes[rows[1:]])[pairs])
    due = (np.bincount(step, changes) / np.bincount(step))[step]
    east = 0 if log.utc_offsets is None else log.utc_offsets[rows].astype(np.int64)
    days = (times[rows] + east * SECOND) // DAY
    month = days.astype("datetime64[D]").astype("datetime64[M]")
    day = days - month.astype("datetime64[D]").astype(np.int64)
    months = (("month", month.astype(np.int64) - (day < first)) for first in range(28))
    weeks = (("week", (days + first) // 7) for first in range(7))
    for name, periods in chain(months, weeks):
        within = (np.diff(periods) == 0)[pairs]
        expected = round(due[within].sum(), 6)
        if expected >= _MIN_CHANGES and changes[within].sum() < (1 - NEARLY_ALL) * expected:
            return name
    return None


def _bins(values: Floats, kind: str) -> tuple[Ints, Bools]:
    """0 for no value. Categories come by frequency, and numbers by size."""
    known = ~np.isnan(values)
    bins, is_range = np.zeros(len(values), np.int64), np.zeros(len(values), np.bool_)
    distinct, place, counts = np.unique(values[known], return_inverse=True, return_counts=True)
    if kind != CATEGORY and len(distinct) > MANY_VALUES:
        common = counts >= _COMMON * len(place)
        quantile = (np.cumsum(counts) - counts) * QUANTILES // len(place)
        is_range[known] = ~common[place]
        place = numbered(quantile + 2 * np.cumsum(common) - common)[place]
    bins[known] = place + 1
    return bins, is_range
