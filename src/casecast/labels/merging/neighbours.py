"""What a log's order of events says about whether two activities are one step."""

from collections import Counter
from collections.abc import Sequence
from math import fsum, sqrt

import numpy as np

from casecast.eventlog.log import EventLog
from casecast.support.arrays import Ints

_MIN_SWITCH_RATE = 0.75
_MIN_SWITCHES = 3


class Neighbours:
    """`classes` numbers the activities; those that may be one step count as the same neighbour."""

    def __init__(self, log: EventLog, classes: Sequence[int]) -> None:
        self._cases = np.repeat(np.arange(len(log)), log.lengths)
        self._order = np.argsort(log.codes, kind="stable")
        self.counts = np.bincount(log.codes, minlength=len(log.activities))
        self._ends = np.cumsum(self.counts)
        # A -1 stands between cases, and before and after all.
        self._padded = np.insert(np.asarray(classes, np.int32)[log.codes], log.offsets, -1)

    def similarity(self, first: Sequence[int], second: Sequence[int]) -> float:
        """From 0 to 1: the Bhattacharyya coefficient of what precedes them, or of what follows,
        whichever is lower."""
        overlaps = []
        for step in (-1, 1):
            one, other = self._neighbour_counts(first, step), self._neighbour_counts(second, step)
            overlap = fsum(sqrt(count * other[neighbour]) for neighbour, count in one.items())
            overlaps.append(overlap / sqrt(max(one.total() * other.total(), 1)))
        return round(min(overlaps), 9)  # so that √12 / √75 reaches a threshold of 0.4

    def are_stages(self, first: Sequence[int], second: Sequence[int]) -> bool:
        """Whether cases go through both as steps of their own: "Send offer", then "Offer sent".

        If they were one step, a case with both would be repeating it, and at least half of all
        repeats would keep the name.
        """
        mine, theirs = self._events(first), self._events(second)
        events = np.union1d(mine, theirs)
        repeats = np.diff(self._cases[events]) == 0
        switches = int((repeats & np.diff(np.isin(events, mine))).sum())
        rarer = min(len(mine), len(theirs))
        return switches >= max(_MIN_SWITCHES, _MIN_SWITCH_RATE * int(repeats.sum()), rarer / 2)

    def _events(self, activities: Sequence[int]) -> Ints:
        parts = [self._order[self._ends[a] - self.counts[a] : self._ends[a]] for a in activities]
        return np.sort(np.concatenate(parts))

    def _neighbour_counts(self, activities: Sequence[int], step: int) -> Counter[int]:
        events = self._events(activities)
        return Counter(self._padded[events + self._cases[events] + 1 + step].tolist())
