"""The risk that a list is ranked by, and the reason that it gives for each case."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from casecast.errors import InputError, UsageError
from casecast.eventlog.attributes import attribute_named, column_names, dates_at, values_at
from casecast.eventlog.censoring import Steps, steps_of
from casecast.eventlog.durations import DAY, SECOND, Duration, duration_text, parse_duration
from casecast.eventlog.events import NO_TIME
from casecast.eventlog.log import EventLog, Prefixes
from casecast.eventlog.times import start_times
from casecast.features.prefix_features import ACTIVITY, COUNT, SECONDS, Feature
from casecast.support.arrays import Floats, Ints
from casecast.support.names import resolve_names, unknown_name
from casecast.support.text import as_text
from casecast.support.wording import quoted
from casecast.survival.forest import PrefixState, SurvivalForest
from casecast.survival.model import Forecasts

_NOTABLE = 0.03  # a smaller change in risk gets no clause in the reason


@dataclass(frozen=True)
class Risk:
    """That one of some activities happens within some time, or that a case misses its deadline."""

    activities: tuple[str, ...] = ()
    within: int | None = None  # microseconds from the time of the forecast
    deadline: int | str | None = None  # microseconds from the start, or a column

    @classmethod
    def of(
        cls,
        log: EventLog,
        activities: tuple[str, ...],
        risk_of: str | None,
        within: Duration | None,
        deadline: Duration | None,
    ) -> Self:
        if risk_of is not None:
            names = resolve_names(risk_of, activities, "activity")
            if len(names) != 1:
                raise UsageError(f"`risk_of` takes one activity, not {risk_of!r}.")
            return cls(tuple(names), None if within is None else parse_duration(within, "`within`"))
        assert deadline is not None
        if isinstance(deadline, str):
            if column := attribute_named(log, deadline):
                return cls(deadline=column)
            if not deadline.strip()[:1].isdigit():
                raise unknown_name(deadline, column_names(log), "column")
        return cls(deadline=parse_duration(deadline, "`deadline`"))

    def __str__(self) -> str:
        if self.activities:
            soon = "" if self.within is None else f" within {duration_text(self.within)}"
            return " or ".join(self.activities) + soon
        if isinstance(self.deadline, int):
            return f"not finishing within {duration_text(self.deadline)} of the start"
        return f"not finishing by {self.deadline}"

    def step(self, activities: tuple[str, ...]) -> Steps:
        return steps_of(self.activities, activities)

    def horizons(self, log: EventLog, rows: Prefixes, now: Ints) -> Floats:
        """Microseconds from now until the outcome is known; NaN for a case with no deadline."""
        if self.deadline is None:
            return np.full(len(now), self.within or np.inf, np.float64)
        if isinstance(self.deadline, int):
            starts = start_times(log)[rows.case]
            due = np.where(starts == NO_TIME, np.nan, starts + float(self.deadline))
        else:
            due = _due_times(log, self.deadline, rows)
        return np.where(now == NO_TIME, np.nan, due - now)

    def chances(self, forecasts: Forecasts, horizons: Floats) -> Floats:
        chances = forecasts.chance(self.activities, horizons)
        return np.where(np.isnan(horizons), np.nan, chances if self.activities else 1 - chances)

    def base_rate(self, forecasts: Forecasts, horizons: Floats) -> Floats:
        """The rate per last activity: the risk if the case had only just done it."""
        elapsed = forecasts.state.idle * (not self.activities)  # a deadline does not move
        return self.chances(forecasts.by_last_activity(idle=False), horizons + elapsed)

    def reasons(self, forecasts: Forecasts, horizons: Floats, risks: Floats) -> list[str]:
        """Up to three figures: by last activity, by that and idle time, and the case's own risk."""
        forest, state = forecasts.model.forest, forecasts.state
        log, rows = forecasts.log, forecasts.rows
        usual = self.base_rate(forecasts, horizons)
        with_idle = self.chances(forecasts.by_last_activity(), horizons)
        clauses = self._top_features(forest, log, rows, state, risks - with_idle)
        names = (*log.recode(forest.activities).activities, None)
        texts = []
        for row, last in enumerate(state.last.tolist()):
            if np.isnan(horizons[row]):
                texts.append("no deadline")
                continue
            parts = [f"usually {usual[row]:.0%} " + (f"after {names[last]}" if names[last] else "")]
            if last >= len(forest.activities):
                parts = [f"{names[last]} was not in training"]
            if not self.activities:
                late = horizons[row] < 0
                due = duration_text(abs(horizons[row]))
                parts = [f"overdue by {due}"] if late else [f"due in {due}", *parts]
                if late:
                    texts.append(parts[0])
                    continue
            if abs(with_idle[row] - usual[row]) >= _NOTABLE:
                idle = duration_text(state.idle[row])
                parts.append(f"{with_idle[row]:.0%} once idle for {idle}")
            if abs(risks[row] - with_idle[row]) >= _NOTABLE:
                parts.append(f"{risks[row]:.0%} for cases like this{clauses[row]}")
            texts.append("; ".join(part.strip() for part in parts))
        return texts

    def _top_features(
        self,
        forest: SurvivalForest,
        log: EventLog,
        rows: Prefixes,
        state: PrefixState,
        change: Floats,
    ) -> list[str]:
        """Per case, the feature that did most to move its risk in the direction that it moved."""
        assert state.binned is not None
        scale = (self.within or np.inf) if self.activities else None
        moved = forest.contributions(state.binned, self.step(forest.activities), scale)
        moved *= np.sign(change if self.activities else -change)[:, None]
        moved[:, 0] = 0  # the last activity has its own clause
        leading, matrix = moved.argmax(axis=1), forest.features.matrix(log, rows)
        by_rank = [forest.activities[code] for code in np.argsort(forest.features.ranks)[:-1]]
        clauses = np.full(len(change), "", object)
        for number in np.unique(leading[leading > 0]).tolist():
            feature, chosen = forest.features.table[number], np.flatnonzero(leading == number)
            if feature.column:
                asked = rows.take(chosen)
                values = as_text(values_at(log, feature.column, asked)).to_list()
            else:
                values = [
                    _shown(feature, value, by_rank) for value in matrix[chosen, number].tolist()
                ]
            clauses[chosen] = [
                f" ({feature.name})" if value == "" else f" ({feature.name}: {value or 'none'})"
                for value in values
            ]
        return clauses.tolist()


def _shown(feature: Feature, value: float, activities: list[str]) -> str | None:
    if np.isnan(value):
        return None
    if feature.unit == ACTIVITY and value < len(activities):
        return activities[int(value)]
    if feature.unit == SECONDS:
        return "-" * (value < 0) + duration_text(abs(value) * SECOND)
    return f"{value:g}" if feature.unit == COUNT else ""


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
    if log.utc_offsets is None or not len(log.codes):
        return due
    events = np.clip(log.offsets[rows.case] + rows.position - 1, 0, len(log.codes) - 1)
    return due - log.utc_offsets[events] * float(SECOND)
