"""Beyond the next step: what is learned for risks, remaining time and paths, and its answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from casecast.eventlog.censoring import steps_of
from casecast.eventlog.log import EventLog, Prefixes
from casecast.support.arrays import Bools, Floats, Ints
from casecast.support.state import State
from casecast.survival.forest import Draws, PrefixState, Remaining, SurvivalForest
from casecast.survival.paths import central_paths
from casecast.survival.queues import Queues


@dataclass(frozen=True, eq=False)
class SurvivalModel:
    forest: SurvivalForest

    @classmethod
    def fit(cls, log: EventLog, as_of: int, columns: Sequence[str] = (), *, seed: int = 0) -> Self:
        """Learn from a marked log with times, whose open cases were observed until `as_of`."""
        return cls(SurvivalForest.fit(log, as_of, columns, seed=seed))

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
    ) -> "Forecasts":
        """For up to `BATCH_ROWS` prefixes, each idle for so many microseconds.

        `running` marks those known not to have ended. `queues` are those of the whole export.
        """
        return Forecasts(
            self, log, rows, self.forest.prefix_state(log, rows, idle, running=running)
        )

    def to_state(self) -> State:
        return self.forest.to_state()

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(SurvivalForest.from_state(state))


@dataclass(frozen=True, eq=False)
class Forecasts:
    """What may become of some prefixes. Times are microseconds from the time of the forecast."""

    model: SurvivalModel
    log: EventLog
    rows: Prefixes
    state: PrefixState

    @cached_property
    def _draws(self) -> Draws:
        return self.model.forest.draw(self.state)

    def by_last_activity(self, *, idle: bool = True) -> "Forecasts":
        """A baseline that knows only the last activity, and perhaps the idle time."""
        state = self.state._replace(binned=None, idle=self.state.idle * idle)
        return Forecasts(self.model, self.log, self.rows, state)

    def chance(self, activities: Sequence[str], horizons: Floats) -> Floats:
        """That one of the activities, or with none the end, comes within each row's horizon."""
        steps = steps_of(activities, self.model.activities)
        return self.model.forest.chance(self._draws, steps, horizons)

    def remaining(self) -> Remaining:
        return self.model.forest.remaining(self._draws)

    def paths(self) -> list[list[int]]:
        """As codes of the model's activities."""
        return central_paths(self.model.forest.suffixes, self._draws.rows)

    def out_of_range(self) -> Bools:
        """The cases that have been idle far longer than similar ones in training."""
        return self.model.forest.out_of_range(self.state, self._draws)
