"""Inferring which cases are finished, from how often like cases go on after so long an idle time.

Events are grouped by activity, and further by what came before where that tells going on from
stopping. In each group, a Kaplan-Meier estimate gives the chance that a case still goes on after
each idle time. A case is finished once that chance is below a third.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from casecast.eventlog.censoring import CENSORED, next_steps
from casecast.eventlog.durations import SECOND
from casecast.eventlog.events import NO_TIME
from casecast.eventlog.log import EventLog, Prefixes
from casecast.eventlog.prefixes import last_codes, whole_cases
from casecast.eventlog.sampling import sample_cases
from casecast.eventlog.times import filled_times, idle_times, last_times, start_times
from casecast.support.arrays import Bools, Floats, Ints, tied
from casecast.support.state import State

_MAX_PREFIXES = 200_000
# Of the bins for idle times: from a minute on, four to each doubling.
_EDGES = np.append(0, np.round(60 * SECOND * 2 ** (np.arange(96) / 4))).astype(np.int64)
_TESTED = 32  # the commonest activities, which a history is tested for
_DEPTH = 4
_MIN_GAIN = 10  # in log-likelihood, for a test on the history
_MATURE = 0.9  # an event older than this fraction of the waits after its activity shows its outcome
_PRIOR_GOES_ON = 0.9
# A few stuck cases are what a list is for, so they prove no ending.
_MIN_STOPS, _STOP_FRACTION = 5, 0.02
_SURE = 2 / 3  # missing an open case is worse than listing a finished one
_WINDOW = 1.5  # times a long case's duration


class HistoryTest(NamedTuple):
    activity: str
    directly: bool  # whether it came right before the last event, or at any time before
    holds: bool


class Ending(NamedTuple):
    activity: str  # the last
    history: tuple[HistoryTest, ...]
    idle: int  # the least, in microseconds


@dataclass(frozen=True)
class InferredEndings:
    """A case is finished if it matches one of the endings.

    >>> from casecast import simulate_orders
    >>> log = simulate_orders(300)
    >>> InferredEndings.of(log, int(log.times.max())).activities[0]
    'Archive order'
    """

    endings: tuple[Ending, ...]
    activities: tuple[str, ...]  # after which most cases end, the commonest first

    @classmethod
    def of(cls, log: EventLog, as_of: int) -> Self:
        """From a log with times, as it stood at `as_of`."""
        log, _ = sample_cases(log, _MAX_PREFIXES, seed=0)
        events = _Events.of(log, as_of)
        waits = np.bincount(events.bins[events.goes_on], minlength=len(_EDGES)) + 1e-9
        going_on = _PRIOR_GOES_ON * waits / waits.sum()
        prior = going_on / (1 - np.cumsum(going_on) + going_on)
        order = np.argsort(events.codes, kind="stable")
        bounds = events.codes[order].searchsorted(np.arange(len(log.activities) + 1))
        endings, unproven, rest = [], [], np.ones(len(order), np.bool_)
        for code, activity in enumerate(log.activities):
            rows = order[bounds[code] : bounds[code + 1]]
            for history, group in _groups(events, rows, _mature(events, rows), ()):
                least = min(max(_MIN_STOPS, _STOP_FRACTION * len(group)), len(group) // 2 + 1)
                if (idle := _least_idle(events, group, prior, least)) is None:
                    unproven.append((activity, history))
                    continue
                endings.append(Ending(activity, history, idle))
                rest[group] = False
        # Where cases are given up at any step, no one group has enough of them.
        least = max(_MIN_STOPS, _STOP_FRACTION * len(log))
        if (idle := _least_idle(events, np.flatnonzero(rest), prior, least)) is not None:
            endings += [Ending(activity, history, idle) for activity, history in unproven]
        return cls(tuple(endings), _usual_endings(log.activities, events, ~rest))

    def finished(self, log: EventLog, as_of: int | None) -> Bools:
        """Without `as_of`, each case is judged just after its last event."""
        rows = whole_cases(log)
        last = last_codes(log, rows)
        previous = last_codes(log, Prefixes(rows.case, np.maximum(rows.position - 1, 0)))
        idle = np.zeros(len(log), np.int64) if as_of is None else idle_times(log, rows, as_of)
        code = {activity: number for number, activity in enumerate(log.activities)}
        earlier: dict[str, Bools] = {}

        def came(test: HistoryTest, cases: Ints) -> Bools:
            number = code.get(test.activity, -2)
            if test.directly:
                return previous[cases] == number
            if test.activity not in earlier:
                owners = log.offsets.searchsorted(np.flatnonzero(log.codes == number), "right") - 1
                earlier[test.activity] = np.bincount(owners, minlength=len(log)) > (last == number)
            return earlier[test.activity][cases]

        finished, present = np.zeros(len(log), np.bool_), set(np.unique(last).tolist())
        for ending in self.endings:
            if code.get(ending.activity) in present:
                cases = np.flatnonzero((last == code[ending.activity]) & (idle >= ending.idle))
                for test in ending.history:
                    cases = cases[came(test, cases) == test.holds]
                finished[cases] = True
        return finished

    def to_state(self) -> State:
        endings = [[name, [*map(list, tests)], idle] for name, tests, idle in self.endings]
        return {"endings": endings, "activities": self.activities}

    @classmethod
    def from_state(cls, state: State) -> Self:
        endings = []
        for name, tests, idle in state["endings"]:
            history = tuple(HistoryTest(str(a), bool(b), bool(c)) for a, b, c in tests)
            endings.append(Ending(str(name), history, int(idle)))
        return cls(tuple(endings), tuple(map(str, state["activities"])))


class _Events(NamedTuple):
    """The events that have a time, each as the last of a prefix."""

    codes: Ints
    goes_on: Bools
    waits: Ints  # until the next event, or else the idle time
    bins: Ints  # of the waits
    ages: Ints
    facts: Bools  # events × tests
    tests: list[tuple[str, bool]]

    @classmethod
    def of(cls, log: EventLog, as_of: int) -> Self:
        unmarked = replace(log, finished=np.zeros(len(log), np.bool_))
        empty_prefixes = log.offsets[:-1] + np.arange(len(log))
        steps, waits = (np.delete(part, empty_prefixes) for part in next_steps(unmarked, as_of))
        tested = np.argsort(-np.bincount(log.codes), kind="stable")[:_TESTED]
        first = np.repeat(log.offsets[:-1], log.lengths)
        index = np.arange(len(first))
        directly = np.where(index > first, np.roll(log.codes, 1), -1) == tested[:, None]
        before = np.cumsum(directly, axis=1, dtype=np.int32)
        facts = np.vstack([before > before[:, first], directly]).T
        tests = [(log.activities[code], near) for near in (False, True) for code in tested]
        times = filled_times(log)
        timed = times > _window_start(log)
        bins = _EDGES.searchsorted(waits[timed], "right") - 1
        goes_on, ages = steps[timed] != CENSORED, as_of - times[timed]
        return cls(log.codes[timed], goes_on, waits[timed], bins, ages, facts[timed], tests)


def _usual_endings(activities: tuple[str, ...], events: _Events, may_end: Bools) -> tuple[str, ...]:
    """Those that, as a rule, would find many of the finished cases and hide few of the open."""

    def total(weights: Bools | Ints) -> Floats:
        return np.bincount(events.codes, weights, len(activities)).astype(np.float64)

    stops, waited = total(may_end & ~events.goes_on), total(events.waits * events.goes_on)
    finds, hides = stops / max(stops.sum(), 1), waited / max(waited.sum(), 1)
    is_usual = (stops > total(events.goes_on)) | (tied(finds - 2 * hides) > _STOP_FRACTION)
    return tuple(activities[code] for code in np.argsort(-stops, kind="stable") if is_usual[code])


def _window_start(log: EventLog) -> int:
    """The time before which events prove nothing, or NO_TIME.

    An export of the cases that were active lately holds older events only if their case went on.
    It shows by having no case that stops until long after its first events.
    """
    first, last = start_times(log), last_times(log, whole_cases(log))
    first, last = first[first != NO_TIME], last[first != NO_TIME]
    begins, long = (np.quantile(*of, method="lower") for of in ((last, 0.01), (last - first, 0.9)))
    earlier = np.count_nonzero(first < begins - long)
    is_window = begins - first.min() > _WINDOW * long and earlier > 2 * (last < begins).sum()
    return int(begins) - 1 if is_window else NO_TIME


def _mature(events: _Events, rows: Ints) -> Bools:
    """The events that tell going on from stopping. No export catches an instant's wait."""
    lasting = ~events.goes_on[rows] | (events.bins[rows] > 0)
    waits = events.waits[rows[events.goes_on[rows] & lasting]]
    enough = np.quantile(waits, _MATURE, method="lower") if len(waits) else 0
    return lasting & (events.ages[rows] >= enough)


def _groups(
    events: _Events, rows: Ints, mature: Bools, history: tuple[HistoryTest, ...]
) -> Iterator[tuple[tuple[HistoryTest, ...], Ints]]:
    """The leaves of a decision tree on the history."""
    judged = rows[mature]
    goes_on, size = events.goes_on[judged], len(judged)
    total = int(goes_on.sum())
    if len(history) < _DEPTH and _MIN_STOPS <= size - total < size:
        facts = events.facts[judged]
        sizes, totals = facts.sum(axis=0), facts[goes_on].sum(axis=0)
        gains = _likelihood(totals, sizes) + _likelihood(total - totals, size - sizes)
        gains = (gains - _likelihood(np.array(total), np.array(size))).round(6)
        if gains[best := gains.argmax()] > _MIN_GAIN:
            for holds in (True, False):
                side = events.facts[rows, best] == holds
                test = HistoryTest(*events.tests[best], holds)
                yield from _groups(events, rows[side], mature[side], (*history, test))
            return
    yield history, rows


def _likelihood(hits: Ints, size: Ints) -> Floats:
    """The log-likelihood of so many hits, at their own rate."""

    def xlogx(count: Ints) -> Floats:
        return np.log(np.maximum(count, 1.0)) * count

    return xlogx(hits) + xlogx(size - hits) - xlogx(size)


def _least_idle(events: _Events, rows: Ints, prior: Floats, least: float) -> int | None:
    """The idle time from which most cases never go on, if at least so many have been that idle."""
    bins, goes_on = events.bins[rows], events.goes_on[rows]
    went_on = np.bincount(bins[goes_on], minlength=len(_EDGES))
    stopped = np.bincount(bins[~goes_on], minlength=len(_EDGES))
    at_risk = np.cumsum((went_on + stopped)[::-1])[::-1] - stopped / 2
    never = np.cumprod((1 - (went_on + prior) / (at_risk + 1))[::-1])[::-1]
    first = int((tied(never) > _SURE).argmax())
    return int(_EDGES[first]) if stopped[first:].sum() >= least else None
