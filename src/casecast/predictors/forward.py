"""The forward algorithm over a trained net's markings.

A silent choice can commit to steps that the prefix does not reveal yet, as a heuristics net's
bindings do. One alignment would guess that choice. Here a prefix is in every marking that trained
runs lead to, each with its probability.
"""

from typing import NamedTuple

import numpy as np

from casecast.conformance.net_arrays import SILENT
from casecast.predictors.walks import Policy
from casecast.support.arrays import Floats, Ints
from casecast.support.jit import helper, kernel

NO_STATE = -1
_LEAST_WEIGHT = 1e-12  # a lighter run is followed no further
_LONGEST_SILENT_RUN = 1_000


class Chain(NamedTuple):
    """A state per marking seen in training. State s has the edges `at[s]:at[s + 1]`."""

    key: Ints  # per state, sorted
    at: Ints
    outcome: Ints  # per edge, as in `Policy`
    target: Ints  # a state, or NO_STATE
    chance: Floats


def trained_chain(policy: Policy, key_change: Ints) -> Chain:
    key, source = np.unique(policy.key, return_inverse=True)
    return Chain(
        key,
        np.searchsorted(source, np.arange(len(key) + 1)),
        policy.outcome[policy.choice],
        states_of(key, policy.key + np.append(key_change, 0)[policy.choice]),
        policy.cases / np.bincount(source, policy.cases)[source],
    )


def states_of(ordered: Ints, keys: Ints) -> Ints:
    """Each key's index in `ordered`, or NO_STATE."""
    state = np.searchsorted(ordered, keys)
    return np.where(np.searchsorted(ordered, keys, "right") > state, state, NO_STATE)


@helper
def _add(states: Ints, weights: Floats, count: int, state: int, weight: float) -> int:
    """Add to a sparse vector, whose first `count` states have a weight; give the new count."""
    if state == NO_STATE or weight < _LEAST_WEIGHT:
        return count
    if not weights[state]:
        states[count] = state
        count += 1
    weights[state] += weight
    return count


@kernel
def forward(
    chain: Chain, events: Ints, offsets: Ints, aligned: Ints, row: Ints, out: Floats
) -> None:
    """Add each prefix's next-step distribution to `out[row[prefix]]`, unless that row is negative.

    Trace t's first k events are prefix `offsets[t] + t + k`. Where no trained run explains an
    event, the case goes on from the prefix's `aligned` state; without one, its row stays zero.
    """
    # Three sparse vectors take turns: the runs now, after a silent move, and after the event.
    states = np.empty((3, len(chain.key)), np.int64)
    weights = np.zeros((3, len(chain.key)))
    now, silent, after = 0, 1, 2
    for trace in range(len(offsets) - 1):
        count = 0
        for event in range(offsets[trace], offsets[trace + 1] + 1):
            prefix, kept, total = event + trace, 0, 0.0
            observed = events[event] if event < offsets[trace + 1] else SILENT
            if not count:
                count = _add(states[now], weights[now], count, aligned[prefix], 1.0)
            for state in states[now, :count]:
                total += weights[now, state]
            for state in states[now, :count]:
                weights[now, state] /= total
            depth = 0
            while count:
                moved, depth = 0, depth + 1
                for state in states[now, :count]:
                    weight, weights[now, state] = weights[now, state], 0.0
                    for edge in range(chain.at[state], chain.at[state + 1]):
                        outcome, target = chain.outcome[edge], chain.target[edge]
                        flow = weight * chain.chance[edge]
                        if outcome == SILENT:
                            if depth < _LONGEST_SILENT_RUN:
                                moved = _add(states[silent], weights[silent], moved, target, flow)
                            continue
                        if row[prefix] >= 0:
                            out[row[prefix], outcome] += flow
                        if outcome == observed:
                            kept = _add(states[after], weights[after], kept, target, flow)
                now, silent, count = silent, now, moved
            now, after, count = after, now, kept
