"""Choosing a price on validation cases."""

import numpy as np

from casecast.support.arrays import Floats

FOLDS = 5

_ERROR_PER_UNIT = 20_000
_STANDARD_ERRORS = 1.5


def price_unit(error: float) -> int:
    """On a large log, a part of the model must earn a fraction of all the squared error."""
    return max(round(error / _ERROR_PER_UNIT), 1)


def dearest_good_price(errors: Floats) -> int:
    """The first price that is not clearly worse than the best, given prices × cases of errors.

    >>> dearest_good_price(np.array([[3, 3, 3, 3], [1, 2, 1, 2], [2, 1, 1, 1.5]]))
    1
    """
    whole = np.rint(errors * 2**16).astype(np.int64)  # sums of these are the same on every CPU
    gaps = whole - whole[whole.sum(axis=1).argmin()]
    noise = np.sqrt(np.cumsum((gaps - gaps.sum(axis=1, keepdims=True) / gaps.shape[1]) ** 2, 1))
    return int(np.argmax(gaps.sum(axis=1) <= _STANDARD_ERRORS * noise[:, -1]))
