"""What the elements of a BPMN 2.0 file mean, and which of them have no Petri net."""

import re

from casecast.errors import InputError
from casecast.formats.xml import Element, fault, tag
from casecast.models.flowgraph import Kind, Runs, Trigger, one_line

MODEL = "http://www.omg.org/spec/BPMN/20100524/MODEL"

LOOPS = ("standardLoopCharacteristics", "multiInstanceLoopCharacteristics")
# Conditions on the flows out of these change nothing about what can happen.
PLAIN_SPLITS = ("exclusiveGateway", "eventBasedGateway", "parallelGateway")

_ACTIVITIES = (
    *("task", "userTask", "manualTask", "serviceTask", "scriptTask", "businessRuleTask"),
    *("sendTask", "receiveTask", "subProcess", "callActivity", "transaction", "adHocSubProcess"),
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
    "complexGateway": Kind.OR,  # where it only splits
}
# Whatever else a process holds is a flow node, so an unknown one is refused and not skipped.
_NOT_NODES = {
    *("sequenceFlow", "documentation", "extensionElements", "laneSet", "auditing", "monitoring"),
    *("association", "group", "textAnnotation", "property", "incoming", "outgoing"),
    *("dataObject", "dataObjectReference", "dataStoreReference", "categoryValueRef"),
    *("ioSpecification", "ioBinding", "dataInputAssociation", "dataOutputAssociation"),
    *("resourceRole", "performer", "humanPerformer", "potentialOwner"),
    *("correlationSubscription", "supports", "supportedInterfaceRef", *LOOPS),
    *("completionCondition", "dataStore", "dataInput", "dataOutput", "lane", "messageFlow"),
}
_THROWING = ("endEvent", "intermediateThrowEvent")
# An event with several results acts by the first of these. Any other comes from or goes outside.
_TRIGGERS = ("error", "cancel", "terminate", "escalation", "compensate", "signal")

MAX_RUNS = 1_000  # each run of a bounded loop is spelt out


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


def _pointed_to(pointer: Element) -> str:
    """Likewise, the id in an element's text."""
    return (pointer.text or "").strip().rpartition(":")[2]


def is_interrupting(event: Element) -> bool:
    return {"false", "0"}.isdisjoint(map(event.get, ("cancelActivity", "isInterrupting")))


def called(call: Element) -> str:
    """The id of the process that a call activity names. Camunda 8 has its own place for it."""
    zeebe = call.find("{*}extensionElements/{*}calledElement")
    return reference(call, "calledElement") or ("" if zeebe is None else zeebe.get("processId", ""))


def is_event_subprocess(activity: Element) -> bool:
    """Only there can a sub-process start with a trigger, so that is as good as the flag."""
    starts = children(activity, "startEvent")
    return flag(activity, "triggeredByEvent") or any(map(definitions, starts))


def flow_end(flow: Element, end: str) -> str:
    """The id of its "source" or "target". Some tools note that only at the node."""
    if id := flow.get(f"{end}Ref"):
        return id
    side = "outgoing" if end == "source" else "incoming"
    path = "../*[*[local-name() = $side and normalize-space() = $id]]/@id"
    return str(next(iter(flow.xpath(path, side=side, id=flow.get("id", "-"))), ""))


def describe(element: Element) -> str:
    name = one_line(element.get("name", "")) or element.get("id", "")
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
        found += event.xpath("/*/*[@id = $id]", id=_pointed_to(pointer))
    suffix = "EventDefinition"
    return {tag(e).removesuffix(suffix): e for e in found if tag(e).endswith(suffix)}


def kind_of(element: Element) -> Kind:
    """The node's kind. Every activity is a task here."""
    if (name := tag(element)) not in _KINDS:
        raise refuse(element, f"<{name}>")
    return Kind.AND if element.get("eventGatewayType") == "Parallel" else _KINDS[name]


def quantities(activity: Element) -> tuple[str, str]:
    """The tokens that it takes and gives. Some tools write 0 for the default."""
    takes, gives = (activity.get(f"{end}Quantity", "").strip() for end in ("start", "completion"))
    return takes.lstrip("0") or "1", gives.lstrip("0") or "1"


def trigger_of(event: Element) -> Trigger:
    """All but the host of a boundary event."""
    found, throws = definitions(event), tag(event) in _THROWING
    type = next((type for type in _TRIGGERS if type in found), "")
    if len(found) > 1 and not throws:
        type = ""  # any one of them sets it off
    attribute = "activityRef" if type == "compensate" else f"{type}Ref"
    code = reference(found[type], attribute) if type else ""
    for declared in event.xpath("/*/*[@id = $id]", id=code) if code else ():
        code = declared.get(f"{type}Code", "").strip() or code
    listens = tag(event) in ("boundaryEvent", "startEvent")
    if is_interrupting(event) or not listens or type in ("error", "cancel"):
        return Trigger(type, code, throws)
    return Trigger(type, code, interrupts=False, times=_times(found))


def _times(found: dict[str, Element]) -> int | None:
    """A timer rings once, or as often as an ISO 8601 cycle such as R2/P1D says."""
    if list(found) != ["timer"]:
        return None
    for cycle in children(found["timer"], "timeCycle"):
        bound = re.match(r"[\s=\"']*R([0-9]+)/", cycle.text or "")
        return _bound(bound[1]) if bound else None
    return 1 if children(found["timer"], "timeDate", "timeDuration") else None


def _literal(text: str) -> float:
    """A number, also as an expression such as ${3} or =3; else 0, which tools write for none."""
    found = re.fullmatch(r"\s*(?:=|[$#]\{)?\s*([0-9]+)\s*\}?\s*", text)
    return float(found[1]) if found else 0


def _bound(text: str) -> int | None:
    return int(number) if 0 < (number := _literal(text)) <= MAX_RUNS else None


def runs_of(activity: Element) -> Runs | None:
    """How often it runs, if it has a loop or multi-instance marker."""
    for loop in children(activity, LOOPS[0]):
        return Runs(int(not flag(loop, "testBefore")), _bound(loop.get("loopMaximum", "")))
    for loop in children(activity, LOOPS[1]):
        count = loop.findtext("{*}loopCardinality", "")
        if _literal(count) > MAX_RUNS:
            raise refuse(activity, f"more than {MAX_RUNS:,} instances")
        most, early = _bound(count), bool(loop.findtext("{*}completionCondition", "").strip())
        least = 0 if most is None else 1 if early else most  # a collection may be empty
        return Runs(least, most, not flag(loop, "isSequential"), early)
    return None


def link_target(throw: Element, catches: list[Element]) -> Element:
    """The catching link that it refers to, or that has its name, or the only one."""

    def keys(event: Element, other: str) -> list[set[str]]:
        """The ids that it points to, its own ids, its link's name and its label."""
        link = definitions(event)["link"]
        ids = set(map(_pointed_to, children(link, other)))
        names = (one_line(e.get("name", "")) for e in (link, event))
        return [ids, {link.get("id", ""), event.get("id", "")}, *({name} for name in names)]

    targets, ids, name, label = keys(throw, "target")
    described = {catch: keys(catch, "source") for catch in catches}
    for wanted, key in ((targets, 1), (ids, 0), (name, 2), (label, 3), (name, 3), (label, 2)):
        if len(found := [c for c in catches if described[c][key] & wanted - {""}]) == 1:
            return found[0]
    if len(catches) != 1:
        raise refuse(throw, "a link without exactly one catching event")
    return catches[0]
