"""Views of a prefix that add a time or an attribute to a view of its activities."""

from typing import NamedTuple

import numpy as np

from casecast.arrays import Floats, Ints
from casecast.jit import kernel
from casecast.prediction.columns import CATEGORY
from casecast.prediction.context.histories import VIEWS, View
from casecast.prediction.features import Features, Singles
from casecast.prediction.hashing import combine

MAX_COLUMNS = 8
LOG_SCALE = 0  # in place of a width: ranges that grow about threefold
NO_FEATURE = -1

_LAST, _LAST_TWO, _DONE = map(VIEWS.index, (View(recent=1), View(recent=2), View(recent=1, done=1)))


class Situations(NamedTuple):
    """Per situation: its view, and up to two features with the width of the ranges that agree."""

    views: Ints
    features: Ints
    widths: Floats

    def keys(self, history_keys: Ints, matrix: Singles) -> Ints:
        """The histories' keys, followed by a key per situation and row."""
        return _keys(history_keys, matrix, self.views, self.features, self.widths)


def situations_of(features: Features) -> Situations:
    wanted: list[tuple[int, list[tuple[str, float]]]] = []
    wait = ("wait before the last event", LOG_SCALE)
    if features.timed:
        wanted += [(view, [wait]) for view in (_LAST, _LAST_TWO, _DONE)]
        wanted += [(_LAST, [("date", days)]) for days in (1, 7, 49)]
        wanted += [
            (_LAST_TWO, [wait, ("wait before the second last event", LOG_SCALE)]),
            (_LAST, [("hour", 2)]),
            (_DONE, [("time since the start", LOG_SCALE)]),
            (_DONE, [("date", 49)]),
        ]
    # An attribute may share its name with a feature.
    index = {feature.name: n for n, feature in reversed(list(enumerate(features.table)))}
    rows = [(view, [(index[name], width) for name, width in parts]) for view, parts in wanted]
    columns = [n for n, each in enumerate(features.table) if each.column and each.unit == CATEGORY]
    for number in columns[:MAX_COLUMNS]:
        rows += [(view, [(number, 1)]) for view in (_LAST, _LAST_TWO, _DONE)]
        if features.timed:
            others = (wait, ("date", 7), ("date", 49))
            rows += [(_LAST, [(number, 1), (index[name], width)]) for name, width in others]
    padded = np.array([[*parts, (NO_FEATURE, 1)][:2] for _, parts in rows], float).reshape(-1, 2, 2)
    views = np.array([view for view, _ in rows], np.int64)
    return Situations(views, padded[..., 0].astype(np.int64), padded[..., 1].copy())


@kernel
def _keys(histories: Ints, matrix: Singles, views: Ints, features: Ints, widths: Floats) -> Ints:
    keys = np.empty((len(histories) + len(views), len(matrix)), np.int64)
    for view in range(len(histories)):
        for row in range(len(matrix)):
            keys[view, row] = histories[view, row]
    for row in range(len(matrix)):
        for number in range(len(views)):
            key = combine(histories[views[number], row], number)
            for part in range(2):
                if features[number, part] != NO_FEATURE:
                    value, width = float(matrix[row, features[number, part]]), widths[number, part]
                    if np.isnan(value):
                        key = combine(key, -(2**40))
                    elif width == LOG_SCALE:
                        key = combine(key, int(np.log1p(10 * max(value, 0.0)) / 1.2))
                    else:
                        key = combine(key, int(np.floor(value / width)))
            keys[len(histories) + number, row] = key
    return keys
