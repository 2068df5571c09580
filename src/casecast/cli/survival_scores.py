"""The options of `compare` that score more than the next step, and their table."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from cyclopts import Parameter

from casecast.cli.output import print_table

if TYPE_CHECKING:
    from collections.abc import Mapping

    import polars as pl

    from casecast.evaluation.design import Design
    from casecast.eventlog.log import EventLog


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

    def score(self, logs: "Mapping[str, EventLog]", design: "Design") -> "pl.DataFrame | None":
        """A row per log and measure, or None if nothing is asked for."""
        if self == NO_SURVIVAL:
            return None
        import polars as pl

        from casecast.evaluation.survival_scores import score_survival

        return pl.concat(
            score_survival(log, design, **asdict(self)).select(pl.lit(name).alias("log"), pl.all())
            for name, log in logs.items()
        )


NO_SURVIVAL = SurvivalOptions()


def show_survival_scores(table: "pl.DataFrame") -> None:
    first = 0 if table["log"].n_unique() > 1 else 1
    header = ("log", "measure", "score", "last activity alone", "prefixes")
    rows = [
        (log, measure, f"{score:.4g}", f"{baseline:.4g}", f"{prefixes:,}")[first:]
        for log, measure, score, baseline, prefixes in table.iter_rows()
    ]
    print()
    print_table(header[first:], rows, align="<<>>>"[first:])
