"""The outlines and signs of BPMN's shapes."""

import cmath

from casecast.formats.xml import Element
from casecast.models.layout import Edge, Shape
from casecast.report.shapes import END_COLOUR, INK, LINE, START_COLOUR, Paint
from casecast.report.svg import add, spelt
from casecast.support.graphviz import Point

FRAMES = ("participant", "lane", "group", "textAnnotation")
NESTING = ("subProcess", "adHocSubProcess", "transaction", "callActivity")

_DATA = ("dataObject", "dataObjectReference", "dataInput", "dataOutput")
_STORES = ("dataStore", "dataStoreReference")
_MARKER = 14
_RING = "M-8 0a8 8 0 1 0 16 0a8 8 0 1 0-16 0"
_PENTAGON = "M0-6.5 6.2-2 3.8 5.3H-3.8L-6.2-2Z"
# Each is a path within 10 units of (0, 0).
_SIGNS = {
    "message": "M-8-5.5H8V5.5H-8ZM-8-5.5 0 1 8-5.5",
    "timer": _RING + "M0-6V0H4.5",
    "error": "M-7 7-3-7 2 1 7-7 3 7-2-1Z",
    "signal": "M0-8 7.5 5H-7.5Z",
    "escalation": "M0-8 6 7 0 1.5-6 7Z",
    "conditional": "M-6-7H6V7H-6ZM-4-4H4M-4 0H4M-4 4H4",
    "link": "M-7-3H2V-6L8 0 2 6V3H-7Z",
    "compensate": "M-8 0-1-5V5ZM-1 0 6-5V5Z",
    "cancel": "M-6-6 6 6M6-6-6 6",
    "terminate": _RING,
    "exclusiveGateway": "M-6-6 6 6M6-6-6 6",
    "parallelGateway": "M-9 0H9M0-9V9",
    "inclusiveGateway": _RING,
    "complexGateway": "M-9 0H9M0-9V9M-6-6 6 6M6-6-6 6",
    "eventBasedGateway": "M-10 0a10 10 0 1 0 20 0a10 10 0 1 0-20 0" + _PENTAGON,
    "loop": "M-4 6A7 7 0 1 1 4 6M-4 1V6H-9",
    "parallel": "M-5-7V7M0-7V7M5-7V7",
    "sequential": "M-7-5H7M-7 0H7M-7 5H7",
    "collapsed": "M-8-8H8V8H-8ZM-5 0H5M0-5V5",
}


def frame(group: Element, shape: Shape) -> None:
    """The outline of what other shapes stand in, or of a comment."""
    x, y, width, height = shape.box
    if shape.kind == "textAnnotation":
        corners = (x + 12, y), (x, y), (x, y + height), (x + 12, y + height)
        add(group, "polyline", points=spelt(corners), fill="none", stroke=LINE)
        return
    dashes = "8 4 1.5 4" if shape.kind == "group" else "2 3" * ("triggered" in shape.marks) or None
    look = {"rx": 10 * (shape.kind not in FRAMES[:2]), "stroke_dasharray": dashes}
    add(group, "rect", x=x, y=y, width=width, height=height, fill="none", stroke=LINE, **look)
    markers(group, shape._replace(kind=""))


def node(group: Element, shape: Shape, paint: Paint) -> bool:
    """Draw a shape that holds no other, and say whether its name goes inside it."""
    kind, (x, y, width, height), (cx, cy) = shape.kind, shape.box, shape.box.centre
    plain = {"startEvent": START_COLOUR, "endEvent": END_COLOUR}.get(kind, "white")
    dashes = "8 4" if paint.stroke else "4 3" * ("non-interrupting" in shape.marks) or None
    look = {
        "fill": paint.fill or plain,
        "stroke": paint.stroke or INK,
        "stroke_width": paint.width or (3.5 if kind in ("endEvent", "callActivity") else 1.3),
        "stroke_dasharray": dashes,
    }
    radius = min(width, height) / 2
    if kind.endswith("Event"):
        add(group, "circle", cx=cx, cy=cy, r=radius, **look)
        if kind not in ("startEvent", "endEvent"):
            inner = {"fill": "transparent", "stroke": INK, "stroke_dasharray": dashes}
            add(group, "circle", cx=cx, cy=cy, r=0.84 * radius, **inner)
        signs = [_SIGNS[mark] for mark in sorted(shape.marks) if mark in _SIGNS]
        throws = kind in ("endEvent", "intermediateThrowEvent")
        if signs:
            path = signs[0] if len(signs) == 1 else _PENTAGON
            _sign(group, path, (cx, cy), radius / 15, filled=throws and "cancel" not in shape.marks)
    elif kind.endswith("Gateway"):
        corners = (cx, y), (x + width, cy), (cx, y + height), (x, cy)
        add(group, "polygon", points=spelt(corners), **look)
        bold = 1.2 if kind == "eventBasedGateway" else 2.6
        _sign(group, _SIGNS.get(kind, ""), (cx, cy), radius / 20, stroke_width=bold)
    elif kind in _DATA:
        right, fold = x + width, radius / 1.6
        outline = (right - fold, y), (x, y), (x, y + height), (right, y + height), (right, y + fold)
        corner = (right - fold, y), (right - fold, y + fold), (right, y + fold)
        add(group, "polygon", points=spelt([*outline, *corner]), **look)
    elif kind in _STORES:
        arc, side = f"a{width / 2:.1f} {height / 8:.1f} 0 0 0", f"{0.75 * height:.1f}"
        down, back = f"{arc} {width:.1f} 0", f"{arc} -{width:.1f} 0"
        path = f"M{x:.1f} {y + height / 8:.1f}v{side}{down}v-{side}{back}{down}"
        add(group, "path", d=path, **look)
    else:
        add(group, "rect", x=x, y=y, width=width, height=height, rx=10, **look)
        return True
    return False


def markers(group: Element, shape: Shape) -> float:
    """Draw the signs at an activity's lower edge, and give the height that they take."""
    names = sorted(shape.marks & {"loop", "parallel", "sequential", "compensate"})
    names += ["collapsed"] * (shape.kind in NESTING)
    for number, name in enumerate(names):
        x = shape.box.centre[0] + (number - (len(names) - 1) / 2) * (_MARKER + 2)
        _sign(group, _SIGNS[name], (x, shape.box.y + shape.box.height - 8), 0.7, stroke_width=1.6)
    return _MARKER * 0.7 * bool(names)


def edge_ends(group: Element, edge: Edge) -> None:
    """The arrow, and the sign of a default or conditional flow."""
    points = [complex(*point) for point in dict.fromkeys(edge.points)]
    if len(points) < 2:
        return

    def at(end: complex, towards: complex, *corners: complex) -> str:
        turn = cmath.rect(1, cmath.phase(towards - end))
        return spelt(((end + turn * c).real, (end + turn * c).imag) for c in corners)

    tip, hollow = complex(*edge.points[-1]), {"fill": "none", "stroke": LINE}
    before = next(point for point in reversed(points) if point != tip)
    if edge.kind == "sequenceFlow":
        add(group, "polygon", points=at(tip, before, 0, 9 + 4j, 9 - 4j), fill=LINE, stroke=LINE)
    elif "directed" in edge.marks:
        add(group, "polyline", points=at(tip, before, 9 + 4j, 0, 9 - 4j), **hollow)
    if "default" in edge.marks:
        add(group, "polyline", points=at(*points[:2], 6 - 5j, 12 + 5j), **hollow)
    elif "conditional" in edge.marks:
        add(group, "polyline", points=at(*points[:2], 0, 7 + 4j, 14, 7 - 4j, 0), **hollow)


def _sign(
    group: Element, path: str, at: Point, scale: float, *, filled: bool = False, **look: object
) -> None:
    fill, stroke = (INK, "white") if filled else ("none", INK)
    if group[0].get("fill") != "none":  # the page recolours what lies directly on its background
        group = add(group, "g")
    transform = f"translate({at[0]:.1f} {at[1]:.1f}) scale({scale:.2f})"
    add(group, "path", d=path, transform=transform, fill=fill, stroke=stroke, **look)
