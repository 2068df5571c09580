"""Sequence encodings: a prefix as its last activity and the counts of those before it."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csgraph, csr_array

from casecast.discovery.parameters import ROUNDING
from casecast.errors import LimitError
from casecast.eventlog.dfg import wrapped_variants
from casecast.eventlog.log import EventLog
from casecast.support.arrays import Floats, Ints, ranges

MAX_ACTIVITIES = 100
MAX_CELLS = 10_000_000


class Encodings(NamedTuple):
    """The retained encodings. Columns are `nodes`, which end with the start and the end."""

    nodes: Ints  # as in `eventlog.dfg`
    before: Floats  # a row of counts per encoding
    last: Ints  # a column per encoding
    frequency: Floats
    follows: Ints  # the directly-follows graph of what is retained


def encode(log: EventLog, alpha: float) -> Encodings:
    """Keep, from the start on, each encoding's children with `1 - alpha` of the top frequency."""
    codes, offsets = wrapped_variants(log)
    lengths, size = np.diff(offsets), len(log.activities) + 2
    trace_start = np.repeat(offsets[:-1], lengths)

    # Sums of random keys, which may wrap around, stand in for the vectors of counts.
    keys = np.random.default_rng(0).integers(-(2**63), 2**63, size=(2, size))
    sums = np.cumsum(keys[0][codes])
    digests = sums - sums[trace_start] + keys[1][codes]
    _, example, encoding = np.unique(digests, return_index=True, return_inverse=True)
    count = len(example)
    weights = np.repeat(log.variants.counts, lengths)
    frequency = np.bincount(encoding, weights)

    steps = np.flatnonzero(codes != size - 1)
    parents, children = encoding[steps], encoding[steps + 1]
    top = np.zeros(count)
    np.maximum.at(top, parents, frequency[children])
    steps = steps[frequency[children] >= (1 - alpha - ROUNDING) * top[parents]]
    links = encoding[steps], encoding[steps + 1]
    graph = csr_array((np.ones(len(steps)), links), shape=(count, count))
    retained = csgraph.breadth_first_order(graph, encoding[0], return_predecessors=False)

    events = example[retained]
    nodes = np.unique(codes[events])
    _check_size(len(nodes) - 2, len(retained), alpha)
    column = np.searchsorted(nodes, np.arange(size))
    steps = steps[np.isin(links[0], retained, kind="table")]
    follows = np.zeros((len(nodes), len(nodes)), np.int64)
    np.add.at(follows, (column[codes[steps]], column[codes[steps + 1]]), weights[steps])

    # Counts are differences of running totals, over just the traces that hold an example.
    traces = np.unique(np.searchsorted(offsets, events, side="right") - 1)
    needed = ranges(offsets[traces], lengths[traces])
    first, last = np.searchsorted(needed, trace_start[events]), np.searchsorted(needed, events)
    needed_codes = codes[needed]
    before = np.empty((len(retained), len(nodes)))
    for index, node in enumerate(nodes):
        positions = np.flatnonzero(needed_codes == node)
        before[:, index] = np.searchsorted(positions, last) - np.searchsorted(positions, first)
    return Encodings(nodes, before, column[codes[events]], frequency[retained], follows)


def _check_size(activities: int, encodings: int, alpha: float) -> None:
    if activities > MAX_ACTIVITIES or activities * encodings > MAX_CELLS:
        remedy = "lower `alpha` or choose another miner" if alpha else "choose another miner"
        raise LimitError(
            f"The ILP Miner's filter keeps {activities:,} activities and {encodings:,} prefixes; "
            f"its limits are {MAX_ACTIVITIES} activities and {MAX_CELLS:,} for the product, "
            f"so {remedy}."
        )
