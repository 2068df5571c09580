"""A BPMN diagram in its author's layout, with a log's counts on its steps."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from statistics import median

from casecast.formats.xml import Element
from casecast.models.layout import Box, Edge, Layout, Plane, Shape
from casecast.models.petri import PetriNet
from casecast.report import bpmn_symbols as symbols
from casecast.report.shapes import INK, LINE, Annotations
from casecast.report.svg import LEADING, Svg, add, lines_within, spelt, text_width
from casecast.support.graphviz import Point

_TASK_AREA = 110 * 80  # tools differ in their units, so a usual task is scaled to this
_SIZES = (13, 12, 11, 10)  # of a step's name, as its box allows
_LABEL, _BADGE = 12, 11
_BAND = 26  # that holds the name of a pool or lane
_GAP = 90  # between planes
_MAX_SIDE = 100_000
_LEAST_APART = 0.7  # the fraction of shapes that must have a place of their own
_BADGES = {"extra": "#c92a2a", "missing": "#b35c00"}


def own_picture(
    layout: Layout, net: PetriNet, annotations: Annotations, id: str, caption: Sequence[str] = ()
) -> bytes | None:
    """An SVG of the planes that show the net's steps. None if the layout cannot show them all."""
    drawn = {shape.element for plane in layout.planes for shape in plane.shapes}
    steps: dict[str, list[str]] = {}  # the transitions of each element
    hidden: dict[str, list[str]] = {}  # those inside it that have no shape of their own
    needed: set[str] = set()
    for transition in net.transitions:
        if transition.label is not None:
            lineage = [e for e in layout.lineage(transition.element or "") if e in drawn]
            if not lineage:
                return None
            holder = steps if lineage[0] == transition.element else hidden
            holder.setdefault(lineage[0], []).append(transition.id)
            needed.update(lineage)
    planes = [p for p in layout.planes if any(shape.element in needed for shape in p.shapes)]
    if not planes or any(map(_is_a_heap, planes)):
        return None

    painter = _Painter(Svg(id), annotations, steps, hidden)
    svg, top = painter.svg, 0.0
    for plane in planes:
        if len(planes) > 1:
            painter.label([plane.name], (0, top - 44), 16, text_anchor="start", font_weight="bold")
        painter.plane(_moved(plane, top))
        top = svg.extent.y + svg.extent.height + _GAP
    middle = top - _GAP + 20 + len(caption) * _LABEL * LEADING / 2
    if caption:
        painter.label(caption, (svg.extent.x, middle), _LABEL, text_anchor="start")
    return svg.source() if max(svg.extent[2:]) < _MAX_SIDE else None


def _is_a_heap(plane: Plane) -> bool:
    """Programs that generate BPMN often give every shape the same place."""
    corners = [shape.box[:2] for shape in plane.shapes if shape.kind not in symbols.FRAMES]
    return len(set(corners)) < _LEAST_APART * len(corners)


def _moved(plane: Plane, top: float) -> Plane:
    """In our units, with its corner at (0, top)."""
    tasks = [s.box for s in plane.shapes if s.kind.lower().endswith("task")]
    scale = math.sqrt(_TASK_AREA / median(b.width * b.height for b in tasks)) if tasks else 1
    corners = [s.box[:2] for s in plane.shapes] + [p for e in plane.edges for p in e.points]
    left, upper = map(min, zip(*corners, strict=True))

    def point(at: Point) -> Point:
        return (at[0] - left) * scale, (at[1] - upper) * scale + top

    def box(old: Box) -> Box:
        return Box(*point(old[:2]), old.width * scale, old.height * scale)

    shapes = (s._replace(box=box(s.box), label=s.label and box(s.label)) for s in plane.shapes)
    edges = (
        e._replace(points=tuple(map(point, e.points)), label=e.label and box(e.label))
        for e in plane.edges
    )
    return Plane(plane.name, tuple(shapes), tuple(edges))


def _holds(outer: Box, inner: Box) -> bool:
    x, y = inner.centre
    inside = outer.x < x < outer.x + outer.width and outer.y < y < outer.y + outer.height
    return inside and inner.width < outer.width and inner.height < outer.height


class _Painter:
    """Groups have the classes of Graphviz's, which the page's style knows."""

    def __init__(
        self,
        svg: Svg,
        annotations: Annotations,
        steps: Mapping[str, list[str]],
        hidden: Mapping[str, list[str]],
    ) -> None:
        self.svg, self.annotations, self.steps, self.hidden = svg, annotations, steps, hidden
        self._identified: set[str] = set()

    def plane(self, plane: Plane) -> None:
        """From back to front: frames, edges, nodes, the events on their borders, and badges."""
        inner = [s.box for s in plane.shapes if s.kind not in (*symbols.FRAMES, "boundaryEvent")]
        nodes = []
        for shape in plane.shapes:
            self.svg.cover(shape.box)
            may_hold = shape.kind in (*symbols.FRAMES, *symbols.NESTING)
            holds = may_hold and any(_holds(shape.box, box) for box in inner)
            if shape.kind in symbols.FRAMES or holds:
                self._frame(shape, holds)
            else:
                nodes.append(shape)
        for edge in plane.edges:
            self._edge(edge)
        for shape in sorted(nodes, key=lambda shape: shape.kind == "boundaryEvent"):
            self._node(shape)
        tips = [edge.points[-1] for edge in plane.edges if edge.kind == "sequenceFlow"]
        for shape in plane.shapes:
            self._badges(shape, tips)

    def label(self, lines: Sequence[str], at: Point, size: float, **look: object) -> None:
        """Text on the background."""
        if any(lines):
            group = add(self.svg.graph, "g", class_="node label")
            shown = [part for line in lines for part in lines_within(line, 1_000)]
            self.svg.text(group, shown, at, size, fill=INK, **look)

    def _frame(self, shape: Shape, holds: bool) -> None:
        (x, y, width, height), group = shape.box, self._group(shape, "frame")
        symbols.frame(group, shape)
        if shape.kind == "textAnnotation":
            lines, size = _fitted(shape.name, max(width, 60) - 6, height, _SIZES[2:])
            self.label(lines, (x + 5, y + height / 2), size, text_anchor="start")
        elif shape.kind not in ("participant", "lane"):
            lines = lines_within(shape.name, (width - 16) / _LABEL)
            at = x + 8, y + 5 + len(lines) * _LABEL * LEADING / 2
            self.label(lines, at, _LABEL, text_anchor="start")
        elif shape.kind == "participant" and not holds:
            self.label(lines_within(shape.name, width / _LABEL), shape.box.centre, _LABEL)
        else:
            upright = "vertical" in shape.marks
            if shape.kind == "participant":
                band = Box(x, y, width, _BAND) if upright else Box(x, y, _BAND, height)
                add(group, "rect", **band._asdict(), fill="none", stroke=LINE)
            lines, size = _fitted(shape.name, width if upright else height, _BAND, _SIZES[1:])
            at = (x + width / 2, y + _BAND / 2) if upright else (x + _BAND / 2, y + height / 2)
            turn = {} if upright else {"transform": f"rotate(-90 {at[0]:.1f} {at[1]:.1f})"}
            self.label(lines, at, size, **turn)

    def _edge(self, edge: Edge) -> None:
        group = add(self.svg.graph, "g", class_="edge")
        for point in edge.points:
            self.svg.cover(Box(*point, 0, 0))
        dashes = {"sequenceFlow": None, "messageFlow": "7 5"}.get(edge.kind, "1.5 4")
        look = {"fill": "none", "stroke": LINE, "stroke_width": 1.3, "stroke_dasharray": dashes}
        add(group, "polyline", points=spelt(edge.points), **look)
        symbols.edge_ends(group, edge)
        if edge.name:
            (x0, y0), (x1, y1) = max(pairwise(edge.points), key=lambda ends: math.dist(*ends))
            box = edge.label or Box((x0 + x1) / 2 - 50, (y0 + y1) / 2 - 18, 100, 16)
            self.svg.text(group, _label_lines(edge.name, box), box.centre, _LABEL - 1, fill=INK)

    def _group(self, shape: Shape, role: str) -> Element:
        """A step is inside a group for each of its transitions, with the id of `element_ids`."""
        parent = self.svg.graph
        for id in self.steps.get(shape.element, ()):
            if id not in self._identified:
                self._identified.add(id)
                parent = add(parent, "g", id=self.annotations.elements[id], class_="transition")
        return add(parent, "g", class_=f"node {role}", data_element=shape.element)

    def _node(self, shape: Shape) -> None:
        own = self.steps.get(shape.element, [])
        look = self.annotations.paint([*own, *self.hidden.get(shape.element, ())])
        count = [*filter(None, [self.annotations.total(own)])]
        group = self._group(shape, "start" if shape.kind == "startEvent" else "")
        x, y, width, height = shape.box
        if symbols.node(group, shape, look):
            room = height - 6 - _BADGE * len(count) - 2 * symbols.markers(group, shape)
            lines, size = _fitted(shape.name, width - 8, room, _SIZES)
            self.svg.text(group, lines + count, shape.box.centre, size, fill=INK)
            if count:
                group[-1].set("font-weight", "bold")
            return
        box = shape.label
        if box is None or _holds(shape.box, Box(*box.centre, 0, 0)):
            lines = lines_within(shape.name, 100 / _LABEL) + count
            at = x + width / 2, y + height + 4 + len(lines) * _LABEL * LEADING / 2
        else:
            lines = _label_lines(shape.name, box) + count
            # More lines than the author's font needed grow away from the shape.
            more = max(0, len(lines) * _LABEL * LEADING - box.height) / 2
            side = (box.y >= y + height - 2) - (box.y + box.height <= y + 2)
            at = box.centre[0], box.centre[1] + side * more
        self.label(lines, at, _LABEL)

    def _badges(self, shape: Shape, tips: Sequence[Point]) -> None:
        """On the upper border, beside any arrow that ends in its middle."""
        found = self.annotations.deviations(self.steps.get(shape.element, ()))
        within = self.annotations.deviations(self.hidden.get(shape.element, ()))
        found += [(kind, f"{kind} inside") for kind in dict(within)]
        height, top = _BADGE + 4, (shape.box.centre[0], shape.box.y)
        aside = bool(found) and any(math.dist(tip, top) < height for tip in tips)
        for row, (kind, text) in enumerate(reversed(found)):
            group = add(self.svg.graph, "g", class_=f"badge {kind}")
            width = text_width(text) * _BADGE + 12
            x, y = top[0] + aside * (width / 2 + 8), top[1] - 3 - row * (height + 1)
            box = Box(x - width / 2, y - height / 2, width, height)
            add(group, "rect", **box._asdict(), rx=height / 2, fill=_BADGES[kind])
            self.svg.text(group, [text], (x, y), _BADGE, fill="white")


def _fitted(name: str, width: float, height: float, sizes: Sequence[int]) -> tuple[list[str], int]:
    """The name's lines at the largest size that fits, or else the smallest."""
    for size in sizes:
        lines = lines_within(name, width / size)
        widest = max(map(text_width, lines), default=0)
        if len(lines) * size * LEADING <= height and widest * size <= width:
            break
    return lines, size


def _label_lines(name: str, box: Box) -> list[str]:
    return lines_within(name, max(1.15 * box.width, 70) / _LABEL)
