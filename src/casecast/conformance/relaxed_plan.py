"""A relaxed plan: a silent run to a goal, for nets where searching for one takes too long.

The run is planned as if firing never used up a token, which takes one pass over the net. In
block-structured nets it can nearly always be fired as planned; the caller tries.
"""

import numpy as np

from casecast.conformance.markings import PLACE_MASK, Markings, insert_sorted
from casecast.conformance.net_arrays import SILENT, NetArrays
from casecast.conformance.stubborn import FINISH
from casecast.support.arrays import Ints
from casecast.support.jit import helper, inlined
from casecast.support.structs import Struct

_UNREACHED, _MARKED = -2, -1
_WANTED = -1


class Planner(Struct):
    supplier: Ints  # per place: the transition that first put a token there
    supplied: Ints  # per transition: how many of its inputs have one
    places: Ints  # in the order in which they were reached
    plan: Ints


def new_planner(net: NetArrays) -> Planner:
    places, transitions = len(net.place_key), len(net.label)
    return Planner(*(np.empty(size, np.int32) for size in (places, transitions) * 2))


@inlined
def _want(work: Planner, place: int) -> None:
    if work.supplier[place] >= 0:
        work.supplied[work.supplier[place]] = _WANTED


@helper
def plan_run(net: NetArrays, table: Markings, work: Planner, marking: int, goal: int) -> int:
    """Put silent transitions, and then one with the goal's label, in `work.plan`; count them."""
    for place in range(len(work.supplier)):
        work.supplier[place] = _UNREACHED
    for transition in range(len(work.supplied)):
        work.supplied[transition] = 0
    head, tail, fired, found = 0, 0, 0, False
    # Sorted, because the table's order depends on which trace reached the marking first.
    for i in range(table.marked_at[marking], table.marked_at[marking + 1]):
        place = table.marked[i] & PLACE_MASK
        insert_sorted(work.places, tail, place)
        work.supplier[place] = _MARKED
        tail += 1
    while head < tail and not found:
        place = work.places[head]
        head += 1
        for i in range(net.consumers_at[place], net.consumers_at[place + 1]):
            transition = net.consumers[i]
            label = net.label[transition]
            work.supplied[transition] += 1
            inputs = net.needs_at[transition + 1] - net.needs_at[transition]
            if work.supplied[transition] < inputs or (label != SILENT and label != goal):
                continue
            work.plan[fired] = transition
            fired += 1
            if label != SILENT:
                work.supplied[transition], found = _WANTED, True
                break
            for j in range(net.changes_at[transition], net.changes_at[transition + 1]):
                if work.supplier[net.changes[j, 0]] == _UNREACHED:
                    work.supplier[net.changes[j, 0]] = transition
                    work.places[tail] = net.changes[j, 0]
                    tail += 1
    if goal == FINISH:
        for i in range(len(net.final)):
            if work.supplier[net.final[i] & PLACE_MASK] == _UNREACHED:
                return 0
            _want(work, net.final[i] & PLACE_MASK)

    for i in range(fired - 1, -1, -1):
        transition = work.plan[i]
        if work.supplied[transition] == _WANTED:
            for j in range(net.needs_at[transition], net.needs_at[transition + 1]):
                _want(work, net.needs[j, 0])
    count = 0
    for i in range(fired):
        if work.supplied[work.plan[i]] == _WANTED:
            work.plan[count] = work.plan[i]
            count += 1
    return count
