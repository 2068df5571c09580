"""What every predictor offers, ours and users' own alike."""

from typing import NamedTuple, Protocol, Self, runtime_checkable

from casecast.eventlog.log import EventLog, Prefixes
from casecast.support.arrays import Bools, Floats
from casecast.support.state import State

UNSEEN_ACTIVITY, UNSEEN_VALUE = "unseen activity", "unseen value"  # reasons for a fallback


@runtime_checkable
class Predictor(Protocol):
    """Constructors take settings, `fit` starts afresh, learned attributes end in an underscore.

    After `fit`, an optional `summary_` says in a few words what was chosen, such as "order 4".
    An optional `uses_attributes = True` marks a predictor that reads more than control flow.
    """

    def fit(self, log: EventLog) -> Self: ...

    def predict(self, log: EventLog, rows: Prefixes) -> Floats:
        """A distribution per row, over the training log's activities and then END.

        It may depend only on the first `position` events of the row's case.
        """
        ...


class Forecasts(NamedTuple):
    probabilities: Floats
    fallbacks: dict[str, Bools]  # per reason, the rows that a fallback rule answered


@runtime_checkable
class ReportsFallbacks(Protocol):
    """A predictor that cannot always answer by its own method, and says where."""

    def forecast(self, log: EventLog, rows: Prefixes) -> Forecasts: ...


@runtime_checkable
class Explains(Protocol):
    """A predictor that can say, in a line per row, what led to its forecast."""

    def explain(self, log: EventLog, rows: Prefixes) -> list[str]: ...


@runtime_checkable
class Storable(Protocol):
    """A fitted predictor that can be saved without pickle."""

    def to_state(self) -> State: ...

    @classmethod
    def from_state(cls, state: State) -> Self: ...


def forecast(predictor: Predictor, log: EventLog, rows: Prefixes) -> Forecasts:
    """Any predictor's probabilities, with its fallbacks if it has any."""
    if isinstance(predictor, ReportsFallbacks):
        return predictor.forecast(log, rows)
    return Forecasts(predictor.predict(log, rows), {})
