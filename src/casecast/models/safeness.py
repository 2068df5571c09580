"""Whether two tokens can pile up in a diagram, which rules out its simpler translations."""

from collections.abc import Container, Iterator
from functools import cache

from casecast.models.flowgraph import FlowGraph, Kind

_MAX_STATES = 50_000

_Tokens = tuple[int, ...]  # the flows that hold them, the newest first


def can_double(graph: FlowGraph, repeating: Container[int], at: str | None = None) -> bool:
    """Whether a flow can hold two tokens, or the node `at` can get a second; True if in doubt.

    Without `at`, it is also true if one token can end while another is stuck.

    A flow in `repeating` gets two tokens for one. Nodes never compete for a token, so it is enough
    to fire them in one order, and an inclusive split may as well take all its flows.
    """
    if not any(map(graph.is_fork, graph.nodes)):
        return False

    @cache
    def upstream(flow: int) -> set[int]:
        """The flows that lead to this one without passing its target."""
        found, pending = {flow}, [flow]
        while pending:
            if (source := graph.flows[pending.pop()].source) != graph.flows[flow].target:
                pending += graph.inflows[source].keys() - found
                found.update(graph.inflows[source])
        return found

    def is_due(join: str, tokens: _Tokens) -> bool:
        if all(flow in tokens for flow in graph.inflows[join]):
            return True
        coming: dict[bool, set[int]] = {True: set(), False: set()}
        for flow in graph.inflows[join]:
            coming[flow in tokens] |= upstream(flow).intersection(tokens)
        return coming[False] <= coming[True]

    def firings(tokens: _Tokens) -> Iterator[tuple[str, list[int]]]:
        joins: dict[str, None] = {}
        for flow in tokens:
            node = graph.nodes[graph.flows[flow].target]
            inflows = graph.inflows[node.id]
            if node.id == at or not graph.outflows[node.id]:
                continue
            if node.kind is Kind.OR and len(inflows) > 1:
                joins[node.id] = None
            elif node.kind is not Kind.AND:
                yield node.id, [flow]
            elif all(inflow in tokens for inflow in inflows):
                yield node.id, list(inflows)
        for join in joins:
            if is_due(join, tokens):
                yield join, [flow for flow in graph.inflows[join] if flow in tokens]

    def gives(node: str) -> list[list[int]]:
        flows = list(graph.outflows[node])
        if graph.nodes[node].kind is Kind.XOR:
            return [[flow] for flow in flows]
        return [flows + [flow for flow in flows if flow in repeating]]

    def is_double(tokens: _Tokens) -> bool:
        watched = tokens if at is None else [flow for flow in tokens if flow in graph.inflows[at]]
        by_flow = at is None or graph.nodes[at].kind is Kind.OR
        return len(watched) > (len(set(watched)) if by_flow else 1)

    pending = [tuple(gives(start)[0]) for start in graph.of_kind(Kind.START)]
    seen: set[_Tokens] = set()
    while pending:
        tokens = pending.pop()
        if (key := tuple(sorted(tokens))) in seen:
            continue
        seen.add(key)
        if is_double(tokens) or len(seen) > _MAX_STATES:
            return True
        if firing := next(firings(tokens), None):
            rest = list(tokens)
            for flow in firing[1]:
                rest.remove(flow)
            for flows in gives(firing[0]):
                # Two tokens stand for many, so that there are only so many states.
                pending.append((*(flow for flow in flows if rest.count(flow) < 2), *rest))
        elif at is None and len({not graph.outflows[graph.flows[f].target] for f in tokens}) > 1:
            return True
    return False
