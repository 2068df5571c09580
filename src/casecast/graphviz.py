"""Writing DOT, and running the Graphviz that pygraphviz bundles."""

import subprocess
import sys
import textwrap
import unicodedata

from casecast.errors import LimitError, OutputError
from casecast.limits import check_limit

MAX_LAYOUT_ELEMENTS = 10_000  # nodes plus edges
MAX_LAYOUT_SECONDS = 120

_HASTY_FROM_ELEMENTS = 800

# Graphviz is not thread-safe, ignores Ctrl-C and recurses in C, so it gets a process of its own.
_PROGRAM = """
import sys, pygraphviz
graph = pygraphviz.AGraph(string=sys.stdin.buffer.read().decode())
sys.stdout.buffer.write(graph.draw(format=sys.argv[1], prog="dot"))
"""


class Dot:
    """A directed graph in the DOT language. Every attribute value is quoted as plain text."""

    def __init__(self, **attributes: object) -> None:
        self._lines: list[str] = []
        self._size = 0
        self.attributes = attributes

    def defaults(self, kind: str, **attributes: object) -> None:
        self._lines.append(f"{kind} {_attributes(attributes)}")

    def node(self, name: str, **attributes: object) -> None:
        self._size += 1
        self._lines.append(f"{_quote(name)} {_attributes(attributes)}")

    def edge(self, source: str, target: str, **attributes: object) -> None:
        self._size += 1
        self._lines.append(f"{_quote(source)} -> {_quote(target)} {_attributes(attributes)}")

    def source(self) -> bytes:
        attributes = self.attributes
        if self._size >= _HASTY_FROM_ELEMENTS:
            attributes = attributes | {"nslimit": 1, "mclimit": 0.1, "splines": "line"}
        lines = [f"graph {_attributes(attributes)}", *self._lines]
        return "\n".join(["digraph {", *(f"  {line};" for line in lines), "}\n"]).encode()

    def render(self, format: str) -> bytes:
        """Lay the graph out in layers, and give it in one of Graphviz's output formats."""
        remedy = "simplify the model, or write it as .pnml or .dot"
        check_limit(self._size, MAX_LAYOUT_ELEMENTS, "The layout", "nodes and edges", remedy)
        command = [sys.executable, "-P", "-c", _PROGRAM, format]
        try:
            done = subprocess.run(
                command, input=self.source(), capture_output=True, timeout=MAX_LAYOUT_SECONDS
            )
        except subprocess.TimeoutExpired:
            raise LimitError(
                f"The layout is past the limit of {MAX_LAYOUT_SECONDS} seconds; {remedy}."
            ) from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().splitlines()
            cause = said[-1] if said else f"exit status {done.returncode}"
            if cause.startswith(("ImportError", "ModuleNotFoundError")):
                remedy = "install what is missing (on Linux, pygraphviz needs glib, expat and X11)"
            raise OutputError(f"Graphviz failed ({cause}); {remedy}.")
        return done.stdout


def wrap(name: str, width: int) -> list[str]:
    """The name's lines, broken between words. Control characters are spelt out."""
    shown = "".join(
        repr(character)[1:-1]
        if character != "\n"
        and (unicodedata.category(character) in ("Cc", "Cs") or character in "\ufffe\uffff")
        else character
        for character in name
    )
    breaker = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
    return [line for part in shown.split("\n") for line in breaker.wrap(part)]


def _quote(value: object) -> str:
    # Graphviz reads backslash escapes and HTML entities even in a quoted label.
    text = str(value).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
    return '"' + text.replace("\n", "\\n") + '"'


def _attributes(attributes: dict[str, object]) -> str:
    pairs = (f"{name.rstrip('_')}={_quote(value)}" for name, value in attributes.items())
    return f"[{', '.join(pairs)}]"
