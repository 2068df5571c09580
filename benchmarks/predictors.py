"""Training `context` and `auto` against our LSTM, and one forecast from a loaded model.

All code is compiled before the clock starts.
"""

import argparse
import statistics
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import DATA, PAPER_LOGS, TIMING, best_of, print_header, print_row

import casecast as cc
from casecast.eventlog.splits import random_split
from casecast.predictors.catalog import METHODS

ASKED = 200


def fit(method, log):
    return METHODS[method].predictor().fit(log)


def running_cases(log):
    """The first half of each case, as a mapping per event."""
    frame, halves = log.to_polars(), (log.lengths + 1) // 2
    return [frame.slice(*part).to_dicts() for part in zip(log.offsets, halves, strict=False)]


def forecast_seconds(method, log, cases):
    with TemporaryDirectory() as folder:
        cc.train(log, method, next_step_only=True).save(path := Path(folder) / "model.casecast")
        model = cc.load(path)
    return statistics.median(best_of(partial(model.predict_proba, c), runs=3)[0] for c in cases)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="*", default=PAPER_LOGS)
    print_header(*TIMING)
    for name in parser.parse_args().logs:
        whole = cc.read_log(DATA / "logs" / f"{PAPER_LOGS[name]}.xes.gz")
        split = random_split(len(whole), seed=0)
        log, seconds = whole.take(split.train), {}
        for method in ("lstm", "context", "auto"):
            fit(method, whole.take(split.train[:20]).recode(log.activities))
            seconds[method] = best_of(partial(fit, method, log))[0]
        for method in ("context", "auto"):
            ours, lstm = seconds[method], seconds["lstm"]
            print_row(
                f"fit `{method}`",
                name,
                f"{ours:.3f}",
                "our LSTM",
                f"{lstm:.2f}",
                f"{lstm / ours:.2f}",
            )
        cases = running_cases(whole.take(split.test[:ASKED]))
        for method in ("context", "auto"):
            ours = forecast_seconds(method, log, cases)
            print_row(f"`predict_proba`, `{method}`", name, f"{ours:.5f}", "", "", "")


if __name__ == "__main__":
    main()
