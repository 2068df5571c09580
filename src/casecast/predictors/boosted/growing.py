"""Growing one boosted tree from histograms of gradients and hessians."""

from typing import NamedTuple

import numpy as np

from casecast.features.bins import BINS, Bytes
from casecast.features.trees import Indices, Trees, side_of
from casecast.support.arrays import Bools, Floats, Ints
from casecast.support.jit import helper, inlined, kernel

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


@kernel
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

    `packed` has a gradient and hessian for each of `pairs`; both are reordered.
    """
    capacity = 2 * settings.leaves - 1
    feature, children = np.zeros(capacity, np.uint16), np.zeros((capacity, 2), np.uint16)
    goes_right = np.zeros((capacity, BINS // 8), np.uint8)
    low, high, total, best, slot = np.zeros((5, capacity), np.int64)
    gain = np.zeros(capacity)
    offsets = np.zeros(len(features) + 1, np.uint64)
    for place in range(len(features)):
        offsets[place + 1] = offsets[place] + sizes[features[place]]
    histograms = np.zeros((settings.leaves, int(offsets[-1])), np.int64)
    order, ratios = np.empty(BINS, np.int64), np.empty(BINS)
    spare_pairs, spare_packed = np.empty_like(pairs), np.empty_like(packed)

    high[0], total[0] = len(pairs), packed.sum()
    _add_histogram(histograms[0], binned, pairs, packed, features, offsets)
    nodes, fresh = 1, 0
    while nodes < capacity:
        for node in range(fresh, nodes):
            for place in range(len(features)):
                sums = histograms[slot[node], offsets[place] : offsets[place + 1]]
                count = _in_order(sums, categorical[features[place]], settings, order, ratios)
                found, cut, unlisted_right = _best_cut(sums, order, count, total[node], settings)
                if found > gain[node]:
                    gain[node], best[node] = found, features[place]
                    _mark(goes_right[node], order, cut, count, unlisted_right)
        node = int(gain.argmax())
        if gain[node] <= 0:
            break
        gain[node], feature[node] = 0, best[node]
        children[node, 0], children[node, 1] = nodes, nodes + 1

        middle, moved, right_total = low[node], 0, 0
        for at in range(low[node], high[node]):
            pair, both = pairs[at], packed[at]
            right = int(side_of(goes_right, node, binned[pair, best[node]]) == 1)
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
        new, old = nodes // 2 + 1, slot[node]
        slot[small], slot[2 * nodes + 1 - small] = new, old
        part = slice(low[small], high[small])
        _add_histogram(histograms[new], binned, pairs[part], packed[part], features, offsets)
        for place in range(histograms.shape[1]):
            histograms[old, place] -= histograms[new, place]
        fresh, nodes = nodes, nodes + 2

    values = np.empty(nodes, np.float32)
    for node in range(nodes):
        hessian = (total[node] & _LOW) + settings.l2 * SCALE
        values[node] = -settings.learning_rate * (total[node] >> 32) / hessian
        if not children[node, 0]:
            goes_right[node] = 0
    roots = np.zeros(1, np.int64)
    return Trees(roots, feature[:nodes], children[:nodes], goes_right[:nodes], values)


@helper
def _add_histogram(
    sums: Ints, binned: Bytes, pairs: Indices, packed: Ints, features: Indices, offsets: Indices
) -> None:
    for at in range(len(pairs)):
        row, both = binned[pairs[at]], packed[at]
        for place in range(len(features)):
            sums[offsets[place] + row[features[place]]] += both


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
