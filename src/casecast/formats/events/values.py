"""Text as numbers, booleans or dates in a known format, cell by cell."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple, Self

import polars as pl

from casecast.errors import InputError
from casecast.eventlog.attributes import CASE_PREFIX, MISSING
from casecast.eventlog.durations import DAY, SECOND
from casecast.eventlog.timestamps import ORDERS, TimeReading, datetimes, order_of, parse_times
from casecast.support.wording import quoted

TEXT, NUMBER, BOOLEAN, DATE = "text", "number", "boolean", "date"
SAMPLE_CELLS = 1000  # a column's first, which show how it is written
CURRENCY = "[$€£¥]"
TRUTH = {"true": True, "false": False, "wahr": True, "falsch": False}
# No leading zeros and at most 15 digits: beyond that, digits are a name.
WHOLE = "[+-]?(?:0|[1-9][0-9]{0,14})"
TWO_READINGS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_GROUP_MARKS = {".": ", '’", ",": ". '’"}  # by decimal mark
# Words for nothing, and placeholders beyond the times that can be read.
_NO_VALUE = (
    f"^(?:(?:{'|'.join(map(pl.escape_regex, MISSING))})$|0001-01-01|0?1[./-]0?1[./-]0001"
    r"|00[./-]00[./-]0000|0000-00-00|9999-12-31.23:59:59\.)"
)
_DAY_AND_MONTH = r"^\D*[0-9]{1,2}[-/., ]+[0-9]{1,2}[-/., ]"


class Format(NamedTuple):
    """How a column's values are written. A model keeps that of each column of its training log."""

    type: str
    style: str | None = None  # the decimal mark, or the order or pattern of dates; None if open
    currency: str | None = None
    offset: int | None = None  # for times that name none, in a column where others do
    is_used: bool = False  # a model reads the column, so it keeps its type whatever it holds
    is_guess: bool = False  # no value showed the decimal mark
    is_lossy: bool = False  # the numbers do not give their text back, as with 1.10

    def to_state(self) -> dict[str, Any]:
        return {name: v for name, v in self._asdict().items() if v is not None and v is not False}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        self = cls(**state)
        styles = {TEXT: (), BOOLEAN: (), NUMBER: tuple(_GROUP_MARKS), DATE: ORDERS}[self.type]
        is_pattern = self.type == DATE and "%" in (self.style or "")
        if not (
            (self.style in (None, *styles) or is_pattern)
            and (self.currency is None or re.fullmatch(CURRENCY, self.currency))
            and abs(self.offset or 0) * SECOND < DAY
        ):
            raise ValueError("a column has no known format")
        return self

    def fits(self, dtype: pl.DataType) -> bool:
        """Whether a column that comes with this type needs no reading."""
        if self.type == DATE:
            return dtype in (pl.Datetime, pl.Date)
        return self.type != TEXT and (dtype.is_numeric() or dtype in (pl.Boolean, pl.Duration))


def format_key(formats: Mapping[str, object], name: str, *, per_case: bool = False) -> str:
    """A column's key among formats. One file may give the case what another gives each event."""
    keys = (CASE_PREFIX + name, name) if per_case else (name, CASE_PREFIX + name)
    return next((key for key in keys if key in formats), keys[0])


def read_cells(text: pl.Series, format: Format) -> pl.Series:
    """Each cell by itself: in the format's style, or else in the only way that it can be read.

    >>> read_cells(pl.Series(["5.200", "7.25", "soon"]), Format(NUMBER, ",")).to_list()
    [5200.0, 7.25, None]
    >>> read_cells(pl.Series(["5.200", "7.25"]), Format(NUMBER)).to_list()
    [None, 7.25]
    """
    own, other = _readings(text, format)
    values = own.fill_null(other)
    if format.style is None:
        values = values.set((own != other).fill_null(False), None)
    if format.type == DATE:
        return values.cast(pl.Datetime("us", None if format.offset is None else "UTC"))
    return values


def settled(text: pl.Series, saved: Format, decimal_point: bool, notes: list[str]) -> Format:
    """A saved format for these distinct values. It gives way if they plainly have another style.

    One stray cell must not turn every 5.200 into 5.2, so a close vote is an `InputError`.
    """
    if saved.type == DATE and saved.offset is None:
        offset: int | None = 0
        with suppress(InputError):
            offset = parse_times(text.head(SAMPLE_CELLS), _styles(saved)[0]).reading.offset
        saved = saved._replace(offset=0 if offset and saved.is_used else offset)
    own, other = _readings(text, saved)
    unclear = text.filter(own != other)
    if unclear.is_empty():
        return saved
    only_own = text.filter(own.is_not_null() & other.is_null())
    only_other = text.filter(own.is_null() & other.is_not_null())
    first, second = _styles(saved)
    if saved.style is not None:
        if only_other.is_empty() or len(only_own) > len(only_other):
            return saved
        if only_own.is_empty() and len(only_other) > len(unclear):
            how = second if saved.type == DATE else f"with the decimal mark {second!r}"
            notes.append(f"{quoted(text.name)} is read {how}, unlike in training.")
            return saved._replace(style=second)
        raise InputError(
            f"{quoted(text.name)} has {quoted(only_other[0])}, which is not written as in "
            f"training, so {quoted(unclear[0])} has two readings; write all as in training, or "
            "train again."
        )
    if only_own.is_empty() != only_other.is_empty():
        return saved._replace(style=first if len(only_own) else second)
    if saved.type == NUMBER and decimal_point and not text.str.contains(",").any():
        return saved._replace(style=".")
    remedy = "give `timestamp_format`" if saved.type == DATE else "export it without digit grouping"
    raise InputError(
        f"{quoted(text.name)} has {quoted(unclear[0])}, which has two readings, and the model does "
        f"not know which is meant; {remedy}, or train again on such a file."
    )


def _styles(format: Format) -> tuple[str, str]:
    """A format's own style, and its rival."""
    if format.type != DATE:
        return (",", ".") if format.style == "," else (".", ",")
    own = format.style or "day-first"
    return own, "month-first" if order_of(own) == "day-first" else "day-first"


def _readings(text: pl.Series, format: Format) -> tuple[pl.Series, pl.Series]:
    """The values in each of the `_styles`, with null where a cell is not written so."""
    text = without_missing(text)
    first, second = _styles(format)
    if format.type == BOOLEAN:
        own = booleans(text, TRUTH | {"1": True, "0": False})
        return own, own
    if format.type == DATE:
        own = _instants(text, first, format)
        if first not in ORDERS and own.count() < text.count():
            own = own.fill_null(_instants(text, order_of(first) or "month-first", format))
        has_rival = text.str.contains(_DAY_AND_MONTH).any()
        return own, _instants(text, second, format) if has_rival else own
    currency = re.escape(format.currency) if format.currency else CURRENCY * format.is_used
    plain = plain_numbers(text, currency)
    own, other = (
        numbers(plain.set(~is_number(plain, point).fill_null(True), None), point, pl.Float64())
        for point in (first, second)
    )
    if format.is_used and (rest := own.is_null() & other.is_null() & text.is_not_null()).any():
        # A model wants a number, so here 007, 1e5 and true are no codes.
        loose = plain.str.strip_chars().cast(pl.Float64, strict=False)
        loose = loose.fill_null(booleans(text, TRUTH).cast(pl.Float64)).set(~rest, None)
        own, other = own.fill_null(loose), other.fill_null(loose)
    return finite(own), finite(other)


def _instants(text: pl.Series, style: str, format: Format) -> pl.Series:
    times = parse_times(text, like=TimeReading(style, False, format.offset or 0))
    return datetimes(times).to_physical()


def without_missing(text: pl.Series) -> pl.Series:
    missing = text.str.contains(_NO_VALUE)
    return text.set(missing.fill_null(False), None) if missing.any() else text


def first_value(text: pl.Series) -> str:
    """The first that is not missing, or nothing. One look at it settles most text columns."""
    first = text.first(ignore_nulls=True)
    if re.match(_NO_VALUE, str(first)):
        first = without_missing(text).first(ignore_nulls=True)
    return "" if first is None else str(first)


def booleans(text: pl.Series, truth: dict[str, bool]) -> pl.Series:
    return text.str.to_lowercase().replace_strict(truth, default=None, return_dtype=pl.Boolean)


def finite(numbers: pl.Series) -> pl.Series:
    return numbers.set(numbers.is_finite().not_().fill_null(False), None)


def is_adorned(text: pl.Series) -> bool:
    return text.str.contains("[^0-9.,-]|-$").any()


def plain_numbers(text: pl.Series, currency: str) -> pl.Series:
    """Numbers as accountants write them, (3) or 3- or $3, as plain ones. `currency` is a regex."""
    if not is_adorned(text):
        return text
    text = text.str.normalize("NFKC").str.replace("−", "-", literal=True)
    if currency:
        text = text.str.replace(f" ?{currency} ?", "")
    return text.str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}")


def is_number(text: pl.Series, point: str) -> pl.Series:
    whole = f"(?:{WHOLE}|[+-]?[1-9][0-9]{{0,2}}(?:[{_GROUP_MARKS[point]}][0-9]{{3}})+)"
    fraction = f"[{point}][0-9]+(?:[eE][+-]?[0-9]{{1,3}})?"
    return text.str.contains(f"^(?:{whole}(?:{fraction}|[eE][+-][0-9]{{1,3}})?|[+-]?{fraction})$")


def numbers(text: pl.Series, point: str, dtype: pl.DataType) -> pl.Series:
    digits = text.str.replace_all(f"[{_GROUP_MARKS[point]}]", "")
    return digits.str.replace(",", ".", literal=True).cast(dtype)
