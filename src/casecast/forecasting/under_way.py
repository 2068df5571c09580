"""Forecasts for cases with a step under way, which is taken to last as long as similar ones."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from casecast.eventlog.durations import duration_text
from casecast.eventlog.events import NO_TIME, UNDER_WAY
from casecast.eventlog.log import EventLog
from casecast.eventlog.steps import has_step_under_way
from casecast.forecasting.risks import Risk
from casecast.support.arrays import Bools, Floats, Ints
from casecast.support.state import saved_array
from casecast.survival.forecasts import Forecasts

_QUANTILES = 65
_ENDS = np.arange(1, 10) / 10  # the quantiles of a step's end that a risk is averaged over


class Delays(NamedTuple):
    """Per case, how long its step under way has run and may still take; zeros if it has none."""

    busy: Bools
    elapsed: Ints
    left: Floats  # cases × `_ENDS`: microseconds until the step ends

    @property
    def usual(self) -> Floats:
        return self.left[:, len(_ENDS) // 2]

    def take(self, cases: Ints) -> "Delays":
        return Delays(self.busy[cases], self.elapsed[cases], self.left[cases])

    def chances(self, risk: Risk, forecasts: Forecasts, horizons: Floats) -> Floats:
        if not self.busy.any():
            return risk.chances(forecasts, horizons)
        each = [risk.chances(forecasts, horizons - left) for left in self.left.T]
        return np.where(self.busy, np.mean(each, axis=0), each[0])

    def remaining(self, median: Floats, low: Floats, high: Floats) -> tuple[Floats, Floats, Floats]:
        """Adds the step's own time. The two spreads add as independent ones do."""
        soon, usual, late = self.left[:, 0], self.usual, self.left[:, -1]
        middle = median + usual
        lower = np.maximum(middle - np.hypot(median - low, usual - soon), low + soon)
        upper = middle + np.hypot(high - median, late - usual)
        return middle, np.where(self.busy, lower, low), np.where(self.busy, upper, high)

    def reason(self, row: int, activity: str) -> str:
        left = duration_text(self.usual[row])
        elapsed = duration_text(self.elapsed[row])
        return f"{activity} has been under way for {elapsed}, and usually takes {left} more"


@dataclass(frozen=True, eq=False)
class StepDurations:
    activities: tuple[str, ...]
    quantiles: Floats  # a row per activity, and a last one for any; no rows if none is known

    @classmethod
    def of(cls, log: EventLog) -> Self:
        """From a log of steps that have ended."""
        if log.starts is None or log.times is None or not (known := log.starts != NO_TIME).any():
            return cls(log.activities, np.zeros((0, _QUANTILES)))
        took, codes = (log.times - log.starts)[known], log.codes[known]
        order = np.lexsort((took, codes))
        bounds = codes[order].searchsorted(np.arange(len(log.activities) + 1))
        levels, counts = np.linspace(0, 1, _QUANTILES), np.diff(bounds)[:, None]
        places = bounds[:-1, None] + np.rint(levels * (counts - 1)).astype(np.int64)
        own = np.where(counts > 0, took[order][np.clip(places, 0, len(took) - 1)], 0)
        any_step = np.quantile(took, levels, method="nearest")
        return cls(log.activities, np.vstack([own, any_step]).astype(np.float64))

    @classmethod
    def from_state(cls, activities: tuple[str, ...], state: Floats | None) -> Self:
        if state is None or not len(state):
            return cls(activities, np.zeros((0, _QUANTILES)))
        shape = (len(activities) + 1, _QUANTILES)
        return cls(activities, saved_array(state, np.float64, *shape, within=range(10**18)))

    def completing(
        self, log: EventLog, as_of: int | None, *, skip: bool = False
    ) -> tuple[EventLog, Delays]:
        """The log as if each case's step under way ended when expected, and how long that is.

        Without `as_of`, each step has only just been seen.
        """
        busy = has_step_under_way(log) & (not skip)
        delays = Delays(busy, np.zeros(len(log), np.int64), np.zeros((len(log), len(_ENDS))))
        if log.times is None or log.starts is None or not busy.any():
            return log, delays
        last = log.offsets[1:][busy] - 1
        now = log.times[last] if as_of is None else as_of
        elapsed = np.maximum(now - log.starts[last], 0)
        # A step that has outlasted all similar ones may take as long again.
        left = elapsed[:, None] * _ENDS
        if len(self.quantiles):
            codes = np.minimum(log.recode(self.activities).codes[last], len(self.activities))
            took = self.quantiles[codes]
            passed = (took <= elapsed[:, None]).sum(axis=1, keepdims=True)
            places = np.minimum(passed + _ENDS * (_QUANTILES - passed), _QUANTILES - 1)
            usual = np.take_along_axis(took, places.astype(np.int64), 1) - elapsed[:, None]
            left = np.where(passed < _QUANTILES, usual, left)
        delays.elapsed[busy], delays.left[busy] = elapsed, left
        times = log.times.copy()
        times[last] = now + delays.usual[busy].astype(np.int64)
        return replace(log, times=times), delays


def completed(log: EventLog) -> EventLog:
    """What a model learns from: the steps that have ended, in the cases that have one."""
    busy = has_step_under_way(log)
    if log.stages is None or not busy.any():
        return log
    done = log.keep_events(log.stages != UNDER_WAY)
    return done.take(np.flatnonzero(~busy | (done.lengths > 0))).recode(log.activities)
