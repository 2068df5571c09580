"""The best question to ask about some prefixes, by the squared error that it saves."""

import numpy as np

from casecast.features.bins import Binner, Bytes
from casecast.features.prefix_features import CALENDAR, COUNT, DAY, SECONDS
from casecast.predictors.automaton.rules import AT_MOST, Test
from casecast.support.arrays import Bools, Float32Array, Ints
from casecast.support.jit import helper, kernel

LEAST_EVENTS = 5  # on either side of a test
MAX_VALUES = 5  # of a category, in one test

# The more ways a feature can be cut, the more it gains by luck, so each is penalised.
_PENALTY_PER_BIT = 0.3  # of its number of bins
_PENALTY_PER_CHOICE = 1.0  # for a threshold above the lowest value, and for each further category
_ROUNDING_LOSS, _ROUNDING_FRACTION = 0.75, 0.002  # of the gain, to be given up for a rounder number
_NEIGHBOURS = 12  # thresholds tried on either side, per step size
_TIME_STEPS = (100 * DAY, 10 * DAY, DAY, 6 * 3_600, 3_600, 600, 60, 10, 1, 0.1, 0.01, 0.001)


@kernel
def best_cut(
    binner: Binner, binned: Bytes, usable: Ints, rows: Ints, outcome: Ints, total: Ints, yes: Bools
) -> tuple[float, int]:
    """The gain and the feature of the best cut, whose bins on one side are marked in `yes`.

    Those are the unknown values, or some categories, or the lowest numbers with or without unknown.
    """
    first = np.zeros(len(usable) + 1, np.int64)
    for n in range(len(usable)):
        first[n + 1] = first[n] + binner.sizes[usable[n]]
    histogram = np.zeros((first[-1] + 1, len(total)), np.int64)
    for row in rows:
        for n in range(len(usable)):
            histogram[first[n] + binned[row, usable[n]], outcome[row]] += 1
    best, chosen, side, taken = 0.0, 0, histogram[-1], np.zeros(len(yes), np.int64)
    for n in range(len(usable)):
        bins, bits = histogram[first[n] : first[n + 1]], 0
        while len(bins) >> bits + 1:
            bits += 1
        for start in range(2):
            # Bins join the side one by one: in their order, or for a category the best first.
            greedy = start and binner.categorical[usable[n]]
            steps = 1 if binner.categorical[usable[n]] else len(bins) - 1
            for value in range(len(taken)):
                taken[value] = 0
            for column in range(len(side)):
                side[column] = 0
            for step in range(start, MAX_VALUES + 1 if greedy else steps):
                value = _best_category(bins, taken, side, total) if greedy else step
                if greedy and not value:
                    break
                choices = step - 1 if greedy else int(step > 1)
                gain = _gain(side, bins[value], total)
                gain -= _PENALTY_PER_BIT * bits + _PENALTY_PER_CHOICE * choices
                taken[value] = 1
                for column in range(len(side)):
                    side[column] += bins[value, column]
                if gain > best:
                    best, chosen = gain, usable[n]
                    for value in range(len(yes)):
                        yes[value] = taken[value] > 0
    return best, chosen


@helper
def _best_category(bins: Ints, taken: Ints, side: Ints, total: Ints) -> int:
    """0 if none gains. The last bin holds the values that have no code of their own."""
    best, most = 0, 0.0
    for value in range(1, len(bins) - 1):
        gain = 0.0 if taken[value] else _gain(side, bins[value], total)
        if gain > most:
            best, most = value, gain
    return best


@helper
def _gain(side: Ints, more: Ints, total: Ints) -> float:
    """The squared error saved by telling these two together from the rest."""
    inside = everything = 0
    for column in range(len(total)):
        inside, everything = inside + side[column] + more[column], everything + total[column]
    if min(inside, everything - inside) < LEAST_EVENTS:
        return 0.0
    squares = 0.0
    for column in range(len(total)):
        gap = float((side[column] + more[column]) * everything - total[column] * inside)
        squares += gap * gap
    return squares / (float(inside * (everything - inside)) * everything)


def round_threshold(
    test: Test, edge: float, values: Float32Array, outcome: Ints, outcomes: int
) -> Test:
    """The test with the roundest threshold near a bin's edge that cuts about as well as any."""
    steps = np.array(_step_sizes(test, edge, values))[:, None]
    multiples = np.floor(edge / steps) + np.arange(1 - _NEIGHBOURS, _NEIGHBOURS + 1)
    thresholds = np.array([float(f"{each:.12g}") for each in (multiples * steps).flat]) + 0.0
    order = np.argsort(values, kind="stable")  # unknown values come last
    before = np.cumsum(np.eye(outcomes, dtype=np.int64)[outcome[order]], axis=0)
    before = np.vstack((np.zeros(outcomes, np.int64), before))
    sides = before[values[order].searchsorted(thresholds.astype(np.float32), "right")]
    if test.kind != AT_MOST:
        sides = before[np.count_nonzero(~np.isnan(values))] - sides
    inside, everything = sides.sum(axis=1), len(values)
    gaps = (sides * everything - before[-1] * inside[:, None]).astype(np.float64)
    gains = np.cumsum(gaps**2, axis=1)[:, -1] / np.maximum(inside * (everything - inside), 1)
    gains = gains.reshape(multiples.shape) / everything
    enough = gains.max() - min(_ROUNDING_LOSS + _ROUNDING_FRACTION * gains.max(), gains.max() / 2)
    size = np.argmax(gains.max(axis=1) >= enough)
    thresholds = thresholds.reshape(multiples.shape)[size, gains[size] == gains[size].max()]
    middle = thresholds[(len(thresholds) - 1) // 2]
    # Counts are whole, and a wait of 0 means the same time, so there the lowest says it best.
    exact = test.feature.unit == COUNT or (test.feature.unit == SECONDS and not thresholds[0])
    return test._replace(threshold=float(thresholds[0] if exact else middle))


def _step_sizes(test: Test, edge: float, values: Float32Array) -> tuple[float, ...]:
    unit = test.feature.unit
    if unit == SECONDS:
        return _TIME_STEPS
    if unit == CALENDAR and test.feature.name.startswith("hour"):
        return (1, 0.25)
    if unit in (CALENDAR, COUNT):
        return (1,)
    power = int(f"{max(abs(edge), float(np.nanmedian(np.abs(values)))):e}".split("e")[1])
    return tuple(float(f"{digit}e{power - less}") for less in range(7) for digit in (5, 1))
