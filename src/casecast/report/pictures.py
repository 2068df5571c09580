"""Pictures of process models as SVG, PNG and DOT, in a file or as part of a page."""

import math
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from lxml import etree
from markupsafe import Markup

from casecast.errors import LimitError, OutputError, UsageError
from casecast.models.bpmn import Bpmn
from casecast.models.petri import PetriNet, ProcessModel, as_net
from casecast.models.tree import ProcessTree
from casecast.report.folding import fold
from casecast.report.shapes import Annotations, bpmn_graph, net_graph, tree_graph
from casecast.support.files import StrPath, atomic_output
from casecast.support.graphviz import Dot

PICTURE_SUFFIXES = (".svg", ".png", ".dot")

MAX_PNG_PIXELS = 8_000  # along either side; a larger picture is scaled down
MAX_PAGE_ELEMENTS = 4_000  # places, transitions and arcs

_DOTS_PER_INCH = 144


def element_ids(net: PetriNet, *, prefix: str = "model") -> dict[str, str]:
    """For the id of each place and transition, the id of its `<g>` in an SVG from `draw`.

    They are made from positions, never from names, so they are safe in scripts and selectors.

    >>> from casecast.models.tree import leaf
    >>> element_ids(leaf("pay").to_net())
    {'source': 'model-place-0', 'sink': 'model-place-1', 'n0': 'model-transition-0'}
    """
    if not re.fullmatch("[A-Za-z][A-Za-z0-9_-]*", prefix):
        raise UsageError(f"`prefix` cannot be {prefix!r}; use a letter, then letters and digits.")
    places = {id: f"{prefix}-place-{number}" for number, id in enumerate(net.places)}
    return places | {t.id: f"{prefix}-transition-{n}" for n, t in enumerate(net.transitions)}


def draw(
    model: ProcessModel,
    format: str = "svg",
    *,
    frequencies: Mapping[str, float] | None = None,
    probabilities: Mapping[str, float] | None = None,
    prefix: str = "model",
) -> bytes:
    """A picture of a net, tree, BPMN diagram or automaton, as "svg", "png" or "dot".

    `frequencies` and `probabilities` are keyed by the transition ids of `model.to_net()`.
    An SVG has no XML prolog, so it can stand inside HTML; give each picture on a page its own
    `prefix` for its `element_ids`.
    """
    if f".{format}" not in PICTURE_SUFFIXES:
        raise UsageError(f"{format!r} is not a picture format; choose svg, png or dot.")
    net = as_net(model)
    ids = element_ids(net, prefix=prefix)
    transitions = {transition.id: ids[transition.id] for transition in net.transitions}
    annotations = Annotations(
        _checked(frequencies, transitions, "frequency", math.inf),
        _checked(probabilities, transitions, "probability", 1 + 1e-9),
        transitions,
    )
    if isinstance(model, ProcessTree):
        dot = tree_graph(model, annotations)
    elif isinstance(model, Bpmn):
        dot = bpmn_graph(model, annotations)
    elif isinstance(model, PetriNet):
        dot = net_graph(net, annotations, ids)
    else:  # this loads Numba, which the other pictures do without
        from casecast.predictors.automaton.model import Automaton
        from casecast.report.automaton_picture import automaton_graph

        if isinstance(model, Automaton):
            dot = automaton_graph(
                model, ids, frequencies=bool(frequencies), lay_out=format != "dot"
            )
        else:
            dot = net_graph(net, annotations, ids)
    dot.attributes["id"] = prefix
    if format != "dot" and not dot.placed:
        dot.lay_out()
        if not isinstance(model, ProcessTree):
            fold(dot)
    return rendered(dot, format)


def rendered(dot: Dot, format: str) -> bytes:
    if format == "dot":
        return dot.source()
    if format == "svg":
        return _embeddable(dot.render("svg"))
    _require_font()
    dot.attributes |= {"dpi": _DOTS_PER_INCH, "size": MAX_PNG_PIXELS // _DOTS_PER_INCH}
    return dot.render("png")


def save_picture(
    model: ProcessModel,
    path: StrPath,
    *,
    frequencies: Mapping[str, float] | None = None,
    probabilities: Mapping[str, float] | None = None,
) -> None:
    """Write `draw`'s picture in the format that the suffix names: .svg, .png or .dot."""
    format = Path(path).suffix.lower().removeprefix(".")
    content = draw(model, format, frequencies=frequencies, probabilities=probabilities)
    with atomic_output(path) as file:
        file.write(content)


class Picture(NamedTuple):
    svg: Markup | None
    reason: str = ""  # why there is none
    notation: str = ""  # "net" or "bpmn", which have a legend


def page_picture(
    model: ProcessModel,
    prefix: str,
    *,
    frequencies: Mapping[str, float] | None = None,
    probabilities: Mapping[str, float] | None = None,
) -> Picture:
    """A picture that cannot be drawn must not lose the rest of the page."""
    net = model.to_net()
    size = len(net.places) + sum(1 + len(t.inputs) + len(t.outputs) for t in net.transitions)
    if size > MAX_PAGE_ELEMENTS:
        return Picture(
            None,
            f"With {size:,} places, transitions and arcs, the net is past the limit of"
            f" {MAX_PAGE_ELEMENTS:,} for a picture in a page; save it as .svg or .pnml instead.",
        )
    try:
        svg = draw(model, frequencies=frequencies, probabilities=probabilities, prefix=prefix)
    except (LimitError, OutputError) as error:
        return Picture(None, str(error))
    notation = {PetriNet: "net", Bpmn: "bpmn"}.get(type(model), "")
    return Picture(Markup(svg.decode()), notation=notation)


def _checked(
    values: Mapping[str, float] | None, known: Mapping[str, str], what: str, bound: float
) -> Mapping[str, float]:
    for id, value in (values or {}).items():
        if id not in known:
            raise UsageError(f"{id!r} is not a transition id; take the ids from model.to_net().")
        if not 0 <= value < bound:
            raise UsageError(f"{value} is not a {what}; check the value for {id!r}.")
    return values or {}


def _embeddable(svg: bytes) -> bytes:
    root = etree.fromstring(svg, etree.XMLParser(remove_comments=True))
    # Graphviz's titles would show its node numbers as tooltips.
    etree.strip_elements(root, "{*}title")
    return etree.tostring(root, encoding="UTF-8")


@cache
def _require_font() -> None:
    """Without a font, Graphviz silently draws every letter as the same empty box."""
    pictures = set()
    for letter in "iW":
        dot = Dot()
        dot.node("probe", label=letter, fontname="Helvetica")
        pictures.add(dot.render("png"))
    if len(pictures) == 1:
        raise OutputError("A PNG needs a system font; install one, such as DejaVu, or write .svg.")
