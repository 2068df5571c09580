"""The flower: the model that allows everything."""

from casecast.formats.logs import LogLike, as_log
from casecast.models.tree import TAU, Operator, ProcessTree, leaf, node


def discover_flower(log: LogLike) -> ProcessTree:
    """Any sequence of the log's activities.

    Every activity and the end of the case are alternatives in one marking, so a uniform forecast
    gives each the same probability.

    >>> from casecast import EventLog
    >>> discover_flower(EventLog.from_traces([["order", "pay"]]))
    ↺(τ, ×('order', 'pay'))
    """
    if not (activities := as_log(log).activities):
        return TAU
    return node(Operator.LOOP, TAU, node(Operator.CHOICE, *map(leaf, activities)))
