"""The hazard of one step in each period after a snapshot, learned from the training landmarks.

It starts from simple rates. Trees then correct it in stages, by the time, by the case itself and by
the queues, and a stage that does not help on held-out cases is left out.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from casecast.eventlog.censoring import Steps
from casecast.eventlog.durations import DAY
from casecast.features.bins import Binner, Bytes
from casecast.features.trees import Trees
from casecast.support.arrays import Float32Array, Floats, Ints
from casecast.survival.boosting import Examples, boost, examples_of, logistic_weights, mean_score
from casecast.survival.history import BLOCKS, FOLDS, History, Snapshots
from casecast.survival.periods import Periods, at_risk, in_events, period_edges, sampled
from casecast.survival.rates import PRIOR_WEIGHTS, TERMS, Rates, log_odds, rate_table
from casecast.survival.recency import Recency

TIME, CASE, QUEUE = range(3)
# The features that follow those of the prefix. "By then" is within the period in question.
ADDED = (
    *("rate", "period", "repeats", "idle", "idle by then", "rate by age", "week", "month"),
    *("age", "age by then", "weekday", "weekday by then"),
    *("ahead", "ahead per day", "queue", "open cases"),
)


class _Stage(NamedTuple):
    rounds: int
    always: tuple[str, ...]  # every tree gets these and the last activity
    others: tuple[str, ...] | None = None  # a tree draws from these and the prefix's features


_FEW_DAYS, _FEW_WEEKS, _FEW_BLOCKS = 30, 2.5, 3
_WEEKDAYS = ("weekday", "weekday by then")
_BATCH = 10  # events
_BY_TIME = ("rate", "period", "idle", "idle by then", "rate by age")
_STAGES = (
    _Stage(30, (*_BY_TIME, "repeats", "week", "month")),
    _Stage(80, (*_BY_TIME, "age", "age by then"), ("week", *_WEEKDAYS)),
    _Stage(80, ("period", "ahead", "ahead per day", "queue", "open cases")),
)


@dataclass(frozen=True, eq=False)
class Hazards:
    recency: Recency
    rates: Rates
    weights: Floats  # of the rates' terms
    binner: Binner  # of the added features
    stages: list[list[Trees]]

    @classmethod
    def fit(cls, history: History, step: Steps, marks: Snapshots) -> Self:
        edges, recency, rows, events = _training_rows(history, step, marks)
        marks = marks.take(rows.landmark)
        *parts, rates = (
            Rates.of(history, step, recency, edges, marks, rows, history.folds != held_out)
            for held_out in range(FOLDS + 1)
        )
        fold, each = history.folds[marks.prefix], [part.terms(marks, rows.period) for part in parts]
        # Each row's rates are counted without its own case, as they will be for a new one.
        terms = np.choose(fold, each)
        weights = logistic_weights(terms, rows.came, rows.weight, PRIOR_WEIGHTS)
        scores = np.stack([(own * weights[:, None]).sum(axis=0) for own in each])

        marks = marks._replace(queues=history.queues.at(marks.prefix, marks.now))
        added = _added(marks, rows.period, edges, terms * weights[:, None])
        binner, examples = examples_of(history, marks, added, rows.came, rows.weight)
        block = history.blocks(marks.now + edges[rows.period + 1])
        stages = _boosted(history, step, examples, in_events(rows, events), block, scores)
        return cls(recency, rates, weights, binner, stages)

    def inputs(self, cases: Snapshots, period: Ints) -> tuple[Floats, Bytes]:
        """Per case in its period, the log odds by the rates alone, and what the trees read."""
        terms = self.rates.terms(cases, period) * self.weights[:, None]
        added = self.binner.apply(_added(cases, period, self.rates.edges, terms))
        return np.asarray(sum(terms)), np.hstack((cases.binned[cases.prefix], added))

    def scores(self, cases: Snapshots, period: Ints) -> Floats:
        """Per case in its period, the log odds by the last activity, and after each stage."""
        score, binned = self.inputs(cases, period)
        scores = [log_odds(self.rates.table[cases.state, period])]
        for stage, trees in enumerate(self.stages):
            is_known = stage != QUEUE or cases.queues is not None
            scores.append(score := score + mean_score(trees if is_known else [], binned))
        return np.stack(scores)


def _training_rows(
    history: History, step: Steps, marks: Snapshots
) -> tuple[Floats, Recency, Periods, Ints]:
    """The periods' edges, the half-life, a weighted sample of rows, and each landmark's event."""
    waits = history.suffixes.until(step)[marks.prefix] - marks.idle
    followed = history.observed_until - marks.now
    edges = period_edges(waits, followed)
    every = at_risk(waits, followed, edges)
    events = history.suffixes.next_row(step)[0][marks.prefix]
    cells = marks.state[every.landmark] * len(edges) + every.period
    prefixes = len(history.steps) / np.count_nonzero(history.steps < 0)
    sample = partial(sampled, cells=cells, events=events, prefixes=prefixes, seed=history.seed)
    recency = _recency(history, marks, sample(every), edges)
    weight = recency.weights(marks.now[every.landmark] + edges[every.period + 1])
    return edges, recency, sample(every._replace(weight=weight)), events


def _boosted(
    history: History, step: Steps, rows: Examples, per_event: Floats, block: Ints, scores: Floats
) -> list[list[Trees]]:
    """Each stage's trees. `block` is the stretch of the calendar that a row's period ends in."""
    dates, by_case = history.dates(step), rows._replace(weight=per_event)
    dates = dates[~np.isnan(dates)]
    # If events come in batches on a few days, held-out rows must be of other days, too.
    by_time = by_case._replace(fold_by_time=block % FOLDS)
    if _spread(dates, DAY) < min(_FEW_DAYS, len(dates) / _BATCH):
        by_case = by_time
    # If nearly all events came in one block, the queues would only stand for its date.
    stages, is_sudden = [], _spread(dates, history.span / BLOCKS) < _FEW_BLOCKS
    for stage, own in zip(_STAGES, (rows, by_case, by_time._replace(group=block)), strict=True):
        features = _features(history, stage, _spread(dates, 7 * DAY))
        rounds = 0 if stage is _STAGES[QUEUE] and is_sudden else stage.rounds
        trees, scores = boost(own, scores, *features, rounds, history.seed)
        stages.append(trees)
    return stages


def _recency(history: History, marks: Snapshots, rows: Periods, edges: Floats) -> Recency:
    marks, ends = marks.take(rows.landmark), edges[rows.period + 1]
    usual = rate_table(rows.period * 0, rows, (1, len(edges) - 1))[0][rows.period]
    idle = np.log2(1 + marks.idle / ends).astype(np.int64).clip(0, 3)
    cells = (marks.state * len(edges) + rows.period) * 4 + idle
    recency, case = Recency(history.present, history.span), history.first_row[marks.prefix]
    return recency.validated(rows, cells, usual, case, marks.now, marks.now + ends)


def _spread(dates: Floats, unit: float) -> float:
    """The effective number of days, or other units, with events (the inverse Simpson index)."""
    counts = np.unique(dates // unit, return_counts=True)[1]
    return float(counts.sum() ** 2 / max((counts**2).sum(), 1))


def _features(history: History, stage: _Stage, weeks: float) -> tuple[Ints, Ints]:
    first, table = len(history.binner.sizes), history.features.table
    always = np.array([0, *(first + ADDED.index(name) for name in stage.always)])
    if stage.others is None:
        return always, always[:0]
    others = [(n, table[n].name) for n in history.useful_features if n]
    others += [(first + ADDED.index(name), name) for name in stage.others]
    # With few weeks to go by, a weekday would stand for a date.
    kept = [n for n, name in others if weeks >= _FEW_WEEKS or name not in _WEEKDAYS]
    return always, np.array(kept, np.int64)


def _added(cases: Snapshots, period: Ints, edges: Floats, terms: Floats) -> Float32Array:
    now, idle, age, begin, end = cases.now, cases.idle, cases.age, edges[period], edges[period + 1]
    ahead, queue, busy = np.zeros((3, len(now))) if cases.queues is None else cases.queues.T
    rates = np.round([sum(terms), *terms[TERMS.index("age") :]], 6)
    columns = (
        *(rates[0], period, cases.repeats, idle, idle + end, *rates[1:]),
        *(age, age + end, _weekday(now), _weekday(now + begin)),
        *(ahead, ahead * DAY / end, queue, busy),
    )
    return np.stack(columns, axis=1, dtype=np.float32)


def _weekday(times: Floats) -> Floats:
    return (times / DAY + 3) % 7  # 1970 began on a Thursday
