"""Timestamps as users write them, and where a log's events stand in time."""

from dataclasses import replace
from datetime import date, datetime, timedelta, timezone

import numpy as np

from casecast.errors import InputError, UsageError
from casecast.eventlog.durations import SECOND
from casecast.eventlog.events import NO_TIME
from casecast.eventlog.export_time import Days
from casecast.eventlog.log import EventLog, Prefixes
from casecast.eventlog.timestamps import parse_time
from casecast.support.arrays import Ints
from casecast.support.wording import counted

Timestamp = str | date | np.datetime64


def has_times(log: EventLog) -> bool:
    return log.times is not None and log.times.max(initial=NO_TIME) != NO_TIME


def with_times(log: EventLog) -> EventLog:
    """The log with an array of times, even if none is known."""
    return log if log.times is not None else replace(log, times=np.full(len(log.codes), NO_TIME))


def require_times(log: EventLog, subject: str) -> None:
    if not has_times(log):
        raise InputError(
            f"{subject} needs timestamps, and the log has none; name their column with "
            "`timestamp`, or leave that out."
        )


def end_of(log: EventLog) -> int:
    """Up to when a log that has times surely shows what happened."""
    assert log.times is not None
    return int(log.times.max(initial=NO_TIME)) if log.exported is None else log.exported.time


def known_end(log: EventLog) -> int | None:
    """`end_of`, or None for a log without times."""
    return end_of(log) if has_times(log) else None


def resolve_as_of(log: EventLog, value: Timestamp | None) -> int:
    """The instant that a user means; by default that of the export, in a log that has times.

    A time without a zone is read on the clock of the event nearest to it.
    """
    assert log.times is not None
    if value is None:
        if log.exported is not None and not log.exported.is_clear:
            raise InputError(
                f"The log's events all but stop at {timestamp_text(log, log.exported.time)}, yet "
                f"{log.exported.later:,} more follow, up to "
                f"{timestamp_text(log, int(log.times.max()))}. They may be planned or real; say "
                "when the log was exported with `as_of`."
            )
        return end_of(log)
    instant, offset = _parsed(value)
    if log.utc_offsets is None:
        return instant + (offset or 0) * SECOND
    return instant if offset is not None else instant - offset_near(log, instant) * SECOND


def deciding_events(log: EventLog, value: Timestamp | None) -> Ints:
    """The few events that decide `resolve_as_of` and `timestamp_text`."""
    if log.times is None or not len(log.times):
        return np.zeros(0, np.int64)
    timestamps = [int(log.times.max())]
    if value is not None:
        timestamps += [resolve_as_of(log, value), _parsed(value)[0]]
    nearest = [_nearest(log.times, timestamp) for timestamp in timestamps]
    ends = np.flatnonzero(np.isin(log.times, Days.of(log).last))  # the export's time is one
    return np.append(nearest, ends[np.unique(log.times[ends], return_index=True)[1]])


def _parsed(value: Timestamp) -> tuple[int, int | None]:
    if not isinstance(value, Timestamp):  # a number could be a date, or a count in any unit
        raise UsageError(f"`as_of` takes a date or a text such as '2025-10-01', not {value!r}.")
    return parse_time(value.isoformat() if isinstance(value, date) else str(value))


def timestamp_text(log: EventLog, timestamp: int) -> str:
    """An instant in ISO form, on the log's own clock."""
    offset = timedelta(seconds=offset_near(log, timestamp))
    time = datetime(1970, 1, 1) + (timedelta(microseconds=timestamp) + offset)
    return (time if log.utc_offsets is None else time.replace(tzinfo=timezone(offset))).isoformat()


def stray_note(log: EventLog, places: str = "") -> list[str]:
    """On the events that lie far beyond the rest of a log."""
    if log.exported is None or not log.exported.later:
        return []
    use = "Forecasts ignore as future" if log.exported.is_clear else "Far beyond that are"
    return [
        f"The log all but ends at {timestamp_text(log, log.exported.time)}. {use} "
        f"{counted(log.exported.later, 'later event')}{places and ': '}{places}."
    ]


def offset_near(log: EventLog, timestamp: int) -> int:
    if log.times is None or log.utc_offsets is None or not len(log.times):
        return 0
    return int(log.utc_offsets[_nearest(log.times, timestamp)])


def _nearest(times: Ints, timestamp: int) -> int:
    return int(np.abs(np.maximum(times, NO_TIME // 2) - max(timestamp, NO_TIME // 2)).argmin())


def filled_times(log: EventLog) -> Ints:
    """Each event's time; one without takes its predecessor's, if that has one."""
    assert log.times is not None
    known = log.times != NO_TIME
    if known.all():
        return log.times
    known[log.first_events()] = True
    return log.times[np.maximum.accumulate(np.where(known, np.arange(len(known)), 0))]


def last_times(log: EventLog, rows: Prefixes) -> Ints:
    """When each prefix last had an event, or NO_TIME."""
    seen = rows.position > 0
    times = np.full(len(seen), NO_TIME)
    if log.times is not None:
        times[seen] = filled_times(log)[log.offsets[rows.case[seen]] + rows.position[seen] - 1]
    return times


def start_times(log: EventLog) -> Ints:
    """Each case's earliest time, be it a step's start or its end, or NO_TIME."""
    assert log.times is not None
    never = np.iinfo(np.int64).max
    times = log.times
    if log.starts is not None:
        times = np.where(log.starts == NO_TIME, times, log.starts)
    times = np.append(np.where(times == NO_TIME, never, times), never)
    starts = np.minimum.reduceat(times, log.offsets[:-1])
    return np.where((log.lengths == 0) | (starts == never), NO_TIME, starts)


def idle_times(log: EventLog, rows: Prefixes, timestamp: int) -> Ints:
    """How long each prefix has had no event at a timestamp; 0 if it has no time."""
    last = last_times(log, rows)
    return np.maximum(timestamp - np.where(last == NO_TIME, timestamp, last), 0)
