"""Flexible Heuristics Miner (Weijters and Ribeiro): a dependency graph, its bindings, its net."""

from collections import Counter, defaultdict

import numpy as np

from casecast.discovery.cases import finished_cases
from casecast.discovery.causal import dependency_graph
from casecast.discovery.graphs import bit_rows, flood, reachability, strong_components
from casecast.discovery.parameters import check_counts, check_fractions
from casecast.errors import LimitError
from casecast.eventlog.dfg import directly_follows, round_trips, wrapped_variants
from casecast.formats.logs import LogLike
from casecast.models.petri import NetBuilder, PetriNet
from casecast.support.arrays import Bools, Ints
from casecast.support.jit import kernel

MAX_BINDING_ARCS = 200_000

# Per node, the sets of neighbours that it was seen to start, or to wait for, together.
_Bindings = list[list[list[int]]]


def discover_heuristics(
    log: LogLike,
    *,
    dependency: float = 0.9,
    self_loop: float = 0.9,
    short_loop: float = 0.9,
    relative_to_best: float = 0.05,
    long_distance: float | None = None,
    min_count: int = 1,
    all_connected: bool = True,
) -> PetriNet:
    """Mine a net from the strongest dependencies between activities. It may be unsound.

    Args:
        dependency: The least dependency measure of an edge.
        self_loop: The least measure of an activity that directly repeats.
        short_loop: The least measure of two activities that alternate.
        relative_to_best: How far an edge's measure may lie below the best of its source.
        long_distance: The least measure of a long-distance dependency; None looks for none.
        min_count: How often an edge must be seen to pass any of these thresholds.
        all_connected: Put every activity on a path from start to end, whatever the thresholds.

    >>> from casecast import EventLog
    >>> discover_heuristics(EventLog.from_traces(["abcd", "acbd"] * 20)).labels
    ('a', 'b', 'c', 'd')
    """
    thresholds = {
        "dependency": dependency,
        "self_loop": self_loop,
        "short_loop": short_loop,
        "relative_to_best": relative_to_best,
    }
    check_fractions(**thresholds, long_distance=0 if long_distance is None else long_distance)
    check_counts(1, min_count=min_count)
    log = finished_cases(log)
    follows = directly_follows(log)
    edges = dependency_graph(
        follows, round_trips(log), **thresholds, min_count=min_count, all_connected=all_connected
    )
    _add_start_end(edges)
    codes, offsets = wrapped_variants(log)
    distant = np.zeros_like(edges)
    if long_distance is not None:
        before = _count_before_first(codes, offsets, log.variants.counts, len(edges))
        totals = follows.sum(axis=1)[:, None]
        measure = 2 * (before - abs(totals - totals.T)) / (totals + totals.T + 1)
        distant = _not_implied(edges, (measure >= long_distance) & (before >= min_count))

    related = _related(edges)
    splits = _bindings(codes, offsets, edges, distant, related)
    joins = _bindings(codes[::-1], len(codes) - offsets[::-1], edges.T, distant.T, related)
    return _net(log.activities, splits, joins)


def _add_start_end(edges: Bools) -> None:
    """Put the start before activities that only cause, and the end after those only caused."""
    others = edges & ~np.eye(len(edges), dtype=np.bool_)
    caused, causing = others[:, :-2].any(axis=0), others[:-2].any(axis=1)
    edges[-2, :-2] |= causing & ~caused
    edges[:-2, -1] |= caused & ~causing


def _not_implied(edges: Bools, candidates: Bools) -> Bools:
    """The candidates a → b where the graph lets a case go from a to the end without b."""
    predecessors, size = bit_rows(edges.T), len(edges)
    distant = np.zeros_like(edges)
    for source, target in np.argwhere((candidates & ~edges)[:-2, :-2]).tolist():
        if source != target and predecessors[target]:
            escaping = flood(predecessors, 1 << size - 1, (1 << size) - 1 ^ 1 << target)
            distant[source, target] = escaping >> source & 1
    return distant


def _related(edges: Bools) -> Bools:
    """Whether a path joins two nodes, in either direction."""
    successors, size = bit_rows(edges), len(edges)
    parts = strong_components(successors, bit_rows(edges.T), (1 << size) - 1)
    reached = reachability(successors, parts)
    rows = b"".join(row.to_bytes(size // 8 + 1, "little") for row in reached)
    packed = np.frombuffer(rows, np.uint8).reshape(size, -1)
    paths = np.unpackbits(packed, axis=1, count=size, bitorder="little").view(np.bool_)
    return paths | paths.T


def _bindings(
    codes: Ints, offsets: Ints, edges: Bools, distant: Bools, related: Bools
) -> _Bindings:
    keys = np.random.default_rng(0).integers(2**62, size=(2, len(edges)))
    records = np.empty(MAX_BINDING_ARCS + len(edges) + 2, np.int64)
    edges, distant, related = map(np.ascontiguousarray, (edges, distant, related))
    used = _collect(np.ascontiguousarray(codes), offsets, edges, distant, related, keys, records)
    if used > MAX_BINDING_ARCS:
        raise LimitError(
            f"The heuristics net would have over {MAX_BINDING_ARCS:,} arcs; "
            "raise `dependency` or choose another miner."
        )
    found: _Bindings = [[] for _ in edges]
    values, position = records[:used].tolist(), 0
    while position < used:
        owner, size = values[position : position + 2]
        found[owner].append(sorted(values[position + 2 : position + 2 + size]))
        position += 2 + size
    return [sorted(bindings) for bindings in found]


@kernel
def _collect(
    codes: Ints, offsets: Ints, edges: Bools, distant: Bools, related: Bools, keys: Ints, out: Ints
) -> int:
    """Write each distinct binding as its owner, its size and its members; give the room used."""
    seen, used = {-1}, 0  # a set of members is known by the XOR of their random keys
    for trace in range(len(offsets) - 1):
        for event in range(offsets[trace], offsets[trace + 1]):
            owner, size, first = codes[event], 0, used + 2
            digest = keys[0, owner]
            for later in range(event + 1, offsets[trace + 1]):
                other = codes[later]
                if other == owner:
                    if size == 0 and edges[owner, owner]:
                        out[first], size, digest = owner, 1, digest ^ keys[1, owner]
                    break
                if edges[owner, other] or distant[owner, other]:
                    for index in range(first, first + size):
                        kept = out[index]
                        direct = edges[owner, other] and edges[owner, kept]
                        if kept == other or (direct and related[kept, other]):
                            break
                    else:
                        out[first + size], size = other, size + 1
                        digest ^= keys[1, other]
            if size and digest not in seen:
                seen.add(digest)
                out[used], out[used + 1], used = owner, size, first + size
                if used + len(edges) + 2 > len(out):
                    return used
    return used


@kernel
def _count_before_first(codes: Ints, offsets: Ints, counts: Ints, size: int) -> Ints:
    """Cell (a, b) counts the events of a that come before their case's first b."""
    before = np.zeros((size, size), np.int64)
    so_far, order = np.zeros(size, np.int64), np.empty(size, np.int64)
    for trace in range(len(counts)):
        distinct = 0
        for activity in codes[offsets[trace] : offsets[trace + 1]]:
            if so_far[activity] == 0:
                for earlier in order[:distinct]:
                    before[earlier, activity] += so_far[earlier] * counts[trace]
                order[distinct] = activity
                distinct += 1
            so_far[activity] += 1
        for earlier in order[:distinct]:
            so_far[earlier] = 0
    return before


def _net(names: tuple[str, ...], splits: _Bindings, joins: _Bindings) -> PetriNet:
    """A place per edge and a silent transition per binding, but none that decides nothing."""
    net, start, end = NetBuilder(), len(names), len(names) + 1
    source, sink = net.place("source"), net.place("sink")
    if not any(splits):
        net.transition(None, [source], [sink])
    places: dict[tuple[int, int], int] = defaultdict(net.place)  # per cause and effect
    inputs = {start: [source]}
    for node, bindings in enumerate(joins):
        if len(bindings) == 1 and node != end:
            inputs[node] = [places[cause, node] for cause in bindings[0]]
        elif bindings:
            inputs[node] = [sink if node == end else net.place()]
            uses = Counter(cause for binding in bindings for cause in binding)
            for binding in bindings:
                if len(binding) == uses[binding[0]] == 1:
                    places[binding[0], node] = inputs[node][0]
                else:
                    net.transition(None, [places[cause, node] for cause in binding], inputs[node])

    for node, bindings in enumerate(splits):
        if node == end or node not in inputs:
            continue
        choices = [[places[node, effect] for effect in binding] for binding in bindings]
        if node == start:
            outputs = [source]
        elif len(choices) == 1:
            net.transition(names[node], inputs[node], choices[0])
            continue
        else:
            outputs = [net.place()]
            net.transition(names[node], inputs[node], outputs)
        for choice in choices:
            net.transition(None, outputs, choice)
    return net.build([source], [sink])
