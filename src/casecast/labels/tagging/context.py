"""Settling a label's style with the other labels of its model or log.

Two things carry over. Modellers keep to a style, so one that the others have becomes more
likely. And they keep to their terms: beside "Ship order", the "Order" of "Order checkout" is
more likely an object. Neither assumes a language.
"""

import numpy as np

from casecast.labels.tagging.arithmetic import (
    Reals,
    fixed_point,
    log,
    softmax,
    sum_groups,
    sum_rows,
)
from casecast.labels.tagging.tagger import BestPaths, Sentences
from casecast.labels.tags import ACTION, FAMILY_OF, OBJECT
from casecast.support.arrays import Floats, Ints

_ROUNDS = 3
# The CRF is overconfident, as its features overlap.
_TEMPERATURE = 1.2
# By the version of the tagger.
_STYLE_WEIGHTS = {1: 0.9, 2: 0.55}
_PRIOR_LABELS = 1.5
_TERM_WEIGHT = 0.7
_PRIOR_USES = 0.5


def style_probabilities(
    paths: BestPaths, sentences: Sentences, groups: Ints, style_priors: Reals, version: int
) -> Reals:
    """Style × sentence. `style_priors` holds each style's fraction of the training labels."""
    alone = paths.totals / _TEMPERATURE
    probabilities = softmax(alone)
    others = np.bincount(groups)[groups] - 1
    if not others.any():
        return probabilities
    sentence_ids = sentences.sentence_ids
    family_priors = sum_groups(style_priors[:, None], FAMILY_OF)
    terms = np.unique(
        groups[sentence_ids] * len(sentences.vocabulary) + sentences.words, return_inverse=True
    )[1]
    is_action, is_object = paths.items == ACTION, paths.items == OBJECT
    for _ in range(_ROUNDS):
        seen = np.array([_sum_of_others(p, groups) for p in sum_groups(probabilities, FAMILY_OF)])
        by_style = log((seen / family_priors + _PRIOR_LABELS) / (others + _PRIOR_LABELS))[FAMILY_OF]
        by_word = probabilities.take(sentence_ids, axis=1)
        as_action = _sum_of_others(sum_rows(by_word * is_action), terms)
        as_object = _sum_of_others(sum_rows(by_word * is_object), terms)
        log_odds = log((as_action + _PRIOR_USES) / (as_object + _PRIOR_USES))
        by_term = np.add.reduceat(is_action * log_odds, sentences.offsets[:-1], axis=1)
        # A label without others has no context, even if it repeats a word.
        context = (_STYLE_WEIGHTS[version] * by_style + _TERM_WEIGHT * by_term) * (others > 0)
        probabilities = softmax(alone + context)
    return probabilities


def _sum_of_others(values: Reals, groups: Ints) -> Floats:
    """For each value, the sum of the other values in its group, whatever their order."""
    values = fixed_point(values)
    return np.bincount(groups, values)[groups] - values
