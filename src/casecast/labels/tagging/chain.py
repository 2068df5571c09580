"""Viterbi and forward-backward for many labels at once, shared by the HMM and the CRF.

No label changes style half-way, so the chain of 54 tags falls apart into seven chains of eight
items. Word scores are logarithms, laid out as style × item × word.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from casecast.labels.tags import SHAPE
from casecast.support.arrays import Ints, offsets_of

Reals = NDArray[np.floating[Any]]

IMPOSSIBLE = -1e4
"""The logarithm of nought, kept finite so that differences stay defined."""

_STYLES = np.arange(SHAPE[0])[:, None]


class Chain(NamedTuple):
    """Log scores, or expected counts, for the first item, each step and the last item."""

    start: Reals
    step: Reals
    end: Reals


class Packing:
    """Labels of one word or more, rearranged so that a step of the chain is one slice.

    All first words come first, longest label first, then all second words, and so on.
    """

    def __init__(self, lengths: Ints) -> None:
        self.order = np.argsort(-lengths, kind="stable")
        self.rank = np.argsort(self.order)
        self.widths = np.cumsum(np.bincount(lengths)[::-1])[::-1][1:]
        self.starts = offsets_of(self.widths)
        position = np.repeat(np.arange(len(self.widths)), self.widths)
        self.label = np.arange(self.starts[-1]) - self.starts[position]
        self.word = offsets_of(lengths)[self.order][self.label] + position
        self.place = np.argsort(self.word)
        self.last = self.starts[lengths[self.order] - 1] + np.arange(len(lengths))
        self.first = slice(0, len(lengths))

    def steps(self) -> Iterator[tuple[slice, slice]]:
        """The words that have a successor, and those successors, from left to right."""
        starts = self.starts.tolist()
        for before, here, after in zip(starts, starts[1:], starts[2:], strict=False):
            yield slice(before, before + after - here), slice(here, after)


def viterbi(chain: Chain, scores: Reals, packing: Packing) -> tuple[Reals, Ints]:
    """The best tagging in every style: its score (style × label) and items (style × word)."""
    best = scores.take(packing.word, axis=2)
    best[:, :, packing.first] += chain.start[:, :, None]
    steps = list(packing.steps())
    for before, here in steps:
        reached = best[:, 0, None, before] + chain.step[:, 0, :, None]
        for item in range(1, SHAPE[1]):
            via_item = best[:, item, None, before] + chain.step[:, item, :, None]
            np.maximum(reached, via_item, out=reached)
        best[:, :, here] += reached
    final = best[:, :, packing.last] + chain.end[:, :, None]
    items = np.empty((SHAPE[0], best.shape[2]), dtype=np.int8)
    items[:, packing.last] = final.argmax(axis=1)
    arriving = chain.step.transpose(0, 2, 1)
    for before, here in reversed(steps):
        options = arriving[_STYLES, items[:, here]] + best[:, :, before].transpose(0, 2, 1)
        items[:, before] = options.argmax(axis=2)
    return final.max(axis=1)[:, packing.rank], items[:, packing.place]


class Forward:
    """Sums over all taggings. `totals` holds their logarithms, as style × label."""

    def __init__(self, chain: Chain, scores: Reals, packing: Packing) -> None:
        self._packing = packing
        self._chain = Chain(*(np.exp(part) for part in chain))
        weights = scores.take(packing.word, axis=2)
        peaks = weights.max(axis=1)
        weights -= peaks[:, None]
        # The floor keeps single precision clear of subnormal numbers, which are slow.
        self._weights = np.exp(np.maximum(weights, -40, out=weights), out=weights)
        self._reach = reach = weights.copy()
        self._scales = scales = np.empty_like(peaks)
        reach[:, :, packing.first] *= self._chain.start[:, :, None]
        self._rescale(packing.first)
        peaks[:, packing.first] += np.log(scales[:, packing.first])
        arriving = self._chain.step.transpose(0, 2, 1)
        for before, here in packing.steps():
            reach[:, :, here] *= arriving @ reach[:, :, before]
            self._rescale(here)
            peaks[:, here] += peaks[:, before] + np.log(scales[:, here])
        self._closing = (self._chain.end[:, None] @ reach[:, :, packing.last])[:, 0]
        self.totals: Reals = (peaks[:, packing.last] + np.log(self._closing))[:, packing.rank]

    def _rescale(self, words: slice) -> None:
        self._scales[:, words] = self._reach[:, :, words].sum(axis=1)
        self._reach[:, :, words] /= self._scales[:, None, words]

    def expectations(self, label_weights: Reals) -> tuple[Reals, Chain]:
        """How often each word has each tag, and each start, step and end is taken."""
        packing, reach = self._packing, self._reach
        styles = (softmax(self.totals) * label_weights)[:, packing.order]
        styles[np.abs(styles) < 1e-9] = 0
        rest = np.empty_like(reach)
        rest[:, :, packing.last] = self._chain.end[:, :, None] * (styles / self._closing)[:, None]
        steps = np.zeros_like(self._chain.step)
        for before, here in reversed(list(packing.steps())):
            onward = rest[:, :, here] * self._weights[:, :, here] / self._scales[:, None, here]
            rest[:, :, before] = self._chain.step @ onward
            steps += reach[:, :, before] @ onward.transpose(0, 2, 1)
        tags = reach * rest
        return tags.take(packing.place, axis=2), Chain(
            tags[:, :, packing.first].sum(axis=2),
            steps * self._chain.step,
            tags[:, :, packing.last].sum(axis=2),
        )


def softmax(scores: Reals) -> Reals:
    """Log scores as probabilities that sum to one down each column."""
    weights = np.exp(scores - scores.max(axis=0))
    return weights / weights.sum(axis=0)
