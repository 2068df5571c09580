"""The net as a lazily built automaton: from a marking, the steps worth taking towards a goal.

A step is a shortest run of silent transitions followed by one visible transition. Steps are
computed once per marking and goal, and shared by every trace.
"""

from typing import NamedTuple

import numpy as np

from casecast.arrays import Ints
from casecast.conformance.markings import (
    FULL,
    PLACE_MASK,
    Markings,
    fire,
    load,
    new_markings,
    unload,
)
from casecast.conformance.net_arrays import SILENT, NetArrays
from casecast.conformance.outlook import MAY, MUST
from casecast.conformance.stubborn import FINISH, Stubborn, list_stubborn, new_stubborn
from casecast.jit import helper, inlined

# Silent runs are followed this far at once. What is left over becomes a QUIET step, which the
# search takes up only if it has to; so endless silent behaviour is no obstacle in itself.
_SILENT_MARKINGS = 32

SYNC, MODEL, QUIET = 0, 1, 2  # kinds of step; a QUIET one has no visible transition
TARGET, KIND, SILENT_MOVES, RUN = 0, 1, 2, 3  # columns of `steps`
TRANSITION, BEFORE = 0, 1  # columns of `runs`, which are lists linked backwards
SOURCE, GOAL, FIRST, END, WORK, CHARGED, CHAIN = 0, 1, 2, 3, 4, 5, 6  # columns of `fans`
FANS, STEPS, RUNS, VISIT = 0, 1, 2, 3  # entries of `counts`


class Automaton(NamedTuple):
    markings: Markings
    stubborn: Stubborn
    counts: Ints
    fans: Ints  # per marking and goal: its range of steps, and the markings explored for them
    bucket: Ints
    steps: Ints
    runs: Ints
    place_outlook: Ints
    outlook: Ints  # per marking, once `described`
    described: Ints
    visited: Ints  # per marking
    queue: Ints  # (marking, run, silent moves)


def new_automaton(net: NetArrays, place_outlook: Ints, capacity: int) -> Automaton:
    return Automaton(
        markings=new_markings(net, capacity),
        stubborn=new_stubborn(net),
        counts=np.zeros(4, np.int64),
        fans=np.empty((capacity, 8), np.int32),
        bucket=np.zeros(capacity, np.int32),
        steps=np.empty((4 * capacity, 4), np.int32),
        runs=np.empty((8 * capacity, 2), np.int32),
        place_outlook=place_outlook,
        outlook=np.empty((capacity, *place_outlook.shape[1:]), np.int64),
        described=np.zeros(capacity, np.int8),
        visited=np.zeros(capacity, np.int64),
        queue=np.empty((_SILENT_MARKINGS * (len(net.label) + 1), 3), np.int64),
    )


@inlined
def describe(automaton: Automaton, marking: int) -> None:
    """Work out which labels may and must still fire from a marking."""
    if automaton.described[marking]:
        return
    automaton.described[marking] = 1
    table, places = automaton.markings, automaton.place_outlook
    for word in range(places.shape[2]):
        may, must = places[-1, MAY, word], 0
        for i in range(table.marked_at[marking], table.marked_at[marking + 1]):
            may |= places[table.marked[i] & PLACE_MASK, MAY, word]
            must |= places[table.marked[i] & PLACE_MASK, MUST, word]
        automaton.outlook[marking, MAY, word] = may
        automaton.outlook[marking, MUST, word] = must


@inlined
def foresees(automaton: Automaton, marking: int, side: int, label: int) -> bool:
    return (automaton.outlook[marking, side, label >> 6] >> (label & 63)) & 1 != 0


@inlined
def fan(net: NetArrays, automaton: Automaton, marking: int, goal: int, final: int) -> int:
    """The row of `fans` for this marking and goal, or FULL."""
    slot = (marking * 40503 + goal) & (len(automaton.bucket) - 1)
    row = automaton.bucket[slot] - 1
    while row >= 0:
        if automaton.fans[row, SOURCE] == marking and automaton.fans[row, GOAL] == goal:
            return row
        row = automaton.fans[row, CHAIN] - 1
    return _add_fan(net, automaton, marking, goal, final, slot)


@inlined
def _add_step(
    net: NetArrays, automaton: Automaton, goal: int, target: int, kind: int, silent: int, run: int
) -> None:
    describe(automaton, target)
    impossible = len(net.labelled_at) - 1
    if foresees(automaton, target, MUST, impossible):
        return
    if kind != SYNC and goal != FINISH and not foresees(automaton, target, MAY, goal):
        return
    step = automaton.counts[STEPS]
    automaton.counts[STEPS] += 1
    automaton.steps[step, TARGET] = target
    automaton.steps[step, KIND] = kind
    automaton.steps[step, SILENT_MOVES] = silent
    automaton.steps[step, RUN] = run


@helper
def _add_fan(
    net: NetArrays, automaton: Automaton, source: int, goal: int, final: int, slot: int
) -> int:
    table, counts, queue = automaton.markings, automaton.counts, automaton.queue
    row, first = counts[FANS], counts[STEPS]
    if row == len(automaton.fans):
        return FULL
    counts[VISIT] += 1
    automaton.visited[source] = counts[VISIT]
    queue[0, 0], queue[0, 1], queue[0, 2] = source, -1, 0
    head, tail, work = 0, 1, 0
    while head < tail:
        marking, run, silent = queue[head, 0], queue[head, 1], queue[head, 2]
        head += 1
        if counts[STEPS] + len(net.label) >= len(automaton.steps):
            return FULL
        if counts[RUNS] + len(net.label) > len(automaton.runs):
            return FULL
        if head > _SILENT_MARKINGS or (goal == FINISH and marking == final):
            _add_step(net, automaton, goal, marking, QUIET, silent, run)
            continue
        load(table, marking)
        for i in range(list_stubborn(net, table, automaton.stubborn, marking, goal)):
            transition = table.enabled[i]
            label = net.label[transition]
            after = fire(net, table, marking, transition)
            if after == FULL:
                return FULL
            work += 1
            if label == SILENT and automaton.visited[after] == counts[VISIT]:
                continue
            longer = counts[RUNS]
            counts[RUNS] += 1
            automaton.runs[longer, TRANSITION], automaton.runs[longer, BEFORE] = transition, run
            if label == SILENT:
                automaton.visited[after] = counts[VISIT]
                queue[tail, 0], queue[tail, 1], queue[tail, 2] = after, longer, silent + 1
                tail += 1
            else:
                kind = SYNC if label == goal else MODEL
                _add_step(net, automaton, goal, after, kind, silent, longer)
        unload(table, marking)

    # A model move is pointless where silent moves reach the same marking.
    end = first
    for step in range(first, counts[STEPS]):
        target = automaton.steps[step, TARGET]
        if automaton.steps[step, KIND] != MODEL or automaton.visited[target] != counts[VISIT]:
            for column in range(4):
                automaton.steps[end, column] = automaton.steps[step, column]
            end += 1
    counts[STEPS] = end
    counts[FANS] += 1
    fans = automaton.fans
    fans[row, SOURCE], fans[row, GOAL], fans[row, FIRST], fans[row, END] = source, goal, first, end
    fans[row, WORK], fans[row, CHARGED], fans[row, CHAIN] = work, -1, automaton.bucket[slot]
    automaton.bucket[slot] = row + 1
    return row
