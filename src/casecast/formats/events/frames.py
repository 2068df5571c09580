"""Tables that come with types: Polars and pandas frames."""

import re
from typing import Any, Protocol, TypeGuard

import polars as pl
import polars.selectors as cs

from casecast.errors import InputError, UsageError
from casecast.eventlog.durations import SECOND
from casecast.eventlog.roles import candidates
from casecast.eventlog.spellings import zone_offsets
from casecast.formats.events.assembly import check_table_size
from casecast.formats.events.tables import Table, name_columns
from casecast.support.text import compact, unique_names
from casecast.support.wording import listed, quoted

_POLARS = (pl.DataFrame, pl.LazyFrame)
_DECIMAL_DIGITS = 38  # the most that Polars holds
# In hexadecimal digits: UTF-8 without control characters, and the groups of a UUID.
_NEXT = "[89ab][0-9a-f]"
_TEXT = (
    f"^(?:0[9ad]|[2-7].|(?:c[2-9a-f]|d.|e0[ab].|ed[89].|e[1-9abcef]{_NEXT}"
    f"|(?:f0[9ab].|f48.|f[1-3]{_NEXT}){_NEXT}){_NEXT})*$"
)
_UUID = "^(.{8})(.{4})(.{4})(.{4})(.{12})$"


class Frame(Protocol):
    """A Polars or pandas frame. pandas is optional, so its class cannot be named."""

    @property
    def columns(self) -> Any: ...


def is_frame(value: object) -> TypeGuard[Frame]:
    is_pandas = any(kind.__module__.startswith("pandas") for kind in type(value).__mro__)
    return getattr(value, "ndim", 0) == 2 if is_pandas else isinstance(value, _POLARS)


def read_frame(frame: Frame) -> Table:
    source, notes = "The frame", list[str]()
    if not is_frame(frame):
        raise UsageError(
            f"Cannot read a log from a {type(frame).__name__}; "
            "give a path, or a Polars or pandas frame."
        )
    if not isinstance(frame, _POLARS):
        frame = _from_pandas(frame)
    frame = with_nulls(with_plain_types(frame.lazy())).collect()
    check_table_size(source, frame.height, frame.width)
    columns = {
        name: compact(frame.to_series(number)).alias(name)
        for name, number in plain_columns(frame.lazy(), source, notes).items()
    }
    return Table(source, columns, lambda row: f"row {row + 1}", notes)


def with_plain_types(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Bytes, and times in a zone such as +05:30 that Polars cannot calculate with, as text."""
    changed = []
    for number, dtype in enumerate(frame.collect_schema().dtypes()):
        column = pl.nth(number)
        if isinstance(dtype, pl.BaseExtension) and dtype.ext_name() in ("arrow.uuid", "arrow.json"):
            stored = column.ext.storage()
            changed.append(_bytes_as_text(stored) if dtype.ext_storage() == pl.Binary else stored)
        elif dtype == pl.Binary:
            changed.append(_bytes_as_text(column))
        elif isinstance(dtype, pl.Datetime) and re.match("[+-]", zone := dtype.time_zone or ""):
            east = zone_offsets(pl.Series([zone])).item() * SECOND
            instants = column.to_physical().cast(pl.Datetime(dtype.time_unit)).dt.epoch("us")
            changed.append((instants + east).cast(pl.Datetime("us")).dt.to_string("iso") + zone)
    return frame.with_columns(changed) if changed else frame


def _bytes_as_text(column: pl.Expr) -> pl.Expr:
    """Each value as the text that it spells, or else as a UUID or in hexadecimal digits."""
    digits = column.bin.encode("hex")
    text = pl.when(digits.str.contains(_TEXT)).then(column).cast(pl.String)
    return text.fill_null(digits.str.replace(_UUID, "${1}-${2}-${3}-${4}-${5}"))


def with_nulls(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Null is the only missing value: there is no NaN and no empty text."""
    frame = frame.with_columns((cs.enum() | cs.by_dtype(pl.Null)).cast(pl.String))
    return frame.with_columns(cs.float().fill_nan(None), cs.string().replace("", None))


def plain_columns(frame: pl.LazyFrame, source: str, notes: list[str]) -> dict[str, int]:
    """`name_columns`, without those that hold lists, structures, objects or huge decimals."""
    schema = frame.collect_schema()
    types = schema.dtypes()
    numbers = name_columns(
        schema.names(), lambda number: frame.select(pl.nth(number)).collect().to_series(), notes
    )
    others = {
        name: types[number] for name, number in numbers.items() if not _is_plain(types[number])
    }
    plain = {name: number for name, number in numbers.items() if name not in others}
    for role in ("case", "activity"):
        if (found := candidates(role, others)) and not candidates(role, plain):
            raise InputError(
                f"{source} has {quoted(found[0])} of the type {others[found[0]]}, which cannot "
                f"name the {role}; export it as text."
            )
    if others:
        kinds = ", ".join(dict.fromkeys(map(str, others.values())))
        notes.append(f"Left out the columns that hold no plain values: {listed(others)} ({kinds}).")
    return plain


def _is_plain(dtype: pl.DataType) -> bool:
    if isinstance(dtype, pl.Decimal):
        return (dtype.precision or 0) <= _DECIMAL_DIGITS
    return not (dtype.is_nested() or isinstance(dtype, pl.Object | pl.BaseExtension))


def _from_pandas(frame: Any) -> pl.DataFrame:
    if levels := [name for name in frame.index.names if name and name not in frame.columns]:
        frame = frame.reset_index(levels)
    columns = (_from_pandas_column(column) for _, column in frame.items())
    return pl.DataFrame(dict(zip(unique_names(map(str, frame.columns)), columns, strict=True)))


def _from_pandas_column(column: Any) -> pl.Series:
    if column.dtype != object:
        try:
            series = pl.Series(column.rename(""))
            if not isinstance(series.dtype, pl.BaseExtension):  # periods and intervals
                return series
        except (ImportError, TypeError, ValueError, NotImplementedError, pl.exceptions.PolarsError):
            pass  # no pyarrow, or a type that Polars lacks, such as the fixed zone +05:30
    elif column.dropna().head(100).map(type).eq(bytes).any():
        values = (v if isinstance(v, bytes) else str(v).encode() for v in column)
        return pl.Series(values, dtype=pl.Binary).set(pl.Series(column.isna().to_numpy()), None)
    # Objects may be of mixed types, or times with different offsets; as text nothing is lost.
    return pl.Series(
        column.astype("string").to_numpy(object, na_value=None).tolist(), dtype=pl.String
    )
