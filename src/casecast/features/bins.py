"""Features as bytes, which is how trees read them."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from casecast.features.prefix_features import OTHER
from casecast.support.arrays import Bools, Float32Array, Floats, Ints
from casecast.support.jit import kernel
from casecast.support.state import State, saved_array

Bytes = NDArray[np.uint8]

BINS = 256
NUMBER_BINS = 64  # and bin 0, for unknown numbers
CODES = OTHER + 2  # of categories; the last is for an unknown one
SAMPLE = 20_000
_PRIOR_WEIGHT = 10  # rows that pull a category's mean towards the average


class Binner(NamedTuple):
    """A number's bin is one more than the edges below it. A category's bin is looked up."""

    edges: Float32Array  # features × (NUMBER_BINS - 1), padded with infinity
    sizes: Ints  # bins per feature
    categorical: Bools
    categories: Bytes  # features × CODES

    @classmethod
    def of(cls, matrix: Float32Array, categorical: Bools, target: Floats | None = None) -> Self:
        """Numbers are cut at their quantiles. A category has its own bin, or that of its mean
        `target`, for learners that cut only between neighbouring bins.
        """
        edges = np.full((len(categorical), NUMBER_BINS - 1), np.inf, np.float32)
        sizes = np.ones(len(categorical), np.int64)
        # At random: every n-th row may be the same step of every case.
        sample = matrix[np.random.default_rng(0).permutation(len(matrix))[:SAMPLE]].T
        means = {}
        for feature, values in enumerate(sample):
            if categorical[feature] and target is not None:
                means[feature] = _target_means(matrix[:, feature], target)
                values = means[feature][_codes(values)]
            values = np.sort(values[~np.isnan(values)])
            if len(values) and categorical[feature] and target is None:
                sizes[feature] = min(values[-1] + 1, OTHER) + 2
            elif len(values):
                cuts = _quantile_edges(values)
                edges[feature, : len(cuts)], sizes[feature] = cuts, len(cuts) + 2
        categories = _own_bins(sizes)
        for feature, values in means.items():
            categories[feature] = edges[feature].searchsorted(values) + 1
        return cls(edges, sizes, categorical, categories)

    def apply(self, matrix: Float32Array, first: int = 0) -> Bytes:
        """Bin a matrix that holds the features from this one on."""
        return _apply(self, matrix, first)

    def to_state(self) -> State:
        """For a binner without a target."""
        return {"edges": self.edges, "sizes": self.sizes, "categorical": self.categorical}

    @classmethod
    def from_state(cls, state: State, categorical: Bools) -> Self:
        """`categorical` is what the features themselves say."""
        if not np.array_equal(state["categorical"], categorical):
            raise ValueError("the bins belong to other features")
        edges = saved_array(state["edges"], np.float32, len(categorical), NUMBER_BINS - 1)
        sizes = saved_array(state["sizes"], np.int64, len(categorical), within=range(1, BINS))
        return cls(edges, sizes, categorical, _own_bins(sizes))


def _quantile_edges(ordered: Float32Array) -> Float32Array:
    cuts = distinct = np.unique(ordered)
    if len(cuts) >= NUMBER_BINS:
        cuts = np.unique(ordered[np.arange(1, NUMBER_BINS) * len(ordered) // NUMBER_BINS])
    # Halfway to the next value, so that rounding moves no value into another bin.
    cuts = cuts[cuts < distinct[-1]]
    return cuts / 2 + distinct[distinct.searchsorted(cuts, "right")] / 2


def _own_bins(sizes: Ints) -> Bytes:
    """Bin 0 is for an unknown category, and the last bin for all that have none of their own."""
    return np.minimum(np.roll(np.arange(CODES), -1), sizes[:, None] - 1).astype(np.uint8)


def _codes(values: Float32Array) -> Ints:
    return np.nan_to_num(np.minimum(values, OTHER), nan=CODES - 1).astype(np.int16)


def _target_means(values: Float32Array, target: Floats) -> Float32Array:
    codes = _codes(values)
    weights = np.bincount(codes, minlength=CODES) + _PRIOR_WEIGHT
    return (np.bincount(codes, target - target.mean(), CODES) / weights).astype(np.float32)


@kernel
def _apply(binner: Binner, matrix: Float32Array, first: int) -> Bytes:
    edges, categories = binner.edges[first:], binner.categories[first:]
    categorical, binned = binner.categorical[first:], np.zeros(matrix.shape, np.uint8)
    for row in range(len(matrix)):
        for feature in range(matrix.shape[1]):
            value = matrix[row, feature]
            if categorical[feature]:
                code = CODES - 1 if np.isnan(value) else min(int(value), OTHER)
                binned[row, feature] = categories[feature, code]
            elif not np.isnan(value):
                below, step = 0, NUMBER_BINS // 2
                while step:
                    below += step * (edges[feature, below + step - 1] < value)
                    step //= 2
                binned[row, feature] = below + 1
    return binned
