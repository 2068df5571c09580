"""Running the search over many traces in one compiled call, and writing down the moves."""

from casecast.conformance.automaton import (
    BEFORE,
    KIND,
    RUN,
    SILENT_MOVES,
    SYNC,
    TAU,
    TRANSITION,
    Automaton,
)
from casecast.conformance.markings import FULL, add
from casecast.conformance.search import (
    AUTOMATON_FULL,
    COST,
    FOUND,
    LOG_MOVE,
    LOWER,
    MARKING,
    OVER_BUDGET,
    PARENT,
    POSITION,
    SOLVED,
    STATES_FULL,
    STEP,
    UNPROVEN,
    Query,
    Search,
    Tables,
    run_search,
)
from casecast.support.arrays import Ints
from casecast.support.jit import helper, kernel
from casecast.support.structs import Struct

MOVES_FULL = STATES_FULL + 1
NO_BOUND = 2**31 - 1
_GREEDY_DIVISOR = 16  # past a trace's budget, each further search gets this much less


class Results(Struct):
    """Per trace; and per prefix, where trace t's first k events are at `offsets[t] + t + k`."""

    outcome: Ints
    cost: Ints
    lower: Ints  # no alignment of the whole trace costs less
    upper: Ints  # the cost of the cheapest one that was found, or NO_BOUND
    move_count: Ints
    cut_short: Ints  # whether its first search passed the budget
    proven: Ints  # how many of its prefixes, shortest first, have a proven cheapest alignment
    prefix_marking: Ints


class Batch(Struct):
    labels: Ints
    offsets: Ints
    results: Results
    moves: Ints
    numbers: Ints  # the traces to align


@helper
def _write_moves(
    automaton: Automaton, search: Search, state: int, shift: int, moves: Ints, written: int
) -> int:
    """Append the (event, transition) pairs that lead to `state`; give the new end, or FULL."""
    states, steps = search.states, automaton.steps
    end, link = written, state
    while link:
        step = states[link, STEP]
        end += 1 if step == LOG_MOVE else steps[step, SILENT_MOVES] + (steps[step, KIND] != TAU)
        link = states[link, PARENT]
    if end > len(moves):
        return FULL
    move = end
    while state:
        step, event = states[state, STEP], shift + states[state, POSITION] - 1
        if step == LOG_MOVE:
            move -= 1
            moves[move, 0], moves[move, 1] = event, -1
        else:
            run = steps[step, RUN]
            if steps[step, KIND] != SYNC:
                event = -1
            while run >= 0:
                move -= 1
                moves[move, 0], moves[move, 1] = event, automaton.runs[run, TRANSITION]
                run, event = automaton.runs[run, BEFORE], -1
        state = states[state, PARENT]
    return end


@helper
def _align_trace(tables: Tables, query: Query, batch: Batch, number: int, written: int) -> int:
    net, automaton, search = tables.net, tables.automaton, tables.search
    results, moves, start = batch.results, batch.moves, batch.offsets[number]
    length, first_prefix = batch.offsets[number + 1] - start, start + number
    marking = add(net, automaton.markings, net.initial, 0, len(net.initial))
    final = add(net, automaton.markings, net.final, 0, len(net.final))
    if final == FULL:
        return AUTOMATON_FULL
    greedy = Query(
        query.log_cost,
        query.model_cost,
        query.max_cost,
        query.max_states // _GREEDY_DIVISOR,
        query.prefixes,
        False,
        query.check_finishing,
        query.prunes,
    )
    done, cost, end, proven = 0, 0, written, length + 1
    while True:
        for position in range(length - done):
            search.trace[position] = batch.labels[start + done + position]
        outcome = run_search(tables, query, length - done, marking, final)
        if proven > length:  # the first search, which starts from the initial marking
            results.lower[number] = search.counts[LOWER] * (search.counts[UNPROVEN] > length)
            results.upper[number], results.cut_short[number] = NO_BOUND, outcome >= OVER_BUDGET
        if outcome >= AUTOMATON_FULL or (outcome != FOUND and not query.prefixes):
            return outcome
        solved = search.counts[SOLVED] if query.prefixes else length + 1
        if query.prefixes:
            proven = min(proven, done + search.counts[UNPROVEN])
            for position in range(solved):
                at = first_prefix + done + position
                results.prefix_marking[at] = search.states[search.best[position], MARKING]
        state = search.best[solved - 1]
        end = _write_moves(automaton, search, state, done, moves, end)
        if end == FULL or end == len(moves):
            return MOVES_FULL
        marking, cost = search.states[state, MARKING], cost + search.states[state, COST]
        if outcome != FOUND:
            proven = min(proven, done + solved)
        if outcome != OVER_BUDGET:
            results.cost[number], results.move_count[number] = cost, end - written
            results.proven[number] = proven
            return outcome
        # Past the budget, keep the longest prefix's alignment and go on greedily from its marking.
        query = greedy
        done += solved - 1
        if solved == 1:
            moves[end, 0], moves[end, 1] = done, -1
            done, cost, end = done + 1, cost + query.log_cost, end + 1


@kernel
def align_batch(tables: Tables, query: Query, batch: Batch) -> tuple[int, int]:
    """Align the traces until a table is full; count traces and moves."""
    written, results = 0, batch.results
    for done in range(len(batch.numbers)):
        number = batch.numbers[done]
        results.outcome[number] = outcome = _align_trace(tables, query, batch, number, written)
        if outcome >= AUTOMATON_FULL:
            return done, written
        written += results.move_count[number]
    return len(batch.numbers), written
