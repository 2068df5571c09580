from random import Random

from casecast.models.flowgraph import Flow, FlowGraph, Kind, Node
from casecast.models.joins import open_forks


def is_open(graph, fork, join):
    """By the definition: two of its flows lead to the join, and no other node cuts it off."""
    ways = sum(join in graph.reach([node]) for node in graph.successors(fork))
    others = graph.nodes.keys() - {fork, join}
    return ways > 1 and all(join in graph.reach([fork], stop=[node]) for node in others)


def test_open_forks_agree_with_brute_force():
    found = 0
    for seed in range(500):
        random = Random(seed)
        ids = "abcdefghijkl"[: random.randint(3, 12)]
        flows = [Flow("b", "a"), Flow("c", "a")]
        flows += [Flow(*random.choices(ids, k=2)) for _ in range(random.randint(2, 2 * len(ids)))]
        graph = FlowGraph([Node(id, Kind.AND) for id in ids], flows)
        expected = [fork for fork in ids[1:] if is_open(graph, fork, "a")]
        assert open_forks(graph, "a") == expected, seed
        found += len(expected)
    assert found > 500
