"""Reading BPMN 2.0. Calls, links, conditional flows and implicit starts are spelt out."""

from collections import defaultdict
from dataclasses import dataclass

from lxml import etree

from casecast.errors import CasecastError, UsageError
from casecast.formats import bpmn_elements as elements
from casecast.formats.bpmn_elements import children, definitions, describe, flag, reference, refuse
from casecast.formats.diagram_interchange import read_layout
from casecast.formats.xml import MAX_MODEL_NODES, Element, by_id, fault, tag
from casecast.models.bpmn import Bpmn, FlowGraph, Kind, Pool, Pools
from casecast.models.flowgraph import CONTAINERS, EVENTS, Runs, Trigger, one_line
from casecast.support.limits import check_limit

MAX_SUBPROCESS_DEPTH = 30


def read_bpmn(root: Element, *, pool: str | None = None) -> Bpmn | Pools:
    """The file's one process, or the one that `pool` names, which has a net; else all of them."""
    if not root.tag.startswith("{" + elements.MODEL):
        raise fault(root, "these are not BPMN 2.0 definitions; export the model as BPMN 2.0.")
    file = _File(root)
    drawn = [id for id, process in file.processes.items() if elements.flow_nodes(process)]
    busy = [id for id in drawn if elements.has_activities(file.processes[id])] or drawn
    called = {file.body(call) for call in root.iter("{*}callActivity")}
    main = [id for id in busy if file.processes[id] not in called] or busy
    if not main:
        raise fault(root, "the file holds no process with flow nodes; draw one.")
    if pool is not None:
        listed = ", ".join(f"{file.pools[id]!r} (id {id})" for id in main)
        main = [id for id in drawn if pool in (id, file.pools[id])]
        if len(main) != 1:
            raise UsageError(f"{pool!r} does not name one pool; choose from {listed}.")
    return file.diagram(main[0]) if len(main) == 1 else Pools(tuple(map(file.pool, main)))


def _process_of(element: Element) -> Element:
    return next(element.iterancestors("{*}process"), element)


class _File:
    def __init__(self, root: Element) -> None:
        self.root, self.source = root, etree.tostring(root, xml_declaration=True, encoding="UTF-8")
        self.processes = by_id(children(root, "process"))
        self.pools = {id: self.name(process) or id for id, process in self.processes.items()}
        for participant in root.iterfind("{*}collaboration/{*}participant"):
            if (id := reference(participant, "processRef")) in self.pools:
                self.pools[id] = self.name(participant) or self.pools[id]
        self.nodes, self.layout = 0, read_layout(root)
        # Some tools list these in another container than the nodes that they belong to.
        self.flows: dict[tuple[Element, str | None], list[Element]] = defaultdict(list)
        self.boundaries: dict[tuple[Element, str], list[Element]] = defaultdict(list)
        self.associated: dict[str, list[str]] = defaultdict(list)
        for flow in root.iter(f"{{{elements.MODEL}}}sequenceFlow"):
            self.flows[_process_of(flow), flow.get("sourceRef")].append(flow)
        for event in root.iter(f"{{{elements.MODEL}}}boundaryEvent"):
            self.boundaries[_process_of(event), reference(event, "attachedToRef")].append(event)
        for association in root.iter(f"{{{elements.MODEL}}}association"):
            ends = reference(association, "sourceRef"), reference(association, "targetRef")
            self.associated[ends[0]].append(ends[1])
            self.associated[ends[1]].append(ends[0])

    def name(self, element: Element) -> str | None:
        """A call without a name has that of what it calls."""
        name = element.get("name", "")
        if not name and tag(element) == "callActivity":
            name = str(self.root.xpath("string(*[@id = $id]/@name)", id=elements.called(element)))
        literal = self.root.get("exporter") == "casecast"
        return (name if literal else one_line(name)) or None

    def body(self, activity: Element) -> Element | None:
        """What a sub-process or call activity consists of, if the file says."""
        if tag(activity) == "callActivity":
            activity = self.processes.get(elements.called(activity), activity)
        return activity if elements.has_activities(activity) else None

    def diagram(self, process: str) -> Bpmn:
        graph, notes = FlowGraph(), list[str]()
        _Scope(self, graph, notes, self.processes[process], None, 0).read()
        graph.drop_trivial_gateways()
        parts = tuple(graph.nodes.values()), tuple(graph.flows.values())
        diagram = Bpmn(*parts, self.layout, notes=(*dict.fromkeys(notes),), source=self.source)
        diagram.to_net()
        return diagram

    def pool(self, id: str) -> Pool:
        """A fault in a pool matters only if the log turns out to be of that pool."""
        try:
            found = self.diagram(id)
        except CasecastError as error:
            names = (self.name(element) for element in self.processes[id].iter("{*}*"))
            return Pool(id, self.pools[id], frozenset(filter(None, names)), frozenset(), error)
        tasks, others = found.names(Kind.TASK), found.names(Kind.SUBPROCESS, *EVENTS)
        return Pool(id, self.pools[id], frozenset(tasks), frozenset(others), found)


@dataclass
class _Scope:
    """Reads a process, or the content of the sub-process `parent`, into the graph."""

    file: _File
    graph: FlowGraph
    notes: list[str]
    container: Element
    parent: str | None
    depth: int

    def read(self) -> None:
        remedy = "check that no process calls itself"
        check_limit(self.depth, MAX_SUBPROCESS_DEPTH, "the diagram", "nested sub-processes", remedy)
        self.process = _process_of(self.container)
        self.elements = self._flow_nodes()
        self.file.nodes += len(self.elements)
        check_limit(self.file.nodes, MAX_MODEL_NODES, "the diagram", "nodes", "simplify it")
        self.ids = {id: self._add_element(element) for id, element in self.elements.items()}
        self._connect_flows()
        self._connect_links()
        for id, element in self.elements.items():
            if tag(element) == "boundaryEvent":
                self._attach(id, element)
            elif self.graph.nodes[self.ids[id]].kind is Kind.TASK:
                self._read_activity(self.ids[id], element)
        self._connect_starts()

    def _flow_nodes(self) -> dict[str, Element]:
        own = elements.flow_nodes(self.container)
        found = by_id(element for element in own if tag(element) != "boundaryEvent")
        for event in children(self.container, "boundaryEvent"):
            host = reference(event, "attachedToRef")
            if host not in found and not self._is_elsewhere(host):
                raise fault(event, f"the {describe(event)} is on no activity; attach it.")
        events = (event for id in found for event in self.file.boundaries[self.process, id])
        return by_id([*found.values(), *events])

    def _is_elsewhere(self, id: str) -> bool:
        return bool(self.process.xpath(".//*[@id = $id]", id=id))

    def _add(self, kind: Kind, owner: Element) -> str:
        """A node that the file only implies."""
        return self.graph.add(kind, parent=self.parent, element=owner.get("id"))

    def _add_element(self, element: Element) -> str:
        id, kind = element.get("id"), elements.kind_of(element)
        # A link only continues a flow, so no log records it.
        name = None if "link" in definitions(element) else self.file.name(element)
        node = self.graph.add(kind, name, id=id, parent=self.parent, element=id)
        if kind in EVENTS:
            self.graph.edit(node, trigger=elements.trigger_of(element))
        return node

    def _connect_flows(self) -> None:
        graph = self.graph
        listed = children(self.container, "sequenceFlow")
        strays = (flow for id in self.elements for flow in self.file.flows[self.process, id])
        leaving: dict[str, dict[int, Element]] = defaultdict(dict)
        for flow in dict.fromkeys([*listed, *strays]):
            source, target = elements.flow_end(flow, "source"), elements.flow_end(flow, "target")
            if source not in self.ids and self._is_elsewhere(source):
                continue  # it is read with its source, if that is a flow node
            if source not in self.ids or target not in self.ids:
                raise fault(
                    flow,
                    f"the {describe(flow)} has a loose end, or crosses the border of a pool"
                    " or sub-process; reconnect it.",
                )
            if tag(end := self.elements[source]) == "endEvent":
                raise fault(flow, f"a flow leaves the {describe(end)}; remove it.")
            if tag(end := self.elements[target]) == "boundaryEvent":
                raise fault(flow, f"a flow enters the {describe(end)}; remove it.")
            number = graph.connect(self.ids[source], self.ids[target], self.file.name(flow))
            leaving[source][number] = flow
        for id, element in self.elements.items():
            if tag(element) == "complexGateway" and len(graph.inflows[self.ids[id]]) > 1:
                raise refuse(element, "the rule of a joining <complexGateway>")
            if len(leaving[id]) > 1 and tag(element) not in elements.PLAIN_SPLITS:
                self._apply_conditions(element, self.ids[id], leaving[id])

    def _apply_conditions(self, element: Element, node: str, flows: dict[int, Element]) -> None:
        """Any of the conditional flows may be taken; the default is taken when none of them is."""
        graph, inclusive = self.graph, self.graph.nodes[node].kind is Kind.OR
        default = [f for f, flow in flows.items() if flow.get("id") == element.get("default", "")]
        optional = [
            number
            for number, flow in flows.items()
            if number not in default and (inclusive or children(flow, "conditionExpression"))
        ]
        if not optional or (inclusive and not default):
            return
        choice, some = self._add(Kind.XOR, element), self._add(Kind.OR, element)
        graph.connect(node, choice)
        graph.connect(choice, some)
        for flow in optional:
            graph.move(flow, source=some)
        if default:
            graph.move(default[0], source=choice)
        elif len(optional) < len(flows):
            graph.connect(choice, self._add(Kind.END, element))

    def _connect_links(self) -> None:
        """Tools disagree on the tags of a link's ends, so their flows tell them apart."""
        graph = self.graph
        links = {e: self.ids[id] for id, e in self.elements.items() if "link" in definitions(e)}
        catches = [link for link, node in links.items() if graph.outflows[node]]
        for link, node in links.items():
            graph.edit(node, kind=Kind.EVENT, trigger=Trigger(throws=True))  # nothing is awaited
            if graph.inflows[node] and link not in catches and "Catch" not in tag(link):
                graph.connect(node, links[elements.link_target(link, catches)])

    def _attach(self, id: str, element: Element) -> None:
        graph, node, host = self.graph, self.ids[id], reference(element, "attachedToRef")
        if elements.kind_of(self.elements[host]) is not Kind.TASK:
            raise fault(element, f"the {describe(element)} is on no activity; attach it.")
        trigger = graph.nodes[node].trigger
        if trigger.type != "compensate" or graph.outflows[node]:
            graph.edit(node, trigger=trigger._replace(host=self.ids[host]))
            return
        graph.remove(self.ids.pop(id))
        for other in filter(None, map(self.ids.get, self.file.associated.get(id, ()))):
            if not graph.inflows[other] and graph.nodes[other].kind not in EVENTS:
                graph.edit(other, compensates=self.ids[host])

    def _read_activity(self, node: str, element: Element) -> None:
        graph, body = self.graph, self.file.body(element)
        self._check_quantities(node, element)
        runs = elements.runs_of(element)
        connected = graph.inflows[node] or graph.outflows[node]
        if elements.is_event_subprocess(element) and not connected:
            graph.edit(node, kind=Kind.EVENT_SUBPROCESS)
            body, runs = element, None
        elif body is not None:
            graph.edit(node, kind=Kind.SUBPROCESS)
            if tag(element) == "adHocSubProcess":
                in_steps = bool(children(element, "sequenceFlow"))
                runs = Runs(0, None, in_steps and element.get("ordering") != "Sequential")
        if runs is not None:
            graph.edit(node, loops=True, runs=runs)
        if body is not None:
            _Scope(self.file, graph, self.notes, body, node, self.depth + 1).read()

    def _check_quantities(self, node: str, element: Element) -> None:
        takes, gives = elements.quantities(element)
        if takes == gives == "1":
            return
        if takes != gives or len(self.graph.inflows[node]) > 1:
            raise refuse(element, "a startQuantity or completionQuantity above 1")
        self.notes.append(
            f"The {describe(element)} takes and gives {takes} tokens on one flow; that is read as"
            " a batch of cases, with one run in each."
        )

    def _connect_starts(self) -> None:
        """Start events are alternatives. Activities that no flow enters start with each of them."""
        graph, starts, loose = self.graph, [], []
        for id, node in list(self.ids.items()):
            element, found = self.elements[id], graph.nodes[node]
            if found.kind is Kind.START:
                starts.append(node)
            elif graph.inflows[node] or found.trigger.host or found.compensates:
                continue
            elif flag(element, "instantiate") or tag(self.container) == "adHocSubProcess":
                starts.append(self._add(Kind.START, element))
                graph.connect(starts[-1], node)
            elif flag(element, "isForCompensation") or "link" in definitions(element):
                continue
            elif found.kind not in (Kind.END, Kind.EVENT_SUBPROCESS):
                loose.append(node)
        if starts:
            loose = [node for node in loose if graph.nodes[node].kind in (Kind.TASK, *CONTAINERS)]
            self.notes += [
                f"No flow enters the {graph.nodes[node]}, so by the standard it starts at once."
                for node in loose
            ]
        triggered = self.parent and graph.nodes[self.parent].kind is Kind.EVENT_SUBPROCESS
        if not (starts or loose or triggered):
            raise fault(self.container, f"the {describe(self.container)} needs a start event.")
        starts = starts or [self._add(Kind.START, self.container)]
        for start in starts:
            for node in loose:
                graph.connect(start, node)
        if triggered:
            self._start_handler(starts)
        elif self.parent and tag(self.container) == "process":
            self._start_called(starts)

    def _start_handler(self, starts: list[str]) -> None:
        graph, handler = self.graph, self.graph.nodes[self.parent or ""]
        if len(starts) > 1:
            raise refuse(self.container, "an event sub-process with several start events")
        if graph.nodes[starts[0]].trigger.type == "compensate":
            graph.edit(handler.id, compensates=handler.parent or handler.id)
        if not graph.outflows[starts[0]] and not elements.has_activities(self.container):
            task = graph.add(Kind.TASK, handler.name, parent=handler.id, element=handler.element)
            graph.connect(starts[0], task)  # it is collapsed, so it stands for one step

    def _start_called(self, starts: list[str]) -> None:
        """A call starts a process at its plain start event, and never reaches the others."""
        graph = self.graph
        by_node = {node: self.elements[id] for id, node in self.ids.items()}
        plain = [node for node in starts if node not in by_node or not definitions(by_node[node])]
        if len(plain) in (0, len(starts)):
            return
        kept = graph.reach(plain)
        while events := [
            n for n in by_node if n not in kept and graph.nodes[n].trigger.host in kept
        ]:
            kept |= graph.reach(events)
        dropped = graph.reach(starts) - kept
        for node in list(graph.nodes.values()):
            if node.id in dropped or {node.parent, node.trigger.host, node.compensates} & dropped:
                dropped |= graph.reach([node.id], stop=kept | dropped - {node.id})
        for id in dropped:
            graph.remove(id)
