"""The logs that Inductive Miner works on, and how a cut splits them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from casecast.discovery.graphs import bit_rows, members
from casecast.discovery.inductive import kernels
from casecast.discovery.inductive.cuts import Cut
from casecast.eventlog.dfg import follow_cells, wrapped
from casecast.eventlog.log import EventLog
from casecast.models.tree import Operator
from casecast.support.arrays import Bools, Ints

Pieces = tuple[Ints, Ints, Ints]  # stretches of the codes: their starts, ends and counts


class Follows(NamedTuple):
    """The edges of a directly-follows graph, with nodes as in `eventlog.dfg`."""

    source: Ints
    target: Ints
    counts: Ints

    def pairs(self, some: Bools | slice = slice(None)) -> Iterator[tuple[int, int]]:
        return zip(self.source[some].tolist(), self.target[some].tolist(), strict=True)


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
    def of(cls, log: EventLog) -> "Sublog":
        variants, activities = log.variants, np.arange(len(log.activities))
        pieces = variants.offsets[:-1], variants.offsets[1:], variants.counts
        whole = cls(variants.codes, variants.offsets, variants.counts, activities, 0, 0, 0)
        return whole._project(pieces, activities * 0, 0)

    def split(self, cut: Cut) -> list["Sublog"]:
        """A sublog for each group. Events that contradict the cut are dropped."""
        labels = [0] * len(self.activities)
        for number, group in enumerate(cut.groups[1:], 1):
            for activity in members(group):
                labels[activity] = number
        group_of = np.array(labels)
        parts = self._pieces(cut.operator, group_of, len(cut.groups))
        return [self._project(pieces, group_of, number) for number, pieces in enumerate(parts)]

    def _pieces(self, operator: Operator, group_of: Ints, groups: int) -> Iterator[Pieces]:
        codes, offsets, counts = self.codes, self.offsets, self.counts
        starts, ends = offsets[:-1], offsets[1:]
        if operator is Operator.CHOICE:
            owners = np.empty(len(counts), np.int64)
            kernels.majority(codes, offsets, group_of, np.zeros(groups, np.int64), owners)
            yield from ((starts, ends, counts * (owners == group)) for group in range(groups))
        elif operator is Operator.SEQUENCE:
            for group in range(groups - 1):
                kernels.pass_segment(codes, borders := starts.copy(), ends, group_of, group)
                yield starts, borders, counts
                starts = borders
            yield starts, ends, counts
        elif operator is Operator.LOOP:
            for group in range(groups):
                runs = np.empty((3, len(codes) + 2 * len(counts)), np.int64)
                found = kernels.runs(codes, offsets, group_of, group, runs)
                yield runs[0, :found], runs[1, :found], counts[runs[2, :found]]
        else:
            yield from [(starts, ends, counts)] * groups

    def split_between(self, before: int, after: int) -> "Sublog":
        """Start a new trace wherever an activity of `after` follows one of `before`."""
        closes, opens = np.zeros((2, len(self.activities)), np.bool_)
        closes[list(members(before))] = opens[list(members(after))] = True
        begins = opens[self.codes]
        begins[1:] &= closes[self.codes[:-1]]
        begins[self.offsets[:-1]] = True
        borders = np.append(np.flatnonzero(begins), len(begins))
        counts = np.repeat(self.counts, np.diff(np.searchsorted(borders, self.offsets)))
        pieces = borders[:-1], borders[1:], counts
        return self._project(pieces, self.activities * 0, 0)

    def _project(self, pieces: Pieces, group_of: Ints, group: int) -> "Sublog":
        """One group's events of each piece."""
        kept, size = np.empty(len(self.codes) + 1, np.int32), len(pieces[0])
        traces, recoded = np.zeros((2, size + 1), np.int64), np.zeros(len(group_of), np.int64)
        table = np.zeros(2 << size.bit_length(), np.int32)
        distinct, *totals = kernels.project(
            self.codes, *pieces, group_of, group, kept, traces, table, recoded
        )
        offsets, counts = traces[0, : distinct + 1].copy(), traces[1, :distinct].copy()
        activities = self.activities[recoded.nonzero()]
        return Sublog(kept[: offsets[-1]].copy(), offsets, counts, activities, *totals)

    def repetitions(self) -> list[int]:
        """Links between each activity and those between its closest repetitions."""
        size = len(self.activities)
        linked = np.zeros((size, size), np.bool_)
        closest, latest = np.full((2, size), len(self.codes), np.int64)
        kernels.link_between(self.codes, self.offsets, closest, latest, linked)
        return bit_rows(linked)

    def follows(self) -> Follows:
        size = len(self.activities) + 2
        cells, counts = follow_cells(self.codes, self.offsets, self.counts, size - 2)
        if size * size > 8 * len(cells):  # most of the matrix would be empty
            edges, cells = np.unique(cells, return_inverse=True)
            counts = np.bincount(cells, counts)
        else:
            counts = np.bincount(cells, counts)
            counts = counts[edges := counts.nonzero()[0]]
        return Follows(*np.divmod(edges, size), counts)

    def once_per_trace(self) -> int | None:
        """The first activity that occurs exactly once in every trace."""
        for activity in np.flatnonzero(np.bincount(self.codes) == len(self.counts)).tolist():
            if np.logical_or.reduceat(self.codes == activity, self.offsets[:-1]).all():
                return activity
        return None

    def without_repeats(self) -> Ints:
        """The traces in a row, each between the start and the end node, with `aa` read as `a`."""
        codes = wrapped(self.codes, self.offsets, len(self.activities))[0]
        return codes[np.append(True, codes[1:] != codes[:-1])]
