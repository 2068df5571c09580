"""Kaplan-Meier's estimate, and three tests of a group against the rest.

They agree with `scipy.stats`, whose import alone would double the time of `casecast explore`.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from casecast.support.arrays import Bools, Floats, Ints, tied


class LifeTable(NamedTuple):
    """Per duration: the cases that lasted at least so long, and those that finished then."""

    durations: Floats
    at_risk: Ints
    ended: Ints

    @classmethod
    def of(cls, took: Floats, finished: Bools, durations: Floats | None = None) -> Self:
        """Tables can be compared if they have the same `durations`, which cover all their cases."""
        every, done = np.sort(took), np.sort(took[finished])
        durations = np.unique(done) if durations is None else durations
        ended = np.diff(done.searchsorted(durations, "right"), prepend=0)
        return cls(durations, len(took) - every.searchsorted(durations), ended)

    def without(self, part: Self) -> Self:
        return self._replace(at_risk=self.at_risk - part.at_risk, ended=self.ended - part.ended)

    def quantiles(self, fractions: Sequence[float]) -> list[float | None]:
        """Kaplan-Meier's. None if so many cases have not finished yet."""
        done = 1 - np.cumprod(1 - self.ended / np.maximum(self.at_risk, 1))
        places = tied(done).searchsorted(fractions).tolist()
        return [float(self.durations[n]) if n < len(done) else None for n in places]


def log_rank_z(own: LifeTable, whole: LifeTable) -> float:
    """Positive if these cases finish sooner than the rest of the whole."""
    part = own.at_risk / whole.at_risk
    ties = (whole.at_risk - whole.ended) / np.maximum(whole.at_risk - 1, 1)
    variance = np.sum(whole.ended * part * (1 - part) * ties)
    return float(np.sum(own.ended - whole.ended * part) / np.sqrt(variance)) if variance else 0.0


def rank_sum_z(own: Floats, count: int, variance: float) -> float:
    """For some ranks out of `count`, which have this variance."""
    surplus = own.sum() - len(own) * (count + 1) / 2
    return float(surplus / math.sqrt(len(own) * (count - len(own)) * variance / (count - 1)))


def p_of_z(z: float | None) -> float | None:
    """Two-sided."""
    return None if z is None else math.erfc(abs(z) / math.sqrt(2))


def fisher_test(found: int, size: int, total: int, cases: int) -> tuple[float, float]:
    """The z-score and exact two-sided p, if a group of `size` cases has `found` of `total` hits."""
    least, rate = max(0, size + total - cases), total / cases
    k = np.arange(least, min(size, total), dtype=np.float64)
    # The hypergeometric chances, from the ratio of each to the one before it.
    ratios = (total - k) * (size - k) / ((k + 1) * (cases - total - size + k + 1))
    logs = np.append(0, np.log(ratios).cumsum())
    chances = np.exp(logs - logs.max())
    tail = min(chances[: found - least + 1].sum(), chances[found - least :].sum()) / chances.sum()
    variance = size * rate * (1 - rate) * (cases - size) / (cases - 1)
    return (found - size * rate) / math.sqrt(variance), min(2 * float(tail), 1.0)
