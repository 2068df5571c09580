"""Stubborn sets: the few transitions worth firing next on the way to a goal.

Any run to the goal can be reordered, at the same cost, to begin with one of them. So the
search never tries the interleavings of concurrent branches that the goal does not need.
"""

import numpy as np

from casecast.conformance.markings import PLACE_MASK, Markings, list_enabled
from casecast.conformance.net_arrays import PLACE_BITS, NetArrays
from casecast.support.arrays import Ints
from casecast.support.jit import helper, inlined
from casecast.support.structs import Struct

FINISH = -1  # the goal of reaching the final marking; any other goal is a label to fire


class Stubborn(Struct):
    """Scratch space. An entry that equals `stamp[0]` is part of the current set."""

    stamp: Ints
    member: Ints  # per transition
    awaited: Ints  # per place: its producers are members
    pending: Ints
    examined: Ints  # one number: how many members the last set looked at


def new_stubborn(net: NetArrays) -> Stubborn:
    transitions, places = len(net.label), len(net.place_key)
    sizes = (1, transitions, places, transitions, 1)
    return Stubborn(*(np.zeros(size, np.int64) for size in sizes))


@inlined
def _include(work: Stubborn, pending: int, items: Ints, at: Ints, row: int) -> int:
    for i in range(at[row], at[row + 1]):
        if work.member[items[i]] != work.stamp[0]:
            work.member[items[i]] = work.stamp[0]
            work.pending[pending] = items[i]
            pending += 1
    return pending


@inlined
def _seed_finish(net: NetArrays, table: Markings, work: Stubborn, marking: int) -> int:
    """One place that differs from the final marking has to change, so start from there."""
    surplus = len(table.tokens)
    for i in range(table.marked_at[marking], table.marked_at[marking + 1]):
        place = table.marked[i] & PLACE_MASK
        if table.tokens[place] > net.final_tokens[place]:
            surplus = min(surplus, place)
    if surplus < len(table.tokens):
        return _include(work, 0, net.consumers, net.consumers_at, surplus)
    for i in range(len(net.final)):
        entry = net.final[i]
        if table.tokens[entry & PLACE_MASK] < entry >> PLACE_BITS:
            return _include(work, 0, net.producers, net.producers_at, entry & PLACE_MASK)
    return 0


@helper
def list_stubborn(net: NetArrays, table: Markings, work: Stubborn, marking: int, goal: int) -> int:
    """Put the set's enabled transitions in `table.enabled`, in order, and count them.

    `marking` is loaded.
    """
    enabled, work.examined[0] = list_enabled(net, table, marking), 0
    if table.marked_at[marking + 1] - table.marked_at[marking] == 1:
        return enabled  # with one marked place there is no concurrency to prune
    work.stamp[0] += 1
    if goal == FINISH:
        pending = _seed_finish(net, table, work, marking)
    else:
        pending = _include(work, 0, net.labelled, net.labelled_at, goal)
    found = 0
    while pending and found < enabled:
        pending -= 1
        work.examined[0] += 1
        transition = work.pending[pending]
        # A disabled member waits for one place: take the one that adds the fewest members.
        lacking, fewest = -1, len(net.label) + 1
        for i in range(net.needs_at[transition], net.needs_at[transition + 1]):
            place = net.needs[i, 0]
            if table.tokens[place] < net.needs[i, 1]:
                producers = net.producers_at[place + 1] - net.producers_at[place]
                if work.awaited[place] == work.stamp[0]:
                    producers = 0
                if producers < fewest:
                    lacking, fewest = place, producers
        if lacking < 0:
            # An enabled member brings in every transition that it could disable.
            found += 1
            for i in range(net.changes_at[transition], net.changes_at[transition + 1]):
                if net.changes[i, 1] < 0:
                    place = net.changes[i, 0]
                    pending = _include(work, pending, net.consumers, net.consumers_at, place)
        elif fewest:
            work.awaited[lacking] = work.stamp[0]
            pending = _include(work, pending, net.producers, net.producers_at, lacking)
    count = 0
    for i in range(enabled):
        if work.member[table.enabled[i]] == work.stamp[0]:
            table.enabled[count] = table.enabled[i]
            count += 1
    return count
