"""The fall-through that looks for an activity whose removal exposes a cut.

Trying every activity takes the square of their number, at each level of a deep tree. So each kind
of cut first rules out the activities that cannot expose it, which changes no result.
"""

from collections import OrderedDict
from functools import reduce
from operator import or_

import numpy as np

from casecast.discovery.graphs import bit_rows, cut_nodes, members, strong_components
from casecast.discovery.inductive.cuts import Graph, find_cut, unreached, unreached_sink
from casecast.support.arrays import Ints


def exposing_activity(graph: Graph, events: Ints) -> int | None:
    """The first such activity of a graph without a cut. `events` is `Sublog.without_repeats`."""
    size, held = len(graph.successors), cut_nodes(graph.linked, graph.activities)
    suspects = _for_parallel_or_loop(graph, np.bincount(events)[:-2])
    if suspects != graph.activities:
        suspects |= _for_sequence(graph, events)
    for activity in members(suspects | sum(1 << activity for activity in held)):
        # Without the activity, the events around each occurrence follow each other directly.
        at = np.flatnonzero(events == activity)
        cells = set((events[at - 1] * size + events[at + 1]).tolist())
        bridges = [divmod(cell, size) for cell in cells]
        if suspects >> activity & 1 or _stay_apart(held[activity], bridges):
            rest = graph._replace(activities=graph.activities ^ 1 << activity)
            if find_cut(rest.joined(bridges)):
                return activity
    return None


def _stay_apart(parts: list[int], bridges: list[tuple[int, int]]) -> bool:
    """Whether the parts that an activity held together are a choice without it."""
    for source, target in bridges:
        ends = 1 << source | 1 << target
        if joined := sum(part for part in parts if part & ends):
            parts = [joined, *(part for part in parts if not part & ends)]
    return len(parts) > 1


def _for_sequence(graph: Graph, events: Ints) -> int:
    """Removing an activity adds no path.

    So in a strongly connected graph it must take one away. In any other, the activity must be all
    that is out of order at some border between the strongly connected parts.
    """
    if suspects := unreached_sink(graph):
        return suspects
    nodes, forward, backward = graph
    parts = strong_components(forward, backward, nodes)
    if len(parts) == 1:
        return 1 | _cutting_off(events) | _cutting_off(events[::-1])
    missed = {*unreached(forward, parts), *unreached(backward, parts[::-1])}
    return sum(activities for activities in missed if activities.bit_count() == 1)


def _cutting_off(events: Ints) -> int:
    """The activities without which activity 0 no longer reaches all others, found all at once."""
    size = int(events.max()) + 1
    steps = np.unique((events[:-2].astype(np.int64) * size + events[1:-1]) * size + events[2:])
    # Per edge, the activities without which it is absent: a bridge needs its own to be gone.
    absent: list[dict[int, int]] = [{} for _ in range(size)]
    for step in steps.tolist():
        first, second, third = step // size // size, step // size % size, step % size
        if second < size - 2 and third < size - 2:
            absent[second][third] = 1 << second
            absent[first][third] = absent[first].get(third, -1) & ~(1 << second)
    unreachable, pending = {0: 0}, OrderedDict({0: None})
    while pending:
        source = pending.popitem(last=False)[0]
        for target, without in absent[source].items():
            known = unreachable.get(target, -1)
            if (fewer := known & (unreachable[source] | without)) != known:
                unreachable[target], pending[target] = fewer, None
    return reduce(or_, unreachable.values())


def _for_parallel_or_loop(graph: Graph, occurrences: Ints) -> int:
    """Both cuts need an activity with many edges, and each occurrence that goes adds at most one.

    In a parallel cut some activity is linked both ways with half of the others. In a loop cut some
    activity follows every end, and some precedes every start.
    """
    (nodes, forward, backward), starts, ends = graph, graph.starts, graph.ends
    mutual = max((a & b).bit_count() for a, b in zip(forward, backward, strict=True))
    needed = (nodes.bit_count() - 1) // 2 - mutual
    if inner := list(members(nodes & ~starts & ~ends)):
        to_starts = min((starts & ~forward[activity]).bit_count() for activity in inner)
        from_ends = min((ends & ~backward[activity]).bit_count() for activity in inner)
        needed = min(needed, max(to_starts, from_ends) - 1)  # the one that goes may be among them
    return bit_rows(occurrences[None] >= needed)[0]
