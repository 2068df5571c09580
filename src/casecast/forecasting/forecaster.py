"""The Python interface of a trained model: from cases, logs and files to forecasts."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Unpack

import polars as pl

from casecast.eventlog.durations import Duration
from casecast.eventlog.filters import CaseFilter
from casecast.eventlog.log import End, EventLog
from casecast.eventlog.open_cases import CaseRule
from casecast.eventlog.times import Timestamp
from casecast.forecasting import storage
from casecast.forecasting.event_keys import key_notes
from casecast.forecasting.events import Case
from casecast.forecasting.given_cases import GivenCases
from casecast.forecasting.model import TrainedModel
from casecast.forecasting.options import PredictOptions
from casecast.forecasting.predicting import Diagnostics, predict_batches
from casecast.forecasting.reading import RENAMING, ModelReadKeywords, conformed, read_settings
from casecast.forecasting.renaming import Renaming
from casecast.forecasting.sampling import sample_traces
from casecast.forecasting.tables import with_next_steps
from casecast.formats.events.frames import Frame, is_frame
from casecast.formats.holidays import Holidays
from casecast.formats.logs import LogLike, as_log, read_with
from casecast.models.stochastic import StochasticNet
from casecast.support.arrays import Floats
from casecast.support.files import StrPath
from casecast.support.names import Names
from casecast.support.state import State


class Forecaster(TrainedModel):
    """What `train` and `load` return. Several threads may ask it at once."""

    def predict_proba(
        self, case: Case, *, as_of: Timestamp | None = None
    ) -> dict[str | End, float]:
        """What one case does next, as of its last event or of a later time.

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
        given = GivenCases(self, cases, as_of)
        chances = given.next_steps()
        if notes is not None:
            notes += given.notes(0, len(chances))
        return chances

    def ask(
        self,
        cases: Iterable[Case],
        *,
        as_of: Timestamp | None = None,
        risk_of: Names | None = None,
        within: Duration | None = None,
        deadline: Duration | None = None,
        since: Names = (),
        holidays: Holidays | None = None,
        keep: Names = (),
        remaining_time: bool = False,
        path: bool = False,
        reasons: bool = False,
        notes: list[str] | None = None,
    ) -> pl.DataFrame:
        """The columns of `predict` for such cases: a row each, in their order and numbered from 1.

        Without `as_of`, each is forecast as of its own last event.
        """
        options = PredictOptions.of(locals())
        given = GivenCases(self, cases, as_of, options.survival_option)
        table = with_next_steps(*given.answers(options), self.activities)
        if notes is not None:
            notes += given.notes(0, len(table))
        return table

    def sample(self, cases: int = 1000, *, seed: int = 0, max_length: int = 1000) -> EventLog:
        """Traces drawn from `predict_proba` on bare names. One cut at `max_length` is open."""
        return self._as_renamed(sample_traces(self, cases, seed, max_length))

    def stochastic_net(self) -> StochasticNet:
        """A net method's net with one weight per transition, for `write_model`."""
        from casecast.predictors.net_weights import stochastic_net

        return stochastic_net(self.predictor)

    def log_of(self, cases: Iterable[Case], *, notes: list[str] | None = None) -> EventLog:
        """Such cases as a log for `predict`, numbered from 1. Appends to `notes`."""
        log, _, unknown_keys = self.reader.read(cases)
        if notes is not None:
            notes += key_notes(set().union(*unknown_keys), self.columns)
        return self._as_renamed(log)

    def _as_renamed(self, log: EventLog) -> EventLog:
        """A log that has the model's names says so, or `predict` would rename it again."""
        return replace(log, reading={k: v for k, v in self.reading.items() if k in RENAMING})

    def read_log(self, source: StrPath | Frame, **options: Unpack[ModelReadKeywords]) -> EventLog:
        """`casecast.read_log`, by default with the options that the training log was read with."""
        renaming, chosen = Renaming.of(self.reading, options), CaseFilter.of(options)
        log = read_with(source, read_settings(self.reading, self.columns, options))
        return chosen.apply(renaming.apply(log), self.activities)

    def predict(
        self,
        log: LogLike,
        *,
        as_of: Timestamp | None = None,
        hindsight: bool = False,
        risk_of: Names | None = None,
        within: Duration | None = None,
        deadline: Duration | None = None,
        since: Names = (),
        holidays: Holidays | None = None,
        keep: Names = (),
        remaining_time: bool = False,
        path: bool = False,
        reasons: bool = False,
        top: int | None = None,
        every_prefix: bool = False,
        all_cases: bool = False,
        ends_with: Names = (),
        finished: str | None = None,
        finished_after: Names = (),
        all_finished: bool = False,
        dormant_after: Duration | None = None,
        rule: CaseRule | None = None,
        notes: list[str] | None = None,
    ) -> pl.DataFrame:
        """A row per open case. A frame is read as the training log was.

        Args:
            as_of: the time of the forecast, by default the log's last; later events are ignored.
            hindsight: allow an `as_of` before the end of training, whose outcomes the model knows.
            risk_of: rank cases by the chance that one of these activities still happens.
            within: count the activity only if it happens this soon, such as "30d", or "5bd" in
                working days.
            deadline: rank cases by the chance of not being finished by the time in this column, or
                this long after their start. Overdue cases come last.
            since: count the deadline from the first of these activities instead.
            holidays: dates that are no working days, or a file of them.
            keep: attributes to copy into the table, as they stood at `as_of`.
            remaining_time: add the median remaining days and an 80% interval.
            path: add the likeliest remaining path.
            reasons: add what the next-step forecast rests on.
            top: keep only the first cases of the ranking.
            every_prefix: forecast every prefix of every case, each as of its own last event.
            all_cases: forecast finished and dormant cases too.
            ends_with, finished, finished_after, all_finished, dormant_after, rule: replace those
                parts of the rule of training.
            notes: a list to append the notes to.
        """
        options = PredictOptions.of(locals())
        notes = [] if notes is None else notes
        if is_frame(log):
            log = self.read_log(log)
            notes += log.notes
        else:
            log = conformed(as_log(log), read_settings(self.reading, self.columns, {}), notes)
            if (renaming := Renaming.of(self.reading, {})).is_pending(log):
                log = renaming.apply(log)
        return pl.concat(predict_batches(self, log, options, notes), rechunk=False)

    def predict_parquet(
        self,
        source: StrPath,
        /,
        *,
        cluster: Any = None,
        reading: ModelReadKeywords | None = None,
        as_of: Timestamp | None = None,
        hindsight: bool = False,
        risk_of: Names | None = None,
        within: Duration | None = None,
        deadline: Duration | None = None,
        since: Names = (),
        holidays: Holidays | None = None,
        keep: Names = (),
        remaining_time: bool = False,
        path: bool = False,
        reasons: bool = False,
        top: int | None = None,
        every_prefix: bool = False,
        all_cases: bool = False,
        ends_with: Names = (),
        finished: str | None = None,
        finished_after: Names = (),
        all_finished: bool = False,
        dormant_after: Duration | None = None,
        rule: CaseRule | None = None,
        notes: list[str] | None = None,
    ) -> pl.DataFrame:
        """`predict` for a Parquet file or folder, read in partitions of whole cases.

        `cluster` is a Dask scheduler's address or a `distributed.Client`; without one, threads
        do the work. `reading` holds keywords of `read_log`.
        """
        from casecast.forecasting.distributed import predict_distributed

        notes = [] if notes is None else notes
        options = PredictOptions.of(locals())
        return predict_distributed(
            self, source, options, cluster, reading or {}, notes, Diagnostics()
        )[0]


def load(path: StrPath) -> Forecaster:
    """Read a saved model. It runs no code from the file."""

    def build(state: State) -> Forecaster:
        model = Forecaster.from_state(state)
        model.predict_proba(model.activities[:1])  # parts that do not fit show here, not later
        return model

    return storage.read_state(path, build)
