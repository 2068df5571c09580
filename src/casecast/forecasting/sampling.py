"""Drawing traces from any model, one step at a time."""

from dataclasses import replace

import numpy as np

from casecast.eventlog.log import EventLog, Trace
from casecast.eventlog.prefixes import whole_cases
from casecast.forecasting.model import TrainedModel
from casecast.support.arrays import Floats
from casecast.support.limits import whole_number

MAX_CASES, MAX_LENGTH = 1_000_000, 10_000
_BATCH = 2_000


def sample_traces(model: TrainedModel, cases: int, seed: int, max_length: int) -> EventLog:
    cases = whole_number(cases, "cases", 1, MAX_CASES)
    max_length = whole_number(max_length, "max_length", 1, MAX_LENGTH)
    rng = np.random.default_rng(whole_number(seed, "seed", 0))
    traces: list[Trace] = [()] * cases
    finished = np.zeros(cases, np.bool_)
    activities = model.activities
    running = {traces[0]: np.arange(cases)}  # cases with the same prefix need one forecast
    while running:
        prefixes, following = list(running), {}
        for start in range(0, len(prefixes), _BATCH):
            batch = prefixes[start : start + _BATCH]
            for prefix, totals in zip(batch, _next_steps(model, batch).cumsum(axis=1), strict=True):
                members = running[prefix]
                steps = totals.searchsorted(rng.random(len(members)) * totals[-1], "right")
                for step in np.unique(steps):
                    some = members[steps == step]
                    if step < len(activities) and len(prefix) < max_length:
                        following[(*prefix, activities[step])] = some
                        continue
                    finished[some] = step >= len(activities)
                    for case in some:
                        traces[case] = prefix
        running = following
    return replace(EventLog.from_traces(traces), finished=finished)


def _next_steps(model: TrainedModel, prefixes: list[Trace]) -> Floats:
    """Not by `predict_cases`, which would take a group's name for an activity to be grouped."""
    log, bare = EventLog.from_traces(prefixes), np.ones(len(prefixes), np.bool_)
    log = replace(log.recode(model.activities), finished=~bare)
    return model.next_steps(log, whole_cases(log), [], None, None, bare)
