"""A network with one hidden layer over the trees' features. It errs differently from them.

Each bin of a feature adds a vector to the hidden layer; a number's bins interpolate between a
few knots. A pair's score is the rectified sum times a common vector plus its candidate's own.
"""

from operator import index
from typing import NamedTuple, Self

import numpy as np

from casecast.features.bins import BINS, Binner, Bytes
from casecast.predictors.adam import Adam
from casecast.predictors.boosted.encoder import CORE_FEATURES, PAIR_FEATURES, Examples
from casecast.predictors.boosted.pairs import MAX_CANDIDATES
from casecast.support.arrays import Bools, Float32Array, Floats, Ints, offsets_of
from casecast.support.hashing import uniform
from casecast.support.jit import helper, inlined, kernel
from casecast.support.state import State, saved_array

UNITS = 64
PRIOR_WEIGHT = 0.6  # the fraction of the prior's logarithm that a score starts from
LEARNING_RATE, WEIGHT_DECAY, EPSILON = 0.006, 0.1, 0.1
AVERAGING = 8  # step n moves the average of the weights by 8 / (8 + n) of the way
MIN_ERROR = 0.002  # a pair that errs by less is not propagated back
FEATURE_DROPOUT, UNIT_DROPOUT = 0.2, 0.1
MAX_EPOCHS, PATIENCE = 16, 3
MIN_GAIN = 1e-6  # a smaller fraction of the error may be rounding
MAX_PAIRS = 2_500_000  # seen over all epochs
KNOTS = 8  # vectors per numeric feature

Matrix = Float32Array
Vector = Float32Array


class Layout(NamedTuple):
    """Per feature and bin: its vector's row among the weights, and the next row's fraction."""

    row: Ints
    fraction: Float32Array
    varies: Bools  # per feature
    output: int  # the row of the common output vector; those of the candidates follow

    @classmethod
    def of(cls, binner: Binner) -> Self:
        row = np.zeros((len(binner.sizes), BINS), np.int32)
        fraction = np.zeros(row.shape, np.float32)
        widths = np.where(binner.categorical, binner.sizes, np.minimum(binner.sizes, KNOTS + 1))
        firsts = offsets_of(widths)
        for feature, (size, width) in enumerate(zip(binner.sizes, widths, strict=True)):
            places = np.append(0, np.linspace(1, width - 1, size - 1))
            fraction[feature, :size], whole = np.modf(places)
            row[feature, :size] = firsts[feature] + whole
        return cls(row, fraction, binner.sizes > 1, int(firsts[-1]))

    def to_state(self) -> State:
        return dict(zip(("row", "share", "varies", "output"), self, strict=True))

    @classmethod
    def from_state(cls, state: State, features: int) -> Self:
        output = index(state["output"])
        row = saved_array(state["row"], np.int32, features, BINS, within=range(output))
        fraction = saved_array(state["share"], np.float32, features, BINS, within=range(2))
        return cls(row, fraction, saved_array(state["varies"], np.bool_, features), output)

    def shape(self, binner: Binner) -> tuple[int, int]:
        """Of a network's weights."""
        return self.output + binner.sizes[0] + 1, UNITS


def train(examples: Examples, layout: Layout, held_out: Bools, seed: int) -> tuple[Matrix, Floats]:
    """Gives the weights' moving average after the best epoch, and the held-out pairs' scores."""
    rng = np.random.default_rng(seed)
    weights = rng.normal(0, 0.05, layout.shape(examples.binner)).astype(np.float32)
    weights[layout.output :] *= 0.3
    average = weights.copy()
    adam = Adam(weights, momentum=0, epsilon=EPSILON, weight_decay=WEIGHT_DECAY)
    training, validation = np.flatnonzero(~held_out), np.flatnonzero(held_out)
    batch = int(np.clip(len(training) // 64, 4, 256))
    from_prior = PRIOR_WEIGHT * examples.log_prior
    best, lowest, best_at = (weights, from_prior), np.inf, 0
    for epoch in range(min(MAX_EPOCHS, MAX_PAIRS // (len(from_prior) + 1) + 1)):
        order = rng.permutation(training)
        for first in range(0, len(order), batch):
            rows, key = order[first : first + batch], int(rng.integers(2**62))
            _add_gradient(weights, layout, examples, rows, key, adam.gradient)
            adam.step(LEARNING_RATE)
            rate = np.float32(AVERAGING / (AVERAGING + adam.steps))
            _move_towards(average.ravel(), weights.ravel(), rate)
        scores = from_prior.copy()
        add_scores(average, layout, examples.offsets, examples.binned, validation, scores)
        error = _squared_error(examples, held_out, scores)
        if error < lowest * (1 - MIN_GAIN):
            best, lowest, best_at = (average.copy(), scores), error, epoch
        elif epoch - best_at >= PATIENCE:
            break
    return best


def _squared_error(examples: Examples, rows: Bools, scores: Floats) -> float:
    sizes, odds = np.diff(examples.offsets), np.exp(scores)
    totals = np.add.reduceat(odds, examples.offsets[:-1]) + examples.rest
    errors = odds / np.repeat(totals, sizes) - examples.happened
    return float(np.square(errors[np.repeat(rows, sizes)]).sum())


@inlined
def _gather(
    weights: Matrix, layout: Layout, bins: Bytes, scale: Vector, features: range, sums: Vector
) -> None:
    """Add the vectors of these features."""
    for feature in features:
        if scale[feature]:
            row = layout.row[feature, bins[feature]]
            far = layout.fraction[feature, bins[feature]] * scale[feature]
            own, above, near = weights[row], weights[row + 1], scale[feature] - far
            for unit in range(UNITS):
                sums[unit] += near * own[unit] + far * above[unit]


@inlined
def _scatter(
    gradient: Matrix, layout: Layout, bins: Bytes, scale: Vector, features: range, by: Vector
) -> None:
    for feature in features:
        if scale[feature]:
            row = layout.row[feature, bins[feature]]
            far = layout.fraction[feature, bins[feature]] * scale[feature]
            _add(gradient[row], by, scale[feature] - far)
            if far:
                _add(gradient[row + 1], by, far)


@inlined
def _add(sums: Vector, vector: Vector, factor: np.float32) -> None:
    for unit in range(UNITS):
        sums[unit] += factor * vector[unit]


@helper
def _forward(
    weights: Matrix,
    layout: Layout,
    binned: Bytes,
    scale: Vector,
    mask: Vector,
    hidden: Matrix,
    outputs: Floats,
) -> None:
    """Fill `hidden` and `outputs` for the pairs of one row. The last of `hidden` is scratch."""
    base = hidden[-1]
    for unit in range(UNITS):
        base[unit] = 0
    _gather(weights, layout, binned[0], scale, range(PAIR_FEATURES, len(scale)), base)
    for pair in range(len(binned)):
        units = hidden[pair]
        for unit in range(UNITS):
            units[unit] = base[unit]
        _gather(weights, layout, binned[pair], scale, range(PAIR_FEATURES), units)
        common, own = weights[layout.output], weights[layout.output + binned[pair, 0]]
        for unit in range(UNITS):
            units[unit] = max(units[unit], np.float32(0)) * mask[unit]
        output = np.float32(0)
        for unit in range(UNITS):
            output += units[unit] * (common[unit] + own[unit])
        outputs[pair] = output


@kernel
def add_scores(
    weights: Matrix, layout: Layout, offsets: Ints, binned: Bytes, rows: Ints, scores: Floats
) -> None:
    """Add one network's output to the scores of these rows' pairs."""
    scale, mask = layout.varies.astype(np.float32), np.ones(UNITS, np.float32)
    hidden, outputs = np.empty((MAX_CANDIDATES + 1, UNITS), np.float32), np.empty(MAX_CANDIDATES)
    for row in rows:
        first, last = offsets[row], offsets[row + 1]
        if first < last:
            _forward(weights, layout, binned[first:last], scale, mask, hidden, outputs)
            for pair in range(first, last):
                scores[pair] += outputs[pair - first]


@kernel
def _add_gradient(
    weights: Matrix, layout: Layout, examples: Examples, rows: Ints, key: int, gradient: Matrix
) -> None:
    """Add the gradient of these rows' cross-entropy."""
    offsets, binned, log_prior = examples.offsets, examples.binned, examples.log_prior
    scale, mask = np.empty(len(layout.varies), np.float32), np.empty(UNITS, np.float32)
    hidden, odds = np.empty((MAX_CANDIDATES + 1, UNITS), np.float32), np.empty(MAX_CANDIDATES)
    back, row_back = np.empty(UNITS, np.float32), np.empty(UNITS, np.float32)
    for row in rows:
        first, last = offsets[row], offsets[row + 1]
        for feature in range(len(scale)):
            kept = uniform(key + row, feature) >= FEATURE_DROPOUT
            scale[feature] = layout.varies[feature] * kept / (1 - FEATURE_DROPOUT)
        for feature in range(CORE_FEATURES):
            scale[feature] = 1
        for unit in range(UNITS):
            mask[unit] = (uniform(key - row - 1, unit) >= UNIT_DROPOUT) / (1 - UNIT_DROPOUT)
            row_back[unit] = 0
        _forward(weights, layout, binned[first:last], scale, mask, hidden, odds)
        total = examples.rest[row]
        for pair in range(first, last):
            odds[pair - first] = np.exp(PRIOR_WEIGHT * log_prior[pair] + odds[pair - first])
            total += odds[pair - first]
        for pair in range(first, last):
            error = np.float32(odds[pair - first] / total - examples.happened[pair])
            if abs(error) < MIN_ERROR:
                continue
            units, candidate = hidden[pair - first], layout.output + binned[pair, 0]
            common, own = weights[layout.output], weights[candidate]
            for unit in range(UNITS):
                slope = mask[unit] * np.float32(units[unit] > 0)
                back[unit] = error * (common[unit] + own[unit]) * slope
            _add(row_back, back, np.float32(1))
            _add(gradient[layout.output], units, error)
            _add(gradient[candidate], units, error)
            _scatter(gradient, layout, binned[pair], scale, range(PAIR_FEATURES), back)
        _scatter(gradient, layout, binned[first], scale, range(PAIR_FEATURES, len(scale)), row_back)


@kernel
def _move_towards(average: Vector, weights: Vector, rate: np.float32) -> None:
    for place in range(len(weights)):
        average[place] += rate * (weights[place] - average[place])
