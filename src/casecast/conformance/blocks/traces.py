"""Aligning many traces by their blocks in one compiled call, and writing down the results."""

from casecast.conformance.batch import Batch
from casecast.conformance.blocks.arrays import (
    COLUMN,
    ENTRY,
    EXIT,
    LEFT,
    NONE,
    OPENS,
    RIGHT,
    ROW,
    SOURCE,
    TARGET,
    UNIT,
    BlockArrays,
)
from casecast.conformance.blocks.runs import (
    BEST,
    EDGE,
    FIRST,
    LAST_STEP,
    NEXT,
    NOTES,
    OF,
    OLDER,
    PREVIOUS,
    SINCE,
    START,
    TO_ANY,
    TO_EXIT,
    USED,
    WORK,
    Runs,
    advance,
    list_readers,
    new_run,
    settle,
)
from casecast.conformance.markings import FULL
from casecast.conformance.search import CUT_OFF, FOUND, OVER_BUDGET, Query
from casecast.support.arrays import Ints
from casecast.support.jit import helper, kernel
from casecast.support.structs import Struct

_MAX_WORK = 1 << 26  # steps looked at for one trace

_STEP, _PLACE, _ENTRY, _EVENT = range(4)  # columns of `stack`


class Output(Struct):
    stack: Ints  # the chains of steps that are being followed back
    fired: Ints  # a trace's transitions from last to first, and their turns
    turns: Ints  # turn 2e holds the model moves ahead of event e, and turn 2e + 1 the event
    place_key: Ints
    marked: Ints  # the places of each prefix's marking, laid end to end
    marked_at: Ints  # per prefix of the batch


@helper
def _push(
    net: BlockArrays, runs: Runs, out: Output, size: int, run: int, event: int, whole: bool
) -> int:
    """Stack a run's best step for the events ahead of `event`: to the exit, or else to anywhere."""
    cells = runs.cells
    step, place = cells[run, LAST_STEP], NONE
    if whole:
        note, place = cells[run, NOTES], net.machines[cells[run, OF], EXIT]
        while note != NONE and cells[note, SINCE] >= event:
            note = cells[note, OLDER]
        step = NONE if note == NONE else cells[note, BEST]
    out.stack[size, _STEP], out.stack[size, _PLACE] = step, place
    out.stack[size, _ENTRY], out.stack[size, _EVENT] = net.machines[cells[run, OF], ENTRY], event
    return size + 1


@helper
def _follow(net: BlockArrays, runs: Runs, out: Output, root: int, length: int, whole: bool) -> int:
    """Follow the best steps back, branch after branch, into `fired`; count them, or give FULL."""
    cells, stack = runs.cells, out.stack
    size, count = _push(net, runs, out, 0, root, length, whole), 0
    while size:
        top = size - 1
        step, place, event = stack[top, _STEP], stack[top, _PLACE], stack[top, _EVENT]
        goal = stack[top, _ENTRY] if step == NONE else net.edges[cells[step, EDGE], TARGET]
        if place != goal and place != NONE:
            edge = net.last_edge[net.places[goal, ROW] + net.places[place, COLUMN]]
            left, right, turn = net.edges[edge, LEFT], net.edges[edge, RIGHT], 2 * event
        elif step != NONE:
            edge, left, right = cells[step, EDGE], cells[step, LEFT], cells[step, RIGHT]
            stack[top, _STEP], stack[top, _EVENT] = cells[step, PREVIOUS], cells[step, START]
            turn = 2 * cells[step, START] + 1
        else:
            size = top
            continue
        stack[top, _PLACE] = net.edges[edge, SOURCE]
        if left != NONE:
            size = _push(net, runs, out, size, left, event, place != NONE)
            size = _push(net, runs, out, size, right, event, place != NONE)
        elif count == len(out.fired):
            return FULL
        else:
            out.fired[count, 0], out.fired[count, 1] = edge, turn
            count += 1
    return count


@helper
def _write_moves(out: Output, moves: Ints, written: int, count: int, length: int) -> int:
    """Merge the branches by a counting sort on turns; give the moves' new end, or FULL."""
    for turn in range(2 * length + 1):
        out.turns[turn] = turn & 1
    for i in range(count):
        out.turns[out.fired[i, 1]] += 1 - (out.fired[i, 1] & 1)
    for turn in range(2 * length + 1):
        written = out.turns[turn] = written + out.turns[turn]
        if written > len(moves):
            return FULL
        if turn & 1:
            moves[written - 1, 0], moves[written - 1, 1] = turn >> 1, NONE
    for i in range(count):
        turn = out.fired[i, 1]
        move = out.turns[turn] = out.turns[turn] - 1
        moves[move, 0], moves[move, 1] = turn >> 1 if turn & 1 else NONE, out.fired[i, 0]
    return written


@helper
def _write_marking(net: BlockArrays, runs: Runs, out: Output, root: int, prefix: int) -> int:
    """Append the marking that the best prefix alignment so far reaches, and give its key."""
    cells, stack = runs.cells, out.stack
    stack[0, 0], size, key, end = root, 1, 0, out.marked_at[prefix]
    while size:
        size -= 1
        step = cells[stack[size, 0], LAST_STEP]
        if step != NONE and cells[step, LEFT] != NONE:
            stack[size, 0], stack[size + 1, 0] = cells[step, LEFT], cells[step, RIGHT]
            size += 2
            continue
        place = net.machines[cells[stack[size, 0], OF], ENTRY]
        if step != NONE:
            place = net.edges[cells[step, EDGE], TARGET]
        block = net.places[place, OPENS]
        if block != NONE:
            stack[size, 0], stack[size + 1, 0] = net.edges[block, LEFT], net.edges[block, RIGHT]
            size += 2
        else:
            out.marked[end], end, key = place, end + 1, key + out.place_key[place]
    out.marked_at[prefix + 1] = end
    return key


@helper
def _read(net: BlockArrays, runs: Runs, root: int, event: int, gain: int, most_cells: int) -> int:
    """Show an event to the runs that it concerns, from the root down; give an outcome or FULL."""
    counts = runs.counts
    runs.queue[0], head, tail = root, 0, 1
    while head < tail:
        run, head = runs.queue[head], head + 1
        edge = runs.machines[runs.cells[run, OF], FIRST]
        while edge != NONE:
            if counts[USED] + tail + 3 > len(runs.cells):  # a step, a run, and a note for each run
                return FULL
            tail, edge = advance(net, runs, run, edge, event, tail), runs.edges[edge, NEXT]
    if counts[USED] + tail > len(runs.cells):
        return FULL
    while tail:
        tail -= 1
        settle(net, runs, runs.queue[tail], event, gain)
    over = counts[USED] > most_cells or counts[WORK] > _MAX_WORK
    return OVER_BUDGET if over else FOUND


@kernel
def align_traces(
    net: BlockArrays, runs: Runs, out: Output, query: Query, batch: Batch
) -> tuple[int, int]:
    """Align the traces until a table is full; count traces and moves."""
    results, machines, gain = batch.results, len(net.machines), query.log_cost * UNIT
    written, prefix = 0, 0
    for done in range(len(batch.numbers)):
        number = batch.numbers[done]
        start, length = batch.offsets[number], batch.offsets[number + 1] - batch.offsets[number]
        runs.counts[USED], runs.counts[WORK] = machines, 0
        root, outcome = new_run(runs, machines - 1), FOUND
        for event in range(length + 1):
            if query.prefixes:
                if out.marked_at[prefix] + machines > len(out.marked):
                    return done, written
                key = _write_marking(net, runs, out, root, prefix)
                results.prefix_marking[start + number + event], prefix = key, prefix + 1
            if event < length and outcome == FOUND and batch.labels[start + event] >= 0:
                list_readers(net, runs, batch.labels[start + event])
                outcome = _read(net, runs, root, event, gain, query.max_states)
                if outcome == FULL:
                    return done, written
        weight = runs.cells[root, TO_ANY if query.prefixes else TO_EXIT]
        cost = length * query.log_cost + weight // UNIT
        if outcome == FOUND and cost > query.max_cost:
            outcome = CUT_OFF
        results.outcome[number] = outcome
        if outcome == FOUND:
            count = _follow(net, runs, out, root, length, not query.prefixes)
            end = _write_moves(out, batch.moves, written, count, length)
            if count == FULL or end == FULL:
                return done, written
            results.cost[number], results.move_count[number] = cost, end - written
            results.proven[number], written = length + 1, end
    return len(batch.numbers), written
