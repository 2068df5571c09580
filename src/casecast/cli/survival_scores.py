"""The options of `compare` that score more than the next step, and their table."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from cyclopts import Parameter

from casecast.cli.output import print_table

if TYPE_CHECKING:
    import polars as pl


@Parameter(name="*", group="Beyond the next step")
@dataclass(frozen=True, kw_only=True)
class SurvivalOptions:
    """What else to score.

    Args:
        remaining_time: Also score the remaining time and its 80% interval.
        path: Also score the remaining path.
        risk_of: Also score the chance that one of these activities still happens.
        within: Count the activity only if it happens this soon, such as 30d.
    """

    remaining_time: bool = False
    path: bool = False
    risk_of: str | None = None
    within: str | None = None


NO_SURVIVAL = SurvivalOptions()


def show_survival_scores(table: "pl.DataFrame") -> None:
    first = 0 if table["log"].n_unique() > 1 else 1
    header = (
        "log",
        "measure",
        "score",
        "95% interval",
        "last activity alone",
        "95% interval",
        "prefixes",
    )
    rows = [
        (log, measure, *_cells(*figures[:3]), *_cells(*figures[3:]), f"{prefixes:,}")[first:]
        for log, measure, *figures, prefixes in table.iter_rows()
    ]
    print()
    print_table(header[first:], rows, align="<<>>>>>"[first:])


def _cells(score: float, low: float, high: float) -> tuple[str, str]:
    return f"{score:.4g}", f"{low:.4g}-{high:.4g}"
