"""How well inferred open cases agree with what really followed, on logs cut at past days.

Each log is cut where 60% and 80% of its cases have begun. A case was really open if it has a later
event. `validation` cuts at 30% and 45% instead: design choices were made on those days.
"""

import sys
from dataclasses import replace

import numpy as np
from harness import DATA, print_header, print_row

import casecast as cc
from casecast.eventlog.open_cases import as_it_stood, cases_begun
from casecast.eventlog.times import start_times


def agreement(log, days):
    """Cases inferred to be open, really open, and both, summed over the days."""
    counts = np.zeros(3, np.int64)
    for day in days:
        then = as_it_stood(log, day)
        then = replace(then, finished=np.ones(len(then), np.bool_))  # as that day's export is read
        then = cc.CaseRule().inferring(then).mark(then)
        inferred, real = ~then.finished, then.lengths < log.lengths[cases_begun(log, day)]
        counts += inferred.sum(), real.sum(), (inferred & real).sum()
    return counts


def main(logs, validation):
    print_header("log", "really open", "precision", "recall")
    scores = []
    for name, log in logs:
        begun = [0.3, 0.45] if validation else [0.6, 0.8]
        days = np.quantile(start_times(log), begun, method="lower").tolist()
        inferred, real, both = agreement(log, days)
        scores.append((both / max(inferred, 1), both / real))
        print_row(name, f"{real:,}", *(f"{score:.2f}" for score in scores[-1]))
    print_row("mean", "", *(f"{score:.2f}" for score in np.mean(scores, axis=0)))


if __name__ == "__main__":
    paths = sorted((DATA / "logs").glob("*.gz"))
    main(((p.name.split(".")[0], cc.read_log(p)) for p in paths), "validation" in sys.argv)
