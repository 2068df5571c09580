"""Fitting the CRF with AdaGrad, to the summed probability of the taggings that a label allows."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse

from casecast.labels.lexicon import Lexicon
from casecast.labels.tagging.arithmetic import Reals, sum_groups
from casecast.labels.tagging.chain import CHAIN_SHAPES, IMPOSSIBLE, Chain, ForwardBackward, Packing
from casecast.labels.tagging.crf import WEIGHT_UNIT, CrfTagger
from casecast.labels.tagging.features import SLOT_BITS, VERSION, Hashes, extract, word_attributes
from casecast.labels.tagging.tagger import Sentences
from casecast.labels.tags import EXISTS, FAMILIES, FAMILY_OF, SHAPE
from casecast.labels.training.examples import Example, allowed_tags
from casecast.support.arrays import Ints
from casecast.support.jit import kernel

_EPOCHS = 6
_MIN_UPDATES = 60
_WORDS_PER_UPDATE = 1024
_LEARNING_RATE = np.float32(0.04)
_INITIAL_ACCUMULATOR = 0.3
_DROPOUT = 0.5
# In weight units. Leaving out the features with no larger weight about halves a file.
_NEGLIGIBLE = 8

# A tag's weight is the sum of four parameters, so that rare styles learn from the common ones:
# its own, its item's in any style, its style's and its family's.
_SECTIONS = np.cumsum([EXISTS.size, SHAPE[1], SHAPE[0], len(FAMILIES)])


def _by_tag(parameters: Reals) -> Reals:
    """From parameter × column to style × item × column."""
    tag, item, style, family = np.split(np.ascontiguousarray(parameters), _SECTIONS[:-1])
    return tag.reshape(*SHAPE, -1) + item + (style + family[FAMILY_OF])[:, None]


def _by_parameter(errors: Reals) -> Reals:
    """The transpose of `_by_tag`."""
    styles = errors.sum(axis=1)
    tags = errors.reshape(EXISTS.size, -1)
    return np.concatenate((tags, errors.sum(axis=0), styles, sum_groups(styles, FAMILY_OF)))


class _Batch:
    def __init__(
        self,
        examples: Sequence[Example],
        weights: Reals,
        sentences: Sentences,
        attributes: Hashes,
        version: int,
    ) -> None:
        by_word, by_label = extract(attributes, sentences, version)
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
        self.mask = np.where(both, 0, IMPOSSIBLE).astype(np.float32)

    def gradient(
        self, weights: Reals, rows: Ints, chain: Chain, random: np.random.Generator
    ) -> tuple[Reals, Chain]:
        """Of the negative log likelihood, with some features dropped at random.

        `rows` are those of `weights` that belong to the batch's slots.
        """
        # SciPy adds in order, and products with 2 are exact, fused or not.
        features = self.features.copy()
        features.data *= (random.random(features.nnz) >= _DROPOUT) / np.float32(1 - _DROPOUT)
        features.eliminate_zeros()
        parts = features.data, rows[features.indices], features.indptr
        by_row = sparse.csr_array(parts, shape=(features.shape[0], len(weights)))
        scores = _by_tag((by_row @ weights).T)
        both = np.tile(scores, 2) + self.mask
        tags, steps = ForwardBackward(chain, both, self.packing).expectations(self.signs)
        errors = tags.reshape(*SHAPE, 2, -1).sum(axis=2)
        errors[np.abs(errors) < 1e-6] = 0  # their squares would be subnormal, and slow
        return features.T @ _by_parameter(errors).T, steps


def train_crf(
    weighted: Mapping[Example, float], lexicon: Lexicon, *, base: CrfTagger | None, seed: int
) -> CrfTagger:
    """Fit to examples with their weights, starting from `base` if there is one."""
    random = np.random.default_rng(seed)
    examples = list(weighted)
    examples = [examples[index] for index in random.permutation(len(examples))]
    sample_weights = np.array([weighted[example] for example in examples])
    sentences = Sentences.of([example.words for example in examples])
    attributes = word_attributes(sentences.vocabulary, lexicon)
    version = base.version if base else VERSION
    batches = [
        _Batch(examples[chosen], sample_weights[chosen], part, attributes, version)
        for chosen, part in sentences.batches(_WORDS_PER_UPDATE)
    ]

    used = np.zeros(1 << SLOT_BITS, dtype=bool)
    for batch in batches:
        used[batch.slots] = True
    if base:
        used[base.slots] = True
    slots = np.flatnonzero(used).astype(np.int32)
    rows = [np.searchsorted(slots, batch.slots) for batch in batches]
    weights = np.zeros((len(slots), _SECTIONS[-1]), np.float32)
    chain = Chain(*(np.zeros(shape, np.float32) for shape in CHAIN_SHAPES))
    if base:
        weights[np.searchsorted(slots, base.slots), : EXISTS.size] = base.weights * WEIGHT_UNIT
        chain = Chain(*(part.copy() for part in base.chain))
    squares = np.full_like(weights, _INITIAL_ACCUMULATOR)
    chain_squares = [np.full_like(part, _INITIAL_ACCUMULATOR) for part in chain]
    for _ in range(max(_EPOCHS, math.ceil(_MIN_UPDATES / len(batches)))):
        for index in random.permutation(len(batches)):
            gradient, steps = batches[index].gradient(weights, rows[index], chain, random)
            _adagrad_step(weights, squares, rows[index], gradient)
            for parts in zip(chain, chain_squares, steps, strict=True):
                values, own_squares, step = (part.reshape(1, -1) for part in parts)
                _adagrad_step(values, own_squares, np.arange(1), step)

    by_tag = _by_tag(weights.T).reshape(EXISTS.size, -1)
    rounded = np.rint(by_tag / WEIGHT_UNIT).clip(-127, 127).astype(np.int8).T
    kept = np.abs(rounded).max(axis=1) > _NEGLIGIBLE
    styles = allowed_tags(examples)[:, :, sentences.offsets[:-1]].any(axis=1)
    counts = (styles / styles.sum(axis=0) * sample_weights).sum(axis=1) + 1
    words = [*sentences.vocabulary, *(base.vocabulary if base else ())]
    priors = base.style_priors if base else counts / counts.sum()
    return CrfTagger(lexicon, words, slots[kept], rounded[kept], chain, priors, version)


@kernel
def _adagrad_step(values: Reals, squares: Reals, rows: Ints, gradient: Reals) -> None:
    """Update these rows in place. NumPy would spend most of the training on copying them."""
    for at in range(len(rows)):
        own, own_squares, slopes = values[rows[at]], squares[rows[at]], gradient[at]
        is_flat = True
        for column in range(len(slopes)):
            is_flat &= slopes[column] == 0
        if is_flat:  # the feature was dropped
            continue
        for column in range(len(slopes)):
            own_squares[column] += slopes[column] * slopes[column]
            # `/` would check for zero, and then the loop is not vectorised.
            own[column] -= np.divide(slopes[column] * _LEARNING_RATE, np.sqrt(own_squares[column]))
