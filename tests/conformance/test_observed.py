"""Counts in pictures are what the log holds."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
from lxml import etree, html
from net_support import net_of

import casecast as cc
from casecast.conformance import observed
from casecast.models.conversion import to_bpmn
from casecast.models.petri import NetBuilder
from casecast.models.tree import TAU, Operator, leaf, node

CLAIM = node(Operator.SEQUENCE, *map(leaf, ("file", "assess", "settle")))
CLAIMS = cc.EventLog.from_traces(
    [["file", "assess", "settle"]] * 40
    + [["file", "settle"]] * 3
    + [["file", "assess", "phone", "settle", "settle"]] * 2
)


def boxes(picture):
    groups = picture.xpath(".//*[contains(@class, 'transition')]")
    return {" / ".join(group.xpath("*[local-name()='text']/text()")) for group in groups}


def by_label(net, counts):
    found = Counter()
    for transition in net.transitions:
        found[transition.label] += counts.get(transition.id, 0)
    return +found


def test_discover_and_both_reports_show_the_same_observed_counts(cli, tmp_path):
    cc.write_log(CLAIMS.take(np.arange(43)), tmp_path / "log.xes")
    flags = "--miner", "imf50", "--frequencies", "-o", tmp_path / "a.svg"
    assert cli("discover", tmp_path / "log.xes", *flags).status == 0
    expected = {"file / 43", "assess / 40 / 3 missing", "settle / 43"}
    assert boxes(etree.parse(tmp_path / "a.svg").getroot()) == expected

    cc.write_check_report(cc.check(CLAIMS, CLAIM), tmp_path / "a.html")
    cc.write_comparison_report(cc.compare(CLAIMS, [], net=CLAIM, repeats=1), tmp_path / "b.html")
    for name in ("a.html", "b.html"):
        page = html.parse(tmp_path / name).getroot()
        assert boxes(page) == {
            "file / 45",
            "assess / 42 / 3 missing",
            "settle / 47 / incl. 2 extra",
        }
        assert "not in the model: phone (2)." in page.text_content()


def test_counts_add_up_to_the_log_and_to_the_alignments():
    random = np.random.default_rng(0)
    log = cc.EventLog.from_traces(
        random.choice([*"abcx"], size).tolist() for size in [0, 3, 6] * 30
    )
    optional = node(Operator.CHOICE, leaf("c"), TAU)
    net = node(Operator.SEQUENCE, leaf("a"), optional, leaf("b"), leaf("a")).to_net()
    counts = cc.observed_counts(log, net)
    events = Counter(activity for trace in log.traces() for activity in trace)
    assert by_label(net, counts.events) + Counter(counts.unmodelled) == events
    moves = [move for case in range(len(log)) for move in cc.align(log.take([case]), net)[0].moves]
    assert by_label(net, counts.missing) == Counter(m.label for m in moves if m.kind == "model")
    extra = Counter(move.activity for move in moves if move.kind == "log")
    assert by_label(net, counts.extra) + Counter(counts.unmodelled) == extra


def test_cases_too_hard_to_align_still_count_as_events(monkeypatch):
    monkeypatch.setattr(observed, "_CASE_STATES", 1)
    counts = cc.observed_counts(CLAIMS, CLAIM)
    assert counts.unaligned and list(counts.events.values()) == [45, 42, 47]
    assert f"leave out {counts.unaligned} cases".encode() in cc.draw(CLAIM, "dot", counts=counts)


def test_hard_cases_do_not_keep_others_from_being_counted(monkeypatch):
    monkeypatch.setattr(observed, "_CASE_STATES", 40)
    net = node(Operator.PARALLEL, leaf("a"), leaf("a"), leaf("b")).to_net()
    hard = ["ab" * (40 + n) for n in range(40)] * 2
    counts = cc.observed_counts(cc.EventLog.from_traces([*hard, "aa"]), net)
    assert counts.unaligned == 80 and by_label(net, counts.missing) == Counter("b")


def test_open_cases_are_counted_as_check_aligns_them():
    net = net_of("a s p", "b p e", "trap p nowhere")
    log = cc.CaseRule("b").mark(cc.EventLog.from_traces([["a", "b"], ["a", "trap"]]))
    assert cc.check(log, net).deviations["deviation"].to_list() == ["trap is extra"]
    assert by_label(net, cc.observed_counts(log, net).extra) == Counter(["trap"])


def test_steps_to_come_are_not_missing():
    log = cc.EventLog.from_traces([["file"], ["file"]])
    log = replace(log, finished=np.array([True, False]))
    assert list(cc.observed_counts(log, CLAIM).missing.values()) == [0, 1, 1]
    builder = NetBuilder()
    start, middle, end = (builder.place() for _ in range(3))
    builder.transition("file", [start], [middle])
    counts = cc.observed_counts(log, builder.build([start], [end]))
    assert (list(counts.passes.values()), counts.unaligned) == ([2], 0)


def test_the_busiest_flows_are_the_thickest():
    rare = node(Operator.CHOICE, node(Operator.PARALLEL, leaf("b"), leaf("c")), TAU)
    diagram = to_bpmn(node(Operator.SEQUENCE, leaf("a"), rare))
    counts = cc.observed_counts(cc.EventLog.from_traces(["a"] * 75 + ["abc"] * 25), diagram)
    widths = re.findall(r'->.*penwidth="([\d.]+)"', cc.draw(diagram, "dot", counts=counts).decode())
    assert Counter(widths) == {"3.5": 3, "3.17": 1, "2.25": 6}  # 1 + 2.5 × the root of its part


def test_extra_events_are_counted_where_open_cases_have_fewer_activities():
    log = cc.EventLog.from_traces([["file", "assess", "settle"], ["file", "file"]])
    counts = cc.observed_counts(cc.CaseRule("settle").mark(log), CLAIM)
    assert list(counts.extra.values()) == [1, 0, 0]
