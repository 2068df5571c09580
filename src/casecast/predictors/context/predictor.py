"""The context predictor."""

from typing import Self

import numpy as np

from casecast.eventlog.log import EventLog, Prefixes
from casecast.eventlog.sampling import sample_cases
from casecast.features.blocks import Block, blocks, whole_block
from casecast.predictors.context.histories import (
    View,
    describe,
    history_keys,
    saved_views,
    views_up_to,
)
from casecast.predictors.context.mixture import Mixture
from casecast.predictors.protocol import UNSEEN_ACTIVITY, Forecasts, ReportsFallbacks
from casecast.support.arrays import Ints
from casecast.support.limits import whole_number
from casecast.support.state import State

MAX_STEPS = 2_000_000  # past this many prefixes, cases are sampled


class ContextPredictor(ReportsFallbacks):
    """A smoothed variable-order model of control flow whose forecasts can be read.

    A forecast averages what came next in the training cases that match some view of the prefix:
    its last few activities, the same without repeats, or the activities done so far.

    >>> log = EventLog.from_traces([["order", "pay"]] * 28 + [["order", "cancel"]] * 12)
    >>> model, rows = ContextPredictor().fit(log), Prefixes(np.array([0]), np.array([1]))
    >>> model.predict(log, rows).round(1).tolist()
    [[0.3, 0.0, 0.7, 0.0]]
    >>> "40 cases" in model.explain(log, rows)[0]
    True
    """

    def __init__(self, *, max_order: int | None = None, seed: int = 0) -> None:
        self.max_order = None if max_order is None else whole_number(max_order, "max_order", 1)
        self.seed = seed

    @property
    def cases_(self) -> int:
        """How many cases taught it anything: those of the empty history."""
        return int(self.mixture_.table.cases[:1].sum())

    def fit(self, log: EventLog) -> Self:
        log, notes = sample_cases(log, MAX_STEPS, self.seed)
        rows = log.rows()
        self.activities_, self.views_ = log.activities, np.array(views_up_to(self.max_order))
        keys = history_keys(whole_block(log, rows), self.views_, len(log.activities))
        outcomes = len(log.activities) + 1
        self.mixture_, _ = Mixture.of(keys, log.targets(rows), rows.case, outcomes, self.seed)
        size = f"{len(self.mixture_.table.keys):,} histories over {len(self.views_)} views"
        self.summary_ = "; ".join([size, *notes])
        return self

    def forecast(self, log: EventLog, rows: Prefixes) -> Forecasts:
        probabilities = np.empty((len(rows.case), self.mixture_.outcomes))
        unseen = np.empty(len(rows.case), np.bool_)
        for block in blocks(log, rows, self.activities_):
            probabilities[block.asked] = self.mixture_.probabilities(self._matches(block))
            unseen[block.asked] = block.has_seen(block.codes == len(self.activities_))
        return Forecasts(probabilities, {UNSEEN_ACTIVITY: unseen})

    def explain(self, log: EventLog, rows: Prefixes) -> list[str]:
        """The history with the most weight, its number of cases, and what they did next."""
        texts = [""] * len(rows.case)
        for block in blocks(log, rows, self.activities_):
            matches = self._matches(block)
            for row, view in enumerate(self.mixture_.leading_views(matches).tolist()):
                where = describe(View(*self.views_[view].tolist()), block.prefix(log, row))
                followed = self.mixture_.table.describe(matches[view, row], self.activities_)
                texts[block.asked[row]] = f"{where}: {followed}"
        return texts

    def _matches(self, block: Block) -> Ints:
        return self.mixture_.table.match(history_keys(block, self.views_, len(self.activities_)))

    def to_state(self) -> State:
        return {
            "seed": self.seed,
            "activities": list(self.activities_),
            "views": self.views_,
            "mixture": self.mixture_.to_state(),
            "summary": self.summary_,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        predictor = cls(seed=state["seed"])
        activities, views = tuple(state["activities"]), saved_views(state["views"])
        predictor.activities_, predictor.views_ = activities, views
        predictor.mixture_ = Mixture.from_state(state["mixture"], len(views), len(activities) + 1)
        predictor.summary_ = state["summary"]
        return predictor
