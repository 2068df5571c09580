"""Soundness: every run can finish, finishes cleanly, and every transition can fire."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from casecast.conformance.blocks.structure import find_structure
from casecast.conformance.markings import (
    FULL,
    Markings,
    add,
    count_tokens,
    covers,
    fire,
    list_enabled,
    load,
    new_markings,
    unload,
)
from casecast.conformance.net_arrays import NetArrays, net_arrays
from casecast.conformance.reduction import Reduced, reduce_net
from casecast.models.bpmn import Bpmn
from casecast.models.bpmn_net import Audit
from casecast.models.petri import PetriNet, ProcessModel, Transition, as_net
from casecast.models.tree import ProcessTree
from casecast.support.arrays import Ints
from casecast.support.jit import kernel
from casecast.support.structs import Struct

MAX_SOUNDNESS_MARKINGS = 1 << 20
_EDGES_PER_MARKING = 16
_ANCESTORS = 200  # how far back a marking is compared, to see tokens grow

DEADLOCK, LIVELOCK, LEFTOVER_TOKEN = "deadlock", "livelock", "leftover token"
UNBOUNDED, DEAD_TRANSITION = "unbounded", "dead transition"
NO_JOIN = "lack of synchronisation"
_FINE, _STUCK, _GROWS, _NO_ROOM = 0, 1, 2, 3
_PARENT, _TRANSITION, _TOKENS, _LAST_EDGE = 0, 1, 2, 3  # columns per marking


class _Graph(Struct):
    tree: Ints
    fired: Ints  # per transition
    edges: Ints  # the source, and the target's edge before this one
    queue: Ints
    finishes: Ints  # per marking


@dataclass(frozen=True)
class Soundness:
    """A verdict, None if the budget ran out, and for an unsound net a witness.

    That of a BPMN diagram has its elements for transitions and places.
    """

    sound: bool | None
    problem: str | None = None
    sequence: tuple[Transition, ...] = ()  # fired from the initial marking
    repeat_from: int | None = None  # in an unbounded net, the rest adds tokens each time
    places: tuple[str, ...] = ()  # where tokens are stuck, left over or piling up
    transition: Transition | None = None  # the dead one

    def __str__(self) -> str:
        if self.problem is None:
            return "sound" if self.sound else f"unknown: over {MAX_SOUNDNESS_MARKINGS:,} markings"
        if self.transition is not None:
            return f"dead transition: {_names([self.transition])} can never fire"
        places = ", ".join(self.places)
        start = self.sequence[: self.repeat_from]
        when = f"after {_names(start)}" if start else "from the start"
        if self.problem == UNBOUNDED:
            again = _names(self.sequence[self.repeat_from :]) or "a loop"
            return f"unbounded: {when}, each round of {again} adds tokens to {places}"
        outcome = {
            DEADLOCK: "nothing can fire, with " + (f"tokens in {places}" if places else "no token"),
            LIVELOCK: "the net can go on but never finish",
            LEFTOVER_TOKEN: f"the final marking is reached with tokens left in {places}",
            NO_JOIN: f"two tokens end by one flow at {places}, since branches merge without a join",
        }
        return f"{self.problem}: {when}, {outcome[self.problem]}"


def _names(transitions: Iterable[Transition]) -> str:
    return " → ".join(f"τ({t.id})" if t.label is None else t.label for t in transitions)


def soundness(model: ProcessModel) -> Soundness:
    """Decide soundness by exploring the markings of a reduced net.

    >>> from casecast.models.petri import NetBuilder
    >>> net = NetBuilder()
    >>> start, goods, end = net.place("start"), net.place("goods"), net.place("end")
    >>> net.transition("cancel", [start], [goods, end])
    >>> print(soundness(net.build([start], [end])))
    leftover token: after cancel, the final marking is reached with tokens left in goods
    """
    if isinstance(model, ProcessTree):
        return Soundness(True)
    if isinstance(model, Bpmn):
        return _of_diagram(model.audit())
    net = as_net(model)
    if find_structure(net) is not None:
        return Soundness(True)
    reduced = reduce_net(net)
    verdict, unfired = _decide(net, reduced)
    if unfired:
        dead = net.transitions[reduced.expand(unfired[0])[0]]
        return Soundness(False, DEAD_TRANSITION, transition=dead)
    return verdict


def _of_diagram(audit: Audit) -> Soundness:
    """Steps that the translation added are no part of a witness, and may well be dead."""
    net = audit.net

    def drawn(transitions: Iterable[Transition]) -> tuple[Transition, ...]:
        nodes = ((t, audit.steps[t.id]) for t in transitions if t.id in audit.steps)
        return tuple(
            replace(t, id=node.element or node.id, label=t.label or str(node)) for t, node in nodes
        )

    def dead(reduced: Reduced, unfired: list[int]) -> list[Transition]:
        idle = set(unfired)
        lives: dict[str, bool] = {}
        for step in range(len(reduced.runs)) if idle else ():
            for t in drawn(net.transitions[t] for t in reduced.expand(step)):
                lives[t.id] = lives.get(t.id, False) or step not in idle
        return [t for t in drawn(net.transitions) if not lives.get(t.id, True)]

    reduced = reduce_net(net)
    verdict, unfired = _decide(net, reduced)
    if dead(reduced, unfired):  # unless it lives in a step that was dropped as another's twin
        reduced = Reduced(net, list(range(len(net.transitions))))
        verdict, unfired = _decide(net, reduced)
        for transition in dead(reduced, unfired):
            return Soundness(False, DEAD_TRANSITION, transition=transition)
    for number, transition in enumerate(verdict.sequence):
        if transition.id in audit.alarms:
            where = (str(audit.alarms[transition.id]),)
            return Soundness(False, NO_JOIN, drawn(verdict.sequence[:number]), places=where)
    places = dict.fromkeys(str(audit.places[p]) for p in verdict.places if p in audit.places)
    again = verdict.repeat_from and len(drawn(verdict.sequence[: verdict.repeat_from]))
    return replace(verdict, sequence=drawn(verdict.sequence), repeat_from=again, places=(*places,))


def _decide(net: PetriNet, reduced: Reduced) -> tuple[Soundness, list[int]]:
    """The verdict but for dead steps of the reduced net, and those."""
    arrays = net_arrays(reduced.net)
    # Breadth first finds short witnesses; depth first finds those behind wide concurrency.
    passes = (1 << 12, False), (1 << 16, True), (MAX_SOUNDNESS_MARKINGS, False)
    for capacity, depth_first in passes:
        table, tree = new_markings(arrays, capacity), np.empty((capacity, 4), np.int64)
        fired = np.zeros(len(arrays.label), np.int64)
        edges = np.empty((_EDGES_PER_MARKING * capacity, 2), np.int32)
        graph = _Graph(tree, fired, edges, *np.zeros((2, capacity), np.int32))
        verdict, marking, ancestor = _explore(arrays, table, graph, depth_first)
        if verdict == _STUCK:
            return _stuck(net, _path(net, reduced, tree, marking)), []
        if verdict == _GROWS:
            start = len(_path(net, reduced, tree, ancestor))
            return _growing(net, _path(net, reduced, tree, marking), start), []
        if verdict == _FINE:
            return Soundness(True), np.flatnonzero(fired == 0).tolist()
    return Soundness(None), []


def _path(net: PetriNet, reduced: Reduced, tree: Ints, marking: int) -> tuple[Transition, ...]:
    steps = []
    while marking:
        steps.append(int(tree[marking, _TRANSITION]))
        marking = tree[marking, _PARENT]
    return tuple(net.transitions[t] for step in reversed(steps) for t in reduced.expand(step))


def _surplus(net: PetriNet, marking: tuple[int, ...], base: tuple[int, ...]) -> tuple[str, ...]:
    return tuple(p for p, more, less in zip(net.places, marking, base, strict=True) if more > less)


def _stuck(net: PetriNet, sequence: tuple[Transition, ...]) -> Soundness:
    marking = reduce(net.fire, sequence, net.initial)
    if any(net.final) and not _surplus(net, net.final, marking):
        return Soundness(False, LEFTOVER_TOKEN, sequence, places=_surplus(net, marking, net.final))
    places = _surplus(net, marking, (0,) * len(marking))
    return Soundness(False, LIVELOCK if net.enabled(marking) else DEADLOCK, sequence, places=places)


def _growing(net: PetriNet, sequence: tuple[Transition, ...], start: int) -> Soundness:
    before = reduce(net.fire, sequence[:start], net.initial)
    after = reduce(net.fire, sequence[start:], before)
    return Soundness(False, UNBOUNDED, sequence, start, _surplus(net, after, before))


@kernel
def _explore(
    net: NetArrays, table: Markings, graph: _Graph, depth_first: bool
) -> tuple[int, int, int]:
    """A verdict, the marking at fault, and for growth the smaller marking before it."""
    tree, fired, edges, queue = graph.tree, graph.fired, graph.edges, graph.queue
    queue[0], tree[0, _LAST_EDGE] = add(net, table, net.initial, 0, len(net.initial)), -1
    head, tail, edge, final = 0, 1, 0, -1
    final_tokens = count_tokens(net.final, 0, len(net.final))
    while head < tail:
        if depth_first:
            marking, tail = queue[tail - 1], tail - 1
        else:
            marking, head = queue[head], head + 1
        tokens = count_tokens(table.marked, table.marked_at[marking], table.marked_at[marking + 1])
        tree[marking, _TOKENS] = tokens
        load(table, marking)
        ancestor = marking
        for _ in range(_ANCESTORS):
            if not ancestor:
                break
            ancestor = tree[ancestor, _PARENT]
            start, stop = table.marked_at[ancestor], table.marked_at[ancestor + 1]
            if tree[ancestor, _TOKENS] < tokens and covers(table, table.marked, start, stop):
                return _GROWS, marking, ancestor
        enabled = list_enabled(net, table, marking)
        if covers(table, net.final, 0, len(net.final)) and (final_tokens or not tokens):
            if tokens > final_tokens:
                return _STUCK, marking, 0
            final = marking
        elif not enabled:
            return _STUCK, marking, 0
        for i in range(enabled):
            transition = table.enabled[i]
            fired[transition], new = 1, table.used[0]
            after = fire(net, table, marking, transition)
            if after == FULL or edge == len(edges):
                return _NO_ROOM, 0, 0
            if after == new:
                tree[new, _PARENT], tree[new, _TRANSITION] = marking, transition
                tree[new, _LAST_EDGE], queue[tail], tail = -1, new, tail + 1
            edges[edge, 0], edges[edge, 1] = marking, tree[after, _LAST_EDGE]
            tree[after, _LAST_EDGE], edge = edge, edge + 1
        unload(table, marking)

    finishes, size = graph.finishes, 0
    if final >= 0:
        finishes[final], queue[0], size = 1, final, 1
    while size:
        size -= 1
        edge = tree[queue[size], _LAST_EDGE]
        while edge >= 0:
            if not finishes[edges[edge, 0]]:
                finishes[edges[edge, 0]], queue[size], size = 1, edges[edge, 0], size + 1
            edge = edges[edge, 1]
    for marking in range(table.used[0]):
        if not finishes[marking]:
            return _STUCK, marking, 0
    return _FINE, 0, 0
