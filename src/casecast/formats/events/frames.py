"""Tables that come with types: Parquet files, and Polars and pandas frames."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from casecast.errors import InputError, UsageError
from casecast.formats.events.assembly import check_table_size
from casecast.formats.events.tables import Table, name_columns
from casecast.formats.events.text import blank_to_null, compact, listed


def read_parquet(files: Sequence[Path], source: str) -> Table:
    try:
        # Absolute paths, so that no name is taken for a URL or has its ~ expanded.
        scan = pl.scan_parquet([file.absolute() for file in files], glob=False)
        names = scan.collect_schema().names()
        check_table_size(source, scan.select(pl.len()).collect().item(), len(names))
        # Column by column, so that only one is ever held without a dictionary.
        columns = [_tidy(scan.select(pl.nth(n)).collect().to_series()) for n in range(len(names))]
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"{source} is truncated or damaged Parquet ({cause}); export it again."
        ) from None
    if len({len(column) for column in columns}) > 1:
        raise InputError(f"{source} is damaged Parquet (uneven columns); export it again.")
    return _table(source, names, columns)


def read_frame(frame: Any) -> Table:
    source = "The frame"
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, pl.DataFrame):
        columns = frame.get_columns()
    elif (
        any(kind.__module__.startswith("pandas") for kind in type(frame).__mro__)
        and frame.ndim == 2
    ):
        if levels := [name for name in frame.index.names if name and name not in frame.columns]:
            frame = frame.reset_index(levels)
        columns = [_from_pandas(column) for _, column in frame.items()]
    else:
        raise UsageError(
            f"Cannot read a log from a {type(frame).__name__}; give a path, or a Polars or pandas frame."
        )
    check_table_size(source, len(frame), len(columns))
    return _table(source, [str(name) for name in frame.columns], list(map(_tidy, columns)))


def _from_pandas(column: Any) -> pl.Series:
    if column.dtype != object:
        try:
            return pl.from_pandas(column.rename(""))
        except (ImportError, TypeError, ValueError, NotImplementedError, pl.exceptions.PolarsError):
            pass  # no pyarrow, or a type that Polars lacks, such as the fixed zone +05:30
    # Objects may be of mixed types, or times with different offsets; as text nothing is lost.
    return pl.Series(
        column.astype("string").to_numpy(object, na_value=None).tolist(), dtype=pl.String
    )


def _tidy(column: pl.Series) -> pl.Series:
    if column.dtype in (pl.Enum, pl.Null):
        column = column.cast(pl.String)
    if column.dtype.is_float():
        return column.fill_nan(None)
    return compact(blank_to_null(column)) if column.dtype == pl.String else column


def _table(source: str, names: Sequence[str], columns: Sequence[pl.Series]) -> Table:
    notes: list[str] = []
    named = name_columns(names, columns, notes)
    nested = [
        n for n, c in named.items() if c.dtype.is_nested() or c.dtype in (pl.Binary, pl.Object)
    ]
    if nested:
        notes.append(f"Left out the columns that hold no plain values: {listed(nested)}.")
    plain = {name: column for name, column in named.items() if name not in nested}
    return Table(source, plain, lambda row: f"row {row + 1}", notes)
