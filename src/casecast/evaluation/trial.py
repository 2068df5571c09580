"""Fitting methods on one split and scoring their forecasts."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from casecast.errors import CasecastError, InputError
from casecast.evaluation.design import Design
from casecast.evaluation.metrics import MAX_GROUPS, Errors, case_groups, errors
from casecast.evaluation.outside import OutsideForecasts
from casecast.evaluation.probes import probe
from casecast.eventlog.log import EventLog, Prefixes
from casecast.eventlog.prefixes import every_prefix
from casecast.eventlog.splits import Split
from casecast.predictors.catalog import UNIFORM
from casecast.predictors.method_specs import OWN, MethodSpec
from casecast.predictors.protocol import Predictor, check_distributions, forecast, traits
from casecast.support.arrays import Bools, Floats, Ints

LENGTH_EDGES = (0, 1, 2, 3, 5, 9, 17, 33, 65)
CONFIDENCE_BINS = 10
_CELLS_PER_BATCH = 1 << 24


@dataclass(frozen=True)
class Run:
    """One method on one split. With an `error` it has no scores."""

    log: str
    method: str
    family: str
    repeat: int
    may_have_seen_test: bool = False
    uses_attributes: bool = False
    preset: str = ""  # see `MethodSpec`
    error: str | None = None
    summary: str = ""
    classes: int = 0  # K: the whole log's activities and END
    predictions: int = 0
    squared_error: float = 0.0  # S / N
    log_loss: float = 0.0
    clipped: int = 0
    accuracy: float = 0.0
    seconds: float = 0.0  # fitting and forecasting
    fit_seconds: float = 0.0
    fallbacks: dict[str, int] = field(default_factory=dict)
    # Sums: "groups" holds forecasts and squared error per group of cases; "seen" and "length"
    # add log loss and hits; "calibration" holds forecasts, confidence and hits.
    detail: dict[str, list[list[float]]] = field(default_factory=dict)
    predictor: Predictor | None = field(default=None, repr=False, compare=False)


def run_trial(
    name: str, log: EventLog, design: Design, repeat: int, specs: Sequence[MethodSpec]
) -> list[Run]:
    """Fit and score one method, or several that use the same mined net. Failures become rows."""
    split = design.split_of(log, repeat)
    train, seed = split.training_log(log), design.seed + repeat
    test = log.take(split.test)
    rows = design.rows(test)
    seen = _seen_in_training(log, split, train, rows)
    groups = case_groups(len(log))[split.test[rows.case]]

    runs, miner, mining = [], None, 0.0
    for spec in specs:
        run = Run(name, spec.name, spec.family, repeat, spec.may_have_seen_test, preset=spec.preset)
        try:
            if not len(rows.case):
                raise InputError("The test cases hold nothing to forecast; use a larger log.")
            if spec.is_net and miner is None:
                start = time.perf_counter()
                miner = partial(_mined, spec.make(seed)(train))
                mining = time.perf_counter() - start
            start = time.perf_counter() - mining  # each method that uses the net is charged for it
            predictor = spec.predictor(seed, miner)
            predictor.fit(train)
            fit_seconds = time.perf_counter() - start
            recoded, targets, outcomes = _as_known(predictor, train, test, rows)
            scores, fallbacks = _score(predictor, recoded, rows, targets, outcomes)
            seconds = time.perf_counter() - start
            reads_more = spec.family == OWN and probe(predictor, recoded, rows, targets)
            run = replace(
                run,
                uses_attributes=reads_more or bool(traits(predictor).uses_attributes),
                summary=_summary(spec, predictor, train, seed),
                classes=len(log.activities) + 1,
                predictions=len(rows.case),
                squared_error=float(scores.squared.mean()),
                log_loss=float(scores.log_loss.mean()),
                clipped=int(scores.clipped.sum()),
                accuracy=float(scores.correct.mean()),
                seconds=seconds,
                fit_seconds=fit_seconds,
                fallbacks=fallbacks,
                detail=_detail(scores, groups, seen, rows.position),
                predictor=None if repeat else predictor,
            )
        except (Exception, SystemExit) as error:  # one method's failure must not lose the others
            kind = "" if isinstance(error, CasecastError) else f"{type(error).__name__}: "
            run = replace(run, error=kind + " ".join(str(error).split()))
        runs.append(run)
    return runs


def _seen_in_training(log: EventLog, split: Split, train: EventLog, rows: Prefixes) -> Bools:
    """Per test prefix, whether a training case began with the same activities."""
    known, learned = np.zeros(len(log.prefix_tree), np.bool_), every_prefix(train)
    known[log.nodes(Prefixes(split.train[learned.case], learned.position))] = True
    return known[log.nodes(Prefixes(split.test[rows.case], rows.position))]


def _mined(model: Any, log: EventLog) -> Any:
    """Not a lambda, so that a comparison with nets in it can be pickled."""
    return model


def _summary(spec: MethodSpec, predictor: Predictor, train: EventLog, seed: int) -> str:
    summary = str(traits(predictor).summary_)
    if spec.method is None or spec.method.name.removesuffix(UNIFORM) != "etm":
        return summary
    from casecast.discovery.evolutionary.miner import describe_budget

    budget = {key: spec.method.recipe.defaults[key] for key in ("generations", "variants")}
    return f"{describe_budget(train, seed=seed, **budget)}; {summary}"


def _as_known(
    predictor: Predictor, train: EventLog, test: EventLog, rows: Prefixes
) -> tuple[EventLog, Ints, int]:
    """The test log and the targets in the predictor's codes, and its number of outcomes."""
    activities = (predictor if isinstance(predictor, OutsideForecasts) else train).activities
    test = test.recode(activities)
    codes = test.targets(rows)
    targets = np.where(codes < len(activities), codes, -1)
    targets[codes == len(test.activities)] = len(activities)
    return test, targets, len(activities) + 1


def _score(
    predictor: Predictor, test: EventLog, rows: Prefixes, targets: Ints, outcomes: int
) -> tuple[Errors, dict[str, int]]:
    parts, fallbacks = [], Counter[str]()
    size = max(_CELLS_PER_BATCH // outcomes, 1)
    for start in range(0, len(targets), size):
        some = rows.take(batch := slice(start, start + size))
        probabilities, reasons = forecast(predictor, test, some)
        probabilities = check_distributions(probabilities, len(some.case), outcomes)
        parts.append(errors(probabilities, targets[batch]))
        fallbacks.update({reason: int(used.sum()) for reason, used in reasons.items()})
    return Errors(*map(np.concatenate, zip(*parts, strict=True))), dict(+fallbacks)


def _detail(
    scores: Errors, groups: Ints, seen: Bools, positions: Ints
) -> dict[str, list[list[float]]]:
    def sums(bins: Any, size: int, *values: Floats) -> list[Any]:
        return [np.bincount(bins, v, size).round(6).tolist() for v in (None, *values)]

    losses = scores.squared, scores.log_loss, scores.correct
    lengths = np.searchsorted(LENGTH_EDGES, positions, "right") - 1
    confidence = np.minimum(scores.confidence * CONFIDENCE_BINS, CONFIDENCE_BINS - 1).astype(int)
    return {
        "groups": sums(groups, MAX_GROUPS, scores.squared),
        "seen": sums(~seen, 2, *losses),
        "length": sums(lengths, len(LENGTH_EDGES), *losses),
        "calibration": sums(confidence, CONFIDENCE_BINS, scores.confidence, scores.correct),
    }
