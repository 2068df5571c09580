"""Features as bytes. Bin 0 is for unknown values."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from casecast.features.prefix_features import OTHER
from casecast.support.arrays import Bools, Float32Array, Ints
from casecast.support.jit import kernel

Bytes = NDArray[np.uint8]

NUMBER_BINS = 64
SAMPLE = 20_000


class Bins(NamedTuple):
    edges: Float32Array  # features × (NUMBER_BINS - 1), padded with infinity
    sizes: Ints  # bins per feature
    categorical: Bools

    @classmethod
    def of(cls, matrix: Float32Array, categorical: Bools) -> Self:
        """A bin per category; numbers are cut at their quantiles."""
        edges = np.full((len(categorical), NUMBER_BINS - 1), np.inf, np.float32)
        sizes = np.ones(len(categorical), np.int64)
        sample = np.sort(matrix[:: len(matrix) // SAMPLE + 1].T, axis=1)
        for feature, values in enumerate(sample):
            values = values[~np.isnan(values)]
            if not len(values):
                continue
            if categorical[feature]:
                sizes[feature] = min(values[-1] + 1, OTHER) + 2
                continue
            cuts = distinct = np.unique(values)
            if len(cuts) >= NUMBER_BINS:
                cuts = np.unique(values[np.arange(1, NUMBER_BINS) * len(values) // NUMBER_BINS])
            # Halfway to the next value, so that rounding moves no value into another bin.
            cuts = cuts[cuts < distinct[-1]]
            above = distinct[distinct.searchsorted(cuts, "right")]
            edges[feature, : len(cuts)] = cuts / 2 + above / 2
            sizes[feature] = len(cuts) + 2
        return cls(edges, sizes, categorical)

    def followed_by(self, other: Self) -> Self:
        parts: list[Any] = [np.concatenate(both) for both in zip(self, other, strict=True)]
        return type(self)(*parts)

    def apply(self, matrix: Float32Array, first: int) -> Bytes:
        """Bin a matrix that holds the features from this one on."""
        return _apply(matrix, self.edges[first:], self.sizes[first:], self.categorical[first:])


@kernel
def _apply(matrix: Float32Array, edges: Float32Array, sizes: Ints, categorical: Bools) -> Bytes:
    binned = np.zeros(matrix.shape, np.uint8)
    for row in range(len(matrix)):
        for feature in range(matrix.shape[1]):
            value = matrix[row, feature]
            if np.isnan(value):
                continue
            if categorical[feature]:
                binned[row, feature] = min(value + 1, sizes[feature] - 1)
                continue
            below, step = 0, NUMBER_BINS // 2
            while step:
                below += step * (edges[feature, below + step - 1] < value)
                step //= 2
            binned[row, feature] = below + 1
    return binned
