"""What a worksheet's cells hold beyond the text that the reader gives for them."""

from typing import Any

import polars as pl

from casecast.eventlog.roles import candidates, plain
from casecast.formats.events.delimited import DATED
from casecast.formats.events.settings import Settings
from casecast.formats.events.values import SAMPLE_CELLS, TWO_READINGS
from casecast.support.text import as_text

_NUMBER = r"^-?[0-9]+(\.[0-9]+)?$"
_DATE = "^[0-9]{4}-[0-9]{2}-[0-9]{2} "
# A time of day or a duration is stored as so long after day zero, in one of two calendars.
_DAY_ZERO = "^(1899-12-3[01]|1904-01-01) "
_EARLY = "^(189[0-9]|19[01][0-9])-[0-9-]{5} "


def exact_cells(
    book: Any,
    sheet: str,
    text: pl.DataFrame,
    start: int,
    header: list[str],
    settings: Settings,
    has_long_numbers: bool,
) -> pl.DataFrame:
    """The rows from `start` on, with every digit, durations in seconds and bare times of day.

    As text, a number has at most nine decimals and a duration is a date in 1900. Columns that may
    be such are read again with their types, which most workbooks do not need.
    """
    columns = text.slice(start).get_columns()
    times = {plain(name) for name in (settings.timestamp or "").split("+")}
    wanted: dict[int, str | None] = {}  # None leaves the type to the cells
    for number, (name, column) in enumerate(zip(header, columns, strict=False)):
        sample = column.drop_nulls().head(SAMPLE_CELLS)
        if sample.str.contains(_EARLY).any() and _holds_no_dates(column):
            if plain(name) in times or candidates("timestamp", [name]):
                columns[number] = column.str.replace(_DAY_ZERO, "")
            else:
                wanted[number] = None if column.str.contains(_EARLY).all() else "duration"
        elif sample.str.contains(_NUMBER).any() and _may_be_inexact(column, has_long_numbers):
            wanted[number] = None if column.str.contains(_NUMBER).all() else "float"
    if wanted:
        dtypes = {number: dtype for number, dtype in wanted.items() if dtype}
        again = book.load_sheet(
            sheet, header_row=None, skip_rows=start, schema_sample_rows=None, dtypes=dtypes
        ).to_polars()
        for number, dtype in wanted.items():
            columns[number] = _exact(columns[number], again.to_series(number), dtype is None)
    return pl.DataFrame({str(number): column for number, column in enumerate(columns)})


def _holds_no_dates(column: pl.Series) -> bool:
    return column.filter(column.str.contains(_DATE)).str.contains(_EARLY).all()


def _may_be_inexact(column: pl.Series, has_long_numbers: bool) -> bool:
    """Besides rounding, the text 1.234 hides that its point is no thousands mark."""
    if has_long_numbers or column.str.contains(r"\.[0-9]{9}$").any():
        return True
    fractions = column.filter(column.str.contains(".", literal=True))
    return 2 * fractions.str.contains(TWO_READINGS).sum() >= len(fractions) > 0


def _exact(text: pl.Series, typed: pl.Series, is_of_one_type: bool) -> pl.Series:
    if typed.dtype == pl.Duration:
        seconds = as_text(typed.dt.total_milliseconds() / 1000)
        return seconds.zip_with(text.str.contains(_EARLY).fill_null(True), text)
    if typed.dtype == pl.Datetime:
        is_clock = text.str.contains(_DAY_ZERO).all() and not text.str.ends_with(" 00:00:00").all()
        return text.str.replace(_DAY_ZERO, "") if is_clock else text
    if typed.dtype != pl.Float64:
        return text
    if is_of_one_type and (typed != typed.floor()).any():
        return typed
    is_rounded = text.str.contains(_NUMBER) & (typed != text.cast(pl.Float64, strict=False))
    return as_text(typed).zip_with(is_rounded.fill_null(False), text)


def continues(log: pl.DataFrame, sheet: pl.DataFrame) -> bool:
    """Whether a sheet has more of a log's rows, and no header: exports go on so in a full one."""
    sheet = sheet.filter(pl.any_horizontal(pl.all().is_not_null())).head(SAMPLE_CELLS)
    if sheet.width > log.width or sheet.is_empty():
        return False
    dated, known = [], False
    for ours, theirs in zip(log, sheet, strict=False):
        if ours.count() and ours.head(SAMPLE_CELLS).str.contains(DATED).all():
            dated.append(theirs.str.contains(DATED).all())
        elif theirs[0] is not None and not theirs.str.contains(_NUMBER).any():
            known |= theirs[0] in ours
    if not dated:
        return known and sheet.width == log.width
    has_times = sheet.head(1).select(pl.any_horizontal(pl.all().str.contains(DATED))).item()
    return bool(has_times) and all(dated) and (known or sheet.width == log.width)
