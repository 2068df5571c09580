"""Excel workbooks (.xlsx)."""

import string
import zipfile
from typing import IO, Any

import polars as pl

from casecast.errors import InputError, UsageError
from casecast.formats.events.assembly import check_table_size
from casecast.formats.events.columns import CASE_AND_ACTIVITY, find_header
from casecast.formats.events.delimited import HEADER_ROWS, clean_cells
from casecast.formats.events.settings import Settings
from casecast.formats.events.sheets import continues, exact_cells
from casecast.formats.events.source import ZIP_DAMAGE, check_size
from casecast.formats.events.tables import (
    Table,
    named_columns,
    no_rows,
    place_of,
    shows_decimal_comma,
)
from casecast.support import limits
from casecast.support.arrays import offsets_of
from casecast.support.files import StrPath
from casecast.support.text import is_text, tidy
from casecast.support.wording import counted, listed, quoted

# The address of a cell that has content; an empty cell closes itself.
_FILLED_CELL = r"""<(?:\w+:)?c\s(?:[^<>]*\s)?r\s*=\s*["'][A-Za-z]+[0-9]+["'](?:[^<>]*[^<>/])?>"""
_ADDRESS = r"""\sr\s*=\s*["']([A-Za-z]+[0-9]+)"""
# A value with ten decimals or more. Those with five digits before the point are mostly times.
_LONG_NUMBER = r"v>-?(?:[0-9]{0,4}\.[0-9]{10,}|[0-9.]+[eE]-[0-9]+)<"
_FULL_SHEETS = (65_536, 1_048_576)  # rows, in old and in new Excel
_BLOCK = 2**22
_REMEDY = "save the log as CSV"


def read_excel(path: StrPath, settings: Settings) -> Table:
    import fastexcel

    try:
        has_long_numbers = _check_archive(path)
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
        return _log_table(book, sheets, named, str(path), settings, has_long_numbers)
    except (UsageError, InputError):
        raise
    except BaseException as error:
        # The Rust reader's panics are of a class that cannot be imported.
        is_panic = "Panic" in type(error).__name__
        if is_panic or isinstance(error, (fastexcel.FastExcelError, *ZIP_DAMAGE)):
            cause = str(error).partition("\n")[0]
            raise InputError(f"{path} is truncated or damaged ({cause}); save it again.") from None
        raise


def _log_table(
    book: Any,
    sheets: dict[str, pl.DataFrame],
    named: list[str],
    source: str,
    settings: Settings,
    has_long_numbers: bool,
) -> Table:
    if not sheets:
        raise InputError(f"{source} is empty; name a file with events.")
    found = {
        name: find_header(frame.head(HEADER_ROWS).fill_null("").rows(), settings)
        for name, frame in sheets.items()
    }
    marks = {name: mark for name, (_, mark) in found.items()}
    name = max(marks, key=lambda n: (min(marks[n].roles, CASE_AND_ACTIVITY), n in named, marks[n]))
    above, _ = found[name]
    starts = {name: above + 1}  # the sheets with the log's rows, and the first of those
    if name not in named:
        starts |= _overflow(sheets, name, above)
    logs = [other for other, mark in marks.items() if mark.roles >= CASE_AND_ACTIVITY]
    if set(logs) - starts.keys() and name not in named:
        raise InputError(
            f"{source} has logs on the sheets {listed(logs)}; choose one with `sheet`."
        )
    is_guess = name not in named and (len(sheets) > 1 or settings.sheet is not None)
    notes = [f"Events are read from the sheet {quoted(name)}."] * is_guess
    if len(starts) > 1:
        notes.append(f"Its rows go on in {listed(list(starts)[1:])}.")
    if above:
        notes.append(f"Skipped {counted(above, 'row')} above the header.")
    header = tidy(pl.Series([cell or "" for cell in sheets[name].row(above)])).to_list()
    parts = [
        exact_cells(book, sheet, sheets[sheet], start, header, settings, has_long_numbers)
        for sheet, start in starts.items()
    ]
    frame, offsets = pl.concat(parts, how="diagonal_relaxed"), offsets_of([*map(len, parts)])
    if frame.is_empty():
        raise no_rows(source)
    check_table_size(source, frame.height, frame.width)

    def locate(row: int) -> str:
        number, row = place_of(row, offsets)
        sheet, start = list(starts.items())[number]
        return f"row {start + row + 1}" + f" of {quoted(sheet)}" * (sheet != name)

    cells = [clean_cells(column) if is_text(column) else column for column in frame]
    decimal_point = not any(map(shows_decimal_comma, cells))
    return Table(source, named_columns(header, cells, notes), locate, notes, decimal_point)


def _overflow(sheets: dict[str, pl.DataFrame], name: str, above: int) -> dict[str, int]:
    """The later sheets that go on with the log, each with its first row of events."""
    names, log = list(sheets), sheets[name]
    starts, is_full = {}, log.height in _FULL_SHEETS
    for other in names[names.index(name) + 1 :]:
        sheet = sheets[other]
        if is_full and sheet.row(0) == log.row(above):
            starts[other] = 1
        elif continues(log.slice(above + 1), sheet):
            starts[other] = 0
        is_full = other in starts and sheet.height in _FULL_SHEETS
    return starts


def _check_archive(path: StrPath) -> bool:
    """The reader holds a sheet as a full rectangle, so measure that before it tries.

    Also tells whether some number has more decimals than the reader's text keeps.
    """
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        if not any(member.filename.lower().endswith("workbook.xml") for member in members):
            raise InputError(
                f"{path} is a zip archive but no .xlsx workbook; unpack it, or save it as .xlsx."
            )
        check_size(path, sum(m.file_size for m in members), sum(m.compress_size for m in members))
        cells, has_long_numbers = 0, False
        for member in members:
            with archive.open(member) as part:
                extent, is_long = _extent(part, path)
            cells, has_long_numbers = cells + extent, has_long_numbers or is_long
            limits.check_limit(cells, limits.MAX_SHEET_CELLS, path, "worksheet cells", _REMEDY)
    return has_long_numbers


def _has_long_numbers(markup: pl.Series) -> bool:
    """Excel writes 0.07 as 7.0000000000000007E-2, and such noise past 15 digits does not count."""
    numbers = markup.str.extract_all(_LONG_NUMBER)[0]
    if numbers.is_empty():
        return False
    values = numbers.str.strip_chars("v<>").cast(pl.Float64, strict=False).to_numpy()
    return bool((abs(values - values.round(9)) > 1e-15 * abs(values)).any())


def _addresses(tags: pl.Series) -> pl.Series:
    """Nearly all writers put the address first, which spares a slow pattern with a group."""
    if tags.str.contains('^<c r="[A-Za-z]+[0-9]+"').all():
        return tags.str.splitn('"', 3).struct[1]
    return tags.str.extract(_ADDRESS)


def _extent(part: IO[bytes], path: StrPath) -> tuple[int, bool]:
    rows = columns = 0
    rest, is_long = b"", False
    while block := part.read(_BLOCK):
        text, bracket, rest = (rest + block).rpartition(b"<")
        rest = bracket + rest
        limits.check_limit(len(rest), limits.MAX_RECORD_BYTES, path, "bytes in a cell", _REMEDY)
        markup = pl.Series([(text + bracket).decode("latin-1")])
        is_long = is_long or _has_long_numbers(markup)
        tags = markup.str.extract_all(_FILLED_CELL)[0]
        if len(tags):
            addresses = _addresses(tags)
            letters = addresses.str.strip_chars_end(string.digits).unique()
            digits = addresses.str.strip_chars_start(string.ascii_letters)
            rows = max(rows, int(digits.str.head(18).cast(pl.Int64).to_numpy().max()))
            widest = letters.str.to_uppercase().str.head(8).str.pad_start(8, "@").sort()[-1]
            columns = max(columns, sum((ord(c) - 64) * 26**n for n, c in enumerate(widest[::-1])))
    return rows * columns, is_long
