"""Remaining path and time on splits of each log: `python benchmarks/morning_list.py`."""

from harness import DATA, print_header, print_row

import casecast as cc
from casecast.evaluation.design import Design
from casecast.evaluation.survival_scores import COVERAGE, SIMILARITY, TIME_ERROR, score_survival

ENDINGS = {
    "road_traffic_fines": "Payment,Send for Credit Collection",
    "hospital_billing": "BILLED,DELETE,EMPTY,SET STATUS",
}


def read(name):
    return cc.read_log(next((DATA / "logs").glob(f"{name}.*")))


def scores():
    """In brackets: the same from the last activity alone."""
    print_header("log", "path similarity", "time error in days", "coverage", "temporal coverage")
    for name in ("receipt", "sepsis", "bpic2012", "helpdesk", *ENDINGS):
        log = cc.CaseRule(ends_with=ENDINGS.get(name, ())).mark(read(name))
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
    scores()
