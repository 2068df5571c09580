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
        finished_after: A case is finished once one of these activities has happened.
        all_finished: Count every case as finished. Otherwise, without a rule, one is inferred.
        dormant_after: Count open cases that have been idle this long, such as 365d, and do not list
            them.
    """

    ends_with: list[str] | None = None
    finished: str | None = None
    finished_after: list[str] | None = None
    all_finished: bool = False
    dormant_after: str | None = None

    def rule(self) -> "CaseRule":
        from casecast.eventlog.open_cases import CaseRule

        return CaseRule(**vars(self))

    def mark(self, log: "EventLog", *, infer: bool, name: str | None = None) -> "EventLog":
        """Mark the finished cases, and print the notes on them, after the log's `name` if given."""
        from casecast.eventlog.open_cases import marked

        result = marked(log, self.rule(), infer=infer)
        for text in result.notes[len(log.notes) :]:
            note(text if name is None else f"{name}: {text}")
        return result


DEFAULT_CASES = CaseOptions()
