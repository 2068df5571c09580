"""Weighing the members' scores on validation rows, which also calibrates their probabilities."""

import numpy as np

from casecast.arrays import Bools, Floats
from casecast.prediction.boosted.evidence import Examples

# Of the prior, the trees, the networks and a constant, where there is nothing to go by.
USUAL_WEIGHTS = np.array([0.0, 0.5, 0.5, 0.0])
FIRMNESS = 30.0  # of that belief, as the precision of a Gaussian prior
STEPS = 8


def blend_weights(examples: Examples, rows: Bools, members: Floats) -> Floats:
    """Newton's method on the rows' likelihood. `members` has a row of pair scores per weight."""
    sizes = np.diff(examples.offsets)
    pairs = np.repeat(rows, sizes)
    row = np.repeat(np.arange(rows.sum()), sizes[rows])
    scores, happened, rest = members[:, pairs], examples.happened[pairs], examples.rest[rows]
    weights = USUAL_WEIGHTS.copy()
    for _ in range(STEPS):
        # Unlike a matrix product, einsum gives the same bits with any number of threads.
        odds = np.exp(np.einsum("m,mp->p", weights, scores))
        chance = odds / (np.bincount(row, odds, len(rest)) + rest)[row]
        means = np.array([np.bincount(row, chance * each, len(rest)) for each in scores])
        slope = np.einsum("mp,p->m", scores, chance - happened)
        curvature = np.einsum("mp,np->mn", scores * chance, scores)
        curvature -= np.einsum("mr,nr->mn", means, means)
        curvature += FIRMNESS * np.eye(len(weights))
        step = np.linalg.solve(curvature, slope + FIRMNESS * (weights - USUAL_WEIGHTS))
        weights -= step / max(1, 4 * np.abs(step).max())
    return weights
