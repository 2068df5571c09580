"""The cases that a miner learns from."""

import numpy as np

from casecast.eventlog.log import EventLog
from casecast.formats.logs import LogLike, as_log


def finished_cases(log: LogLike) -> EventLog:
    """Without the open cases, whose last events would pass for ends; all if none is finished."""
    log = as_log(log)
    if log.finished.all() or not log.finished.any():
        return log
    return log.take(np.flatnonzero(log.finished))
