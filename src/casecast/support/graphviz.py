"""Writing DOT, and running the Graphviz that pygraphviz bundles."""

import json
import re
import subprocess
import sys
import textwrap
from unicodedata import bidirectional

from casecast.errors import LimitError, OutputError
from casecast.support.interrupts import on_interrupt
from casecast.support.limits import check_limit

MAX_LAYOUT_ELEMENTS = 10_000  # nodes plus edges
MAX_LAYOUT_SECONDS = 120
POINTS_PER_INCH = 72

_HASTY_FROM_ELEMENTS = 800
_HASTY = {"mclimit": 0.1, "splines": "line"}
_UNSHOWN = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_LEFT_TO_RIGHT, _RIGHT_TO_LEFT, _POP = "\u202a", "\u202b", "\u202c"  # Unicode's embeddings
_GEOMETRY = ("pos", "lp", "xlp", "width", "height")

# Graphviz is not thread-safe, ignores Ctrl-C and recurses in C, so it gets a process of its own.
_PROGRAM = """
import sys, pygraphviz
graph = pygraphviz.AGraph(string=sys.stdin.buffer.read().decode())
sys.stdout.buffer.write(graph.draw(format=sys.argv[1], prog=sys.argv[2]))
"""


Attributes = dict[str, object]
Point = tuple[float, float]


class FlushLeft(str):
    """A label whose lines begin at the left."""


class Dot:
    """A directed graph in the DOT language. Every attribute value is quoted as plain text."""

    def __init__(self, **attributes: object) -> None:
        self.attributes = attributes
        self.defaults: dict[str, Attributes] = {"node": {}, "edge": {}}
        self.nodes: dict[str, Attributes] = {}
        self.edges: list[tuple[str, str, Attributes]] = []
        self.placed = False

    def node(self, name: str, **attributes: object) -> None:
        self.nodes[name] = attributes

    def edge(self, source: str, target: str, **attributes: object) -> None:
        self.edges.append((source, target, attributes | {"number": len(self.edges)}))

    def source(self) -> bytes:
        attributes = self.attributes
        if len(self.nodes) + len(self.edges) >= _HASTY_FROM_ELEMENTS:
            # Straightening edges (nslimit) is quick in a tree, but takes minutes in nested blocks.
            attributes = attributes | _HASTY | {"nslimit": int(len(self.edges) < len(self.nodes))}
        lines = [
            *(
                f"{kind} {_attributes(a)}"
                for kind, a in {"graph": attributes, **self.defaults}.items()
            ),
            *(f"{_quote(name)} {_attributes(a)}" for name, a in self.nodes.items()),
            *(f"{_quote(s)} -> {_quote(t)} {_attributes(a)}" for s, t, a in self.edges),
        ]
        return "\n".join(["digraph {", *(f"  {line};" for line in lines), "}\n"]).encode()

    def lay_out(self) -> None:
        """Arrange the graph in layers: set the positions and sizes of all nodes and edges."""
        drawn = json.loads(self.render("json0"))
        pairs = [(self.nodes[node["name"]], node) for node in drawn["objects"]]
        pairs += [(self.edges[int(edge["number"])][2], edge) for edge in drawn.get("edges", [])]
        for attributes, found in pairs:
            attributes.update({key: found[key] for key in _GEOMETRY if key in found})
        self.placed = True

    def render(self, format: str) -> bytes:
        """The graph in one of Graphviz's output formats, laid out unless it already is."""
        remedy = "simplify the model, or write it as .pnml or .dot"
        size = len(self.nodes) + len(self.edges)
        check_limit(size, MAX_LAYOUT_ELEMENTS, "The layout", "nodes and edges", remedy)
        command = [sys.executable, "-P", "-c", _PROGRAM, format, "nop2" if self.placed else "dot"]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe) as done:
            try:
                with on_interrupt(done.kill):
                    drawn, errors = done.communicate(self.source(), MAX_LAYOUT_SECONDS)
            except subprocess.TimeoutExpired:
                raise LimitError(
                    f"The layout is past the limit of {MAX_LAYOUT_SECONDS} seconds; {remedy}."
                ) from None
            finally:
                done.kill()
        if done.returncode:
            said = errors.decode(errors="replace").strip().splitlines()
            cause = said[-1] if said else f"exit status {done.returncode}"
            if cause.startswith(("ImportError", "ModuleNotFoundError")):
                remedy = "install what is missing (on Linux, pygraphviz needs glib, expat and X11)"
            raise OutputError(f"Graphviz failed ({cause}); {remedy}.")
        return drawn


def point(text: object) -> Point:
    """A position as Graphviz spells it, in points from the bottom left."""
    x, y = str(text).split(",")[-2:]
    return float(x), float(y)


def visible(name: object) -> str:
    """The name with its control characters spelt out, but for line breaks."""
    return _UNSHOWN.sub(lambda found: repr(found[0])[1:-1], str(name))


def wrap(name: str, width: int) -> list[str]:
    """The name's lines, broken between words. Each keeps the direction of the whole name."""
    breaker = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
    lines = [line for part in visible(name).split("\n") for line in breaker.wrap(part)]
    strong = [kind for kind in map(bidirectional, name) if kind in ("L", "R", "AL")]
    if {*strong} <= {"L"}:
        return lines
    # A line is drawn by itself, so its digits, brackets and foreign words would change sides.
    plain, mark = ({"L"}, _LEFT_TO_RIGHT) if strong[0] == "L" else ({"R", "AL"}, _RIGHT_TO_LEFT)
    return [
        line if {*map(bidirectional, line)} <= plain | {"WS", "NSM"} else f"{mark}{line}{_POP}"
        for line in lines
    ]


def _quote(value: object) -> str:
    # Graphviz reads backslash escapes and HTML entities even in a quoted label.
    text = str(value).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
    if isinstance(value, FlushLeft):
        return '"' + f"{text}\n".replace("\n", "\\l") + '"'
    return '"' + text.replace("\n", "\\n") + '"'


def _attributes(attributes: Attributes) -> str:
    pairs = (f"{name.rstrip('_')}={_quote(value)}" for name, value in attributes.items())
    return f"[{', '.join(pairs)}]"
