"""The training schedule: stop early on validation cases, then finish on all cases."""

import math
from typing import NamedTuple

import numpy as np

from casecast.eventlog.log import EventLog
from casecast.eventlog.splits import Split
from casecast.predictors.neural import compiled
from casecast.predictors.neural.compiled import Schedule, TrainState
from casecast.predictors.neural.network import Architecture, Array
from casecast.predictors.neural.packing import LANES, ROUND, WINDOW, Round, Sequences
from casecast.support.arrays import Ints

DROPOUT = 0.15
AVERAGING_RATE = 0.02  # of the moving average of the parameters, which is what forecasts
MIN_GAIN = 1e-4  # in squared error per forecast; less than this does not renew the patience
ROUNDING = 1e-5  # a smaller fraction of a single-precision sum of errors is no gain at all
PATIENCE = 200  # batches without a gain, or a third of those before it if that is more
MAX_BATCHES = 3200
FINISH = 0.6  # the length of the finish, as a fraction of the batches up to the best check


class Trained(NamedTuple):
    parameters: Array
    early: Array  # from before the validation cases were learned
    batches: int  # that went into the parameters
    converged: bool  # false when MAX_BATCHES ended the search


def train(network: Architecture, log: EventLog, validation: Split, seed: int) -> Trained:
    """Learn from the training cases until the validation cases' Brier score stops improving.

    Then go back to the best point and finish on all cases while the learning rate falls to zero,
    so that the validation cases teach too.
    """
    rng = np.random.default_rng(seed)
    outcomes = len(log.activities) + 1

    def cases(chosen: Ints) -> EventLog:
        return log.take(chosen).recode(log.activities)

    sequences = Sequences.of(cases(validation.train), spread=True)
    checks = Sequences.of(cases(validation.test), spread=False).once()
    # Small logs are checked more often: after about four passes.
    stride = min(max(4 * sequences.size // (WINDOW * LANES), 8), ROUND)

    start = network.initial_parameters(rng)
    blank = network.blank_memory(LANES)
    state = best = TrainState(start, start, compiled.OPTIMISER.init(start), blank)
    lowest = to_beat = np.inf
    done = best_at = gained_at = 0
    converged = False
    rounds = sequences.forever(stride, rng)
    while not converged and done < MAX_BATCHES:
        schedule = _schedule(network, done, np.ones(ROUND), rng)
        state = compiled.train_round(network, outcomes, state, next(rounds), schedule)
        done += stride
        error = _error(network, outcomes, state.average, checks)
        if error < lowest * (1 - ROUNDING):
            lowest, best, best_at = error, state, done
        if error < to_beat:
            to_beat, gained_at = error - MIN_GAIN, done
        converged = done - gained_at >= max(PATIENCE, gained_at / 3)

    finish = stride * math.ceil(FINISH * best_at / stride)
    state = best._replace(memory=blank)
    everything = cases(np.union1d(validation.train, validation.test))
    rounds = Sequences.of(everything, spread=True).forever(stride, rng)
    for step in range(0, finish, stride):
        schedule = _schedule(network, best_at + step, 1 - (step + np.arange(ROUND)) / finish, rng)
        state = compiled.train_round(network, outcomes, state, next(rounds), schedule)
    return Trained(np.asarray(state.average), np.asarray(best.average), best_at + finish, converged)


def _schedule(network: Architecture, done: int, decay: Array, rng: np.random.Generator) -> Schedule:
    def mask(dropout: float, *shape: int) -> Array:
        return (rng.random((ROUND, *shape), np.float32) >= dropout) / np.float32(1 - dropout)

    cell, layers, units, _ = network
    # The average starts short, so that it soon forgets the random first weights.
    averaging = np.maximum(AVERAGING_RATE, 5 / (5 + done + np.arange(ROUND)))
    return Schedule(
        learning_rate=(cell.learning_rate * decay).astype(np.float32),
        averaging_rate=averaging.astype(np.float32),
        output_mask=mask(DROPOUT, 1 + layers, LANES, units),
        recurrent_mask=mask(cell.recurrent_dropout, layers, units, 1),
    )


def _error(network: Architecture, outcomes: int, parameters: Array, rounds: list[Round]) -> float:
    """The mean squared error per forecast."""
    memory = network.blank_memory(LANES)
    total = weight = 0.0
    for data in rounds:
        error, memory = compiled.validate_round(network, outcomes, parameters, memory, data)
        total += float(error)
        weight += float(data.steps.weight.sum())
    return total / max(weight, 1.0)
