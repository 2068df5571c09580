"""What a column tells about the future of finished cases, beyond the stage that they are at.

Each case is forecast from the other cases at its stage, with the column and without. A gain is
the fraction of the squared error that the column removes.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from casecast.eventlog.log import EventLog
from casecast.eventlog.times import has_times
from casecast.features.binned_column import BinnedColumn
from casecast.features.stages import ages, comes_later, is_running, numbered, stage_keys
from casecast.support.arrays import Bools, Floats, Ints, offsets_of
from casecast.support.jit import helper, kernel

MAX_ACTIVITIES = 24  # the commonest next steps and the most even branches are looked at
MIN_STAGE_ROWS = 20  # a rarer stage goes with its last activity
MIN_BRANCH_CASES, MIN_BRANCH_FRACTION = 5, 0.01
_PATIENCE = 3  # times the usual wait, after which an open case has stalled
_MIN_ERROR = 2.5  # a target with less squared error has nothing left to explain
_PEAK_FRACTION, _MIN_PEAK_ERROR = 0.05, 5.0  # of the error, that an activity must have
_PRIOR_WEIGHT = 3.0  # rows that shrink a bin's effect towards zero
_MIN_SCORE = 1.5  # standard errors by which a gain exceeds 0
_CERTAIN, _MIN_CERTAIN_ROWS = 0.98, 8


class Gains(NamedTuple):
    """Per target, in units of squared error."""

    error: Floats  # without the column
    gain: Floats  # 0 unless beyond noise
    certain: Floats  # the part due to values after which the target always or never comes
    peak: Floats  # the largest fraction that it gains after any one common activity

    def fraction(self, gain: Floats) -> Floats:
        # Rounded, so that the order of the sums cannot tip a verdict.
        return np.where(self.error < _MIN_ERROR, 0, gain / np.maximum(self.error, 1)).round(6)

    @property
    def each(self) -> Floats:
        return self.fraction(self.gain)

    @property
    def overall(self) -> float:
        return round(float(self.gain.sum() / max(self.error.sum(), _MIN_ERROR)), 6)


class ColumnGains(NamedTuple):
    next_step: Gains  # per common activity, and then the end
    branches: Gains  # per activity of `Suffixes.branches`: whether it comes later
    # The same, beyond the next step: a column that is written with each event may well tell that
    # one. For a column that is copied from its case, this equals `branches`.
    foresight: Gains
    times: Gains  # for the ranks of the time until the next event, and until the end

    @property
    def best(self) -> float:
        return float(max(self.next_step.overall, *self.branches.each, *self.times.each))


class _Targets:
    """Rows × targets to predict. Without the column, a row is predicted by its group's mean."""

    def __init__(self, values: Floats | Bools, groups: Ints, case: Ints, codes: Ints) -> None:
        self.groups, self.offsets, self.codes = groups, offsets_of(np.bincount(case)), codes
        sizes, self.means = np.bincount(groups), np.empty(values.shape)
        for number, column in enumerate(values.T):
            self.means[:, number] = (np.bincount(groups, column) / sizes)[groups]
        self.residuals = np.ascontiguousarray(values - self.means)
        self.errors = np.zeros((codes.max(initial=0) + 1, values.shape[1]))  # by last activity
        np.add.at(self.errors, codes, self.residuals**2)
        self.error = self.errors.sum(axis=0)

    def gains(self, column: BinnedColumn, events: Ints) -> Gains:
        """Predict by bin within each group and, for a constant column, also by bin alone."""
        bins = column.bins[events]
        # Only exact values count as certain: a range of amounts may honestly decide a branch.
        exact = ~(column.is_range[events] & column.is_constant)
        within = numbered(self.groups * (bins.max(initial=0) + 1) + bins)
        common = self.errors.round(6) >= np.maximum(_PEAK_FRACTION * self.error, _MIN_PEAK_ERROR)
        found = []
        for cells in (within, bins) if column.is_constant else (within,):
            sums = np.zeros((2 + len(self.errors), len(self.error)))
            totals = np.zeros((cells.max(initial=0) + 2, len(self.error)))
            counts = totals[:-1], np.bincount(cells).astype(np.float64), totals[-1]
            _leave_case_out(
                cells, self.offsets, self.codes, self.means, self.residuals, exact, counts, sums
            )
            (squares, certain), gain = sums[:2], sums[2:].sum(axis=0)
            peak = (common * sums[2:] / np.maximum(self.errors, 1)).max(axis=0).round(6)
            is_real = (gain - _MIN_SCORE * np.sqrt(squares)).round(6) > 0
            found.append(Gains(self.error, *np.where(is_real, [gain, certain, peak], 0)))
        return found[0]._replace(gain=np.maximum(found[0].gain, found[-1].gain))


class Suffixes:
    """What followed each event of a log's finished cases."""

    def __init__(self, log: EventLog, cases: Bools, now: int | None) -> None:
        """Only the marked cases are looked at. One that has stalled counts as finished."""
        log = replace(log, finished=~is_running(log, ages(log, now), _PATIENCE))
        self.events = events = np.flatnonzero(np.repeat(cases & log.finished, log.lengths))
        case, codes, end = log.case_of_events()[events], log.codes[events], len(log.activities)
        stage = numbered(stage_keys(log)[events])
        stage = numbered(np.where(np.bincount(stage)[stage] < MIN_STAGE_ROWS, -1 - codes, stage))
        following = np.where(events + 1 == log.offsets[case + 1], end, np.roll(codes, -1))
        common = np.argsort(-np.bincount(codes, minlength=end), kind="stable")[:MAX_ACTIVITIES]
        self._next = _Targets(following[:, None] == np.append(common, end), stage, case, codes)

        self.branches = _branches(log, events, case, stage)
        later, steps = comes_later(log, events, self.branches), stage * (end + 1) + following
        self._later = _Targets(later, stage, case, codes)
        self._beyond = _Targets(later, numbered(steps), case, codes)

        age = ages(log)
        self.waits = np.where(following == end, np.nan, (age.until - age.at)[events])
        self.durations = age.last[case]
        times = pl.DataFrame([self.waits, self.durations - age.at[events]], nan_to_null=True)
        ranks = times.select((pl.all().rank() / pl.all().count()).over(pl.Series(stage)) - 0.5)
        centred = ranks.select(pl.all() - pl.all().mean().over(pl.Series(stage))).fill_null(0)
        self._times = _Targets(centred.to_numpy() * has_times(log), stage, case, codes)

    def gains(self, column: BinnedColumn) -> ColumnGains:
        next_step = self._next.gains(column, self.events)
        branches = self._later.gains(column, self.events)
        beyond = branches if column.is_stamped else self._beyond.gains(column, self.events)
        return ColumnGains(next_step, branches, beyond, self._times.gains(column, self.events))


def _branches(log: EventLog, events: Ints, case: Ints, stage: Ints) -> Ints:
    """The activities of which it is most in doubt whether they are still to come."""
    size, cases = len(log.activities), len(np.unique(case))
    having = np.bincount(np.unique(case * size + log.codes[events]) % size, minlength=size)
    codes = np.flatnonzero(having >= max(MIN_BRANCH_CASES, MIN_BRANCH_FRACTION * cases))
    codes = codes[np.argsort(-having[codes], kind="stable")[: 4 * MAX_ACTIVITIES]]
    doubt = _Targets(comes_later(log, events, codes), stage, case, log.codes[events]).error.round(6)
    return codes[np.argsort(-doubt, kind="stable")[: min(MAX_ACTIVITIES, np.count_nonzero(doubt))]]


@kernel
def _leave_case_out(
    cells: Ints,
    offsets: Ints,
    codes: Ints,
    means: Floats,
    residuals: Floats,
    exact: Bools,
    counts: tuple[Floats, Floats, Floats],
    out: Floats,
) -> None:
    """Predict each case's residuals by the mean of the other cases' in the same cell.

    Per target, `out` gets the sum of the cases' squared gains, the gain from certain cells, and
    then a row of gains per activity. `counts` has zeros for the cells' sums, their sizes, and
    zeros for one case's gains.
    """
    (sums, sizes, own), targets = counts, residuals.shape[1]
    for row in range(len(cells)):
        for target in range(targets):
            sums[cells[row], target] += residuals[row, target]
    for case in range(len(offsets) - 1):
        rows = range(offsets[case], offsets[case + 1])
        _add_rows(cells, residuals, rows, -1.0, sums, sizes)
        for row in rows:
            cell, size = cells[row], sizes[cells[row]]
            shrunk, plain = 1 / (size + _PRIOR_WEIGHT), 1 / max(size, 1)
            may_be_certain = exact[row] and size >= _MIN_CERTAIN_ROWS
            for target in range(targets):
                shift = sums[cell, target] * shrunk
                gain = shift * (2 * residuals[row, target] - shift)
                own[target] += gain
                out[2 + codes[row], target] += gain
                rate = means[row, target] + sums[cell, target] * plain
                if may_be_certain and abs(rate - 0.5) > _CERTAIN - 0.5 + 1e-9:
                    out[1, target] += gain
        _add_rows(cells, residuals, rows, 1.0, sums, sizes)
        for target in range(targets):
            out[0, target] += own[target] ** 2
            own[target] = 0


@helper
def _add_rows(
    cells: Ints, residuals: Floats, rows: range, sign: float, sums: Floats, sizes: Floats
) -> None:
    for row in rows:
        sizes[cells[row]] += sign
        for target in range(residuals.shape[1]):
            sums[cells[row], target] += sign * residuals[row, target]
