import polars as pl
import pytest
from forecasting_support import ENDINGS, assert_refused, lines

import casecast as cc
from casecast.formats.table_output import read_table

RISK = ("--risk-of", "Send payment reminder", "--within", "7d")


@pytest.fixture
def train(cli, folder, tmp_path):
    def call(*options, log="export.csv", method="markov1"):
        return cli("train", folder / log, "--method", method, "-o", tmp_path / "m", *options)

    return call


def test_train_lists_columns_and_the_inferred_rule(train):
    outcome = train("--json", "--next-step-only", method="boosted")
    [summary] = lines(outcome)
    assert summary["used"] == ["org:resource", "amount"] and not summary["left_out"]
    assert "about --ends-with 'Archive order," in outcome.err
    swapped = ("--use-columns", "amount", "--ignore-columns", "org:resource")
    out = train(*swapped, "--next-step-only", method="boosted").out
    assert "amount        used" in out and "org:resource  left out: ignored" in out


def test_train_on_a_net_counts_choices_per_marking(train, predict, tmp_path):
    log = cc.EventLog.from_traces([list("abd")] * 3 + [list("acd")])
    cc.write_log(log, tmp_path / "log.csv")
    cc.write_model(cc.discover_inductive(log), tmp_path / "net.pnml")
    assert (
        train("--net", tmp_path / "net.pnml", log=tmp_path / "log.csv", method="auto").status == 0
    )
    assert_refused(
        train("--net", tmp_path / "net.pnml", method="auto"), "None of the model's labels"
    )
    (tmp_path / "net.pnml").unlink()
    rows = lines(
        predict("--every-prefix", "--json", model=tmp_path / "m", log=tmp_path / "log.csv")
    )
    assert rows[1]["next"] == pytest.approx({"a": 0, "b": 0.75, "c": 0.25, "d": 0})


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--ends-with", "Archive ordr"), "did you mean 'Archive order'"),
        (("--ends-with", ""), "empty"),
        (("--finished", "org:resource"), "not yes and no"),
        (("--finished", "org:resource=Nobody"), "no 'org:resource' value"),
        (("--dormant-after", "3m"), "length of time"),
        (("--as-of", "1999-01-01"), "nothing to learn"),
        (("--use-columns", "amount"), "reads no columns"),
        (("--seed", "-1"), "0 or more"),
    ],
)
def test_train_refuses(options, words, train, tmp_path):
    assert_refused(train(*options), words)
    assert not (tmp_path / "m").exists()


def test_open_cases_are_listed_by_the_saved_rule(predict, export):
    last = dict(zip(export.case_ids, (trace[-1] for trace in export.traces()), strict=True))
    expected = [case for case, activity in last.items() if activity not in ENDINGS.split(",")]
    outcome = predict("--json")
    assert [row["case"] for row in lines(outcome)] == expected
    assert f"{len(export) - len(expected)} finished, {len(expected)} open" in outcome.err
    everyone = lines(predict("--json", "--all-cases"))
    assert len(everyone) == len(export)
    assert [row for row in everyone if row["case"] in expected] == lines(outcome)


def test_dormant_cases_are_counted_and_not_listed(predict):
    idle = {row["case"]: row["idle_days"] for row in lines(predict(*RISK, "--json"))}
    outcome = predict("--json", "--dormant-after", "5d")
    awake = {case for case, days in idle.items() if days <= 5}
    assert {row["case"] for row in lines(outcome)} == awake != set(idle)
    assert f"{len(idle) - len(awake)} dormant" in outcome.err


def test_every_prefix_runs_from_nothing_to_the_whole_case(predict, export):
    rows = lines(predict("--every-prefix", "--json", "--risk-of", "Cancel order"))
    assert [row["position"] for row in rows] == [p for n in export.lengths for p in range(n + 1)]
    assert all(sum(row["next"].values()) + row["end"] == pytest.approx(1) for row in rows)
    assert 0 < rows[0]["risk"] < 0.15 and rows[export.lengths[0]]["risk"] == 0


@pytest.mark.parametrize("suffix", ["csv", "parquet", "json", "jsonl"])
def test_the_list_is_ranked_cut_and_written(suffix, predict, export, tmp_path):
    whole = lines(predict(*RISK, "--json"))
    assert [row["risk"] for row in whole] == sorted((row["risk"] for row in whole), reverse=True)
    assert predict(*RISK, "--top", 5, "--keep", "amount", "-o", tmp_path / f"l.{suffix}").out == ""
    table = read_table(tmp_path / f"l.{suffix}")
    for name in ("case", "last_activity", "reason"):
        assert table[name].to_list() == [row[name] for row in whole[:5]]
    amounts = dict(zip(export.case_ids, export.case_attributes["amount"], strict=True))
    assert table["amount"].cast(pl.Float64).to_list() == [amounts[case] for case in table["case"]]


def test_the_list_is_shown_and_made_a_page(predict, tmp_path):
    [first] = lines(predict(*RISK, "--top", 1, "--json"))
    extras = ("--remaining-time", "--path", "--reasons", "--report", tmp_path / "list.html")
    shown = predict(*RISK, *extras).out.splitlines()
    assert shown[1].startswith(first["case"]) and f"{first['risk']:.0%}" in shown[1]
    page = (tmp_path / "list.html").read_text()
    assert first["case"] in page and "Send payment reminder within 7d" in page


def test_a_morning_without_open_cases_gives_an_empty_list(predict, tmp_path):
    everything = (*RISK, "--remaining-time", "--path", "--reasons", "--keep", "amount")
    early = (*everything, "--as-of", "2020-01-01", "--hindsight")
    assert lines(predict(*early, "--json")) == []
    assert predict(*early, "--report", tmp_path / "l.html").status == 0
    assert predict(*early, "-o", tmp_path / "l.csv").status == 0
    assert read_table(tmp_path / "l.csv").is_empty()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--risk-of", "Cancel ordr"), "did you mean 'Cancel order'"),
        (("--within", "3d"), "needs --risk-of"),
        (("--top", "3"), "--risk-of or --deadline"),
        ((*RISK, "--top", "0"), "1 or more"),
        (("--deadline", "due"), "no column 'due'"),
        (("--deadline", "amount"), "not dates"),
        (("--keep", "amont"), "did you mean 'amount'"),
        (("--as-of", "soon"), "soon"),
        (("-o", "list.txt"), "format"),
        (("--cluster", ""), "Parquet"),
    ],
)
def test_predict_refuses(options, words, predict):
    assert_refused(predict(*options), words)


def test_a_missing_column_is_named(predict):
    assert_refused(predict(log="untimed.csv"), "'org:resource'")


def test_a_log_without_timestamps_gets_only_next_steps(train, predict, export, tmp_path):
    assert_refused(train("--dormant-after", "9d", log="untimed.csv"), "timestamps")
    assert train("--ends-with", ENDINGS, log="untimed.csv").status == 0
    assert len(lines(predict("--json", model=tmp_path / "m", log="untimed.csv"))) > 5
    asked = (RISK, ["--deadline=9d"], ["--remaining-time"], ["--path"])
    for options in (*asked, ["--as-of=2025-05-01"], ["--dormant-after=9d"]):
        assert_refused(predict(*options, model=tmp_path / "m", log="untimed.csv"), "timestamps")
    outcome = predict(*RISK, model=tmp_path / "m")
    assert_refused(outcome, "trained on a log with timestamps")
    assert "no notion of time" in predict(model=tmp_path / "m").err


def test_a_renamed_activity_gets_a_note_and_a_mapping(predict, folder, tmp_path):
    text = (folder / "export.csv").read_text().replace("Confirm order", "Order confirmation")
    (tmp_path / "new.csv").write_text(text.replace("Trainee", "Newcomer"))
    outcome = predict("--json", "--all-cases", log=tmp_path / "new.csv")
    assert "'Order confirmation' reads like the known 'Confirm order'" in outcome.err
    assert "unseen value" in outcome.err
    assert all(sum(r["next"].values()) + r["end"] == pytest.approx(1) for r in lines(outcome))
    (tmp_path / "new.csv").write_text(text)
    (tmp_path / "map.csv").write_text("activity,merge_into\nOrder confirmation,Confirm order\n")
    mapped = predict("--json", "--map", tmp_path / "map.csv", log=tmp_path / "new.csv")
    assert lines(mapped) == lines(predict("--json"))


def test_tomorrows_export_is_read_like_the_training_log(train, predict, tmp_path):
    (tmp_path / "old.csv").write_text("k;what;t\n1;a;01/02/2024\n1;b;03/02/2024\n")
    (tmp_path / "new.csv").write_text("k;what;t\n2;a;04/03/2024\n")
    (tmp_path / "other.csv").write_text("case,activity\n3,a\n")
    form = ("--case=k", "--activity=what", "--timestamp=t", "--timestamp-format=day-first")
    assert train(*form, log=tmp_path / "old.csv").status == 0
    assert "As of 2024-03-04" in predict(model=tmp_path / "m", log=tmp_path / "new.csv").err
    [row] = lines(predict("--json", model=tmp_path / "m", log=tmp_path / "other.csv"))
    assert row["next"]["b"] == 1


def test_info_shows_how_cases_end(cli, tmp_path):
    rows = [
        "1,a,2024-01-01",
        "1,b,2024-01-02",
        "2,a,2024-01-03",
        "3,a,2024-01-04",
        "3,b,2024-01-10",
    ]
    (tmp_path / "log.csv").write_text("\n".join(["case,activity,timestamp", *rows]))
    [summary] = lines(cli("info", tmp_path / "log.csv", "--json"))
    assert summary["last_activities"] == [
        {"activity": "b", "cases": 2, "goes_on": 0, "median_idle_days": 4},
        {"activity": "a", "cases": 1, "goes_on": pytest.approx(2 / 3), "median_idle_days": 7},
    ]
