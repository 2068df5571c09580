"""A forecast uses what was known at its time, and is the same however it is asked for."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from forecasting_support import at, events_of, log_of
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import casecast as cc
from casecast.errors import CasecastError, InputError
from casecast.eventlog.times import resolve_as_of

QUESTION = {"risk_of": "Payment received", "within": "5d", "remaining_time": True, "path": True}


@settings(max_examples=8)
@given(st.floats(380, 730))
def test_later_events_change_nothing(model, orders, day):
    as_of, frame = at(day).item(), orders.to_polars()
    known = pl.col("time:timestamp").dt.replace_time_zone(None) <= as_of
    changed = frame.with_columns(
        pl.when(known).then(name).otherwise(pl.lit(other)).alias(name)
        for name, other in (("concept:name", "Cancel order"), ("org:resource", "Nobody"))
    )
    question = {
        "as_of": as_of,
        "hindsight": True,
        "keep": "org:resource",
        "reasons": True,
        **QUESTION,
    }
    expected = model.predict(orders, **question)
    for other in (frame.filter(known), changed):
        assert_frame_equal(model.predict(cc.read_log(other), **question), expected)


def test_training_as_of_a_day_is_training_on_that_days_export(orders, export, tmp_path):
    for name, log in (("whole", cc.read_log(orders.to_polars())), ("export", export)):
        cc.train(log, "context", ends_with="Archive order", as_of="2025-10-01").save(
            tmp_path / name
        )
    assert (tmp_path / "whole").read_bytes() == (tmp_path / "export").read_bytes()


def test_given_cases_get_the_numbers_of_the_log(model, orders):
    question = {"as_of": "2025-11-01", "reasons": True, **QUESTION}
    table, frame = model.predict(orders, **question), orders.to_polars()
    cases = [events_of(frame, case) for case in table["case"]]
    assert_frame_equal(model.ask(cases, **question).drop("case"), table.drop("case"))
    chances = table[:, -len(model.outcomes) :].to_numpy()
    assert model.predict_cases(cases, as_of="2025-11-01") == pytest.approx(chances)
    with ThreadPoolExecutor(4) as pool:
        alone = pool.map(lambda case: model.predict_proba(case, as_of="2025-11-01"), cases)
    assert np.array([list(one.values()) for one in alone]) == pytest.approx(chances)


def test_without_as_of_each_case_stands_at_its_own_last_event(model, orders):
    frame = orders.to_polars()
    cases = [events_of(frame, case)[:4] for case in ("order-00400", "order-00002")]
    both = model.ask(cases, **QUESTION)
    assert both["case"].to_list() == ["1", "2"] and both["idle_days"].to_list() == [0, 0]
    assert_frame_equal(both[1:].drop("case"), model.ask(cases[1:], **QUESTION).drop("case"))
    mixed = [["Take phone order"], cases[0], []]
    chances = model.ask(mixed, reasons=True)[:, -len(model.outcomes) :].to_numpy()
    assert chances == pytest.approx(np.vstack([model.predict_cases([case]) for case in mixed]))
    with pytest.raises(InputError, match="timestamps"):
        model.ask(mixed, **QUESTION)


@pytest.mark.parametrize(
    "case",
    [
        "Take phone order",
        [3],
        [""],
        [{"who": "x"}],
        [{"activity": "a", "timestamp": "soon"}],
        [{"activity": ["a"]}],
        [{"activity": "a", "timestamp": t} for t in ("2025-01-01", "2025-01-02T00:00Z")],
    ],
)
def test_a_bad_case_is_refused(model, case):
    with pytest.raises(CasecastError):
        model.predict_proba(case)


def test_idle_time_shifts_the_next_step():
    """A third pay within 20 days; the others get a letter after 90 to 110."""
    rng, events = np.random.default_rng(0), []
    for case in range(600):
        step, wait = (
            ("pay", rng.uniform(0, 20)) if case % 3 == 0 else ("letter", rng.uniform(90, 110))
        )
        events += [(str(case), "fine", case), (str(case), step, case + wait)]
    model = cc.train(log_of(events), "boosted", ends_with="pay,letter")
    fine = [{"activity": "fine", "timestamp": at(1_000).item()}]
    paid = [model.predict_proba(fine, as_of=at(1_000 + days).item())["pay"] for days in (0, 10, 60)]
    assert paid[0] == pytest.approx(1 / 3, abs=0.06)
    assert paid[1:] == pytest.approx([paid[0] / (2 - paid[0]), 0], abs=0.025)  # by Bayes' rule


def test_a_status_column_tells_finished_cases_as_they_stood():
    """Case 1 has today's state on every row, and case 2 was closed and opened again."""
    log = log_of(
        [
            *(("1", "a", 0, "closed"), ("1", "b", 10, "closed")),
            *(("2", "a", 0, "open"), ("2", "b", 2, "closed"), ("2", "a", 10, "open")),
            ("3", "a", 1, "closed"),
            ("4", "a", 1, None),
        ],
        "state",
    )
    for rule in (cc.CaseRule(finished="state"), cc.CaseRule(finished="state=Closed")):
        assert rule.mark(log).finished.tolist() == [True, False, True, False]
        then = rule.mark(log, resolve_as_of(log, "2024-01-05"))
        assert then.finished.tolist() == [False, True, True, False]
        assert "state" not in then.event_attributes.columns


def test_a_closing_date_that_has_not_come_yet_leaves_the_case_open():
    closed = [("1", "a", 0, "2024-01-03"), ("2", "a", 0, "2024-01-09"), ("3", "a", 10, None)]
    log, rule = log_of(closed, "closed"), cc.CaseRule(finished="closed")
    assert rule.mark(log, resolve_as_of(log, "2024-01-05")).finished.tolist() == [True, False]
    assert rule.mark(log, resolve_as_of(log, None)).finished.tolist() == [True, True, False]


def test_a_finished_case_is_late_only_if_it_finished_late():
    log = log_of([("1", "a", 0), ("1", "b", 1), ("2", "a", 0), ("2", "b", 5), ("3", "a", 30)])
    model = cc.train(log, "markov1", ends_with="b")
    table = model.predict(log, all_cases=True, deadline="3d").sort("case")
    assert table.select("risk", "reason").rows()[:2] == [
        (0, "finished in time"),
        (1, "finished late"),
    ]
    events = events_of(log.to_polars(), "1")
    assert model.ask([events], as_of="2024-03-01", deadline="3d")["risk"].item() == 0


@pytest.mark.parametrize("never", ["NULL", "\\N", "0000-00-00 00:00:00", "9999-12-31"])
def test_a_placeholder_for_a_closing_date_leaves_the_case_open(never):
    rows, rule = (
        [("1", "a", 0, never), ("2", "a", 0, "2024-01-02")],
        cc.CaseRule(finished="shut"),
    )
    assert rule.mark(log_of(rows, "shut")).finished.tolist() == [False, True]
    assert rule.mark(log_of(rows[:1], "shut")).finished.tolist() == [False]
