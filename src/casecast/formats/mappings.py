"""Mapping files: a CSV row for each activity that gets another name."""

import csv
import io
import re

import polars as pl

from casecast.errors import InputError
from casecast.formats.events.delimited import clean_cells
from casecast.support.files import StrPath, open_input
from casecast.support.limits import check_limit

COLUMNS = ("activity", "merge_into")
MAPPING_SUFFIXES = (".csv", ".tsv")
MAX_MAPPING_CHARACTERS = 20_000_000

_HEADERS = (COLUMNS, ("old", "new"), ("old_name", "new_name"), ("from", "to"), ("source", "target"))

_Row = tuple[int, list[str]]


def read_mapping(path: StrPath) -> dict[str, str]:
    """The new name of each activity. A row without a new name changes nothing.

    The header `activity,merge_into` may be left out if these are the only columns.
    """
    try:
        with io.TextIOWrapper(open_input(path), "utf-8-sig") as file:
            text = file.read(MAX_MAPPING_CHARACTERS + 1)
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text; save it as CSV UTF-8.")
    if not text.strip():
        raise InputError(f"{path} is empty; start it with {','.join(COLUMNS)}.")
    check_limit(len(text), MAX_MAPPING_CHARACTERS, path, "characters", "give a mapping file")
    rows = _pairs(text.rstrip("\x1a"), path)
    cells = clean_cells(pl.Series([cell for _, row in rows for cell in row], dtype=pl.String))
    names = cells.to_list()
    mapping: dict[str, str] = {}
    for (line, _), old, new in zip(rows, names[::2], names[1::2], strict=True):
        if new and not old:
            raise InputError(f"{path}, line {line}: no activity is named for {new!r}; add it.")
        if new and mapping.setdefault(old, new) != new:
            raise InputError(
                f"{path}, line {line}: {old!r} already becomes {mapping[old]!r}; keep one row."
            )
    return mapping


def _pairs(text: str, path: StrPath) -> list[_Row]:
    """The old and the new name in each row, with its line."""
    tables, fault = [], ""
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        try:
            rows = [(reader.line_num, row) for row in reader if not _is_comment(row)]
        except csv.Error as error:
            fault = f"{path}, line {reader.line_num}: {error}; check the quotes."
            continue
        for at, (_, row) in enumerate(rows):
            header = _as_header(row)
            for names in _HEADERS:
                if set(names) <= set(header):
                    return _below(header, names, rows[at + 1 :], path)
        if all(len(row) == 2 for _, row in rows):
            tables.append(rows)
    if not tables or any(rows != tables[0] for rows in tables):
        raise InputError(fault or f"{path} has no header; start it with {','.join(COLUMNS)}.")
    return tables[0]


def _is_comment(row: list[str]) -> bool:
    return not "".join(row[1:]).strip() and (not row or row[0].strip()[:1] in ("", "#"))


def _as_header(row: list[str]) -> list[str]:
    return [re.sub(r"[\s-]+", "_", cell.strip().lstrip("\ufeff").lower()) for cell in row]


def _below(
    header: list[str], names: tuple[str, str], rows: list[_Row], path: StrPath
) -> list[_Row]:
    pairs = []
    for line, row in rows:
        if "".join(row[len(header) :]).strip():
            raise InputError(
                f"{path}, line {line}: more cells than the header has;"
                " put quotes around a name that holds the separator."
            )
        if any(cell.endswith("\n") and cell.count("\n") > 1 for cell in row):
            raise InputError(f"{path}, line {line}: a quote is still open; close it.")
        if _as_header(row) != header:
            cells = dict(zip(header, row, strict=False))
            pairs.append((line, [cells.get(name, "") for name in names]))
    return pairs
