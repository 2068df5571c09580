"""The diagram under construction: numbered nodes, since the searches keep sets of them in bits."""

from collections.abc import Callable

from casecast.errors import LimitError
from casecast.models.bpmn import Bpmn, Flow, Kind, Node

MAX_FLOWS = 50_000


def postorder(root: int, neighbours: Callable[[int], list[int]], avoid: set[int]) -> list[int]:
    """The nodes in the order in which a depth-first search finishes them."""
    finished, seen, path = [], {root, *avoid}, [(root, iter(neighbours(root)))]
    while path:
        for node in path[-1][1]:
            if node not in seen:
                seen.add(node)
                path.append((node, iter(neighbours(node))))
                break
        else:
            finished.append(path.pop()[0])
    return finished


class Diagram:
    """Starts with the nodes of `eventlog.dfg` and no flows."""

    def __init__(self, activities: int) -> None:
        self.start, self.end = activities, activities + 1
        self.kinds = [Kind.TASK] * activities + [Kind.START, Kind.END]
        self.successors: list[list[int]] = [[] for _ in self.kinds]
        self.predecessors: list[list[int]] = [[] for _ in self.kinds]
        self.backward: set[tuple[int, int]] = set()  # the flows that close loops
        self._flows = 0

    def add(self, kind: Kind) -> int:
        self.kinds.append(kind)
        self.successors.append([])
        self.predecessors.append([])
        return len(self.kinds) - 1

    def connect(self, source: int, target: int) -> None:
        self._flows += 1
        if self._flows > MAX_FLOWS:
            raise LimitError(
                f"Split Miner's diagram would have over {MAX_FLOWS:,} flows; "
                "raise `eta`, lower `epsilon` or choose another miner."
            )
        self.successors[source].append(target)
        self.predecessors[target].append(source)

    def insert(self, kind: Kind, sources: list[int], target: int) -> int:
        """Lead the flows from `sources` to `target` through a new gateway."""
        gateway = self.add(kind)
        for source in sources:
            self._redirect(source, target, gateway)
            if (source, target) in self.backward:
                self.backward ^= {(source, target), (gateway, target)}
        self.connect(gateway, target)
        return gateway

    def _redirect(self, source: int, old: int, new: int) -> None:
        self.successors[source][self.successors[source].index(old)] = new
        self.predecessors[old].remove(source)
        self.predecessors[new].append(source)

    def forward_inputs(self, node: int) -> list[int]:
        return [other for other in self.predecessors[node] if (other, node) not in self.backward]

    def order(self) -> list[int]:
        """Find the backward flows, depth first, and give a topological order of the rest."""
        order = postorder(self.start, self.successors.__getitem__, set())[::-1]
        rank = {node: position for position, node in enumerate(order)}
        self.backward = {
            (node, target)
            for node in order
            for target in self.successors[node]
            if rank[target] <= rank[node]
        }
        return order

    def dominators(self, order: list[int]) -> dict[int, int]:
        """Per node, the set of positions in `order` that all forward paths to it pass."""
        found: dict[int, int] = {}
        for position, node in enumerate(order):
            common = -1 if position else 0
            for source in self.forward_inputs(node):
                common &= found[source]
            found[node] = common | 1 << position
        return found

    def tidy(self) -> None:
        """Bridge gateways that route nothing, and merge a join into the next one of its kind."""
        for node in range(self.end + 1, len(self.kinds)):
            if len(self.successors[node]) == len(self.predecessors[node]) == 1:
                self._bridge(node)
        for node in range(self.end + 1, len(self.kinds)):
            if len(self.predecessors[node]) > 1:
                (target,) = self.successors[node]
                if self.kinds[target] is self.kinds[node] and len(self.predecessors[target]) > 1:
                    self._bridge(node)

    def _bridge(self, node: int) -> None:
        target = self.successors[node].pop()
        self.predecessors[target].remove(node)
        for source in self.predecessors[node].copy():
            self._redirect(source, node, target)

    def to_bpmn(self, names: tuple[str, ...], looping: list[bool]) -> Bpmn:
        ids = [f"{kind.name.lower()}{node}" for node, kind in enumerate(self.kinds)]
        nodes = [
            Node(ids[node], kind, names[node], looping[node])
            if kind is Kind.TASK
            else Node(ids[node], kind)
            for node, kind in enumerate(self.kinds)
            if self.successors[node] or self.predecessors[node]
        ]
        flows = [
            Flow(ids[source], ids[target])
            for source, targets in enumerate(self.successors)
            for target in targets
        ]
        return Bpmn(tuple(nodes), tuple(flows))
