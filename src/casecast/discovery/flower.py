"""The flower: the model that allows everything."""

from casecast.eventlog.log import EventLog
from casecast.models.tree import TAU, Operator, ProcessTree, leaf, node


def discover_flower(log: EventLog) -> ProcessTree:
    """Any sequence of the log's activities.

    Every activity and the end of the case are alternatives in one marking, so a uniform forecast
    gives each the same probability.

    >>> discover_flower(EventLog.from_traces([["order", "pay"]]))
    ↺(τ, ×('order', 'pay'))
    """
    if not log.activities:
        return TAU
    return node(Operator.LOOP, TAU, node(Operator.CHOICE, *map(leaf, log.activities)))
