"""From the directly-follows graph to the edges and the concurrency that the diagram shows."""

from heapq import heappop, heappush

import numpy as np

from casecast.discovery.graphs import connect
from casecast.discovery.parameters import ROUNDING
from casecast.support.arrays import Bools, Ints


def prune(follows: Ints, short_loops: Ints, epsilon: float, exempt: Bools) -> tuple[Ints, Bools]:
    """Settle the pairs that occur in both orders; give the graph and its concurrent pairs.

    `follows` has no self-loops. Short loops, the pairs with `short_loops`, keep both their edges.
    So do the pairs with an `exempt` activity.
    """
    edges = follows > 0
    two_way = edges & edges.T & (short_loops + short_loops.T == 0)
    two_way[exempt] = two_way[:, exempt] = False
    concurrent = two_way & (abs(follows - follows.T) < (epsilon - ROUNDING) * (follows + follows.T))
    sources, targets = np.nonzero(concurrent | two_way & (follows < follows.T))
    order = np.argsort(follows[sources, targets], kind="stable")
    outputs, inputs = edges.sum(axis=1).tolist(), edges.sum(axis=0).tolist()

    def remove(source: int, target: int) -> bool:
        if edges[source, target] and outputs[source] > 1 and inputs[target] > 1:
            edges[source, target] = False
            outputs[source] -= 1
            inputs[target] -= 1
        return not edges[source, target]

    for source, target in zip(sources[order].tolist(), targets[order].tolist(), strict=True):
        if not remove(source, target):
            remove(target, source)
    # Every node keeps a way in and a way out, but a cycle as a whole may have lost its own.
    connect(edges, follows, follows)
    return follows * edges, concurrent & ~edges & ~edges.T


def filter_edges(follows: Ints, eta: float) -> Ints:
    """Keep frequent edges, and each node's widest way from the start and to the end."""
    if eta == 0:
        return follows
    strongest, nodes = np.zeros(follows.shape, np.bool_), np.arange(len(follows))
    strongest[nodes, follows.argmax(axis=1)] = strongest[follows.argmax(axis=0), nodes] = True
    counts = np.sort(follows[strongest & (follows > 0)])
    keep = follows > counts[min(int((eta + ROUNDING) * len(counts) + 0.5), len(counts) - 1)]
    # Of equally frequent edges, a way in leaves the rarest activity, where a further option costs
    # the least precision, and a way out rejoins the commonest.
    _keep_widest(follows, len(follows) - 2, follows.sum(axis=1).tolist(), keep)
    _keep_widest(follows.T, len(follows) - 1, (-follows.sum(axis=0)).tolist(), keep.T)
    return follows * keep


def weighted_successors(follows: Ints) -> list[list[tuple[int, int]]]:
    """Per node, the count and the target of each of its edges."""
    sources, targets = np.nonzero(follows)
    edges = zip(follows[sources, targets].tolist(), targets.tolist(), strict=True)
    successors: list[list[tuple[int, int]]] = [[] for _ in range(len(follows))]
    for source, edge in zip(sources.tolist(), edges, strict=True):
        successors[source].append(edge)
    return successors


def _keep_widest(follows: Ints, root: int, rank: list[int], keep: Bools) -> None:
    """Mark a tree of maximum-bottleneck paths. Growing it by the commonest edge gives one.

    Ties go to the source with the lowest `rank`.
    """
    successors, reached = weighted_successors(follows), set[int]()
    frontier = [(0, 0, root, root)]
    while frontier:
        _, _, source, node = heappop(frontier)
        if node not in reached:
            reached.add(node)
            keep[source, node] = True
            for count, target in successors[node]:
                if target not in reached:
                    heappush(frontier, (-count, rank[node], node, target))
