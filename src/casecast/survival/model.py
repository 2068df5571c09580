"""Beyond the next step: what is learned for risks, remaining time and paths."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from threading import Lock
from typing import Self

import numpy as np

from casecast.eventlog.censoring import Steps
from casecast.eventlog.log import EventLog, Prefixes
from casecast.eventlog.prefixes import every_prefix, last_codes
from casecast.features.prefix_features import Features
from casecast.support.arrays import Bools, Float32Array, Floats, Ints
from casecast.support.state import State
from casecast.survival.forecasts import Forecasts, HazardForecasts
from casecast.survival.forest import MAX_ROWS, PrefixState, SurvivalForest
from casecast.survival.history import History
from casecast.survival.incidence import Incidence
from casecast.survival.queues import Queues

_KEPT_FITS = 64
# Tomorrow lies outside every date in training.
_UNUSED_FEATURES = ("date", "date of the start", "second of the hour")


@dataclass(frozen=True, eq=False)
class SurvivalModel:
    """Hazards are fitted to the history when a step is first asked about, from any thread."""

    forest: SurvivalForest
    history: History | None  # files of format 1 have none
    _fits: dict[tuple[Steps, bool], Incidence] = field(default_factory=dict, repr=False)
    _fitting: Lock = field(default_factory=Lock, repr=False)

    @classmethod
    def fit(cls, log: EventLog, as_of: int, columns: Sequence[str] = (), *, seed: int = 0) -> Self:
        """Learn from a marked log with times, whose open cases were observed until `as_of`."""
        rng = np.random.default_rng(seed)
        order = rng.permutation(len(log))
        size = max(int(np.searchsorted(np.cumsum(log.lengths[order] + 1), MAX_ROWS)), 1)
        fraction, log = size / len(log), log.take(order[:size]).recode(log.activities)
        features = Features.of(log, columns)
        matrix = _matrix(features, log, every_prefix(log))
        forest = SurvivalForest.fit(log, as_of, features, matrix, rng, seed)
        return cls(forest, History.of(log, features, matrix, as_of, fraction, seed))

    @property
    def activities(self) -> tuple[str, ...]:
        return self.forest.activities

    def forecast(
        self,
        log: EventLog,
        rows: Prefixes,
        idle: Ints,
        *,
        running: Bools | bool,
        queues: Queues | None = None,
        at_events: bool = False,
        next_steps: Callable[[], Floats] | None = None,
    ) -> Forecasts:
        """For up to `BATCH_ROWS` prefixes, each idle for so many microseconds.

        Args:
            running: marks the prefixes that are known not to have ended.
            queues: those of the whole export.
            at_events: whether each is forecast as of its own last event, and not at a cutoff.
            next_steps: gives the distributions that the answers are to agree with.
        """
        forest, log = self.forest, log.recode(self.activities)
        matrix, running = _matrix(forest.features, log, rows), np.full(len(idle), running)
        state = PrefixState(forest.binner.apply(matrix), last_codes(log, rows), idle, running)
        if self.history is None:
            return Forecasts(forest, log, rows, state)
        known = self.history, self._incidence, matrix, queues, at_events, next_steps
        return HazardForecasts(forest, log, rows, state, *known)

    def _incidence(self, step: Steps, at_events: bool) -> Incidence:
        assert self.history is not None
        if (fit := self._fits.get((step, at_events))) is not None:
            return fit
        with self._fitting:
            if (step, at_events) not in self._fits:
                if len(self._fits) >= _KEPT_FITS:
                    del self._fits[next(iter(self._fits))]
                self._fits[step, at_events] = Incidence.fit(self.history, step, at_events)
            return self._fits[step, at_events]

    def to_state(self) -> State:
        history = None if self.history is None else self.history.to_state()
        return self.forest.to_state() | {"history": history}

    @classmethod
    def from_state(cls, state: State) -> Self:
        forest, saved = SurvivalForest.from_state(state), state.get("history")
        return cls(forest, None if saved is None else History.from_state(saved, forest.features))


def _matrix(features: Features, log: EventLog, rows: Prefixes) -> Float32Array:
    matrix = features.matrix(log, rows)
    matrix[:, [f.name in _UNUSED_FEATURES and not f.column for f in features.table]] = 0
    return matrix
