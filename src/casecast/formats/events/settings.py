"""What the user asked for when reading a log."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypedDict

from casecast.errors import UsageError
from casecast.eventlog.roles import candidates, parts_of
from casecast.eventlog.timestamps import check_format
from casecast.formats.events.values import Format, format_key
from casecast.support.names import Names, names_of
from casecast.support.wording import quoted

_LIFECYCLE_MODES = ("auto", "complete", "all", "combine")
_ROLES = ("case", "activity", "timestamp")


class ReadKeywords(TypedDict, total=False):
    """The keywords of `read_log`, for the functions that pass them on."""

    case: Names | None
    activity: Names | None
    timestamp: Names | None
    order: str | None
    wide: bool
    timestamp_format: str | None
    separator: str | None
    encoding: str | None
    lifecycle: str
    sheet: str | None
    drop_bad_rows: bool
    drop_duplicates: bool


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The keywords of `read_log`, which explains them.

    Those named in `saved` come from a model's training log. They settle what the file leaves open,
    and give way where it plainly differs.
    """

    case: str | None = None
    activity: str | None = None
    timestamp: str | None = None
    order: str | None = None
    wide: bool = False
    timestamp_format: str | None = None
    separator: str | None = None
    encoding: str | None = None
    lifecycle: str = "auto"
    sheet: str | None = None
    drop_bad_rows: bool = False
    drop_duplicates: bool = False
    attributes: bool = True  # without them, the log and its notes are otherwise the same
    clock: str | None = None  # how the training log wrote its time of day, if in digits only
    ties: str | None = None  # what became of its ties, if it ran newest first
    start: str | None = None  # the column of its steps' starts
    milestones: Sequence[str] = ()  # its activities that never have an end
    saved: frozenset[str] = frozenset()
    formats: Mapping[str, Format] = field(default_factory=dict)  # of a model's training columns

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        """From keywords, in which a list of columns stands for `A+B`."""
        given = {role: options[role] for role in _ROLES if options.get(role) is not None}
        joined = {role: "+".join(names_of(names)) for role, names in given.items()}
        return cls(**{**options, **joined})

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
        for role in _ROLES:
            name = getattr(self, role)
            if name is None or role not in self.saved or name in names or name.lower() == "none":
                continue
            if parts_of(name, names):
                continue
            if role == "timestamp" or candidates(role, names):
                notes.append(f"The log lacks {quoted(name)}, the training log's {role} column.")
                settings = replace(settings, **{role: None})  # type: ignore[arg-type]
        return settings
