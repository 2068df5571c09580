"""The event log: integer-coded traces with their times and attributes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from casecast.eventlog.events import Events
from casecast.eventlog.frames import log_frame
from casecast.eventlog.variants import PrefixTree, Variants
from casecast.support.arrays import Bools, Ints, offsets_of, ranges
from casecast.support.display import Tabular

Trace = tuple[str, ...]


class End(Enum):
    """The end-of-case outcome. It is no string, so it differs from an activity named "END"."""

    END = "END"

    def __repr__(self) -> str:
        return "END"

    __str__ = __repr__


END = End.END


class Prefixes(NamedTuple):
    """Prefixes of a log: a case's index, and how many of its events have been seen."""

    case: Ints
    position: Ints

    def take(self, some: Ints | Bools | slice) -> "Prefixes":
        return Prefixes(self.case[some], self.position[some])


@dataclass(frozen=True, eq=False, repr=False)
class EventLog(Events, Tabular):
    """Cases and their events, with their variants and prefixes.

    >>> log = EventLog.from_traces([["order", "pay"], ["order"], ["order", "pay"]])
    >>> log
    EventLog(3 cases, 5 events, 2 activities)
    >>> log.variants.counts.tolist(), len(log.prefix_tree)
    ([1, 2], 3)
    """

    @classmethod
    def from_traces(cls, traces: Iterable[Sequence[str]]) -> Self:
        """A log of finished cases, numbered from 1, with control flow only."""
        cases = list(traces)
        activities = tuple(sorted({activity for trace in cases for activity in trace}))
        code = {activity: number for number, activity in enumerate(activities)}
        return cls(
            activities=activities,
            codes=np.array([code[activity] for trace in cases for activity in trace], np.int32),
            offsets=offsets_of([len(trace) for trace in cases]),
            case_ids=pl.Series("case", [str(n + 1) for n in range(len(cases))], pl.String),
            finished=np.ones(len(cases), np.bool_),
        )

    def __repr__(self) -> str:
        counts = f"{len(self)} cases, {len(self.codes)} events, {len(self.activities)} activities"
        return f"EventLog({counts})"

    @cached_property
    def variants(self) -> Variants:
        return Variants.of(self.codes, self.offsets)

    @cached_property
    def prefix_tree(self) -> PrefixTree:
        return PrefixTree.of(self.variants)

    def traces(self) -> Iterator[Trace]:
        """Each case's activity names."""
        names = [self.activities[code] for code in self.codes.tolist()]
        return (tuple(names[start:end]) for start, end in pairwise(self.offsets.tolist()))

    def to_polars(self) -> pl.DataFrame:
        """A row per event, as `write_log` writes it."""
        return log_frame(self)

    def take(self, cases: Ints) -> Self:
        """The cases at these indices, as a log that knows only their activities."""
        lengths = self.lengths[cases]
        return self.select(cases, ranges(self.offsets[cases], lengths), lengths)

    def keep_events(self, keep: Bools) -> Self:
        """The same cases with only the marked events; a case may become empty."""
        lengths = self.count_per_case(keep)
        return self.select(np.arange(len(self)), np.flatnonzero(keep), lengths)

    def select(self, cases: Ints, events: Ints, lengths: Ints) -> Self:
        """These cases, with so many each of these events."""
        codes = self.codes[events]
        occurs = np.bincount(codes, minlength=len(self.activities)) > 0
        return replace(
            self,
            activities=tuple(self.activities[code] for code in np.flatnonzero(occurs)),
            codes=(np.cumsum(occurs) - 1).astype(np.int32)[codes],
            offsets=offsets_of(lengths),
            case_ids=self.case_ids.gather(cases),
            finished=self.finished[cases],
            times=None if self.times is None else self.times[events],
            utc_offsets=None if self.utc_offsets is None else self.utc_offsets[events],
            starts=None if self.starts is None else self.starts[events],
            stages=None if self.stages is None else self.stages[events],
            event_attributes=_gather(self.event_attributes, events),
            case_attributes=_gather(self.case_attributes, cases),
        )

    def recode(self, known: tuple[str, ...]) -> Self:
        """The same log with `known` as its first codes; other activities get the codes after."""
        if self.activities[: len(known)] == known:
            return self
        activities = tuple(dict.fromkeys(known + self.activities))
        code = {activity: number for number, activity in enumerate(activities)}
        table = np.array([code[activity] for activity in self.activities], np.int32)
        return replace(self, activities=activities, codes=table[self.codes])

    def rows(self, *, whole_traces: bool = True) -> Prefixes:
        """Every prefix whose next step is known: whole traces count only for finished cases."""
        steps = self.lengths + (self.finished & whole_traces)
        return Prefixes(np.repeat(np.arange(len(self)), steps), ranges(0, steps))

    def targets(self, rows: Prefixes) -> Ints:
        """The code of the activity after each prefix; `len(activities)` stands for END."""
        padded = np.insert(self.codes, self.offsets[1:], len(self.activities))
        return padded[self.offsets[rows.case] + rows.case + rows.position]

    def nodes(self, rows: Prefixes) -> Ints:
        """Each row's node in the prefix tree."""
        variant = self.variants.of_case[rows.case]
        return self.prefix_tree.paths[self.variants.offsets[variant] + variant + rows.position]


def _gather(frame: pl.DataFrame, rows: Ints) -> pl.DataFrame:
    return frame[rows] if frame.width else frame
