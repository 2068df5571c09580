"""Giving attribute columns their real types, where no reading could be wrong."""

import re

import polars as pl

from casecast.errors import InputError
from casecast.formats.events.columns import is_identifier
from casecast.formats.events.text import as_text, blank_to_null, compact, decode, encode, quoted
from casecast.formats.events.times import ORDERS, parse_times
from casecast.log import NO_TIME

MAX_CATEGORIES = 100_000  # text with more distinct values gains nothing from a dictionary

_MISSING = (
    *("NA", "N/A", "n/a", "NaN", "nan", "NaT", "null", "NULL", "None", "<NA>", "-"),
    *("inf", "-inf", "Inf", "-Inf", "Infinity", "-Infinity"),
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?"),
)
_CURRENCY = "[$€£¥]"
_TRUTH = {"true": True, "false": False, "wahr": True, "falsch": False}
# No leading zeros and at most 15 digits: beyond that, digits are a name.
_WHOLE = "[+-]?(?:0|[1-9][0-9]{0,14})"
_GROUPED = "[+-]?[1-9][0-9]{{0,2}}(?:[{}][0-9]{{3}})+"
_SPACES = " '’"
_MAYBE_TYPED = re.compile(r"\W{0,3}\d|(?:true|false|wahr|falsch)$|[a-z]{3,9}\W.*\d{2}", re.I)


def typed(
    column: pl.Series,
    notes: list[str],
    *,
    declared: str | None = None,
    date_format: str | None = None,
    decimal_point: bool = True,
) -> pl.Series:
    """The column as Int64, Float64, Boolean or Datetime if all its values agree, else as text.

    Text is Categorical, or String past `MAX_CATEGORIES` values. `declared` is an XES type.
    `decimal_point` says that 1.234 is not a thousand and more.

    >>> typed(pl.Series("cost", ["1.234,5", "NA", "7"]), []).to_list()
    [1234.5, None, 7.0]
    >>> typed(pl.Series("room", ["007", "7"]), []).to_list()
    ['007', '7']
    """
    identifier = is_identifier(column.name) or declared == "id"
    if column.dtype.is_numeric():
        column = column.cast(pl.Float64) if column.dtype.is_decimal() else column
        column = _finite(column) if column.dtype.is_float() else column
        if not identifier or (column.dtype.is_float() and (column != column.floor()).any()):
            return column
    elif column.dtype in (pl.Datetime, pl.Date):
        zone = "UTC" if getattr(column.dtype, "time_zone", None) else None
        return column.dt.epoch("us").cast(pl.Datetime("us", zone))
    elif column.dtype == pl.Boolean:
        return column
    elif column.dtype == pl.Duration:
        return column.dt.total_microseconds() / 1e6
    text = compact(as_text(column))
    codes, values = encode(text) if text.dtype != pl.String else (None, text)
    values = blank_to_null(values)
    result = None if identifier else _convert(values, declared, date_format, decimal_point)
    if result is None:
        if not identifier and declared is None:
            _note_near_numbers(column.name, values, notes)
        few = values.head(2 * MAX_CATEGORIES).n_unique() <= MAX_CATEGORIES
        result = values.cast(pl.Categorical) if few else values
    return (result if codes is None else decode(codes, result)).alias(column.name)


def _convert(
    text: pl.Series, declared: str | None, date_format: str | None, decimal_point: bool
) -> pl.Series | None:
    if declared in ("int", "float"):
        numbers = text.cast(pl.Int64 if declared == "int" else pl.Float64, strict=False)
        if numbers.count() == text.count():
            return _finite(numbers) if declared == "float" else numbers
    # One look at one value spares most text columns all the rest.
    first = next((value for value in text.drop_nulls().head(20) if value not in _MISSING), None)
    if first is None or not _MAYBE_TYPED.match(first):
        return None
    text = text.set(text.is_in(_MISSING).fill_null(False), None)
    truth = _TRUTH | {"1": True, "0": False} if declared == "boolean" else _TRUTH
    if first.lower() in truth:
        result = text.str.to_lowercase().replace_strict(truth, default=None)
        return result if result.count() == text.count() else None
    if re.search(r"[0-9]([-/.])[0-9]+\1[0-9]{1,2}(\b|T|[0-9]{2})|[a-zA-Z]{3}\W.*[0-9]{2}", first):
        return _dates(text, date_format)
    return _numbers(_without_dressing(text), decimal_point)


def _finite(numbers: pl.Series) -> pl.Series:
    return numbers.set(numbers.is_finite().not_().fill_null(False), None)


def _without_dressing(text: pl.Series) -> pl.Series:
    """Numbers as accountants write them, (3) or 3- or $3, as plain numbers."""
    if not text.str.contains("[^0-9.,-]|-$").any():
        return text
    text = text.str.normalize("NFKC").str.replace("−", "-", literal=True)
    if text.str.extract(f"({_CURRENCY})").drop_nulls().n_unique() == 1:
        text = text.str.replace(f" ?{_CURRENCY} ?", "")
    return text.str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}")


def _note_near_numbers(name: str, values: pl.Series, notes: list[str]) -> None:
    sample = values.drop_nulls().head(1000)
    sample = sample.filter(~sample.is_in(_MISSING))
    numeric = sample.str.contains("^-?[0-9]+([.,][0-9]+)?$")
    if sample.str.contains("^-?[0-9]+[.,][0-9]+$").any() and 2 * numeric.sum() > len(sample):
        odd = sample.filter(~numeric)
        why = f"{quoted(odd[0])} is no number" if len(odd) else "its numbers have two readings"
        notes.append(f"{quoted(name)} stays text, because {why}.")


def _numbers(text: pl.Series, decimal_point: bool) -> pl.Series | None:
    def all_match(pattern: str) -> bool:
        return text.str.contains(f"^(?:{pattern})$").all()

    if all_match(_WHOLE):
        return text.cast(pl.Int64)
    readings = {}
    for point, group in (".,", ",."):
        whole = f"(?:{_WHOLE}|{_GROUPED.format(group + _SPACES)})"
        fraction = f"[{point}][0-9]+(?:[eE][+-]?[0-9]{{1,3}})?"
        if all_match(f"{whole}(?:{fraction}|[eE][+-][0-9]{{1,3}})?|[+-]?{fraction}"):
            digits = text.str.replace_all(f"[{group}{_SPACES}]", "")
            readings[point] = digits.str.replace(",", ".", literal=True).cast(pl.Float64)
    if len(readings) < 2 or readings["."].equals(readings[","]):
        return next(iter(readings.values()), None)
    # Every separator is followed by three digits: only a plain 1.234 can be trusted.
    return readings["."] if decimal_point and not text.str.contains(",").any() else None


def _dates(text: pl.Series, date_format: str | None) -> pl.Series | None:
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
        instants = pl.Series(times.instants).set(pl.Series(times.instants == NO_TIME), None)
        if instants.count() == text.count():
            return instants.cast(pl.Datetime("us", None if times.offsets is None else "UTC"))
    return None
