"""Writing BPMN 2.0 with a diagram layout."""

from contextlib import suppress

from lxml import etree

from casecast.errors import InputError
from casecast.formats.bpmn_elements import MODEL
from casecast.formats.bpmn_layout import lay_out
from casecast.formats.xml import Element, serialise, xml_ids, xml_text
from casecast.models.bpmn import Bpmn, Kind
from casecast.models.conversion import to_bpmn
from casecast.models.flowgraph import GATEWAYS, UniqueIds
from casecast.models.joins import open_forks, single_end

_SPACES = {
    None: MODEL,
    "bpmndi": "http://www.omg.org/spec/BPMN/20100524/DI",
    "dc": "http://www.omg.org/spec/DD/20100524/DC",
    "di": "http://www.omg.org/spec/DD/20100524/DI",
}
_TAGS = {
    Kind.START: "startEvent",
    Kind.END: "endEvent",
    Kind.EVENT: "intermediateThrowEvent",
    Kind.TASK: "task",
    Kind.XOR: "exclusiveGateway",
    Kind.AND: "parallelGateway",
    Kind.OR: "inclusiveGateway",
}


def write_bpmn(diagram: Bpmn, *, inclusive_gateways: bool = False) -> bytes:
    if not diagram.is_plain:
        try:
            diagram = to_bpmn(diagram.to_net())
        except InputError:
            if diagram.source is None or diagram.silent:
                raise
            return diagram.source  # nothing simpler says the same
    diagram = _explicit(diagram if inclusive_gateways else _local(diagram))
    graph = diagram.graph()
    ids = xml_ids(graph.nodes)
    fresh = UniqueIds(ids.values()).fresh
    flow_ids = [fresh(f"flow{number}") for number in graph.flows]
    root = etree.Element(f"{{{MODEL}}}definitions", nsmap=_SPACES, id=fresh("definitions"))
    root.attrib.update({"targetNamespace": "urn:casecast", "exporter": "casecast"})
    process = _add(root, "process", id=fresh("process"), isExecutable="false")
    for node in diagram.nodes:
        element = _add(process, _TAGS[node.kind], id=ids[node.id], name=node.name)
        if node.kind in GATEWAYS:
            joins = len(graph.inflows[node.id]) > 1
            element.set("gatewayDirection", "Converging" if joins else "Diverging")
        for side, flows in (("incoming", graph.inflows), ("outgoing", graph.outflows)):
            for flow in flows[node.id]:
                _add(element, side).text = flow_ids[flow]
    for id, (source, target, name) in zip(flow_ids, diagram.flows, strict=True):
        ends = {"sourceRef": ids[source], "targetRef": ids[target]}
        _add(process, "sequenceFlow", id=id, name=name, **ends)

    picture = _add(root, "bpmndi:BPMNDiagram", id=fresh("diagram"))
    plane = _add(picture, "bpmndi:BPMNPlane", id=fresh("plane"), bpmnElement=process.get("id"))
    boxes, paths = lay_out(diagram)
    for node, box in zip(diagram.nodes, boxes, strict=True):
        id = ids[node.id]
        shape = _add(plane, "bpmndi:BPMNShape", id=fresh(f"{id}_di"), bpmnElement=id)
        if node.kind is Kind.XOR:
            shape.set("isMarkerVisible", "true")
        _add(shape, "dc:Bounds", **box._asdict())
    for id, path in zip(flow_ids, paths, strict=True):
        edge = _add(plane, "bpmndi:BPMNEdge", id=fresh(f"{id}_di"), bpmnElement=id)
        for x, y in path:
            _add(edge, "di:waypoint", x=x, y=y)
    return serialise(root)


def _local(diagram: Bpmn) -> Bpmn:
    """Spell out inclusive gateways and concurrent ends, which process mining tools misread."""
    graph = diagram.graph()
    if graph.of_kind(Kind.OR) or open_forks(graph, single_end(graph)):
        # Where plain gateways cannot say the same, the diagram stays as it is.
        with suppress(InputError):
            return to_bpmn(diagram.to_net())
    return diagram


def _explicit(diagram: Bpmn) -> Bpmn:
    """Every loop, split and merge gets a gateway of its own, which is what all tools agree on."""
    graph = diagram.graph()
    for node in diagram.nodes:
        joins, splits = len(graph.inflows[node.id]) > 1, len(graph.outflows[node.id]) > 1
        if node.kind in GATEWAYS:
            if joins and splits:
                graph.insert_after(node.id, node.kind)
            continue
        if splits:
            graph.insert_after(node.id, Kind.AND)
        if node.loops:
            again = graph.insert_before(node.id, Kind.XOR)
            graph.connect(graph.insert_after(node.id, Kind.XOR), again)
            graph.edit(node.id, loops=False)
        elif joins and node.kind is not Kind.END:
            graph.insert_before(node.id, Kind.XOR)
        if node.kind is Kind.TASK and node.name is None:
            graph.edit(node.id, kind=Kind.EVENT)
    for id, node in list(graph.nodes.items()):
        if node.kind is not Kind.END and not graph.outflows[id]:
            graph.connect(id, graph.add(Kind.END))
    return Bpmn.from_graph(graph)


def _add(parent: Element, tag: str, /, **attributes: object) -> Element:
    prefix, _, local = tag.rpartition(":")
    values = {key: xml_text(str(value)) for key, value in attributes.items() if value is not None}
    return etree.SubElement(parent, f"{{{_SPACES[prefix or None]}}}{local}", values)
