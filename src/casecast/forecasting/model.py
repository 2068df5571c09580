"""A trained model: a next-step predictor, with all that it needs to meet tomorrow's log."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import polars as pl

from casecast import storage
from casecast.arrays import Floats
from casecast.errors import UsageError
from casecast.files import StrPath
from casecast.forecasting import remarks, tables
from casecast.forecasting.cases import CaseRule
from casecast.forecasting.events import Case, Column, EventReader
from casecast.forecasting.moments import (
    Moment,
    last_codes,
    moment_of,
    require_times,
    silences,
)
from casecast.forecasting.outlook import Outlook
from casecast.forecasting.questions import Question
from casecast.forecasting.reading import read_alike
from casecast.log import END, NO_TIME, End, EventLog, Rows
from casecast.prediction.protocol import Predictor, State, Storable, forecast
from casecast.splits import before


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Forecaster:
    """What `train` and `load` return. Several threads may ask it at once."""

    method: str | None  # None for a predictor of the user's own
    predictor: Predictor
    activities: tuple[str, ...]
    columns: Mapping[str, Column]  # the attributes that it reads
    left_out: Mapping[str, str]  # the other attributes, each with the reason
    rule: CaseRule
    reading: Mapping[str, Any]  # keywords of `read_log`
    cases: int  # in training
    uses_time: bool  # whether next steps depend on times and silence
    # The outlook is fitted when first needed, since many callers want only next steps.
    make_outlook: Callable[[], Outlook] | None
    notes: tuple[str, ...] = ()  # from training; not saved

    def __repr__(self) -> str:
        return f"Forecaster({self.name}, {self.cases} cases, {len(self.activities)} activities)"

    @property
    def name(self) -> str:
        return self.method or type(self.predictor).__name__

    @property
    def summary(self) -> str:
        return getattr(self.predictor, "summary_", "")

    @cached_property
    def outcomes(self) -> tuple[str | End, ...]:
        return (*self.activities, END)

    @cached_property
    def outlook(self) -> Outlook | None:
        """What answers about risks, paths, remaining time and silence."""
        return None if self.make_outlook is None else self.make_outlook()

    @property
    def weighs_silence(self) -> bool:
        return self.uses_time and self.make_outlook is not None

    @cached_property
    def _reader(self) -> EventReader:
        return EventReader(self.activities, self.columns, self.reading)

    def predict_proba(self, case: Case, *, as_of: Moment | None = None) -> dict[str | End, float]:
        """What one case does next, as of its last event or of a later moment.

        A case is a list of activity names, or of mappings with an activity, a timestamp and
        attributes. Given only names, a model that reads attributes answers from control flow.
        """
        chances = self.predict_cases([case], as_of=as_of)[0]
        return dict(zip(self.outcomes, chances.tolist(), strict=True))

    def predict_cases(
        self, cases: Iterable[Case], *, as_of: Moment | None = None, notes: list[str] | None = None
    ) -> Floats:
        """`predict_proba` for many cases: a row each, over `outcomes`. Appends to `notes`."""
        log, bare = self._reader.read(cases)
        moment = None
        if as_of is not None:
            require_times(log, "A forecast as of a moment")
            moment = moment_of(log, as_of)
            log = before(log, moment + 1)
        chances = np.empty((len(log), len(self.outcomes)))
        fallbacks: Counter[str] = Counter()
        for part, names_only in ((bare, True), (~bare, False)):
            if len(asked := np.flatnonzero(part)):
                rows = Rows(asked, log.lengths[asked])
                chances[asked] = self.next_steps(
                    log, rows, fallbacks, moment, running=False, names_only=names_only
                )
        if notes is not None:
            notes += remarks.unseen_activities(log, self.activities, suggest=False)
            notes += remarks.fallback_notes(fallbacks, len(log))
        return chances

    def log_of(self, cases: Iterable[Case]) -> EventLog:
        """Such cases as a log for `predict`, numbered from 1."""
        return self._reader.read(cases)[0]

    def read_log(self, source: StrPath | Any, **options: Any) -> EventLog:
        """`casecast.read_log`, by default with the options that the training log was read with."""
        return read_alike(source, self.reading, **options)

    def predict(
        self, log: EventLog, *, notes: list[str] | None = None, **options: Any
    ) -> pl.DataFrame:
        """A row per open case. The options are those of `Question`; appends to `notes`."""
        return tables.predict(self, log, Question(**options), notes)

    def next_steps(
        self,
        log: EventLog,
        rows: Rows,
        fallbacks: Counter[str],
        moment: int | None,
        *,
        running: bool,
        names_only: bool = False,
    ) -> Floats:
        """Distributions for prefixes that were silent until a moment. Counts in `fallbacks`."""
        chances, fell_back = forecast(*self._asked(log, names_only), rows)
        for reason, marked in fell_back.items():
            fallbacks[reason] += int(marked.sum())
        if moment is None or not self.uses_time or self.outlook is None:
            return chances
        last = last_codes(log.recode(self.activities), rows)
        return self.outlook.waits.after_silence(chances, last, silences(log, rows, moment), running)

    def explain(self, log: EventLog, rows: Rows) -> list[str]:
        """What each next-step forecast rests on."""
        predictor, log = self._asked(log, names_only=False)
        if not hasattr(predictor, "explain"):
            raise UsageError(f"{self.name} gives no reasons; train context, boosted or auto.")
        return predictor.explain(log, rows)

    def _asked(self, log: EventLog, names_only: bool) -> tuple[Predictor, EventLog]:
        """The predictor for what the log tells, and the log as that predictor needs it."""
        if names_only or (log.times is None and not self.columns):
            return getattr(self.predictor, "control_flow_", self.predictor), log
        if log.times is None and self.uses_time:
            log = replace(log, times=np.full(len(log.codes), NO_TIME))
        return self.predictor, log

    def save(self, path: StrPath) -> None:
        """Write the model to one file, atomically. `load` reads it in any later release."""
        if self.method is None or not isinstance(self.predictor, Storable):
            raise UsageError(
                f"{self.name} is your own predictor, and a saved file names no code to run; "
                "save a built-in method, or give your miner's model as net=."
            )
        state = {
            "method": self.method,
            "predictor": self.predictor.to_state(),
            "activities": self.activities,
            "columns": {name: column._asdict() for name, column in self.columns.items()},
            "left_out": dict(self.left_out),
            "rule": asdict(self.rule),
            "reading": dict(self.reading),
            "cases": self.cases,
            "uses_time": self.uses_time,
            "outlook": None if self.outlook is None else self.outlook.to_state(),
        }
        storage.write_state(path, state)

    @classmethod
    def _from_state(cls, state: State) -> Self:
        rule = state["rule"]
        outlook = None if state["outlook"] is None else Outlook.from_state(state["outlook"])
        model = cls(
            method=state["method"],
            predictor=storage.predictor_from_state(state["method"], state["predictor"]),
            activities=tuple(state["activities"]),
            columns={name: Column(**column) for name, column in state["columns"].items()},
            left_out=dict(state["left_out"]),
            rule=CaseRule(tuple(rule["ends_with"]), rule["finished"], rule["dormant_after"]),
            reading=dict(state["reading"]),
            cases=state["cases"],
            uses_time=state["uses_time"],
            make_outlook=None if outlook is None else partial(_given, outlook),
        )
        model.predict_proba(model.activities[:1])  # parts that do not fit show here, not later
        return model


def load(path: StrPath) -> Forecaster:
    """Read a saved model. It runs no code from the file."""
    return storage.read_state(path, Forecaster._from_state)


def _given(outlook: Outlook) -> Outlook:
    return outlook
