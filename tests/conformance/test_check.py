import json
from functools import partial

import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from model_support import language, trees
from net_support import FIGURE_2, escaping_edges, net_of

import casecast as cc
from casecast.conformance import precision
from casecast.errors import UsageError
from casecast.models.tree import TAU, Operator, leaf, node

LOG = cc.EventLog.from_traces(["ABC", "ABC", "ADBC", "AB"])


def test_a_worked_example():
    result = cc.check(LOG, FIGURE_2)
    assert (result.total_cost, result.fitting_cases, result.sound) == (2, 2, True)
    assert result.fitness == pytest.approx(1 - 2 / (12 + 4 * 3))
    assert result.cases["cost"].to_list() == [0, 0, 1, 1]
    assert result.cases["fitness"].to_list() == pytest.approx([1, 1, 6 / 7, 4 / 5])
    assert result.if_finished.rows() == [("missing", "C", 1, 1, "C is missing", None)]


def test_precision_by_hand():
    # The empty prefix uses 1 of 2 activities, A 1 of 2, AB 1 of 1, and ABC 0 of 0.
    assert cc.check(cc.EventLog.from_traces(["ABC", "AB"]), FIGURE_2).precision == 3 / 5
    everything = cc.EventLog.from_traces(["ABC", "ACB", "DBC", "DCB"])
    assert cc.check(everything, FIGURE_2).precision == 1


def test_an_early_silent_move_hides_no_choice():
    optional = node(Operator.CHOICE, TAU, leaf("x"))
    tree = node(Operator.PARALLEL, optional, node(Operator.SEQUENCE, leaf("a"), leaf("b")))
    assert cc.check(cc.EventLog.from_traces(["ab"]), tree).precision == 2 / 5


def with_distinct_labels(tree):
    letters = iter("abcdefghijklmnop")
    return tree.fold(
        lambda old, children: (
            (node(old.operator, *children) if children else old.label and leaf(next(letters)))
            or TAU
        )
    )


@settings(max_examples=200)
@given(trees([Operator.SEQUENCE, Operator.CHOICE, Operator.PARALLEL]), st.booleans(), st.data())
def test_precision_matches_the_languages_where_a_prefix_has_one_reading(tree, looped, data):
    tree = with_distinct_labels(tree)
    tree = node(Operator.LOOP, tree, leaf("z")) if looped else tree
    assume(traces := sorted(language(tree, 5)))
    cases = data.draw(st.lists(st.sampled_from(traces), min_size=1, max_size=5))
    result = cc.check(cc.EventLog.from_traces(cases), tree)
    assert result.fitness == 1
    assert result.precision == pytest.approx(escaping_edges(tree.to_net(), cases))


def test_endless_silent_growth_gives_no_precision_rather_than_a_wrong_one(monkeypatch):
    monkeypatch.setattr(precision, "_SILENT_MARKINGS", 1 << 8)
    net = net_of("a s e", ". s sp", "b ssp e", ". p .")
    result = cc.check(cc.EventLog.from_traces(["a"]), net)
    assert result.total_cost == 0
    assert result.precision in (None, 1.0)
    assert result.sound is False


@pytest.fixture
def files(tmp_path):
    cc.write_log(LOG, tmp_path / "log.csv")
    cc.write_model(FIGURE_2, tmp_path / "net.pnml")
    return tmp_path / "log.csv", tmp_path / "net.pnml"


def test_the_command_prints_json_and_writes_every_move(cli, files, tmp_path):
    status, out, _ = cli("check", *files, "--json", "--show", "4", "-o", tmp_path / "moves.csv")
    answer = json.loads(out)
    assert (status, answer["total_cost"], answer["sound"], answer["witness"]) == (0, 2, True, None)
    assert answer["fitness"] == pytest.approx(11 / 12)
    assert [m["label"] for m in answer["alignments"][0]["moves"] if m["kind"] == "model"] == ["C"]
    moves = pl.read_csv(tmp_path / "moves.csv").filter(pl.col("case") == 4, kind="sync")
    assert moves.select("activity", "transition").rows() == [("A", "t1"), ("B", "t4")]


def test_a_net_that_cannot_finish_gives_nulls_and_a_witness(cli, files):
    cc.write_model(net_of("A s p", "B s q", "C pq e"), files[1])
    status, out, err = cli("check", *files, "--json")
    answer = json.loads(out)
    assert [answer[key] for key in ("total_cost", "fitness", "precision")] == [None] * 3
    assert (status, answer["sound"], answer["witness"]["problem"]) == (0, False, "deadlock")
    assert "cannot reach its final marking" in err
    assert "no; deadlock: after A" in cli("check", *files).out


def test_bad_requests(cli, files):
    assert "no case '9'" in cli("check", *files, "--show", "9").err
    assert "give --max-states 1 or more" in cli("check", *files, "--max-states", 0).err
    assert "also an input" in cli("check", *files, "-o", files[0]).err
    assert cli("check", *reversed(files)).status == 2


def notes_on(cli, tmp_path, model):
    cc.write_log(cc.EventLog.from_traces([["Create order", "Ship"]]), tmp_path / "log.xes")
    cc.write_model(model, tmp_path / "model.pnml")
    return cli("check", tmp_path / "log.xes", tmp_path / "model.pnml").err


@pytest.mark.parametrize("label", ["Create Order", "Create\norder", "Create order+complete"])
def test_a_label_that_differs_only_in_spelling_is_noted(cli, tmp_path, label):
    notes = notes_on(cli, tmp_path, node(Operator.SEQUENCE, leaf(label), leaf("Ship")))
    assert "where the log has 'Create order'" in notes


def test_a_second_spelling_in_the_log_is_noted():
    result = cc.check(cc.EventLog.from_traces([["Ship"], ["ship"]]), leaf("Ship"))
    assert "'Ship' where the log has 'ship'" in result.notes[0]


def test_other_differences_are_only_deviations(cli, tmp_path):
    model = node(Operator.SEQUENCE, leaf("Create order"), leaf("CREATE ORDER"), leaf("Pay"))
    assert "The model" not in notes_on(cli, tmp_path, model)


def test_a_model_without_names_is_noted(cli, tmp_path):
    assert "no named activity" in notes_on(cli, tmp_path, TAU)


def test_align_takes_no_paths():
    with pytest.raises(cc.CasecastError, match="read_model"):
        cc.align(LOG, "net.pnml")


@pytest.mark.parametrize("kind", ["to_polars", "to_pandas"])
def test_a_frame_serves_as_a_log(kind, tmp_path):
    frame = getattr(LOG, kind)()
    assert cc.align(frame, FIGURE_2).to_polars().equals(cc.align(LOG, FIGURE_2).to_polars())
    result = cc.check(frame, FIGURE_2)
    assert repr(result) == repr(cc.check(LOG, FIGURE_2))
    cc.write_check_report(result, tmp_path / "check.html")
    assert "<svg" in (tmp_path / "check.html").read_text()


@pytest.mark.parametrize(
    "use",
    [cc.soundness, cc.draw, lambda model: cc.align_prefix(model, "A"), partial(cc.check, LOG)],
)
def test_a_path_is_no_model(use):
    with pytest.raises(UsageError, match="read_model"):
        use("net.pnml")


@pytest.mark.parametrize(
    ("text", "keyword", "flag"),
    [
        ('<pnml><net><place id="p"/></net></pnml>', "initial", "--initial-marking"),
        (
            '<pnml><net><place id="p"><initialMarking>1</initialMarking></place></net></pnml>',
            "final",
            "--final-marking",
        ),
        (
            '<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL">'
            + "".join(f'<process id="{n}"><task id="t{n}" name="Z"/></process>' for n in "pq")
            + "</definitions>",
            "pool",
            "--pool",
        ),
    ],
    ids=["initial", "final", "pool"],
)
def test_an_error_names_the_keyword_or_its_flag(cli, files, text, keyword, flag):
    files[1].write_text(text)
    with pytest.raises(cc.CasecastError, match=f"`{keyword}`"):
        cc.read_model(files[1]).to_net()
    assert f"with {flag}." in cli("check", *files).err
    assert flag in cli("check", "--help").out
