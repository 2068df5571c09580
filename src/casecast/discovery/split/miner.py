"""Prune the directly-follows graph, filter it, then add splits and joins."""

import numpy as np

from casecast.discovery.cases import finished_cases
from casecast.discovery.graphs import bit_rows
from casecast.discovery.parameters import check_fractions
from casecast.discovery.split.diagram import Diagram
from casecast.discovery.split.gateways import add_joins, add_splits
from casecast.discovery.split.or_joins import replace_or_joins
from casecast.discovery.split.pruning import filter_edges, prune, weighted_successors
from casecast.eventlog.dfg import directly_follows, round_trips
from casecast.formats.logs import LogLike
from casecast.models.bpmn import Bpmn


def discover_split(
    log: LogLike, *, epsilon: float = 0.1, eta: float = 0.4, parallel_self_loops: bool = False
) -> Bpmn:
    """Mine a BPMN diagram with XOR and AND gateways. It is sound if it has no cycle.

    Args:
        epsilon: Two activities are concurrent if the counts of their two orders differ by less
            than this fraction of their sum.
        eta: Keep the edges more frequent than this quantile of the activities' strongest edges.
            0 keeps all.
        parallel_self_loops: Test activities that directly repeat for concurrency too. Otherwise
            they keep their edges in both directions, as in the original.

    >>> from casecast import EventLog
    >>> discover_split(EventLog.from_traces(["abcd", "acbd"]))
    Bpmn(8 nodes, 8 flows)
    """
    check_fractions(epsilon=epsilon, eta=eta)
    log = finished_cases(log)
    follows, short_loops = directly_follows(log), round_trips(log)
    if not len(log):
        follows[-2, -1] = 1
    looping = follows.diagonal() > 0
    np.fill_diagonal(follows, 0)
    short_loops[looping] = short_loops[:, looping] = 0
    follows, concurrent = prune(follows, short_loops, epsilon, looping & (not parallel_self_loops))

    # Commonest first, so that the search for loops takes the main path for the way forward.
    edges = weighted_successors(filter_edges(follows, eta))
    successors = [[target for _, target in sorted(row, reverse=True)] for row in edges]
    diagram = Diagram(len(log.activities))
    add_splits(diagram, successors, bit_rows(concurrent))
    add_joins(diagram)
    replace_or_joins(diagram)
    diagram.tidy()
    return diagram.to_bpmn(log.activities, looping.tolist())
