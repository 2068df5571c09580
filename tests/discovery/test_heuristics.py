from collections import Counter
from itertools import pairwise
from random import Random

import numpy as np
import pytest
from discovery_support import flaw, log_of, random_log
from model_support import language

from casecast import align, discover_heuristics
from casecast.discovery import heuristics
from casecast.discovery.causal import dependencies, dependency_graph
from casecast.errors import LimitError
from casecast.eventlog.dfg import directly_follows, round_trips


def edges(log, **options):
    names = [*log.activities, "<", ">"]
    graph = dependency_graph(directly_follows(log), round_trips(log), **options)
    return {names[a] + names[b] for a, b in np.argwhere(graph)}


@pytest.mark.parametrize("seed", range(30))
def test_counts_agree_with_plain_counting(seed):
    log = random_log(Random(seed))
    names, traces = [*log.activities, "<", ">"], ["".join(trace) for trace in log.traces()]
    pairs = Counter(pair for trace in traces for pair in pairwise(f"<{trace}>"))
    trips = Counter(
        (a, b) for t in traces for a, b, c in zip(t, t[1:], t[2:], strict=False) if a == c != b
    )
    assert directly_follows(log).tolist() == [[pairs[a, b] for b in names] for a in names]
    assert round_trips(log).tolist() == [[trips[a, b] for b in names] for a in names]


def test_the_dependency_measure():
    assert dependencies(directly_follows(log_of(("ab", 10), ("ba", 1))))[0, 1] == 9 / 12


def test_noise_stays_out_of_the_graph():
    log = log_of(("abcd", 20), ("acbd", 20), ("aed", 20), ("abced", 1), ("aecbd", 1), ("ad", 1))
    assert edges(log) == {"<a", "ab", "ac", "ae", "bd", "cd", "ed", "d>"}
    net = discover_heuristics(log)
    assert language(net) >= {"abcd", "acbd", "aed"}
    assert "ad" not in language(net)


def test_choice_and_concurrency():
    net = discover_heuristics(log_of(("abcd", 20), ("acbd", 20), ("aed", 20)))
    assert language(net, 6) == {"abcd", "acbd", "aed"}
    assert flaw(net) is None


def test_loops_of_one_and_two_activities():
    assert language(discover_heuristics(log_of(("abc", 20), ("abbc", 20))), 5) == {
        "abc",
        "abbc",
        "abbbc",
    }
    log = log_of(("abd", 20), ("abcbd", 20))
    assert language(discover_heuristics(log), 7) == {"abd", "abcbd", "abcbcbd"}


def test_thresholds():
    log = log_of(("ab", 100), ("acb", 12), ("cb", 100))
    assert "ac" not in edges(log)
    assert "ac" in edges(log, relative_to_best=0.1)
    assert "ac" not in edges(log, relative_to_best=0.1, min_count=13)
    assert "ac" not in edges(log, relative_to_best=0.1, dependency=0.95)
    rare = log_of(("ab", 100), ("acb", 1))
    assert discover_heuristics(rare).labels == ("a", "b", "c")
    assert discover_heuristics(rare, all_connected=False).labels == ("a", "b")


def test_long_distance_dependencies():
    log = log_of(("acd", 30), ("bce", 30))
    assert language(discover_heuristics(log)) == {"acd", "ace", "bcd", "bce"}
    assert language(discover_heuristics(log, long_distance=0.9)) == {"acd", "bce"}


@pytest.mark.parametrize("seed", range(50))
def test_every_activity_is_on_a_path_from_start_to_end(seed):
    log = random_log(Random(seed))
    graph = edges(log)
    for root, links in (("<", graph), (">", {edge[::-1] for edge in graph})):
        reached = {root}
        while fresh := {b for a, b in links if a in reached} - reached:
            reached |= fresh
        assert reached >= set(log.activities)


def test_empty_cases_fit():
    log = log_of(("", 30), ("ab", 30))
    assert align(log, discover_heuristics(log)).total_cost == 0


def test_too_many_bindings_are_refused(monkeypatch):
    monkeypatch.setattr(heuristics, "MAX_BINDING_ARCS", 5)
    with pytest.raises(LimitError, match="raise `dependency`"):
        discover_heuristics(log_of(("abcdef", 20)))
