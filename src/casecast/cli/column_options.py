"""The options that choose which attributes a method may read."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from cyclopts import Parameter

if TYPE_CHECKING:
    from casecast.log import EventLog


@Parameter(name="*", group="Columns")
@dataclass(frozen=True, kw_only=True)
class ColumnOptions:
    """Which attributes to read. A command takes `columns: ColumnOptions = DEFAULT_COLUMNS`.

    Parameters
    ----------
    control_flow_only
        Base next steps on the order of activities alone.
    use_columns
        Use these columns although they might give the outcome away; commas between the names.
    ignore_columns
        Leave these columns out.
    """

    control_flow_only: bool = False
    use_columns: list[str] | None = None
    ignore_columns: list[str] | None = None

    def settings(self, log: "EventLog") -> dict[str, Any]:
        """The keywords of `Method.predictor` and of `train`, with names as this log has them."""
        from casecast.forecasting.names import column_settings

        return column_settings(
            log, None, self.control_flow_only, self.use_columns or (), self.ignore_columns or ()
        )


DEFAULT_COLUMNS = ColumnOptions()
