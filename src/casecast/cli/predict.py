"""`casecast predict`."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from casecast.cli.case_options import DEFAULT_CASES, CaseOptions
from casecast.cli.options import DEFAULT_READING, ReadOptions
from casecast.cli.output import check_outputs, note, print_table
from casecast.cli.parameters import SHORT_O, Deadline, Holidays, Log, Report, RiskOf, Since
from casecast.cli.streams import reader_left
from casecast.support.wording import percent

if TYPE_CHECKING:
    import polars as pl

    from casecast.forecasting.forecaster import Forecaster
    from casecast.forecasting.options import PredictOptions
    from casecast.forecasting.predicting import Diagnostics

SHOWN_ROWS = 50
_SHOWN_STEPS = 3
_LEAST_SHOWN = 0.005  # the chance of a step other than the likeliest
_PRINTED_AT_ONCE = 200_000


def predict(
    file: Path,
    log: Log,
    /,
    *,
    output: Annotated[Path | None, SHORT_O] = None,
    every_prefix: bool = False,
    all_cases: bool = False,
    as_of: str | None = None,
    hindsight: bool = False,
    risk_of: RiskOf = None,
    within: str | None = None,
    deadline: Deadline = None,
    since: Since = None,
    holidays: Holidays = None,
    top: int | None = None,
    keep: list[str] | None = None,
    remaining_time: bool = False,
    path: bool = False,
    reasons: bool = False,
    all_steps: bool = False,
    report: Report = None,
    cluster: str | None = None,
    json: bool = False,
    cases: CaseOptions = DEFAULT_CASES,
    reading: ReadOptions = DEFAULT_READING,
) -> None:
    """Forecast what each open case does next, or rank the cases by a risk.

    The log is read, and its open cases are found, as in training unless options say otherwise.

    Args:
        file: A model that `train` saved.
        output: Write every row to this file (.csv, .xlsx, .parquet, .json, .jsonl).
        every_prefix: Forecast every prefix of every case, each as of its own last event.
        all_cases: Forecast finished and dormant cases too.
        as_of: The time of the forecast; by default the log's last timestamp. Later events are
            ignored.
        hindsight: Allow an --as-of before the end of training, although the model knows what
            followed.
        within: Count the activity only if it happens this soon, such as 30d or 5bd.
        top: Keep only this many cases of the ranking.
        keep: Copy these columns of the log into the table; commas between the names.
        remaining_time: Add the remaining days: the median, and an 80% interval.
        path: Add the likeliest remaining path.
        reasons: Add what the next-step forecast rests on.
        all_steps: With a question, write every next step's chance to the file, and round nothing.
        cluster: Work on the Dask cluster whose scheduler has this address; the log must be Parquet.
        json: Print a JSON object a line.
    """
    import polars as pl

    from casecast.eventlog.filters import CaseFilter
    from casecast.forecasting.forecaster import load
    from casecast.forecasting.options import PredictOptions
    from casecast.forecasting.predicting import Diagnostics
    from casecast.forecasting.tables import json_lines, likeliest_steps, rounded
    from casecast.formats.table_output import write_tables

    options = PredictOptions.of(locals() | vars(cases))
    check_outputs(
        [file, log, *reading.inputs, *filter(None, [holidays])], listing=output, page=report
    )
    model, notes, found = load(file), list[str](), Diagnostics()
    read: list[str] = []  # notes on reading are printed at once, since an error may follow
    batches, when = _answer(model, log, options, reading, cluster, notes, found, read)
    if report is not None or (output is not None and json):
        batches = list(batches)
    if output is not None:
        is_short = options.survival_option and not all_steps
        write_tables((rounded(likeliest_steps(b)) if is_short else b for b in batches), output)
    if json:
        for batch in batches:
            sys.stdout.flush()
            sys.stdout.buffer.write(json_lines(batch).encode())
            if reader_left():
                break
    elif output is None:
        _print(batches, top or SHOWN_ROWS)
    for text in notes:
        note(text)
    if report is not None:
        from casecast.report.forecast_page import write_forecast_report

        facts = {"Model": f"{file.name} ({model.name})", **options.facts(when)}
        if chosen := CaseFilter.of(reading.given):
            facts["Filter"] = str(chosen)
        table = pl.concat(batches)
        ranked = found.listed if options.is_ranking else None
        write_forecast_report(
            table,
            report,
            title=log.name,
            facts=facts,
            notes=notes,
            reading=read,
            ranked=ranked,
            command=sys.argv[1:],
        )


def _answer(
    model: "Forecaster",
    path: Path,
    options: "PredictOptions",
    reading: ReadOptions,
    cluster: str | None,
    notes: list[str],
    found: "Diagnostics",
    read: list[str],
) -> "tuple[Iterable[pl.DataFrame], str | None]":
    """The table in batches, and its time. Options that are not given are those of training."""
    from casecast.forecasting.predicting import Cutoff, predict_batches

    if cluster is not None:
        from casecast.forecasting.distributed import predict_distributed

        table, cutoff = predict_distributed(
            model, path, options, cluster, reading.given, notes, found
        )
        return table.iter_slices(_PRINTED_AT_ONCE) if len(table) else [table], cutoff.when
    log = model.read_log(path, **reading.given)
    for text in log.notes:
        note(text)
    read += log.notes
    when = Cutoff.of(model, log.unfiltered, options).when
    return predict_batches(model, log, options, notes, found), when


def _print(batches: "Iterable[pl.DataFrame]", most: int) -> None:
    """The first rows, with the likeliest next steps in one cell."""
    import polars as pl

    from casecast.forecasting.tables import NEXT, TEXTS
    from casecast.support.arrays import tied

    heads, total = [], 0
    for batch in batches:
        heads += [batch.head(most - total)] if total < most else []
        total += batch.height
    table = pl.concat(heads)
    steps = [name for name in table.columns if name.startswith(NEXT)]
    names = [*(name.removeprefix(NEXT) for name in steps), "END"]
    first, hidden = table.columns[: -len(names)], ("position",) if "risk" in table.columns else ()
    texts = [name for name in TEXTS if name in first]
    header = [name for name in first if name not in (*texts, *hidden)]
    rows = []
    for row in table.iter_rows(named=True):
        steps = tied(list(row.values())[len(first) :]).tolist()
        chances = sorted(zip(steps, names, strict=True), reverse=True)
        shown = chances[: 1 if "risk" in row else _SHOWN_STEPS]
        least = min(_LEAST_SHOWN, shown[0][0])
        likely = ", ".join(f"{name} {percent(p)}" for p, name in shown if p >= least)
        rows.append([*(_cell(n, row[n]) for n in header), likely, *(row[n] for n in texts)])
    align = "".join(">" if table[name].dtype.is_numeric() else "<" for name in header)
    print_table([*header, "next", *texts], rows, align=align + "<" * (1 + len(texts)))
    if total > most:
        print(f"and {total - most:,} more; -o FILE or --json gives all")


def _cell(name: str, value: object) -> object:
    from casecast.forecasting.tables import CHANCES, DAYS, DUE

    if value is None:
        return "-"
    if not isinstance(value, float):
        return value
    if name in CHANCES:
        return percent(value)
    if name == DUE and value < 0:
        return "overdue"
    return f"{value:,.{1 if value >= 1 else 3}f}" if name in DAYS else f"{value:.15g}"
