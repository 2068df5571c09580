"""`casecast explore`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from casecast.cli.case_options import DEFAULT_CASES, CaseOptions
from casecast.cli.options import DEFAULT_READING, ReadOptions
from casecast.cli.output import check_outputs, note, print_json, print_table, printable
from casecast.cli.parameters import SHORT_O, Json, Log, Report
from casecast.support.wording import counted, percent

if TYPE_CHECKING:
    from casecast.exploration.explore import Exploration

_ROWS, _STEPS = 5, 12
_FRAMES = (
    *("activities", "edges", "variants", "durations", "timeline", "waiting"),
    *("groups", "differences"),
)


def explore(
    log: Log,
    /,
    *,
    by: str | None = None,
    output: Annotated[Path | None, SHORT_O] = None,
    show: Literal["frequency", "time"] = "frequency",
    report: Report = None,
    json: Json = False,
    cases: CaseOptions = DEFAULT_CASES,
    reading: ReadOptions = DEFAULT_READING,
) -> None:
    """See the process as it ran: its map, slow steps, rework and variants.

    Args:
        by: Compare the cases by their first value in this column; by default, by the quarter in
            which they began.
        output: Draw the process map in this file (.svg, .png, .dot).
        show: What the numbers in that file are: counts, or median times.
    """
    from casecast.exploration import explore as exploring
    from casecast.formats.table_output import output_suffix

    check_outputs([log, *reading.inputs], output, page=report)
    if output is not None:
        from casecast.report.map_picture import save_map
        from casecast.report.pictures import PICTURE_SUFFIXES

        output_suffix(output, PICTURE_SUFFIXES)
    reads_columns = cases.rule().finished is not None or by is not None
    result = exploring.explore(reading.read(log, attributes=reads_columns), by=by, **vars(cases))
    for text in result.notes:
        note(text)
    if output is not None:
        save_map(result, output, show=show)
    if report is not None:
        from casecast.report.explore_page import write_explore_report

        write_explore_report(result, report, title=log.name, command=sys.argv[1:])
    if json:
        import polars.selectors as cs

        dates = cs.datetime().dt.to_string("%Y-%m-%dT%H:%M:%S")
        print_json({name: getattr(result, name).with_columns(dates).to_dicts() for name in _FRAMES})
        return
    _print(result)
    if output is None and report is None:
        note("For the map, add --report FILE.html or -o FILE.svg.")


def _print(result: "Exploration") -> None:
    from casecast.exploration.wording import findings, time_text

    log, durations = result.log, dict(result.durations.rows())
    sizes = counted(len(log), "case"), counted(len(log.codes), "event")
    kinds = counted(len(result.activities), "activity", "activities")
    print(*sizes, kinds, counted(len(log.variants), "variant"), sep=", ")
    if durations[0.5] is not None:
        longer = f", and nine in ten within {time_text(durations[0.9])}" * bool(durations[0.9])
        print(f"Half of the cases finish within {time_text(durations[0.5])}{longer}.")
    found = findings(result.differences, _ROWS)
    _section(
        (f"differs by {result.by or 'start'}", "from", "to"),
        [(f.title, *(f"{v.text} ({v.group})" for v in (f.lowest, f.highest))) for f in found],
        "<<<",
    )
    if result.by is not None and not found:
        print(f"\nNothing differs by {printable(result.by)} beyond noise.")
    wait = "median_seconds" if log.starts is None else "median_wait_seconds"
    slowest = [
        (f"{r['from']} > {r['to']}", percent(r["fraction"]), f"{r['count']:,}", time_text(r[wait]))
        for r in result.handovers.head(_ROWS).to_dicts()
    ]
    _section(("slowest hand-overs", "of the time", "times", "median"), slowest)
    waiting = [
        (name + " (under way)" * under_way, f"{cases:,}", time_text(median))
        for name, under_way, cases, median, _ in result.waiting.head(_ROWS).rows()
    ]
    _section(("open cases are at", "cases", "median so far"), waiting)
    rework = [
        (name, f"{repeats:,}", f"{cases:,}")
        for name, _, cases, repeats in result.rework.head(_ROWS).rows()
    ]
    _section(("rework", "repeats", "in cases"), rework)
    variants = [(f"{cases:,}", _path(steps)) for steps, cases in result.variants.head(_ROWS).rows()]
    _section(("cases", "commonest variants"), variants, "><")


def _path(steps: Sequence[str]) -> str:
    return " > ".join(steps[:_STEPS]) + f" and {len(steps) - _STEPS} more" * (len(steps) > _STEPS)


def _section(header: Sequence[str], rows: Sequence[Sequence[str]], align: str = "<") -> None:
    if rows:
        print()
        print_table(header, rows, align=align.ljust(len(header), ">"))
