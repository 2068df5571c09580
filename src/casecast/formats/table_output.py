"""Result tables as CSV, Parquet or JSON, and reading them back."""

import gzip
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO, cast

import polars as pl
import polars.selectors as cs

from casecast.errors import InputError, UsageError
from casecast.formats.excel_output import workbook
from casecast.support.files import StrPath, atomic_output, open_input, scratch_folder
from casecast.support.text import as_text, per_value

TABLE_SUFFIXES = (".csv", ".csv.gz", ".tsv", ".parquet", ".json", ".jsonl")
LIST_SUFFIXES = (*TABLE_SUFFIXES, ".xlsx")  # for tables that people read, and we do not

# Apostrophes already in front get one more, so that taking one off is always right.
_FORMULA = r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])"
_TEXT = cs.string(include_categorical=True) | cs.enum()
_ROWS_PER_WRITE = 250_000


def guard_formulas(text: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run.

    >>> guard_formulas(pl.Series(["=1+1", "pay", "'=x"])).to_list()
    ["'=1+1", 'pay', "''=x"]
    """
    if not per_value(as_text(text), lambda values: values.str.contains(f"^{_FORMULA}")).any():
        return text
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
    write_tables([frame], path)


def write_tables(frames: Iterable[pl.DataFrame], path: StrPath) -> None:
    """`write_table` for one or more batches of one schema, without holding them all in memory."""
    suffix = output_suffix(path, LIST_SUFFIXES)
    with packed_output(path) as file:
        if suffix == ".xlsx":
            file.write(workbook(frames))
        elif suffix == ".parquet":
            _write_parquet(frames, file, Path(path).parent)
        else:
            file.writelines(text.encode() for text in _texts(frames, suffix))


def _texts(frames: Iterable[pl.DataFrame], suffix: str) -> Iterator[str]:
    rest = iter(frames)
    first = next(rest)
    parts = (part for frame in chain([first], rest) for part in frame.iter_slices(_ROWS_PER_WRITE))
    if suffix == ".json":
        yield "["
        yield from ("," * bool(n) + part.write_json()[1:-1] for n, part in enumerate(parts))
        yield "]\n"
    elif suffix == ".jsonl":
        yield from (part.write_ndjson() for part in parts)
    else:
        yield _csv(first.clear(), suffix, header=True)
        yield from (_csv(part, suffix, header=False) for part in parts)


def _write_parquet(frames: Iterable[pl.DataFrame], file: BinaryIO, folder: Path) -> None:
    # Polars cannot append to Parquet, so each batch waits in a file of its own.
    with scratch_folder(folder) as scratch:
        parts: list[Path] = []
        for frame in frames:
            parts.append(Path(scratch, str(len(parts))))
            # Category numbers depend on what the process has read before; plain text does not.
            with _as_os_error():
                frame.with_columns(cs.categorical().cast(pl.String)).write_parquet(parts[-1])
        whole = parts[0] if len(parts) == 1 else Path(scratch, "whole")
        if len(parts) > 1:
            with _as_os_error():
                pl.scan_parquet(parts, glob=False, hive_partitioning=False).sink_parquet(whole)
        with whole.open("rb") as written:
            shutil.copyfileobj(written, file)


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except pl.exceptions.ComputeError as error:  # how Polars reports a full disk
        raise OSError(str(error).splitlines()[0]) from None


def _csv(frame: pl.DataFrame, suffix: str, *, header: bool) -> str:
    if nested := frame.select(cs.nested() | cs.binary() | cs.duration()).columns:
        raise UsageError(f"The column {nested[0]!r} does not fit in CSV cells; write .parquet.")
    text = frame.select(_TEXT)
    frame = frame.with_columns(guard_formulas(column) for column in text)
    frame.columns = guard_formulas(pl.Series(frame.columns)).to_list()
    return frame.write_csv(separator=_separator(suffix), include_header=header)


def _separator(suffix: str) -> str:
    return "\t" if suffix == ".tsv" else ","


def read_table(path: StrPath, separator: str | None = None) -> pl.DataFrame:
    """Read what `write_table` wrote, with the original names. CSV cells come back as text."""
    suffix = output_suffix(path)
    with open_input(path) as file:
        try:
            if suffix == ".parquet":
                return pl.read_parquet(file)
            if suffix in (".json", ".jsonl"):
                read = pl.read_json if suffix == ".json" else pl.read_ndjson
                return read(file.read(), infer_schema_length=None)
            # As a row, since Polars leaves doubled quotes in a header.
            separator = separator or _separator(suffix)
            frame = pl.read_csv(file, separator=separator, has_header=False, infer_schema=False)
        except (pl.exceptions.PolarsError, OSError) as error:
            cause = str(error).splitlines()[0][:100]  # it may quote a whole cell
            raise InputError(f"Cannot read the table {path} ({cause}); write it again.") from None
    columns = [unguard_formulas(column) for column in frame]
    if len({column[0] or "" for column in columns}) < len(columns):
        raise InputError(f"The table {path} has two columns with one name; rename one.")
    return pl.DataFrame({column[0] or "": column.slice(1) for column in columns})
