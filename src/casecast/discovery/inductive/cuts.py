"""Cuts: partitions of a directly-follows graph that reveal an operator."""

from bisect import bisect
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, islice, pairwise
from operator import or_
from typing import NamedTuple

from casecast.discovery.graphs import (
    components,
    flood,
    members,
    neighbours,
    reachability,
    strong_components,
)
from casecast.models.tree import Operator

Groups = list[int]  # sets of activities, as in `graphs`
_SOURCES_TRIED = 4  # by `unreached_sink`


class Graph(NamedTuple):
    """A directly-follows graph without its counts. Rows may hold nodes outside `activities`."""

    activities: int
    successors: list[int]
    predecessors: list[int]

    @classmethod
    def of(cls, activities: int, edges: Iterable[tuple[int, int]]) -> "Graph":
        nodes = [0] * (activities + 2)
        return cls(0, nodes, nodes).joined(edges, (1 << activities) - 1)

    @property
    def starts(self) -> int:
        return self.successors[-2] & self.activities

    @property
    def ends(self) -> int:
        return self.predecessors[-1] & self.activities

    @property
    def linked(self) -> list[int]:
        """The graph without directions."""
        return [a | b for a, b in zip(self.successors, self.predecessors, strict=True)]

    def joined(self, edges: Iterable[tuple[int, int]], activities: int) -> "Graph":
        """A graph of these activities, with further edges."""
        successors, predecessors = self.successors.copy(), self.predecessors.copy()
        for source, target in edges:
            successors[source] |= 1 << target
            predecessors[target] |= 1 << source
        return Graph(activities, successors, predecessors)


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
        if len(groups := components(graph.linked, graph.activities)) > 1:
            return Cut(Operator.CHOICE, groups)
        if not unreached_sink(graph) and len(groups := _sequence_groups(graph)) > 1:
            return Cut(Operator.SEQUENCE, _strict(graph, groups))

    ordered = [~(a & b) for a, b in zip(graph.successors, graph.predecessors, strict=True)]
    concurrent = components(ordered, graph.activities)
    if len(concurrent) > 1 and repetitions is not None:
        tied = [a | b for a, b in zip(ordered, repetitions(), strict=False)]
        if len(groups := _complete(graph, components(tied, graph.activities))) > 1:
            return Cut(Operator.PARALLEL, groups)
    if len(groups := _loop_groups(graph)) > 1:
        return Cut(Operator.LOOP, groups)
    if len(concurrent) > 1 and len(groups := _complete(graph, concurrent)) > 1:
        return Cut(Operator.PARALLEL, groups)
    return None


def unreached_sink(graph: Graph) -> int:
    """Two activities that rule out a sequence, if a quick look finds them, or else none.

    Nothing precedes the one and nothing follows the other, yet no path joins them.
    """
    nodes, forward, backward = graph
    sinks = sum(1 << end for end in members(graph.ends) if not forward[end] & nodes)
    sources = (start for start in members(graph.starts) if not backward[start] & nodes)
    for source in islice(sources, _SOURCES_TRIED if sinks else 0):
        if missed := sinks & ~flood(forward, 1 << source, nodes):
            return 1 << source | missed & -missed
    return 0


def unreached(successors: list[int], ordered_parts: list[int]) -> Iterator[int]:
    """After each strongly connected part, the later activities that some earlier one misses."""
    reached = reachability(successors, ordered_parts)
    left = common = sum(ordered_parts)
    for part in ordered_parts:
        left ^= part
        common &= reached[part.bit_length() - 1]
        yield left & ~common


def _sequence_groups(graph: Graph) -> Groups:
    parts = strong_components(graph.successors, graph.predecessors, graph.activities)
    groups, group = [], 0
    for part, missed in zip(parts, unreached(graph.successors, parts), strict=True):
        group |= part
        if not missed:
            groups.append(group)
            group = 0
    return groups


def _strict(graph: Graph, groups: Groups) -> Groups:
    """Merge groups that are only ever skipped together."""
    count = len(groups)
    if count == 2:
        return groups
    # The start comes before the first group, and the end after the last.
    before = list(accumulate([1 << len(graph.successors) - 2, *groups], or_))
    after = list(accumulate([1 << len(graph.successors) - 1, *reversed(groups)], or_))
    earliest = [_first_met(before, graph.predecessors, group) - 1 for group in groups]
    latest = [count - _first_met(after, graph.successors, group) for group in groups]
    if earliest == sorted(earliest) and latest == sorted(latest):
        return groups

    joins_previous, starts = [False] * count, graph.starts
    furthest = max(p for p, group in enumerate(groups) if group & starts)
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


def _first_met(unions: list[int], rows: list[int], group: int) -> int:
    """The first of these growing sets that holds a neighbour of the group; else their number."""
    others = neighbours(rows, group) & ~group
    return bisect(unions, False, key=lambda union: bool(union & others))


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
    # A redo has an activity that follows every end, or one that precedes every start.
    entries = exits = graph.activities ^ body
    for end in members(ends):
        if not (entries := entries & graph.successors[end]):
            break
    for start in members(starts):
        if not (exits := exits & graph.predecessors[start]):
            break
    if not entries | exits:
        return [graph.activities]

    def is_redo(part: int) -> bool:
        return all(
            graph.predecessors[activity] & body in (0, ends)
            and graph.successors[activity] & body in (0, starts)
            for activity in members(part)
        )

    redos = list(filter(is_redo, components(graph.linked, graph.activities ^ body)))
    return [graph.activities ^ sum(redos), *redos]
