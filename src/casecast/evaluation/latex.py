"""A comparison as a LaTeX table for a paper."""

import polars as pl

from casecast.evaluation.design import Design
from casecast.evaluation.ranks import Ranks
from casecast.support.arrays import tied

_ESCAPES = str.maketrans(
    {
        **{character: "\\" + character for character in "#$%&_{}"},
        **{character: f"{{{character}}}" for character in "[*"},  # these would extend a line's \\
        **dict.fromkeys(map(chr, range(32)), " "),
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def to_latex(table: pl.DataFrame, ranks: Ranks, design: Design, survival: pl.DataFrame) -> str:
    logs = table["log"].unique(maintain_order=True).to_list()
    rank = dict(ranks.table.iter_rows())
    cells, best = {}, dict[str, float]()
    for row in table.iter_rows(named=True):
        text = "failed"
        if row["error"] is None:
            text = f"{row['brier']:.4f}"
            if tied(best.setdefault(row["log"], row["brier"])) == tied(row["brier"]):
                text = rf"\textbf{{{text}}}"
            text += rf" {{\scriptsize [{row['brier_low']:.4f}, {row['brier_high']:.4f}]}}"
        cells[row["log"], row["method"]] = text + r"$^\dagger$" * row["may_have_seen_test"]

    lines = [
        f"% Brier scores with 95% intervals: {design.describe()}.",
        rf"\begin{{tabular}}{{l{'r' * (len(logs) + 1)}}}",
        r"\toprule",
        _line("Method", *(log.translate(_ESCAPES) for log in logs), "Mean rank"),
        r"\midrule",
    ]
    for method in [*rank, *ranks.left_out]:
        mean = f"{rank[method]:.2f}" if method in rank else "--"
        lines.append(_line(method.translate(_ESCAPES), *(cells[log, method] for log in logs), mean))
    lines += [r"\bottomrule", r"\end{tabular}"]
    if table["may_have_seen_test"].any():
        lines.append(r"\par $^\dagger$May have seen the test cases.")
    if ranks.p_value is not None:
        lines.append(f"% Friedman test: chi-squared {ranks.statistic:.2f}, p = {ranks.p_value:.2g}")
        lines.append(f"% Nemenyi's critical difference at 5%: {ranks.critical_difference:.2f}")
    return "\n".join([*lines, *_survival(survival)]) + "\n"


def _survival(table: pl.DataFrame) -> list[str]:
    def cell(score: float, low: float, high: float) -> str:
        return rf"{score:.3f} {{\scriptsize [{low:.3f}, {high:.3f}]}}"

    if table.is_empty():
        return []
    rows = [
        _line(log.translate(_ESCAPES), measure.translate(_ESCAPES), cell(*row[:3]), cell(*row[3:6]))
        for log, measure, *row in table.iter_rows()
    ]
    header = _line("Log", "Measure", "Score", "Last activity alone")
    opening = ["", r"\begin{tabular}{llrr}", r"\toprule", header, r"\midrule"]
    return [*opening, *rows, r"\bottomrule", r"\end{tabular}"]


def _line(*columns: str) -> str:
    return " & ".join(columns) + r" \\"
