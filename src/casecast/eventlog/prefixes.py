"""Choosing a log's prefixes: all, the whole cases, the distinct ones, or a batch at a time."""

from collections.abc import Iterator

import numpy as np

from casecast.eventlog.log import EventLog, Prefixes
from casecast.support.arrays import Ints, ranges


def distinct_rows(log: EventLog, rows: Prefixes) -> tuple[Prefixes, Ints]:
    """Rows that stand for all of `rows`, and each row's index among them.

    Equal prefixes are merged only when there are more rows than cases: with fewer, building the
    prefix tree costs more than it saves.
    """
    every = np.arange(len(rows.case))
    if len(every) <= len(log):
        return rows, every
    nodes = log.nodes(rows)
    example = np.full(len(log.prefix_tree), -1)
    example[nodes] = every
    asked = example >= 0
    kept = example[asked]
    return rows.take(kept), (np.cumsum(asked) - 1)[nodes]


def whole_cases(log: EventLog) -> Prefixes:
    return Prefixes(np.arange(len(log)), log.lengths)


def every_prefix(log: EventLog) -> Prefixes:
    return Prefixes(np.repeat(np.arange(len(log)), log.lengths + 1), ranges(0, log.lengths + 1))


def in_batches(rows: Prefixes, size: int) -> Iterator[Prefixes]:
    """At least one."""
    for start in range(0, max(len(rows.case), 1), size):
        yield rows.take(slice(start, start + size))


def last_codes(log: EventLog, rows: Prefixes) -> Ints:
    """Each prefix's last activity, or -1 if it is empty."""
    seen = rows.position > 0
    codes = np.full(len(seen), -1, np.int32)
    codes[seen] = log.codes[log.offsets[rows.case[seen]] + rows.position[seen] - 1]
    return codes
