"""Steps that have a start as well as an end, and events that have not happened yet."""

from dataclasses import replace

import numpy as np
import polars as pl

from casecast.eventlog.events import DONE, NO_TIME, UNDATED, UNDER_WAY
from casecast.eventlog.log import EventLog
from casecast.support.arrays import Bools, Ints, offsets_of


def has_step_under_way(log: EventLog) -> Bools:
    """Per case."""
    if log.stages is None:
        return np.zeros(len(log), np.bool_)
    return log.count_per_case(log.stages == UNDER_WAY) > 0


def under_way_last(log: EventLog) -> EventLog:
    """The log with each step under way after its case's other events, and no earlier than they."""
    if log.stages is None or log.times is None or not (waiting := has_step_under_way(log)).any():
        return log
    case = log.case_of_events()
    order, rows = np.arange(len(case)), np.flatnonzero(waiting[case])
    order[rows] = rows[np.lexsort((log.stages[rows] == UNDER_WAY, case[rows]))]
    if (order[rows] == rows).all():
        return log
    times = log.times[order]
    times[rows] = never_earlier(times[rows], case[rows])
    return replace(log.select(np.arange(len(log)), order, log.lengths), times=times)


def never_earlier(times: Ints, cases: Ints) -> Ints:
    """Each known time, or the latest of its case's times before it if that is later."""
    held = pl.DataFrame({"case": cases, "time": times}).select(pl.last().cum_max().over("case"))
    return np.where(times == NO_TIME, NO_TIME, held.to_series().to_numpy())


def interrupted(log: EventLog, as_of: int) -> EventLog:
    """The log with the steps that had begun at `as_of`, but not ended, under way."""
    if log.starts is None or log.times is None:
        return log
    running = (log.starts != NO_TIME) & (log.starts <= as_of) & (log.times > as_of)
    if not running.any():
        return log
    # What a step records may be its result. A first row also holds what the case came with.
    hidden = running.copy()
    hidden[log.first_events()] = False
    attributes = log.event_attributes.select(pl.when(~pl.Series(hidden)).then(pl.all()).name.keep())
    stages = np.where(running, UNDER_WAY, DONE if log.stages is None else log.stages)
    times = np.where(running, log.starts, log.times)
    log = replace(log, times=times, stages=stages.astype(np.int8), event_attributes=attributes)
    untouched = np.repeat(log.count_per_case(running) == 0, log.lengths)
    return under_way_last(log.keep_events((times <= as_of) | untouched))


def without_undated_endings(log: EventLog) -> EventLog:
    """A case's last events are yet to come if they have a placeholder for their time."""
    if log.stages is None or not (log.stages == UNDATED).any():
        return log
    real = offsets_of(log.stages != UNDATED)
    keep = real[:-1] < np.repeat(real[log.offsets[1:]], log.lengths)
    keep[log.first_events()] = True  # the case exists all the same
    return log if keep.all() else log.keep_events(keep)
