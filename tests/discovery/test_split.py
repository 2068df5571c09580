from collections import Counter
from itertools import permutations, product
from random import Random

import pytest
from discovery_support import flaw, language, log_of, random_log, random_tree
from model_support import language as net_language

from casecast import EventLog, check, discover_split, read_log, read_model
from casecast.discovery.split import diagram
from casecast.errors import LimitError
from casecast.models.bpmn import Kind
from casecast.models.flowgraph import FlowGraph
from casecast.models.tree import Operator


def has_cycle(bpmn):
    graph = FlowGraph(bpmn.nodes, bpmn.flows)
    return any(node in graph.reach(graph.successors(node)) for node in graph.nodes)


def task_edges(bpmn):
    """The pairs of tasks with only gateways between them."""
    graph = FlowGraph(bpmn.nodes, bpmn.flows)
    names = {node.id: node.name for node in bpmn.nodes if node.kind is Kind.TASK}
    return {
        (names[task], names[other])
        for task in names
        for node in {task, *graph.reach(graph.successors(task), stop=names)}
        for other in graph.successors(node)
        if other in names and other != task
    }


def test_the_running_example_of_augusto_et_al():
    variants = "abcgeh abcfgh abdgeh abdegh abecgh abedgh acbegh acbfgh adbegh adbfgh"
    bpmn = discover_split(log_of(*((trace, 10) for trace in variants.split())), epsilon=0.3)
    filtered = ["ab", "ac", "ad", "be", "bf", "cg", "dg", "eh", "fg", "gh"]
    substitutes = ["bg", "bh"]  # for the two OR-joins, from the branch that b's choice leaves out
    edges = set(map(tuple, filtered + substitutes))
    assert task_edges(bpmn) == edges
    assert flaw(bpmn) is None
    assert net_language(bpmn, 6) == {
        "".join(order)
        for chosen in product("cd", "ef")
        for order in permutations(("a", "b", *chosen, "g", "h"))
        if all(order.index(x) < order.index(y) for x, y in edges if x in order and y in order)
    }


def test_structured_branches_get_joins_of_their_own_kind():
    bpmn = discover_split(log_of(("abcd", 5), ("acbd", 5), ("aed", 5)))
    assert net_language(bpmn, 6) == {"abcd", "acbd", "aed"}
    kinds = Counter(node.kind for node in bpmn.nodes)
    assert (kinds[Kind.AND], kinds[Kind.XOR]) == (2, 2)


def test_self_loops_and_short_loops():
    assert net_language(discover_split(log_of(("abbc", 1))), 4) == {"abc", "abbc"}
    assert net_language(discover_split(log_of(("abcbd", 1))), 5) == {"abd", "abcbd"}


def test_epsilon_decides_between_concurrency_and_order():
    log = log_of(("abcd", 60), ("acbd", 40))
    assert "acbd" in net_language(discover_split(log, epsilon=0.21))
    assert "acbd" not in net_language(discover_split(log, epsilon=0.2))


def test_eta_filters_rare_edges():
    log = log_of(("abc", 50), ("ac", 1))
    assert net_language(discover_split(log)) == {"abc"}
    assert net_language(discover_split(log, eta=0)) == {"abc", "ac"}


def test_an_edge_exactly_at_the_threshold_is_dropped():
    # The rarest of the activities' strongest edges are those of d, so the threshold is 5.
    log = log_of(("abc", 9), ("ac", 5), ("adc", 5))
    assert net_language(discover_split(log, eta=0.01)) == {"abc", "adc"}
    more = log_of(("abc", 9), ("ac", 6), ("adc", 5))
    assert net_language(discover_split(more, eta=0.01)) == {"abc", "ac", "adc"}


def test_an_activity_that_repeats_is_not_concurrent_unless_asked():
    log = log_of(("abcd", 5), ("acbd", 5), ("abbcd", 1), ("acbbd", 1))
    assert Kind.AND not in {node.kind for node in discover_split(log).nodes}
    assert Kind.AND in {node.kind for node in discover_split(log, parallel_self_loops=True).nodes}


def test_of_equally_rare_ways_in_the_one_from_the_rarer_activity_is_kept():
    log = log_of(("ae", 50), ("abe", 20), ("axe", 1), ("abxe", 1))
    assert {edge for edge in task_edges(discover_split(log)) if edge[1] == "x"} == {("b", "x")}


def shuffled_log(random):
    """Cases that mostly keep one order, which gives tangled diagrams without cycles."""
    letters = "abcdefgh"[: random.randint(4, 8)]
    traces = []
    for _ in range(random.randint(2, 6)):
        trace = [letter for letter in letters if random.random() < 0.7]
        traces.append(trace)
        for index in random.sample(range(len(trace)), min(len(trace), 2)):
            traces.append([*trace[:index], *trace[index : index + 2][::-1], *trace[index + 2 :]])
    return EventLog.from_traces(traces)


@pytest.mark.parametrize("make_log", [shuffled_log, random_log])
def test_a_diagram_without_cycles_is_sound(make_log):
    concurrent = 0
    for seed in range(400):
        random = Random(seed)
        log, epsilon, eta = make_log(random), random.choice((0.1, 0.6, 1)), random.choice((0, 0.4))
        bpmn = discover_split(log, epsilon=epsilon, eta=eta, parallel_self_loops=True)
        kinds = {node.kind for node in bpmn.nodes}
        assert Kind.OR not in kinds
        assert bpmn.to_net().labels == log.activities
        if Kind.AND not in kinds or not has_cycle(bpmn):
            assert flaw(bpmn, tokens=1) is None, seed
            concurrent += Kind.AND in kinds
    assert concurrent > 20


@pytest.mark.parametrize("seed", range(60))
def test_it_finds_structured_processes_of_concurrent_tasks(seed):
    random = Random(seed)
    operators = Operator.SEQUENCE, Operator.CHOICE, Operator.PARALLEL
    while True:
        tree = random_tree(random, "abcde", operators)
        forks = (part for part in tree.walk() if part.operator is Operator.PARALLEL)
        if all(inner.operator is not Operator.SEQUENCE for fork in forks for inner in fork.walk()):
            break
    traces = language(tree, 5)
    bpmn = discover_split(EventLog.from_traces(traces), epsilon=1, eta=0)
    assert net_language(bpmn, 5) == traces


def test_a_loop_around_concurrent_tasks_is_sound():
    log = log_of(("abcd", 5), ("acbd", 5), ("abcdeacbd", 5))
    assert flaw(discover_split(log)) is None


def test_sepsis_has_the_edges_that_the_original_tool_found(data):
    log = read_log(data / "logs" / "sepsis.xes.gz")
    original = read_model(data / "nets" / "sepsis-splitminer.bpmn")
    assert task_edges(discover_split(log)) == task_edges(original)


@pytest.mark.parametrize("name", ["sepsis", "bpic2012", "helpdesk"])
def test_fitness_and_precision_match_the_version_that_tax_et_al_called(name, data):
    reference = data.parent / "cases" / "split-miner" / f"{name}.bpmn"
    if not reference.is_file():
        pytest.skip("no diagrams of the original Split Miner")
    log = read_log(data / "logs" / f"{name}.xes.gz", lifecycle="complete")
    ours, original = check(log, discover_split(log)), check(log, read_model(reference))
    assert ours.sound
    assert ours.fitness == pytest.approx(original.fitness, abs=0.02)
    assert ours.precision == pytest.approx(original.precision, abs=0.02)


def test_too_many_flows_are_refused(monkeypatch):
    monkeypatch.setattr(diagram, "MAX_FLOWS", 3)
    with pytest.raises(LimitError, match="raise `eta`"):
        discover_split(log_of(("abcd", 1)))
