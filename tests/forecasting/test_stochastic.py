"""Trained nets that go out, pm4py's models that come in, and sampled traces."""

import math
from collections import Counter
from fractions import Fraction

import pytest

import casecast as cc
from casecast.models.foreign import from_pm4py
from casecast.models.petri import NetBuilder

# Concurrency, a choice with a silent branch and a loop, all independent of each other.
TRACES = [
    f"a{both}{maybe}{loop}"
    for both in ("bc", "bc", "cb")
    for maybe in ("d", "d", "d", "")
    for loop in ("e", "e", "efe")
]
LOG = cc.EventLog.from_traces(TRACES)


def probability(model, trace):
    steps = enumerate([*trace, cc.END])
    return math.prod(model.predict_proba(list(trace[:n]))[step] for n, step in steps)


def by_ebi(model, trace, path):
    cc.write_model(model.stochastic_net(), path)
    lines = ["finite language", 1, len(trace), *trace, ""]
    answer = pytest.importorskip("ebi").probability_log(
        path.read_text(), "\n".join(map(str, lines))
    )
    return float(Fraction(answer[0] if isinstance(answer, list | tuple) else answer))


def open_ended():
    """Its final marking enables a transition, and one transition never fires."""
    net = NetBuilder()
    start, end = net.place(), net.place()
    for label, source in (("a", start), ("b", end), ("z", end)):
        net.transition(label, [source], [end])
    return net.build([start], [end])


@pytest.mark.parametrize("method", ["im", "im-uniform", "flower"])
def test_ebi_agrees_on_trace_probabilities(method, tmp_path):
    model = cc.train(LOG, method)
    assert model.stochastic_net().distance == 0
    for trace in ("abcde", "acbefe", "abcefefe"):
        assert by_ebi(model, trace, tmp_path / "n.slpn") == pytest.approx(probability(model, trace))


def test_ebi_ends_a_run_where_cases_end(tmp_path):
    model = cc.train(cc.EventLog.from_traces(["a", "a", "ab"]), net=open_ended())
    assert by_ebi(model, "ab", tmp_path / "n.slpn") == pytest.approx(1 / 4 * 3 / 4)


def test_weights_are_odds_and_not_counts():
    model = cc.train(LOG, "im").stochastic_net()
    weight = {t.label: w for t, w in zip(model.net.transitions, model.weights, strict=True)}
    assert weight["b"] / weight["c"] == pytest.approx(2)  # though both fire in every case


def test_what_depends_on_the_marking_is_reported(cli, tmp_path):
    # x or y runs beside a. It is x before a, and y after it.
    log = cc.EventLog.from_traces(["xa", "ay"] * 5)
    net = NetBuilder()
    p, q, r, s = (net.place() for _ in range(4))
    for label, source, target in (("a", p, q), ("x", r, s), ("y", r, s)):
        net.transition(label, [source], [target])
    model = cc.train(log, net=net.build([p, r], [q, s]))
    # The weights are 2:1:1. Half of 20 choices are off by 1/4, and a quarter by 1/2.
    assert model.stochastic_net().distance == pytest.approx(1 / 4)
    model.save(tmp_path / "m")
    assert "25.00%" in cli("export", tmp_path / "m", "-o", tmp_path / "n.pnml").err
    assert cc.read_model(tmp_path / "n.pnml") == model.stochastic_net().net


def test_only_a_trained_net_has_weights(tmp_path):
    with pytest.raises(cc.CasecastError, match="has no net"):
        cc.train(LOG, "markov1").stochastic_net()
    with pytest.raises(cc.CasecastError, match="needs weights"):
        cc.write_model(open_ended(), tmp_path / "n.slpn")


@pytest.mark.parametrize("method", ["im", "markov2", "context"])
def test_samples_follow_the_forecasts(method):
    model = cc.train(LOG, method)
    drawn = Counter(model.sample(20_000).traces())
    for trace, count in drawn.most_common(4):
        assert count / 20_000 == pytest.approx(probability(model, trace), abs=0.01)
    assert list(model.sample(50).traces()) == list(model.sample(50).traces())
    short = model.sample(50, max_length=4)
    assert short.lengths.max() == 4
    assert 0 < short.finished.sum() < 50


def test_pm4py_models_come_in_and_it_reads_our_weights(tmp_path):
    pm4py = pytest.importorskip("pm4py")
    log = cc.simulate_orders(60)
    frame = log.to_pandas()
    tree, net = pm4py.discover_process_tree_inductive(frame), pm4py.discover_petri_net_inductive
    for theirs in (tree, net(frame), net(frame)[0]):
        assert cc.align(log, from_pm4py(theirs)).total_cost == 0
    assert from_pm4py(net(frame)) == from_pm4py(net(frame))
    text = "->('a', O('b', +('c', tau)), *('d', X('e', 'f')))"
    assert repr(from_pm4py(pm4py.parse_process_tree(text))) == (
        "→('a', ∨('b', ∧('c', τ)), ↺('d', ×('e', 'f')))"
    )
    table = cc.compare(log, [lambda log: net(log.to_pandas()), "flower"], repeats=1).table
    assert table["method"].to_list() == ["<lambda>", "flower"]

    stochastic = cc.train(log, tree).stochastic_net()
    cc.write_model(stochastic, path := tmp_path / "n.pnml")
    importer = pytest.importorskip("pm4py.objects.petri_net.importer.importer")
    *_, read = importer.apply(str(path), parameters={"return_stochastic_map": True})
    assert sorted(v.get_weight() for v in read.values()) == sorted(stochastic.weights)
