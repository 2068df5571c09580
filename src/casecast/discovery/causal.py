"""Heuristics Miner's dependency graph. Matrices are laid out as in `eventlog.dfg`."""

import numpy as np

from casecast.discovery.graphs import connect
from casecast.discovery.parameters import ROUNDING
from casecast.support.arrays import Bools, Floats, Ints


def dependencies(follows: Ints) -> Floats:
    """From -1 to 1, how surely one activity causes another; -inf where it never precedes it."""
    measure = (follows - follows.T) / (follows + follows.T + 1)
    measure[follows == 0] = -np.inf
    np.fill_diagonal(measure, -np.inf)
    return measure


def dependency_graph(
    follows: Ints,
    short_loops: Ints,
    *,
    dependency: float = 0.9,
    self_loop: float = 0.9,
    short_loop: float = 0.9,
    relative_to_best: float = 0.05,
    min_count: int = 1,
    all_connected: bool = True,
) -> Bools:
    """The accepted edges. The parameters are those of `discover_heuristics`."""
    measure, frequent = dependencies(follows), follows >= min_count
    repeats = follows.diagonal()
    loops = frequent.diagonal() & (repeats / (repeats + 1) >= self_loop)
    both_ways, explained = short_loops + short_loops.T, loops[:, None] & (short_loops > 0)
    partners = (both_ways / (both_ways + 1) >= short_loop) & (both_ways >= min_count)
    partners &= ~(explained | explained.T)
    edges = partners | np.diag(loops)

    best = measure.max(axis=1, keepdims=True)
    near_best = measure >= best - relative_to_best - ROUNDING
    edges |= frequent & (measure >= dependency) & near_best
    if all_connected:
        _link_best(edges.T, measure.T, partners, floor=-np.inf)
        _link_best(edges, measure, partners, floor=0)
        connect(edges, follows, measure)
    return edges


def _link_best(edges: Bools, measure: Floats, partners: Bools, *, floor: float) -> None:
    """Give each row its best edge, unless its partner in a short loop has a better one."""
    best = measure.max(axis=1)
    outdone = (partners & (best > best[:, None])).any(axis=1)
    rows = np.flatnonzero((best > floor) & ~outdone)
    edges[rows, measure.argmax(axis=1)[rows]] = True
