"""What a comparison found, as tables."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from casecast.errors import UsageError
from casecast.evaluation.checkpoint import runs_table
from casecast.evaluation.design import Design
from casecast.evaluation.latex import to_latex
from casecast.evaluation.metrics import bootstrap_interval, t_interval
from casecast.evaluation.ranks import Ranks, mean_ranks
from casecast.evaluation.trial import CONFIDENCE_BINS, LENGTH_EDGES, Run
from casecast.eventlog.log import EventLog
from casecast.features.leaks import column_choice
from casecast.predictors.catalog import OURS
from casecast.predictors.method_specs import CLASSIFIER
from casecast.predictors.protocol import Predictor
from casecast.support.arrays import Floats, tied
from casecast.support.display import Tabular

# A method wins on all of five cases once in 16 times by chance alone, which is more than 5%.
MIN_TEST_CASES = 6

_MEANS = ("squared_error", "log_loss", "accuracy", "seconds", "fit_seconds")
_FLAGS = ("tied_with_best", "tied_with_next", "uses_attributes", "may_have_seen_test")
_TYPES: dict[str, Any] = {
    **dict.fromkeys(("log", "method", "family"), pl.String),
    **dict.fromkeys(("brier", "brier_low", "brier_high", *_MEANS), pl.Float64),
    **dict.fromkeys(("predictions", "clipped"), pl.Int64),
    "fallbacks": pl.List(pl.Struct({"reason": pl.String, "predictions": pl.Int64})),
    **dict.fromkeys(_FLAGS, pl.Boolean),
    **dict.fromkeys(("summary", "error"), pl.String),
}
_LENGTHS = [f"{a}-{b - 1}" if b > a + 1 else str(a) for a, b in pairwise(LENGTH_EDGES)]
_GROUPS = {"seen": ["seen", "unseen"], "length": [*_LENGTHS, f"{LENGTH_EDGES[-1]}+"]}


@dataclass(frozen=True)
class Gap:
    """One method's Brier score minus another's, with a paired 95% interval over test cases."""

    difference: float
    low: float
    high: float
    cases: int  # that were tested; in a large log, the groups of them

    @property
    def within_noise(self) -> bool:
        return self.cases < MIN_TEST_CASES or bool(tied(self.low) <= 0 <= tied(self.high))


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Tabular):
    logs: Mapping[str, EventLog]
    design: Design
    runs: Sequence[Run]
    resumed: int = 0  # runs that were taken from the results file
    # Remaining time, paths and risks, as far as they were asked for: a row per log and measure.
    survival: pl.DataFrame = field(default_factory=pl.DataFrame)
    survival_options: Mapping[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        scores = ["method", "brier", "log_loss", "accuracy", "error"]
        shown = ["log", *scores] if len(self.logs) > 1 else scores
        with pl.Config(tbl_rows=-1, tbl_hide_dataframe_shape=True):
            return str(self.table.select(shown))

    @cached_property
    def table(self) -> pl.DataFrame:
        """A row per log and method, best first. Scores and seconds are means over the repeats.

        `squared_error` is S / N, which unlike Brier can be compared across logs. Counts are sums.
        A method that failed on any repeat has an `error` and no scores.
        """
        rows: list[dict[str, Any]] = []
        for log in self.logs:
            part = [self._row(runs) for (name, _), runs in self._runs.items() if name == log]
            part.sort(key=lambda row: float(tied(row.get("brier", np.inf))))
            scored = [row for row in part if "brier" in row]
            for row, following in pairwise(scored):
                best, method = scored[0]["method"], following["method"]
                row["tied_with_next"] = self.gap(method, row["method"], log).within_noise
                following["tied_with_best"] = self.gap(method, best, log).within_noise
            if scored:
                scored[0]["tied_with_best"] = True
            rows += part
        return pl.DataFrame(rows, _TYPES)

    def to_polars(self) -> pl.DataFrame:
        return self.table

    @cached_property
    def repeats(self) -> pl.DataFrame:
        """A row per log, method and repeat, with the settings, input hash and versions."""
        return runs_table(self.runs, self.design, self.logs)

    @cached_property
    def ranks(self) -> Ranks:
        """Mean ranks over the logs, with Friedman's test and Nemenyi's."""
        return mean_ranks(self.table)

    def to_latex(self) -> str:
        """Brier scores with their intervals, the best on each log in bold. Needs `booktabs`."""
        return to_latex(self.table, self.ranks, self.design, self.survival)

    def gap(self, method: str, other: str, log: str | None = None) -> Gap:
        """Compare two methods on the same resampled cases."""
        ours, theirs = self._scored(log, method), self._scored(log, other)
        (counts, sums), (_, other_sums) = _sums(ours, "groups"), _sums(theirs, "groups")
        differences = (sums - other_sums) / ours[0].classes
        mean = (differences.sum(axis=1) / counts.sum(axis=1)).mean()
        low, high = bootstrap_interval(differences, counts, seed=self.design.seed)
        return Gap(float(mean), low, high, int(counts.any(axis=0).sum()))

    def breakdown(self, by: str) -> pl.DataFrame:
        """Scores by whether training had the prefix ("seen") or by its length ("length")."""
        if by not in _GROUPS:
            raise UsageError(f"Cannot break scores down by {by!r}; choose seen or length.")
        rows = []
        for log, method, runs in self._ranked():
            for group, sums in zip(_GROUPS[by], _sums(runs, by).sum(axis=1).T, strict=True):
                if count := int(sums[0]):
                    means = sums[1:] / count / (runs[0].classes, 1, 1)
                    rows.append((log, method, group, count, *means))
        names = ["log", "method", "group", "predictions", "brier", "log_loss", "accuracy"]
        return pl.DataFrame(rows, names, orient="row")

    def calibration(self) -> pl.DataFrame:
        """How often the likeliest outcome came true, by tenths of its probability."""
        rows = []
        for log, method, runs in self._ranked():
            for tenth, sums in enumerate(_sums(runs, "calibration").sum(axis=1).T):
                if count := int(sums[0]):
                    rows.append((log, method, tenth / CONFIDENCE_BINS, count, *sums[1:] / count))
        names = ["log", "method", "from", "predictions", "confidence", "accuracy"]
        return pl.DataFrame(rows, names, orient="row")

    def columns(self, log: str | None = None) -> tuple[tuple[str, ...], dict[str, str]]:
        """The columns that `boosted` and `auto` read on the first split, and why not the others."""
        events = self.logs[self._name(log)]
        training = self.design.split_of(events, 0).training_log(events)
        return column_choice(training, self.design.settings)

    def reads_columns(self, log: str) -> bool:
        guarded = (OURS, CLASSIFIER)
        return any(r.log == log and r.family in guarded and r.uses_attributes for r in self.runs)

    def predictor(self, method: str, log: str | None = None) -> Predictor | None:
        """The method as fitted on the first split; None if that run was resumed from a file."""
        return self._scored(log, method)[0].predictor

    @cached_property
    def _runs(self) -> dict[tuple[str, str], list[Run]]:
        grouped = defaultdict(list)
        for run in self.runs:
            grouped[run.log, run.method].append(run)
        return dict(grouped)

    def _name(self, log: str | None) -> str:
        if log is None and len(self.logs) == 1:
            return next(iter(self.logs))
        if log is None or log not in self.logs:
            raise UsageError(f"Name one of the logs: {', '.join(self.logs)}.")
        return log

    def _scored(self, log: str | None, method: str) -> list[Run]:
        runs = self._runs.get((self._name(log), method))
        if runs is None or any(run.error is not None for run in runs):
            raise UsageError(f"The comparison has no scores for {method!r}; see its table.")
        return runs

    def _ranked(self) -> list[tuple[str, str, list[Run]]]:
        scored = self.table.filter(pl.col("error").is_null()).select("log", "method")
        return [(log, method, self._runs[log, method]) for log, method in scored.iter_rows()]

    def _row(self, runs: list[Run]) -> dict[str, Any]:
        first, common = runs[0], ("log", "method", "family", "may_have_seen_test")
        row = {name: getattr(first, name) for name in common}
        if failures := [run.error for run in runs if run.error is not None]:
            return row | {"error": failures[0]}
        briers = np.array([run.squared_error / run.classes for run in runs])
        if self.design.scoring == "paper" and self.design.split != "temporal" and len(runs) > 1:
            low, high = t_interval(briers)
        else:
            counts, sums = _sums(runs, "groups")
            low, high = bootstrap_interval(sums / first.classes, counts, seed=self.design.seed)
        fallbacks = sum((Counter(run.fallbacks) for run in runs), Counter[str]())
        varies = any(run.summary != first.summary for run in runs)
        return row | {
            "brier": briers.mean(),
            "brier_low": min(max(low, 0.0), briers.mean()),
            "brier_high": max(high, briers.mean()),
            **{name: np.mean([getattr(run, name) for run in runs]) for name in _MEANS},
            "predictions": sum(run.predictions for run in runs),
            "clipped": sum(run.clipped for run in runs),
            "fallbacks": [{"reason": r, "predictions": n} for r, n in sorted(fallbacks.items())],
            "uses_attributes": any(run.uses_attributes for run in runs),
            "summary": first.summary + " (first split)" * bool(first.summary and varies),
        }


def _sums(runs: Sequence[Run], kind: str) -> Floats:
    """Indexed by [quantity, repeat, bin]."""
    return np.array([run.detail[kind] for run in runs], np.float64).swapaxes(0, 1)
