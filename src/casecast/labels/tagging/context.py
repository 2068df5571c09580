"""Settling a label's style with the other labels of its model or log.

Two things carry over. Modellers keep to a habit, so a style that the others have becomes more
likely. And they keep to their terms: beside "Ship order", the "Order" of "Order checkout" is
more likely an object. Neither assumes a language.
"""

import numpy as np

from casecast.labels.tagging.chain import Reals, softmax
from casecast.labels.tagging.tagger import Readings, Sentences
from casecast.labels.tags import ACTION, FAMILY_OF, OBJECT
from casecast.support.arrays import Floats, Ints

_ROUNDS = 3
# The CRF is surer than it is right, as its features overlap.
_TEMPERATURE = 1.2
_HABIT_WEIGHT = 0.9
_PRIOR_LABELS = 1.5
_TERM_WEIGHT = 0.7
_PRIOR_USES = 0.5


def style_probabilities(
    readings: Readings, sentences: Sentences, groups: Ints, usual_shares: Reals
) -> Reals:
    """Style × sentence. `usual_shares` holds each style's share of the training labels."""
    alone = readings.totals / _TEMPERATURE
    probabilities = softmax(alone)
    if np.bincount(groups).max() == 1:
        return probabilities
    owners = sentences.owners
    same_family = (FAMILY_OF[:, None] == FAMILY_OF).astype(float)
    usual = same_family @ usual_shares[:, None]
    others = np.bincount(groups)[groups] - 1
    terms = np.unique(
        groups[owners] * len(sentences.vocabulary) + sentences.words, return_inverse=True
    )[1]
    acts, is_object = readings.items == ACTION, readings.items == OBJECT
    for _ in range(_ROUNDS):
        seen = np.stack([_among_others(row, groups) for row in same_family @ probabilities])
        habit = np.log((seen / usual + _PRIOR_LABELS) / (others + _PRIOR_LABELS))
        by_word = probabilities[:, owners]
        as_action = _among_others((by_word * acts).sum(axis=0), terms)
        as_object = _among_others((by_word * is_object).sum(axis=0), terms)
        leaning = np.log((as_action + _PRIOR_USES) / (as_object + _PRIOR_USES))
        term = np.add.reduceat(acts * leaning, sentences.offsets[:-1], axis=1)
        probabilities = softmax(alone + _HABIT_WEIGHT * habit + _TERM_WEIGHT * term)
    return probabilities


def _among_others(values: Reals, groups: Ints) -> Floats:
    """For each value, the sum of the other values in its group."""
    return np.maximum(np.bincount(groups, values)[groups] - values, 0)
