"""Remaining time under PGTNet's holdout protocol: `python benchmarks/pgtnet.py [validation|test]`.

Amiri Elyasi, van der Aa and Stuckenschmidt (2024) test on the last 20% of cases by start, at their
prefixes of 2 to n - 1 events. `validation` splits the other 80% in the same way.
"""

import sys

import numpy as np
from harness import DATA, print_header, print_row

import casecast as cc
from casecast.eventlog.censoring import ENDS, time_of
from casecast.eventlog.durations import DAY
from casecast.eventlog.prefixes import in_batches
from casecast.eventlog.times import last_times, start_times
from casecast.features.leaks import choose_columns
from casecast.survival.forest import BATCH_ROWS
from casecast.survival.model import SurvivalModel

# The mean absolute error in days of the best of their four networks.
PUBLISHED = {
    "receipt": 1.46,
    "helpdesk": 4.80,
    "sepsis": 15.71,
    "bpic2012": 5.41,
    "bpic2020_domestic": 3.43,
    "bpic2015_1": 20.36,
}


def holdout(log):
    order, size = np.argsort(start_times(log), kind="stable"), int(0.8 * len(log))
    return log.take(order[:size]), log.take(order[size:])


def split(name, part):
    train, test = holdout(cc.read_log(next((DATA / "logs").glob(f"{name}.*"))))
    return holdout(train) if part == "validation" else (train, test)


def error(train, test):
    """Each prefix is forecast alone, so nothing tells the model that the log is about to end."""
    model = SurvivalModel.fit(train, int(train.times.max()), choose_columns(train)[0])
    rows = test.rows(whole_traces=False)
    rows = rows.take(rows.position >= 2)
    medians = [
        model.forecast(test, some, np.zeros_like(some.case), running=True, at_events=True)
        .remaining()
        .median
        for some in in_batches(rows, BATCH_ROWS)
    ]
    truth = time_of(test, rows, ENDS) - last_times(test, rows)
    return np.abs(np.nan_to_num(np.concatenate(medians)) - truth).mean() / DAY


def main(part="test"):
    print_header("log", "casecast", "their best, on the test part", "difference")
    ratios = []
    for name, published in PUBLISHED.items():
        ours = error(*split(name, part))
        ratios.append(ours / published)
        print_row(name, f"{ours:.2f}", f"{published:.2f}", f"{ratios[-1] - 1:+.1%}")
    print(f"\nGeometric mean: {np.exp(np.log(ratios).mean()) - 1:+.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
