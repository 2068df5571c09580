"""Averaging the outcome frequencies of a row's histories, with weights that are learned.

A history's weight is a softmax over linear functions of its signals: how many cases had it, and
how well they agree. The coefficients maximise the likelihood of held-out cases.
"""

from typing import NamedTuple, Self

import numpy as np

from casecast.eventlog.sampling import deal_folds
from casecast.predictors.context.tally import MIN_CASES, ContextCounts, entry_of
from casecast.support.arrays import Floats, Ints
from casecast.support.jit import inlined, kernel
from casecast.support.state import State

FOLDS = 10
TUNING_ROWS = 30_000
STEPS, BATCH, LEARNING_RATE = 200, 128, 0.15
PENALTY = 0.3  # on coefficients, as a Gaussian prior
SIGNALS = 6
_ABSENT = -1.0


class Mixture(NamedTuple):
    tally: ContextCounts
    coefficients: Floats  # views × signals
    outcomes: int

    @classmethod
    def of(
        cls, keys: Ints, targets: Ints, case: Ints, outcomes: int, seed: int
    ) -> tuple[Self, Ints]:
        """Learn from rows, given case by case with a key per view. Also gives their matches."""
        tally, matches = ContextCounts.of(keys, targets, case)
        fold = deal_folds(int(case.max(initial=0)) + 1, FOLDS, seed)[case]
        signals, hits = [np.empty((0, len(keys), SIGNALS))], [np.empty((0, len(keys)))]
        rng = np.random.default_rng(seed)
        for rows in tally.holding_out(matches, targets, case, fold):
            some = rng.permutation(rows)[: TUNING_ROWS // FOLDS]
            evidence = _evidence(tally, matches, targets, np.sort(some))
            signals.append(evidence[0])
            hits.append(evidence[1])
        order = rng.permutation(sum(map(len, hits)))
        coefficients = _tune(np.concatenate(signals), np.concatenate(hits), order)
        return cls(tally, coefficients, outcomes), matches

    def weights(self, matches: Ints) -> Floats:
        """Per row, each view's share in its forecast."""
        return _weights(self.tally, self.coefficients, matches)

    def probabilities(self, matches: Ints) -> Floats:
        return _average(self.tally, matches, self.weights(matches), self.outcomes)

    def to_state(self) -> State:
        return {**self._asdict(), "tally": self.tally.to_state()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(
            ContextCounts.from_state(state["tally"]), state["coefficients"], state["outcomes"]
        )


@inlined
def is_known(tally: ContextCounts, view: int, history: int) -> bool:
    return history >= 0 and tally.cases[history] >= (MIN_CASES if view else 1)


@inlined
def _signals(tally: ContextCounts, history: int) -> tuple[float, float, float, float, float, float]:
    cases, total = float(tally.cases[history]), float(tally.totals[history])
    agreement = tally.squares[history] / total**2
    size = np.log(cases) / 2 - 2
    return 1.0, size, 3 / cases, size * size / 2, 3 * agreement - 2, 1.0 * (agreement == 1)


@kernel
def _weights(tally: ContextCounts, coefficients: Floats, matches: Ints) -> Floats:
    views, rows = matches.shape
    weights = np.zeros((rows, views))
    for row in range(rows):
        total = 1e-300
        for view in range(views):
            if is_known(tally, view, matches[view, row]):
                score = 0.0
                for number, signal in enumerate(_signals(tally, matches[view, row])):
                    score += coefficients[view, number] * signal
                weights[row, view] = np.exp(score)
                total += weights[row, view]
        for view in range(views):
            weights[row, view] /= total
    return weights


@kernel
def _average(tally: ContextCounts, matches: Ints, weights: Floats, outcomes: int) -> Floats:
    # One imagined step is shared among all outcomes, so that none is impossible.
    doubt = 1 / (1 + tally.totals[0]) if len(tally.totals) else 1.0
    result = np.full((len(weights), outcomes), doubt / outcomes)
    for row in range(len(weights)):
        for view in range(len(matches)):
            if weights[row, view] > 0:
                history = matches[view, row]
                share = (1 - doubt) * weights[row, view] / tally.totals[history]
                for entry in range(tally.offsets[history], tally.offsets[history + 1]):
                    result[row, tally.outcomes[entry]] += share * tally.counts[entry]
    return result


@kernel
def _evidence(
    tally: ContextCounts, matches: Ints, targets: Ints, rows: Ints
) -> tuple[Floats, Floats]:
    """Per row and view: the signals, and the frequency of what really came next."""
    signals = np.zeros((len(rows), len(matches), SIGNALS))
    hits = np.full((len(rows), len(matches)), _ABSENT)
    for place, row in enumerate(rows):
        for view in range(len(matches)):
            history = matches[view, row]
            if is_known(tally, view, history):
                count = tally.counts[entry_of(tally, history, targets[row])]
                hits[place, view] = count / tally.totals[history]
                for number, signal in enumerate(_signals(tally, history)):
                    signals[place, view, number] = signal
    return signals, hits


@kernel
def _tune(signals: Floats, hits: Floats, order: Ints) -> Floats:
    """Adam on the log-likelihood. Each view has its own coefficients, plus some that all share."""
    views = hits.shape[1]
    own = np.zeros((views + 1, SIGNALS))
    mean, variance, gradient = np.zeros_like(own), np.zeros_like(own), np.zeros_like(own)
    coefficients, weights = np.zeros((views, SIGNALS)), np.zeros(views)
    batch = min(BATCH, len(order))
    for step in range(STEPS if batch else 0):
        gradient[:] = 0
        for place in range(step * batch, (step + 1) * batch):
            row = order[place % len(order)]
            total, likelihood = 1e-300, 0.0
            for view in range(views):
                score = 0.0
                for number in range(SIGNALS):
                    score += coefficients[view, number] * signals[row, view, number]
                weights[view] = 0.0 if hits[row, view] == _ABSENT else np.exp(score)
                total += weights[view]
                likelihood += weights[view] * hits[row, view]
            likelihood /= total
            for view in range(views):
                pull = weights[view] / total * (hits[row, view] - likelihood) / (likelihood + 1e-3)
                for number in range(SIGNALS):
                    gradient[view, number] += pull * signals[row, view, number]
        for view in range(views):
            for number in range(SIGNALS):
                gradient[views, number] += gradient[view, number]
        rate = LEARNING_RATE * (1 - step / STEPS) * np.sqrt(1 - 0.99 ** (step + 1))
        for view in range(views, -1, -1):
            for number in range(SIGNALS):
                slope = gradient[view, number] / batch - PENALTY * own[view, number] / len(order)
                mean[view, number] += 0.2 * (slope - mean[view, number])
                variance[view, number] += 0.01 * (slope**2 - variance[view, number])
                spread = np.sqrt(variance[view, number]) + 1e-7
                own[view, number] += rate * mean[view, number] / spread
                if view < views:
                    coefficients[view, number] = own[view, number] + own[views, number]
    return coefficients
