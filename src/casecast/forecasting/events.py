"""Cases as programs give them, lists of names or of event mappings, as a log."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache, partial
from itertools import compress, pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from casecast.errors import CasecastError, InputError
from casecast.eventlog import roles
from casecast.eventlog.attributes import MISSING
from casecast.eventlog.durations import SECOND
from casecast.eventlog.events import DONE, NO_TIME, UNDATED, UNDER_WAY
from casecast.eventlog.log import EventLog
from casecast.eventlog.placeholders import PLACEHOLDER_TEXT, is_placeholder
from casecast.eventlog.roles import ACTIVITY, TIMESTAMP, candidates, parts_of
from casecast.eventlog.steps import under_way_last
from casecast.eventlog.timestamps import is_spelling, parse_time
from casecast.features.columns import CATEGORY
from casecast.forecasting.event_keys import unknown_keys
from casecast.forecasting.reading import Column, read_settings, saved_formats
from casecast.forecasting.renaming import Renaming
from casecast.formats.events.clocks import clock_format, joined_time
from casecast.formats.events.columns import Columns, joined_series
from casecast.formats.events.lifecycle import is_complete, is_start, paired_starts
from casecast.formats.events.tables import Table
from casecast.formats.events.ties import REVERSED, sorted_by
from casecast.formats.events.values import DATE, NUMBER, TWO_READINGS, format_key, read_cells
from casecast.formats.events.wide import long_table
from casecast.support.arrays import Bools, offsets_of
from casecast.support.wording import listed, quoted

Case = Iterable[str | Mapping[str, Any]]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_DTYPES = {CATEGORY: pl.String(), NUMBER: pl.Float64(), DATE: pl.Datetime("us")}
_ISO_DATE = re.compile("[0-9]{4}-[0-9]{2}-[0-9]{2}")
_PLACEHOLDER = re.compile(PLACEHOLDER_TEXT)
_NO_COLUMNS = pl.DataFrame()
_ONLY_CASE = pl.Series("case", ["1"])


class _Written(str):
    """A value that only its column's format can read. A column's are read together."""

    __slots__ = ()


class _Event(NamedTuple):
    activity: str
    time: int = NO_TIME
    offset: int | None = None
    attributes: Mapping[str, Any] = {}
    order: str | None = None  # its value in the column that orders ties
    start: int = NO_TIME
    stage: int = DONE


class EventReader:
    """Reads events with the keys, date order and lifecycle rule of a model's training log."""

    def __init__(
        self,
        activities: tuple[str, ...],
        columns: Mapping[str, Column],
        reading: Mapping[str, Any],
        *,
        left_out: Collection[str],
        has_starts: bool,
        trained_until: int | None,
    ) -> None:
        self._has_starts = has_starts
        self._period = np.array([NO_TIME if trained_until is None else trained_until])
        self.activities, self.columns, self.reading = activities, columns, reading
        self._code = {activity: code for code, activity in enumerate(activities)}
        self._renaming = Renaming.of(reading, {})
        self._settings = read_settings(reading, columns, {})
        formats = saved_formats(reading, columns)
        self._formats = {
            name: formats[format_key(formats, name, per_case=column.scope == "case")]
            for name, column in columns.items()
        }
        self._new_names = lru_cache(maxsize=4_096)(self._renaming.names)
        others = {*left_out, *(activities if self._settings.wide else ())}
        self._unknown_keys = lru_cache(maxsize=256)(
            partial(unknown_keys, columns=columns, others=others, settings=self._settings)
        )

    def read(self, cases: Iterable[Case]) -> tuple[EventLog, Bools, list[set[str]]]:
        """A log of open cases, which of them give only activities, and their unknown keys."""
        if isinstance(cases, str | Mapping) or not isinstance(cases, Iterable):
            raise InputError("Give a list of cases, each a list of activity names or events.")
        cases = list(cases)
        unknown: list[set[str]] = [set() for _ in cases]
        traces = list(map(self._case, cases, unknown))
        events = [event for trace in traces for event in trace]
        code = self._code
        if self._renaming.mapping or self._renaming.group_by:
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
            starts=np.array([e.start for e in events], np.int64)
            if timed and self._has_starts
            else None,
            stages=np.array([e.stage for e in events], np.int8)
            if any(e.stage for e in events)
            else None,
            event_attributes=self._frame("event", [event.attributes for event in events]),
            case_attributes=self._frame("case", [_merged(trace) for trace in traces]),
        )
        bare = [all(e.time == NO_TIME and not e.attributes for e in trace) for trace in traces]
        return under_way_last(log), np.array(bare, np.bool_), unknown

    def _renamed(self, events: list[_Event]) -> list[_Event]:
        """Of the names that training did not rename, those that the model knows stay."""
        trained, mapping = self._renaming.trained, self._renaming.mapping
        names = {
            name: trained.get(name) or self._new_names((name,))[name]
            for name in {event.activity for event in events}
            if name in trained or name in mapping or name not in self._code
        }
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

    def _case(self, case: Case, unknown: set[str]) -> list[_Event]:
        if isinstance(case, str | bytes | Mapping) or not isinstance(case, Iterable):
            raise InputError(
                f"A case is a list of names or events, not {quoted(case)}; put it in a list."
            )
        if hasattr(case, "columns"):  # a pandas frame would give its column names as activities
            raise InputError(
                "A case is a list of names or events, not a frame; give its rows as mappings."
            )
        if self._settings.wide:
            case = [event for item in case for event in self._steps(item)]
        read = (
            _Event(item) if isinstance(item, str) else self._event(item, unknown) for item in case
        )
        events = [event for event in read if event is not None]
        timed = [event for event in events if event.time != NO_TIME]
        if len({event.offset is None for event in timed}) > 1:
            raise InputError(
                "A case mixes times with and without a UTC offset; give all or none one."
            )
        times = [event.time for event in events]
        if len(set(times)) < len(times):
            falls = times[0] > times[-1] and all(a >= b for a, b in pairwise(times))
            if falls and self._settings.ties == REVERSED:
                events.reverse()
            if any(orders := [event.order for event in events]):
                events = [events[row] for row in sorted_by(pl.Series(orders, dtype=pl.String))]
        if len(timed) == len(events):
            events.sort(key=lambda event: event.time)
        return (
            _paired(events)
            if self._has_starts and self.reading.get("lifecycle") == "complete"
            else events
        )

    def _steps(self, row: str | Mapping[str, Any]) -> Iterator[str | Mapping[str, Any]]:
        """A row of a wide table as its events."""
        if not isinstance(row, Mapping) or "activity" in row or ACTIVITY in row:
            yield row
            return
        cells = {str(key): _cell(str(key), value) for key, value in row.items()}
        if steps := self._settings.activity:  # a program may leave out those that have not come
            cells = {name: _cell(name, None) for name in re.split("[+,]", steps)} | cells
        table = Table("The row", cells | {"case": _ONLY_CASE}, str)
        events = long_table(table, replace(self._settings, case="case"))[0].columns
        for activity, time in zip(events[ACTIVITY], events[TIMESTAMP], strict=True):
            yield {**row, "activity": activity, "timestamp": time}

    def _activity(self, event: Mapping[str, Any], keys: tuple[str, ...]) -> str | None:
        trained = None if self._settings.wide else self._settings.activity
        if trained and "+" in trained and len(parts := _parts(trained, keys)) > 1:
            return _joined(tuple(_text(event.get(part)) for part in parts))
        return _text(event.get(_key("activity", keys, trained)))

    def _event(self, event: Mapping[str, Any], unknown: set[str]) -> _Event | None:
        if not isinstance(event, Mapping):
            raise InputError(f"An event is an activity's name or a mapping, not {quoted(event)}.")
        keys = tuple(key for key in event if isinstance(key, str))
        name = self._activity(event, keys)
        if name is None:
            raise InputError(f"An event has no activity (it has {listed(event)}); add 'activity'.")
        unknown.update(self._unknown_keys(keys))
        stage = _text(event.get(_key("lifecycle", keys, None)))
        mode = self.reading.get("lifecycle")
        begins = self._has_starts and mode == "complete" and is_start(stage or "")
        if stage and mode == "complete" and not (begins or is_complete(stage)):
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
        column = self._settings.order
        order = _text(event[column]) if column and column in keys else None
        if self.reading.get("timestamp") == "none":
            return _Event(name, attributes=attributes, order=order)
        end = self._real_time(time)
        start = self._real_time(event.get(_start_key(keys))) if self._has_starts else None
        if begins or end is None:
            start = end or start
            if start is not None:
                state = DONE if name in self._settings.milestones else UNDER_WAY
                return _Event(name, *start, attributes, order, start[0], state)
            untimed = _Event(name, attributes=attributes, order=order)
            return (
                None if begins else untimed._replace(stage=DONE if _is_missing(time) else UNDATED)
            )
        return _Event(name, *end, attributes, order, min(start[0], end[0]) if start else NO_TIME)

    def _real_time(self, value: Any) -> tuple[int, int | None] | None:
        """None for a placeholder too."""
        if _is_missing(value) or (isinstance(value, str) and _PLACEHOLDER.search(value)):
            return None
        time = self._time(value)
        return None if is_placeholder(time[0], self._period) else time

    def _written_time(self, event: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
        trained = self.reading.get("timestamp")
        if trained and "+" in trained and len(parts := parts_of(trained, keys)) == 2:
            cells = [_cell(part, event[_key("timestamp", keys, part)]) for part in parts]
            clock = clock_format(Columns(pl.LazyFrame(cells)), parts, self._settings)
            return joined_time(cells, clock, self._settings).item()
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
        is_text = isinstance(value, str)
        if is_text and (value := value.strip()) in MISSING:
            return None
        if kind == DATE:
            is_iso = not is_text or _ISO_DATE.match(value)
            return self._instant(column, value) if is_iso else _Written(value)
        if is_text and self._formats[column].style == "," and re.match(TWO_READINGS, value):
            return _Written(value)
        try:
            number = float(value)
        except (OverflowError, TypeError, ValueError):
            if is_text:
                return _Written(value)
            raise _no_number(column, value) from None
        return number if math.isfinite(number) else None

    def _instant(self, column: str, value: Any) -> int:
        instant, offset = self._time(value)
        return instant - (self._formats[column].offset or 0) * SECOND * (offset is None)

    def _frame(self, scope: str, rows: list[Mapping[str, Any]]) -> pl.DataFrame:
        series = [
            pl.Series(name, self._read(name, [row.get(name) for row in rows]), _DTYPES[column.kind])
            for name, column in self.columns.items()
            if column.scope == scope
        ]
        return pl.DataFrame(series) if series else _NO_COLUMNS

    def _read(self, column: str, values: list[Any]) -> list[Any]:
        texts = list(dict.fromkeys(str(value) for value in values if isinstance(value, _Written)))
        if not texts:
            return values
        format = self._formats[column]
        if format.type != DATE:
            format = format._replace(type=NUMBER)
        elif format.style is None and is_spelling(saved := self.reading.get("timestamp_format")):
            format = format._replace(style=saved)
        read = dict(zip(texts, read_cells(pl.Series(texts), format).to_physical(), strict=True))
        for text in (text for text in texts if read[text] is None):
            if format.type != DATE:
                raise _no_number(column, text)
            read[text] = self._instant(column, text)  # such as seconds since 1970
        return [read[value] if isinstance(value, _Written) else value for value in values]


def _no_number(column: str, value: Any) -> InputError:
    return InputError(f"{quoted(column)} needs a number, not {quoted(value)}.")


@lru_cache(maxsize=256)
def _key(role: str, keys: tuple[str, ...], trained: str | None) -> str:
    """The key that plays a role: the training log's column, or else one of a usual name."""
    found = candidates(role, keys, trained) or candidates(role, keys)
    return role if role in found or not found else found[0]


@lru_cache(maxsize=256)
def _parts(trained: str, keys: tuple[str, ...]) -> list[str]:
    """The keys that were joined into an activity. A program may leave out those that are empty."""
    parts = parts_of(trained, keys) or ([] if candidates("activity", keys) else trained.split("+"))
    return [next(iter(candidates("activity", keys, part)), part) for part in parts]


@lru_cache(maxsize=4_096)
def _joined(texts: tuple[str | None, ...]) -> str | None:
    return joined_series([_cell("part", text) for text in texts]).item()


def _cell(name: str, value: Any) -> pl.Series:
    return pl.Series(name, [_text(value)], pl.String)


@lru_cache(maxsize=256)
def _start_key(keys: tuple[str, ...]) -> str:
    return next((key for key in keys if roles.is_start(key)), "")


def _paired(events: list[_Event]) -> list[_Event]:
    """Each start joins the complete that follows it. After the last complete, it is under way."""
    started = np.array([event.stage == UNDER_WAY for event in events], np.bool_)
    if not started.any():
        return events
    codes = np.unique([event.activity for event in events], return_inverse=True)[1]
    times = np.array([event.time for event in events])
    partners, pending = paired_starts(started, ~started, np.zeros_like(codes), codes, times)
    steps = [
        event if partner < 0 else event._replace(start=events[partner].start)
        for event, partner in compress(zip(events, partners, strict=True), ~started)
    ]
    return [*steps, *compress(events, pending)]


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
