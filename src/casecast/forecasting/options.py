"""What a user can ask a model about a log."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from casecast.errors import UsageError
from casecast.eventlog.durations import Duration, parse_duration
from casecast.eventlog.log import End, EventLog
from casecast.eventlog.open_cases import CaseRule
from casecast.eventlog.times import Timestamp
from casecast.support.limits import whole_number
from casecast.support.names import Names
from casecast.survival.risks import Risk

_RULE = ("ends_with", "finished", "finished_after", "all_finished", "dormant_after")


@dataclass(frozen=True, kw_only=True)
class PredictOptions:
    """The keywords of `Forecaster.predict`, which explains them."""

    every_prefix: bool = False
    all_cases: bool = False
    as_of: Timestamp | None = None
    hindsight: bool = False
    risk_of: str | None = None
    within: Duration | None = None
    deadline: Duration | None = None
    top: int | None = None
    keep: Names = ()
    remaining_time: bool = False
    path: bool = False
    reasons: bool = False
    rule: CaseRule = field(default_factory=CaseRule)  # replaces those parts of the model's

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Self:
        """From a function's arguments. `ends_with` and its siblings add to `rule`."""
        given = {
            field.name: arguments[field.name] for field in fields(cls) if field.name in arguments
        }
        rule = CaseRule(**{name: arguments[name] for name in _RULE if name in arguments})
        given["rule"] = rule.updated(given.get("rule"))
        return cls(**given)

    def __post_init__(self) -> None:
        if isinstance(self.risk_of, End):
            raise UsageError(
                "`risk_of` takes an activity, not END; `remaining_time` gives the chance that a "
                "case finishes, and `deadline` the chance that it does not in time."
            )
        if self.risk_of is not None and self.deadline is not None:
            raise UsageError("`risk_of` and `deadline` are two rankings; ask for one at a time.")
        if self.within is not None and self.risk_of is None:
            raise UsageError("`within` needs `risk_of`, the activity that may happen that soon.")
        if self.top is not None and not self.is_ranking:
            raise UsageError(
                "`top` cuts the ranking of open cases; give it with `risk_of` or `deadline`, and "
                "without `every_prefix`."
            )
        if self.top is not None:
            whole_number(self.top, "top", 1)
        if self.within is not None:
            parse_duration(self.within, "`within`")

    @property
    def has_risk(self) -> bool:
        return self.risk_of is not None or self.deadline is not None

    @property
    def is_ranking(self) -> bool:
        return self.has_risk and not self.every_prefix

    @property
    def survival_option(self) -> str | None:
        """The first option that looks beyond the next step."""
        asked = {
            "`risk_of`": self.risk_of is not None,
            "`deadline`": self.deadline is not None,
            "`remaining_time`": self.remaining_time,
            "`path`": self.path,
        }
        return next((option for option, given in asked.items() if given), None)

    def risk(self, log: EventLog, activities: tuple[str, ...]) -> Risk | None:
        if not self.has_risk:
            return None
        return Risk.of(log, activities, self.risk_of, self.within, self.deadline)

    def facts(self, when: str | None) -> dict[str, str]:
        """What was asked, in words for a page's heading."""
        facts = {} if when is None or self.every_prefix else {"As of": when}
        if self.risk_of is not None:
            facts["Risk of"] = self.risk_of + (f" within {self.within}" if self.within else "")
        if self.deadline is not None:
            facts["Risk of"] = f"missing the deadline ({self.deadline})"
        return facts
