"""Ranking methods over several logs."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from casecast.evaluation.results import Comparison
from casecast.support.arrays import tied


@dataclass(frozen=True, eq=False)
class Ranks:
    table: pl.DataFrame  # method and mean_rank, best first
    left_out: tuple[str, ...]  # methods that failed on some log
    statistic: float | None  # Friedman's χ², corrected for ties
    p_value: float | None  # None with fewer than two logs or three methods, or if all tie


def mean_ranks(comparison: Comparison) -> Ranks:
    """Rank the methods by Brier score on each log, and test whether their mean ranks differ.

    Logs are the blocks: repeats have cases in common, so they are no independent evidence.
    """
    from scipy.stats import friedmanchisquare, rankdata

    scores: dict[str, list[float | None]] = {}
    for method, brier in comparison.table.select("method", "brier").iter_rows():
        scores.setdefault(method, []).append(brier)
    complete = {method: briers for method, briers in scores.items() if None not in briers}
    matrix = tied(np.array(list(complete.values()), np.float64)).reshape(-1, len(comparison.logs))
    ranks = rankdata(matrix, axis=0)
    table = pl.DataFrame({"method": list(complete), "mean_rank": ranks.mean(axis=1)})
    statistic = p_value = None
    if len(complete) >= 3 and len(comparison.logs) >= 2 and np.ptp(ranks) > 0:
        statistic, p_value = map(float, friedmanchisquare(*matrix))
    left_out = tuple(method for method in scores if method not in complete)
    return Ranks(table.sort("mean_rank", maintain_order=True), left_out, statistic, p_value)
