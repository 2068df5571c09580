"""Whether the final marking can still be reached from a marking."""

from typing import NamedTuple

import numpy as np

from casecast.conformance.heap import new_heap, pop, push
from casecast.conformance.markings import FULL
from casecast.conformance.net_arrays import PLACE_BITS, NetArrays
from casecast.conformance.steps import END, FIRST, TARGET, Automaton, fan
from casecast.conformance.stubborn import FINISH
from casecast.support.arrays import Ints
from casecast.support.jit import helper, wide

YES, NO, UNKNOWN = 1, 2, 3
MAX_FINISHING_MARKINGS = 2_000


class Finishing(NamedTuple):
    answer: Ints  # per marking; 0 until asked
    asked_by: Ints  # per marking: one more than the last marking whose search met it
    met: Ints
    heap: Ints


def new_finishing(capacity: int) -> Finishing:
    return Finishing(
        answer=np.zeros(capacity, np.int8),
        asked_by=np.zeros(capacity, np.int32),
        met=np.empty(MAX_FINISHING_MARKINGS, np.int64),
        heap=new_heap(MAX_FINISHING_MARKINGS),
    )


@helper
def can_finish(
    net: NetArrays, automaton: Automaton, work: Finishing, start: int, final: int
) -> int:
    """YES, NO, UNKNOWN or FULL. Markings with few tokens are tried first, then the newest.

    Earlier answers never shorten a search, so an answer does not depend on what was asked before.
    """
    if start == final:
        return YES
    if work.answer[start]:
        return work.answer[start]
    table = automaton.markings
    work.met[0], work.asked_by[start] = start, start + 1
    push(work.heap, 0, 0, 0)
    size, met = 1, 1
    while size:
        row = fan(net, automaton, work.met[-pop(work.heap, size)[1]], wide(FINISH), final)
        size -= 1
        if row == FULL:
            return FULL
        for step in range(automaton.fans[row, FIRST], automaton.fans[row, END]):
            target = automaton.steps[step, TARGET]
            if work.asked_by[target] == start + 1:
                continue
            if target == final or met == len(work.met):
                work.answer[start] = YES if target == final else UNKNOWN
                return work.answer[start]
            tokens = 0
            for i in range(table.marked_at[target], table.marked_at[target + 1]):
                tokens += table.marked[i] >> PLACE_BITS
            work.met[met], work.asked_by[target] = target, start + 1
            push(work.heap, size, tokens, -met)
            size, met = size + 1, met + 1
    for i in range(met):
        work.answer[work.met[i]] = NO
    return NO
