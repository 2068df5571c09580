"""The marking equation, and cases that pass a search's budget."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from model_support import trees
from net_support import cheapest, finishing, net_of, reachability, replayed, small_nets

import casecast as cc
from casecast.conformance import hard_cases, prefixes
from casecast.conformance.alignments import MoveCosts, Outcome
from casecast.conformance.marking_equation import conserves_tokens, trimmed
from casecast.conformance.net_arrays import net_arrays
from casecast.models.tree import Operator

pytestmark = pytest.mark.usefixtures("by_search")
# Any number of tokens can pile up in p, so every cost has endlessly many states.
PILING = net_of(". s sp", "a p .", "b s t", "c t s", "d t e")


def disabled(net):
    after = trimmed(net, net_arrays(net)).transitions
    return {t.id for t, kept in zip(net.transitions, after, strict=True) if t != kept}


@settings(max_examples=60)
@given(small_nets())
def test_no_transition_of_a_finishing_run_is_disabled(net):
    assume(graph := reachability(net))
    goals = finishing(net, graph)
    assert not disabled(net) & {t.id for m in graph for t, after in graph[m] if after in goals}


def test_a_split_that_can_only_fire_by_half_is_disabled():
    # Its join needs both ends of one choice.
    net = net_of(". s p", ". s q", "a p e", "b q e", "c p re", ". qr .")
    assert "t5" in disabled(net) and not disabled(net) & {"t1", "t2", "t3", "t4"}


@given(trees([Operator.SEQUENCE, Operator.CHOICE, Operator.PARALLEL, Operator.LOOP]))
def test_block_structured_nets_need_no_program(tree):
    assert conserves_tokens(tree.to_net())


def test_tokens_that_can_never_be_joined_are_not_searched():
    net = net_of(". s sp", ". p q", ". q p", "a s t", "b t e")
    assert cc.align(cc.EventLog.from_traces(["ba"]), net, max_states=100).total_cost == 2


@settings(max_examples=80)
@given(
    small_nets(),
    st.text("abcx", min_size=3, max_size=8),
    st.sampled_from([(1, 1), (5, 2), (1, 3)]),
    st.sampled_from([8, 30, 100, 100_000]),
    st.sampled_from([None, None, 4]),
)
def test_rounds_give_the_optimum_or_bounds_around_it(net, trace, prices, states, max_cost):
    assume(graph := reachability(net))
    assume(best := cheapest(net, graph, trace, {net.final}, *prices))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hard_cases, "_LEAST_STATES", 8)
        patch.setattr(hard_cases, "_STATES_PER_NODE", 0)
        log, costs = cc.EventLog.from_traces([trace]), MoveCosts(*prices)
        aligned = cc.align(log, net, costs=costs, max_states=states, max_cost=max_cost)
    lower, upper = aligned.variant_bounds[0]
    assert lower <= best[0] <= upper
    wanted = Outcome.OPTIMAL if max_cost is None or best[0] <= max_cost else Outcome.CUT_OFF
    assert aligned.outcomes[0] in {wanted, Outcome.OVER_BUDGET if states < 100_000 else wanted}
    if aligned[0] is not None:
        assert replayed(net, aligned[0], trace, *prices) == net.final


def test_the_marking_equation_ends_a_search_that_would_be_endless():
    assert cc.align(cc.EventLog.from_traces(["abbad", "ddcca"]), PILING).costs.tolist() == [1, 4]


def test_a_greedy_search_gives_an_upper_bound_below_skipping_everything():
    net = net_of("a s 1", *(f"{n} {n} {n + 1}" for n in range(1, 9)), "b 9 s", "c s e")
    log = cc.EventLog.from_traces(["a12435678b" * 30 + "c"])
    exact, bounded = cc.check(log, net), cc.check(log, net, max_states=1_500)
    least, most = bounded.cost_bounds
    assert bounded.total_cost is None
    assert 0 < least <= exact.total_cost <= most <= 1.5 * exact.total_cost


@pytest.mark.parametrize("finished", [True, False])
def test_a_case_has_the_same_answer_among_many_hard_ones(finished, monkeypatch):
    monkeypatch.setattr(hard_cases, "_LEAST_STATES", 40)
    monkeypatch.setattr(hard_cases, "_STATES_PER_NODE", 0)
    monkeypatch.setattr(prefixes, "FIRST_PASS_STATES", 40)
    net, random = net_of("a s p", "b p q", "c q s", "d s e"), np.random.default_rng(0)
    traces = [random.choice([*"abc"], size).tolist() for size in [20] * 2 + [400] * 10]

    def log_of(some):
        return replace(cc.EventLog.from_traces(some), finished=np.full(len(some), finished))

    def answers(some):
        aligned = cc.check(log_of(some), net, max_states=300).alignments
        bounds = aligned.variant_bounds[aligned.variants.of_case].tolist()
        return [(aligned[case], bounds[case]) for case in range(len(some))]

    together = answers(traces)
    assert [found is not None for found, _ in together] == [True] * 2 + [False] * 10
    exact = cc.check(log_of(traces), net).cases["cost"]
    assert all(
        0 < low <= cost <= high for (_, (low, high)), cost in zip(together, exact, strict=True)
    )
    assert together[:3] == [answers([trace])[0] for trace in traces[:3]]
