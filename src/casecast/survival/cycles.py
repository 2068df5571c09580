"""The calendar of a step: the hours of the week and the days of the month at which it comes."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from casecast.eventlog.durations import DAY, HOUR
from casecast.support.arrays import Floats

_LEAST = 0.02  # of the mean intensity


def hours(times: Floats) -> Floats:
    return times / HOUR


def days_of_months(times: Floats) -> Floats:
    """Every month counts 31 days, so that its first day is always the same cell."""
    days = np.floor(times / DAY).astype(np.int64)
    months = days.astype("datetime64[D]").astype("datetime64[M]")
    return months.astype(np.int64) * 31 + (times / DAY - months.astype("datetime64[D]").astype(int))


class Cycle(NamedTuple):
    """A periodic intensity with a mean of one."""

    position: Callable[[Floats], Floats]  # from times to cells
    cumulative: Floats  # at the bounds of one period's cells

    @classmethod
    def of(
        cls, position: Callable[[Floats], Floats], cells: int, times: Floats, weights: Floats
    ) -> Self:
        """Shrunk to a flat one as far as noise explains it. A batch of events counts once."""
        # A cell holds its end, as a horizon does: a date without a clock is due at its midnight.
        dates, date = np.unique(np.ceil(position(times)).astype(np.int64) - 1, return_inverse=True)
        batches = np.bincount(date, weights)
        counts = np.bincount(dates % cells, batches, cells)
        spread, noise = ((counts - counts.mean()) ** 2).sum(), (batches**2).sum()
        intensity = np.ones(cells)
        if spread > noise:
            intensity += min(1 - noise / spread, 1 - _LEAST) * (counts / counts.mean() - 1)
        return cls(position, np.append(0, np.cumsum(intensity)))

    def mean_between(self, bounds: Floats) -> Floats:
        """The mean intensity between neighbouring times along the last axis."""
        position, cells = self.position(bounds), len(self.cumulative) - 1
        periods = np.floor(position / cells)
        within = np.interp(position - periods * cells, np.arange(cells + 1), self.cumulative)
        total = np.diff(periods) * cells + np.diff(within)
        return (total + 1e-9) / (np.diff(position) + 1e-9)


def cycles_of(times: Floats, weights: Floats) -> tuple[Cycle, Cycle]:
    """The week and the month of events at these times."""
    return Cycle.of(hours, 7 * 24, times, weights), Cycle.of(days_of_months, 31, times, weights)
