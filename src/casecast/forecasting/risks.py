"""The risk that a list is ranked by: each case's horizon, its chance, and the reason."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from casecast.errors import InputError
from casecast.eventlog.attributes import attribute_named, column_names, dates_at
from casecast.eventlog.censoring import Steps, steps_of
from casecast.eventlog.durations import DAY, SECOND, Duration, duration_text, parse_duration
from casecast.eventlog.events import NO_TIME
from casecast.eventlog.log import EventLog, Prefixes
from casecast.eventlog.times import filled_times, start_times
from casecast.eventlog.working_days import WorkingDays
from casecast.support.arrays import Floats, Ints
from casecast.support.names import Names, resolve_names, unknown_name
from casecast.support.wording import percent, quoted
from casecast.survival.forecasts import Forecasts

Span = int | WorkingDays  # microseconds

_NOTABLE = 0.03  # a smaller change in risk gets no clause in the reason


def parse_span(value: Duration, option: str, holidays: tuple[int, ...] = ()) -> Span:
    return WorkingDays.parse(value, option, holidays) or parse_duration(value, option)


@dataclass(frozen=True)
class Risk:
    """That one of some activities happens within some time, or that a case misses its deadline."""

    activities: tuple[str, ...] = ()
    within: int | None = None  # `span` in microseconds, roughly so for working days
    span: Span | None = None  # from the time of the forecast; for a deadline, from the start
    column: str | None = None  # that holds each case's deadline
    since: tuple[str, ...] = ()  # the first of these activities starts the deadline's clock

    @classmethod
    def of_activities(
        cls,
        known: tuple[str, ...],
        typed: Names,
        within: Duration | None,
        holidays: tuple[int, ...],
    ) -> Self:
        span = None if within is None else parse_span(within, "`within`", holidays)
        about = span.about if isinstance(span, WorkingDays) else span
        return cls(resolve_names(typed, known, "activity"), about, span)

    @classmethod
    def of_deadline(
        cls, log: EventLog, deadline: Duration, since: tuple[str, ...], holidays: tuple[int, ...]
    ) -> Self:
        if isinstance(deadline, str):
            if column := attribute_named(log, deadline):
                return cls(column=column)
            if not deadline.strip()[:1].isdigit():
                raise unknown_name(deadline, column_names(log), "column")
        return cls(span=parse_span(deadline, "`deadline`", holidays), since=since)

    def __str__(self) -> str:
        span = duration_text(self.span) if isinstance(self.span, int) else self.span
        if self.activities:
            return " or ".join(self.activities) + f" within {span}" * (span is not None)
        if self.column is not None:
            return f"not finishing by {self.column}"
        return f"not finishing within {span} of {' or '.join(self.since) or 'the start'}"

    def horizons(self, log: EventLog, rows: Prefixes, now: Ints) -> Floats:
        """Microseconds from now until the outcome is known; NaN for a case with no deadline."""
        if self.span is None and self.activities:
            return np.full(len(now), np.inf)
        if self.span is None:
            due = _due_times(log, str(self.column), rows)
            return np.where(now == NO_TIME, np.nan, due - now)
        origins = now if self.activities else self._origins(log, rows)
        unknown = (origins == NO_TIME) | (now == NO_TIME)
        origins, now = np.where(unknown, 0, origins), np.where(unknown, 0, now)
        if isinstance(self.span, WorkingDays):
            clock = origins + _clock_offsets(log, rows)
            horizons = self.span.after(clock) - clock + origins - now
        else:
            horizons = self.span + origins - now
        return np.where(unknown, np.nan, horizons)

    def _origins(self, log: EventLog, rows: Prefixes) -> Ints:
        if not self.since:
            return start_times(log)[rows.case]
        starts_clock = np.array([name in self.since for name in log.activities], np.bool_)
        events = np.append(np.flatnonzero(starts_clock[log.codes]), len(log.codes))
        first = events[events.searchsorted(log.offsets[rows.case])]
        came = first < log.offsets[rows.case] + rows.position
        return np.where(came, np.append(filled_times(log), NO_TIME)[first], NO_TIME)

    def step(self, activities: tuple[str, ...]) -> Steps:
        return steps_of(self.activities, activities)

    def chances(self, forecasts: Forecasts, horizons: Floats) -> Floats:
        return self._of(forecasts.chance(self.activities, horizons), horizons)

    def base_rate(self, forecasts: Forecasts, horizons: Floats) -> Floats:
        return self._of(forecasts.base_rate(self.activities, horizons), horizons)

    def _of(self, chances: Floats, horizons: Floats) -> Floats:
        return np.where(np.isnan(horizons), np.nan, chances if self.activities else 1 - chances)

    def reasons(self, forecasts: Forecasts, horizons: Floats, risks: Floats) -> list[str]:
        """Per case, the base rate after its last activity, and each notable change on the way to
        its own risk: "usually 67% after Check; 34% once idle for 47 days; 74% for cases like this".
        """
        clauses = forecasts.explain(self.activities, horizons)
        figures = np.array([self._of(clause.chances, horizons) for clause in clauses]).T.tolist()
        names, known = forecasts.log.activities, len(forecasts.forest.activities)
        texts = []
        for row, (last, horizon, risk) in enumerate(
            zip(forecasts.state.last.tolist(), horizons.tolist(), risks.tolist(), strict=True)
        ):
            if math.isnan(horizon):
                texts.append("no deadline")
                continue
            if horizon < 0 and not self.activities:
                texts.append(f"overdue by {duration_text(-horizon)}")
                continue
            steps = [(figures[row][0], "")]
            for figure, clause in zip(figures[row], clauses, strict=True):
                if abs(figure - steps[-1][0]) >= _NOTABLE:
                    steps.append((figure, clause.texts[row]))
            if abs(risk - steps[-1][0]) >= _NOTABLE:
                steps.append((risk, "all things considered"))
            elif len(steps) > 1:
                steps[-1] = risk, steps[-1][1]
            parts = [] if self.activities else [f"due in {duration_text(horizon)}"]
            if last >= known:
                parts.append(f"{names[last]} was not in training")
            else:
                after = f" after {names[last]}" if last >= 0 else ""
                parts.append(f"usually {percent(steps[0][0])}{after}{clauses[0].texts[row]}")
            texts.append(
                "; ".join((*parts, *(f"{percent(figure)} {text}" for figure, text in steps[1:])))
            )
        return texts


def _due_times(log: EventLog, column: str, rows: Prefixes) -> Floats:
    values = dates_at(log, column, rows)
    if not values.count():
        return np.full(len(values), np.nan)
    if values.dtype not in (pl.Datetime, pl.Date):
        raise InputError(
            f"{quoted(column)} holds values like {quoted(values.drop_nulls()[0])}, not dates; give "
            "`deadline` a column of dates, or a length of time such as 30d. If day and month "
            "cannot be told apart, give `timestamp_format`."
        )
    due = values.dt.epoch("us").cast(pl.Float64).to_numpy()
    if getattr(values.dtype, "time_zone", None):
        return due
    # A date without a time of day lasts until the day is over, by the clock of the case's events.
    due = due + np.where(due % DAY == 0, DAY - 1, 0)
    return due - _clock_offsets(log, rows)


def _clock_offsets(log: EventLog, rows: Prefixes) -> Ints:
    """Microseconds east of UTC, at each prefix's last event."""
    if log.utc_offsets is None or not len(log.codes):
        return np.zeros(len(rows.case), np.int64)
    events = np.clip(log.offsets[rows.case] + rows.position - 1, 0, len(log.codes) - 1)
    return log.utc_offsets[events].astype(np.int64) * SECOND
