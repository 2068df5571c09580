"""Table 1 of Tax, van Zelst and Teinemaa (2018), beside the published figures.

    python benchmarks/table1.py [--methods paper] [--results FILE.csv]

With `--results`, an interrupted run resumes. `paper` runs ILP and ETM with the paper's settings;
named alone, they have their defaults.
"""

import argparse
import time

import numpy as np
from harness import DATA, PAPER_LOGS, print_header, print_row

import casecast as cc
from casecast.predictors.catalog import METHODS

# Per log: the lower bound, upper bound and mean of the Brier score, in ten-thousandths.
PUBLISHED = {
    "flower-uniform": ((371, 391, 381), (417, 417, 417), (675, 846, 761)),
    "im-uniform": ((321, 356, 338), (301, 326, 314), (559, 665, 612)),
    "imf20-uniform": ((209, 239, 223), (292, 295, 293), (475, 497, 486)),
    "imf50-uniform": ((155, 228, 191), (292, 295, 293), (673, 844, 759)),
    "heuristics-uniform": ((237, 252, 245), (267, 272, 269), (437, 448, 442)),
    "split-uniform": ((240, 285, 262), (250, 255, 252), (548, 600, 574)),
    "ilp-uniform": ((155, 179, 167), (227, 300, 263), (413, 439, 426)),
    "etm-uniform": ((168, 224, 196), (259, 315, 287), (513, 539, 526)),
    "flower": ((327, 345, 336), (402, 402, 402), (540, 543, 542)),
    "im": ((228, 282, 255), (276, 297, 287), (420, 490, 455)),
    "imf20": ((209, 239, 224), (228, 255, 241), (381, 409, 395)),
    "imf50": ((144, 162, 153), (228, 255, 241), (532, 535, 534)),
    "heuristics": ((174, 187, 181), (228, 234, 231), (359, 385, 372)),
    "split": ((92, 105, 99), (225, 227, 226), (387, 439, 413)),
    "ilp": ((155, 179, 167), (286, 404, 345), (399, 425, 412)),
    "etm": ((104, 124, 114), (254, 272, 263), (389, 402, 396)),
    "rnn": ((65, 80, 73), (124, 127, 126), (277, 282, 279)),
    "rnn3": ((71, 79, 75), (125, 131, 128), (261, 286, 273)),
    "lstm": ((70, 75, 73), (120, 123, 122), (272, 273, 273)),
    "lstm3": ((66, 79, 72), (123, 132, 128), (283, 323, 303)),
    "gru": ((70, 81, 76), (124, 126, 125), (269, 280, 274)),
    "gru3": ((69, 77, 73), (126, 138, 132), (272, 281, 276)),
    "markov1": ((223, 245, 235), (317, 318, 318), (488, 493, 491)),
    "markov2": ((216, 235, 225), (256, 258, 257), (468, 472, 470)),
    "akom": ((177, 192, 185), (241, 243, 242), (427, 432, 429)),
}
# The authors divided a net's errors by the number of activities in their test cases.
PAPER_CLASSES = {"Receipt": 25, "BPI12": 23, "Sepsis": 16}


def paper_logs():
    files = {name: DATA / "logs" / f"{stem}.xes.gz" for name, stem in PAPER_LOGS.items()}
    return {name: cc.read_log(path, lifecycle="complete") for name, path in files.items()}


def outside(score, method, column):
    """How far a score lies outside the published interval, as a share of the nearer bound."""
    low, high, _ = np.array(PUBLISHED[method][column]) / 1e4
    return score / np.clip(score, low, high) - 1


def cell(comparison, method, column):
    name = list(comparison.logs)[column]
    runs = [run for run in comparison.runs if (run.log, run.method) == (name, method)]
    if any(run.error for run in runs):
        return "failed", ""
    low, high, mean = np.array(PUBLISHED[method][column]) / 1e4
    if not METHODS[method].is_net:
        return f"{np.mean([run.squared_error / run.classes for run in runs]):.4f}", f"{mean:.4f}"
    score = np.mean([run.squared_error for run in runs]) / PAPER_CLASSES[name]
    gap = outside(score, method, column)
    return f"{score:.4f}" + f" ({gap:+.0%})" * int(abs(gap) > 0.1), f"{low:.4f}–{high:.4f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", default="paper")
    parser.add_argument("--results")
    options = parser.parse_args()
    start = time.perf_counter()
    comparison = cc.compare(paper_logs(), options.methods, scoring="paper", results=options.results)
    minutes = (time.perf_counter() - start) / 60

    print_header("method", *(title for name in PAPER_LOGS for title in (name, "paper")))
    for method in PUBLISHED:
        if method in comparison.table["method"]:
            cells = (text for column in range(3) for text in cell(comparison, method, column))
            print_row(f"`{method}`", *cells)
    print(f"\n{minutes:.1f} minutes; {comparison.resumed} of {len(comparison.runs)} runs resumed\n")
    print_header("log", "method", "fallback", "fraction of predictions")
    for row in comparison.table.iter_rows(named=True):
        for used in row["fallbacks"] or ():
            if (share := used["predictions"] / row["predictions"]) >= 0.01:
                print_row(row["log"], f"`{row['method']}`", used["reason"], f"{share:.0%}")


if __name__ == "__main__":
    main()
