"""Beyond the next step: risks, remaining time and paths, read off the futures of similar cases.

A forest finds the training prefixes that resemble a running case. Those that stayed silent for
at least as long stand for its possible futures, so one fit answers any question about them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from casecast.eventlog.censoring import CENSORED, ENDS
from casecast.eventlog.log import EventLog, Prefixes
from casecast.eventlog.prefixes import every_prefix, last_codes
from casecast.eventlog.times import last_times, start_times
from casecast.features.prefix_features import Features
from casecast.support.arrays import Bools, Float32Array, Floats, Ints
from casecast.support.state import State
from casecast.survival.idle_time import Waits
from casecast.survival.imputation import complete
from casecast.survival.intervals import TAIL, calibrated_tail
from casecast.survival.neighbours import ABSENT, Leaves, Neighbours
from casecast.survival.suffixes import REMEMBERED, Suffixes
from casecast.survival.trees import Forest, Levels, Scale

TREES = 32
MAX_ROWS = 150_000  # prefixes; past this many, cases are sampled
GROWING_ROWS = 15_000  # per tree
DRAWS = 512  # futures per forecast
BATCH_ROWS = 10_000  # forecasts whose draws fit in memory together

_TRIED_ROWS = 4_000
_LONGEST = 3  # a silence that fewer cases outlasted is cut to theirs
_FAR_LONGER = 2  # times the longest wait; past that, training says nothing of when a case ends
_PERIODS = (1, 1 / 2, 1 / 4, 1 / 8)  # as shares of the prefixes
_LEAST_RECENT = 4_000
_FOLLOWED = 32  # the commonest activities shape the trees
_DIRECTIONS = 6
# Tomorrow lies outside every date in training.
_UNUSED_FEATURES = ("date", "date of the start", "second of the hour")


class PrefixState(NamedTuple):
    """Running cases as the outlook sees them."""

    levels: Levels | None  # None: nothing is known but the last activity
    last: Ints
    silence: Ints  # microseconds
    running: Bools | bool  # whether they are known not to have ended


class Draws(NamedTuple):
    """Per running case, rows of the futures that it may have."""

    rows: Ints
    spent: Ints  # how much of their first wait is over


class Remaining(NamedTuple):
    """Microseconds until the end, if it comes; NaN where no similar case ever ended."""

    median: Floats
    low: Floats
    high: Floats
    finishes: Floats  # the chance that it comes


@dataclass(frozen=True, eq=False)
class SurvivalForest:
    features: Features
    scale: Scale
    forest: Forest
    futures: Suffixes
    leaves: Leaves  # trees × rows of the futures
    tail: float = TAIL  # the share of futures left out at each end of an interval
    _means: dict[tuple[int, float | None], Floats] = field(default_factory=dict, repr=False)

    @classmethod
    def fit(cls, log: EventLog, moment: int, columns: Sequence[str] = (), *, seed: int = 0) -> Self:
        """Learn from a log with times, whose open cases were watched until a moment."""
        rng = np.random.default_rng(seed)
        # Shuffled too, so that a saved model does not show the order in which cases came.
        order = rng.permutation(len(log))
        size = max(np.searchsorted(np.cumsum(log.lengths[order] + 1), MAX_ROWS), 1)
        log = log.take(order[:size]).recode(log.activities)
        rows, activities = every_prefix(log), len(log.activities)
        features = Features.of(log, columns)
        matrix = _matrix(features, log, rows)
        seen = Suffixes.of(log, moment)

        # The trees need whole futures, and whole futures are best found with trees.
        plain = Neighbours(seen, np.zeros((0, len(seen)), np.uint16), activities)
        targets = _targets(*complete(seen, plain, None, rng))
        scale = Scale.of(matrix, features.categorical, targets[:, 0])
        levels = scale.levels(matrix)
        # A tree is grown on half of the cases and filled with the others, or its leaves would
        # look more alike than they are.
        sides = [rng.permutation(len(log)) % 2 == 0 for _ in range(TREES // 2)]
        grown = [side[rows.case] ^ flip for side in sides for flip in (False, len(log) > 1)]
        censored = seen.steps == CENSORED
        # In a log of finished cases only, the recent ones are just the quick ones.
        recent = _recent(log, rows) if censored.any() else [np.ones(len(seen), np.bool_)]
        samples = [rng.permutation(np.flatnonzero(half))[:GROWING_ROWS] for half in grown]
        forest = Forest.grow(levels, targets, samples, seed)
        leaves = np.full((TREES, len(seen)), ABSENT, np.uint16)
        for tree, half in enumerate(grown):
            held = ~half & recent[tree // 2 % len(recent)]
            leaves[tree, held] = forest.leaves(levels[held], slice(tree, tree + 1))[:, 0]
        futures, places = seen, np.arange(len(seen))
        if censored.any():
            similar = Neighbours(seen, leaves, activities)
            futures, places = complete(seen, similar, forest.leaves(levels[censored]), rng)
            known, leaves = leaves, np.full((TREES, len(futures)), ABSENT, np.uint16)
            leaves[:, places] = known
        outlook = cls(features, scale, forest, futures, leaves)

        # Intervals are tried on training prefixes, each with the trees that its case did not shape.
        running = (rows.position > 0) & (seen.steps != ENDS)
        tried = rng.permutation(np.flatnonzero(running))[:_TRIED_ROWS]
        own = forest.leaves(levels[tried])
        own[np.array(grown)[:, tried].T] = ABSENT
        nothing = np.full(len(tried), -1)
        drawn = outlook._neighbours.draw(
            own, seen.last_activity[tried], nothing, nothing < 0, DRAWS
        )
        asked = Prefixes(rows.case[tried], rows.position[tried])
        return replace(outlook, tail=calibrated_tail(futures, places[tried], drawn, log, asked))

    @property
    def activities(self) -> tuple[str, ...]:
        return self.features.activities

    @cached_property
    def waits(self) -> Waits:
        return Waits(self.futures, len(self.activities))

    @cached_property
    def _neighbours(self) -> Neighbours:
        return Neighbours(self.futures, self.leaves, len(self.activities))

    def situation(
        self, log: EventLog, rows: Prefixes, silence: Ints, *, running: Bools | bool
    ) -> PrefixState:
        levels = self.scale.levels(_matrix(self.features, log, rows))
        return PrefixState(levels, last_codes(log.recode(self.activities), rows), silence, running)

    def draw(self, situation: PrefixState, count: int = DRAWS) -> Draws:
        levels, last, silence, running = situation
        # Without a silence, even a wait of zero is still possible.
        outlasted = np.where(silence > 0, silence, -1)
        start, stop = self._neighbours.outlasting(last, np.full(len(last), -1), running)
        seen = stop > start
        third = self._neighbours.rows_at(np.minimum(start + _LONGEST, stop)[seen] - 1)
        outlasted[seen] = np.minimum(outlasted[seen], self.futures.silent[third] - 1)
        # A case may be called open after an activity that ended every case in training.
        ended = np.subtract(*self._neighbours.outlasting(last, outlasted, False)) < 0
        leaves = None if levels is None else self.forest.leaves(levels)
        rows = self._neighbours.draw(leaves, last, outlasted, running & (seen | ~ended), count)
        return Draws(rows, np.maximum(outlasted, 0))

    def unprecedented(self, situation: PrefixState, draws: Draws) -> Bools:
        """The cases that have been silent far longer than any of the futures drawn for them."""
        futures, silence = self.futures, situation.silence
        marked = silence > _FAR_LONGER * futures.waits[draws.rows].max(axis=1)
        rows, running = draws.rows[marked], np.broadcast_to(situation.running, len(marked))[marked]
        # Suffixes that ended or stalled outlast any silence, and so are a precedent.
        outlasted = futures.silent[rows].min(axis=1) < silence[marked]
        marked[marked] = outlasted & (running | (futures.steps[rows] != ENDS).all(axis=1))
        return marked

    def chance(self, draws: Draws, step: int, horizon: Floats | float) -> Floats:
        """The chance that an activity's code, or ENDS, comes within so many microseconds."""
        limit = np.minimum(draws.spent + horizon, np.finfo(float).max)
        return (self.futures.until(step)[draws.rows] <= limit[:, None]).mean(axis=1)

    def remaining(self, draws: Draws) -> Remaining:
        times = np.sort(self.futures.until(ENDS)[draws.rows], axis=1)
        finite = np.isfinite(times).sum(axis=1)

        def quantile(share: float) -> Floats:
            time = times[np.arange(len(times)), (share * finite).astype(np.int64)]
            return np.where(finite > 0, np.maximum(time - draws.spent, 0), np.nan)

        low, high = quantile(self.tail), quantile(1 - self.tail)
        return Remaining(quantile(0.5), low, high, finite / times.shape[1])

    def contributions(self, levels: Levels, step: int, scale: float | None) -> Floats:
        """Cases × features: how each moved the chance that a step comes soon.

        Soon is measured against `scale` microseconds; by default, against the step's usual time.
        """
        if (means := self._means.get((step, scale))) is None:
            until = self.futures.until(step)
            comes = np.isfinite(until)
            usual = max(float(np.median(until[comes])), 1) if comes.any() else 1
            soon = comes / (1 + np.where(comes, until, 0) / (scale or usual))
            tree, row = np.nonzero(self.leaves != ABSENT)
            means = self.forest.means(self.forest.roots[tree] + self.leaves[tree, row], soon[row])
            if len(self._means) >= REMEMBERED:
                self._means.clear()
            self._means[step, scale] = means
        return self.forest.contributions(levels, means)

    def to_state(self) -> State:
        return {
            "features": self.features.to_state(),
            "scale": vars(self.scale),
            "forest": self.forest._asdict(),
            "futures": self.futures.to_state(),
            "leaves": self.leaves,
            "tail": self.tail,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        features = Features.from_state(state["features"])
        outlook = cls(
            features,
            Scale(**state["scale"]),
            Forest.from_state(state["forest"], len(features.table)),
            Suffixes.from_state(state["futures"]),
            state["leaves"],
            float(state["tail"]),
        )
        if outlook.leaves.shape != (len(outlook.forest.roots), len(outlook.futures)):
            raise ValueError("the leaves belong to other futures")
        if outlook.futures.steps.max() >= len(outlook.activities):
            raise ValueError("the futures hold unknown activities")
        sizes = np.diff(outlook.forest.roots, append=len(outlook.forest.left))
        if ((outlook.leaves >= sizes[:, None]) & (outlook.leaves != ABSENT)).any():
            raise ValueError("the leaves belong to other trees")
        if len(outlook.scale.edges) != len(outlook.features.table):
            raise ValueError("the trees were grown on other features")
        return outlook


def _recent(log: EventLog, rows: Prefixes) -> list[Bools]:
    """Ever shorter periods up to the present. Processes drift, so most trees hold only one."""
    times = np.maximum(last_times(log, rows), start_times(log)[rows.case])
    ordered = np.sort(times)[::-1]
    sizes = (max(int(share * len(times)), _LEAST_RECENT) for share in _PERIODS)
    return [times >= ordered[:size][-1] for size in sizes]


def _matrix(features: Features, log: EventLog, rows: Prefixes) -> Float32Array:
    matrix = features.matrix(log, rows)
    matrix[:, [f.name in _UNUSED_FEATURES and not f.column for f in features.table]] = 0
    return matrix


def _targets(futures: Suffixes, rows: Ints) -> Floats:
    """What similar prefixes should agree on: when they end, how long they wait, and what comes."""
    counts = np.bincount(futures.steps[futures.steps >= 0])
    common = np.argsort(-counts, kind="stable")[:_FOLLOWED].tolist()
    marks: list[Bools] = [futures.steps[rows] == step for step in (*common, ENDS)]
    marks += [futures.next_row(step)[1][rows] for step in (*common, ENDS)]
    centred = np.array(marks, np.float64)
    centred -= centred.mean(axis=1, keepdims=True)
    # A tree's cost grows with its targets, so only the main directions are kept.
    directions = np.linalg.eigh(centred @ centred.T).eigenvectors[:, -_DIRECTIONS:]
    flow = centred.T @ directions
    flow /= max(np.sqrt(flow.var(axis=0).sum()), 1e-9)
    remaining, wait = _ranks(futures.until(ENDS)[rows]), _ranks(futures.silent[rows])
    # Rounded, so that the last bits of a matrix product cannot decide between two cuts.
    return np.column_stack((1.5 * remaining, 0.7 * wait, flow)).round(4)


def _ranks(values: Floats | Ints) -> Floats:
    """Mid-ranks with a variance of about one."""
    ordered = np.sort(values)
    middle = ordered.searchsorted(values) + ordered.searchsorted(values, "right")
    return (middle / (2 * len(values)) - 0.5) * np.sqrt(12)
