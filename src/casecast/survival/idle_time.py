"""How a case's idle time changes what comes next."""

import numpy as np

from casecast.support.arrays import Bools, Floats, Ints, ranges
from casecast.survival.suffixes import Suffixes

_MIN_AT_RISK = 5  # an idle time longer than all but this many waits is judged by them


class Waits:
    """How long cases waited between each two activities."""

    def __init__(self, suffixes: Suffixes, activities: int) -> None:
        moved = suffixes.steps >= 0
        self._activities = activities
        self._lengths, ranks = np.unique(suffixes.waits[moved], return_inverse=True)
        self._size = len(self._lengths) + 1
        last = suffixes.last_activity[moved].astype(np.int64)
        pairs = last * activities + suffixes.steps[moved]
        self._by_last = np.sort(last * self._size + ranks)
        self._by_pair = np.sort(pairs * self._size + ranks)
        self._pairs, self._counts = np.unique(pairs, return_counts=True)

    def given_idle_time(self, chances: Floats, last: Ints, idle: Ints, running: Bools) -> Floats:
        """Bayes' rule: weigh each next activity by the chance of so long a wait before it.

        Idle time speaks for END, unless the case is known to be running: then END keeps its chance.
        """
        last = last.astype(np.int64)
        start, stop = (self._by_last.searchsorted((last + n) * self._size) for n in (0, 1))
        rows = np.flatnonzero((idle > 0) & (stop > start))
        last, start, stop = last[rows], start[rows], stop[rows]
        rank = self._lengths.searchsorted(idle[rows], "right")
        longer = (stop - self._by_last.searchsorted(last * self._size + rank) + 0.5) / (
            stop - start + 0.5
        )
        rank = np.minimum(rank, self._by_last[np.maximum(stop - _MIN_AT_RISK, start)] % self._size)
        usual = (stop - self._by_last.searchsorted(last * self._size + rank)) / (stop - start)

        first, end = (self._pairs.searchsorted((last + n) * self._activities) for n in (0, 1))
        pair, row = ranges(first, end - first), np.repeat(np.arange(len(rows)), end - first)
        base = self._pairs[pair] * self._size
        waited = self._by_pair.searchsorted(base + self._size)
        waited -= self._by_pair.searchsorted(base + rank[row])
        # Relative to all waits after the last activity, and shrunk to them by one made-up case.
        relative = (waited / usual[row] + 1) / (self._counts[pair] + 1)
        weighed = chances[rows]
        weighed[row, self._pairs[pair] % self._activities] *= relative
        total = weighed[:, :-1].sum(axis=1)
        np.divide(1 - weighed[:, -1], total, out=longer, where=running[rows] & (total > 0))
        weighed[:, :-1] *= longer[:, None]
        result = chances.copy()
        result[rows] = weighed / weighed.sum(axis=1, keepdims=True)
        return result
