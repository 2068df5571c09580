"""What the constructs that analysts draw mean."""

import pytest
from model_support import bpmn_text, flows, language, tasks

from casecast.errors import InputError, LimitError, UsageError

ENDS = '<startEvent id="s"/><endEvent id="e"/>'
INNER = '<startEvent id="is"/><endEvent id="ie"/>'
ERROR = '<endEvent id="bad"><errorEventDefinition errorRef="late"/></endEvent>'
TERMINATE = '<endEvent id="stop"><terminateEventDefinition/></endEvent>'
XOR = '<exclusiveGateway id="x"/>'
LOOP = "<standardLoopCharacteristics/>"
TIMER = "<timerEventDefinition><timeDuration>P1D</timeDuration></timerEventDefinition>"


def sub(body, attributes=""):
    return f'<subProcess id="p" {attributes}>{body}</subProcess>'


def boundary(host, definition=TIMER, attributes="", id="on"):
    head = f'<boundaryEvent id="{id}" attachedToRef="{host}" {attributes}>'
    return f"{head}{definition}</boundaryEvent>"


def event(kind, id, definition):
    return f'<intermediate{kind}Event id="{id}">{definition}</intermediate{kind}Event>'


LINK = '<linkEventDefinition name="L"/>'
SIGNAL = '<signalEventDefinition signalRef="go"/>'
SEQUENTIAL = sub(INNER + tasks("ab") + flows("is a b ie"))
CONCURRENT = sub(INNER + tasks("ab") + flows("is a ie", "is b ie"))
FAILING = sub(INNER + XOR + ERROR + tasks("ab") + flows("is a x b ie", "x bad"))
ORS = '<inclusiveGateway id="o"/><inclusiveGateway id="j"/>'

MEANINGS = {
    "task types": (tasks("a", "userTask") + tasks("b", "sendTask") + flows("s a b e"), "ab"),
    "collapsed": (tasks("a", "subProcess") + tasks("b", "callActivity") + flows("s a b e"), "ab"),
    "implicit split": (tasks("abc") + flows("s a b e", "a c e"), "abc acb"),
    "implicit merge": (XOR + tasks("abc") + flows("s x a c e", "x b c"), "ac bc"),
    "implicit end": (tasks("ab") + flows("s a e", "s b"), "ab ba"),
    "two starts": ('<startEvent id="t"/>' + tasks("ab") + flows("s a e", "t b e"), "a b"),
    "event choice": (
        '<eventBasedGateway id="x"/>' + event("Catch", "t", TIMER) + tasks("ab", "receiveTask")
        + flows("s x t a e", "x b e"),
        "a b",
    ),
    "inclusive": (ORS + tasks("abc") + flows("s o a j c e", "o b j"), "ac bc abc bac"),
    "inclusive default": (
        ORS.replace('"o"', '"o" default="o-c"') + tasks("abc")
        + flows("s o a j e", "o b j", "o c j"),
        "a b ab ba c",
    ),
    "conditional flows": (tasks("abc") + flows("s a b e", "a ?c e"), "ab abc acb"),
    "condition or default": (
        '<task id="a" name="a" default="a-b"/>' + tasks("bc") + flows("s a b e", "a ?c e"),
        "ab ac",
    ),
    "loop": (f'<task id="a" name="a">{LOOP}</task>' + flows("s a e"), "a aa aaa aaaa"),
    "while loop": (
        '<task id="a" name="a"><standardLoopCharacteristics testBefore="true"/></task>'
        + tasks("b") + flows("s a b e"),
        "b ab aab aaab",
    ),
    "sub-process waits": (CONCURRENT + tasks("c") + flows("s p c e"), "abc bac"),
    "sub-process without events": (sub(tasks("ab")) + tasks("c") + flows("s p c e"), "abc bac"),
    "sub-process loop": (sub(LOOP + tasks("ab") + flows("a b")) + flows("s p e"), "ab abab"),
    "boundary": (tasks("abc") + boundary("a") + flows("s a b e", "on c e"), "ab c"),
    "reminder": (
        tasks("ab") + boundary("a", TIMER, 'cancelActivity="false"') + flows("s a e", "on b e"),
        "a ab ba",
    ),
    "messages meanwhile": (
        tasks("ab") + boundary("a", "", 'cancelActivity="false"') + flows("s a e", "on b e"),
        "a ab ba abb bab bba abbb babb bbab bbba",
    ),
    "interrupted sub-process": (
        SEQUENTIAL + tasks("c") + boundary("p") + flows("s p e", "on c e"),
        "ab c ac",
    ),
    "caught error": (
        FAILING + tasks("cdf") + boundary("p", "<errorEventDefinition/>", id="any")
        + boundary("p", '<errorEventDefinition errorRef="late"/>')
        + flows("s p c e", "on d e", "any f e"),
        "abc ad f af",
    ),
    "uncaught error": (FAILING + tasks("c") + flows("s p c e"), "abc a"),
    "terminate": (XOR + TERMINATE + tasks("ab") + flows("s a x b e", "x stop"), "a ab"),
    "link": (
        event("Throw", "t", LINK) + event("Catch", "c", LINK) + tasks("ab")
        + flows("s a t", "c b e"),
        "ab",
    ),
    "lanes and notes": (
        '<laneSet><lane id="l"><flowNodeRef>a</flowNodeRef></lane></laneSet><textAnnotation/>'
        + tasks("a") + flows("s a e"),
        "a",
    ),
}  # fmt: skip


@pytest.mark.parametrize("construct", MEANINGS)
def test_meaning(read, construct):
    body, traces = MEANINGS[construct]
    assert language(read(bpmn_text(ENDS + body)), tokens=4) == set(traces.split())


REFUSALS = {
    "complexGateway": '<complexGateway id="x"/>' + flows("s x e"),
    "adHocSubProcess": '<adHocSubProcess id="x"/>' + flows("s x e"),
    "transaction": '<transaction id="x"/>' + flows("s x e"),
    "event sub-process": sub(tasks("a"), 'triggeredByEvent="true"') + flows("s e"),
    "compensation": event("Throw", "x", "<compensateEventDefinition/>") + flows("s x e"),
    "terminate": TERMINATE + tasks("ab") + flows("s a e", "s b stop"),
    "beside concurrent": TERMINATE + tasks("ab") + flows("s a stop", "s b stop"),
    "concurrent branches": CONCURRENT + boundary("p") + flows("s p e", "on e"),
    "non-interrupting": SEQUENTIAL + boundary("p", "", 'cancelActivity="0"') + flows("s p e"),
    "multi-instance": sub("<multiInstanceLoopCharacteristics/>" + tasks("a")) + flows("s p e"),
    "unstructured inclusive join": ORS + XOR + tasks("ab") + flows("s o a x j e", "o b j", "x e"),
    "signal": event("Throw", "t", SIGNAL) + event("Catch", "c", SIGNAL) + flows("s t e", "s c e"),
    "link": event("Throw", "t", LINK) + flows("s t"),
    "no flow enters the task 'a'": tasks("a") + flows("s e"),
    "loose end": flows("s nowhere"),
    "used twice": tasks("aa") + flows("s a e"),
}


@pytest.mark.parametrize("construct", REFUSALS)
def test_refusal_names_the_construct(read, construct):
    with pytest.raises(InputError, match=construct):
        read(bpmn_text(ENDS + REFUSALS[construct]))


def test_a_called_process_runs_at_each_call(read):
    calls = '<callActivity id="c" calledElement="p"/><callActivity id="d" calledElement="x:p"/>'
    called = f'<process id="p">{INNER}{tasks("a")}{flows("is a ie")}</process>'
    diagram = read(bpmn_text(ENDS + calls + flows("s c d e"), called))
    assert language(diagram) == {"aa"}
    assert [t.element for t in diagram.to_net().transitions if t.label] == ["a", "a"]


def test_a_process_that_calls_itself_is_refused(read):
    with pytest.raises(LimitError, match="calls itself"):
        read(bpmn_text('<callActivity id="c" calledElement="main"/>'))


def test_one_of_several_pools_must_be_chosen(read):
    other = f'<process id="p">{tasks("b")}</process><collaboration>'
    other += '<participant name="Bank" processRef="p"/></collaboration>'
    text = bpmn_text(tasks("a"), other)
    with pytest.raises(InputError, match=r"several pools.*'Bank'"):
        read(text)
    with pytest.raises(UsageError, match="choose from"):
        read(text, pool="Shop")
    assert language(read(text, pool="Bank")) == {"b"}


def test_line_breaks_in_labels_are_spaces(read):
    diagram = read(bpmn_text('<task id="a" name=" Approve &#13;&#10;invoice"/>'))
    assert diagram.to_net().labels == ("Approve invoice",)
