"""The page of `backtest`."""

from collections.abc import Mapping, Sequence

import polars as pl

from casecast.evaluation.backtest_scores import BASELINES, calibration
from casecast.report.page import write_page
from casecast.support.files import StrPath


def write_backtest_report(
    table: pl.DataFrame,
    forecasts: Sequence[pl.DataFrame],
    path: StrPath,
    *,
    title: str = "Backtest",
    facts: Mapping[str, object] | None = None,
    notes: Sequence[str] = (),
    command: Sequence[str] | None = None,
) -> None:
    """Write the table of `backtest`, and the `forecasts` that it collected. It names no case."""
    *mornings, overall = table.to_dicts()
    write_page(
        "backtest.html",
        path,
        command=command,
        title=title,
        given=facts or {},
        notes=notes,
        mornings=mornings,
        overall=overall,
        baselines=BASELINES,
        bands=calibration(pl.concat(forecasts)).to_dicts(),
    )
