"""Recovering the blocks of a net: state machines that are nested in concurrent pairs.

Sequence, choice and loop need only one token, so they stay a state machine of any shape. A
concurrent block is one edge of its machine, with a machine for each of its two branches.
"""

from collections import deque
from typing import NamedTuple

from casecast.models.petri import PetriNet
from casecast.support.graphs import reachable

_Arcs = set[tuple[int, int]]  # (transition, place)
_Border = tuple[frozenset[int], frozenset[int]]  # the splits before a branch, the joins after it


class Edge(NamedTuple):
    source: int
    target: int
    branches: tuple[int, ...] = ()  # a block's two machines


class Machine(NamedTuple):
    entry: int
    exit: int
    places: list[int]
    edges: list[int]


class Structure(NamedTuple):
    """The first edges are the net's transitions, and the first places its own.

    Each block adds an edge, and a place for each of its ends. Branches come before the machine
    that holds them, so the last machine is the whole net's.
    """

    edges: list[Edge]
    machines: list[Machine]
    places: int


def find_structure(net: PetriNet) -> Structure | None:
    """The net's blocks, or None if its splits and joins do not pair up. A net with blocks is sound.

    >>> from casecast.models.tree import Operator, leaf, node
    >>> found = find_structure(node(Operator.PARALLEL, leaf("pay"), leaf("ship")).to_net())
    >>> [len(machine.edges) for machine in found.machines]
    [1, 1, 3]
    """
    sides = [side for t in net.transitions for side in (t.inputs, t.outputs)]
    if not all(sides) or any(weight > 1 for side in sides for _, weight in side):
        return None
    found = _Reducer(net).reduce() if max(net.initial, default=0) == 1 == max(net.final) else None
    return found if found and _is_connected(found) else None


def _is_connected(structure: Structure) -> bool:
    """Whether every place of a machine lies on a way from its entry to its exit."""
    for tail, head in ((0, 1), (1, 0)):
        onward: list[list[int]] = [[] for _ in range(structure.places)]
        for edge in structure.edges:
            onward[edge[:2][tail]].append(edge[:2][head])
        seen = reachable((machine[:2][tail] for machine in structure.machines), onward.__getitem__)
        if len(seen) < sum(len(machine.places) for machine in structure.machines):
            return False
    return True


class _Part:
    """Places that one token moves between, and the arcs that tie them to splits and joins."""

    def __init__(self, *places: int) -> None:
        self.places, self.edges = list(places), list[int]()
        self.inflow: _Arcs = set()
        self.outflow: _Arcs = set()

    def ends(self) -> tuple[int, int] | None:
        """The entry and the exit, if there is one of each."""
        entries, exits = ({place for _, place in arcs} for arcs in (self.inflow, self.outflow))
        return (entries.pop(), exits.pop()) if len(entries) == len(exits) == 1 else None


class _Reducer:
    def __init__(self, net: PetriNet) -> None:
        # One more transition, which never becomes an edge, leads from the end to the start.
        self.outside = len(net.transitions)
        self.inputs = [{place for place, _ in t.inputs} for t in net.transitions]
        self.outputs = [{place for place, _ in t.outputs} for t in net.transitions]
        self.inputs.append({place for place, tokens in enumerate(net.final) if tokens})
        self.outputs.append({place for place, tokens in enumerate(net.initial) if tokens})
        self.part_of = [_Part(place) for place in range(len(net.places))]
        self.edges: dict[int, Edge] = {}
        self.machines: list[Machine] = []
        self.queue = deque(self.part_of)  # in turn, so that many branches pair up in few levels
        for transition in range(self.outside + 1):
            for place in self.inputs[transition]:
                self.part_of[place].outflow.add((transition, place))
            for place in self.outputs[transition]:
                self.part_of[place].inflow.add((transition, place))
            self._absorb(transition)

    def reduce(self) -> Structure | None:
        waiting: dict[_Border, _Part] = {}
        while self.queue:
            part = self.queue.popleft()
            if part.ends():
                border = frozenset(dict(part.inflow)), frozenset(dict(part.outflow))
                if waiting.setdefault(border, part) is not part:
                    self._pair(waiting.pop(border), part)
        whole = self.part_of[min(self.outputs[self.outside])]
        if len(self.inputs[self.outside]) > 1 or len(self.outputs[self.outside]) > 1:
            return None
        if len(whole.inflow) != 1 or set(dict(whole.outflow)) != {self.outside}:
            return None
        self._close(whole)
        count = self.outside + len(self.machines) // 2
        if sum(len(machine.edges) for machine in self.machines) < count:
            return None
        edges = [self.edges[number] for number in range(count)]
        return Structure(edges, self.machines, len(self.part_of))

    def _absorb(self, transition: int) -> None:
        """A transition that only moves a token joins the parts on its two sides."""
        inputs, outputs = self.inputs[transition], self.outputs[transition]
        if transition == self.outside or len(inputs) > 1 or len(outputs) > 1:
            return
        edge = self.edges[transition] = Edge(min(inputs), min(outputs))
        kept, other = self.part_of[edge.source], self.part_of[edge.target]
        kept.outflow.remove((transition, edge.source))
        other.inflow.remove((transition, edge.target))
        if len(kept.places) < len(other.places):
            kept, other = other, kept
        if other is not kept:
            for place in other.places:
                self.part_of[place] = kept
            kept.places += other.places
            kept.edges += other.edges
            kept.inflow |= other.inflow
            kept.outflow |= other.outflow
            other.inflow = set()
        kept.edges.append(transition)

    def _pair(self, first: _Part, second: _Part) -> None:
        """Replace two branches between the same splits and joins by a block."""
        splits, joins = sorted(dict(first.inflow)), sorted(dict(first.outflow))
        source, target = len(self.part_of), len(self.part_of) + 1
        block, number = _Part(source, target), self.outside + len(self.machines) // 2
        self.part_of += [block, block]
        self.edges[number] = Edge(source, target, (len(self.machines), len(self.machines) + 1))
        block.edges.append(number)
        one, two = self._close(first), self._close(second)
        for split in splits:
            self.outputs[split] ^= {one.entry, two.entry, source}
            block.inflow.add((split, source))
        for join in joins:
            self.inputs[join] ^= {one.exit, two.exit, target}
            block.outflow.add((join, target))
        for transition in sorted({*splits, *joins}):
            self._absorb(transition)
        self.queue.append(self.part_of[source])

    def _close(self, part: _Part) -> Machine:
        (_, entry), (_, exit_) = min(part.inflow), min(part.outflow)
        self.machines.append(Machine(entry, exit_, part.places, sorted(part.edges)))
        part.inflow = set()
        return self.machines[-1]
