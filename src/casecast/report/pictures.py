"""Pictures of process models as SVG, PNG and DOT, in a file or as part of a page."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from lxml import etree
from markupsafe import Markup

from casecast.conformance.counts import ObservedCounts
from casecast.errors import InputError, LimitError, OutputError, UsageError
from casecast.models.binding import bind
from casecast.models.bpmn import Bpmn, Kind
from casecast.models.conversion import to_bpmn
from casecast.models.petri import PetriNet, ProcessModel, as_net
from casecast.models.tree import ProcessTree
from casecast.report.bpmn_picture import own_picture
from casecast.report.folding import fold
from casecast.report.shapes import Annotations, bpmn_graph, net_graph, tree_graph
from casecast.support.files import StrPath, atomic_output
from casecast.support.graphviz import Dot, FlushLeft, wrap
from casecast.support.wording import counted

PICTURE_SUFFIXES = (".svg", ".png", ".dot")

MAX_PNG_PIXELS = 8_000  # along either side; a larger picture is scaled down
MAX_PAGE_ELEMENTS = 4_000  # places, transitions and arcs

_DOTS_PER_INCH = 144
_CAPTION_LENGTH = 110  # letters a line
_MOST_UNMODELLED = 30
_GATEWAYS = {
    Kind.XOR: "one of the branches at ×",
    Kind.AND: "all branches, in any order, at +",
    Kind.OR: "one or more branches at O",
}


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


def in_notation(model: ProcessModel, notation: str | None) -> ProcessModel:
    """The model as "bpmn", "net" or "tree". None gives BPMN if that can express the model."""
    if notation == "net":
        return as_net(model)
    if notation == "tree":
        if not isinstance(model, ProcessTree):
            raise UsageError("This model is no process tree; give `notation='bpmn'` or net.")
        return model
    if notation not in (None, "bpmn"):
        raise UsageError(f"{notation!r} is not a notation; choose bpmn, net or tree.")
    try:
        return to_bpmn(model)
    except InputError as error:
        if notation is None:
            return model
        raise UsageError(f"{str(error).partition('; ')[0]}; give `notation='net'`.") from None


def draw(
    model: ProcessModel,
    format: str = "svg",
    *,
    notation: str | None = None,
    counts: ObservedCounts | None = None,
    frequencies: Mapping[str, float] | None = None,
    probabilities: Mapping[str, float] | None = None,
    prefix: str = "model",
) -> bytes:
    """A picture of a net, tree, BPMN diagram or automaton, as "svg", "png" or "dot".

    `notation` is "bpmn", "net" or "tree". By default a model is drawn as what it is, but a tree
    as BPMN, unless it has figures for its silent steps, which BPMN does not show.
    The SVG of a BPMN file has that file's layout, unless it shows probabilities.
    `counts` come from `observed_counts`. `frequencies` and `probabilities` are figures of your
    own, keyed by the transition ids of `model.to_net()`.
    An SVG has no XML prolog, so it can stand inside HTML; give each picture on a page its own
    `prefix` for its `element_ids`.
    """
    if f".{format}" not in PICTURE_SUFFIXES:
        raise UsageError(f"{format!r} is not a picture format; choose svg, png or dot.")
    model = bind(model, counts.activities) if counts else model
    annotations = _annotations(model, prefix, counts, frequencies, probabilities)
    shown = _shown(model, notation, annotations)
    notes = [*_key(shown), *(_count_notes(counts) if counts else ())]
    lines = [line for text in notes for line in wrap(text, _CAPTION_LENGTH)]
    if format == "svg" and (svg := _as_its_author_drew_it(shown, annotations, prefix, lines)):
        return svg
    dot = _graph(model, shown, annotations, prefix, format != "dot")
    if lines:
        look = {"labeljust": "l", "fontname": "Helvetica", "fontsize": 13}
        dot.attributes |= {"label": FlushLeft("\n".join([" ", *lines])), **look}
    return rendered(dot, format)


def _as_its_author_drew_it(
    model: ProcessModel, annotations: Annotations, prefix: str, caption: Sequence[str] = ()
) -> bytes | None:
    """None if its file has no usable layout, or that has no place for some of the figures."""
    if not isinstance(model, Bpmn) or model.layout is None or annotations.probabilities:
        return None
    net = model.to_net()
    if any(t.label is None and t.id in annotations.frequencies for t in net.transitions):
        return None
    return own_picture(model.layout, net, annotations, prefix, caption)


def _key(model: ProcessModel) -> list[str]:
    """A file has no page around it to explain its signs."""
    if isinstance(model, Bpmn):
        kinds = {node.kind for node in model.nodes}
        signs = [meaning for kind, meaning in _GATEWAYS.items() if kind in kinds]
        return [f"A case takes {'; '.join(signs)}."] if signs else []
    if isinstance(model, PetriNet) and any(t.label is None for t in model.transitions):
        return ["A case waits in the circles. A dark bar is a silent step, which leaves no event."]
    return []


def _count_notes(counts: ObservedCounts) -> list[str]:
    """How to read the counts in a picture, and what it leaves out."""
    notes = ["A number counts the activity's events in the log."]
    if any(counts.extra.values()):
        notes[0] += " Extra ones happened where the model has no room for them."
    if any(counts.missing.values()) or any(counts.missing_one_of.values()):
        notes[0] += " Missing: the model needed the step, and the case went without."
    if any(counts.missing_one_of.values()):
        notes.append("* One of several steps is missing. Any would do, so each shows the count.")
    if counts.unmodelled:
        names = [f"{name} ({events:,})" for name, events in counts.unmodelled.items()]
        rarer = len(names) - _MOST_UNMODELLED
        more = [f"and {counted(rarer, 'rarer activity', 'rarer activities')}"] * (rarer > 0)
        listed = "; ".join(names[:_MOST_UNMODELLED] + more)
        notes.append(f"In the log, but not in the model: {listed}.")
    if counts.unaligned:
        cases = counted(counts.unaligned, "case")
        notes.append(f"Extra and missing steps leave out {cases} that could not be aligned.")
    return notes


def _annotations(
    model: ProcessModel,
    prefix: str,
    counts: ObservedCounts | None,
    frequencies: Mapping[str, float] | None,
    probabilities: Mapping[str, float] | None,
) -> Annotations:
    if counts and frequencies:
        raise UsageError("A step has room for one count; give either counts or frequencies.")
    net = as_net(model)
    ids = element_ids(net, prefix=prefix)
    transitions = {transition.id: ids[transition.id] for transition in net.transitions}
    return Annotations(
        _checked(counts.events if counts else frequencies, transitions, "frequency", math.inf),
        _checked(probabilities, transitions, "probability", 1 + 1e-9),
        transitions,
        counts,
    )


def _shown(model: ProcessModel, notation: str | None, annotations: Annotations) -> ProcessModel:
    if notation is not None:
        return in_notation(model, notation)
    if not isinstance(model, ProcessTree):
        return model
    silent = {t.id for t in model.to_net().transitions if t.label is None}
    needs_tree = silent & {*annotations.frequencies, *annotations.probabilities}
    return model if needs_tree else in_notation(model, None)


def _graph(
    model: ProcessModel, shown: ProcessModel, annotations: Annotations, prefix: str, lay_out: bool
) -> Dot:
    """`shown` is the model in the notation to draw."""
    net = as_net(model)
    ids = element_ids(net, prefix=prefix)
    if isinstance(shown, ProcessTree):
        dot = tree_graph(shown, annotations)
    elif isinstance(shown, Bpmn):
        dot = bpmn_graph(shown, annotations, flows=shown is model)
    elif isinstance(shown, PetriNet):
        dot = net_graph(net, annotations, ids)
    else:  # this loads Numba, which the other pictures do without
        from casecast.predictors.automaton.model import Automaton
        from casecast.report.automaton_picture import automaton_graph

        if isinstance(shown, Automaton):
            has_counts = bool(annotations.frequencies)
            dot = automaton_graph(shown, ids, frequencies=has_counts, lay_out=lay_out)
        else:
            dot = net_graph(net, annotations, ids)
    dot.attributes["id"] = prefix
    if lay_out and not dot.placed:
        dot.lay_out()
        if not isinstance(shown, ProcessTree):
            fold(dot)
    return dot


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
    notation: str | None = None,
    counts: ObservedCounts | None = None,
    frequencies: Mapping[str, float] | None = None,
    probabilities: Mapping[str, float] | None = None,
) -> None:
    """Write `draw`'s picture in the format that the suffix names: .svg, .png or .dot."""
    format = Path(path).suffix.lower().removeprefix(".")
    content = draw(
        model,
        format,
        notation=notation,
        counts=counts,
        frequencies=frequencies,
        probabilities=probabilities,
    )
    with atomic_output(path) as file:
        file.write(content)


class Picture(NamedTuple):
    svg: Markup | None
    reason: str = ""  # why there is none
    notation: str = ""  # "net" or "bpmn", which have a legend
    notes: Sequence[str] = ()  # for the legend


def page_picture(
    model: ProcessModel,
    prefix: str,
    *,
    counts: ObservedCounts | None = None,
    probabilities: Mapping[str, float] | None = None,
    cases: int = 0,
) -> Picture:
    """A picture that cannot be drawn must not lose the rest of the page.

    With the number of `cases` behind the counts, steps are marked by how often they deviate.
    """
    net = model.to_net()
    size = len(net.places) + sum(1 + len(t.inputs) + len(t.outputs) for t in net.transitions)
    if size > MAX_PAGE_ELEMENTS:
        limit = f"the limit of {MAX_PAGE_ELEMENTS:,} for a picture in a page"
        reason = f"With {size:,} places, transitions and arcs, the net is past {limit}"
        return Picture(None, f"{reason}; save it as .svg or .pnml instead.")
    annotations = replace(_annotations(model, prefix, counts, None, probabilities), cases=cases)
    shown = _shown(model, None, annotations)
    try:
        svg = _as_its_author_drew_it(shown, annotations, prefix)
        svg = svg or rendered(_graph(model, shown, annotations, prefix, True), "svg")
    except (LimitError, OutputError) as error:
        return Picture(None, str(error))
    notation = "net" if isinstance(shown, PetriNet) else "bpmn" if isinstance(shown, Bpmn) else ""
    return Picture(Markup(svg.decode()), "", notation, _count_notes(counts) if counts else ())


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
