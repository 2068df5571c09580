"""A Parquet file, or a folder of them, as one table."""

import base64
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from casecast.errors import InputError
from casecast.formats.events.assembly import check_table_size
from casecast.formats.events.files import name_order
from casecast.formats.events.frames import plain_columns, with_nulls, with_plain_types
from casecast.formats.events.tables import Table, place_of
from casecast.support.arrays import offsets_of
from casecast.support.files import StrPath, open_input
from casecast.support.text import compact

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


class ParquetFiles:
    """The files' rows end to end. Files may differ in their columns and in those columns' types."""

    def __init__(self, path: StrPath) -> None:
        self.source = str(path)
        self.root = Path(path).absolute()  # so that it is no URL, and a ~ is not expanded
        self.files = _files_below(self.root) if self.root.is_dir() else [self.root]
        if not self.files:
            raise InputError(f"{path} is a folder without .parquet files; name a log file.")
        self.has_fixed_zone = False
        self.offsets = offsets_of([self._height(file) for file in self.files])
        self.height, self.notes = int(self.offsets[-1]), list[str]()
        with parquet_errors(self.source):
            whole = pl.concat(map(self._scan, self.files), how="diagonal_relaxed")
            numbers = plain_columns(with_nulls(whole), self.source, self.notes)
            stored = list(whole.collect_schema().items())
        self.columns, self.schema = list(numbers), dict(stored[n] for n in numbers.values())

    def scan(self, start: int = 0, stop: int | None = None) -> pl.LazyFrame:
        """These rows, with the columns and types of all. Only the files that hold them are read."""
        stop, parts = self.height if stop is None else stop, [pl.LazyFrame(schema=self.schema)]
        for file, (first, end) in zip(self.files, pairwise(self.offsets.tolist()), strict=True):
            if start <= first and end <= stop and first < end:
                parts.append(self._scan(file))
            elif (length := min(end, stop) - max(first, start)) > 0:
                parts.append(self._scan(file).slice(max(start - first, 0), length))
        named = (pl.nth(number).alias(name) for number, name in enumerate(self.columns))
        return with_nulls(pl.concat(parts, how="diagonal_relaxed")).select(named)

    def read(self) -> Table:
        check_table_size(self.source, self.height, len(self.columns))
        with parquet_errors(self.source):
            scan = self.scan()
            # Column by column, so that only one is ever held without a dictionary.
            columns = {
                name: compact(scan.select(pl.nth(number)).collect().to_series())
                for number, name in enumerate(self.columns)
            }
        if any(len(column) != self.height for column in columns.values()):
            raise InputError(f"{self.source} is damaged Parquet (uneven columns); export it again.")
        return Table(self.source, columns, self.locate, list(self.notes))

    def locate(self, row: int) -> str:
        number, row = place_of(row, self.offsets)
        where, file = f"row {row + 1}", self.files[number]
        return where if file == self.root else f"{where} of {file.relative_to(self.root)}"

    def _height(self, file: Path) -> int:
        name = Path(self.source, file.relative_to(self.root))
        with open_input(name), parquet_errors(name):  # opened for its plainer errors
            self.has_fixed_zone |= _has_fixed_zone(file)
            return self._scan(file).select(pl.len()).collect().item()

    def _scan(self, file: Path) -> pl.LazyFrame:
        if self.has_fixed_zone:  # or Polars panics; set here, since workers must know it too
            os.environ["POLARS_IGNORE_TIMEZONE_PARSE_ERROR"] = "1"
        # Polars would read the 007 of a folder `case=007` as 7.
        scan = with_plain_types(pl.scan_parquet(file, glob=False, hive_partitioning=False))
        folders = [part.split("=", 1) for part in file.relative_to(self.root).parent.parts]
        values = {unquote(pair[0]): unquote(pair[1]) for pair in folders if len(pair) == 2}
        return scan.with_columns(
            pl.lit(None if value == _HIVE_NULL else value, pl.String).alias(name)
            for name, value in values.items()
            if name not in scan.collect_schema()
        )


def _has_fixed_zone(file: Path) -> bool:
    """Whether Arrow's schema names a zone like +05:30."""
    try:
        schema = base64.b64decode(pl.read_parquet_metadata(file).get("ARROW:schema", ""))
    except ValueError:
        return False
    return re.search(rb"[+-][0-9]{2}:?[0-9]{2}\0", schema) is not None


@contextmanager
def parquet_errors(source: object) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0]
        if isinstance(error, pl.exceptions.SchemaError):
            raise InputError(
                f"The files of {source} give one column types that do not mix ({cause}); "
                "export them with one schema."
            ) from None
        if re.search("(?i)not (yet )?(supported|implemented)|unsupported|encrypt|time zone", cause):
            raise InputError(
                f"{source} uses a part of Parquet that cannot be read ({cause}); export it with "
                "plain types and without encryption."
            ) from None
        raise InputError(
            f"{source} is truncated or damaged Parquet ({cause}); export it again."
        ) from None


def _files_below(folder: Path) -> list[Path]:
    """In order of name, with part.2 before part.10, and without writers' hidden work files."""
    if (folder / "_delta_log").exists():
        raise InputError(
            f"{folder} is a Delta table, whose files also hold deleted rows; export it as Parquet."
        )

    def is_data(file: Path) -> bool:
        parts = file.relative_to(folder).parts
        return file.is_file() and not any(p[0] in "._" and "=" not in p for p in parts)

    return sorted(filter(is_data, folder.rglob("*.parquet")), key=name_order)
