"""Breaking a long, flat layout into rows, like lines of text, so that it fills a slide."""

import math
from bisect import bisect, bisect_left
from itertools import pairwise

from casecast.support.graphviz import POINTS_PER_INCH, Attributes, Dot, Point, point

_FOLD_FROM_WIDTH = 1_450  # points; a narrower picture is legible across a slide or a sheet of A4
_WANTED_RATIO = 1.7
_MAX_CUT_EDGES = 4
_TRACK = 10  # between edges that run to the next row
_GUTTER = 24
_CLEARANCE = 4  # between a cut and a node
_MAX_SHIFT, _SHIFT_COST = 0.4, 6  # of a cut from its even place: in rows, and in edges per row
_SAMPLES = 8  # straight pieces per curve

_Box = tuple[float, float, float, float]  # left, right, bottom, top


def fold(dot: Dot) -> None:
    """Move the parts of a left-to-right layout under each other, where few edges join them."""
    boxes = [_box(node) for node in dot.nodes.values()]
    lines = [_polyline(edge) for _, _, edge in dot.edges]
    tips = [_tips(edge) for _, _, edge in dot.edges]
    heads = [(line[-1][0], x) for line, own in zip(lines, tips, strict=True) for x, _ in own]
    if not (cuts := _cuts(boxes, lines, heads)):
        return
    # Where each edge passes each cut, from the top down.
    crossings = [
        sorted((y for line in lines for y in _heights(line, x)), reverse=True) for x in cuts
    ]
    heights: list[list[float]] = [[] for _ in range(len(cuts) + 1)]
    for left, _, bottom, top in boxes:
        heights[bisect(cuts, left)] += bottom, top
    for x, y in (corner for line in lines for corner in line):
        heights[bisect(cuts, x)].append(y)
    shifts, floors = [(0.0, 0.0)], []
    for row, (cut, crossing) in enumerate(zip(cuts, crossings, strict=True)):
        floors.append(min(heights[row] + crossing) + shifts[row][1] - _GUTTER)
        ceiling = floors[row] - _TRACK * len(crossing) - _GUTTER
        shifts.append((-cut, ceiling - max(heights[row + 1] + crossing)))

    def moved(corner: Point, row: int | None = None) -> Point:
        right, up = shifts[bisect(cuts, corner[0]) if row is None else row]
        return corner[0] + right, corner[1] + up

    def detour(cut: int, y: float) -> list[Point]:
        # The top edge goes outermost on the right and innermost on the left, so none cross.
        inner = _TRACK * (crossings[cut].index(y) + 1)
        outer = _TRACK * (len(crossings[cut]) + 1) - inner
        (x, upper), (_, lower) = (moved((cuts[cut], y), row) for row in (cut, cut + 1))
        right, level = x + outer, floors[cut] - outer
        corners = (right, upper), (right, level), (-inner, level), (-inner, lower)
        return [(x, upper), *corners, (0, lower)]

    for (_, _, edge), line, own in zip(dot.edges, lines, tips, strict=True):
        route = [moved(line[0])]
        for start, end in pairwise(line):
            first, last = bisect(cuts, start[0]), bisect(cuts, end[0])
            step = 1 if first < last else -1
            for cut in range(min(first, last), max(first, last))[::step]:
                route += detour(cut, _heights([start, end], cuts[cut])[0])[::step]
            route.append(moved(end))
        controls = [route[0], *(corner for a, b in pairwise(route) for corner in (a, b, b))]
        arrow = [f"e,{_spell(moved(tip))}" for tip in own]
        edge["pos"] = " ".join([*arrow, *map(_spell, controls)])
        edge.update({k: _spell(moved(point(edge[k]))) for k in ("lp", "xlp") if k in edge})
    for node in dot.nodes.values():
        row = bisect(cuts, point(node["pos"])[0])
        node.update({k: _spell(moved(point(node[k]), row)) for k in ("pos", "xlp") if k in node})


def extent(dot: Dot) -> tuple[float, float, float]:
    """The left, the right and the bottom of a graph that is laid out."""
    boxes = [_box(node) for node in dot.nodes.values()]
    boxes += [(x, x, y, y) for _, _, edge in dot.edges for x, y in _polyline(edge)]
    left, right, bottom, _ = zip(*boxes, strict=True)
    return min(left), max(right), min(bottom)


def _cuts(
    boxes: list[_Box], lines: list[list[Point]], heads: list[tuple[float, float]]
) -> list[float]:
    """Where rows end: in gaps between nodes, near equal widths, through few edges.

    `heads` holds the x at both ends of each arrowhead, which a cut would part from its node.
    """
    width = max(box[1] for box in boxes)
    height = max(box[3] for box in boxes) - min(box[2] for box in boxes) + 2 * _GUTTER
    rows = round(math.sqrt(width / height / _WANTED_RATIO))
    if width < _FOLD_FROM_WIDTH or rows < 2:
        return []
    head_starts, head_ends = sorted(map(min, heads)), sorted(map(max, heads))
    gaps, reached = [], math.inf
    for left, right, _, _ in sorted(boxes):
        x = reached + _CLEARANCE
        if left > x + _CLEARANCE and bisect(head_starts, x) == bisect_left(head_ends, x):
            gaps.append(x)
        reached = right if reached == math.inf else max(reached, right)
    starts, ends = (sorted(side(line)[0] for line in lines) for side in (min, max))
    cuts, row_width = [], width / rows
    for row in range(1, rows):
        costs = {}
        for x in gaps:
            if (off := abs(x / row_width - row)) < _MAX_SHIFT:
                edges = bisect_left(starts, x) - bisect(ends, x)
                if edges <= _MAX_CUT_EDGES:
                    costs[x] = edges + _SHIFT_COST * off
        if costs:
            cuts.append(min(costs, key=costs.__getitem__))
    return cuts


def _box(node: Attributes) -> _Box:
    x, y = point(node["pos"])
    across, up = (float(str(node[side])) * POINTS_PER_INCH / 2 for side in ("width", "height"))
    return x - across, x + across, y - up, y + up


def _tips(edge: Attributes) -> list[Point]:
    """The tip of the edge's arrowhead, if it has one."""
    return [point(word) for word in str(edge["pos"]).split() if word.startswith("e,")]


def _polyline(edge: Attributes) -> list[Point]:
    """Points along the edge's chain of cubic Bézier curves."""
    controls = [complex(*point(word)) for word in str(edge["pos"]).split() if word[0] != "e"]
    line = controls[:1]
    for start in range(0, len(controls) - 1, 3):
        a, b, c, d = controls[start : start + 4]
        for t in (step / _SAMPLES for step in range(1, _SAMPLES + 1)):
            line.append((1 - t) ** 3 * a + 3 * t * (1 - t) * ((1 - t) * b + t * c) + t**3 * d)
    return [(corner.real, corner.imag) for corner in line]


def _heights(line: list[Point], x: float) -> list[float]:
    """The heights at which the line passes x."""
    return [
        y0 + (y1 - y0) * (x - x0) / (x1 - x0)
        for (x0, y0), (x1, y1) in pairwise(line)
        if (x0 < x) != (x1 < x)
    ]


def _spell(corner: Point) -> str:
    return f"{corner[0]:.1f},{corner[1]:.1f}"
