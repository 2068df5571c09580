"""Finding the training prefixes that resemble a running case and stayed silent at least as long."""

import numpy as np
from numpy.typing import NDArray

from casecast.eventlog.censoring import ENDS
from casecast.support.arrays import Bools, Floats, Ints
from casecast.support.jit import kernel
from casecast.survival.suffixes import Suffixes

Leaves = NDArray[np.uint16]

ABSENT = np.iinfo(np.uint16).max  # the leaf of a row that a tree does not hold

_FEW = 3  # a leaf with this many neighbours has half a vote
_GOLDEN = 0.6180339887


class Neighbours:
    """The rows of some futures, by cell and then from the longest silent to the shortest.

    A cell is a tree's leaf, or all rows with one last activity, or all rows. So the rows of a
    cell that outlasted any given silence lie side by side.
    """

    def __init__(self, futures: Suffixes, leaves: Leaves, activities: int) -> None:
        """`leaves` has a row per tree and a column per row of `futures`."""
        self._size, self._activities = len(futures), activities
        # Ended rows come first, so that they can be skipped.
        self._order = np.lexsort((futures.steps != ENDS, -futures.silent)).astype(np.int32)
        self._shortness = -futures.silent[self._order]
        self._ended = int((futures.steps == ENDS).sum())
        self._width = max(int(leaves[leaves != ABSENT].max(initial=0)), activities + 1) + 2
        everyone = np.zeros(len(futures), np.int32)
        keys = []
        for number, cells in enumerate((*leaves, futures.last_activity + 1, everyone)):
            cells = cells[self._order]
            ranks = np.flatnonzero(cells != ABSENT)
            ranks = ranks[np.argsort(cells[ranks].astype(np.uint16), kind="stable")]
            keys.append((number * self._width + cells[ranks].astype(np.int64)) * self._size + ranks)
        self._keys = np.concatenate(keys)
        self._members = self._order[self._keys % self._size]
        self._trees = len(leaves)

    def outlasting(self, last: Ints, silence: Ints, running: Bools | bool) -> tuple[Ints, Ints]:
        """The span, for `rows_at`, of the rows with this last activity that were silent longer."""
        cells = self._trees * self._width + self._group(last)
        return self._spans(cells, silence, np.full(len(last), running))

    def rows_at(self, places: Ints) -> Ints:
        return self._members[places]

    def draw(
        self, leaves: Ints | None, last: Ints, silence: Ints, running: Bools, count: int
    ) -> Ints:
        """`count` rows per query, spread evenly over its cells and within each.

        Nothing is random, so a query's answer does not depend on the others. A silence of -1
        excludes nobody; `running` excludes ended rows. Without leaves, only the last activity
        counts. A query with no neighbour at all draws from every row.
        """
        cells = np.zeros((len(last), self._trees + 2), np.int64)
        cells[:, :-2] = self._width - 1 if leaves is None else np.minimum(leaves, self._width - 1)
        cells[:, -2] = self._group(last)
        cells += np.arange(self._trees + 2) * self._width
        starts, stops = self._spans(cells, silence[:, None], running[:, None])
        sizes = stops - starts
        sizes[:, -1] *= ~sizes[:, :-1].any(axis=1)
        alone = ~sizes.any(axis=1)
        starts[alone, -1], sizes[alone, -1] = len(self._keys) - self._size, self._size

        votes = np.cumsum(sizes / (sizes + _FEW), axis=1)
        shares = np.diff(np.rint(votes / votes[:, -1:] * count).astype(np.int64), prepend=0)
        stride = sizes / np.maximum(shares, 1)
        first = starts + stride * ((0.5 + np.arange(self._trees + 2) * _GOLDEN) % 1)
        return _pick(self._members, first, stride, shares, count)

    def _group(self, last: Ints) -> Ints:
        return np.minimum(last, self._activities).astype(np.int64) + 1

    def _spans(self, cells: Ints, silence: Ints, running: Bools) -> tuple[Ints, Ints]:
        first = running * self._ended
        stop = np.maximum(np.searchsorted(self._shortness, -silence), first)
        base = cells * self._size
        return self._keys.searchsorted(base + first), self._keys.searchsorted(base + stop)


@kernel
def _pick(members: Ints, first: Floats, stride: Floats, shares: Ints, count: int) -> Ints:
    rows = np.empty((len(shares), count), np.int32)
    for query in range(len(shares)):
        filled = 0
        for cell in range(shares.shape[1]):
            for step in range(shares[query, cell]):
                rows[query, filled] = members[int(first[query, cell] + stride[query, cell] * step)]
                filled += 1
    return rows
