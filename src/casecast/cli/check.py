"""`casecast check`."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from casecast.cli.case_options import DEFAULT_CASES, CaseOptions
from casecast.cli.model_options import DEFAULT_MODEL_OPTIONS, ModelOptions, bind_aloud
from casecast.cli.options import DEFAULT_READING, ReadOptions
from casecast.cli.output import check_outputs, note, progress_bar
from casecast.cli.parameters import SHORT_O, Json, Log, Report
from casecast.errors import UsageError
from casecast.support.limits import whole_number


def check(
    log: Log,
    model: Path,
    /,
    *,
    show: list[str] | None = None,
    output: Annotated[Path | None, SHORT_O] = None,
    report: Report = None,
    show_cases: bool = False,
    top: int = 10,
    max_states: int | None = None,
    cluster: str | None = None,
    json: Json = False,
    cases: CaseOptions = DEFAULT_CASES,
    reading: ReadOptions = DEFAULT_READING,
    modelling: ModelOptions = DEFAULT_MODEL_OPTIONS,
) -> None:
    """Align a log with a model: fitness, precision, deviations, soundness.

    Open cases are judged as far as they go. Without a rule for them none is inferred: every case
    counts in full, and what it lacks at its end is listed apart.

    Args:
        model: A PNML, PTML or BPMN file.
        show: Also print the alignment of the case with this id.
        output: Write every case's moves and their deviations (.csv, .parquet, .json).
        show_cases: Let the report list the cases of each deviation.
        top: How many of the commonest deviations to list.
        max_states: The search budget for one case; 2,000,000 by default.
        cluster: Work on the Dask cluster whose scheduler has this address. Its workers read
            Parquet.
    """
    from casecast.cli.check_summary import show_conformance
    from casecast.conformance import checking
    from casecast.conformance.alignments import MAX_STATES, make_query
    from casecast.conformance.names import name_notes
    from casecast.eventlog.filters import CaseFilter
    from casecast.formats.collecting import collect_traces, is_parquet
    from casecast.formats.table_output import write_table
    from casecast.support.workers import open_workers

    whole_number(top, "top", 0)
    budget = MAX_STATES if max_states is None else max_states
    make_query(max_states=budget)  # refuses a bad one before the log is read
    rule = cases.rule()
    check_outputs([log, model, *reading.inputs], tables=[output], page=report)
    drawn = modelling.read(model)
    with open_workers(cluster) as workers:
        # Workers send back traces only, which a filter or a rule could not judge.
        needs_more = CaseFilter.of(reading.given) or rule.tells_finished or rule.dormant_after
        is_spread = cluster is not None and is_parquet(log) and not needs_more
        reader = partial(collect_traces, workers=workers) if is_spread else None
        events = reading.read(log, attributes=rule.finished is not None, reader=reader)
        for case in show or ():
            if case not in events.case_ids:
                raise UsageError(f"{log} has no case {case!r}; give its id as the log spells it.")
        process = bind_aloud(drawn, events.activities, modelling.silent)
        for text in name_notes(process.to_net().labels, events.activities):
            note(text)
        with progress_bar("Aligning"):
            result = checking.check(
                events, process, **vars(cases), max_states=budget, cluster=workers
            )
    if output is not None:
        write_table(result.moves, output)
    show_conformance(result, cases=show or (), top=top, json=json)
    if report is not None:
        from casecast.report.check_page import write_check_report

        names = {"log_name": log.name, "model_name": model.name}
        write_check_report(result, report, **names, command=sys.argv[1:], show_cases=show_cases)
