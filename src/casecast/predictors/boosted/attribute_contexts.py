"""Contexts that add a time or an attribute to a view of a prefix's activities.

An example: the same last activity, with the same resource, in the same week.
"""

from typing import NamedTuple, Self

import numpy as np

from casecast.features.columns import CATEGORY
from casecast.features.prefix_features import Features
from casecast.predictors.context.histories import VIEWS, View
from casecast.support.arrays import Float32Array, Floats, Ints
from casecast.support.hashing import combine
from casecast.support.jit import kernel
from casecast.support.state import State, saved_array

MAX_COLUMNS = 8
RICH_COLUMNS = 2  # those with the most categories, such as the resource, get more contexts
LOG_SCALE = 0  # in place of a width: ranges of `_LOG_WIDTH` on a logarithmic scale
_LOG_WIDTH = 1.2  # so each is about three times as wide as the last
NO_FEATURE = -1
_MAX_WIDTH = 1_000
_SEVEN_WEEKS = 49  # dates count in days

# What the cases that match a view have in common with the row, beside activities.
KINDS = (
    "after similar histories",
    "at similar times",
    "around this date",
    "with the same attributes",
    "with the same attributes around this date",
)

_LAST, _LAST_TWO, _DONE = map(VIEWS.index, (View(recent=1), View(recent=2), View(recent=1, done=1)))

_Part = tuple[int, float]  # a feature, and the width of the ranges that agree
_Specs = list[tuple[int, list[_Part]]]


class AttributeContexts(NamedTuple):
    """Per context: its view, and up to two features with the width of the ranges that agree."""

    views: Ints
    features: Ints
    widths: Floats
    kinds: Ints  # in KINDS

    @classmethod
    def of(cls, features: Features) -> Self:
        # An attribute may be named like a feature.
        index = {feature.name: n for n, feature in reversed(list(enumerate(features.table)))}
        sizes = {column.name: len(column.checksums) for column in features.columns}
        columns = {
            number: sizes[feature.column]
            for number, feature in enumerate(features.table)
            if feature.column and feature.unit == CATEGORY
        }
        specs = _with_times(index) if features.timed else []
        for rank, column in enumerate(sorted(columns, key=lambda n: -columns[n])[:MAX_COLUMNS]):
            specs += _with_column(column, index if features.timed else {}, rank < RICH_COLUMNS)
        padded = np.array([[*parts, (NO_FEATURE, 1)][:2] for _, parts in specs]).reshape(-1, 2, 2)
        numbers = padded[..., 0].astype(np.int64)
        by_date = (numbers == index["date"]).any(axis=1) if features.timed else 0
        kinds = 1 + by_date + 2 * np.isin(numbers[:, 0], list(columns))
        views = np.array([view for view, _ in specs], np.int64)
        return cls(views, numbers, padded[..., 1].astype(np.float64), kinds)

    @classmethod
    def from_state(cls, state: State, views: int, features: int) -> Self:
        size = len(state["views"])
        return cls(
            saved_array(state["views"], np.int64, size, within=range(views)),
            saved_array(state["features"], np.int64, size, 2, within=range(NO_FEATURE, features)),
            saved_array(state["widths"], np.float64, size, 2, within=range(_MAX_WIDTH)),
            saved_array(state["kinds"], np.int64, size, within=range(len(KINDS))),
        )


def _with_times(index: dict[str, int]) -> _Specs:
    wait: _Part = (index["wait before the last event"], LOG_SCALE)
    age = (index["time since the start"], LOG_SCALE)
    tied = (index["events at the same time"], 1)
    date, hour = index["date"], index["hour"]
    return [
        *((view, [wait]) for view in (_LAST, _LAST_TWO, _DONE)),
        (_LAST_TWO, [wait, (index["wait before the second last event"], LOG_SCALE)]),
        (_LAST_TWO, [tied, (hour, 2)]),
        (_LAST_TWO, [tied, (index["events at the previous time"], 1)]),
        (_DONE, [age]),
        (_LAST, [age, wait]),
        (_LAST, [(hour, 2)]),
        (_LAST, [(hour, 1), wait]),
        (_LAST, [(index["weekday"], 1), (hour, 4)]),
        *((_LAST, [(date, days)]) for days in (1 / 24, 1, 7, _SEVEN_WEEKS)),
        (_DONE, [(date, _SEVEN_WEEKS)]),
    ]


def _with_column(column: int, index: dict[str, int], rich: bool) -> _Specs:
    """`index` is empty for a log without times."""
    same = (column, 1)
    specs: _Specs = [(view, [same]) for view in (_LAST, _LAST_TWO, _DONE)]
    if rich:
        previous, run = (column + 1, 1), (column + 2, LOG_SCALE)
        specs += [(_LAST, [same, previous]), (_LAST, [same, run])]
    if index:
        date = index["date"]
        specs += [(_LAST, [same, (index["wait before the last event"], LOG_SCALE)])]
        specs += [(_LAST, [same, (date, _SEVEN_WEEKS)])]
        if rich:
            specs += [(_LAST, [same, (date, days)]) for days in (1, 7)]
            specs += [(_DONE, [same, (date, _SEVEN_WEEKS)])]
    return specs


@kernel
def context_keys(contexts: AttributeContexts, histories: Ints, matrix: Float32Array) -> Ints:
    """The histories' keys, followed by a key per context and row."""
    views, features, widths, _ = contexts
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
                        key = combine(key, int(np.log1p(10 * max(value, 0.0)) / _LOG_WIDTH))
                    else:
                        key = combine(key, int(np.floor(value / width)))
            keys[len(histories) + number, row] = key
    return keys
