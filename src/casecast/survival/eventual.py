"""A classifier for whether a step ever comes, which is less noisy than the sum of its hazards."""

from typing import NamedTuple, Self

import numpy as np

from casecast.features.bins import Binner, Bytes
from casecast.features.trees import Trees
from casecast.support.arrays import Bools, Float32Array, Floats, expit
from casecast.survival.boosting import boost, examples_of, mean_score
from casecast.survival.history import FOLDS, History, Snapshots
from casecast.survival.rates import log_odds

ADDED = ("idle", "age")  # the features that follow those of the prefix
_ROUNDS = 50
_SIGNIFICANT = 3  # standard errors; one outcome per case is little to go by


class Eventual(NamedTuple):
    rates: Floats  # per state
    binner: Binner
    stages: list[list[Trees]]  # by the idle time, and by the case itself

    @classmethod
    def fit(cls, history: History, marks: Snapshots, comes: Bools, weight: Floats) -> Self:
        state, case = marks.state, history.first_row[marks.prefix]
        weight = weight * len(np.unique(case)) / len(case)

        def rates(own: Floats) -> Floats:
            usual = ((own * comes).sum() + 1e-3) / (own.sum() + 2e-3)
            hits, total = (np.bincount(state, each, history.states) for each in (own * comes, own))
            return (hits + usual) / (total + 1)

        binner, examples = examples_of(history, marks, _added(marks), comes, weight)
        scores = np.stack([rates(weight * (examples.fold != n))[state] for n in range(FOLDS)])
        scores, stages = log_odds(scores), []
        idle, useful = len(history.binner.sizes), history.useful_features
        for always, others in (([0, idle], useful[:0]), ([0, idle, idle + 1], useful[useful > 0])):
            features = np.array(always), others
            trees, scores = boost(examples, scores, *features, _ROUNDS, history.seed, _SIGNIFICANT)
            stages.append(trees)
        return cls(rates(weight), binner, stages)

    def binned(self, cases: Snapshots) -> Bytes:
        return np.hstack((cases.binned[cases.prefix], self.binner.apply(_added(cases))))

    def chances(self, cases: Snapshots) -> Floats:
        """By the state alone, and then after each stage."""
        binned = self.binned(cases)
        moved = [mean_score(trees, binned) for trees in self.stages]
        return expit(np.cumsum([log_odds(self.rates[cases.state]), *moved], axis=0))


def _added(cases: Snapshots) -> Float32Array:
    return np.stack((cases.idle, cases.age), axis=1, dtype=np.float32)
