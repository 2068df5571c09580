"""How often each outcome followed each context: the counts behind the Markov and context models.

A model numbers its own contexts. Outcomes are activity codes, then END.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from casecast.support.arrays import Floats, Ints, offsets_of, ranges

POSITIVE = range(1, 2**31)


class ContextCounts(NamedTuple):
    """A sparse matrix of contexts × outcomes.

    >>> part = count_outcomes(np.array([1, 0, 1]), np.array([2, 0, 2]), size=2, width=3)
    >>> ContextCounts.of([part]).dense(np.array([0, 1]), width=3).tolist()
    [[1.0, 0.0, 0.0], [0.0, 0.0, 2.0]]
    """

    offsets: Ints  # context c owns the entries from offsets[c] to offsets[c + 1]
    outcomes: Ints  # per entry, ascending within a context
    counts: Ints  # per entry
    totals: Ints  # per context, the sum of its counts
    squares: Ints  # and of their squares

    @classmethod
    def of(cls, parts: Sequence[tuple[Ints, Ints, Ints]]) -> Self:
        """Join results of `count_outcomes`, numbering their contexts one after the other."""
        columns = zip(*parts, strict=True)
        sizes, outcomes, counts = (np.concatenate(each, dtype=np.int32) for each in columns)
        offsets = offsets_of(sizes)
        totals = np.diff(offsets_of(counts)[offsets])
        squares = np.diff(offsets_of(counts.astype(np.int64) ** 2)[offsets])
        return cls(offsets, outcomes, counts, totals, squares)

    def dense(self, contexts: Ints, width: int) -> Floats:
        """A row of counts per context."""
        starts = self.offsets[contexts]
        sizes = self.offsets[contexts + 1] - starts
        entry = ranges(starts, sizes)
        dense = np.zeros((len(contexts), width))
        dense[np.repeat(np.arange(len(contexts)), sizes), self.outcomes[entry]] = self.counts[entry]
        return dense


def count_outcomes(
    contexts: Ints, outcomes: Ints, size: int, width: int, weights: Ints | None = None
) -> tuple[Ints, Ints, Ints]:
    """The number of entries of each of `size` contexts, and the entries' outcomes and counts."""
    cells = size * width
    keys = contexts * np.int64(width) + outcomes
    if weights is None:
        narrow = keys.astype(np.int32) if cells < 2**31 else keys  # sorts twice as fast
        entries, counts = np.unique(narrow, return_counts=True)
    else:
        entries, entry = rank(keys, cells)
        counts = np.bincount(entry, weights).astype(np.int32)
    contexts = entries // width
    return np.bincount(contexts, minlength=size), entries - contexts * width, counts


def rank(keys: Ints, bound: int) -> tuple[Ints, Ints]:
    """The sorted distinct keys and each key's index among them; keys are below `bound`."""
    if bound > 4 * len(keys):
        return np.unique(keys, return_inverse=True)
    # Several times quicker than sorting.
    occurs = np.zeros(bound, np.bool_)
    occurs[keys] = True
    return np.flatnonzero(occurs), (np.cumsum(occurs) - 1)[keys]
