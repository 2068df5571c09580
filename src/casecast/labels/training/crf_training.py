"""Fitting the CRF with AdaGrad, to the summed probability of the taggings that a label allows."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse

from casecast.labels.lexicon import Lexicon
from casecast.labels.tagging.chain import IMPOSSIBLE, Chain, Forward, Packing, Reals
from casecast.labels.tagging.crf import WEIGHT_UNIT, CrfTagger
from casecast.labels.tagging.features import SLOT_BITS, describe, extract
from casecast.labels.tagging.tagger import Sentences
from casecast.labels.tags import EXISTS, FAMILY_OF, SHAPE
from casecast.labels.training.examples import Example, allowed_tags
from casecast.support.arrays import Ints

_EPOCHS = 6
_FEWEST_UPDATES = 60
_WORDS_PER_UPDATE = 1024
_RATE = 0.04
_DAMPING = 0.3
_DROPOUT = 0.5

# A weight is the sum of one for the tag, one for its item in any style, one for its style and
# one for its family, so that rare styles learn from the common ones.
_STYLE, _ITEM = np.indices(SHAPE).reshape(2, -1)
_SHARING = np.concatenate(
    [
        np.equal.outer(np.unique(key), key)
        for key in (np.arange(EXISTS.size), _ITEM, _STYLE, FAMILY_OF[_STYLE])
    ]
).astype(np.float32)


class _Batch:
    def __init__(
        self,
        examples: Sequence[Example],
        weights: Reals,
        sentences: Sentences,
        slots: tuple[Ints, Ints],
    ) -> None:
        by_word, by_label = slots
        self.slots, columns = np.unique(np.append(by_word, by_label), return_inverse=True)
        words = np.append(
            np.tile(np.arange(by_word.shape[1]), len(by_word)),
            np.tile(sentences.offsets[:-1], len(by_label)),
        )
        self.features = sparse.csr_array((np.ones(len(words), np.float32), (words, columns)))
        # Each label is there twice: with every tagging, and with those that its annotation allows.
        self.packing = Packing(np.tile(sentences.lengths, 2))
        self.signs = np.append(weights, -weights).astype(np.float32)
        allowed = allowed_tags(examples)
        both = np.append(np.broadcast_to(EXISTS[:, :, None], allowed.shape), allowed, axis=2)
        self.offsets = np.where(both, 0, IMPOSSIBLE).astype(np.float32)

    def gradient(
        self, weights: Reals, chain: Chain, random: np.random.Generator
    ) -> tuple[Reals, Chain]:
        """Of the negative log likelihood, with some features dropped at random."""
        features = self.features.copy()
        features.data *= (random.random(features.nnz) >= _DROPOUT) / np.float32(1 - _DROPOUT)
        scores = (features @ weights @ _SHARING).T.reshape(*SHAPE, -1)
        both = np.tile(scores, 2) + self.offsets
        tags, steps = Forward(chain, both, self.packing).expectations(self.signs)
        errors = tags.reshape(EXISTS.size, 2, -1).sum(axis=1)
        errors[np.abs(errors) < 1e-6] = 0
        return features.T @ (errors.T @ _SHARING.T), steps


def train_crf(
    weighted: Mapping[Example, float],
    lexicon: Lexicon,
    *,
    base: CrfTagger | None = None,
    seed: int = 0,
) -> CrfTagger:
    """Fit to examples with their weights, starting from `base` if there is one."""
    random = np.random.default_rng(seed)
    examples = list(weighted)
    examples = [examples[index] for index in random.permutation(len(examples))]
    importance = np.array([weighted[example] for example in examples])
    laid = Sentences.of([example.words for example in examples])
    traits = describe(laid.vocabulary, lexicon)
    batches, done = [], 0
    for part in laid.batches(_WORDS_PER_UPDATE):
        chosen = slice(done, done + len(part.lengths))
        batches.append(_Batch(examples[chosen], importance[chosen], part, extract(traits, part)))
        done = chosen.stop

    used = np.zeros(1 << SLOT_BITS, dtype=bool)
    for batch in batches:
        used[batch.slots] = True
    if base:
        used[base.slots] = True
    slots = np.flatnonzero(used).astype(np.int32)
    rows = [np.searchsorted(slots, batch.slots) for batch in batches]
    weights = np.zeros((len(slots), len(_SHARING)), np.float32)
    chain = Chain(*(np.zeros(shape, np.float32) for shape in (SHAPE, (*SHAPE, SHAPE[1]), SHAPE)))
    if base:
        weights[np.searchsorted(slots, base.slots), : EXISTS.size] = base.weights * WEIGHT_UNIT
        chain = Chain(*(part.copy() for part in base.chain))
    squares = np.full_like(weights, _DAMPING)
    chain_squares = [np.full_like(part, _DAMPING) for part in chain]
    for _ in range(max(_EPOCHS, math.ceil(_FEWEST_UPDATES / len(batches)))):
        for index in random.permutation(len(batches)):
            own, own_squares = weights.take(rows[index], 0), squares.take(rows[index], 0)
            gradient, steps = batches[index].gradient(own, chain, random)
            for step in zip(
                (own, *chain), (own_squares, *chain_squares), (gradient, *steps), strict=True
            ):
                _descend(*step)
            weights[rows[index]], squares[rows[index]] = own, own_squares

    rounded = np.rint(weights @ _SHARING / WEIGHT_UNIT).clip(-127, 127).astype(np.int8)
    kept = np.abs(rounded).max(axis=1) > 2
    styles = allowed_tags(examples)[:, :, laid.offsets[:-1]].any(axis=1)
    shares = (styles / styles.sum(axis=0)) @ importance + 1
    words = [*laid.vocabulary, *(base.vocabulary if base else ())]
    shares = base.style_shares if base else shares / shares.sum()
    return CrfTagger(lexicon, words, slots[kept], rounded[kept], chain, shares)


def _descend(values: Reals, squares: Reals, gradient: Reals) -> None:
    squares += np.square(gradient)
    gradient *= _RATE
    gradient /= np.sqrt(squares)
    values -= gradient
