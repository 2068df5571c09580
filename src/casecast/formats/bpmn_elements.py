"""What the elements of a BPMN 2.0 file mean, and which of them have no Petri net."""

import re

from casecast.errors import InputError
from casecast.formats.xml import Element, fault, tag
from casecast.models.flowgraph import Kind

MODEL = "http://www.omg.org/spec/BPMN/20100524/MODEL"

LOOPS = ("standardLoopCharacteristics", "multiInstanceLoopCharacteristics")
# Conditions on the flows out of these change nothing about what can happen.
PLAIN_SPLITS = ("exclusiveGateway", "eventBasedGateway", "parallelGateway")

_ACTIVITIES = (
    *("task", "userTask", "manualTask", "serviceTask", "scriptTask", "businessRuleTask"),
    *("sendTask", "receiveTask", "subProcess", "callActivity"),
)
_KINDS = dict.fromkeys(_ACTIVITIES, Kind.TASK) | {
    "startEvent": Kind.START,
    "endEvent": Kind.END,
    "intermediateCatchEvent": Kind.EVENT,
    "intermediateThrowEvent": Kind.EVENT,
    "boundaryEvent": Kind.EVENT,
    "exclusiveGateway": Kind.XOR,
    "eventBasedGateway": Kind.XOR,
    "parallelGateway": Kind.AND,
    "inclusiveGateway": Kind.OR,
}
# Whatever else a process holds is a flow node, so an unknown one is refused and not skipped.
_NOT_NODES = {
    *("sequenceFlow", "documentation", "extensionElements", "laneSet", "auditing", "monitoring"),
    *("association", "group", "textAnnotation", "property", "incoming", "outgoing"),
    *("dataObject", "dataObjectReference", "dataStoreReference", "categoryValueRef"),
    *("ioSpecification", "ioBinding", "dataInputAssociation", "dataOutputAssociation"),
    *("resourceRole", "performer", "humanPerformer", "potentialOwner"),
    *("correlationSubscription", "supports", "supportedInterfaceRef", *LOOPS),
}
_THROWING = ("endEvent", "intermediateThrowEvent")


def children(element: Element, *names: str) -> list[Element]:
    return list(element.iterchildren(*(f"{{{MODEL}}}{name}" for name in names)))


def flow_nodes(container: Element) -> list[Element]:
    return [element for element in children(container, "*") if tag(element) not in _NOT_NODES]


def has_activities(container: Element) -> bool:
    return any(_KINDS.get(tag(node), Kind.TASK) is Kind.TASK for node in flow_nodes(container))


def flag(element: Element, attribute: str) -> bool:
    return element.get(attribute) in ("true", "1")


def reference(element: Element, attribute: str) -> str:
    """The id in an attribute that may carry a namespace prefix."""
    return element.get(attribute, "").rpartition(":")[2]


def describe(element: Element) -> str:
    name = " ".join(element.get("name", "").split()) or element.get("id", "")
    return f"{re.sub('[A-Z]', lambda capital: ' ' + capital[0].lower(), tag(element))} {name!r}"


def refuse(element: Element, construct: str) -> InputError:
    return fault(
        element,
        f"casecast cannot turn {construct} into a net ({describe(element)});"
        " redraw it with tasks and gateways.",
    )


def definitions(event: Element) -> dict[str, Element]:
    """The event's triggers or results, by kind: "timer", "error" and so on."""
    found = list(event.iterchildren("{*}*"))
    for pointer in children(event, "eventDefinitionRef"):
        id = (pointer.text or "").strip().rpartition(":")[2]
        found += event.xpath("/*/*[@id = $id]", id=id)
    suffix = "EventDefinition"
    return {tag(e).removesuffix(suffix): e for e in found if tag(e).endswith(suffix)}


def kind_of(element: Element, *, nested: bool) -> Kind:
    """The node's kind. The start and end events of a sub-process are intermediate ones."""
    name, triggers = tag(element), definitions(element)
    if name not in _KINDS:
        raise refuse(element, f"<{name}>")
    if flag(element, "triggeredByEvent"):
        raise refuse(element, "an event sub-process")
    if flag(element, "isForCompensation") or "compensate" in triggers:
        raise refuse(element, "compensation")
    if "cancel" in triggers:
        raise refuse(element, "a cancel event")
    if nested and name in _THROWING and "escalation" in triggers:
        raise refuse(element, "an escalation out of a sub-process")
    if element.get("eventGatewayType") == "Parallel":
        raise refuse(element, "a parallel event-based gateway")
    for quantity in ("startQuantity", "completionQuantity"):
        if element.get(quantity, "1") != "1":
            raise refuse(element, f"a {quantity} other than 1")
    return Kind.EVENT if nested and _KINDS[name] in (Kind.START, Kind.END) else _KINDS[name]


def link_name(event: Element) -> str | None:
    link = definitions(event).get("link")
    return None if link is None else (link.get("name") or event.get("name", "")).strip()


def interrupts(boundary: Element) -> bool:
    return boundary.get("cancelActivity") not in ("false", "0")


def fires_once(boundary: Element) -> bool:
    timer = definitions(boundary).get("timer")
    return timer is not None and bool(children(timer, "timeDate", "timeDuration"))


def _error(event: Element) -> str | None:
    """The error's id; empty for any error, and None if the event is of another kind."""
    error = definitions(event).get("error")
    return None if error is None else reference(error, "errorRef")


def catches(boundary: Element, error_end: Element) -> bool:
    return _error(boundary) in ("", _error(error_end))


def precedence(boundary: Element) -> tuple[bool, bool]:
    """Events that leave the activity running come first, and a catch-all for errors last."""
    return interrupts(boundary), _error(boundary) == ""


def check_signals(process: Element) -> None:
    """A signal that the process both throws and awaits orders its branches without any flow."""
    thrown, awaited = set(), {}
    for signal in process.iter("{*}signalEventDefinition"):
        event, id = signal.getparent(), reference(signal, "signalRef")
        if tag(event) in _THROWING:
            thrown.add(id)
        elif id and tag(event) != "startEvent":
            awaited[id] = event
    for id, event in awaited.items():
        if id in thrown:
            raise refuse(event, "a signal between branches of one process")
