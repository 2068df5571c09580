"""A trained model: a next-step predictor, with all that it needs to meet tomorrow's log."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import Any, Self, cast

import numpy as np
import polars as pl

from casecast.errors import InputError, UsageError
from casecast.eventlog.events import NO_TIME
from casecast.eventlog.log import END, End, EventLog, Prefixes
from casecast.eventlog.open_cases import CaseRule
from casecast.eventlog.prefixes import in_batches, last_codes, whole_cases
from casecast.eventlog.splits import before
from casecast.eventlog.times import Timestamp, moment_of, silences, start_times, with_times
from casecast.forecasting import storage, warnings
from casecast.forecasting.events import Case, Column, EventReader
from casecast.forecasting.options import PredictOptions
from casecast.forecasting.predicting import Tabulator, predict_batches
from casecast.forecasting.reading import read_alike
from casecast.predictors.protocol import Explains, Predictor, Storable, forecast
from casecast.support.arrays import Bools, Floats
from casecast.support.files import StrPath
from casecast.support.state import State
from casecast.survival.forest import BATCH_ROWS, SurvivalForest

_SAVED_RULE = ("ends_with", "finished", "dormant_after")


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
    make_outlook: Callable[[], SurvivalForest] | None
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
    def outlook(self) -> SurvivalForest | None:
        """What answers about risks, paths, remaining time and silence."""
        return None if self.make_outlook is None else self.make_outlook()

    @property
    def weighs_silence(self) -> bool:
        return self.uses_time and self.make_outlook is not None

    @cached_property
    def _reader(self) -> EventReader:
        return EventReader(self.activities, self.columns, self.reading)

    def predict_proba(
        self, case: Case, *, as_of: Timestamp | None = None
    ) -> dict[str | End, float]:
        """What one case does next, as of its last event or of a later moment.

        A case is a list of activity names, or of mappings with an activity, a timestamp and
        attributes. Given only names, a model that reads attributes answers from control flow.
        """
        chances = self.predict_cases([case], as_of=as_of)[0]
        return dict(zip(self.outcomes, chances.tolist(), strict=True))

    def predict_cases(
        self,
        cases: Iterable[Case],
        *,
        as_of: Timestamp | None = None,
        notes: list[str] | None = None,
    ) -> Floats:
        """`predict_proba` for many cases: a row each, over `outcomes`. Appends to `notes`."""
        log, bare, moment = self._given(cases, as_of)
        fallbacks: Counter[str] = Counter()
        running = None if moment is None else self._running(log)
        chances = self.next_steps(log, whole_cases(log), fallbacks, moment, running, bare)
        if notes is not None:
            notes += self._notes(log, fallbacks, moment)
        return chances

    def ask(
        self, cases: Iterable[Case], *, notes: list[str] | None = None, **options: Any
    ) -> pl.DataFrame:
        """The columns of `predict` for such cases: a row each, in their order and numbered from 1.

        Without `as_of`, each is forecast as of its own last event.
        """
        question = PredictOptions.of(**options)
        if question.every_prefix or question.top or question.rule:
            raise UsageError("ask gives a row per case; use predict for that option.")
        log, bare, moment = self._given(cases, question.as_of, question.outlook_option)
        tabulator, rows = Tabulator(self, log, question, self.rule, moment), whole_cases(log)
        running = self._running(log)
        tables = [
            tabulator.table(log, part, running, kept=log, bare=bare)
            for part in in_batches(rows, BATCH_ROWS)
        ]
        if notes is not None:
            notes += self._notes(log, tabulator.fallbacks, moment)
        return pl.concat(tables)

    def _given(
        self, cases: Iterable[Case], as_of: Timestamp | None, option: str | None = None
    ) -> tuple[EventLog, Bools, int | None]:
        """Cases as they stood at the moment, which of them are only names, and the moment."""
        log, bare = self._reader.read(cases)
        if option or as_of is not None:
            log = with_times(log)
            if ((start_times(log) == NO_TIME) & (log.lengths > 0)).any():
                raise InputError(f"{option or 'as_of'} needs timestamps; give each event one.")
        if as_of is None:
            return log, bare, None
        moment = moment_of(log, as_of)
        return before(log, moment + 1), bare, moment

    def _running(self, log: EventLog) -> Bools:
        """A case that is asked about is taken for open, unless its last activity says otherwise."""
        return ~self.rule.at_an_ending(log) & self.rule.tells_finished

    def _notes(self, log: EventLog, fallbacks: Counter[str], moment: int | None) -> list[str]:
        notes = [] if moment is None else warnings.timeless(self)
        if log.activities is not self.activities:
            met = warnings.occurring(log)
            notes += warnings.unseen_activities(met, self.activities, suggest=False)
        return notes + warnings.fallback_notes(fallbacks, len(log))

    def log_of(self, cases: Iterable[Case]) -> EventLog:
        """Such cases as a log for `predict`, numbered from 1."""
        return self._reader.read(cases)[0]

    def read_log(self, source: StrPath | Any, **options: Any) -> EventLog:
        """`casecast.read_log`, by default with the options that the training log was read with."""
        return read_alike(source, self.reading, **options)

    def predict(
        self, log: EventLog, *, notes: list[str] | None = None, **options: Any
    ) -> pl.DataFrame:
        """A row per open case. The options are those of `PredictOptions`; appends to `notes`."""
        return pl.concat(
            predict_batches(self, log, PredictOptions.of(**options), notes), rechunk=False
        )

    def predict_parquet(
        self,
        path: StrPath,
        /,  # `path` is also an option
        *,
        cluster: Any = None,
        reading: Mapping[str, Any] | None = None,
        notes: list[str] | None = None,
        **options: Any,
    ) -> pl.DataFrame:
        """`predict` for a Parquet file or folder, read in shares of whole cases.

        `cluster` is a Dask scheduler's address or a `distributed.Client`; without one, threads
        do the work. `reading` holds keywords of `read_log`.
        """
        from casecast.forecasting.distributed import predict_spread

        notes = [] if notes is None else notes
        question = PredictOptions.of(**options)
        return predict_spread(self, path, question, cluster, reading or {}, notes)[0]

    def next_steps(
        self,
        log: EventLog,
        rows: Prefixes,
        fallbacks: Counter[str],
        moment: int | None,
        running: Bools | None,
        bare: Bools | None = None,
    ) -> Floats:
        """Distributions for prefixes that were silent until a moment. Counts in `fallbacks`.

        `running` marks the cases that are known not to have ended, and `bare` those given as names.
        """
        chances = np.empty((len(rows.case), len(self.outcomes)))
        for places, predictor, asked, part in self._parts(log, rows, bare):
            chances[places], fell_back = forecast(predictor, asked, part)
            for reason, marked in fell_back.items():
                fallbacks[reason] += int(np.count_nonzero(marked))
        if moment is None or running is None or not self.uses_time or self.outlook is None:
            return chances
        last, silence = last_codes(log.recode(self.activities), rows), silences(log, rows, moment)
        return self.outlook.waits.after_silence(chances, last, silence, running[rows.case])

    def explain(self, log: EventLog, rows: Prefixes, bare: Bools | None = None) -> list[str]:
        """What each next-step forecast rests on."""
        if not isinstance(self.predictor, Explains):
            raise UsageError(f"{self.name} gives no reasons; train context, boosted or auto.")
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
                part = Prefixes(rows.case[places], rows.position[places])
                yield places, *self._asked(log, names_only), part
        elif len(rows.case):
            yield slice(None), *self._asked(log, bool(named)), rows

    def _asked(self, log: EventLog, names_only: bool) -> tuple[Predictor, EventLog]:
        """The predictor for what the log tells, and the log as that predictor needs it."""
        if names_only or (log.times is None and not self.columns):
            return getattr(self.predictor, "control_flow_", self.predictor), log
        return self.predictor, with_times(log) if self.uses_time else log

    def save(self, path: StrPath) -> None:
        """Write the model to one file, atomically. `load` reads it in any later release."""
        storage.write_state(path, self._state())

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker gets no caches, and of a built-in method only what a file would hold."""
        if self.method is None:
            return partial(Forecaster, **{f.name: getattr(self, f.name) for f in fields(self)}), ()
        return Forecaster._from_state, (self._state(),)

    def _state(self) -> State:
        if self.method is None or not isinstance(self.predictor, Storable):
            raise UsageError(
                f"{self.name} is your own predictor, and a saved file names no code to run; "
                "save a built-in method, or give your miner's model as net=."
            )
        return {
            "method": self.method,
            "predictor": self.predictor.to_state(),
            "activities": self.activities,
            "columns": {name: column._asdict() for name, column in self.columns.items()},
            "left_out": dict(self.left_out),
            "rule": {name: getattr(self.rule, name) for name in _SAVED_RULE},
            "reading": dict(self.reading),
            "cases": self.cases,
            "uses_time": self.uses_time,
            "outlook": None if self.outlook is None else self.outlook.to_state(),
        }

    @classmethod
    def _from_state(cls, state: State) -> Self:
        rule = state["rule"]
        outlook = None if state["outlook"] is None else SurvivalForest.from_state(state["outlook"])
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
            make_outlook=None if outlook is None else lambda: outlook,
        )
        model.predict_proba(model.activities[:1])  # parts that do not fit show here, not later
        return model


def load(path: StrPath) -> Forecaster:
    """Read a saved model. It runs no code from the file."""
    return storage.read_state(path, Forecaster._from_state)
