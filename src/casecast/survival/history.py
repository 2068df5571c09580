"""The training cases as the hazards need them, so that a new question needs no new training."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from casecast.eventlog.censoring import CENSORED, Steps, next_steps
from casecast.eventlog.durations import SECOND
from casecast.eventlog.events import NO_TIME
from casecast.eventlog.log import EventLog
from casecast.eventlog.prefixes import every_prefix
from casecast.eventlog.times import last_times, start_times
from casecast.features.bins import Binner, Bytes
from casecast.features.prefix_features import Features
from casecast.support.arrays import Bools, Float32Array, Floats, Ints, offsets_of, ranges
from casecast.support.state import State, saved_array
from casecast.survival.queues import QueueHistory
from casecast.survival.suffixes import Suffixes

FOLDS = 3
LANDMARKS = 80_000
_PER_PREFIX = 4  # more landmarks would only repeat a small log
_PER_EVENT = 10  # landmarks between events for each at one
BLOCKS = 24  # stretches of the calendar, in each of which equally many cases began
_BATCH_ROWS = 16_000
_COMPLETE = 0.95  # the fraction of cases that must have had time to finish
_UNITS = (1, SECOND, 60 * SECOND)
_TIMES = range(-(2**61), 2**61)


class Snapshots(NamedTuple):
    """Running cases, each at some time. Times are microseconds."""

    binned: Bytes  # the features of prefixes
    prefix: Ints  # per snapshot, its row in them
    now: Floats
    idle: Floats
    age: Floats
    repeats: Ints  # how often the step in question has happened
    queues: Floats | None = None  # snapshots × (cases ahead, in its queue, and open), if known

    @property
    def state(self) -> Ints:
        """The last activity, which is the first feature, and whether the step has happened."""
        return self.binned[self.prefix, 0].astype(np.int64) * 2 + (self.repeats > 0)

    def take(self, some: Ints | Bools) -> "Snapshots":
        return Snapshots(self.binned, *(None if each is None else each[some] for each in self[1:]))  # type: ignore[arg-type]

    def in_periods(self, periods: int) -> Iterator[tuple["Snapshots", Ints]]:
        """Each snapshot in each period, with the period, in batches of whole snapshots."""
        every = np.arange(len(self.now))
        for some in np.array_split(every, len(every) * periods // _BATCH_ROWS + 1):
            yield self.take(some.repeat(periods)), np.tile(np.arange(periods), len(some))


@dataclass(frozen=True, eq=False)
class History:
    """A row per prefix, case by case."""

    features: Features
    steps: Ints  # what followed
    times: Ints  # of its last event
    binner: Binner
    binned: Bytes
    as_of: int
    fraction: float  # of the log's cases that were sampled
    seed: int

    @classmethod
    def of(
        cls,
        log: EventLog,
        features: Features,
        matrix: Float32Array,
        as_of: int,
        fraction: float,
        seed: int,
    ) -> Self:
        """Times lose their seconds where waits are long, which makes cases harder to identify."""
        rows, (steps, waits) = every_prefix(log), next_steps(log, as_of)
        times = np.maximum(last_times(log, rows), start_times(log)[rows.case])
        quick = np.quantile(waits[waits > 0], 0.25) if waits.any() else 0
        unit = max(unit for unit in _UNITS if unit <= max(quick / 20, 1))
        # A case without any time stands at the export, where nothing is observed of it.
        times = np.where(times == NO_TIME, as_of, times // unit * unit)
        binner = Binner.of(matrix, features.categorical)
        # A value too rare for the binner's sample has no bin of its own.
        binned = np.minimum(binner.apply(matrix), (binner.sizes - 1).astype(np.uint8))
        return cls(features, steps, times, binner, binned, as_of, fraction, seed)

    @cached_property
    def suffixes(self) -> Suffixes:
        """As observed, so those of open cases are censored."""
        following = np.where(self.steps == CENSORED, self.as_of, self.times)
        following = np.where(self.steps >= 0, np.roll(self.times, -1), following)
        return Suffixes(self.steps, np.maximum(following - self.times, 0))

    @cached_property
    def first_row(self) -> Ints:
        """Per row, the first row of its case."""
        last = np.flatnonzero(self.steps < 0)
        lengths = np.diff(last, prepend=-1)
        return np.repeat(last + 1 - lengths, lengths)

    @cached_property
    def starts(self) -> Ints:
        return self.times[self.first_row]

    @cached_property
    def running(self) -> Ints:
        """The rows at which a case had not ended."""
        return np.flatnonzero((self.steps >= 0) | (self.steps == CENSORED))

    @cached_property
    def observed_until(self) -> float:
        """With no open case, every suffix is whole."""
        return self.as_of if (self.steps == CENSORED).any() else np.inf

    @cached_property
    def present(self) -> float:
        """The latest time that shows the process fairly.

        In a log of finished cases only, the last weeks hold just the quick ones.
        """
        if np.isfinite(self.observed_until):
            return self.as_of
        return min(self.starts.max(), self.as_of - np.quantile(self._durations, _COMPLETE))

    @cached_property
    def span(self) -> float:
        """From the early cases to the present; a stray old date does not count."""
        return max(self.present - float(np.quantile(self.starts, 0.01)), 1)

    @cached_property
    def _durations(self) -> Ints:
        return (self.times + self.suffixes.waits - self.starts)[self.steps < 0]

    @cached_property
    def folds(self) -> Ints:
        """Per row. Held-out cases began in other blocks, so that trees gain nothing from a date."""
        firsts, case = np.unique(self.first_row, return_inverse=True)
        # Ranks, since a batch of cases may begin at one time.
        ranks = self.times[firsts].argsort(kind="stable").argsort()
        return ranks[case] * BLOCKS // len(firsts) % FOLDS

    def blocks(self, times: Floats) -> Ints:
        """The block that each time falls in."""
        starts = self.starts[self.steps < 0]
        return np.quantile(starts, np.arange(1, BLOCKS) / BLOCKS).searchsorted(times)

    def dates(self, step: Steps) -> Floats:
        """Per row, the time of its next step if that is the one in question, or else NaN."""
        return np.where(np.isin(self.steps, step), self.times + self.suffixes.waits, np.nan)

    @cached_property
    def queues(self) -> QueueHistory:
        return QueueHistory(self.suffixes, self.times, self.fraction)

    @cached_property
    def useful_features(self) -> Ints:
        return np.flatnonzero(self.binned.min(axis=0) < self.binned.max(axis=0))

    @property
    def states(self) -> int:
        return 2 * int(self.binner.sizes[0])

    def landmarks(self, step: Steps, at_events: bool) -> Snapshots:
        """Snapshots of the training cases while they ran: at events, or mostly between them.

        They thin out as a case stays idle, or those that stall would be nearly all. How often they
        come depends on the idle time so far and never on what follows, so no hazard is biased.
        """
        rng, rows = np.random.default_rng(self.seed), self.running
        count = min(LANDMARKS, _PER_PREFIX * len(rows))
        events = np.sort(rng.permutation(rows)[: count if at_events else count // _PER_EVENT + 1])
        lasting = self._durations[self._durations > 0]
        scale = float(np.median(lasting)) if len(lasting) else 1
        lengths = np.log1p(self.suffixes.waits[rows] / scale) * (not at_events)
        gap, phase = max(lengths.sum(), 1) / count, rng.random(len(rows))
        counts = np.ceil(lengths / gap - phase).astype(np.int64)
        idle = np.floor(scale * np.expm1((ranges(0, counts) + phase.repeat(counts)) * gap))
        prefix = np.concatenate((events, rows.repeat(counts)))
        return self.snapshots(prefix, np.concatenate((np.zeros(len(events)), idle)), step)

    def snapshots(self, prefix: Ints, idle: Floats, step: Steps) -> Snapshots:
        now, before = self.times[prefix] + idle, offsets_of(np.isin(self.steps, step))
        repeats = before[prefix] - before[self.first_row[prefix]]
        return Snapshots(self.binned, prefix, now, idle, now - self.starts[prefix], repeats)

    @cached_property
    def repeated(self) -> set[int]:
        """The activities that some case did twice."""
        size = len(self.features.activities)
        pairs = np.sort((self.first_row * size + self.steps)[self.steps >= 0])
        return set((pairs[1:][pairs[1:] == pairs[:-1]] % size).tolist())

    def to_state(self) -> State:
        return {
            "steps": self.steps.astype(np.int16),
            "times": self.times,
            "binner": self.binner.to_state(),
            "binned": np.ascontiguousarray(self.binned.T),  # compresses better by feature
            "as_of": self.as_of,
            "fraction": self.fraction,
            "seed": self.seed,
        }

    @classmethod
    def from_state(cls, state: State, features: Features) -> Self:
        known = range(CENSORED, len(features.activities))
        steps = saved_array(state["steps"], np.int16, None, within=known).astype(np.int32)
        times = saved_array(state["times"], np.int64, len(steps), within=_TIMES)
        binner = Binner.from_state(state["binner"], features.categorical)
        binned = saved_array(state["binned"], np.uint8, len(binner.sizes), len(steps))
        as_of, fraction, seed = int(state["as_of"]), float(state["fraction"]), int(state["seed"])
        if steps[-1] >= 0 or (binned.max(axis=1) >= binner.sizes).any():
            raise ValueError("the history is cut short, or belongs to other bins")
        if as_of not in _TIMES or not 0 < fraction <= 1 or seed < 0:
            raise ValueError("the history's settings are out of range")
        return cls(features, steps, times, binner, binned.T.copy(), as_of, fraction, seed)
