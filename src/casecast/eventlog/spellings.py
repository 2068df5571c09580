"""The ways a date and time are spelled, taken apart into numbers."""

import re

import numpy as np
import polars as pl

from casecast.eventlog.durations import DAY, SECOND
from casecast.support.text import decode, encode

# What a date's three parts are; NUMBERS leaves that to the whole column.
YEAR_FIRST, DAY_FIRST, MONTH_FIRST, NUMBERS = range(4)
YEARS_1000_TO_9999 = (-30_610_224_000 * SECOND, 253_402_300_799 * SECOND)

# English, German, French, Spanish, Dutch and Italian.
_MONTH_NAMES = (
    "january januar jänner janvier enero januari gennaio",
    "february februar février febrero februari febbraio",
    "march märz mrz mars marzo maart mrt",
    "april avril abril aprile",
    "may mai mayo mei maggio",
    "june juni juin junio giugno",
    "july juli juillet julio luglio",
    "august août agosto augustus",
    "september septembre septiembre settembre",
    "october oktober octobre octubre ottobre",
    "november novembre noviembre",
    "december dezember décembre diciembre dicembre",
)
_MONTHS = {
    name[:length]: number
    for number, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in range(3, len(name) + 1)
    if name[:length] != "jui"  # juin or juillet
}
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
# Hours east of UTC. Names with several meanings, such as CST and IST, are left out.
_ZONE_NAMES = (
    dict.fromkeys(("", "z", "utc", "gmt", "wet"), 0)
    | {"west": 1, "bst": 1, "cet": 1, "mez": 1, "cest": 2, "mesz": 2, "eet": 2, "eest": 3}
    | {"jst": 9, "aest": 10, "aedt": 11}
    | {"est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
)
_ZONE = (
    rf"(?:(?:{'|'.join(filter(None, _ZONE_NAMES))}) ?)?"
    r"(?:[+-][0-9]{1,2}(?::?[0-9]{2})?)?(?: ?\[[^\]]+\]| \([^)]+\)| [a-z]{3,4})??"
)
_ZONE_PARTS = re.compile(
    r" ?([a-z]*) ?(?:([+-])([0-9]{1,2}?):?([0-9]{2})?(?: ?[\[(].*| [a-z]+)?)?(?:\[.*)?"
)
_WORD = "[a-zäéû]{3,10}"
_SPELLING = (
    rf"^(?P<a>[0-9]{{4}}|[0-9]{{1,2}}|{_WORD})[-/., ]+(?P<b>[0-9]{{1,2}}|{_WORD})[-/., ]+"
    r"(?P<c>[0-9]{4}|[0-9]{1,2})\.?"
    r"(?:[t ,:_-]+(?P<hour>[0-9]{1,2})(?:[:.h](?P<minute>[0-9]{2})"
    r"(?:[:.](?P<second>[0-9]{2})(?:[.,:](?P<fraction>[0-9]+))?)?)?"
    r"(?: ?(?P<half>[ap])(?:\. ?)?m\.?)?)?"
    rf" ?(?P<zone>{_ZONE})$"
)
# Rarer spellings are rewritten as common ones, in this order.
_REWRITES = (
    ("[年月日]", " "),
    (r"\s{2,}|[^\S ]", " "),
    (rf"^(?:{'|'.join(_WEEKDAYS)})[a-z]*\.?,? ", ""),
    (r"([0-9])(?:st|nd|rd|th)\b", "${1}"),
    (r" (?:at|of|de|um) | uhr$", " "),
    (r"^([a-z]{3} [0-9]{1,2}) ([0-9]{1,2}:.+) ([0-9]{4})$", "${1} ${3} ${2}"),  # Unix and Java
    (rf"^([0-9]{{1,2}})({_WORD})([0-9]{{2}})", "${1} ${2} ${3}"),  # SAS
    (r"^((?:19|20)[0-9]{2})([0-9]{2})([0-9]{2})(t| |_|$|[0-9]{4})", "${1}-${2}-${3} ${4}"),
    (r"^([0-9-]{10})[t _]+([0-9]{2})([0-9]{2})([0-9]{2})?", "${1} ${2}:${3}:${4}"),
    (r":($|[ z+-])", "${1}"),
)
_SECONDS = "%Y-%m-%d %H:%M:%S"
_ISO = {10: "%Y-%m-%d", 16: "%Y-%m-%d %H:%M", 19: _SECONDS}  # by the text's length
_ISO |= {20 + digits: f"{_SECONDS}.%{digits}f" for digits in (3, 6, 9)}


def zone_offsets(zones: pl.Series) -> pl.Series:
    """Seconds east of UTC, or null for what is no zone.

    >>> zone_offsets(pl.Series(["Z", "-03:30", "+0100", "GMT+2", "CEST", "+25:00", ""])).to_list()
    [0, -12600, 3600, 7200, 7200, None, None]
    """
    lengths, runs = zones.rle().struct.unnest()  # a zone rarely differs from the row above
    codes, values = encode(runs)
    offsets = pl.Series([_zone_offset(zone.lower()) for zone in values], dtype=pl.Int32)
    return decode(codes.repeat(lengths.to_numpy()), offsets)


def _zone_offset(zone: str) -> int | None:
    if not (found := _ZONE_PARTS.fullmatch(zone)) or found[1] not in _ZONE_NAMES:
        return None
    name, sign, hours, minutes = found.groups("")
    if not sign:
        return _ZONE_NAMES[name] * 3600 if name else None
    if _ZONE_NAMES[name] or int(hours) >= 24 or int(minutes or 0) >= 60:
        return None
    return int(sign + hours) * 3600 + int(f"{sign}0{minutes}") * 60


def begins_like_date(text: str) -> bool:
    """A quick look that spares ids such as `task-42933` the patterns of `take_apart`."""
    word = re.match(r"[^\W\d_]+", text.lower())
    return not word or word[0][:3] in (*_MONTHS, *_WEEKDAYS, "jui")


def take_apart(text: pl.Series) -> pl.DataFrame:
    """A row per value: `order`, the date's parts `a b c`, `clock` in microseconds, and `offset`.

    `clock` is null where the value is no date. A part written with two digits stays below 100.
    """
    text = text.str.to_lowercase()
    parts = text.str.extract_groups(_SPELLING).struct.unnest()
    missed = (parts["a"].is_null() & text.is_not_null()).arg_true()
    if len(missed):
        rare = text.gather(missed)
        for pattern, replacement in _REWRITES:
            rare = rare.str.replace_all(pattern, replacement)
        again = rare.str.strip_chars().str.extract_groups(_SPELLING).struct.unnest()
        parts = pl.DataFrame([column.scatter(missed, again[column.name]) for column in parts])
    return parts.with_columns(offset=zone_offsets(parts["zone"])).select(_numbers())


def _numbers() -> list[pl.Expr]:
    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int16, strict=False)

    def month(name: str) -> pl.Expr:
        return pl.col(name).replace_strict(_MONTHS, default=None, return_dtype=pl.Int16)

    order = (
        pl.when(number("a").is_null())
        .then(pl.when(number("b").is_not_null()).then(MONTH_FIRST))
        .when(pl.col("a").str.len_bytes() == 4)
        .then(pl.when(number("a") >= 1000).then(YEAR_FIRST))
        .when(number("b").is_null())
        .then(DAY_FIRST)
        .otherwise(NUMBERS)
    )
    hour, minute, second = (
        number(name).fill_null(0).cast(pl.Int64) for name in ("hour", "minute", "second")
    )
    half = pl.col("half")
    hour24 = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    fraction = pl.col("fraction").str.head(6).str.pad_end(6, "0").cast(pl.Int64).fill_null(0)
    clock = (hour24 * 3600 + minute * 60 + second) * SECOND + fraction
    year_digits, hour_digits = (pl.col(name).str.len_bytes() for name in ("c", "hour"))
    valid = (
        (minute < 60)
        & (second <= 60)
        & ((hour < 24) | (clock == DAY))
        & (half.is_null() | (hour <= 12) | (half == "p") & (hour < 24))
        & ((hour_digits > 1) | half.is_not_null() | number("minute").is_not_null()).fill_null(True)
        & ((order == YEAR_FIRST) | (year_digits == 2) | (number("c") >= 1000))
        & ((pl.col("zone") == "") | pl.col("offset").is_not_null())
        & order.is_not_null()
    )
    return [
        order.cast(pl.Int8).alias("order"),
        pl.coalesce(number("a"), month("a")),
        pl.coalesce(number("b"), month("b")),
        number("c"),
        pl.when(valid).then(clock).alias("clock"),
        pl.col("offset"),
    ]


def read_iso(text: pl.Series) -> pl.DataFrame:
    """`local` microseconds and `offset` of the values that are ISO in the first one's manner.

    Most logs need nothing else, and Polars' own parser is several times quicker than a pattern.
    """
    first = str(text.first(ignore_nulls=True))
    zone = re.search(r":[0-9.]+(Z|[+-][0-9]{2}:?[0-9]{2}| UTC)\Z", first)
    mark = "T" if first[10:11] == "T" else " "
    local = _iso_times(text.str.head(-len(zone[1])) if zone else text, mark).to_physical()
    no_zones = pl.Series(dtype=pl.Int32).clear(len(text))
    offset = zone_offsets(text.str.tail(len(zone[1]))) if zone else no_zones
    frame, (low, high) = pl.DataFrame({"local": local, "offset": offset}), YEARS_1000_TO_9999
    valid = (local >= low) & (local <= high)  # Polars' %Y also takes the 19 of 19-01-24
    if zone and offset.has_nulls():
        valid &= offset.is_not_null()
    return frame if valid.all(ignore_nulls=False) else frame.select(pl.when(valid).then(pl.all()))


def _iso_times(text: pl.Series, mark: str) -> pl.Series:
    """Polars reads a pattern of fixed length five times as fast as one with any fraction."""

    def read(some: pl.Series, pattern: str = f"{_SECONDS}%.f") -> pl.Series:
        pattern = pattern.replace(" ", mark)
        return some.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)

    lengths = text.str.len_bytes().fill_null(0).to_numpy()
    usual = int(np.bincount(lengths.clip(max=99), minlength=1).argmax())
    if usual not in _ISO:
        return read(text)
    times = read(text, _ISO[usual])
    if len(rest := np.flatnonzero((lengths != usual) & (lengths > 0))):
        times = times.scatter(rest, read(text[rest]))
    return times
