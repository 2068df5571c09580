"""`casecast backtest`."""

from pathlib import Path
from typing import Annotated

from casecast.cli.case_options import DEFAULT_CASES, CaseOptions
from casecast.cli.column_options import DEFAULT_COLUMNS, ColumnOptions
from casecast.cli.options import DEFAULT_READING, ReadOptions
from casecast.cli.output import check_outputs, note, print_json, print_table, progress_bar
from casecast.cli.parameters import SHORT_O, Deadline, Json, Log, RiskOf, Seed


def backtest(
    log: Log,
    /,
    *,
    risk_of: RiskOf = None,
    within: str | None = None,
    deadline: Deadline = None,
    mornings: int = 6,
    as_of: list[str] | None = None,
    top: int = 100,
    seed: Seed = 0,
    output: Annotated[Path | None, SHORT_O] = None,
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
        output: Write the table to this file (.csv, .parquet, .json).
    """
    from casecast.cli.column_list import print_columns
    from casecast.evaluation import backtest as replay
    from casecast.formats.table_output import write_table

    check_outputs([log, *reading.inputs], tables=[output])
    events, notes = reading.read(log), list[str]()
    verdicts: dict[str, str | None] = {}
    with progress_bar("Replaying mornings") as progress:
        table = replay.backtest(
            events,
            risk_of=risk_of,
            within=within,
            deadline=deadline,
            mornings=as_of or mornings,
            top=top,
            seed=seed,
            notes=notes,
            columns=verdicts,
            progress=progress,
            **vars(cases),
            **vars(columns),
        )
    for text in notes:
        note(text)
    if output is not None:
        write_table(table, output)
    *days, overall = table.to_dicts()
    used = [name for name, why in verdicts.items() if why is None]
    left_out = {name: why for name, why in verdicts.items() if why is not None}
    if json:
        scores = {key: value for key, value in overall.items() if key != "morning"}
        print_json(scores | {"mornings": days, "used": used, "left_out": left_out})
        return
    formats = {
        "cases": ("open cases", ","),
        "happened": ("happened", ".1%"),
        "brier": ("Brier", ".4f"),
        "baseline_brier": ("by last activity", ".4f"),
        "open_baseline_brier": ("among open cases", ".4f"),
        "top_right": (f"top {top:,} right", ".0%"),
        "idle_top_right": ("longest idle right", ".0%"),
    }
    rows = [
        [
            row["morning"][:19].removesuffix("T00:00:00"),
            *("-" if row[key] is None else format(row[key], f) for key, (_, f) in formats.items()),
        ]
        for row in (*days, overall)
    ]
    print_table(["morning", *(title for title, _ in formats.values())], rows, align="<>>>>>>>")
    print()
    for key, baseline in (
        ("baseline_brier", "the rate per last activity"),
        ("open_baseline_brier", "that rate among the open cases of earlier mornings"),
    ):
        if overall[key]:
            gain = 1 - overall["brier"] / overall[key]
            print(f"Brier score: {abs(gain):.0%} {'below' if gain >= 0 else 'above'} {baseline}.")
    print_columns(used, left_out)
