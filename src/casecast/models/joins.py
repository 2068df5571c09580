"""Joins that wait for every token still on its way: inclusive gateways and the end of a process.

A net can ask whether more tokens are coming only by counting them, so where it can be, such a join
is rebuilt from local ones.
"""

from collections.abc import Container
from dataclasses import replace

from casecast.models.flowgraph import FlowGraph, Kind

Skips = dict[int, int]  # a flow out of an inclusive split → the flow that ends its branch


def single_end(graph: FlowGraph, keep: Container[str] = ()) -> str:
    """Lead every token that ends, at an end event or for lack of a flow, to one new end.

    The end events in `keep` stay on the way there, with a copy for each flow that enters them.
    """
    nodes = list(graph.nodes.values())
    end = graph.add(Kind.END, id="sink")
    for node in nodes:
        if node.kind is Kind.END and node.id not in keep:
            graph.absorb(node.id, into=end)
        elif not graph.outflows[node.id]:
            graph.connect(node.id, end)
            for flow in list(graph.inflows[node.id])[1:] if node.kind is Kind.END else ():
                copy = graph.add(Kind.END, id=node.id)
                graph.nodes[copy] = replace(node, id=copy, element=node.element or node.id)
                graph.move(flow, target=copy)
                graph.connect(copy, end)
    return end


def open_forks(graph: FlowGraph, join: str) -> list[str]:
    """The forks whose tokens can arrive at `join` on two different flows.

    They have two disjoint paths to it, so nothing else post-dominates them (Menger's theorem).
    """
    forks = [node for node in graph.nodes if node != join and graph.is_fork(node)]
    if not forks or len(graph.inflows[join]) < 2:
        return []
    after = _post_dominators(graph, join)
    return [
        fork
        for fork in forks
        if after.get(fork) == join and sum(node in after for node in graph.successors(fork)) > 1
    ]


def _post_dominators(graph: FlowGraph, end: str) -> dict[str, str]:
    """The immediate one of each node that leads to `end`, by Cooper, Harvey and Kennedy."""
    after, order = {end: end}, [end]
    for node in order:
        for flow in graph.inflows[node]:
            if (source := graph.flows[flow].source) not in after:
                after[source] = node
                order.append(source)
    # Start from the breadth-first tree, and lift each node to its successors' common ancestor.
    rank, before = {node: number for number, node in enumerate(order)}, None
    while after != before:
        before = after.copy()
        for node in order[1:]:
            for other in graph.successors(node):
                while other in after and other != after[node]:
                    if rank[other] > rank[after[node]]:
                        other = after[other]
                    else:
                        after[node] = after[after[node]]
    return after


def synchronise(graph: FlowGraph, join: str, skips: Skips) -> bool:
    """Join concurrent branches ahead of `join` until at most one token arrives there.

    A branch that an inclusive split leaves out must hand a token straight to its new parallel
    join; `skips` records where. False if the branches are too entangled.
    """
    while forks := open_forks(graph, join):
        # A fork's branches can be joined only after those of the forks inside them.
        waiting, size = set(forks), len(graph.nodes)
        for fork in reversed(forks):
            _join_branches(graph, fork, join, waiting, skips)
            if not graph.is_fork(fork):
                waiting.remove(fork)
        if len(graph.nodes) == size:
            return False
    return True


def _join_branches(graph: FlowGraph, fork: str, join: str, forks: set[str], skips: Skips) -> None:
    exits = {flow: _branch_exits(graph, flow, join, forks) for flow in graph.outflows[fork]}
    branches = {flow: ends for flow, ends in exits.items() if ends}
    if len(branches) < 2:
        return
    inclusive = graph.nodes[fork].kind is Kind.OR
    split = graph.add(Kind.OR if inclusive else Kind.AND)
    together = graph.add(Kind.AND, element=graph.nodes[join].element or join)
    for flow, ends in branches.items():
        merge = graph.add(Kind.XOR)
        graph.move(flow, source=split)
        for end in ends:
            graph.move(end, target=merge)
        arrival = graph.connect(merge, together)
        if inclusive:
            skips[flow] = arrival
    graph.connect(fork, split)
    graph.connect(together, join)


def _branch_exits(graph: FlowGraph, first: int, join: str, forks: set[str]) -> list[int]:
    """The flows into `join` of a branch with one way in and no other way out; else none."""
    inside = graph.reach([graph.flows[first].target], stop=[join])
    if not inside.isdisjoint(forks):
        return []
    for node in inside:
        sources = (graph.flows[flow].source for flow in graph.inflows[node] if flow != first)
        if not graph.outflows[node] or not inside.issuperset(sources):
            return []
    return [f for f in graph.inflows[join] if f == first or graph.flows[f].source in inside]
