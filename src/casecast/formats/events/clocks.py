"""Dates and times of day that stand in separate columns."""

import re
from collections.abc import Sequence
from typing import TypeVar

import polars as pl

from casecast.eventlog import roles
from casecast.eventlog.spellings import take_apart
from casecast.formats.events.columns import Columns, mostly
from casecast.formats.events.settings import Settings
from casecast.support.text import as_text

_Text = TypeVar("_Text", pl.Series, pl.Expr)

HHMMSS = "HHMMSS"  # as SAP writes a clock; a spreadsheet drops its leading zeros

_CLOCK = r"^[0-9]{1,2}:[0-9]{2}(:[0-9]{2}([.,][0-9]+)?)?\s?([aApP]\.?\s?[mM]\.?)?$"
_COMPACT_CLOCK = "^(([01][0-9]|2[0-3])[0-5][0-9][0-5][0-9]|240000)$"
_COMPACT_DATE = "^(19|20)[0-9]{2}(0[1-9]|1[0-2])[0-3][0-9]$"
_SAP_CLOCK = "utime|uzeit|cputm|(er|ae)(zet|zeit|tim|uhr)"
_DURATION = (
    "duration|dauer|elapsed|effort|spent|length|wait|processing|service|handl|cycle|lead|total"
)
_EXCEL_DAY_ZERO = "^1899-12-3[01] "  # how a cell with only a time of day is read
_MIDNIGHT = r"[ T]00:00:00(\.0+)?$"


def joined_time(parts: Sequence[pl.Series], clock: str | None, settings: Settings) -> pl.Series:
    """A time column, or a date and a clock as one. `clock` is that of `clock_format`."""
    if len(parts) == 1:
        return parts[0]
    date, time = (_digits(as_text(part).cast(pl.String)) for part in parts)
    name, time = f"{date.name} and {time.name}", time.str.replace(_EXCEL_DAY_ZERO, "")
    if clock == HHMMSS:
        time = time.str.zfill(6).zip_with(time.str.contains("^[0-9]+$").fill_null(False), time)
    if "%H%M" not in (settings.timestamp_format or ""):
        time = time.str.replace("^([0-9]{2})([0-9]{2})([0-9]{2})$", "$1:$2:$3")
    return (date.str.replace(_MIDNIGHT, "") + " " + time).alias(name)


def clock_format(columns: Columns, time: Sequence[str], settings: Settings) -> str | None:
    """`HHMMSS` if the clock's 1430 is 00:14:30. Among clocks of four digits it is 14:30."""
    if len(time) != 2:
        return None
    text, is_sap = _digits(columns.text(time[1]).cast(pl.String)), _is_sap_clock(time[1])
    if is_sap or settings.clock or columns.answer(text.str.contains("^[0-9]{5,6}$").any()):
        return HHMMSS
    return None


def holds_dates(columns: Columns, name: str, *, compact: bool = False) -> bool:
    """With `compact`, numbers like 20240131 count too."""
    if columns.types[name] in (pl.Datetime, pl.Date):
        return True
    if roles.is_identifier(name):
        return False
    sample = columns.sample(name)
    if compact and mostly(_digits(sample), _COMPACT_DATE):
        return True
    if not sample.str.contains("[0-9][-/. :年]").any():
        return False
    return 2 * take_apart(sample)["clock"].count() > len(sample)


def has_clock(columns: Columns, name: str) -> bool:
    sample = columns.sample(name).str.replace(_MIDNIGHT, "")
    return sample.str.contains(":|[0-9]{9}|[0-9] [0-9]{1,2}[.h][0-9]|^[0-9]{5}[.,]").any()


def is_clock(columns: Columns, name: str) -> bool:
    return mostly(columns.sample(name).str.replace(_EXCEL_DAY_ZERO, ""), _CLOCK)


def date_and_clock(columns: Columns, names: list[str], found: list[str]) -> tuple[str, str] | None:
    """Two columns such as `End date` and `End time`, or ERDAT and ERZET, that make one time."""

    def stem(name: str) -> str:
        words = "date|time|datum|uhrzeit|zeit|of|day|(dat|dt|zet|tim|tm|uhr)$"
        return re.sub(words, "", roles.plain(name))

    related = [name for name in names if stem(name) == stem(found[0])]
    if len(related) != 2 or not set(found) <= set(related):
        return None
    clocks = [name for name in related if is_clock(columns, name) or _is_compact(columns, name)]
    dates = [name for name in related if name not in clocks]
    return (dates[0], clocks[0]) if len(dates) == 1 and not has_clock(columns, dates[0]) else None


def lone_clocks(columns: Columns, names: list[str], date: str) -> list[str]:
    """The columns that may be the time of day of bare dates, whatever their names."""
    if has_clock(columns, date):
        return []
    names = [name for name in names if not re.search(_DURATION, roles.plain(name))]
    return [
        name
        for name in names
        if is_clock(columns, name) or (roles.names_clock(name) and _is_compact(columns, name))
    ]


def _digits(text: _Text) -> _Text:
    """Without the `.0` and the thousands marks that a program gave to what it took for a number."""
    text = text.str.replace(r"^([0-9]+)\.0$", "$1")
    return text.str.replace("^([0-9]{1,3})[,. ]([0-9]{3})(?:[,. ]([0-9]{3}))?$", "$1$2$3")


def _is_sap_clock(name: str) -> bool:
    return re.search(f"({_SAP_CLOCK})$", roles.plain(name)) is not None


def _is_compact(columns: Columns, name: str) -> bool:
    """Without its zeros a clock looks like any number, so then its name must say what it is."""
    sample = _digits(columns.sample(name))
    if mostly(sample, _COMPACT_CLOCK) and not roles.names_clock(name):
        return True
    if not roles.names_clock(name) or not sample.str.contains("^[0-9]+$").any():
        return False
    valid = sample.str.zfill(6).str.contains(_COMPACT_CLOCK).sum()
    is_long = _is_sap_clock(name) or sample.str.contains("^[0-9]{5,6}$").any()
    return is_long and 10 * valid >= 9 * len(sample)
