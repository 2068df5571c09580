"""Moments and durations as users write them, and where a log's events stand in time."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime, timedelta, timezone

import numpy as np

from casecast.arrays import Ints, ranges
from casecast.errors import InputError, UsageError
from casecast.formats.events.times import parse_time
from casecast.log import NO_TIME, EventLog, Rows

SECOND = 1_000_000
DAY = 86_400 * SECOND
MAX_DAYS = 365_000

Moment = str | date | np.datetime64 | int  # an int counts microseconds since 1970
Duration = str | timedelta

_SECONDS = {
    "s|secs?|seconds?": 1,
    "mins?|minutes?": 60,
    "h|hrs?|hours?": 3_600,
    "d|days?": 86_400,
    "w|weeks?": 7 * 86_400,
    "mo|months?": 30 * 86_400,
    "y|yrs?|years?": 365 * 86_400,
}
_PART = r"(\d+(?:[.,]\d{1,2}|\.\d+)?)\s*([a-z]+)\s*"


def parse_duration(value: Duration, option: str) -> int:
    """A positive length of time in microseconds.

    >>> parse_duration("1d 12h", "--within") / DAY, parse_duration("2 weeks", "--within") / DAY
    (1.5, 14.0)
    """
    if isinstance(value, timedelta):
        seconds = value.total_seconds()
    elif re.fullmatch(f"(?:{_PART})+", text := str(value).strip().lower()):
        seconds = sum(
            float(number.replace(",", ".")) * _unit(unit)
            for number, unit in re.findall(_PART, text)
        )
    else:
        seconds = np.nan
    if not 1 / SECOND <= seconds <= MAX_DAYS * 86_400:
        raise UsageError(
            f"{option} needs a length of time above zero and below 1,000 years, not {value!r}; "
            "write it like 30d, with s, min, h, d, w, mo or y."
        )
    return round(seconds * SECOND)


def _unit(name: str) -> float:
    return next((size for names, size in _SECONDS.items() if re.fullmatch(names, name)), np.nan)


def duration_text(microseconds: float) -> str:
    """
    >>> duration_text(30 * DAY), duration_text(DAY / 24), duration_text(1234.6 * DAY)
    ('30 days', '1 hour', '1,235 days')
    """
    units = (("day", DAY), ("hour", 3_600 * SECOND), ("minute", 60 * SECOND), ("second", SECOND))
    name, size = next((unit for unit in units if microseconds >= unit[1]), units[-1])
    count = round(float(microseconds / size), 0 if microseconds >= 10 * size else 1)
    return f"{count:,g} {name}" + "s" * (count != 1)


def has_times(log: EventLog) -> bool:
    return log.times is not None and log.times.max(initial=NO_TIME) != NO_TIME


def with_times(log: EventLog) -> EventLog:
    """The log with an array of times, even if none is known."""
    return log if log.times is not None else replace(log, times=np.full(len(log.codes), NO_TIME))


def require_times(log: EventLog, subject: str) -> None:
    if not has_times(log):
        raise InputError(
            f"{subject} needs timestamps, and the log has none; name their column with "
            "--timestamp, or ask only for next steps."
        )


def moment_of(log: EventLog, value: Moment | None) -> int:
    """The instant that a user means; by default the last in a log that has times.

    A time without a zone is read on the clock of the event nearest to it.
    """
    assert log.times is not None
    if value is None:
        return int(log.times.max())
    if isinstance(value, int | np.integer):
        return int(value)
    instant, offset = _parsed(value)
    if log.utc_offsets is None:
        return instant + (offset or 0) * SECOND
    return instant if offset is not None else instant - offset_near(log, instant) * SECOND


def landmarks(log: EventLog, value: Moment | None) -> Ints:
    """The few events that decide `moment_of` and `moment_text`."""
    if log.times is None or not len(log.times):
        return np.zeros(0, np.int64)
    moments = [moment_of(log, None), moment_of(log, value)]
    if isinstance(value, str | date | np.datetime64):
        moments.append(_parsed(value)[0])
    return np.array([_nearest(log.times, moment) for moment in moments])


def _parsed(value: str | date | np.datetime64) -> tuple[int, int | None]:
    return parse_time(value.isoformat() if isinstance(value, date) else str(value))


def moment_text(log: EventLog, moment: int) -> str:
    """An instant in ISO form, on the log's own clock."""
    offset = timedelta(seconds=offset_near(log, moment))
    time = datetime(1970, 1, 1) + (timedelta(microseconds=moment) + offset)
    return (time if log.utc_offsets is None else time.replace(tzinfo=timezone(offset))).isoformat()


def offset_near(log: EventLog, moment: int) -> int:
    if log.times is None or log.utc_offsets is None or not len(log.times):
        return 0
    return int(log.utc_offsets[_nearest(log.times, moment)])


def _nearest(times: Ints, moment: int) -> int:
    return int(np.abs(np.maximum(times, NO_TIME // 2) - max(moment, NO_TIME // 2)).argmin())


def filled_times(log: EventLog) -> Ints:
    """Each event's time; one without takes its predecessor's, if that has one."""
    assert log.times is not None
    known = log.times != NO_TIME
    if known.all():
        return log.times
    known[log.offsets[:-1][log.lengths > 0]] = True
    return log.times[np.maximum.accumulate(np.where(known, np.arange(len(known)), 0))]


def last_times(log: EventLog, rows: Rows) -> Ints:
    """When each prefix last had an event, or NO_TIME."""
    seen = rows.position > 0
    times = np.full(len(seen), NO_TIME)
    if log.times is not None:
        times[seen] = filled_times(log)[log.offsets[rows.case[seen]] + rows.position[seen] - 1]
    return times


def start_times(log: EventLog) -> Ints:
    """Each case's earliest time, or NO_TIME."""
    assert log.times is not None
    never = np.iinfo(np.int64).max
    times = np.append(np.where(log.times == NO_TIME, never, log.times), never)
    starts = np.minimum.reduceat(times, log.offsets[:-1])
    return np.where((log.lengths == 0) | (starts == never), NO_TIME, starts)


def silences(log: EventLog, rows: Rows, moment: int) -> Ints:
    """How long each prefix has had no event at a moment; 0 if it has no time."""
    last = last_times(log, rows)
    return np.maximum(moment - np.where(last == NO_TIME, moment, last), 0)


def whole_cases(log: EventLog) -> Rows:
    return Rows(np.arange(len(log)), log.lengths)


def every_prefix(log: EventLog) -> Rows:
    return Rows(np.repeat(np.arange(len(log)), log.lengths + 1), ranges(0, log.lengths + 1))


def in_batches(rows: Rows, size: int) -> Iterator[Rows]:
    """At least one."""
    for start in range(0, max(len(rows.case), 1), size):
        yield Rows(rows.case[start : start + size], rows.position[start : start + size])


def last_codes(log: EventLog, rows: Rows) -> Ints:
    """Each prefix's last activity, or -1 if it is empty."""
    seen = rows.position > 0
    codes = np.full(len(seen), -1, np.int32)
    codes[seen] = log.codes[log.offsets[rows.case[seen]] + rows.position[seen] - 1]
    return codes
