"""Whether the final marking can still be reached from a marking."""

import numpy as np

from casecast.conformance.automaton import END, FIRST, TARGET, Automaton, expand
from casecast.conformance.heap import new_heap, pop, push
from casecast.conformance.markings import FULL, Markings, count_tokens, covers, load, unload
from casecast.conformance.net_arrays import NetArrays
from casecast.conformance.stubborn import FINISH
from casecast.support.arrays import Ints, offsets_of
from casecast.support.jit import helper
from casecast.support.structs import Struct

YES, NO, UNKNOWN = 1, 2, 3
MAX_VISITED = 2_000


class Reachability(Struct):
    answer: Ints  # per marking; 0 until asked
    visited_from: Ints  # per marking: one more than the last marking whose search visited it
    visited: Ints
    heap: Ints
    keeps_tokens: Ints  # one number: whether no token can vanish, nor leave a final place


def new_reachability(net: NetArrays, capacity: int) -> Reachability:
    needed = np.diff(offsets_of(net.needs[:, 1])[net.needs_at])
    outputs = needed + np.diff(offsets_of(net.changes[:, 1])[net.changes_at])
    keeps_tokens = outputs.all() and not net.final_tokens[net.needs[:, 0]].any()
    return Reachability(
        answer=np.zeros(capacity, np.int8),
        visited_from=np.zeros(capacity, np.int32),
        visited=np.empty(MAX_VISITED, np.int64),
        heap=new_heap(MAX_VISITED),
        keeps_tokens=np.array([keeps_tokens], np.int8),
    )


@helper
def _has_leftover(net: NetArrays, table: Markings, marking: int) -> bool:
    load(table, marking)
    covered = covers(table, net.final, 0, len(net.final))
    unload(table, marking)
    return covered


@helper
def can_finish(
    net: NetArrays, automaton: Automaton, work: Reachability, start: int, final: int, prunes: bool
) -> int:
    """YES, NO, UNKNOWN or FULL. Markings with few tokens are tried first, then the newest.

    Earlier answers never shorten a search, so an answer does not depend on what was asked before.
    If it `prunes`, it gives up on a marking with the final one's tokens and more that cannot go.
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
        marking, size = work.visited[-pop(work.heap, size)[1]], size - 1
        if prunes and work.keeps_tokens[0] and _has_leftover(net, table, marking):
            continue
        row = expand(net, automaton, marking, FINISH, final)
        if row == FULL:
            return FULL
        for step in range(automaton.expansions[row, FIRST], automaton.expansions[row, END]):
            target = automaton.steps[step, TARGET]
            if work.visited_from[target] == start + 1:
                continue
            if target == final or visited == len(work.visited):
                work.answer[start] = YES if target == final else UNKNOWN
                return work.answer[start]
            start_at, end_at = table.marked_at[target], table.marked_at[target + 1]
            work.visited[visited], work.visited_from[target] = target, start + 1
            push(work.heap, size, count_tokens(table.marked, start_at, end_at), -visited)
            size, visited = size + 1, visited + 1
    for i in range(visited):
        work.answer[work.visited[i]] = NO
    return NO
