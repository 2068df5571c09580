"""CSV and its relatives, read in blocks so that memory follows the result, not the file."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple, TextIO

import numpy as np
import polars as pl

from casecast.errors import InputError, UsageError
from casecast.eventlog.roles import CASE, ROW_KIND
from casecast.formats.events.assembly import check_table_size
from casecast.formats.events.columns import CASE_AND_ACTIVITY, HeaderMark, find_header
from casecast.formats.events.settings import Settings
from casecast.formats.events.tables import Table, named_columns, no_rows, shows_decimal_comma
from casecast.formats.events.values import SAMPLE_CELLS
from casecast.formats.table_output import unguard_formulas
from casecast.support import limits
from casecast.support.arrays import Bools, Ints
from casecast.support.limits import check_limit
from casecast.support.text import (
    blank_to_null,
    compact,
    per_value,
    private_categories,
    repeats,
    tidy,
)
from casecast.support.wording import counted, quoted
from casecast.support.workers import Threads, in_order, map_ahead

HEADER_ROWS = 50  # how far down a header is looked for
DATED = "[0-9][-/. ](?:[0-9]{1,2}|[A-Za-z]{3})[-/. ][0-9]|^[0-9]{8}"  # looks like a time
_HEAD_CHARACTERS = 2**17 - 1  # the csv module refuses longer cells
_BLOCK = 2**21
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_CLEAN = "^[[:graph:]--'=](?:[[:print:]]*[[:graph:]])?$"
_QUOTE, _NEWLINE = b'"\n'
_TABLE_REMEDY = "check that it is a table"
_ENCODING_REMEDY = "name its encoding with `encoding`, for example cp1252 or utf-16"


class _Header(NamedTuple):
    mark: HeaderMark
    separator: str
    names: list[str]
    lines_above: int
    lines: int  # up to and including the header


class _Block(NamedTuple):
    data: bytes  # whole rows
    lines: Ints  # where each row starts
    widths: Ints  # its number of cells


def read_delimited(stream: io.BufferedReader, source: str, settings: Settings) -> Table:
    encoding = settings.encoding or "utf-8"
    is_marked = stream.peek().startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if is_marked and (settings.encoding is None or "encoding" in settings.saved):
        encoding = "utf-16"  # as Excel's "Unicode text" and PowerShell write
    # Our own files end their lines in LF, so a CR in one of those is part of a name.
    is_own = stream.peek().partition(b"\n")[0].endswith(ROW_KIND.encode())
    try:
        text = io.TextIOWrapper(stream, encoding, newline="\n" if is_own else None)
    except LookupError:
        raise UsageError(f"Unknown encoding {quoted(encoding)}; {_ENCODING_REMEDY}.") from None
    try:
        return _read(text, source, settings)
    except UnicodeError:
        name = "UTF-8" if encoding == "utf-8" else encoding
        raise InputError(f"{source} is not {name} text; {_ENCODING_REMEDY}.") from None


def clean_cells(column: pl.Series, *, verbatim: bool = False) -> pl.Series:
    """Tidy cells without our guard against formulas, and null where empty."""

    def clean(text: pl.Series) -> pl.Series:
        if len(text) <= SAMPLE_CELLS and text.str.contains(_CLEAN).all():  # one look is quicker
            return text
        text = text if verbatim else tidy(text)
        if text.str.starts_with('="').any():  # how exporters make Excel keep the zeros of 007
            text = text.str.replace('^="([^"]*)"$', "${1}")
        return unguard_formulas(blank_to_null(text))

    column = compact(column)
    if isinstance(column.dtype, pl.Categorical) and (column.to_physical() < SAMPLE_CELLS).all():
        values = column.dtype.categories.to_series()  # this spares a pass through the rows
        if clean(values) is values:
            return column
    return per_value(column, clean)


def _read(text: TextIO, source: str, settings: Settings) -> Table:
    head = text.read(_HEAD_CHARACTERS).removeprefix("\ufeff")
    if 10 * head.count("\0") > len(head):
        raise InputError(
            f"{source} is not a text table, XES or Parquet; if it is text, {_ENCODING_REMEDY}."
        )
    if not head.strip():
        raise InputError(f"{source} is empty; name a file with events.")
    header = _find_header(head, source, settings)
    width, notes = len(header.names), []
    if settings.separator is None and header.separator != ",":
        notes.append(f"Cells are separated by {_SEPARATORS[header.separator]}.")
    if header.lines_above:
        notes.append(f"Skipped {counted(header.lines_above, 'line')} above the header.")
    check_table_size(source, 0, width)

    rest = "".join(head.split("\n", header.lines)[header.lines :])
    pieces, lines = _cells_by_block(_blocks(rest, text, header, source), header, source, notes)
    own = ROW_KIND in header.names
    if not pieces and not own:
        raise no_rows(source)
    if not pieces:
        pieces, lines = [[pl.Series(dtype=pl.String)] * width], [np.zeros(0, np.int32)]
    names = clean_cells(pl.Series(header.names), verbatim=own).cast(pl.String).fill_null("")
    joined = dict(enumerate(map(pl.concat, zip(*pieces, strict=True))))
    pieces.clear()
    numbers = [(number,) for number in joined]  # each column is freed once it is clean
    cells = in_order(Threads(), lambda n: clean_cells(joined.pop(n), verbatim=own), numbers)
    columns = named_columns(names.to_list(), cells, notes)
    line_of = np.concatenate(lines)
    decimal_point = header.separator != ";" and not any(map(shows_decimal_comma, cells))
    return Table(source, columns, lambda row: f"line {line_of[row]}", notes, decimal_point)


def _cells_by_block(
    blocks: Iterator[_Block], header: _Header, source: str, notes: list[str]
) -> tuple[list[list[pl.Series]], list[Ints]]:
    """Each block's columns, and its rows' lines. The first shows which columns repeat values."""
    first = list(islice(blocks, 1))
    sample = _cells(first[0], header, source) if first else []
    types = [private_categories() if repeats(column) else pl.String() for column in sample]

    def read(block: _Block) -> tuple[_Block, list[pl.Series]]:
        cells = sample if block is first[0] else _cells(block, header, source)
        return block, list(map(pl.Series.cast, cells, types))

    pieces, lines, short = [], [], 0
    for block, cells in map_ahead(read, chain(first, blocks)):
        pieces.append(cells)
        lines.append(block.lines)
        short += int(((block.widths > 1) & (block.widths < len(header.names))).sum())
    if short:
        notes.append(f"Read the missing last cells of {counted(short, 'short row')} as empty.")
    return pieces, lines


def _find_header(head: str, source: str, settings: Settings) -> _Header:
    given = {"tab": "\t", "\\t": "\t"}.get(settings.separator or "", settings.separator)
    if given is not None and (len(given) != 1 or not given.isascii() or given in '"\r\n\0'):
        raise UsageError(
            f"{quoted(given)} is no separator; give one character, such as ';', or tab."
        )
    headers = []
    is_saved = "separator" in settings.saved
    usual = _SEPARATORS if is_saved or not given else ""
    for separator in dict.fromkeys([*(given or ""), *usual]):
        filled = _filled_rows(head, separator)
        rows, ends = zip(*(list(islice(filled, HEADER_ROWS)) or [([""], 1)]), strict=True)
        index, mark = find_header(rows, settings)
        above = ends[index] - 1 - "".join(rows[index]).count("\n")
        headers.append(_Header(mark, separator, rows[index], above, ends[index]))
    best, *others = sorted(headers, key=lambda header: header.mark, reverse=True)
    if is_saved and headers[0].mark.roles == best.mark.roles and len(headers[0].names) > 1:
        best = headers[0]
    if others and others[0].mark.roles == best.mark.roles >= CASE_AND_ACTIVITY and not is_saved:
        both = " or ".join(_SEPARATORS[header.separator] for header in (best, others[0]))
        raise InputError(f"{source} could be separated by {both}; say which with `separator`.")
    if len(head) >= _HEAD_CHARACTERS - 1 and head.count("\n") < best.lines:
        unit = "characters up to its header's end"
        check_limit(_HEAD_CHARACTERS + 1, _HEAD_CHARACTERS, source, unit, _TABLE_REMEDY)
    if len(best.names) < 2:
        raise InputError(
            f"{source} has only one column, {quoted(best.names[0])}, and a log needs a case and an "
            "activity; if it is a table, give its `separator`."
        )
    return best


def _filled_rows(head: str, separator: str) -> Iterator[tuple[list[str], int]]:
    """Each with the number of its last line."""
    reader = csv.reader(io.StringIO(head), delimiter=separator, skipinitialspace=separator != " ")
    with suppress(csv.Error):  # under the wrong separator, a quoted CR stands outside its quotes
        yield from ((row, reader.line_num) for row in reader if "".join(row).strip())


def _blocks(start: str, text: TextIO, header: _Header, source: str) -> Iterator[_Block]:
    separator, line, rows = ord(header.separator), header.lines + 1, 0
    rest = start.encode()
    remedy = "look there for a quote that is never closed"
    while (fresh := text.read(max(_BLOCK, len(rest)))) or rest:
        tail = text.readline(limits.MAX_RECORD_BYTES + 1)
        check_limit(len(tail), limits.MAX_RECORD_BYTES, source, "bytes in a row", _TABLE_REMEDY)
        data = rest + (fresh + tail).encode()
        cut_off = not data.endswith(b"\n")
        data += b"\n" * cut_off
        if not _quotes_are_regular(data, separator):
            data = _repair_quotes(data, header.separator)
        array = np.frombuffer(data, np.uint8)
        stops = np.flatnonzero((array == _NEWLINE) | (array == separator))  # each ends a cell
        breaks = np.flatnonzero(array[stops] == _NEWLINE)
        newlines, ends = stops[breaks], np.arange(len(breaks))
        if b'"' in data:
            outside = ~np.logical_xor.accumulate(array == _QUOTE)[stops]
            is_full = np.diff(breaks, prepend=-1) == len(header.names)
            _check_line_breaks(data, newlines, is_full, ~outside[breaks], header, source, line)
            ends = ends[outside[breaks]]
            breaks = np.flatnonzero(array[stops[outside]] == _NEWLINE)
        if len(ends):
            widths = np.diff(breaks, prepend=-1)
            lines = (line + np.append(0, ends[:-1] + 1)).astype(np.int32)
            size, line = newlines[ends[-1]] + 1, line + int(ends[-1]) + 1
            is_short = 1 < widths[-1] < widths[:-1].min(initial=len(header.names))
            if cut_off and size == len(data) and is_short:
                raise InputError(
                    f"{source} ends in the middle of line {lines[-1]}, so it is truncated; "
                    "export it again, or complete that row."
                )
            check_table_size(source, rows := rows + len(lines), len(header.names))
            yield _Block(data[:size], lines, widths)
            data = data[size:]
        rest = data
        if rest and not fresh:
            raise InputError(
                f"{source}, line {line}: a quote is never closed; close it, or if the file is "
                "truncated, export it again."
            )
        where = f"{source}, line {line},"
        check_limit(len(rest), limits.MAX_RECORD_BYTES, where, "bytes in a row", remedy)


def _check_line_breaks(
    data: bytes,
    newlines: Ints,
    is_full: Bools,
    in_cell: Bools,
    header: _Header,
    source: str,
    first_line: int,
) -> None:
    """Where an export quotes nothing, two stray quotes make one cell of the rows between them."""
    if not in_cell.any() or header.names[0] == CASE:  # pm4py and casecast do quote
        return
    width, starts = len(header.names), np.append(0, newlines + 1)
    opens = in_cell & ~np.append(False, in_cell[:-1])
    opens[np.flatnonzero(~in_cell).max(initial=0) :] = False  # not closed in this block
    filled = np.append(np.flatnonzero(np.diff(starts) > 1), len(newlines) - 1)
    lines = np.flatnonzero(opens)
    below = filled[np.searchsorted(filled, lines, "right")]
    for line, next_line in np.column_stack((lines, below))[is_full[below]].tolist():
        own, swallowed = (
            data[starts[n] : newlines[n]].decode().split(header.separator)
            for n in (line, next_line)
        )
        if dates := [number for number, cell in enumerate(own[:width]) if re.search(DATED, cell)]:
            is_row = any(re.search(DATED, swallowed[number]) for number in dates)
        else:  # prose has commas too, mostly before a space
            is_prose = width < 3 or any(cell.startswith(" ") for cell in swallowed)
            is_row = header.separator == "\t" or not is_prose
        if is_row and len(own) >= width:
            raise InputError(
                f"{source}, line {first_line + line}: a quote opens a cell that swallows the rows "
                "below it; remove that quote, or export the log with quoted cells or as .xlsx."
            )


def _quotes_are_regular(data: bytes, separator: int) -> bool:
    """Whether quotes only enclose whole cells, which is all that Polars reads rightly."""
    if b'"' not in data:
        return True
    array = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(array == _QUOTE)
    outside = np.concatenate((array[quotes[::2] - 1], array[quotes[1::2] + 1]))
    return bool(np.isin(outside, (separator, _NEWLINE, _QUOTE)).all())


def _repair_quotes(data: bytes, separator: str) -> bytes:
    """Drop the spaces around quoted cells, and make any other quote (a 5" disk) plain text."""
    stop = re.escape(separator) + r"\n"
    space = "" if separator == " " else " *+"
    enclosed = rf'{space}("(?:[^"]++|"")*+(?:"|\Z)){space}(?![^{stop}])'
    cell = rf'(?<![^{stop}])(?:{enclosed}|([^{stop}"]*+"[^{stop}]*))'
    return re.sub(
        cell.encode(), lambda found: found[1] or b'"' + found[2].replace(b'"', b'""') + b'"', data
    )


def _cells(block: _Block, header: _Header, source: str) -> list[pl.Series]:
    width = len(header.names)
    widest = max(width, int(block.widths.max()))
    check_table_size(source, 0, widest)
    missing = widest * len(block.widths) - int(block.widths.sum())
    remedy = "give every row all its cells"
    check_limit(missing, limits.MAX_SHEET_CELLS, source, "missing cells in one stretch", remedy)
    # Our own header makes Polars keep blank rows and the cells of rows that are too long.
    names = header.separator.join(f'"{number}"' for number in range(widest))
    frame = pl.read_csv(
        f"{names}\n".encode() + block.data, separator=header.separator, infer_schema=False
    )
    cells = frame.get_columns()
    surplus = [clean_cells(column).is_not_null().arg_true() for column in cells[width:]]
    if any(map(len, surplus)):
        row = min(rows[0] for rows in surplus if len(rows))
        raise InputError(
            f"{source}, line {block.lines[row]}: the row has {block.widths[row]} cells and the "
            f"header {width}; put quotes around cells that contain {header.separator!r}, "
            "or give the right `separator`."
        )
    return cells[:width]
