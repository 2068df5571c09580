"""Averaging the outcome frequencies of a row's histories, with weights that are learned.

A history's weight is a softmax over linear functions of its signals: how many cases had it, and
how well they agree. The coefficients maximise the likelihood of held-out cases.
"""

from typing import NamedTuple, Self

import numpy as np

from casecast.eventlog.sampling import deal_folds
from casecast.predictors.adam import Adam
from casecast.predictors.context.table import HistoryTable, count_of, is_known
from casecast.predictors.context_counts import ContextCounts
from casecast.support.arrays import Floats, Ints, tied
from casecast.support.jit import inlined, kernel
from casecast.support.state import State, saved_weights

FOLDS = 10
TUNING_ROWS = 30_000
STEPS, BATCH = 200, 128
LEARNING_RATE, MOMENTUM, EPSILON = 0.15, 0.8, 1e-7
PRIOR_PRECISION = 0.3  # of a Gaussian prior on the coefficients
LIKELIHOOD_FLOOR = 1e-3  # bounds the gradient of a step that no history foresaw
SIGNALS = 6
_ABSENT = -1.0  # in place of a frequency, where a view matches no history
_TINY = 1e-300  # a row that matches no history divides by this


class Mixture(NamedTuple):
    table: HistoryTable
    coefficients: Floats  # views × signals
    outcomes: int

    @classmethod
    def of(
        cls, keys: Ints, targets: Ints, case: Ints, outcomes: int, seed: int
    ) -> tuple[Self, Ints]:
        """Learn from rows, given case by case with a key per view. Also gives their matches."""
        table, matches = HistoryTable.of(keys, targets, case, outcomes)
        fold = deal_folds(int(case.max(initial=0)) + 1, FOLDS, seed)[case]
        parts = [(np.empty((0, len(keys), SIGNALS)), np.empty((0, len(keys))))]
        rng = np.random.default_rng(seed)
        for rows in table.holding_out(matches, targets, case, fold):
            some = rng.permutation(rows)[: TUNING_ROWS // FOLDS]
            parts.append(_held_out(table, matches, targets, np.sort(some)))
        signals, hits = map(np.concatenate, zip(*parts, strict=True))
        return cls(table, _tune(signals, hits, rng.permutation(len(hits))), outcomes), matches

    def leading_views(self, matches: Ints) -> Ints:
        """Per row, the view with the most weight: the first of those that tie within rounding."""
        return tied(_weights(self.table, self.coefficients, matches)).argmax(axis=1)

    def probabilities(self, matches: Ints) -> Floats:
        weights = _weights(self.table, self.coefficients, matches)
        return _average(self.table.followed, matches, weights, self.outcomes)

    def to_state(self) -> State:
        counts = self.table.to_state()
        return {"tally": counts, "coefficients": self.coefficients, "outcomes": self.outcomes}

    @classmethod
    def from_state(cls, state: State, views: int, outcomes: int) -> Self:
        if state["outcomes"] != outcomes:
            raise ValueError("the mixture has other outcomes than its model")
        coefficients = saved_weights(state["coefficients"], np.float64, views, SIGNALS)
        return cls(HistoryTable.from_state(state["tally"], outcomes), coefficients, outcomes)


@inlined
def _signals(table: HistoryTable, history: int) -> tuple[float, float, float, float, float, float]:
    """A constant, three terms for the number of cases, and two for how well they agree.

    The numbers only centre and scale them. Saved coefficients depend on them.
    """
    cases, total = float(table.cases[history]), float(table.followed.totals[history])
    agreement = table.followed.squares[history] / total**2
    size = np.log(cases) / 2 - 2
    return 1.0, size, 3 / cases, size * size / 2, 3 * agreement - 2, 1.0 * (agreement == 1)


@kernel
def _weights(table: HistoryTable, coefficients: Floats, matches: Ints) -> Floats:
    views, rows = matches.shape
    weights = np.zeros((rows, views))
    for row in range(rows):
        total = _TINY
        for view in range(views):
            if is_known(table, view, matches[view, row]):
                score = 0.0
                for number, signal in enumerate(_signals(table, matches[view, row])):
                    score += coefficients[view, number] * signal
                weights[row, view] = np.exp(score)
                total += weights[row, view]
        for view in range(views):
            weights[row, view] /= total
    return weights


@kernel
def _average(followed: ContextCounts, matches: Ints, weights: Floats, outcomes: int) -> Floats:
    # One pseudo-count is spread over all outcomes, so that none is impossible.
    smoothing = 1 / (1 + followed.totals[0]) if len(followed.totals) else 1.0
    result = np.full((len(weights), outcomes), smoothing / outcomes)
    for row in range(len(weights)):
        for view in range(len(matches)):
            if weights[row, view] > 0:
                history = matches[view, row]
                scale = (1 - smoothing) * weights[row, view] / followed.totals[history]
                for entry in range(followed.offsets[history], followed.offsets[history + 1]):
                    result[row, followed.outcomes[entry]] += scale * followed.counts[entry]
    return result


@kernel
def _held_out(
    table: HistoryTable, matches: Ints, targets: Ints, rows: Ints
) -> tuple[Floats, Floats]:
    """Per row and view: the signals, and the frequency of what really came next."""
    signals = np.zeros((len(rows), len(matches), SIGNALS))
    hits = np.full((len(rows), len(matches)), _ABSENT)
    for place, row in enumerate(rows):
        for view in range(len(matches)):
            history = matches[view, row]
            if is_known(table, view, history):
                count = count_of(table.followed, history, targets[row])
                hits[place, view] = count / table.followed.totals[history]
                for number, signal in enumerate(_signals(table, history)):
                    signals[place, view, number] = signal
    return signals, hits


def _tune(signals: Floats, hits: Floats, order: Ints) -> Floats:
    """Each view's coefficients are its own parameters plus the last row, which is common to all.

    About one pass of minibatches scores as well as L-BFGS does in twice the time.
    """
    parameters = np.zeros((hits.shape[1] + 1, SIGNALS))
    adam = Adam(parameters, momentum=MOMENTUM, epsilon=EPSILON)
    batches = np.resize(order, (STEPS, min(BATCH, len(order)))) if len(order) else ()
    for step, rows in enumerate(batches):
        _gradient(parameters, signals, hits, rows, adam.gradient)
        adam.step(LEARNING_RATE * (1 - step / STEPS))
    return parameters[:-1] + parameters[-1]


@kernel
def _gradient(
    parameters: Floats, signals: Floats, hits: Floats, rows: Ints, gradient: Floats
) -> None:
    """Add the gradient of the negative log-posterior per row, as these rows estimate it."""
    views = hits.shape[1]
    coefficients, weights = parameters.copy(), np.empty(views)
    for view in range(views):
        for n in range(SIGNALS):
            coefficients[view, n] += parameters[views, n]
    for row in rows:
        total, likelihood = _TINY, 0.0
        for view in range(views):
            score = 0.0
            for n in range(SIGNALS):
                score += coefficients[view, n] * signals[row, view, n]
            weights[view] = 0.0 if hits[row, view] == _ABSENT else np.exp(score)
            total += weights[view]
            likelihood += weights[view] * hits[row, view]
        likelihood /= total
        scale = 1 / (total * (likelihood + LIKELIHOOD_FLOOR) * len(rows))
        for view in range(views):
            by_score = scale * weights[view] * (likelihood - hits[row, view])
            for n in range(SIGNALS):
                gradient[view, n] += by_score * signals[row, view, n]
    for view in range(views + 1):
        for n in range(SIGNALS):
            if view < views:
                gradient[views, n] += gradient[view, n]
            gradient[view, n] += PRIOR_PRECISION * parameters[view, n] / len(hits)
