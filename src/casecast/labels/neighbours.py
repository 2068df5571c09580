"""What a log's order of events says about whether two activities are one step."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from casecast.arrays import Ints
from casecast.log import EventLog

_USUALLY = 0.9
_FEWEST_CASES = 3


class Neighbours:
    """`kinds` numbers the activities; those that may be one step count as the same neighbour."""

    def __init__(self, log: EventLog, kinds: Sequence[int]) -> None:
        self._cases = np.repeat(np.arange(len(log)), log.lengths)
        self._order = np.argsort(log.codes, kind="stable")
        self.counts = np.bincount(log.codes, minlength=len(log.activities))
        self._ends = np.cumsum(self.counts)
        # A -1 stands between cases, and before and after all.
        self._padded = np.insert(np.asarray(kinds, np.int32)[log.codes], log.offsets, -1)

    def likeness(self, first: Sequence[int], second: Sequence[int]) -> float:
        """From 0 to 1: the Bhattacharyya coefficient of what precedes them, or of what follows,
        whichever is lower."""
        overlaps = []
        for step in (-1, 1):
            one, other = self._beside(first, step), self._beside(second, step)
            shared = sum((count * other[kind]) ** 0.5 for kind, count in one.items())
            overlaps.append(shared / max(one.total() * other.total(), 1) ** 0.5)
        return min(overlaps)

    def are_stages(self, first: Sequence[int], second: Sequence[int]) -> bool:
        """Whether cases go through one and then the other: "Send offer", then "Offer sent"."""
        (cases, starts), (other_cases, other_starts) = self._starts(first), self._starts(second)
        _, mine, theirs = np.intersect1d(cases, other_cases, True, return_indices=True)
        earlier = int((starts[mine] < other_starts[theirs]).sum())
        ordered = max(earlier, len(mine) - earlier)
        fewer, more = sorted((len(cases), len(other_cases)))
        return ordered >= max(_FEWEST_CASES, _USUALLY * fewer) and (
            2 * ordered >= more or self.likeness(first, second) < 1 - _USUALLY
        )

    def _events(self, activities: Sequence[int]) -> Ints:
        parts = [self._order[self._ends[a] - self.counts[a] : self._ends[a]] for a in activities]
        return np.sort(np.concatenate(parts))

    def _beside(self, activities: Sequence[int], step: int) -> Counter[int]:
        events = self._events(activities)
        return Counter(self._padded[events + self._cases[events] + 1 + step].tolist())

    def _starts(self, activities: Sequence[int]) -> tuple[Ints, Ints]:
        """The cases with one of the activities, and its first event in each."""
        events = self._events(activities)
        cases, first = np.unique(self._cases[events], return_index=True)
        return cases, events[first]
