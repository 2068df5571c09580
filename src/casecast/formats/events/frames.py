"""Tables that come with types: Polars and pandas frames."""

from typing import Any, Protocol, TypeGuard

import polars as pl
import polars.selectors as cs

from casecast.errors import UsageError
from casecast.formats.events.assembly import check_table_size
from casecast.formats.events.tables import Table, name_columns
from casecast.support.text import compact, unique_names
from casecast.support.wording import listed

_POLARS = (pl.DataFrame, pl.LazyFrame)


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
    frame = with_nulls(frame.lazy()).collect()
    check_table_size(source, frame.height, frame.width)
    columns = {
        name: compact(frame.to_series(number)).alias(name)
        for name, number in plain_columns(frame.lazy(), notes).items()
    }
    return Table(source, columns, lambda row: f"row {row + 1}", notes)


def with_nulls(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Null is the only missing value: there is no NaN and no empty text."""
    frame = frame.with_columns((cs.enum() | cs.by_dtype(pl.Null)).cast(pl.String))
    return frame.with_columns(cs.float().fill_nan(None), cs.string().replace("", None))


def plain_columns(frame: pl.LazyFrame, notes: list[str]) -> dict[str, int]:
    """`name_columns`, without those that hold lists, structures, bytes or objects."""
    schema = frame.collect_schema()
    types = schema.dtypes()
    numbers = name_columns(
        schema.names(), lambda number: frame.select(pl.nth(number)).collect().to_series(), notes
    )
    nested = [
        name
        for name, number in numbers.items()
        if types[number].is_nested()
        or isinstance(types[number], pl.Binary | pl.Object | pl.BaseExtension)
    ]
    if nested:
        notes.append(f"Left out the columns that hold no plain values: {listed(nested)}.")
    return {name: number for name, number in numbers.items() if name not in nested}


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
    # Objects may be of mixed types, or times with different offsets; as text nothing is lost.
    return pl.Series(
        column.astype("string").to_numpy(object, na_value=None).tolist(), dtype=pl.String
    )
