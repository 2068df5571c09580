"""A model meets a log: pools, named events and silent steps."""

import json

import pytest
from model_support import bpmn_text, flows, tasks

import casecast as cc
from casecast.errors import InputError, UsageError
from casecast.models.tree import Operator, leaf, node

SHOP = (
    '<startEvent id="s" name="Ordered"/><endEvent id="e" name="Done"/>'
    '<intermediateCatchEvent id="m" name="Paid"/>' + tasks("abc") + flows("s a m b c e")
)
OTHERS = (
    f'<process id="bank">{tasks("ax")}{flows("a x").replace("a-x", "f")}</process>'
    f'<process id="broken">{tasks("z")}{flows("z nowhere")}</process><collaboration>'
    '<participant name="Shop" processRef="main"/><participant name="Bank" processRef="bank"/>'
    "</collaboration>"
)
POOLS = bpmn_text(SHOP, OTHERS)


def log_of(*traces):
    return cc.EventLog.from_traces([trace.split() for trace in traces])


def test_an_event_is_a_step_only_if_the_log_records_it(read):
    shop = read(bpmn_text(SHOP))
    assert cc.align(log_of("a b c"), shop).total_cost == 0
    result = cc.check(log_of("Ordered a Paid b c", "Ordered a b c"), shop)
    assert result.cases["cost"].to_list() == [0, 1]
    assert result.deviations.select("kind", "activity").rows() == [("missing", "Paid")]
    assert {t.element for t in result.alignments.net.transitions} == {*"sambc"}


def test_an_event_with_the_name_of_a_task_stays_silent(read):
    assert cc.align(log_of("a b c"), read(bpmn_text(SHOP.replace("Done", "c")))).total_cost == 0


def test_a_log_may_keep_the_line_breaks_of_names(read):
    text = POOLS.replace('name="b"', 'name="Check&#10;order"').replace("Paid", "Is  paid")
    log = cc.EventLog.from_traces([["a", "Is  paid", "Check\norder", "c"]])
    result = cc.check(log, read(text))
    assert result.total_cost == 0 and cc.check(log, result.model).model == result.model


def test_a_silent_subprocess_hides_all_that_is_inside(read):
    inner = f'<subProcess id="q">{tasks("y")}</subProcess>'
    outer = f'<subProcess id="p" name="Review">{tasks("x")}{inner}{flows("x q")}</subProcess>'
    for others in ("", OTHERS):
        model = read(bpmn_text(tasks("ab") + outer + flows("a p b"), others))
        assert cc.align(log_of("a b"), model).total_cost == 2
        assert cc.align(log_of("a b"), model, silent="Review").total_cost == 0


@pytest.mark.parametrize("others", ["", OTHERS])
def test_a_subprocess_is_one_step_if_the_log_records_only_that(read, others):
    inner = f'<subProcess id="q" name="Read">{tasks("y")}</subProcess>'
    outer = f'<subProcess id="p" name="Review">{tasks("x")}{inner}{flows("x q")}</subProcess>'
    late = '<boundaryEvent id="t" attachedToRef="p"/>' + flows("t c")
    model = read(bpmn_text(tasks("abc") + outer + late + flows("a p b"), others))
    result = cc.check(log_of("a Review b", "a c", "a Review Review b"), model)
    assert result.cases["cost"].to_list() == [0, 0, 1]
    assert cc.check(result.alignments.log, result.model).model == result.model
    assert cc.align(log_of("a x Read b"), model).total_cost == 0
    assert cc.align(log_of("a x y Review b"), model).total_cost == 1


def test_a_call_without_a_name_has_that_of_its_global_task(read):
    call = '<callActivity id="k" calledElement="g"/>'
    model = read(bpmn_text(tasks("a") + call + flows("a k"), '<globalTask id="g" name="sign"/>'))
    assert model.to_net().labels == ("a", "sign")


def test_the_moves_name_only_elements_of_the_diagram(read):
    twice = '<task id="b" name="b"><standardLoopCharacteristics loopMaximum="2"/></task>'
    result = cc.check(log_of("a b b x", "a"), read(bpmn_text(tasks("a") + twice + flows("a b"))))
    assert result.moves["transition"].to_list() == ["a", "b", "b", None, "a", "b"]
    assert result.moves["step"].to_list() == [1, 2, 3, 4, 1, 2]


def test_the_log_chooses_the_pool(read):
    pools = read(POOLS)
    for trace, pool in (("a b c", "Shop"), ("a x", "Bank"), ("a", "Bank"), ("a Paid", "Shop")):
        assert f"Using the pool {pool!r}" in cc.check(log_of(trace), pools).model.notes[0]
    assert cc.align(log_of("a x"), pools).total_cost == 0
    assert cc.align(log_of("a x"), read(POOLS, pool="Shop")).total_cost == 3
    with pytest.raises(InputError, match="loose end"):
        cc.align(log_of("z"), pools)
    with pytest.raises(InputError, match=r"None of .*'Shop'.*'Bank'"):
        cc.align(log_of("q"), pools)
    with pytest.raises(InputError, match=r"several pools.*'Bank'"):
        pools.to_net()
    with pytest.raises(UsageError, match="choose from"):
        read(POOLS, pool="Post")


def test_pools_with_the_same_tasks_must_be_chosen_unless_they_are_copies(read):
    def pools(order):
        return read(bpmn_text(tasks("ab") + flows("a b"), f'<process id="new">{order}</process>'))

    assert cc.align(log_of("a b"), pools(tasks("ab") + flows("a b"))).total_cost == 0
    with pytest.raises(InputError, match=r"same tasks.*'main'.*'new'"):
        cc.align(log_of("a b"), pools(tasks("ab") + flows("b a")))


def test_any_model_can_have_silent_steps(read):
    tree, log = node(Operator.SEQUENCE, *map(leaf, "abc")), log_of(*["a c"] * 10)
    for model in (tree, tree.to_net(), read(POOLS)):
        assert cc.align(log, model).total_cost == 10
        assert cc.align(log, model, silent="b").total_cost == 0
        assert cc.check(log, model, silent=["b"]).fitness == 1
    trained = cc.train(log, net=read(POOLS), silent="b", all_finished=True)
    assert trained.predictor.net_.labels == ("a", "c")
    assert "Using the pool 'Shop'" in trained.notes[-1]
    scores = cc.compare(log, [], net={"tree": tree, "shop": read(POOLS)}, silent="b,Paid").table
    assert scores["brier"].to_list() == pytest.approx([0] * 4, abs=1e-3)
    with pytest.raises(UsageError, match="no step 'bb'; did you mean 'b'"):
        cc.align(log, tree, silent="bb")
    with pytest.raises(UsageError, match="give one with `net`"):
        cc.train(log, silent="b")


def test_a_picture_counts_the_chosen_pool_and_every_run_of_a_loop(read):
    twice = '<task id="b" name="b"><standardLoopCharacteristics loopMaximum="2"/></task>'
    pools, log = read(POOLS.replace(tasks("b"), twice)), log_of("a Paid b b c")
    picture = cc.draw(pools, "dot", counts=cc.observed_counts(log, pools)).decode()
    assert '"Paid\\n1"' in picture
    assert '"b\\n2\\n↻"' in picture


def test_commands_say_which_pool_and_take_silent_steps(cli, tmp_path):
    log, model = tmp_path / "log.csv", tmp_path / "shop.bpmn"
    log.write_text("case,activity\n" + "".join(f"{n},a\n{n},Paid\n" for n in range(10)))
    model.write_text(POOLS)
    for command in (
        ("check", log, model),
        ("compare", log, "--net", model, "--methods", "markov1"),
        ("train", log, "--net", model, "-o", tmp_path / "saved"),
    ):
        status, out, err = cli(*command, "--silent", "b,c", "--json")
        assert (status, err.count("Using the pool 'Shop'")) == (0, 1)
        assert json.loads(out).get("total_cost", 0) == 0
    assert cc.load(tmp_path / "saved").predict_proba(["a", "Paid"])[cc.END] > 0.9
