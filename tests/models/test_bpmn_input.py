"""What the constructs that analysts draw mean."""

import random
from string import ascii_uppercase

import pytest
from model_support import bpmn_text, flows, language, tasks
from token_game import Game, Generator, TooLarge, as_xml

from casecast.errors import InputError, LimitError
from casecast.models.binding import bind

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
BESIDE = 'cancelActivity="false"'
TWICE = "<timerEventDefinition><timeCycle>R2/P1D</timeCycle></timerEventDefinition>"
COMPENSATE, CANCEL = "<compensateEventDefinition/>", "<cancelEventDefinition/>"
UNDOABLE = (
    tasks("a")
    + boundary("a", COMPENSATE, id="undo")
    + '<task id="u" name="u" isForCompensation="true"/>'
    + '<association sourceRef="undo" targetRef="u"/>'
)


def handler(body):
    return f'<subProcess id="q" name="x" triggeredByEvent="true">{body}</subProcess>'


def instances(number, more=""):
    tag = "multiInstanceLoopCharacteristics"
    return f"<{tag}><loopCardinality>{number}</loopCardinality>{more}</{tag}>"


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
    "link by reference": (
        event("Throw", "t", "<linkEventDefinition><target>d</target></linkEventDefinition>")
        + event("Catch", "c", '<linkEventDefinition id="d"/>') + event("Catch", "other", LINK)
        + tasks("abx") + flows("s a t", "c b e", "other x e"),
        "ab",
    ),
    "terminate beside a branch": (
        TERMINATE + tasks("abc") + flows("s a c e", "s b stop"), "b ab ba acb abc bac",
    ),
    "terminate beside a stuck token": (
        TERMINATE + XOR + '<exclusiveGateway id="m"/><parallelGateway id="j"/>' + tasks("ab")
        + flows("s x a j m stop", "x j", "s b m"),
        "b ab ba",
    ),
    "interrupted branches": (
        CONCURRENT + tasks("c") + boundary("p") + flows("s p e", "on c e"), "ab ba c ac bc",
    ),
    "reminder on a sub-process": (
        SEQUENTIAL + tasks("r") + boundary("p", TIMER, BESIDE) + flows("s p e", "on r e"),
        "ab rab arb abr",
    ),
    "two reminders": (
        tasks("ar") + boundary("a", TWICE, BESIDE) + flows("s a e", "on r e"),
        "a ar ra arr rar rra",
    ),
    "event sub-process": (
        handler(f'<startEvent id="h">{TIMER}</startEvent>' + tasks("x") + flows("h x"))
        + tasks("ab") + flows("s a b e"),
        "ab x ax",
    ),
    "collapsed event sub-process": (handler("") + tasks("ab") + flows("s a b e"), "ab x ax"),
    "merge without a join": (XOR + tasks("abc") + flows("s a b x e", "a c x"), "abc acb"),
    "a sub-process ends once": (
        sub(INNER + XOR + tasks("ab") + flows("is a x ie", "is b x"))
        + tasks("c") + flows("s p c e"),
        "abc bac",
    ),
    "unstructured inclusive join": (
        ORS + XOR + tasks("abc") + flows("s o a x j c e", "o b j", "x e"), "a ac bc abc bac",
    ),
    "at most two runs": (
        '<task id="a" name="a"><standardLoopCharacteristics loopMaximum="2"/></task>'
        + flows("s a e"),
        "a aa",
    ),
    "two instances": (f'<task id="a" name="a">{instances("${2}")}</task>' + flows("s a e"), "aa"),
    "an empty collection": (
        f'<task id="a" name="a">{instances("")}</task>' + tasks("b") + flows("s a b e"),
        "b ab aab aaab",
    ),
    "parallel instances": (
        sub(instances("2") + tasks("ab") + flows("a b")) + flows("s p e"), "abab aabb",
    ),
    "enough instances": (
        sub(instances("2", "<completionCondition>ok</completionCondition>") + tasks("ab")
            + flows("a b")) + flows("s p e"),
        "ab aab aba abab aabb",
    ),
    "ends noted only at the nodes": (
        '<task id="a" name="a"><outgoing>f</outgoing></task><sequenceFlow id="f" targetRef="b"/>'
        + tasks("b") + flows("s a", "b e"),
        "ab",
    ),
    "event sub-process without its flag": (
        sub(f'<startEvent id="h">{TIMER}</startEvent>' + tasks("x") + flows("h x"))
        + tasks("a") + flows("s a e"),
        "a x",
    ),
    "no quantity": ('<task id="a" name="a" startQuantity="0"/>' + flows("s a e"), "a"),
    "instantiating task": (
        '<receiveTask id="b" name="b" instantiate="true"/>' + tasks("ac") + flows("s a c e", "b c"),
        "ac bc",
    ),
    "activity without a flow": (tasks("ab") + flows("s a e"), "ab ba"),
    "parallel event gateway": (
        '<eventBasedGateway id="x" eventGatewayType="Parallel"/>' + tasks("ab")
        + flows("s x a e", "x b e"),
        "ab ba",
    ),
    "ad hoc": (
        f'<adHocSubProcess id="p">{tasks("ab")}</adHocSubProcess>' + tasks("cd")
        + flows("s c p d e"),
        "cd cad cbd caad cabd cbad cbbd",
    ),
    "signal": (
        event("Throw", "t", SIGNAL) + event("Catch", "c", SIGNAL) + tasks("abx")
        + flows("s a t x e", "s c b e"),
        "abx axb",
    ),
    "idle compensation": (UNDOABLE + flows("s a e"), "a"),
    "compensation": (
        UNDOABLE + XOR + tasks("b") + event("Throw", "t", COMPENSATE) + flows("s x a t b e", "x t"),
        "aub b",
    ),
    "cancelled transaction": (
        f'<transaction id="p">{INNER}{UNDOABLE}{XOR}<endEvent id="no">{CANCEL}</endEvent>'
        + flows("is a x ie", "x no") + "</transaction>" + boundary("p", CANCEL) + tasks("bc")
        + flows("s p b e", "on c e"),
        "ab auc",
    ),
    "parts listed in the wrong container": (
        sub(INNER + tasks("ab") + boundary("p"))
        + tasks("c") + flows("is a b ie", "s p e", "on c e"),
        "ab c ac",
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
    "complexGateway": '<complexGateway id="x"/>' + flows("s x e", "s x"),
    "choreographyTask": '<choreographyTask id="x"/>' + flows("s x e"),
    "startQuantity": '<task id="a" startQuantity="2"/>' + flows("s a e"),
    "1,000 instances": f'<task id="a">{instances("1001")}</task>' + flows("s a e"),
    "inclusive branches.*sub-process 'p'": flows("s p e")
    + sub(instances("n") + INNER + ORS + tasks("ab") + flows("is o a j ie", "o b j")),
    "on no activity": boundary("nothing") + flows("s e"),
    "link": event("Throw", "t", LINK) + flows("s t"),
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


def test_a_call_starts_at_the_plain_start_event(read):
    timed = f'<startEvent id="t">{TIMER}</startEvent>'
    called = f'<process id="p">{INNER}{timed}{tasks("ab")}{flows("is a ie", "t b ie")}</process>'
    call = '<callActivity id="c" calledElement="p"/>'
    assert read(bpmn_text(ENDS + call + flows("s c e"), called)).to_net().labels == ("a",)


def test_errors_match_by_their_code(read):
    errors = '<error id="late" errorCode="7"/><error id="tardy" errorCode="7"/>'
    body = FAILING + tasks("d") + boundary("p", '<errorEventDefinition errorRef="tardy"/>')
    diagram = read(bpmn_text(ENDS + body + flows("s p e", "on d e"), errors))
    assert language(diagram) == {"ab", "ad"}


def test_nets_accept_the_traces_of_a_token_game(read):
    compared, seen = 0, ""
    for seed in range(100):
        process, _ = Generator(random.Random(seed), size=5).process()
        try:
            expected = Game(length=5).traces(process, most_states=1000)
        except TooLarge:
            continue
        try:
            diagram = bind(read(bpmn_text(as_xml(process))), ascii_uppercase)
        except InputError as error:
            assert "can overlap" in str(error), seed
            continue
        assert language(diagram, 5, tokens=7) == expected, seed
        compared, seen = compared + bool(expected), seen + as_xml(process)
    assert compared > 65
    constructs = "triggeredByEvent cancelActivity isInterrupting terminate error loopMaximum"
    assert all(seen.count(word) > 2 for word in [*constructs.split(), "inclusive", "Cardinality"])


def test_line_breaks_in_labels_are_spaces(read):
    diagram = read(bpmn_text('<task id="a" name=" Approve &#13;&#10;invoice"/>'))
    assert diagram.to_net().labels == ("Approve invoice",)
