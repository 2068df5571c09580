"""Scoring forecasts: one formula for every method, with intervals over cases."""

from typing import NamedTuple

import numpy as np

from casecast.arrays import Bools, Floats, Ints

PROBABILITY_FLOOR = 1e-6
RESAMPLES = 1_000
_MAX_UNITS = 5_000


class Errors(NamedTuple):
    """One entry per forecast."""

    squared: Floats  # summed over the outcomes
    log_loss: Floats  # in nats
    clipped: Bools  # the target's probability was below the floor
    correct: Floats  # outcomes that tie for the top share the credit
    confidence: Floats  # the top probability


def errors(probabilities: Floats, targets: Ints) -> Errors:
    """Score forecasts. A target of -1 is an activity that training never saw: probability 0.

    >>> errors(np.array([[0.75, 0.25], [1.0, 0.0]]), np.array([0, -1])).squared.tolist()
    [0.125, 2.0]
    """
    hit = np.where(targets >= 0, probabilities[np.arange(len(targets)), targets], 0.0)
    top = probabilities.max(axis=1)
    level = top - 1e-9
    return Errors(
        squared=np.einsum("ij,ij->i", probabilities, probabilities) - 2 * hit + 1,
        log_loss=-np.log(np.maximum(hit, PROBABILITY_FLOOR)),
        clipped=hit < PROBABILITY_FLOOR,
        correct=(hit >= level) / (probabilities >= level[:, None]).sum(axis=1),
        confidence=top,
    )


def bootstrap_interval(sums: Floats, counts: Floats, *, seed: int) -> tuple[float, float]:
    """The 95% interval of Σ sums / Σ counts, resampling whole cases.

    Many cases are first pooled at random into groups, which leaves the variance as it is.
    """
    random = np.random.default_rng(seed)
    sums, counts = sums[counts > 0], counts[counts > 0]
    if len(sums) > _MAX_UNITS:
        group = random.permutation(len(sums)) % _MAX_UNITS
        sums, counts = np.bincount(group, sums), np.bincount(group, counts)
    drawn = random.integers(len(sums), size=(RESAMPLES, len(sums)), dtype=np.int32)
    low, high = np.quantile(sums[drawn].sum(axis=1) / counts[drawn].sum(axis=1), [0.025, 0.975])
    return float(low), float(high)


def t_interval(values: Floats) -> tuple[float, float]:
    """Student's 95% interval of the mean of two or more values.

    >>> [round(bound, 3) for bound in t_interval(np.array([1.0, 2.0, 3.0]))]
    [-0.484, 4.484]
    """
    from scipy.special import stdtrit

    margin = stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values))
    return float(values.mean() - margin), float(values.mean() + margin)
