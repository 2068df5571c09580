"""How busy the process is: the cases that wait after each activity, and their order."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from casecast.eventlog.log import EventLog
from casecast.eventlog.prefixes import last_codes, whole_cases
from casecast.eventlog.times import last_times
from casecast.support.arrays import Ints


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
    def joined(cls, shares: Sequence[Self]) -> Self:
        since = {
            name: np.sort(np.concatenate([s.since[name] for s in shares if name in s.since]))
            for name in sorted({name for share in shares for name in share.since})
        }
        return cls(since, sum(share.cases for share in shares))
