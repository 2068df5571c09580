"""Writing SVG by hand, for pictures whose layout is given."""

import math
from collections.abc import Iterable, Sequence
from unicodedata import east_asian_width

from lxml import etree

from casecast.formats.xml import Element
from casecast.models.layout import Box
from casecast.support.graphviz import Point, wrap

LEADING = 1.15  # of the font's size

_SVG = "http://www.w3.org/2000/svg"
_MARGIN = 12


class Svg:
    """Text and attributes go through lxml, which escapes them."""

    def __init__(self, id: str) -> None:
        self.root = etree.Element(f"{{{_SVG}}}svg", nsmap={None: _SVG})
        self.graph = add(self.root, "g", id=id, class_="graph", font_family="Helvetica,sans-Serif")
        self._background = add(self.graph, "polygon", fill="white")
        self._left = self._top = math.inf
        self._right = self._bottom = -math.inf

    @property
    def extent(self) -> Box:
        return Box(self._left, self._top, self._right - self._left, self._bottom - self._top)

    def cover(self, box: Box) -> None:
        self._left, self._right = min(self._left, box.x), max(self._right, box.x + box.width)
        self._top, self._bottom = min(self._top, box.y), max(self._bottom, box.y + box.height)

    def text(
        self, group: Element, lines: Sequence[str], at: Point, size: float, **look: object
    ) -> None:
        """Lines around a point: on both sides of it, unless `text_anchor` is "start"."""
        look = {"text_anchor": "middle", **look}
        width, height = max(map(text_width, lines), default=0) * size, len(lines) * size * LEADING
        left, top = at[0] - width / 2 * (look["text_anchor"] == "middle"), at[1] - height / 2
        if "transform" not in look:
            self.cover(Box(left, top, width, height))
        for number, line in enumerate(lines):
            y = top + (number * LEADING + 0.9) * size
            add(group, "text", x=at[0], y=y, font_size=size, **look).text = line

    def source(self) -> bytes:
        x, y, width, height = self.extent
        x, y, width, height = x - _MARGIN, y - _MARGIN, width + 2 * _MARGIN, height + 2 * _MARGIN
        corners = (x, y), (x + width, y), (x + width, y + height), (x, y + height)
        self._background.set("points", spelt(corners))
        self.root.set("width", f"{width:.0f}pt")
        self.root.set("height", f"{height:.0f}pt")
        self.root.set("viewBox", f"{x:.1f} {y:.1f} {width:.1f} {height:.1f}")
        return etree.tostring(self.root, encoding="UTF-8")


def add(parent: Element, tag: str, **attributes: object) -> Element:
    """Underscores in names become hyphens, and None leaves an attribute out."""
    values = {
        name.rstrip("_").replace("_", "-"): format(value, ".1f" if isinstance(value, float) else "")
        for name, value in attributes.items()
        if value is not None
    }
    return etree.SubElement(parent, f"{{{_SVG}}}{tag}", values)


def spelt(points: Iterable[Point]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


def text_width(text: str) -> float:
    """At a font size of 1, by the widest of the usual fonts."""
    return sum(map(_letter_width, text))


def _letter_width(letter: str) -> float:
    if east_asian_width(letter) in "WF" or letter in "MWm%@→":
        return 1
    return 0.37 if letter in " ,.:()iljtfrI" else 0.73 if letter.isupper() else 0.62


def lines_within(text: str, width: float) -> list[str]:
    """The text's lines at a font size of 1. Only a script without spaces is broken inside words."""
    most = max(1, int(width))
    words = text.split(" ")
    text = " ".join(
        " ".join(word[n : n + most] for n in range(0, len(word), most))
        if any(east_asian_width(letter) in "WF" for letter in word)
        else word
        for word in words
    )
    limit = max([width, *map(text_width, text.split())])
    letters = int(limit / 0.42) + 1
    while max(map(text_width, lines := wrap(text, letters)), default=0) > limit and letters > 1:
        letters = letters * 9 // 10
    return lines
