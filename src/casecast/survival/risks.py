"""The risk that a list is ranked by, and the reason that it gives for each case."""

import math
from dataclasses import dataclass

import numpy as np

from casecast.eventlog.censoring import Steps, steps_of
from casecast.eventlog.durations import duration_text
from casecast.support.arrays import Floats
from casecast.survival.forecasts import Forecasts

_NOTABLE = 0.03  # a smaller change in risk gets no clause in the reason


@dataclass(frozen=True)
class Risk:
    """That one of some activities happens within some time, or that a case misses its deadline."""

    activities: tuple[str, ...] = ()
    within: int | None = None  # microseconds from the time of the forecast

    def step(self, activities: tuple[str, ...]) -> Steps:
        return steps_of(self.activities, activities)

    def chances(self, forecasts: Forecasts, horizons: Floats) -> Floats:
        return self._of(forecasts.chance(self.activities, horizons), horizons)

    def base_rate(self, forecasts: Forecasts, horizons: Floats) -> Floats:
        return self._of(forecasts.base_rate(self.activities, horizons), horizons)

    def _of(self, chances: Floats, horizons: Floats) -> Floats:
        return np.where(np.isnan(horizons), np.nan, chances if self.activities else 1 - chances)

    def reasons(self, forecasts: Forecasts, horizons: Floats, risks: Floats) -> list[str]:
        """From the usual risk after the last activity to the case's own, by what moves it."""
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
                parts.append(f"usually {steps[0][0]:.0%}{after}{clauses[0].texts[row]}")
            texts.append(
                "; ".join((*parts, *(f"{figure:.0%} {text}" for figure, text in steps[1:])))
            )
        return texts
