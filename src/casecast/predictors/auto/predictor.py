"""The auto predictor."""

import operator
from typing import Self

import numpy as np

from casecast.eventlog.log import EventLog, Prefixes
from casecast.features.blocks import Block
from casecast.predictors.auto import perceptron
from casecast.predictors.auto.blend import blend_weights
from casecast.predictors.auto.perceptron import Layout
from casecast.predictors.boosted.encoder import FOLDS, Examples, FeatureBatch
from casecast.predictors.boosted.predictor import BoostedPredictor, held_out_parts
from casecast.predictors.neural.predictor import MAX_ACTIVITIES, NeuralPredictor
from casecast.support.arrays import Bools, Floats, ranges
from casecast.support.state import State, saved_weights
from casecast.support.workers import Threads, in_order

MEMBERS = ("context", "trees", "perceptrons", "LSTM")
# The members' weights where validation cases say nothing.
PRIOR_MEAN, PRIOR_MEAN_WITH_LSTM = (0.0, 0.5, 0.5), (0.0, 0.3, 0.2, 0.5)
MIN_LSTM_ROWS = 500  # with a choice of next steps; on fewer, a network is not worth loading JAX
# A few cases cannot tell times and attributes from noise, so each forecast is shrunk towards the
# plain context model's. Saved models depend on these two.
MAX_SHRINKAGE, ENOUGH_CASES = 0.6, 200
_BATCH_ROWS, _FLOOR = 10_000, 1e-4


class AutoPredictor(BoostedPredictor):
    """Blends a context model, boosted trees and small networks, as validation cases suggest.

    With only control flow to go by, an LSTM joins them. It takes the settings of
    `BoostedPredictor`, and explains a forecast by its trees.
    """

    def _learn(self, examples: Examples, log: EventLog) -> str:
        parts = held_out_parts(examples)
        self.layout_ = Layout.of(examples.binner)
        seeded = enumerate(parts, self.seed)
        networks = [(perceptron.train, examples, self.layout_, held, seed) for seed, held in seeded]
        tasks = [(self._grow, examples, parts), *networks]
        by_trees, *trained = in_order(Threads(), operator.call, tasks)
        self.perceptrons_ = np.stack([weights for weights, _ in trained])

        members = np.array([examples.log_prior] * 3)
        for held, trees, (_, network) in zip(parts, by_trees, trained, strict=True):
            pairs = np.repeat(held, np.diff(examples.offsets))
            members[1:, pairs] = trees[pairs], network[pairs]
        self.lstm_: NeuralPredictor | None = None
        if self._wants_lstm(examples, log):
            members = np.vstack((members, self._fit_lstm(examples, parts[0], log)))
            self.weights_ = blend_weights(examples, parts[0], members, PRIOR_MEAN_WITH_LSTM)
        else:
            self.weights_ = blend_weights(examples, np.any(parts, axis=0), members, PRIOR_MEAN)
        weights = zip(MEMBERS, self.weights_[:-1], strict=False)
        return ", ".join(f"{name} {weight:.2f}" for name, weight in weights)

    def _wants_lstm(self, examples: Examples, log: EventLog) -> bool:
        small = len(examples.rest) < MIN_LSTM_ROWS or len(np.unique(examples.fold)) < FOLDS
        return not (self.uses_attributes or small or len(log.activities) > MAX_ACTIVITIES)

    def _fit_lstm(self, examples: Examples, held: Bools, log: EventLog) -> Floats:
        """Gives the held-out rows' pairs their scores from before the network saw those cases."""
        self.lstm_ = NeuralPredictor("lstm", seed=self.seed)
        early = self.lstm_.fit_in_stages(log, np.unique(examples.rows.case[held]))
        scores, sizes = np.zeros(len(examples.log_prior)), np.diff(examples.offsets)
        for some in np.array_split(np.flatnonzero(held), held.sum() // _BATCH_ROWS + 1):
            probabilities = early.predict(log, examples.rows.take(some))
            pairs = ranges(examples.offsets[some], sizes[some])
            row = np.repeat(np.arange(len(some)), sizes[some])
            scores[pairs] = _floored_log(probabilities[row, examples.outcome[pairs]])
        return scores

    def _scores(self, log: EventLog, block: Block, batch: FeatureBatch) -> Floats:
        pairs = batch.pairs
        log_prior, outputs = np.log(pairs.prior), np.zeros(len(pairs.prior))
        rows = np.arange(len(block.case))
        for weights in self.perceptrons_:
            perceptron.add_scores(weights, self.layout_, pairs.offsets, batch.binned, rows, outputs)
        by_perceptrons = perceptron.PRIOR_WEIGHT * log_prior + outputs / len(self.perceptrons_)
        members = [log_prior, super()._scores(log, block, batch), by_perceptrons]
        if self.lstm_ and len(log_prior):
            probabilities = self.lstm_.predict(log, Prefixes(block.case, block.position))
            members.append(_floored_log(probabilities[pairs.row, pairs.outcome]))
        # A matrix product would round a pair's score by its place in the batch.
        return sum(map(operator.mul, self.weights_, members), self.weights_[-1])

    def _probabilities(self, log: EventLog, block: Block, batch: FeatureBatch) -> Floats:
        blended = super()._probabilities(log, block, batch)
        if self.context_ is None or self.context_.cases_ >= ENOUGH_CASES:
            return blended
        shrinkage = MAX_SHRINKAGE * (1 - self.context_.cases_ / ENOUGH_CASES)
        plain = self.context_.predict(log, Prefixes(block.case, block.position))
        return blended + shrinkage * (plain - blended)

    def to_state(self) -> State:
        return super().to_state() | {
            "layout": self.layout_.to_state(),
            "perceptrons": self.perceptrons_,
            "lstm": self.lstm_.to_state() if self.lstm_ else None,
            "blend": self.weights_,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        predictor = super().from_state(state)
        binner = predictor.encoder_.binner
        predictor.layout_ = Layout.from_state(state["layout"], len(binner.sizes))
        shape = max(len(state["perceptrons"]), 1), *predictor.layout_.shape(binner)
        predictor.perceptrons_ = saved_weights(state["perceptrons"], np.float32, *shape)
        predictor.lstm_ = state["lstm"] and NeuralPredictor.from_state(state["lstm"])
        members = len(PRIOR_MEAN_WITH_LSTM if predictor.lstm_ else PRIOR_MEAN)
        predictor.weights_ = saved_weights(state["blend"], np.float64, members + 1)
        if predictor.lstm_ and predictor.lstm_.activities_ != predictor.activities_:
            raise ValueError("the LSTM has other activities than the trees")
        return predictor


def _floored_log(probabilities: Floats) -> Floats:
    """One member alone may not rule a candidate out."""
    return np.log(probabilities + _FLOOR)
