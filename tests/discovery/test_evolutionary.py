from random import Random
from types import SimpleNamespace

import numpy as np
import pytest
from discovery_support import BASIC, language, log_of, random_log, random_tree

from casecast import EventLog, discover_evolutionary
from casecast.conformance.checking import check
from casecast.discovery.evolutionary import miner, quality
from casecast.discovery.evolutionary.editing import (
    join,
    normalise,
    parents_of,
    useless_nodes,
    without_useless,
)
from casecast.discovery.evolutionary.guidance import Mutator
from casecast.discovery.evolutionary.miner import describe_budget
from casecast.discovery.evolutionary.replay import replay
from casecast.discovery.evolutionary.sample import Sample, draw
from casecast.models.tree import TAU, Operator, leaf, node

a, b, c, d, e, f = map(leaf, "abcdef")
SEQUENCE, CHOICE, PARALLEL, LOOP = BASIC
OPERATORS = (*BASIC, Operator.OR)


def any_tree(random):
    labels = random.sample([*"abcd", None, None], random.randint(2, 6))
    return random_tree(random, labels, OPERATORS)


@pytest.mark.parametrize(
    "tree",
    [
        node(SEQUENCE, a, node(CHOICE, node(PARALLEL, b, c), e), d),
        node(SEQUENCE, a, node(PARALLEL, node(SEQUENCE, b, c), d), node(CHOICE, e, f)),
        node(SEQUENCE, a, node(LOOP, node(SEQUENCE, b, c), d), e),
        node(CHOICE, node(SEQUENCE, a, b, c), node(SEQUENCE, d, node(CHOICE, e, TAU), f)),
        node(SEQUENCE, a, node(Operator.OR, b, c), d),
        node(CHOICE, node(SEQUENCE, a, c, d), node(SEQUENCE, b, c, e)),
    ],
    ids=repr,
)
def test_it_finds_small_known_trees(tree):
    # Long traces are rare, as they are when a loop is played out.
    log = log_of(*((trace, 2 ** (12 - len(trace))) for trace in language(tree, 11)))
    result = check(log, discover_evolutionary(log, generations=12))
    assert result.fitness >= 0.95
    assert result.precision >= 0.95


def test_the_four_dimensions():
    sample = Sample(log_of(("ab", 3), ("ad", 1)), "all", 0)
    found = quality.evaluate(node(SEQUENCE, a, node(CHOICE, b, d, a), TAU), sample).quality
    assert found.fitness == 1
    assert found.precision == pytest.approx((1 + 2 + 1) / (1 + 3 + 1))
    assert found.generalisation == pytest.approx(1 - (3 / 2 + 3**-0.5 + 3) / 7)
    assert found.simplicity == pytest.approx(6 / 7)
    # One case has a log move and a model move; 8 events, and 4 runs of 2 steps.
    fitness = quality.evaluate(node(SEQUENCE, a, b), sample).quality.fitness
    assert fitness == pytest.approx(1 - (5 + 2) / (5 * 8 + 2 * 2 * 4))


def test_two_leaves_that_a_prefix_cannot_tell_apart_cost_precision_on_a_sample():
    sample = Sample(log_of(("ab", 500), ("ac", 500), ("d", 1)), 2, 0)
    late = node(SEQUENCE, a, node(CHOICE, b, c))
    early = node(CHOICE, node(SEQUENCE, a, b), node(SEQUENCE, a, c))
    assert quality.evaluate(late, sample).quality.precision == 1
    assert quality.evaluate(early, sample).quality.precision == (1 + 1 + 1) / (2 + 1 + 1)


@pytest.mark.parametrize("seed", range(80))
def test_replay_counts_the_options_that_the_language_has(seed):
    random = Random(seed)
    tree = random_tree(random, random.sample([*"abcd", None], random.randint(2, 5)), OPERATORS)
    if any(
        part.operator is LOOP and any(inner.operator in OPERATORS[2:] for inner in below.walk())
        for part in tree.walk()
        for below in part.children
    ):
        tree = node(LOOP, node(SEQUENCE, random_tree(random, "abc", OPERATORS), d), TAU)
    whole = language(tree, 9)
    traces = sorted(trace for trace in whole if len(trace) <= 4)
    nodes = list(tree.walk())
    code = {name: number for number, name in enumerate("abcd")}
    arrays = quality._arrays(nodes, parents_of(nodes), code)
    sample = Sample(EventLog.from_traces([*traces, "abcd"]), "all", 0)
    moves = quality.evaluate(tree, sample).moves
    for variant, trace in enumerate(map("".join, sample.traces)):
        if trace in traces:
            leaves = moves.leaf[moves.variant == variant]
            found = replay(arrays, leaves, leaves < 0, np.array([0, len(leaves)]), np.ones(1))
            assert found.options.tolist() == [
                len({other[size : size + 1] for other in whole if other[:size] == trace[:size]})
                for size in range(len(trace) + 1)
            ]


@pytest.mark.parametrize("seed", range(80))
def test_tidying_keeps_the_language(seed):
    tree = any_tree(Random(seed))
    traces, nodes = language(tree, 5), list(tree.walk())
    assert language(normalise(tree), 5) == traces
    for index in np.flatnonzero(useless_nodes(nodes, parents_of(nodes))):
        tidied = language(without_useless(tree, index), 5)
        nested_loops = sum(part.operator is LOOP for part in nodes) > 1
        assert tidied <= traces if nested_loops else tidied == traces


def test_interleaving_is_spelt_as_two_orders():
    assert language(join(Operator.INTERLEAVING, node(SEQUENCE, a, b), c), 3) == {"abc", "cab"}


@pytest.mark.parametrize(
    ("traces", "operator"),
    [
        (["a", "b"], CHOICE),
        (["ab"], SEQUENCE),
        (["ab", "ba"], PARALLEL),
        (["a", "ab"], Operator.OR),
    ],
)
def test_the_best_operator(traces, operator):
    assert Sample(EventLog.from_traces(traces), "all", 0).combine(a, b) == node(operator, a, b)


@pytest.mark.parametrize(
    "traces",
    [["abcd", "ad"], ["abcd", "abbcd"], ["abcd", "abcbcd"], ["abcd", "acbd"], ["abcd", "aecd"]],
)
def test_one_guided_mutation_can_mend_a_deviation(traces):
    sample, tree = Sample(EventLog.from_traces(traces), "all", 0), node(SEQUENCE, a, b, c, d)
    guide = Mutator(tree, quality.evaluate(tree, sample).moves, sample, Random(0))
    mended = [language(guide.mutate(), 6) >= set(traces) for _ in range(100)]
    assert sum(mended) >= 10


@pytest.mark.parametrize("seed", range(15))
def test_any_log_gives_a_tree_within_the_size_limit(seed):
    log = random_log(Random(seed))
    tree = discover_evolutionary(log, seed=seed, generations=4, population=10, max_nodes=12)
    assert len(list(tree.walk())) <= 12
    assert set(tree.to_net().labels) <= set(log.activities)


def test_weights_steer_the_search():
    log = log_of(("abc", 100), ("cdba", 1))
    fitting = discover_evolutionary(log, generations=20, weights=(1, 0, 0, 0))
    general = discover_evolutionary(log, generations=20, weights=(1, 0, 5, 0))
    assert check(log, fitting).fitness == 1 > check(log, general).fitness


def test_the_sample_keeps_common_variants_and_stands_for_the_rest():
    log = log_of(("a", 1000), *(([f"x{number}"], 1) for number in range(200)))
    samples = [draw(log, 20, seed) for seed in range(200)]
    assert all(len(chosen) == 20 and weights[0] == 1000 for chosen, weights in samples)
    assert np.mean([weights.sum() for _, weights in samples]) == pytest.approx(1200, rel=0.01)
    assert describe_budget(log, variants=20) == "100 generations on 20 of 201 variants"


def test_quality_does_not_depend_on_the_order_of_children():
    log = log_of(*((name, count) for count, name in enumerate("abcdefghijklmnopqrst", 2)))
    for seed in range(5):
        sample, random = Sample(log, 15, seed), Random(seed)
        leaves = list(map(leaf, sample.log.activities))
        trees = [node(CHOICE, *random.sample(leaves, len(leaves))) for _ in range(10)]
        assert len({quality.evaluate(tree, sample).quality for tree in trees}) == 1


def test_selection_ignores_the_last_bits_of_a_quality():
    def drawn(worst):
        ranked = [miner._Candidate(a, 0.9)] * 4 + [miner._Candidate(b, worst)]
        parents = miner._select(ranked, 500, SimpleNamespace(random=Random(0)), crossover=0)
        return sum(parent.tree == b for parent in parents)

    assert len({drawn(number / 100) for number in range(1, 90)}) == 1
