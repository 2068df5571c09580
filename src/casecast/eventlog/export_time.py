"""When a log was exported: at its last event, unless a few lie far beyond the rest.

Those are planned or mistyped. They are told by a sudden and lasting stop of the daily events, so a
log that thins out slowly keeps its tail.
"""

from typing import NamedTuple, Self

import numpy as np

from casecast.eventlog.durations import DAY
from casecast.eventlog.events import NO_TIME, Events, ExportTime
from casecast.support.arrays import Ints, offsets_of

_FEW, _FEW_FRACTION = 5, 0.01  # so many later events may be ignored without asking
_MOST_FRACTION = 0.05  # more than this are a second period of the log
_RECENT_DAYS, _RECENT_EVENTS = 10, 30  # the least that shows the rate before a stop
_ALIVE = 0.2  # of the usual rate
_STOPPED = 0.05  # of the recent rate
_QUIET_DAYS, _QUIET_GAPS = 5, 3  # a stop outlasts these days, and so many of the recent gaps
_WEEKEND_DAYS, _HOLIDAY_DAYS = 7, 31
_AGE_DAYS = 5 * 365  # a gap this long is no pause, however small the log


class Days(NamedTuple):
    """The days that have events. Those of a log's partitions add up to the whole log's."""

    last: Ints  # each day's last timestamp, in order
    events: Ints
    arrivals: Ints  # cases that begin on it

    @classmethod
    def of(cls, log: Events) -> Self:
        assert log.times is not None
        first = np.zeros(len(log.times), np.bool_)
        first[log.first_events()] = True
        known = slice(None) if log.times.min(initial=0) != NO_TIME else log.times != NO_TIME
        return cls.summed(log.times[known], None, first[known])

    @classmethod
    def summed(cls, times: Ints, events: Ints | None, arrivals: np.ndarray) -> Self:
        day = times // DAY
        day -= day.min(initial=np.iinfo(np.int64).max)
        counts = np.bincount(day, events).astype(np.int64)
        last = np.full(len(counts), NO_TIME)
        np.maximum.at(last, day, times)
        some = np.flatnonzero(arrivals)
        begun = np.bincount(day[some], arrivals[some], len(counts)).astype(np.int64)
        return cls(last[counts > 0], counts[counts > 0], begun[counts > 0])


def export_time(days: Days) -> ExportTime | None:
    """The last timestamp before the events stop, or None if there are no times.

    >>> noons = np.array([*range(40), 300]) * DAY + DAY // 2
    >>> export = export_time(Days.summed(noons, np.array([20] * 40 + [1]), np.zeros(41)))
    >>> export.time / DAY, export.later, export.is_clear
    (39.5, 1, True)
    """
    if not len(days.last):
        return None
    day, total = days.last // DAY, offsets_of(days.events)
    later = total[-1] - total[1:]
    for cut in np.flatnonzero(later[:-1] <= max(_FEW, _MOST_FRACTION * total[-1])).tolist():
        if (found := _stop(day, total, days.arrivals, cut)) is None:
            continue
        cut, rate, is_remote = found
        count, gap = int(later[cut]), day[cut + 1] - day[cut]
        resumes = count >= _FEW and count >= _ALIVE * rate * (len(day) - cut - 1)
        arrivals = days.arrivals[cut + 1 :].sum()
        if (resumes and gap <= _HOLIDAY_DAYS) or (
            arrivals and (gap <= _WEEKEND_DAYS or _ran_out(day, days.arrivals, cut))
        ):
            continue
        may_be_real = (resumes or arrivals > 0) and not (is_remote and arrivals <= 1)
        is_clear = count <= max(_FEW, _FEW_FRACTION * total[-1]) and not may_be_real
        return ExportTime(int(days.last[cut]), count, bool(is_clear))
    return ExportTime(int(days.last[-1]))


def _ran_out(day: Ints, arrivals: Ints, cut: int) -> bool:
    """Whether cases stopped arriving before their events did. An export would cut both at once."""
    begun = day[np.flatnonzero(arrivals[: cut + 1])]
    return len(begun) > 1 and day[cut] - begun[-1] > np.diff(begun[-_RECENT_DAYS:]).max()


def _stop(day: Ints, total: Ints, arrivals: Ints, cut: int) -> tuple[int, float, bool] | None:
    """If events stop after this day: the last live day, the rate before, and if the gap is huge."""
    earlier, gap, span = total[cut + 1], day[cut + 1] - day[cut], day[cut] - day[0] + 1
    enough = earlier >= _RECENT_EVENTS
    first = min(cut + 1 - _RECENT_DAYS, total.searchsorted(earlier - _RECENT_EVENTS, "right") - 1)
    first = max(first, 0)
    rate = (earlier - total[first]) / (day[cut] - day[first] + 1)
    if gap > max(span, _HOLIDAY_DAYS if enough else _AGE_DAYS) and 2 * earlier > total[-1]:
        return cut, rate, True
    left = day[-1] - day[cut]
    if not (enough and rate >= _ALIVE * earlier / span and rate * left >= _RECENT_EVENTS):
        return None
    usual_gap = np.diff(day[max(first - 2 * _RECENT_DAYS, 0) : cut + 1]).max(initial=1)
    if _ran_out(day, arrivals, cut):  # then stragglers are to be expected
        stops = gap > max(_QUIET_DAYS, _QUIET_GAPS * usual_gap)
    else:
        allowed = 1 + _STOPPED * rate * np.maximum(day[cut + 1 :] - day[cut], usual_gap + 2)
        trickles = left > usual_gap + 1 and (total[cut + 2 :] - earlier <= allowed).all()
        stops = gap > usual_gap + 1 or trickles
    # An export that was made early in the day has few events of that day.
    return (cut + (gap <= usual_gap), rate, False) if stops else None
