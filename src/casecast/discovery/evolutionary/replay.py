"""Replays aligned runs on the tree itself, to see what it allowed at each step."""

from typing import NamedTuple

import numpy as np

from casecast.models.tree import Operator
from casecast.support.arrays import Bools, Floats, Ints
from casecast.support.jit import helper, kernel

LEAF, SEQUENCE, CHOICE, PARALLEL, LOOP, OR = range(6)
KINDS = None, Operator.SEQUENCE, Operator.CHOICE, Operator.PARALLEL, Operator.LOOP, Operator.OR

_CONTINUES, _STARTS = 1, 2
_MULTIPLIER = 1_000_003


class TreeArrays(NamedTuple):
    """Nodes in the order of `walk()`: node n's first child is n + 1, its next sibling `end[n]`."""

    kind: Ints
    activity: Ints  # -1 for τ and operators
    parent: Ints
    end: Ints


class Replay(NamedTuple):
    """A visit comes before each visible leaf of a run, and at its end."""

    executions: Floats  # per node, weighted
    prefix: Ints  # per visit: a digest of the activities so far
    state: Ints  # per visit: a digest of the latest leaf and of the options
    options: Ints  # per visit: how many different activities, or the end, could come next
    leaves: Ints  # per visit: the same, with every leaf of an activity counted
    taken: Ints  # per visit: the activity that came, or -1 for the end


def replay(
    tree: TreeArrays, leaves: Ints, skipped: Bools, offsets: Ints, weights: Floats
) -> Replay:
    """Run r fires `leaves[offsets[r]:offsets[r + 1]]`; `skipped` marks the visible model moves."""
    size, visits = len(tree.kind), np.count_nonzero(tree.activity[leaves] >= 0) + len(weights)
    result = Replay(np.zeros(size), *np.zeros((5, visits), np.int64))
    symbols = max(size, int(tree.activity.max()) + 1)
    keys = np.random.default_rng(0).integers(2**62, size=(2, symbols))
    _replay(tree, leaves, skipped, offsets, weights, keys, result)
    return result


@kernel
def _replay(
    tree: TreeArrays,
    leaves: Ints,
    skipped: Bools,
    offsets: Ints,
    weights: Floats,
    keys: Ints,
    result: Replay,
) -> None:
    size = len(tree.kind)
    # Per node, the child that holds its latest visible leaf: silent leaves commit to nothing.
    current, side = np.zeros(size, np.int64), np.zeros(size, np.int64)
    switched, counted = np.zeros(size, np.bool_), np.zeros(size, np.bool_)
    nullable, can_end = np.zeros(size, np.bool_), np.zeros(size, np.bool_)
    access, listed = np.zeros(size, np.int64), np.zeros(keys.shape[1], np.int64)
    current[:] = -1
    _find_endings(tree, current, nullable, nullable)
    visit = 0
    for run in range(len(weights)):
        current[:], side[:], counted[:] = -1, -1, False
        latest = prefix = 0
        for move in range(offsets[run], offsets[run + 1] + 1):
            leaf = leaves[move] if move < offsets[run + 1] else -1
            if leaf < 0 or tree.activity[leaf] >= 0:
                _find_endings(tree, current, nullable, can_end)
                _find_access(tree, current, nullable, can_end, access)
                result.state[visit], result.options[visit] = latest + can_end[0], can_end[0]
                result.leaves[visit] = can_end[0]
                for node in range(size):
                    activity = tree.activity[node]
                    if activity >= 0 and access[node] & _STARTS:
                        result.leaves[visit] += 1
                        if listed[activity] <= visit:
                            listed[activity] = visit + 1
                            result.state[visit] ^= keys[0, activity]
                            result.options[visit] += 1
                result.taken[visit] = tree.activity[leaf] if leaf >= 0 else -1
                result.prefix[visit] = prefix
                latest, prefix = keys[1, leaf], prefix * _MULTIPLIER + keys[0, tree.activity[leaf]]
                visit += 1
            if leaf >= 0:
                _fire(tree, leaf, current, side, switched, counted)
                node = -1 if skipped[move] else leaf
                while node >= 0 and not counted[node]:
                    result.executions[node] += weights[run]
                    counted[node], node = True, tree.parent[node]


@helper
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


@helper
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


@helper
def _find_access(
    tree: TreeArrays, current: Ints, nullable: Bools, can_end: Bools, access: Ints
) -> None:
    """Mark the nodes that the next activity can start afresh, and those that it can continue."""
    access[:] = 0
    access[0], node = _CONTINUES, 0
    while node < len(current):
        if not access[node]:
            node = tree.end[node]
            continue
        kind, active = tree.kind[node], current[node]
        if active < 0:
            access[node] = _STARTS
        continues, starts = access[node] & _CONTINUES > 0, access[node] & _STARTS > 0
        child, passed = node + 1, False  # whether a sequence can get past the previous child
        while child < tree.end[node]:
            if starts:
                access[child] |= _STARTS
                starts = nullable[child] or kind not in (SEQUENCE, LOOP)
            if continues:
                if child == active or passed or kind in (PARALLEL, OR):
                    access[child] |= _CONTINUES
                    passed = kind == SEQUENCE and can_end[child]
                elif kind == LOOP and can_end[active]:
                    access[child] |= _STARTS
                    if nullable[child]:
                        access[active] |= _STARTS
            child = tree.end[child]
        node += 1
