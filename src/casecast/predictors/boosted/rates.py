"""How much more often than its prior a candidate came next, by kind of matching case.

The prior averages its views, so it cannot add up independent evidence. A learner can, from these.
"""

import numpy as np

from casecast.features.prefix_features import Feature
from casecast.predictors.boosted.attribute_contexts import KINDS
from casecast.predictors.boosted.pairs import MAX_CANDIDATES, Pairs
from casecast.predictors.context.table import HistoryTable, count_of, is_known
from casecast.support.arrays import Float32Array, Ints
from casecast.support.jit import kernel

RATIO = "ratio"
RATES = tuple(Feature(f"its rate {kind}", RATIO) for kind in KINDS)
SMOOTHING = 3.0  # pseudo-counts that follow the prior
_KINDS = len(KINDS)


@kernel
def rates(table: HistoryTable, matches: Ints, kinds: Ints, pairs: Pairs) -> Float32Array:
    """Pairs × `RATES`: a geometric mean over the views of each kind, which `kinds` gives."""
    result = np.ones((len(pairs.prior), _KINDS), np.float32)
    views, products = np.zeros(_KINDS), np.empty((MAX_CANDIDATES, _KINDS))
    for kind in kinds:
        views[kind] += 1
    for row in range(matches.shape[1]):
        first, last = pairs.offsets[row], pairs.offsets[row + 1]
        products.fill(1)
        for view in range(len(matches) if first < last else 0):
            history = matches[view, row]
            if is_known(table, view, history):
                for pair in range(first, last):
                    outcome, prior = pairs.outcome[pair], pairs.prior[pair]
                    happened = count_of(table.followed, history, outcome) + SMOOTHING * prior
                    expected = (table.followed.totals[history] + SMOOTHING) * prior
                    products[pair - first, kinds[view]] *= happened / expected
        for pair in range(first, last):
            for kind in range(_KINDS):
                if views[kind]:
                    result[pair, kind] = products[pair - first, kind] ** (1 / views[kind])
    return result
