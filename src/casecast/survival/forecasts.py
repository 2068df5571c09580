"""What may become of some prefixes. Times are microseconds from the time of the forecast."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from casecast.eventlog.censoring import ENDS, Steps, steps_of
from casecast.eventlog.events import NO_TIME
from casecast.eventlog.log import EventLog, Prefixes
from casecast.eventlog.times import last_times, start_times
from casecast.support.arrays import Bools, Float32Array, Floats, Ints, offsets_of
from casecast.survival.forest import TAIL, Draws, PrefixState, Remaining, SurvivalForest
from casecast.survival.history import History, Snapshots
from casecast.survival.incidence import Curves, Incidence
from casecast.survival.paths import central_paths
from casecast.survival.queues import Queues
from casecast.survival.reasons import Clause, Reasons, idle_texts

_DIGITS = 4  # of a chance; the last bits differ between CPUs, and would order equal risks
_FEW = 3  # so many activities are also fitted one by one, to bound the chance of any
_SURELY_GOES_ON = 0.9  # from this chance of finishing, the next step is taken to come
# Next steps are not shrunk as risks are, so only a nearly sure one may raise a risk.
_SURE_NEXT = (0.7, 0.9)


@dataclass(frozen=True, eq=False)
class Forecasts:
    """Chances, times and paths, as found among the suffixes that the forest draws."""

    forest: SurvivalForest
    log: EventLog  # by the model's activities
    rows: Prefixes
    state: PrefixState

    @cached_property
    def _draws(self) -> Draws:
        return self.forest.draw(self.state)

    def by_last_activity(self, *, idle: bool = True) -> "Forecasts":
        """A baseline that knows only the last activity, and perhaps the idle time."""
        state = self.state._replace(binned=None, idle=self.state.idle * idle)
        return Forecasts(self.forest, self.log, self.rows, state)

    def chance(self, activities: Sequence[str], horizons: Floats) -> Floats:
        """That one of the activities, or with none the end, comes within each row's horizon."""
        steps = steps_of(activities, self.forest.activities)
        return self.forest.chance(self._draws, steps, horizons)

    def base_rate(self, activities: Sequence[str], horizons: Floats) -> Floats:
        """The rate per last activity: the chance if the case had only just done it."""
        elapsed = self.state.idle * (not activities)  # a deadline does not move
        return self.by_last_activity(idle=False).chance(activities, horizons + elapsed)

    def explain(self, activities: Sequence[str], horizons: Floats) -> list[Clause]:
        """The chance by the last activity alone, and as more and more is known of the case."""
        idle, count = self.by_last_activity().chance(activities, horizons), len(horizons)
        return [
            Clause(self.base_rate(activities, horizons), [""] * count),
            Clause(idle, idle_texts(self.state.idle)),
            Clause(self.chance(activities, horizons), ["for cases like this"] * count),
        ]

    def agreeing(self, next_steps: Floats, activities: Sequence[str], horizons: Floats) -> Floats:
        """The next steps, with no activity likelier to come next than to come at all."""
        return next_steps

    def remaining(self) -> Remaining:
        return self.forest.remaining(self._draws)

    def paths(self) -> list[list[int]]:
        """As codes of the model's activities."""
        return central_paths(self.forest.suffixes, self._draws.rows)

    def out_of_range(self) -> Bools:
        """The cases that have been idle far longer than any in training."""
        _, last, idle, running = self.state
        return self.forest.waits.out_of_range(last, idle, running)


@dataclass(frozen=True, eq=False)
class HazardForecasts(Forecasts):
    """Chances and times come from each step's hazards, and only paths from the forest."""

    history: History
    fitted: Callable[[Steps, bool], Incidence]
    matrix: Float32Array
    queues: Queues | None
    at_events: bool
    next_steps: Callable[[], Floats] | None
    _curves: dict[Steps, list[Curves]] = field(default_factory=dict, repr=False)

    def chance(self, activities: Sequence[str], horizons: Floats) -> Floats:
        steps = steps_of(activities, self.forest.activities)
        if steps == ():
            return np.zeros(len(horizons))
        chances = self._unless_ended(steps, self._of(steps)[-1].within(horizons), horizons)
        if isinstance(steps, int):
            return chances
        if self.next_steps is not None and np.isinf(horizons).any():
            # A case may also stall, and next steps say only which one comes if any does.
            comes_next = sum(self.next_steps()[:, step] for step in steps)
            least = self._goes_on * comes_next * np.interp(comes_next, _SURE_NEXT, (0, 1))
            chances = np.maximum(chances, np.isinf(horizons) * least).round(_DIGITS)
        if 1 < len(steps) <= _FEW:
            each = [self.chance([self.forest.activities[step]], horizons) for step in steps]
            chances = chances.clip(np.max(each, axis=0), sum(each)).round(_DIGITS)
        return chances * ~self._spent(steps)

    def explain(self, activities: Sequence[str], horizons: Floats) -> list[Clause]:
        steps = steps_of(activities, self.forest.activities)
        if steps == ():
            return [Clause(np.zeros(len(horizons)), [""] * len(horizons))]
        curves, incidence = self._of(steps), self.fitted(steps, self.at_events)
        reasons = Reasons(self.history.features, self.log, self.rows, self.matrix)
        clauses = [
            Clause(self._unless_ended(steps, chances, horizons), texts)
            for chances, texts in reasons.clauses(incidence, curves, horizons)
        ]
        again = f" once {activities[0] if len(activities) == 1 else 'one of them'} has happened"
        earlier = (curves[0].cases.repeats > 0) & ~np.isin(self.state.last, steps)
        clauses[0] = clauses[0]._replace(texts=np.where(earlier, again, "").tolist())
        if isinstance(steps, tuple) and (spent := self._spent(steps)).any():
            done = f"as {' and '.join(activities)} never came twice in training"
            clauses = [
                c._replace(chances=np.where(spent, clauses[0].chances, c.chances)) for c in clauses
            ]
            clauses.append(Clause(clauses[-1].chances * ~spent, [done] * len(spent)))
        return clauses

    def agreeing(self, next_steps: Floats, activities: Sequence[str], horizons: Floats) -> Floats:
        """The activities' excess chance goes to the other steps, or to END if a case may stall."""
        if not activities or not np.isinf(horizons).any():
            return next_steps
        steps = np.array(steps_of(activities, self.forest.activities), np.int64)
        ever, comes_next = self.chance(activities, horizons), next_steps[:, steps].sum(axis=1)
        excess = np.maximum(comes_next - ever, 0) * np.isinf(horizons)
        others = next_steps.copy()
        others[:, steps] = 0
        rest = others.sum(axis=1)
        to_others = excess * (self._goes_on == 1) * (rest > 0)
        next_steps = next_steps + others * (to_others / np.maximum(rest, 1e-300))[:, None]
        next_steps[:, steps] *= 1 - (excess / np.maximum(comes_next, 1e-300))[:, None]
        next_steps[:, -1] += excess - to_others
        return next_steps

    def remaining(self) -> Remaining:
        curves, ended = self._of(ENDS)[-1], self._ended
        later = (1 - ended) * curves.total

        def quantile(fraction: float) -> Floats:
            rest = (fraction * (ended + later) - ended) / np.maximum(later, 1e-300)
            return curves.quantile(rest.clip(0, fraction)).round()

        finishes = (ended + later).round(_DIGITS)
        times = (np.where(finishes > 0, quantile(at), np.nan) for at in (0.5, TAIL, 1 - TAIL))
        return Remaining._make((*times, finishes))

    def _of(self, steps: Steps) -> list[Curves]:
        if steps not in self._curves:
            cases = self._snapshots._replace(repeats=self._occurrences(steps))
            self._curves[steps] = self.fitted(steps, self.at_events).curves(cases)
        return self._curves[steps]

    def _unless_ended(self, steps: Steps, chances: Floats, horizons: Floats) -> Floats:
        at_once = self._ended * (horizons >= 0) * (steps == ENDS)
        return (at_once + (1 - self._ended) * chances).round(_DIGITS)

    @cached_property
    def _ended(self) -> Floats:
        """The chance that the last event was the end. The hazards are those of running cases."""
        (_, last, idle, running), waits = self.state, self.forest.waits
        ended = np.where(running, waits.always_ends(last), waits.ended(last, idle))
        if self.next_steps is not None and (doubtful := ~running | self.at_events).any():
            # Next steps know more than the last activity, but not always the idle time.
            told = np.maximum(self.next_steps()[:, -1], ended * (idle > 0))
            ended = np.where(doubtful, told, ended)
        return ended

    @cached_property
    def _goes_on(self) -> Floats:
        return np.minimum(self.remaining().finishes / _SURELY_GOES_ON, 1)

    def _spent(self, steps: tuple[int, ...]) -> Bools:
        """Whether all the activities have happened, and none of them ever happens twice."""
        is_once = self.history.repeated.isdisjoint(steps)
        return np.all([self._occurrences(step) > 0 for step in steps], axis=0) & is_once

    def _occurrences(self, steps: Steps) -> Ints:
        before, first = offsets_of(np.isin(self.log.codes, steps)), self.log.offsets[self.rows.case]
        return before[first + self.rows.position] - before[first]

    @cached_property
    def _snapshots(self) -> Snapshots:
        history, (_, last, idle, _) = self.history, self.state
        starts = start_times(self.log)[self.rows.case]
        now = np.maximum(last_times(self.log, self.rows), starts) + idle
        now, age = np.where(starts == NO_TIME, [[history.as_of], [0]], [now, now - starts])
        times = now.astype(np.float64), idle.astype(np.float64), age.astype(np.float64)
        queues = None
        if self.queues is not None and self.queues.cases >= history.queues.least_cases:
            queues = history.queues.today(self.queues, self.forest.activities, last, *times[:2])
        binned, rows = history.binner.apply(self.matrix), np.arange(len(now))
        return Snapshots(binned, rows, *times, rows * 0, queues)
