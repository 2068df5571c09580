"""The fall-through that looks for an activity whose removal exposes a cut.

Trying every activity takes the square of their number, at each level of a deep tree. So in a large
graph each kind of cut first rules out those that cannot expose it, which changes no result.
"""

from collections import OrderedDict
from collections.abc import Iterator
from functools import reduce
from operator import or_

import numpy as np

from casecast.discovery.graphs import bit_rows, cut_nodes, members, strong_components
from casecast.discovery.inductive.cuts import Graph, unreached, unreached_sink
from casecast.support.arrays import Ints

_ALL_TRIED = 32  # up to this many activities, ruling some out takes longer than trying them


def removals(graph: Graph, events: Ints) -> Iterator[tuple[int, Graph]]:
    """In order, each activity whose removal may expose a cut, with the graph that it leaves.

    `graph` has no cut, and `events` is `Sublog.without_repeats`.
    """
    size, suspects, held = len(graph.successors), graph.activities, dict[int, list[int]]()
    # A row for each distinct event with its neighbours: before, activity, after.
    codes = np.unique((events[1:-1].astype(np.int64) * size + events[:-2]) * size + events[2:])
    triples = np.stack((codes // size % size, codes // size**2, codes % size), axis=1)
    rows = np.searchsorted(triples[:, 1], np.arange(size - 1))
    triples = triples[: rows[-1]]
    if suspects.bit_count() > _ALL_TRIED:
        suspects = _for_parallel_or_loop(graph, np.diff(rows))
        if suspects != graph.activities:
            suspects |= _for_sequence(graph, triples)
            held = cut_nodes(graph.linked, graph.activities)
    for activity in members(suspects | sum(1 << activity for activity in held)):
        # Without the activity, the events around each occurrence follow each other directly.
        bridges = triples[rows[activity] : rows[activity + 1], ::2].tolist()
        if suspects >> activity & 1 or _stay_apart(held[activity], bridges):
            yield activity, graph.joined(bridges, graph.activities ^ 1 << activity)


def _stay_apart(parts: list[int], bridges: list[tuple[int, int]]) -> bool:
    """Whether the parts that an activity held together are a choice without it."""
    for source, target in bridges:
        ends = 1 << source | 1 << target
        if joined := sum(part for part in parts if part & ends):
            parts = [joined, *(part for part in parts if not part & ends)]
    return len(parts) > 1


def _for_sequence(graph: Graph, triples: Ints) -> int:
    """The activities whose removal may expose a sequence cut. A removal adds no path.

    So in a strongly connected graph it must take one away. In any other, the activity must be the
    only one out of order at some border between the strongly connected parts.
    """
    if suspects := unreached_sink(graph):
        return suspects
    nodes, forward, backward = graph
    parts = strong_components(forward, backward, nodes)
    if len(parts) == 1:
        return 1 | _cutting_off(triples) | _cutting_off(triples[:, ::-1])
    missed = {*unreached(forward, parts), *unreached(backward, parts[::-1])}
    return sum(activities for activities in missed if activities.bit_count() == 1)


def _cutting_off(triples: Ints) -> int:
    """The activities without which activity 0 no longer reaches all others, found all at once."""
    size = int(triples.max()) + 1
    # Per edge, the activities without which it is absent: a bridge needs its own to be gone.
    absent: list[dict[int, int]] = [{} for _ in range(size)]
    for first, second, third in triples.tolist():
        if third < size - 2:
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


def _for_parallel_or_loop(graph: Graph, bridges: Ints) -> int:
    """The activities whose removal adds enough edges, `bridges` at most, for either cut.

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
    return bit_rows(bridges[None] >= needed)[0]
