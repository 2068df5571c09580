"""The risk that a list is ranked by, and the reason that it gives for each case."""

from dataclasses import dataclass

import numpy as np

from casecast.eventlog.attributes import values_at
from casecast.eventlog.censoring import Steps, steps_of
from casecast.eventlog.durations import SECOND, duration_text
from casecast.eventlog.log import EventLog, Prefixes
from casecast.features.prefix_features import ACTIVITY, COUNT, SECONDS, Feature
from casecast.support.arrays import Floats
from casecast.support.text import as_text
from casecast.survival.forest import PrefixState, SurvivalForest
from casecast.survival.model import Forecasts

_NOTABLE = 0.03  # a smaller change in risk gets no clause in the reason


@dataclass(frozen=True)
class Risk:
    """That one of some activities happens within some time, or that a case misses its deadline."""

    activities: tuple[str, ...] = ()
    within: int | None = None  # microseconds from the time of the forecast

    def step(self, activities: tuple[str, ...]) -> Steps:
        return steps_of(self.activities, activities)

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
