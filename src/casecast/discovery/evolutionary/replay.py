"""Replays aligned runs on the tree itself, to see what it allowed at each step."""

from typing import NamedTuple

import numpy as np

from casecast.arrays import Bools, Floats, Ints
from casecast.jit import kernel
from casecast.tree import Operator

LEAF, SEQUENCE, CHOICE, PARALLEL, LOOP, OR, INTERLEAVING = range(7)
KINDS = {
    None: LEAF,
    Operator.SEQUENCE: SEQUENCE,
    Operator.CHOICE: CHOICE,
    Operator.PARALLEL: PARALLEL,
    Operator.LOOP: LOOP,
    Operator.OR: OR,
    Operator.INTERLEAVING: INTERLEAVING,
}


class TreeArrays(NamedTuple):
    """Nodes in the order of `walk()`: node n's first child is n + 1, its next sibling `end[n]`."""

    kind: Ints
    activity: Ints  # -1 for τ and operators
    parent: Ints
    end: Ints


@kernel
def replay(
    tree: TreeArrays, activities: int, leaves: Ints, skipped: Bools, offsets: Ints, weights: Floats
) -> tuple[float, float, Floats]:
    """The options allowed and those escaping, summed over visits, and each node's executions.

    Run r fires `leaves[offsets[r]:offsets[r + 1]]`; `skipped` marks the visible model moves. A
    state is a run's prefix of activities. Its options are activities and the end of the case.
    """
    size = len(tree.kind)
    # Per node, the child that holds its latest visible leaf: silent leaves commit to nothing.
    current, side = np.full(size, -1), np.full(size, -1)
    switched, counted = np.zeros(size, np.bool_), np.zeros(size, np.bool_)
    nullable, can_end = np.zeros(size, np.bool_), np.zeros(size, np.bool_)
    _find_endings(tree, current, nullable, nullable)
    access, listed = np.zeros(size, np.int64), np.zeros(activities, np.int64)
    executions = np.zeros(size)

    room = len(leaves) + len(weights) + 1
    state_of, options, visits = np.empty(room, np.int64), np.empty(room), np.empty(room)
    # The states as a trie: each one's last step, first child, next sibling and child count.
    step, child, sibling = np.full(room, -1), np.full(room, -1), np.full(room, -1)
    used, states, visit = np.zeros(room, np.int64), 1, 0
    for run in range(len(weights)):
        current[:], side[:], counted[:] = -1, -1, False
        state = 0
        for move in range(offsets[run], offsets[run + 1] + 1):
            leaf = leaves[move] if move < offsets[run + 1] else -1
            if leaf < 0 or tree.activity[leaf] >= 0:
                _find_endings(tree, current, nullable, can_end)
                enabled = _count_enabled(
                    tree, current, nullable, can_end, access, listed, visit + 1
                )
                state_of[visit], visits[visit] = state, weights[run]
                options[visit] = enabled + can_end[0]
                visit += 1
                symbol, following = tree.activity[leaf] if leaf >= 0 else -1, child[state]
                while following >= 0 and step[following] != symbol:
                    following = sibling[following]
                if following < 0:
                    following, states = states, states + 1
                    step[following], sibling[following] = symbol, child[state]
                    child[state] = following
                    used[state] += 1
                state = following
            if leaf >= 0:
                _fire(tree, leaf, current, side, switched, counted)
                node = -1 if skipped[move] else leaf
                while node >= 0 and not counted[node]:
                    executions[node] += weights[run]
                    counted[node], node = True, tree.parent[node]

    allowed = escaping = 0.0
    for index in range(visit):
        allowed += visits[index] * options[index]
        escaping += visits[index] * max(options[index] - used[state_of[index]], 0)
    return allowed, escaping, executions


@kernel
def _fire(
    tree: TreeArrays, leaf: int, current: Ints, side: Ints, switched: Bools, counted: Bools
) -> None:
    """A loop that changes between body and redo starts that child afresh."""
    visible, restarted = tree.activity[leaf] >= 0, -1
    node = leaf
    while node > 0:
        parent = tree.parent[node]
        if tree.kind[parent] == LOOP:
            if side[parent] != node:
                side[parent], switched[parent] = node, True
                counted[node : tree.end[node]] = False
            if visible and switched[parent]:
                switched[parent], restarted = False, parent
        node = parent
    if visible:
        if restarted >= 0:
            current[restarted : tree.end[restarted]] = -1
        node = current[leaf] = leaf
        while node > 0:
            current[tree.parent[node]] = node
            node = tree.parent[node]


@kernel
def _find_endings(tree: TreeArrays, current: Ints, nullable: Bools, can_end: Bools) -> None:
    """Mark the nodes that can finish with no further activity."""
    for node in range(len(current) - 1, -1, -1):
        kind, active = tree.kind[node], current[node]
        if kind == LEAF:
            can_end[node] = active >= 0 or tree.activity[node] < 0
        elif kind == LOOP:
            in_redo = active > node + 1
            can_end[node] = can_end[active] and nullable[node + 1] if in_redo else can_end[node + 1]
        elif kind == CHOICE and active >= 0:
            can_end[node] = can_end[active]
        else:
            some, every = False, True
            child = active if kind == SEQUENCE and active >= 0 else node + 1
            while child < tree.end[node]:
                some |= can_end[child]
                every &= can_end[child] or (kind == OR and current[child] < 0)
                child = tree.end[child]
            can_end[node] = some if kind == CHOICE or (kind == OR and active < 0) else every


_CONTINUES, _STARTS = 1, 2


@kernel
def _count_enabled(
    tree: TreeArrays,
    current: Ints,
    nullable: Bools,
    can_end: Bools,
    access: Ints,
    listed: Ints,
    stamp: int,
) -> int:
    """How many different activities can come next. `stamp` must differ from call to call."""
    access[:] = 0
    access[0], count, node = _CONTINUES, 0, 0
    while node < len(current):
        if not access[node]:
            node = tree.end[node]
            continue
        kind, active = tree.kind[node], current[node]
        continues = active >= 0 and access[node] & _CONTINUES > 0
        starts = active < 0 or access[node] & _STARTS > 0
        if kind == LEAF and starts and tree.activity[node] >= 0:
            count += listed[tree.activity[node]] != stamp
            listed[tree.activity[node]] = stamp
        child, passed = node + 1, False  # whether a sequence can get past the previous child
        while child < tree.end[node]:
            if starts:
                access[child] |= _STARTS
                starts = nullable[child] or not (kind == SEQUENCE or kind == LOOP)  # noqa: SIM109
            if continues:
                free = kind == INTERLEAVING and can_end[active] and current[child] < 0
                if child == active or passed or free or kind == PARALLEL or kind == OR:
                    access[child] |= _CONTINUES
                    passed = kind == SEQUENCE and can_end[child]
                elif kind == LOOP and can_end[active]:
                    access[child] |= _STARTS
                    if nullable[child]:
                        access[active] |= _STARTS
            child = tree.end[child]
        node += 1
    return count
