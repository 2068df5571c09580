"""The questions that analysts ask, the list's order and file, and the check for change."""

from datetime import date, datetime, timedelta

import numpy as np
import openpyxl
import polars as pl
import pytest
from forecasting_support import assert_refused, at, lines, log_of, tickets

import casecast as cc
from casecast.errors import InputError, UsageError
from casecast.eventlog.working_days import WorkingDays
from casecast.formats.holidays import read_holidays


@pytest.fixture(scope="module")
def log():
    return tickets(1_000, 200)


@pytest.fixture(scope="module")
def model(log):
    return cc.train(log, "markov1", ends_with="Close")


@pytest.fixture(scope="module")
def files(log, model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("questions")
    model.save(folder / "m")
    cc.write_log(log, folder / "log.csv")
    return folder / "m", folder / "log.csv"


def test_the_risk_of_several_activities_is_that_of_any():
    rng, events = np.random.default_rng(0), []
    for case in range(1_500):
        verdict = rng.choice(["Reject, late", "Reject", "Accept"], p=[0.2, 0.3, 0.5])
        events += [(str(case), "Ask", case / 10), (str(case), str(verdict), case / 10 + 3)]
    log = log_of([event for event in events if event[2] <= 150])
    model = cc.train(log, "markov1")
    table = model.predict(log, risk_of="Reject, late,Reject")
    assert table["risk"].mean() == pytest.approx(0.5, abs=0.06)
    assert table.equals(model.predict(log, risk_of=["Reject, late", "Reject"]))


def test_a_deadline_may_run_from_an_activity(log, model):
    table = model.predict(log, deadline="14d", since="Review")
    frame = log.to_polars().filter(pl.col("concept:name") == "Review")
    reviews = dict(frame.select("case:concept:name", "time:timestamp").rows())
    now = log.to_polars()["time:timestamp"].max()
    for case, due, risk in table.select("case", "due_days", "risk").rows():
        if case in reviews:
            assert due == pytest.approx(14 - (now - reviews[case]) / timedelta(days=1))
        else:
            assert (due, risk) == (None, None)
    assert 0 < table["risk"].null_count() < len(table)


def test_working_days_agree_with_counting_them():
    rng, holidays = np.random.default_rng(0), [date(2024, 1, 1), date(2024, 1, 12)]
    days_off = read_holidays(holidays)
    for _ in range(200):
        start, count = at(rng.uniform(0, 20)).item(), int(rng.integers(1, 12))
        day, left = start, count

        def works(day):
            return day.weekday() < 5 and day.date() not in holidays

        while left:
            day += timedelta(days=1)
            left -= works(day)
        expected = day if works(start) else datetime.combine(day.date(), datetime.max.time())
        clock = np.array([start], "datetime64[us]").astype(np.int64)
        found = WorkingDays(count, days_off).after(clock)
        assert found.astype("datetime64[us]").item() == expected


def test_working_days_are_counted_on_the_cases_own_clock(model):
    friday_night = [{"activity": "Open", "timestamp": "2024-08-02T23:00:00-05:00"}]
    assert model.ask([friday_night], deadline="1bd")["due_days"].item() == 3
    off = model.ask([friday_night], deadline="1 working day", holidays=["2024-08-05"])
    assert off["due_days"].item() == 4
    soon = model.ask([friday_night], risk_of="Review", within="1bd")
    assert soon["risk"].equals(model.ask([friday_night], risk_of="Review", within="3d")["risk"])


@pytest.mark.parametrize(
    "content",
    [
        b"2024-12-25\n2024-05-01\n",
        b"\xef\xbb\xbfHolidays\r\nDate;Name\r\n25.12.2024;Weihnachten\r\n\r\n01.05.2024;M\xe4rz\r\n;\r\n",
        b'# office\nName,Day\nChristmas,"Dec 25, 2024"\nMay Day,1 May 2024\n',
        b"12/25/2024 00:00\n5/1/2024 00:00\n",
    ],
)
def test_holidays_as_people_save_them(tmp_path, content):
    (tmp_path / "days.csv").write_bytes(content)
    days = np.array(read_holidays(tmp_path / "days.csv"), "datetime64[D]")
    assert days.astype(str).tolist() == ["2024-05-01", "2024-12-25"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("01/05/2024\n", "cannot be told apart"),
        ("2024-12-25\nBoxing day\n", "line 2"),
        ("2024-12-24,2024-12-26\n", "line 1"),
        ("2024-13-45\n", "no date"),
        ("", "no date"),
    ],
)
def test_unclear_holidays_are_refused(tmp_path, content, words):
    (tmp_path / "days.csv").write_text(content)
    with pytest.raises(InputError, match=words):
        read_holidays(tmp_path / "days.csv")


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ({"since": "Review"}, "needs `deadline`"),
        ({"deadline": "3d", "since": "Revew"}, "did you mean 'Review'"),
        ({"deadline": "3d", "holidays": []}, "needs working days"),
        ({"deadline": "1.5bd"}, "whole working days"),
        ({"risk_of": ","}, "empty"),
    ],
)
def test_questions_that_make_no_sense(log, model, question, words):
    with pytest.raises(UsageError, match=words):
        model.predict(log, **question)


def test_cases_that_can_be_saved_come_first(log, model):
    notes = []
    table = model.predict(log, deadline="30d", notes=notes)
    overdue = table["due_days"] < 0
    assert overdue.is_sorted() and 10 < overdue.sum() < len(table) - 10
    assert table.filter(~overdue)["risk"].is_sorted(descending=True)
    top_notes = []
    assert model.predict(log, deadline="30d", top=10, notes=top_notes).equals(table.head(10))
    assert f"Already overdue, and so ranked last: {overdue.sum()} cases." in notes
    assert notes == top_notes


def test_a_risk_and_a_deadline_in_one_list(log, model):
    both = model.predict(log, risk_of="Escalate", deadline="30d").sort("case")
    assert both["risk"].equals(model.predict(log, risk_of="Escalate").sort("case")["risk"])
    alone = model.predict(log, deadline="30d").sort("case")
    assert both.select("deadline_risk", "deadline_reason", "due_days").rows() == (
        alone.select("risk", "reason", "due_days").rows()
    )


def test_the_file_of_a_question_is_short(cli, files, loading_once, tmp_path):
    question = ("predict", *files, "--risk-of", "Escalate", "--remaining-time")
    full = lines(cli(*question, "--json"))
    cli(*question, "-o", tmp_path / "list.csv")
    short = pl.read_csv(tmp_path / "list.csv", schema_overrides={"case": pl.String})
    assert short.columns[-2:] == ["next_step", "next_chance"]
    for row, line in zip(short.to_dicts(), full, strict=True):
        assert row["risk"] == round(row["risk"], 3) == pytest.approx(line["risk"], abs=5.1e-4)
        assert row["next_step"] == max(line["next"], key=line["next"].get)
    cli(*question, "--all-steps", "-o", tmp_path / "list.csv")
    assert pl.read_csv(tmp_path / "list.csv")["risk"].to_list() == [line["risk"] for line in full]
    assert "next:Close" in pl.read_csv(tmp_path / "list.csv").columns
    assert_refused(cli("compare", files[1], "-o", tmp_path / "r.xlsx"), "format")


def test_text_stays_text_in_a_workbook(cli, files, loading_once, tmp_path):
    ids = ["=1+1", "{=A1}", "007", "http://example.org"]
    frame = pl.DataFrame({"case": ids, "activity": "Open", "timestamp": "2024-07-19 23:00"})
    frame.write_parquet(tmp_path / "log.parquet")
    for name in ("a.xlsx", "b.xlsx"):
        cli(
            "predict", files[0], tmp_path / "log.parquet", "--deadline", "9d", "-o", tmp_path / name
        )
    header, *rows = openpyxl.load_workbook(tmp_path / "a.xlsx").active.rows
    assert {(row[0].value, row[0].data_type) for row in rows} == {(id, "s") for id in ids}
    assert rows[0][[cell.value for cell in header].index("due_days")].value == 9
    assert (tmp_path / "a.xlsx").read_bytes() == (tmp_path / "b.xlsx").read_bytes()


def changing(pace, seed=0):
    """From day 200 on, waits are so many times as long."""
    rng, events = np.random.default_rng(seed), []
    for case in range(1_300):
        day = case / 5
        for step in ("Open", "Review", "Close"):
            events += [(str(case), step, day)] * (day <= 260)
            day += rng.exponential(3) * (pace if day > 200 else 1)
    return log_of(events)


@pytest.mark.parametrize(("pace", "words"), [(1, "still holds"), (3, "slower"), (1 / 3, "faster")])
def test_predict_says_when_to_retrain(pace, words, tmp_path):
    log, notes, in_parts = changing(pace), [], []
    model = cc.train(log, "markov1", ends_with="Close", as_of=at(200))
    model.predict(log, notes=notes)
    [verdict] = [note for note in notes if "expected" in note]
    assert words in verdict and verdict.startswith("Retrain") == (pace != 1)
    cc.write_log(log, tmp_path / "log.parquet")
    model.predict_parquet(tmp_path / "log.parquet", notes=in_parts)
    assert verdict in in_parts


def test_an_export_of_open_cases_or_of_known_days_shows_no_change():
    log, notes = changing(1), []
    model = cc.train(log, "markov1", ends_with="Close", as_of=at(200))
    model.predict(log.take(np.flatnonzero(log.lengths < 3)), notes=notes)
    model.predict(log, as_of=at(201), notes=notes)
    model.predict(cc.filter_log(log, without="Close"), notes=notes)
    assert not any("expected" in note for note in notes)
    lately = log.times[log.offsets[1:] - 1] > at(253).astype(np.int64)
    model.predict(log.take(np.flatnonzero(lately | (log.lengths < 3))), notes=notes)
    assert not any("Retrain" in note for note in notes)


def test_a_backtest_shows_counts_calibration_and_coverage(cli, log, files, tmp_path):
    forecasts = []
    question = {"risk_of": "Review,Close", "within": "5bd", "mornings": 3}
    table = cc.backtest(log, forecasts=forecasts, **question)
    for row, cases in zip(table.to_dicts(), [*forecasts, pl.concat(forecasts)], strict=True):
        assert (row["cases"], row["actual"]) == (len(cases), cases["happened"].sum())
        assert row["expected"] == pytest.approx(cases["risk"].sum())
        assert row["calibration_error"] >= abs(row["expected"] - row["actual"]) / len(cases) - 1e-9
    assert table["coverage"][-1] == pytest.approx(0.8, abs=0.08)
    flags = "--risk-of", "Review,Close", "--within", "5bd", "--as-of", table["morning"][0]
    cli("backtest", files[1], *flags, "--report", tmp_path / "b.html")
    assert f"it came in {table['actual'][0]}." in (tmp_path / "b.html").read_text()
