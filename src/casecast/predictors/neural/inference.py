"""Forecasts in NumPy, one level of the prefix tree at a time: nothing to compile or to pad."""

from itertools import pairwise

import numpy as np

from casecast.eventlog.log import EventLog, Prefixes
from casecast.eventlog.variants import PrefixTree, Variants
from casecast.predictors.neural.network import (
    FIRST_ACTIVITY,
    START,
    UNSEEN,
    Cell,
    Weights,
    embed,
    score,
)
from casecast.support.arrays import Floats, Ints, offsets_of, ranges

BLOCK = 50_000  # events taken at once, which bounds the working memory
# The last bits of a matrix product depend on the CPU and on the batch, and must break no tie.
DECIMALS = 7


def probabilities(cell: Cell, weights: Weights, log: EventLog, rows: Prefixes) -> Floats:
    """A distribution per row. The log's first codes must be the network's activities."""
    known = len(weights["output_bias"]) - 1
    result = np.empty((len(rows.case), known + 1))
    by_case = np.argsort(rows.case, kind="stable")
    cases, firsts, sizes = np.unique(rows.case[by_case], return_index=True, return_counts=True)
    lengths = np.maximum.reduceat(rows.position[by_case], firsts)
    blocks = np.flatnonzero(np.diff(offsets_of(lengths + 1)[:-1] // BLOCK, prepend=-1, append=-1))
    for low, high in pairwise(blocks.tolist()):
        codes = log.codes[ranges(log.offsets[cases[low:high]], lengths[low:high])]
        symbols = np.where(codes < known, codes + FIRST_ACTIVITY, UNSEEN)
        variants = Variants.of(symbols, offsets_of(lengths[low:high]))
        tree = PrefixTree.of(variants)
        asked = by_case[firsts[low] : firsts[high - 1] + sizes[high - 1]]
        variant = np.repeat(variants.of_case, sizes[low:high])
        nodes = tree.paths[variants.offsets[variant] + variant + rows.position[asked]]
        distinct, of_row = np.unique(nodes, return_inverse=True)
        logits = score(weights, _features(cell, weights, tree, distinct)).round(DECIMALS)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        result[asked] = (odds / odds.sum(axis=1, keepdims=True))[of_row]
    return result


def _features(cell: Cell, weights: Weights, tree: PrefixTree, nodes: Ints) -> Floats:
    """The last layer's output at these nodes."""
    order = np.argsort(tree.depth, kind="stable")
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    depth = tree.depth[order]
    bounds = offsets_of(np.bincount(depth))
    # A parent's place within its own level.
    parents = place[tree.parent[order]] - bounds[depth - 1]
    symbols = tree.activity[order]
    parents[0], symbols[0] = 0, START

    features = embed(np, weights, symbols, depth)
    layers = zip(weights["input"], weights["recurrent"], weights["bias"], strict=True)
    for input_weights, recurrent, bias in layers:
        projected = features @ input_weights + bias
        memory: tuple[Floats, ...] = (np.zeros((1, len(recurrent))),) * cell.memories
        for low, high in pairwise(bounds.tolist()):
            if not high - low == len(memory[0]) == 1:  # a lone case needs no shuffling
                memory = tuple(part[parents[low:high]] for part in memory)
            memory = cell.step(np, projected[low:high], memory[0] @ recurrent, memory)
            features[low:high] += memory[0]
    return features[place[nodes]]
