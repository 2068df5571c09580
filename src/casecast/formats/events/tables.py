"""A table of any origin as events and cases."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from casecast.errors import InputError
from casecast.eventlog import roles
from casecast.eventlog.roles import ROW_KIND, TIMESTAMP, UTC_OFFSET
from casecast.formats.events.assembly import RawLog
from casecast.formats.events.clocks import joined_time
from casecast.formats.events.columns import Columns, joined_series
from casecast.formats.events.layout import Layout, find_layout
from casecast.formats.events.settings import Settings
from casecast.formats.events.values import SAMPLE_CELLS
from casecast.support.arrays import Bools, Ints
from casecast.support.text import as_text, compact, decode, encode_names, unique_names

_NAMELESS = re.compile(r"|Unnamed: \d+")
_FRAME_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


@dataclass
class Table:
    source: str
    columns: dict[str, pl.Series]
    locate: Callable[[int], str]
    notes: list[str] = field(default_factory=list)
    decimal_point: bool = True
    types: dict[str, str] = field(default_factory=dict)  # as XES declares them
    files: Ints | None = None  # per row, in a log of several

    def keep_rows(self, keep: Bools) -> None:
        if not keep.all():
            rows, locate, mask = np.flatnonzero(keep), self.locate, pl.Series(keep)
            self.locate = lambda row: locate(int(rows[row]))
            self.files = None if self.files is None else self.files[keep]
            for name, column in self.columns.items():
                self.columns[name] = column.filter(mask)


class NoRowsError(InputError):
    """A table has only its header, as the export of a quiet month may."""


def name_columns(
    names: Sequence[str], column: Callable[[int], pl.Series], notes: list[str]
) -> dict[str, int]:
    """Each column's number by a tidy, distinct name, without indexes and nameless empty ones."""
    kept: dict[int, str] = {}
    for number, name in enumerate(names if ROW_KIND in names else map(str.strip, names)):
        is_index = _FRAME_INDEX.fullmatch(name) is not None
        if _NAMELESS.fullmatch(name):
            values = column(number).drop_nulls()
            if values.is_empty():
                continue
            is_index = bool(name or not kept) and values.n_unique() == len(values)
        if is_index:
            notes.append(f"Ignored column {number + 1}, an index without a name.")
        else:
            kept[number] = name or f"column {number + 1}"
    return dict(zip(unique_names(kept.values()), kept, strict=True))


def named_columns(
    names: Sequence[str], columns: Sequence[pl.Series], notes: list[str]
) -> dict[str, pl.Series]:
    numbers = name_columns(names, columns.__getitem__, notes)
    return {name: columns[number].alias(name) for name, number in numbers.items()}


def table_events(table: Table, settings: Settings, layout: Layout | None = None) -> RawLog:
    """Use up the table. `layout` is that of a larger table, of which this is a part."""
    columns = table.columns
    if layout is None:
        layout = find_layout(Columns(pl.LazyFrame(columns)), table.source, settings, table.notes)[0]
    for name, group in layout.joined.items():
        if name not in columns:  # a partition was chosen by it
            columns[name] = compact(joined_series([columns[part] for part in group]))
    if not layout.own:
        table.keep_rows(~_non_events(columns, layout))
    cases, case_ids = encode_names(columns.pop(layout.case))
    case_columns = {
        attribute: _value_per_case(columns.pop(name), cases, len(case_ids))
        for attribute, name in layout.case_attributes.items()
    }
    may_lack_time: Bools | bool = False
    undated: Bools | bool = False
    if layout.own:
        is_event = as_text(columns[ROW_KIND]).ne_missing(roles.EMPTY_CASE).to_numpy()
        table.keep_rows(is_event)
        cases, kinds = cases[is_event], as_text(columns[ROW_KIND])
        may_lack_time = kinds.eq_missing(roles.UNTIMED_EVENT).to_numpy()
        undated = kinds.eq_missing(roles.UNDATED_EVENT).to_numpy()
    offsets = None
    if UTC_OFFSET in columns and layout.time == (TIMESTAMP,):
        seconds = as_text(columns[UTC_OFFSET]).cast(pl.String).cast(pl.Int32, strict=False)
        offsets = seconds.clip(-86399, 86399)
    parts = [columns[name] for name in layout.time]
    raw = RawLog(
        source=table.source,
        locate=table.locate,
        cases=cases,
        case_ids=case_ids,
        activities=columns[layout.activity],
        times=joined_time(parts, layout.clock, settings) if parts else None,
        time_columns=layout.time,
        clock=layout.clock,
        lone_clock=layout.lone_clock,
        files=table.files,
        utc_offsets=offsets,
        may_lack_time=may_lack_time,
        undated=undated,
        event_columns={name: columns[name] for name in layout.event_attributes},
        case_columns=case_columns,
        event_types=table.types,
        case_types={
            attribute: table.types[name]
            for attribute, name in layout.case_attributes.items()
            if name in table.types
        },
        decimal_point=table.decimal_point,
        notes=table.notes,
    )
    columns.clear()
    return raw


def place_of(row: int, offsets: Ints) -> tuple[int, int]:
    """Which of the parts that begin at these offsets holds a row, and its index there."""
    part = int(offsets.searchsorted(row, "right")) - 1
    return part, row - int(offsets[part])


def shows_decimal_comma(column: pl.Series) -> bool:
    """Whether its first cells are numbers like 3,5; then 1.234 may be a thousand in any column."""
    cells = column.head(SAMPLE_CELLS).cast(pl.String).drop_nulls()
    numbers = cells.filter(cells.str.contains(r"^\W?[0-9][0-9.]*(,[0-9]+)?\W{0,2}$"))
    return 2 * len(numbers) > len(cells) and numbers.str.contains(r",[0-9]{1,2}\b").any()


def no_rows(source: object) -> InputError:
    return NoRowsError(f"{source} has no rows below its header; name a file with events.")


def _non_events(columns: dict[str, pl.Series], layout: Layout) -> Bools:
    """Empty rows, and repeats of the header."""
    table = Columns(pl.LazyFrame(columns))
    marks = pl.all_horizontal(pl.all().is_null()) | table.is_header(layout.case, layout.activity)
    return table.frame.select(marks).collect().to_series().to_numpy()


def _value_per_case(column: pl.Series, cases: Ints, count: int) -> pl.Series:
    rows = np.flatnonzero(column.is_not_null().to_numpy() & (cases >= 0))
    row_of_case = np.full(count, -1)
    row_of_case[cases[rows]] = rows
    return decode(row_of_case, column)
