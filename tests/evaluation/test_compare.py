import json
import pickle
from functools import partial

import numpy as np
import polars as pl
import pytest
from scipy.stats import friedmanchisquare

import casecast as cc
from casecast.evaluation.design import Design
from casecast.predictors.markov import MarkovPredictor

CHEAP = "markov1,markov2,flower-uniform"


@pytest.fixture(scope="module")
def log():
    return cc.simulate_orders(cases=120)


@pytest.fixture
def path(log, tmp_path):
    cc.write_log(log, tmp_path / "orders.csv")
    return tmp_path / "orders.csv"


class Even:
    def fit(self, log):
        self.outcomes_ = len(log.activities) + 1
        return self

    def predict(self, log, rows):
        return np.full((len(rows.case), self.outcomes_), 1 / self.outcomes_)


def by_method(comparison, column):
    return dict(comparison.table.select("method", column).iter_rows())


def test_the_score_is_the_formula_worked_by_hand():
    traces = ["ab"] * 8 + ["ac", "ad", "ae", "af"]
    log = cc.EventLog.from_traces(traces)
    split = Design("random", 1, 0, "full").split_of(log, 0)
    known = {*"".join(traces[case] for case in split.train), "$"}
    targets = "".join(traces[case] + "$" for case in split.test)
    assert set(targets) - known
    total = sum(1 + (-1 if target in known else 1) / len(known) for target in targets)
    (row,) = cc.compare(log, [Even()], repeats=1).table.to_dicts()
    assert row["brier"] == pytest.approx(total / len(targets) / 7)
    assert row["clipped"] == sum(target not in known for target in targets)
    paper = cc.compare(log, [Even()], repeats=1, scoring="paper").table
    assert paper["predictions"][0] == 2 * len(split.test)


def test_own_miners_are_refitted_and_own_models_are_marked(log):
    sizes = []

    def miner(log=None):
        sizes.append(len(log))
        return cc.discover_inductive(log, noise=0.2)

    methods = {"mine": miner, "imf20": "imf20", "im": partial(cc.discover_inductive)}
    comparison = cc.compare(log, methods, net=cc.discover_flower(log))
    assert sizes == [84] * 3
    assert by_method(comparison, "brier")["mine"] == by_method(comparison, "brier")["imf20"]
    marked = {name for name, seen in by_method(comparison, "may_have_seen_test").items() if seen}
    assert marked == {"net", "net-uniform"}


def test_one_failure_keeps_the_other_rows(log):
    class Sloppy(Even):
        def predict(self, log, rows):
            return 2 * super().predict(log, rows)

    errors = by_method(cc.compare(log, {"a": lambda _: 1 / 0, "b": Sloppy, "c": Even}), "error")
    assert "ZeroDivisionError" in errors["a"]
    assert "no distribution" in errors["b"]
    assert errors["c"] is None


def test_a_gap_is_noise_only_between_like_methods(log):
    comparison = cc.compare(log, {"one": "markov1", "same": "markov1", "even": Even})
    assert comparison.gap("one", "same").within_noise
    assert comparison.gap("even", "one").low > 0
    assert by_method(comparison, "tied_with_best") == {"one": True, "same": True, "even": False}


@pytest.mark.parametrize("by", ["seen", "length"])
def test_a_breakdown_adds_up_to_the_score(log, by):
    comparison = cc.compare(log, "markov2", repeats=1)
    parts = comparison.breakdown(by)
    assert len(parts) > 1
    mean = np.average(parts["brier"], weights=parts["predictions"])
    assert mean == pytest.approx(comparison.table["brier"][0])


def test_command_and_function_agree_whatever_the_threads(cli, log, path):
    status, out, _ = cli("compare", path, "--methods", CHEAP, "--json", "--threads", 1)
    rows = json.loads(out)["results"]
    assert status == 0
    assert {row["method"]: row["brier"] for row in rows} == by_method(
        cc.compare(log, CHEAP), "brier"
    )
    assert all(row["brier_low"] < row["brier"] < row["brier_high"] for row in rows[:2])


def test_a_method_named_by_its_module(cli, path, tmp_path, monkeypatch):
    (tmp_path / "own_miners.py").write_text("from casecast import discover_flower as mine\n")
    monkeypatch.chdir(tmp_path)
    rows = json.loads(cli("compare", path, "--methods", "own_miners:mine,flower", "--json").out)
    assert rows["results"][0]["brier"] == rows["results"][1]["brier"] > 0


def test_slow_methods_start_first(log, monkeypatch):
    started = []

    def trial(name, log, design, repeat, specs):
        started.append(f"{specs[0].name} {repeat}")
        return []

    monkeypatch.setattr("casecast.evaluation.experiment.run_trial", trial)
    cc.compare(log, "akom,etm,gru", repeats=2, threads=1)
    assert started == ["etm 0", "gru 0", "akom 0", "etm 1", "gru 1", "akom 1"]


def test_the_evolutionary_miner_shows_its_budget():
    log = cc.EventLog.from_traces(["ab"] * 5)
    assert cc.compare(log, "etm(generations=3)", repeats=1).runs[0].summary.startswith("3 gen")


@pytest.mark.parametrize("suffix", ["csv", "parquet", "json"])
def test_a_study_resumes_only_what_is_unchanged(log, tmp_path, suffix):
    results = tmp_path / f"results.{suffix}"
    cc.compare(log, "markov1", results=results)
    resumed = cc.compare(log, CHEAP, results=results)
    scores = ["method", "brier", "brier_low", "log_loss", "accuracy"]
    assert resumed.resumed == 3
    assert resumed.table[scores].equals(cc.compare(log, CHEAP).table[scores])
    assert cc.compare(log, CHEAP, results=results, seed=1).resumed == 0
    assert cc.compare(log, CHEAP, results=results, control_flow_only=True).resumed == 0
    assert cc.compare(log.take(np.arange(100)), CHEAP, results=results).resumed == 0


def test_results_never_replace_another_file(cli, path, tmp_path):
    (notes := tmp_path / "notes.csv").write_text("a,b\n1,2\n")
    assert cli("compare", path, "--methods", CHEAP, "-o", notes).status == 2
    assert notes.read_text() == "a,b\n1,2\n"


def test_a_study_of_several_logs(cli, tmp_path):
    for seed in range(3):
        frame = cc.simulate_orders(cases=40, seed=seed).to_polars()
        frame.rename({"concept:name": f"what {seed}"}).write_csv(tmp_path / f"{seed}.csv")
    entries = [
        f'[[log]]\nname = "L_{n}"\npath = "{n}.csv"\nactivity = "what {n}"' for n in range(3)
    ]
    (tmp_path / "study.toml").write_text("\n".join(entries))
    outputs = ["-o", tmp_path / "runs.csv", "--latex", tmp_path / "table.tex"]
    _, out, _ = cli(
        "compare", tmp_path / "study.toml", "--methods", CHEAP, "--folds", 4, "--json", *outputs
    )
    answer = json.loads(out)
    scores = [[r["brier"] for r in answer["results"] if r["method"] == m] for m in CHEAP.split(",")]
    assert answer["friedman"]["p_value"] == pytest.approx(friedmanchisquare(*scores).pvalue)
    assert answer["ranks"][-1] == {"method": "flower-uniform", "mean_rank": 3}
    runs = pl.read_csv(tmp_path / "runs.csv")
    assert (len(runs), runs["input_hash"].n_unique()) == (3 * 3 * 4, 3)
    assert r"L\_0" in (tmp_path / "table.tex").read_text()


def test_an_outside_program_is_scored_on_the_same_prefixes(cli, log, path, tmp_path):
    common = ["compare", path, "--methods", "markov1", "--json"]
    cli(*common, "--save-splits", tmp_path / "splits.csv")
    tested = pl.read_csv(tmp_path / "splits.csv", infer_schema=False).filter(part="test")
    traces = dict(zip(log.case_ids, log.traces(), strict=True))
    oracle = [
        {"repeat": int(repeat), "case": case, "position": position}
        | ({"next": {step: 1}, "end": 0} if step else {"next": {}, "end": 1})
        for repeat, case in tested.select("repeat", "case").iter_rows()
        for position, step in enumerate([*traces[case], None])
    ]
    (tmp_path / "oracle.jsonl").write_text("\n".join(map(json.dumps, oracle)))
    (tmp_path / "short.jsonl").write_text("\n".join(map(json.dumps, oracle[1:])))
    files = [f"--predictions={tmp_path / name}.jsonl" for name in ("oracle", "short")]
    best, ours, short = json.loads(cli(*common, *files).out)["results"]
    assert (best["brier"], best["predictions"]) == (0, ours["predictions"])
    assert "lacks 1 forecast," in short["error"]

    flat = pl.DataFrame([row.pop("next") | row for row in oracle], infer_schema_length=None)
    flat = flat.with_columns(pl.exclude("repeat", "case", "position").cast(pl.Float64))
    flat.write_csv(tmp_path / "european.csv", separator=";", decimal_comma=True)
    european = json.loads(cli(*common, "--predictions", tmp_path / "european.csv").out)["results"]
    assert (european[0]["method"], european[0]["brier"]) == ("european.csv", 0)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.csv"], "does not exist"),
        (["empty.csv"], "empty"),
        (["cut.xes"], "cut.xes"),
        (["orders.csv", "--activity", "deed"], "deed"),
        (["orders.csv", "--methods", "lstn"], "did you mean 'lstm'"),
        (["orders.csv", "--methods", "no_such_module:x"], "Cannot load"),
        (["orders.csv", "--repeats", "0"], "repeats"),
        (["orders.csv", "--repeats", "many"], "many"),
        (["orders.csv", "--folds", "500"], "use fewer"),
        (["orders.csv", "--latex", "orders.csv"], "also an input"),
        (["orders.csv", "--split", "temporal", "--timestamp", "none"], "needs timestamps"),
        ([], "Name an event log"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(cli, log, path, monkeypatch, arguments, cause):
    monkeypatch.chdir(path.parent)
    path.with_name("empty.csv").touch()
    cc.write_log(log, cut := path.with_name("cut.xes"))
    cut.write_bytes(cut.read_bytes()[:5_000])
    status, out, err = cli("compare", *arguments)
    (line,) = [line for line in err.splitlines() if not line.startswith("note:")]
    assert (status, out) == (2, "")
    assert line.startswith("error:") and cause in line


@pytest.mark.parametrize(("cases", "is_noise"), [(2, True), (5, True), (6, False)])
def test_a_few_test_cases_prove_no_gap(cases, is_noise):
    comparison = cc.compare(cc.EventLog.from_traces(["ab"] * cases), ["markov1", Even], folds=2)
    gap = comparison.gap("Even", "markov1")
    assert (gap.low > 0, gap.cases, gap.within_noise) == (True, cases, is_noise)


def test_a_summary_that_varies_is_that_of_the_first_split(log):
    comparison = cc.compare(log, "context")
    first = dict(comparison.repeats.filter(repeat=0).select("method", "summary").iter_rows())
    assert by_method(comparison, "summary")["context"] == f"{first['context']} (first split)"
    assert len(set(comparison.repeats.filter(method="context")["summary"])) > 1


def test_a_comparison_with_nets_can_be_pickled(log):
    comparison = cc.compare(log, "imf20,akom", repeats=1)
    assert pickle.loads(pickle.dumps(comparison)).table.equals(comparison.table)


@pytest.mark.parametrize("net", ["net.pnml", {"mine": "akom"}, []])
def test_net_takes_only_models(log, net):
    with pytest.raises(cc.CasecastError, match="read_model"):
        cc.compare(log, "akom", net=net)


def outside_error(tmp_path, column):
    log = cc.EventLog.from_traces([["Pay"]] * 4)
    lines = [f"0.0,{case},{position}.0,0.5,0.5" for case in log.case_ids for position in (0, 1)]
    path = tmp_path / "theirs.csv"
    path.write_text("\n".join([f"repeat,case,position,{column},end", *lines]))
    return by_method(cc.compare(log, "akom", repeats=1, predictions=str(path)), "error")[path.name]


def test_one_forecast_file_with_counts_written_as_floats(tmp_path):
    assert outside_error(tmp_path, "Pay") is None


def test_a_forecast_that_does_not_add_up_is_named(tmp_path):
    assert "at position 0 adds up to 0.5" in outside_error(tmp_path, "pay")


def test_a_given_net_with_misspelt_labels_is_noted(cli, log, path, tmp_path):
    shouting = cc.map_activities(log, {log.activities[0]: log.activities[0].swapcase()})
    cc.write_model(cc.discover_flower(shouting), tmp_path / "net.pnml")
    done = cli("compare", path, "--methods", "markov1", "--net", tmp_path / "net.pnml")
    assert f"where the log has {log.activities[0]!r}" in done.err


def test_methods_that_differ_in_their_last_bits_tie():
    class Nudged(MarkovPredictor):
        def predict(self, log, rows):
            return super().predict(log, rows) * (1 + self.nudge)

    methods = {name: Nudged(order=1) for name in ("a", "b", "c")}
    for predictor, nudge in zip(methods.values(), (1e-13, 0, -1e-13), strict=True):
        predictor.nudge, predictor.forecast = nudge, None
    logs = {str(seed): cc.simulate_orders(30, seed=seed) for seed in range(2)}
    comparison = cc.compare(logs, methods, repeats=1)
    assert comparison.table["brier"].n_unique() > 2
    assert comparison.table["method"].to_list() == list("abcabc")
    assert comparison.ranks.table["mean_rank"].to_list() == [2, 2, 2]
