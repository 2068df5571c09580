"""From a marking to the next activity: a random walk over silent transitions.

The walk is an absorbing Markov chain, solved rather than sampled unless it is too large:

    P(a|m) = Σ_{t labelled a} p_m(t) + Σ_{t silent} p_m(t) · P(a|m after t)
"""

from typing import NamedTuple

import numpy as np

from casecast.conformance.jobs import MarkingList
from casecast.conformance.markings import (
    FULL,
    Markings,
    add,
    clear,
    fire,
    list_enabled,
    load,
    new_markings,
    unload,
)
from casecast.conformance.net_arrays import SILENT, NetArrays
from casecast.support.arrays import Bools, Floats, Ints
from casecast.support.jit import helper, kernel, wide

MAX_SOLVED_MARKINGS = 1 << 18
_MAX_CELLS = 1 << 25  # markings times outcomes, solved at once
MAX_SWEEP_WORK = 1e10  # in additions
_CONVERGED, _STUCK = 1e-15, 1e-10  # a smaller gain ends the sweeps; a smaller remainder is none
_WALKS, _LONGEST_WALK = 32, 1_000  # per sampled marking
_ENOUGH_CHOICES = 5_000  # once a marking's walks have weighed this many, no further one starts
_LEAST_WEIGHT = 0.05  # a lighter walk goes on only by chance (Russian roulette)


class Policy(NamedTuple):
    """How a marking chooses. The choice after the last transition is to end the case.

    A marking with rows in `key` chooses by their counts; any other evenly among its enabled
    transitions, and ending if it is the final marking.
    """

    outcome: Ints  # per choice: a column of the result, or SILENT; the last column follows END
    key: Ints  # sorted
    choice: Ints
    cases: Ints
    final_key: int


def next_activities(
    net: NetArrays, policy: Policy, starts: MarkingList, *, solve: bool
) -> tuple[Floats, Bools]:
    """A distribution per marking, and which of them had to be sampled.

    The column after END holds the chance of getting stuck in a deadlock or a silent cycle.
    """
    count, columns = len(starts.key), int(policy.outcome[-1]) + 2
    result, sampled = np.zeros((count, columns)), np.zeros(count, np.bool_)
    batches = [np.arange(count)] if count else []
    while batches:
        rows = batches.pop()
        batch = starts.take(rows)
        chain = explore(net, policy, batch) if solve else None
        solution, converged = _absorb(*chain, columns, MAX_SWEEP_WORK) if chain else (None, False)
        if solve and not converged and len(rows) > 1:
            batches += np.array_split(rows, 2)  # alone, a marking may be within the budgets
        elif solution is not None:
            result[rows] = solution[: len(rows)]
        else:
            table = new_markings(net, 1 << 16)
            estimates = _sample(net, table, policy, batch, columns)
            result[rows], sampled[rows] = estimates / estimates.sum(axis=1, keepdims=True), True
    return result, sampled


def explore(
    net: NetArrays, policy: Policy, starts: MarkingList
) -> tuple[Ints, Ints, Floats] | None:
    """The chain behind these distinct markings, or None if it is too large to solve."""
    capacity = 1 << 9
    while capacity <= min(MAX_SOLVED_MARKINGS, _MAX_CELLS // int(policy.outcome[-1] + 2)):
        table = new_markings(net, capacity)
        at, target = np.zeros(capacity + 1, np.int64), np.empty(16 * capacity, np.int32)
        chance = np.empty(len(target))
        if _explore(net, table, policy, starts, at, target, chance):
            return at[: table.used[0] + 1], target, chance
        capacity *= 2 if capacity >= 1 << 15 else 8
    return None


@helper
def _list_choices(
    net: NetArrays, table: Markings, policy: Policy, marking: int, choices: Ints, chances: Floats
) -> int:
    """List a loaded marking's choices with their chances, and count them."""
    key = table.key[marking]
    low, high = 0, len(policy.key)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if policy.key[middle] < key else (low, middle)
    count, total = 0, 0.0
    while low + count < len(policy.key) and policy.key[low + count] == key:
        choices[count], chances[count] = policy.choice[low + count], policy.cases[low + count]
        total += chances[count]
        count += 1
    if not count:
        enabled = list_enabled(net, table, marking)
        total = count = enabled + (key == policy.final_key)
        for i in range(count):
            choices[i], chances[i] = table.enabled[i] if i < enabled else len(net.label), 1.0
    for i in range(count):
        chances[i] /= total
    return count


@kernel
def _explore(
    net: NetArrays,
    table: Markings,
    policy: Policy,
    starts: MarkingList,
    at: Ints,
    target: Ints,
    chance: Floats,
) -> bool:
    """Fill in each marking's edges; a negative target t is the outcome ~t."""
    choices, chances = np.empty(len(policy.outcome), np.int64), np.empty(len(policy.outcome))
    for i in range(len(starts.key)):
        if add(net, table, starts.marked, starts.marked_at[i], starts.marked_at[i + 1]) == FULL:
            return False
    marking, edge = wide(0), 0
    while marking < table.used[0]:
        load(table, marking)
        for i in range(_list_choices(net, table, policy, marking, choices, chances)):
            if edge == len(target):
                return False
            target[edge], chance[edge] = ~policy.outcome[choices[i]], chances[i]
            if policy.outcome[choices[i]] == SILENT:
                target[edge] = fire(net, table, marking, choices[i])
                if target[edge] == FULL:
                    return False
            edge += 1
        unload(table, marking)
        marking += 1
        at[marking] = edge
    return True


@kernel
def _absorb(
    at: Ints, target: Ints, chance: Floats, columns: int, max_work: float
) -> tuple[Floats, bool]:
    """Gauss-Seidel sweeps, which rise from zero to the solution until rounding stops them.

    Elimination would fill in the lattices that concurrent silent branches make. Also gives
    whether the sweeps converged.
    """
    markings = len(at) - 1
    result, absorbed, row = np.zeros((markings, columns)), np.zeros(markings), np.zeros(columns)
    gain, work = 1.0, 0.0
    while gain > _CONVERGED and work < max_work:
        gain, work = 0.0, work + at[-1] * (columns + 16)
        for marking in range(markings - 1, -1, -1):
            total = 0.0
            for edge in range(at[marking], at[marking + 1]):
                if target[edge] < 0:
                    row[~target[edge]] += chance[edge]
                    total += chance[edge]
                else:
                    total += chance[edge] * absorbed[target[edge]]
                    for column in range(columns):
                        row[column] += chance[edge] * result[target[edge], column]
            gain = max(gain, total - absorbed[marking])
            absorbed[marking] = total
            for column in range(columns):
                result[marking, column], row[column] = row[column], 0.0
    for marking in range(markings):
        if absorbed[marking] < 1 - _STUCK:
            result[marking, -1] = 1 - absorbed[marking]
    return result, gain <= _CONVERGED


@kernel
def _sample(
    net: NetArrays, table: Markings, policy: Policy, starts: MarkingList, columns: int
) -> Floats:
    """Walks that draw only among silent choices and add up the others' chances on their way.

    A walk that has little weight left goes on only now and then, with more, which is unbiased.
    A marking's key seeds its walks, so its estimate is the same in every batch.
    """
    choices, chances = np.empty(len(policy.outcome), np.int64), np.empty(len(policy.outcome))
    result = np.zeros((len(starts.key), columns))
    for row in range(len(starts.key)):
        np.random.seed(starts.key[row] & 0x7FFFFFFF)
        weighed = 0
        for _ in range(_WALKS):
            if weighed > _ENOUGH_CHOICES:
                break
            clear(table)
            low, high = starts.marked_at[row], starts.marked_at[row + 1]
            marking, weight = add(net, table, starts.marked, low, high), 1.0
            for _ in range(_LONGEST_WALK):
                load(table, marking)
                count = _list_choices(net, table, policy, marking, choices, chances)
                silent, drawn, weighed = 0.0, -1, weighed + count
                for i in range(count):
                    if policy.outcome[choices[i]] != SILENT:
                        result[row, policy.outcome[choices[i]]] += weight * chances[i]
                    else:
                        silent += chances[i]
                        if np.random.random() * silent <= chances[i]:
                            drawn = choices[i]
                after = fire(net, table, marking, drawn) if drawn >= 0 else FULL
                unload(table, marking)
                marking, weight = after, weight * (silent if count else 1.0)
                if weight < _LEAST_WEIGHT:
                    weight = _LEAST_WEIGHT * (np.random.random() * _LEAST_WEIGHT < weight)
                if marking == FULL or not weight:
                    break
            result[row, -1] += weight
    return result
