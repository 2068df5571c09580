"""The one alignment search: A* over (events consumed, marking), along the automaton's steps.

Model moves are put off until a synchronous move or the end needs them, which loses no optimum.
A full alignment ends in the final marking. For prefixes there is no lower bound to go by, so
the first state taken at each position is that prefix's alignment, whatever events follow.
"""

from typing import NamedTuple

import numpy as np

from casecast.conformance.automaton import (
    CHARGED,
    END,
    FIRST,
    FIRST_MODEL,
    KIND,
    SILENT_MOVES,
    SYNC,
    TARGET,
    WORK,
    Automaton,
    compute_heuristic,
    expand,
    has_label,
)
from casecast.conformance.heap import new_heap, pop, push
from casecast.conformance.heuristic import MAY, MUST
from casecast.conformance.markings import FULL, PLACE_MASK, label_words
from casecast.conformance.net_arrays import PLACE_BITS, NetArrays
from casecast.conformance.reachability import UNKNOWN, YES, Reachability, can_finish
from casecast.conformance.stubborn import FINISH
from casecast.support.arrays import Ints
from casecast.support.jit import count_bits, helper, inlined, lowest_bit
from casecast.support.structs import Struct

# How a search ends. The last two ask the caller for larger tables.
FOUND, CUT_OFF, UNREACHABLE, OVER_BUDGET, AUTOMATON_FULL, STATES_FULL = 0, 1, 2, 3, 4, 5
# Columns of `states`.
MARKING, POSITION, PARENT, STEP, COST, SILENTS, LOST, CHAIN = 0, 1, 2, 3, 4, 5, 6, 7
LOG_MOVE = -1  # in place of a step
SEARCHES, USED, SOLVED, UNPROVEN, LOWER = 0, 1, 2, 3, 4  # entries of `counts`
SCALE = 5_040  # makes whole numbers of most fractions that a linear program gives
_STATE_MASK = (1 << 30) - 1
_DEFERRED = 1 << 30  # in the heap: the state comes up again, for its model moves
_OPEN, _TAKEN, _REPLACED = 0, 1, 2


class Query(NamedTuple):
    log_cost: int
    model_cost: int
    max_cost: int
    max_states: int
    prefixes: bool
    fewest_silent: bool  # break ties by silent moves, not by progress in the trace
    check_finishing: bool
    prunes: bool  # in that check, the markings with a leftover token


class Search(Struct):
    counts: Ints
    states: Ints  # LOST counts the events ahead whose label can no longer fire
    status: Ints
    bucket: Ints
    heap: Ints
    trace: Ints  # labels; -1 is an activity that the net lacks
    ahead: Ints  # per position: the labels from there on, as bits
    earlier: Ints  # per position: the one before it with the same label, or -1
    first: Ints  # per label: its first position
    last: Ints
    best: Ints  # per solved position: its state


class Potentials(Struct):
    """Lower bounds for one trace, which are linear in the marking; see `marking_equation`.

    Bound k is (`position[k, events consumed]` − Σ `place[k, p]` · tokens in p) / SCALE.
    """

    place: Ints
    position: Ints


NO_POTENTIALS = Potentials(*np.empty((2, 0, 0), np.int64))


class Tables(Struct):
    net: NetArrays
    automaton: Automaton
    reachability: Reachability
    search: Search
    potentials: Potentials


def new_search(labels: int, length: int, capacity: int) -> Search:
    return Search(
        counts=np.zeros(5, np.int64),
        states=np.empty((capacity, 8), np.int32),
        status=np.empty(capacity, np.int8),
        bucket=np.zeros(2 * capacity, np.int32),
        heap=new_heap(capacity),
        trace=np.empty(length, np.int32),
        ahead=np.zeros((length + 1, labels // 64 + 1), np.int64),
        earlier=np.empty(length, np.int32),
        first=np.empty(labels, np.int32),
        last=np.empty(labels, np.int32),
        best=np.empty(length + 1, np.int32),
    )


def taken_states(search: Search) -> Ints:
    return np.flatnonzero(search.status[: search.counts[USED]] == _TAKEN)


@inlined
def _slot(search: Search, marking: int, position: int) -> int:
    return (marking * 7919 + position) & (len(search.bucket) - 1)


@inlined
def _index_trace(search: Search, length: int, words: int) -> int:
    """Fill in `earlier`, `last` and `ahead`, and count the events that the net lacks."""
    unknown = 0
    for word in range(words):
        search.ahead[length, word] = 0
    position = length
    while position:
        position -= 1
        for word in range(words):
            search.ahead[position, word] = search.ahead[position + 1, word]
        label = search.trace[position]
        if label < 0:
            unknown += 1
            continue
        if search.ahead[position, label >> 6] >> (label & 63) & 1:
            search.earlier[search.first[label]] = position
        else:
            search.last[label] = position
        search.earlier[position], search.first[label] = -1, position
        search.ahead[position, label >> 6] |= 1 << (label & 63)
    return unknown


@inlined
def _newly_lost(tables: Tables, before: int, after: int, position: int) -> int:
    """How many events from `position` on could fire from `before` but cannot from `after`."""
    search, heuristic, lost = tables.search, tables.automaton.heuristic, 0
    for word in range(label_words(tables.net)):
        gone = search.ahead[position, word] & ~heuristic[after, 2 * word + MAY]
        if before >= 0:
            gone &= heuristic[before, 2 * word + MAY]
        while gone:
            event = search.last[64 * word + lowest_bit(gone)]
            while event >= position:
                lost += 1
                event = search.earlier[event]
            gone &= gone - 1
    return lost


@inlined
def _missing(tables: Tables, marking: int, position: int) -> int:
    """How many labels must still fire but are not among the events from `position` on."""
    search, heuristic, missing = tables.search, tables.automaton.heuristic, 0
    for word in range(label_words(tables.net)):
        missing += count_bits(heuristic[marking, 2 * word + MUST] & ~search.ahead[position, word])
    return missing


@helper
def _potential(tables: Tables, marking: int, position: int) -> int:
    table, potentials, most = tables.automaton.markings, tables.potentials, 0
    for k in range(len(potentials.place)):
        bound = potentials.position[k, position]
        for i in range(table.marked_at[marking], table.marked_at[marking + 1]):
            entry = table.marked[i]
            bound -= potentials.place[k, entry & PLACE_MASK] * (entry >> PLACE_BITS)
        most = max(most, bound)
    return (most + SCALE - 1) // SCALE


@helper
def run_search(tables: Tables, query: Query, length: int, start: int, final: int) -> int:
    """Align the first `length` events of `search.trace`, and say how that ended.

    Results are in `search.best`: for prefixes at the first `counts[SOLVED]` positions, of which
    those from `counts[UNPROVEN]` on passed over a marking that might be able to finish.
    """
    net, automaton, reachability = tables.net, tables.automaton, tables.reachability
    search, counts, states = tables.search, tables.search.counts, tables.search.states
    steps, expansions = automaton.steps, automaton.expansions
    for state in range(counts[USED]):
        search.bucket[_slot(search, states[state, MARKING], states[state, POSITION])] = 0
    counts[SEARCHES] += 1
    counts[SOLVED], counts[UNPROVEN] = 0, length + 1
    compute_heuristic(net, automaton, start)
    lost = 0
    if not query.prefixes:
        lost = _index_trace(search, length, label_words(net)) + _newly_lost(tables, -1, start, 0)
    states[0, MARKING], states[0, POSITION], states[0, PARENT] = start, 0, -1
    states[0, STEP], states[0, COST], states[0, SILENTS] = LOG_MOVE, 0, 0
    states[0, LOST], states[0, CHAIN], search.status[0] = lost, 0, _OPEN
    search.bucket[_slot(search, start, 0)] = counts[USED] = 1
    push(search.heap, 0, 0, 0)
    size, spent, exhausted = 1, 0, UNREACHABLE

    while size:
        rank, entry = pop(search.heap, size)
        size -= 1
        state, deferred = entry & _STATE_MASK, entry & _DEFERRED != 0
        if search.status[state] != _OPEN and not deferred:
            continue
        search.status[state], counts[LOWER] = _TAKEN, rank >> 31
        marking, position = states[state, MARKING], states[state, POSITION]

        if query.prefixes and position == counts[SOLVED]:
            if query.check_finishing and state:
                answer = can_finish(net, automaton, reachability, marking, final, query.prunes)
                if answer == FULL:
                    return AUTOMATON_FULL
                if answer == UNKNOWN:
                    counts[UNPROVEN] = min(counts[UNPROVEN], position)
                    spent += len(reachability.visited)
                if answer != YES:
                    continue
            search.best[position] = state
            counts[SOLVED] += 1
        if position == length and (query.prefixes or marking == final):
            search.best[position] = state
            return FOUND

        first = first_model = end = 0
        goal = search.trace[position] if position < length else FINISH
        possible = position == length or (goal >= 0 and has_label(automaton, marking, MAY, goal))
        if possible:
            row = expand(net, automaton, marking, goal, final)
            if row == FULL:
                return AUTOMATON_FULL
            first, end = expansions[row, FIRST], expansions[row, END]
            first_model = expansions[row, FIRST_MODEL]
            # Charged whether cached or not, so that no result depends on other traces.
            if expansions[row, CHARGED] != counts[SEARCHES]:
                expansions[row, CHARGED] = counts[SEARCHES]
                spent += expansions[row, WORK]
        if state and spent + counts[USED] > query.max_states:
            return OVER_BUDGET
        if counts[USED] + end - first >= len(states):
            return STATES_FULL

        # The option after the steps is the log move. After a model move it is never needed,
        # because the two could change places.
        came_by = states[state, STEP]
        stop = end + (position < length and (came_by == LOG_MOVE or steps[came_by, KIND] == SYNC))
        if deferred:
            first = first_model
        elif end > first_model and (query.prefixes or not _missing(tables, marking, position)):
            # Partial expansion: these moves all raise the bound, and most are never needed.
            stop = first_model
            delay = min(query.log_cost, query.model_cost)
            if len(tables.potentials.place):  # which may have foreseen the cost of such a move
                plain = states[state, COST] + query.log_cost * states[state, LOST]
                delay = max(0, plain + delay - (rank >> 31))
            push(search.heap, size, rank + (delay << 31), entry | _DEFERRED)
            size += 1
        for option in range(first, stop):
            cost, silents, lost = states[state, COST], states[state, SILENTS], states[state, LOST]
            if option < end:
                step, target = option, steps[option, TARGET]
                reached = position + (steps[option, KIND] == SYNC)
                cost += query.model_cost * (option >= first_model)
                silents += steps[option, SILENT_MOVES]
            else:
                step, target, reached = LOG_MOVE, marking, position + 1
                cost += query.log_cost
                lost -= not possible

            slot = _slot(search, target, reached)
            duplicate = search.bucket[slot] - 1
            while duplicate >= 0 and (
                states[duplicate, MARKING] != target or states[duplicate, POSITION] != reached
            ):
                duplicate = states[duplicate, CHAIN] - 1
            if duplicate >= 0:
                if search.status[duplicate] == _TAKEN or states[duplicate, COST] < cost:
                    continue
                if states[duplicate, COST] == cost and states[duplicate, SILENTS] <= silents:
                    continue
                search.status[duplicate] = _REPLACED

            bound = cost
            if not query.prefixes:
                lost += _newly_lost(tables, marking, target, reached)
                bound += query.log_cost * lost
                bound += query.model_cost * _missing(tables, target, reached)
                if len(tables.potentials.place):
                    bound = max(bound, cost + _potential(tables, target, reached))
            if bound > query.max_cost:
                exhausted = CUT_OFF
                continue

            new = counts[USED]
            counts[USED] += 1
            states[new, MARKING], states[new, POSITION] = target, reached
            states[new, PARENT], states[new, STEP] = state, step
            states[new, COST], states[new, SILENTS], states[new, LOST] = cost, silents, lost
            states[new, CHAIN], search.status[new] = search.bucket[slot], _OPEN
            search.bucket[slot] = new + 1
            behind = 0 if query.fewest_silent else length - reached
            push(search.heap, size, bound << 31 | behind, silents << 31 | new)
            size += 1
    return exhausted
