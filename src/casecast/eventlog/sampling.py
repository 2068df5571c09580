"""Keeping a training log within a method's means."""

from dataclasses import replace

import numpy as np

from casecast.eventlog.log import EventLog
from casecast.support.arrays import Ints, ranges


def cut_cases(log: EventLog, length: int) -> tuple[EventLog, list[str]]:
    """The log with at most this many events a case, and a note if any case was cut."""
    too_long = log.lengths > length
    if not too_long.any():
        return log, []
    cut = log.keep_events(ranges(0, log.lengths) < length).recode(log.activities)
    return replace(cut, finished=log.finished & ~too_long), [f"cases cut at {length:,} events"]


def sample_cases(log: EventLog, steps: int, seed: int) -> tuple[EventLog, list[str]]:
    """Random cases with about this many prefixes in all, and a note if any were left out."""
    if len(log.codes) + len(log) <= steps:
        return log, []
    order = np.random.default_rng(seed).permutation(len(log))
    count = int(np.cumsum(log.lengths[order] + 1).searchsorted(steps)) + 1
    if count >= len(log):
        return log, []
    sample = log.take(np.sort(order[:count])).recode(log.activities)
    return sample, [f"a sample of {count:,} of {len(log):,} cases"]


def deal_folds(cases: int, folds: int, seed: int) -> Ints:
    """Each case's fold, at random and as evenly as can be."""
    return np.random.default_rng(seed).permutation(cases) % folds
