"""Dividing a log's cases into a part to learn from and a part to score."""

from typing import NamedTuple

import numpy as np

from casecast.arrays import Ints
from casecast.errors import InputError
from casecast.log import EventLog

TRAINING_SHARE = 0.7
VALIDATION_SHARE = 0.2


class Split(NamedTuple):
    """Case indices, each part in the log's order."""

    train: Ints
    test: Ints


def random_split(cases: int, *, seed: int, repeat: int = 0, share: float = TRAINING_SHARE) -> Split:
    """Split by whole case; both parts get at least one."""
    if cases < 2:
        raise InputError(f"Splitting needs at least 2 cases, and the log has {cases}.")
    order = np.random.default_rng([seed, repeat]).permutation(cases)
    size = min(max(round(share * cases), 1), cases - 1)
    return Split(np.sort(order[:size]), np.sort(order[size:]))


def validation_split(log: EventLog, *, seed: int) -> Split:
    """Set training cases aside to choose settings on. A single case has to play both parts."""
    if len(log) < 2:
        return Split(np.arange(len(log)), np.arange(len(log)))
    return random_split(len(log), seed=seed, share=1 - VALIDATION_SHARE)
