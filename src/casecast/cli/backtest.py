"""`casecast backtest`."""

import sys
from pathlib import Path
from typing import Annotated, Any

from casecast.cli.case_options import DEFAULT_CASES, CaseOptions
from casecast.cli.column_options import DEFAULT_COLUMNS, ColumnOptions
from casecast.cli.options import DEFAULT_READING, ReadOptions
from casecast.cli.output import check_outputs, note, print_json, print_table, progress_bar
from casecast.cli.parameters import (
    SHORT_O,
    Deadline,
    Holidays,
    Json,
    Log,
    Report,
    RiskOf,
    Seed,
    Since,
)


def backtest(
    log: Log,
    /,
    *,
    risk_of: RiskOf = None,
    within: str | None = None,
    deadline: Deadline = None,
    since: Since = None,
    holidays: Holidays = None,
    mornings: int = 6,
    as_of: list[str] | None = None,
    top: int = 100,
    seed: Seed = 0,
    output: Annotated[Path | None, SHORT_O] = None,
    report: Report = None,
    json: Json = False,
    cases: CaseOptions = DEFAULT_CASES,
    columns: ColumnOptions = DEFAULT_COLUMNS,
    reading: ReadOptions = DEFAULT_READING,
) -> None:
    """Replay past mornings to see whether to trust the list.

    Each morning has its own model, trained on the log as it stood then.

    Args:
        within: Count the activity only if it happens this soon, such as 30d; else, before the log
            ends.
        mornings: How many mornings to spread over the log's second half.
        as_of: Replay this morning instead; repeat the option for more.
        top: How many cases make the top of the list.
        output: Write the table to this file (.csv, .xlsx, .parquet, .json).
    """
    import polars as pl

    from casecast.cli.column_list import print_columns
    from casecast.evaluation import backtest as replay
    from casecast.evaluation.backtest_scores import BASELINES
    from casecast.eventlog.filters import CaseFilter
    from casecast.forecasting.options import PredictOptions
    from casecast.formats.table_output import write_table

    check_outputs([log, *reading.inputs, *filter(None, [holidays])], listing=output, page=report)
    question: dict[str, Any] = {
        "risk_of": risk_of,
        "within": within,
        "deadline": deadline,
        "since": since,
        "holidays": holidays,
    }
    options, forecasts = PredictOptions(**question), list[pl.DataFrame]()
    events, notes = reading.read(log), list[str]()
    verdicts: dict[str, str | None] = {}
    with progress_bar("Replaying mornings") as progress:
        table = replay.backtest(
            events,
            mornings=as_of or mornings,
            top=top,
            seed=seed,
            notes=notes,
            columns=verdicts,
            forecasts=forecasts,
            progress=progress,
            **question,
            **vars(cases),
            **vars(columns),
        )
    for text in notes:
        note(text)
    if output is not None:
        write_table(table, output)
    if report is not None:
        from casecast.report.backtest_page import write_backtest_report

        facts = options.facts(None)
        if chosen := CaseFilter.of(reading.given):
            facts["Filter"] = str(chosen)
        write_backtest_report(
            table, forecasts, report, title=log.name, facts=facts, notes=notes, command=sys.argv[1:]
        )
    *days, overall = table.to_dicts()
    used = [name for name, why in verdicts.items() if why is None]
    left_out = {name: why for name, why in verdicts.items() if why is not None}
    if json:
        scores = {key: value for key, value in overall.items() if key != "morning"}
        print_json(scores | {"mornings": days, "used": used, "left_out": left_out})
        return
    formats = {
        "cases": ("open cases", ","),
        "expected": ("expected", ",.1f"),
        "actual": ("actual", ","),
        "brier": ("Brier", ".4f"),
        "baseline_brier": ("by last activity", ".4f"),
        "open_baseline_brier": ("among open cases", ".4f"),
        "calibration_error": ("risks off by", ".1%"),
        "top_right": (f"top {top:,} right", ".0%"),
        "idle_top_right": ("longest idle right", ".0%"),
        "coverage": ("in 80% interval", ".0%"),
    }
    rows = [
        [
            row["morning"][:19].removesuffix("T00:00:00"),
            *("-" if row[key] is None else format(row[key], f) for key, (_, f) in formats.items()),
        ]
        for row in (*days, overall)
    ]
    print_table(
        ["morning", *(title for title, _ in formats.values())], rows, align="<" + ">" * len(formats)
    )
    print()
    for key, baseline in BASELINES.items():
        if overall[key]:
            gain = 1 - overall["brier"] / overall[key]
            print(f"Brier score: {abs(gain):.0%} {'below' if gain >= 0 else 'above'} {baseline}.")
    print_columns(used, left_out)
