"""The neural predictor: its settings, its limits and its saved form."""

from copy import copy
from typing import Self

import numpy as np

from casecast.errors import InputError, UsageError
from casecast.eventlog.log import EventLog, Prefixes
from casecast.eventlog.sampling import cut_cases
from casecast.eventlog.splits import Split, validation_split
from casecast.predictors.neural.inference import probabilities
from casecast.predictors.neural.network import CELLS, Architecture, Array, Weights
from casecast.support.arrays import Floats, Ints
from casecast.support.limits import check_limit, check_rates, whole_number
from casecast.support.state import State, saved_weights

MAX_ACTIVITIES = 5_000
MAX_LAYERS, MAX_UNITS = 8, 1_024
MAX_LENGTH = 5_000  # training reads this many events of a case
# Events in distinct variants; past these, cases are sampled.
MAX_TRAINING_EVENTS = 1_000_000
MAX_VALIDATION_EVENTS = 50_000


class NeuralPredictor:
    """An RNN, LSTM or GRU over a case's activities, stopped early on validation cases.

    `summary_` gives the length of the training and names any sampling or cutting. On one
    machine, the same log and seed give the same network.
    """

    def __init__(
        self,
        cell: str = "lstm",
        layers: int = 1,
        *,
        units: int | None = None,
        learning_rate: float | None = None,
        seed: int = 0,
    ) -> None:
        if cell not in CELLS:
            raise UsageError(f"Unknown cell {cell!r}; choose from {', '.join(CELLS)}.")
        self.cell, self.seed = cell, seed
        self.layers = whole_number(layers, "layers", 1, MAX_LAYERS)
        self.units = None if units is None else whole_number(units, "units", 1, MAX_UNITS)
        self.learning_rate = CELLS[cell].learning_rate if learning_rate is None else learning_rate
        check_rates(learning_rate=self.learning_rate)

    def fit(self, log: EventLog) -> Self:
        self.fit_in_stages(log, None)
        return self

    def fit_in_stages(self, log: EventLog, validation: Ints | None) -> Self:
        """Fit with these validation cases. Gives a copy from before the network learned them."""
        count = len(log.activities)
        if not len(log):
            raise InputError("The log has no cases; a network needs at least one to learn from.")
        remedy = "check the activity column, or use a Markov model"
        check_limit(count, MAX_ACTIVITIES, "The log", "activities for a network", remedy)
        from casecast.predictors.neural.training import train  # loads JAX

        log, split, notes = _within_limits(log, validation, self.seed)
        network = Architecture.of(self.cell, self.layers, count, self.units)
        network = network._replace(cell=network.cell._replace(learning_rate=self.learning_rate))
        trained = train(network, log, split, self.seed)
        self.activities_ = log.activities
        self.weights_ = _weights(network, trained.parameters, count)
        length = f"{trained.batches:,} batches" + ", stopped by the limit" * (not trained.converged)
        self.summary_ = "; ".join([length, *notes])
        early = copy(self)
        early.weights_ = _weights(network, trained.early, count)
        return early

    def predict(self, log: EventLog, rows: Prefixes) -> Floats:
        return probabilities(CELLS[self.cell], self.weights_, log.recode(self.activities_), rows)

    def to_state(self) -> State:
        return {
            "cell": self.cell,
            "layers": self.layers,
            "units": self.units,
            "seed": self.seed,
            "activities": list(self.activities_),
            "summary": self.summary_,
            # Trained in single precision, so nothing is lost.
            "weights": {name: array.astype(np.float32) for name, array in self.weights_.items()},
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        units = state.get("units")  # which format 1 lacks
        predictor = cls(state["cell"], state["layers"], units=units, seed=state["seed"])
        predictor.activities_ = tuple(state["activities"])
        predictor.summary_ = state["summary"]
        count = len(predictor.activities_)
        network = Architecture.of(predictor.cell, predictor.layers, count, predictor.units)
        predictor.weights_ = {
            name: saved_weights(state["weights"][name], np.float32, *shape).astype(np.float64)
            for name, shape in network.used_shapes(count).items()
        }
        return predictor


def _weights(network: Architecture, parameters: Array, activities: int) -> Weights:
    weights = network.unflatten(np, parameters.astype(np.float64))
    shapes = network.used_shapes(activities).items()
    return {name: weights[name][tuple(map(slice, shape))].copy() for name, shape in shapes}


def _within_limits(
    log: EventLog, validation: Ints | None, seed: int
) -> tuple[EventLog, Split, list[str]]:
    """The log to learn from, its training and validation cases, and what was left out."""
    log, notes = cut_cases(log, MAX_LENGTH)
    rng = np.random.default_rng(seed)
    if validation is None:
        split = validation_split(log, seed=seed)
        held_out = _sample(log, split.test, MAX_VALIDATION_EVENTS, rng)
        others = np.union1d(split.train, np.setdiff1d(split.test, held_out))
    else:
        held_out, others = validation, np.setdiff1d(np.arange(len(log)), validation)
    learned = _sample(log, others, MAX_TRAINING_EVENTS, rng)
    if len(learned) < len(others):
        notes.append(f"a sample of {len(learned) + len(held_out):,} of {len(log):,} cases")
    return log, Split(learned, held_out), notes


def _sample(log: EventLog, cases: Ints, limit: int, rng: np.random.Generator) -> Ints:
    """As many random cases as have at most `limit` events in their distinct variants."""
    cases = rng.permutation(cases)
    _, firsts = np.unique(log.variants.of_case[cases], return_index=True)
    added = np.zeros(len(cases), np.int64)
    added[firsts] = log.lengths[cases[firsts]]
    return np.sort(cases[np.cumsum(added) <= limit])
