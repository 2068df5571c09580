"""Asking about each distinct prefix once, for predictors that read only control flow."""

import numpy as np

from casecast.arrays import Ints
from casecast.log import EventLog, Rows


def distinct_rows(log: EventLog, rows: Rows) -> tuple[Rows, Ints]:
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
    return Rows(rows.case[kept], rows.position[kept]), (np.cumsum(asked) - 1)[nodes]
