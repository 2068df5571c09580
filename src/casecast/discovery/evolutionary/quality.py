"""A candidate's fitness, precision, generalisation and simplicity, from its alignments."""

from statistics import fmean
from typing import NamedTuple

import numpy as np

from casecast.conformance.alignments import (
    Alignments,
    MoveCosts,
    alignments_of,
    make_query,
    run_variants,
)
from casecast.conformance.engine import Engine
from casecast.discovery.evolutionary.editing import parents_of, useless_nodes
from casecast.discovery.evolutionary.replay import KINDS, Replay, TreeArrays, replay
from casecast.discovery.evolutionary.sample import Sample
from casecast.models.tree import Operator, ProcessTree
from casecast.support.arrays import Floats, Ints, offsets_of
from casecast.support.workers import Threads

COSTS = MoveCosts(log=5, model=2)
MAX_STATES = 20_000  # per trace; a candidate that needs more drops out
COMMON_PREFIX = 10  # cases


class Quality(NamedTuple):
    fitness: float
    precision: float
    generalisation: float
    simplicity: float


class Moves(NamedTuple):
    """The moves of all alignments, without the net's own routing."""

    variant: Ints
    leaf: Ints  # an index in `walk()`; -1 in a log move
    activity: Ints  # the event's; -1 in a model move
    cost: Floats  # times the variant's weight


class Evaluation(NamedTuple):
    quality: Quality
    moves: Moves


def evaluate(tree: ProcessTree, sample: Sample) -> Evaluation | None:
    """None if some trace cannot be aligned within `MAX_STATES`."""
    # Candidates are small and many have no blocks. One engine also breaks all their ties alike.
    engine, query = Engine(tree.to_net(), blocks=False), make_query(COSTS, max_states=MAX_STATES)
    job = run_variants(sample.log, engine, query, Threads(1))
    alignments = alignments_of(sample.log, engine, job)
    if alignments.unaligned:
        return None
    parents = parents_of(nodes := list(tree.walk()))
    arrays = _arrays(nodes, parents, sample.code)
    weights, moves = sample.weights, _moves(alignments, arrays, sample.weights)
    worst = COSTS.log * sample.log.lengths + COSTS.model * tree.fold(_shortest_run)

    fired = moves.leaf >= 0
    offsets = offsets_of(np.bincount(moves.variant[fired], minlength=len(weights)))
    replayed = replay(arrays, moves.leaf[fired], moves.cost[fired] > 0, offsets, weights)
    useless = np.array(useless_nodes(nodes, parents))
    executions = np.where(useless, 1, np.maximum(replayed.executions, 1))
    quality = Quality(
        fitness=float(1 - moves.cost.sum() / (weights * worst).sum()),
        precision=_precision(replayed, sample),
        # Unlike a power and NumPy's mean, these round alike on every CPU and in any order.
        generalisation=1 - fmean((1 / np.sqrt(executions)).tolist()),
        simplicity=float(1 - useless.mean()),
    )
    return Evaluation(quality, moves)


def _precision(replayed: Replay, sample: Sample) -> float:
    """The fraction of the options, summed over visits, that some run took at the same point.

    Only a common prefix, in a sample that lacks no variant, shows all that can follow it. Other
    visits are pooled by state; or else a sample would make every choice look needless.

    In a sample that lacks variants, two leaves of one activity are two options with one taken: a
    prefix does not tell them apart, so a forecast would guess. On a small log they are free,
    because the search passes through such trees on its way to the exact one.
    """
    lengths = np.diff(np.flatnonzero(replayed.taken < 0), prepend=-1)
    visits = np.repeat(sample.weights, lengths)
    used = _continuations(np.unique(replayed.state, return_inverse=True)[1], replayed.taken)
    if sample.complete:
        prefix = np.unique(replayed.prefix, return_inverse=True)[1]
        common = np.bincount(prefix, visits)[prefix] >= COMMON_PREFIX
        used[common] = np.minimum(_continuations(prefix, replayed.taken), replayed.options)[common]
    options = replayed.options if sample.complete else replayed.leaves
    return float((visits * used).sum() / (visits * options).sum())


def _continuations(group: Ints, taken: Ints) -> Ints:
    """Per visit, how many different steps the visits of its group took."""
    symbols = taken.max() + 2
    return np.bincount(np.unique(group * symbols + taken + 1) // symbols)[group]


def _moves(alignments: Alignments, tree: TreeArrays, weights: Floats) -> Moves:
    variants, routing = alignments.log.variants, -2
    ids = [transition.id for transition in alignments.net.transitions]
    leaf_of = np.array([int(id[1:]) if id[0] == "n" else routing for id in ids] + [-1])
    leaves = leaf_of[alignments.transitions]
    keep = leaves != routing
    variant = np.repeat(np.arange(len(variants)), np.diff(alignments.offsets))[keep]
    events = alignments.events[keep]
    activity = np.full(len(events), -1)
    activity[events >= 0] = variants.codes
    leaves = leaves[keep]
    cost = np.where(leaves < 0, COSTS.log, COSTS.model * (activity != tree.activity[leaves]))
    return Moves(variant, leaves, activity, cost * weights[variant])


def _shortest_run(tree: ProcessTree, children: list[int]) -> int:
    if tree.operator is None:
        return int(tree.label is not None)
    if tree.operator is Operator.LOOP:
        return children[0]
    return min(children) if tree.operator in (Operator.CHOICE, Operator.OR) else sum(children)


def _arrays(nodes: list[ProcessTree], parents: list[int], code: dict[str, int]) -> TreeArrays:
    ends = list(range(1, len(nodes) + 1))
    for index in range(len(nodes) - 1, 0, -1):
        ends[parents[index]] = max(ends[parents[index]], ends[index])
    return TreeArrays(
        kind=np.array([KINDS.index(part.operator) for part in nodes]),
        activity=np.array([-1 if part.label is None else code[part.label] for part in nodes]),
        parent=np.array(parents),
        end=np.array(ends),
    )
