"""Cutting the rows of a log into blocks that hold only the events which they may see."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from casecast.eventlog.log import EventLog, Prefixes
from casecast.support.arrays import Bools, Ints, offsets_of, ranges

BLOCK_ROWS = 20_000


class Block(NamedTuple):
    """Rows in order of case and position, with each case's events up to its last row."""

    asked: Ints  # per row, its index among the rows that were asked for
    case: Ints  # per row, in the log
    start: Ints  # per row, where its case begins in `events`
    position: Ints
    events: Ints  # in the log
    codes: Ints  # per event, by the model's activities; their number stands for an unseen one

    def events_of(self, row: int) -> Ints:
        return self.events[self.start[row] :][: self.position[row]]

    def prefix(self, log: EventLog, row: int) -> list[str]:
        return [log.activities[code] for code in log.codes[self.events_of(row)].tolist()]

    def take(self, rows: Ints) -> Self:
        """Some of the rows, in their order."""
        names = ("asked", "case", "start", "position")
        return self._replace(**{name: getattr(self, name)[rows] for name in names})

    def has_seen(self, marked: Bools) -> Bools:
        """Per row, whether its prefix holds a marked event."""
        before = offsets_of(marked)
        return before[self.start + self.position] > before[self.start]


def blocks(
    log: EventLog, rows: Prefixes, activities: tuple[str, ...], size: int = BLOCK_ROWS
) -> Iterator[Block]:
    """At least one block. The work depends on the rows asked for, not on the size of the log."""
    code = {activity: number for number, activity in enumerate(activities)}
    recoded = np.array([code.get(activity, len(code)) for activity in log.activities], np.int64)
    cases, positions = np.asarray(rows.case, np.int64), np.asarray(rows.position, np.int64)
    order = np.argsort(log.offsets[cases] + cases + positions, kind="stable")
    for low, high in pairwise([0, *range(size, len(order), size), len(order)]):
        asked = order[low:high]
        case, position = cases[asked], positions[asked]
        closes = np.ones(len(case), np.bool_)
        closes[:-1] = case[:-1] != case[1:]
        lengths = position[closes]
        events = ranges(log.offsets[case[closes]], lengths)
        start = offsets_of(lengths)[np.cumsum(closes) - closes]
        yield Block(asked, case, start, position, events, recoded[log.codes[events]])


def whole_block(log: EventLog, rows: Prefixes) -> Block:
    """All rows at once, by the log's own activities."""
    return next(blocks(log, rows, log.activities, len(rows.case) + 1))
