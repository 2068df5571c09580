import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from model_support import trees
from net_support import FIGURE_2, cheapest, finishing, net_of, reachability, replayed, small_nets

import casecast as cc
from casecast.conformance import engine, workspace
from casecast.conformance.alignments import MoveCosts, Outcome, make_query
from casecast.conformance.jobs import Job
from casecast.conformance.search import AUTOMATON_FULL, STATES_FULL
from casecast.errors import InputError, LimitError, UsageError
from casecast.formats.logs import read_without_attributes
from casecast.models.tree import TAU, Operator, leaf, node

pytestmark = pytest.mark.usefixtures("by_search")
models = small_nets() | trees(list(Operator)).map(lambda tree: tree.to_net())
traces = st.text("abcx", max_size=6)
costs = st.sampled_from([(1, 1), (5, 2), (1, 3)])


def log_of(*texts):
    return cc.EventLog.from_traces(texts)


def test_figure_2_has_the_language_in_its_caption():
    candidates = [a + b + c for a in "ABCD" for b in "ABCD" for c in "ABCD"]
    aligned = cc.align(log_of(*candidates), FIGURE_2)
    fitting = {trace for case, trace in enumerate(candidates) if aligned[case].cost == 0}
    assert fitting == {"ABC", "ACB", "DBC", "DCB"}


@pytest.mark.parametrize(
    ("prefix", "moves"),
    [
        ("AB", [("A", "t1"), (None, "t3"), ("B", "t4")]),
        ("ADB", [("A", "t1"), ("D", None), (None, "t3"), ("B", "t4")]),
    ],
)
def test_figure_3(prefix, moves):
    assert [move[:2] for move in cc.align_prefix(FIGURE_2, prefix).moves] == moves


@settings(max_examples=400)
@given(models, st.lists(traces, min_size=1, max_size=4), costs)
def test_full_alignments_match_brute_force(net, cases, prices):
    assume(graph := reachability(net))
    aligned = cc.align(log_of(*cases), net, costs=MoveCosts(*prices))
    for case, trace in enumerate(cases):
        best = cheapest(net, graph, trace, {net.final}, *prices)
        if best is None:
            assert set(aligned.outcomes) == {Outcome.UNREACHABLE}
        else:
            assert aligned[case].cost == best[0]
            assert replayed(net, aligned[case], trace, *prices) == net.final


@settings(max_examples=400)
@given(models, traces, costs)
def test_prefix_alignments_match_brute_force(net, trace, prices):
    assume(graph := reachability(net))
    if not (goals := finishing(net, graph)):
        with pytest.raises(InputError, match="cannot reach its final marking"):
            cc.align_prefix(net, trace)
        return
    alignment = cc.align_prefix(net, trace, costs=MoveCosts(*prices))
    kinds = [move.kind for move in alignment.moves]
    assert (alignment.cost, kinds.count("silent")) == cheapest(net, graph, trace, goals, *prices)
    assert replayed(net, alignment, trace, *prices) in goals
    assert kinds[-1:] not in (["model"], ["silent"])


@given(models, traces, st.integers(0, 4))
def test_the_cut_off_keeps_exactly_the_cheap_cases(net, trace, limit):
    assume(graph := reachability(net))
    assume(best := cheapest(net, graph, trace, {net.final}))
    aligned = cc.align(log_of(trace), net, max_cost=limit)
    assert aligned.total_cost == (best[0] if best[0] <= limit else None)
    assert aligned.outcomes[0] == (Outcome.OPTIMAL if best[0] <= limit else Outcome.CUT_OFF)


def test_a_prefix_avoids_a_trap():
    net = net_of("a s x", "b s e")
    assert [move.kind for move in cc.align_prefix(net, "a").moves] == ["log"]


def test_unbounded_nets_align():
    net = net_of("a s sp", "b p .", "c s e")
    assert cc.align(log_of("aaabbbc", "aabc", "bbc"), net).total_cost == 3


def test_an_endless_search_is_counted_not_scored():
    net = net_of(". s spp", ". pp .", "a sp e", "b e e")
    aligned = cc.align(log_of("a", "a", "ab"), net, max_states=500)
    assert (aligned.total_cost, aligned.unaligned, aligned[0]) == (None, 3, None)
    assert set(aligned.outcomes) == {Outcome.OVER_BUDGET}
    with pytest.raises(LimitError, match="max_states"):
        cc.align_prefix(net, "a", max_states=500)


def test_wide_concurrency_is_not_enumerated():
    names = [f"step {n}" for n in range(70)]
    tree = node(Operator.PARALLEL, *(node(Operator.CHOICE, leaf(name), TAU) for name in names))
    assert cc.align(log_of(names[::-2] + names[-1:]), tree, max_states=50_000).total_cost == 1


def test_long_traces_and_deep_trees():
    tree = leaf("a")
    for _ in range(3_000):
        tree = node(Operator.SEQUENCE, leaf("a"), tree)
    assert cc.align(log_of("a" * 3_000), tree).total_cost == 1
    loop = node(Operator.LOOP, leaf("a"), leaf("b"))
    assert cc.align(log_of("ab" * 20_000), loop).total_cost == 1


def test_threads_do_not_change_the_moves(monkeypatch):
    monkeypatch.setattr(engine, "_WORK_PER_PART", 1_000)
    log = cc.simulate_orders(cases=2_000)
    tree = cc.discover_inductive(log, noise=0.5)
    alone, threaded = (cc.align(log, tree, threads=threads) for threads in (1, 3))
    assert alone.total_cost > 0
    assert np.array_equal(alone.transitions, threaded.transitions)
    assert np.array_equal(alone.events, threaded.events)


@pytest.mark.parametrize("cost", [0, -1, 1.5, 10**9])
def test_bad_costs_are_refused(cost):
    with pytest.raises(UsageError, match="whole number"):
        MoveCosts(log=cost)


@pytest.mark.parametrize(
    ("name", "folder", "cost"),
    [
        ("bpic2013_closed", "logs", 2_173),
        ("bpic2013_incidents", "logs", 6_336),
        ("bpic2020_domestic", "logs", 4_591),
        ("bpic2020_permit", "logs", 14_693),
        ("m1", "nets", 2_585),
        ("m2", "nets", 4_656),
    ],
)
def test_known_costs(data, name, folder, cost):
    log = read_without_attributes(data / folder / f"{name}.xes.gz")
    assert cc.align(log, cc.read_model(data / "nets" / f"{name}.pnml")).total_cost == cost


def optional_branches(count):
    """A loop around concurrent branches, so that silent runs are long and interleave."""
    branches = [node(Operator.CHOICE, leaf(f"x{number}"), TAU) for number in range(count)]
    return node(Operator.LOOP, node(Operator.PARALLEL, *branches), TAU)


@settings(max_examples=40)
@given(st.lists(st.sampled_from(["x0", "x1", "x2", "a", "b", "?"]), max_size=7))
def test_planned_silent_runs_keep_costs_optimal(trace):
    skips = [node(Operator.CHOICE, leaf(f"y{number}"), TAU) for number in range(20)]
    body = node(Operator.SEQUENCE, *skips, leaf("a"), optional_branches(3), *skips)
    net = node(Operator.SEQUENCE, node(Operator.LOOP, body, leaf("b")), *skips).to_net()
    graph, full = reachability(net), cc.align(log_of(trace), net)[0]
    assert full.cost == cheapest(net, graph, trace, {net.final})[0]
    assert replayed(net, full, trace) == net.final
    prefix = cc.align_prefix(net, trace)
    silent = sum(move.kind == "silent" for move in prefix.moves)
    assert (prefix.cost, silent) == cheapest(net, graph, trace, graph.keys())


def test_nested_loops_around_wide_concurrency_need_little_search():
    tree = optional_branches(40)
    for depth in range(4):
        more = [node(Operator.CHOICE, leaf(f"{depth}.{number}"), TAU) for number in range(20)]
        tree = node(Operator.LOOP, node(Operator.PARALLEL, tree, *more), TAU)
    trace = ["x1", "x1", "0.3", "0.3", "3.7", "x2", "3.7", "3.7"]
    assert cc.align(log_of(trace), tree, max_states=20_000).total_cost == 0


def test_a_trace_has_the_same_moves_alone_and_after_others():
    # Both orders reach one marking, from which the long silent run to the end is planned.
    branches = (node(Operator.SEQUENCE, leaf(name), *[TAU] * 20) for name in "ab")
    tree = node(Operator.PARALLEL, *branches)
    together = cc.align(log_of("ab", "ba"), tree)
    assert [together[0], together[1]] == [cc.align(log_of(t), tree)[0] for t in ("ab", "ba")]


def test_a_trace_is_given_up_only_if_it_fills_the_tables_alone(monkeypatch):
    outcomes = iter([(0, AUTOMATON_FULL), (1, STATES_FULL), (0, AUTOMATON_FULL), (1, None)])

    def align_batch(tables, query, batch):
        (done, need), results, numbers = next(outcomes), batch.results, batch.numbers
        results.outcome[numbers[:done]] = Outcome.OPTIMAL
        if need:
            results.outcome[numbers[done]] = need
        return done, 0

    monkeypatch.setattr(workspace, "MAX_MARKINGS", workspace._FIRST_CAPACITY)
    monkeypatch.setattr(workspace, "align_batch", align_batch)
    aligner = engine.Engine(leaf("a").to_net())
    query, memory = make_query(), workspace.Workspace(aligner.arrays, aligner._heuristics)
    memory.run(job := Job.of(np.zeros(2, np.int32), np.arange(3), query), query)
    assert job.results.outcome.tolist() == [Outcome.OPTIMAL] * 2
