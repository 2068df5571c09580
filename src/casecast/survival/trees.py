"""Extremely randomised trees that group prefixes with similar suffixes, and their saved form.

scikit-learn grows them. They are kept as plain arrays, so a saved model needs no scikit-learn.
A file gives each node a threshold, the last bin that goes left, and makes a leaf its own child.
"""

from typing import Any

import numpy as np

from casecast.features.bins import BINS, CODES, NUMBER_BINS, Binner, Bytes
from casecast.features.trees import Trees
from casecast.support.arrays import Bools, Floats, Ints
from casecast.support.state import State, saved_array
from casecast.support.workers import Threads, in_order

LEAF_ROWS = 5
FEATURE_FRACTION = 0.5
_SIDES = ("left", "right")

# Per threshold, the bits of the bins above it.
_ABOVE = np.packbits(~np.tri(BINS, dtype=np.bool_), axis=1, bitorder="little")


def grow_trees(binned: Bytes, targets: Floats, samples: list[Ints], seed: int) -> Trees:
    """A tree per sample of rows. The nodes have no values yet."""
    from sklearn.tree import ExtraTreeRegressor

    def grow(rows: Ints, state: int) -> Trees:
        learner = ExtraTreeRegressor(
            min_samples_leaf=LEAF_ROWS, max_features=FEATURE_FRACTION, random_state=state
        )
        tree = learner.fit(np.asfortranarray(binned[rows], np.float32), targets[rows]).tree_
        parts = tree.feature, tree.threshold, tree.children_left, tree.children_right
        # scikit-learn marks a leaf with negative numbers.
        return _from_thresholds(np.zeros(1, np.int64), *(np.maximum(part, 0) for part in parts))

    states = np.random.SeedSequence(seed).generate_state(len(samples))
    return Trees.joined(in_order(Threads(), grow, list(zip(samples, states, strict=True))))


def _from_thresholds(roots: Ints, feature: Ints, threshold: Any, *children: Ints) -> Trees:
    return Trees(
        roots,
        feature.astype(np.uint16),
        np.column_stack(children).astype(np.uint16),
        _ABOVE.take(threshold.astype(np.uint8), axis=0),
        np.zeros(len(feature), np.float32),
    )


def _links(trees: Trees) -> list[Ints]:
    nodes, root = np.arange(len(trees.value)), trees.roots.repeat(trees.sizes)
    return [np.where(side, root + side, nodes).astype(np.int32) for side in trees.children.T]


def trees_to_state(trees: Trees) -> State:
    above = sum(np.bitwise_count(trees.goes_right.view(np.uint64)).T, np.uint8(0))
    return {
        "roots": trees.roots,
        "feature": trees.feature.astype(np.int16),
        "threshold": BINS - 1 - above,
        **dict(zip(_SIDES, _links(trees), strict=True)),
    }


def trees_from_state(state: State, features: int) -> Trees:
    nodes = np.arange(len(state["feature"]))
    roots = saved_array(state["roots"], np.int64, None, within=range(len(nodes)))
    root = roots.repeat(np.diff(roots, append=len(nodes)))
    sides = (saved_array(state[s], np.int32, None, within=range(len(nodes))) for s in _SIDES)
    children = ((side - root) * (side != nodes) for side in sides)
    feature = saved_array(state["feature"], np.int16, None)
    threshold = saved_array(state["threshold"], np.uint8, None)
    return _from_thresholds(roots, feature, threshold, *children).validated(features)


@np.errstate(over="ignore")  # between the largest number and infinity
def binner_to_state(binner: Binner) -> State:
    """A file holds each bin's least value, and for each category a number that falls in its bin."""
    edges = np.nextafter(binner.edges, np.float32(np.inf))
    edges[binner.categorical] = np.arange(2, NUMBER_BINS + 1)
    return {
        "categorical": binner.categorical,
        "edges": np.insert(edges, 0, -np.inf, axis=1),
        "places": binner.categories[binner.categorical].astype(np.float32),
    }


@np.errstate(over="ignore")  # between the largest number and infinity
def binner_from_state(state: State, categorical: Bools) -> Binner:
    least = saved_array(state["edges"], np.float32, None, None)[:, 1:]
    edges = np.full((len(least), NUMBER_BINS - 1), np.inf, np.float32)
    edges[:, : least.shape[1]] = np.nextafter(least, np.float32(-np.inf))
    sizes = np.full(len(edges), NUMBER_BINS + 1)
    binner = Binner.from_state(state | {"edges": edges, "sizes": sizes}, categorical)
    places = saved_array(state["places"], np.float32, categorical.sum(), CODES)
    binner.categories[categorical] = 1 + (edges[categorical, None] < places[..., None]).sum(axis=2)
    return binner
