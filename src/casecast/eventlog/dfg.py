"""The directly-follows graph: how often one activity comes straight after another.

A graph over n activities is a matrix of n + 2 rows and columns. Node n is the start of a case and
node n + 1 its end. They have no names, so no activity can be mistaken for them.
"""

import numpy as np

from casecast.errors import LimitError
from casecast.eventlog.log import EventLog
from casecast.support.arrays import Ints

MAX_ACTIVITIES = 5_000


def check_activities(log: EventLog) -> None:
    """Refuse a log whose matrices would be too large."""
    if len(log.activities) > MAX_ACTIVITIES:
        raise LimitError(
            f"The log has {len(log.activities):,} activities and discovery takes at most "
            f"{MAX_ACTIVITIES:,}; check that the activity column holds names and not ids."
        )


def directly_follows(log: EventLog) -> Ints:
    """Cell (a, b) counts b directly after a. An empty case leads from start to end.

    >>> directly_follows(EventLog.from_traces(["ab", "a"])).tolist()
    [[0, 1, 0, 1], [0, 0, 0, 1], [2, 0, 0, 0], [0, 0, 0, 0]]
    """
    check_activities(log)
    variants, size = log.variants, len(log.activities) + 2
    cells, cases = follow_cells(variants.codes, variants.offsets, variants.counts, size - 2)
    return np.bincount(cells, cases, size * size).astype(np.int64).reshape(size, size)


def round_trips(log: EventLog) -> Ints:
    """Cell (a, b) counts the pattern a, b, a for two different activities."""
    check_activities(log)
    (codes, offsets), size = wrapped_variants(log), len(log.activities) + 2
    first = np.flatnonzero((codes[:-2] == codes[2:]) & (codes[:-2] != codes[1:-1]))
    first = first[codes[first] < size - 2]  # not the borders around an empty case
    counts = log.variants.counts[np.searchsorted(offsets, first) - 1]
    cells = np.bincount(codes[first] * size + codes[first + 1], counts, size * size)
    return cells.astype(np.int64).reshape(size, size)


def wrapped_variants(log: EventLog) -> tuple[Ints, Ints]:
    """The variants' codes and offsets, with the start and the end node around each."""
    return wrapped(log.variants.codes, log.variants.offsets, len(log.activities))


def wrapped(codes: Ints, offsets: Ints, activities: int) -> tuple[Ints, Ints]:
    offsets = offsets + 2 * np.arange(len(offsets))
    nodes = np.full(offsets[-1], -1, np.int32)
    nodes[offsets[:-1]] = activities
    nodes[offsets[1:] - 1] = activities + 1
    nodes[nodes < 0] = codes
    return nodes, offsets


def follow_cells(codes: Ints, offsets: Ints, counts: Ints, activities: int) -> tuple[Ints, Ints]:
    """For each step of these counted traces, its cell in the flat matrix and its count."""
    size, lengths = activities + 2, offsets[1:] - offsets[:-1]
    previous = np.empty(len(codes) + 1, np.int64)
    previous[1:] = codes
    last = np.where(lengths > 0, previous[offsets[1:]], activities)
    previous[offsets] = activities
    cells = np.concatenate((previous[:-1] * size + codes, last * size + size - 1))
    return cells, np.concatenate((counts.repeat(lengths), counts))
