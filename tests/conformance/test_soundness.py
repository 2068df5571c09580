import random
from functools import reduce

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from model_support import trees
from net_support import FIGURE_2, finishing, net_of, reachability, small_nets

from casecast.conformance import soundness as module
from casecast.conformance.reduction import reduce_net
from casecast.conformance.soundness import soundness
from casecast.models.petri import PetriNet, Transition
from casecast.models.tree import TAU, Operator, leaf, node


def covers(more, less):
    return more != less and all(a >= b for a, b in zip(more, less, strict=True))


def fire_all(net, sequence):
    def step(marking, transition):
        assert transition in net.enabled(marking)
        return net.fire(marking, transition)

    return reduce(step, sequence, net.initial)


def damaged(tree, seed):
    """A sound net with one transition rewired, which the reductions bite on."""
    net, rng = tree.to_net(), random.Random(seed)

    def rewired(arcs):
        places = rng.sample(range(len(net.places)), rng.randint(1, 2))
        return rng.choice([arcs, tuple((place, 1) for place in sorted(places))])

    old = rng.choice(net.transitions)
    new = Transition("new", "x", rewired(old.inputs), rewired(old.outputs))
    kept = [t for t in net.transitions if t != old or rng.random() < 0.5]
    return PetriNet(net.places, (*kept, new), net.initial, net.final)


@settings(max_examples=800)
@given(small_nets() | st.builds(damaged, trees(max_leaves=8), st.integers()))
def test_verdicts_match_brute_force_and_witnesses_hold(net):
    verdict, graph = soundness(net), reachability(net)
    if graph is not None:
        fired = {transition for steps in graph.values() for transition, _ in steps}
        assert verdict.sound == (
            finishing(net, graph) == graph.keys()
            and not any(covers(marking, net.final) for marking in graph)
            and fired == set(net.transitions)
        )
    marking = fire_all(net, verdict.sequence)
    match verdict.problem:
        case "deadlock":
            assert marking != net.final and not net.enabled(marking)
        case "leftover token":
            assert covers(marking, net.final)
        case "unbounded":
            assert covers(marking, fire_all(net, verdict.sequence[: verdict.repeat_from]))
        case "livelock":
            assert net.enabled(marking) and (not graph or marking not in finishing(net, graph))
        case "dead transition":
            assert not graph or verdict.transition not in fired
        case problem:
            assert problem is None and verdict.sound


@given(trees(list(Operator)))
def test_the_net_of_any_tree_is_sound(tree):
    assert soundness(tree.to_net()).sound


@pytest.mark.parametrize(
    ("net", "text"),
    [
        (FIGURE_2, "sound"),
        (
            net_of("a s p", "b s q", "c pq e"),
            "deadlock: after a, nothing can fire, with tokens in p",
        ),
        (
            net_of("a s p", "b p pq", "c p e", "d qe e"),
            "unbounded: after a, each round of b adds tokens to q",
        ),
        (net_of("a s e", "b ss e"), "dead transition: b can never fire"),
        (
            net_of("a s e", "b s p", ". p p"),
            "livelock: after b, the net can go on but never finish",
        ),
    ],
)
def test_witnesses_in_words(net, text):
    assert str(soundness(net)) == text


def test_block_structure_needs_no_exploring():
    loops = [node(Operator.LOOP, leaf(f"a{n}"), TAU) for n in range(200)]
    net = node(Operator.PARALLEL, *(node(Operator.CHOICE, TAU, loop) for loop in loops)).to_net()
    assert len(reduce_net(net).net.transitions) == 1


def test_past_the_budget_the_answer_is_unknown(monkeypatch):
    monkeypatch.setattr(module, "MAX_SOUNDNESS_MARKINGS", 1 << 12)
    verdict = soundness(node(Operator.INTERLEAVING, *map(leaf, "abcdefghijklmnopqrst")).to_net())
    assert verdict.sound is None
    assert str(verdict).startswith("unknown")
