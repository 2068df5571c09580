"""Weighing the members' scores on validation rows, which also calibrates their probabilities."""

from collections.abc import Sequence

import numpy as np

from casecast.predictors.boosted.encoder import Examples
from casecast.support.arrays import Bools, Floats

FIRMNESS = 30.0  # of the belief in the usual weights, as the precision of a Gaussian prior
STEPS = 8


def blend_weights(
    examples: Examples, rows: Bools, members: Floats, usual: Sequence[float]
) -> Floats:
    """A weight per member and then a constant, by Newton's method on the rows' likelihood.

    `members` has a row of pair scores each.
    """
    sizes = np.diff(examples.offsets)
    pairs = np.repeat(rows, sizes)
    row = np.repeat(np.arange(rows.sum()), sizes[rows])
    scores = np.vstack((members[:, pairs], np.ones(len(row))))
    happened, rest = examples.happened[pairs], examples.rest[rows]
    believed = np.append(usual, 0.0)
    weights = believed.copy()
    for _ in range(STEPS):
        # Unlike a matrix product, einsum gives the same bits with any number of threads.
        odds = np.exp(np.einsum("m,mp->p", weights, scores))
        chance = odds / (np.bincount(row, odds, len(rest)) + rest)[row]
        means = np.array([np.bincount(row, chance * each, len(rest)) for each in scores])
        slope = np.einsum("mp,p->m", scores, chance - happened)
        curvature = np.einsum("mp,np->mn", scores * chance, scores)
        curvature -= np.einsum("mr,nr->mn", means, means)
        curvature += FIRMNESS * np.eye(len(weights))
        step = np.linalg.solve(curvature, slope + FIRMNESS * (weights - believed))
        weights -= step / max(1, 4 * np.abs(step).max())
    return weights
