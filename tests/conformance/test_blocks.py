import random
from dataclasses import replace
from functools import reduce
from itertools import count

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from model_support import trees
from net_support import FIGURE_2, cheapest, net_of, reachability, replayed, small_nets

import casecast as cc
from casecast.conformance import precision, soundness
from casecast.conformance.alignments import alignments_of, make_query, run_variants
from casecast.conformance.blocks import aligner, runs
from casecast.conformance.blocks.aligner import BlockAligner
from casecast.conformance.engine import Engine
from casecast.conformance.net_arrays import PLACE_BITS, marking_key
from casecast.models.conversion import to_bpmn
from casecast.models.tree import TAU, Operator, leaf, node
from casecast.predictors.nets import PetriNetPredictor

SEQUENCE, CHOICE, PARALLEL, LOOP = OPERATORS = list(Operator)[:4]


def random_tree(rng, leaves, names):
    if leaves == 1:
        return TAU if rng.random() < 0.3 else leaf(f"a{next(names)}")
    cuts = [0, *sorted(rng.sample(range(1, leaves), min(leaves - 1, rng.randint(1, 2)))), leaves]
    children = (random_tree(rng, size, names) for size in np.diff(cuts).tolist())
    return node(rng.choice([*OPERATORS, PARALLEL]), *children)


def random_pair(seed, leaves, length):
    """A tree's net, or its diagram's, and runs of it with some events replaced."""
    rng = random.Random(seed)
    tree = random_tree(rng, leaves, count())
    net, traces = (to_bpmn(tree) if seed % 2 else tree).to_net(), []
    for noise in (0, 0.2, 0.2, 1):
        marking, trace = net.initial, []
        while len(trace) < length and (enabled := net.enabled(marking)):
            marking = net.fire(marking, step := rng.choice(enabled))
            label = rng.choice([*net.labels, "?", None]) if rng.random() < noise else step.label
            trace += [label] * (label is not None)
        traces.append(trace)
    return net, traces, rng.choice([(1, 1), (5, 2), (1, 3)])


def weight(alignment):
    return alignment.cost, sum(move.kind == "silent" for move in alignment.moves)


def check_by_brute_force(net, graph, traces, prices):
    costs = cc.MoveCosts(*prices)
    aligned = cc.align(cc.EventLog.from_traces(traces), net, costs=costs)
    for case, trace in enumerate(traces):
        assert weight(aligned[case]) == cheapest(net, graph, trace, {net.final}, *prices)
        assert replayed(net, aligned[case], trace, *prices) == net.final
        prefix = cc.align_prefix(net, trace, costs=costs)
        assert weight(prefix) == cheapest(net, graph, trace, graph.keys(), *prices)
        replayed(net, prefix, trace, *prices)
        assert [move.kind for move in prefix.moves[-1:]] not in (["model"], ["silent"])


def test_trees_and_their_diagrams_match_brute_force():
    for seed in range(120):
        net, traces, prices = random_pair(seed, 2 + seed % 7, 10)
        assert BlockAligner.of(net) is not None
        check_by_brute_force(net, reachability(net, 10_000), traces, prices)


@settings(max_examples=150)
@given(small_nets() | trees(list(Operator)).map(lambda t: t.to_net()), st.text("abcx", max_size=6))
def test_any_net_that_is_taken_for_blocks_is_sound_and_matches_brute_force(net, trace):
    if BlockAligner.of(net) is not None:
        assume(graph := reachability(net))
        check_by_brute_force(net, graph, [trace], (1, 1))
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(soundness, "find_structure", lambda net: None)
            assert soundness.soundness(net).sound


def test_larger_trees_match_the_search_in_cost_and_precision(monkeypatch):
    for seed in range(60):
        net, traces, prices = random_pair(seed, 20, 25)
        log, query = cc.EventLog.from_traces(traces), make_query(cc.MoveCosts(*prices))
        ours, searched = (
            alignments_of(log, engine, run_variants(log, engine, query))
            for engine in (Engine(net), Engine(net, blocks=False))
        )
        assert ours.costs.tolist() == searched.costs.tolist()
        by_blocks = precision.precision(ours)
        with monkeypatch.context() as patch:
            patch.setattr(BlockAligner, "of", lambda net: None)
            assert by_blocks == precision.precision(ours)


def test_each_prefix_has_the_marking_of_its_own_alignment(monkeypatch):
    monkeypatch.setattr(aligner, "_FIRST_CELLS", 2)
    monkeypatch.setattr(aligner, "_FIRST_MOVES", 1)
    for seed in range(20):
        net, traces, _ = random_pair(seed, 12, 8)
        log = cc.EventLog.from_traces(traces[1:2])
        job = run_variants(log, Engine(net), make_query(prefixes=True))
        for length, key in enumerate(job.results.prefix_marking):
            marking = cc.align_prefix(net, traces[1][:length]).marking
            found = job.markings().take(np.flatnonzero(job.markings().key == key))
            assert key == marking_key(marking)
            assert sorted(found.marked - (1 << PLACE_BITS)) == np.flatnonzero(marking).tolist()


@pytest.mark.parametrize(
    ("net", "applies"),
    [
        (FIGURE_2, True),
        (net_of("a s pqr", "b p t", "c q u", "d tu v", "f vr e"), True),  # joined in two steps
        (net_of("a s pq", "b s pq", "c p r", "d rq e", "f rq s"), True),
        (net_of("a s p", "a p q", "b q s", "a q e", "c s q"), True),  # no tree, but one token
        (net_of(". s pq", "a p r", "a q t", ". rt e"), False),  # either branch could take `a`
        (net_of("a s pq", "b p rt", "c qt u", "d ru e"), False),  # the branches wait for each other
        (net_of("a s pq", "b p e", "c q e"), False),
        (net_of("a s p", "b s q", "c pq e"), False),
        (net_of("a s e", "b s x"), False),
        (net_of("a s e", "b x y"), False),
    ],
)
def test_which_nets_have_blocks(net, applies):
    assert (BlockAligner.of(net) is not None) == applies
    if applies:
        check_by_brute_force(net, reachability(net), ["acbdf", "bcfacd", "aaba", ""], (1, 1))


def test_of_a_repeated_event_the_later_one_is_extra():
    aligned = cc.align(cc.EventLog.from_traces(["aab"]), node(PARALLEL, leaf("a"), leaf("b")))
    assert [move.kind for move in aligned[0].moves if move.activity] == ["sync", "log", "sync"]


def deep_tree(depth):
    """As Inductive Miner writes them for hundreds of activities."""

    def wrap(tree, number):
        beside, after = (node(CHOICE, TAU, leaf(f"{side}{number}")) for side in "xy")
        return node(CHOICE, TAU, node(PARALLEL, beside, node(SEQUENCE, tree, after)))

    return reduce(wrap, range(depth), leaf("core"))


def test_a_deep_tree_is_checked_exactly():
    trace = [f"{side}{number}" for number in range(300) for side in "xyx"]
    result = cc.check(cc.EventLog.from_traces([trace]), deep_tree(300).to_net())
    assert (result.total_cost, result.sound) == (301, True)  # each second x, and the core
    assert 0 < result.precision < 1


def test_a_long_case_keeps_its_least_cost_where_ties_are_too_many():
    a, b = (node(LOOP, leaf(name), TAU) for name in "ab")
    net = node(LOOP, node(PARALLEL, node(LOOP, node(PARALLEL, a, b), TAU), leaf("c")), TAU).to_net()
    trace = "abc" * 20 + "ab" * 600 + "ccc?"
    log, blocks = cc.EventLog.from_traces([trace]), Engine(net)
    blocks._search = None
    aligned = alignments_of(log, blocks, run_variants(log, blocks, make_query()))
    assert aligned.total_cost == 3
    assert replayed(net, aligned[0], trace) == net.final


def test_costs_stay_least_when_silent_moves_are_not_compared(monkeypatch):
    monkeypatch.setattr(runs, "MAX_RIVALS", 0)
    for seed in range(60):
        net, traces, prices = random_pair(seed, 12, 25)
        log, costs = cc.EventLog.from_traces(traces), cc.MoveCosts(*prices)
        searched = run_variants(log, Engine(net, blocks=False), make_query(costs))
        with monkeypatch.context() as patch:  # compiled code would not see the constant
            patch.setattr(aligner, "align_traces", aligner.align_traces.py_func)
            aligned = cc.align(log, net, costs=costs)
        assert aligned.costs.tolist() == searched.results.cost.tolist()
        assert replayed(net, aligned[1], traces[1], *prices) == net.final


def test_the_search_takes_a_case_that_is_too_large_for_the_tables(monkeypatch):
    monkeypatch.setattr(aligner, "MAX_CELLS", 20)
    log = cc.EventLog.from_traces(["ab", "ab" * 30 + "b"])
    assert cc.align(log, node(LOOP, leaf("a"), leaf("b"))).costs.tolist() == [1, 2]


def test_threads_and_other_cases_do_not_change_the_moves():
    log = cc.simulate_orders(cases=2_000)
    log = replace(log, codes=np.random.default_rng(0).permutation(log.codes))
    tree = cc.discover_inductive(cc.simulate_orders(cases=200), noise=0.2)
    alone, threaded = (cc.align(log, tree, threads=threads) for threads in (1, 3))
    assert np.array_equal(alone.transitions, threaded.transitions)
    assert alone[1_999] == cc.align(log.take(np.array([1_999])), tree)[0]


def test_a_predictor_is_not_greedy_on_a_deep_tree_and_stays_so_when_saved():
    rng, tree = random.Random(0), node(LOOP, deep_tree(40), TAU)
    log = cc.EventLog.from_traces([rng.choices(tree.to_net().labels, k=20) for _ in range(3)])
    fitted = PetriNetPredictor(lambda _: tree).fit(log)
    assert "greedily" not in fitted.summary_
    for predictor in (fitted, PetriNetPredictor.from_state(fitted.to_state())):
        assert predictor.locate(log, log.rows())[2].all()
