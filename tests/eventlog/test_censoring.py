from dataclasses import replace

import numpy as np
import pytest
from forecasting_support import at, log_of, tickets

import casecast as cc
from casecast.eventlog.censoring import CENSORED, ENDS, censoring_weights, next_steps, observe
from casecast.eventlog.durations import DAY
from casecast.eventlog.prefixes import every_prefix


def day(number):
    return int(at(number).astype(np.int64))


def test_an_open_case_is_censored_after_its_idle_time():
    log = log_of([("1", "a", 0), ("1", "b", 2), ("2", "a", 7)])
    steps, waits = next_steps(replace(log, finished=np.array([True, False])), day(10))
    assert steps.tolist() == [0, 1, ENDS, 0, CENSORED]
    assert (waits / DAY).tolist() == [0, 2, 0, 0, 3]


def test_outcomes_are_those_found_by_reading_each_case():
    log = cc.CaseRule("Close").mark(tickets(80, 60))
    rows, as_of = every_prefix(log), day(60)
    rows = rows.take(rows.position > 0)
    now = log.times[log.offsets[rows.case] + rows.position - 1]
    step, horizon = log.activities.index("Escalate"), 15 * DAY
    observed = observe(log, rows, step, now, np.full(len(now), horizon), as_of)
    expected = [
        any(
            log.codes[event] == step and log.times[event] <= start + horizon
            for event in range(log.offsets[case] + position, log.offsets[case + 1])
        )
        for case, position, start in zip(*rows, now, strict=True)
    ]
    assert any(expected) and observed.happened.tolist() == expected
    assert observed.censored.tolist() == (now + horizon > as_of).tolist()


def test_weights_undo_the_bias_towards_quick_cases():
    """A ticket takes 23 days on average."""
    log = cc.CaseRule("Close").mark(tickets(6_000, 120))
    took = (log.times[log.offsets[1:] - 1] - log.times[log.offsets[:-1]]) / DAY
    assert took[log.finished].mean() < 21.5
    assert np.average(took, weights=censoring_weights(log, day(120))) == pytest.approx(23, abs=0.7)
