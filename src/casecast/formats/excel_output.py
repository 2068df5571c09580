"""A result table as an Excel workbook."""

from collections.abc import Iterable
from datetime import datetime
from io import BytesIO

import polars as pl

from casecast.support.limits import check_limit

_MAX_ROWS, _MAX_COLUMNS, _MAX_CHARACTERS = 1_048_575, 16_384, 32_767  # Excel's own
_WIDTHS = (10, 60)
_OPTIONS = {
    "in_memory": True,
    "strings_to_formulas": False,
    "strings_to_urls": False,
    "nan_inf_to_errors": True,
    "remove_timezone": True,
    "default_date_format": "yyyy-mm-dd hh:mm",
}


def workbook(batches: Iterable[pl.DataFrame]) -> bytes:
    """One sheet with a header that stays in view and filters. Text is never a formula or a link."""
    import xlsxwriter

    subject, remedy = "The table", "write .csv, as Excel holds no more"
    parts = []
    for batch in batches:
        parts.append(batch)
        check_limit(sum(map(len, parts)), _MAX_ROWS, subject, "rows", remedy)
        check_limit(batch.width, _MAX_COLUMNS, subject, "columns", remedy)
    frame = pl.concat(parts)
    file = BytesIO()
    with xlsxwriter.Workbook(file, _OPTIONS) as book:
        book.set_properties({"created": datetime(2000, 1, 1)})  # equal tables give equal bytes
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        for number, column in enumerate(frame):
            lengths = column.cast(pl.String).str.len_chars().fill_null(0).to_numpy()
            check_limit(lengths.max(initial=0), _MAX_CHARACTERS, "A cell", "characters", remedy)
            width = max(len(column.name) + 3, lengths.max(initial=0) + 1, _WIDTHS[0])
            sheet.set_column(number, number, min(int(width), _WIDTHS[1]))
            sheet.write_string(0, number, column.name, bold)
            for row, value in enumerate(column, 1):
                # `write` takes {=A1} for a formula, whatever the options say.
                (sheet.write_string if isinstance(value, str) else sheet.write)(row, number, value)
        sheet.freeze_panes(1, 1)
        sheet.autofilter(0, 0, frame.height, frame.width - 1)
    return file.getvalue()
