"""The simple rates that the hazards start from, and fall back on where trees learn nothing."""

from typing import NamedTuple, Self

import numpy as np

from casecast.eventlog.censoring import Steps
from casecast.eventlog.durations import SECOND
from casecast.support.arrays import Bools, Floats, Ints
from casecast.survival.cycles import Cycle, cycles_of
from casecast.survival.history import History, Snapshots
from casecast.survival.periods import Periods
from casecast.survival.recency import Recency

TERMS = ("constant", "table", "idle", "age", "week", "month")
PRIOR_WEIGHTS = np.array([0, 1, 0.5, 0, 0.5, 0.5])

_PRIOR_EVENTS = 2  # a rate from so few events has half the say
_SURE = 1e-6
_IDLE_EVENTS = 3  # the most that a case is expected to have in as long again as it has been idle
_STEPS = 12  # within a period
_SHAPE_EVENTS = 5  # so many count as much as an even hazard within a period
_GROWTH = np.log(1.02)  # of the cells in which waits are counted


def shrunk(hits: Floats, total: Floats, prior: Floats | float) -> Floats:
    prior = np.clip(prior, _SURE, 1 - _SURE)
    return (hits + _PRIOR_EVENTS) / (total + _PRIOR_EVENTS / prior)


def log_odds(chances: Floats) -> Floats:
    chances = np.clip(chances, _SURE, 1 - _SURE)
    return np.log(chances / (1 - chances))


def running_totals(rows: Floats) -> Floats:
    """Along each row, from a first column of zeros."""
    return np.concatenate((np.zeros((len(rows), 1)), rows.cumsum(axis=1)), axis=1)


def rate_table(state: Ints, rows: Periods, shape: tuple[int, int]) -> tuple[Floats, Floats]:
    """The hazard per period, and per state and period, shrunk to that at the state's own level."""
    hits, total = (
        np.bincount(state * shape[1] + rows.period, each, shape[0] * shape[1])
        .reshape(shape)
        .astype(np.float64)
        for each in (rows.weight * rows.came, rows.weight)
    )
    overall = (hits.sum() + _SURE) / (total.sum() + 1)
    usual = (hits.sum(axis=0) + 0.1 * overall) / (total.sum(axis=0) + 0.1)
    level = (hits.sum(axis=1) + 0.5) / ((total * usual).sum(axis=1) + 0.5)
    return usual.clip(_SURE), shrunk(hits, total, 1 - (1 - usual) ** level[:, None])


def _position(times: Floats) -> Floats:
    return np.log1p(times / SECOND) / _GROWTH


class NelsonAalen(NamedTuple):
    """Per state, the cumulative hazard by elapsed time. It jumps at a timer, such as 30 days."""

    cumulative: Floats  # states × the bounds of the cells
    at_risk: Floats

    @classmethod
    def of(
        cls, state: Ints, states: int, times: Floats, came: Bools, weight: Floats, half_life: float
    ) -> Self:
        """`times` run to the event or to the export, and `weight` is that of their beginning."""
        cell = np.ceil(_position(times)).astype(np.int64)
        cells = int(cell.max(initial=0)) + 2
        hits, leaving, counts = (
            np.bincount(state * cells + cell, each, states * cells).reshape(states, cells)
            for each in (weight * came, weight, np.ones(len(came)))
        )
        total, counts = (each[:, ::-1].cumsum(axis=1)[:, ::-1] for each in (leaving, counts))
        # A cell far into a wait was observed later than the wait began, so it weighs more.
        later = np.expm1(np.arange(cells) * _GROWTH) * SECOND
        fresh = np.minimum(np.exp2(np.minimum(later / half_life, 50)), counts / (total + 1e-12))
        hazards = -np.log1p(-hits * fresh / (total * fresh + 1))
        return cls(running_totals(hazards), total * fresh)

    def between(self, state: Ints, bounds: Floats) -> tuple[Floats, Floats]:
        """The hazard between each row's neighbouring times, and the cases at risk at the first."""
        last = self.at_risk.shape[1] - 1
        # From no idle time at all, an event at the very same time still counts.
        position = np.minimum(_position(bounds) + (bounds > 0), last)
        cell, state = position.astype(np.int64), state[:, None]
        low, high = self.cumulative[state, cell], self.cumulative[state, cell + 1]
        return np.diff(low + (high - low) * (position - cell)), self.at_risk[state, cell[:, :-1]]

    def odds_ratios(self, state: Ints, bounds: Floats, prior: Floats) -> Floats:
        """In log odds, how the chance between each row's two times differs from the prior one."""
        hazard, cases = (each[:, 0] for each in self.between(state, bounds))
        return log_odds(shrunk(-np.expm1(-hazard) * cases, cases, prior)) - log_odds(prior)

    def shape(self, state: Ints, bounds: Floats) -> Floats:
        hazard, cases = self.between(state, bounds)
        return hazard * cases[:, :1] + _SHAPE_EVENTS / _STEPS


class Rates(NamedTuple):
    edges: Floats  # of the periods
    usual: Floats  # per period
    table: Floats  # states × periods
    by_idle: NelsonAalen
    by_age: NelsonAalen
    cycles: tuple[Cycle, Cycle]

    @classmethod
    def of(
        cls,
        history: History,
        step: Steps,
        recency: Recency,
        edges: Floats,
        marks: Snapshots,
        rows: Periods,
        counted: Bools,
    ) -> Self:
        """From the `counted` prefixes of the history. `marks` has a snapshot for each of `rows`."""
        own, shape = counted[marks.prefix], (history.states, len(edges) - 1)
        usual, table = rate_table(marks.state[own], rows.take(own), shape)

        prefix = history.running[counted[history.running]]
        events = history.snapshots(prefix, np.zeros(len(prefix)), step)
        until = history.suffixes.until(step)[prefix]
        end = min(history.observed_until, history.as_of + history.span)
        waits = np.where(np.isfinite(until), until, np.maximum(end - events.now, 0))
        seen = waits, np.isfinite(until), recency.weights(events.now)
        half_life, first = recency.half_life * recency.span, history.first_row[prefix] == prefix
        by_idle = NelsonAalen.of(events.state, history.states, *seen, half_life)
        seen = seen[0][first], seen[1][first], seen[2][first]
        by_age = NelsonAalen.of(prefix[first] * 0, 1, *seen, half_life)

        dates = history.dates(step)[counted]
        dates = dates[~np.isnan(dates)]
        cycles = cycles_of(dates, recency.weights(dates))
        return cls(edges, usual, table, by_idle, by_age, cycles)

    def terms(self, cases: Snapshots, period: Ints) -> Floats:
        """`TERMS` × cases: the table's log odds, and what each of the others would add to them."""
        bounds, state = self.edges[period[:, None] + (0, 1)], cases.state
        # Few cases are idle for very long, so the rates alone would take one for a usual case.
        most = -np.expm1(-_IDLE_EVENTS * np.diff(self.edges)[period] / np.maximum(cases.idle, 1))
        plain = np.minimum(self.table[state, period], most)
        return np.stack(
            (
                np.ones(len(period)),
                log_odds(plain),
                self.by_idle.odds_ratios(state, cases.idle[:, None] + bounds, plain),
                self.by_age.odds_ratios(state * 0, cases.age[:, None] + bounds, self.usual[period]),
                *(np.log(c.mean_between(cases.now[:, None] + bounds)[:, 0]) for c in self.cycles),
            )
        )

    def shape(self, cases: Snapshots, period: Ints, weights: Floats) -> Floats:
        """Per case, the fraction of its period's hazard that is over at each of some even steps."""
        low, high, state = self.edges[period, None], self.edges[period + 1, None], cases.state
        bounds = low + (high - low) * np.linspace(0, 1, _STEPS + 1)
        parts = self.by_idle.shape(state, cases.idle[:, None] + bounds)
        others = (
            self.by_age.shape(state * 0, cases.age[:, None] + bounds),
            *(cycle.mean_between(cases.now[:, None] + bounds) for cycle in self.cycles),
        )
        for factor, weight in zip(others, weights[-len(others) :].clip(0, 1), strict=True):
            parts *= factor**weight
        passed = running_totals(parts)
        return passed / passed[:, -1:]
