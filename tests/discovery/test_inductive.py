import inspect
import sys
from itertools import pairwise
from random import Random

import pytest
from discovery_support import flaw, language, log_of, random_log, random_tree

from casecast import EventLog, align, discover_inductive
from casecast.models.tree import Operator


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
