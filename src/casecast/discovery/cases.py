"""The cases that a miner learns from."""

import numpy as np

from casecast.errors import UsageError
from casecast.log import EventLog


def finished_cases(log: EventLog) -> EventLog:
    """Without the open cases, whose last events would pass for ends; all if none is finished."""
    if not isinstance(log, EventLog):
        raise UsageError(f"A miner takes an event log, not a {type(log).__name__}; use read_log.")
    if log.finished.all() or not log.finished.any():
        return log
    return log.take(np.flatnonzero(log.finished))
