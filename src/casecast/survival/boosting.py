"""Corrections to log odds, each kept only if it helps on held-out cases beyond chance."""

from typing import NamedTuple

import numpy as np

from casecast.features.bins import Binner, Bytes
from casecast.features.trees import Indices, Trees, add_scores
from casecast.predictors.boosted.growing import TreeSettings, grow, pack
from casecast.support.arrays import Bools, Float32Array, Floats, Ints, expit
from casecast.support.hashing import uniform
from casecast.support.jit import kernel
from casecast.survival.history import FOLDS, History, Snapshots

TREE = TreeSettings(leaves=16, learning_rate=0.2, l2=6.0, min_hessian=1.0, smoothing=50.0)
_FEATURES = 24  # per tree, besides those that every tree gets
_ROW_FRACTION = 0.6
_PATIENCE = 8
_MIN_GAIN = 1e-4  # of the loss
_SIGNIFICANT = 1.5  # standard errors
_RIDGE = 5
_NEWTON_STEPS = 6


class Examples(NamedTuple):
    binned: Bytes
    sizes: Ints  # bins per feature
    categorical: Bools
    came: Bools
    weight: Floats
    fold: Ints  # by the case
    fold_by_time: Ints  # a row whose folds differ is neither learned from nor judged in either
    group: Ints  # rows of one group do not count as independent evidence


def examples_of(
    history: History, marks: Snapshots, added: Float32Array, came: Bools, weight: Floats
) -> tuple[Binner, Examples]:
    """A binner for the `added` features, and rows with those after their prefixes' own."""
    binner = Binner.of(added, np.zeros(added.shape[1], np.bool_))
    binned = np.hstack((marks.binned[marks.prefix], binner.apply(added)))
    sizes = np.append(history.binner.sizes, binner.sizes)
    categorical = np.append(history.binner.categorical, binner.categorical)
    fold, case = history.folds[marks.prefix], history.first_row[marks.prefix]
    return binner, Examples(binned, sizes, categorical, came, weight, fold, fold, case)


def boost(
    examples: Examples,
    scores: Floats,
    always: Ints,
    others: Ints,
    rounds: int,
    seed: int,
    significant: float = _SIGNIFICANT,
) -> tuple[list[Trees], Floats]:
    """Trees per fold, grown without it, and the new scores, which are folds × rows.

    All folds stop at the round with the least held-out loss. There are no trees unless their gain
    passes `significant` standard errors, and the nearer it is to that, the more they are shrunk.
    """
    binned, sizes, categorical, came, weight, fold, fold_by_time, group = examples
    rng, own = np.random.default_rng(seed), scores.copy()
    rows, packed = np.empty(len(came), np.uint32), np.empty(len(came), np.int64)
    trees: list[list[Trees]] = [[] for _ in range(FOLDS)]
    held_out = fold * len(came) + np.arange(len(came))
    best, lowest, kept = scores, np.inf, 0
    for done in range(rounds):
        before, loss = own.copy(), 0.0
        for number in range(FOLDS):
            key = int(rng.integers(2**62))
            count, part = _gradients(examples, own[number], number, key, rows, packed)
            loss += part
            features = np.sort(np.append(always, rng.permutation(others)[:_FEATURES]))
            sample = rows[:count], packed[:count], features.astype(np.uint32)
            trees[number].append(grow(binned, *sample, sizes, categorical, TREE))
            add_scores(trees[number][-1], binned, own[number])
        if loss < lowest * (1 - _MIN_GAIN):
            best, lowest, kept = before, loss, done
        if done >= kept + _PATIENCE:
            break
    saved = _losses(scores.take(held_out), came) - _losses(best.take(held_out), came)
    gains = np.bincount(group, weight * (fold == fold_by_time) * saved, minlength=1)
    noise = significant**2 * ((gains - gains.mean()) ** 2).sum() + 1e-6
    shrinkage = round(1 - (noise / max(gains.sum(), 1e-6) ** 2) ** 2, 2)
    if shrinkage <= 0:
        return [], scores
    members = [Trees.joined(grown[:kept]) for grown in trees]
    scaled = [member._replace(value=member.value * np.float32(shrinkage)) for member in members]
    return scaled, scores + shrinkage * (best - scores)


def mean_score(members: list[Trees], binned: Bytes) -> Floats:
    scores = np.zeros(len(binned))
    for trees in members:
        add_scores(trees, binned, scores)
    return scores / max(len(members), 1)


def _losses(scores: Floats, came: Bools) -> Floats:
    return np.logaddexp(0, np.where(came, -scores, scores))


@kernel
def _gradients(
    examples: Examples, scores: Floats, held_out: int, key: int, rows: Indices, packed: Ints
) -> tuple[int, float]:
    """Sample rows to learn from. Gives their number, and the held-out rows' log loss."""
    came, weight, fold = examples.came, examples.weight, examples.fold
    count, loss = 0, 0.0
    for row in range(len(scores)):
        if (fold[row] == held_out) != (examples.fold_by_time[row] == held_out):
            continue
        if fold[row] == held_out:
            loss += weight[row] * np.log1p(np.exp(-scores[row] if came[row] else scores[row]))
        elif uniform(key, row) < _ROW_FRACTION:
            chance = 1 / (1 + np.exp(-scores[row]))
            rows[count] = row
            packed[count] = pack(
                weight[row] * (chance - came[row]), weight[row] * chance * (1 - chance)
            )
            count += 1
    return count, loss


def logistic_weights(terms: Floats, came: Bools, weight: Floats, prior: Floats) -> Floats:
    """A logistic regression on terms × rows, pulled towards the prior weights."""

    def loss(tried: Floats) -> float:
        return weight @ _losses(tried @ terms, came) + _RIDGE / 2 * ((tried - prior) ** 2).sum()

    weights = prior
    for _ in range(_NEWTON_STEPS):
        chances = expit(weights @ terms)
        gradient = terms @ (weight * (chances - came)) + _RIDGE * (weights - prior)
        hessian = terms * (weight * chances * (1 - chances)) @ terms.T + _RIDGE * np.eye(len(prior))
        step = np.linalg.solve(hessian, gradient)
        while np.abs(step).max() > 0.1 and loss(weights - step) > loss(weights):
            step /= 2
        weights = weights - step
    return weights.round(3)  # the last bits differ between CPUs
