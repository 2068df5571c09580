"""What the user asked for when reading a log."""

from dataclasses import dataclass

from casecast.errors import UsageError
from casecast.eventlog.timestamps import check_format
from casecast.support.wording import quoted

_LIFECYCLE_MODES = ("auto", "complete", "all", "combine")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The keywords of `read_log`, which explains them."""

    case: str | None = None
    activity: str | None = None
    timestamp: str | None = None
    timestamp_format: str | None = None
    separator: str | None = None
    encoding: str | None = None
    lifecycle: str = "auto"
    sheet: str | None = None
    drop_bad_rows: bool = False

    def __post_init__(self) -> None:
        check_format(self.timestamp_format)
        if self.lifecycle not in _LIFECYCLE_MODES:
            raise UsageError(
                f"Unknown lifecycle mode {quoted(self.lifecycle)}; "
                f"use one of {', '.join(_LIFECYCLE_MODES)}."
            )
