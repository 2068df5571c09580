"""The speed of saved models and of the morning list. No peer that runs here forecasts."""

import tempfile
from functools import partial
from pathlib import Path

import polars as pl
from harness import DATA, TIMING, best_of, print_header, print_row

import casecast as cc

CALLS = 200


def show(job, source, work, calls=1, runs=3):
    seconds, _ = best_of(lambda: [work() for _ in range(calls)], runs=runs, patience=3)
    print_row(job, source, f"{seconds / calls:.3g}", "none", "-", "-")


def one_case(folder):
    log = cc.read_log(DATA / "logs" / "receipt.xes.gz")
    events = log.to_polars().filter(pl.nth(0) == log.case_ids[0]).to_dicts()
    source, model = "Receipt", cc.train(log)
    show("`save`", source, partial(model.save, folder / "receipt"))
    show("`load`", source, partial(cc.load, folder / "receipt"))
    show("`prefix_table`", source, partial(cc.prefix_table, log))
    show("`ask` a risk, one case", source, partial(model.ask, [events], deadline="9d"), CALLS)
    show("`predict`, every prefix", source, partial(model.predict, log, every_prefix=True))


def morning_list(folder):
    log = cc.read_log(DATA / "logs" / "hospital_billing.csv.gz")
    rule = {"ends_with": "BILLED,DELETE"}

    cc.train(log, "context", **rule).save(folder / "billing")
    model, question = cc.load(folder / "billing"), {"risk_of": "BILLED", "within": "30d"}
    cases = f"{len(model.predict(log)):,} open cases"
    show("`predict`, ranked with reasons", cases, partial(model.predict, log, **question))
    show("`predict`, the top 100", cases, partial(model.predict, log, top=100, **question))
    show("`predict`, remaining time", cases, partial(model.predict, log, remaining_time=True))
    show("`predict`, remaining path", cases, partial(model.predict, log, path=True))


if __name__ == "__main__":
    print_header(*TIMING)
    with tempfile.TemporaryDirectory() as scratch:
        one_case(Path(scratch))
        morning_list(Path(scratch))
