"""Checking a model against an export's latest weeks, as far as training has not seen them."""

import numpy as np

from casecast.eventlog.censoring import observe, steps_of
from casecast.eventlog.durations import DAY
from casecast.eventlog.events import NO_TIME
from casecast.eventlog.log import EventLog, Prefixes
from casecast.eventlog.open_cases import CaseRule
from casecast.eventlog.prefixes import whole_cases
from casecast.eventlog.times import filled_times, last_times
from casecast.forecasting.model import TrainedModel
from casecast.forecasting.risks import Risk
from casecast.forecasting.under_way import completed
from casecast.support.arrays import Bools, Floats

_SHORTEST, _LONGEST = 7 * DAY, 28 * DAY
_MAX_CASES = 2_000
_MIN_CASES = 20
_NOISE = 3.5  # standard deviations
_OFF = 0.25  # of the larger count

Checks = dict[tuple[str, ...], Floats]  # per activities, or none for finishing: `_counts`


def check(
    model: TrainedModel, log: EventLog, rule: CaseRule, as_of: int | None, risk: Risk | None
) -> Checks:
    """Forecast each case of a marked log as of four weeks ago, or else of its first event."""
    if as_of is None or model.trained_until is None or as_of - model.trained_until < _SHORTEST:
        return {}
    # A filter may choose cases by their outcome, and so does an export of open cases alone.
    if log.filters or not (rule.tells_finished and log.finished.any()):
        return {}
    log = completed(log)
    last = last_times(log, whole_cases(log))
    # An export may hold only the cases that finished lately.
    begin = max(as_of - _LONGEST, model.trained_until, int(last[log.finished].min()))
    awake = last >= begin - (rule.max_idle or np.inf)
    cases = np.flatnonzero(np.where(log.finished, last > begin, awake))
    if not len(cases) or model.survival is None:
        return {}
    log = log.take(cases[:: len(cases) // _MAX_CASES + 1])
    seen = log.count_per_case(filled_times(log) <= begin)
    rows = Prefixes(np.arange(len(log)), np.maximum(seen, 1))
    rows = rows.take(
        (rows.position < log.lengths + ~log.finished) & (last_times(log, rows) != NO_TIME)
    )
    last = last_times(log, rows)
    now = np.maximum(last, begin)
    forecasts = model.survival.forecast(log, rows, now - last, running=True)
    # Half should finish within their median, whether that is an hour or a month.
    asked: Checks = {(): np.nan_to_num(forecasts.remaining()[0], nan=np.inf)}
    if risk is not None and risk.activities:
        asked[risk.activities] = risk.horizons(log, rows, now)
    checks = {}
    for activities, horizons in asked.items():
        shown = observe(log, rows, steps_of(activities, log.activities), now, horizons, as_of)
        checks[activities] = _counts(forecasts.chance(activities, shown.horizons), shown.happened)
    return checks


def _counts(chances: Floats, happened: Bools) -> Floats:
    """Cases, expected, actual, and the variance of the latter. Those of partitions add up."""
    return np.array([len(chances), chances.sum(), happened.sum(), (chances * (1 - chances)).sum()])


def drift_notes(checks: Checks) -> list[str]:
    notes = []
    for activities, counts in checks.items():
        cases, expected, actual, variance = counts.round(6).tolist()
        if cases < _MIN_CASES:
            continue
        outcome = (
            f"have {' or '.join(activities)}" if activities else "finish within their forecast time"
        )
        finding = (
            f"of {cases:,.0f} cases in the export's latest days, the model expected "
            f"{expected:,.0f} to {outcome}, and {actual:,.0f} did"
        )
        tolerance = max(_NOISE * (variance + 1) ** 0.5, _OFF * max(actual, expected))
        if abs(actual - expected) <= tolerance:
            notes.append(f"The model still holds: {finding}.")
            continue
        words = ("less often", "more often") if activities else ("slower", "faster")
        change = ("That happens " if activities else "Cases are ") + words[actual > expected]
        notes.append(f"Retrain the model on this export: {finding}. {change} than in training.")
    return notes
