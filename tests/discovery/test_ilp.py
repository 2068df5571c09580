from itertools import product
from random import Random

import numpy as np
import pytest
from discovery_support import log_of, random_log
from model_support import language
from scipy.optimize import Bounds, LinearConstraint, milp

from casecast import EventLog, align, discover_ilp
from casecast.discovery.ilp import regions
from casecast.discovery.ilp.encodings import encode
from casecast.errors import LimitError


def replays(net, trace):
    steps = {transition.label or transition.id: transition for transition in net.transitions}
    marking = net.initial
    for name in ("start", *trace, "end"):
        if steps[name] not in net.enabled(marking):
            return False
        marking = net.fire(marking, steps[name])
    return marking == net.final


@pytest.mark.parametrize("seed", range(40))
def test_without_the_filter_the_net_replays_its_log(seed):
    log = random_log(Random(seed), "abcde")
    net = discover_ilp(log, alpha=1)
    assert not log.activities or all(replays(net, trace) for trace in set(log.traces()))


@pytest.mark.parametrize("seed", range(20))
def test_with_the_filter_the_net_can_finish(seed):
    log = random_log(Random(seed), "abcde")
    assert align(log, discover_ilp(log)).unaligned == 0


@pytest.mark.parametrize("seed", range(8))
def test_each_place_is_the_emptiest_of_all_regions(seed):
    log = random_log(Random(seed), "abc")
    size = len(log.activities) + 2
    codes = [[size - 2, *map(log.activities.index, trace), size - 1] for trace in log.traces()]
    tokens = {}
    for place in product((0, 1), repeat=2 * size):
        x, y = np.array(place).reshape(2, size)
        after = [np.cumsum((x - y)[trace]) for trace in map(list, set(map(tuple, codes)))]
        before = zip(after, map(list, set(map(tuple, codes))), strict=True)
        if all(held[-1] == 0 and (held >= x[trace]).all() for held, trace in before):
            tokens[place] = sum(np.cumsum((x - y)[trace]).sum() for trace in codes)
    solver = regions.Regions(encode(log, 1))
    for a, b in product(range(size - 1), [*range(size - 2), size - 1]):
        least = min(count for place, count in tokens.items() if place[a] and place[size + b])
        assert tokens[tuple(solver.place(a, b))] == least


def test_choice_and_concurrency():
    net = discover_ilp(log_of(("abcd", 20), ("acbd", 20), ("aed", 20)), alpha=1)
    assert language(net, 6) == {"abcd", "acbd", "aed"}


def test_the_filter_removes_an_exceptional_case():
    log = log_of(("abcd", 50), ("acbd", 50), ("adbc", 1))
    assert language(discover_ilp(log)) == {"abcd", "acbd"}
    assert "adbc" in language(discover_ilp(log, alpha=1))


def test_a_continuation_exactly_at_the_threshold_stays():
    assert language(discover_ilp(log_of(("ab", 10), ("ac", 3)), alpha=0.7)) == {"ab", "ac"}


def test_the_default_filter_narrows_only_where_it_passes_a_limit():
    assert language(discover_ilp(log_of(("ab", 10), ("ac", 6)), keep_filtered=False)) == {
        "ab",
        "ac",
    }
    wide = log_of(("ab", 10), *((["a", str(number)], 6) for number in range(100)))
    assert discover_ilp(wide, keep_filtered=False).labels == ("a", "b")
    with pytest.raises(LimitError, match="102 activities"):
        discover_ilp(wide, alpha=0.5)


def test_filtered_activities_may_happen_at_any_time_or_never():
    log = log_of(("ab", 50), ("axb", 1))
    assert language(discover_ilp(log), 3) == {"ab", "xab", "axb", "abx"}
    assert language(discover_ilp(log, keep_filtered=False), 3) == {"ab"}


def test_limits(monkeypatch):
    with pytest.raises(LimitError, match="101 activities"):
        discover_ilp(EventLog.from_traces([list(map(str, range(101)))]))
    monkeypatch.setattr(regions, "MAX_WORK", 100)
    with pytest.raises(LimitError, match="lower `alpha`"):
        discover_ilp(log_of(("abcd", 1)))


@pytest.mark.parametrize("traces", ["ae eb daecb", "fac acfebd fcba adfbec", "bagdecf gfc a"])
def test_equally_good_places_are_not_left_to_the_solver(monkeypatch, traces):
    def with_reversed_variables(cost, *, constraints, bounds=None, **options):
        flipped = [LinearConstraint(c.A[:, ::-1], c.lb, c.ub) for c in constraints]
        bounds = bounds and Bounds(bounds.lb[::-1], bounds.ub[::-1])
        result = milp(cost[::-1], constraints=flipped, bounds=bounds, **options)
        result.x = result.x[::-1] if result.success else None
        return result

    log = EventLog.from_traces(traces.split())
    net = discover_ilp(log, alpha=1)
    monkeypatch.setattr(regions, "milp", with_reversed_variables)
    assert discover_ilp(log, alpha=1) == net
