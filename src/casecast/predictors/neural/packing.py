"""Laying weighted variants end to end in lanes, so that every log trains in one fixed shape."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from casecast.eventlog.log import EventLog
from casecast.predictors.neural.network import FIRST_ACTIVITY, START, Array
from casecast.support.arrays import Ints, offsets_of, ranges

LANES = 8
WINDOW = 64  # steps of each lane in one batch; gradients go no further back
ROUND = 32  # the most batches in one compiled call


class Steps(NamedTuple):
    """Per step: its input symbol and position, the next outcome, and the cases it stands for."""

    symbol: Array
    position: Array
    target: Array
    weight: Array


class Round(NamedTuple):
    steps: Steps  # each ROUND × WINDOW × LANES
    batches: int  # how many are in use


@dataclass(frozen=True, eq=False)
class Sequences:
    """A log's variants as runs of steps, followed by one weightless step that serves as padding."""

    steps: Steps
    offsets: Ints
    copies: Ints  # how often each variant comes up in one pass

    @classmethod
    def of(cls, log: EventLog, *, spread: bool) -> Self:
        """Weights average 1 over a pass, or less where open cases have no END to teach.

        With `spread`, a common variant's weight is divided among copies of it, so that no batch
        outweighs the others.
        """
        variants = log.variants
        lengths = variants.lengths + 1
        offsets = offsets_of(lengths)
        copies = -(-variants.counts * len(variants) // len(log))
        if not spread:
            copies = np.ones_like(copies)
        weight = np.repeat(variants.counts / copies, lengths)
        weight[offsets[1:] - 1] = np.bincount(variants.of_case, log.finished) / copies
        weight *= (copies @ lengths) / (variants.counts @ lengths)
        columns = (
            np.insert(variants.codes + FIRST_ACTIVITY, variants.offsets[:-1], START),
            ranges(0, lengths).astype(np.float32),
            np.insert(variants.codes, variants.offsets[1:], len(log.activities)),
            weight.astype(np.float32),
        )
        return cls(Steps(*(np.pad(column, (0, 1)) for column in columns)), offsets, copies)

    @property
    def size(self) -> int:
        """The steps in one pass."""
        return int(self.copies @ np.diff(self.offsets))

    def once(self) -> list[Round]:
        """One pass, in order."""
        lanes = self._lanes(self._one_pass())
        length = ROUND * WINDOW
        return [self._round(lanes[at : at + length]) for at in range(0, len(lanes), length)]

    def forever(self, batches: int, rng: np.random.Generator) -> Iterator[Round]:
        """Shuffled passes. Each round goes on where the last one stopped, even within a case."""
        # Lanes end unevenly; dealing many passes at once makes the padding negligible.
        passes = np.tile(self._one_pass(), (-(-16 * ROUND * WINDOW * LANES // self.size), 1))
        length = batches * WINDOW
        lanes = np.empty((0, LANES), np.int64)
        while True:
            lanes = np.concatenate((lanes, self._lanes(rng.permuted(passes, axis=1).ravel())))
            while len(lanes) >= length:
                yield self._round(lanes[:length])
                lanes = lanes[length:]

    def _one_pass(self) -> Ints:
        return np.repeat(np.arange(len(self.copies)), self.copies)

    def _lanes(self, variants: Ints) -> Ints:
        """Step numbers with a column per lane, padded with -1. No variant changes lanes."""
        lengths = np.diff(self.offsets)[variants]
        starts = offsets_of(lengths)
        lane = np.repeat(starts[:-1] * LANES // starts[-1], lengths)
        sizes = np.bincount(lane)
        lanes = np.full((sizes.max(), LANES), -1)
        lanes[ranges(0, sizes), lane] = ranges(self.offsets[variants], lengths)
        return lanes

    def _round(self, lanes: Ints) -> Round:
        padded = np.pad(lanes, ((0, ROUND * WINDOW - len(lanes)), (0, 0)), constant_values=-1)
        steps = Steps(*(column[padded.reshape(ROUND, WINDOW, LANES)] for column in self.steps))
        return Round(steps, -(-len(lanes) // WINDOW))
