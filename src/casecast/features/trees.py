"""Trees on binned features as plain arrays, for boosting and for the survival forest."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from casecast.features.bins import BINS, Bytes
from casecast.support.arrays import Floats, Ints, offsets_of
from casecast.support.jit import inlined, kernel
from casecast.support.state import State, saved_array, saved_offsets

Indices = NDArray[np.unsignedinteger[Any]]  # which spare kernels the check for negative ones

_GROUP = 128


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


@inlined
def _child(trees: Trees, node: int, binned: Bytes, row: int) -> int:
    side = side_of(trees.goes_right, node, binned[row, trees.feature[node]])
    return trees.children[node, np.uint64(side)]


@inlined
def _descend(trees: Trees, root: int, binned: Bytes, active: Indices, nodes: Indices) -> None:
    """Fill `nodes` with each row's leaf. `active` is scratch."""
    # Rows go down level by level in small groups: no branch to mispredict, and all in the cache.
    count: Any = len(binned)
    for row in range(count):
        active[row], nodes[row] = row, root
    while count:
        kept = np.uint64(0)
        for at in range(count):
            row = active[at]
            child = _child(trees, nodes[row], binned, row)
            active[kept], nodes[row] = row, np.uint64(root) + child if child else nodes[row]
            kept += np.uint64(child > 0)
        count = np.int64(kept)


@kernel
def add_scores(trees: Trees, binned: Bytes, scores: Floats) -> None:
    """Add every tree's value to each row's score."""
    active, nodes = np.empty(_GROUP, np.uint64), np.empty(_GROUP, np.uint64)
    for first in range(0, len(binned), _GROUP):
        group, own = binned[first : first + _GROUP], scores[first : first + _GROUP]
        for root in trees.roots:
            _descend(trees, root, group, active, nodes)
            for row in range(len(group)):
                own[row] += trees.value[nodes[row]]


@kernel
def leaves_of(trees: Trees, roots: Ints, binned: Bytes) -> Ints:
    """Rows × `roots`: each row's leaf, counted from the root."""
    active, nodes = np.empty(_GROUP, np.uint64), np.empty(_GROUP, np.uint64)
    leaves = np.empty((len(binned), len(roots)), np.int64)
    for tree, root in enumerate(roots):
        for first in range(0, len(binned), _GROUP):
            group = binned[first : first + _GROUP]
            _descend(trees, root, group, active, nodes)
            for row in range(len(group)):
                leaves[first + row, tree] = np.int64(nodes[row]) - root
    return leaves


@kernel
def contributions(trees: Trees, binned: Bytes) -> Floats:
    """Rows × features: how far the splits on each feature moved the sum of the trees' values."""
    moved = np.zeros(binned.shape)
    for root in trees.roots:
        for row in range(len(binned)):
            node = root
            while trees.children[node, 0]:
                child = root + _child(trees, node, binned, row)
                moved[row, trees.feature[node]] += trees.value[child] - trees.value[node]
                node = child
    return moved
