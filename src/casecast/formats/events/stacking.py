"""The tables of several files as one, whatever their column order and spelling."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
import polars as pl

from casecast.errors import InputError
from casecast.eventlog import roles
from casecast.eventlog.attributes import CASE_PREFIX
from casecast.eventlog.durations import SECOND
from casecast.eventlog.events import NO_TIME
from casecast.eventlog.frames import zone_text
from casecast.eventlog.timestamps import ORDERS, parse_times
from casecast.formats.events.assembly import RawLog, check_table_size
from casecast.formats.events.attributes import typed
from casecast.formats.events.columns import role_columns
from casecast.formats.events.settings import Settings
from casecast.formats.events.tables import Table, place_of
from casecast.support.arrays import offsets_of
from casecast.support.text import as_text, compact, is_text
from casecast.support.wording import counted

_CANONICAL = {
    "case": roles.CASE,
    "activity": roles.ACTIVITY,
    "timestamp": roles.TIMESTAMP,
    "lifecycle": roles.LIFECYCLE,
}
_ISO = re.compile(r"\d{4}-\d\d-\d\d")
_DATE = re.compile(r"\d{1,4}([-/. ])\w{1,9}\1\d{1,4}\b|[^\W\d]{3,9}\.? \d{1,2},? \d{4}")


def stacked(
    source: str, files: Iterable[tuple[str, Table]], settings: Settings, notes: list[str]
) -> Table:
    """Use up the tables, each of which comes with its file's name."""
    names, tables, heights = [], [], []
    for name, table in files:
        _check_roles(table, settings)
        names.append(name)
        tables.append(table)
        heights.append(len(next(iter(table.columns.values()))))
        check_table_size(source, sum(heights), len(table.columns))
    if not tables:
        raise InputError(f"No file of {source} has rows below its header; name files with events.")
    notes.append(f"Read {counted(len(tables), 'file')} as one log.")
    for note, count in Counter(note for table in tables for note in table.notes).items():
        first = next(name for name, table in zip(names, tables, strict=True) if note in table.notes)
        where = first if count == 1 else f"{first} and {count - 1:,} more"
        notes.append(note if count == len(tables) else f"{where}: {note}")
    _match_names(tables, settings)
    column_names = list(dict.fromkeys(name for table in tables for name in table.columns))
    check_table_size(source, sum(heights), len(column_names))
    columns, types = {}, {}
    for name in column_names:
        declared = {table.types.get(name) for table in tables if name in table.columns}
        if len(declared) == 1 and (kind := declared.pop()):
            types[name] = kind
        pieces = [
            table.columns.pop(name)
            if name in table.columns
            else pl.Series(dtype=pl.String).clear(height)
            for table, height in zip(tables, heights, strict=True)
        ]
        points = [table.decimal_point for table in tables]
        columns[name] = one_column([piece.alias(name) for piece in pieces], points, settings, notes)
    offsets = offsets_of(heights)

    def locate(row: int) -> str:
        file, row = place_of(row, offsets)
        return f"{tables[file].locate(row)} of {names[file]}"

    numbers = np.repeat(np.arange(len(tables), dtype=np.int32), heights)
    decimal_point = all(table.decimal_point for table in tables)
    return Table(source, columns, locate, notes, decimal_point, types=types, files=numbers)


def xes_table(raw: RawLog, settings: Settings) -> Table:
    """A row per event, and one for each trace that has none."""
    empty = np.flatnonzero(np.bincount(raw.cases, minlength=len(raw.case_ids)) == 0)
    cases, events = np.concatenate([raw.cases, empty]), len(raw.cases)
    columns = {**raw.event_columns, settings.activity or roles.ACTIVITY: raw.activities}
    if raw.times is not None:
        columns[settings.timestamp or roles.TIMESTAMP] = raw.times
    columns = {name: column.extend_constant(None, len(empty)) for name, column in columns.items()}
    columns |= {
        CASE_PREFIX + name: column.gather(cases) for name, column in raw.case_columns.items()
    }
    columns[settings.case or roles.CASE] = raw.case_ids.gather(cases)
    untimed = np.ones(events, np.bool_) if raw.times is None else raw.times.is_null().to_numpy()
    kinds = pl.Series([roles.EVENT, roles.UNTIMED_EVENT, roles.EMPTY_CASE], dtype=pl.Categorical)
    columns[roles.ROW_KIND] = kinds.gather(np.append(untimed, np.full(len(empty), 2)))
    types = raw.event_types | {CASE_PREFIX + name: kind for name, kind in raw.case_types.items()}
    return Table(raw.source, columns, raw.locate, raw.notes, types=types)


def _check_roles(table: Table, settings: Settings) -> None:
    """A file that is no log would otherwise show only as rows without a case."""
    names = list(table.columns)
    settings = settings.for_columns(names, [])
    for role in ("case",) if settings.wide else ("case", "activity"):
        role_columns(role, getattr(settings, role), names, lambda *_: True, table.source)


def _match_names(tables: Sequence[Table], settings: Settings) -> None:
    """Give one name to `Case ID` and `case_id`, and to the columns that fill one role."""

    def rename(table: Table, old: str, new: str) -> None:
        if new not in table.columns:
            table.columns = {new if n == old else n: column for n, column in table.columns.items()}

    spellings: dict[str, str] = {}
    for table in tables:
        for name in list(table.columns):
            if roles.plain(name) and name not in _CANONICAL.values():
                rename(table, name, spellings.setdefault(roles.plain(name), name))
    for role, canonical in _CANONICAL.items():
        if settings.wide and role != "case":
            continue
        wanted = getattr(settings, role, None)
        found = [(table, roles.candidates(role, table.columns, wanted)) for table in tables]
        single = [(table, names[0]) for table, names in found if len(names) == 1]
        for table, name in single:
            model, target = next((pair for pair in single if pair[1] == canonical), single[0])
            if name not in model.columns:
                rename(table, name, target)


def one_column(
    pieces: list[pl.Series], points: list[bool], settings: Settings, notes: list[str]
) -> pl.Series:
    """One column. Where files spell its dates or numbers differently, each keeps its meaning."""
    filled = [number for number, piece in enumerate(pieces) if piece.count()]
    dtypes = {pieces[number].dtype for number in filled}
    if len(dtypes) == 1 and not is_text(pieces[filled[0]]):
        return pl.concat(piece.cast(pieces[filled[0]].dtype) for piece in pieces)
    pieces = [as_text(piece).cast(pl.String) for piece in pieces]
    styles, marks = defaultdict(list), defaultdict(list)
    for number in filled:
        styles[_date_style(str(pieces[number].first(ignore_nulls=True)))].append(number)
        marks[points[number]].append(number)

    def replace(numbers: list[int], column: pl.Series) -> None:
        for number in numbers:
            size = len(pieces[number])
            pieces[number], column = column.head(size), column.slice(size)

    order = settings.timestamp_format
    if len(styles) > 1 and (order is None or order in ORDERS):
        for style, numbers in styles.items():
            # Dates with two readings stay, and are then refused beside the year-first ones.
            with suppress(InputError):
                if style != "ISO":
                    text = pl.concat(pieces[number] for number in numbers)
                    replace(numbers, _as_iso(text, settings, notes))
    elif len(marks) > 1 and not any(styles):
        read = [
            typed(pl.concat(pieces[number] for number in numbers), [], decimal_point=point)[0]
            for point, numbers in marks.items()
        ]
        if all(c.dtype.is_numeric() for c in read) and any(c.dtype.is_float() for c in read):
            pieces = [piece.cast(pl.Float64, strict=False) for piece in pieces]
            for numbers, column in zip(marks.values(), read, strict=True):
                replace(numbers, column.cast(pl.Float64))
    return compact(pl.concat(pieces))


def _date_style(value: str) -> str:
    if _ISO.match(value):
        return "ISO"
    return f"with {found[1]}" if (found := _DATE.match(value)) else ""


def _as_iso(text: pl.Series, settings: Settings, notes: list[str]) -> pl.Series:
    """What is no time stays as it is."""
    is_saved = "timestamp_format" in settings.saved
    times = parse_times(text, settings.timestamp_format, is_saved=is_saved)
    known = pl.Series(times.instants != NO_TIME)
    notes += [note for note in times.notes if note not in notes]
    offsets = np.zeros(len(text), np.int64) if times.offsets is None else times.offsets
    local = pl.Series(times.instants + offsets.astype(np.int64) * SECOND).set(~known, None)
    iso = local.cast(pl.Datetime("us")).dt.to_string("%Y-%m-%d %H:%M:%S%.f")
    if times.offsets is not None:
        iso += zone_text(offsets // 60)
    return iso.zip_with(known, text).alias(text.name)
