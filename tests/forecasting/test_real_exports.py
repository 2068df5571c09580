"""Exports with stray dates, placeholders, steps under way, and no word on which cases are open."""

from datetime import datetime

import numpy as np
import polars as pl
import pytest
from forecasting_support import assert_refused, at, lines, log_of, tickets

import casecast as cc
from casecast.errors import InputError, UsageError
from casecast.eventlog.times import resolve_as_of, start_times, timestamp_text

DAY = 86_400_000_000


@pytest.fixture(scope="module")
def export():
    return tickets(600, 200).to_polars().rename(lambda name: name.split(":")[0])


@pytest.fixture(scope="module")
def model(export):
    return cc.train(named(export), "markov1", ends_with="Close")


def named(frame):
    return frame.rename({"concept": "activity", "time": "timestamp"}, strict=False)


def open_ids(export):
    last = export.group_by("case").agg(pl.col("concept").last())
    return set(last.filter(pl.col("concept") != "Close")["case"])


def with_events(export, times, case=None, activity="Review"):
    """As text, with more events: of open cases, unless one is named."""
    cases = [case] * len(times) if case else sorted(open_ids(export))[: len(times)]
    more = pl.DataFrame({"case": cases, "concept": activity, "time": list(map(str, times))})
    return named(pl.concat([export.cast(pl.String), more]))


def day_of(log):
    return (resolve_as_of(log, None) - at(0).astype(np.int64)) / DAY


@pytest.mark.parametrize(
    "days", [[400], [215], [204], [20_000], [203, 206, 213], [230, 260, 290, 500]]
)
def test_a_few_planned_events_change_nothing_and_their_rows_are_named(export, model, days):
    notes = []
    table = model.predict(with_events(export, at(days)), deadline="60d", notes=notes)
    assert table.equals(model.predict(named(export), deadline="60d"))
    assert any(f"row {len(export) + 1} (case" in note for note in notes)


def test_partitions_find_the_same_day(export, model, tmp_path):
    with_events(export, at([230, 500])).write_parquet(path := tmp_path / "log.parquet")
    notes = []
    table = model.predict_parquet(path, deadline="60d", notes=notes)
    assert table.equals(model.predict(named(export), deadline="60d"))
    assert any("2 later events" in note for note in notes)


def test_a_backtest_ends_with_the_export(export):
    question = {"ends_with": "Close", "risk_of": "Escalate", "within": "7d", "mornings": 2}
    planned = cc.backtest(with_events(export, at([400])), **question)
    assert planned.equals(cc.backtest(named(export), **question))


def test_where_later_events_may_be_real_the_user_is_asked(export, model):
    frame = with_events(export, at(280 + np.arange(30) / 30))
    with pytest.raises(InputError, match=r"30 more follow.*`as_of`"):
        model.predict(frame)
    assert set(model.predict(frame, as_of=at(201))["case"]) == open_ids(export)


def test_a_new_case_long_after_is_real_only_if_the_log_had_run_out(export):
    with pytest.raises(InputError, match="1 more follow"):
        resolve_as_of(cc.read_log(with_events(export, at([260]), "new")), None)
    done = [(str(n), step, n / 3 + wait) for n in range(150) for step, wait in (("a", 0), ("b", 5))]
    assert day_of(log_of([*done, ("new", "a", 100)])) == 100


def test_a_holiday_is_no_end(export):
    assert day_of(cc.read_log(with_events(export, at(215 + np.arange(8) / 30)))) > 215


@pytest.mark.parametrize("seed", range(8))
def test_a_log_that_thins_out_keeps_its_tail(seed):
    rng = np.random.default_rng(seed)
    starts, lasting = rng.uniform(0, 100, 2_000), rng.lognormal(2.5, 0.9, 2_000)
    events = [(str(n), "Open", day) for n, day in enumerate(starts)]
    log = log_of(events + [(str(n), "Close", day) for n, day in enumerate(starts + lasting)])
    assert resolve_as_of(log, None) == log.times.max()


def test_a_few_late_returns_after_the_last_arrival_are_real():
    steps = (("Admit", 0), ("Test", 1), ("Treat", 2), ("Release", 4))
    events = [(str(n), step, n / 6 + wait) for n in range(900) for step, wait in steps]
    log = log_of(events + [(str(n), "Return", 157 + 4 * n) for n in range(20)])
    assert resolve_as_of(log, None) == log.times.max()


def test_mornings_lie_where_the_process_is_alive(export):
    tail = with_events(export, at(200 + np.cumsum(1.2 ** np.arange(25))))
    table = cc.backtest(tail, ends_with="Close", risk_of="Escalate", within="7d", mornings=4)
    assert day_of(cc.read_log(tail)) > 500
    assert len(table) == 5
    assert max(table["morning"][:-1]) < str(at(200))


PLACEHOLDERS = [
    *("1753-01-01", "1899-12-30 00:00:00", "1900-01-01 00:00:00", "1970-01-01 01:00:00"),
    *("1969-12-31 19:00:00", "9999-12-31 23:59:59.997", "2999-12-31", "4712-12-31"),
    *("0001-01-01T00:00:00", "0000-00-00 00:00:00", "2099-12-31"),
]


@pytest.mark.parametrize("text", PLACEHOLDERS)
def test_a_step_with_a_placeholder_for_its_time_has_not_happened(export, model, text):
    frame = with_events(export, [text], activity="Close")
    log = cc.read_log(frame)
    assert (log.times == np.iinfo(np.int64).min).sum() == 1
    assert any("1 placeholder time" in note for note in log.notes)
    assert model.predict(log, deadline="60d").equals(model.predict(named(export), deadline="60d"))
    case = [
        {"activity": "Open", "timestamp": "2024-07-01"},
        {"activity": "Close", "timestamp": text},
    ]
    assert model.predict_proba(case) == model.predict_proba(case[:1])


@pytest.mark.parametrize("text", PLACEHOLDERS)
def test_a_placeholder_is_no_closing_date_and_no_deadline(export, model, text):
    closed = pl.col("time").filter(pl.col("concept") == "Close").first().over("case")
    frame = named(export.with_columns(closed_at=closed.cast(pl.String).fill_null(text)))
    for part in (frame, frame.filter(pl.col("closed_at") == text)):
        part = part.with_columns(due="closed_at")
        table = model.predict(part, finished="closed_at", deadline="due")
        assert set(table["case"]) == open_ids(export)
        assert table["risk"].is_null().all()


def test_a_log_that_lies_in_1970_keeps_its_first_day():
    times = [datetime(1970, 1, 1), datetime(1970, 1, 1, 5), datetime(1970, 1, 20)]
    for count in (2, 3):
        log = cc.read_log(pl.DataFrame({"case": "1", "activity": "A", "timestamp": times[:count]}))
        assert log.times[0] == 0


def test_without_a_rule_the_open_cases_are_found_and_the_rule_is_printed(export, cli, tmp_path):
    named(export).write_csv(path := tmp_path / "log.csv")
    trained = cli("train", path, "--method", "markov1", "-o", tmp_path / "m")
    assert "about --ends-with Close." in trained.err
    assert {row["case"] for row in lines(cli("predict", tmp_path / "m", path, "--json"))} == (
        open_ids(export)
    )
    assert cc.load(tmp_path / "m").predict_proba(["Open"])[cc.END] == 0
    assert "about --ends-with Close." in cli("compare", path, "--methods", "markov1").err
    assert "inferred" not in cli("compare", path, "--methods", "markov1", "--scoring", "paper").err
    cli("train", path, "--method", "markov1", "--all-finished", "-o", tmp_path / "m")
    assert cc.load(tmp_path / "m").predict_proba(["Open"])[cc.END] > 0
    assert len(lines(cli("predict", tmp_path / "m", path, "--json"))) == 600
    both = cli("train", path, "--all-finished", "--ends-with", "Close", "-o", tmp_path / "m")
    assert_refused(both, "not both")


def test_inferred_and_given_rules_score_alike(export):
    frame, question = named(export), {"risk_of": "Escalate", "within": "7d", "mornings": 2}
    assert cc.backtest(frame, **question).equals(cc.backtest(frame, ends_with="Close", **question))
    scores = [
        cc.compare(frame, "markov1", **rule).table["brier"].item()
        for rule in ({}, {"ends_with": "Close"}, {"all_finished": True})
    ]
    assert scores[0] == scores[1] != scores[2]


def test_history_and_idle_time_tell_an_ending():
    """A trip is over after both Pay and Return. A fifth of the requests are never taken up."""
    rng, events, goes_on = np.random.default_rng(0), [], set()
    for case in range(1_000):
        steps = ["Ask", "Approve", *rng.permutation(["Pay", "Return"])]
        steps = steps[:1] if rng.random() < 0.2 else steps
        days = np.cumsum([rng.uniform(0, 300), *rng.uniform(2, 10, len(steps) - 1)])
        events += [(str(case), str(s), d) for s, d in zip(steps, days, strict=True) if d <= 300]
        if days[0] <= 300 < days[-1]:
            goes_on.add(str(case))
    log = log_of(events)
    listed = set(cc.train(log, "markov1").predict(log)["case"])
    assert len(listed & goes_on) >= 0.97 * len(goes_on)
    assert len(listed & goes_on) >= 0.75 * len(listed)  # a new request may yet be taken up


def test_an_export_of_lately_active_cases_shows_its_endings():
    """Older closings are in it only because the ticket was opened again."""
    rng, events = np.random.default_rng(0), []
    for case in range(20_000):
        steps = ["Open", "Close", *["Open", "Close"] * (rng.random() < 0.03)]
        days = np.cumsum([case / 20, 3, rng.uniform(0, 600), 3][: len(steps)])
        if days[days <= 1_000].max() > 970:
            events += [(str(case), s, d) for s, d in zip(steps, days, strict=True) if d <= 1_000]
    log = log_of(events)
    marked = cc.CaseRule().inferring(log).mark(log)
    assert marked.finished.tolist() == [trace[-1] == "Close" for trace in log.traces()]


def test_a_few_stuck_cases_stay_on_the_list(export):
    stuck = with_events(
        with_events(export, at([1]), "x", "Open").rename(
            {"activity": "concept", "timestamp": "time"}
        ),
        at([2]),
        "y",
        "Open",
    )
    assert {"x", "y"} <= set(cc.train(stuck, "markov1").predict(stuck)["case"])


def test_a_case_is_finished_once_an_activity_has_happened():
    log = cc.EventLog.from_traces([["Pay", "Return"], ["Return", "Pay"], ["Return"], []])
    assert cc.CaseRule(finished_after="pay").mark(log).finished.tolist() == [
        True,
        True,
        False,
        False,
    ]
    model = cc.train(log, "markov1", finished_after="Pay")
    assert model.predict_proba(["Pay"])[cc.END] == 1
    assert model.predict(log)["case"].to_list() == ["3", "4"]
    with pytest.raises(UsageError, match="did you mean 'Pay'"):
        cc.train(log, "markov1", finished_after="Pai")


def test_a_status_that_no_row_has_is_refused(export, tmp_path):
    closed = (pl.col("concept") == "Close").any().over("case")
    frame = named(
        export.with_columns(
            state=pl.when(closed).then(pl.lit("Cancelled")).otherwise(pl.lit("Open"))
        )
    )
    with pytest.raises(UsageError, match="did you mean 'Cancelled'"):
        cc.train(frame, "markov1", finished="state=Cancelled,Canceled")
    model = cc.train(frame, "markov1", finished="state=cancelled")
    only_open = frame.filter(pl.col("state") == "Open")
    for rule in ({}, {"finished": "state=cancelled"}):
        assert set(model.predict(only_open, **rule)["case"]) == open_ids(export)
    frame.write_parquet(path := tmp_path / "log.parquet")
    assert set(model.predict_parquet(path, finished="state=Cancelled")["case"]) == open_ids(export)
    with pytest.raises(UsageError, match="did you mean 'Cancelled'"):
        model.predict_parquet(path, finished="state=Canceled")


def test_a_day_that_training_saw_beyond_is_refused(export, model, tmp_path):
    model.save(tmp_path / "m")
    with pytest.raises(UsageError, match="backtest; `hindsight`"):
        cc.load(tmp_path / "m").predict(named(export), as_of=at(100))
    honest = cc.train(named(export), "markov1", ends_with="Close", as_of=at(100))
    cases = honest.predict(named(export), as_of=at(100))["case"]
    assert model.predict(named(export), as_of=at(100), hindsight=True)["case"].equals(cases)


def repairs(exported=120.0, shape="columns", blank=None):
    """Repair takes 4 to 6 days. A day later, Return takes a day. Two cases begin each day."""
    rng, rows = np.random.default_rng(0), []
    for case in range(240):
        end = case / 2 + 0.1 + rng.uniform(4, 6)
        for step, low, high in (("Repair", case / 2 + 0.1, end), ("Return", end + 1, end + 2)):
            ended = str(at(high)) if high <= exported else blank
            if low <= exported and shape == "columns":
                rows.append((str(case), step, str(at(low)), ended))
            elif low <= exported:
                rows.append((str(case), step, "start", str(at(low))))
                rows += [(str(case), step, "complete", ended)] * (ended is not None)
    names = ["Start time", "End time"] if shape == "columns" else ["lifecycle", "timestamp"]
    return pl.DataFrame(rows, ["case", "activity", *names], orient="row")


@pytest.mark.parametrize(
    ("shape", "blank"), [("columns", None), ("columns", "9999-12-31"), ("lifecycle", None)]
)
def test_the_clock_runs_from_the_first_start_and_a_step_under_way_keeps_its_case_open(shape, blank):
    frame = repairs(shape=shape, blank=blank)
    model = cc.train(frame, "markov1", ends_with="Return")
    log = model.read_log(frame)
    assert (start_times(log) == at(np.arange(240) / 2 + 0.1).astype(np.int64)).all()
    whole = repairs(1e3).filter(pl.col("End time") > str(at(120)))
    table = model.predict(frame, deadline="5d", remaining_time=True)
    assert set(table["case"]) == set(whole["case"])
    assert table["risk"].min() > 0.95
    ends = whole.group_by("case").agg(pl.col("End time").max().str.to_datetime())
    truth = (
        table.join(ends, "case", maintain_order="left")["End time"].to_numpy() - at(120)
    ) / np.timedelta64(1, "D")
    assert np.abs(table["remaining_days"].to_numpy() - truth).max() < 1.1
    assert any("Repair has been under way" in reason for reason in table["reason"])
    table = table.sort("case")
    given = [frame.filter(pl.col("case") == case).to_dicts() for case in table["case"]]
    asked = model.ask(given, deadline="5d", as_of=timestamp_text(log, resolve_as_of(log, None)))
    assert asked.select("position", "idle_days", "due_days").equals(
        table.select("position", "idle_days", "due_days")
    )


def test_a_past_day_has_the_steps_under_way_that_its_export_had():
    model = cc.train(repairs(60), "markov1", ends_with="Return")
    asked = {"as_of": at(60), "remaining_time": True}
    assert model.predict(repairs(), **asked).equals(model.predict(repairs(60), **asked))


@pytest.mark.parametrize("suffix", [".csv", ".xes", ".parquet"])
def test_a_step_under_way_is_written_without_an_end(tmp_path, suffix):
    log = cc.read_log(repairs(10))
    cc.write_log(log, path := tmp_path / f"log{suffix}")
    again = cc.read_log(path)
    assert log.stages.any()
    assert (again.stages == log.stages).all()
    assert (again.starts == log.starts).all()


def test_a_final_status_has_no_end_and_is_no_step_under_way():
    ended = pl.when(pl.col("activity") == "Repair").then("End time")
    frame = repairs().with_columns(ended.alias("End time"))
    model = cc.train(cc.read_log(frame, timestamp="End time"), "markov1")
    returned = set(frame.filter(activity="Return")["case"])
    assert set(model.predict(frame)["case"]) == set(frame["case"]) - returned
    one = frame.filter(case="0")
    assert model.predict(one).is_empty()
    assert model.ask([one.to_dicts()], remaining_time=True)["remaining_days"].item() < 0.01


def test_an_end_that_was_forgotten_long_ago_keeps_no_case_open():
    frame = repairs()
    forgotten = (pl.col("case") == "7") & (pl.col("activity") == "Repair")
    log = cc.read_log(frame.with_columns(pl.when(~forgotten).then("End time").alias("End time")))
    assert list(log.traces()) == list(cc.read_log(frame).traces())
    assert cc.CaseRule("Return").mark(log).finished[7]


def test_one_case_is_read_as_in_training_and_asked_as_of_its_last_start():
    model, day = cc.train(repairs(), "markov1", ends_with="Return"), "2024-05-01"
    case = repairs()[:2].with_columns(
        pl.lit(day).alias("Start time"),
        pl.Series("End time", [day, None]),
        activity=pl.lit("Repair"),
    )
    days = model.predict(case, remaining_time=True)["remaining_days"].item()
    assert days == pytest.approx(7, abs=0.3)
    assert model.ask([case.to_dicts()], remaining_time=True)[
        "remaining_days"
    ].item() == pytest.approx(days, abs=0.3)


def test_endings_are_inferred_from_the_whole_export_despite_a_filter(export):
    log = cc.read_log(named(export), from_=at(185))
    assert set(cc.train(log, "markov1").predict(named(export))["case"]) == open_ids(export)


def test_a_date_of_the_case_is_no_start_of_its_steps():
    frame = repairs(1e3).with_columns(pl.lit("2001-05-01 08:00").alias("Start time"))
    assert cc.read_log(frame).starts is None
