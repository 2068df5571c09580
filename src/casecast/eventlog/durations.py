"""Lengths of time, in microseconds and as users write them."""

import re
from datetime import timedelta

import numpy as np

from casecast.errors import UsageError

SECOND = 1_000_000
HOUR = 3_600 * SECOND
DAY = 24 * HOUR
MAX_DAYS = 365_000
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

    >>> parse_duration("1d 12h", "`within`") / DAY, parse_duration("2 weeks", "`within`") / DAY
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
    units = (("day", DAY), ("hour", HOUR), ("minute", 60 * SECOND), ("second", SECOND))
    name, size = next((unit for unit in units if microseconds >= unit[1]), units[-1])
    count = round(float(microseconds / size), 0 if microseconds >= 10 * size else 1)
    return f"{count:,g} {name}" + "s" * (count != 1)
