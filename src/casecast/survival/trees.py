"""Randomised trees that group prefixes with similar futures.

scikit-learn grows them. They are kept as plain arrays, so a saved model needs no scikit-learn.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from casecast.features.prefix_features import OTHER
from casecast.support.arrays import Bools, Float32Array, Floats, Ints, offsets_of
from casecast.support.jit import inlined, kernel
from casecast.support.state import State
from casecast.support.workers import Threads, in_order

Levels = NDArray[np.uint8]

LEVELS = 64  # per feature; the lowest stands for an unknown value
LEAF_ROWS = 5
FEATURE_SHARE = 0.5
_SHRINKAGE = 10  # rows that pull a category towards the average


@dataclass(frozen=True, eq=False)
class Scale:
    """Turns features into ranks, so that a random cut through them is a useful one."""

    categorical: Bools
    edges: Float32Array  # features × quantiles
    places: Float32Array  # categorical features × codes: where a category stands on a number line

    @classmethod
    def of(cls, matrix: Float32Array, categorical: Bools, target: Floats) -> Self:
        """Categories are lined up by their mean target."""
        places = np.zeros((categorical.sum(), OTHER + 2), np.float32)
        for place, codes in zip(places, _codes(matrix[:, categorical]).T, strict=True):
            sums = np.bincount(codes, target - target.mean(), len(place))
            place[:] = sums / (np.bincount(codes, minlength=len(place)) + _SHRINKAGE)
        edges = np.full((matrix.shape[1], LEVELS - 1), np.inf, np.float32)
        for edge, values in zip(edges, _placed(matrix, categorical, places), strict=True):
            values = np.sort(values[~np.isnan(values)])
            distinct = np.unique(values)
            if len(distinct) > len(edge):
                distinct = np.unique(values[np.arange(len(edge)) * len(values) // len(edge)])
            edge[: len(distinct)] = distinct
            edge[0] = -np.inf
        return cls(categorical, edges, places)

    def levels(self, matrix: Float32Array) -> Levels:
        levels = np.empty(matrix.shape, np.uint8, order="F")
        for number, values in enumerate(_placed(matrix, self.categorical, self.places)):
            levels[:, number] = self.edges[number].searchsorted(values, "right") * ~np.isnan(values)
        return np.ascontiguousarray(levels)


def _codes(values: Float32Array) -> Ints:
    return np.nan_to_num(values, nan=OTHER + 1).astype(np.int16)


def _placed(
    matrix: Float32Array, categorical: Bools, places: Float32Array
) -> Iterator[Float32Array]:
    place = iter(places)
    for values, is_category in zip(matrix.T, categorical, strict=True):
        yield next(place)[_codes(values)] if is_category else np.ascontiguousarray(values)


class Forest(NamedTuple):
    """The nodes of all trees in a row. A leaf is its own left and right child."""

    roots: Ints
    feature: Ints
    threshold: Levels  # up to this level, go left
    left: Ints
    right: Ints

    @classmethod
    def grow(cls, levels: Levels, targets: Floats, samples: list[Ints], seed: int) -> Self:
        """A tree per sample of rows."""
        from sklearn.tree import ExtraTreeRegressor

        def grown(rows: Ints, state: int) -> Any:
            tree = ExtraTreeRegressor(
                min_samples_leaf=LEAF_ROWS, max_features=FEATURE_SHARE, random_state=state
            )
            return tree.fit(np.asfortranarray(levels[rows], np.float32), targets[rows]).tree_

        states = np.random.SeedSequence(seed).generate_state(len(samples))
        trees = in_order(Threads(), grown, list(zip(samples, states, strict=True)))
        sizes = [tree.node_count for tree in trees]
        roots = offsets_of(sizes)[:-1]

        def joined(name: str) -> NDArray[Any]:
            return np.concatenate([getattr(tree, name) for tree in trees])

        is_leaf = joined("children_left") < 0
        left, right = (
            np.where(is_leaf, np.arange(len(is_leaf)), joined(side) + np.repeat(roots, sizes))
            for side in ("children_left", "children_right")
        )
        return cls(
            roots,
            (joined("feature") * ~is_leaf).astype(np.int16),
            (joined("threshold") * ~is_leaf).astype(np.uint8),
            left.astype(np.int32),
            right.astype(np.int32),
        )

    def leaves(self, levels: Levels, trees: slice = slice(None)) -> Ints:
        """Rows × trees: each row's leaf, numbered within its tree."""
        return _leaves(self, self.roots[trees], levels)

    def means(self, leaves: Ints, values: Floats) -> Floats:
        """Per node, the mean of the values that lie in the leaves below it, or NaN."""
        return _means(self, leaves, values)

    def contributions(self, levels: Levels, means: Floats) -> Floats:
        """Rows × features: how far the cuts on each feature moved the mean along a row's paths."""
        return _contributions(self, levels, means)

    @classmethod
    def from_state(cls, state: State, features: int) -> Self:
        """Kernels check no index, so whatever could lead one astray is refused here."""
        forest = cls(**state)
        nodes = np.arange(len(forest.threshold))
        is_leaf = (forest.left == nodes) & (forest.right == nodes)
        if not np.all(is_leaf | ((forest.left > nodes) & (forest.right > nodes))):
            raise ValueError("a tree runs in a circle")
        links = np.concatenate((forest.roots, forest.left, forest.right))
        known = (forest.feature >= 0) & (forest.feature < features)
        if links.min() < 0 or links.max() >= len(nodes) or not known[nodes].all():
            raise ValueError("a tree points outside the forest")
        return forest


@inlined
def _child(forest: Forest, node: int, levels: Levels, row: int) -> int:
    goes_left = levels[row, forest.feature[node]] <= forest.threshold[node]
    return forest.left[node] if goes_left else forest.right[node]


@kernel
def _leaves(forest: Forest, roots: Ints, levels: Levels) -> Ints:
    leaves = np.empty((len(levels), len(roots)), np.int64)
    for tree in range(len(roots)):
        for row in range(len(levels)):
            node = roots[tree]
            while forest.left[node] != node:
                node = _child(forest, node, levels, row)
            leaves[row, tree] = node - roots[tree]
    return leaves


@kernel
def _means(forest: Forest, leaves: Ints, values: Floats) -> Floats:
    sums, counts = np.zeros(len(forest.left)), np.zeros(len(forest.left))
    for number in range(len(leaves)):
        sums[leaves[number]] += values[number]
        counts[leaves[number]] += 1
    for node in range(len(sums) - 1, -1, -1):  # children come after their parent
        left, right = forest.left[node], forest.right[node]
        if left != node:
            sums[node], counts[node] = sums[left] + sums[right], counts[left] + counts[right]
    return sums / counts


@kernel
def _contributions(forest: Forest, levels: Levels, means: Floats) -> Floats:
    moved = np.zeros(levels.shape)
    for root in forest.roots:
        for row in range(len(levels)):
            node = root
            while forest.left[node] != node:
                child = _child(forest, node, levels, row)
                if not np.isnan(means[child]):
                    moved[row, forest.feature[node]] += means[child] - means[node]
                node = child
    return moved / len(forest.roots)
