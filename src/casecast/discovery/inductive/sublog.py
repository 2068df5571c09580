"""The logs that Inductive Miner works on, and how a cut splits them."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from casecast.discovery.graphs import bit_rows, members
from casecast.discovery.inductive import kernels
from casecast.discovery.inductive.cuts import Cut
from casecast.eventlog.log import EventLog
from casecast.models.tree import Operator
from casecast.support.arrays import Bools, Ints


class Sublog(NamedTuple):
    """Distinct traces that are not empty, coded so that every activity occurs."""

    codes: Ints
    offsets: Ints
    counts: Ints
    activities: Ints  # each code's code in the whole log
    traces: int  # the sum of `counts`
    events: int
    empty: int  # empty traces, which are counted nowhere else

    @classmethod
    def of(cls, log: EventLog) -> Self:
        variants, activities = log.variants, np.arange(len(log.activities))
        pieces = variants.offsets[:-1], variants.offsets[1:], variants.counts
        return cls(*kernels.project(variants.codes, activities, *pieces, activities * 0, 0))

    def split(self, cut: Cut) -> list["Sublog"]:
        """A sublog for each group. Events that contradict the cut are dropped."""
        labels = [0] * len(self.activities)
        for number, group in enumerate(cut.groups[1:], 1):
            for activity in members(group):
                labels[activity] = number
        group_of = np.array(labels)
        parts = self._pieces(cut.operator, group_of, len(cut.groups))
        return [self._project(pieces, group_of, number) for number, pieces in enumerate(parts)]

    def _pieces(self, operator: Operator, group_of: Ints, groups: int) -> Iterator[kernels.Pieces]:
        codes, offsets, counts = self.codes, self.offsets, self.counts
        starts, ends = offsets[:-1], offsets[1:]
        if operator is Operator.CHOICE:
            owners = kernels.majority(codes, offsets, group_of, groups)
            yield from ((starts, ends, counts * (owners == group)) for group in range(groups))
        elif operator is Operator.SEQUENCE:
            for group in range(groups - 1):
                borders = kernels.segment_ends(codes, starts, ends, group_of, group)
                yield starts, borders, counts
                starts = borders
            yield starts, ends, counts
        elif operator is Operator.LOOP:
            yield from (kernels.runs(codes, offsets, counts, group_of, g) for g in range(groups))
        else:
            yield from [(starts, ends, counts)] * groups

    def split_between(self, before: Bools, after: Bools) -> "Sublog":
        """Start a new trace wherever an activity of `after` follows one of `before`."""
        begins = after[self.codes]
        begins[1:] &= before[self.codes[:-1]]
        begins[self.offsets[:-1]] = True
        borders = np.append(np.flatnonzero(begins), len(begins))
        counts = np.repeat(self.counts, np.diff(np.searchsorted(borders, self.offsets)))
        pieces = borders[:-1], borders[1:], counts
        return self._project(pieces, self.activities * 0, 0)

    def _project(self, pieces: kernels.Pieces, group_of: Ints, group: int) -> "Sublog":
        return Sublog(*kernels.project(self.codes, self.activities, *pieces, group_of, group))

    def repetitions(self) -> list[int]:
        """Links between each activity and those between its closest repetitions."""
        return bit_rows(kernels.between_repetitions(self.codes, self.offsets, len(self.activities)))

    def bridges(self) -> Iterator[list[tuple[int, int]]]:
        """Per activity, the pairs that would follow each other directly without it."""
        size = len(self.activities) + 2
        pairs, offsets = kernels.bridges(self.codes, self.offsets, size - 2)
        for start, end in pairwise(offsets):
            yield [divmod(pair, size) for pair in pairs[start:end].tolist()]
