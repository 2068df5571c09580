"""What is known after a prefix, as numbers: history, counts, times, calendar and attributes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from casecast.errors import InputError
from casecast.eventlog.attributes import find_column
from casecast.eventlog.events import NO_TIME
from casecast.eventlog.log import EventLog, Prefixes
from casecast.eventlog.times import has_times
from casecast.features.blocks import Block, blocks
from casecast.features.columns import CATEGORY, DATE, Column
from casecast.support.arrays import Bools, Float32Array, Floats, Ints
from casecast.support.jit import kernel
from casecast.support.state import State, saved_array

TRACKED = 24  # the commonest activities get features of their own
OTHER = 253  # the common code of rare and unseen categories
DAY = 86_400
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")

ACTIVITY, COUNT, SECONDS, CALENDAR, NUMBER = "activity", "count", "seconds", "calendar", "number"


class Feature(NamedTuple):
    name: str
    unit: str
    column: str | None = None  # the attribute whose latest value it is


_FLOW = (
    Feature("last activity", ACTIVITY),
    Feature("second last activity", ACTIVITY),
    Feature("third last activity", ACTIVITY),
    Feature("last different activity", ACTIVITY),
    Feature("events so far", COUNT),
    Feature("repeats of the last activity in a row", COUNT),
    Feature("occurrences of the last activity", COUNT),
    Feature("different activities so far", COUNT),
)
_TIME = (
    Feature("wait before the last event", SECONDS),
    Feature("wait before the second last event", SECONDS),
    Feature("wait before the third last event", SECONDS),
    Feature("time since the start", SECONDS),
    Feature("latest wait above zero", SECONDS),
    Feature("events at the same time", COUNT),
    Feature("events at the previous time", COUNT),
    Feature("events on the same day", COUNT),
    Feature("hour", CALENDAR),
    Feature("weekday", CALENDAR),
    Feature("date", CALENDAR),
    Feature("second of the hour", CALENDAR),
    Feature("hour of the start", CALENDAR),
    Feature("date of the start", CALENDAR),
    Feature("time since the last activity occurred before", SECONDS),
)
PER_COLUMN = 3
_FLOW_SIZE, _TIME_SIZE = len(_FLOW), len(_TIME)


class Observations(NamedTuple):
    """What a block's events say beside their activities; NaN where they say nothing."""

    seconds: Floats  # per event, since 1970 in UTC
    clock: Floats  # the same by the local clock
    values: Floats  # columns × events
    initial: Floats  # columns × rows: a case's own attributes, known before its first event
    unseen: Bools  # per row, whether it has met a value unlike any in training


@dataclass(frozen=True, eq=False)
class Features:
    """A row's features come from the events before its position, and from nothing else.

    >>> from casecast import simulate_orders
    >>> log = simulate_orders(20)
    >>> features = Features.of(log, ["org:resource"])
    >>> row = features.matrix(log, Prefixes(np.array([0]), np.array([3])))[0]
    >>> float(row[features.table.index(Feature("events so far", COUNT))])
    3.0
    """

    activities: tuple[str, ...]
    ranks: Ints  # per activity, and then for an unseen one: its place by frequency
    timed: bool
    columns: tuple[Column, ...]

    @classmethod
    def of(cls, log: EventLog, columns: Sequence[str] = (), *, timed: bool = True) -> Self:
        counts = np.bincount(log.codes, minlength=len(log.activities) + 1)
        ranks = np.argsort(np.argsort(-counts, kind="stable"))
        timed = timed and bool(has_times(log))
        return cls(log.activities, ranks, timed, tuple(Column.of(log, name) for name in columns))

    @cached_property
    def table(self) -> list[Feature]:
        """The features in the order of the matrix."""
        tracked = [self.activities[code] for code in np.argsort(self.ranks)[: self._tracked]]
        table = [*_FLOW, *(Feature(f"occurrences of {name}", COUNT) for name in tracked)]
        table += [Feature(f"events since {name}", COUNT) for name in tracked]
        if self.timed:
            table += [*_TIME, *(Feature(f"time since {name}", SECONDS) for name in tracked)]
        for column in self.columns:
            name = column.name
            if column.kind == CATEGORY:
                table += [
                    Feature(name, CATEGORY, name),
                    Feature(f"previous {name}", CATEGORY),
                    Feature(f"events in a row with this {name}", COUNT),
                ]
            else:
                unit = SECONDS if column.kind == DATE else NUMBER
                table += [
                    Feature(name, unit, name),
                    Feature(f"change in {name}", unit),
                    Feature(f"events since {name} was recorded", COUNT),
                ]
        return table

    @cached_property
    def index(self) -> dict[Feature, int]:
        """Each feature's place in `table`. Of two that are named alike, the first."""
        return {feature: n for n, feature in reversed([*enumerate(self.table)])}

    @cached_property
    def categorical(self) -> Bools:
        return np.array([feature.unit in (ACTIVITY, CATEGORY) for feature in self.table])

    @property
    def _tracked(self) -> int:
        return min(TRACKED, len(self.activities))

    def matrix(self, log: EventLog, rows: Prefixes, *, top_code: float = OTHER) -> Float32Array:
        """Rows × features. NaN is unknown, and a category is a code up to `top_code`."""
        matrix = np.empty((len(rows.case), len(self.table)), np.float32)
        for block in blocks(log, rows, self.activities):
            matrix[block.asked] = self.of_block(block, self.observe(log, block))
        matrix[:, self.categorical] = np.minimum(matrix[:, self.categorical], top_code)
        return matrix

    def observe(self, log: EventLog, block: Block) -> Observations:
        seconds = clock = np.full(len(block.events), np.nan)
        if self.timed:
            if log.times is None:
                raise InputError(
                    "The log has no timestamps, which the model uses; name their column with"
                    " `timestamp`, or train again with `control_flow_only`."
                )
            times = log.times[block.events]
            seconds = clock = np.where(times == NO_TIME, np.nan, times / 1e6)
            if log.utc_offsets is not None:
                clock = seconds + log.utc_offsets[block.events]
        values = np.full((len(self.columns), len(block.events)), np.nan)
        initial = np.full((len(self.columns), len(block.case)), np.nan)
        new_events, new_rows = np.zeros(len(seconds), np.bool_), np.zeros(len(block.case), np.bool_)
        for number, column in enumerate(self.columns):
            series, per_case = find_column(log, column.name)
            places, target, new = (
                (block.case, initial, new_rows) if per_case else (block.events, values, new_events)
            )
            whole = len(places) and places[-1] - places[0] == len(places) - 1 and not per_case
            # A slice takes a tenth of the time, which counts when one case is asked for.
            part = series.slice(places[0], len(places)) if whole else series.gather(places)
            target[number], unseen = column.read(part)
            new |= unseen
        return Observations(seconds, clock, values, initial, new_rows | block.has_seen(new_events))

    def of_block(self, block: Block, observed: Observations) -> Float32Array:
        """Like `matrix`, with every category's own code."""
        matrix = np.full((len(block.start), len(self.table)), np.nan, np.float32)
        ranked, tracked = block._replace(codes=self.ranks[block.codes]), self._tracked
        _flow(ranked, len(self.ranks), tracked, matrix)
        first = _FLOW_SIZE + 2 * tracked
        if self.timed:
            _time(ranked, observed, len(self.ranks), tracked, first, matrix)
            first += _TIME_SIZE + tracked
        _attributes(block, observed, self._kinds, first, matrix)
        return matrix

    @cached_property
    def _kinds(self) -> Bools:
        kinds = [(column.kind == CATEGORY, column.kind == DATE) for column in self.columns]
        return np.array(kinds, np.bool_).reshape(-1, 2)

    def to_state(self) -> State:
        return {
            "activities": list(self.activities),
            "ranks": self.ranks,
            "timed": self.timed,
            "columns": [column.to_state() for column in self.columns],
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        columns = tuple(map(Column.from_state, state["columns"]))
        activities, ranks = tuple(state["activities"]), saved_array(state["ranks"], np.int64, None)
        if not np.array_equal(np.sort(ranks), np.arange(len(activities) + 1)):
            raise ValueError("the ranks belong to other activities")
        return cls(activities, ranks, bool(state["timed"]), columns)


@kernel
def _flow(block: Block, size: int, tracked: int, out: Float32Array) -> None:
    codes, starts, positions = block.codes, block.start, block.position
    occurred, latest = np.zeros(size, np.int64), np.zeros(size, np.int64)
    start = at = run = different = 0
    for row in range(len(starts)):
        if starts[row] != start:
            for event in range(start, at):
                occurred[codes[event]] = 0
            start = at = starts[row]
            run = different = 0
        while at < start + positions[row]:
            run = run + 1 if at > start and codes[at] == codes[at - 1] else 1
            different += occurred[codes[at]] == 0
            occurred[codes[at]] += 1
            latest[codes[at]] = at
            at += 1
        for place, back in enumerate((1, 2, 3, run + 1)):
            if at - back >= start:
                out[row, place] = codes[at - back]
        out[row, 4], out[row, 5], out[row, 7] = at - start, run, different
        out[row, 6] = occurred[codes[at - 1]] if at > start else 0
        for code in range(tracked):
            out[row, _FLOW_SIZE + code] = occurred[code]
            if occurred[code]:
                out[row, _FLOW_SIZE + tracked + code] = at - 1 - latest[code]


@kernel
def _time(
    block: Block, observed: Observations, size: int, tracked: int, first: int, out: Float32Array
) -> None:
    codes, starts, positions = block.codes, block.start, block.position
    seconds, clock = observed.seconds, observed.clock
    latest = np.full(size, np.nan)
    start = at = tied = tied_before = today = 0
    now = local = began = began_local = pause = again = np.nan
    for row in range(len(starts)):
        if starts[row] != start:
            for event in range(start, at):
                latest[codes[event]] = np.nan
            start = at = starts[row]
            tied = tied_before = today = 0
            now = local = began = began_local = pause = again = np.nan
        while at < start + positions[row]:
            if not np.isnan(seconds[at]):  # an event without a time goes with the one before it
                if np.isnan(began):
                    began, began_local = seconds[at], clock[at]
                if seconds[at] != now:
                    pause, tied_before, tied = seconds[at] - now, tied, 0
                if clock[at] // DAY != local // DAY:
                    today = 0
                now, local = seconds[at], clock[at]
            tied, today = tied + 1, today + 1
            again, latest[codes[at]] = now - latest[codes[at]], now
            at += 1
        for back in range(min(3, at - start - 1)):
            out[row, first + back] = seconds[at - back - 1] - seconds[at - back - 2]
        values = (
            now - began,
            pause,
            float(tied),
            float(tied_before),
            float(today),
            local % DAY / 3600,
            (local / DAY + 3) % 7,  # 1970 began on a Thursday
            local / DAY,
            local % 3600,
            began_local % DAY / 3600,
            began_local / DAY,
            again,
        )
        for place, value in enumerate(values):
            out[row, first + 3 + place] = value
        for code in range(tracked):
            out[row, first + _TIME_SIZE + code] = now - latest[code]


@kernel
def _attributes(
    block: Block, observed: Observations, kinds: Bools, first: int, out: Float32Array
) -> None:
    starts, positions = block.start, block.position
    seconds, _, values, initial, _ = observed
    for column in range(len(values)):
        is_category, is_date = kinds[column, 0], kinds[column, 1]
        place = first + PER_COLUMN * column
        start = at = run = age = 0
        value = previous = np.nan
        for row in range(len(starts)):
            if starts[row] != start:
                start = at = starts[row]
                run = age = 0
                value = previous = np.nan
            while at < start + positions[row]:
                age += 1
                if np.isnan(values[column, at]):
                    run = 0
                else:
                    run = run + 1 if values[column, at] == value else 1
                    previous, value, age = value, values[column, at], 0
                at += 1
            known = initial[column, row] if np.isnan(value) else value
            if is_date:
                known -= seconds[at - 1] if at > start else np.nan
            out[row, place] = known
            out[row, place + 1] = previous if is_category else value - previous
            if not np.isnan(value):
                out[row, place + 2] = run if is_category else age
