"""Finding the training prefixes that resemble a running case and were idle at least as long."""

import numpy as np
from numpy.typing import NDArray

from casecast.eventlog.censoring import ENDS
from casecast.support.arrays import Bools, Floats, Ints
from casecast.support.jit import kernel
from casecast.survival.suffixes import Suffixes

Leaves = NDArray[np.uint16]

ABSENT = np.iinfo(np.uint16).max  # the leaf of a row that a tree does not hold

_HALF_VOTE = 3  # a leaf with this many neighbours has half a vote
_GOLDEN = 0.6180339887


class Neighbours:
    """The rows of some suffixes, by cell and then from the longest idle time to the shortest.

    A cell is a tree's leaf, or all rows with one last activity, or all rows. So the rows of a
    cell that outlasted any given idle time lie side by side.
    """

    def __init__(self, suffixes: Suffixes, leaves: Leaves, activities: int) -> None:
        """`leaves` has a row per tree and a column per row of `suffixes`."""
        self._size, self._activities = len(suffixes), activities
        # Ended rows come first, so that they can be skipped.
        self._order = np.lexsort((suffixes.steps != ENDS, -suffixes.idle)).astype(np.int32)
        self._negated_idle = -suffixes.idle[self._order]
        self._ended = int((suffixes.steps == ENDS).sum())
        self._width = max(int(leaves[leaves != ABSENT].max(initial=0)), activities + 1) + 2
        everyone = np.zeros(len(suffixes), np.int32)
        keys = []
        for number, cells in enumerate((*leaves, suffixes.last_activity + 1, everyone)):
            cells = cells[self._order]
            ranks = np.flatnonzero(cells != ABSENT)
            ranks = ranks[np.argsort(cells[ranks].astype(np.uint16), kind="stable")]
            keys.append((number * self._width + cells[ranks].astype(np.int64)) * self._size + ranks)
        self._keys = np.concatenate(keys)
        self._members = self._order[self._keys % self._size]
        self._trees = len(leaves)

    def at_risk(self, last: Ints, idle: Ints, running: Bools | bool) -> tuple[Ints, Ints]:
        """The span, for `rows_at`, of the rows with this last activity that were idle longer."""
        cells = self._trees * self._width + self._group(last)
        return self._spans(cells, idle, np.full(len(last), running))

    def rows_at(self, places: Ints) -> Ints:
        return self._members[places]

    def draw(self, leaves: Ints | None, last: Ints, idle: Ints, running: Bools, count: int) -> Ints:
        """`count` rows per query, spread evenly over its cells and within each.

        Nothing is random, so a query's answer does not depend on the others. An idle time of -1
        excludes nobody; `running` excludes ended rows. Without leaves, only the last activity
        counts. A query with no neighbour at all draws from every row.
        """
        cells = np.zeros((len(last), self._trees + 2), np.int64)
        cells[:, :-2] = self._width - 1 if leaves is None else np.minimum(leaves, self._width - 1)
        cells[:, -2] = self._group(last)
        cells += np.arange(self._trees + 2) * self._width
        starts, stops = self._spans(cells, idle[:, None], running[:, None])
        sizes = stops - starts
        sizes[:, -1] *= ~sizes[:, :-1].any(axis=1)
        alone = ~sizes.any(axis=1)
        starts[alone, -1], sizes[alone, -1] = len(self._keys) - self._size, self._size

        votes = np.cumsum(sizes / (sizes + _HALF_VOTE), axis=1)
        quotas = np.diff(np.rint(votes / votes[:, -1:] * count).astype(np.int64), prepend=0)
        stride = sizes / np.maximum(quotas, 1)
        first = starts + stride * ((0.5 + np.arange(self._trees + 2) * _GOLDEN) % 1)
        return _pick(self._members, first, stride, quotas, count)

    def _group(self, last: Ints) -> Ints:
        return np.minimum(last, self._activities).astype(np.int64) + 1

    def _spans(self, cells: Ints, idle: Ints, running: Bools) -> tuple[Ints, Ints]:
        first = running * self._ended
        stop = np.maximum(np.searchsorted(self._negated_idle, -idle), first)
        base = cells * self._size
        return self._keys.searchsorted(base + first), self._keys.searchsorted(base + stop)


@kernel
def _pick(members: Ints, first: Floats, stride: Floats, quotas: Ints, count: int) -> Ints:
    rows = np.empty((len(quotas), count), np.int32)
    for query in range(len(quotas)):
        filled = 0
        for cell in range(quotas.shape[1]):
            for step in range(quotas[query, cell]):
                rows[query, filled] = members[int(first[query, cell] + stride[query, cell] * step)]
                filled += 1
    return rows
