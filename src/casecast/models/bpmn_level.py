"""One process or sub-process, with plain gateways for its inclusive joins where possible."""

from collections.abc import Callable

from casecast.errors import LimitError
from casecast.models.flowgraph import FlowGraph, Kind, Node
from casecast.models.joins import Skips, open_forks, single_end, synchronise
from casecast.models.safeness import can_double

# Each inclusive join is traced through the whole diagram.
MAX_JOIN_WORK = 1_000_000


class Level:
    """`graph` has one `end`. Its `hidden` flows lead to boundary events, for analysis only."""

    def __init__(self, graph: FlowGraph, *, spawns: bool, keeps: Callable[[Node], bool]) -> None:
        """`spawns`: it has a non-interrupting event sub-process. `keeps`: an end event to keep."""
        self.graph, self.skips = graph, Skips()
        self.hidden: set[int] = set()
        self._repeating: set[int] = set()
        self._beside: list[str] = []  # non-interrupting events
        self.boundaries: dict[str, list[Node]] = {}
        self.end = single_end(graph, {node.id for node in graph.nodes.values() if keeps(node)})
        for node in list(graph.nodes.values()):
            if node.trigger.host:
                self.boundaries.setdefault(node.trigger.host, []).append(node)
        for host, events in self.boundaries.items():
            self._attach(host, events)
        self.joins = [node for node in graph.of_kind(Kind.OR) if len(graph.inflows[node]) > 1]
        if len(self.joins) * len(graph.flows) > MAX_JOIN_WORK:
            raise LimitError(
                f"The diagram's {len(self.joins):,} inclusive joins times its {len(graph.flows):,}"
                f" flows pass the limit of {MAX_JOIN_WORK:,}; use exclusive and parallel gateways."
            )
        self.safe = not can_double(graph, self._repeating)
        self.waiting_joins = self._localise_joins()
        orderly = self.safe and not (spawns or self._beside)
        # The nodes that may have other tokens beside theirs.
        self.accompanied = graph.reach(open_forks(graph, self.end)) if orderly else set(graph.nodes)
        self.ends_once = orderly and synchronise(graph, self.end, self.skips)

    def _attach(self, host: str, events: list[Node]) -> None:
        gates: dict[bool, str] = {}
        self.graph.insert_before(host, Kind.XOR)  # its flows merge, whatever gate follows
        for event in sorted(events, key=lambda event: event.trigger.interrupts):
            trigger = event.trigger
            if trigger.interrupts not in gates:
                kind = Kind.XOR if trigger.interrupts else Kind.AND
                gates[trigger.interrupts] = self.graph.insert_before(host, kind)
            flow = self.graph.connect(gates[trigger.interrupts], event.id)
            self.hidden.add(flow)
            if not trigger.interrupts:
                self._beside.append(event.id)
                self._repeating.update([flow] * (trigger.times != 1))

    def is_crowded(self, node: str) -> bool:
        """Whether a token can reach the node while it is busy with another."""
        return not self.safe and can_double(self.graph, self._repeating, node)

    def _localise_joins(self) -> set[str]:
        """The inclusive joins that are left to wait for tokens elsewhere."""
        graph, joins = self.graph, self.joins
        waiting = graph.reach(self._beside).intersection(joins) | {*filter(self.is_crowded, joins)}
        return {j for j in joins if j in waiting or not synchronise(graph, j, self.skips)}
