"""The nodes and flows of a BPMN diagram, as a graph that can be edited."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from enum import Enum
from itertools import count
from typing import Any, NamedTuple

from casecast.errors import InputError


class Kind(Enum):
    START = "start event"
    END = "end event"
    EVENT = "intermediate event"
    TASK = "task"
    SUBPROCESS = "sub-process"
    EVENT_SUBPROCESS = "event sub-process"
    XOR = "exclusive gateway"
    AND = "parallel gateway"
    OR = "inclusive gateway"


class Trigger(NamedTuple):
    """What an event throws or catches."""

    type: str = ""  # error, escalation, cancel, terminate, compensate, signal; else from outside
    code: str = ""  # which error, escalation or signal, or the activity to compensate; else any
    throws: bool = False
    host: str | None = None  # the activity of a boundary event
    interrupts: bool = True
    times: int | None = None  # the most times that a non-interrupting event happens


class Runs(NamedTuple):
    """How often an activity that loops is run."""

    least: int = 1
    most: int | None = None
    parallel: bool = False
    stops_early: bool = False  # one finished run can end the others


@dataclass(frozen=True, slots=True)
class Node:
    id: str
    kind: Kind
    name: str | None = None  # a task's name is its activity; a task without one is silent
    loops: bool = False
    element: str | None = None  # the id in the file of what it is or belongs to, if not `id`
    parent: str | None = None  # the sub-process that it is in
    runs: Runs = Runs()  # noqa: RUF009 - a tuple
    trigger: Trigger = Trigger()  # noqa: RUF009
    compensates: str | None = None  # the activity that this handler undoes

    def __str__(self) -> str:
        kind = "boundary event" if self.trigger.host else self.kind.value
        return f"{kind} {self.name or self.element or self.id!r}"


def one_line(name: str) -> str:
    """Line breaks and padding that only lay a label out are no part of it."""
    return " ".join(name.split())


class Flow(NamedTuple):
    source: str
    target: str
    name: str | None = None


class UniqueIds:
    """Hands out ids that differ from each other and from those in `taken`."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)
        self._numbers = count(1)

    def fresh(self, wish: str) -> str:
        name = wish
        while name in self._taken:
            name = f"{wish}_{next(self._numbers)}"
        self._taken.add(name)
        return name


class FlowGraph:
    """Flows are numbered, and keep their number when one of their ends is moved."""

    def __init__(self, nodes: Iterable[Node] = (), flows: Iterable[Flow] = ()) -> None:
        self.nodes: dict[str, Node] = {}
        for node in nodes:
            if self.nodes.setdefault(node.id, node) is not node:
                raise InputError(f"The diagram uses the id {node.id!r} twice; rename one.")
        self.ids = UniqueIds(self.nodes)
        self.flows: dict[int, Flow] = {}
        # Dictionaries serve as ordered sets.
        self.inflows: dict[str, dict[int, None]] = {node: {} for node in self.nodes}
        self.outflows: dict[str, dict[int, None]] = {node: {} for node in self.nodes}
        self._numbers = count()
        for flow in flows:
            self.connect(*flow)

    def part(self, nodes: Iterable[str]) -> "FlowGraph":
        """A copy of these nodes and their flows. Numbers stay, and new ids are new to both."""
        part = FlowGraph(self.nodes[node] for node in nodes)
        part.ids, part._numbers = self.ids, self._numbers
        for flow in sorted(flow for node in part.nodes for flow in self.outflows[node]):
            part._put(flow, self.flows[flow])
        return part

    def add(
        self, kind: Kind, name: str | None = None, *, id: str | None = None, **rest: Any
    ) -> str:
        """Add a node and give its id, which is `id` unless that is taken."""
        id = self.ids.fresh(id or f"{kind.name.lower()}{len(self.nodes)}")
        self.nodes[id] = Node(id, kind, name, **rest)
        self.inflows[id], self.outflows[id] = {}, {}
        return id

    def edit(self, node: str, **fields: Any) -> None:
        self.nodes[node] = replace(self.nodes[node], **fields)

    def _put(self, number: int, flow: Flow) -> None:
        self.flows[number] = flow
        self.outflows[flow.source][number] = self.inflows[flow.target][number] = None

    def connect(self, source: str, target: str, name: str | None = None) -> int:
        for end in (source, target):
            if end not in self.nodes:
                raise InputError(f"A flow names the node {end!r}, which is not in the diagram.")
        flow = next(self._numbers)
        self._put(flow, Flow(source, target, name))
        return flow

    def move(self, flow: int, *, source: str | None = None, target: str | None = None) -> None:
        old = self.disconnect(flow)
        self._put(flow, Flow(source or old.source, target or old.target, old.name))

    def disconnect(self, flow: int) -> Flow:
        old = self.flows.pop(flow)
        del self.outflows[old.source][flow], self.inflows[old.target][flow]
        return old

    def remove(self, node: str) -> None:
        for flow in self.inflows[node] | self.outflows[node]:
            self.disconnect(flow)
        del self.nodes[node], self.inflows[node], self.outflows[node]

    def absorb(self, node: str, *, into: str) -> None:
        """Remove the node, and lead the flows that entered it into another."""
        for flow in list(self.inflows[node]):
            self.move(flow, target=into)
        self.remove(node)

    def insert_before(self, node: str, kind: Kind) -> str:
        """A new gateway that takes over the node's incoming flows and leads to it."""
        gateway = self.add(kind)
        for flow in list(self.inflows[node]):
            self.move(flow, target=gateway)
        self.connect(gateway, node)
        return gateway

    def insert_after(self, node: str, kind: Kind) -> str:
        """A new gateway that follows the node and takes over its outgoing flows."""
        gateway = self.add(kind)
        for flow in list(self.outflows[node]):
            self.move(flow, source=gateway)
        self.connect(node, gateway)
        return gateway

    def drop_trivial_gateways(self) -> None:
        """Bridge every gateway that has one flow in and one flow out."""
        for node in list(self.nodes.values()):
            before, after = self.inflows[node.id], self.outflows[node.id]
            if node.kind in GATEWAYS and len(before) == len(after) == 1 and before != after:
                self.absorb(node.id, into=self.successors(node.id)[0])

    def successors(self, node: str) -> list[str]:
        return [self.flows[flow].target for flow in self.outflows[node]]

    def of_kind(self, kind: Kind) -> list[str]:
        return [node.id for node in self.nodes.values() if node.kind is kind]

    def is_fork(self, node: str) -> bool:
        """Whether the node can send tokens down several flows at once."""
        return self.nodes[node].kind is not Kind.XOR and len(self.outflows[node]) > 1

    def reach(self, starts: Iterable[str], *, stop: Container[str] = ()) -> set[str]:
        """The nodes on paths from `starts` that enter no node of `stop`."""
        seen: set[str] = set()
        pending = list(starts)
        while pending:
            node = pending.pop()
            if node not in seen and node not in stop:
                seen.add(node)
                pending += self.successors(node)
        return seen


GATEWAYS = (Kind.XOR, Kind.AND, Kind.OR)
CONTAINERS = (Kind.SUBPROCESS, Kind.EVENT_SUBPROCESS)
EVENTS = (Kind.START, Kind.EVENT, Kind.END)
