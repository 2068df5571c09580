"""Reading a large Parquet log in shares of whole cases, each of which fits in memory."""

from dataclasses import dataclass
from typing import NamedTuple, Unpack

import numpy as np
import polars as pl

from casecast.errors import UsageError
from casecast.eventlog.log import EventLog
from casecast.eventlog.roles import is_identifier
from casecast.eventlog.timestamps import TimeReading, parse_times
from casecast.formats.events import lifecycle
from casecast.formats.events.assembly import Decisions, assemble, check_table_size, read_times
from casecast.formats.events.attributes import Kind, typed
from casecast.formats.events.clocks import joined_time
from casecast.formats.events.columns import Columns
from casecast.formats.events.layout import Layout, find_layout
from casecast.formats.events.parquet import ParquetFiles, parquet_errors
from casecast.formats.events.settings import ReadKeywords, Settings
from casecast.formats.events.tables import Table, table_events
from casecast.formats.events.ties import FIRST_ROWS, Direction, find_direction
from casecast.support.arrays import Ints
from casecast.support.files import StrPath
from casecast.support.text import as_text, compact, encode_names

_ROW = "casecast:number"


class Share(NamedTuple):
    log: EventLog
    first_rows: Ints  # per case; sorting all shares' cases by it gives the whole log's order


@dataclass(frozen=True)
class SharePlan:
    """All that was decided from the whole data set. It is small, and can be sent to workers."""

    count: int
    notes: tuple[str, ...]  # the guesses; a share's own notes only count what was done to it
    files: ParquetFiles
    settings: Settings
    layout: Layout
    decisions: Decisions
    hash_check: int

    def read(self, index: int) -> Share:
        """The cases whose id hashes to `index`, exactly as they are in the whole log."""
        if not 0 <= index < self.count:
            raise UsageError(f"There is no share {index}; give 0 to {self.count - 1}.")
        if self.hash_check != _hash_check():
            raise UsageError(
                "Polars hashes differently here than where the shares were planned; "
                "use one version of it, on one kind of processor."
            )
        files, case = self.files, self.layout.case
        with parquet_errors(files.source):
            scan = Columns(files.scan().with_row_index(_ROW)).with_joined(self.layout.joined)
            columns = _share(scan, case, index, self.count).collect(engine="streaming").to_dict()
        rows = columns.pop(_ROW).cast(pl.Int64)
        check_table_size(files.source, len(rows), len(columns))
        for name, column in columns.items():
            columns[name] = compact(column)
        ids = as_text(columns[case])
        table = Table(files.source, columns, lambda row: files.locate(rows[row]))
        firsts = ids.is_first_distinct()
        ids, first_rows = ids.filter(firsts).cast(pl.String), rows.filter(firsts)
        raw = table_events(table, self.settings, self.layout)
        log = assemble(raw, self.settings, self.decisions)
        first_rows = log.case_ids.replace_strict(ids, first_rows, return_dtype=pl.Int64)
        return Share(log, first_rows.to_numpy().astype(np.int64))


def plan_shares(path: StrPath, count: int, **options: Unpack[ReadKeywords]) -> SharePlan:
    """Prepare to read a Parquet file or folder in `count` shares. `options` are `read_log`'s.

    Column roles, the time format, attribute types and the lifecycle mode are decided here, from
    all the data. That holds no more than one column's distinct values in memory at a time.
    """
    return plan_with(path, count, Settings.of(options))


def plan_with(path: StrPath, count: int, settings: Settings) -> SharePlan:
    if count < 1:
        raise UsageError(f"Cannot read a log in {count} shares; ask for at least one.")
    if settings.wide:
        raise UsageError(
            "A table with a row per case is not read in shares; first make it a log with "
            "`casecast convert` and `wide`, and then switch that off."
        )
    files = ParquetFiles(path)
    notes = list(files.notes)
    with parquet_errors(files.source):
        layout, columns = find_layout(Columns(files.scan()), files.source, settings, notes)
        decisions = _decide(columns, layout, count, settings, files.source, notes)
    return SharePlan(count, tuple(notes), files, settings, layout, decisions, _hash_check())


def _decide(
    columns: Columns, layout: Layout, count: int, settings: Settings, source: str, notes: list[str]
) -> Decisions:
    def distinct(*names: str) -> list[pl.Series]:
        rows = columns.select(*names).unique(maintain_order=True)
        return rows.collect(engine="streaming").get_columns()

    def first(name: str) -> list[pl.Series]:
        return columns.select(name).drop_nulls().head(1).collect(engine="streaming").get_columns()

    def has_pairs(stage: str) -> bool:
        three = Columns(columns.select(layout.case, layout.activity, stage))
        for index in range(count):
            share = _share(three, layout.case, index, count).collect(engine="streaming")
            cases, codes = (encode_names(share.to_series(n))[0] for n in (0, 1))
            if lifecycle.has_pairs(share.to_series(2), cases, codes):
                return True
        return False

    def kind(name: str, attribute: str, *, per_case: bool) -> Kind:
        dtype, saved = columns.types[name], settings.format_of(attribute, per_case=per_case)
        settled = dtype in (pl.Datetime, pl.Date, pl.Duration) or dtype.is_numeric()
        settled &= saved.fits(dtype) if saved else not is_identifier(attribute)
        (values,) = first(name) if settled else distinct(name)
        return typed(values.alias(attribute), notes, date_format=date_format, saved=saved)[1]

    if len(layout.time) == 1 and columns.types[layout.time[0]] in (pl.Datetime, pl.Date):
        parts = first(*layout.time)
    else:
        parts = distinct(*layout.time) if layout.time else []
    time = joined_time(parts, layout.clock, settings) if parts else None
    times = read_times(time, source, settings, notes)
    reading = times.reading if times else None
    del parts, time, times
    date_format = reading.format if reading else settings.timestamp_format
    names = layout.event_attributes
    return Decisions(
        times=reading,
        direction=_direction(columns, layout, reading, settings),
        lifecycle=lifecycle.choose(
            settings.lifecycle,
            names,
            layout.activity,
            lambda name: distinct(name)[0],
            has_pairs,
            notes,
        ),
        event_kinds={name: kind(name, name, per_case=False) for name in names},
        case_kinds={
            own: kind(name, own, per_case=True) for own, name in layout.case_attributes.items()
        },
    )


def _direction(
    columns: Columns, layout: Layout, reading: TimeReading | None, settings: Settings
) -> Direction:
    rows = columns.frame.filter(pl.any_horizontal(pl.all().is_not_null())).head(FIRST_ROWS)
    first = Columns(rows).select(layout.case, layout.activity, *layout.time)
    cases, activities, *parts = first.collect(engine="streaming").get_columns()
    times = reading and parse_times(joined_time(parts, layout.clock, settings), like=reading)
    instants = None if times is None else times.instants
    return find_direction(
        encode_names(cases)[0], encode_names(activities)[0], instants, None, settings
    )


def _share(columns: Columns, case: str, index: int, count: int) -> pl.LazyFrame:
    return columns.frame.filter(columns.text(case).cast(pl.String).hash(0) % count == index)


def _hash_check() -> int:
    """Polars promises equal hashes only within one version, and a mix would lose cases."""
    return pl.Series(["a case id of more than sixteen bytes"]).hash(0).item()
