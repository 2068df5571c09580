"""Reading a large Parquet log in partitions of whole cases, each of which fits in memory."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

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
from casecast.formats.events.settings import Settings
from casecast.formats.events.tables import Table, table_events
from casecast.formats.events.ties import FIRST_ROWS, Direction, find_direction
from casecast.support.arrays import Ints
from casecast.support.files import StrPath
from casecast.support.text import as_text, compact, encode_names
from casecast.support.workers import Piece, Workers, bytes_of

PARTITION_EVENTS = 5_000_000

_ROW, _PARTITION = "casecast:number", "casecast:partition"


class Partition(NamedTuple):
    log: EventLog
    first_rows: Ints  # per case; sorting all partitions' cases by it gives the whole log's order


@dataclass(frozen=True)
class PartitionPlan:
    """All that was decided from the whole data set. It is small, and can be sent to workers."""

    count: int
    notes: tuple[str, ...]  # the guesses; a partition's own notes only count what was done to it
    files: ParquetFiles
    settings: Settings
    layout: Layout
    decisions: Decisions
    hash_check: int

    def read(self, index: int) -> Partition:
        """One partition by itself, which takes a scan of all files. `shuffled` gives all in one."""
        if not 0 <= index < self.count:
            raise UsageError(f"There is no partition {index}; give 0 to {self.count - 1}.")
        with parquet_errors(self.files.source):
            rows = self._numbered(0, self.files.height).filter(pl.col(_PARTITION) == index)
            columns = rows.drop(_PARTITION).collect(engine="streaming").to_dict()
        return self._assembled(columns)

    def shuffled(self, workers: Workers) -> AbstractContextManager[list[list[Piece]]]:
        """Read the files once, and give each partition's pieces, for `from_pieces`."""
        bounds = np.linspace(0, self.files.height, self.count + 1).astype(np.int64).tolist()
        return workers.shuffled(self._pieces, list(pairwise(bounds)))

    def from_pieces(self, pieces: Sequence[Piece]) -> Partition:
        return self._assembled(pl.concat(pl.read_ipc(bytes_of(p)) for p in pieces).to_dict())

    def notes_of(self, logs: Sequence[EventLog]) -> list[str]:
        """The plan's notes, and then the further ones of each partition's log."""
        own = (
            f"Partition {number} of {len(logs)}: {note}"
            for number, log in enumerate(logs, 1)
            for note in log.notes
            if note not in self.notes
        )
        return [*self.notes, *own]

    def _numbered(self, start: int, stop: int) -> pl.LazyFrame:
        """These rows, each with its number and the partition that its case's id hashes to."""
        if self.hash_check != _hash_check():
            raise UsageError(
                "Polars hashes differently here than where the partitions were planned; "
                "use one version of it, on one kind of processor."
            )
        scan = self.files.scan(start, stop).with_row_index(_ROW)
        rows = Columns(scan).with_joined(self.layout.joined)
        partition = rows.text(self.layout.case).cast(pl.String).hash(0) % self.count
        return rows.frame.with_columns(
            pl.col(_ROW).cast(pl.Int64) + start, partition.cast(pl.Int32).alias(_PARTITION)
        )

    def _pieces(self, start: int, stop: int) -> list[bytes]:
        with parquet_errors(self.files.source):
            rows = self._numbered(start, stop).collect(engine="streaming")
        parts = rows.partition_by(_PARTITION, include_key=False, as_dict=True)
        rows = rows.clear().drop(_PARTITION)
        return [
            parts.pop((index,), rows).write_ipc(None, compression="lz4").getvalue()
            for index in range(self.count)
        ]

    def _assembled(self, columns: dict[str, pl.Series]) -> Partition:
        """The cases exactly as they are in the whole log. Uses up the columns."""
        files, rows = self.files, columns.pop(_ROW)
        check_table_size(files.source, len(rows), len(columns))
        for name, column in columns.items():
            columns[name] = compact(column)
        ids = as_text(columns[self.layout.case])
        table = Table(files.source, columns, lambda row: files.locate(rows[row]))
        firsts = ids.is_first_distinct()
        ids, first_rows = ids.filter(firsts).cast(pl.String), rows.filter(firsts)
        raw = table_events(table, self.settings, self.layout)
        log = assemble(raw, self.settings, self.decisions)
        first_rows = log.case_ids.replace_strict(ids, first_rows, return_dtype=pl.Int64)
        return Partition(log, first_rows.to_numpy().astype(np.int64))


def plan_partitions(path: StrPath, least: int, settings: Settings) -> PartitionPlan:
    """Prepare to read a Parquet file or folder in partitions that fit in memory, `least` or more.

    Column roles, the time format, attribute types and the lifecycle mode are decided here, from
    all the data. That holds no more than one column's distinct values in memory at a time.
    """
    if settings.wide:
        raise UsageError(
            "A table with a row per case is not read in partitions; first make it a log with "
            "`casecast convert` and `wide`, and then switch that off."
        )
    files = ParquetFiles(path)
    notes, count = list(files.notes), max(least, math.ceil(files.height / PARTITION_EVENTS))
    with parquet_errors(files.source):
        layout, columns = find_layout(Columns(files.scan()), files.source, settings, notes)
        decisions = _decide(columns, layout, settings, files.source, notes)
    return PartitionPlan(count, tuple(notes), files, settings, layout, decisions, _hash_check())


def _decide(
    columns: Columns, layout: Layout, settings: Settings, source: str, notes: list[str]
) -> Decisions:
    def distinct(*names: str) -> list[pl.Series]:
        rows = columns.select(*names).unique(maintain_order=True)
        return rows.collect(engine="streaming").get_columns()

    def first(name: str) -> list[pl.Series]:
        return columns.select(name).drop_nulls().head(1).collect(engine="streaming").get_columns()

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
            lambda name: _has_pairs(columns, layout, name, distinct(name)[0]),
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


def _has_pairs(columns: Columns, layout: Layout, stage: str, values: pl.Series) -> bool:
    """`lifecycle.has_pairs` as a query. `values` are the distinct ones of the column `stage`."""
    case, activity, stages = (
        columns.text(name).cast(pl.String) for name in (layout.case, layout.activity, stage)
    )
    is_named = (case.str.strip_chars() != "") & (activity.str.strip_chars() != "")
    written = as_text(values).cast(pl.String).fill_null("").to_list()

    def among(rows: pl.LazyFrame, is_wanted: Callable[[str], bool]) -> pl.LazyFrame:
        wanted = stages.fill_null("").is_in(list(filter(is_wanted, written)))
        return rows.filter(is_named & wanted).select(case=case, activity=activity)

    # The first rows usually settle it, and then the starts of all need not be held.
    for rows in (columns.frame.head(PARTITION_EVENTS), columns.frame):
        started, completed = among(rows, lifecycle.is_start), among(rows, lifecycle.is_complete)
        pairs = completed.join(started, on=["case", "activity"], how="semi")
        if len(pairs.head(1).collect(engine="streaming")):
            return True
    return False


def _hash_check() -> int:
    """Polars promises equal hashes only within one version, and a mix would lose cases."""
    return pl.Series(["a case id of more than sixteen bytes"]).hash(0).item()
