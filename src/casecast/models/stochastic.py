"""Stochastic labelled Petri nets."""

from dataclasses import dataclass

from casecast.models.petri import PetriNet


@dataclass(frozen=True)
class StochasticNet:
    """An enabled transition fires in proportion to its weight. A run ends when none is enabled."""

    net: PetriNet
    weights: tuple[float, ...]  # per transition
    # The mean total variation distance from the trained model's own choices in training.
    distance: float = 0.0

    def to_net(self) -> PetriNet:
        return self.net
