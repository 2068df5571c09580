"""Making the interval of remaining time hold as many cases as it promises."""

import numpy as np

from casecast.eventlog.censoring import ENDS, time_of
from casecast.eventlog.events import NO_TIME
from casecast.eventlog.log import EventLog, Prefixes
from casecast.eventlog.times import last_times
from casecast.support.arrays import Ints
from casecast.survival.suffixes import Suffixes

INTERVAL = 0.8
TAIL = (1 - INTERVAL) / 2

_TAILS = (0.03, 0.2)  # the least and the most
_PRIOR_WEIGHT = 100  # so many cases count as much as the plain tail


def calibrated_tail(
    suffixes: Suffixes, places: Ints, drawn: Ints, log: EventLog, rows: Prefixes
) -> float:
    """The fraction of suffixes to leave out at each end, judged by prefixes of the training log.

    `places` are their own rows in the suffixes, and `drawn` holds the rows of similar prefixes.
    """
    until, now = suffixes.until(ENDS), last_times(log, rows)
    # The suffixes' waits are rounded, and a true time can miss an interval by a second.
    ends = time_of(log, rows, ENDS)
    truth = np.where(np.isfinite(ends) & (now != NO_TIME), ends - now, until[places])
    times = until[drawn]
    others = np.isfinite(times) & (suffixes.last_row[drawn] != suffixes.last_row[places, None])
    judged = np.isfinite(truth) & others.any(axis=1)
    if not judged.any():
        return TAIL
    below, above = (
        (others & side).sum(axis=1) for side in (times <= truth[:, None], times >= truth[:, None])
    )
    depth = np.minimum(below, above)[judged] / others.sum(axis=1)[judged]
    cases = len(np.unique(rows.case[judged]))
    tail = np.clip(np.quantile(depth, 1 - INTERVAL), *_TAILS)
    return float((cases * tail + _PRIOR_WEIGHT * TAIL) / (cases + _PRIOR_WEIGHT))
