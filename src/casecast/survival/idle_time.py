"""How a case's idle time changes what comes next."""

import numpy as np

from casecast.eventlog.censoring import ENDS
from casecast.support.arrays import Bools, Floats, Ints, ranges
from casecast.survival.suffixes import STALLS, Suffixes

_MIN_AT_RISK = 5  # an idle time longer than all but this many waits is judged by them
_FAR_LONGER = 2  # times the longest wait; past that, training says nothing of when a case ends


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
        # Per last activity. The two places after the known ones are for an unseen one and none.
        self._moved, self._ended, self._stalled = (
            np.bincount(suffixes.last_activity[kind] % (activities + 2), minlength=activities + 2)
            for kind in (moved, suffixes.steps == ENDS, suffixes.steps == STALLS)
        )
        self._longest = np.zeros(activities + 2, np.int64)
        np.maximum.at(self._longest, last, suffixes.waits[moved])
        self._longest[self._moved == 0] = self._longest.max()

    def always_ends(self, last: Ints) -> Bools:
        """Whether an activity ended every case in training that it came in."""
        last = np.minimum(last, self._activities)
        return (self._ended[last] > 0) & (self._moved[last] + self._stalled[last] == 0)

    def ended(self, last: Ints, idle: Ints) -> Floats:
        """The chance that a case has ended, if nothing says that it is running."""
        base = (last := np.minimum(last, self._activities)).astype(np.int64) * self._size
        rank = self._lengths.searchsorted(idle, "right") * (idle > 0)
        start, stop = self._by_last.searchsorted((base + rank, base + self._size))
        return self._ended[last] / np.maximum(self._ended[last] + stop - start, 1)

    def out_of_range(self, last: Ints, idle: Ints, running: Bools) -> Bools:
        """Idle far longer than any wait after the last activity, and not like a case that ended."""
        last = np.minimum(last, self._activities)
        ends = self.always_ends(last) | (~running & (self._ended[last] > 0))
        return (idle > _FAR_LONGER * self._longest[last]) & (self._stalled[last] == 0) & ~ends

    def given_running(self, chances: Floats, last: Ints, running: Bools) -> Floats:
        """Where some cases end and others go on, one that is known to be open is going on."""
        last, total = np.minimum(last, self._activities), chances[:, :-1].sum(axis=1)
        rows = running & (self._ended[last] > 0) & (self._moved[last] > 0) & (total > 0)
        chances = chances.copy()
        chances[rows, :-1] /= total[rows, None]
        chances[rows, -1] = 0
        return chances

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
