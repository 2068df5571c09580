"""Reading BPMN 2.0. Sub-processes, boundary events and conditional flows become plain gateways."""

from dataclasses import dataclass, field, replace

from casecast.errors import UsageError
from casecast.formats import bpmn_elements as elements
from casecast.formats.bpmn_elements import children, definitions, describe, flag, refuse
from casecast.formats.xml import MAX_MODEL_NODES, Element, by_id, fault, tag
from casecast.models.bpmn import Bpmn, FlowGraph, Kind
from casecast.models.joins import open_forks, synchronise
from casecast.support.limits import check_limit

MAX_SUBPROCESS_DEPTH = 30

_NEVER_FIRST = ("boundaryEvent", "endEvent")


def read_bpmn(root: Element, *, pool: str | None = None) -> Bpmn:
    """The file's one process, or the one that `pool` names. It is certain to have a net."""
    if not root.tag.startswith("{" + elements.MODEL):
        raise fault(root, "these are not BPMN 2.0 definitions; export the model as BPMN 2.0.")
    reader = _Reader(root)
    process = reader.choose(pool)
    elements.check_signals(process)
    scope = _Scope(reader, process, depth=0)
    scope.graph.remove(scope.exit)
    scope.graph.drop_trivial_gateways()
    diagram = Bpmn.from_graph(scope.graph)
    diagram.to_net()
    return diagram


class _Reader:
    def __init__(self, root: Element) -> None:
        self.root = root
        self.processes = by_id(children(root, "process"))
        self.nodes = 0

    def name(self, element: Element) -> str | None:
        """Line breaks and padding that only lay a label out are no part of it."""
        name = element.get("name", "")
        literal = self.root.get("exporter") == "casecast"
        return (name if literal else " ".join(name.split())) or None

    def body(self, activity: Element) -> Element | None:
        """What a sub-process or call activity consists of, if the file says."""
        if tag(activity) == "callActivity":
            activity = self.processes.get(elements.reference(activity, "calledElement"), activity)
        return activity if elements.has_activities(activity) else None

    def choose(self, pool: str | None) -> Element:
        names = {id: self.name(process) or id for id, process in self.processes.items()}
        for participant in self.root.iterfind("{*}collaboration/{*}participant"):
            if (id := elements.reference(participant, "processRef")) in names:
                names[id] = self.name(participant) or names[id]
        drawn = [id for id, process in self.processes.items() if elements.flow_nodes(process)]
        busy = [id for id in drawn if elements.has_activities(self.processes[id])] or drawn
        called = {self.body(call) for call in self.root.iter("{*}callActivity")}
        main = [id for id in busy if self.processes[id] not in called] or busy
        if not main:
            raise fault(self.root, "the file holds no process with flow nodes; draw one.")
        listed = ", ".join(f"{names[id]!r} (id {id})" for id in main)
        if pool is not None:
            main = [id for id in drawn if pool in (id, names[id])]
            if len(main) != 1:
                raise UsageError(f"{pool!r} does not name one pool; choose from {listed}.")
        if len(main) > 1:
            raise fault(
                self.processes[main[1]],
                f"several pools or processes make no single net: {listed}; save one on its own,"
                " or choose it with `pool`.",
            )
        return self.processes[main[0]]


@dataclass
class _Piece:
    """The nodes that stand for one element."""

    entry: str
    exit: str
    waits: list[str] = field(default_factory=list)  # where the case can be interrupted
    errors: dict[str, Element] = field(default_factory=dict)  # error ends that nothing caught yet
    concurrent: bool = False


class _Scope:
    """A process or sub-process as a graph. `exit` is reached when all its tokens have ended."""

    def __init__(self, reader: _Reader, container: Element, depth: int) -> None:
        remedy = "check that no process calls itself"
        check_limit(depth, MAX_SUBPROCESS_DEPTH, "the diagram", "nested sub-processes", remedy)
        self.reader, self.container, self.depth = reader, container, depth
        self.elements = by_id(elements.flow_nodes(container))
        reader.nodes += len(self.elements)
        check_limit(reader.nodes, MAX_MODEL_NODES, "the diagram", "nodes", "simplify it")
        self.graph = FlowGraph()
        self.pieces = {id: self._piece(id, element) for id, element in self.elements.items()}
        self.exit = self.graph.add(Kind.OR)
        self._connect_flows()
        self._connect_links()
        self.entry = self._connect_starts()
        for id, element in self.elements.items():
            self._repeat(self.pieces[id], element)
        for boundary in sorted(children(container, "boundaryEvent"), key=elements.precedence):
            self._attach(self.pieces[boundary.get("id")].entry, boundary)
        self.errors = {n: e for piece in self.pieces.values() for n, e in piece.errors.items()}
        self._connect_ends()

    def _piece(self, id: str, element: Element) -> _Piece:
        kind = elements.kind_of(element, nested=self.depth > 0)
        if kind is Kind.TASK and (body := self.reader.body(element)) is not None:
            return self._inline(_Scope(self.reader, body, self.depth + 1))
        node = self.graph.add(kind, self.reader.name(element), id=id)
        self.graph.nodes[node] = replace(self.graph.nodes[node], element=id)
        piece = _Piece(node, node)
        if kind is Kind.TASK or tag(element) == "intermediateCatchEvent":
            piece.waits.append(node)
        if tag(element) == "endEvent" and "error" in definitions(element):
            piece.errors[node] = element
        return piece

    def _inline(self, inner: "_Scope") -> _Piece:
        ids = {
            node.id: self.graph.add(node.kind, node.name, id=node.id, loops=node.loops)
            for node in inner.graph.nodes.values()
        }
        for old, new in ids.items():
            element = inner.graph.nodes[old].element or old
            self.graph.nodes[new] = replace(self.graph.nodes[new], element=element)
        for source, target, name in inner.graph.flows.values():
            self.graph.connect(ids[source], ids[target], name)
        return _Piece(
            ids[inner.entry],
            self.graph.insert_after(ids[inner.exit], Kind.AND),
            [ids[node] for piece in inner.pieces.values() for node in piece.waits],
            {ids[node]: element for node, element in inner.errors.items()},
            any(map(inner.graph.is_fork, ids)),
        )

    def _connect_flows(self) -> None:
        leaving: dict[str, dict[int, Element]] = {id: {} for id in self.elements}
        for element in children(self.container, "sequenceFlow"):
            source, target = element.get("sourceRef", ""), element.get("targetRef", "")
            for end in (source, target):
                if end not in self.pieces:
                    raise fault(
                        element,
                        f"the {describe(element)} has a loose end, or crosses the border of a pool"
                        " or sub-process; reconnect it.",
                    )
            if tag(self.elements[source]) == "endEvent":
                raise fault(
                    element, f"a flow leaves the {describe(self.elements[source])}; remove it."
                )
            ends = self.pieces[source].exit, self.pieces[target].entry
            leaving[source][self.graph.connect(*ends, self.reader.name(element))] = element
        for id, flows in leaving.items():
            if len(flows) > 1 and tag(self.elements[id]) not in elements.PLAIN_SPLITS:
                self._apply_conditions(self.elements[id], self.pieces[id].exit, flows)

    def _apply_conditions(self, element: Element, node: str, flows: dict[int, Element]) -> None:
        """Any of the conditional flows may be taken; the default is taken when none of them is."""
        graph, inclusive = self.graph, tag(element) == "inclusiveGateway"
        default = [f for f, flow in flows.items() if flow.get("id") == element.get("default", "")]
        optional = [
            number
            for number, flow in flows.items()
            if number not in default and (inclusive or children(flow, "conditionExpression"))
        ]
        if not optional or (inclusive and not default):
            return
        choice, some = graph.add(Kind.XOR), graph.add(Kind.OR)
        graph.connect(node, choice)
        graph.connect(choice, some)
        for flow in optional:
            graph.move(flow, source=some)
        if default:
            graph.move(default[0], source=choice)
        elif len(optional) < len(flows):
            graph.connect(choice, graph.add(Kind.EVENT if self.depth else Kind.END))

    def _connect_links(self) -> None:
        links = {id: elements.link_name(element) for id, element in self.elements.items()}
        links = {id: name for id, name in links.items() if name is not None}
        catches = {name: id for id, name in links.items() if "Catch" in tag(self.elements[id])}
        for id, name in links.items():
            throws = tag(self.elements[id]) == "intermediateThrowEvent"
            if name not in catches or not (throws or catches[name] == id):
                raise refuse(self.elements[id], "a link without exactly one catching event")
            if throws:
                self.graph.connect(self.pieces[id].exit, self.pieces[catches[name]].entry)

    def _connect_starts(self) -> str:
        """Start events are alternatives. Without any, all nodes that no flow enters start."""
        graph, starts, loose = self.graph, [], []
        for id, element in self.elements.items():
            if tag(element) == "startEvent":
                starts.append(id)
            elif not (tag(element) in _NEVER_FIRST or graph.inflows[self.pieces[id].entry]):
                loose.append(id)
        if starts and loose:
            element = self.elements[loose[0]]
            raise fault(element, f"no flow enters the {describe(element)}; connect or delete it.")
        if not (starts or loose):
            raise fault(self.container, f"the {describe(self.container)} needs a start event.")
        if starts and not self.depth:
            return self.pieces[starts[0]].entry
        entry = graph.add(Kind.XOR if self.depth else Kind.START)
        split = graph.insert_after(entry, Kind.XOR if starts else Kind.AND)
        for id in starts or loose:
            graph.connect(split, self.pieces[id].entry)
        return entry

    def _repeat(self, piece: _Piece, element: Element) -> None:
        graph = self.graph
        for loop in children(element, *elements.LOOPS) if piece.waits else ():
            at_once = tag(loop).startswith("multiInstance") and not flag(loop, "isSequential")
            if at_once and piece.entry != piece.exit:
                raise refuse(element, "a parallel multi-instance sub-process")
            onward = graph.insert_after(piece.exit, Kind.AND)
            choice = graph.insert_after(piece.exit, Kind.XOR)
            again = graph.insert_before(piece.entry, Kind.XOR)
            graph.connect(choice, again)
            piece.entry, piece.exit = graph.insert_before(again, Kind.XOR), onward
            if flag(loop, "testBefore"):
                graph.connect(piece.entry, graph.insert_before(onward, Kind.XOR))

    def _attach(self, event: str, element: Element) -> None:
        """An activity is logged when it completes, so a boundary event comes before it."""
        graph, host = self.graph, self.pieces.get(elements.reference(element, "attachedToRef"))
        if host is None or not host.waits:
            raise fault(element, f"the {describe(element)} is on no activity; attach it.")
        if not elements.interrupts(element):
            if len(host.waits) > 1 or graph.nodes[host.entry].kind is not Kind.TASK:
                raise refuse(element, "a non-interrupting event on a sub-process or loop")
            after = graph.insert_before(host.entry, Kind.XOR)
            choice = graph.insert_before(after, Kind.XOR) if elements.fires_once(element) else after
            fork = graph.add(Kind.AND)
            for source, target in ((choice, fork), (fork, after), (fork, event)):
                graph.connect(source, target)
            return
        caught = [node for node, end in host.errors.items() if elements.catches(element, end)]
        for node in caught:
            del host.errors[node]
            graph.connect(node, event)
        if caught:
            return
        if host.concurrent:
            raise refuse(element, "an interruption of a sub-process with concurrent branches")
        for node in host.waits:
            graph.connect(graph.insert_before(node, Kind.XOR), event)

    def _connect_ends(self) -> None:
        graph = self.graph
        aborts = self.errors | {
            self.pieces[id].exit: element
            for id, element in self.elements.items()
            if "terminate" in definitions(element)
        }
        for node in list(graph.nodes):
            if not graph.outflows[node] and node != self.exit:
                graph.connect(node, self.exit)
        if aborts:
            # Ending all other tokens is exact only where there are none.
            joins = [self.exit, *aborts]
            crowded = graph.reach(fork for join in joins for fork in open_forks(graph, join))
            for node, element in aborts.items():
                if node in crowded:
                    raise refuse(element, "a terminate or error end beside concurrent branches")
        if self.depth:
            for node in self.errors:
                graph.disconnect(*graph.outflows[node])
            for node, element in self.elements.items():
                if tag(element) == "endEvent" and node not in self.errors:
                    graph.absorb(node, into=self.exit)
            copy = FlowGraph(graph.nodes.values(), graph.flows.values())
            if not synchronise(copy, self.exit, {}):
                raise refuse(self.container, "a sub-process whose entangled branches end apart")
