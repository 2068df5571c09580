"""The scores of a backtest's list at one cut-off, and over all of them."""

from typing import NamedTuple

import numpy as np
import polars as pl

from casecast.support.arrays import Floats, tied

ALL = "all"
BASELINES = {
    "baseline_brier": "the rate per last activity",
    "open_baseline_brier": "that rate among the open cases of earlier mornings",
}
_BRIERS = ("brier", *BASELINES)
_BANDS = 10
_WEIGHTS = ("listed", "judged")


class Coverage(NamedTuple):
    """How often the remaining time fell in its interval. A case still open counts only in part."""

    judged: float  # cases
    inside: float  # those of them that finished within their interval


def calibration(forecasts: pl.DataFrame) -> pl.DataFrame:
    """Per band of risk: its cases, their mean `risk`, and the fraction in which it `happened`."""
    band = pl.Series(np.minimum(tied(forecasts["risk"]) * _BANDS, _BANDS - 1).astype(np.int64))
    bands = forecasts.group_by(band=band).agg(pl.col("risk", "happened").mean(), cases=pl.len())
    low, high = pl.col("band") / _BANDS, (pl.col("band") + 1) / _BANDS
    return bands.sort("band").select("cases", "risk", "happened", low=low, high=high)


def cutoff_scores(
    forecasts: pl.DataFrame, coverage: Coverage, baselines: tuple[Floats, Floats], top: int
) -> dict[str, object]:
    """One row of the table that `backtest` describes. `forecasts` has a row per case."""
    risks, happened, idle = (forecasts[name].to_numpy() for name in ("risk", "happened", "idle"))
    bands, judged = calibration(forecasts), float(coverage.judged)
    errors = (((each - happened) ** 2).mean() for each in (risks, *baselines))
    return {
        "cases": len(happened),
        "happened": happened.mean(),
        **dict(zip(_BRIERS, errors, strict=True)),
        "top_right": happened[np.lexsort((-idle, -tied(risks)))[:top]].mean(),
        "idle_top_right": happened[np.argsort(-idle, kind="stable")[:top]].mean(),
        "expected": risks.sum(),
        "actual": int(happened.sum()),
        "calibration_error": _calibration_error(bands),
        "coverage": float(coverage.inside) / judged if judged else None,
        "listed": min(top, len(happened)),
        "judged": judged,
    }


def with_overall(table: pl.DataFrame, forecasts: pl.DataFrame) -> pl.DataFrame:
    def mean(names: list[str], weight: str) -> pl.Expr:
        return ((pl.col(names) * pl.col(weight)).sum() / pl.col(weight).sum()).fill_nan(None)

    table = table.cast({"coverage": pl.Float64})
    overall = table.select(
        pl.lit(ALL).alias("morning"),
        pl.col("cases", "expected", "actual").sum(),
        mean(["happened", *_BRIERS], "cases"),
        mean(["top_right", "idle_top_right"], "listed"),
        mean(["coverage"], "judged"),
        calibration_error=pl.lit(_calibration_error(calibration(forecasts))),
    )
    return pl.concat([table, overall], how="diagonal_relaxed").drop(_WEIGHTS)


def _calibration_error(bands: pl.DataFrame) -> float:
    return float(np.average((bands["risk"] - bands["happened"]).abs(), weights=bands["cases"]))
