"""Trees on binned features as plain arrays, for boosting and for the survival forest."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from casecast.features.bins import BINS, Bytes
from casecast.support.arrays import Floats, Ints, offsets_of
from casecast.support.jit import helper, inlined, kernel
from casecast.support.state import State, saved_array, saved_offsets

Indices = NDArray[np.unsignedinteger[Any]]  # which spare kernels the check for negative ones

_GROUP = 2_048  # rows that go down a tree together, and stay in the cache


class Trees(NamedTuple):
    """The nodes of any number of trees. Children come after their parent."""

    roots: Ints
    feature: Indices
    children: Indices  # nodes × (left, right), counted from the tree's root; 0 at a leaf
    goes_right: Bytes  # a bit per node and bin
    value: NDArray[np.floating[Any]]  # inner nodes have one too, for explanations

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if not parts:
            nodes, bits = np.empty((0, 2), np.uint16), np.empty((0, BINS // 8), np.uint8)
            return cls(np.empty(0, np.int64), nodes.ravel(), nodes, bits, np.empty(0, np.float32))
        firsts = offsets_of([len(part.value) for part in parts])
        roots = [part.roots + first for part, first in zip(parts, firsts, strict=False)]
        columns = list(zip(*parts, strict=True))[1:]
        return cls(np.concatenate(roots), *map(np.concatenate, columns))

    @property
    def sizes(self) -> Ints:
        return np.diff(self.roots, append=len(self.value))

    def validated(self, features: int) -> Self:
        """Kernels check no index, so saved trees that could lead one astray are refused."""
        nodes = len(saved_array(self.value, np.float32, None, within=range(-(2**24), 2**24)))
        saved_offsets(np.append(self.roots, nodes), np.int64, len(self.roots), nodes)
        saved_array(self.roots, np.int64, None, within=range(nodes))
        saved_array(self.feature, np.uint16, nodes, within=range(features))
        saved_array(self.goes_right, np.uint8, nodes, BINS // 8)
        left, right = saved_array(self.children, np.uint16, nodes, 2).T
        sizes = self.sizes
        number, size = np.arange(nodes) - self.roots.repeat(sizes), sizes.repeat(sizes)
        inside = (np.minimum(left, right) > number) & (np.maximum(left, right) < size)
        if not (sizes.all() and (inside | (left | right == 0)).all()):
            raise ValueError("a tree is empty, runs in a circle or points outside itself")
        return self

    def to_state(self) -> State:
        """For trees whose right children follow their left ones, as in boosting."""
        state = self._asdict()
        return {"left": state.pop("children")[:, 0].copy(), **state}

    @classmethod
    def from_state(cls, state: State, features: int) -> Self:
        left = saved_array(state["left"], np.uint16, None)
        children = np.column_stack((left, left + (left > 0)))
        trees = cls(state["roots"], state["feature"], children, state["goes_right"], state["value"])
        return trees.validated(features)


@inlined
def side_of(goes_right: Bytes, node: int, value: int) -> int:
    """0 if the node sends this bin left, and 1 if right."""
    return (goes_right[node, value >> 3] >> (value & 7)) & 1


@helper
def _descend(trees: Trees, root: int, binned: Bytes, scratch: Indices) -> None:
    """Fill the first row of `scratch` with each row's leaf, counted from the root."""
    # A node sorts all its rows at once, so there is no branch to mispredict.
    leaves, rows, spare, waiting, ends = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    for row in range(len(binned)):
        rows[row] = row
    low, count = np.uint64(0), 1
    waiting[0], ends[0] = 0, len(binned)
    while count:
        count -= 1
        node, high = root + waiting[count], np.uint64(ends[count])
        if not trees.children[node, 0]:
            for at in range(low, high):
                leaves[rows[at]] = waiting[count]
            low = high
            continue
        feature, middle, moved = trees.feature[node], low, np.uint64(0)
        for at in range(low, high):
            rows[middle] = spare[moved] = own = rows[at]
            right = np.uint64(side_of(trees.goes_right, node, binned[own, feature]))
            middle, moved = middle + np.uint64(1) - right, moved + right
        for at in range(moved):
            rows[middle + at] = spare[at]
        waiting[count] = trees.children[node, 1]
        count += 1 if moved else 0
        waiting[count], ends[count] = trees.children[node, 0], middle
        count += 1 if middle > low else 0


def _scratch(rows: int) -> Indices:
    return np.empty((5, min(rows, _GROUP) + 1), np.uint16)


def add_scores(trees: Trees, binned: Bytes, scores: Floats) -> None:
    """Add every tree's value to each row's score."""
    _add_scores(trees, binned, scores, _scratch(len(binned)))


@kernel
def _add_scores(trees: Trees, binned: Bytes, scores: Floats, scratch: Indices) -> None:
    for first in range(0, len(binned), _GROUP):
        group, own = binned[first : first + _GROUP], scores[first : first + _GROUP]
        for root in trees.roots:
            _descend(trees, root, group, scratch)
            for row in range(len(group)):
                own[row] += trees.value[root + scratch[0, row]]


def leaves_of(trees: Trees, roots: Ints, binned: Bytes) -> Ints:
    """Rows × `roots`: each row's leaf, counted from the root."""
    leaves = np.empty((len(binned), len(roots)), np.int64)
    _fill_leaves(trees._replace(roots=roots), binned, leaves, _scratch(len(binned)))
    return leaves


@kernel
def _fill_leaves(trees: Trees, binned: Bytes, leaves: Ints, scratch: Indices) -> None:
    for first in range(0, len(binned), _GROUP):
        group = binned[first : first + _GROUP]
        for tree in range(len(trees.roots)):
            _descend(trees, trees.roots[tree], group, scratch)
            for row in range(len(group)):
                leaves[first + row, tree] = scratch[0, row]


@kernel
def contributions(trees: Trees, binned: Bytes) -> Floats:
    """Rows × features: how far the splits on each feature moved the sum of the trees' values."""
    moved = np.zeros(binned.shape)
    for root in trees.roots:
        for row in range(len(binned)):
            node = root
            while trees.children[node, 0]:
                side = side_of(trees.goes_right, node, binned[row, trees.feature[node]])
                child = root + trees.children[node, side]
                moved[row, trees.feature[node]] += trees.value[child] - trees.value[node]
                node = child
    return moved
