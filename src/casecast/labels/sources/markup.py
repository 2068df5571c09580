"""Where an XML file spells its elements, attributes and text. lxml gives no offsets."""

import re
from functools import partial
from html import escape, unescape
from pathlib import Path

from casecast.formats.xml import Element, parse_xml
from casecast.labels.sources.nodes import Node
from casecast.labels.sources.text import Source, Span, verbatim

_QUOTED = r""""[^"]*+"|'[^']*+'"""
_ASIDE = r"<!--.*?-->|<\?.*?\?>"
_MARKUP = re.compile(
    rf"""(?P<tag><[^!?/](?:[^>"']++|{_QUOTED})*+>)|{_ASIDE}|<!\[CDATA\[.*?]]>"""
    rf"""|<!(?:[^>\["']++|{_QUOTED})*+""",  # a declaration, up to its inner subset
    re.DOTALL,
)
_ATTRIBUTE = re.compile(rf"([^\s=]+)\s*=\s*({_QUOTED})")
_CONTENT = re.compile(r"\s*<!\[CDATA\[((?:(?!]]>).)*+)]]>\s*</|([^<]*+)</", re.DOTALL)
_BLANK = r"(?:\s|&#0*(?:9|10|13|32|160);|&#x0*(?:[9aAdD]|20|[aA]0);)"
_TRIMMED = re.compile(rf"{_BLANK}*+((?:{_BLANK}*+.)*+)", re.DOTALL)
_ESCAPE = re.compile(r"&(?:#\w+|amp|lt|gt|quot|apos);|\r\n?")


class Markup:
    def __init__(self, path: Path) -> None:
        self.root = parse_xml(path)
        self.source = Source(path, self.root.getroottree().docinfo.encoding or "utf-8")
        tags = [found.span() for found in _MARKUP.finditer(self.source.text) if found.lastgroup]
        elements = list(self.root.iter("*"))
        # The counts differ only if an entity stands for elements, which then have no place.
        self._tags = dict(zip(elements, tags, strict=True)) if len(tags) == len(elements) else {}

    def named_by_attribute(self, element: Element, model: str) -> Node:
        """The element, labelled by its `name` attribute."""
        spans = []
        start, end = self._tags.get(element, (0, 0))
        for found in _ATTRIBUTE.finditer(self.source.text, start, end):
            if found[1] == "name":
                spell = partial(_spelled, quote=found[2][0])
                spans.append(Span(*self._trimmed(found.start(2) + 1, found.end(2) - 1), spell))
        return self.node(element, model, element.get("name"), spans)

    def node(self, element: Element, model: str, label: str | None, spans: list[Span]) -> Node:
        tag = self._tags.get(element)
        line = self.source.line(tag[0]) if tag else element.sourceline
        return Node(model, element.get("id", ""), (label or "").strip(), line, spans=tuple(spans))

    def text_spans(self, element: Element | None) -> list[Span]:
        """Where the element's text is, unless a comment or the like interrupts it."""
        if element is None or not element.text or element not in self._tags:
            return []
        found = _CONTENT.match(self.source.text, self._tags[element][1])
        if not found:
            return []
        if found[1] is None:
            return [Span(*self._trimmed(*found.span(2)), _spelled)]
        return [Span(*self._trimmed(*found.span(1)), verbatim)]

    def _trimmed(self, start: int, end: int) -> tuple[int, int]:
        found = _TRIMMED.match(self.source.text, start, end)
        assert found
        return found.span(1)


def _spelled(label: str, old: str, quote: str = "") -> str:
    """Escape each character as the old label did, so that line breaks keep their spelling.

    >>> _spelled("Check\\nR&D", "R&#38;D&#xA;check", '"')
    'Check&#xA;R&#38;D'
    """
    spellings = {"\r": "&#13;"}
    if quote:
        spellings |= {"\n": "&#10;", "\t": "&#9;", quote: f"&#{ord(quote)};"}
    for spelling in _ESCAPE.findall(old):
        if spelling.startswith("&#"):
            digits = spelling[2:-1]
            spellings[chr(int(digits[1:], 16) if digits[0] == "x" else int(digits))] = spelling
        elif spelling[0] == "&":
            spellings[unescape(spelling)] = spelling
        elif not quote:
            spellings["\n"] = spelling
    return "".join(spellings.get(char) or escape(char, quote=False) for char in label)
