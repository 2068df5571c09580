"""Randomised trees that group prefixes with similar futures.

scikit-learn grows them. They are kept as plain arrays, which NumPy alone can walk.
"""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from casecast.arrays import Bools, Floats, Ints, offsets_of
from casecast.prediction.features import OTHER, Singles
from casecast.prediction.protocol import State

Levels = NDArray[np.uint8]

LEVELS = 64  # per feature; the lowest stands for an unknown value
LEAF_ROWS = 5
FEATURE_SHARE = 0.5
_SHRINKAGE = 10  # rows that pull a category towards the average


@dataclass(frozen=True, eq=False)
class Scale:
    """Turns features into ranks, so that a random cut through them is a useful one."""

    categorical: Bools
    edges: Singles  # features × quantiles
    places: Singles  # categorical features × codes: where a category stands on a number line

    @classmethod
    def of(cls, matrix: Singles, categorical: Bools, target: Floats) -> Self:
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

    def levels(self, matrix: Singles) -> Levels:
        levels = np.empty(matrix.shape, np.uint8, order="F")
        for number, values in enumerate(_placed(matrix, self.categorical, self.places)):
            levels[:, number] = self.edges[number].searchsorted(values, "right") * ~np.isnan(values)
        return levels


def _codes(values: Singles) -> Ints:
    return np.nan_to_num(values, nan=OTHER + 1).astype(np.int16)


def _placed(matrix: Singles, categorical: Bools, places: Singles) -> Iterator[Singles]:
    place = iter(places)
    for values, is_category in zip(matrix.T, categorical, strict=True):
        yield next(place)[_codes(values)] if is_category else np.ascontiguousarray(values)


@dataclass(frozen=True, eq=False)
class Forest:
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

        trees = [
            ExtraTreeRegressor(
                min_samples_leaf=LEAF_ROWS, max_features=FEATURE_SHARE, random_state=state
            )
            .fit(levels[rows], targets[rows])
            .tree_
            for rows, state in zip(
                samples, np.random.SeedSequence(seed).generate_state(len(samples)), strict=True
            )
        ]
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
        roots = self.roots[trees]
        nodes = np.tile(roots, len(levels))
        for walkers, _, after in self._walk(levels, roots):
            nodes[walkers] = after
        return nodes.reshape(len(levels), len(roots)) - roots

    def contributions(self, levels: Levels, sums: Floats, counts: Floats) -> Floats:
        """Rows × features: how far the cuts on each feature moved the mean along a row's paths.

        `sums` and `counts` are per node, and filled at the leaves.
        """
        inner = np.flatnonzero(self.left != np.arange(len(self.left)))
        totals = np.stack((sums, counts))
        while not np.array_equal(
            below := totals[:, self.left[inner]] + totals[:, self.right[inner]], totals[:, inner]
        ):
            totals[:, inner] = below
        means = np.divide(totals[0], totals[1], out=np.full(len(sums), np.nan), where=totals[1] > 0)
        moved = np.zeros(levels.size)
        for walkers, before, after in self._walk(levels, self.roots):
            cells = walkers // len(self.roots) * levels.shape[1] + self.feature[before]
            np.add.at(moved, cells, np.nan_to_num(means[after] - means[before]))
        return moved.reshape(levels.shape) / len(self.roots)

    def _walk(self, levels: Levels, roots: Ints) -> Iterator[tuple[Ints, Ints, Ints]]:
        """Step by step: the walkers (row × trees + tree) that move, from which nodes, to which."""
        flat = levels.ravel("F")
        nodes, walkers = np.tile(roots, len(levels)), np.arange(len(levels) * len(roots))
        rows = walkers // len(roots)
        while len(moving := np.flatnonzero(self.left[nodes] != nodes)):
            nodes, walkers, rows = nodes[moving], walkers[moving], rows[moving]
            level = flat[self.feature[nodes] * np.int64(len(levels)) + rows]
            after = np.where(level <= self.threshold[nodes], self.left[nodes], self.right[nodes])
            yield walkers, nodes, after
            nodes = after

    @classmethod
    def from_state(cls, state: State) -> Self:
        forest = cls(**{field.name: state[field.name] for field in fields(cls)})
        nodes = np.arange(len(forest.feature))
        is_leaf = (forest.left == nodes) & (forest.right == nodes)
        if not np.all(is_leaf | ((forest.left > nodes) & (forest.right > nodes))):
            raise ValueError("a tree runs in a circle")
        return forest
