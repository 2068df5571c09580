"""Process trees and Petri nets as BPMN diagrams with the same behaviour."""

from itertools import pairwise

from casecast.errors import InputError
from casecast.models.bpmn import Bpmn, FlowGraph, Kind
from casecast.models.petri import Arcs, PetriNet, ProcessModel, as_net
from casecast.models.tree import Operator, ProcessTree

_GATEWAYS = {Operator.CHOICE: Kind.XOR, Operator.PARALLEL: Kind.AND, Operator.OR: Kind.OR}


def to_bpmn(model: ProcessModel) -> Bpmn:
    """The model as a diagram whose tasks have the ids of the model's visible transitions.

    Gateways cannot express a tree's interleaving, nor a net that is not free-choice.

    >>> from casecast.models.tree import TAU, leaf, node
    >>> to_bpmn(node(Operator.CHOICE, leaf("pay"), TAU))
    Bpmn(5 nodes, 5 flows)
    """
    if isinstance(model, Bpmn):
        return model
    graph = _from_tree(model) if isinstance(model, ProcessTree) else _from_net(as_net(model))
    graph.drop_trivial_gateways()
    _merge_exclusive_gateways(graph)
    return Bpmn.from_graph(graph)


def _refuse(construct: str) -> InputError:
    return InputError(f"BPMN gateways cannot express {construct}; write the model as .pnml.")


def _from_tree(tree: ProcessTree) -> FlowGraph:
    graph = FlowGraph()
    start, end = graph.add(Kind.START, id="start"), graph.add(Kind.END, id="end")
    pending = [(start, end)]
    for index, current in enumerate(tree.walk()):
        before, after = pending.pop()
        count = len(current.children)
        if current.operator is Operator.INTERLEAVING:
            raise _refuse("the tree's interleaving operator")
        if current.operator is None:
            kind = Kind.XOR if current.label is None else Kind.TASK
            first = last = graph.add(kind, current.label, id=f"n{index}")
        elif current.operator is Operator.SEQUENCE:
            first, *between, last = (graph.add(Kind.XOR) for _ in range(count + 1))
            pending += reversed(list(pairwise([first, *between, last])))
        elif current.operator is Operator.LOOP:
            first, last = graph.add(Kind.XOR), graph.add(Kind.XOR)
            pending += [(last, first)] * (count - 1) + [(first, last)]
        else:
            first, last = (graph.add(_GATEWAYS[current.operator]) for _ in range(2))
            pending += [(first, last)] * count
        graph.connect(before, first)
        graph.connect(last, after)
    return graph


def _from_net(net: PetriNet) -> FlowGraph:
    """Transitions that compete for tokens have one parallel join, with their choice behind it."""
    graph = FlowGraph()
    tasks = {
        t.id: graph.add(Kind.XOR if t.label is None else Kind.TASK, t.label, id=t.id)
        for t in net.transitions
    }
    start, end = graph.add(Kind.START, id="start"), graph.add(Kind.END, id="end")
    places = [graph.add(Kind.XOR) for _ in net.places]
    initial, final = (
        tuple((place, tokens) for place, tokens in enumerate(marking) if tokens)
        for marking in (net.initial, net.final)
    )
    if not (initial and final):
        raise _refuse("an empty initial or final marking")
    choices: dict[Arcs, str] = {}

    def take(inputs: Arcs, node: str) -> None:
        if inputs not in choices:
            join, choices[inputs] = graph.add(Kind.AND), graph.add(Kind.XOR)
            graph.connect(join, choices[inputs])
            for place, weight in inputs:
                if weight > 1:
                    raise _refuse(f"taking {weight} tokens from the place {net.places[place]!r}")
                if graph.outflows[places[place]]:
                    raise _refuse(f"the non-free choice at the place {net.places[place]!r}")
                graph.connect(places[place], join)
        graph.connect(choices[inputs], node)

    def give(node: str, outputs: Arcs) -> None:
        split = graph.insert_after(node, Kind.AND)
        for place, weight in outputs:
            if weight > 1:
                raise _refuse(f"putting {weight} tokens on the place {net.places[place]!r}")
            graph.connect(split, places[place])

    give(start, initial)
    for transition in net.transitions:
        if not (transition.inputs and transition.outputs):
            name = transition.label or transition.id
            raise _refuse(f"the transition {name!r}, which lacks an input or an output place")
        take(transition.inputs, tasks[transition.id])
        give(tasks[transition.id], transition.outputs)
    take(final, end)
    for name, place in zip(net.places, places, strict=True):
        if not (graph.inflows[place] or graph.outflows[place]):
            graph.remove(place)
        elif not (graph.inflows[place] and graph.outflows[place]):
            raise _refuse(f"the dead end at the place {name!r}")
    return graph


def _merge_exclusive_gateways(graph: FlowGraph) -> None:
    """Two exclusive splits in a row are one split, and likewise two merges."""
    for flow in list(graph.flows):
        first, second, _ = graph.flows[flow]
        if first == second or {graph.nodes[first].kind, graph.nodes[second].kind} != {Kind.XOR}:
            continue
        if len(graph.inflows[first]) == len(graph.inflows[second]) == 1:
            for moved in list(graph.outflows[second]):
                graph.move(moved, source=first)
            graph.remove(second)
        elif len(graph.outflows[first]) == len(graph.outflows[second]) == 1:
            graph.absorb(first, into=second)
