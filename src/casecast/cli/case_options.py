"""The options that tell finished cases from open ones."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from cyclopts import Parameter

from casecast.cli.output import note

if TYPE_CHECKING:
    from casecast.eventlog.log import EventLog
    from casecast.eventlog.open_cases import CaseRule


@Parameter(name="*", group="Open cases")
@dataclass(frozen=True, kw_only=True)
class CaseOptions:
    """Which cases are finished.

    Args:
        ends_with: The last activities of finished cases, with commas between them; other cases are
            open.
        finished: A column that says yes or holds a date in finished cases, or COLUMN=VALUE,VALUE.
        dormant_after: Count open cases that have been idle this long, such as 365d, and do not list
            them.
    """

    ends_with: list[str] | None = None
    finished: str | None = None
    dormant_after: str | None = None

    def rule(self) -> "CaseRule":
        from casecast.eventlog.open_cases import CaseRule

        return CaseRule(**vars(self))

    def mark(self, log: "EventLog") -> "EventLog":
        """The log with its finished cases marked. Prints how many there are."""
        if self == DEFAULT_CASES:
            return log
        from casecast.eventlog.open_cases import counts_text
        from casecast.eventlog.times import has_times, resolve_as_of

        rule = self.rule()
        log = rule.mark(log)
        counts = rule.count_cases(log, resolve_as_of(log, None) if has_times(log) else None)
        note(f"Cases: {counts_text(counts)}.")
        return log


DEFAULT_CASES = CaseOptions()
