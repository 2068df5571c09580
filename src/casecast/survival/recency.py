"""How fast to forget: the half-life of old cases that would have forecast the latest weeks best."""

from typing import NamedTuple

import numpy as np

from casecast.support.arrays import Floats, Ints, tied
from casecast.survival.periods import Periods

_SLICES = 128  # of the log's span
_HALF_LIVES = (1, 1 / 2, 1 / 4, 1 / 8, 1 / 16, 1 / 32, 1 / 64, 1 / 128)  # in spans
_JUDGED = 1 / 12  # the half-life of a forecast's weight in the choice
_OLD = 0.05  # all of the past keeps about this weight, for what has not been seen lately
_SIGNIFICANT = 3  # standard errors, over cases, by which forgetting must gain
_MARGIN = 0.005  # a longer half-life wins if its loss is no more above the best
_GIVEN_UP = 0.1  # or if it gives up no more of the gain: just after a change, the shortest wins


class Recency(NamedTuple):
    present: float
    span: float
    half_life: float = _HALF_LIVES[0]

    def weights(self, times: Floats | Ints) -> Floats:
        distance = np.abs(self.present - times) / self.span
        return np.exp2(-distance / self.half_life) + _OLD * self.half_life

    def validated(
        self, rows: Periods, cells: Ints, prior: Floats, case: Ints, asked: Floats, known: Floats
    ) -> "Recency":
        """Each row is forecast by its cell's rate among the rows known when it was asked."""
        came, weight = rows.came, rows.weight
        cells = np.unique(cells, return_inverse=True)[1]
        size = int(cells.max(initial=0)) + 1
        slices = [
            np.clip(((times - self.present) / self.span + 1) * _SLICES, 0, _SLICES + 1).astype(int)
            for times in (asked, known)
        ]
        sums = np.stack(
            [
                np.bincount((slices[1] + 1) * size + cells, each, (_SLICES + 3) * size)
                for each in (weight * came, weight)
            ]
        ).reshape(2, -1, size)
        judged = np.flatnonzero((slices[0] >= _SLICES / 2) & (slices[1] <= _SLICES))
        at, cell, prior, came = slices[0][judged], cells[judged], prior[judged], came[judged]
        weight = weight[judged] * np.exp2((slices[1][judged] / _SLICES - 1) / _JUDGED)
        ever, losses = sums.cumsum(axis=1), []
        for half_life in _HALF_LIVES:
            faded = sums.astype(np.float64)
            for number in range(1, _SLICES + 1):
                faded[:, number] += faded[:, number - 1] * 2 ** (-1 / (half_life * _SLICES))
            faded += _OLD * half_life * ever
            # With equal weight in all, or a short half-life could win by leaning on the prior.
            scale = ever[1].sum(axis=1) / (faded[1].sum(axis=1) + 1e-12)
            hits, total = faded[:, at, cell] * scale[at]
            chances = (hits + 1) / (total + 1 / prior.clip(max=0.99))
            loss = -weight * np.log(np.where(came, chances, 1 - chances))
            losses.append(np.bincount(case[judged], loss))
        gains = losses[0] - np.array(losses)
        is_real = tied(gains.sum(axis=1) - _SIGNIFICANT * np.sqrt((gains**2).sum(axis=1))) >= 0
        totals = np.where(is_real, np.sum(losses, axis=1), np.inf)
        margin = max(_MARGIN * totals.min(), _GIVEN_UP * (totals[0] - totals.min()))
        good = tied(totals - totals.min() - margin) <= 0
        return self._replace(half_life=_HALF_LIVES[int(good.argmax())])
