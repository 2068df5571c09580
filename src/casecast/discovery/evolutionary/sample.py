"""The weighted variants that candidates are scored on."""

from collections.abc import Iterable
from typing import Literal

import numpy as np

from casecast.discovery.evolutionary.editing import join
from casecast.discovery.parameters import ROUNDING
from casecast.eventlog.log import EventLog
from casecast.models.tree import Operator, ProcessTree
from casecast.support.arrays import Floats, Ints, ranges

Size = int | Literal["all"]

EVENTS_PER_VARIANT = 25  # the sample shrinks when its traces are longer than this on average

_AGREEMENT = 0.8  # the fraction of cases that an operator must describe
_WEIGHT_STEPS = 1024  # per case; sums of such binary fractions are exact in any order


def draw(log: EventLog, size: Size, seed: int) -> tuple[Ints, Floats]:
    """Ascending variant numbers, and how many cases each stands for.

    Priority sampling: common variants are certain to be drawn and keep their counts, and the
    rare ones that are drawn stand for those that are not.
    """
    counts, lengths = log.variants.counts, log.variants.lengths
    if size == "all":
        return np.arange(len(counts)), counts.astype(np.float64)
    priority = counts / (1 - np.random.default_rng(seed).random(len(counts)))
    order = np.argsort(-priority, kind="stable")
    room = int(np.count_nonzero(np.cumsum(lengths[order]) <= size * EVENTS_PER_VARIANT))
    taken = min(size, max(room, 1))
    chosen = np.sort(order[:taken])
    threshold = priority[order[taken]] if taken < len(order) else 0.0
    return chosen, np.maximum(counts[chosen], round(threshold * _WEIGHT_STEPS) / _WEIGHT_STEPS)


class Sample:
    """A log with one case per variant, in the variants' order, and a weight for each."""

    def __init__(self, log: EventLog, size: Size, seed: int) -> None:
        chosen, self.weights = draw(log, size, seed)
        self.log = log.take(np.unique(log.variants.of_case, return_index=True)[1][chosen])
        self.complete = len(chosen) == len(log.variants)
        self.traces = list(self.log.traces())
        self.code = {activity: code for code, activity in enumerate(self.log.activities)}

        lengths, shape = self.log.lengths, (len(self.code), len(chosen))
        cells = self.log.codes, np.repeat(np.arange(len(chosen)), lengths)
        self._first, self._last = np.full(shape, np.inf), np.full(shape, -1.0)
        np.minimum.at(self._first, cells, ranges(0, lengths))
        np.maximum.at(self._last, cells, ranges(0, lengths))

    def combine(self, left: ProcessTree, right: ProcessTree) -> ProcessTree:
        """Join two trees by the first operator that describes most cases that have either."""
        (left_first, left_last), (right_first, right_last) = map(self.span, (left, right))
        has_left, has_right = left_last >= 0, right_last >= 0
        both = has_left & has_right
        forward, backward = both & (left_last < right_first), both & (right_last < left_first)
        # Over two leaves, interleaving is only a larger way to write concurrency.
        apart = (forward | backward) & bool(left.children or right.children)
        enough = (_AGREEMENT - ROUNDING) * self.weights[has_left | has_right].sum()
        for cases, operator, children in (
            (has_left ^ has_right, Operator.CHOICE, (left, right)),
            (forward, Operator.SEQUENCE, (left, right)),
            (backward, Operator.SEQUENCE, (right, left)),
            (apart, Operator.INTERLEAVING, (left, right)),
            (both, Operator.PARALLEL, (left, right)),
        ):
            if self.weights[cases].sum() >= enough:
                return join(operator, *children)
        return join(Operator.OR, left, right)

    def span(self, tree: ProcessTree) -> Iterable[Floats]:
        """Per case, the first and the last position of the tree's activities."""
        codes = [self.code[part.label] for part in tree.walk() if part.label is not None]
        first = self._first[codes].min(axis=0, initial=np.inf)
        return first, self._last[codes].max(axis=0, initial=-1)
