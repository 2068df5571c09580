"""Graph searches common to the miners.

A set of nodes is an integer with one bit per node, and a graph is a list of such sets. A whole
row is then one operation, at any number of activities.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from casecast.support.arrays import Bools, Floats, Ints


def bit_rows(matrix: Bools) -> list[int]:
    """Each row as a set.

    >>> bit_rows(np.array([[True, False], [True, True]]))
    [1, 3]
    """
    packed = np.ascontiguousarray(np.packbits(matrix, axis=1, bitorder="little"))
    return [int.from_bytes(row, "little") for row in packed.view(f"V{packed.shape[1]}").flat]


def members(nodes: int) -> Iterator[int]:
    """The nodes of a set in ascending order."""
    while nodes:
        lowest = nodes & -nodes
        yield lowest.bit_length() - 1
        nodes ^= lowest


def neighbours(graph: Sequence[int], nodes: int) -> int:
    """The nodes one edge away from a set."""
    found = 0
    for member in members(nodes):
        found |= graph[member]
    return found


def flood(graph: Sequence[int], seeds: int, within: int) -> int:
    """The seeds, and what they reach through nodes of `within`."""
    pending, unseen = seeds, within & ~seeds
    while pending and unseen:
        last = pending.bit_length() - 1
        fresh = graph[last] & unseen
        unseen ^= fresh
        pending ^= fresh | 1 << last
    return seeds | within & ~unseen


def components(graph: Sequence[int], nodes: int) -> list[int]:
    """The connected parts of a symmetric graph, in the order of their lowest nodes."""
    parts = []
    while nodes:
        parts.append(flood(graph, nodes & -nodes, nodes))
        nodes ^= parts[-1]
    return parts


def strong_components(
    successors: Sequence[int], predecessors: Sequence[int], nodes: int
) -> list[int]:
    """The strongly connected parts in topological order, by Kosaraju's algorithm."""
    finished, path, unseen = [], list[int](), nodes
    while unseen:
        if options := successors[path[-1]] & unseen if path else unseen:
            path.append(options.bit_length() - 1)
            unseen ^= 1 << path[-1]
        else:
            finished.append(path.pop())
    parts = []
    for root in path + finished[::-1]:
        if nodes >> root & 1:
            parts.append(flood(predecessors, 1 << root, nodes))
            nodes ^= parts[-1]
    return parts


def reachability(successors: Sequence[int], ordered_parts: Sequence[int]) -> list[int]:
    """Per node, what it reaches, itself included. Takes the result of `strong_components`."""
    reached = [0] * len(successors)
    nodes = sum(ordered_parts)
    for part in reversed(ordered_parts):
        found, pending = part, neighbours(successors, part) & nodes
        while pending := pending & ~found:
            found |= reached[(pending & -pending).bit_length() - 1]
        for member in members(part):
            reached[member] = found
    return reached


def cut_nodes(graph: Sequence[int], nodes: int) -> dict[int, list[int]]:
    """The nodes that hold a connected symmetric graph together, each with the parts it joins.

    >>> cut_nodes([0b010, 0b101, 0b010], 0b111)
    {1: [1, 4]}
    """
    root = nodes.bit_length() - 1
    unseen, hanging = nodes ^ 1 << root, dict[int, list[int]]()
    path = [[root, nodes, graph[root]]]  # a node, what was unseen before it, what its subtree meets
    while len(path) > 1 or unseen:
        if options := graph[path[-1][0]] & unseen:
            child = options.bit_length() - 1
            path.append([child, unseen, graph[child]])
            unseen ^= 1 << child
        else:
            (_, earlier, met), parent = path.pop(), path[-1]
            if met & nodes & ~earlier == 1 << parent[0]:
                hanging.setdefault(parent[0], []).append(earlier ^ unseen)
            parent[2] |= met
    for member, parts in hanging.items():
        parts += filter(None, [nodes ^ 1 << member ^ sum(parts)])
    return {member: parts for member, parts in hanging.items() if len(parts) > 1}


def connect(edges: Bools, follows: Ints, strength: Floats | Ints) -> None:
    """Add observed edges, strongest first, until every node is on a path from start to end.

    All three are matrices laid out as in `eventlog.dfg`. Nodes that never occur stay as they are.
    """
    start, everything = len(edges) - 2, (1 << len(edges)) - 1
    occurring = sum(1 << node for node in np.flatnonzero(follows.any(0) | follows.any(1)).tolist())
    sides = ((start, edges, follows, strength), (start + 1, edges.T, follows.T, strength.T))
    for root, kept, observed, weight in sides:
        graph = bit_rows(kept)
        reached = flood(graph, 1 << root, everything)
        if not occurring & ~reached:
            continue
        sources, targets = np.nonzero(observed)
        order = np.argsort(-weight[sources, targets], kind="stable")
        sources, targets = sources[order], targets[order]
        inside, fresh = np.zeros(len(edges), np.bool_), reached
        while occurring & ~reached:
            inside[list(members(fresh))] = True
            best = np.argmax(inside[sources] & ~inside[targets])
            kept[sources[best], targets[best]] = True
            fresh = flood(graph, 1 << int(targets[best]), everything & ~reached)
            reached |= fresh
