import random
from collections import Counter
from functools import cache

import numpy as np
import pytest
from hypothesis import assume, given, settings
from model_support import trees
from net_support import FIGURE_2, net_of, reachability, small_nets

import casecast as cc
from casecast.conformance.blocks.aligner import BlockAligner
from casecast.eventlog.prefixes import in_batches
from casecast.models.tree import TAU, Operator, leaf, node
from casecast.predictors import nets, walks
from casecast.predictors.nets import PetriNetPredictor

WALKS = 2_000
FOUR_STANDARD_ERRORS = 4 * (0.25 / WALKS) ** 0.5


def forecast_after(prefix, net, training, *, trained):
    log = cc.EventLog.from_traces(training)
    predictor = PetriNetPredictor(lambda _: net, trained=trained).fit(log)
    case = cc.EventLog.from_traces([prefix])
    probabilities, fallbacks = predictor.forecast(case, case.rows())
    chances = dict(zip([*log.activities, cc.END], probabilities[-1], strict=True))
    return {k: p for k, p in chances.items() if p}, {k for k, rows in fallbacks.items() if rows[-1]}


def walked(net, rng):
    """The paper's Monte Carlo walks, where the final marking may also end the case."""

    @cache
    def steps(marking):
        found = [(t.label, net.fire(marking, t)) for t in net.enabled(marking)]
        return found + [(cc.END, None)] * (marking == net.final or not found)

    def walk(marking):
        for _ in range(200):
            label, marking = rng.choice(steps(marking))
            if label is not None:
                return label
        return cc.END

    return Counter(walk(net.initial) for _ in range(WALKS))


def test_the_papers_example():
    training = ["ABC", "ABC", "ABC", "ACB", "DCB"]
    assert forecast_after("A", FIGURE_2, training, trained=False) == ({"B": 0.5, "C": 0.5}, set())
    assert forecast_after("A", FIGURE_2, training, trained=True) == ({"B": 0.6, "C": 0.4}, set())
    assert forecast_after("ADB", FIGURE_2, training, trained=True)[0] == {"C": 1}
    assert forecast_after("DCB", FIGURE_2, training, trained=True)[0] == {cc.END: 1}


@settings(max_examples=40)
@given(small_nets() | trees().map(lambda tree: tree.to_net()))
def test_the_exact_distribution_matches_a_monte_carlo_walk(net):
    assume(reachability(net))
    drawn = walked(net, random.Random(0))
    exact, fallbacks = forecast_after("", net, ["abcd"], trained=False)
    assert "sampled" not in fallbacks
    for outcome in drawn.keys() | exact.keys():
        rate = drawn[outcome] / WALKS
        assert exact.get(outcome, 0) == pytest.approx(rate, abs=FOUR_STANDARD_ERRORS)


def test_a_silent_cycle_is_solved_exactly():
    # P(a) = 1/2 + 1/2 · 1/2 · P(a)
    net = net_of("a s e", ". s p", "b p e", ". p s")
    assert forecast_after("", net, ["ab"], trained=False)[0] == pytest.approx(
        {"a": 2 / 3, "b": 1 / 3}
    )


def test_a_dead_end_counts_as_the_end_and_is_reported():
    net = net_of("a s e", ". s p", ". p p")
    assert forecast_after("", net, ["a"], trained=False) == ({"a": 0.5, cc.END: 0.5}, {"dead end"})


def test_a_net_that_never_finishes_still_learns():
    net = net_of("a s p", "b p q", "c p q", "d qq e")
    chances, fallbacks = forecast_after("a", net, ["ab", "ab", "ab", "ac"], trained=True)
    assert (chances, fallbacks) == ({"b": 0.75, "c": 0.25}, {"dead end"})


def test_an_unseen_marking_chooses_evenly_and_is_reported():
    net = net_of("a s e", "b s p", "a p e", "c p e", "x s q", "b q q", "c q e")
    chances, fallbacks = forecast_after("b", net, ["a", "xbc"], trained=True)
    assert (chances, fallbacks) == ({"a": 0.5, "c": 0.5}, {"unseen marking"})


def test_a_chain_too_large_to_solve_is_sampled_and_reported(monkeypatch):
    tree = node(Operator.PARALLEL, *(node(Operator.CHOICE, leaf(a), TAU) for a in "abcdefghij"))
    exact, _ = forecast_after("", tree, ["abcdefghij"], trained=False)
    monkeypatch.setattr(walks, "MAX_SOLVED_MARKINGS", 1 << 7)
    sampled, fallbacks = forecast_after("", tree, ["abcdefghij"], trained=False)
    assert fallbacks == {"sampled"}
    assert np.allclose([sampled[a] for a in "abc"], [exact[a] for a in "abc"], atol=0.03)


def test_a_net_too_hard_to_align_is_followed_greedily_and_says_so(monkeypatch):
    monkeypatch.setattr(BlockAligner, "of", lambda net: None)
    monkeypatch.setattr(nets, "_MOST_HARD_EVENTS", 0)
    monkeypatch.setattr(nets, "MAX_STATES", 20)
    monkeypatch.setattr(nets, "_FEW_STATES", 16)
    tree = leaf("a")
    for depth in range(4):
        more = [node(Operator.CHOICE, leaf(f"{depth}.{number}"), TAU) for number in range(30)]
        tree = node(Operator.LOOP, node(Operator.PARALLEL, tree, *more), TAU)
    log = cc.EventLog.from_traces([["a", "3.1", "3.1", "a", "2.1", "2.1", "a"]] * 3)
    fitted = PetriNetPredictor(lambda _: tree).fit(log)
    assert "greedily" in fitted.summary_
    for predictor in (fitted, PetriNetPredictor.from_state(fitted.to_state())):
        probabilities, fallbacks = predictor.forecast(log, log.rows())
        assert fallbacks["search budget"].any()
        assert probabilities[np.arange(24), log.targets(log.rows())].min() > 0


def test_a_net_past_the_limit_is_refused():
    tree = node(Operator.CHOICE, *(leaf(str(n)) for n in range(nets.MAX_TRANSITIONS + 1)))
    with pytest.raises(cc.CasecastError, match="limit of 5,000 transitions"):
        PetriNetPredictor(lambda _: tree).fit(cc.EventLog.from_traces(["1"]))


@pytest.mark.parametrize("sweep_work", [walks.MAX_SWEEP_WORK, 5e4])
def test_a_batch_changes_no_tie_even_if_it_runs_out_of_sweeps(sweep_work, monkeypatch):
    optional = [node(Operator.CHOICE, leaf(a), TAU) for a in "abcdef"]
    tree = node(Operator.LOOP, node(Operator.PARALLEL, *optional), TAU)
    log = cc.EventLog.from_traces(["abcdef", "fedcba", "cfadbe"])
    predictor = PetriNetPredictor(lambda _: tree, trained=False).fit(log)
    monkeypatch.setattr(walks, "MAX_SWEEP_WORK", sweep_work)
    rows = log.rows()
    together = predictor.predict(log, rows)
    alone = np.vstack([predictor.predict(log, row) for row in in_batches(rows, 1)])
    np.testing.assert_allclose(together, alone, atol=1e-12)
    assert np.array_equal(together.argmax(axis=1), alone.argmax(axis=1))
    assert len(set(together[0, :6])) == 1  # at the start, the six activities are alike


# Only the rare c leads cleanly to the end; b leaves a token in x.
STRAY_TOKEN = net_of("a s p", "b p qx", "c p r", "d q e", "f r e")


@pytest.mark.parametrize("trained", [True, False])
def test_a_stray_token_pushes_no_case_off_its_path(trained):
    training = ["abd"] * 9 + ["acf"]
    assert forecast_after("ab", STRAY_TOKEN, training, trained=trained) == ({"d": 1}, set())
    assert forecast_after("abd", STRAY_TOKEN, training, trained=trained)[0] == {cc.END: 1}
    chances, _ = forecast_after("a", STRAY_TOKEN, training, trained=trained)
    assert chances["b"] == pytest.approx(0.9 if trained else 0.5)


def test_an_unsound_net_counts_the_silent_moves_that_close_a_case():
    net = net_of("a s p", "b p p", ". p q", ". q e", "c p x")
    log = cc.EventLog.from_traces(["a", "ab", "abb", "ac"])
    predictor = PetriNetPredictor(lambda _: net).fit(log)
    assert predictor.frequencies() == {"t1": 4, "t2": 3, "t3": 3, "t4": 3, "t5": 1}
    assert predictor.predict(log, log.rows())[1] == pytest.approx([0, 3 / 7, 1 / 7, 3 / 7])


def test_a_silent_choice_that_the_prefix_does_not_reveal_is_weighed_not_guessed():
    net = net_of("a s p", ". p bc", ". p bd", "b b x", "c c y", "d d y", ". xy e", "z p z")
    training = ["abc"] + ["abd"] * 3 + ["acb"] * 2 + ["adb"] * 2
    chances, fallbacks = forecast_after("ab", net, training, trained=True)
    assert (chances, fallbacks) == (pytest.approx({"c": 1 / 4, "d": 3 / 4}), set())
    # No trained run explains q, so the case goes on from its alignment's marking.
    assert forecast_after("aqcb", net, training, trained=True) == ({cc.END: 1}, set())


def test_a_heuristics_net_forecasts_concurrent_options_as_well_as_the_true_tree():
    rng = random.Random(0)

    def case():
        middle = [rng.choice("bc"), *(step for step in "defg" if rng.random() < 0.7)]
        return ["a", *rng.sample(middle, len(middle)), "z"]

    train, test = (cc.EventLog.from_traces(case() for _ in range(n)) for n in (3_000, 300))
    test, errors = test.recode(train.activities), []
    for miner in (cc.discover_heuristics, cc.discover_inductive):
        predictor = PetriNetPredictor(miner).fit(train)
        chances, fallbacks = predictor.forecast(test, rows := test.rows())
        assert fallbacks["unseen marking"].mean() < 0.01
        errors.append(((chances - np.eye(chances.shape[1])[test.targets(rows)]) ** 2).sum())
        loaded = PetriNetPredictor.from_state(predictor.to_state())
        alone = [loaded.predict(test, row) for row in in_batches(rows, 500)]
        np.testing.assert_allclose(np.vstack(alone), chances, atol=1e-12)
    assert errors[0] < 1.02 * errors[1]


def test_a_net_saved_in_format_1_still_keeps_its_final_marking_reachable():
    log = cc.EventLog.from_traces(["abd", "acf"])
    state = PetriNetPredictor(lambda _: STRAY_TOKEN, trained=False).fit(log).to_state()
    del state["ignores_final"], state["weighs_runs"]
    after_ab = PetriNetPredictor.from_state(state).predict(log, log.rows())[2]
    assert after_ab.tolist() == [0, 0.5, 0.5, 0, 0, 0]  # b is a log move, so b or c comes next
