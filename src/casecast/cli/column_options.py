"""The options that choose which attributes a method may read."""

from dataclasses import dataclass

from cyclopts import Parameter


@Parameter(name="*", group="Columns")
@dataclass(frozen=True, kw_only=True)
class ColumnOptions:
    """Which attributes to read.

    Args:
        control_flow_only: Base next steps on the order of activities alone.
        use_columns: Use these columns although they might give the outcome away; commas between the
            names.
        ignore_columns: Leave these columns out.
    """

    control_flow_only: bool = False
    use_columns: list[str] | None = None
    ignore_columns: list[str] | None = None


DEFAULT_COLUMNS = ColumnOptions()
