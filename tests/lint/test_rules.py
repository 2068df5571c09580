import pytest
from lint_support import bpmn, epml, shape, signavio, tasks

from casecast.labels.lint.linter import lint_labels, lint_names


def rules(path):
    return [(finding.id, finding.rule) for finding in lint_labels(path).findings]


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("Check order", []),
        ("Wait for payment", []),
        ("Log in", []),
        ("Send terms and conditions", []),
        ("", ["no-name"]),
        ("Creation of invoice", ["not-verb-object"]),
        ("Invoice verification", ["not-verb-object"]),
        ("Clerk checks the invoice", ["not-verb-object"]),
        ("Customer data", ["no-action"]),
        ("Approve", ["no-object"]),
        ("Task 29", ["placeholder"]),
        ("Activity_0x7k2fa", ["placeholder"]),
        ("TODO: name this", ["placeholder"]),
        ("Assign task 2", []),
        ("Verfy delivery", ["typo"]),
        ("Asses claim", ["typo"]),
        ("Send invocie", ["typo"]),
        ("Archive payed invoice", ["typo"]),
        ("Update config in Jira", []),
        ("Send confirma tion", []),
        ("Send it", ["no-object"]),
        ("Handle complaint", ["vague-verb"]),
        ("Take care of complaint", ["vague-verb"]),
        ("Check and approve order", ["two-actions"]),
        ("Print letter and send invoice", ["two-actions"]),
    ],
)
def test_activities(label, expected):
    findings = lint_names([label]).findings
    assert [finding.rule for finding in findings] == expected
    assert all(finding.reason and finding.suggestion for finding in findings)


def test_unsure_labels_are_counted_and_listed_only_if_strict():
    quiet, strict = (lint_names(["Zorblax"], strict=flag) for flag in (False, True))
    assert (quiet.findings, quiet.unsure, quiet.collections[0].unsure) == ([], 1, 1)
    assert [finding.rule for finding in strict.findings] == ["unsure"]
    assert strict.fails("info") and not strict.fails()


@pytest.mark.parametrize(
    ("severity", "wanted"), [("warning", "Create invoice"), ("off", "Invoice creation")]
)
def test_the_same_step_gets_a_wording_that_the_rules_accept(save, severity, wanted):
    settings = save("casecast.toml", f'[rules]\nnot-verb-object = "{severity}"')
    found = lint_labels(save("a.txt", "Creation of invoice\nInvoice creation"), settings=settings)
    assert [f.replacement for f in found.findings if f.rule == "same-step"] == [wanted]


def test_the_same_step_is_found_across_models(save):
    text = epml(
        A=["Send invoice", "Approve loan"],
        B=["send\ninvoice", "Reject loan", "Receive invoice"],
        C=["Send the invoices"],
        D=["Dispatch invoice"],
    )
    findings = lint_labels(save("a.epml", text)).findings
    assert [(f.model, f.rule, f.replacement) for f in findings] == [
        ("C", "same-step", "Send invoice"),
        ("D", "same-step", "Send invoice"),
    ]


def test_an_accent_may_be_saved_either_way():
    names = ["Send signed r\u00e9sum\u00e9", "Send signed re\u0301sume\u0301"]
    assert lint_names(names).findings == []


def test_optional_rules(save):
    border = '<boundaryEvent id="b" attachedToRef="t1"><timerEventDefinition/></boundaryEvent>'
    shapes = [shape("t1", "Task", "Pay fee", to=["b"]), shape("t2", "Task", "pay  fee")]
    settings = save("a.toml", '[rules]\nduplicate-name = "info"\nunnamed-boundary-event = "info"')
    for path in (
        save("a.bpmn", bpmn(*tasks("Pay fee", "pay  fee"), border)),
        save("a.json", signavio(*shapes, shape("b", "IntermediateTimerEvent"))),
    ):
        assert rules(path) == []
        found = [(f.id, f.rule) for f in lint_labels(path, settings=settings).findings]
        assert found == [("t2", "duplicate-name"), ("b", "unnamed-boundary-event")]


@pytest.mark.parametrize(
    ("label", "trigger", "expected"),
    [
        ("Order received", "message", None),
        ("Goods are available", None, None),
        ("Payment overdue", None, None),
        ("Payment over\u00addue", None, None),
        ("Customer sends order", None, None),
        ("Send invoice", "message", "event-not-state"),
        ("Send signed contract", None, "event-not-state"),
        ("Invoice creation", None, "event-not-state"),
        ("", "message", "no-name"),
        ("", "timer", None),
        ("Wait 2 days", "timer", None),
        ("Go to billing", "link", None),
    ],
)
def test_events(save, label, trigger, expected):
    inner = f"<{trigger}EventDefinition/>" if trigger else ""
    event = f'<intermediateCatchEvent id="e" name="{label}">{inner}</intermediateCatchEvent>'
    stencil = f"Intermediate{(trigger or '').title()}Event"
    wanted = [("e", expected)] if expected else []
    assert rules(save("a.bpmn", bpmn(event))) == wanted
    assert rules(save("a.json", signavio(shape("e", stencil, label)))) == wanted


def test_starts_ends_and_open_sub_processes_need_no_name(save):
    inner = '<startEvent id="s"/><endEvent id="e" name="End"/>'
    assert rules(save("a.bpmn", bpmn(f'<subProcess id="x">{inner}</subProcess>'))) == []


@pytest.mark.parametrize(
    ("label", "branches", "expected"),
    [
        ("Order complete?", ["", ""], None),
        ("Is the order complete", ["", ""], None),
        ("Check result", ["", ""], "decision-not-question"),
        ("Check result", ["good", ""], "decision-not-question"),
        ("Check result", ["good", "bad"], None),
        ("", ["good", "bad"], None),
        ("", ["", ""], "no-name"),
        ("", [""], None),
        ("Merge", [""], None),
    ],
)
def test_decisions(save, label, branches, expected):
    flows = {f"f{n}": name for n, name in enumerate(branches)}
    xml = [f'<sequenceFlow id="{id}" name="{name}" sourceRef="g"/>' for id, name in flows.items()]
    edges = [shape(id, "SequenceFlow", name) for id, name in flows.items()]
    gateway = shape("g", "Exclusive_Databased_Gateway", label, to=flows)
    wanted = [("g", expected)] if expected else []
    assert rules(save("a.bpmn", bpmn(f'<exclusiveGateway id="g" name="{label}"/>', *xml))) == wanted
    assert rules(save("a.json", signavio(gateway, *edges))) == wanted
    assert rules(save("a.bpmn", bpmn(f'<parallelGateway id="g" name="{label}"/>', *xml))) == []


def test_a_default_branch_needs_no_name(save):
    flows = '<sequenceFlow id="a" name="large" sourceRef="g"/><sequenceFlow id="b" sourceRef="g"/>'
    assert rules(save("a.bpmn", bpmn('<exclusiveGateway id="g" default="b"/>', flows))) == []
