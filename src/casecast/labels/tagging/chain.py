"""Viterbi and forward-backward for many labels at once, for the HMM and the CRF.

No label changes style half-way, so the chain of 54 tags falls apart into seven chains of eight
items. Word scores are logarithms, laid out as style × item × word. Of equal scores, the first in
the order of `STYLES` or `ITEMS` wins, here and wherever a tagger chooses.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from casecast.labels.tagging.arithmetic import Reals, exp, log, softmax, sum_rows
from casecast.labels.tags import SHAPE
from casecast.support.arrays import Ints, offsets_of
from casecast.support.state import saved_array

IMPOSSIBLE = -1e4
"""The logarithm of zero, kept finite so that differences stay defined."""

CHAIN_SHAPES = SHAPE, (*SHAPE, SHAPE[1]), SHAPE
_FIRST_TAGS = np.arange(SHAPE[0])[:, None] * SHAPE[1]


class Chain(NamedTuple):
    """Log scores, or expected counts, for the first item, each step and the last item."""

    start: Reals
    step: Reals
    end: Reals

    @classmethod
    def from_state(cls, parts: Any, dtype: DTypeLike, within: range) -> Self:
        pairs = zip(parts, CHAIN_SHAPES, strict=True)
        return cls(*(saved_array(part, dtype, *shape, within=within) for part, shape in pairs))


class Packing:
    """Labels of one word or more, rearranged so that a step of the chain is one slice.

    All first words come first, longest label first, then all second words, and so on.
    """

    def __init__(self, lengths: Ints) -> None:
        self.order = (-lengths).argsort(kind="stable")
        self.rank = self.order.argsort()
        self.widths = np.cumsum(np.bincount(lengths)[::-1])[::-1][1:]
        self.starts = offsets_of(self.widths)
        position = np.repeat(np.arange(len(self.widths)), self.widths)
        label = np.arange(self.starts[-1]) - self.starts[position]
        self.label_starts = offsets_of(lengths)[:-1]
        self.pack = self.label_starts[self.order][label] + position
        self.unpack = self.pack.argsort()
        self.last = self.starts[lengths[self.order] - 1] + np.arange(len(lengths))
        self.first = slice(0, len(lengths))

    def steps(self) -> Iterator[tuple[slice, slice]]:
        """The words that have a successor, and those successors, from left to right."""
        starts = self.starts.tolist()
        for before, here, after in zip(starts, starts[1:], starts[2:], strict=False):
            yield slice(before, before + after - here), slice(here, after)


def _product(
    step: Reals, values: Reals, plus: np.ufunc = np.add, times: np.ufunc = np.multiply
) -> Reals:
    """Each style's transposed `step` matrix times its `values`, added up item by item."""
    terms = times(step.swapaxes(0, 1)[..., None], values.swapaxes(0, 1)[:, :, None], order="C")
    return plus.reduce(terms)  # NumPy reorders a sum only along the fastest axis


def viterbi(chain: Chain, scores: Reals, packing: Packing) -> tuple[Reals, Ints]:
    """The best tagging in every style: its score (style × label) and items (style × word)."""
    best = scores.take(packing.pack, axis=2)
    best[:, :, packing.first] += chain.start[:, :, None]
    steps = list(packing.steps())
    for before, here in steps:
        best[:, :, here] += _product(chain.step, best[:, :, before], np.maximum, np.add)
    final = best[:, :, packing.last] + chain.end[:, :, None]
    items = np.empty((SHAPE[0], best.shape[2]), dtype=np.int8)
    items[:, packing.last] = final.argmax(axis=1)
    arriving = chain.step.swapaxes(1, 2).reshape(-1, SHAPE[1])
    for before, here in reversed(steps):
        options = arriving.take(_FIRST_TAGS + items[:, here], axis=0)
        options += best[:, :, before].swapaxes(1, 2)
        items[:, before] = options.argmax(axis=2)
    return final.max(axis=1)[:, packing.rank], items[:, packing.unpack]


class ForwardBackward:
    """Sums over all taggings. `totals` holds their logarithms, as style × label."""

    def __init__(self, chain: Chain, scores: Reals, packing: Packing) -> None:
        self._packing = packing
        self._chain = start, step, end = Chain(*map(exp, chain))
        scores = scores.take(packing.pack, axis=2)
        peaks = scores.max(axis=1)
        scores -= peaks[:, None]
        self._weights = exp(scores)
        self._alpha = alpha = self._weights.copy()
        self._scales = np.empty_like(peaks)
        self._advance(packing.first, start[:, :, None])
        for before, here in packing.steps():
            self._advance(here, _product(step, alpha[:, :, before]))
        self._closing = sum_rows((alpha[:, :, packing.last] * end[:, :, None]).swapaxes(0, 1))
        scales = self._scales.astype(np.float64)
        scales[:, packing.last] *= self._closing
        by_word = (peaks + log(scales)).take(packing.unpack, axis=1)
        self.totals: Reals = np.add.reduceat(by_word, packing.label_starts, axis=1)

    def _advance(self, words: slice, incoming: Reals) -> None:
        """Scaling each word's largest value to one keeps long labels from underflowing."""
        alpha = self._alpha[:, :, words]
        alpha *= incoming
        alpha /= alpha.max(axis=1, out=self._scales[:, words])[:, None]

    def expectations(self, label_weights: Reals) -> tuple[Reals, Chain]:
        """How often each word has each tag, and each start, step and end is taken."""
        packing, alpha, (_, step, end) = self._packing, self._alpha, self._chain
        styles = (softmax(self.totals) * label_weights)[:, packing.order]
        styles[np.abs(styles) < 1e-9] = 0  # products with these would be subnormal, and slow
        beta = np.empty_like(alpha)
        beta[:, :, packing.last] = end[:, :, None] * (styles / self._closing)[:, None]
        weights = self._weights / self._scales[:, None]
        steps = np.zeros_like(step)
        for before, here in reversed(list(packing.steps())):
            onward = beta[:, :, here] * weights[:, :, here]
            beta[:, :, before] = _product(step.swapaxes(1, 2), onward)
            steps += (alpha[:, :, None, before] * onward[:, None]).sum(axis=3)
        tags = alpha * beta
        first, last = (tags[:, :, words].sum(axis=2) for words in (packing.first, packing.last))
        return tags.take(packing.unpack, axis=2), Chain(first, steps * step, last)
