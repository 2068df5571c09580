"""The result of `observed_counts`. It stands apart so that drawing does not load Numba."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class ObservedCounts:
    """The first five are by transition id.

    Where several transitions have one label, each has the events that were aligned with it, and
    the busiest has the rest as well. So a label's `events` always add up to the log's.
    """

    events: Mapping[str, int]  # in the log
    extra: Mapping[str, int]  # those of them that happened where the model has no room for them
    missing: Mapping[str, int]  # times that the model needed the step, and the case lacked it
    missing_one_of: Mapping[str, int]  # further times, when another activity would have done too
    passes: Mapping[str, int]  # firings in the alignments, of silent transitions too
    unmodelled: Mapping[str, int]  # events of each activity that the model lacks, commonest first
    unaligned: int  # cases past the search budget, which only `events` and `unmodelled` include
    activities: tuple[str, ...] = ()  # of the log; they say which pool and events are counted
