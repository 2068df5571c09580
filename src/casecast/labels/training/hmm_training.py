"""Fitting the HMM: counting, and Baum-Welch for labels that are not fully tagged."""

from collections.abc import Sequence

import numpy as np

from casecast.labels.lexicon import Lexicon
from casecast.labels.tagging.chain import CHAIN_SHAPES, IMPOSSIBLE, Chain, ForwardBackward, Packing
from casecast.labels.tagging.hmm import HmmTagger
from casecast.labels.tagging.tagger import Sentences
from casecast.labels.tags import SHAPE
from casecast.labels.training.examples import Example, allowed_tags
from casecast.support.arrays import Floats, offsets_of

_ROUNDS = 5


def train_hmm(
    examples: Sequence[Example], lexicon: Lexicon, *, augment: bool, base: HmmTagger | None = None
) -> HmmTagger:
    """Count the fully tagged labels, then add the others by rounds of Baum-Welch.

    The counts of `base` are kept and added to.
    """
    known = base.vocabulary if base else {}
    # Sorted, so that a saved tagger does not spell out its training labels.
    words = [*known, *sorted({word for own in examples for word in own.words}.difference(known))]
    emissions = np.zeros((*SHAPE, len(words)))
    transitions = Chain(*map(np.zeros, CHAIN_SHAPES))
    if base:
        emissions[:, :, : len(known)] = base.emissions
        transitions = Chain(*map(np.copy, base.transitions))
    tagged, others = list[Example](), list[Example]()
    for example in examples:
        (tagged if example.fully_tagged else others).append(example)
    if tagged:
        _count(tagged, words, transitions, emissions)
    model = counted = HmmTagger(lexicon, words, transitions, emissions, augment=augment)
    if others:
        for _ in range(_ROUNDS):
            model = _add_expected_counts(counted, model, others)
    return model


def _count(
    examples: Sequence[Example], words: list[str], transitions: Chain, emissions: Floats
) -> None:
    """Add fully tagged labels to the counts."""
    column_of = {word: column for column, word in enumerate(words)}
    columns = np.array([column_of[word] for own in examples for word in own.words])
    items = np.array([item.bit_length() - 1 for own in examples for item in own.items])
    lengths = [len(own.words) for own in examples]
    styles = np.repeat([own.styles.bit_length() - 1 for own in examples], lengths)
    offsets = offsets_of(lengths)
    first, last = offsets[:-1], offsets[1:] - 1
    inner = np.delete(np.arange(len(items)), last)
    np.add.at(emissions, (styles, items, columns), 1)
    np.add.at(transitions.start, (styles[first], items[first]), 1)
    np.add.at(transitions.step, (styles[inner], items[inner], items[inner + 1]), 1)
    np.add.at(transitions.end, (styles[last], items[last]), 1)


def _add_expected_counts(
    counted: HmmTagger, model: HmmTagger, examples: Sequence[Example]
) -> HmmTagger:
    """`counted`, plus the counts that `model` expects among the taggings that examples allow."""
    sentences = Sentences.of([example.words for example in examples])
    scores = model.word_scores(sentences.vocabulary)
    columns = np.array([counted.vocabulary[word] for word in sentences.vocabulary])
    transitions, emissions = counted.transitions, counted.emissions.astype(float)
    for chosen, batch in sentences.batches():
        allowed = allowed_tags(examples[chosen])
        open_scores = np.where(allowed, scores.take(batch.words, axis=2), IMPOSSIBLE)
        forward = ForwardBackward(model.chain, open_scores, Packing(batch.lengths))
        tags, steps = forward.expectations(np.ones(len(batch.lengths)))
        np.add.at(emissions.transpose(2, 0, 1), columns[batch.words], tags.transpose(2, 0, 1))
        transitions = Chain(*(old + new for old, new in zip(transitions, steps, strict=True)))
    # Rounding leaves most cells empty, which keeps a saved tagger small.
    return HmmTagger(
        counted.lexicon,
        list(counted.vocabulary),
        Chain(*(part.round(3) for part in transitions)),
        emissions.round(3),
        augment=counted.augment,
    )
