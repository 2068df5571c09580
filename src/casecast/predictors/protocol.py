"""What every predictor offers, ours and users' own alike."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np

from casecast.errors import UsageError
from casecast.eventlog.log import EventLog, Prefixes
from casecast.support.arrays import Bools, Floats
from casecast.support.state import State

UNSEEN_ACTIVITY, UNSEEN_VALUE = "unseen activity", "unseen value"  # reasons for a fallback


@runtime_checkable
class Predictor(Protocol):
    """Constructors take settings, `fit` starts afresh, learned attributes end in an underscore.

    A predictor may also have any attribute of `Traits`, and the methods of the protocols below.
    """

    def fit(self, log: EventLog) -> Self: ...

    def predict(self, log: EventLog, rows: Prefixes) -> Floats:
        """A distribution per row, over the training log's activities and then END.

        It may depend only on the first `position` events of the row's case.
        """
        ...


class Traits(NamedTuple):
    """A predictor's optional attributes, with the values that stand for absent ones."""

    uses_attributes: bool = False  # whether it reads times or columns
    summary_: str = ""  # what `fit` chose, in a few words, such as "order 4"
    columns_: Sequence[str] = ()  # the columns that it reads
    left_out_: Mapping[str, str] = {}  # the other columns, each with the reason
    control_flow_: Predictor | None = None  # answers for cases that are given as bare names
    weighs_idle_time: bool = True  # whether a case's idle time may correct forecasts that use times


def traits(predictor: Predictor) -> Traits:
    return Traits._make(getattr(predictor, *item) for item in Traits._field_defaults.items())


class Forecasts(NamedTuple):
    probabilities: Floats
    fallbacks: dict[str, Bools]  # per reason, the rows that a fallback rule answered


@runtime_checkable
class ReportsFallbacks(Protocol):
    """A predictor that cannot always answer by its own method, and says where."""

    def forecast(self, log: EventLog, rows: Prefixes) -> Forecasts: ...

    def predict(self, log: EventLog, rows: Prefixes) -> Floats:
        return self.forecast(log, rows).probabilities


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


def check_distributions(answer: Any, prefixes: int, outcomes: int) -> Floats:
    """What a predictor gave, if it keeps to the protocol."""
    probabilities, shape = np.asarray(answer), (prefixes, outcomes)
    if probabilities.shape != shape:
        raise UsageError(
            f"predict gave shape {probabilities.shape}; give {shape}: a row per prefix, and a"
            " column per training activity and then END."
        )
    probabilities = probabilities.astype(np.float64, copy=False)
    if not (probabilities.min() >= 0 and np.allclose(probabilities.sum(axis=1), 1, atol=1e-3)):
        raise UsageError("predict gave a row that is no distribution; each must add up to 1.")
    return probabilities
