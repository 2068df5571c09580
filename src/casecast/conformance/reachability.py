"""Whether the final marking can still be reached from a marking."""

import numpy as np

from casecast.conformance.automaton import END, FIRST, TARGET, Automaton, expand
from casecast.conformance.heap import new_heap, pop, push
from casecast.conformance.markings import FULL
from casecast.conformance.net_arrays import PLACE_BITS, NetArrays
from casecast.conformance.stubborn import FINISH
from casecast.support.arrays import Ints
from casecast.support.jit import helper
from casecast.support.structs import Struct

YES, NO, UNKNOWN = 1, 2, 3
MAX_VISITED = 2_000


class Reachability(Struct):
    answer: Ints  # per marking; 0 until asked
    visited_from: Ints  # per marking: one more than the last marking whose search visited it
    visited: Ints
    heap: Ints


def new_reachability(capacity: int) -> Reachability:
    return Reachability(
        answer=np.zeros(capacity, np.int8),
        visited_from=np.zeros(capacity, np.int32),
        visited=np.empty(MAX_VISITED, np.int64),
        heap=new_heap(MAX_VISITED),
    )


@helper
def can_finish(
    net: NetArrays, automaton: Automaton, work: Reachability, start: int, final: int
) -> int:
    """YES, NO, UNKNOWN or FULL. Markings with few tokens are tried first, then the newest.

    Earlier answers never shorten a search, so an answer does not depend on what was asked before.
    """
    if start == final:
        return YES
    if work.answer[start]:
        return work.answer[start]
    table = automaton.markings
    work.visited[0], work.visited_from[start] = start, start + 1
    push(work.heap, 0, 0, 0)
    size, visited = 1, 1
    while size:
        row = expand(net, automaton, work.visited[-pop(work.heap, size)[1]], FINISH, final)
        size -= 1
        if row == FULL:
            return FULL
        for step in range(automaton.expansions[row, FIRST], automaton.expansions[row, END]):
            target = automaton.steps[step, TARGET]
            if work.visited_from[target] == start + 1:
                continue
            if target == final or visited == len(work.visited):
                work.answer[start] = YES if target == final else UNKNOWN
                return work.answer[start]
            tokens = 0
            for i in range(table.marked_at[target], table.marked_at[target + 1]):
                tokens += table.marked[i] >> PLACE_BITS
            work.visited[visited], work.visited_from[target] = target, start + 1
            push(work.heap, size, tokens, -visited)
            size, visited = size + 1, visited + 1
    for i in range(visited):
        work.answer[work.visited[i]] = NO
    return NO
