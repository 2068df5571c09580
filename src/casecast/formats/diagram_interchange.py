"""Reading where a BPMN file puts its shapes and edges (BPMN DI).

A drawing has no bearing on what a model means, so whatever is amiss in it is left out.
"""

from collections.abc import Iterator, Mapping

from casecast.formats.bpmn_elements import children, definitions, flag, is_interrupting, reference
from casecast.formats.xml import Element, tag
from casecast.models.flowgraph import one_line
from casecast.models.layout import Box, Edge, Layout, Plane, Shape
from casecast.support.graphviz import Point

_FARTHEST = 1e6  # pixels; anything beyond is a damaged number
_SUB_PROCESSES = ("subProcess", "adHocSubProcess", "transaction")

Elements = Mapping[str, Element]


def read_layout(root: Element) -> Layout | None:
    """None if the file places no shape, or is one of ours, whose pictures are more compact."""
    if root.get("exporter") == "casecast":
        return None
    elements = {id: element for element in root.iter("{*}*") if (id := element.get("id"))}
    planes = (_plane(plane, elements) for plane in root.iterfind("{*}BPMNDiagram/{*}BPMNPlane"))
    drawn = tuple(plane for plane in planes if plane.shapes)
    return Layout(drawn, _parents(root, elements)) if drawn else None


def _parents(root: Element, elements: Elements) -> dict[str, str]:
    calls = {reference(call, "calledElement"): call for call in root.iter("{*}callActivity")}
    found = {}
    for id, element in elements.items():
        if (parent := element.getparent()) is not None:
            holder = parent if tag(parent) in _SUB_PROCESSES else calls.get(parent.get("id", " "))
            if holder is not None:
                found[id] = holder.get("id", "")
    return found


def _placed(plane: Element, kind: str, elements: Elements) -> Iterator[tuple[Element, Element]]:
    for drawn in plane.iterchildren(f"{{*}}{kind}"):
        if (element := _target(drawn, "bpmnElement", elements)) is not None:
            yield drawn, element


def _target(element: Element, attribute: str, elements: Elements) -> Element | None:
    found = elements.get(element.get(attribute, ""))
    return elements.get(reference(element, attribute)) if found is None else found


def _plane(plane: Element, elements: Elements) -> Plane:
    shapes, sources = {}, []
    for drawn, element in _placed(plane, "BPMNShape", elements):
        if (box := _bounds(drawn)) is not None:
            id, marks = element.get("id", ""), frozenset(_shape_marks(drawn, element))
            kind = "participant" if tag(element) == "process" else tag(element)  # as Bonita has it
            shapes[id] = Shape(id, kind, _name(element, elements), box, _label(drawn), marks)
            sources.append(element.getparent())
    routes = {element: drawn for drawn, element in _placed(plane, "BPMNEdge", elements)}
    # Some tools leave out flows that run straight.
    flows = (flow for parent in dict.fromkeys(sources) for flow in children(parent, "sequenceFlow"))
    edges = [_edge(e, routes.get(e), shapes, elements) for e in dict.fromkeys([*routes, *flows])]
    subject = _target(plane, "bpmnElement", elements)
    name = "" if subject is None else _name(subject, elements)
    return Plane(
        name or plane.getparent().get("name", ""),
        tuple(shapes.values()),
        tuple(edge for edge in edges if edge is not None),
    )


def _name(element: Element, elements: Elements) -> str:
    if tag(element) == "textAnnotation":
        return element.findtext("{*}text", "").strip()
    if (category := _target(element, "categoryValueRef", elements)) is not None:
        return category.get("value", "").strip()
    for attribute in ("processRef", "dataObjectRef", "dataStoreRef"):
        if not element.get("name") and (named := _target(element, attribute, elements)) is not None:
            element = named
    return one_line(element.get("name", ""))


def _shape_marks(drawn: Element, element: Element) -> Iterator[str]:
    yield from definitions(element)
    if drawn.get("isHorizontal") in ("false", "0"):
        yield "vertical"
    if flag(drawn, "isExpanded"):
        yield "expanded"
    if flag(element, "triggeredByEvent"):
        yield "triggered"
    if not is_interrupting(element):
        yield "non-interrupting"
    if flag(element, "isForCompensation"):
        yield "compensate"
    if children(element, "standardLoopCharacteristics"):
        yield "loop"
    for loop in children(element, "multiInstanceLoopCharacteristics"):
        yield "sequential" if flag(loop, "isSequential") else "parallel"


def _edge(
    element: Element, drawn: Element | None, shapes: Mapping[str, Shape], elements: Elements
) -> Edge | None:
    source, target = (shapes.get(reference(element, end)) for end in ("sourceRef", "targetRef"))
    waypoints = () if drawn is None else drawn.iterchildren("{*}waypoint")
    points = [(xy[0], xy[1]) for point in waypoints if (xy := _numbers(point, "x", "y"))]
    if len(points) < 2:
        if source is None or target is None:
            return None
        points = [source.box.centre, target.box.centre]
    if source is not None:
        points[0] = _at_border(points[0], points[1], source.box)
    if target is not None:
        points[-1] = _at_border(points[-1], points[-2], target.box)
    start = _target(element, "sourceRef", elements)
    from_gateway = start is None or tag(start).endswith("Gateway")
    marks = {
        "default": start is not None and start.get("default", " ") == element.get("id"),
        "conditional": not from_gateway and bool(children(element, "conditionExpression")),
        "directed": tag(element) != "association" or element.get("associationDirection") == "One",
    }
    label = None if drawn is None else _label(drawn)
    held = frozenset(mark for mark, holds in marks.items() if holds)
    return Edge(tag(element), _name(element, elements), tuple(points), label, held)


def _at_border(end: Point, neighbour: Point, box: Box) -> Point:
    """Some tools end an edge in the middle of a shape, where its arrow would be hidden."""
    axes = list(zip(end, neighbour, box.centre, (box.width / 2, box.height / 2), strict=True))
    if any(abs(at - middle) > half / 2 for at, _, middle, half in axes):
        return end
    reach = [
        (middle + (half if to > at else -half) - at) / (to - at)
        for at, to, middle, half in axes
        if to != at
    ]
    part = min([*reach, 0.99])
    return end[0] + part * (neighbour[0] - end[0]), end[1] + part * (neighbour[1] - end[1])


def _label(drawn: Element) -> Box | None:
    label = drawn.find("{*}BPMNLabel")
    return None if label is None else _bounds(label)


def _bounds(element: Element) -> Box | None:
    bounds = element.find("{*}Bounds")
    numbers = None if bounds is None else _numbers(bounds, "x", "y", "width", "height")
    return Box(*numbers) if numbers and min(numbers[2:]) > 0 else None


def _numbers(element: Element, *names: str) -> list[float] | None:
    try:
        numbers = [round(float(element.get(name, "").replace(",", ".")), 3) for name in names]
    except ValueError:
        return None
    return numbers if all(abs(number) < _FARTHEST for number in numbers) else None
