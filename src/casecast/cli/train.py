"""`casecast train`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from casecast.cli.case_options import DEFAULT_CASES, CaseOptions
from casecast.cli.column_options import DEFAULT_COLUMNS, ColumnOptions
from casecast.cli.model_options import DEFAULT_MODEL_OPTIONS, ModelOptions
from casecast.cli.options import DEFAULT_READING, ReadOptions
from casecast.cli.output import check_outputs, note, print_json, print_table, printable
from casecast.cli.parameters import SHORT_O, Json, Log, Seed
from casecast.errors import UsageError
from casecast.support.wording import as_flags, counted


def train(
    log: Log,
    /,
    *,
    output: Annotated[Path, SHORT_O],
    method: str = "auto",
    net: Path | None = None,
    max_places: int | None = None,
    seed: Seed = 0,
    as_of: str | None = None,
    next_step_only: bool = False,
    json: Json = False,
    cases: CaseOptions = DEFAULT_CASES,
    columns: ColumnOptions = DEFAULT_COLUMNS,
    reading: ReadOptions = DEFAULT_READING,
    modelling: ModelOptions = DEFAULT_MODEL_OPTIONS,
) -> None:
    """Fit a predictor and save it.

    Args:
        output: The file to save the model in, such as orders.casecast.
        method: auto, boosted, context, or any other method that `compare` knows, such as
            `imf(noise=0.3)` or your own miner, `module:name`.
        net: Forecast from this process model (PNML, PTML or BPMN) instead of a method.
        max_places: The most places of an automaton; 60 by default.
        as_of: When the log was exported; by default its last timestamp. Later events are ignored.
        next_step_only: Save a smaller model that knows nothing of risks, paths, remaining time or
            idle time.
    """
    from casecast.forecasting import training
    from casecast.predictors.method_specs import names_code, single_spec

    check_outputs([log, *reading.inputs, *([net] if net else [])], output)
    if names_code(method):
        sys.path.append(str(Path.cwd()))
    with redirect_stdout(sys.stderr):  # the user's own code may print
        spec = single_spec(method)
    if not (spec.method or spec.is_net):
        raise UsageError(
            f"{method} is not built in, and a saved file names no code to run; train and"
            " use it in Python, with casecast.train."
        )
    cases.rule()  # refuses a bad rule before the log is read
    given = None if net is None else modelling.read(net)
    with redirect_stdout(sys.stderr):
        model = training.train(
            reading.read(log),
            method,
            net=given,
            silent=modelling.silent or (),
            max_places=max_places,
            seed=seed,
            as_of=as_of,
            next_step_only=next_step_only,
            **vars(cases),
            **vars(columns),
        )
    for text in model.notes:
        note(text)
    model.save(output)
    if json:
        print_json(
            {
                "method": model.name,
                "summary": model.summary,
                "cases": model.cases,
                "activities": len(model.activities),
                "used": list(model.columns),
                "left_out": dict(model.left_out),
                "file": str(output),
            }
        )
        return
    summary = f" ({model.summary})" if model.summary else ""
    print(
        printable(
            f"Trained {model.name}{summary} on {counted(model.cases, 'case')}; saved {output}."
        )
    )
    rows = [(name, "used") for name in model.columns]
    rows += [(name, f"left out: {as_flags(reason)}") for name, reason in model.left_out.items()]
    if rows:
        print()
        print_table(("column", "use"), rows, align="<<")
