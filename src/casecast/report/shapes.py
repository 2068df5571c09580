"""Nets, trees and BPMN diagrams as Graphviz graphs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from casecast.conformance.counts import ObservedCounts
from casecast.models.bpmn import Bpmn, Kind, Node
from casecast.models.flowgraph import CONTAINERS
from casecast.models.petri import PetriNet
from casecast.models.tree import ProcessTree
from casecast.support.graphviz import Dot, wrap
from casecast.support.wording import percent

INK, LINE, _PALE, _DEEP = "#1f2933", "#616e7c", "#e8f1fb", "#6faee8"
START_COLOUR, END_COLOUR = "#c9ecd0", "#fbd9c9"
_LINE_LENGTH = 14
_UPRIGHT_DEPTH = 9  # a deeper tree is drawn on its side
_MARKERS = {Kind.XOR: "×", Kind.AND: "+", Kind.OR: "O"}
_EXTRA, _OFTEN_EXTRA, _MISSING = "#ffe3e3", "#ffa8a8", "#e8590c"
_OFTEN = 10  # cases per deviation


class Paint(NamedTuple):
    """How a step differs from a plain one. A border of its own is dashed."""

    fill: str | None = None
    stroke: str | None = None
    width: float | None = None


@dataclass(frozen=True)
class Annotations:
    """What to show at each transition, by its id."""

    frequencies: Mapping[str, float]
    probabilities: Mapping[str, float]
    elements: Mapping[str, str]  # the id of its element in an SVG
    counts: ObservedCounts | None = None  # whose events are the frequencies
    cases: int = 0  # that were counted; with any, the steps that deviate are marked

    @cached_property
    def _most(self) -> float:
        return max((self.frequencies or self.probabilities).values(), default=0) or 1

    def fraction(self, id: str) -> float:
        """From 0 to 1, beside the most frequent or likely transition."""
        return (self.frequencies or self.probabilities).get(id, 0) / self._most

    def text(self, id: str, *, brief: bool = False) -> str:
        """A step with no alternative needs no "100%". In brief, a probability stands alone."""
        counted = id in self.frequencies and not (brief and id in self.probabilities)
        parts = [f"{self.frequencies[id]:,.0f}"] if counted else []
        if (p := self.probabilities.get(id, 1)) < 1:
            parts.append(percent(p))
        return " · ".join(parts)

    def total(self, ids: Sequence[str]) -> str:
        counts = [self.frequencies[id] for id in ids if id in self.frequencies]
        return f"{sum(counts):,.0f}" if counts else ""

    @cached_property
    def _most_passes(self) -> int:
        return max(self.counts.passes.values() if self.counts else (), default=0) or 1

    def line(self, id: str) -> dict[str, object]:
        counts = self.counts
        fraction = counts.passes.get(id, 0) / self._most_passes if counts else self.fraction(id)
        return _thickness(fraction)

    def _times(self, ids: Sequence[str]) -> list[int]:
        """Extra, missing, and missing as one of several."""
        if (counts := self.counts) is None:
            return [0, 0, 0]
        kinds = counts.extra, counts.missing, counts.missing_one_of
        return [sum(times.get(id, 0) for id in ids) for times in kinds]

    def deviations(self, ids: Sequence[str]) -> list[tuple[str, str]]:
        """Those of the transitions together, each as its kind and its text."""
        texts = (
            ("extra", "incl. {:,} extra"),
            ("missing", "{:,} missing"),
            ("missing", "{:,} missing*"),
        )
        found = zip(texts, self._times(ids), strict=True)
        return [(kind, text.format(times)) for (kind, text), times in found if times]

    def paint(self, ids: Sequence[str]) -> Paint:
        """Of the step that stands for these transitions. It is paler where marks must stand out."""
        depth = max(map(self.fraction, ids), default=0) ** 0.5 / (4 if self.cases else 1)
        fill = blend(_PALE, _DEEP, depth) if ids else None
        extra, *missing = self._times(ids) if self.cases else (0, 0)
        if extra:
            fill = _OFTEN_EXTRA if _OFTEN * extra >= self.cases else _EXTRA
        if not any(missing):
            return Paint(fill)
        return Paint(fill, _MISSING, 4 if _OFTEN * sum(missing) >= self.cases else 2)

    def identity(self, id: str) -> dict[str, object]:
        return {"id": self.elements[id], "class": "transition"} if id in self.elements else {}

    def activity(self, id: str, name: str, copies: Sequence[str] = ()) -> dict[str, object]:
        """`copies` are further transitions that the box stands for."""
        ids = [id, *copies]
        text = self.total(ids) if copies else self.text(id)
        fill, stroke, width = self.paint(ids)
        border = {"color": stroke, "penwidth": width} if stroke else {}
        figures = filter(None, [text, *(text for _, text in self.deviations(ids))])
        label = "\n".join([*wrap(name, _LINE_LENGTH), *figures])
        style = "rounded,filled" + ",dashed" * bool(stroke)
        box = {"label": label, "shape": "box", "style": style, "fillcolor": fill}
        look = {"margin": "0.1,0.06", "width": 0.5, "height": 0.5}
        return self.identity(id) | border | box | look

    def silent(self, id: str) -> dict[str, object]:
        if text := self.text(id, brief=True):
            look = {"label": text, "fontcolor": "white", "fontsize": 13, "margin": "0.04,0"}
            return self.identity(id) | look | _bar(0.3)
        return self.identity(id) | _bar(0.35)


def blend(low: str, high: str, depth: float) -> str:
    """
    >>> blend("#000000", "#204060", 0.5)
    '#102030'
    """
    ends = zip(bytes.fromhex(low[1:]), bytes.fromhex(high[1:]), strict=True)
    return "#" + bytes(round(a + (b - a) * depth) for a, b in ends).hex()


def _thickness(fraction: float) -> dict[str, object]:
    return {"penwidth": round(1 + 2.5 * fraction**0.5, 2)}


def _bar(height: float) -> dict[str, object]:
    return {"shape": "box", "fillcolor": INK, "width": 0.11, "height": height}


def _circle(size: float, **attributes: object) -> dict[str, object]:
    return {"shape": "circle", "fixedsize": "true", "width": size, **attributes}


def canvas(**attributes: object) -> Dot:
    dot = Dot(bgcolor="white", pad=0.2, outputorder="edgesfirst", **attributes)
    text = {"fontname": "Helvetica", "fontcolor": INK}
    dot.defaults["node"].update(label="", style="filled", fillcolor="white", color=INK, **text)
    dot.defaults["edge"].update(color=LINE, arrowsize=0.6, fontsize=13, **text)
    return dot


def net_graph(net: PetriNet, annotations: Annotations, places: Mapping[str, str]) -> Dot:
    """Silent transitions are dark bars. Initial places hold tokens; final ones have two rings."""
    dot = canvas(rankdir="LR", nodesep=0.28, ranksep=0.22)
    # Graphviz breaks cycles by a search from the first node, so the start comes first.
    for place in sorted(range(len(net.places)), key=lambda place: not net.initial[place]):
        look = _circle(0.26, id=places[net.places[place]], class_="place")
        if tokens := net.final[place]:
            look |= {"peripheries": 2, "fillcolor": END_COLOUR}
            look["xlabel"] = tokens if tokens > 1 else ""
        if tokens := net.initial[place]:
            look |= {"fillcolor": START_COLOUR, "width": 0.34, "class_": "place start"}
            look["label"] = tokens if tokens > 1 else "●"
        dot.node(f"p{place}", **look)
    for number, transition in enumerate(net.transitions):
        id, label, name = transition.id, transition.label, f"t{number}"
        look = annotations.silent(id) if label is None else annotations.activity(id, label)
        dot.node(name, **look)
        arcs = [(f"p{place}", name, weight) for place, weight in transition.inputs]
        arcs += [(name, f"p{place}", weight) for place, weight in transition.outputs]
        for source, target, weight in arcs:
            inscription = {"label": weight} if weight > 1 else {}
            dot.edge(source, target, **annotations.line(id), **inscription)
    return dot


def tree_graph(tree: ProcessTree, annotations: Annotations) -> Dot:
    """Children run from left to right, or from top to bottom in a tree too deep for a slide."""
    depth: int = tree.fold(lambda _, below: 1 + max(below, default=0))
    direction, port = ("LR", "w") if depth > _UPRIGHT_DEPTH else ("TB", "n")
    dot = canvas(rankdir=direction, ordering="out", nodesep=0.14, ranksep=0.4)
    parents: list[str] = []
    for index, current in enumerate(tree.walk()):
        id = f"n{index}"
        if current.operator is not None:
            dot.node(id, **_circle(0.42, label=current.operator.value, fontsize=18))
        elif current.label is not None:
            dot.node(id, **annotations.activity(id, current.label))
        else:
            label = f"τ {annotations.text(id)}".strip()
            dot.node(id, **annotations.silent(id) | {"label": label, "fontcolor": "white"})
        if parents:
            dot.edge(parents.pop(), id, arrowhead="none", headport=port)
        parents += [id] * len(current.children)
    return dot


def bpmn_graph(diagram: Bpmn, annotations: Annotations, *, flows: bool) -> Dot:
    """With `flows`, the annotations are of the diagram's own net, and so cover its branches."""
    dot = canvas(rankdir="LR", nodesep=0.3, ranksep=0.28)
    nodes = sorted(diagram.nodes, key=lambda node: node.kind is not Kind.START)
    names = {node.id: f"n{number}" for number, node in enumerate(nodes)}
    steps = _steps_of(diagram) if flows else {}
    for node in nodes:
        dot.node(names[node.id], **_bpmn_shape(node, annotations, steps.get(node.id, [])))
    for node in nodes:
        holder = node.parent if node.kind is Kind.START else node.trigger.host or node.compensates
        if holder is not None and holder != node.id:
            dot.edge(names[holder], names[node.id], style="dashed", arrowhead="none")
    counts = annotations.counts if flows and diagram.is_plain else None
    tokens = _flow_tokens(diagram, counts.passes) if counts else {}
    most = max(tokens.values(), default=0) or 1
    for number, flow in enumerate(diagram.flows):
        lines = wrap(flow.name or "", _LINE_LENGTH)
        if flows and f"flow{number}" not in names and (text := annotations.text(f"flow{number}")):
            lines.append(text)
        # Graphviz makes room for a label, which only a name is worth.
        label = {"label" if flow.name else "xlabel": "\n".join(lines)} if lines else {}
        line = _thickness(tokens[number] / most) if tokens else {}
        dot.edge(names[flow.source], names[flow.target], **label, **line)
    return dot


def _flow_tokens(diagram: Bpmn, passes: Mapping[str, int]) -> dict[int, int]:
    """How many tokens took each flow, or nothing if the passes of its net leave that open.

    The net has no transition for most flows, but what enters a node also leaves it.
    """
    graph = diagram.graph()
    names = {flow: f"flow{flow}" for flow in graph.flows if f"flow{flow}" not in graph.nodes}
    tokens = {flow: passes[name] for flow, name in names.items() if name in passes}
    pending = list(graph.nodes)
    while pending:
        node, found = graph.nodes[pending.pop()], dict[int, int | None]()
        entering, leaving = list(graph.inflows[node.id]), list(graph.outflows[node.id])
        own = passes.get(node.id) if node.kind is not Kind.XOR and not node.loops else None
        if node.kind is Kind.AND:
            known = [tokens[flow] for flow in entering + leaving if flow in tokens]
            found = dict.fromkeys(entering + leaving, known[0] if known else own)
        elif own is not None:
            found = dict.fromkeys(leaving + entering * (len(entering) == 1), own)
        elif entering and (node.kind is Kind.XOR or len(leaving) == 1):
            unknown = [flow for flow in entering + leaving if flow not in tokens]
            if len(unknown) == 1:
                arrived, left = (
                    sum(tokens.get(f, 0) for f in side) for side in (entering, leaving)
                )
                found = {unknown[0]: abs(arrived - left)}
        for flow, count in found.items():
            if flow not in tokens and count is not None:
                tokens[flow] = count
                pending += graph.flows[flow][:2]
    return tokens if len(tokens) == len(graph.flows) else {}


def _steps_of(diagram: Bpmn) -> dict[str, list[str]]:
    """The visible transitions of each node: its own, and the copies made for its element."""
    first = {node.element or node.id: node.id for node in reversed(diagram.nodes)}
    steps: dict[str, list[str]] = {node.id: [] for node in diagram.nodes}
    for t in diagram.to_net().transitions:
        if t.element is not None:
            steps[t.id if t.id in steps else first[t.element]].append(t.id)
    return steps


def _bpmn_shape(node: Node, annotations: Annotations, steps: Sequence[str]) -> dict[str, object]:
    if node.kind is Kind.TASK or steps:
        look = annotations.activity(steps[0] if steps else node.id, node.name or "", steps[1:])
        return look | {"label": f"{look['label']}\n↻"} if node.loops else look
    if node.kind in CONTAINERS:
        lines = [*wrap(node.name or "", _LINE_LENGTH), "[+] ↻" if node.loops else "[+]"]
        return {"label": "\n".join(lines), "shape": "box", "style": "rounded,dashed"}
    if node.kind in _MARKERS:
        look = _circle(0.48, height=0.48, shape="diamond", label=_MARKERS[node.kind], fontsize=18)
    elif node.kind is Kind.EVENT:
        look = _circle(0.28, peripheries=2)
    elif node.kind is Kind.START:
        look = _circle(0.36, fillcolor=START_COLOUR)
    else:
        look = _circle(0.36, fillcolor=END_COLOUR, penwidth=3)
    if node.name:
        look |= {"xlabel": "\n".join(wrap(node.name, _LINE_LENGTH)), "fontsize": 14}
    role = "gateway" if node.kind in _MARKERS else "event" + " start" * (node.kind is Kind.START)
    look |= annotations.identity(node.id)
    return look | {"class": f"{look.get('class', '')} {role}".strip()}
