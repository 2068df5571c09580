"""Diagrams as nets, and trees and nets as diagrams."""

import random

import pytest
from hypothesis import given
from model_support import language, token_game, trees

from casecast.errors import InputError, LimitError
from casecast.models.bpmn import Bpmn, Flow, FlowGraph, Kind, Node
from casecast.models.conversion import to_bpmn
from casecast.models.petri import NetBuilder
from casecast.models.tree import Operator, leaf, node


def random_diagram(rng):
    """Blocks whose split and join may differ, with stray flows and ends."""
    graph, letters = FlowGraph(), iter("abcdefghijklmnopqrstuvwxyz")
    graph.connect(graph.add(Kind.START), graph.add(Kind.END))
    for _ in range(rng.randint(1, 3)):
        source, target, _ = graph.disconnect(rng.choice(list(graph.flows)))
        kind = rng.choice([Kind.XOR, Kind.AND, Kind.OR])
        split, join = graph.add(kind), graph.add(rng.choice([kind, Kind.OR, Kind.END]))
        graph.connect(source, split)
        graph.connect(split if graph.nodes[join].kind is Kind.END else join, target)
        for _ in range(rng.randint(1, 3)):
            task = graph.add(Kind.TASK, next(letters))
            graph.connect(split, task)
            graph.connect(task, join)
    for _ in range(rng.randint(0, 2)):
        flow, choice = rng.choice(list(graph.flows)), graph.add(Kind.XOR)
        graph.connect(choice, graph.flows[flow].target)
        graph.move(flow, target=choice)
        graph.connect(choice, rng.choice(list(graph.nodes)[1:]))
    return Bpmn.from_graph(graph)


def test_nets_follow_the_token_rules_of_bpmn():
    compared = 0
    for seed in range(200):
        diagram = random_diagram(random.Random(seed))
        if (expected := token_game(diagram, 3)) is not None:
            assert language(diagram, 3, tokens=9) == expected, seed
            compared += 1
    assert compared > 75


@given(trees())
def test_a_tree_keeps_its_language_as_a_diagram(tree):
    diagram = to_bpmn(tree)
    assert language(diagram) == language(tree) == token_game(diagram)


@given(trees([Operator.SEQUENCE, Operator.CHOICE, Operator.PARALLEL, Operator.LOOP]))
def test_a_free_choice_net_keeps_its_language_as_a_diagram(tree):
    assert language(to_bpmn(tree.to_net())) == language(tree)


def test_exclusive_gateways_need_no_silent_transitions():
    tree = node(Operator.SEQUENCE, leaf("a"), node(Operator.CHOICE, leaf("b"), leaf("c")))
    net = to_bpmn(tree).to_net()
    assert (len(net.places), [t.label for t in net.transitions]) == (3, ["a", "b", "c"])


def test_a_self_loop_repeats_only_its_own_task():
    nodes = Node("s", Kind.START), Node("x", Kind.XOR), Node("e", Kind.END)
    nodes += Node("a", Kind.TASK, "a", loops=True), Node("b", Kind.TASK, "b")
    diagram = Bpmn(nodes, tuple(Flow(*ends) for ends in ("sx", "xa", "xb", "ae", "be")))
    assert language(diagram, 3) == {"a", "aa", "aaa", "b"}


def test_a_wide_inclusive_block_gives_a_small_net():
    tree = node(Operator.OR, *map(leaf, map(str, range(100))))
    assert len(to_bpmn(tree).to_net().transitions) < 600


def test_deep_diagrams_do_not_recurse():
    tree = leaf("a")
    for depth in range(1500):
        tree = node((Operator.CHOICE, Operator.PARALLEL)[depth % 2], leaf(str(depth)), tree)
    assert len(to_bpmn(tree).to_net().labels) == 1501


def test_very_many_inclusive_joins_are_refused():
    tree = node(Operator.SEQUENCE, *[node(Operator.OR, leaf("a"), leaf("b"))] * 1000)
    with pytest.raises(LimitError, match="inclusive joins"):
        to_bpmn(tree).to_net()


@pytest.mark.parametrize(
    ("arcs", "construct"),
    [
        ([([0], [1, 2]), ([1], [3]), ([1, 2], [3])], "non-free choice"),
        ([([0], [1, 1]), ([1, 1], [3])], "2 tokens"),
        ([([0], [1, 3])], "dead end"),
        ([([0], [3]), ([], [3])], "lacks an input"),
    ],
)
def test_nets_that_gateways_cannot_express_are_refused(arcs, construct):
    builder = NetBuilder()
    places = [builder.place() for _ in range(4)]
    for inputs, outputs in arcs:
        builder.transition("a", inputs, outputs)
    with pytest.raises(InputError, match=construct):
        to_bpmn(builder.build(places[:1], places[3:]))


def test_interleaving_is_refused():
    with pytest.raises(InputError, match="interleaving"):
        to_bpmn(node(Operator.INTERLEAVING, leaf("a"), leaf("b")))
