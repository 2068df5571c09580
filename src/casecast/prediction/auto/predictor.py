"""The auto predictor."""

from typing import Self

import numpy as np

from casecast.arrays import Floats
from casecast.log import EventLog
from casecast.prediction.auto import perceptron
from casecast.prediction.auto.blend import blend_weights
from casecast.prediction.auto.perceptron import Layout
from casecast.prediction.boosted.evidence import Examples, Question
from casecast.prediction.boosted.predictor import BoostedPredictor, held_out_parts
from casecast.prediction.protocol import State


class AutoPredictor(BoostedPredictor):
    """Blends a context model, boosted trees and small networks, as validation cases suggest.

    It takes the settings of `BoostedPredictor`, and explains a forecast by its trees.
    """

    def _learn(self, examples: Examples, log: EventLog) -> str:
        parts = held_out_parts(examples)
        by_trees = self._grow(examples, parts)
        self.layout_ = Layout.of(examples.bins, perceptron.KNOTS)
        networks = [
            perceptron.train(examples, self.layout_, held, self.seed + n)
            for n, held in enumerate(parts)
        ]
        self.networks_ = np.stack([network.weights for network in networks])

        members = _members(examples.start, examples.start, examples.start)
        for held, trees, network in zip(parts, by_trees, networks, strict=True):
            pairs = np.repeat(held, np.diff(examples.offsets))
            members[1:3, pairs] = trees[pairs], network.scores[pairs]
        self.weights_ = blend_weights(examples, np.any(parts, axis=0), members)
        return "context {:.2f}, trees {:.2f}, networks {:.2f}".format(*self.weights_)

    def _scores(self, question: Question) -> Floats:
        start = np.log(question.pairs.prior)
        outputs = np.zeros(len(start))
        for weights in self.networks_:
            pairs = question.pairs.offsets, question.binned
            perceptron.add_scores(weights, self.layout_, *pairs, outputs)
        by_networks = perceptron.TRUST * start + outputs / len(self.networks_)
        members = _members(start, super()._scores(question), by_networks)
        return np.einsum("m,mp->p", self.weights_, members)

    def to_state(self) -> State:
        own = {"layout": self.layout_._asdict(), "networks": self.networks_, "blend": self.weights_}
        return super().to_state() | own

    @classmethod
    def from_state(cls, state: State) -> Self:
        predictor = super().from_state(state)
        predictor.layout_, predictor.networks_ = Layout(**state["layout"]), state["networks"]
        predictor.weights_ = state["blend"]
        return predictor


def _members(prior: Floats, trees: Floats, networks: Floats) -> Floats:
    return np.array([prior, trees, networks, np.ones(len(prior))])
