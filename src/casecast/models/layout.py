"""A BPMN diagram as its author drew it. The y axis points down."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from casecast.support.graphviz import Point


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @property
    def centre(self) -> Point:
        return self.x + self.width / 2, self.y + self.height / 2


class Shape(NamedTuple):
    element: str  # its id in the file
    kind: str  # its tag, such as "userTask" or "lane"
    name: str
    box: Box
    label: Box | None
    marks: frozenset[str]  # an event's triggers, and words such as "loop" or "vertical"


class Edge(NamedTuple):
    kind: str  # its tag, such as "sequenceFlow"
    name: str
    points: tuple[Point, ...]
    label: Box | None
    marks: frozenset[str]  # "default", "conditional" or "directed"


class Plane(NamedTuple):
    """One sheet. A collapsed sub-process or a called process may have its own."""

    name: str
    shapes: tuple[Shape, ...]
    edges: tuple[Edge, ...]


@dataclass(frozen=True)
class Layout:
    planes: tuple[Plane, ...]
    parents: Mapping[str, str]  # per element: the sub-process that holds it, or a call of it

    def lineage(self, element: str) -> list[str]:
        """The element, and then what it lies in, from the inside out."""
        found = [element]
        while (parent := self.parents.get(found[-1])) is not None and parent not in found:
            found.append(parent)
        return found
