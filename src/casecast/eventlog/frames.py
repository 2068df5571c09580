"""A log as a frame with a row per event."""

import numpy as np
import polars as pl

from casecast.eventlog import roles
from casecast.eventlog.durations import SECOND
from casecast.eventlog.events import NO_TIME, UNDATED, UNDER_WAY, Events
from casecast.eventlog.roles import ACTIVITY, CASE, TIMESTAMP
from casecast.support.arrays import Ints
from casecast.support.text import decode, is_text, per_value, tidy, unique_names

_ISO = "%Y-%m-%dT%H:%M:%S%.f"


def log_frame(log: Events, *, times_as_text: bool = False) -> pl.DataFrame:
    """A row per event under pm4py's column names, which `read_log` turns back into the log.

    Times are in UTC if the log has zones, with `casecast:utc_offset` in seconds unless all are 0;
    as text, each carries its own offset. `casecast:row` is added only if the log has empty cases,
    events without a time, or names that a reader would otherwise tidy or mistake.

    >>> from casecast import EventLog
    >>> log_frame(EventLog.from_traces([["order", "pay"]])).rows()
    [('1', 'order'), ('1', 'pay')]
    """
    heights = np.maximum(log.lengths, 1)  # an empty case gets a row of its own
    cases = np.repeat(np.arange(len(log)), heights)
    is_event = np.repeat(log.lengths > 0, heights)
    events = np.where(is_event, np.cumsum(is_event) - 1, -1)
    own = [pl.Series(ACTIVITY, log.activities, pl.String).gather(log.codes)]
    if log.times is not None:
        own.append(time_text(log) if times_as_text else _instants(log))
        if not times_as_text and log.utc_offsets is not None and log.utc_offsets.any():
            own.append(pl.Series(roles.UTC_OFFSET, log.utc_offsets))
    columns = [
        log.case_ids.gather(cases).alias(CASE),
        *(decode(events, column) for column in (*own, *log.event_attributes)),
        *(column.gather(cases).alias(f"case:{column.name}") for column in log.case_attributes),
    ]
    untimed = np.append(log.times == NO_TIME, False)[events] if log.times is not None else False
    if not is_event.all() or np.any(untimed) or _could_be_misread(log):
        kinds = [roles.EMPTY_CASE, roles.EVENT, roles.UNTIMED_EVENT, roles.UNDATED_EVENT]
        undated = log.stages is not None and np.append(log.stages == UNDATED, False)[events]
        kind = is_event.astype(np.int32) + untimed + undated
        columns.append(pl.Series(roles.ROW_KIND, kinds).gather(kind))
    if times_as_text:
        columns = [datetime_text(c) if c.dtype == pl.Datetime else c for c in columns]
    names = unique_names(column.name for column in columns)
    return pl.DataFrame(dict(zip(names, columns, strict=True)))


def _could_be_misread(log: Events) -> bool:
    names = log.event_attributes.columns
    if log.times is None and names:  # an attribute might be taken for the time
        return True
    if not len(log) or ACTIVITY in log.activities:  # a bare or a repeated header
        return True
    usual = {"case": CASE, "activity": ACTIVITY, "timestamp": TIMESTAMP}
    if any(len(roles.candidates(role, [name, *names])) > 1 for role, name in usual.items()):
        return True
    texts = [
        log.case_ids,
        pl.Series([*log.activities, *names, *log.case_attributes.columns], dtype=pl.String),
    ]
    texts += [c for c in (*log.event_attributes, *log.case_attributes) if is_text(c)]
    return any(per_value(text, _is_untidy).any() for text in texts)


def _is_untidy(text: pl.Series) -> pl.Series:
    return (text != tidy(text)) | text.str.contains("\r", literal=True)


def _instants(log: Events) -> pl.Series:
    times = pl.Series(TIMESTAMP, log.times)
    zone = None if log.utc_offsets is None else "UTC"
    if log.stages is not None:  # such a step's start is among its attributes
        times = times.set(pl.Series(log.stages == UNDER_WAY), None)
    return times.set(times == NO_TIME, None).cast(pl.Datetime("us", zone))


def time_text(log: Events) -> pl.Series:
    if log.utc_offsets is None:
        return datetime_text(_instants(log))
    # ISO offsets have no seconds; the few historic zones that do keep their instant.
    minutes = log.utc_offsets.astype(np.int64) // 60
    local = _instants(log).to_physical() + pl.Series(minutes * 60 * SECOND)
    return datetime_text(local.cast(pl.Datetime("us"))) + zone_text(minutes)


def zone_text(minutes_east: Ints) -> pl.Series:
    """Offsets like +05:30."""
    minutes, index = np.unique(minutes_east, return_inverse=True)
    zones = [f"{'-' if m < 0 else '+'}{abs(m) // 60:02}:{abs(m) % 60:02}" for m in minutes.tolist()]
    return pl.Series(zones, dtype=pl.String)[index]


def datetime_text(column: pl.Series) -> pl.Series:
    return column.dt.to_string(_ISO + ("%:z" if getattr(column.dtype, "time_zone", None) else ""))
