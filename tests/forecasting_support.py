"""Logs whose answers are known, for the tests of forecasts."""

import json

import numpy as np
import polars as pl

import casecast as cc

ENDINGS = "Archive order,Cancel order,Order rejected,Hand over to debt collection"
START = np.datetime64("2024-01-01", "us")


def at(days):
    """So many days after START."""
    return START + np.rint(np.asarray(days) * 86_400e6).astype("timedelta64[us]")


def log_of(events, *columns):
    """A log from rows of case, activity, day, and the further columns."""
    names = ["case", "activity", "timestamp", *columns]
    frame = pl.DataFrame(events, names, orient="row", infer_schema_length=None)
    return cc.read_log(frame.with_columns(timestamp=pl.Series(at(frame["timestamp"]))))


def tickets(cases, days, seed=0):
    """Tickets that arrive evenly, and are exported after so many days.

    Review follows Open after 10 days on average, and 30% are then escalated after 10 more. Close
    comes after another 10. Every wait is exponential.
    """
    rng, events = np.random.default_rng(seed), []
    for case in range(cases):
        steps = ["Open", "Review", *["Escalate"] * (rng.random() < 0.3), "Close"]
        times = np.cumsum([rng.uniform(0, days), *rng.exponential(10, len(steps) - 1)])
        events += [(str(case), s, t) for s, t in zip(steps, times, strict=True) if t <= days]
    return log_of(events)


def events_of(frame, case):
    """A case's rows as the mappings that `predict_proba` takes."""
    return frame.filter(pl.nth(0) == case).to_dicts()


def lines(outcome):
    assert outcome.status == 0, outcome.err
    return [json.loads(line) for line in outcome.out.splitlines()]


def assert_refused(outcome, words):
    errors = [line for line in outcome.err.splitlines() if not line.startswith("note:")]
    assert (outcome.status, outcome.out, len(errors)) == (2, "", 1), outcome
    assert words in errors[0]
