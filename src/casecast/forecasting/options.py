"""What a user can ask a model about a log."""

from dataclasses import dataclass
from typing import Any, Self

from casecast.errors import UsageError
from casecast.eventlog.durations import Duration, parse_duration
from casecast.eventlog.log import End
from casecast.eventlog.open_cases import CaseRule
from casecast.eventlog.times import Timestamp
from casecast.support.names import Names

_RULE_OPTIONS = ("ends_with", "finished", "dormant_after")


@dataclass(frozen=True, kw_only=True)
class PredictOptions:
    """By default: the next step of each open case, as of the log's last timestamp.

    Attributes:
        every_prefix: forecast every prefix of every case, each as of its own last event.
        all_cases: forecast finished and dormant cases too.
        as_of: the moment of the forecast; later events are ignored.
        risk_of: rank cases by the chance that this activity still happens.
        within: count the activity only if it happens this soon, such as "30d".
        deadline: rank cases by the chance of not being finished by the time in this column, or
            this long after their start.
        top: keep only the first cases of the ranking.
        keep: attributes to copy into the table, as they stood at the moment.
        remaining_time: add the median remaining days and an 80% interval.
        path: add the likeliest remaining path.
        reasons: add what the next-step forecast rests on.
        rule: replaces the parts that it gives of the model's rule for open cases.
    """

    every_prefix: bool = False
    all_cases: bool = False
    as_of: Timestamp | None = None
    risk_of: str | None = None
    within: Duration | None = None
    deadline: Duration | None = None
    top: int | None = None
    keep: Names = ()
    remaining_time: bool = False
    path: bool = False
    reasons: bool = False
    rule: CaseRule | None = None

    @classmethod
    def of(cls, **options: Any) -> Self:
        """From the command's options, where `ends_with` and its siblings stand for `rule`."""
        parts = {name: options.pop(name) for name in _RULE_OPTIONS if name in options}
        return cls(**options, rule=CaseRule.of(**parts)) if parts else cls(**options)

    def __post_init__(self) -> None:
        if isinstance(self.risk_of, End):
            raise UsageError(
                "risk_of takes an activity, not END; remaining_time=True gives the chance that a "
                "case finishes, and deadline the chance that it does not in time."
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
        if self.top is not None and self.top < 1:
            raise UsageError(f"`top` is {self.top}; give 1 or more.")
        if self.within is not None:
            parse_duration(self.within, "`within`")

    @property
    def has_risk(self) -> bool:
        return self.risk_of is not None or self.deadline is not None

    @property
    def is_ranking(self) -> bool:
        return self.has_risk and not self.every_prefix

    @property
    def outlook_option(self) -> str | None:
        """The first option that looks beyond the next step."""
        asked = {
            "`risk_of`": self.risk_of is not None,
            "`deadline`": self.deadline is not None,
            "`remaining_time`": self.remaining_time,
            "`path`": self.path,
        }
        return next((option for option, given in asked.items() if given), None)

    def facts(self, when: str | None) -> dict[str, str]:
        """What was asked, in words for a page's heading."""
        facts = {} if when is None or self.every_prefix else {"As of": when}
        if self.risk_of is not None:
            facts["Risk of"] = self.risk_of + (f" within {self.within}" if self.within else "")
        if self.deadline is not None:
            facts["Risk of"] = f"missing the deadline ({self.deadline})"
        return facts
