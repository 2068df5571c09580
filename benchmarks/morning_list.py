"""The accuracy figures of docs/morning-list.md: `python benchmarks/morning_list.py [PART ...]`."""

import sys
from functools import cache

from harness import DATA, print_header, print_row

import casecast as cc
from casecast.evaluation.design import Design
from casecast.evaluation.survival_scores import COVERAGE, SIMILARITY, TIME_ERROR, score_survival

ENDINGS = {
    "road_traffic_fines": "Payment,Send for Credit Collection",
    "hospital_billing": "BILLED,DELETE,EMPTY,SET STATUS",
}
QUESTIONS = (
    ("road_traffic_fines", {"risk_of": "Payment", "within": "30d"}),
    ("road_traffic_fines", {"risk_of": "Send for Credit Collection", "within": "180d"}),
    ("hospital_billing", {"risk_of": "BILLED", "within": "30d"}),
    ("hospital_billing", {"risk_of": "REOPEN", "within": "60d"}),
    ("hospital_billing", {"deadline": "180d"}),
)


@cache
def read(name):
    return cc.read_log(next((DATA / "logs").glob(f"{name}.*")))


def backtests():
    briers = "Brier", "rate per last activity", "that rate among open cases"
    print_header("log", "question", "happened", *briers, "top 100 right", "longest idle right")
    for name, question in QUESTIONS:
        table = cc.backtest(read(name), ends_with=ENDINGS[name], dormant_after="365d", **question)
        row = table.row(-1, named=True)
        baselines = (row[key] for key in ("baseline_brier", "open_baseline_brier"))
        print_row(
            name,
            " ".join(f"{key} {value}" for key, value in question.items()),
            f"{row['happened']:.1%}",
            f"{row['brier']:.4f}",
            *(f"{other:.4f} ({row['brier'] / other - 1:+.0%})" for other in baselines),
            f"{row['top_right']:.0%}",
            f"{row['idle_top_right']:.0%}",
        )


def scores(names=("receipt", "sepsis", "bpic2012", "helpdesk", *ENDINGS)):
    """In brackets: the same from the last activity alone."""
    print_header("log", "path similarity", "time error in days", "coverage", "temporal coverage")
    for name in names:
        log = cc.CaseRule.of(ends_with=ENDINGS.get(name, ())).mark(read(name))
        random, temporal = (
            score_survival(log, design, remaining_time=True, path=design.split == "random")
            .select("measure", "score", "baseline")
            .rows_by_key("measure", unique=True)
            for design in (Design("random", 3, 0, "full"), Design("temporal", 1, 0, "full"))
        )
        print_row(
            name,
            "{:.3f} ({:.3f})".format(*random[SIMILARITY]),
            "{:.2f} ({:.2f})".format(*random[TIME_ERROR]),
            f"{random[COVERAGE][0]:.1%}",
            f"{temporal[COVERAGE][0]:.1%}",
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (backtests, scores)}
    for name in sys.argv[1:] or parts:
        parts[name]()
