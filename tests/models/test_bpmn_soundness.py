"""Soundness and alignments of diagrams whose nets have steps that nobody drew."""

import pytest
from model_support import bpmn_text, flows, tasks

import casecast as cc

ENDS = '<startEvent id="s"/><endEvent id="e" name="Done"/>'
XOR, AND = '<exclusiveGateway id="x"/>', '<parallelGateway id="j" name="Both"/>'
STOP = '<endEvent id="stop"><terminateEventDefinition/></endEvent>'
REMINDER = '<boundaryEvent id="on" name="Daily" attachedToRef="a" cancelActivity="false"/>'
TIMEOUT = '<boundaryEvent id="late" name="Too late" attachedToRef="a"/>'

VERDICTS = {
    "reminder": (tasks("ar") + REMINDER + flows("s a e", "on r e"), "sound"),
    "reminder in a loop": (XOR + tasks("ar") + REMINDER + flows("s a x e", "x a", "on r"), "sound"),
    "terminate": (STOP + tasks("abc") + flows("s a c e", "s b stop"), "sound"),
    "terminate beside many": (
        STOP + tasks("abcdfghijklm") + flows("s a stop", *(f"s {c} e" for c in "bcdfghijklm")),
        "sound",
    ),
    "separate flows to one end": (tasks("ab") + flows("s a e", "s b e"), "sound"),
    "merge": (
        XOR + tasks("ab") + flows("s a x e", "s b x"),
        "lack of synchronisation: after a → b, two tokens end by one flow at end event 'Done',"
        " since branches merge without a join",
    ),
    "deadlock": (
        AND + TIMEOUT + tasks("ab") + flows("s a j e", "s b j", "late e"),
        "deadlock: after b → boundary event 'Too late', nothing can fire, with tokens in parallel"
        " gateway 'Both'",
    ),
    "dead task": (
        AND + STOP + XOR + tasks("ab") + flows("s a stop", "s x j b e")
        + flows("x j").replace("x-j", "f"),
        "dead transition: b can never fire",
    ),
}  # fmt: skip


@pytest.mark.parametrize("diagram", VERDICTS)
def test_a_verdict_names_only_what_was_drawn(read, diagram):
    body, verdict = VERDICTS[diagram]
    found = cc.soundness(read(bpmn_text(ENDS + body)))
    assert str(found) == verdict
    assert all(f'id="{step.id}"' in body for step in found.sequence)


def test_endless_reminders_do_not_stall_the_search(read):
    body = tasks("abrq") + REMINDER + flows("s a b e", "on r e", "on q e")
    traces = ["r" * 30 + "ab" + "q" * 30, "rba", "bbb", ""]
    result = cc.check(
        cc.EventLog.from_traces(traces), read(bpmn_text(ENDS + body)), max_states=50_000
    )
    assert result.cases["cost"].to_list() == [0, 3, 3, 2]


def test_many_branches_and_instances_do_not_stall_the_search(read):
    letters = "bcdfghijklmnopq"
    wide = STOP + tasks("a" + letters) + flows("s a stop", *(f"s {c} e" for c in letters))
    marker = "<multiInstanceLoopCharacteristics><loopCardinality>{}</loopCardinality>"
    many = f'<subProcess id="p">{marker}</multiInstanceLoopCharacteristics>{tasks("ab")}'
    many += flows("a b") + "</subProcess>" + flows("s p e")
    for body, trace, cost in (
        (wide, "bcd", 1),
        (many.format("n"), "a" * 20 + "b" * 19, 1),
        (many.format(20), "ab", 38),
    ):
        log = cc.EventLog.from_traces([trace])
        assert cc.align(log, read(bpmn_text(ENDS + body)), max_states=50_000).total_cost == cost


def test_a_diagram_that_cancels_is_written_as_it_was_read(read, tmp_path):
    diagram = read(bpmn_text(ENDS + VERDICTS["terminate"][0]))
    for name, same in (("copy.bpmn", diagram), ("copy.pnml", diagram.to_net())):
        cc.write_model(diagram, tmp_path / name)
        assert cc.read_model(tmp_path / name) == same
