"""How busy the process is: the cases that wait after each activity, and their order."""

from collections.abc import Sequence
from functools import cached_property
from typing import Final, NamedTuple, Self

import numpy as np

from casecast.eventlog.log import EventLog
from casecast.eventlog.prefixes import last_codes, whole_cases
from casecast.eventlog.times import last_times
from casecast.support.arrays import Floats, Ints
from casecast.support.jit import kernel
from casecast.survival.suffixes import Suffixes

_SIDES: Final = ("left", "right")  # half of those that came at the same time are ahead
_PATIENT = 0.95  # a case leaves its queue after twice this quantile of the waits in it


class Queues(NamedTuple):
    """The open cases of a whole export."""

    since: dict[str, Ints]  # per last activity, when each case did it, in order
    cases: int  # in the export, finished ones too

    @classmethod
    def of(cls, log: EventLog) -> Self:
        """From a marked log with times, as it stood at the time of the forecast."""
        rows = whole_cases(log).take(~log.finished & (log.lengths > 0))
        last, times = last_codes(log, rows), last_times(log, rows)
        since = {log.activities[code]: np.sort(times[last == code]) for code in np.unique(last)}
        return cls(since, len(log))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        since = {
            name: np.sort(np.concatenate([s.since[name] for s in parts if name in s.since]))
            for name in sorted({name for part in parts for name in part.since})
        }
        return cls(since, sum(part.cases for part in parts))


class QueueHistory:
    """The queues during training. A case that waits longer than nearly all is not in the queue."""

    def __init__(self, suffixes: Suffixes, times: Ints, fraction: float) -> None:
        last, moved = suffixes.last_activity, suffixes.steps >= 0
        self._last, self._fraction = last, fraction
        self._waiting = np.flatnonzero((suffixes.waits > 0) & (last >= 0))
        self._patience = {
            code: np.quantile(suffixes.waits[moved & (last == code)], _PATIENT) * 2
            for code in np.unique(last[moved & (last >= 0)]).tolist()
        }
        patience = np.array([self._patience.get(code, 0) for code in range(last.max() + 1)] + [0])
        self._since = times.astype(np.float64)
        self._until = self._since + np.minimum(suffixes.waits, patience[last])

    def at(self, prefix: Ints, now: Floats) -> Floats:
        """Per training prefix at some time: the cases ahead, those in its queue, and all open."""
        counts, rows = np.zeros((3, len(now))), self._waiting
        counts[2] = _open_at(self._since[rows], self._until[rows], now)
        queue, last = self._last[rows], self._last[prefix]
        for code in self._patience:
            members, asked = rows[queue == code], np.flatnonzero(last == code)
            members = members[np.argsort(self._since[members], kind="stable")]
            since, until = self._since[members], self._until[members]
            order = np.argsort(now[asked]), np.argsort(until)
            for side in _SIDES:
                earlier = since.searchsorted(self._since[prefix[asked]], side)
                counts[0, asked] += _ahead(earlier, now[asked], until, *order) / 2
            counts[1, asked] = _open_at(since, until, now[asked])
        return counts.T / self._fraction

    def today(
        self, queues: Queues, activities: Sequence[str], last: Ints, now: Floats, idle: Floats
    ) -> Floats:
        """The same for the cases of an export."""
        counts = np.zeros((3, len(now)))
        for code, patience in self._patience.items():
            if (since := queues.since.get(activities[code])) is not None:
                gone, own = since.searchsorted(now - patience, "right"), last == code
                for side in _SIDES:
                    earlier = since.searchsorted((now - idle)[own], side)
                    counts[0, own] += np.maximum(earlier - gone[own], 0) / 2
                counts[1, own] = len(since) - gone[own]
                counts[2] += len(since) - gone
        return counts.T

    @cached_property
    def least_cases(self) -> float:
        """An export with fewer cases is an excerpt, and says nothing about the queues."""
        since, until = self._since[self._waiting], self._until[self._waiting]
        usual = np.median(_open_at(since, until, since)) if len(since) else 0
        return max(usual / self._fraction / 2, 2)


def _open_at(since: Floats, until: Floats, now: Floats) -> Ints:
    return np.sort(since).searchsorted(now, "right") - np.sort(until).searchsorted(now, "right")


@kernel
def _ahead(earlier: Ints, now: Floats, until: Floats, by_now: Ints, by_until: Ints) -> Ints:
    """Per query, how many of the first `earlier` cases still wait. `left` is a Fenwick tree."""
    left, counts, gone = np.zeros(len(until) + 1, np.int64), earlier.copy(), 0
    for query in by_now:
        while gone < len(until) and until[by_until[gone]] <= now[query]:
            node = by_until[gone] + 1
            while node < len(left):
                left[node] += 1
                node += node & -node
            gone += 1
        node = earlier[query]
        while node:
            counts[query] -= left[node]
            node -= node & -node
    return counts
