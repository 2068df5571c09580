"""Process trees and their Petri nets. Nothing here recurses, so trees may be of any depth."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import Enum
from itertools import pairwise
from typing import TypeVar

from casecast.errors import InputError
from casecast.models.petri import NetBuilder, PetriNet
from casecast.support.display import ShownAsPicture

T = TypeVar("T")


class Operator(Enum):
    SEQUENCE = "→"
    CHOICE = "×"
    PARALLEL = "∧"
    LOOP = "↺"  # the first child is the body, each other child a way back to it
    OR = "∨"  # one or more of the children, concurrently
    INTERLEAVING = "↔"  # all children in any order, one at a time


_Signature = tuple[tuple[Operator | None, int, str | None], ...]  # per node, parents first
_Ports = list[tuple[int, int]]


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class ProcessTree(ShownAsPicture):
    """An operator over children, or a leaf: an activity, or τ when the label is None.

    >>> node(Operator.SEQUENCE, leaf("order"), node(Operator.CHOICE, leaf("pay"), TAU))
    →('order', ×('pay', τ))
    """

    operator: Operator | None = None
    children: tuple["ProcessTree", ...] = ()
    label: str | None = None
    notes: tuple[str, ...] = ()  # on how it was mined; no part of equality

    def __post_init__(self) -> None:
        if self.operator is not None and not self.children:
            raise InputError(f"A {self.operator.name.lower()} node needs at least one child.")

    def walk(self) -> Iterator["ProcessTree"]:
        """Every node, parents first and children from left to right."""
        stack = [self]
        while stack:
            tree = stack.pop()
            yield tree
            stack.extend(reversed(tree.children))

    def fold(self, combine: Callable[["ProcessTree", list[T]], T]) -> T:
        """Compute a value bottom-up: `combine` gets a node and its children's values."""
        values: list[T] = []
        for tree in reversed(list(self.walk())):
            values.append(combine(tree, [values.pop() for _ in tree.children]))
        return values[0]

    def _signature(self) -> _Signature:
        return tuple((tree.operator, len(tree.children), tree.label) for tree in self.walk())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ProcessTree) and self._signature() == other._signature()

    def __hash__(self) -> int:
        return hash(self._signature())

    def __reduce__(self) -> tuple[Callable[..., "ProcessTree"], tuple[object, ...]]:
        return _from_signature, (self._signature(), self.notes)  # copy and pickle would recurse

    def __repr__(self) -> str:
        def show(tree: ProcessTree, children: list[str]) -> str:
            if tree.operator is None:
                return "τ" if tree.label is None else repr(tree.label)
            return f"{tree.operator.value}({', '.join(children)})"

        return self.fold(show)

    def to_net(self) -> PetriNet:
        """A sound workflow net with the tree's language.

        The leaf at index i of `walk()` becomes the transition `n{i}`.
        """
        net = NetBuilder()
        source, sink = net.place("source"), net.place("sink")
        pending = [(source, sink)]
        for index, tree in enumerate(self.walk()):
            entry, exit_ = pending.pop()
            if tree.operator is None:
                net.transition(tree.label, [entry], [exit_], id=f"n{index}")
            else:
                pending += reversed(_wire(net, tree.operator, len(tree.children), entry, exit_))
        return net.build([source], [sink])


TAU = ProcessTree()


def _from_signature(signature: _Signature, notes: tuple[str, ...] = ()) -> ProcessTree:
    built: list[ProcessTree] = []
    for operator, children, label in reversed(signature):
        built.append(ProcessTree(operator, tuple(built.pop() for _ in range(children)), label))
    return replace(built[0], notes=notes) if notes else built[0]


def leaf(label: str) -> ProcessTree:
    return ProcessTree(label=label)


def node(operator: Operator, *children: ProcessTree) -> ProcessTree:
    return ProcessTree(operator, children)


def _wire(net: NetBuilder, operator: Operator, children: int, entry: int, exit_: int) -> _Ports:
    """Add an operator's routing, and give the entry and exit place of every child.

    No child puts a token on its entry or takes one from its exit, so neighbours can use the same.
    """
    if operator is Operator.SEQUENCE:
        return list(pairwise([entry, *(net.place() for _ in range(children - 1)), exit_]))
    if operator is Operator.CHOICE:
        return [(entry, exit_)] * children
    if operator is Operator.LOOP:
        before, after = net.place(), net.place()
        net.transition(None, [entry], [before])
        net.transition(None, [after], [exit_])
        return [(before, after)] + [(after, before)] * (children - 1)
    if operator is Operator.INTERLEAVING:
        return _wire_interleaving(net, children, entry, exit_)
    ports = [(net.place(), net.place()) for _ in range(children)]
    if operator is Operator.OR:
        _wire_or(net, ports, entry, exit_)
    else:
        net.transition(None, [entry], [start for start, _ in ports])
        net.transition(None, [end for _, end in ports], [exit_])
    return ports


def _wire_or(net: NetBuilder, ports: _Ports, entry: int, exit_: int) -> None:
    # Children are decided in order; `none` holds the token while all so far were skipped.
    none, some = entry, None
    for number, (start, end) in enumerate(ports, 1):
        next_some = net.place()
        net.transition(None, [none], [start, next_some])
        if some is not None:
            net.transition(None, [some], [start, next_some])
            net.transition(None, [some], [end, next_some])
        if number < len(ports):
            next_none = net.place()
            net.transition(None, [none], [end, next_none])
            none = next_none
        some = next_some
    net.transition(None, [next_some, *(end for _, end in ports)], [exit_])


def _wire_interleaving(net: NetBuilder, children: int, entry: int, exit_: int) -> _Ports:
    idle = net.place()
    waiting = [net.place() for _ in range(children)]
    done = [net.place() for _ in range(children)]
    ports = [(net.place(), net.place()) for _ in range(children)]
    net.transition(None, [entry], [idle, *waiting])
    for before, (start, end), after in zip(waiting, ports, done, strict=True):
        net.transition(None, [idle, before], [start])
        net.transition(None, [end], [idle, after])
    net.transition(None, [idle, *done], [exit_])
    return ports
