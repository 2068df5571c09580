"""Growing one boosted tree from histograms of gradients and hessians."""

from typing import NamedTuple

import numpy as np

from casecast.features.bins import BINS, Bytes
from casecast.features.trees import Indices, Trees, side_of
from casecast.support.arrays import Bools, Floats, Ints, offsets_of
from casecast.support.jit import inlined, kernel, wide

# A gradient and its hessian are packed into one integer, so sums are exact and take one addition.
SCALE = 2**12
_LOW = 2**32 - 1


class TreeSettings(NamedTuple):
    leaves: int
    learning_rate: float
    l2: float  # added to every node's hessian
    min_hessian: float  # in a leaf
    smoothing: float  # added to a category's hessian when categories are put in order


@inlined
def pack(gradient: float, hessian: float) -> int:
    return (round(gradient * SCALE) << 32) + round(hessian * SCALE)


@inlined
def _score(total: int, l2: float) -> float:
    gradient = float(total >> 32)
    return gradient * gradient / ((total & _LOW) + l2 * SCALE)


def grow(
    binned: Bytes,
    pairs: Indices,
    packed: Ints,
    features: Indices,
    sizes: Ints,
    categorical: Bools,
    settings: TreeSettings,
) -> Trees:
    """One tree on these pairs and features, always splitting the leaf that gains the most.

    `packed` has a gradient and hessian for each of `pairs`.
    """
    capacity = 2 * settings.leaves - 1
    feature, children = np.zeros(capacity, np.uint16), np.zeros((capacity, 2), np.uint16)
    goes_right = np.zeros((capacity, BINS // 8), np.uint8)
    # The sample's own bins fit in the cache, and the whole table does not.
    sample = np.empty((len(pairs), len(features)), np.uint8)
    _gather(binned, pairs, features, sample)
    rows = np.tile(np.arange(len(pairs), dtype=np.uint32), (2, 1))
    offsets = offsets_of(sizes[features]).astype(np.uint64)
    spans = np.zeros((4, capacity), np.int64)  # per node: first and last row, sums, histogram
    spans[1, 0], spans[2, 0] = len(pairs), packed.sum()
    nodes = _split_leaves(
        (sample, packed, rows),
        (offsets, categorical[features], np.zeros((settings.leaves, offsets[-1]), np.int64)),
        (feature, children, goes_right, spans, np.zeros(capacity)),
        (np.empty(BINS, np.int64), np.empty(BINS)),
        settings,
    )
    total, is_inner = spans[2, :nodes], children[:nodes, :1] > 0
    values = -settings.learning_rate * (total >> 32) / ((total & _LOW) + settings.l2 * SCALE)
    return Trees(
        np.zeros(1, np.int64),
        features[feature[:nodes]].astype(np.uint16) * is_inner[:, 0],
        children[:nodes],
        goes_right[:nodes] * is_inner,
        values.astype(np.float32),
    )


@kernel
def _gather(binned: Bytes, pairs: Indices, features: Indices, sample: Bytes) -> None:
    for row in range(len(pairs)):
        source, target = binned[pairs[row]], sample[row]
        for place in range(len(features)):
            target[place] = source[features[place]]


@kernel
def _split_leaves(
    examples: tuple[Bytes, Ints, Indices],
    bins: tuple[Indices, Bools, Ints],
    tree: tuple[Indices, Indices, Bytes, Ints, Floats],
    scratch: tuple[Ints, Floats],
    settings: TreeSettings,
) -> int:
    """Fill in the tree, and give its number of nodes. A node owns a span of `rows`."""
    (sample, packed, both), (offsets, categorical, histograms) = examples, bins
    (feature, children, goes_right, spans, gain), (order, ratios) = tree, scratch
    rows, spare, low, high, total, slot = both[0], both[1], spans[0], spans[1], spans[2], spans[3]
    nodes, fresh, small = 1, 0, 0
    while nodes < len(gain):
        # Count the smaller child; the larger one's sums are what is left of the parent's.
        new = histograms[slot[small]]
        for at in range(low[small], high[small]):
            row, gradient = sample[rows[at]], packed[rows[at]]
            for place in range(len(row)):
                new[offsets[place] + row[place]] += gradient
        if small:
            old = histograms[slot[2 * fresh + 1 - small]]
            for place in range(len(old)):
                old[place] -= new[place]
        for node in range(fresh, nodes):
            for place in range(len(categorical)):
                sums = histograms[slot[node]][offsets[place] : offsets[place + 1]]
                count = _in_order(sums, categorical[place], settings, order, ratios)
                found, cut, unlisted_right = _best_cut(sums, order, count, total[node], settings)
                if found > gain[node]:
                    gain[node], feature[node] = found, place
                    _mark(goes_right[node], order, cut, count, unlisted_right)
        best = 0
        for node in range(nodes):
            best = node if gain[node] > gain[best] else best
        if gain[best] <= 0:
            break
        gain[best], children[best, 0], children[best, 1] = 0, nodes, nodes + 1

        middle, moved, right_total = low[best], 0, 0
        for at in range(low[best], high[best]):
            rows[middle] = spare[moved] = pair = rows[at]
            right = wide(side_of(goes_right, best, sample[pair, feature[best]]))
            middle, moved = middle + 1 - right, moved + right
            right_total += right * packed[pair]
        for at in range(moved):
            rows[middle + at] = spare[at]
        low[nodes], high[nodes], total[nodes] = low[best], middle, total[best] - right_total
        low[nodes + 1], high[nodes + 1], total[nodes + 1] = middle, high[best], right_total
        small = nodes + (moved < middle - low[best])
        slot[small], slot[2 * nodes + 1 - small] = nodes // 2 + 1, slot[best]
        fresh, nodes = nodes, nodes + 2
    return nodes


@inlined
def _in_order(
    sums: Ints, is_category: bool, settings: TreeSettings, order: Ints, ratios: Floats
) -> int:
    """List the known bins to cut between: numbers as they come, categories by their gradients."""
    count = 0
    for value in range(1, len(sums)):
        if not is_category:
            order[count] = value
            count += 1
        elif sums[value] & _LOW >= SCALE // 2:
            ratio = (sums[value] >> 32) / ((sums[value] & _LOW) + settings.smoothing * SCALE)
            place = count
            while place and ratios[place - 1] > ratio:
                order[place], ratios[place] = order[place - 1], ratios[place - 1]
                place -= 1
            order[place], ratios[place] = value, ratio
            count += 1
    return count


@inlined
def _best_cut(
    sums: Ints, order: Ints, count: int, total: int, settings: TreeSettings
) -> tuple[float, int, bool]:
    """The gain, how many listed bins go left, and whether the bins not listed go right."""
    unlisted = total
    for place in range(count):
        unlisted -= sums[order[place]]
    whole, least = _score(total, settings.l2), settings.min_hessian * SCALE
    best, cut, unlisted_right = whole, 0, False
    for side in range(2 if unlisted else 1):
        below = 0 if side else unlisted
        for place in range(count):
            if sums[order[place]]:
                below += sums[order[place]]
                if below & _LOW >= least and (total - below) & _LOW >= least:
                    score = _score(below, settings.l2) + _score(total - below, settings.l2)
                    if score > best:
                        best, cut = score, place + 1
                        # With nothing to learn from, unknown values follow the majority.
                        more_right = 2 * (below & _LOW) < total & _LOW
                        unlisted_right = side == 1 if unlisted else more_right
    return best - whole, cut, unlisted_right


@inlined
def _mark(bits: Bytes, order: Ints, cut: int, count: int, unlisted_right: bool) -> None:
    """Set the bit of each bin that goes right."""
    for byte in range(len(bits)):
        bits[byte] = 255 * unlisted_right
    for place in range(0 if unlisted_right else cut, cut if unlisted_right else count):
        bits[order[place] >> 3] ^= 1 << (order[place] & 7)
