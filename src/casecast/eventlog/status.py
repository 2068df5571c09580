"""The column that says which cases are finished: a yes, a closing date, or certain values."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from casecast.errors import InputError, UsageError
from casecast.eventlog.attributes import (
    MISSING,
    attribute_named,
    column_names,
    dates_at,
    find_column,
    values_at,
)
from casecast.eventlog.durations import SECOND
from casecast.eventlog.log import EventLog
from casecast.eventlog.prefixes import whole_cases
from casecast.eventlog.times import offset_near
from casecast.support.arrays import Bools
from casecast.support.names import match_name, resolve_names, unknown_name
from casecast.support.text import as_text
from casecast.support.wording import listed, quoted

_YES = ("true", "yes", "y", "1", "x", "closed", "finished", "done", "complete", "completed")
_NO = ("false", "no", "n", "0", "open", "running", "active")


def check_status(text: str, log: EventLog) -> None:
    """Refuse a value that no row of the log holds."""
    name, values = parse_status(text, log)
    if values is not None:
        held = as_text(find_column(log, name)[0]).drop_nulls().unique().cast(pl.String).sort()
        spellings = {value.casefold(): value for value in held}
        resolve_names(text.partition("=")[2], spellings.values(), f"{quoted(name)} value")


def parse_status(text: str, log: EventLog) -> tuple[str, Sequence[str] | None]:
    if name := attribute_named(log, text):
        return name, None
    typed, _, values = text.partition("=")
    if name := attribute_named(log, typed):
        return name, [value.strip().casefold() for value in (values, *values.split(","))]
    if activity := match_name(text, log.activities):  # as a date column of a wide table becomes
        raise UsageError(
            f"{quoted(activity)} is an activity, not a column; give it to `finished_after`."
        )
    raise unknown_name(typed, column_names(log), "column")


def flagged(log: EventLog, name: str, values: Sequence[str] | None) -> Bools:
    column = (values_at if values else dates_at)(log, name, whole_cases(log))
    if values is None and column.dtype.is_temporal():
        return column.is_not_null().to_numpy()
    text = as_text(column).cast(pl.String)
    if values is None:  # an export of open cases only has nothing but NULL for a closing date
        text = text.set(text.is_in(MISSING).fill_null(False), None)
    text = text.str.to_lowercase()
    if values is None and not text.is_in(_YES + _NO).all():
        seen = as_text(column).drop_nulls().unique(maintain_order=True)
        raise InputError(
            f"{quoted(name)} holds {listed(seen)}, not yes and no; say which mean finished, "
            f"as in `finished={quoted(f'{name}={seen[0]}')}`."
        )
    return text.is_in(values or _YES).fill_null(False).to_numpy()


def dated_after(log: EventLog, name: str, as_of: int) -> Bools:
    """Per case, whether the column holds a date that had not come yet at `as_of`."""
    column = dates_at(log, name, whole_cases(log))
    if column.dtype not in (pl.Datetime, pl.Date):
        return np.zeros(len(log), np.bool_)
    if getattr(column.dtype, "time_zone", None) is None:
        as_of += offset_near(log, as_of) * SECOND
    return (column.dt.epoch("us") > as_of).fill_null(False).to_numpy()


def is_stamped(log: EventLog, name: str) -> Bools:
    """Per case, whether the column has a value from the first event on that never changes."""
    if name not in log.event_attributes.columns:
        return np.ones(len(log), np.bool_)
    values = log.event_attributes[name]
    first = values.gather(np.repeat(log.offsets[:-1], log.lengths))
    differs = (values.is_not_null() & values.ne_missing(first)).to_numpy()
    return log.count_per_case(differs) == 0
