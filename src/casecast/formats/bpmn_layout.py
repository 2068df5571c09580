"""Where a BPMN diagram's shapes and flows go, in pixels from the top left."""

import json
from typing import NamedTuple

from casecast.bpmn import Bpmn, Kind, Node
from casecast.flowgraph import GATEWAYS
from casecast.graphviz import Dot, wrap

_MARGIN = 60
_POINTS_PER_INCH = 72

Point = tuple[int, int]


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int


def lay_out(diagram: Bpmn) -> tuple[list[Box], list[list[Point]]]:
    """A box for each node and the waypoints of each flow, running from left to right."""
    dot = Dot(rankdir="LR", splines="ortho", nodesep=1.0, ranksep=0.55)
    dot.defaults("node", label="", fixedsize="true")
    dot.defaults("edge", arrowhead="none")
    numbers = {node.id: str(number) for number, node in enumerate(diagram.nodes)}
    sizes = [_size(node) for node in diagram.nodes]
    for node, (width, height) in zip(diagram.nodes, sizes, strict=True):
        shape = (
            "box" if node.kind is Kind.TASK else "diamond" if node.kind in GATEWAYS else "circle"
        )
        inches = {"width": width / _POINTS_PER_INCH, "height": height / _POINTS_PER_INCH}
        dot.node(numbers[node.id], shape=shape, **inches)
    for number, flow in enumerate(diagram.flows):
        dot.edge(numbers[flow.source], numbers[flow.target], id=number)
    drawn = json.loads(dot.render("json0"))
    top = float(drawn["bb"].split(",")[3])

    def point(text: str) -> Point:
        x, y = map(float, text.split(","))
        return round(x) + _MARGIN, round(top - y) + _MARGIN

    centres = {int(node["name"]): point(node["pos"]) for node in drawn["objects"]}
    boxes = [
        Box(centres[number][0] - width // 2, centres[number][1] - height // 2, width, height)
        for number, (width, height) in enumerate(sizes)
    ]
    # Every third control point of a Bézier path lies on it.
    paths = {int(edge["id"]): edge["pos"].split()[::3] for edge in drawn.get("edges", [])}
    return boxes, [list(dict.fromkeys(map(point, paths[n]))) for n in range(len(diagram.flows))]


def _size(node: Node) -> tuple[int, int]:
    """The sizes that modelling tools use. A task grows to fit a long name."""
    if node.kind is not Kind.TASK:
        return (50, 50) if node.kind in GATEWAYS else (36, 36)
    lines = wrap(node.name or "", 14)
    longest = max(map(len, lines), default=0)
    return max(100, 8 * longest + 12 if longest > 11 else 0), max(80, 16 * len(lines) + 16)
