"""The labels of BPMN, EPML, PNML and PTML files. Nothing here needs a model to be sound."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from casecast.errors import InputError
from casecast.formats import bpmn_elements as bpmn
from casecast.formats.pnml import transition_label
from casecast.formats.xml import Element, tag
from casecast.labels.sources.markup import Markup
from casecast.labels.sources.nodes import Document, Kind, Node
from casecast.labels.words import spaced

_SUB_PROCESSES = ("subProcess", "adHocSubProcess", "transaction")
_DECISIONS = ("exclusiveGateway", "inclusiveGateway", "complexGateway")
_GENERATED_ID = re.compile(r"\S*\d|\S*[0-9a-f]{8}-[0-9a-f-]{27}")  # numbered, or a UUID


def read_diagram(path: Path) -> Document:
    markup = Markup(path)
    readers = {"definitions": _bpmn, "epml": _epml, "pnml": _pnml, "ptml": _ptml}
    kind = tag(markup.root)
    if kind not in readers or (kind == "definitions" and bpmn.MODEL not in markup.root.tag):
        raise InputError(
            f"{path}, line {markup.root.sourceline}: <{kind}> starts no model;"
            " give a BPMN 2.0, EPML, PNML or PTML file."
        )
    nodes = list(readers[kind](markup))
    several = kind == "epml" and len({node.model for node in nodes}) > 1
    return Document(path, nodes, markup.source, is_collection=several)


def _bpmn(markup: Markup) -> Iterator[Node]:
    pools = {
        bpmn.reference(pool, "processRef"): pool.get("name")
        for pool in markup.root.iter(f"{{{bpmn.MODEL}}}participant")
    }
    for process in bpmn.children(markup.root, "*"):
        id = process.get("id", "")
        if tag(process) == "process":
            model = spaced(process.get("name")) or spaced(pools.get(id)) or id
            yield from _flow_nodes(markup, process, model)
        elif tag(process).startswith("global") and tag(process).endswith("Task"):
            yield markup.named_by_attribute(process, "")


def _flow_nodes(markup: Markup, container: Element, model: str) -> Iterator[Node]:
    flows = defaultdict(list)
    for flow in bpmn.children(container, "sequenceFlow"):
        flows[bpmn.reference(flow, "sourceRef")].append(flow)
    for element in bpmn.flow_nodes(container):
        name, node = tag(element), markup.named_by_attribute(element, model)
        if name.lower().endswith("task") or name == "callActivity":
            yield node
        elif name in _SUB_PROCESSES:
            inner = list(_flow_nodes(markup, element, model))
            # An event sub-process is named after its trigger, and an open one shows its content.
            if not bpmn.flag(element, "triggeredByEvent"):
                yield node._replace(needs_name=not inner)
            yield from inner
        elif name.endswith("Event"):
            triggers = set(bpmn.definitions(element))
            yield node.as_event(
                triggers,
                intermediate=name.startswith("intermediate"),
                boundary=name == "boundaryEvent",
            )
        elif name in _DECISIONS:
            default = element.get("default", "")
            yield node.as_decision(
                [bool(spaced(f.get("name"))) or f.get("id") == default for f in flows[node.id]]
            )


def _epml(markup: Markup) -> Iterator[Node]:
    definitions = {e.get("defId"): e.find("{*}name") for e in markup.root.iter("{*}definition")}
    chains = list(markup.root.iter("{*}epc"))
    uses = Counter(spaced(chain.get("name")) for chain in chains)
    for number, chain in enumerate(chains, 1):
        model = spaced(chain.get("name"))
        if uses[model] > 1 or not model:
            model = f"{model} #{chain.get('epcId', number)}".strip()
        # A connector needs no label: the events that follow it name its branches.
        for element in chain.iterchildren("{*}function", "{*}event"):
            name = element.find("{*}name")
            if name is None and "defRef" in element.attrib:
                name = definitions.get(element.get("defRef"))
            label = None if name is None else name.text
            if tag(element) == "event":
                yield markup.node(element, model, label, [])._replace(kind=Kind.EVENT)
            else:
                yield markup.node(element, model, label, markup.text_spans(name))


def _pnml(markup: Markup) -> Iterator[Node]:
    for net in markup.root.iterchildren("{*}net"):
        model = spaced(net.findtext("{*}name/{*}text")) or net.get("id", "")
        for transition in net.iter("{*}transition"):
            label = transition_label(transition)
            if label and not _is_placeholder(label, transition.get("id", "")):
                places = ("{*}name", "{*}name/*", "{*}toolspecific/{*}logevent/{*}name")
                spans = [
                    span
                    for place in places
                    for holder in transition.iterfind(place)
                    if (holder.text or "").replace("\\n", " ").split() == label.split()
                    for span in markup.text_spans(holder)
                ]
                yield markup.node(transition, model, label, spans)


def _is_placeholder(label: str, id: str) -> bool:
    """Editors name a routing transition after its id; miners make an id of the activity."""
    return label == id.partition("_op_")[0] and bool(_GENERATED_ID.fullmatch(label))


def _ptml(markup: Markup) -> Iterator[Node]:
    for tree in markup.root.iterchildren("{*}processTree"):
        for task in tree.iterchildren("{*}manualTask"):
            if (node := markup.named_by_attribute(task, spaced(tree.get("name")))).label:
                yield node
