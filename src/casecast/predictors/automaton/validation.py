"""Choosing the complexity penalty on validation cases, by the standard-error rule."""

import numpy as np

from casecast.support.arrays import Floats

FOLDS = 5

_ERROR_PER_UNIT = 20_000
_STANDARD_ERRORS = 1.5


def penalty_unit(error: float) -> int:
    """The factor on all penalties: 1, or more where a large log has much squared error in all."""
    return max(round(error / _ERROR_PER_UNIT), 1)


def highest_good_penalty(errors: Floats) -> int:
    """The first penalty within some standard errors of the best. `errors` is penalties × cases.

    >>> highest_good_penalty(np.array([[3, 3, 3, 3], [1, 2, 1, 2], [2, 1, 1, 1.5]]))
    1
    """
    whole = np.rint(errors * 2**16).astype(np.int64)  # sums of these are the same on every CPU
    gaps = whole - whole[whole.sum(axis=1).argmin()]
    noise = np.sqrt(np.cumsum((gaps - gaps.sum(axis=1, keepdims=True) / gaps.shape[1]) ** 2, 1))
    return int(np.argmax(gaps.sum(axis=1) <= _STANDARD_ERRORS * noise[:, -1]))
