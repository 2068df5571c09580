"""Cases as programs give them, lists of names or of event mappings, as a log."""

import math
import unicodedata
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from casecast.errors import CasecastError, InputError
from casecast.eventlog.attributes import find_column
from casecast.eventlog.durations import SECOND
from casecast.eventlog.events import NO_TIME
from casecast.eventlog.log import EventLog
from casecast.eventlog.roles import candidates
from casecast.eventlog.timestamps import parse_time
from casecast.features.columns import CATEGORY, DATE, NUMBER, kind_of
from casecast.forecasting.reading import Renaming
from casecast.formats.events.layout import joined_time
from casecast.support.arrays import Bools, offsets_of
from casecast.support.wording import listed, quoted

Case = Iterable[str | Mapping[str, Any]]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TRUTH = {"true": 1.0, "false": 0.0}
_DTYPES = {CATEGORY: pl.String(), NUMBER: pl.Float64(), DATE: pl.Datetime("us")}
_NO_COLUMNS = pl.DataFrame()
_ONLY_CASE = pl.Series("case", ["1"])


class Column(NamedTuple):
    """An attribute that a model reads."""

    scope: str  # "event" or "case"
    kind: str  # "category", "number" or "date"

    @classmethod
    def of(cls, log: EventLog, name: str) -> "Column":
        values, per_case = find_column(log, name)
        return cls("case" if per_case else "event", kind_of(values))


class _Event(NamedTuple):
    activity: str
    time: int = NO_TIME
    offset: int | None = None
    attributes: Mapping[str, Any] = {}


class EventReader:
    """Reads events with the keys, date order and lifecycle rule of a model's training log."""

    def __init__(
        self, activities: tuple[str, ...], columns: Mapping[str, Column], reading: Mapping[str, Any]
    ) -> None:
        self.activities, self.columns, self.reading = activities, columns, reading
        self._code = {activity: code for code, activity in enumerate(activities)}
        self._renaming = Renaming.of(reading, {})
        self._new_names = lru_cache(maxsize=4_096)(self._renaming.names)

    def read(self, cases: Iterable[Case]) -> tuple[EventLog, Bools]:
        """A log of open cases, numbered from 1, and which of them say nothing but activities."""
        if isinstance(cases, str | Mapping) or not isinstance(cases, Iterable):
            raise InputError("Give a list of cases, each a list of activity names or events.")
        traces = [self._case(case) for case in cases]
        events = [event for trace in traces for event in trace]
        code = self._code
        if any(self._renaming):
            events = self._renamed(events)
        if any(event.activity not in code for event in events):
            code = code.copy()
            events = [self._named(event, code) for event in events]
        timed = any(event.time != NO_TIME for event in events)
        zoned = any(event.offset is not None for event in events)
        log = EventLog(
            activities=self.activities if code is self._code else tuple(code),
            codes=np.array([code[event.activity] for event in events], np.int32),
            offsets=offsets_of([len(trace) for trace in traces]),
            case_ids=_numbers(len(traces)),
            finished=np.zeros(len(traces), np.bool_),
            times=np.array([event.time for event in events], np.int64) if timed else None,
            utc_offsets=np.array([e.offset or 0 for e in events], np.int32) if zoned else None,
            event_attributes=self._frame("event", [event.attributes for event in events]),
            case_attributes=self._frame("case", [_merged(trace) for trace in traces]),
        )
        bare = [all(e.time == NO_TIME and not e.attributes for e in trace) for trace in traces]
        return log, np.array(bare, np.bool_)

    def _renamed(self, events: list[_Event]) -> list[_Event]:
        """A name that the model knows stays, unless the mapping itself replaces it."""
        others = {e.activity for e in events} - (self._code.keys() - self._renaming.mapping.keys())
        names = {name: self._new_names((name,))[name] for name in others}
        return [e._replace(activity=names.get(e.activity, e.activity)) for e in events]

    def _named(self, event: _Event, code: dict[str, int]) -> _Event:
        """The event with its activity tidied as the file readers do, and entered in `code`."""
        name = event.activity
        if name not in code:
            name = unicodedata.normalize("NFC", name.replace("\u00a0", " ")).strip()
        if not name:
            raise InputError("An event's activity is empty; give its name.")
        code.setdefault(name, len(code))
        return event._replace(activity=name)

    def _case(self, case: Case) -> list[_Event]:
        if isinstance(case, str | bytes | Mapping) or not isinstance(case, Iterable):
            raise InputError(
                f"A case is a list of names or events, not {quoted(case)}; put it in a list."
            )
        if hasattr(case, "columns"):  # a pandas frame would give its column names as activities
            raise InputError(
                "A case is a list of names or events, not a frame; give its rows as mappings."
            )
        read = (_Event(item) if isinstance(item, str) else self._event(item) for item in case)
        events = [event for event in read if event is not None]
        timed = [event for event in events if event.time != NO_TIME]
        if len({event.offset is None for event in timed}) > 1:
            raise InputError(
                "A case mixes times with and without a UTC offset; give all or none one."
            )
        return sorted(events, key=lambda event: event.time) if len(timed) == len(events) else events

    def _event(self, event: Mapping[str, Any]) -> _Event | None:
        if not isinstance(event, Mapping):
            raise InputError(f"An event is an activity's name or a mapping, not {quoted(event)}.")
        keys = tuple(key for key in event if isinstance(key, str))
        name = _text(event.get(_key("activity", keys, self.reading.get("activity"))))
        if name is None:
            raise InputError(f"An event has no activity (it has {listed(event)}); add 'activity'.")
        stage = _text(event.get(_key("lifecycle", keys, None)))
        mode = self.reading.get("lifecycle")
        if stage and mode == "complete" and not stage.lower().startswith("complete"):
            return None
        if stage and mode == "combine":
            name = f"{name}+{stage}"
        time = self._written_time(event, keys)
        attributes = {
            column: self._value(column, event[key])
            for column in self.columns
            for key in (column, f"case:{column}")
            if key in event
        }
        if _is_missing(time) or self.reading.get("timestamp") == "none":
            return _Event(name, attributes=attributes)
        return _Event(name, *self._time(time), attributes)

    def _written_time(self, event: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
        trained = self.reading.get("timestamp")
        if trained and trained.count("+") == 1 and trained not in event:
            pair = [candidates("timestamp", keys, name) for name in trained.split("+")]
            if all(pair):
                texts = (_text(event[found[0]]) for found in pair)
                joined = joined_time([pl.Series([text], dtype=pl.String) for text in texts])
                return None if joined is None else joined.item()
        return event.get(_key("timestamp", keys, trained))

    def _time(self, value: Any) -> tuple[int, int | None]:
        # Python would read the milliseconds "1701011200000" as a day in 1701.
        iso = "" if isinstance(value, str) and value.isdecimal() else value
        try:
            time = value if isinstance(value, datetime) else datetime.fromisoformat(iso)
        except (TypeError, ValueError):
            text = value.isoformat() if isinstance(value, date) else str(value)
            try:
                return parse_time(text, self.reading.get("timestamp_format"))
            except CasecastError as error:
                raise InputError(str(error)) from None
        offset = time.utcoffset()
        since = (time.replace(tzinfo=UTC) if offset is None else time) - _EPOCH
        instant = since // timedelta(microseconds=1)
        return instant, None if offset is None else offset // timedelta(microseconds=SECOND)

    def _value(self, column: str, value: Any) -> Any:
        kind = self.columns[column].kind
        if _is_missing(value):
            return None
        if kind == CATEGORY:
            return _text(value)
        if kind == DATE:
            return self._time(value)[0]
        try:
            number = float(_TRUTH.get(value.lower(), value) if isinstance(value, str) else value)
            return number if math.isfinite(number) else None
        except (OverflowError, TypeError, ValueError):
            raise InputError(f"{quoted(column)} needs a {kind}, not {quoted(value)}.") from None

    def _frame(self, scope: str, rows: list[Mapping[str, Any]]) -> pl.DataFrame:
        series = [
            pl.Series(name, [row.get(name) for row in rows], _DTYPES[column.kind])
            for name, column in self.columns.items()
            if column.scope == scope
        ]
        return pl.DataFrame(series) if series else _NO_COLUMNS


@lru_cache(maxsize=256)
def _key(role: str, keys: tuple[str, ...], trained: str | None) -> str:
    """The key that plays a role: the training log's column, or else one of a usual name."""
    found = candidates(role, keys, trained) or candidates(role, keys)
    return role if role in found or not found else found[0]


def _merged(trace: list[_Event]) -> Mapping[str, Any]:
    return {k: v for event in trace for k, v in event.attributes.items() if v is not None}


def _numbers(count: int) -> pl.Series:
    return _ONLY_CASE if count == 1 else pl.Series("case", np.arange(1, count + 1)).cast(pl.String)


def _is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    if isinstance(value, list | tuple | Mapping | np.ndarray):
        raise InputError(f"An event holds {quoted(value)}; give text, a number or a time.")
    # pandas' NA has no truth value, and its NaT differs from itself as NaN does.
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def _text(value: Any) -> str | None:
    if _is_missing(value):
        return None
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value).strip()
