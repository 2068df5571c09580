import json
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest
from export_support import COUNTERS, HONEST, LEAKS, PROCESSES, date, export

import casecast as cc
from casecast import read_log
from casecast.errors import UsageError
from casecast.eventlog.log import EventLog
from casecast.eventlog.open_cases import CaseRule
from casecast.eventlog.splits import temporal_split
from casecast.features import leaks, verdicts
from casecast.features.leaks import choose_columns

CASES, STEPS = 300, 6
HOUR = 3_600_000_000


@pytest.fixture(scope="module")
def log():
    rng = np.random.default_rng(0)
    paid = rng.random(CASES) < 0.6
    flow = EventLog.from_traces([*"abcde", "paid" if yes else "dropped"] for yes in paid)
    step, size = np.tile(np.arange(STEPS), CASES), CASES * STEPS
    outcome, noise = np.repeat(paid, STEPS), rng.random(size)
    times = np.arange(size) * HOUR
    columns = {
        "clerk": rng.choice(["ann", "bo", "cy"], size),
        "measured later": pl.Series(np.where(step == 2, noise, np.nan), nan_to_null=True),
        "outcome on the last row": np.where(step == STEPS - 1, outcome.astype(str), "open"),
        "system": ["sap"] * size,
        "region": np.repeat(rng.choice(["north", "south"], CASES), STEPS),
        "closed": np.where(step == 0, outcome, noise < 0.5),
        "refund": np.where(step == 1, 100 * outcome + noise, noise),
        "event id": [f"e{number}" for number in range(size)],
        "changed on": pl.Series(times + 100 * HOUR).cast(pl.Datetime("us")),
    }
    attributes = pl.DataFrame({"amount": rng.random(CASES)})
    return replace(
        flow, times=times, event_attributes=pl.DataFrame(columns), case_attributes=attributes
    )


def test_each_doubtful_column_is_left_out_with_its_reason(log):
    used, left_out = choose_columns(log)
    assert used == ("clerk", "measured later", "outcome on the last row")
    reasons = {
        "system": verdicts.ONE_VALUE,
        "region": verdicts.CONSTANT,
        "closed": verdicts.OUTCOME.format("gives away"),
        "refund": "gives away whether",
        "event id": verdicts.IDENTIFIER,
        "changed on": verdicts.LATER_DATES,
        "amount": verdicts.CONSTANT,
    }
    assert {name: left_out[name][: len(reason)] for name, reason in reasons.items()} == reasons


@pytest.mark.parametrize("first", range(1, STEPS - 2))
def test_an_outcome_that_is_copied_from_a_later_row_on_is_left_out(log, first):
    step = np.tile(np.arange(STEPS), CASES)
    outcome = pl.Series(np.repeat(log.codes[log.offsets[1:] - 1], STEPS))
    column = pl.select(outcome=pl.when(pl.Series(step >= first)).then(outcome))
    assert choose_columns(replace(log, event_attributes=column))[0] == ()


def test_the_user_has_the_last_word(log):
    used, left_out = choose_columns(log, ["closed", "case:amount"], ["clerk"])
    assert {"closed", "amount", "measured later"} <= set(used)
    assert left_out["clerk"] == leaks.IGNORED


def test_wrong_names_are_refused(log):
    with pytest.raises(UsageError, match=r"did you mean .clerk."):
        choose_columns(log, ["clerc"])
    with pytest.raises(UsageError, match="both used and ignored"):
        leaks.column_settings(log, None, False, ["clerk"], ["clerk"])


def test_the_fullest_columns_are_kept(log, monkeypatch):
    monkeypatch.setattr(leaks, "MAX_COLUMNS", 2)
    assert choose_columns(log)[1]["measured later"] == leaks.TOO_MANY.format(2)


def test_hospital_billing_gives_its_ending_away(data):
    whole = read_log(data / "logs" / "hospital_billing.csv.gz")
    for log in (whole, CaseRule("BILLED,DELETE,EMPTY,SET STATUS").mark(whole)):
        used, left_out = choose_columns(log)
        named = verdicts.OUTCOME.format(verdicts.BRANCH.format("'DELETE'"))
        assert left_out["isclosed"] in (named, verdicts.DIFFERS)
        assert {"resource", "casetype", "diagnosis"} <= set(used)


@pytest.mark.parametrize("zone", [None, "UTC"])
@pytest.mark.parametrize(("minutes", "verdict"), [(-5, None), (5, verdicts.LATER_DATES)])
def test_a_step_s_end_is_not_known_at_its_start(log, zone, minutes, verdict):
    east = np.full(len(log.times), 7200, np.int32)
    written = log.times + minutes * HOUR // 60 + (2 * HOUR if zone is None else 0)
    column = pl.DataFrame({"other": pl.Series(written).cast(pl.Datetime("us", zone))})
    timed = replace(log, utc_offsets=east, event_attributes=column)
    assert choose_columns(timed)[1].get("other") == verdict


HONEST_NAMES = tuple(name.removeprefix("case:") for name in HONEST)
NEED_OPEN_CASES = {"priority", "channel", "amount", "product", "estimate"}


@cache
def exported(process, complete=False):
    frame = export(PROCESSES[process], 0, 600, complete=complete)
    log = read_log(frame, case="case", activity="activity", timestamp="time")
    return CaseRule(PROCESSES[process].endings).mark(log)


def only(log, names):
    frames = log.event_attributes, log.case_attributes
    events, cases = (pl.DataFrame([c for c in frame if c.name in names]) for frame in frames)
    return replace(log, event_attributes=events, case_attributes=cases)


@pytest.mark.parametrize("process", PROCESSES)
def test_open_cases_tell_honest_columns_from_leaks(process):
    used, left_out = choose_columns(exported(process))
    assert set(used) == set(HONEST_NAMES)
    assert {left_out[name] for name in COUNTERS} <= {verdicts.COUNTER, verdicts.IDENTIFIER}
    assert len(LEAKS) >= 10 and all(left_out[name] != leaks.NO_GAIN for name in LEAKS)


@pytest.mark.parametrize("process", PROCESSES)
def test_without_open_cases_only_what_is_written_with_its_event_is_used(process):
    used, left_out = choose_columns(exported(process, complete=True))
    assert set(used) == set(HONEST_NAMES) - NEED_OPEN_CASES
    assert "`use_columns='priority'` cuts errors by about" in left_out["priority"]
    assert "(remaining time)" in left_out["priority"] and "(next steps)" in left_out["product"]


def test_cases_that_are_open_only_by_a_cut_are_no_evidence():
    whole = exported("claims", complete=True)
    cut = temporal_split(whole).training_log(whole)
    assert (~cut.finished).sum() > 30
    assert set(choose_columns(cut)[0]) == set(HONEST_NAMES) - NEED_OPEN_CASES


def test_cases_that_are_open_only_by_a_wrong_rule_let_no_leak_pass():
    whole = exported("permits", complete=True)
    assert not set(choose_columns(CaseRule("Pay").mark(whole))[0]) & set(LEAKS)


def test_a_priority_is_used_although_nearly_all_open_cases_are_slow_ones():
    rng = np.random.default_rng(0)
    high, start = rng.random(500) < 0.5, np.arange(500) / 3
    took = np.where(high, rng.uniform(0.5, 1.5, 500), rng.uniform(15, 25, 500))
    took_so_far = np.minimum(took, start[-1] - start)
    rows = [
        (str(case), activity, date(day), bool(high[case]), bool(took_so_far[case] > 8))
        for case in range(500)
        for activity, day in (("Open", start[case]), ("Close", start[case] + took[case]))
        if day <= start[-1]
    ]
    frame = pl.DataFrame(rows, ["case", "activity", "timestamp", "urgent", "late"], orient="row")
    log = CaseRule("Close").mark(read_log(frame))
    assert choose_columns(log) == (("urgent",), {"late": verdicts.TIME_TAKEN})


def test_a_column_that_drifts_or_tells_nothing_is_no_leak():
    log = exported("claims")
    months = log.times // (30 * 24 * HOUR)
    clerks = pl.select(
        clerk=log.event_attributes["clerk"].cast(pl.String) + pl.Series(months).cast(pl.String)
    )
    colours = pl.DataFrame({"colour": np.random.default_rng(0).choice(["red", "blue"], len(log))})
    changed = replace(log, event_attributes=clerks, case_attributes=colours)
    assert choose_columns(changed) == (("clerk",), {"colour": leaks.NO_GAIN})


def test_row_numbers_are_known_by_their_names_too(log):
    shuffled = np.random.default_rng(0).permutation(len(log.codes))
    numbered = replace(log, event_attributes=pl.DataFrame({"@@index": shuffled}))
    assert choose_columns(numbered)[1]["@@index"] == verdicts.COUNTER


@pytest.mark.parametrize("traces", [[[]], [["a"]], [["a"], [], ["a", "b"]]])
@pytest.mark.parametrize("finished", [True, False])
def test_tiny_logs_are_judged(traces, finished):
    flow = EventLog.from_traces(traces)
    tiny = replace(
        flow,
        finished=np.full(len(flow), finished),
        event_attributes=pl.DataFrame({"x": np.arange(len(flow.codes)) / 2}),
        case_attributes=pl.DataFrame({"y": np.arange(len(flow)) / 2}),
    )
    used, left_out = choose_columns(tiny)
    assert "y" in left_out and {*used, *left_out} == {"x", "y"}


@pytest.mark.parametrize(("process", "split"), [("claims", "random"), ("permits", "temporal")])
def test_no_leak_flatters_a_comparison_and_the_honest_gain_is_kept(process, split):
    def error(log, **settings):
        comparison = cc.compare(log, "boosted", repeats=1, split=split, threads=1, **settings)
        return comparison.table["squared_error"][0]

    log = exported(process)
    none, honest = error(only(log, ())), error(only(log, HONEST_NAMES), use_columns=HONEST_NAMES)
    assert honest < 0.8 * none
    assert 0.9 < (none - error(log)) / (none - honest) < 1.01


@pytest.mark.parametrize(("process", "as_of"), [("tickets", None), ("claims", date(150))])
def test_no_leak_moves_the_forecasts_of_open_cases(process, as_of):
    log, rule = exported(process), {"ends_with": PROCESSES[process].endings, "as_of": as_of}
    with_leaks, without = (
        cc.train(each, "boosted(max_trees=20)", **rule) for each in (log, only(log, HONEST_NAMES))
    )
    assert set(with_leaks.columns) == set(HONEST_NAMES)
    tables = [m.predict(log, risk_of="Approve", remaining_time=True) for m in (with_leaks, without)]
    assert len(tables[0]) > 50 and tables[0].equals(tables[1])


@pytest.mark.parametrize("complete", [False, True])
def test_a_backtest_takes_its_evidence_from_the_day_of_the_export(complete):
    reasons, log = {}, exported("claims", complete=True) if complete else exported("claims")
    cc.backtest(log, ends_with="Close", risk_of="Approve", mornings=date(150), columns=reasons)
    used = {name for name, why in reasons.items() if why is None}
    assert used == set(HONEST_NAMES) - (NEED_OPEN_CASES if complete else set())


def test_commands_list_the_columns(cli, tmp_path):
    frame = export(PROCESSES["tickets"], 0, 150, complete=True)
    file, page = tmp_path / "tickets.csv", tmp_path / "page.html"
    frame.select("case", "activity", "time", "clerk", "case:product", "hours in step").write_csv(
        file
    )
    rule, gain = ("--ends-with", "Close"), "--use-columns product cuts errors by about"
    compare = ("compare", file, "--methods", "boosted(max_trees=1)", "--repeats", "1", *rule)
    backtest = ("backtest", file, "--risk-of", "Inspect", "--mornings", "1", *rule)
    for out in (cli(*compare, "--report", page).out, cli(*backtest).out):
        assert "Columns used: 'clerk'." in out and gain in out
        assert f"Left out 'hours in step': {verdicts.NEXT_WAIT}." in out
    assert gain in page.read_text(encoding="utf-8")
    (listing,) = json.loads(cli(*compare, "--json").out)["columns"]
    for answer in (listing, json.loads(cli(*backtest, "--json").out)):
        assert answer["used"] == ["clerk"]
        assert set(answer["left_out"]) == {"product", "hours in step"}
