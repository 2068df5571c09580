"""Alignment by dynamic programming over blocks, one event at a time.

Concurrent branches share no label, so each aligns its own events alone (Schwanen, Pakusa and
van der Aalst). What is open is where a block begins and ends:

- A *run* holds the best alignments of one machine with the events from one position on. Every
  alignment that starts the machine there shares it.
- A *step* of a run takes a visible transition, or enters a block with a run for each branch. It
  links to the step before it; the model moves between the two are the cheapest path.

Weights count from an alignment of log moves alone: a synchronous move gains a log move's cost,
and a run need not look at the events of other machines.
"""

from casecast.conformance.blocks.arrays import (
    AHEAD,
    BEHIND,
    BLOCK,
    COLUMN,
    ENTRY,
    EXIT,
    LEFT,
    MACHINE,
    NEVER,
    NONE,
    RIGHT,
    ROW,
    SAME_LABEL,
    SOURCE,
    TARGET,
    UNIT,
    BlockArrays,
)
from casecast.support.arrays import Ints
from casecast.support.jit import helper
from casecast.support.structs import Struct

# Runs, steps and notes are rows of `cells`, after one row per machine for a run without events.
# A run has its machine and its newest step; its least weight to the exit; its least weight to
# anywhere, and the step that has it; the least and the most by which its weights can differ
# from a new run's, whatever follows; its newest note; and the last event that it saw.
OF, STEPS, TO_EXIT, TO_ANY, LAST_STEP, LEAD, LAG, NOTES, SEEN = range(9)
# A step has its edge and the run's next older step; its branches' runs at LEFT and RIGHT; its
# weights before and after the edge; the step that it follows; and its first event.
EDGE, OLDER, _, _, BEFORE, AFTER, PREVIOUS, START = range(8)
BEST, _, SINCE = range(3)  # a note says which step was best for the exit since an event; has OLDER

# Per machine: the first of its edges that can read the event, and its run that starts there.
FIRST, FRESH, LISTED = range(3)
NEXT, SIDE = range(2)  # per edge: the next such edge, and the branch that has the event
USED, WORK, LISTS = range(3)  # entries of `counts`

# With more steps on one edge, a run compares only their costs, and no longer their silent moves.
MAX_RIVALS = 64


class Runs(Struct):
    counts: Ints
    cells: Ints
    queue: Ints  # the runs that see the event, each ahead of its branches' runs
    machines: Ints
    edges: Ints


@helper
def list_readers(net: BlockArrays, runs: Runs, label: int) -> None:
    """List the transitions with this label, and the blocks around them."""
    runs.counts[LISTS] = listed = runs.counts[LISTS] + 1
    transition = net.labelled[label]
    while transition != NONE:
        edge = transition
        while edge != NONE:
            machine = net.edges[edge, MACHINE]
            if runs.machines[machine, LISTED] == listed:
                runs.edges[edge, NEXT] = runs.machines[machine, FIRST]
                runs.machines[machine, FIRST] = edge
                break
            runs.edges[edge, NEXT], runs.machines[machine, FIRST] = NONE, edge
            runs.machines[machine, FRESH], runs.machines[machine, LISTED] = NONE, listed
            edge = net.machines[machine, BLOCK]
            if edge != NONE:
                runs.edges[edge, SIDE] = LEFT if net.edges[edge, LEFT] == machine else RIGHT
        transition = net.edges[transition, SAME_LABEL]


@helper
def new_run(runs: Runs, machine: int) -> int:
    run = runs.counts[USED]
    runs.counts[USED] = run + 1
    for column in range(SEEN + 1):
        runs.cells[run, column] = runs.cells[machine, column]
    return run


@helper
def advance(net: BlockArrays, runs: Runs, run: int, edge: int, event: int, tail: int) -> int:
    """Let a run take the edge at this event, and queue its branches; give the queue's new end.

    There is no new step if an older one on its edge does as well whatever follows. An older one is
    dropped if a new one does better whatever follows.
    """
    cells, column = runs.cells, net.places[net.edges[edge, SOURCE], COLUMN]
    before = net.distance[net.places[net.machines[cells[run, OF], ENTRY], ROW] + column]
    previous, rival, rivals, step, work = NONE, NEVER, 0, cells[run, STEPS], 1
    while step != NONE:
        if cells[step, START] < event:
            row = net.places[net.edges[cells[step, EDGE], TARGET], ROW]
            weight = cells[step, AFTER] + net.distance[row + column]
            if weight < before or (weight == before and previous != NONE):
                before, previous = weight, step
            if cells[step, EDGE] == edge:
                weight, rivals = cells[step, BEFORE], rivals + 1
                if cells[step, LEFT] != NONE:
                    weight += cells[cells[step, LEFT], LAG] + cells[cells[step, RIGHT], LAG]
                if weight < rival:
                    rival = weight
        step, work = cells[step, OLDER], work + 1
    runs.counts[WORK] += work
    slack = UNIT // 2 if rivals > MAX_RIVALS else 0
    if before + slack < rival:
        step = runs.counts[USED]
        cells[step, EDGE], cells[step, OLDER] = edge, cells[run, STEPS]
        cells[step, LEFT], cells[step, RIGHT] = net.edges[edge, LEFT], net.edges[edge, RIGHT]
        cells[step, BEFORE], cells[step, PREVIOUS], cells[step, START] = before, previous, event
        cells[run, STEPS], runs.counts[USED] = step, step + 1
        before -= slack
    elif before < rival:
        before = rival

    newer, step = run, cells[run, STEPS]  # a run's STEPS is the same column as a step's OLDER
    while step != NONE:
        if cells[step, EDGE] == edge:
            left, lead = cells[step, LEFT], cells[step, BEFORE]
            if left != NONE:
                lead += cells[left, LEAD] + cells[cells[step, RIGHT], LEAD]
            if lead > before and cells[step, START] < event:
                cells[newer, OLDER], step = cells[step, OLDER], newer
            elif left != NONE:
                branch = cells[step, runs.edges[edge, SIDE]]
                if branch < len(net.machines):
                    if runs.machines[branch, FRESH] == NONE:
                        runs.machines[branch, FRESH] = new_run(runs, branch)
                    branch = cells[step, runs.edges[edge, SIDE]] = runs.machines[branch, FRESH]
                if cells[branch, SEEN] != event:
                    cells[branch, SEEN], runs.queue[tail], tail = event, branch, tail + 1
        newer, step = step, cells[step, OLDER]
    return tail


@helper
def settle(net: BlockArrays, runs: Runs, run: int, event: int, gain: int) -> None:
    """Weigh a run's steps, once its branches are settled. Of equals, the oldest is best."""
    cells, column = runs.cells, net.places[net.machines[runs.cells[run, OF], EXIT], COLUMN]
    step, best, to_exit, last, to_any = cells[run, STEPS], NONE, NEVER, NONE, NEVER
    while step != NONE:
        edge, before, left = cells[step, EDGE], cells[step, BEFORE], cells[step, LEFT]
        after = inside = lead = lag = before - gain
        if left != NONE:
            right = cells[step, RIGHT]
            after = before + cells[left, TO_EXIT] + cells[right, TO_EXIT]
            inside = before + cells[left, TO_ANY] + cells[right, TO_ANY]
            lead = before + cells[left, LEAD] + cells[right, LEAD]
            lag = before + cells[left, LAG] + cells[right, LAG]
        cells[step, AFTER] = after
        lead -= net.edges[edge, AHEAD]
        if lead < cells[run, LEAD]:
            cells[run, LEAD] = lead
        lag += net.edges[edge, BEHIND]
        if lag < cells[run, LAG]:
            cells[run, LAG] = lag
        after += net.distance[net.places[net.edges[edge, TARGET], ROW] + column]
        if after <= to_exit:
            best, to_exit = step, after
        if inside <= to_any:
            last, to_any = step, inside
        step = cells[step, OLDER]
    if to_any < cells[run, TO_ANY]:
        cells[run, TO_ANY], cells[run, LAST_STEP] = to_any, last
    if to_exit < cells[run, TO_EXIT]:
        cells[run, TO_EXIT], older = to_exit, cells[run, NOTES]
        if older == NONE or cells[older, BEST] != best:
            note = cells[run, NOTES] = runs.counts[USED]
            cells[note, BEST], cells[note, OLDER], cells[note, SINCE] = best, older, event
            runs.counts[USED] = note + 1
