"""The net as a lazily built automaton: from a marking, the steps worth taking towards a goal.

A step is a shortest run of silent transitions followed by one visible transition. Steps are
computed once per marking and goal, and serve every trace.
"""

import numpy as np

from casecast.conformance.heuristic import MAY, MUST
from casecast.conformance.markings import (
    FULL,
    PLACE_MASK,
    Markings,
    fire,
    is_enabled,
    label_words,
    load,
    new_markings,
    unload,
)
from casecast.conformance.net_arrays import SILENT, NetArrays
from casecast.conformance.relaxed_plan import Planner, new_planner, plan_run
from casecast.conformance.stubborn import FINISH, Stubborn, list_stubborn, new_stubborn
from casecast.support.arrays import Ints
from casecast.support.jit import helper, inlined
from casecast.support.structs import Struct

# Silent runs are followed this far at once. What is left over becomes a TAU step, which the
# search takes up only if it has to; so endless silent behaviour is no obstacle in itself.
_SILENT_MARKINGS = 16
_STUCK = FULL - 1
_ITEMS_PER_STATE = 32

SYNC, MODEL, TAU = 0, 1, 2  # kinds of step; a TAU one has no visible transition
TARGET, KIND, SILENT_MOVES, RUN = 0, 1, 2, 3  # columns of `steps`
TRANSITION, BEFORE = 0, 1  # columns of `runs`, which are lists linked backwards
# Columns of `expansions`. Its steps are FIRST to END; the MODEL ones start at FIRST_MODEL.
SOURCE, GOAL, FIRST, FIRST_MODEL, END, WORK, CHARGED, CHAIN = 0, 1, 2, 3, 4, 5, 6, 7
EXPANSIONS, STEPS, RUNS, VISIT = 0, 1, 2, 3  # entries of `counts`


class Automaton(Struct):
    markings: Markings
    stubborn: Stubborn
    planner: Planner
    counts: Ints
    expansions: Ints  # per marking and goal: its range of steps, and the work to find them
    bucket: Ints
    steps: Ints
    runs: Ints
    place_heuristic: Ints
    heuristic: Ints  # per marking, once it `has_heuristic`
    has_heuristic: Ints
    visited: Ints  # per marking
    synced: Ints  # per marking
    queue: Ints  # markings that silent moves reach, as rows like those of `steps`
    model_steps: Ints  # likewise, those that a model move reaches


def new_automaton(net: NetArrays, place_heuristic: Ints, capacity: int) -> Automaton:
    most_steps = _SILENT_MARKINGS * (len(net.label) + 1)
    return Automaton(
        markings=new_markings(net, capacity),
        stubborn=new_stubborn(net),
        planner=new_planner(net),
        counts=np.zeros(4, np.int64),
        expansions=np.empty((capacity, 8), np.int32),
        bucket=np.zeros(capacity, np.int32),
        steps=np.empty((4 * capacity + most_steps, 4), np.int32),
        runs=np.empty((8 * capacity, 2), np.int32),
        place_heuristic=place_heuristic,
        heuristic=np.empty((capacity, place_heuristic.shape[1]), np.int64),
        has_heuristic=np.zeros(capacity, np.int8),
        visited=np.zeros(capacity, np.int64),
        synced=np.zeros(capacity, np.int64),
        queue=np.empty((most_steps, 4), np.int32),
        model_steps=np.empty((most_steps, 4), np.int32),
    )


@inlined
def compute_heuristic(net: NetArrays, automaton: Automaton, marking: int) -> None:
    """Find the labels that may and must still fire from a marking."""
    if automaton.has_heuristic[marking]:
        return
    automaton.has_heuristic[marking] = 1
    table, places = automaton.markings, automaton.place_heuristic
    for word in range(label_words(net)):
        may, must = places[len(places) - 1, 2 * word + MAY], 0
        for i in range(table.marked_at[marking], table.marked_at[marking + 1]):
            may |= places[table.marked[i] & PLACE_MASK, 2 * word + MAY]
            must |= places[table.marked[i] & PLACE_MASK, 2 * word + MUST]
        automaton.heuristic[marking, 2 * word + MAY] = may
        automaton.heuristic[marking, 2 * word + MUST] = must


@inlined
def has_label(automaton: Automaton, marking: int, side: int, label: int) -> bool:
    return (automaton.heuristic[marking, 2 * (label >> 6) + side] >> (label & 63)) & 1 != 0


@inlined
def expand(net: NetArrays, automaton: Automaton, marking: int, goal: int, final: int) -> int:
    """The row of `expansions` for this marking and goal, or FULL."""
    slot = (marking * 40503 + goal) & (len(automaton.bucket) - 1)
    row = automaton.bucket[slot] - 1
    while row >= 0:
        if automaton.expansions[row, SOURCE] == marking and automaton.expansions[row, GOAL] == goal:
            return row
        row = automaton.expansions[row, CHAIN] - 1
    return _add_expansion(net, automaton, marking, goal, final, slot)


@inlined
def _put(rows: Ints, row: int, target: int, kind: int, silent_moves: int, run: int) -> int:
    rows[row, TARGET], rows[row, KIND] = target, kind
    rows[row, SILENT_MOVES], rows[row, RUN] = silent_moves, run
    return row + 1


@helper
def _fire_plan(net: NetArrays, automaton: Automaton, marking: int, length: int, run: int) -> int:
    """Fire the planner's transitions, written from `run` on; give the marking, STUCK or FULL."""
    table = automaton.markings
    if run + length > len(automaton.runs):
        return FULL
    for i in range(length):
        transition = automaton.planner.plan[i]
        load(table, marking)
        can_fire = is_enabled(net, table, transition)
        after = fire(net, table, marking, transition) if can_fire else _STUCK
        unload(table, marking)
        if after < 0:
            return after
        automaton.runs[run + i, TRANSITION] = transition
        automaton.runs[run + i, BEFORE] = run + i - 1 if i else -1
        marking = after
    return marking


@helper
def _add_expansion(
    net: NetArrays, automaton: Automaton, source: int, goal: int, final: int, slot: int
) -> int:
    """Explore silent moves breadth first, so that each step has the fewest of them."""
    table, counts, steps = automaton.markings, automaton.counts, automaton.steps
    queue, model_steps, visited = automaton.queue, automaton.model_steps, automaton.visited
    row, first, run = counts[EXPANSIONS], counts[STEPS], counts[RUNS]
    if row == len(automaton.expansions) or first + len(queue) > len(steps):
        return FULL
    counts[VISIT] += 1
    visited[source] = visit = counts[VISIT]
    impossible = len(net.labelled_at) - 1
    queue[0, TARGET], queue[0, SILENT_MOVES], queue[0, RUN] = source, 0, -1
    head, tail, end, model_moves, work = 0, 1, first, 0, 0
    arrived = False
    while head < tail:
        marking = queue[head, TARGET]
        silent, before = queue[head, SILENT_MOVES], queue[head, RUN]
        head += 1
        if head > _SILENT_MARKINGS or (goal == FINISH and marking == final):
            end = _put(steps, end, marking, TAU, silent, before)
            arrived |= goal == FINISH and marking == final
            continue
        if run + len(net.label) > len(automaton.runs):
            return FULL
        load(table, marking)
        # Wide markings and large stubborn sets are slow, and the budget is there to bound time.
        effort = 1 + (table.marked_at[marking + 1] - table.marked_at[marking]) // _ITEMS_PER_STATE
        options = list_stubborn(net, table, automaton.stubborn, marking, goal)
        work += automaton.stubborn.examined[0] // _ITEMS_PER_STATE
        for i in range(options):
            transition = table.enabled[i]
            after = fire(net, table, marking, transition)
            if after == FULL:
                return FULL
            work += effort
            compute_heuristic(net, automaton, after)
            label = net.label[transition]
            if has_label(automaton, after, MUST, impossible):
                continue
            if label != SILENT and label == goal:
                if automaton.synced[after] == visit:
                    continue
                automaton.synced[after], arrived = visit, True
                end = _put(steps, end, after, SYNC, silent, run)
            elif visited[after] == visit or not (
                goal == FINISH or has_label(automaton, after, MAY, goal)
            ):
                continue
            elif label == SILENT:
                visited[after] = visit
                tail = _put(queue, tail, after, TAU, silent + 1, run)
            elif visited[after] != -visit:
                visited[after] = -visit
                model_moves = _put(model_steps, model_moves, after, MODEL, silent, run)
            else:
                continue
            automaton.runs[run, TRANSITION], automaton.runs[run, BEFORE] = transition, before
            run += 1
        unload(table, marking)

    # A planned step is only one more option, so the search stays exact.
    if tail > _SILENT_MARKINGS and not arrived:
        length = plan_run(net, table, automaton.planner, source, goal)
        after = _fire_plan(net, automaton, source, length, run) if length else _STUCK
        if after == FULL:
            return FULL
        work += length
        if after != _STUCK and (goal != FINISH or after == final):
            compute_heuristic(net, automaton, after)
            kind, run = TAU if goal == FINISH else SYNC, run + length
            end = _put(steps, end, after, kind, length - (kind == SYNC), run - 1)

    expansions = automaton.expansions
    expansions[row, SOURCE], expansions[row, GOAL] = source, goal
    expansions[row, FIRST], expansions[row, FIRST_MODEL] = first, end
    for step in range(model_moves):
        # A model move is pointless where silent moves reach the same marking.
        if visited[model_steps[step, TARGET]] != visit:
            for column in range(4):
                steps[end, column] = model_steps[step, column]
            end += 1
    expansions[row, END], expansions[row, WORK], expansions[row, CHARGED] = end, work, -1
    expansions[row, CHAIN], automaton.bucket[slot] = automaton.bucket[slot], row + 1
    counts[EXPANSIONS], counts[STEPS], counts[RUNS] = row + 1, end, run
    return row
