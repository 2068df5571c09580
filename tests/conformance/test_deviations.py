"""Open cases in `check`, and the words for what deviates."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from model_support import language, trees
from net_support import net_of

import casecast as cc
from casecast.conformance import prefixes
from casecast.conformance.deviations import one_of
from casecast.models.conversion import to_bpmn
from casecast.models.tree import Operator, leaf, node


def sequence(*steps):
    return node(Operator.SEQUENCE, *(leaf(s) if isinstance(s, str) else s for s in steps))


def choice(*steps):
    return node(Operator.CHOICE, *(leaf(s) if isinstance(s, str) else s for s in steps))


def words(frame):
    return dict(frame.select("deviation", "cases").rows())


ABC = sequence(*"abc")
EXPORT = cc.EventLog.from_traces(["abc"] * 3 + ["ab"] * 4 + ["a", "ac", "axb"])


def test_an_open_case_is_judged_as_far_as_it_goes():
    result = cc.check(EXPORT, ABC, ends_with="c")
    assert result.cases["cost"].to_list() == [0] * 8 + [1, 1]
    assert (result.total_cost, result.fitting_cases, result.open_cases) == (2, 8, 6)
    assert result.fitness == pytest.approx(1 - 2 / (23 + 4 * 3))  # four cases need a whole run
    assert result.cases["fitness"].to_list()[-2:] == pytest.approx([4 / 5, 2 / 3])
    assert words(result.deviations) == {"x is extra": 1, "b is missing": 1}
    assert result.if_finished.is_empty() and result.unfinished_cases == 0
    assert [move.kind for move in result.alignments[3].moves] == ["sync", "sync"]


def test_precision_does_not_ask_what_follows_an_open_case():
    log, model = cc.EventLog.from_traces(["abz", "a", "a"]), sequence("a", choice(*"bc"), "z")
    # Three cases use 1 of 1 at the start. Only one went on after a, with 1 of 2, then 1 of 1.
    assert cc.check(log, model, ends_with="z").precision == 5 / 6


def test_the_same_trace_can_be_open_and_finished():
    rows = [("1", "a", "yes"), ("2", "a", "no"), ("3", "a", "yes")]
    frame = pl.DataFrame(rows, ["case", "activity", "done"], orient="row")
    result = cc.check(frame, ABC, finished="done")
    assert result.cases.select("cost", "open").rows() == [(2, False), (0, True), (2, False)]
    assert result.moves["case"].to_list() == list("1112333")
    assert cc.check(result.alignments.log, ABC).total_cost == 4
    assert cc.check(result.alignments.log, ABC, all_finished=True).total_cost == 6


def test_without_a_rule_the_totals_stay_and_running_cases_stand_apart():
    result, strict = cc.check(EXPORT, ABC), cc.check(EXPORT, ABC, all_finished=True)
    assert repr(result) == repr(strict) and result.total_cost == 9
    assert (result.fitting_cases, result.unfinished_cases, strict.unfinished_cases) == (3, 5, 0)
    assert words(result.deviations) == {"x is extra": 1, "b is missing": 1}
    assert words(result.if_finished) == {"c is missing": 6, "b is missing": 1}
    assert words(strict.deviations) == {"c is missing": 6, "b is missing": 2, "x is extra": 1}


@pytest.mark.parametrize("trace", ["abx", "acb"])
def test_a_foreign_ending_or_a_swap_is_no_sign_of_running(trace):
    assert cc.check(cc.EventLog.from_traces([trace]), ABC).if_finished.is_empty()


def test_a_running_case_is_found_where_its_alignment_takes_a_short_cut():
    result = cc.check(cc.EventLog.from_traces(["a"]), choice(sequence(*"abcd"), "z"))
    assert (result.total_cost, result.unfinished_cases, len(result.deviations)) == (2, 1, 0)


def test_a_concurrent_step_may_still_come_wherever_the_alignment_has_it():
    net = net_of("a s pq", "b p u", "c q v", "d uv e")
    result = cc.check(cc.EventLog.from_traces(["axc"]), net)
    early = {"events": np.array([0, -1, 1, 2, -1]), "transitions": np.array([0, 1, -1, 2, 3])}
    for each in (result, replace(result, alignments=replace(result.alignments, **early))):
        assert words(each.if_finished) == {"b is missing": 1, "d is missing": 1}


def test_a_dead_end_is_no_beginning_of_a_run():
    net, log = net_of("a s p", "b s e"), cc.EventLog.from_traces(["a", "b"])
    assert cc.check(log, net).unfinished_cases == 0
    assert cc.check(log, net, ends_with="b").total_cost == 1
    assert cc.check(log, net_of("a s p", "b q e"), ends_with="b").alignments.unaligned == 2


def test_open_cases_past_the_budget_are_counted_and_bounded(monkeypatch):
    result = cc.check(EXPORT, ABC, ends_with="c", max_states=1)
    assert result.total_cost is None and result.cost_bounds[0] <= 2 <= result.cost_bounds[1]
    assert result.cases["status"].null_count() == result.alignments.unaligned
    monkeypatch.setattr(prefixes, "FIRST_PASS_STATES", 1)
    assert cc.check(EXPORT, ABC, ends_with="c").cases["cost"].to_list() == [0] * 8 + [1, 1]


def test_a_branch_that_may_never_finish_leaves_other_open_cases_exact():
    # No search can tell that q never empties, since it holds any number of tokens.
    net = net_of("a s p", "b p r", "z r e", "c p q", "d q qq", "d qq q", "d qu e")
    result = cc.check(cc.EventLog.from_traces(["abz", "acb", "axc"]), net, ends_with="z")
    assert result.cases["cost"].to_list() == [0, 1, None]
    assert result.cost_bounds == (2, 3)
    [note] = result.unaligned_notes
    assert "1 case still open" in note and "max_states" not in note
    [note] = cc.check(result.alignments.log, net, max_states=1).unaligned_notes
    assert "raise `max_states`" in note


def test_a_token_left_over_at_the_end_never_finishes_however_it_multiplies():
    steps = "a s p", "z p e", "c p qr", "y r e", "d qe qqe"
    log = replace(cc.EventLog.from_traces(["ac"]), finished=np.array([False]))
    assert cc.check(log, net_of(*steps)).total_cost == 1
    # With a way for the token to go, however long, c may fit.
    for way_out in (f"d {'q' * 3_000} .", f"d {'q' * 3_000}e e"):
        assert cc.check(log, net_of(*steps, way_out)).cost_bounds == (0, 1)


@settings(max_examples=40)
@given(trees([Operator.SEQUENCE, Operator.CHOICE, Operator.PARALLEL, Operator.OR]), st.data())
def test_against_the_language(tree, data):
    runs = language(tree, 7)
    assume(runs and runs == language(tree, 12) and max(map(len, runs)))
    beginnings = {run[:n] for run in runs for n in range(len(run) + 1)}
    noise = st.text(tree.to_net().labels, max_size=3)
    traces = data.draw(
        st.lists(st.sampled_from(sorted(beginnings)) | noise, min_size=1, max_size=6)
    )
    log = cc.EventLog.from_traces(traces)
    result = cc.check(log, tree)
    expected = [
        "fits" if t in runs else "unfinished" if t in beginnings else "deviates" for t in traces
    ]
    assert result.cases["status"].to_list() == expected

    ended = np.arange(len(log)) % 2 == 1
    costs = cc.check(replace(log, finished=ended), tree).cases["cost"].to_list()
    ends = zip(traces, ended, strict=True)
    assert costs == [min(distance(t, r) for r in (runs if end else beginnings)) for t, end in ends]

    for moves in result.variant_moves.partition_by("variant"):
        steps = moves.filter(pl.col("kind").is_in(["sync", "model"]))["activity", "one_of"].rows()
        run = "".join(name for name, _ in steps)
        for place, (name, others) in enumerate(steps):
            assert name in (others or name)
            assert all(run[:place] + other + run[place + 1 :] in runs for other in others or name)


def distance(first, second):
    """Insertions and deletions."""
    row = list(range(len(second) + 1))
    for i, a in enumerate(first, 1):
        above, row = row, [i]
        for j, b in enumerate(second):
            row.append(above[j] if a == b else 1 + min(row[j], above[j + 1]))
    return row[-1]


def test_any_of_several_steps_would_do():
    releases = [f"Release {letter}" for letter in "ABC"]
    log = cc.EventLog.from_traces([["in", "out"]] * 2)
    result = cc.check(log, sequence("in", choice(*releases), "out"))
    row = ("missing", "Release A", 2, 2, "one of Release A to C is missing", releases)
    assert result.deviations.rows() == [row]
    counts = cc.observed_counts(log, result.model)
    assert sorted(counts.missing_one_of.values()) == [0, 0, 2, 2, 2]
    assert not any(counts.missing.values())


@pytest.mark.parametrize("convert", [lambda tree: tree, to_bpmn])
def test_any_branch_of_an_inclusive_choice_would_do(convert):
    some = node(Operator.OR, leaf("a"), leaf("b"), sequence("c", "d"), choice("e", "f"))
    model = convert(sequence("i", some, "o"))
    result = cc.check(cc.EventLog.from_traces(["io", "ico", "iaco"]), model, all_finished=True)
    missing = result.moves.filter(kind="model")["deviation"].to_list()
    assert missing[0] == "one of a, b, e or f is missing"
    assert set(missing[1:]) <= {"d is missing"}


def test_the_alternatives_depend_on_what_the_case_did_next():
    # After a, r may follow. Each branch has silent steps of its own.
    net = net_of("i s p", ". p x", "a x y", ". y q", "r y q", ". p u", "b u v", ". v q", "o q e")
    result = cc.check(cc.EventLog.from_traces(["io", "iro"]), net)
    assert result.moves.filter(case="1")["deviation"].drop_nulls().to_list() == [
        "one of a or b is missing"
    ]
    assert result.moves.filter(case="2")["deviation"].drop_nulls().to_list() == ["a is missing"]


def test_a_range_is_only_claimed_without_gaps():
    assert one_of(["Test 1", "Test 2", "Test 4"]) == "one of Test 1, Test 2 or Test 4"
    assert one_of(["Test A", "Test B", "C"]) == "one of C, Test A or Test B"
    assert one_of(list("abcdefgh")) == "one of a, b, c, d, e or 3 others"


def test_every_output_has_the_same_words(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cc.write_log(EXPORT, "log.csv")
    cc.write_model(sequence("a", choice(*"by"), "c"), "model.bpmn")
    command = ["check", "log.csv", "model.bpmn"]
    printed = cli(*command, "-o", "moves.csv", "--show", "8").out
    answer, moves = json.loads(cli(*command, "--json").out), pl.read_csv("moves.csv")
    for key, part in zip(("deviations", "if_finished"), printed.split("Only if"), strict=True):
        rows = moves.filter(if_finished=key == "if_finished").drop_nulls("deviation")
        found = dict(rows.group_by("deviation").agg(pl.col("case").n_unique()).rows())
        assert found == {row["deviation"]: row["cases"] for row in answer[key]}
        assert "one of b or y is missing" in found and all(text in part for text in found)
    assert answer["unfinished_cases"] == 5 and "Case 8: cost 2, unfinished" in printed

    status, out, err = cli(*command, "--ends-with", "c", "--json")
    assert (status, json.loads(out)["total_cost"], json.loads(out)["open_cases"]) == (0, 2, 6)
    assert "Cases: 4 finished, 6 open." in err
    assert cli(*command, "--ends-with", "d").status == 2
