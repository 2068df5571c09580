"""A place for each causal pair of activities."""

from contextlib import suppress

import numpy as np

from casecast.discovery.cases import finished_cases
from casecast.discovery.causal import dependency_graph
from casecast.discovery.graphs import connect
from casecast.discovery.ilp.encodings import encode
from casecast.discovery.ilp.regions import Regions, without_redundant
from casecast.discovery.parameters import check_fractions
from casecast.errors import LimitError
from casecast.eventlog.dfg import directly_follows, round_trips
from casecast.eventlog.log import EventLog
from casecast.formats.logs import LogLike
from casecast.models.petri import NetBuilder, PetriNet
from casecast.models.tree import TAU
from casecast.support.arrays import Bools, Floats, Ints

_WIDE_ALPHA, _NARROW_ALPHA = 0.5, 0.2


def discover_ilp(
    log: LogLike, *, alpha: float | None = None, dependency: float = 0.9, keep_filtered: bool = True
) -> PetriNet:
    """Mine a workflow net that replays the behaviour its filter keeps. It may deadlock.

    Args:
        alpha: After each prefix, keep the continuations that have at least `1 - alpha` times the
            frequency of the commonest. At 1 the net replays every case. By default 0.5, or 0.2 on
            a log where that passes the miner's limits.
        dependency: Heuristics Miner's threshold, for the causal pairs that get a place.
        keep_filtered: Let the activities that the filter removed happen at any time. Otherwise
            the net lacks them.

    >>> from casecast import EventLog
    >>> discover_ilp(EventLog.from_traces(["abcd", "acbd"]))
    PetriNet(8 places, 6 transitions)
    """
    check_fractions(alpha=0 if alpha is None else alpha, dependency=dependency)
    log = finished_cases(log)
    if not log.activities or not len(log):
        return TAU.to_net()
    causal = dependency_graph(directly_follows(log), round_trips(log), dependency=dependency)
    if alpha is None:
        with suppress(LimitError):
            return _mine(log, causal, _WIDE_ALPHA, keep_filtered)
    return _mine(log, causal, _NARROW_ALPHA if alpha is None else alpha, keep_filtered)


def _mine(log: EventLog, causal: Bools, alpha: float, keep_filtered: bool) -> PetriNet:
    encodings = encode(log, alpha)
    causal = causal[np.ix_(encodings.nodes, encodings.nodes)]
    connect(causal, encodings.follows, encodings.follows)
    regions = Regions(encodings)
    places = np.unique([regions.place(*pair) for pair in np.argwhere(causal)], axis=0)
    return _net(log.activities, encodings.nodes, without_redundant(places[::-1]), keep_filtered)


def _net(names: tuple[str, ...], nodes: Ints, places: Floats, keep_filtered: bool) -> PetriNet:
    net, start, end = NetBuilder(), len(names), len(names) + 1
    source, sink = net.place("source"), net.place("sink")
    numbers = np.array([net.place() for _ in places])
    produces, consumes = np.hsplit(places > 0, 2)
    arcs = {
        node: (numbers[consumes[:, column]].tolist(), numbers[produces[:, column]].tolist())
        for column, node in enumerate(nodes.tolist())
    }
    running = [net.place("running")] if keep_filtered and len(nodes) < end + 1 else []
    net.transition(None, [source], arcs[start][1] + running, id="start")
    for node, name in enumerate(names):
        if node in arcs or running:
            net.transition(name, *arcs.get(node, (running, running)))
    net.transition(None, arcs[end][0] + running, [sink], id="end")
    return net.build([source], [sink])
