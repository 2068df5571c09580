"""Result tables as CSV, Parquet or JSON, and reading them back."""

import gzip
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

import polars as pl
import polars.selectors as cs

from casecast.errors import InputError, UsageError
from casecast.files import StrPath, atomic_output, open_input

TABLE_SUFFIXES = (".csv", ".csv.gz", ".tsv", ".parquet", ".json", ".jsonl")

# Apostrophes already in front get one more, so that taking one off is always right.
_FORMULA = r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])"
_TEXT = cs.string(include_categorical=True) | cs.enum()
_ROWS_PER_WRITE = 250_000


def guard_formulas(text: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run.

    >>> guard_formulas(pl.Series(["=1+1", "pay", "'=x"])).to_list()
    ["'=1+1", 'pay', "''=x"]
    """
    return text.cast(pl.String).str.replace(f"^({_FORMULA})", "'${1}")


def unguard_formulas(text: pl.Series) -> pl.Series:
    """Undo `guard_formulas`."""
    if not text.str.starts_with("'").any():
        return text
    return text.str.replace(f"^'({_FORMULA})", "${1}")


def output_suffix(path: StrPath, allowed: tuple[str, ...] = TABLE_SUFFIXES) -> str:
    """The format that a name asks for. Call it early, to refuse a wrong name before the work."""
    for suffix in allowed:
        if Path(path).name.lower().endswith(suffix):
            return suffix
    raise UsageError(f"Cannot tell a format from {path}; end the name in {', '.join(allowed)}.")


@contextmanager
def packed_output(path: StrPath) -> Iterator[BinaryIO]:
    """`atomic_output`, compressed if the name ends in .gz. Equal content gives equal bytes."""
    with atomic_output(path) as file:
        if Path(path).suffix.lower() == ".gz":
            with gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0) as packed:
                yield cast(BinaryIO, packed)
        else:
            yield file


def write_table(frame: pl.DataFrame, path: StrPath) -> None:
    """Write the whole table or nothing, in the format that the suffix names.

    `.json` is an array of objects and `.jsonl` an object a line. In CSV and TSV, text that a
    spreadsheet would run as a formula gets an apostrophe in front, in the header too.
    """
    suffix = output_suffix(path)
    with packed_output(path) as file:
        if suffix == ".parquet":
            _write_parquet(frame, file)
        elif suffix == ".json":
            file.write(frame.write_json().encode() + b"\n")
        else:
            for start in range(0, max(frame.height, 1), _ROWS_PER_WRITE):
                rows = frame.slice(start, _ROWS_PER_WRITE)
                text = rows.write_ndjson() if suffix == ".jsonl" else _csv(rows, suffix, not start)
                file.write(text.encode())


def _write_parquet(frame: pl.DataFrame, file: BinaryIO) -> None:
    try:
        # Category numbers depend on what the process has read before; plain text does not.
        frame.with_columns(cs.categorical().cast(pl.String)).write_parquet(file)
    except pl.exceptions.ComputeError as error:  # how Polars reports a full disk
        raise OSError(str(error).splitlines()[0]) from None


def _csv(frame: pl.DataFrame, suffix: str, header: bool) -> str:
    if nested := frame.select(cs.nested() | cs.binary() | cs.duration()).columns:
        raise UsageError(f"The column {nested[0]!r} does not fit in CSV cells; write .parquet.")
    text = frame.select(_TEXT)
    frame = frame.with_columns(guard_formulas(column) for column in text)
    frame.columns = guard_formulas(pl.Series(frame.columns)).to_list()
    return frame.write_csv(separator=_separator(suffix), include_header=header)


def _separator(suffix: str) -> str:
    return "\t" if suffix == ".tsv" else ","


def read_table(path: StrPath) -> pl.DataFrame:
    """Read what `write_table` wrote, with the original names. CSV cells come back as text."""
    suffix = output_suffix(path)
    with open_input(path) as file:
        try:
            if suffix == ".parquet":
                return pl.read_parquet(file)
            if suffix in (".json", ".jsonl"):
                read = pl.read_json if suffix == ".json" else pl.read_ndjson
                return read(file, infer_schema_length=None)
            # As a row, since Polars leaves doubled quotes in a header.
            separator = _separator(suffix)
            frame = pl.read_csv(file, separator=separator, has_header=False, infer_schema=False)
        except (pl.exceptions.PolarsError, OSError) as error:
            cause = str(error).splitlines()[0]
            raise InputError(f"Cannot read the table {path} ({cause}); write it again.") from None
    columns = [unguard_formulas(column) for column in frame]
    if len({column[0] or "" for column in columns}) < len(columns):
        raise InputError(f"The table {path} has two columns with one name; rename one.")
    return pl.DataFrame({column[0] or "": column.slice(1) for column in columns})
