"""The options of `compare` for open cases, columns, survival scores and studies."""

import json

import polars as pl
import pytest

import casecast as cc
from casecast.evaluation import survival_scores
from casecast.evaluation.design import Design

ONCE = ("--methods", "markov1", "--repeats", 1, "--json")


@pytest.fixture(scope="module")
def log():
    return cc.simulate_orders(cases=60)


@pytest.fixture(autouse=True)
def folder(log, tmp_path, monkeypatch):
    """In tickets.csv, odd cases are still open, and `mood` decides the second step."""
    monkeypatch.chdir(tmp_path)
    cc.write_log(log, "orders.csv")
    rows = [
        (case, step, mood, "no" if case % 2 else "yes")
        for case in range(40)
        for mood, second in [("calm", "answer") if case % 4 < 2 else ("angry", "escalate")]
        for step in ["open", second, "close"][: 3 - case % 2]
    ]
    pl.DataFrame(rows, ["case", "activity", "mood", "done"], orient="row").write_csv("tickets.csv")


@pytest.fixture
def compared(cli):
    def call(*arguments):
        status, out, err = cli("compare", *arguments)
        assert status == 0, err
        return json.loads(out)

    return call


@pytest.mark.parametrize(
    "rule",
    [
        ["--ends-with", "close"],
        ["--finished", "done"],
        ["--finished", "done", "--ignore-columns", "done"],
    ],
)
def test_an_open_case_has_no_end_to_predict(compared, rule):
    (row,) = compared("tickets.csv", *ONCE, *rule)["results"]
    tested = Design("random", 1, 0, "full").split_of(cc.read_log("tickets.csv"), 0).test
    assert row["predictions"] == sum(2 if case % 2 else 4 for case in tested)


def test_only_a_row_that_reads_a_column_is_marked(cli, compared):
    both = ["tickets.csv", "--methods", "markov1,boosted", "--repeats", 1]
    table = cli("compare", *both, "--use-columns", "mood").out
    assert [line.split()[1] for line in table.splitlines() if " + " in line] == ["boosted"]
    rows = compared(*both, "--control-flow-only", "--json")["results"]
    assert [row["uses_attributes"] for row in rows] == [False, False]


def test_the_forest_is_scored_with_the_chosen_columns(compared, monkeypatch):
    fit, given = survival_scores.SurvivalModel.fit, []

    def watched(train, as_of, columns, **options):
        given.append(columns)
        return fit(train, as_of, columns, **options)

    monkeypatch.setattr(survival_scores.SurvivalModel, "fit", watched)
    asked = ["--remaining-time", "--path", "--risk-of", "Cancel order", "--within", "9d"]
    scores = compared("orders.csv", *ONCE, *asked)["outlook"]
    compared("orders.csv", *ONCE, "--path", "--ignore-columns", "org:resource")
    compared("orders.csv", *ONCE, "--path", "--control-flow-only")
    assert ["org:resource" in columns for columns in given] == [True, False, False]
    question = {"remaining_time": True, "path": True, "risk_of": "Cancel order", "within": "9d"}
    expected = survival_scores.score_survival(
        cc.read_log("orders.csv"), Design("random", 1, 0, "full"), **question
    )
    assert len(scores) == 4
    assert scores == [{"log": "orders", **row} for row in expected.to_dicts()]


def test_each_log_of_a_study_has_its_own_names_and_rule(compared, log, tmp_path):
    (study := tmp_path / "study").mkdir()
    (study / "map.csv").write_text("from,to\nescalate,answer\n")
    (study / "study.toml").write_text(
        '[[log]]\nname = "merged"\npath = "../tickets.csv"\nmap = "map.csv"\nends-with = "close"\n'
        '[[log]]\nname = "grouped"\npath = "../orders.csv"\ngroup-by = "object"\n'
    )
    merged, grouped = compared(study / "study.toml", *ONCE)["results"]
    assert merged["brier"] == 0  # one path is left, and no case ends early
    (alone,) = compared("orders.csv", *ONCE, "--group-by", "object")["results"]
    assert grouped["brier"] == alone["brier"]
    assert grouped["squared_error"] / grouped["brier"] < len(log.activities)


@pytest.mark.parametrize(
    ("arguments", "start"),
    [
        ("orders.csv tickets.csv --remaining-time", "tickets: --remaining-time needs timestamps"),
        ("orders.csv tickets.csv --ends-with close", "orders: There is no activity 'close'"),
        ("orders.csv tickets.csv --use-columns mood", "orders: There is no column 'mood'"),
        ("tickets.csv --finished done --use-columns done", "'done' says which cases are finished"),
        ("tickets.csv --methods ,", "No method is named"),
        (f"tickets.csv --seed {10**20}", "--seed is"),
    ],
)
def test_a_refusal_names_its_log_and_cause(cli, arguments, start):
    status, out, err = cli("compare", *arguments.split())
    assert (status, out) == (2, "")
    assert err.splitlines()[-1].startswith(f"error: {start}")


def test_own_code_that_prints_or_exits_spoils_nothing(compared, tmp_path):
    (tmp_path / "chatty.py").write_text(
        "print('loading')\ndef miner(log):\n    print('mining')\n    raise SystemExit('no licence')"
    )
    rows = compared("tickets.csv", "--methods", "chatty:miner,markov1", "--json")["results"]
    assert [row["error"] for row in rows] == [None, "SystemExit: no licence"]


def test_a_study_in_which_everything_fails_still_says_why(cli):
    cc.write_model(cc.discover_flower(cc.EventLog.from_traces(["xy"])), "other.pnml")
    outputs = ["--latex", "table.tex", "--report", "page.html", "--by", "seen"]
    status, _, err = cli(
        "compare", "orders.csv", "tickets.csv", "--methods", "", "--net", "other.pnml", *outputs
    )
    assert status == 2
    assert "No method gave a score: None of the model's labels" in err
