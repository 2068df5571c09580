"""The automaton as a predictor."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from casecast.eventlog.log import EventLog, Prefixes
from casecast.predictors.automaton.miner import DEFAULT_PLACES, discover_automaton
from casecast.predictors.automaton.model import Automaton, Located
from casecast.predictors.catalog import size_setting
from casecast.predictors.protocol import Forecasts, ReportsFallbacks
from casecast.support.state import State

NO_ARROW, NO_VALUE = "step without an arrow", "rule without a value"  # reasons for a fallback


@dataclass(kw_only=True, eq=False)
class AutomatonPredictor(ReportsFallbacks):
    """Forecasts that are read off `automaton_`, the result of `discover_automaton`."""

    seed: int = 0
    max_places: int = DEFAULT_PLACES
    control_flow_only: bool = False
    use_columns: Sequence[str] = ()
    ignore_columns: Sequence[str] = ()

    weighs_idle_time = False  # the diagram is the whole model
    _names_only = False

    def __post_init__(self) -> None:
        size_setting(self.max_places)
        self.uses_attributes = not self.control_flow_only

    def fit(self, log: EventLog) -> Self:
        return self._keep(discover_automaton(log, **asdict(self)))

    def _keep(self, automaton: Automaton) -> Self:
        self.automaton_, self.summary_ = automaton, automaton.summary
        self.net_ = automaton.to_net()
        self.columns_, self.left_out_ = automaton.columns, automaton.left_out
        timed = automaton.features is not None and automaton.features.timed
        self.uses_attributes = not self._names_only and (timed or bool(self.columns_))
        self.control_flow_: Self | None = None
        if self.uses_attributes:
            self.control_flow_ = type(self)(**asdict(self))
            self.control_flow_._names_only = True
            self.control_flow_._keep(automaton)
        return self

    def locate(self, log: EventLog, rows: Prefixes) -> Located:
        return self.automaton_.locate(log, rows, names_only=self._names_only)

    def forecast(self, log: EventLog, rows: Prefixes) -> Forecasts:
        located = self.locate(log, rows)
        fallbacks = {NO_ARROW: located.jumped, NO_VALUE: located.unanswered}
        return Forecasts(self.automaton_.forecasts[located.choice], fallbacks)

    def explain(self, log: EventLog, rows: Prefixes) -> list[str]:
        """The place, the rule if one applies, and the likeliest step there."""
        located = self.locate(log, rows)
        keys = np.column_stack((located.choice, located.jumped, located.unanswered)).tolist()
        texts = {key: self._reason(*key) for key in set(map(tuple, keys))}
        return [texts[tuple(key)] for key in keys]

    def _reason(self, choice: int, jumped: bool, unanswered: bool) -> str:
        automaton = self.automaton_
        where = f"place {automaton.place_of[choice]}"
        where += " (after a step without an arrow)" * jumped
        if conditions := automaton.conditions(choice):
            where += f", rule {automaton.name_of(choice)}: {' and '.join(conditions)}"
        elif unanswered:
            where += ", whose rules need a value that the case lacks"
        return f"{where} → {automaton.likeliest(choice)}"

    def to_state(self) -> State:
        return {"settings": asdict(self), "automaton": self.automaton_.to_state()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(**state["settings"])._keep(Automaton.from_state(state["automaton"]))
