"""Beyond the next step: risks, remaining time and paths, read off the suffixes of similar cases.

A forest finds the training prefixes that resemble a running case. The suffixes of those that were
idle at least as long stand for what it may do, so one fit gives any risk or quantile.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator

from casecast.eventlog.censoring import CENSORED, ENDS, Steps
from casecast.eventlog.log import EventLog, Prefixes
from casecast.eventlog.prefixes import every_prefix, last_codes
from casecast.eventlog.times import last_times, start_times
from casecast.features.bins import Binner, Bytes
from casecast.features.prefix_features import Features
from casecast.features.trees import Trees, contributions, leaves_of
from casecast.support.arrays import Bools, Float32Array, Floats, Ints
from casecast.support.state import State, saved_array
from casecast.survival.idle_time import Waits
from casecast.survival.imputation import impute
from casecast.survival.intervals import TAIL, calibrated_tail
from casecast.survival.neighbours import ABSENT, Leaves, Neighbours
from casecast.survival.suffixes import CACHED_STEPS, Suffixes
from casecast.survival.targets import split_targets
from casecast.survival.trees import (
    binner_from_state,
    binner_to_state,
    grow_trees,
    node_means,
    trees_from_state,
    trees_to_state,
)

TREES = 32
MAX_ROWS = 150_000  # prefixes; past this many, cases are sampled
GROWING_ROWS = 15_000  # per tree
DRAWS = 512  # suffixes per forecast
BATCH_ROWS = 10_000  # forecasts whose draws fit in memory together

_CALIBRATION_ROWS = 4_000
_MIN_AT_RISK = 3  # an idle time that fewer cases outlasted is cut to theirs
_FAR_LONGER = 2  # times the longest wait; past that, training says nothing of when a case ends
_PERIODS = (1, 1 / 2, 1 / 4, 1 / 8)  # as fractions of the prefixes
_MIN_RECENT = 4_000
# Tomorrow lies outside every date in training.
_UNUSED_FEATURES = ("date", "date of the start", "second of the hour")


class PrefixState(NamedTuple):
    """Running cases as the forest sees them."""

    binned: Bytes | None  # None: nothing is known but the last activity
    last: Ints
    idle: Ints  # microseconds
    running: Bools | bool  # whether they are known not to have ended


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
    _means: dict[tuple[Steps, float | None], Floats] = field(default_factory=dict, repr=False)

    @classmethod
    def fit(cls, log: EventLog, as_of: int, columns: Sequence[str] = (), *, seed: int = 0) -> Self:
        """Learn from a log with times, whose open cases were observed until `as_of`."""
        rng = np.random.default_rng(seed)
        log = _shuffled_sample(log, rng)
        rows, features = every_prefix(log), Features.of(log, columns)
        matrix, observed = _matrix(features, log, rows), Suffixes.of(log, as_of)
        # The trees need whole suffixes, which are best imputed with trees: so impute twice.
        plain = Neighbours(observed, np.zeros((0, len(observed)), np.uint16), len(log.activities))
        targets = split_targets(*impute(observed, plain, None, rng))
        binner = Binner.of(matrix, features.categorical, targets[:, 0])
        binned, halves = binner.apply(matrix), _halves(log, rows, rng)
        samples = [rng.permutation(np.flatnonzero(half))[:GROWING_ROWS] for half in halves]
        trees = grow_trees(binned, targets, samples, seed)
        leaves = _fill_leaves(trees, binned, ~halves & _recent(log, rows))
        forest, places = cls(features, binner, trees, observed, leaves)._imputed(binned, rng)
        return forest._calibrated(log, places, binned, halves, rng)

    def _imputed(self, binned: Bytes, rng: Generator) -> tuple[Self, Ints]:
        """The forest with no censored suffix, and where each of its rows has moved."""
        censored = self.suffixes.steps == CENSORED
        if not censored.any():
            return self, np.arange(len(censored))
        own = self._leaves_of(binned[censored])
        suffixes, places = impute(self.suffixes, self._neighbours, own, rng)
        leaves = np.full((TREES, len(suffixes)), ABSENT, np.uint16)
        leaves[:, places] = self.leaves
        return replace(self, suffixes=suffixes, leaves=leaves), places

    def _calibrated(
        self, log: EventLog, places: Ints, binned: Bytes, halves: Bools, rng: Generator
    ) -> Self:
        """Intervals are tried on training prefixes, each with the trees grown without its case."""
        rows = every_prefix(log)
        ended = log.finished[rows.case] & (rows.position == log.lengths[rows.case])
        tried = rng.permutation(np.flatnonzero((rows.position > 0) & ~ended))[:_CALIBRATION_ROWS]
        leaves = np.where(halves[:, tried].T, ABSENT, self._leaves_of(binned[tried]))
        last, no_idle_time = self.suffixes.last_activity[places[tried]], np.full(len(tried), -1)
        drawn = self._neighbours.draw(leaves, last, no_idle_time, np.full(len(tried), True), DRAWS)
        asked = rows.take(tried)
        return replace(self, tail=calibrated_tail(self.suffixes, places[tried], drawn, log, asked))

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

    def prefix_state(
        self, log: EventLog, rows: Prefixes, idle: Ints, *, running: Bools | bool
    ) -> PrefixState:
        binned = self.binner.apply(_matrix(self.features, log, rows))
        return PrefixState(binned, last_codes(log.recode(self.activities), rows), idle, running)

    def draw(self, state: PrefixState, count: int = DRAWS) -> Draws:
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
        rows = self._neighbours.draw(leaves, last, outlasted, running & (seen | ~ended), count)
        return Draws(rows, np.maximum(outlasted, 0))

    def out_of_range(self, state: PrefixState, draws: Draws) -> Bools:
        """The cases that have been idle far longer than any of the suffixes drawn for them."""
        suffixes, idle = self.suffixes, state.idle
        marked = idle > _FAR_LONGER * suffixes.waits[draws.rows].max(axis=1)
        rows, running = draws.rows[marked], np.broadcast_to(state.running, len(marked))[marked]
        # Suffixes that ended or stalled outlast any idle time, and so are a precedent.
        outlasted = suffixes.idle[rows].min(axis=1) < idle[marked]
        marked[marked] = outlasted & (running | (suffixes.steps[rows] != ENDS).all(axis=1))
        return marked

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

    def contributions(self, binned: Bytes, step: Steps, scale: float | None) -> Floats:
        """Cases × features: how each moved the chance that a step comes soon.

        Soon is measured against `scale` microseconds; by default, against the step's usual time.
        """
        if (means := self._means.get((step, scale))) is None:
            until = self.suffixes.until(step)
            comes = np.isfinite(until)
            usual = max(float(np.median(until[comes])), 1) if comes.any() else 1
            soon = comes / (1 + np.where(comes, until, 0) / (scale or usual))
            tree, row = np.nonzero(self.leaves != ABSENT)
            nodes = self.trees.roots[tree] + self.leaves[tree, row]
            means = node_means(self.trees, nodes, soon[row]) / len(self.trees.roots)
            if len(self._means) >= CACHED_STEPS:
                self._means.clear()
            self._means[step, scale] = means
        # Rounded, or the last bits of the sums would break ties between features.
        return contributions(self.trees._replace(value=means), binned).round(12)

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


def _shuffled_sample(log: EventLog, rng: Generator) -> EventLog:
    """Shuffled, so that a saved model does not show the order in which cases came."""
    order = rng.permutation(len(log))
    size = max(np.searchsorted(np.cumsum(log.lengths[order] + 1), MAX_ROWS), 1)
    return log.take(order[:size]).recode(log.activities)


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


def _matrix(features: Features, log: EventLog, rows: Prefixes) -> Float32Array:
    matrix = features.matrix(log, rows)
    matrix[:, [f.name in _UNUSED_FEATURES and not f.column for f in features.table]] = 0
    return matrix
