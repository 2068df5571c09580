"""Scoring forecasts: one formula for every method, with intervals over cases."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from casecast.eventlog.sampling import deal_folds
from casecast.support.arrays import Bools, Floats, Ints, tied

PROBABILITY_FLOOR = 1e-6
RESAMPLES = 2_000
MAX_GROUPS = 500
_TIE = 1e-9  # probabilities this close to the top count as the top


class Errors(NamedTuple):
    """One entry per forecast."""

    squared: Floats  # summed over the outcomes
    log_loss: Floats  # in nats
    clipped: Bools  # the target's probability was below the floor
    correct: Floats  # outcomes that tie for the top split the credit
    confidence: Floats  # the top probability


def errors(probabilities: Floats, targets: Ints) -> Errors:
    """Score forecasts. A target of -1 is an activity that training never saw: probability 0.

    >>> errors(np.array([[0.75, 0.25], [1.0, 0.0]]), np.array([0, -1])).squared.tolist()
    [0.125, 2.0]
    """
    hit = np.where(targets >= 0, probabilities[np.arange(len(targets)), targets], 0.0)
    top = probabilities.max(axis=1)
    level = top - _TIE
    return Errors(
        squared=np.einsum("ij,ij->i", probabilities, probabilities) - 2 * hit + 1,
        log_loss=-np.log(np.maximum(hit, PROBABILITY_FLOOR)),
        clipped=hit < PROBABILITY_FLOOR,
        correct=(hit >= level) / (probabilities >= level[:, None]).sum(axis=1),
        confidence=tied(top),
    )


def case_groups(cases: int) -> Ints:
    """The unit in which each case is resampled: itself, or in a large log a fixed random group.

    Pooling independent cases at random leaves the variance of a total as it is.
    """
    return deal_folds(cases, MAX_GROUPS, seed=0)


def bootstrap_interval(sums: Floats, counts: Floats, *, seed: int) -> tuple[float, float]:
    """The 95% interval of the mean, over repeats, of Σ sums / Σ counts.

    Both are indexed by [repeat, unit]. A unit is drawn for all repeats at once, since they
    have the same cases.
    """
    tested = counts.any(axis=0)
    units = int(tested.sum())
    drawn = _resamples(units, seed)
    totals, sizes = drawn @ sums[:, tested].T, drawn @ counts[:, tested].T
    ratios = np.divide(totals, sizes, out=np.zeros_like(totals), where=sizes > 0)
    low, high = np.quantile(ratios.sum(axis=1) / (sizes > 0).sum(axis=1), [0.025, 0.975])
    return float(low), float(high)


@lru_cache(maxsize=1)  # all rows of a table use the same ones
def _resamples(units: int, seed: int) -> Floats:
    drawn = np.random.default_rng(seed).multinomial(units, np.full(units, 1 / units), RESAMPLES)
    return drawn.astype(np.float64)


def t_interval(values: Floats) -> tuple[float, float]:
    """Student's 95% interval of the mean of two or more values.

    >>> [round(bound, 3) for bound in t_interval(np.array([1.0, 2.0, 3.0]))]
    [-0.484, 4.484]
    """
    from scipy.special import stdtrit

    margin = stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values))
    return float(values.mean() - margin), float(values.mean() + margin)
