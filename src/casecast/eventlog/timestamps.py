"""A column of timestamps as instants, in one format decided from the whole column."""

from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

import numpy as np
import polars as pl

from casecast.errors import InputError, UsageError
from casecast.eventlog import spellings
from casecast.eventlog.durations import DAY, SECOND
from casecast.eventlog.events import NO_TIME
from casecast.eventlog.spellings import NUMBERS, YEAR_FIRST, YEARS_1000_TO_9999
from casecast.support.arrays import Bools, Ints
from casecast.support.text import as_text, decode, encode
from casecast.support.wording import quoted
from casecast.support.workers import Threads, in_order

ORDERS = ("year-first", "day-first", "month-first")  # indexed as in `spellings`
_YEAR_MONTH_DAY = ("abc", "cba", "cab")
_BATCH = 80_000


class _Count(NamedTuple):
    """Time as a number. Between `low` and `high`, a number can mean only this."""

    meaning: str
    low: float
    high: float
    microseconds: float


_COUNTS = {
    "excel": _Count("Excel dates", 20_000, 80_000, DAY),
    "epoch-s": _Count("seconds since 1970", 1e8, 1e10, 1e6),
    "epoch-ms": _Count("milliseconds since 1970", 1e11, 1e13, 1e3),
    "epoch-us": _Count("microseconds since 1970", 1e14, 1e16, 1),
    "epoch-ns": _Count("nanoseconds since 1970", 1e17, 9e18, 1e-3),
}
_EXCEL_1970 = 25_569
# A spreadsheet's 1.7E+09 has lost its digits, so a short exponent form is not a time.
_NUMBER = r"^-?[0-9]+([.,][0-9]*)?$|^[0-9]\.[0-9]{8,}[eE]\+?[0-9]+$"
_COMPACT_DATE = r"^(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d([0-2]\d[0-5]\d([0-5]\d)?)?$"


class TimeReading(NamedTuple):
    """What was decided from a whole column, so that any part of it can be read alike."""

    format: str | None  # given or found; None if the values explain themselves
    unit_is_guessed: bool
    offset: int | None  # for times that name none; None if the column has no zones


class Times(NamedTuple):
    instants: Ints  # microseconds since 1970 in UTC; NO_TIME where missing or unreadable
    offsets: Ints | None  # seconds east of UTC; None if the column has no zones
    reading: TimeReading
    notes: list[str]


def check_format(format: str | None) -> None:
    if format is not None and format not in (*ORDERS, *_COUNTS) and "%" not in format:
        raise UsageError(
            f"{quoted(format)} is no timestamp format; give `timestamp_format` "
            f"{', '.join((*ORDERS, *_COUNTS))} or a pattern such as '%d/%m/%Y %H:%M'."
        )


def parse_times(
    column: pl.Series,
    format: str | None = None,
    subject: str = "The log",
    *,
    like: TimeReading | None = None,
    is_saved: bool = False,
) -> Times:
    """Read text, numbers or typed dates. Stops if the column can be read in two ways.

    `like` is the reading of a whole column that this one is part of; then nothing is guessed.
    An order of day and month that `is_saved` with a model gives way to one that fits better.

    >>> times = parse_times(pl.Series(["01/02/1970 00:00+01:00", "13/02/1970 00:00Z"]))
    >>> times.reading.format, times.offsets.tolist(), int(times.instants[0]) // 3_600_000_000
    ('day-first', [3600, 0], 743)
    """
    check_format(format)
    notes: list[str] = []
    format, guessed = (like.format, like.unit_is_guessed) if like else (format, False)
    if column.dtype in (pl.Datetime, pl.Date):
        frame = _from_typed(column)
    else:
        written = as_text(column)
        column = written.cast(pl.String)
        may_count = like is None and (format is None or (is_saved and format in ORDERS))
        if may_count and (count := _count_format(column, subject)):
            notes.append(f"Times are read as {_COUNTS[count].meaning}.")
            format, guessed = count, True
        if format in _COUNTS:
            frame = _from_count(column, format, guessed=guessed)
        elif format is not None and format not in ORDERS:
            frame = _from_pattern(column, format)
        elif written.dtype != pl.String:  # such as bare dates, which repeat
            codes, values = encode(written)
            frame, format = _from_spellings(values, format, is_saved, notes, subject)
            frame = pl.DataFrame(decode(codes, part) for part in frame)
        else:
            frame, format = _from_spellings(column, format, is_saved, notes, subject)
    local, (low, high) = frame["local"].fill_null(NO_TIME).to_numpy(), YEARS_1000_TO_9999
    known, offsets = (local >= low) & (local <= high), None
    offset = like.offset if like else _usual_offset(frame["offset"], known, column, subject, notes)
    if offset is not None:
        offsets = frame["offset"].fill_null(offset).cast(pl.Int32).to_numpy() * known
        local = local - offsets * np.int64(SECOND)
    instants = np.where(known, local, NO_TIME)
    return Times(instants, offsets, TimeReading(format, guessed, offset), notes)


def parse_times_as_saved(column: pl.Series, format: str, subject: str) -> Times:
    """`parse_times` in a model's format, unless more of the values can be read without it."""
    times = parse_times(column, format, subject, is_saved=True)
    read = np.count_nonzero(times.instants != NO_TIME)
    if read == column.count() or format in ORDERS:
        return times
    try:
        guessed = parse_times(column, order_of(format), subject, is_saved=True)
    except InputError:
        if not read:
            raise
        return times
    guessed.notes.append(f"Times are not all written as {quoted(format)}, as in training.")
    return guessed if np.count_nonzero(guessed.instants != NO_TIME) > read else times


def datetimes(times: Times) -> pl.Series:
    instants = pl.Series(times.instants).set(pl.Series(times.instants == NO_TIME), None)
    return instants.cast(pl.Datetime("us", None if times.offsets is None else "UTC"))


def is_spelling(format: str | None) -> bool:
    """Whether a format says how dates are written, and not what a number counts."""
    return format is not None and format not in _COUNTS


def order_of(format: str) -> str | None:
    """The order of day and month, which a pattern may tell too."""
    if format in ORDERS:
        return format
    return {"%d": "day-first", "%m": "month-first"}.get(format[:2])


def parse_time(value: str | datetime, format: str | None = None) -> tuple[int, int | None]:
    """One typed time: microseconds since 1970, and its UTC offset if it names one.

    Without an offset the microseconds are the wall clock's, as in a log without zones.

    >>> parse_time("2 Jan 1970"), parse_time("1970-01-01T01:00+01:00")
    ((86400000000, None), (0, 3600))
    """
    text = value.isoformat() if isinstance(value, datetime) else value.strip()
    remedy = "write it like 2024-01-31 or 2024-01-31T14:30+01:00"
    for attempt in dict.fromkeys((format, None)):  # ISO is always understood
        try:
            times = parse_times(pl.Series([text]), attempt)
        except InputError:
            raise UsageError(f"The time {quoted(text)} is ambiguous; {remedy}.") from None
        if times.instants[0] != NO_TIME:
            return int(times.instants[0]), None if times.offsets is None else int(times.offsets[0])
    raise UsageError(f"{quoted(text)} is not a time; {remedy}.")


def _usual_offset(
    offsets: pl.Series, known: Bools, text: pl.Series, subject: str, notes: list[str]
) -> int | None:
    """The offset for times that have none, or None if no time has one."""
    zoned = known & (not offsets.has_nulls() or offsets.is_not_null().to_numpy())
    if not zoned.any():
        return None
    if (bare := known & ~zoned).any():
        example = quoted(text.filter(bare)[0])
        if offsets.filter(zoned).n_unique() > 1:
            raise InputError(
                f"{subject} mixes times with a UTC offset, like {quoted(text.filter(zoned)[0])}, "
                f"and without, like {example}; give all of them an offset, or none."
            )
        notes.append(f"Gave times without a UTC offset, like {example}, that of all the others.")
    return offsets[int(zoned.argmax())]


def _from_typed(column: pl.Series) -> pl.DataFrame:
    """Like all `_from_` functions: `local` wall-clock microseconds and a nullable `offset`."""
    if getattr(column.dtype, "time_zone", None) is None:
        return pl.select(local=column.dt.epoch("us"), offset=pl.lit(None, pl.Int32))
    offset = _zone_offsets(column)
    return pl.select(local=column.dt.epoch("us") + offset * SECOND, offset=offset)


def _zone_offsets(column: pl.Series) -> pl.Series:
    """Looking a zone up is slow, so a long column does it by day, except where clocks change."""

    def looked_up(times: pl.Series) -> pl.Series:
        local = times.dt.replace_time_zone(None).dt.epoch("us")
        return (local - times.dt.epoch("us")) // SECOND

    if len(column) < _BATCH or column.null_count():
        return looked_up(column)
    days = column.dt.epoch("us").to_numpy() // DAY
    if np.ptp(days) > len(days) // 4:
        return looked_up(column)
    instants = pl.Series(np.arange(days.min(), days.max() + 2) * DAY)
    midnights = instants.cast(pl.Datetime("us", "UTC"))
    by_day, days = looked_up(midnights.cast(column.dtype, strict=False)), days - days.min()
    changing = np.flatnonzero(by_day.ne_missing(by_day.shift(-1)).to_numpy()[days])
    return by_day.gather(days).scatter(changing, looked_up(column.gather(changing)))


def _as_numbers(text: pl.Series) -> pl.Series:
    plain = text.str.contains(_NUMBER)
    return text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).set(~plain, None)


def _count_format(text: pl.Series, subject: str) -> str | None:
    """The unit that the column counts in, if it is mostly numbers and they are no dates."""
    present = text.drop_nulls()
    sample = present.gather_every(len(present) // 1000 + 1)

    def mostly(pattern: str) -> bool:
        return 2 * sample.str.contains(pattern).sum() > len(sample)

    if not mostly(_NUMBER) or mostly(_COMPACT_DATE):
        return None
    numbers = _as_numbers(sample).drop_nulls().sort()
    middle = numbers[len(numbers) // 2]
    for name, count in _COUNTS.items():
        if count.low <= middle < count.high:
            return name
    raise InputError(
        f"{subject} has numbers like {middle:g} as times, and their unit is unclear; "
        f"give `timestamp_format` {', '.join(_COUNTS)} or a pattern, or `timestamp='none'`."
    )


def _from_count(text: pl.Series, format: str, *, guessed: bool) -> pl.DataFrame:
    count = _COUNTS[format]
    frame = pl.DataFrame({"n": _as_numbers(text), "whole": text.cast(pl.Int64, strict=False)})
    number, whole = pl.col("n"), pl.col("whole")
    valid = number.is_between(count.low, count.high) if guessed else number.is_not_null()
    if format == "excel":  # Excel keeps milliseconds; the rest is rounding noise
        local = ((number - _EXCEL_1970) * (DAY / 1000)).round() * 1000
    else:
        local = (number * count.microseconds).round()
    local = local.cast(pl.Int64, strict=False)
    if format == "epoch-ns":  # too many digits for a float
        local = pl.coalesce(whole // 1000, local)
    offset = pl.lit(None if format == "excel" else 0, pl.Int32)
    return frame.select(local=pl.when(valid).then(local), offset=offset)


def _from_pattern(text: pl.Series, format: str) -> pl.DataFrame:
    pattern = format.replace(".%f", "%.f")  # Python's %f is a fraction; Polars' counts nanoseconds
    offset: pl.Series | pl.Expr = pl.lit(None, pl.Int32)
    if pattern.endswith(("%z", "%:z", "%#z", "%Z")):
        pattern = pattern[: pattern.rindex("%")].rstrip()
        parts = text.str.extract_groups(
            r"^(.*?) ?((?:Z|[A-Z]{3,4})?(?:[+-][0-9]{2}:?[0-9]{0,2})?)$"
        )
        offset = spellings.zone_offsets(parts.struct[1])
        text = parts.struct[0].set(offset.is_null(), None)
    if ",%f" in pattern:
        pattern, text = pattern.replace(",%f", "%.f"), text.str.replace(",([0-9]+)$", ".${1}")
    try:
        if "%f" in pattern:
            raise pl.exceptions.ComputeError("%f must follow a point or a comma")
        local = text.str.to_datetime(pattern, time_unit="us", strict=False)
    except pl.exceptions.PolarsError as error:
        raise UsageError(
            f"Cannot use the timestamp format {quoted(format)} ({str(error).splitlines()[0]}); "
            "give a pattern such as '%d/%m/%Y %H:%M'."
        ) from None
    if local.dtype.time_zone is not None:  # type: ignore[attr-defined]
        return _from_typed(local)
    return pl.select(local=local.dt.epoch("us"), offset=offset)


def _from_spellings(
    text: pl.Series, order: str | None, is_saved: bool, notes: list[str], subject: str
) -> tuple[pl.DataFrame, str | None]:
    frame = _in_batches(spellings.read_iso, text)
    if frame["local"].count() == text.count():
        return frame, order
    rest = (frame["local"].is_null() & text.is_not_null()).arg_true()
    parts = _in_batches(spellings.take_apart, text.gather(rest).str.strip_chars())
    parts = parts.with_columns(row=rest)
    parts = parts.filter(pl.col("clock").is_not_null())
    undecided = parts.filter(pl.col("order") == NUMBERS)
    if len(undecided):
        year_first = frame["local"].count() + int((parts["order"] == YEAR_FIRST).sum())
        example = text[undecided["row"][0]]
        if order is None and year_first:
            # A spreadsheet that converts only some dates has swapped day and month in those.
            raise InputError(
                f"{subject} mixes year-first dates with dates like {quoted(example)}; write them "
                "alike, or give `timestamp_format` day-first or month-first for the latter."
            )
        if order is None or is_saved:
            saved, order = order, _decide_order(undecided, order, example, subject)
            if order != saved:
                unlike = ", unlike in training" * (saved is not None)
                notes.append(f"Dates like {quoted(example)} are read {order}{unlike}.")
        parts = parts.with_columns(pl.col("order").replace(NUMBERS, ORDERS.index(order)))
    local, offset = frame["local"].rechunk(), frame["offset"].rechunk()
    for (kind,), group in parts.group_by("order"):
        local.scatter(group["row"], _days(group, int(kind)) * DAY + group["clock"])
        offset.scatter(group["row"], group["offset"])
    return pl.DataFrame([local, offset]), order


def _in_batches(read: Callable[[pl.Series], pl.DataFrame], text: pl.Series) -> pl.DataFrame:
    """Polars would work on one column with one core, and hold all that lies between."""
    if len(text) <= _BATCH:
        return read(text)
    batches = [(text.slice(start, _BATCH),) for start in range(0, len(text), _BATCH)]
    return pl.concat(in_order(Threads(), read, batches))


def _days(parts: pl.DataFrame, order: int) -> pl.Series:
    """Days since 1970, or null where the parts are no date in this order."""
    year, month, day = (
        parts[name].fill_null(0).to_numpy().astype(np.int32) for name in _YEAR_MONTH_DAY[order]
    )
    year = np.where(year < 69, year + 2000, np.where(year < 100, year + 1900, year))
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    dates = months.astype("datetime64[D]") + (day - 1)
    valid = (month >= 1) & (month <= 12) & (dates.astype("datetime64[M]") == months)
    return pl.Series(dates.astype(np.int64)).set(pl.Series(~valid), None)


def _decide_order(parts: pl.DataFrame, saved: str | None, example: str, subject: str) -> str:
    """The order that makes dates of the most values, if it is saved or all such orders agree."""
    dates = parts.select("a", "b", "c").unique()
    readings = {ORDERS[order]: _days(dates, order) for order in (1, 2, 0)}
    most = max(days.count() for days in readings.values())
    best = {name: days for name, days in readings.items() if days.count() == most}
    if saved is not None and saved in best:
        return saved

    def span(name: str) -> int:
        days = best[name].drop_nulls().to_numpy()
        return int(np.ptp(days)) if len(days) else 0

    # 17/11/11 could be a day in 2017, but reading days as years scatters a log over decades.
    others = [span(name) for name in best if name != "year-first"]
    if "year-first" in best and others and span("year-first") >= min(others):
        del best["year-first"]
    first, *rivals = best
    if not all(best[first].equals(best[name]) for name in rivals):
        raise InputError(
            f"{subject} has dates like {quoted(example)} that can be read {' or '.join(best)}; "
            f"say which with `timestamp_format={first!r}` or a pattern such as '%d/%m/%Y %H:%M'."
        )
    return first
