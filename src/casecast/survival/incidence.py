"""When a step comes, if ever: one cumulative incidence curve per case, for all its answers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from casecast.eventlog.censoring import CENSORED, ENDS, Steps
from casecast.support.arrays import Floats, Ints
from casecast.support.workers import Threads, in_order
from casecast.survival.eventual import Eventual
from casecast.survival.hazards import Hazards
from casecast.survival.history import History, Snapshots
from casecast.survival.rates import running_totals

_EVENTUAL_ROWS = 15_000
_OPEN_CASES = 2_000  # at most so many are forecast to complete the outcomes


@dataclass(frozen=True, eq=False)
class Incidence:
    hazards: Hazards
    eventual: Eventual | None  # the end needs none, since nothing competes with it

    @classmethod
    def fit(cls, history: History, step: Steps, at_events: bool) -> Self:
        marks = history.landmarks(step, at_events)
        alone = cls(Hazards.fit(history, step, marks), None)
        if step == ENDS:
            return alone
        rng = np.random.default_rng(history.seed)
        # Whole cases are left out, finished or not, so that the outcomes stay in proportion.
        kept = rng.random(len(history.steps)) * (history.steps == CENSORED).sum() < _OPEN_CASES
        rows = np.flatnonzero(kept[history.first_row[marks.prefix]])
        marks = marks.take(np.sort(rng.permutation(rows)[:_EVENTUAL_ROWS]))
        comes = rng.random(len(marks.now)) < alone._comes(history, step, marks, at_events).round(6)
        weight = alone.hazards.recency.weights(marks.now)
        return cls(alone.hazards, Eventual.fit(history, marks, comes, weight))

    def _comes(self, history: History, step: Steps, marks: Snapshots, at_events: bool) -> Floats:
        """Per landmark, 1 if the step followed and else 0, but in an open case its chance."""
        suffixes = history.suffixes
        chances = np.isfinite(suffixes.until(step)[marks.prefix]).astype(np.float64)
        last = suffixes.last_row[marks.prefix]
        pending = (chances == 0) & (history.steps[last] == CENSORED)
        if at_events:  # these hazards know no idle time, so they go by the landmark alone
            pending = (chances == 0) & pending.any()
            curves = self.curves(marks.take(pending))[-1]
            passed = curves.within(history.as_of - marks.now[pending])
            chances[pending] = (curves.total - passed) / np.maximum(1 - passed, 1e-9)
        else:
            rows, place = np.unique(last[pending], return_inverse=True)
            today = history.snapshots(rows, suffixes.waits[rows].astype(np.float64), step)
            chances[pending] = self.curves(today)[-1].total[place]
        return chances

    def curves(self, cases: Snapshots) -> list["Curves"]:
        """By the last activity alone, and then after each stage of the hazards."""
        periods = len(self.hazards.rates.usual)
        parts = list(cases.in_periods(periods))
        scores = np.hstack(in_order(Threads(), self.hazards.scores, parts))
        ever = [None] if self.eventual is None else list(self.eventual.chances(cases))
        shapes: dict[bytes, Floats] = {}
        return [
            Curves(self.hazards, cases, own, ever[min(stage, len(ever) - 1)], shapes)
            for stage, own in enumerate(scores.reshape(len(scores), -1, periods))
        ]


@dataclass(frozen=True, eq=False)
class Curves:
    hazards: Hazards
    cases: Snapshots
    scores: Floats  # the hazards' log odds, cases × periods
    ever: Floats | None
    shapes: dict[bytes, Floats]  # `Rates.shape` by the periods asked; the same for every stage

    @cached_property
    def cumulative(self) -> Floats:
        """The hazard up to each edge of the periods."""
        return running_totals(np.logaddexp(0, self.scores))

    @cached_property
    def _tail(self) -> tuple[Floats, Floats]:
        """The hazard after the last period, and the time in which its rate fades.

        Both grow with the rate in the periods' second half: if that is near 0, so is the rest.
        """
        edges = self.hazards.rates.edges
        half = np.abs(edges[:-1] - edges[-1] / 2).argmin()
        rate = (self.cumulative[:, -1] - self.cumulative[:, half]) / (1 - edges[half] / edges[-1])
        return rate**2 + 1e-12, rate * edges[-1] + 1

    @cached_property
    def total(self) -> Floats:
        """The chance that the step comes at all, by the hazards alone."""
        return -np.expm1(-self.cumulative[:, -1] - self._tail[0])

    def within(self, horizons: Floats) -> Floats:
        edges, rows = self.hazards.rates.edges, np.arange(len(horizons))
        horizons = np.fmax(horizons, 0)
        period = edges[1:-1].searchsorted(horizons)
        inside = self._inside(period)
        steps = inside.shape[1] - 1
        place = np.minimum((horizons - edges[period]) / np.diff(edges)[period], 1) * steps
        step = np.minimum(place.astype(np.int64), steps - 1)
        hazard = inside[rows, step] + np.diff(inside)[rows, step] * (place - step)
        later, fading = self._tail
        hazard -= later * np.expm1(-np.maximum(horizons - edges[-1], 0) / fading)
        chances = -np.expm1(-hazard)
        if self.ever is None:
            return chances
        # The nearer a chance is to its limit, the more it follows `ever`. It still only rises.
        return chances * np.maximum(self.ever / self.total, np.exp(-1)) ** (chances / self.total)

    def quantile(self, fraction: Floats) -> Floats:
        """Of the time until the step, if it comes."""
        edges, rows = self.hazards.rates.edges, np.arange(len(self.scores))
        wanted = -np.log1p(-fraction * self.total)
        period = (self.cumulative[:, 1:-1] < wanted[:, None]).sum(axis=1)
        inside = self._inside(period)
        step = (inside[:, 1:-1] < wanted[:, None]).sum(axis=1)
        part = (wanted - inside[rows, step]) / np.maximum(np.diff(inside)[rows, step], 1e-300)
        place = (step + part.clip(0, 1)) / (inside.shape[1] - 1)
        later, fading = self._tail
        beyond = np.clip((wanted - self.cumulative[:, -1]) / later, 0, 1 - 1e-9)
        return edges[period] + np.diff(edges)[period] * place - fading * np.log1p(-beyond)

    def _inside(self, period: Ints) -> Floats:
        """Per case, the hazard up to each of some even steps through its period."""
        rows = np.arange(len(period))
        low = self.cumulative[rows, period, None]
        whole = self.cumulative[rows, period + 1, None] - low
        if (shape := self.shapes.get(key := period.tobytes())) is None:
            shape = self.hazards.rates.shape(self.cases, period, self.hazards.weights)
            self.shapes[key] = shape
        # An even hazard would put a nearly sure step at the period's start, so spread its chance.
        steep = whole.clip(1e-12, 1)
        passed = np.expm1(-steep * shape) / np.expm1(-steep)
        return low - np.log1p(np.expm1(-whole.clip(max=30)) * passed)
