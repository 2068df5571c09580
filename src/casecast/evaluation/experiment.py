"""`compare`: the first paper's experiment as one call."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import product
from typing import Any

import polars as pl

from casecast.errors import CasecastError, UsageError
from casecast.evaluation.checkpoint import Checkpoint
from casecast.evaluation.design import Design
from casecast.evaluation.outside import outside_spec
from casecast.evaluation.results import Comparison
from casecast.evaluation.trial import Run, run_trial
from casecast.eventlog.durations import Duration
from casecast.eventlog.log import EventLog
from casecast.eventlog.open_cases import CaseRule, marked
from casecast.features.leaks import column_settings, with_verdicts
from casecast.formats.logs import LogLike, as_log
from casecast.models.binding import silenced
from casecast.models.foreign import from_pm4py
from casecast.models.petri import ProcessModel
from casecast.predictors.catalog import OURS, check_size_is_used, size_setting
from casecast.predictors.method_specs import CLASSIFIER, OWN, Methods, MethodSpec, method_specs
from casecast.support.files import StrPath
from casecast.support.names import Names, names_of
from casecast.support.workers import Workers, open_workers


def compare(
    log: LogLike | Mapping[str, LogLike],
    methods: Methods = "quick",
    *,
    net: ProcessModel | Mapping[str, ProcessModel] | None = None,
    silent: Names = (),
    repeats: int | None = None,
    folds: int | None = None,
    seed: int = 0,
    split: str = "random",
    scoring: str = "full",
    control_flow_only: bool = False,
    use_columns: Names = (),
    ignore_columns: Names = (),
    max_places: int | None = None,
    ends_with: Names = (),
    finished: str | None = None,
    finished_after: Names = (),
    all_finished: bool = False,
    dormant_after: Duration | None = None,
    remaining_time: bool = False,
    path: bool = False,
    risk_of: Names | None = None,
    within: Duration | None = None,
    predictions: StrPath | Sequence[StrPath] = (),
    results: StrPath | None = None,
    threads: int | None = None,
    cluster: Any = None,
    progress: Callable[[int, int], None] | None = None,
) -> Comparison:
    """Fit every method on the same splits of whole cases, and score it on the others.

    Args:
        log: A log or a frame, or several by name.
        methods: Names ("imf(noise=0.3)", "paper", "module:name"), miners, predictors,
            scikit-learn classifiers and models, as a comma-separated string, a list, or a mapping
            from the names to show. All but models are fitted afresh on each split.
        net: Models to score as they are. They are marked as having maybe seen the test cases.
        silent: Steps of those models that leave no event.
        repeats: How many splits: by default 3 random ones, or 1 with `split="temporal"`.
        folds: Cross-validate instead.
        scoring: "paper" leaves out each case's end, and gives Student's interval over repeats.
        control_flow_only, use_columns, ignore_columns: What methods with attributes may read.
        max_places: The most places of an `automaton`.
        ends_with, finished, finished_after, all_finished, dormant_after: The rule for open cases,
            as in `train`. Dormant cases are scored like other open ones. With `scoring="paper"`
            none is inferred.
        remaining_time, path, risk_of, within: Also score these forecasts of `Forecaster.predict`,
            which do not depend on the method. They are in `Comparison.survival`.
        predictions: Files with an outside program's forecasts.
        results: A table to write after every fit, and to resume from if it exists.
        threads: Fits at once; by default one per core.
        cluster: Fit on a Dask cluster instead: its scheduler's address, or a client.
        progress: Called with the number of runs done and their total.

    >>> log = EventLog.from_traces([["order", "pay"], ["order", "remind", "pay"]] * 10)
    >>> compare(log, "markov1,flower-uniform").table["method"].to_list()
    ['markov1', 'flower-uniform']
    """
    given = dict(log) if isinstance(log, Mapping) else {"log": log}
    if not given:
        raise UsageError("compare takes an event log, or several by name; give at least one.")
    design = Design.of(split=split, repeats=repeats, folds=folds, seed=seed, scoring=scoring)
    rule = CaseRule(
        ends_with, finished, dormant_after, finished_after=finished_after, all_finished=all_finished
    )
    logs: dict[str, EventLog] = {}
    used, ignored, one_log = names_of(use_columns), names_of(ignore_columns), len(given) == 1
    for name, source in given.items():
        with blaming(None if one_log else name):
            each = as_log(source)
            # Each log must have the columns.
            settings = column_settings(each, rule.column(each), control_flow_only, used, ignored)
            logs[name] = marked(each, rule, infer=scoring != "paper")
            design.split_of(logs[name], 0)  # refuses a log that cannot be split
    settings |= size_setting(max_places)
    design = replace(design, settings={key: value for key, value in settings.items() if value})
    nets = net if isinstance(net, Mapping) else {} if net is None else {"net": net}
    nets = {name: from_pm4py(model) for name, model in nets.items()}
    if not all(isinstance(model, ProcessModel) for model in nets.values()):
        raise UsageError("`net` takes a model, or several by name; use read_model first.")
    nets = dict(zip(nets, silenced(nets.values(), silent), strict=True))
    files = [predictions] if isinstance(predictions, str | os.PathLike) else predictions
    common = method_specs(methods, nets, design.settings)
    check_size_is_used(max_places, [spec.method.name for spec in common if spec.method])
    if not control_flow_only and any(spec.family in (OURS, OWN, CLASSIFIER) for spec in common):
        logs = {name: with_verdicts(each) for name, each in logs.items()}
    specs_of = {}
    for name, each in logs.items():
        outside = [outside_spec(p, name, each, design, one_log=one_log) for p in files]
        specs_of[name] = common + outside
        if not specs_of[name]:
            raise UsageError("No method is named; give some, such as akom,imf20, or quick.")
        if len({c.name for c in specs_of[name]}) < len(specs_of[name]):
            raise UsageError("A forecast file has the name of another, or of a method; rename it.")
    checkpoint = None if results is None else Checkpoint(results, design, logs)

    asked = {"remaining_time": remaining_time, "path": path, "risk_of": risk_of, "within": within}
    asked = {key: value for key, value in asked.items() if value not in (None, False)}
    survival = _survival(logs, design, asked) if asked else pl.DataFrame()
    if checkpoint is not None and asked:
        checkpoint.add_survival(survival)

    with open_workers(cluster, threads) as workers:
        runs, resumed = _run_all(logs, specs_of, design, checkpoint, workers, progress)
    return Comparison(logs, design, runs, resumed, survival, asked)


def _run_all(
    logs: Mapping[str, EventLog],
    specs_of: Mapping[str, Sequence[MethodSpec]],
    design: Design,
    checkpoint: Checkpoint | None,
    workers: Workers,
    progress: Callable[[int, int], None] | None,
) -> tuple[list[Run], int]:
    """A run per log, method and repeat, and how many of them came from the checkpoint."""
    runs: dict[tuple[str, str, int], Run | None] = {}
    trials: dict[tuple[str, int, str], list[MethodSpec]] = {}
    for name, specs in specs_of.items():
        for spec, repeat in product(specs, range(design.repeats)):
            # The user's own code and files may have changed, so only ours is resumed.
            run = None
            if checkpoint is not None and spec.built_in:
                run = checkpoint.find(name, spec.name, repeat, spec.preset)
            runs[name, spec.name, repeat] = run
            if run is None:
                trials.setdefault((name, repeat, spec.fit_key), []).append(spec)
    done = resumed = sum(run is not None for run in runs.values())
    report = progress or (lambda done, total: None)
    report(done, len(runs))

    sent = {name: workers.broadcast(each) for name, each in logs.items()}
    # Repeat by repeat, the slow methods first, so that no thread is left to finish alone.
    order = sorted(trials, key=lambda key: (key[1], not trials[key][0].is_slow))
    tasks = [(name, sent[name], design, n, trials[name, n, key]) for name, n, key in order]
    for _, scored in workers.run(run_trial, tasks):
        runs |= {(run.log, run.method, run.repeat): run for run in scored}
        if checkpoint is not None:
            checkpoint.add(scored)
        done += len(scored)
        report(done, len(runs))
    return [run for run in runs.values() if run is not None], resumed


def _survival(
    logs: Mapping[str, EventLog], design: Design, asked: Mapping[str, Any]
) -> pl.DataFrame:
    from casecast.evaluation.survival_scores import score_survival

    tables = []
    for name, log in logs.items():
        with blaming(name if len(logs) > 1 else None):
            scores = score_survival(log, design, **asked)
        tables.append(scores.select(pl.lit(name).alias("log"), pl.all()))
    return pl.concat(tables)


@contextmanager
def blaming(log: str | None) -> Iterator[None]:
    """Put the name of one of several logs before an error that concerns it."""
    try:
        yield
    except CasecastError as error:
        if log is None:
            raise
        raise type(error)(f"{log}: {error}") from None
