"""One spelling of settings, for `compare`, `train`, study files and saved models."""

import json
from functools import partial
from pathlib import Path

import pytest
from neural_support import random_weights

import casecast as cc
from casecast.discovery.ilp import encodings
from casecast.predictors import catalog
from casecast.predictors.catalog import METHODS, find_method
from casecast.predictors.markov import MarkovPredictor
from casecast.predictors.method_specs import method_specs

LOG = cc.simulate_orders(60)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cc.write_log(LOG, "orders.csv")


def test_settings_give_what_the_keywords_give():
    methods = {
        "a": "imf(noise=0.5)",
        "b": "imf50",
        "c": partial(cc.discover_inductive, noise=0.5),
        "d": "Markov( order = 3 )",
        "e": MarkovPredictor(3),
        "f": "imf(noise=0.5)-uniform",
        "g": "imf-uniform(noise=.5)",
        "h": "imf50-uniform",
        "i": "casecast:discover_inductive(noise=0.5)",
        "j": "im",
    }
    score = dict(cc.compare(LOG, methods, repeats=1).table.select("method", "brier").iter_rows())
    assert score["a"] == score["b"] == score["c"] == score["i"] != score["j"]
    assert score["d"] == score["e"]
    assert score["f"] == score["g"] == score["h"] != score["a"]


def test_every_method_but_the_flower_has_settings():
    assert {n for n, m in METHODS.items() if not m.recipe.defaults} == {"flower", "flower-uniform"}


@pytest.mark.parametrize(
    ("method", "shows"),
    [
        ("markov(order=3)", lambda p: p.order == 3),
        ("akom(max_order=1)", lambda p: p.order_ == 1),
        ("imf-uniform(noise=0.3)", lambda p: not p.trained),
        ("rnn(units=4, learning_rate=0.02)", lambda p: p.weights_["position"].shape == (4,)),
        ("context(max_order=1)", lambda p: p.views_[:, 0].max() == 1),
        ("boosted(max_trees=2, leaves=64)", lambda p: 0 < len(p.trees_.roots) <= 10),
        ("automaton(max_places=5, control_flow_only=true)", lambda p: not p.uses_attributes),
    ],
)
def test_a_saved_model_keeps_its_settings(method, shows, monkeypatch):
    monkeypatch.setattr("casecast.predictors.neural.training.train", random_weights)
    model = cc.train(LOG, method, next_step_only=True)
    model.save("m.casecast")
    loaded, case = cc.load("m.casecast"), next(LOG.traces())[:2]
    assert loaded.name == method
    assert shows(loaded.predictor)
    assert loaded.predict_proba(case) == model.predict_proba(case)


@pytest.mark.parametrize(
    ("method", "said"),
    [
        ("imf(nois=0.3)", "no setting 'nois'; choose from noise"),
        ("flower(noise=1)", "it takes none"),
        ("imf(noise=3)", "noise is 3; give a number from 0 to 1. Set it as in imf(noise=...)."),
        ("imf(noise=true)", "give a number"),
        ("ilp(keep_filtered=no)", "give true or false"),
        ("markov(order=2.5)", "whole number"),
        ("lstm(units=100000)", "1 to 1,024"),
        ("auto(learning_rate=0)", "above 0"),
        ("automaton(max_places=1)", "3 to 500"),
        ("paper(noise=0.3)", "set of methods"),
        ("imf(0.3)", "Cannot read"),
        ("imf(noise=0,3)", "Cannot read"),
        ("imf(noise=0.3", "Cannot read"),
        ("imf(noise=0.3, noise=0.4)", "Cannot read"),
        ("imf(noise=open('made', 'w'))", "Cannot read"),
        ("casecast:discover_inductive(nois=1)", "nois"),
    ],
)
def test_bad_settings_are_refused_before_the_log_is_read(cli, method, said):
    for words in (["compare", "--methods"], ["train", "-o", "m.casecast", "--method"]):
        status, _, error = cli(*words, method, "absent.csv")
        assert status == 2
        assert said in error
    assert not Path("made").exists()


def test_a_miners_limit_names_the_setting(cli, monkeypatch):
    monkeypatch.setattr(encodings, "MAX_ACTIVITIES", 1)
    error = cli("train", "orders.csv", "--method", "ilp", "-o", "m.casecast").err
    assert "ilp(alpha=...)" in error
    assert "--alpha" not in error


def test_the_run_may_forbid_what_a_method_allows():
    predictor = find_method("auto(control_flow_only=false)").predictor(control_flow_only=True)
    assert not predictor.uses_attributes


def test_train_takes_and_saves_a_miner(cli):
    miner = "casecast:discover_inductive(noise=0.5)"
    assert cli("train", "orders.csv", "--method", miner, "-o", "m.casecast").status == 0
    expected = cc.train(LOG, "imf50").predict_proba([])
    assert cc.load("m.casecast").predict_proba([]) == expected
    assert cc.train(LOG, partial(cc.discover_inductive, noise=0.5)).predict_proba([]) == expected
    with pytest.raises(cc.CasecastError, match="give one"):
        cc.train(LOG, "quick")


def test_a_study_names_methods_but_no_code(cli):
    study = 'methods = ["markov(order=3)", "{}"]\n[[log]]\npath = "orders.csv"\n'
    Path("s.toml").write_text(study.format("imf(noise=0.3, concurrent_activity=false)"))
    words = "compare", "s.toml", "--repeats", 1, "-o", "r.csv", "--json"
    assert {row["method"] for row in json.loads(cli(*words).out)["results"]} == {
        "markov(order=3)",
        "imf(noise=0.3, concurrent_activity=false)",
    }
    assert "2 of 2 runs were taken" in cli(*words, "--report", "r.html").err
    Path("s.toml").write_text(study.format("casecast:discover_flower"))
    assert "runs no code" in cli(*words).err


def test_the_paper_set_has_the_papers_settings_and_resumes_only_its_own_runs(tmp_path, monkeypatch):
    ilp = next(spec for spec in method_specs("paper", {}) if spec.name == "ilp-uniform")
    assert ilp.method.recipe.defaults["keep_filtered"] is False
    monkeypatch.setitem(catalog.METHOD_SETS, "paper", ("ilp", "ilp-uniform"))
    log = cc.EventLog.from_traces(["ab"] * 50 + ["axb"] * 10)

    def run(methods):
        return cc.compare(log, methods, repeats=1, results=tmp_path / "runs.csv")

    plain, paper, again = run("ilp,ilp-uniform"), run("paper"), run("paper,ilp")
    assert (plain.resumed, paper.resumed, again.resumed) == (0, 0, 2)
    assert set(paper.table["method"]) == {"ilp", "ilp-uniform"}
    assert ["5 transitions" in summary for summary in plain.table["summary"]] == [True] * 2
    assert ["4 transitions" in summary for summary in again.table["summary"]] == [True] * 2
