from dataclasses import replace

import polars as pl
import pytest

from casecast import CaseRule, EventLog

PAID, REJECTED, WAITING = ["order", "pay"], ["order", "reject"], ["order"]


def notes(traces, **rule):
    log = EventLog.from_traces(traces)
    log = replace(log, case_attributes=pl.DataFrame({"closed": [t == PAID for t in traces]}))
    rule = CaseRule(**rule).checked(log, known=["pay"])
    return rule.notes(rule.mark(log), None)


@pytest.mark.parametrize("option", ["ends_with", "finished_after"])
def test_an_ending_that_the_rule_misses_is_named(option):
    traces = [PAID] * 5 + [REJECTED] * 30 + [[*REJECTED, "pay"]] + [WAITING] * 20
    assert notes(traces, **{option: "pay"}) == [
        "Cases: 6 finished, 50 open.",
        "30 cases stop at a step that hardly any case leaves: 'reject'. "
        f"If those cases are finished, add the step to `{option}`.",
    ]


@pytest.mark.parametrize(
    ("traces", "rule"),
    [
        ([PAID] + [REJECTED] * 10, {"ends_with": "pay,reject"}),
        ([PAID] + [REJECTED] * 9, {"ends_with": "pay"}),
        ([[*REJECTED, "pay"]] + [REJECTED] * 10, {"ends_with": "pay"}),
        ([REJECTED] * 10, {"ends_with": "pay"}),
        ([PAID] + [REJECTED] * 10, {"finished": "closed"}),
    ],
    ids=["named", "too few", "often left", "none finished", "by a column"],
)
def test_no_ending_is_suggested_without_evidence(traces, rule):
    assert len(notes(traces, **rule)) == 1
