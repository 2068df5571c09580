"""What a user can ask a model about a log."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from casecast.errors import UsageError
from casecast.eventlog.durations import Duration
from casecast.eventlog.log import End, EventLog
from casecast.eventlog.open_cases import CaseRule
from casecast.eventlog.times import Timestamp
from casecast.eventlog.working_days import WorkingDays
from casecast.forecasting.risks import Risk, parse_span
from casecast.formats.holidays import Holidays, read_holidays
from casecast.support.limits import whole_number
from casecast.support.names import Names, names_of, resolve_names

_RULE = ("ends_with", "finished", "finished_after", "all_finished", "dormant_after")


@dataclass(frozen=True, kw_only=True)
class PredictOptions:
    """The keywords of `Forecaster.predict`, which explains them."""

    every_prefix: bool = False
    all_cases: bool = False
    as_of: Timestamp | None = None
    hindsight: bool = False
    risk_of: Names | None = None
    within: Duration | None = None
    deadline: Duration | None = None
    since: Names = ()
    holidays: Holidays | None = None
    top: int | None = None
    keep: Names = ()
    remaining_time: bool = False
    path: bool = False
    reasons: bool = False
    rule: CaseRule = field(default_factory=CaseRule)  # replaces those parts of the model's
    days_off: tuple[int, ...] = field(init=False, default=())  # `holidays`, read once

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
            parse_span(self.within, "`within`")
        object.__setattr__(self, "since", names_of(self.since))
        if self.risk_of is not None:
            object.__setattr__(self, "risk_of", names_of(self.risk_of))
            if not "".join(self.risk_of).strip(", "):
                raise UsageError("`risk_of` is empty; name an activity.")
        if self.since and self.deadline is None:
            raise UsageError("`since` needs `deadline`, the time allowed after that activity.")
        if self.holidays is not None:
            spans = {"`within`": self.within, "`deadline`": self.deadline}
            if not any(WorkingDays.parse(span, option) for option, span in spans.items()):
                raise UsageError("`holidays` needs working days, as in `within='5bd'`.")
            object.__setattr__(self, "days_off", read_holidays(self.holidays))

    @property
    def is_ranking(self) -> bool:
        return (self.risk_of is not None or self.deadline is not None) and not self.every_prefix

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

    def risks(self, log: EventLog, known: tuple[str, ...]) -> dict[str, Risk]:
        """The risks that are asked for, by the name of their column. The first ranks the list."""
        asked, holidays = [], self.days_off
        if self.risk_of is not None:
            asked.append(Risk.of_activities(known, self.risk_of, self.within, holidays))
        if self.deadline is not None:
            since = resolve_names(self.since, sorted({*known, *log.activities}), "activity")
            asked.append(Risk.of_deadline(log, self.deadline, since, holidays))
            if since and asked[-1].column is not None:
                raise UsageError("`since` needs a `deadline` such as 14d, not a column of dates.")
        return dict(zip(("risk", "deadline_risk"), asked, strict=False))

    def facts(self, when: str | None) -> dict[str, str]:
        """What was asked, in words for a page's heading."""
        facts = {} if when is None or self.every_prefix else {"As of": when}
        if self.risk_of is not None:
            soon = f" within {self.within}" if self.within else ""
            facts["Risk of"] = ", ".join(self.risk_of) + soon
        if self.deadline is not None:
            since = f" since {', '.join(self.since)}" * bool(self.since)
            title = "Risk of" if self.risk_of is None else "Deadline risk"
            facts[title] = f"missing the deadline ({self.deadline}{since})"
        return facts
