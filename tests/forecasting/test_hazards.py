"""Risks and times on processes that change, queue, follow the calendar or toss a coin."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from forecasting_support import at, events_of, log_of, tickets
from polars.testing import assert_frame_equal

import casecast as cc
from casecast.eventlog.censoring import CENSORED
from casecast.eventlog.durations import DAY
from casecast.survival.incidence import Incidence
from casecast.survival.queues import Queues


def exported(events, day, *columns):
    return log_of([event for event in events if event[2] <= day], *columns)


def fitted(log, endings="Close"):
    return cc.train(log, "markov1", ends_with=endings)


@pytest.mark.parametrize(("before", "after"), [(3, 18), (18, 3)])
def test_two_months_after_waits_change_sixfold_the_median_follows(before, after):
    rng, events = np.random.default_rng(1), []
    for case, day in enumerate(np.arange(0, 360, 0.25)):
        wait = (before if day < 300 else after) * rng.lognormal(0, 0.3)
        events += [(str(case), "Open", day), (str(case), "Close", day + wait)]
    log = exported(events, 359.8)
    table = fitted(log).predict(log, remaining_time=True)
    assert table.filter(case="1439")["remaining_days"].item() == pytest.approx(after, rel=0.15)


@pytest.mark.parametrize("seed", [0, 1])
def test_like_cases_get_like_risks_on_a_coin_toss(seed):
    log = tickets(900, 300, seed)
    table = fitted(log).predict(log, risk_of="Escalate").filter(last_activity="Open")
    assert np.ptp(table["risk"].to_numpy()) < 0.025
    assert table["risk"].mean() == pytest.approx(0.3, abs=0.05)
    assert not any(";" in reason for reason in table["reason"])


def test_noise_in_the_next_steps_does_not_reach_the_risks():
    log = tickets(500, 120)
    model = cc.train(log, "boosted", ends_with="Close")
    table = model.predict(log, risk_of="Escalate").filter(last_activity="Review")
    assert model.predict(log)["next:Escalate"].max() > table["risk"].max() + 0.025
    assert np.ptp(table["risk"].to_numpy()) < 0.025
    assert (table["risk"] >= table["next:Escalate"] - 1e-9).all() and table["end"].max() < 0.02


@pytest.fixture(scope="module")
def desk():
    """One clerk closes a claim every eight hours. Up to 15 arrive at once, each tenth day."""
    rng, events = np.random.default_rng(0), []
    for burst, size in enumerate([*rng.integers(2, 16, 49), 12]):
        day = 10 * burst + rng.random()
        for place in range(size):
            case = f"{burst}-{place}"
            events += [(case, "Open", day + place / 500), (case, "Close", day + (place + 1) / 3)]
    log = exported(events, day + 0.03)
    return log, fitted(log)


def test_the_place_in_the_queue_sets_the_remaining_time(desk, tmp_path):
    log, model = desk
    table = model.predict(log, remaining_time=True, deadline="2d")
    place = table["case"].str.slice(3).cast(int).to_numpy()
    assert table["remaining_days"].to_numpy() == pytest.approx((place + 1) / 3, abs=0.5)
    assert "with 11 of 12 waiting cases ahead" in table.filter(case="49-11")["reason"].item()
    assert_frame_equal(model.predict(log, remaining_time=True, deadline="2d", top=3), table[:3])
    only_open = log.to_polars().filter(pl.nth(0).str.starts_with("49-"))
    assert_frame_equal(model.predict(only_open, remaining_time=True, deadline="2d"), table)
    cc.write_log(log, tmp_path / "log.parquet")
    parts = model.predict_parquet(tmp_path / "log.parquet", remaining_time=True, deadline="2d")
    assert_frame_equal(parts, table)


def test_one_case_alone_is_not_first_in_an_empty_queue(desk):
    log, model = desk
    alone = log.to_polars().filter(pl.nth(0) == "49-11")
    days = model.predict(alone, remaining_time=True)["remaining_days"].item()
    assert days > 1
    events = events_of(alone, "49-11")
    asked = model.ask([events], remaining_time=True, as_of=events[0]["time:timestamp"])
    assert asked["remaining_days"].item() == days


def test_the_queues_in_training_are_those_of_an_export():
    log = tickets(300, 200)
    model, now = fitted(log), int(log.times.max())
    history = model.survival.history
    rows = np.flatnonzero(history.steps == CENSORED)
    times, last = np.full(len(rows), now + 0.0), history.suffixes.last_activity[rows]
    queues, idle = Queues.of(model.rule.mark(log)), times - history.times[rows]
    later = replace(history, as_of=now + DAY).queues  # in which these cases still wait
    theirs = later.today(queues, model.activities, last, times, idle)
    assert np.abs(later.at(rows, times) - theirs).max() <= 0.5  # its times are rounded
    assert theirs[:, 0].max() > 10


def test_a_payment_run_is_expected_on_its_weekday():
    rng, events = np.random.default_rng(0), []
    for case, day in enumerate(np.sort(rng.uniform(0, 200, 600))):
        thursday = (day + 1 - 3.7) // 7 * 7 + 7 + 3.7  # day 0 is a Monday
        events += [(str(case), "Approve", day), (str(case), "Pay", thursday)]
    model = fitted(exported(events, 200), "Pay")

    def asked(day):
        case = [{"activity": "Approve", "timestamp": at(day - 1.5).item()}]
        question = {"risk_of": "Pay", "within": "2d", "remaining_time": True}
        return model.ask([case], as_of=at(day), **question).row(0, named=True)

    wednesday, sunday = asked(205.3), asked(209.3)
    assert wednesday["risk"] > 0.9 and sunday["risk"] < 0.1
    assert wednesday["remaining_days"] == pytest.approx(1.4, abs=0.15)
    assert sunday["remaining_days"] == pytest.approx(4.4, abs=0.15)
    assert "at this time of the week" in wednesday["reason"]


def test_answers_agree_with_each_other(model, export):
    def risks(**question):
        return model.predict(export, **question).sort("case")

    name, other = "Send payment reminder", "Cancel order"
    soon = [risks(risk_of=name, within=f"{h}h")["risk"] for h in (1, 30, 31, 200, 900, 10**5)]
    ever, either = risks(risk_of=name), risks(risk_of=[name, other])["risk"]
    assert (np.diff([*soon, ever["risk"], either], axis=0) >= 0).all() and soon[-1].max() > 0.2
    assert (ever["risk"] >= ever[f"next:{name}"] - 1e-9).all()
    assert (either <= ever["risk"] + risks(risk_of=other)["risk"] + 1e-9).all()
    table = risks(deadline="20d", remaining_time=True).filter(pl.col("due_days") > 0)
    assert ((table["risk"] > 0.5) == (table["remaining_days"] > table["due_days"])).all()


def test_what_never_repeats_has_no_risk_of_repeating():
    events = []
    for n in range(200):
        steps = ("Book", "Pay", "Travel") if n % 4 == 0 else ("Book", "Travel", "Claim", "Pay")
        events += [(str(n), step, n + 3 * place) for place, step in enumerate(steps)]
    log = exported(events, 199)
    table = fitted(log, "Pay").predict(log, risk_of="Pay").filter(last_activity="Travel")
    paid = table["position"] == 3
    assert paid.sum() > 40 and table.filter(paid)["risk"].max() == 0
    assert "once Pay has happened" in table.filter(paid)["reason"][0]
    assert table.filter(~paid)["risk"].min() > 0.9


@pytest.mark.parametrize("method", ["markov1", "boosted"])
def test_an_open_case_is_not_about_to_end_with_weeks_left(method):
    """Nearly all tickets are closed when they are solved. The others come back after 40 days."""
    events = []
    for n in range(300):
        steps = {"Open": 0, "Solve": 1} | ({"Reopen": 41, "Redo": 42} if n % 10 == 0 else {})
        state = "closed" if n + max(steps.values()) <= 300 else "open"
        events += [(str(n), step, n + day, state) for step, day in steps.items()]
    log = exported(events, 300, "state")
    table = cc.train(log, method, finished="state=closed").predict(log, remaining_time=True)
    row = table.filter(case="290").row(0, named=True)
    assert row["end"] == 0 and row["remaining_days"] == pytest.approx(33, rel=0.15)


def test_threads_share_one_fit(monkeypatch):
    log, fits = tickets(100, 100), []
    model, fit = fitted(log), Incidence.fit
    assert model.survival is not None
    monkeypatch.setattr(Incidence, "fit", lambda *given: fits.append(given) or fit(*given))
    with ThreadPoolExecutor(4) as pool:
        tables = list(pool.map(lambda _: model.predict(log, deadline="30d"), range(4)))
    assert len(fits) == 1 and all(table.equals(tables[0]) for table in tables)


def test_a_case_that_is_stuck_for_years_is_not_expected_any_day():
    log = tickets(300, 300)
    stuck = [{"activity": "Escalate", "timestamp": at(-1_000).item()}]
    table = fitted(log).ask([stuck], as_of=at(300), risk_of="Close", within="10d")
    assert table["risk"].item() < 0.1 and "once idle for 1,300 days" in table["reason"].item()


def test_a_weekday_does_not_stand_for_a_date():
    """Nothing was closed until this Tuesday. That says nothing against Fridays."""
    rng, events = np.random.default_rng(0), []
    for case, day in enumerate(rng.uniform(0, 32, 1_500)):
        closed = max(day, 29) + rng.exponential(3)
        events += [(str(case), "Open", day), (str(case), "Close", closed)]
    log = exported(events, 32)
    risks = fitted(log).predict(log, risk_of="Close", within="1d")["risk"]
    assert risks.mean() > 0.04  # the rate over the whole log
