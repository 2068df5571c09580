"""Where a BPMN diagram's shapes and flows go, in pixels from the top left."""

from itertools import groupby

from casecast.models.bpmn import Bpmn, Kind, Node
from casecast.models.flowgraph import GATEWAYS
from casecast.models.layout import Box
from casecast.support.graphviz import POINTS_PER_INCH, Dot, point, wrap

_MARGIN = 60
_SHAPES = dict.fromkeys(GATEWAYS, "diamond") | {Kind.TASK: "box"}

Pixel = tuple[int, int]


def lay_out(diagram: Bpmn) -> tuple[list[Box], list[list[Pixel]]]:
    """A box for each node and the waypoints of each flow, running from left to right."""
    dot = Dot(rankdir="LR", splines="ortho", nodesep=1.0, ranksep=0.55)
    dot.defaults = {"node": {"label": "", "fixedsize": "true"}, "edge": {"arrowhead": "none"}}
    numbers = {node.id: str(number) for number, node in enumerate(diagram.nodes)}
    sizes = [_size(node) for node in diagram.nodes]
    for node, (width, height) in zip(diagram.nodes, sizes, strict=True):
        shape = _SHAPES.get(node.kind, "circle")
        inches = {"width": width / POINTS_PER_INCH, "height": height / POINTS_PER_INCH}
        dot.node(numbers[node.id], shape=shape, **inches)
    for flow in diagram.flows:
        dot.edge(numbers[flow.source], numbers[flow.target])
    dot.lay_out()
    centres = [point(node["pos"]) for node in dot.nodes.values()]
    # Every third control point of a Bézier path lies on it.
    paths = [list(map(point, str(edge["pos"]).split()[::3])) for _, _, edge in dot.edges]
    tops = [y + height / 2 for (_, y), (_, height) in zip(centres, sizes, strict=True)]
    top = max(tops + [y for path in paths for _, y in path])

    def pixel(x: float, y: float) -> Pixel:
        return round(x) + _MARGIN, round(top - y) + _MARGIN

    boxes = [
        Box(*pixel(x - width / 2, y + height / 2), width, height)
        for (x, y), (width, height) in zip(centres, sizes, strict=True)
    ]
    return boxes, [[pixel(*corner) for corner, _ in groupby(path)] for path in paths]


def _size(node: Node) -> tuple[int, int]:
    """The sizes that modelling tools use. A task grows to fit a long name."""
    if node.kind is not Kind.TASK:
        return (50, 50) if node.kind in GATEWAYS else (36, 36)
    lines = wrap(node.name or "", 14)
    longest = max(map(len, lines), default=0)
    return max(100, 8 * longest + 12 if longest > 11 else 0), max(80, 16 * len(lines) + 16)
