"""What the user asked for when reading a log."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self, TypedDict

from casecast.errors import UsageError
from casecast.eventlog.roles import candidates
from casecast.eventlog.timestamps import check_format
from casecast.formats.events.values import Format, format_key
from casecast.support.wording import quoted

_LIFECYCLE_MODES = ("auto", "complete", "all", "combine")


class ReadKeywords(TypedDict, total=False):
    """The keywords of `read_log`, for the functions that pass them on."""

    case: str | None
    activity: str | None
    timestamp: str | None
    timestamp_format: str | None
    separator: str | None
    encoding: str | None
    lifecycle: str
    sheet: str | None
    drop_bad_rows: bool


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The keywords of `read_log`, which explains them.

    Those named in `saved` come from a model's training log. They settle what the file leaves open,
    and give way where it plainly differs.
    """

    case: str | None = None
    activity: str | None = None
    timestamp: str | None = None
    timestamp_format: str | None = None
    separator: str | None = None
    encoding: str | None = None
    lifecycle: str = "auto"
    sheet: str | None = None
    drop_bad_rows: bool = False
    saved: frozenset[str] = frozenset()
    formats: Mapping[str, Format] = field(default_factory=dict)  # of a model's training columns

    def __post_init__(self) -> None:
        check_format(self.timestamp_format)
        if self.lifecycle not in _LIFECYCLE_MODES:
            raise UsageError(
                f"Unknown lifecycle mode {quoted(self.lifecycle)}; "
                f"use one of {', '.join(_LIFECYCLE_MODES)}."
            )

    def format_of(self, name: str, *, per_case: bool) -> Format | None:
        return self.formats.get(format_key(self.formats, name, per_case=per_case))

    def for_columns(self, names: Sequence[str], notes: list[str]) -> Self:
        """Without the saved columns that are absent, where another can be guessed for the role."""
        settings = self
        columns = {"case": self.case, "activity": self.activity, "timestamp": self.timestamp}
        for role, name in columns.items():
            if name is None or role not in self.saved or name in names or name.lower() == "none":
                continue
            parts = name.split("+") if role == "timestamp" else [name]
            if all(candidates(role, names, part) for part in parts):
                continue
            if role == "timestamp" or candidates(role, names):
                notes.append(f"The log lacks {quoted(name)}, the training log's {role} column.")
                settings = replace(settings, **{role: None})  # type: ignore[arg-type]
        return settings
