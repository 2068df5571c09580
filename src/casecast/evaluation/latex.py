"""A comparison as a LaTeX table for a paper."""

from casecast.evaluation.ranks import mean_ranks
from casecast.evaluation.results import Comparison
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


def to_latex(comparison: Comparison) -> str:
    """Brier scores with their intervals, the best on each log in bold. Needs `booktabs`."""
    logs, ranks = list(comparison.logs), mean_ranks(comparison)
    rank = dict(ranks.table.iter_rows())
    cells, best = {}, dict[str, float]()
    for row in comparison.table.iter_rows(named=True):
        text = "failed"
        if row["error"] is None:
            text = f"{row['brier']:.4f}"
            if tied(best.setdefault(row["log"], row["brier"])) == tied(row["brier"]):
                text = rf"\textbf{{{text}}}"
            text += rf" {{\scriptsize [{row['brier_low']:.4f}, {row['brier_high']:.4f}]}}"
        cells[row["log"], row["method"]] = text + r"$^\dagger$" * row["may_have_seen_test"]

    def line(*columns: str) -> str:
        return " & ".join(columns) + r" \\"

    lines = [
        f"% Brier scores with 95% intervals: {comparison.design.describe()}.",
        rf"\begin{{tabular}}{{l{'r' * (len(logs) + 1)}}}",
        r"\toprule",
        line("Method", *(log.translate(_ESCAPES) for log in logs), "Mean rank"),
        r"\midrule",
    ]
    for method in [*rank, *ranks.left_out]:
        mean = f"{rank[method]:.2f}" if method in rank else "--"
        lines.append(line(method.translate(_ESCAPES), *(cells[log, method] for log in logs), mean))
    lines += [r"\bottomrule", r"\end{tabular}"]
    if comparison.table["may_have_seen_test"].any():
        lines.append(r"\par $^\dagger$May have seen the test cases.")
    if ranks.p_value is not None:
        lines.append(f"% Friedman test: chi-squared {ranks.statistic:.2f}, p = {ranks.p_value:.2g}")
    return "\n".join(lines) + "\n"
