"""Remaining paths, read off the suffixes of similar cases.

A forest finds the training prefixes that resemble a running case. The suffixes of those that were
idle at least as long stand for what it may do. A model of format 1 has no history to fit hazards
to, and reads its risks and times off them too.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator

from casecast.eventlog.censoring import CENSORED, ENDS, Steps
from casecast.eventlog.log import EventLog, Prefixes
from casecast.eventlog.prefixes import every_prefix
from casecast.eventlog.times import last_times, start_times
from casecast.features.bins import Binner, Bytes
from casecast.features.prefix_features import Features
from casecast.features.trees import Trees, leaves_of
from casecast.support.arrays import Bools, Float32Array, Floats, Ints
from casecast.support.state import State, saved_array
from casecast.survival.idle_time import Waits
from casecast.survival.imputation import impute
from casecast.survival.neighbours import ABSENT, Leaves, Neighbours
from casecast.survival.suffixes import Suffixes
from casecast.survival.targets import split_targets
from casecast.survival.trees import (
    binner_from_state,
    binner_to_state,
    grow_trees,
    trees_from_state,
    trees_to_state,
)

TREES = 16
MAX_ROWS = 150_000  # prefixes; past this many, cases are sampled
GROWING_ROWS = 15_000  # per tree
DRAWS = 512  # suffixes per forecast
BATCH_ROWS = 10_000  # forecasts whose draws fit in memory together
INTERVAL = 0.8
TAIL = (1 - INTERVAL) / 2

_MIN_AT_RISK = 3  # an idle time that fewer cases outlasted is cut to theirs
_PERIODS = (1, 1 / 2, 1 / 4, 1 / 8)  # as fractions of the prefixes
_MIN_RECENT = 4_000


class PrefixState(NamedTuple):
    """Running cases as the forest sees them."""

    binned: Bytes | None  # None: nothing is known but the last activity
    last: Ints
    idle: Ints  # microseconds
    running: Bools  # whether they are known not to have ended


class Draws(NamedTuple):
    """Per running case, rows of the suffixes that it may have."""

    rows: Ints
    elapsed: Ints  # how much of their first wait is over


class Remaining(NamedTuple):
    """Microseconds until the end, if it comes; NaN where no similar case ever ended."""

    median: Floats
    low: Floats
    high: Floats
    finishes: Floats  # the chance that it comes


@dataclass(frozen=True, eq=False)
class SurvivalForest:
    features: Features
    binner: Binner
    trees: Trees
    suffixes: Suffixes
    leaves: Leaves  # trees × rows of the suffixes
    tail: float = TAIL  # the fraction of suffixes left out at each end of an interval

    @classmethod
    def fit(
        cls,
        log: EventLog,
        as_of: int,
        features: Features,
        matrix: Float32Array,
        rng: Generator,
        seed: int,
    ) -> Self:
        """`matrix` describes every prefix of the log."""
        rows, observed = every_prefix(log), Suffixes.of(log, as_of)
        # The trees need whole suffixes, which are best imputed with trees: so impute twice.
        plain = Neighbours(observed, np.zeros((0, len(observed)), np.uint16), len(log.activities))
        targets = split_targets(*impute(observed, plain, None, rng))
        binner = Binner.of(matrix, features.categorical, targets[:, 0])
        binned, halves = binner.apply(matrix), _halves(log, rows, rng)
        samples = [rng.permutation(np.flatnonzero(half))[:GROWING_ROWS] for half in halves]
        trees = grow_trees(binned, targets, samples, seed)
        leaves = _fill_leaves(trees, binned, ~halves & _recent(log, rows))
        return cls(features, binner, trees, observed, leaves)._imputed(binned, rng)

    def _imputed(self, binned: Bytes, rng: Generator) -> Self:
        """The forest with no censored suffix."""
        censored = self.suffixes.steps == CENSORED
        if not censored.any():
            return self
        own = self._leaves_of(binned[censored])
        suffixes, places = impute(self.suffixes, self._neighbours, own, rng)
        leaves = np.full((TREES, len(suffixes)), ABSENT, np.uint16)
        leaves[:, places] = self.leaves
        return replace(self, suffixes=suffixes, leaves=leaves)

    def _leaves_of(self, binned: Bytes) -> Ints:
        return leaves_of(self.trees, self.trees.roots, binned)

    @property
    def activities(self) -> tuple[str, ...]:
        return self.features.activities

    @cached_property
    def waits(self) -> Waits:
        return Waits(self.suffixes, len(self.activities))

    @cached_property
    def _neighbours(self) -> Neighbours:
        return Neighbours(self.suffixes, self.leaves, len(self.activities))

    def draw(self, state: PrefixState) -> Draws:
        binned, last, idle, running = state
        # Without idle time, even a wait of zero is still possible.
        outlasted = np.where(idle > 0, idle, -1)
        start, stop = self._neighbours.at_risk(last, np.full(len(last), -1), running)
        seen = stop > start
        third = self._neighbours.rows_at(np.minimum(start + _MIN_AT_RISK, stop)[seen] - 1)
        outlasted[seen] = np.minimum(outlasted[seen], self.suffixes.idle[third] - 1)
        # A case may be called open after an activity that ended every case in training.
        ended = np.subtract(*self._neighbours.at_risk(last, outlasted, False)) < 0
        leaves = None if binned is None else self._leaves_of(binned)
        rows = self._neighbours.draw(leaves, last, outlasted, running & (seen | ~ended), DRAWS)
        return Draws(rows, np.maximum(outlasted, 0))

    def chance(self, draws: Draws, step: Steps, horizon: Floats | float) -> Floats:
        """The chance that an activity's code, or ENDS, comes within so many microseconds."""
        limit = np.minimum(draws.elapsed + horizon, np.finfo(float).max)
        return (self.suffixes.until(step)[draws.rows] <= limit[:, None]).mean(axis=1)

    def remaining(self, draws: Draws) -> Remaining:
        times = np.sort(self.suffixes.until(ENDS)[draws.rows], axis=1)
        finite = np.isfinite(times).sum(axis=1)

        def quantile(fraction: float) -> Floats:
            time = times[np.arange(len(times)), (fraction * finite).astype(np.int64)]
            return np.where(finite > 0, np.maximum(time - draws.elapsed, 0), np.nan)

        low, high = quantile(self.tail), quantile(1 - self.tail)
        return Remaining(quantile(0.5), low, high, finite / times.shape[1])

    def to_state(self) -> State:
        return {
            "features": self.features.to_state(),
            "scale": binner_to_state(self.binner),
            "forest": trees_to_state(self.trees),
            "futures": self.suffixes.to_state(),
            "leaves": self.leaves,
            "tail": self.tail,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        features = Features.from_state(state["features"])
        binner = binner_from_state(state["scale"], features.categorical)
        trees = trees_from_state(state["forest"], len(features.table))
        suffixes, tail = Suffixes.from_state(state["futures"]), float(state["tail"])
        leaves = saved_array(state["leaves"], np.uint16, len(trees.roots), len(suffixes))
        if ((leaves + 1).max(axis=1) > trees.sizes).any():  # ABSENT wraps round to 0
            raise ValueError("the leaves belong to other trees")
        if suffixes.steps.max() >= len(features.activities) or not 0 < tail < 0.5:
            raise ValueError("the suffixes hold unknown activities, or the interval is empty")
        return cls(features, binner, trees, suffixes, leaves, tail)


def _halves(log: EventLog, rows: Prefixes, rng: Generator) -> Bools:
    """Trees × rows: the half of the cases that a tree is grown on.

    The other half fills its leaves, or they would look more alike than they are (honest trees).
    """
    sides = [rng.permutation(len(log)) % 2 == 0 for _ in range(TREES // 2)]
    return np.array([side[rows.case] ^ flip for side in sides for flip in (False, len(log) > 1)])


def _recent(log: EventLog, rows: Prefixes) -> Bools | bool:
    """Trees × rows: ever shorter periods up to the present, since processes drift."""
    if log.finished.all():  # the recent cases are then just the quick ones
        return True
    times = np.maximum(last_times(log, rows), start_times(log)[rows.case])
    sizes = np.clip(np.multiply(_PERIODS, len(times)).astype(np.int64), _MIN_RECENT, len(times))
    periods = times >= np.sort(times)[-sizes, None]
    return periods[np.arange(TREES) // 2 % len(periods)]


def _fill_leaves(trees: Trees, binned: Bytes, held: Bools) -> Leaves:
    leaves = np.full(held.shape, ABSENT, np.uint16)
    for tree, rows in enumerate(held):
        leaves[tree, rows] = leaves_of(trees, trees.roots[tree : tree + 1], binned[rows])[:, 0]
    return leaves
