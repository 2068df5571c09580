"""Filters keep whole cases, in Python and on every command."""

import json
from datetime import date, datetime

import polars as pl
import pytest
from logs.samples import content

import casecast as cc
from casecast.errors import InputError, UsageError

TEXT = """Order ID,Activity,Timestamp,Amount,case:Sales region,user
1,order,2024-03-01T00:10+02:00,7000.5,north,007
1,"pay, late",2024-04-09T10:00+02:00,,north,8
2,order,2024-03-31T23:50-05:00,20,north,8
2,cancel,2024-04-02T10:00-05:00,,north,8
3,order,2024-04-01T00:00+02:00,9000,it's south,8
"""
ENDINGS = "Archive order,Order rejected,Cancel order,Hand over to debt collection"


@pytest.mark.parametrize(
    ("options", "cases"),
    [
        ({"from_": "2024-03-01", "to": "2024-03-31"}, "12"),  # on each case's own clock
        ({"from_": date(2024, 4, 1)}, "3"),
        ({"to": datetime(2024, 3, 31)}, "1"),
        ({"to": "2024-03-31T23:00Z"}, "13"),
        ({"with_": "pay, late,Cancel"}, "12"),
        ({"without": ["cancel", "pay, late"]}, "3"),
        ({"with_": "order", "without": "cancel", "to": "2024-03-31"}, "1"),
        ({"where": "amount > 5000.25 AND \"Sales region\" = 'north'"}, "1"),
        ({"where": "\"case:Sales region\" IN ('it''s south', 'select -- ;')"}, "3"),
        ({"where": "activity LIKE 'pay%' OR \"Order ID\" = '3'"}, "13"),
        ({"where": "activity = 'cancel' AND amount IS NULL"}, "2"),
        ({"where": "timestamp BETWEEN '2024-04-01' AND '2024-04-02 12:00'"}, "23"),
        ({"where": 'COUNT(*) OVER (PARTITION BY "Order ID") > 1'}, "12"),
        ({"where": "EXTRACT(hour FROM timestamp) = 23"}, "2"),
        ({"where": "\"user\" = '007'"}, "1"),
    ],
)
def test_filters_keep_whole_cases(read, options, cases):
    whole, log = read(TEXT), read(TEXT, **options)
    assert content(log) == content(whole.take([int(case) - 1 for case in cases]))
    assert content(cc.filter_log(whole, **options)) == content(log)
    assert log.notes[-1].startswith(f"Kept {len(cases)} of 3 cases: ")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"from_": "2025-01-01"}, "cases start from 2024-03-01T00:10.* to 2024-03-31T23:50"),
        ({"without": "order"}, "activities are 'cancel', 'order', 'pay, late'"),
        ({"with_": "cancle"}, "did you mean 'cancel'.*'order'"),
        ({"where": "amount > 1e6"}, "'amount' runs from 20.0 to 9000.0"),
        ({"where": "\"Sales region\" = 'North'"}, "holds the text 'north', \"it's south\""),
        ({"where": '"Sales region" = north'}, "no column 'north'.*single quotes"),
        ({"where": '"user" > 7'}, "'user' holds the text '8', '007'"),
        ({"where": "amount"}, "not true or false"),
        ({"where": "amount > 5 region"}, "Cannot read `where`"),
        ({"where": "amount > 5) OR (amount < 5"}, "Cannot read `where`"),
        ({"where": "1 = 1"}, "names no column"),
        ({"where": " OR ".join(["amount = 1"] * 5000)}, "operators"),
        ({"to": "01/02/2024"}, "ambiguous"),
        ({"to": 2024}, "takes a date"),
        ({"with_": ""}, "is empty"),
    ],
)
def test_a_filter_that_cannot_be_met_says_what_there_is(read, options, message):
    with pytest.raises(cc.CasecastError, match=message):
        read(TEXT, **options)


@pytest.mark.parametrize(
    "condition",
    [
        "amount IN (SELECT amount FROM read_csv('{}'))",
        "amount IN (FROM read_csv('{}'))",
        "EXISTS (/**/ FROM \"read_csv\"('{}'))",
        "activity = E'\\'' OR amount IN (SELECT amount FROM read_csv('{}')) OR activity = E'\\''",
        "activity = $$'$$ OR amount IN (SELECT amount FROM read_csv('{}')) OR activity = $$'$$",
    ],
)
def test_a_condition_cannot_name_a_file(read, tmp_path, monkeypatch, condition):
    (tmp_path / "other.csv").write_text("amount\n20\n")
    monkeypatch.setattr(pl, "sql_expr", pytest.fail)
    with pytest.raises(UsageError, match=r"takes no query|has a stray"):
        read(TEXT, where=condition.format(tmp_path / "other.csv"))


def test_a_period_needs_times():
    with pytest.raises(InputError, match="need timestamps"):
        cc.filter_log(cc.EventLog.from_traces(["ab"]), to="2024-01-01")


@pytest.fixture(scope="module")
def orders(tmp_path_factory):
    """A folder with an export that has open cases, and a model that was trained under a filter."""
    folder, rows = tmp_path_factory.mktemp("orders"), cc.simulate_orders(200).to_polars()
    time = pl.col("time:timestamp")
    cc.write_log(rows.filter(time < time.quantile(0.7)), folder / "log.parquet")
    log = cc.read_log(folder / "log.parquet", without="Order rejected")
    cc.train(log, "context", ends_with="Archive order,Cancel order").save(folder / "model")
    return folder


def test_a_filter_lists_cases_and_changes_no_forecast(cli, orders):
    def forecasts(*options):
        words = "predict", orders / "model", orders / "log.parquet", "--remaining-time", "--json"
        status, out, said = cli(*words, *options)
        assert status == 0, said
        return {row["case"]: row for row in map(json.loads, out.splitlines())}

    everything, log = forecasts("--all-cases"), cc.read_log(orders / "log.parquet")
    assert len(everything) == len(log)  # the filter of training is not saved
    whole = forecasts()
    starts = log.to_polars().group_by("case:concept:name").agg(pl.col("time:timestamp").min())
    starts = {case: start.date() for case, start in starts.rows() if case in whole}
    day = sorted(starts.values())[len(starts) // 2]
    some = forecasts("--to", day)
    assert 0 < len(some) < len(whole)
    assert some == {case: whole[case] for case in whole if starts[case] <= day}


@pytest.mark.parametrize("reading", [{"with_": "Packing goods"}, {"where": "amount > 300"}])
def test_partitions_are_filtered_like_the_whole_log(orders, reading):
    model, path, notes = cc.load(orders / "model"), orders / "log.parquet", []
    log = model.read_log(path, **reading)
    table = model.predict_parquet(path, reading=reading, remaining_time=True, notes=notes)
    assert len(table) and table.equals(model.predict(log, remaining_time=True))
    assert log.notes[-1] in notes


@pytest.mark.parametrize(
    ("where", "message"),
    [("amount > AVG(amount)", "partitions do not"), ("amount < 0", "leaves 0 of")],
)
def test_filters_that_partitions_refuse(orders, where, message):
    with pytest.raises(cc.CasecastError, match=message):
        cc.load(orders / "model").predict_parquet(orders / "log.parquet", reading={"where": where})


def test_reports_show_the_filter_as_text(cli, orders, tmp_path):
    log, net, page = orders / "log.parquet", tmp_path / "net.pnml", tmp_path / "page.html"
    options = "--where", "amount > 300 OR activity = '<b>'", "--from", "2020-01-01"
    assert cli("discover", log, "-o", net, *options).status == 0
    count = json.loads(cli("info", log, "--json", *options).out)["cases"]
    for words in (
        ("check", log, net),
        ("compare", log, "--methods", "markov1"),
        ("predict", orders / "model", log),
    ):
        assert cli(*words, *options, "--report", page).status == 0
        assert "starting from 2020-01-01; where amount &gt; 300" in page.read_text()
        assert f"filtered to <bdi>{count} of" in page.read_text() or words[0] == "predict"
        assert "'<b>'" not in page.read_text()


def test_filters_use_the_names_of_a_mapping_and_work_in_a_study(cli, tmp_path):
    (tmp_path / "log.csv").write_text(TEXT)
    (tmp_path / "map.csv").write_text("activity,merge_into\ncancel,stop\n")
    options = "--map", tmp_path / "map.csv", "--with", "stop", "--json"
    assert json.loads(cli("info", tmp_path / "log.csv", *options).out)["cases"] == 1
    study = '[[log]]\npath = "log.csv"\ncase = ["Order ID", "user"]\n'
    study += 'from = 2024-03-02\nwithout = ["cancel"]'
    (tmp_path / "study.toml").write_text(study)
    status, _, said = cli("compare", tmp_path / "study.toml", "--methods", "markov1")
    assert (status, "Kept 2 of 4 cases" in said) == (0, True)
