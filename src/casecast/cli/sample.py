"""`casecast sample`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from casecast.cli.output import note
from casecast.cli.parameters import SHORT_O, Seed
from casecast.support.files import check_output
from casecast.support.wording import counted


def sample(
    model: Annotated[Path, Parameter(name="FILE")],
    /,
    *,
    output: Annotated[Path, SHORT_O],
    cases: int = 1000,
    seed: Seed = 0,
    max_length: int = 1000,
) -> None:
    """Draw traces from a trained model. They have no times or attributes.

    Args:
        model: A model that `train` saved.
        output: The log to write: .xes, .xes.gz, .csv, .csv.gz, .tsv or .parquet.
        cases: How many traces.
        max_length: Cut a trace after this many events.
    """
    from casecast.forecasting.forecaster import load
    from casecast.formats.logs import LOG_SUFFIXES, write_log
    from casecast.formats.table_output import output_suffix

    check_output(output, model)
    suffix = output_suffix(output, LOG_SUFFIXES)
    log = load(model).sample(cases, seed=seed, max_length=max_length)
    write_log(log, output)
    note(f"Wrote {counted(len(log), 'case')} and {counted(len(log.codes), 'event')} to {output}.")
    if cut := int((~log.finished).sum()):
        note(f"{counted(cut, 'trace')} had not ended at `max_length`.")
    if (empty := int((log.lengths == 0).sum())) and "xes" not in suffix:
        note(f"A table has no rows for {counted(empty, 'empty trace')}; write .xes to keep them.")
