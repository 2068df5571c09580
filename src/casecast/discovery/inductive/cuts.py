"""Cuts: partitions of a directly-follows graph that reveal an operator."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from casecast.discovery.graphs import (
    bit_rows,
    components,
    flood,
    members,
    neighbours,
    reachability,
    strong_components,
)
from casecast.models.tree import Operator
from casecast.support.arrays import Bools

Groups = list[int]  # sets of activities, as in `graphs`


class Graph(NamedTuple):
    """A directly-follows graph without its counts. Rows may hold nodes outside `activities`."""

    activities: int
    successors: list[int]
    predecessors: list[int]

    @classmethod
    def of(cls, edges: Bools) -> Self:
        size = len(edges)
        rows = bit_rows(np.concatenate((edges, edges.T)))
        return cls((1 << size - 2) - 1, rows[:size], rows[size:])

    @property
    def starts(self) -> int:
        return self.successors[-2] & self.activities

    @property
    def ends(self) -> int:
        return self.predecessors[-1] & self.activities

    def without(self, activity: int, bridges: Iterable[tuple[int, int]]) -> "Graph":
        """The graph once an activity is gone and `bridges` join the events around it."""
        successors, predecessors = self.successors.copy(), self.predecessors.copy()
        for source, target in bridges:
            successors[source] |= 1 << target
            predecessors[target] |= 1 << source
        return Graph(self.activities ^ 1 << activity, successors, predecessors)


class Cut(NamedTuple):
    operator: Operator
    groups: Groups


def find_cut(graph: Graph, repetitions: Callable[[], list[int]] | None = None) -> Cut | None:
    """The first cut with two groups or more.

    `repetitions` gives the symmetric graph that links each activity with those between its
    closest repetitions. It tells a loop from concurrency where their edges are the same.
    """
    first = graph.activities & -graph.activities
    if not (
        flood(graph.successors, first, graph.activities)
        == graph.activities
        == flood(graph.predecessors, first, graph.activities)
    ):
        if len(groups := _choice_groups(graph, graph.activities)) > 1:
            return Cut(Operator.CHOICE, groups)
        if len(groups := _sequence_groups(graph)) > 1:
            return Cut(Operator.SEQUENCE, _strict(graph, groups))

    ordered = [~(a & b) for a, b in zip(graph.successors, graph.predecessors, strict=True)]
    concurrent = components(ordered, graph.activities)
    if len(concurrent) > 1 and repetitions is not None:
        tied = [a | b for a, b in zip(ordered, repetitions(), strict=False)]
        if len(groups := _complete(graph, components(tied, graph.activities))) > 1:
            return Cut(Operator.PARALLEL, groups)
    if len(groups := _loop_groups(graph)) > 1:
        return Cut(Operator.LOOP, groups)
    if len(groups := _complete(graph, concurrent)) > 1:
        return Cut(Operator.PARALLEL, groups)
    return None


def _choice_groups(graph: Graph, activities: int) -> Groups:
    linked = [a | b for a, b in zip(graph.successors, graph.predecessors, strict=True)]
    return components(linked, activities)


def _sequence_groups(graph: Graph) -> Groups:
    parts = strong_components(graph.successors, graph.predecessors, graph.activities)
    reached = reachability(graph.successors, parts)
    # A group ends where everything so far reaches everything that is left.
    groups, group = [], 0
    left = common = graph.activities
    for part in parts:
        group |= part
        left ^= part
        common &= reached[part.bit_length() - 1]
        if not left & ~common:
            groups.append(group)
            group = 0
    return groups


def _strict(graph: Graph, groups: Groups) -> Groups:
    """Merge groups that are only ever skipped together."""
    count = len(groups)
    if count == 2:
        return groups
    position = {activity: p for p, group in enumerate(groups) for activity in members(group)}
    start, end = len(graph.successors) - 2, len(graph.successors) - 1
    position |= {start: -1, end: count}
    nodes = graph.activities | 1 << start | 1 << end

    def positions(rows: list[int], group: int) -> list[int]:
        return [position[other] for other in members(neighbours(rows, group) & nodes & ~group)]

    earliest = [min(positions(graph.predecessors, group), default=count) for group in groups]
    latest = [max(positions(graph.successors, group), default=-1) for group in groups]
    if earliest == sorted(earliest) and latest == sorted(latest):
        return groups

    joins_previous = [False] * count
    furthest = max(position[activity] for activity in members(graph.starts))
    for pivot in range(count):
        if furthest > pivot:
            if pivot > 0 and latest[pivot - 1] == pivot:
                p = pivot
                while p > 0 and latest[p - 1] <= pivot:
                    joins_previous[p] = True
                    p -= 1
            if pivot + 1 < count and earliest[pivot + 1] == pivot:
                p = pivot + 1
                while p < count and earliest[p] >= pivot:
                    joins_previous[p] = True
                    p += 1
        furthest = max(furthest, latest[pivot])
    borders = [p for p in range(count) if not joins_previous[p]]
    merged = [sum(groups[low:high]) for low, high in pairwise([*borders, count])]
    return merged if len(merged) > 1 else groups


def _complete(graph: Graph, parts: Groups) -> Groups:
    """Concurrent groups, merged so that each has a start and an end activity."""
    starts, ends = graph.starts, graph.ends
    groups = [part for part in parts if part & starts and part & ends]
    if groups:
        opening = [part for part in parts if part & starts and not part & ends]
        closing = [part for part in parts if part & ends and not part & starts]
        groups += [a | b for a, b in zip(opening, closing, strict=False)]
        groups[0] |= graph.activities ^ sum(groups)
    return groups


def _loop_groups(graph: Graph) -> Groups:
    starts, ends = graph.starts, graph.ends
    body = starts | ends

    def is_redo(part: int) -> bool:
        return all(
            graph.predecessors[activity] & body in (0, ends)
            and graph.successors[activity] & body in (0, starts)
            for activity in members(part)
        )

    redos = list(filter(is_redo, _choice_groups(graph, graph.activities ^ body)))
    return [graph.activities ^ sum(redos), *redos]
