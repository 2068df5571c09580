import inspect
import pickle
import sys
from collections import Counter
from itertools import pairwise
from random import Random

import numpy as np
import pytest
from discovery_support import flaw, language, log_of, random_log, random_tree

from casecast import EventLog, align, discover_inductive, write_log
from casecast.discovery.inductive import concurrent_activity, miner
from casecast.discovery.inductive.concurrent_activity import removals
from casecast.discovery.inductive.cuts import Graph, find_cut
from casecast.discovery.inductive.sublog import Sublog
from casecast.models.tree import Operator
from casecast.predictors.nets import PetriNetPredictor


def mined(traces, **options):
    tree = discover_inductive(EventLog.from_traces(traces), **options)
    return repr(tree).replace("'", "").replace(" ", "")


@pytest.mark.parametrize(
    ("traces", "tree"),
    [
        ([""], "τ"),
        (["", "a"], "×(τ,a)"),
        (["a", "aa"], "↺(a,τ)"),
        (["ab", "c"], "×(→(a,b),c)"),
        (["ab", "ba"], "∧(a,b)"),
        (["a", "aba", "aca"], "↺(a,b,c)"),
        (["abcd", "acbd", "abcefbcd", "acbefcbd"], "→(a,↺(∧(b,c),→(e,f)),d)"),
        # The strict sequence cut: b and c are only skipped together.
        (["abc", "a"], "→(a,×(τ,→(b,c)))"),
        # As in ProM, the rule needs an edge that reaches further than a later group's.
        (["abc", "ab", "a"], "→(a,×(τ,b),×(τ,c))"),
        (["abc", "ab", "ac", "a"], "→(a,×(τ,b),×(τ,c))"),
        # Closest repetitions tell these apart; their graphs alone do not.
        (["ab", "ba", "abcab", "bacba"], "↺(∧(a,b),c)"),
        # Fall-throughs.
        (["aba", "baa", "aab", "abca"], "∧(b,↺(↺(a,τ),c))"),
        (["ab", "abab"], "↺(→(a,b),τ)"),
    ],
)
def test_known_logs(traces, tree):
    assert mined(traces) == tree


def test_the_filter_drops_a_rare_way_back():
    traces = ["abc"] * 50 + ["abca"]
    assert mined(traces, noise=0.2) == "→(a,b,c)"
    assert "↺" in mined(traces)


@pytest.mark.parametrize(
    ("traces", "tree"),
    [
        (["a"] * 9 + [""], "a"),
        (["a"] * 8 + [""] * 2, "×(τ,a)"),
        (["a"] * 9 + ["aa"], "a"),
        (["aaaa"], "↺(a,τ)"),
    ],
)
def test_the_filter_in_base_cases(traces, tree):
    assert mined(traces, noise=0.2) == tree


@pytest.mark.parametrize("seed", range(150))
def test_the_net_is_sound_and_without_the_filter_replays_its_log(seed):
    log = random_log(Random(seed))
    tree = discover_inductive(log)
    assert align(log, tree).total_cost == 0
    assert flaw(tree) is None
    assert flaw(discover_inductive(log, noise=0.3)) is None


def is_rediscoverable(tree):
    bodies = (part.children[0] for part in tree.walk() if part.operator is Operator.LOOP)
    return all(
        {trace[0] for trace in traces}.isdisjoint(trace[-1] for trace in traces)
        for traces in (language(body, 8) for body in bodies)
    )


def footprint(traces):
    """Directly-follows pairs, starts, ends, and what lies between closest repetitions."""
    pairs = {pair for trace in traces for pair in pairwise(f"<{trace}>")}
    gaps = {}
    for trace in traces:
        for activity in set(trace):
            gaps.setdefault(activity, set()).update(trace.split(activity)[1:-1])
    closest = {a: min(map(len, found), default=0) for a, found in gaps.items()}
    return pairs, {
        (a, b) for a, found in gaps.items() for gap in found if len(gap) == closest[a] for b in gap
    }


@pytest.mark.parametrize("seed", range(100))
def test_it_rediscovers_the_language_from_a_complete_log(seed):
    random = Random(seed)
    while not is_rediscoverable(tree := random_tree(random, "abcdef"[: random.randint(2, 6)])):
        pass
    # The log is the whole language up to the length from which it shows nothing new.
    whole = language(tree, 14)
    logs = ({trace for trace in whole if len(trace) <= size} for size in range(1, 15))
    complete = footprint(whole)
    traces = next(traces for traces in logs if footprint(traces) == complete)
    assert language(discover_inductive(EventLog.from_traces(traces)), 14) == whole


def test_a_tree_deeper_than_the_recursion_limit():
    steps = [f"step {number}" for number in range(100)]
    log = EventLog.from_traces([*steps[:size], f"stop {size}"] for size in range(len(steps)))
    expected = discover_inductive(log)  # compiling needs the usual limit
    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(len(inspect.stack(0)) + 80)
    try:
        tree = discover_inductive(log)
        assert tree == expected
        assert tree.to_net().labels == log.activities
    finally:
        sys.setrecursionlimit(usual)
    assert tree.fold(lambda _, depths: 1 + max(depths, default=0)) > 190


def test_removing_one_activity_can_expose_a_cut():
    log = log_of(("xabc", 1), ("axbc", 1), ("abxc", 1), ("abcx", 1), ("abc", 1), ("xxabc", 1))
    sparse = log_of(("xabc", 1), ("abxc", 1), ("abcx", 1), ("ab", 1), ("bc", 1), ("axc", 1))
    assert discover_inductive(log).operator is Operator.PARALLEL
    assert discover_inductive(sparse).operator is Operator.PARALLEL
    assert discover_inductive(sparse, concurrent_activity=False).operator is Operator.LOOP


def sparse_traces(rng, activities, traces):
    return [rng.choices(range(activities), k=rng.randint(1, 7)) for _ in range(traces)]


def test_ruling_out_activities_never_misses_the_first_that_exposes_a_cut(monkeypatch):
    monkeypatch.setattr(concurrent_activity, "_ALL_TRIED", 0)
    found = Counter()
    for seed in range(700):
        rng = Random(seed)
        traces = sparse_traces(rng, size := rng.randint(3, 14), rng.randint(2, 2 * size))
        log = Sublog.of(EventLog.from_traces([[f"{a:02}" for a in trace] for trace in traces]))
        graph = Graph.of(size := len(log.activities), log.follows().pairs())
        if size < 3 or find_cut(graph):
            continue
        cuts = []
        for activity in range(size):
            rest = [
                [size, *t[t != activity], size + 1] for t in np.split(log.codes, log.offsets[1:-1])
            ]
            without = Graph.of(size, [(int(a), int(b)) for t in rest for a, b in pairwise(t)])
            cuts.append(find_cut(without._replace(activities=graph.activities ^ 1 << activity)))
        first = next((activity for activity, cut in enumerate(cuts) if cut), None)
        tried = removals(graph, log.without_repeats())
        assert next((activity for activity, rest in tried if find_cut(rest)), None) == first
        found[first is not None and cuts[first].operator] += 1
    assert len(found) == 5  # each kind of cut, and none


def sparse_log(activities):
    traces = sparse_traces(Random(0), activities, activities // 2)
    return EventLog.from_traces(["open", *map(str, trace), "close"] for trace in traces)


@pytest.fixture
def searched(monkeypatch):
    """The size of each graph that is searched for a cut."""
    sizes = []

    def counted(graph, *rest):
        sizes.append(graph.activities.bit_count())
        return find_cut(graph, *rest)

    monkeypatch.setattr(miner, "find_cut", counted)
    return sizes


def test_a_sparse_log_needs_few_searches_for_a_cut(searched):
    tree = discover_inductive(log := sparse_log(200))
    assert align(log, tree).total_cost == 0
    assert not tree.notes
    assert sum(size > 32 for size in searched) < 400


STEPS = [f"step {number}" for number in range(300)]


@pytest.mark.parametrize("log", [sparse_log(400), EventLog.from_traces([STEPS, STEPS[::-1]])])
def test_past_the_budget_the_tree_still_replays_its_log_and_says_so(monkeypatch, searched, log):
    monkeypatch.setattr(miner, "BUDGET", 0)
    tree = discover_inductive(log)
    assert sum(searched) < 1.1 * miner.BUDGET_PER_EVENT * len(log.codes)
    assert align(log, tree).total_cost == 0
    flower = max(len(part.children) for part in tree.walk() if part.operator is Operator.CHOICE)
    assert f"allows {flower} of the {len(log.activities)} activities in any order" in tree.notes[0]
    assert pickle.loads(pickle.dumps(tree)).notes == tree.notes


def test_past_the_budget_cuts_and_small_parts_are_still_mined(monkeypatch, cli, tmp_path):
    monkeypatch.setattr(miner, "BUDGET", -10_000)
    log = EventLog.from_traces([[*STEPS[:60], *"xaba"], [*STEPS[59::-1], *"xbaa"], [*"xaab"]])
    tree = discover_inductive(log)
    assert repr(tree.children[1:]) == "('x', ∧(↺('a', τ), 'b'))"
    assert "past the search budget" in PetriNetPredictor(lambda _: tree).fit(log).summary_
    write_log(log, tmp_path / "log.csv")
    result = cli("discover", tmp_path / "log.csv", "-o", tmp_path / "net.pnml")
    assert "allows 60 of the 63 activities in any order. Check that --activity" in result.err
