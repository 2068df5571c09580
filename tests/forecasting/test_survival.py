"""Risks, times and paths against processes whose distributions are known."""

import numpy as np
import polars as pl
import pytest
from forecasting_support import ENDINGS, assert_refused, at, lines, log_of, tickets
from scipy import optimize, stats

import casecast as cc
from casecast.evaluation.design import Design
from casecast.evaluation.survival_scores import COVERAGE, SIMILARITY, TIME_ERROR, score_survival
from casecast.eventlog.durations import DAY
from casecast.eventlog.times import start_times


def closed_within(days):
    return 0.7 * stats.gamma.cdf(days, 2, scale=10) + 0.3 * stats.gamma.cdf(days, 3, scale=10)


def quantile(fraction):
    return optimize.brentq(lambda days: closed_within(days) - fraction, 0, 500)


@pytest.fixture(scope="module")
def half_open():
    return tickets(6_000, days=44)


@pytest.fixture(scope="module")
def desk(half_open):
    return cc.train(half_open, "markov1", ends_with="Close")


def fresh(models, **question):
    """The mean answer for tickets that were just opened."""
    cases = [[{"activity": "Open", "timestamp": at(day).item()}] for day in np.arange(50, 57, 0.1)]
    return pl.concat(model.ask(cases, **question) for model in models).mean().row(0, named=True)


def test_estimates_stay_unbiased_when_half_the_cases_are_open(half_open, desk):
    finished = desk.rule.mark(half_open).finished
    assert finished.mean() == pytest.approx(0.5, abs=0.03)
    took = (half_open.times[half_open.offsets[1:] - 1] - start_times(half_open))[finished] / DAY
    assert np.median(took) < 0.75 * quantile(0.5)  # what ignoring open cases would say
    desks = [desk, *(cc.train(tickets(6_000, 44, n), "markov1", ends_with="Close") for n in (1, 2))]
    answer = fresh(desks, risk_of="Escalate", remaining_time=True)
    assert answer["remaining_days"] == pytest.approx(quantile(0.5), rel=0.05)
    assert answer["remaining_low"] == pytest.approx(quantile(0.1), rel=0.12)
    assert answer["remaining_high"] == pytest.approx(quantile(0.9), rel=0.12)
    assert answer["risk"] == pytest.approx(0.3, abs=0.03)
    assert fresh(desks, deadline="30d")["risk"] == pytest.approx(1 - closed_within(30), abs=0.03)


def test_open_cases_teach_no_end(desk):
    assert desk.predict_proba(["Open"])[cc.END] == 0 and desk.predict_proba(["Close"])[cc.END] == 1


def test_time_counts_from_the_time_of_the_forecast(desk, half_open):
    """After Escalate, the wait is memoryless."""
    table = desk.predict(half_open, risk_of="Close", within="10d", remaining_time=True, path=True)
    escalated = table.filter(pl.col("last_activity") == "Escalate", pl.col("idle_days") > 3)
    assert escalated["remaining_days"].mean() == pytest.approx(10 * np.log(2), rel=0.15)
    assert escalated["risk"].mean() == pytest.approx(1 - np.exp(-1), abs=0.06)
    low, median, high = table.select("remaining_low", "remaining_days", "remaining_high")
    assert ((low >= 0) & (low <= median) & (median <= high)).all()
    assert table.filter(last_activity="Open")["path"].mode().to_list() == ["Review > Close"]


@pytest.mark.parametrize("dash", ["-", ""])
def test_a_deadline_comes_from_a_column(dash):
    steps = (("order", 0), ("ship", 5))
    done = [(str(n), step, n + wait, None) for n in range(50) for step, wait in steps]
    dues = {"late": "2024-04-09", "tight": "2024-04-12", "easy": "2024-04-20", "none": None}
    dues = {name: due and due.replace("-", dash) for name, due in dues.items()}
    log = log_of(done + [(name, "order", 100, due) for name, due in dues.items()], "due")
    table = cc.train(log, "markov1", ends_with="ship").predict(log, deadline="due")
    assert table.select("case", "risk").rows() == [
        ("tight", pytest.approx(1, abs=0.03)),
        ("easy", pytest.approx(0, abs=0.03)),
        ("late", 1),
        ("none", None),
    ]
    assert [reason.split()[0] for reason in table["reason"]] == ["due", "due", "overdue", "no"]


@pytest.mark.parametrize("none", ["00000000", "0", "99991231", None])
def test_a_closing_date_may_be_written_without_dashes(none):
    log = log_of([("done", "order", 0, "20240101"), ("open", "order", 1, none)], "closed")
    model = cc.train(log, "markov1", finished="closed", ends_with=None)
    assert model.predict(log)["case"].to_list() == ["open"]


def test_the_reason_names_what_sets_a_case_apart():
    events = []
    for n in range(400):
        packer = "trainee" if n % 4 == 0 else "expert"
        steps = ["order", "pack", *["repack"] * (n % 4 == 0), "ship"][: 2 if n >= 396 else 4]
        events += [(str(n), s, d, packer if d == 1 else "desk") for d, s in enumerate(steps)]
    log = log_of(events, "who")
    model = cc.train(log, "boosted", use_columns="who", ends_with="ship")
    first = model.predict(log, risk_of="repack", as_of=at(1).item(), top=1, hindsight=True).row(
        0, named=True
    )
    assert first["risk"] > 0.9 and "after pack" in first["reason"]
    assert "(who: trainee)" in first["reason"]


@pytest.mark.parametrize("events", [[("1", "a", 0)], [("1", "a", 0), ("2", "b", 0), ("2", "a", 0)]])
def test_tiny_logs_get_answers(events):
    model = cc.train(log_of(events), "auto", ends_with="a")
    table = model.predict(log_of([("9", "new", 3)]), risk_of="a", remaining_time=True, path=True)
    assert 0 <= table["risk"].item() <= 1 and "not in training" in table["reason"].item()


def test_scores_come_close_to_the_best_possible():
    """A ticket's running prefixes have 1, 2 or 3 waits left; the best guess is their median."""
    rng = np.random.default_rng(0)
    one, two, three = (rng.gamma(waits, 10, 100_000) for waits in (1, 2, 3))
    escalated = rng.random(100_000) < 0.3
    left = np.where(escalated, three, two), np.where(escalated, two, one), one[escalated]
    best = np.concatenate([np.abs(days - np.median(days)) for days in left]).mean()
    log = cc.CaseRule(ends_with="Close").mark(tickets(2_000, days=120))
    table = score_survival(log, Design("random", 1, 0, "full"), remaining_time=True, path=True)
    scores = dict(table.select("measure", "score").rows())
    assert scores[TIME_ERROR] == pytest.approx(best, rel=0.1)
    assert 0.75 < scores[COVERAGE] < 0.85 and 0.8 < scores[SIMILARITY] < 0.92


def test_the_backtest_scores_the_list_of_that_morning(orders):
    question, day = {"risk_of": "Send payment reminder", "within": "7d"}, "2025-09-01"
    replay = cc.backtest(
        orders, ends_with=ENDINGS, mornings=[day], top=5, control_flow_only=True, **question
    ).row(0, named=True)
    model = cc.train(orders, "markov1", ends_with=ENDINGS, as_of=day)
    table = model.predict(orders, as_of=day, **question)
    week = pl.col("time:timestamp").dt.strftime("%F").is_between(pl.lit(day), pl.lit("2025-09-07"))
    reminded = orders.to_polars().filter(week, pl.col("concept:name") == question["risk_of"])
    happened = table["case"].is_in(reminded[:, 0].to_list())
    assert (replay["cases"], replay["happened"]) == (len(table), happened.mean())
    assert replay["brier"] == pytest.approx(((table["risk"] - happened) ** 2).mean())
    assert replay["top_right"] == happened[:5].mean()


def test_the_backtest_command(cli, folder):
    command = ("backtest", folder / "orders.csv", "--mornings", 2, "--deadline", "14d")
    assert_refused(cli(*command, "--all-finished"), "--ends-with")
    assert_refused(cli(*command, "--ends-with", ENDINGS, "--as-of", "2019-01-01"), "No morning")
    [result] = lines(cli(*command, "--ends-with", ENDINGS, "--json"))
    assert len(result["mornings"]) == 2 and result["brier"] < 0.3
    assert f"{result['brier']:.4f}" in cli(*command, "--ends-with", ENDINGS).out


@pytest.mark.parametrize("last", ["Review", "Never seen"])
def test_idle_time_far_beyond_training_has_no_remaining_time(last):
    steps = ("Open", "Review", "Close")
    events = [(str(n), s, n + i * (1 + n % 5)) for n in range(60) for i, s in enumerate(steps)]
    model, notes = cc.train(log_of(events), "markov1", ends_with="Close"), []
    cases = [("old", last, 0), ("new", "Review", 998), ("done", "Close", 0)]
    table = model.predict(
        log_of(cases), as_of=at(1_000), all_cases=True, remaining_time=True, notes=notes
    )
    old, new, done = table.select("remaining_days", "remaining_high", "finishes").rows()
    assert (old, done) == ((None, None, None), (0, 0, 1))
    assert new[0] > 0
    assert any(note.startswith("1 of 3 forecasts used a fallback: idle far") for note in notes)


def test_the_end_is_no_activity_to_ask_the_risk_of(model, export):
    with pytest.raises(cc.CasecastError, match="not END; `remaining_time`"):
        model.predict(export, risk_of=cc.END)
