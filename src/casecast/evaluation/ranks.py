"""Ranking methods over several logs: Friedman's test, and Nemenyi's after it (Demšar, 2006)."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import polars as pl

from casecast.support.arrays import tied

LEVEL = 0.05


@dataclass(frozen=True, eq=False)
class Ranks:
    table: pl.DataFrame  # method and mean_rank, best first
    left_out: tuple[str, ...]  # methods that failed on some log
    logs: int
    statistic: float | None  # Friedman's χ², corrected for ties
    p_value: float | None  # None with fewer than two logs or three methods, or if all tie

    @property
    def best(self) -> list[str]:
        """The methods with the lowest mean rank."""
        return self.table.filter(mean_rank=pl.col("mean_rank").min())["method"].to_list()

    @property
    def critical_difference(self) -> float | None:
        """The least gap in mean rank that Nemenyi's test finds significant at 5%."""
        from scipy.stats import studentized_range

        if self.p_value is None:
            return None
        return float(studentized_range.isf(LEVEL, len(self.table), np.inf) * self._scale)

    @property
    def pairs(self) -> pl.DataFrame:
        """Nemenyi's test of each pair, the better method first. Empty without Friedman's."""
        from scipy.stats import studentized_range

        ranked = [] if self.p_value is None else self.table.rows()
        rows = [(a, b, high - low) for (a, low), (b, high) in combinations(ranked, 2)]
        types = {"method": pl.String, "other": pl.String, "difference": pl.Float64}
        pairs = pl.DataFrame(rows, types, orient="row")
        ranges = pairs["difference"].to_numpy() / self._scale
        return pairs.with_columns(p_value=studentized_range.sf(ranges, len(ranked), np.inf))

    @property
    def groups(self) -> list[list[str]]:
        """The longest runs of methods that cannot be told apart: all, unless Friedman's rejects."""
        methods, ranks = self.table["method"].to_list(), self.table["mean_rank"].to_numpy()
        if self.p_value is None or self.p_value >= LEVEL:
            return [methods]
        ends = ranks.searchsorted(ranks + self.critical_difference)
        return [methods[start:end] for end, start in zip(*np.unique(ends, True), strict=True)]

    @property
    def _scale(self) -> float:
        methods = max(len(self.table), 1)
        return float(np.sqrt(methods * (methods + 1) / (12 * self.logs)))


def mean_ranks(table: pl.DataFrame) -> Ranks:
    """Rank the methods of a comparison's table by Brier score on each log.

    Logs are the blocks: repeats have cases in common, so they are no independent evidence.
    """
    from scipy.stats import friedmanchisquare, rankdata

    logs, scores = table["log"].n_unique(), dict[str, list[float | None]]()
    for method, brier in table.select("method", "brier").iter_rows():
        scores.setdefault(method, []).append(brier)
    complete = {method: briers for method, briers in scores.items() if None not in briers}
    matrix = tied(np.array(list(complete.values()), np.float64)).reshape(-1, logs)
    ranks = rankdata(matrix, axis=0)
    means = pl.DataFrame({"method": list(complete), "mean_rank": ranks.mean(axis=1)})
    statistic = p_value = None
    if len(complete) >= 3 and logs >= 2 and np.ptp(ranks) > 0:
        statistic, p_value = map(float, friedmanchisquare(*matrix))
    left_out = tuple(method for method in scores if method not in complete)
    return Ranks(means.sort("mean_rank", maintain_order=True), left_out, logs, statistic, p_value)
