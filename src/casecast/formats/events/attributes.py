"""Giving attribute columns their real types, where no reading could be wrong."""

import re
from typing import NamedTuple

import polars as pl

from casecast.errors import InputError
from casecast.eventlog.attributes import MISSING
from casecast.eventlog.events import NO_TIME
from casecast.eventlog.roles import is_identifier
from casecast.eventlog.timestamps import ORDERS, TimeReading, Times, parse_times
from casecast.support.text import as_text, blank_to_null, compact, decode, encode, is_text
from casecast.support.wording import quoted

MAX_CATEGORIES = 100_000  # text with more distinct values gains nothing from a dictionary

_CURRENCY = "[$€£¥]"
_TRUTH = {"true": True, "false": False, "wahr": True, "falsch": False}
# No leading zeros and at most 15 digits: beyond that, digits are a name.
_WHOLE = "[+-]?(?:0|[1-9][0-9]{0,14})"
_GROUPED = "[+-]?[1-9][0-9]{{0,2}}(?:[{}][0-9]{{3}})+"
_GROUP_MARKS = {".": ", '’", ",": ". '’"}  # by decimal mark
_MAYBE_DATE = re.compile(r"[0-9]([-/.])[0-9]+\1[0-9]{1,2}(\b|T|[0-9]{2})|[a-zA-Z]{3}\W.*[0-9]{2}")
_MAYBE_TYPED = re.compile(r"\W{0,3}\d|(?:true|false|wahr|falsch)$|[a-z]{3,9}\W.*\d{2}", re.I)


class Kind(NamedTuple):
    """What was decided from a whole column, so that any part of it can be read alike."""

    dtype: pl.DataType
    point: str = "."  # the decimal mark
    times: TimeReading | None = None


def typed(
    column: pl.Series,
    notes: list[str],
    *,
    declared: str | None = None,
    date_format: str | None = None,
    decimal_point: bool = True,
    kind: Kind | None = None,
) -> tuple[pl.Series, Kind]:
    """The column as Int64, Float64, Boolean or Datetime if all its values agree, else as text.

    Text is Categorical, or String past `MAX_CATEGORIES` values. `declared` is an XES type.
    `decimal_point` says that 1.234 is not a thousand and more. A given `kind` is not questioned.

    >>> typed(pl.Series("cost", ["1.234,5", "NA", "7"]), [])[0].to_list()
    [1234.5, None, 7.0]
    >>> typed(pl.Series("room", ["007", "7"]), [])[0].to_list()
    ['007', '7']
    """
    identifier = is_identifier(column.name) or declared == "id"
    column = _standard_type(column)
    if identifier and column.dtype.is_numeric():
        measures = kind.dtype.is_float() if kind else (column != column.floor()).any()
        column = column if measures else as_text(column)
    if not is_text(column):
        return column, Kind(column.dtype)
    text = compact(column)
    codes, values = encode(text) if text.dtype != pl.String else (None, text)
    values = blank_to_null(values)
    if kind is not None:
        result = _convert(values, kind)
    elif not identifier and (found := _guess(values, declared, date_format, decimal_point)):
        result, kind = found
    else:
        if not identifier and declared is None:
            _note_near_numbers(column.name, values, notes)
        parts = (values.head(2 * MAX_CATEGORIES), values)  # the first usually settles it
        many = any(part.drop_nulls().n_unique() > MAX_CATEGORIES for part in parts)
        kind = Kind(pl.String() if many else pl.Categorical())
        result = _convert(values, kind)
    return (result if codes is None else decode(codes, result)).alias(column.name), kind


def _standard_type(column: pl.Series) -> pl.Series:
    if column.dtype.is_decimal() or column.dtype.is_float():
        return _finite(column.cast(pl.Float64) if column.dtype.is_decimal() else column)
    if column.dtype in (pl.Datetime, pl.Date):
        zone = "UTC" if getattr(column.dtype, "time_zone", None) else None
        return column.dt.epoch("us").cast(pl.Datetime("us", zone))
    if column.dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    return column if column.dtype.is_integer() or column.dtype == pl.Boolean else as_text(column)


def _convert(text: pl.Series, kind: Kind) -> pl.Series:
    if isinstance(kind.dtype, pl.String | pl.Categorical):
        return text.cast(kind.dtype)
    text = _without_missing(text)
    if kind.times is not None:
        return _datetimes(parse_times(text, like=kind.times))
    if kind.dtype == pl.Boolean:
        return _booleans(text, _TRUTH)
    return _numbers(_plain_numbers(text), kind)


def _guess(
    text: pl.Series, declared: str | None, date_format: str | None, decimal_point: bool
) -> tuple[pl.Series, Kind] | None:
    if declared in ("int", "float"):
        numbers = text.cast(pl.Int64 if declared == "int" else pl.Float64, strict=False)
        if numbers.count() == text.count():
            return _standard_type(numbers), Kind(numbers.dtype)
    text = _without_missing(text)
    # One look at one value spares most text columns all the rest.
    first = text.first(ignore_nulls=True)
    if not isinstance(first, str) or not _MAYBE_TYPED.match(first):
        return None
    truth = _TRUTH | {"1": True, "0": False} if declared == "boolean" else _TRUTH
    if first.lower() in truth:
        result = _booleans(text, truth)
        return (result, Kind(result.dtype)) if result.count() == text.count() else None
    if _MAYBE_DATE.search(first) and (dates := _dates(text, date_format)):
        return dates
    text = _plain_numbers(text)
    kind = _number_kind(text, decimal_point)
    return None if kind is None else (_numbers(text, kind), kind)


def _without_missing(text: pl.Series) -> pl.Series:
    missing = text.is_in(MISSING).fill_null(False)
    return text.set(missing, None) if missing.any() else text


def _booleans(text: pl.Series, truth: dict[str, bool]) -> pl.Series:
    return text.str.to_lowercase().replace_strict(truth, default=None, return_dtype=pl.Boolean)


def _finite(numbers: pl.Series) -> pl.Series:
    return numbers.set(numbers.is_finite().not_().fill_null(False), None)


def _plain_numbers(text: pl.Series) -> pl.Series:
    """Numbers as accountants write them, (3) or 3- or $3, as plain numbers."""
    if not text.str.contains("[^0-9.,-]|-$").any():
        return text
    text = text.str.normalize("NFKC").str.replace("−", "-", literal=True)
    if text.str.extract(f"({_CURRENCY})").drop_nulls().n_unique() == 1:
        text = text.str.replace(f" ?{_CURRENCY} ?", "")
    return text.str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}")


def _note_near_numbers(name: str, values: pl.Series, notes: list[str]) -> None:
    sample = values.drop_nulls().head(1000)
    sample = sample.filter(~sample.is_in(MISSING))
    numeric = sample.str.contains("^-?[0-9]+([.,][0-9]+)?$")
    if sample.str.contains("^-?[0-9]+[.,][0-9]+$").any() and 2 * numeric.sum() > len(sample):
        odd = sample.filter(~numeric)
        why = f"{quoted(odd[0])} is no number" if len(odd) else "its numbers have two readings"
        notes.append(f"{quoted(name)} stays text, because {why}.")


def _number_kind(text: pl.Series, decimal_point: bool) -> Kind | None:
    def all_match(pattern: str) -> bool:
        return text.str.contains(f"^(?:{pattern})$").all()

    if all_match(_WHOLE):
        return Kind(pl.Int64())
    kinds = []
    for point, group in _GROUP_MARKS.items():
        whole = f"(?:{_WHOLE}|{_GROUPED.format(group)})"
        fraction = f"[{point}][0-9]+(?:[eE][+-]?[0-9]{{1,3}})?"
        if all_match(f"{whole}(?:{fraction}|[eE][+-][0-9]{{1,3}})?|[+-]?{fraction}"):
            kinds.append(Kind(pl.Float64(), point))
    if len(kinds) < 2 or not text.str.contains("[.,]").any():
        return next(iter(kinds), None)
    # Every mark is followed by three digits: only a plain 1.234 can be trusted.
    return kinds[0] if decimal_point and not text.str.contains(",").any() else None


def _numbers(text: pl.Series, kind: Kind) -> pl.Series:
    digits = text.str.replace_all(f"[{_GROUP_MARKS[kind.point]}]", "")
    return digits.str.replace(",", ".", literal=True).cast(kind.dtype)


def _dates(text: pl.Series, date_format: str | None) -> tuple[pl.Series, Kind] | None:
    # Versions and section numbers look like short dates; a full year or a clock tells them apart.
    if not text.str.contains("[0-9]{4}|[0-9]:[0-9]|/|[a-zA-Z]").all():
        return None
    for format in dict.fromkeys((date_format, None)):
        if format is not None and format not in ORDERS and "%" not in format:
            continue
        try:
            times = parse_times(text, format)
        except InputError:
            return None
        if (result := _datetimes(times)).count() == text.count():
            return result, Kind(result.dtype, times=times.reading)
    return None


def _datetimes(times: Times) -> pl.Series:
    instants = pl.Series(times.instants).set(pl.Series(times.instants == NO_TIME), None)
    return instants.cast(pl.Datetime("us", None if times.offsets is None else "UTC"))
