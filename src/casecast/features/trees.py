"""Regression trees on binned features, as plain arrays: growing one, and reading many."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from casecast.features.bins import Bytes
from casecast.support.arrays import Bools, Float32Array, Floats, Ints, offsets_of
from casecast.support.jit import helper, inlined, kernel

Indices = NDArray[np.unsignedinteger[Any]]  # which spare kernels the check for negative ones

# A gradient and its curvature share one integer, so that sums are exact and take one addition.
SCALE = 2**12
_LOW = 2**32 - 1
_BINS = 256
_GROUP = 128


class Trees(NamedTuple):
    """The nodes of any number of trees. A node's children are neighbours."""

    roots: Ints
    feature: Indices
    left: Indices  # counted from the tree's root; 0 at a leaf
    goes_right: Bytes  # nodes × 32: a bit per bin
    value: Float32Array  # inner nodes have one too, for explanations

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if not parts:
            nodes, bits = np.empty(0, np.uint16), np.empty((0, _BINS // 8), np.uint8)
            return cls(np.empty(0, np.int64), nodes, nodes, bits, np.empty(0, np.float32))
        firsts = offsets_of([len(part.value) for part in parts])
        roots = [part.roots + first for part, first in zip(parts, firsts, strict=False)]
        columns = list(zip(*parts, strict=True))[1:]
        return cls(np.concatenate(roots), *map(np.concatenate, columns))


class Growth(NamedTuple):
    leaves: int
    rate: float  # the share of a Newton step that a tree takes
    penalty: float  # added to every node's curvature
    least: float  # curvature in a leaf
    smoothing: float  # added to a category's curvature when categories are put in order


@inlined
def pack(gradient: float, curvature: float) -> int:
    return (round(gradient * SCALE) << 32) + round(curvature * SCALE)


@inlined
def _worth(total: int, penalty: float) -> float:
    gradient = float(total >> 32)
    return gradient * gradient / ((total & _LOW) + penalty * SCALE)


@inlined
def _child(trees: Trees, root: int, node: int, binned: Bytes, pair: int) -> int:
    value = binned[pair, trees.feature[node]]
    return root + trees.left[node] + ((trees.goes_right[node, value >> 3] >> (value & 7)) & 1)


@kernel
def add_scores(trees: Trees, binned: Bytes, scores: Floats) -> None:
    """Add every tree's value to each pair's score."""
    # Pairs go down level by level in small groups: no branch to mispredict, and all in the cache.
    active, nodes = np.empty(_GROUP, np.uint64), np.empty(_GROUP, np.uint64)
    for first in range(0, len(binned), _GROUP):
        for root in trees.roots:
            count = min(_GROUP, len(binned) - first)
            for at in range(count):
                active[at], nodes[at] = first + at, root
            while count:
                kept = np.uint64(0)
                for at in range(count):
                    pair, node = active[at], nodes[at]
                    inner = trees.left[node] > 0
                    scores[pair] += trees.value[node] * (1 - inner)
                    active[kept], nodes[kept] = pair, _child(trees, root, node, binned, pair)
                    kept += np.uint64(inner)
                count = np.int64(kept)  # type: ignore[assignment]


@kernel
def contributions(trees: Trees, binned: Bytes) -> Floats:
    """Pairs × features: how far the splits on each feature moved the score."""
    moved = np.zeros(binned.shape)
    for root in trees.roots:
        for pair in range(len(binned)):
            node = root
            while trees.left[node]:
                child = _child(trees, root, node, binned, pair)
                moved[pair, trees.feature[node]] += trees.value[child] - trees.value[node]
                node = child
    return moved


@kernel
def grow(
    binned: Bytes,
    pairs: Indices,
    packed: Ints,
    features: Indices,
    sizes: Ints,
    categorical: Bools,
    growth: Growth,
) -> Trees:
    """One tree on these pairs and features, always splitting the leaf that gains the most.

    `packed` has a gradient and curvature for each of `pairs`; both are reordered.
    """
    room = 2 * growth.leaves - 1
    feature, left = np.zeros(room, np.uint16), np.zeros(room, np.uint16)
    goes_right = np.zeros((room, _BINS // 8), np.uint8)
    low, high, total = np.zeros(room, np.int64), np.zeros(room, np.int64), np.zeros(room, np.int64)
    gain, best, sheet = np.zeros(room), np.zeros(room, np.int64), np.zeros(room, np.int64)
    offsets = np.zeros(len(features) + 1, np.uint64)
    for place in range(len(features)):
        offsets[place + 1] = offsets[place] + sizes[features[place]]
    sheets = np.zeros((growth.leaves, int(offsets[-1])), np.int64)
    order, ratios = np.empty(_BINS, np.int64), np.empty(_BINS)
    spare_pairs, spare_packed = np.empty_like(pairs), np.empty_like(packed)

    high[0], total[0] = len(pairs), packed.sum()
    _fill(sheets[0], binned, pairs, packed, features, offsets)
    nodes, fresh = 1, 0
    while nodes < room:
        for node in range(fresh, nodes):
            for place in range(len(features)):
                sums = sheets[sheet[node], offsets[place] : offsets[place + 1]]
                count = _in_order(sums, categorical[features[place]], growth, order, ratios)
                found, cut, unknown_right = _best_cut(sums, order, count, total[node], growth)
                if found > gain[node]:
                    gain[node], best[node] = found, features[place]
                    _mark(goes_right[node], order, cut, count, unknown_right)
        node = int(gain.argmax())
        if gain[node] <= 0:
            break
        gain[node], feature[node], left[node] = 0, best[node], nodes

        middle, moved, right_total = low[node], 0, 0
        for at in range(low[node], high[node]):
            pair, both = pairs[at], packed[at]
            value = binned[pair, best[node]]
            right = int((goes_right[node, value >> 3] >> (value & 7)) & 1 == 1)
            pairs[middle], packed[middle] = pair, both
            spare_pairs[moved], spare_packed[moved] = pair, both
            middle, moved = middle + 1 - right, moved + right
            right_total += right * both
        for at in range(moved):
            pairs[middle + at], packed[middle + at] = spare_pairs[at], spare_packed[at]
        low[nodes], high[nodes], total[nodes] = low[node], middle, total[node] - right_total
        low[nodes + 1], high[nodes + 1], total[nodes + 1] = middle, high[node], right_total

        # Count the smaller child; the larger one's sums are what is left of the parent's.
        small = nodes + (moved < middle - low[node])
        new, old = nodes // 2 + 1, sheet[node]
        sheet[small], sheet[2 * nodes + 1 - small] = new, old
        part = slice(low[small], high[small])
        _fill(sheets[new], binned, pairs[part], packed[part], features, offsets)
        for place in range(sheets.shape[1]):
            sheets[old, place] -= sheets[new, place]
        fresh, nodes = nodes, nodes + 2

    values = np.empty(nodes, np.float32)
    for node in range(nodes):
        curvature = (total[node] & _LOW) + growth.penalty * SCALE
        values[node] = -growth.rate * (total[node] >> 32) / curvature
        if not left[node]:
            goes_right[node] = 0
    return Trees(np.zeros(1, np.int64), feature[:nodes], left[:nodes], goes_right[:nodes], values)


@helper
def _fill(
    sums: Ints, binned: Bytes, pairs: Indices, packed: Ints, features: Indices, offsets: Indices
) -> None:
    for at in range(len(pairs)):
        row, both = binned[pairs[at]], packed[at]
        for place in range(len(features)):
            sums[offsets[place] + row[features[place]]] += both


@inlined
def _in_order(sums: Ints, is_category: bool, growth: Growth, order: Ints, ratios: Floats) -> int:
    """List the known bins to cut between: numbers as they come, categories by their gradients."""
    count = 0
    for value in range(1, len(sums)):
        if not is_category:
            order[count] = value
            count += 1
        elif sums[value] & _LOW >= SCALE // 2:
            ratio = (sums[value] >> 32) / ((sums[value] & _LOW) + growth.smoothing * SCALE)
            place = count
            while place and ratios[place - 1] > ratio:
                order[place], ratios[place] = order[place - 1], ratios[place - 1]
                place -= 1
            order[place], ratios[place] = value, ratio
            count += 1
    return count


@inlined
def _best_cut(
    sums: Ints, order: Ints, count: int, total: int, growth: Growth
) -> tuple[float, int, bool]:
    """The gain, how many listed bins go left, and whether the bins not listed go right."""
    unlisted = total
    for place in range(count):
        unlisted -= sums[order[place]]
    whole, least = _worth(total, growth.penalty), growth.least * SCALE
    best, cut, unlisted_right = whole, 0, False
    for side in range(2 if unlisted else 1):
        below = 0 if side else unlisted
        for place in range(count):
            if sums[order[place]]:
                below += sums[order[place]]
                if below & _LOW >= least and (total - below) & _LOW >= least:
                    worth = _worth(below, growth.penalty) + _worth(total - below, growth.penalty)
                    if worth > best:
                        best, cut = worth, place + 1
                        # With nothing to learn from, unknown values follow the majority.
                        unlisted_right = (
                            side == 1 if unlisted else 2 * (below & _LOW) < total & _LOW
                        )
    return best - whole, cut, unlisted_right


@inlined
def _mark(bits: Bytes, order: Ints, cut: int, count: int, unlisted_right: bool) -> None:
    for byte in range(len(bits)):
        bits[byte] = 255 * unlisted_right
    for place in range(0 if unlisted_right else cut, cut if unlisted_right else count):
        bits[order[place] >> 3] ^= 1 << (order[place] & 7)
