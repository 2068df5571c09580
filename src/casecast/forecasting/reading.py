"""Reading tomorrow's export the way the training log was read."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import polars as pl

from casecast.errors import InputError
from casecast.eventlog.attributes import CASE_PREFIX, find_column
from casecast.eventlog.events import UNDER_WAY
from casecast.eventlog.filters import FILTERS
from casecast.eventlog.log import EventLog
from casecast.eventlog.roles import candidates
from casecast.eventlog.times import Timestamp
from casecast.features.columns import CATEGORY, learned_kind
from casecast.formats.events.attributes import typed
from casecast.formats.events.lifecycle import is_complete
from casecast.formats.events.settings import ReadKeywords, Settings
from casecast.formats.events.values import BOOLEAN, DATE, NUMBER, TEXT, Format, format_key
from casecast.support.files import StrPath
from casecast.support.names import Names
from casecast.support.text import as_text, is_text
from casecast.support.wording import quoted

RENAMING = ("map", "group_by", "names")  # the keys of `reading` that say how activities are renamed
_NO_KEYWORDS = (*RENAMING, "formats", *FILTERS)


class Column(NamedTuple):
    """An attribute that a model reads."""

    scope: str  # "event" or "case"
    kind: str  # "category", "number" or "date"

    @classmethod
    def of(cls, log: EventLog, name: str) -> "Column":
        values, per_case = find_column(log, name)
        return cls("case" if per_case else "event", learned_kind(values))


class ModelReadKeywords(ReadKeywords, total=False):
    """The keywords of `read_log`, and the renaming that the commands do after it."""

    map: Mapping[str, str] | StrPath | None
    group_by: str | None
    where: str | None
    from_: Timestamp | None
    to: Timestamp | None
    with_: Names | None
    without: Names | None


def reading_of(log: EventLog) -> dict[str, Any]:
    """The options that a log was read with, its formats, and what lifecycle `auto` decided.

    `auto` could decide otherwise for an export whose steps have started but not yet completed.
    """
    reading = {name: value for name, value in log.reading.items() if value}
    if reading.get("lifecycle") == "auto":
        del reading["lifecycle"]
        if found := candidates("lifecycle", log.event_attributes.columns):
            column = log.event_attributes[found[0]]
            column = column if log.stages is None else column.filter(log.stages != UNDER_WAY)
            stages = as_text(column).unique().cast(pl.String)
            complete = all(map(is_complete, stages.drop_nulls()))
            reading["lifecycle"] = "complete" if complete else "all"
    return reading | {"formats": dict(log.formats)}


def saved_formats(reading: Mapping[str, Any], columns: Mapping[str, Column]) -> dict[str, Format]:
    """The formats of the training log. A file of version 1 knows only its used columns' types."""
    formats = {key: Format.from_state(state) for key, state in reading.get("formats", {}).items()}
    for name, (scope, kind) in columns.items():
        own = name.removeprefix(CASE_PREFIX) if scope == "case" else name
        key = format_key(formats, own, per_case=scope == "case")
        format = formats.get(key, Format(TEXT))
        if (NUMBER if format.type == BOOLEAN else format.type) != kind:
            format = Format(TEXT if kind == CATEGORY else kind)
        formats[key] = format._replace(is_used=True)
    return formats


def read_settings(
    saved: Mapping[str, Any], columns: Mapping[str, Column], given: Mapping[str, Any]
) -> Settings:
    """The settings of training, except those that are given."""
    if given.get("wide") and not saved.get("wide"):  # those columns were of a row per event
        saved = {k: v for k, v in saved.items() if k not in ("activity", "timestamp", "order")}
    options = {name: v for name, v in {**saved, **given}.items() if name not in _NO_KEYWORDS}
    formats = saved_formats(saved, columns)
    if given.get("timestamp_format"):
        formats = {k: f._replace(style=None) if f.type == DATE else f for k, f in formats.items()}
    return Settings.of(
        {**options, "saved": frozenset(saved.keys() - given.keys()), "formats": formats}
    )


def conformed(log: EventLog, settings: Settings, notes: list[str]) -> EventLog:
    """A log that was read without the model, with its attributes in the formats of training."""
    date_format = log.reading.get("timestamp_format") or settings.timestamp_format

    def read(column: pl.Series, per_case: bool) -> pl.Series:
        saved = settings.format_of(column.name, per_case=per_case)
        if saved is None or (saved.type == TEXT and is_text(column)):
            return column
        found = Format(**log.formats.get(CASE_PREFIX * per_case + column.name, {"type": TEXT}))
        is_changed = found.is_lossy if saved.type == TEXT else found.is_guess and saved.style == ","
        if is_changed and saved.is_used and not is_text(column):
            raise InputError(
                f"{quoted(column.name)} was read otherwise than in training, which changed its "
                "values; read the log with the model's own read_log."
            )
        if saved.fits(column.dtype) or not (saved.is_used or is_text(column)):
            return column
        return typed(column, notes, date_format=date_format, decimal_point=False, saved=saved)[0]

    return replace(
        log,
        event_attributes=pl.DataFrame(read(column, False) for column in log.event_attributes),
        case_attributes=pl.DataFrame(read(column, True) for column in log.case_attributes),
    )
