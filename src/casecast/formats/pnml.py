"""PNML, as the standard has it and as ProM, pm4py, WoPeD and PIPE write it."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from lxml import etree

from casecast.errors import InputError, UsageError
from casecast.formats.xml import Element, by_id, fault, serialise, tag, xml_ids, xml_text
from casecast.models.flowgraph import UniqueIds
from casecast.models.petri import Marking, PetriNet, Transition

Tokens = Mapping[str, int] | Iterable[str] | str  # places by id or name, with their token counts

MAX_TOKENS = 1_000_000

_SILENT = "$invisible$"
_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_GRAMMAR = "http://www.pnml.org/version-2009/grammar/"
_COLOURED = ("{*}hlinitialMarking", "{*}hlinscription")
_COLOUR = r"\s*[^\d,\s][^,]*,\s*[0-9]+\s*"
_BY_COLOUR = re.compile(rf"{_COLOUR}(?:,{_COLOUR})*")
_REFERENCES = ("referencePlace", "referenceTransition")


def read_pnml(
    root: Element, *, initial: Tokens | None = None, final: Tokens | None = None
) -> PetriNet:
    """The file's net. A missing marking is one token on the only source or sink place."""
    nets = root.findall("{*}net")
    if len(nets) != 1:
        raise fault(root, f"the file holds {len(nets)} nets; save exactly one in it.")
    net = nets[0]
    if (coloured := next(net.iter(*_COLOURED), None)) is not None:
        raise fault(coloured, "coloured nets are not supported; export a place/transition net.")
    _check_one_colour(net)
    places, transitions = _read_structure(net)
    if not places:
        raise fault(net, "the net has no places; export the model again.")
    fed = {place for t in transitions for place, _ in t.outputs}
    drained = {place for t in transitions for place, _ in t.inputs}
    # Other tools write a marking without tokens when they know none. We write what we mean.
    literal = net.find("{*}toolspecific[@tool='casecast']") is not None

    start = tuple(_number(place.find("{*}initialMarking"), 0) for place in places.values())
    if initial is not None:
        start = _given(initial, places)
    elif not any(start) and not literal:
        start = _inferred(list(places), drained - fed, "initial", "source")

    stated = _final_markings(net, places)
    ends = [end for end in stated if any(end)]
    if final is not None:
        ends = [_given(final, places)]
    elif not ends:
        empty = stated and (literal or not fed - drained)
        ends = stated if empty else [_inferred(list(places), fed - drained, "final", "sink")]
    if len(ends) == 1:
        return PetriNet(tuple(places), tuple(transitions), start, ends[0])

    # Each of several final markings leads silently to one new place.
    names = UniqueIds([*places, *(transition.id for transition in transitions)])
    for end in ends:
        inputs = tuple((place, tokens) for place, tokens in enumerate(end) if tokens)
        transitions.append(Transition(names.fresh("finish"), None, inputs, ((len(places), 1),)))
    finished = (0,) * len(places) + (1,)
    return PetriNet((*places, names.fresh("sink")), tuple(transitions), (*start, 0), finished)


def _contents(net: Element) -> list[Element]:
    """The nodes and arcs on all pages. A WoPeD sub-process is a net inside a page."""
    found: list[Element] = []
    pending = [net]
    while pending:
        element = pending.pop()
        if tag(element) in ("net", "page"):
            pending += reversed(element)
        elif tag(element) in ("place", "transition", "arc", *_REFERENCES):
            found.append(element)
    return found


def _read_structure(net: Element) -> tuple[dict[str, Element], list[Transition]]:
    contents = _contents(net)
    # A sub-process stands in for the transition with its page's id, and repeats its places.
    refined = {page.get("id") for page in net.iterfind(".//{*}page[{*}net]")}
    outer: set[str] = set()
    elements = []
    for element in sorted(contents, key=lambda e: sum(1 for _ in e.iterancestors("{*}net"))):
        nested = next(element.iterancestors("{*}net")) is not net
        id = element.get("id")
        if tag(element) != "arc" and id not in refined and not (nested and id in outer):
            elements.append(element)
            if tag(element) == "place":
                outer.add(id)
    nodes = by_id(elements)
    places = {id: node for id, node in nodes.items() if tag(node) == "place"}
    for id, place in places.items():
        if _number(place.find("{*}capacity"), 0):
            raise fault(place, f"place capacities are not supported; remove that of {id!r}.")
    index = {id: number for number, id in enumerate(places)}
    inputs: dict[str, Counter[int]] = {
        id: Counter() for id, node in nodes.items() if tag(node) == "transition"
    }
    outputs: dict[str, Counter[int]] = {id: Counter() for id in inputs}
    originals = _originals(nodes)
    for arc in (element for element in contents if tag(element) == "arc"):
        ends = arc.get("source", ""), arc.get("target", "")
        if not refined.isdisjoint(ends):
            continue
        for end in ends:
            if end not in nodes:
                raise fault(arc, f"an arc names {end!r}, which is not in the net; reconnect it.")
        source, target = (originals[end] for end in ends)
        if source in index and target in inputs:
            inputs[target][index[source]] += _weight(arc)
        elif source in outputs and target in index:
            outputs[source][index[target]] += _weight(arc)
        else:
            raise fault(arc, "an arc must join a place and a transition; reconnect it.")
    takes, gives = ({id: (*sorted(of[id].items()),) for id in of} for of in (inputs, outputs))
    return places, [Transition(t, transition_label(nodes[t]), takes[t], gives[t]) for t in inputs]


def _originals(nodes: dict[str, Element]) -> dict[str, str]:
    """For each node's id, the place or transition that it stands for."""
    originals = {id: id for id, node in nodes.items() if tag(node) not in _REFERENCES}
    for id, node in nodes.items():
        chain: set[str] = set()
        while id not in originals:
            if id in chain or id not in nodes:
                raise fault(node, f"the <{tag(node)}> refers to no node; repair its ref.")
            chain.add(id)
            id = nodes[id].get("ref", "")
        originals.update(dict.fromkeys(chain, originals[id]))
    return originals


def _text(element: Element | None) -> str | None:
    """The content of a PNML label; None if there is none."""
    if element is None:
        return None
    holder = next(element.iterchildren("{*}text", "{*}value"), element)
    if holder.get(_SPACE) == "preserve":
        return holder.text or ""
    return (holder.text or holder.get("value", "")).strip() or None


def _colours(element: Element) -> dict[str, str]:
    """The counts that are not 0, in a list such as PIPE's "Default,1,Red,0"."""
    text = _text(element) or ""
    parts = [part.strip() for part in text.split(",")] if _BY_COLOUR.fullmatch(text) else []
    pairs = zip(parts[::2], parts[1::2], strict=True)
    return {colour: count for colour, count in pairs if count.strip("0")}


def _check_one_colour(net: Element) -> None:
    """PIPE lists every colour that is defined, but only those in use make a net coloured."""
    used: set[str] = set()
    for element in net.iter("{*}initialMarking", "{*}finalMarking", "{*}inscription"):
        used.update(_colours(element))
        if len(used) > 1:
            names = ", ".join(map(repr, sorted(used)))
            raise fault(element, f"coloured nets are not supported; use only one of {names}.")


def _number(element: Element | None, default: int) -> int:
    if element is None or (text := _text(element)) is None:
        return default
    digits = next(iter(_colours(element).values()), "0") if _BY_COLOUR.fullmatch(text) else text
    if not re.fullmatch("[0-9]{1,9}", digits) or int(digits) > MAX_TOKENS:
        raise fault(
            element, f"the <{tag(element)}> is {text!r}; give a number from 0 to {MAX_TOKENS:,}."
        )
    return int(digits)


def _weight(arc: Element) -> int:
    kinds = [arc.get("type"), *map(_text, arc.iterchildren("{*}arctype", "{*}type"))]
    for kind in kinds:
        if kind and kind.lower() != "normal":
            raise fault(arc, f"{kind!r} arcs are not supported; use ordinary arcs only.")
    if weight := _number(arc.find("{*}inscription"), 1):
        return weight
    raise fault(arc, "an arc has weight 0; remove it.")


def transition_label(transition: Element) -> str | None:
    """None for a silent transition."""
    if transition.get("invisible") == "true":
        return None
    for tool in transition.iterchildren("{*}toolspecific"):
        # A net that came from ProM 5 has the name first: "skip\n\n$invisible$".
        if tool.get("activity", "").endswith(_SILENT):
            return None
        # ProM's stochastic nets have a mark of their own.
        if _text(tool.find("{*}property[@key='invisible']")) == "true":
            return None
        if tool.get("tool") == "ProM" and tool.get("version", "").startswith(("4.", "5.")):
            # These versions tie a visible transition to an event, and spell a line break as \n.
            name = _text(tool.find("{*}logevent/{*}name"))
            return name and name.replace("\\n", " ")
    exact = transition.find("{*}toolspecific[@tool='casecast']/{*}name")
    return _text(transition.find("{*}name") if exact is None else exact)


def _final_markings(net: Element, places: dict[str, Element]) -> list[Marking]:
    markings = []
    for marking in net.iterfind(".//{*}finalmarkings/{*}marking"):
        tokens = {}
        for entry in marking.iterchildren("{*}place"):
            if (place := entry.get("idref")) not in places:
                raise fault(entry, f"the final marking names {place!r}, which is not a place.")
            tokens[place] = _number(entry, 1)
        markings.append(tuple(tokens.get(place, 0) for place in places))
    on_places = tuple(_number(place.find("{*}finalMarking"), 0) for place in places.values())
    return list(dict.fromkeys([*markings, on_places] if any(on_places) else markings))


def _inferred(places: list[str], candidates: set[int], which: str, end: str) -> Marking:
    if len(candidates) == 1:
        return tuple(int(place in candidates) for place in range(len(places)))
    listed = ", ".join(repr(places[place]) for place in sorted(candidates)[:5])
    found = f"{len(candidates)} {end} places ({listed})" if candidates else f"no {end} place"
    raise InputError(
        f"the net has no {which} marking and {found}; add the marking to the file, or name its"
        f" places with `{which}`."
    )


def _given(tokens: Tokens, places: dict[str, Element]) -> Marking:
    names = [_text(place.find("{*}name")) for place in places.values()]
    ids, marking = list(places), [0] * len(places)
    for name, count in Counter([tokens] if isinstance(tokens, str) else tokens).items():
        if name not in places and names.count(name) != 1:
            raise UsageError(f"{name!r} is not the id or the name of one place; check the marking.")
        if not isinstance(count, int) or not 0 <= count <= MAX_TOKENS:
            raise UsageError(f"{name!r} needs a token count from 0 to {MAX_TOKENS:,}.")
        marking[ids.index(name) if name in places else names.index(name)] += count
    return tuple(marking)


def write_pnml(
    net: PetriNet, weights: Sequence[float] | None = None, *, iso: bool = False
) -> bytes:
    """PNML with ProM's spelling of silent transitions, of the final marking and of weights.

    The grammar of ISO/IEC 15909-2 has neither of the first two. With `iso`, a silent transition
    has no name, and the final marking stands in a tool-specific element.
    """
    ids = xml_ids([*net.places, *(transition.id for transition in net.transitions)])
    places, names = [ids[place] for place in net.places], UniqueIds(ids.values())
    root = etree.Element("pnml", {"xmlns": f"{_GRAMMAR}pnml"} if iso else {})
    type = _GRAMMAR + ("ptnet" if iso else "pnmlcoremodel")
    body = etree.SubElement(root, "net", id=names.fresh("net"), type=type)
    page = etree.SubElement(body, "page", id=names.fresh("page"))
    for id, tokens in zip(places, net.initial, strict=True):
        place = etree.SubElement(page, "place", id=id)
        _add_label(place, "name", id)
        if tokens:
            _add_label(place, "initialMarking", str(tokens))
    for number, transition in enumerate(net.transitions):
        id, label = ids[transition.id], transition.label
        element = etree.SubElement(page, "transition", id=id)
        if label is not None:
            text = _add_label(element, "name", label)[0]
            if iso and text.attrib.pop(_SPACE, None):  # the grammar allows it only in our own part
                _add_label(_add_tool(element), "name", label)
        elif not iso:
            _add_label(element, "name", id)
            _add_tool(element, "ProM", "6.4").set("activity", _SILENT)
        if weights is not None:
            tool = _add_tool(element, "StochasticPetriNet", "0.2")
            for key, value in (
                ("distributionType", "IMMEDIATE"),
                ("priority", "1"),
                ("invisible", str(label is None).lower()),
                ("weight", repr(weights[number])),
            ):
                etree.SubElement(tool, "property", key=key).text = value
    for transition in net.transitions:
        id = ids[transition.id]
        arcs = [(places[place], id, weight) for place, weight in transition.inputs]
        arcs += [(id, places[place], weight) for place, weight in transition.outputs]
        for source, target, weight in arcs:
            arc = etree.SubElement(page, "arc", id=names.fresh("arc"), source=source, target=target)
            if weight != 1:
                _add_label(arc, "inscription", str(weight))
    markings = etree.SubElement(_add_tool(body) if iso else body, "finalmarkings")
    marking = etree.SubElement(markings, "marking")
    for id, tokens in zip(places, net.final, strict=True):
        if tokens:
            _add_label(marking, "place", str(tokens)).set("idref", id)
    if not iso:
        _add_tool(body)  # tells `read_pnml` that an empty marking is meant
    return serialise(root)


def _add_tool(parent: Element, tool: str = "casecast", version: str = "1") -> Element:
    return etree.SubElement(parent, "toolspecific", tool=tool, version=version)


def _add_label(parent: Element, name: str, text: str) -> Element:
    label = etree.SubElement(parent, name)
    holder = etree.SubElement(label, "text")
    holder.text = xml_text(text)
    if not text or text != text.strip():
        holder.set(_SPACE, "preserve")
    return label
