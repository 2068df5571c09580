"""pm4py's nets and trees as ours. Only their public attributes are read; pm4py is not imported."""

from typing import Any

from casecast.errors import UsageError
from casecast.models.petri import NetBuilder, PetriNet
from casecast.models.tree import Operator, ProcessTree

_OPERATORS = {
    "->": Operator.SEQUENCE,
    "X": Operator.CHOICE,
    "+": Operator.PARALLEL,
    "*": Operator.LOOP,
    "O": Operator.OR,
    "<>": Operator.INTERLEAVING,
}


def from_pm4py(thing: Any) -> Any:
    """A tree, a net, or a net with its two markings as our model; anything else as it is."""
    if isinstance(thing, tuple | list) and len(thing) == 3 and _has(thing[0], "arcs", "places"):
        return _net(*thing)
    if _has(thing, "arcs", "places"):
        sources = [place for place in thing.places if not place.in_arcs]
        sinks = [place for place in thing.places if not place.out_arcs]
        if len(sources) != 1 or len(sinks) != 1:
            raise UsageError("The net has no single source and sink; give (net, initial, final).")
        return _net(thing, {sources[0]: 1}, {sinks[0]: 1})
    return _tree(thing) if _has(thing, "operator", "children", "parent") else thing


def _has(thing: Any, *names: str) -> bool:
    return not isinstance(thing, type) and all(hasattr(thing, name) for name in names)


def _net(net: Any, initial: Any, final: Any) -> PetriNet:
    for arc in net.arcs:
        kind = f"{type(arc).__name__} {arc.properties.get('arctype')}".lower()
        if "inhibitor" in kind or "reset" in kind:
            raise UsageError("The net has inhibitor or reset arcs; give a place/transition net.")

    # Its sets have no order and its names may be random, yet order breaks ties in alignments.
    def surroundings(place: Any) -> tuple[list[str], list[str], str]:
        before = sorted(str(arc.source.label) for arc in place.in_arcs)
        return before, sorted(str(arc.target.label) for arc in place.out_arcs), str(place.name)

    builder = NetBuilder()
    index = {place: builder.place() for place in sorted(net.places, key=surroundings)}

    def tokens(counts: Any) -> list[int]:
        return sorted(index[place] for place, count in counts for _ in range(count))

    transitions = [
        (
            None if t.label is None else str(t.label),
            tokens((arc.source, arc.weight) for arc in t.in_arcs),
            tokens((arc.target, arc.weight) for arc in t.out_arcs),
        )
        for t in net.transitions
    ]
    for transition in sorted(transitions, key=repr):
        builder.transition(*transition)
    return builder.build(tokens(initial.items()), tokens(final.items()))


def _tree(root: Any) -> ProcessTree:
    nodes = [root]
    for node in nodes:
        nodes += node.children
    made: dict[int, ProcessTree] = {}
    for node in reversed(nodes):
        if node.operator is None:
            made[id(node)] = ProcessTree(label=None if node.label is None else str(node.label))
        elif (operator := _OPERATORS.get(node.operator.value)) is None:
            raise UsageError(f"The tree has the operator {node.operator}; convert it to a net.")
        else:
            children = [made[id(child)] for child in node.children]
            if operator not in (Operator.SEQUENCE, Operator.LOOP):  # their order may be random
                children.sort(key=repr)
            made[id(node)] = ProcessTree(operator, tuple(children))
    return made[id(root)]
