"""`casecast compare`."""

import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from casecast.cli.case_options import DEFAULT_CASES, CaseOptions
from casecast.cli.column_options import DEFAULT_COLUMNS, ColumnOptions
from casecast.cli.model_options import DEFAULT_MODEL_OPTIONS, ModelOptions, bind_aloud
from casecast.cli.options import DEFAULT_READING, ReadOptions
from casecast.cli.output import check_outputs, note, progress_bar
from casecast.cli.parameters import SHORT_O, Cluster, Json, Report, Seed
from casecast.cli.survival_scores import NO_SURVIVAL, SurvivalOptions
from casecast.errors import CasecastError, UsageError
from casecast.support.files import atomic_output


def compare(
    *logs: Annotated[Path, Parameter(name="LOG")],
    methods: str | None = None,
    net: list[Path] | None = None,
    max_places: int | None = None,
    repeats: int | None = None,
    folds: int | None = None,
    seed: Seed = 0,
    split: Literal["random", "temporal"] = "random",
    scoring: Literal["full", "paper"] = "full",
    by: list[Literal["seen", "length"]] | None = None,
    report: Report = None,
    show_cases: bool = False,
    results: Annotated[Path | None, SHORT_O] = None,
    latex: Path | None = None,
    rank_plot: Path | None = None,
    save_splits: Path | None = None,
    predictions: list[Path] | None = None,
    threads: int | None = None,
    cluster: Cluster = None,
    json: Json = False,
    cases: CaseOptions = DEFAULT_CASES,
    columns: ColumnOptions = DEFAULT_COLUMNS,
    survival: SurvivalOptions = NO_SURVIVAL,
    reading: ReadOptions = DEFAULT_READING,
    modelling: ModelOptions = DEFAULT_MODEL_OPTIONS,
) -> None:
    """Rank methods by how well they predict unseen cases.

    Args:
        logs: Event logs, or a .toml file that lists logs with their reading options.
        methods: Names with commas between them, with any settings in brackets, as in
            `akom,imf(noise=0.3)`; `quick`, `paper` or `all`; or your own `module:name`. By default
            those of the study file, or else `quick`.
        net: Score this model too (PNML, PTML or BPMN). It may have seen the test cases.
        max_places: The most places of the automaton; 60 by default.
        repeats: How many splits: 3 by default, or 1 with a temporal split.
        folds: Cross-validate with this many folds instead.
        split: `temporal` tests on the cases that start last, and trains on what happened before
            them.
        scoring: `paper` leaves out each case's end, as Tax et al. did.
        by: Also show scores by prefixes `seen` and unseen in training, or by prefix `length`.
        show_cases: Let the report name an example case for each prefix.
        results: Write a row per log, method and repeat (.csv, .parquet, .json); resume if the file
            exists.
        latex: Write the ranking as a LaTeX table.
        rank_plot: Draw a study's critical-difference plot (.svg, .pdf or .png).
        save_splits: Write each case's part in each split, for an outside program.
        predictions: Score an outside program's forecasts from this file.
        threads: Fits at once; by default one per core.
    """
    from casecast.cli.ranking import show_comparison
    from casecast.conformance.names import misspelt_labels
    from casecast.evaluation import experiment
    from casecast.evaluation.design import Design
    from casecast.evaluation.outside import splits_table
    from casecast.evaluation.study import sources_of
    from casecast.features.leaks import column_settings
    from casecast.formats.table_output import write_table
    from casecast.models.binding import silenced
    from casecast.predictors.method_specs import method_specs

    if not logs:
        raise UsageError("Name an event log, as in: casecast compare orders.csv")
    sources = sources_of(logs)
    if methods is None:
        methods = ",".join(method for source in sources for method in source.methods) or "quick"
    if ":" in methods:
        sys.path.append(str(Path.cwd()))
    # Everything that can be refused is refused before the logs are read.
    with redirect_stdout(sys.stderr):  # the user's own code may print
        count = len(method_specs(methods, {}))
    design = Design.of(split=split, repeats=repeats, folds=folds, seed=seed, scoring=scoring)
    readers = {source.name: replace(reading, **source.options) for source in sources}
    inputs = [*logs, *(source.path for source in sources), *(net or []), *(predictions or [])]
    inputs += [path for reader in readers.values() for path in reader.inputs]
    check_outputs(inputs, latex, rank_plot, tables=[results, save_splits], page=report)
    if rank_plot is not None:
        from casecast.report.charts import check_rank_plot

        check_rank_plot(
            rank_plot, len(sources), count + len(predictions or []) + 2 * len(net or [])
        )
    clash = len({path.name for path in net or []}) < len(net or [])
    models = silenced([modelling.read(path) for path in net or []], modelling.silent or ())
    nets = {str(p) if clash else p.name: model for p, model in zip(net or [], models, strict=True)}

    several, read = len(sources) > 1, {}
    for source in sources:
        log = readers[source.name].read(source.path, named=several)
        for name, model in nets.items():
            labels = bind_aloud(model, log.activities).to_net().labels
            for text in misspelt_labels(name, labels, log.activities):
                note(text)
        own, log_name = replace(cases, **source.rule), source.name if several else None
        with experiment.blaming(log_name):
            settings = column_settings(log, own.rule().column(log), **vars(columns))
            read[source.name] = own.mark(log, infer=scoring != "paper", name=log_name)
    if save_splits is not None:
        write_table(splits_table(read, design), save_splits)
    with progress_bar("Fitting and scoring") as progress, redirect_stdout(sys.stderr):
        comparison = experiment.compare(
            read,
            methods,
            net=nets,
            max_places=max_places,
            repeats=repeats,
            folds=folds,
            seed=seed,
            split=split,
            scoring=scoring,
            all_finished=True,  # the logs are marked
            predictions=predictions or (),
            results=results,
            threads=threads,
            cluster=cluster,
            progress=progress,
            **settings,
            **vars(survival),
        )
    if comparison.resumed:
        note(f"{comparison.resumed} of {len(comparison.runs)} runs were taken from {results}.")
    show_comparison(comparison, by=by or (), json=json)
    if latex is not None:
        with atomic_output(latex) as file:
            file.write(comparison.to_latex().encode())
    if report is not None:
        from casecast.report.comparison_page import write_comparison_report

        write_comparison_report(comparison, report, command=sys.argv[1:], show_cases=show_cases)
    if rank_plot is not None:
        from casecast.report.charts import save_rank_plot

        save_rank_plot(comparison, rank_plot)
    if comparison.table["error"].is_not_null().all():
        raise CasecastError(f"No method gave a score: {comparison.table['error'][0]}")
