"""A trained model: a next-step predictor, with all that it needs to meet tomorrow's log."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import Any, Self, cast

import numpy as np

from casecast.errors import UsageError
from casecast.eventlog.log import END, End, EventLog, Prefixes
from casecast.eventlog.open_cases import CaseRule
from casecast.eventlog.prefixes import last_codes
from casecast.eventlog.times import idle_times, with_times
from casecast.forecasting import storage
from casecast.forecasting.events import EventReader
from casecast.forecasting.reading import Column
from casecast.forecasting.under_way import StepDurations
from casecast.predictors.protocol import (
    Explains,
    Predictor,
    Storable,
    check_distributions,
    forecast,
    traits,
)
from casecast.predictors.restricted import Restricted
from casecast.support.arrays import Bools, Floats, Ints
from casecast.support.files import StrPath
from casecast.support.state import State
from casecast.survival.model import SurvivalModel

Fallbacks = list[tuple[str, Ints]]  # a reason, and the case of each forecast that it holds for


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TrainedModel:
    """What was learned and saved. `Forecaster` adds the ways to ask it."""

    method: str | None  # None for a predictor of the user's own
    predictor: Predictor
    activities: tuple[str, ...]
    columns: Mapping[str, Column]  # the attributes that it reads
    left_out: Mapping[str, str]  # the other attributes, each with the reason
    rule: CaseRule
    reading: Mapping[str, Any]  # keywords of `read_log`
    cases: int  # in training
    uses_time: bool  # whether next steps depend on times and idle time
    # Fitted when first needed, since many callers want only next steps.
    make_survival: Callable[[], SurvivalModel] | None
    durations: StepDurations
    trained_until: int | None = None  # the last event's time; files of format 1 lack it
    notes: tuple[str, ...] = ()  # from training; not saved

    def __repr__(self) -> str:
        return f"Forecaster({self.name}, {self.cases} cases, {len(self.activities)} activities)"

    @property
    def name(self) -> str:
        own = self.predictor.predictor if isinstance(self.predictor, Restricted) else self.predictor
        return self.method or type(own).__name__

    @property
    def summary(self) -> str:
        return str(traits(self.predictor).summary_)

    @cached_property
    def outcomes(self) -> tuple[str | End, ...]:
        return (*self.activities, END)

    @cached_property
    def survival(self) -> SurvivalModel | None:
        """What gives risks, paths, remaining time and the effect of idle time."""
        return None if self.make_survival is None else self.make_survival()

    @property
    def has_starts(self) -> bool:
        """Whether the training log told when steps began."""
        return bool(len(self.durations.quantiles))

    @cached_property
    def reader(self) -> EventReader:
        return EventReader(
            self.activities,
            self.columns,
            self.reading,
            left_out=self.left_out,
            has_starts=self.has_starts,
            trained_until=self.trained_until,
        )

    @property
    def weighs_idle_time(self) -> bool:
        timed = self.uses_time and self.make_survival is not None
        return timed and traits(self.predictor).weighs_idle_time

    @property
    def _weighs_status(self) -> bool:
        """Whether being open says anything of the next step. Under `ends_with` it does not."""
        by_last = not (self.rule.finished or self.rule.finished_after or self.rule.inferred)
        return self.make_survival is not None and (self.weighs_idle_time or not by_last)

    def next_steps(
        self,
        log: EventLog,
        rows: Prefixes,
        fallbacks: Fallbacks,
        now: int | None,
        running: Bools | None,
        bare: Bools | None = None,
    ) -> Floats:
        """Distributions for prefixes that were idle until `now`. Adds to `fallbacks`.

        `running` marks the cases that are known not to have ended, and `bare` those given as names.
        """
        chances = np.empty((len(rows.case), len(self.outcomes)))
        for places, predictor, asked, part in self._parts(log, rows, bare):
            answer, fell_back = forecast(predictor, asked, part)
            if self.method is None:
                answer = check_distributions(answer, len(part.case), len(self.outcomes))
            chances[places] = answer
            fallbacks += [(reason, part.case[marked]) for reason, marked in fell_back.items()]
        if now is None or running is None or not self._weighs_status:
            return chances
        assert self.survival is not None
        waits, last = self.survival.forest.waits, last_codes(log.recode(self.activities), rows)
        chances = waits.given_running(chances, last, running[rows.case])
        if not self.weighs_idle_time:
            return chances
        return waits.given_idle_time(chances, last, idle_times(log, rows, now), running[rows.case])

    def explain(self, log: EventLog, rows: Prefixes, bare: Bools | None = None) -> list[str]:
        """What each next-step forecast rests on."""
        if not isinstance(self.predictor, Explains):
            raise UsageError(f"{self.name} gives no reasons; train automaton, context or auto.")
        texts = np.empty(len(rows.case), object)
        for places, predictor, asked, part in self._parts(log, rows, bare):
            texts[places] = cast(Explains, predictor).explain(asked, part)
        return texts.tolist()

    def _parts(
        self, log: EventLog, rows: Prefixes, bare: Bools | None
    ) -> Iterator[tuple[Bools | slice, Predictor, EventLog, Prefixes]]:
        """The rows, apart by the predictor that answers them."""
        named = 0 if bare is None else np.count_nonzero(bare[rows.case])
        if bare is not None and 0 < named < len(rows.case):
            for names_only in (True, False):
                places = bare[rows.case] == names_only
                part = rows.take(places)
                yield places, *self._asked(log, names_only), part
        elif len(rows.case):
            yield slice(None), *self._asked(log, bool(named)), rows

    def _asked(self, log: EventLog, names_only: bool) -> tuple[Predictor, EventLog]:
        """The predictor for what the log tells, and the log as that predictor needs it."""
        if names_only or (log.times is None and not self.columns):
            return traits(self.predictor).control_flow_ or self.predictor, log
        return self.predictor, with_times(log) if self.uses_time else log

    def save(self, path: StrPath) -> None:
        """Write the model to one file, atomically. `load` reads it in any later release."""
        storage.write_state(path, self._state())

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker gets no caches, and of a built-in method only what a file would hold."""
        if self.method is None:
            return partial(type(self), **{f.name: getattr(self, f.name) for f in fields(self)}), ()
        return type(self).from_state, (self._state(),)

    def _state(self) -> State:
        if self.method is None or not isinstance(self.predictor, Storable):
            raise UsageError(
                f"{self.name} is your own predictor, and a saved file names no code to run; "
                "save a built-in method, or give your miner's model as `net`."
            )
        return {
            "method": self.method,
            "predictor": self.predictor.to_state(),
            "activities": self.activities,
            "columns": {name: column._asdict() for name, column in self.columns.items()},
            "left_out": dict(self.left_out),
            "rule": self.rule.to_state(),
            "reading": dict(self.reading),
            "cases": self.cases,
            "uses_time": self.uses_time,
            "step_durations": self.durations.quantiles if len(self.durations.quantiles) else None,
            "trained_until": self.trained_until,
            "outlook": None if self.survival is None else self.survival.to_state(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        saved = None if state["outlook"] is None else SurvivalModel.from_state(state["outlook"])
        return cls(
            method=state["method"],
            predictor=storage.predictor_from_state(state["method"], state["predictor"]),
            activities=tuple(state["activities"]),
            columns={name: Column(**column) for name, column in state["columns"].items()},
            left_out=dict(state["left_out"]),
            rule=CaseRule.from_state(state["rule"]),
            reading=dict(state["reading"]),
            cases=state["cases"],
            uses_time=state["uses_time"],
            durations=StepDurations.from_state(
                tuple(state["activities"]), state.get("step_durations")
            ),
            trained_until=None if (until := state.get("trained_until")) is None else int(until),
            make_survival=None if saved is None else lambda: saved,
        )
