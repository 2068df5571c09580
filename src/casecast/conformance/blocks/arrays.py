"""A block-structured net as flat arrays, with the cheapest model moves between its places."""

from collections import Counter
from heapq import heappop, heappush

import numpy as np

from casecast.conformance.blocks.structure import Machine, Structure
from casecast.models.petri import PetriNet
from casecast.support.arrays import Ints
from casecast.support.structs import Struct

# A weight is its cost times UNIT plus its silent moves, so that those only break ties.
UNIT = 1 << 26
NEVER = 1 << 61
NONE = -1

# Columns of `edges`. A transition has no LEFT and RIGHT machine; a block has no LABEL.
# A run that took the edge is at most AHEAD of one at the entry, and at most BEHIND it.
SOURCE, TARGET, LEFT, RIGHT, MACHINE, LABEL, SAME_LABEL, AHEAD, BEHIND = range(9)
ENTRY, EXIT, BLOCK, SHORTEST = range(4)  # columns of `machines`; BLOCK is the edge that holds it
ROW, COLUMN, OPENS = range(3)  # columns of `places`; a block's source OPENS it

# Places times edges, summed over machines. Without concurrency the search is quick at any size.
_MAX_PATH_WORK, _MAX_PATH_WORK_ALONE = 2_500_000, 100_000
_MAX_COPIES_ALONE = 3  # of a label, on average: an event weighs each against every earlier step


class BlockArrays(Struct):
    """The way from place p to q is at `places[p, ROW] + places[q, COLUMN]` of the last two."""

    edges: Ints
    machines: Ints
    places: Ints
    labelled: Ints  # per label: its first transition, which leads on by SAME_LABEL
    distance: Ints
    last_edge: Ints


def suits_blocks(net: PetriNet, structure: Structure) -> bool:
    """Whether no label is in two concurrent branches, and the search would not be quicker."""
    alphabets: list[set[str | None]] = []
    for machine in structure.machines:
        labels = {net.transitions[e].label for e in machine.edges if e < len(net.transitions)}
        for edge in machine.edges:
            if branches := structure.edges[edge].branches:
                left, right = (alphabets[branch] for branch in branches)
                if not left.isdisjoint(right):
                    return False
                labels |= left | right
        alphabets.append(labels - {None})
    most = _MAX_PATH_WORK if len(structure.machines) > 1 else _MAX_PATH_WORK_ALONE
    visible = sum(transition.label is not None for transition in net.transitions)
    if len(structure.machines) == 1 and visible > _MAX_COPIES_ALONE * len(net.labels):
        return False
    return sum(len(m.places) * len(m.edges) for m in structure.machines) <= most


def block_arrays(net: PetriNet, structure: Structure, model_cost: int) -> BlockArrays:
    edges, machines = structure.edges, structure.machines
    code = {label: number for number, label in enumerate(net.labels)}
    table = [
        [e.source, e.target, *(e.branches or (NONE, NONE)), 0, NONE, NONE, 0, 0] for e in edges
    ]
    labelled, weights = [NONE] * len(code), [1] * len(edges)
    for number, transition in enumerate(net.transitions):
        if transition.label is not None:
            label, weights[number] = code[transition.label], model_cost * UNIT
            table[number][LABEL], table[number][SAME_LABEL] = label, labelled[label]
            labelled[label] = number

    places = [[0, 0, NONE] for _ in range(structure.places)]
    ends = [[machine.entry, machine.exit, NONE, 0] for machine in machines]
    distance, last_edge = list[int](), list[int]()
    for number, machine in enumerate(machines):
        for edge in machine.edges:
            table[edge][MACHINE] = number
            if edges[edge].branches:
                left, right = edges[edge].branches
                weights[edge] = ends[left][SHORTEST] + ends[right][SHORTEST]
                ends[left][BLOCK] = ends[right][BLOCK] = places[edges[edge].source][OPENS] = edge
        paths = _cheapest_paths(structure, machine, weights)
        for column, place in enumerate(machine.places):
            places[place][ROW], places[place][COLUMN] = len(distance), column
            ways = [paths[place].get(other, (NEVER, NONE)) for other in machine.places]
            distance += [weight for weight, _ in ways]
            last_edge += [edge for _, edge in ways]
        readers = [e for e in machine.edges if edges[e].branches or table[e][LABEL] != NONE]
        goals = Counter([machine.exit, *(edges[edge].source for edge in readers)])
        fresh = paths[machine.entry]
        for edge in readers:
            source, target, branches = edges[edge]
            # Per place where a run can go on, how much nearer it is after the edge than the entry.
            nearer = {g: fresh[g][0] - paths[target].get(g, (NEVER, NONE))[0] for g in goals}
            if not branches:
                table[edge][AHEAD:] = max(0, *nearer.values()), max(0, -min(nearer.values()))
            else:  # here from the edge's source, for a run that is bound to take it
                others = (nearer[goal] for goal in goals if goal != source or goals[goal] > 1)
                table[edge][AHEAD:] = fresh[source][0], max(0, weights[edge] - min(others))
        ends[number][SHORTEST] = fresh[machine.exit][0]
    return BlockArrays(
        np.array(table, np.int64).reshape(-1, 9),
        *(np.array(rows, np.int64) for rows in (ends, places, labelled, distance, last_edge)),
    )


def _cheapest_paths(
    structure: Structure, machine: Machine, weights: list[int]
) -> dict[int, dict[int, tuple[int, int]]]:
    """From each place to each that it reaches: the weight and the last edge (Dijkstra)."""
    leaving: dict[int, list[tuple[int, int, int]]] = {place: [] for place in machine.places}
    for edge in machine.edges:
        source, target, _ = structure.edges[edge]
        leaving[source].append((weights[edge], edge, target))
    paths: dict[int, dict[int, tuple[int, int]]] = {}
    for start in machine.places:
        reached = paths[start] = {}
        heap = [(0, NONE, start)]
        while heap:
            weight, edge, place = heappop(heap)
            if place not in reached:
                reached[place] = weight, edge
                for more, edge, target in leaving[place]:
                    if target not in reached:
                        heappush(heap, (weight + more, edge, target))
    return paths
