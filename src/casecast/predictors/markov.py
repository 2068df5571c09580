"""Markov models of a fixed order, and AKOM, which chooses its order on validation cases."""

from typing import Self

import numpy as np

from casecast.eventlog.log import EventLog, Prefixes
from casecast.eventlog.prefixes import distinct_rows
from casecast.eventlog.splits import validation_split
from casecast.predictors.context_tree import ContextTree
from casecast.support.arrays import Floats
from casecast.support.limits import whole_number
from casecast.support.state import State

HIGHEST_ORDER = 19  # that AKOM tries by default
MAX_ORDER = 100
TIE = 1e-9  # errors that differ by at most this fraction are equal


class _LongestContext:
    """Forecasts the frequencies, unsmoothed, after the longest context seen in training."""

    tree_: ContextTree

    @property
    def activities_(self) -> tuple[str, ...]:
        return self.tree_.activities

    def predict(self, log: EventLog, rows: Prefixes) -> Floats:
        distinct, of_row = distinct_rows(log, rows)
        contexts, of_distinct = np.unique(self.tree_.match(log, distinct), return_inverse=True)
        counts = self.tree_.counts.dense(contexts, len(self.activities_) + 1)
        if not self.tree_.counts.totals[0]:  # the training log had no step at all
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
        self.order = whole_number(order, "order", 0, MAX_ORDER)

    def fit(self, log: EventLog) -> Self:
        self.tree_ = ContextTree.of(log, order=self.order)
        return self

    def to_state(self) -> State:
        return {"order": self.order, "table": self.tree_.to_state()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        predictor = cls(state["order"])
        predictor.tree_ = ContextTree.from_state(state["table"])
        return predictor


class AkomPredictor(_LongestContext):
    """The all-k-order Markov model, with its highest order chosen from 1 to `max_order`.

    The order with the best Brier score on validation cases wins, the lowest among equals.
    The model is then fitted again on all cases.
    """

    def __init__(self, *, max_order: int = HIGHEST_ORDER, seed: int = 0) -> None:
        self.max_order, self.seed = whole_number(max_order, "max_order", 1, MAX_ORDER), seed

    @property
    def summary_(self) -> str:
        return f"order {self.order_}"

    def fit(self, log: EventLog) -> Self:
        split = validation_split(log, seed=self.seed)
        tree = ContextTree.of(log.take(split.train).recode(log.activities), order=self.max_order)
        errors = squared_errors_by_order(tree, log.take(split.test).recode(log.activities))
        self.order_ = best_order(errors)
        self.tree_ = ContextTree.of(log, order=self.order_)
        return self

    def to_state(self) -> State:
        return {"seed": self.seed, "order": self.order_, "table": self.tree_.to_state()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        predictor = cls(seed=state["seed"])
        predictor.order_ = state["order"]
        predictor.tree_ = ContextTree.from_state(state["table"])
        return predictor


def best_order(errors: Floats) -> int:
    """The lowest order from 1 that no other beats by more than rounding.

    >>> best_order(np.array([0.1, 0.5, 0.1 + 0.2, 0.3]))
    2
    """
    errors = errors[1:] if len(errors) > 1 else errors
    return int(np.argmax(errors - errors.min() <= TIE * max(errors.min(), 1))) + 1


def squared_errors_by_order(tree: ContextTree, log: EventLog) -> Floats:
    """The summed squared error on a log with the tree's activities, cut at each order from 0."""
    rows = log.rows()
    distinct, of_row = distinct_rows(log, rows)
    # Steps with the same context and target are scored once.
    steps = tree.match(log, distinct)[of_row] * tree.base + log.targets(rows)
    steps, weights = np.unique(steps, return_counts=True)
    contexts, targets = np.divmod(steps, tree.base)
    totals = np.maximum(tree.counts.totals, 1)
    squares = tree.counts.squares / totals**2

    sums = np.zeros(tree.highest_order + 1)
    errors = np.zeros(len(steps))
    moved = np.arange(len(steps))
    for order in reversed(range(len(sums))):
        context = contexts[moved]
        hit = tree.count(context, targets[moved]) / totals[context]
        errors[moved] = squares[context] - 2 * hit + 1
        sums[order] = (errors * weights).sum()
        moved = np.flatnonzero(contexts >= tree.order_offsets[order])
        contexts[moved] = tree.links[contexts[moved]] // tree.base
    return sums
