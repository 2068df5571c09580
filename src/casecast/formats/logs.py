"""Event logs in and out."""

import os
import re
from dataclasses import replace
from pathlib import Path

from casecast.errors import InputError, UsageError
from casecast.eventlog.frames import log_frame
from casecast.eventlog.log import EventLog
from casecast.formats.events.assembly import RawLog, assemble
from casecast.formats.events.delimited import read_delimited
from casecast.formats.events.excel import read_excel
from casecast.formats.events.frames import Frame, is_frame, read_frame
from casecast.formats.events.layout import object_centric
from casecast.formats.events.parquet import ParquetFiles
from casecast.formats.events.settings import Settings
from casecast.formats.events.source import is_utf8, open_log
from casecast.formats.events.tables import table_events
from casecast.formats.events.tags import xml_encoding
from casecast.formats.events.writing import xes_text
from casecast.formats.events.xes import read_xes
from casecast.formats.table_output import output_suffix, packed_output, write_table
from casecast.support.files import StrPath

LOG_SUFFIXES = (".xes", ".xes.gz", ".csv", ".csv.gz", ".tsv", ".parquet")  # those we write

LogLike = EventLog | Frame  # what every public function takes for a log


def read_log(
    source: StrPath | Frame,
    *,
    case: str | None = None,
    activity: str | None = None,
    timestamp: str | None = None,
    timestamp_format: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    lifecycle: str = "auto",
    sheet: str | None = None,
    drop_bad_rows: bool = False,
) -> EventLog:
    """Read XES, CSV (both also as gzip), xlsx, Parquet, or a Polars or pandas frame.

    The content decides the format, not the name; a folder is read as the Parquet files below it.
    Cases come in order of first appearance, and their events by instant, then in file order.
    Every guess is listed in the log's `notes`; what could be read in two ways is an `InputError`.

    Args:
        case, activity, timestamp: the columns or XES attributes, if they have no usual name.
            `activity` may name an XES classifier. `timestamp="Day+Hour"` joins two columns, and
            `timestamp="none"` keeps the file's order.
        timestamp_format: `day-first`, `month-first`, `year-first`, `excel`, `epoch-s`,
            `epoch-ms`, `epoch-us`, `epoch-ns`, or a pattern such as `%d/%m/%Y %H:%M`.
        separator: the character between cells, or `tab`.
        encoding: UTF-8 by default. XES that declares its encoding is always read in that one.
        lifecycle: `auto` keeps only complete events if the log pairs them with start events;
            `complete` always does; `all` keeps all; `combine` names activities `name+start`.
        sheet: the worksheet, if several hold a log.
        drop_bad_rows: leave out and count events with no case, no activity or a bad time.

    >>> import polars as pl
    >>> frame = pl.DataFrame(
    ...     {"Case ID": ["7", "007", "7"], "Activity": ["pay", "order", "order"],
    ...      "Date": ["14/02/2024", "01/02/2024", "02/02/2024"]}
    ... )
    >>> list(read_log(frame).traces())
    [('order', 'pay'), ('order',)]
    """
    settings = Settings(
        case=case,
        activity=activity,
        timestamp=timestamp,
        timestamp_format=timestamp_format,
        separator=separator,
        encoding=encoding,
        lifecycle=lifecycle,
        sheet=sheet,
        drop_bad_rows=drop_bad_rows,
    )
    return read_with(source, settings)


def read_with(source: StrPath | Frame, settings: Settings) -> EventLog:
    if isinstance(source, str | os.PathLike):
        return assemble(_read_file(source, settings), settings)
    return assemble(table_events(read_frame(source), settings), settings)


def as_log(log: LogLike) -> EventLog:
    """The log itself, or a frame as `read_log` reads it by default."""
    if isinstance(log, EventLog):
        return log
    if not is_frame(log):
        raise UsageError(
            f"A {type(log).__name__} is no event log and no frame; read it with read_log first."
        )
    return read_log(log)


def _read_file(path: StrPath, settings: Settings) -> RawLog:
    source = str(path)
    if Path(path).is_dir():
        return table_events(ParquetFiles(path).read(), settings)
    # UTF-8 refuses text in other encodings, whereas a saved code page would garble it.
    if "encoding" in settings.saved and is_utf8(path):
        settings = replace(settings, encoding=None)
    with open_log(path) as stream:
        start = stream.peek()
        if declared := xml_encoding(start, settings.encoding or "utf-8"):
            return read_xes(stream, path, declared, settings)
        if start.startswith(b"PAR1"):
            table = ParquetFiles(path).read()
        elif start.startswith(b"PK\x03\x04"):
            table = read_excel(path, settings)
        else:
            _refuse_other_formats(start, source)
            table = read_delimited(stream, source, settings)
    return table_events(table, settings)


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
