"""Excel workbooks (.xlsx)."""

import zipfile
import zlib
from typing import IO

import polars as pl

from casecast.errors import InputError, UsageError
from casecast.formats.events.assembly import check_table_size
from casecast.formats.events.columns import find_header
from casecast.formats.events.delimited import HEADER_ROWS, clean_cells
from casecast.formats.events.settings import Settings
from casecast.formats.events.source import check_size
from casecast.formats.events.tables import Table, named_columns, no_rows, shows_decimal_comma
from casecast.support import limits
from casecast.support.files import StrPath
from casecast.support.text import tidy
from casecast.support.wording import counted, listed, quoted

# The address of a cell that has content; an empty cell closes itself.
_FILLED_CELL = r"""<(?:\w+:)?c\s(?:[^<>]*\s)?r\s*=\s*["'][A-Za-z]+[0-9]+["'](?:[^<>]*[^<>/])?>"""
_ADDRESS = r"""\sr\s*=\s*["']([A-Za-z]+)([0-9]+)"""
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)
_BLOCK = 2**22
_REMEDY = "save the log as CSV"


def read_excel(path: StrPath, settings: Settings) -> Table:
    import fastexcel

    try:
        _check_archive(path)
        book = fastexcel.read_excel(str(path))
        names = book.sheet_names
        named = [name for name in names if name.casefold() == (settings.sheet or "").casefold()]
        if settings.sheet is not None and "sheet" not in settings.saved:
            names = named
            if not names:
                raise UsageError(
                    f"{path} has no sheet {quoted(settings.sheet)}; "
                    f"give `sheet` one of {listed(book.sheet_names)}."
                )
        sheets = {}
        for name in names:
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            check_table_size(str(path), sheet.height, sheet.width)
            if sheet.width and (sheet.visible == "visible" or len(names) == 1 or name in named):
                sheets[name] = sheet.to_polars()
    except (UsageError, InputError):
        raise
    except BaseException as error:
        # The Rust reader's panics are of a class that cannot be imported.
        is_panic = "Panic" in type(error).__name__
        if is_panic or isinstance(error, (fastexcel.FastExcelError, *_DAMAGE)):
            cause = str(error).partition("\n")[0]
            raise InputError(f"{path} is truncated or damaged ({cause}); save it again.") from None
        raise
    return _log_sheet(sheets, named, str(path), settings)


def _log_sheet(
    sheets: dict[str, pl.DataFrame], named: list[str], source: str, settings: Settings
) -> Table:
    if not sheets:
        raise InputError(f"{source} is empty; name a file with events.")
    headers = {
        name: find_header(frame.head(HEADER_ROWS).fill_null("").rows(), settings)
        for name, frame in sheets.items()
    }
    name = max(
        headers, key=lambda name: (min(headers[name][1][0], 4), name in named, headers[name][1])
    )
    logs = [name for name, (_, mark) in headers.items() if mark[0] >= 4]
    if len(logs) > 1 and name not in named:
        raise InputError(
            f"{source} has logs on the sheets {listed(logs)}; choose one with `sheet`."
        )
    frame, above = sheets[name], headers[name][0]
    is_guess = name not in named and (len(sheets) > 1 or settings.sheet is not None)
    notes = [f"Events are read from the sheet {quoted(name)}."] * is_guess
    if above:
        notes.append(f"Skipped {counted(above, 'row')} above the header.")
    if frame.height == above + 1:
        raise no_rows(source)
    cells = [clean_cells(column) for column in frame.slice(above + 1)]
    header = tidy(pl.Series([cell or "" for cell in frame.row(above)]))
    columns = named_columns(header.to_list(), cells, notes)
    decimal_point = not any(map(shows_decimal_comma, cells))
    return Table(source, columns, lambda row: f"row {above + 2 + row}", notes, decimal_point)


def _check_archive(path: StrPath) -> None:
    """The reader holds a sheet as a full rectangle, so measure that before it tries."""
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        if not any(member.filename.lower().endswith("workbook.xml") for member in members):
            raise InputError(
                f"{path} is a zip archive but no .xlsx workbook; unpack it, or save it as .xlsx."
            )
        check_size(path, sum(m.file_size for m in members), sum(m.compress_size for m in members))
        cells = 0
        for member in members:
            with archive.open(member) as part:
                cells += _extent(part, path)
            limits.check_limit(cells, limits.MAX_SHEET_CELLS, path, "worksheet cells", _REMEDY)


def _extent(part: IO[bytes], path: StrPath) -> int:
    rows = columns = 0
    rest = b""
    while block := part.read(_BLOCK):
        text, bracket, rest = (rest + block).rpartition(b">")
        limits.check_limit(len(rest), limits.MAX_RECORD_BYTES, path, "bytes in a cell", _REMEDY)
        tags = pl.Series([(text + bracket).decode("latin-1")]).str.extract_all(_FILLED_CELL)[0]
        letters, digits = tags.str.extract_groups(_ADDRESS).struct.unnest()
        if len(tags):
            rows = max(rows, int(digits.str.head(18).cast(pl.Int64).to_numpy().max()))
            widest = letters.str.to_uppercase().str.head(8).str.pad_start(8, "@").sort()[-1]
            columns = max(columns, sum((ord(c) - 64) * 26**n for n, c in enumerate(widest[::-1])))
    return rows * columns
