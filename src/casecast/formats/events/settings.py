"""What the user asked for when reading a log."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The keywords of `read_log`, which explains them."""

    case: str | None
    activity: str | None
    timestamp: str | None
    timestamp_format: str | None
    separator: str | None
    encoding: str | None
    lifecycle: str
    sheet: str | None
    drop_bad_rows: bool
