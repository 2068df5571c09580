"""Dividing a log's cases into a part to learn from and a part to score."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from casecast.errors import InputError
from casecast.eventlog.events import NO_TIME, ExportTime
from casecast.eventlog.log import EventLog
from casecast.eventlog.sampling import deal_folds
from casecast.eventlog.times import end_of
from casecast.support.arrays import Ints, offsets_of

TRAINING_FRACTION = 0.7
VALIDATION_FRACTION = 0.2


class Split(NamedTuple):
    """Case indices, each part in the log's order."""

    train: Ints
    test: Ints
    until: int | None = None  # in a temporal split, when the test period begins

    def training_log(self, log: EventLog) -> EventLog:
        train = log.take(self.train)
        return train if self.until is None else before(train, self.until)


def random_split(
    cases: int, *, seed: int, repeat: int = 0, fraction: float = TRAINING_FRACTION
) -> Split:
    """Split by whole case; both parts get at least one."""
    if cases < 2:
        raise InputError(f"Splitting needs at least 2 cases, and the log has {cases}.")
    order = np.random.default_rng([seed, repeat]).permutation(cases)
    size = min(max(round(fraction * cases), 1), cases - 1)
    return Split(np.sort(order[:size]), np.sort(order[size:]))


def fold_split(cases: int, *, seed: int, fold: int, folds: int) -> Split:
    """One fold of a cross-validation: every case is tested in exactly one."""
    if cases < folds:
        raise InputError(f"{folds} folds need as many cases, and the log has {cases}; use fewer.")
    tested = deal_folds(cases, folds, seed) == fold
    return Split(np.flatnonzero(~tested), np.flatnonzero(tested))


def temporal_split(log: EventLog) -> Split:
    """Test on the cases that start last. Training sees only what happened before the first."""
    if log.times is None:
        raise InputError("A temporal split needs timestamps, and the log has none; split randomly.")
    timed = np.flatnonzero(log.times != NO_TIME)
    cases, first = np.unique(np.searchsorted(log.offsets, timed, "right") - 1, return_index=True)
    starts = log.times[timed[first]]
    timestamps = np.unique(starts)
    if len(timestamps) < 2:
        raise InputError("A temporal split needs cases that start at different times.")
    wanted = np.sort(starts)[min(round(TRAINING_FRACTION * len(cases)), len(cases) - 1)]
    until = int(max(wanted, timestamps[1]))
    return Split(cases[starts < until], cases[starts >= until], until)


def before(log: EventLog, timestamp: int) -> EventLog:
    """The log as it stood just before a timestamp. A case that goes on afterwards is open."""
    if log.times is None:
        raise InputError("The log has no timestamps; name their column with `timestamp`.")
    # An event without a time goes with the one before it.
    late = offsets_of(log.times >= timestamp)
    early = log.keep_events(late[1:] == np.repeat(late[log.offsets[:-1]], log.lengths))
    whole, exported = early.lengths == log.lengths, log.exported
    is_cut = log.is_cut or (not whole.all() and timestamp <= end_of(log))
    if exported is not None and (timestamp <= exported.time or exported.later):
        exported = ExportTime(timestamp - 1)
    return replace(early, finished=log.finished & whole, is_cut=is_cut, exported=exported)


def validation_split(log: EventLog, *, seed: int) -> Split:
    """Set training cases aside to choose settings on. A single case has to play both parts."""
    if len(log) < 2:
        return Split(np.arange(len(log)), np.arange(len(log)))
    return random_split(len(log), seed=seed, fraction=1 - VALIDATION_FRACTION)
