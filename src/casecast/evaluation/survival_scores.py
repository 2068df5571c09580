"""Scoring remaining time, remaining path and risk on the splits of a comparison."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from rapidfuzz.distance import DamerauLevenshtein

from casecast.errors import InputError
from casecast.evaluation.design import Design
from casecast.evaluation.metrics import MAX_GROUPS, bootstrap_interval, case_groups
from casecast.eventlog.censoring import ENDS, censoring_weights, observe, time_of
from casecast.eventlog.durations import DAY, Duration
from casecast.eventlog.events import NO_TIME
from casecast.eventlog.log import EventLog, Prefixes
from casecast.eventlog.times import end_of, last_times, require_times
from casecast.features.leaks import column_choice, with_verdicts
from casecast.forecasting.options import PredictOptions
from casecast.forecasting.risks import Risk
from casecast.support.arrays import Floats, ranges
from casecast.support.names import Names
from casecast.survival.forecasts import Forecasts
from casecast.survival.forest import BATCH_ROWS, INTERVAL
from casecast.survival.model import SurvivalModel
from casecast.survival.paths import MAX_STEPS

TIME_ERROR = "remaining time: mean absolute error in days"
COVERAGE = f"remaining time: fraction inside the {INTERVAL:.0%} interval"
SIMILARITY = "remaining path: Damerau-Levenshtein similarity"


class _Test(NamedTuple):
    log: EventLog  # by the model's activities
    rows: Prefixes
    end: float  # of the observation; infinite if every case is finished


def score_survival(
    log: EventLog,
    design: Design,
    *,
    remaining_time: bool = False,
    path: bool = False,
    risk_of: Names | None = None,
    within: Duration | None = None,
) -> pl.DataFrame:
    """A row per measure: `score` and the `baseline` from the last activity alone, with intervals.

    Every prefix at which a test case was running is scored as of its last event, or a sample of
    10,000 per split. Scores are means over the splits, and intervals a bootstrap over test cases.
    """
    options = PredictOptions(
        risk_of=risk_of, within=within, remaining_time=remaining_time, path=path
    )
    require_times(log, options.survival_option or "This score")
    risk = options.risks(log, log.activities).get("risk")
    end = end_of(log)
    # Per measure and split, by group of cases: weights, both weighted scores, and prefixes.
    sums: dict[str, list[list[Any]]] = defaultdict(list)
    log = with_verdicts(log)
    for repeat in range(design.repeats):
        split = design.split_of(log, repeat)
        train = split.training_log(log)
        require_times(train, "Training")
        columns, _ = column_choice(train, design.settings)
        as_of = end if split.until is None else split.until - 1
        model = SurvivalModel.fit(train, as_of, columns, seed=design.seed + repeat)
        cases = log.take(split.test).recode(model.activities)
        test = _Test(cases, _running(cases, repeat), np.inf if log.finished.all() else end)
        idle = np.zeros(len(test.rows.case), np.int64)
        forecasts = model.forecast(test.log, test.rows, idle, running=True, at_events=True)
        ours, plain = (
            list(_measures(known, test, options, risk))
            for known in (forecasts, forecasts.by_last_activity())
        )
        groups = case_groups(len(log))[split.test[test.rows.case]]
        for (name, values, weights), (_, baseline, _) in zip(ours, plain, strict=True):
            if weights.sum():
                parts = weights, weights * values, weights * baseline, weights > 0
                sums[name].append([np.bincount(groups, part, MAX_GROUPS) for part in parts])
    if not sums:
        raise InputError("No test case shows what followed a running prefix, so nothing is scored.")
    rows = []
    for name, splits in sums.items():
        weights, *scores, prefixes = np.array(splits).swapaxes(0, 1)
        figures = [figure for each in scores for figure in _estimate(each, weights, design.seed)]
        rows.append((name, *figures, int(prefixes.sum())))
    names = [kind + part for kind in ("score", "baseline") for part in ("", "_low", "_high")]
    return pl.DataFrame(rows, ["measure", *names, "prefixes"], orient="row")


def _estimate(sums: Floats, weights: Floats, seed: int) -> tuple[float, float, float]:
    mean = float((sums.sum(axis=1) / weights.sum(axis=1)).mean())
    low, high = bootstrap_interval(sums, weights, seed=seed)
    return mean, min(low, mean), max(high, mean)


def _running(log: EventLog, seed: int) -> Prefixes:
    """A sample of the prefixes that have a time and after which the case was still running."""
    counts = np.maximum(log.lengths - log.finished, 0)
    rows = Prefixes(np.repeat(np.arange(len(log)), counts), ranges(1, counts))
    timed = np.flatnonzero(last_times(log, rows) != NO_TIME)
    kept = np.sort(np.random.default_rng(seed).permutation(timed)[:BATCH_ROWS])
    return rows.take(kept)


def _measures(
    forecasts: Forecasts, test: _Test, options: PredictOptions, risk: Risk | None
) -> Iterator[tuple[str, Floats, Floats]]:
    """Each measure's name, and its value and weight per prefix."""
    log, rows, end = test
    now, weights = last_times(log, rows), censoring_weights(log, end)[rows.case]
    if options.remaining_time:
        truth = np.where(weights > 0, time_of(log, rows, ENDS) - now, 0)
        # Where no similar case ever finished, the forecast counts as zero and so as a miss.
        median, low, high, _ = map(np.nan_to_num, forecasts.remaining())
        yield TIME_ERROR, np.abs(median - truth) / DAY, weights
        yield COVERAGE, ((low <= truth) & (truth <= high)).astype(np.float64), weights
    if options.path:
        starts, stops = log.offsets[rows.case] + rows.position, log.offsets[rows.case + 1]
        paths = forecasts.paths()
        similar = [
            DamerauLevenshtein.normalized_similarity(
                path, log.codes[start:stop][:MAX_STEPS].tolist()
            )
            for path, start, stop in zip(paths, starts, stops, strict=True)
        ]
        yield SIMILARITY, np.array(similar), weights
    if risk is not None:
        asked = risk.horizons(log, rows, now)
        observed = observe(log, rows, risk.step(log.activities), now, asked, end)
        errors = (risk.chances(forecasts, observed.horizons) - observed.happened) ** 2
        yield f"risk of {risk}: Brier score", errors, np.ones(len(errors))
