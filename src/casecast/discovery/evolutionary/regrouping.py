"""A subtree built afresh from its activities, for trees that no small change improves."""

from collections.abc import Iterable
from random import Random

import numpy as np

from casecast.discovery.evolutionary.editing import join
from casecast.discovery.evolutionary.sample import Sample
from casecast.models.tree import Operator, ProcessTree, leaf
from casecast.support.arrays import Floats

_OPERATORS = Operator.SEQUENCE, Operator.LOOP, Operator.PARALLEL, Operator.CHOICE
_TIE = 0.02  # scores this close are told apart by distance and by chance
_CHOICE_DISTANCE = 1.5  # after direct neighbours, before pairs with something between them


def regroup(activities: Iterable[str], sample: Sample, random: Random) -> ProcessTree:
    """Join pairwise, each time the two parts that an operator describes in most cases."""
    parts, noise = list(map(leaf, activities)), np.random.default_rng(random.getrandbits(32))
    while len(parts) > 1:
        first, last = np.stack([list(sample.span(part)) for part in parts], axis=1)
        scores = _scores(first, last, sample.weights)
        scores += _TIE / 2 * noise.random(scores.shape)
        best, here, there = np.unravel_index(scores.argmax(), scores.shape)
        parts[here] = join(_OPERATORS[best], parts[here], parts[there])
        del parts[there]
    return parts[0]


def _scores(first: Floats, last: Floats, weights: Floats) -> Floats:
    """Per operator and ordered pair of parts, the fraction of their cases that it describes."""
    has = last >= 0
    left, right = has[:, None], has[None]
    both, opens, closes = left & right, first[:, None] < first, last[:, None] < last
    cases = np.stack((both & opens & closes, left & opens & ~closes, both, left ^ right))
    fractions = (cases * weights).sum(axis=3) / ((left | right) * weights).sum(axis=2)
    sequence, loop, parallel, _ = fractions
    loop[parallel == 0] = 0
    parallel -= np.maximum(sequence, sequence.T).clip(0.5) - 0.5  # a usual order speaks against it

    centres, together = (np.minimum(first, last) + last) / 2, both * weights
    distance = (abs(centres[:, None] - centres) * together).sum(axis=2)
    distance /= together.sum(axis=2).clip(1)
    distance[~both.any(axis=2)] = _CHOICE_DISTANCE
    return np.where(np.eye(len(has)), -1, fractions + _TIE / (1 + distance))
