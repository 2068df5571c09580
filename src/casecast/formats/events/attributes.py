"""Giving attribute columns their real types, where no reading could be wrong."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import polars as pl

from casecast.errors import InputError
from casecast.eventlog.attributes import CASE_PREFIX, MISSING
from casecast.eventlog.roles import is_identifier
from casecast.eventlog.spellings import begins_like_date
from casecast.eventlog.timestamps import datetimes, is_spelling, parse_times
from casecast.formats.events import values as cells
from casecast.formats.events.values import BOOLEAN, DATE, NUMBER, SAMPLE_CELLS, TEXT, TRUTH, Format
from casecast.support.arrays import Ints
from casecast.support.text import as_text, blank_to_null, compact, decode, encode, is_text
from casecast.support.wording import counted, quoted

MAX_CATEGORIES = 100_000  # text with more distinct values gains nothing from a dictionary

_WORD = r"[^\W\d_]{3,9}\W.*\d{2}"  # as in März 2024
_MAYBE_DATE = re.compile(r"[0-9]([-/.])[0-9]+\1[0-9]{1,2}(\b|T|[0-9]{2})|" + _WORD)
_MAYBE_TYPED = re.compile(r"(?i)\W{0,3}\d|(?:true|false|wahr|falsch)$|" + _WORD)
_DECIMAL = "^-?[0-9]+[.,][0-9]+$"
_STRAY_VALUES = 2  # so few that are no numbers do not make a column one of text


class Kind(NamedTuple):
    """What was decided from a whole column, so that any part of it can be read alike."""

    dtype: pl.DataType
    format: Format | None  # None if the column holds nothing


def typed(
    column: pl.Series,
    notes: list[str],
    *,
    declared: str | None = None,
    date_format: str | None = None,
    decimal_point: bool = True,
    saved: Format | None = None,
    kind: Kind | None = None,
    rows: Ints | slice = slice(None),
) -> tuple[pl.Series, Kind]:
    """The column as Int64, Float64, Boolean or Datetime if all its values agree, else as text.

    Text is Categorical, or String past `MAX_CATEGORIES` values. `declared` is an XES type.
    `decimal_point` says that 1.234 is not a thousand and more. `saved` is the column's format in
    a model's training log. A given `kind` is not questioned. All rows count, but only `rows` are
    returned.

    >>> typed(pl.Series("cost", ["1.234,5", "NA", "7"]), [])[0].to_list()
    [1234.5, None, 7.0]
    >>> typed(pl.Series("room", ["007", "7"]), [])[0].to_list()
    ['007', '7']
    >>> typed(pl.Series("tariff", ["1.10"]), [], saved=Format(TEXT))[0].to_list()
    ['1.10']
    """
    identifier = is_identifier(column.name) or declared in ("id", "string")
    if identifier and isinstance(column.dtype, pl.Decimal) and not column.dtype.scale:
        column = as_text(column)  # a float would round its last digits
    column = _standard_type(column)
    if not is_text(column):
        if _keeps_type(column, identifier, saved, kind):
            return column.rechunk()[rows], Kind(column.dtype, _format_of(column.dtype))
        column = as_text(column)
    text = compact(column)
    codes, values = encode(text) if text.dtype != pl.String else (None, text)
    values = blank_to_null(values).alias(column.name)
    found = None
    if kind is not None:
        found = _convert(values, kind), kind
    elif saved is not None and saved.type != TEXT:
        found = _declared(values, declared) if saved.type == NUMBER else None
        found = found or _as_saved(values, saved, date_format, decimal_point, notes)
    elif not identifier and not (saved and saved.is_used):
        found = _declared(values, declared) or _guess(values, declared, date_format, decimal_point)
        if found and saved and found[1].dtype != pl.Datetime:  # a deadline needs its dates
            found = None
        elif not found and declared is None:
            _note_near_numbers(column.name, values, notes)
    elif declared == "string" and (dates := _dates(values, date_format)):
        found = _as_text(values, dates[1].format)  # for the options that ask for dates
    result, kind = found or _as_text(values)
    result = result.rechunk()[rows] if codes is None else decode(codes[rows], result)
    return result.alias(column.name), kind


def may_get_note(column: pl.Series, declared: str | None) -> bool:
    """Whether `typed`, without a saved format, may have something to say about the column."""
    if declared is not None or not is_text(column):
        return False
    return (column if column.dtype == pl.String else encode(column)[1]).str.contains(_DECIMAL).any()


def formats_state(
    event_kinds: Mapping[str, Kind], case_kinds: Mapping[str, Kind], date_format: str | None
) -> dict[str, dict[str, Any]]:
    """The columns' formats as a model saves them. Dates like the events' own follow those."""
    kinds = {**event_kinds, **{CASE_PREFIX + name: kind for name, kind in case_kinds.items()}}
    return {
        name: format._replace(
            style=None if format.style == date_format else format.style, is_used=False
        ).to_state()
        for name, (_, format) in kinds.items()
        if format is not None
    }


def _standard_type(column: pl.Series) -> pl.Series:
    if column.dtype.is_decimal() or column.dtype.is_float():
        return cells.finite(column.cast(pl.Float64) if column.dtype.is_decimal() else column)
    if column.dtype in (pl.Datetime, pl.Date):
        zone = "UTC" if getattr(column.dtype, "time_zone", None) else None
        return column.dt.epoch("us").cast(pl.Datetime("us", zone))
    if column.dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    return column if column.dtype.is_integer() or column.dtype == pl.Boolean else as_text(column)


def _keeps_type(
    column: pl.Series, identifier: bool, saved: Format | None, kind: Kind | None
) -> bool:
    if kind is not None:
        return kind.dtype == column.dtype
    if saved is not None and (saved.is_used or saved.fits(column.dtype)):
        return saved.fits(column.dtype)
    return not (identifier and column.dtype.is_numeric()) or (column != column.floor()).any()


def _format_of(dtype: pl.DataType) -> Format:
    return Format(DATE if dtype == pl.Datetime else BOOLEAN if dtype == pl.Boolean else NUMBER)


def _as_text(text: pl.Series, format: Format | None = None) -> tuple[pl.Series, Kind]:
    parts = (text.head(2 * MAX_CATEGORIES), text)  # the first usually settles it
    many = len(text) > MAX_CATEGORIES and any(
        part.drop_nulls().n_unique() > MAX_CATEGORIES for part in parts
    )
    dtype = pl.String() if many else pl.Categorical()
    is_filled = many or cells.first_value(text)
    return text.cast(dtype), Kind(dtype, (format or Format(TEXT)) if is_filled else None)


def _convert(text: pl.Series, kind: Kind) -> pl.Series:
    if kind.format is not None and kind.format.type != TEXT:
        text = cells.read_cells(text, kind.format)
    return text.cast(kind.dtype)


def _as_saved(
    text: pl.Series, saved: Format, date_format: str | None, decimal_point: bool, notes: list[str]
) -> tuple[pl.Series, Kind] | None:
    """The column in its format of training. If no model reads it, an odd cell keeps it text."""
    if saved.type == BOOLEAN and saved.is_used:
        is_truth = cells.booleans(text, TRUTH).count() == cells.without_missing(text).count()
        saved = saved if is_truth else saved._replace(type=NUMBER)
    if saved.type == DATE and saved.style is None and is_spelling(date_format):
        saved = saved._replace(style=date_format)
    distinct = cells.without_missing(text).drop_nulls().unique(maintain_order=True)
    try:
        format = cells.settled(distinct, saved, decimal_point, notes)
    except InputError as error:
        if saved.is_used:
            raise
        notes.append(str(error))
        return None
    result = cells.read_cells(text, format)
    odd = cells.without_missing(text).filter(result.is_null()).drop_nulls()
    if len(odd := odd.unique(maintain_order=True)):
        name, example = quoted(text.name), quoted(odd[0])
        if not saved.is_used:
            if len(odd) == len(distinct) and not is_identifier(text.name):
                return _guess(text, None, date_format, decimal_point)
            notes.append(f"{name} stays text, because {example} is no {saved.type}.")
            return None
        if len(odd) > max(_STRAY_VALUES, len(distinct) // 2):
            raise InputError(
                f"{name} held {saved.type}s in training, and here mostly values like {example}; "
                "export it as then, or train again."
            )
        count = counted(len(odd), "value")
        notes.append(f"Read {count} of {name} as missing: {example} is no {saved.type}.")
    if format.type == NUMBER and distinct.str.contains(f"^{cells.WHOLE}$").all():
        result = result.cast(pl.Int64)
    return result, Kind(result.dtype, format)


def _declared(text: pl.Series, declared: str | None) -> tuple[pl.Series, Kind] | None:
    if declared in ("int", "float"):
        numbers = text.cast(pl.Int64 if declared == "int" else pl.Float64, strict=False)
        if numbers.count() == text.count():
            return _standard_type(numbers), Kind(numbers.dtype, Format(NUMBER))
    return None


def _guess(
    text: pl.Series, declared: str | None, date_format: str | None, decimal_point: bool
) -> tuple[pl.Series, Kind] | None:
    if 0 < len(text) <= 2 and {*text} <= {"true", "false"}:  # some logs have dozens of these
        return text == "true", Kind(pl.Boolean(), Format(BOOLEAN))
    if not _MAYBE_TYPED.match(first := cells.first_value(text)):
        return None
    text = cells.without_missing(text)
    truth = TRUTH | {"1": True, "0": False} if declared == "boolean" else TRUTH
    if first.lower() in truth:
        result = cells.booleans(text, truth)
        is_whole = result.count() == text.count()
        return (result, Kind(result.dtype, Format(BOOLEAN))) if is_whole else None
    if dates := _dates(text, date_format):
        return dates
    return _numbers(text, decimal_point)


def _note_near_numbers(name: str, values: pl.Series, notes: list[str]) -> None:
    sample = values.drop_nulls().head(SAMPLE_CELLS)
    sample = sample.filter(~sample.is_in(MISSING))
    numeric = sample.str.contains("^-?[0-9]+([.,][0-9]+)?$")
    if sample.str.contains(_DECIMAL).any() and 2 * numeric.sum() > len(sample):
        odd = sample.filter(~numeric)
        why = f"{quoted(odd[0])} is no number" if len(odd) else "its numbers have two readings"
        notes.append(f"{quoted(name)} stays text, because {why}.")


def _numbers(text: pl.Series, decimal_point: bool) -> tuple[pl.Series, Kind] | None:
    format = Format(NUMBER, "." if decimal_point else None)
    if cells.is_adorned(text):
        signs = text.str.normalize("NFKC").str.extract(f"({cells.CURRENCY})").drop_nulls().unique()
        format = format._replace(currency=signs[0] if len(signs) == 1 else None, is_lossy=True)
        text = cells.plain_numbers(text, re.escape(format.currency or ""))
    if text.str.contains(f"^{cells.WHOLE}$").all():
        return text.cast(pl.Int64), Kind(pl.Int64(), format)
    parts = (text.head(SAMPLE_CELLS), text)  # the first usually settles it
    points = [p for p in ".," if all(cells.is_number(part, p).all() for part in parts)]
    if len(points) == 1:
        format = format._replace(style=points[0])
    elif not points:
        return None
    elif text.str.contains("[.,]").any():
        # Every mark is followed by three digits: only a plain 1.234 can be trusted.
        if not decimal_point or text.str.contains(",").any():
            return None
        format = format._replace(is_guess=True)
    if format.is_lossy or any(part.str.contains(r",|\.[0-9]*0$").any() for part in parts):
        format = format._replace(is_lossy=True)
    return cells.numbers(text, points[0], pl.Float64()), Kind(pl.Float64(), format)


def _dates(text: pl.Series, date_format: str | None) -> tuple[pl.Series, Kind] | None:
    first, has_pattern = cells.first_value(text), "%" in (date_format or "")
    may_be_date = _MAYBE_TYPED.match(first) and _MAYBE_DATE.search(first)
    if not (may_be_date and (has_pattern or begins_like_date(first))):
        return None
    text = cells.without_missing(text)
    # Versions and section numbers look like short dates; a full year or a clock tells them apart.
    if not text.str.contains("[0-9]{4}|[0-9]:[0-9]|/|[a-zA-Z]").all():
        return None
    for format in (date_format, None) if is_spelling(date_format) else (None,):
        try:
            times = parse_times(text, format)
        except InputError:
            return None
        if (result := datetimes(times)).count() == text.count():
            style, _, offset = times.reading
            return result, Kind(result.dtype, Format(DATE, style, offset=offset))
    return None
