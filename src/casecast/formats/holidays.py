"""Holidays: a file with a date a line, perhaps beside its name, or a list of dates."""

import os
import re
from collections.abc import Iterable
from datetime import date

import numpy as np
import polars as pl

from casecast.errors import InputError
from casecast.eventlog.durations import DAY, SECOND
from casecast.eventlog.events import NO_TIME
from casecast.eventlog.times import Timestamp
from casecast.eventlog.timestamps import parse_times
from casecast.support.files import StrPath, open_input
from casecast.support.limits import check_limit
from casecast.support.wording import quoted

Holidays = StrPath | Iterable[Timestamp]

_MAX_BYTES = 10_000_000
_DATE = re.compile(
    r"\d{1,4}[-/.] ?\d{1,2}[-/.] ?\d{2,4}|\b\d{8}\b"
    r"|\d{1,2}\.?[ -][^\W\d]{3,}\.?[ -]\d{2,4}|[^\W\d]{3,}\.? \d{1,2},? \d{4}"
)


def read_holidays(holidays: Holidays) -> tuple[int, ...]:
    """As days since 1970. Lines above the first date, and those that begin with #, are skipped."""
    source = "`holidays`"
    if isinstance(holidays, str | os.PathLike):
        source, texts = str(holidays), _dates_in(holidays)
    else:
        texts = [day.isoformat() if isinstance(day, date) else str(day) for day in holidays]
    if not texts:
        return ()
    try:
        times = parse_times(pl.Series(texts))
    except InputError:
        raise InputError(
            f"{source} has dates whose day and month cannot be told apart; write them like "
            "2025-12-25."
        ) from None
    if (unread := times.instants == NO_TIME).any():
        raise InputError(f"{source} has {quoted(texts[unread.argmax()])}, which is no date.")
    offsets = 0 if times.offsets is None else times.offsets.astype(np.int64) * SECOND
    return tuple(np.unique((times.instants + offsets) // DAY).tolist())


def _dates_in(path: StrPath) -> list[str]:
    with open_input(path) as file:
        check_limit(os.fstat(file.fileno()).st_size, _MAX_BYTES, str(path), "bytes", "list fewer")
        lines = file.read().decode("utf-8-sig", "replace").splitlines()  # only dates are read
    remedy = "give a text or CSV file with one date a line, like 2025-12-25"
    dates: list[str] = []
    for number, line in enumerate(lines, 1):
        found = [] if line.lstrip().startswith("#") else _DATE.findall(line)
        if len(found) > 1 or (dates and not found and re.match(r"[\s,;\"]*[^\s,;\"#]", line)):
            raise InputError(f"{path}, line {number} has not one date but {len(found)}; {remedy}.")
        dates += found
    if not dates:
        raise InputError(f"{path} holds no date; {remedy}.")
    return dates
