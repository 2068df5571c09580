"""How far a case has come at each of its events: its stage, its age and what it does later."""

from typing import NamedTuple

import numpy as np
import polars as pl

from casecast.eventlog.events import NO_TIME
from casecast.eventlog.log import EventLog, Prefixes
from casecast.eventlog.times import filled_times, has_times, start_times
from casecast.support.arrays import Bools, Floats, Ints, offsets_of, ranges

_USUAL_WAITS = 0.95  # the quantile of the waits after an activity


def prefixes_ending_at(log: EventLog, events: Ints) -> Prefixes:
    case = log.offsets.searchsorted(events, "right") - 1
    return Prefixes(case, events - log.offsets[case] + 1)


def stage_keys(log: EventLog, *, counts: bool = False) -> Ints:
    """Per event, a hash of its activity and of those so far; with `counts`, of how often too."""
    size = len(log.activities)
    done, last = np.random.default_rng(0).integers(0, 2**62, (2, size))
    steps = done[log.codes]
    if not counts:
        steps *= pl.Series(log.case_of_events() * size + log.codes).is_first_distinct().to_numpy()
    sums = offsets_of(steps)  # overflow does no harm to a hash
    return sums[1:] - np.repeat(sums[log.offsets[:-1]], log.lengths) + last[log.codes]


class Ages(NamedTuple):
    """Microseconds since a case's start or, in a log without times, steps. NaN where unknown."""

    start: Floats  # per case, on the log's clock
    at: Floats  # per event
    until: Floats  # per event: the age at the next one, at the end, or at the export
    last: Floats  # per case: the age at the end, or at the export


def ages(log: EventLog, now: int | None = None) -> Ages:
    """`now` is the time of the export, which only open cases need."""
    if has_times(log):
        starts, times = start_times(log), filled_times(log)
        start = np.where(starts == NO_TIME, np.nan, starts)
        at = np.where(times == NO_TIME, np.nan, times) - np.repeat(start, log.lengths)
        today = (np.nan if now is None else now) - start
    else:
        start, at = np.arange(len(log), dtype=float), ranges(0, log.lengths).astype(float)
        today = log.lengths - 1.0
    last = np.where(log.finished, np.append(np.nan, at)[log.offsets[1:]], today)
    until, some = np.roll(at, -1), log.lengths > 0
    until[log.offsets[1:][some] - 1] = last[some]
    return Ages(start, at, until, last)


def is_running(log: EventLog, age: Ages, patience: float = 1) -> Bools:
    """The open cases, unless idle for longer than `patience` times the longest usual wait."""
    waits, longest = age.until - age.at, np.full(len(log.activities), np.nan)
    ended = (np.diff(log.case_of_events(), append=-1) == 0) & (waits > 0)
    steps = pl.DataFrame({"code": log.codes[ended], "wait": waits[ended]})
    usual = steps.group_by("code").agg(pl.col("wait").quantile(_USUAL_WAITS, "higher"))
    longest[usual["code"].to_numpy()] = patience * usual["wait"].to_numpy()
    is_usual = np.append(False, waits <= longest[log.codes])[log.offsets[1:]]
    return is_usual & ~log.finished & (log.lengths > 0)


def comes_later(log: EventLog, events: Ints, codes: Ints) -> Bools:
    """Events × activities: whether the event's case has that activity afterwards."""
    place = np.full(len(log.activities), len(codes))
    place[codes] = np.arange(len(codes))
    case, latest = log.case_of_events(), np.full((len(log), len(codes) + 1), -1)
    np.maximum.at(latest, (case, place[log.codes]), np.arange(len(log.codes)))
    return latest[case[events], :-1] > events[:, None]


def numbered(values: Ints | Floats) -> Ints:
    """Each value's index among the sorted distinct ones."""
    return np.unique(values, return_inverse=True)[1]
