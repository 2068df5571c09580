"""Weighing the members' scores on validation rows, which also calibrates their probabilities."""

from collections.abc import Sequence

import numpy as np

from casecast.predictors.boosted.encoder import Examples
from casecast.support.arrays import Bools, Floats

PRIOR_PRECISION = 30.0  # of a Gaussian prior on the weights
MAX_WEIGHT = 5.0  # keeps the search from overflowing
DECIMALS = 3  # the digits after these depend on where the search stops, and so on the CPU


def blend_weights(
    examples: Examples, rows: Bools, members: Floats, prior_mean: Sequence[float]
) -> Floats:
    """A weight per member and then a constant. `members` has a row of pair scores each."""
    from scipy.optimize import minimize  # slow to import, and forecasts do without

    sizes = np.diff(examples.offsets)
    pairs = np.repeat(rows, sizes)
    row = np.repeat(np.arange(rows.sum()), sizes[rows])
    scores = np.vstack((members[:, pairs], np.ones(len(row))))
    happened, rest = examples.happened[pairs], examples.rest[rows]
    start = np.append(prior_mean, 0.0)

    def loss(weights: Floats) -> tuple[float, Floats]:
        # Unlike a matrix product, einsum gives the same bits with any number of threads.
        logits = np.einsum("m,mp->p", weights, scores)
        odds, shift = np.exp(logits), weights - start
        totals = np.bincount(row, odds, len(rest)) + rest
        value = np.log(totals).sum() - logits[happened].sum() + PRIOR_PRECISION * shift @ shift / 2
        gradient = np.einsum("mp,p->m", scores, odds / totals[row] - happened)
        return value, gradient + PRIOR_PRECISION * shift

    bounds = [(-MAX_WEIGHT, MAX_WEIGHT)] * len(start)
    best = minimize(
        loss, start, method="L-BFGS-B", jac=True, bounds=bounds, options={"ftol": 1e-14}
    )
    return best.x.round(DECIMALS)
