"""Event logs in and out."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from casecast.errors import InputError, UsageError
from casecast.eventlog.filters import CaseFilter
from casecast.eventlog.frames import log_frame
from casecast.eventlog.log import EventLog
from casecast.eventlog.times import Timestamp
from casecast.formats.events.assembly import RawLog, assemble
from casecast.formats.events.delimited import read_delimited
from casecast.formats.events.excel import read_excel
from casecast.formats.events.files import holds_files, log_files, skipped_beside_parquet
from casecast.formats.events.frames import Frame, is_frame, read_frame
from casecast.formats.events.layout import object_centric
from casecast.formats.events.parquet import ParquetFiles
from casecast.formats.events.settings import ReadKeywords, Settings
from casecast.formats.events.source import is_utf8, open_log
from casecast.formats.events.stacking import stacked, xes_table
from casecast.formats.events.tables import NoRowsError, Table, table_events
from casecast.formats.events.wellformed import xml_encoding
from casecast.formats.events.wide import is_wide, long_table
from casecast.formats.events.writing import xes_text
from casecast.formats.events.xes import read_xes
from casecast.formats.table_output import output_suffix, packed_output, write_table
from casecast.support.files import StrPath
from casecast.support.names import Names

LOG_SUFFIXES = (".xes", ".xes.gz", ".csv", ".csv.gz", ".tsv", ".parquet")  # those we write

LogLike = EventLog | Frame  # what every public function takes for a log


def read_log(
    source: StrPath | Frame,
    *,
    case: Names | None = None,
    activity: Names | None = None,
    timestamp: Names | None = None,
    order: str | None = None,
    wide: bool = False,
    timestamp_format: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    lifecycle: str = "auto",
    sheet: str | None = None,
    drop_bad_rows: bool = False,
    drop_duplicates: bool = False,
    where: str | None = None,
    from_: Timestamp | None = None,
    to: Timestamp | None = None,
    with_: Names | None = None,
    without: Names | None = None,
) -> EventLog:
    """Read XES, CSV (both also as gzip), xlsx, Parquet, or a Polars or pandas frame.

    The content decides the format, not the name. A folder, a zip archive or a pattern such as
    `exports/*.csv` is one log, in which a row that stands in two files counts once.
    Cases come in order of first appearance, and their events by instant.
    Every guess is listed in the log's `notes`; what could be read in two ways is an `InputError`.

    Args:
        case, activity, timestamp: the columns or XES attributes, if they have no usual name.
            `activity` may name an XES classifier. A list, or `A+B`, joins columns, and
            `timestamp="none"` keeps the file's order.
        order: the column that orders events with the same time. By default they keep the file's
            order, or its reverse if it runs newest first; `none` and `reverse` settle that.
        wide: the table has a row per case and a date column per step. `activity` may list those.
        timestamp_format: `day-first`, `month-first`, `year-first`, `excel`, `epoch-s`,
            `epoch-ms`, `epoch-us`, `epoch-ns`, or a pattern such as `%d/%m/%Y %H:%M`.
        separator: the character between cells, or `tab`.
        encoding: UTF-8 by default. XES that declares its encoding is always read in that one.
        lifecycle: `auto` keeps only complete events if the log pairs them with start events;
            `complete` always does; `all` keeps all; `combine` names activities `name+start`.
        sheet: the worksheet, if several hold a log.
        drop_bad_rows: leave out and count events with no case, no activity or a bad time.
        drop_duplicates: leave out and count rows that repeat another in every column.
        where, from_, to, with_, without: keep only some cases; see `filter_log`.

    >>> import polars as pl
    >>> frame = pl.DataFrame(
    ...     {"Case ID": ["7", "007", "7"], "Activity": ["pay", "order", "order"],
    ...      "Date": ["14/02/2024", "01/02/2024", "02/02/2024"]}
    ... )
    >>> list(read_log(frame).traces())
    [('order', 'pay'), ('order',)]
    """
    given = locals()
    settings = Settings.of({name: given[name] for name in ReadKeywords.__annotations__})
    chosen = CaseFilter.of(given)
    return chosen.apply(read_with(source, settings))


def filter_log(
    log: LogLike,
    *,
    where: str | None = None,
    from_: Timestamp | None = None,
    to: Timestamp | None = None,
    with_: Names | None = None,
    without: Names | None = None,
) -> EventLog:
    """The cases that pass every given filter, each of them whole. If none does, that is an error.

    Args:
        where: cases with an event that meets this SQL condition, such as `amount > 5000`.
        from_, to: cases that start in this period, on the log's own clock; both days count.
        with_, without: cases that have one of these activities, or none of them.

    >>> log = EventLog.from_traces([["order", "pay"], ["order", "cancel"], ["order"]])
    >>> filter_log(log, without="cancel").notes
    ('Kept 2 of 3 cases: without cancel.',)
    """
    return CaseFilter.of(locals()).apply(as_log(log))


def read_without_attributes(path: StrPath, **options: Unpack[ReadKeywords]) -> EventLog:
    """`read_log` for work on activities and times alone. The notes are the same."""
    return read_with(path, Settings.of({**options, "attributes": False}))


def read_with(source: StrPath | Frame, settings: Settings) -> EventLog:
    if not isinstance(source, str | os.PathLike):
        return _log(read_frame(source), settings)
    if not holds_files(source):
        return _log(_read_file(source, settings), settings)
    notes: list[str] = []
    with log_files(source, notes) as files:
        if len(files) > 1:
            tables = _tables(files, settings, notes)
            return _log(stacked(str(source), tables, settings, notes), settings)
        [(file, name)] = files.items()
        content = _read_file(file, settings)
        content.notes[:0] = [*notes, f"Events are read from {name}."]
        return _log(content, settings)


def _log(content: Table | RawLog, settings: Settings) -> EventLog:
    if isinstance(content, RawLog):
        if settings.wide and "wide" not in settings.saved:
            raise UsageError(f"{content.source} is XES, which lists events; leave out `wide`.")
        return assemble(content, settings)
    if is_wide(content, settings):
        long, steps = long_table(content, settings)
        settings = replace(settings, activity=steps, order=settings.order or "none")
        return assemble(table_events(long, Settings()), settings)
    return assemble(table_events(content, settings), settings)


def _tables(
    files: Mapping[Path, str], settings: Settings, notes: list[str]
) -> Iterator[tuple[str, Table]]:
    for file, name in files.items():
        try:
            content = _read_file(file, settings, unnamed=f"{name} ")
        except NoRowsError:
            notes.append(f"{name} has no rows below its header.")
        else:
            yield name, xes_table(content, settings) if isinstance(content, RawLog) else content


def as_log(log: LogLike) -> EventLog:
    """The log itself, or a frame as `read_log` reads it by default."""
    if isinstance(log, EventLog):
        return log
    if not is_frame(log):
        raise UsageError(
            f"A {type(log).__name__} is no event log and no frame; read it with read_log first."
        )
    return read_log(log)


def _read_file(path: StrPath, settings: Settings, unnamed: str = "") -> Table | RawLog:
    """`unnamed` goes before the number of an XES trace that has no name."""
    source = str(path)
    if Path(path).is_dir():
        table = ParquetFiles(path).read()
        table.notes += skipped_beside_parquet(Path(path))
        return table
    # UTF-8 refuses text in other encodings, whereas a saved code page would garble it.
    if "encoding" in settings.saved and is_utf8(path):
        settings = replace(settings, encoding=None)
    with open_log(path) as stream:
        start = stream.peek()
        if declared := xml_encoding(start, settings.encoding or "utf-8"):
            return read_xes(stream, source, declared, settings, unnamed)
        if start.startswith(b"PAR1"):
            return ParquetFiles(path).read()
        if start.startswith(b"PK\x03\x04"):
            return read_excel(path, settings)
        _refuse_other_formats(start, source)
        return read_delimited(stream, source, settings)


def _refuse_other_formats(start: bytes, source: str) -> None:
    is_json = re.match(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"', start)
    if is_json or start.startswith(b"SQLite format 3"):
        if re.search(rb'"ocel:|"(object|event)Types"|"objects"|event_map_type|event_object', start):
            raise object_centric(source)
        kind = "JSON" if is_json else "an SQLite database"
        raise InputError(f"{source} is {kind}, not a log format; export the events as CSV or XES.")
    if start.startswith((b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"7z\xbc\xaf", b"BZh9", b"Rar!")):
        raise InputError(f"{source} is compressed, but not with gzip; unpack it first.")
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(
            f"{source} is an old or encrypted Excel file; save it as plain .xlsx or CSV."
        )


def write_log(log: LogLike, path: StrPath) -> None:
    """Write the whole log or nothing, as XES, CSV or Parquet by the suffix (`LOG_SUFFIXES`).

    Reading the file with `lifecycle="all"` gives the same cases, events, times and attributes.
    """
    log = as_log(log)
    suffix = output_suffix(path, LOG_SUFFIXES)
    if suffix.startswith(".xes"):
        with packed_output(path) as file:
            file.writelines(text.encode() for text in xes_text(log))
    else:
        write_table(log_frame(log, times_as_text=suffix != ".parquet"), path)
