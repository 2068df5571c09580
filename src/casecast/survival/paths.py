"""The one remaining path that stands best for many."""

from collections import Counter

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import cdist

from casecast.support.arrays import Ints
from casecast.survival.suffixes import Suffixes

MAX_STEPS = 1_000  # of a remaining path
_CANDIDATES = 64
_THINNING = 3


def central_paths(suffixes: Suffixes, neighbours: Ints) -> list[list[int]]:
    """Per row of neighbours, the path among theirs that is most similar to all of them.

    Where cases vary, the single most frequent path is short and untypical; where most cases
    take one path, this is that path.
    """
    neighbours = neighbours[:, ::_THINNING]
    text = suffixes.text
    stops = np.minimum(suffixes.last_row[neighbours], neighbours + MAX_STEPS)
    chosen = []
    for starts, ends in zip(neighbours.tolist(), stops.tolist(), strict=True):
        counted = Counter(text[start:end] for start, end in zip(starts, ends, strict=True))
        paths, counts = zip(*counted.most_common(), strict=True)
        best = 0
        if 2 * counts[0] < len(starts):  # a majority is the centre anyway
            similar = cdist(paths[:_CANDIDATES], paths, scorer=OSA.normalized_similarity)
            best = int((similar.astype(np.float64) * counts).sum(axis=1).argmax())
        chosen.append(list(map(ord, paths[best])))
    return chosen
