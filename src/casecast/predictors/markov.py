"""Markov models of a fixed order, and AKOM, which chooses its order on validation cases."""

from typing import Self

import numpy as np

from casecast.errors import UsageError
from casecast.eventlog.log import EventLog, Prefixes
from casecast.eventlog.prefixes import distinct_rows
from casecast.eventlog.splits import validation_split
from casecast.predictors.contexts import ContextTable
from casecast.support.arrays import Floats
from casecast.support.state import State

HIGHEST_ORDER = 19


class _LongestContext:
    """Forecasts the frequencies, unsmoothed, after the longest context seen in training."""

    table_: ContextTable

    @property
    def activities_(self) -> tuple[str, ...]:
        return self.table_.activities

    def predict(self, log: EventLog, rows: Prefixes) -> Floats:
        distinct, of_row = distinct_rows(log, rows)
        contexts, of_distinct = np.unique(self.table_.match(log, distinct), return_inverse=True)
        counts = self.table_.dense_counts(contexts)
        if not len(self.table_.counts):  # the training log had no step at all
            counts += 1
        counts /= counts.sum(axis=1, keepdims=True)
        return counts[of_distinct[of_row]]


class MarkovPredictor(_LongestContext):
    """Forecasts from the last `order` activities; the start of the case counts as one.

    A context never seen in training drops its oldest activity until it is known.

    >>> log = EventLog.from_traces([["order", "pay"]] * 3 + [["order"]])
    >>> MarkovPredictor(1).fit(log).predict(log, Prefixes(np.array([0]), np.array([1]))).tolist()
    [[0.0, 0.75, 0.25]]
    """

    def __init__(self, order: int) -> None:
        if order < 0:
            raise UsageError(f"A Markov model's order is 0 or more, not {order}.")
        self.order = order

    def fit(self, log: EventLog) -> Self:
        self.table_ = ContextTable.of(log, order=self.order)
        return self

    def to_state(self) -> State:
        return {"order": self.order, "table": self.table_.to_state()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        predictor = cls(state["order"])
        predictor.table_ = ContextTable.from_state(state["table"])
        return predictor


class AkomPredictor(_LongestContext):
    """The all-k-order Markov model, with its highest order chosen from 1 to 19.

    The order with the best Brier score on validation cases wins, the lowest among equals.
    The model is then fitted again on all cases.
    """

    def __init__(self, *, seed: int = 0) -> None:
        self.seed = seed

    @property
    def summary_(self) -> str:
        return f"order {self.order_}"

    def fit(self, log: EventLog) -> Self:
        split = validation_split(log, seed=self.seed)
        table = ContextTable.of(log.take(split.train).recode(log.activities), order=HIGHEST_ORDER)
        errors = squared_errors_by_order(table, log.take(split.test).recode(log.activities))
        self.order_ = int(np.argmin(errors[1:])) + 1 if len(errors) > 1 else 1
        self.table_ = ContextTable.of(log, order=self.order_)
        return self

    def to_state(self) -> State:
        return {"seed": self.seed, "order": self.order_, "table": self.table_.to_state()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        predictor = cls(seed=state["seed"])
        predictor.order_ = state["order"]
        predictor.table_ = ContextTable.from_state(state["table"])
        return predictor


def squared_errors_by_order(table: ContextTable, log: EventLog) -> Floats:
    """The summed squared error on a log with the table's activities, cut at each order from 0."""
    rows = log.rows()
    distinct, of_row = distinct_rows(log, rows)
    # Steps with the same context and target are scored once.
    steps = table.match(log, distinct)[of_row] * table.base + log.targets(rows)
    steps, weights = np.unique(steps, return_counts=True)
    contexts, targets = np.divmod(steps, table.base)
    totals = np.maximum(table.totals, 1)
    squares = table.sum_per_context(table.counts.astype(np.float64) ** 2) / totals**2

    sums = np.zeros(table.highest_order + 1)
    errors = np.zeros(len(steps))
    moved = np.arange(len(steps))
    for order in reversed(range(len(sums))):
        context = contexts[moved]
        hit = table.count(context, targets[moved]) / totals[context]
        errors[moved] = squares[context] - 2 * hit + 1
        sums[order] = (errors * weights).sum()
        moved = np.flatnonzero(contexts >= table.order_offsets[order])
        contexts[moved] = table.shorter[contexts[moved]]
    return sums
