"""Printing a comparison."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import polars as pl

from casecast.cli.column_list import print_columns
from casecast.cli.output import print_json, print_table, printable
from casecast.cli.survival_scores import show_survival_scores
from casecast.evaluation.results import Comparison
from casecast.support.wording import as_flags, counted

_BREAKDOWNS = {"seen": "whether training had the prefix", "length": "prefix length"}
_MARKS = {
    "=": "within the noise of the best, by a paired bootstrap over test cases",
    "~": "within the noise of the row above",
    "+": "uses more than control flow",
    "!": "may have seen the test cases",
}


def show_comparison(comparison: Comparison, *, by: Sequence[str] = (), json: bool = False) -> None:
    survival = not comparison.survival.is_empty()
    reading = [name for name in comparison.logs if survival or comparison.reads_columns(name)]
    columns = {name: comparison.columns(name) for name in reading}
    if json:
        beyond = {"outlook": comparison.survival.fill_nan(None).to_dicts()} if survival else {}
        listing = [
            {"log": name, "used": list(used), "left_out": left_out}
            for name, (used, left_out) in columns.items()
        ]
        print_json(_as_json(comparison, by) | beyond | {"columns": listing})
        return
    for number, (name, log) in enumerate(comparison.logs.items()):
        kinds = counted(len(log.activities), "activity", "activities")
        size = f"{counted(len(log), 'case')}, {counted(len(log.codes), 'event')}, {kinds}"
        print("\n" * bool(number) + f"{printable(name)}: {size}; {comparison.design.describe()}\n")
        _print_ranking(comparison.table.filter(pl.col("log") == name).to_dicts())
        if name in columns:
            print_columns(*columns[name])
        for kind in by:
            _print_breakdown(comparison.breakdown(kind).filter(pl.col("log") == name), kind)
    if len(comparison.logs) > 1:
        _print_ranks(comparison)
    if survival:
        show_survival_scores(comparison.survival)


def _as_json(comparison: Comparison, by: Sequence[str]) -> dict[str, Any]:
    results = comparison.table.to_dicts()
    for row in results:
        row["fallbacks"] = {used["reason"]: used["predictions"] for used in row["fallbacks"] or []}
    answer: dict[str, Any] = {"results": results, "settings": asdict(comparison.design)}
    answer |= {f"by_{kind}": comparison.breakdown(kind).to_dicts() for kind in by}
    if len(comparison.logs) > 1:
        ranks = comparison.ranks
        answer["ranks"] = ranks.table.to_dicts()
        answer["friedman"] = {"statistic": ranks.statistic, "p_value": ranks.p_value}
        answer["nemenyi"] = {
            "critical_difference": ranks.critical_difference,
            "pairs": ranks.pairs.to_dicts(),
        }
    return answer


def _print_ranking(rows: list[dict[str, Any]]) -> None:
    header = ["", "method", "", "family", "Brier", "95% interval", "S/N", "log loss", "clipped"]
    lines, warnings, used, tied_above = [], [], set[str](), False
    for rank, row in enumerate(rows, 1):
        if row["error"] is not None:
            lines.append(["", row["method"], "", row["family"], "failed", *[""] * 6])
            warnings.append((row["method"], as_flags(row["error"])))
            continue
        ties_best = rank > 1 and row["tied_with_best"]
        flags = (
            ties_best,
            tied_above and not ties_best,
            row["uses_attributes"],
            row["may_have_seen_test"],
        )
        marks = "".join(mark for mark, flag in zip(_MARKS, flags, strict=True) if flag)
        used, tied_above = used | set(marks), row["tied_with_next"]
        digits = 4 if row["brier"] >= 0.005 else 6
        lines.append(
            [
                rank,
                row["method"],
                marks,
                row["family"],
                f"{row['brier']:.{digits}f}",
                f"{row['brier_low']:.{digits}f}-{row['brier_high']:.{digits}f}",
                f"{row['squared_error']:.3f}",
                f"{row['log_loss']:.3f}",
                f"{row['clipped']:,}",
                f"{row['accuracy']:.1%}",
                f"{row['seconds']:.2f}",
            ]
        )
        counts = [f"{rule['predictions']:,} {rule['reason']}" for rule in row["fallbacks"]]
        fallbacks = f"fallbacks: {', '.join(counts)}" if counts else ""
        if warning := "; ".join(filter(None, [row["summary"], fallbacks])):
            warnings.append((row["method"], warning))
    print_table([*header, "accuracy", "seconds"], lines, align="><<<>>>>>>>")
    if predictions := rows[0]["predictions"]:
        print(f"\nLower Brier is better. Counts are out of {predictions:,} predictions.")
    for mark, meaning in _MARKS.items():
        if mark in used:
            print(mark, meaning)
    for method, warning in warnings:
        print(printable(f"{method}: {warning}"))


def _print_breakdown(table: pl.DataFrame, kind: str) -> None:
    if table.is_empty():
        return
    sizes = dict(table.select("group", "predictions").iter_rows())
    lines = [["predictions", *(f"{size:,}" for size in sizes.values())]]
    for (method,), part in table.group_by("method", maintain_order=True):
        lines.append([method, *(f"{brier:.4f}" for brier in part["brier"])])
    print(f"\nBrier by {_BREAKDOWNS[kind]}:")
    print_table(["", *sizes], lines, align="<" + ">" * len(sizes))


def _print_ranks(comparison: Comparison) -> None:
    ranks = comparison.ranks
    print(f"\nOver {len(comparison.logs)} logs:")
    lines = [(method, f"{rank:.2f}") for method, rank in ranks.table.iter_rows()]
    print_table(["method", "mean rank"], lines, align="<>")
    if ranks.left_out:
        print(printable(f"Left out, having failed on a log: {', '.join(ranks.left_out)}"))
    if ranks.p_value is not None:
        rough = " (rough with so few logs)" * (len(comparison.logs) < 10)
        print(f"Friedman test: chi-squared {ranks.statistic:.2f}, p = {ranks.p_value:.2g}{rough}")
        print(f"Nemenyi test: the critical difference at 5% is {ranks.critical_difference:.2f}")
        for group in ranks.groups:
            if len(group) > 1:
                print(printable(f"Not told apart: {', '.join(group)}"))
