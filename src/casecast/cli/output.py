"""Results go to standard output; notes and progress go to standard error."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from casecast.errors import UsageError
from casecast.support.files import check_output
from casecast.support.interrupts import on_interrupt
from casecast.support.wording import as_flags

if TYPE_CHECKING:
    from rich.progress import Progress

# Names come from users' files, and must not move the cursor or recolour the terminal.
_VISIBLE_CONTROLS = {code: repr(chr(code))[1:-1] for code in (*range(32), *range(127, 160))}
_RESTORE_TERMINAL = b"\r\x1b[2K\x1b[?25h"  # erase the progress bar, and show the cursor again
_BARS = Lock()


def printable(text: object) -> str:
    return str(text).translate(_VISIBLE_CONTROLS)


def check_outputs(
    inputs: Sequence[Path],
    *others: Path | None,
    tables: Sequence[Path | None] = (),
    listing: Path | None = None,
    page: Path | None = None,
) -> None:
    """Refuse, before any work, misnamed outputs and those that replace an input or each other."""
    named = [path for path in (*others, *tables, listing, page) if path is not None]
    if len({path.resolve() for path in named}) < len(named):
        raise UsageError("Two outputs have the same name; give each its own.")
    for path in named:
        check_output(path, *inputs)
    for path in filter(None, (*tables, listing)):
        from casecast.formats.table_output import LIST_SUFFIXES, TABLE_SUFFIXES, output_suffix

        output_suffix(path, LIST_SUFFIXES if path is listing else TABLE_SUFFIXES)
    if page is not None:
        from casecast.report.page import check_report

        check_report(page)


def note(text: str) -> None:
    print("note:", printable(as_flags(text)), file=sys.stderr)


def print_json(value: object) -> None:
    """One JSON value on one line."""
    print(json.dumps(value, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], *, align: str) -> None:
    """Columns as wide as their cells, never cut. `align` holds a `<` or `>` per column."""
    from rich.cells import cell_len

    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = []
        for cell, width, side in zip(line, widths, align, strict=True):
            padding = " " * (width - cell_len(cell))
            cells.append(cell + padding if side == "<" else padding + cell)
        print("  ".join(cells).rstrip())


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int | None], None]]:
    """Give a function that takes the work done and its total. Only a terminal shows the bar."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.markup import escape

    progress = _progress()
    with on_interrupt(partial(os.write, sys.stderr.fileno(), _RESTORE_TERMINAL)):
        with _BARS:
            task = progress.add_task(escape(printable(title)), total=None)
            progress.start()
        try:
            yield lambda done, total: progress.update(task, completed=done, total=total)
        finally:
            with _BARS:
                progress.remove_task(task)
                if not progress.tasks:
                    progress.stop()


@cache
def _progress() -> "Progress":
    """One display for all bars: any thread may come to compile while another bar is shown."""
    from rich.console import Console
    from rich.progress import Progress

    return Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
