"""Boosting a softmax over each row's candidates, with early stopping on held-out cases."""

import numpy as np

from casecast.features.trees import Indices, Trees, add_scores
from casecast.predictors.boosted.encoder import CORE_FEATURES, Examples
from casecast.predictors.boosted.growing import TreeSettings, grow, pack
from casecast.predictors.boosted.pairs import MAX_CANDIDATES
from casecast.support.arrays import Bools, Floats, Ints
from casecast.support.hashing import uniform
from casecast.support.jit import kernel

TREE = TreeSettings(leaves=24, learning_rate=0.1, l2=10.0, min_hessian=2.0, smoothing=10.0)
# With much data, these learn as well in a third of the rounds.
LARGE_TREE = TREE._replace(leaves=48, learning_rate=0.15)
FEATURE_FRACTION = 0.35
PAIR_FRACTION = 0.7
SMALL_GRADIENT = 0.1  # pairs with a smaller gradient are sampled in proportion to it
MAX_ROUNDS = 600
PATIENCE = 30
MIN_GAIN = 1e-6  # in the summed squared error; less may be rounding


def boost(
    examples: Examples, held_out: Bools, seed: int, tree: TreeSettings, max_rounds: int
) -> tuple[Trees, Floats]:
    """Add trees until the held-out rows stop gaining. Also gives each pair's score."""
    rng = np.random.default_rng(seed)
    binned, binner = examples.binned, examples.binner
    always = np.arange(CORE_FEATURES)
    scores, best = examples.log_prior.copy(), examples.log_prior.copy()
    pairs, packed = np.empty(len(scores), np.uint32), np.empty(len(scores), np.int64)
    useful = np.setdiff1d(np.flatnonzero(binner.sizes > 1), always)
    trees: list[Trees] = []
    lowest, rounds = np.inf, 0
    while True:
        key = int(rng.integers(2**62))
        count, error = _gradients(examples, scores, held_out, key, pairs, packed)
        if error < lowest - MIN_GAIN:
            lowest, rounds, best[:] = error, len(trees), scores
        if len(trees) >= min(rounds + PATIENCE, max_rounds):
            return Trees.joined(trees[:rounds]), best
        some = rng.permutation(useful)[: round(FEATURE_FRACTION * len(useful))]
        features = np.sort(np.concatenate((always, some))).astype(np.uint32)
        sample = pairs[:count], packed[:count]
        trees.append(grow(binned, *sample, features, binner.sizes, binner.categorical, tree))
        add_scores(trees[-1], binned, scores)


@kernel
def _gradients(
    examples: Examples, scores: Floats, held_out: Bools, key: int, pairs: Indices, packed: Ints
) -> tuple[int, float]:
    """Sample pairs to learn from. Gives their number, and the held-out rows' squared error."""
    offsets, rest, happened = examples.offsets, examples.rest, examples.happened
    count, error = 0, 0.0
    odds = np.empty(MAX_CANDIDATES)
    for row in range(len(rest)):
        first, total = offsets[row], rest[row]
        for pair in range(first, offsets[row + 1]):
            odds[pair - first] = np.exp(scores[pair])
            total += odds[pair - first]
        for pair in range(first, offsets[row + 1]):
            probability = odds[pair - first] / total
            gradient = probability - happened[pair]
            if held_out[row]:
                error += gradient * gradient
                continue
            sampled = min(1.0, abs(gradient) / SMALL_GRADIENT)
            if uniform(key, pair) < PAIR_FRACTION * sampled:
                pairs[count] = pair
                packed[count] = pack(gradient / sampled, probability * (1 - probability) / sampled)
                count += 1
    return count, error
