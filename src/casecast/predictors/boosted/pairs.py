"""Pairs of a row and a candidate for its next step, and what is known about each.

One model scores all pairs, so the work hardly grows with the number of activities.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from casecast.features.blocks import Block
from casecast.features.prefix_features import COUNT, SECONDS, Feature
from casecast.support.arrays import Float32Array, Floats, Ints, offsets_of, ranges
from casecast.support.jit import kernel

MAX_CANDIDATES = 10
MIN_PRIOR = 0.004
LOOK_BACK = 16  # earlier occurrences of the last activity

OWN_PAST = (
    Feature("its occurrences so far", COUNT),
    Feature("events since it occurred", COUNT),
    Feature("time since it occurred", SECONDS),
    Feature("times that it followed the last activity in this case", COUNT),
    Feature("chances missed since it followed the last activity", COUNT),
    Feature("timestamps since it occurred", COUNT),
)
_OWN_PAST_SIZE = len(OWN_PAST)


class Pairs(NamedTuple):
    """Row r owns pairs `offsets[r]` to `offsets[r + 1]`, the likeliest first."""

    offsets: Ints
    outcome: Ints
    prior: Floats

    @property
    def row(self) -> Ints:
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        offsets = offsets_of(np.concatenate([np.diff(part.offsets) for part in parts]))
        return cls(offsets, *map(np.concatenate, list(zip(*parts, strict=True))[1:]))

    def take(self, rows: Ints) -> tuple[Self, Ints]:
        """The pairs of these rows, and their indices."""
        sizes = np.diff(self.offsets)[rows]
        pairs = ranges(self.offsets[rows], sizes)
        return type(self)(offsets_of(sizes), self.outcome[pairs], self.prior[pairs]), pairs


@kernel
def candidates(priors: Floats) -> Pairs:
    offsets = np.zeros(len(priors) + 1, np.int64)
    outcome = np.empty(len(priors) * MAX_CANDIDATES + 1, np.int64)
    prior = np.empty(len(outcome))
    first = 0
    for row in range(len(priors)):
        size = 0
        for candidate in range(priors.shape[1]):
            value = priors[row, candidate]
            if value >= MIN_PRIOR:
                place = first + size
                while place > first and prior[place - 1] < value:
                    outcome[place], prior[place] = outcome[place - 1], prior[place - 1]
                    place -= 1
                outcome[place], prior[place] = candidate, value
                size = min(size + 1, MAX_CANDIDATES)
        first += size if size > 1 else 0  # a lone candidate has no rival to be weighed against
        offsets[row + 1] = first
    return Pairs(offsets, outcome[:first].copy(), prior[:first].copy())


@kernel
def own_past(block: Block, seconds: Floats, outcomes: int, pairs: Pairs) -> Float32Array:
    """Pairs × `OWN_PAST`: what the row's own case says about the candidate."""
    codes, starts, positions = block.codes, block.start, block.position
    result = np.full((len(pairs.outcome), _OWN_PAST_SIZE), np.nan, np.float32)
    # The code of END is also that of an unseen activity, which is kept out of these.
    end = outcomes - 1
    occurred, latest = np.zeros(outcomes, np.int64), np.full(outcomes, -1)
    earlier, timestamps = np.empty(len(codes), np.int64), np.zeros(len(codes), np.int64)
    start = at = 0
    for row in range(len(starts)):
        if starts[row] != start:
            for event in range(start, at):
                occurred[codes[event]], latest[codes[event]] = 0, -1
            start = at = starts[row]
        while at < start + positions[row]:
            earlier[at], latest[codes[at]] = latest[codes[at]], at
            occurred[codes[at]] += 1
            if at > start:
                timestamps[at] = timestamps[at - 1] + (seconds[at] > seconds[at - 1])
            at += 1
        for pair in range(pairs.offsets[row], pairs.offsets[row + 1]):
            candidate = pairs.outcome[pair]
            result[pair, 0] = result[pair, 3] = 0
            if candidate == end or not occurred[candidate]:
                continue
            result[pair, 0], result[pair, 1] = occurred[candidate], at - latest[candidate]
            result[pair, 2] = seconds[at - 1] - seconds[latest[candidate]]
            result[pair, 5] = timestamps[at - 1] - timestamps[latest[candidate]]
            event, back = earlier[at - 1], 0
            while event >= 0 and back < LOOK_BACK:
                if codes[event + 1] == candidate:
                    if not result[pair, 3]:
                        result[pair, 4] = back
                    result[pair, 3] += 1
                event, back = earlier[event], back + 1
    return result
