"""BPMN diagrams."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from casecast.errors import CasecastError, InputError
from casecast.models.bpmn_net import Audit, Translation
from casecast.models.flowgraph import CONTAINERS, EVENTS, Flow, FlowGraph, Kind, Node, Runs
from casecast.models.layout import Layout
from casecast.models.petri import PetriNet
from casecast.support.display import ShownAsPicture

__all__ = ["Bpmn", "Flow", "FlowGraph", "Kind", "Node", "Pool", "Pools"]


@dataclass(frozen=True, repr=False)
class Bpmn(ShownAsPicture):
    """One process, with BPMN's token rules.

    Start events are alternatives. Flows into anything but a gateway merge without waiting, and
    flows out of it all get a token. A case is finished when all its tokens have ended.

    >>> nodes = Node("s", Kind.START), Node("a", Kind.TASK, "pay"), Node("e", Kind.END)
    >>> Bpmn(nodes, (Flow("s", "a"), Flow("a", "e"))).to_net()
    PetriNet(2 places, 1 transitions)
    """

    nodes: tuple[Node, ...]
    flows: tuple[Flow, ...]
    layout: Layout | None = field(default=None, compare=False)  # as its file draws it
    recorded: frozenset[str] = frozenset()  # the names of the events that are visible steps
    silent: frozenset[str] = frozenset()  # the names of the activities and events that are not
    notes: tuple[str, ...] = field(default=(), compare=False)  # on how it was read
    source: bytes | None = field(default=None, compare=False)  # the file that it is from

    def __post_init__(self) -> None:
        graph = self.graph()
        started = {node.parent for node in self.nodes if node.kind is Kind.START}
        if None not in started:
            raise InputError("The diagram has no start event; add one.")
        for node in self.nodes:
            if node.kind is Kind.START and graph.inflows[node.id]:
                raise InputError(f"A flow enters the {node}; lead it to a gateway instead.")
            if node.kind is Kind.END and graph.outflows[node.id]:
                raise InputError(f"A flow leaves the {node}; remove that flow.")
            if node.kind in CONTAINERS and node.id not in started:
                raise InputError(f"The {node} has no start event; add one.")

    def __repr__(self) -> str:
        return f"Bpmn({len(self.nodes)} nodes, {len(self.flows)} flows)"

    @classmethod
    def from_graph(cls, graph: FlowGraph) -> "Bpmn":
        return cls(tuple(graph.nodes.values()), tuple(graph.flows.values()))

    def graph(self) -> FlowGraph:
        """A copy that can be edited."""
        return FlowGraph(self.nodes, self.flows)

    def names(self, *kinds: Kind) -> set[str]:
        return {node.name for node in self.nodes if node.kind in kinds and node.name is not None}

    @property
    def is_plain(self) -> bool:
        """Whether its nodes' kinds and names and its flows say all there is to it."""
        return not (self.recorded or self.silent) and all(
            node.kind not in CONTAINERS
            and node.runs == Runs()
            and not (node.trigger.type or node.trigger.host or node.compensates)
            for node in self.nodes
        )

    def to_net(self) -> PetriNet:
        """A net with the diagram's language.

        A task becomes the transition with its id, and more if it has to be copied. A choice of the
        flow at index i is the transition `flow{i}`, where the net needs one.
        """
        return self._net

    @cached_property
    def _net(self) -> PetriNet:
        return Translation(self.graph(), self._label).to_net()

    def audit(self) -> Audit:
        return Translation(self.graph(), self._label, audit=True, plain=self.is_plain).to_audit()

    def _label(self, node: Node) -> str | None:
        visible = node.kind is Kind.TASK or (node.kind in EVENTS and node.name in self.recorded)
        return node.name if visible and node.id not in self._hidden else None

    @cached_property
    def _hidden(self) -> set[str]:
        """The nodes that `silent` names, and all that is inside them."""
        named = {node.id for node in self.nodes if node.name in self.silent}
        return named | self.inside(named)

    def inside(self, containers: set[str]) -> set[str]:
        """The nodes in these sub-processes, at any depth."""
        found = {node.id for node in self.nodes if node.parent in containers}
        return found and found | self.inside(found)


class Pool(NamedTuple):
    id: str
    name: str
    tasks: frozenset[str]  # their names
    others: frozenset[str]  # the names of its events and sub-processes
    diagram: Bpmn | CasecastError  # or why there is none


@dataclass(frozen=True)
class Pools:
    """The processes of a BPMN file that has several. A log decides which of them is meant."""

    pools: tuple[Pool, ...]
    silent: frozenset[str] = frozenset()

    def __str__(self) -> str:
        return ", ".join(f"{pool.name!r} (id {pool.id})" for pool in self.pools)

    def __repr__(self) -> str:
        return f"Pools({self})"

    def to_net(self) -> PetriNet:
        raise InputError(
            f"The file's several pools or processes make no single net: {self}; choose one with"
            " `pool`."
        )
