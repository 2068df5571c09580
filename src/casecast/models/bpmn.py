"""BPMN diagrams and their Petri nets."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from casecast.errors import InputError, LimitError
from casecast.models.flowgraph import Flow, FlowGraph, Kind, Node
from casecast.models.joins import Skips, single_end, synchronise
from casecast.models.layout import Layout
from casecast.models.petri import NetBuilder, PetriNet
from casecast.support.display import ShownAsPicture

__all__ = ["Bpmn", "Flow", "FlowGraph", "Kind", "Node"]

# Each inclusive join is traced through the whole diagram.
MAX_JOIN_WORK = 1_000_000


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

    def __post_init__(self) -> None:
        graph = self.graph()
        if not graph.of_kind(Kind.START):
            raise InputError("The diagram has no start event; add one.")
        for node in self.nodes:
            if node.kind is Kind.START and graph.inflows[node.id]:
                raise InputError(f"A flow enters the {node}; lead it to a gateway instead.")
            if node.kind is Kind.END and graph.outflows[node.id]:
                raise InputError(f"A flow leaves the {node}; remove that flow.")

    def __repr__(self) -> str:
        return f"Bpmn({len(self.nodes)} nodes, {len(self.flows)} flows)"

    @classmethod
    def from_graph(cls, graph: FlowGraph) -> "Bpmn":
        return cls(tuple(graph.nodes.values()), tuple(graph.flows.values()))

    def graph(self) -> FlowGraph:
        """A copy that can be edited."""
        return FlowGraph(self.nodes, self.flows)

    def to_net(self) -> PetriNet:
        """A net with the diagram's language.

        A task becomes the transition with its id. A choice of the flow at index i is the
        transition `flow{i}`, where the net needs one. An inclusive join must close separate
        branches, each with one way in and no other way out, or never have to wait. Tokens that
        merge without a join and reach an end on the same flow are left over, as a fault.
        """
        graph, skips = self.graph(), Skips()
        joins = [node for node in graph.of_kind(Kind.OR) if len(graph.inflows[node]) > 1]
        if len(joins) * len(self.flows) > MAX_JOIN_WORK:
            raise LimitError(
                f"The diagram's {len(joins):,} inclusive joins times its {len(self.flows):,} flows"
                f" pass the limit of {MAX_JOIN_WORK:,}; use exclusive and parallel gateways."
            )
        for join in joins:
            if not synchronise(graph, join, skips):
                raise InputError(
                    f"The {graph.nodes[join]} is an unstructured inclusive join, which casecast"
                    " cannot turn into a net; let it close separate branches of one split."
                )
        end = single_end(graph)
        return _Translation(graph, skips, end, one_token=synchronise(graph, end, skips)).net()


class _Step(NamedTuple):
    id: str
    label: str | None
    inputs: list[str]
    outputs: list[str]


class _Translation:
    """Gives each node a place before it, or one per flow if it is a parallel gateway."""

    def __init__(self, graph: FlowGraph, skips: Skips, end: str, *, one_token: bool) -> None:
        self.graph, self.skips, self.fresh = graph, skips, graph.names.fresh
        self.source, self.sink = self.fresh("source"), end
        self.steps: list[_Step] = []
        self.before = {node: self.fresh(f"before_{node}") for node in graph.nodes} | {end: end}
        self.arrival = {
            number: self.fresh(f"{flow.source}_to_{flow.target}")
            if graph.nodes[flow.target].kind is Kind.AND
            else self.before[flow.target]
            for number, flow in graph.flows.items()
        }
        for node in graph.nodes.values():
            if node.kind is not Kind.END:
                self._translate(node)
        if not one_token:
            self._silent("end_together", [end, end], [end])

    def _silent(self, name: str, inputs: list[str], outputs: list[str]) -> None:
        self.steps.append(_Step(self.fresh(name), None, inputs, outputs))

    def _translate(self, node: Node) -> None:
        flows = list(self.graph.outflows[node.id])
        inputs, outputs = [self.before[node.id]], [self.arrival[flow] for flow in flows]
        if node.kind is Kind.START:
            inputs = [self.source]
        elif node.kind is Kind.AND:
            inputs = [self.arrival[flow] for flow in self.graph.inflows[node.id]] or inputs
        label = node.name if node.kind is Kind.TASK else None
        if node.kind is Kind.XOR:
            for flow, output in zip(flows, outputs, strict=True):
                self._silent(f"flow{flow}", inputs, [output])
        elif node.kind is Kind.OR:
            self._choose_some(node.id, flows)
        elif node.loops:
            done = [self.fresh(f"after_{node.id}")]
            self.steps.append(_Step(node.id, label, inputs, done))
            self._silent(f"{node.id}_again", done, inputs)
            self._silent(f"{node.id}_done", done, outputs)
        else:
            self.steps.append(_Step(node.id, label, inputs, outputs))

    def _choose_some(self, split: str, flows: list[int]) -> None:
        """Decide the flows in order, so that the net grows with their number, not its subsets."""
        none: list[str] = [self.before[split]]  # marked while no flow has been taken
        some: list[str] = []
        for flow in flows:
            last = flow == flows[-1]
            next_none = [] if last else [self.fresh(f"{split}_none")]
            next_some = [] if last else [self.fresh(f"{split}_some")]
            skipped = [self.arrival[self.skips[flow]]] if flow in self.skips else []
            self._silent(f"{split}_first", none, [self.arrival[flow], *next_some])
            if some:
                self._silent(f"{split}_take", some, [self.arrival[flow], *next_some])
                self._silent(f"{split}_skip", some, skipped + next_some)
            if not last:
                self._silent(f"{split}_skip", none, skipped + next_none)
            none, some = next_none, next_some

    def net(self) -> PetriNet:
        """The net, without the silent steps that only pass a token on."""
        producers = Counter(place for step in self.steps for place in step.outputs)
        consumers = Counter(place for step in self.steps for place in step.inputs)
        awaited = {place for step in self.steps if len(step.inputs) > 1 for place in step.inputs}
        fused: dict[str, str] = {}

        def find(place: str) -> str:
            while place in fused:
                fused[place] = fused.get(fused[place], fused[place])
                place = fused[place]
            return place

        def fuse(before: str, after: str) -> bool:
            # The source keeps no way in, and a choice never comes to depend on another token.
            no_choice = consumers[before] == 1 and (before != self.source or producers[after] == 1)
            direct = producers[after] == consumers[after] == 1 and after not in awaited
            if before == after or (before, after) == (self.source, self.sink):
                return False
            if not (no_choice or direct):
                return False
            keep, drop = (after, before) if after == self.sink else (before, after)
            fused[drop] = keep
            producers[keep] += producers[drop] - 1
            consumers[keep] += consumers[drop] - 1
            if drop in awaited:
                awaited.add(keep)
            return True

        kept = []
        for step in self.steps:
            passes_on = step.label is None and len(step.inputs) == len(step.outputs) == 1
            if not (passes_on and fuse(find(step.inputs[0]), find(step.outputs[0]))):
                kept.append(step)
        builder = NetBuilder()
        source, sink = find(self.source), find(self.sink)
        used = [source, sink, *(find(p) for step in kept for p in step.inputs + step.outputs)]
        index = {place: builder.place(place) for place in dict.fromkeys(used)}
        for id, label, inputs, outputs in kept:
            takes, gives = ([index[find(place)] for place in side] for side in (inputs, outputs))
            element = None if label is None else self.graph.nodes[id].element or id
            builder.transition(label, takes, gives, id=id, element=element)
        return builder.build([index[source]], [index[sink]])
