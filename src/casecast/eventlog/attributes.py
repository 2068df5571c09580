"""A log's attribute columns: their names, and what they say about a prefix."""

import numpy as np
import polars as pl

from casecast.errors import InputError
from casecast.eventlog.events import NO_TIME
from casecast.eventlog.log import EventLog, Prefixes
from casecast.eventlog.placeholders import PLACEHOLDER_TEXT, placeholders
from casecast.eventlog.roles import case_attribute
from casecast.eventlog.timestamps import TimeReading, datetimes, is_spelling, parse_times
from casecast.support.names import match_name
from casecast.support.text import as_text, decode, is_text
from casecast.support.wording import quoted

CASE_PREFIX = "case:"
MISSING = (
    *("NA", "N/A", "n/a", "NaN", "nan", "NaT", "null", "NULL", "None", "<NA>", "-"),
    *("inf", "-inf", "Inf", "-Inf", "Infinity", "-Infinity"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"),
    *("\\N", "0000-00-00", "0000-00-00 00:00:00"),  # as MySQL writes them
)


def column_names(log: EventLog) -> list[str]:
    """Event attributes, then case attributes; one with an event attribute's name gets a prefix."""
    names = log.event_attributes.columns
    return names + [CASE_PREFIX * (name in names) + name for name in log.case_attributes.columns]


def find_column(log: EventLog, name: str) -> tuple[pl.Series, bool]:
    """A column, and whether it has a row per case instead of one per event."""
    for frame, own in (
        (log.event_attributes, name),
        (log.case_attributes, name),
        (log.case_attributes, name.removeprefix(CASE_PREFIX)),
    ):
        if (series := frame.get_column(own, default=None)) is not None:
            return series, frame is not log.event_attributes
    raise InputError(
        f"The log has no column {quoted(name)}, which the model uses; add it, or train again"
        " with `ignore_columns`."
    )


def attribute_names(log: EventLog) -> dict[str, str]:
    """Each attribute's own name, by every name that it may have in a file."""
    names = {name: name for name in column_names(log)}
    return {CASE_PREFIX + name: name for name in log.case_attributes.columns} | names


def attribute_named(log: EventLog, typed: str) -> str | None:
    names = attribute_names(log)
    return names.get(match_name(typed, names) or case_attribute(typed) or "")


def _spelled_dates(log: EventLog, name: str, values: pl.Series) -> pl.Series:
    """Dates that XES declares as strings stay text, and the log knows their format."""
    format = log.formats.get(name) or log.formats.get(CASE_PREFIX + name) or {}
    if not is_text(values) or format.get("type") != "date":
        return values
    style = format.get("style") or log.reading.get("timestamp_format")
    style = style if is_spelling(style) else None
    return datetimes(parse_times(values, like=TimeReading(style, False, format.get("offset"))))


def values_at(log: EventLog, name: str, rows: Prefixes) -> pl.Series:
    """What an attribute last said in each prefix."""
    column, per_case = find_column(log, name)
    if per_case:
        return column.gather(rows.case)
    filled = np.append(-1, np.flatnonzero(column.is_not_null().to_numpy()))
    starts = log.offsets[rows.case]
    latest = filled[np.searchsorted(filled, starts + rows.position) - 1]
    return decode(np.where(latest < starts, -1, latest), column)


def dates_at(log: EventLog, name: str, rows: Prefixes) -> pl.Series:
    """`values_at`, with null for a placeholder such as 1900-01-01.

    Reading cannot tell dates like 20240131 from numbers, but an option that asks for dates can.
    """
    values = _spelled_dates(log, name, values_at(log, name, rows))
    if not values.dtype.is_temporal():
        text = as_text(values).cast(pl.String)
        compact = text.str.contains("^(?:(?:1[789]|2[01]|99)[0-9]{6}|0{8})$")
        none = text.str.contains(PLACEHOLDER_TEXT)
        if not (compact | (none & (text.str.len_chars() > 7))).any() or not (compact | none).all():
            return values
        values = text.str.to_date("%Y%m%d", strict=False)
    times = values.dt.epoch("us").fill_null(NO_TIME).to_numpy()
    events = np.zeros(0, np.int64) if log.times is None else log.times
    return values.clone().scatter(np.flatnonzero(placeholders(times, events)), None)
