"""Forecasts for cases that a program gives as lists of events, and the notes on each."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import polars as pl

from casecast.errors import InputError
from casecast.eventlog.events import NO_TIME
from casecast.eventlog.prefixes import in_batches, whole_cases
from casecast.eventlog.splits import before
from casecast.eventlog.steps import has_step_under_way, interrupted, without_undated_endings
from casecast.eventlog.times import (
    Timestamp,
    resolve_as_of,
    start_times,
    timestamp_text,
    with_times,
)
from casecast.forecasting import warnings
from casecast.forecasting.answers import AnswerBuilder
from casecast.forecasting.event_keys import key_notes
from casecast.forecasting.events import Case
from casecast.forecasting.model import Fallbacks, TrainedModel
from casecast.forecasting.options import PredictOptions
from casecast.support.arrays import Bools, Floats
from casecast.support.wording import counted
from casecast.survival.forest import BATCH_ROWS


class GivenCases:
    """The cases as they stood at `as_of`. `timed_option` names an option that needs their times."""

    def __init__(
        self,
        model: TrainedModel,
        cases: Iterable[Case],
        as_of: Timestamp | None = None,
        timed_option: str | None = None,
    ) -> None:
        log, self._bare, self._unknown_keys = model.reader.read(cases)
        log = without_undated_endings(log)
        if timed_option or as_of is not None:
            log = with_times(log)
            if ((start_times(log) == NO_TIME) & (log.lengths > 0)).any():
                option = timed_option or "`as_of`"
                raise InputError(f"{option} needs timestamps; give each event one.")
        self.now = None if as_of is None else resolve_as_of(log, as_of)
        self.log = log if self.now is None else before(interrupted(log, self.now), self.now + 1)
        if len(log.codes) and not len(self.log.codes):
            first = timestamp_text(log, int(start_times(log)[log.lengths > 0].min()))
            raise InputError(f"`as_of` is before every event; give {first} or later.")
        self._not_begun: list[bool] = ((self.log.lengths == 0) & (log.lengths > 0)).tolist()
        self._model = model
        self._fallbacks: Fallbacks = []

    def next_steps(self) -> Floats:
        model, log, now = self._model, self.log, self.now
        running = None if now is None else self._running() & ~has_step_under_way(log)
        log = log if log.stages is None else model.durations.completing(log, now)[0]
        return model.next_steps(log, whole_cases(log), self._fallbacks, now, running, self._bare)

    def answers(self, options: PredictOptions) -> tuple[pl.DataFrame, Floats]:
        """The answers to the options, and the next steps."""
        log, running = self.log, self._running()
        builder = AnswerBuilder(self._model, log, options, self._model.rule, self.now)
        parts = [
            builder.answers(log, rows, running, kept=log, bare=self._bare)
            for rows in in_batches(whole_cases(log), BATCH_ROWS)
        ]
        self._fallbacks += builder.fallbacks
        return pl.concat(table for table, _ in parts), np.vstack([steps for _, steps in parts])

    def _running(self) -> Bools:
        """A case that is asked about is taken for open, unless its events say otherwise."""
        rule = self._model.rule
        ended = rule.at_an_ending(self.log, self.now) & ~has_step_under_way(self.log)
        return ~ended & rule.tells_finished

    def notes(self, first: int, stop: int) -> list[str]:
        """On the forecasts for the cases from `first` up to `stop`, whatever the others are."""
        model, log = self._model, self.log
        notes = key_notes(set().union(*self._unknown_keys[first:stop]), model.columns)
        if count := sum(self._not_begun[first:stop]):
            notes.append(
                f"{counted(count, 'case')} had not begun by `as_of`; a forecast at position 0"
                " is that of any new case."
            )
        if self.now is not None:
            notes += warnings.timeless(model) + warnings.hindsight(model, self.now)
        if log.activities is not model.activities:
            codes = log.codes[log.offsets[first] : log.offsets[stop]]
            met = {log.activities[code] for code in set(codes.tolist())}
            notes += warnings.unseen_activities(met, model.activities, suggest=False)
        fallbacks = Counter[str]()
        for reason, cases in self._fallbacks:
            if len(cases) and (count := int(((first <= cases) & (cases < stop)).sum())):
                fallbacks[reason] += count
        return notes + warnings.fallback_notes(fallbacks, stop - first)
