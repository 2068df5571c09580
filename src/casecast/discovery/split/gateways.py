"""Split gateways from concurrency between successors, and joins from the diagram's structure."""

from collections.abc import Callable
from functools import reduce
from itertools import combinations
from operator import and_
from typing import NamedTuple

from casecast.discovery.graphs import members
from casecast.discovery.split.diagram import Diagram
from casecast.models.bpmn import Kind


class _Item(NamedTuple):
    """A successor, or a gateway over several."""

    cover: int  # the set of successors behind it
    future: int  # the other successors that are concurrent with it
    kind: Kind = Kind.TASK
    parts: tuple["_Item", ...] = ()


def add_splits(diagram: Diagram, successors: list[list[int]], concurrent: list[int]) -> None:
    """Connect each node to its successors. Nodes that need the same gateway reuse it."""
    gateways: dict[tuple[int, int], int] = {}
    for node, targets in enumerate(successors):
        everything = sum(1 << target for target in targets)
        items = [_Item(1 << target, concurrent[target] & everything) for target in targets]
        pending = [(node, _hierarchy(items))] if items else []
        while pending:
            source, item = pending.pop()
            key = item.cover, item.future
            if item.parts and key not in gateways:
                gateways[key] = diagram.add(item.kind)
                pending += [(gateways[key], part) for part in reversed(item.parts)]
            diagram.connect(source, gateways[key] if item.parts else item.cover.bit_length() - 1)


def _hierarchy(items: list[_Item]) -> _Item:
    while len(items) > 1:
        choices = _grouped(items, lambda item: item.future)
        items = [_gateway(Kind.XOR, group, group[0].future) for group in choices]
        if len(items) == 1:
            break
        alike = _grouped(items, lambda item: item.cover | item.future)
        if group := next((group for group in alike if len(group) > 1), None):
            future = reduce(and_, (item.future for item in group))
        else:
            closest = min(combinations(items, 2), key=_difference)
            group = list(closest)
            future = (group[0].future | group[1].future) & ~(group[0].cover | group[1].cover)
        merged = _gateway(Kind.AND, group, future)
        items = [merged, *(item for item in items if not item.cover & merged.cover)]
    return items[0]


def _grouped(items: list[_Item], key: Callable[[_Item], int]) -> list[list[_Item]]:
    groups: dict[int, list[_Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def _difference(pair: tuple[_Item, _Item]) -> int:
    first, second = pair
    return ((first.cover | first.future) ^ (second.cover | second.future)).bit_count()


def _gateway(kind: Kind, parts: list[_Item], future: int) -> _Item:
    if len(parts) == 1:
        return parts[0]
    return _Item(sum(part.cover for part in parts), future, kind, tuple(parts))


def add_joins(diagram: Diagram) -> None:
    """Leave each node one incoming flow.

    Independent branches of one split get a join of its kind, flows that close a loop an XOR-join,
    and the rest an OR-join.
    """
    # Without concurrency every OR-join would become an XOR-join.
    if Kind.AND not in diagram.kinds:
        for node in range(len(diagram.kinds)):
            if len(diagram.predecessors[node]) > 1:
                diagram.insert(Kind.XOR, diagram.predecessors[node].copy(), node)
        return

    for node in diagram.order():
        if len(forward := diagram.forward_inputs(node)) > 1:
            diagram.insert(Kind.OR, forward, node)
        if len(diagram.predecessors[node]) > 1:
            diagram.insert(Kind.XOR, diagram.predecessors[node].copy(), node)

    order = diagram.order()
    dominators = diagram.dominators(order)
    for join in order:
        if diagram.kinds[join] is Kind.OR:
            # A fragment's entry dominates two inputs or more, and lies no higher than the join's.
            once = twice = 0
            for source in diagram.predecessors[join]:
                twice |= once & dominators[source]
                once |= dominators[source]
            lowest = (dominators[join] & twice).bit_length() - 1
            for position in reversed(list(members(twice >> lowest << lowest))):
                if len(diagram.successors[order[position]]) > 1:
                    _close_fragments(diagram, order[position], join)


def _close_fragments(diagram: Diagram, split: int, join: int) -> None:
    """Join the branches that have `split` as their only entry and `join` as their only exit."""
    inputs = diagram.predecessors[join]
    branches = [[split] for source in inputs if source == split]
    outside, seen = {diagram.start, diagram.end}, set[int]()
    for source in inputs:
        if source != split and source not in seen:
            branch = _enclosed(diagram, source, (split, join), outside)
            seen |= branch
            if branch:
                branches.append([other for other in inputs if other in branch])

    exits = []
    for sources in branches:
        if len(sources) == len(inputs):
            return
        exits.append(diagram.insert(Kind.OR, sources, join) if len(sources) > 1 else sources[0])
    if len(exits) == len(inputs):
        diagram.kinds[join] = diagram.kinds[split]
    elif len(exits) > 1:
        diagram.insert(diagram.kinds[split], exits, join)


def _enclosed(diagram: Diagram, seed: int, borders: tuple[int, int], outside: set[int]) -> set[int]:
    """What hangs together with `seed` between the borders; nothing if that reaches `outside`."""
    found, pending = {seed}, [seed]
    while pending:
        node = pending.pop()
        if node in outside:
            outside |= found
            return set()
        for other in diagram.predecessors[node] + diagram.successors[node]:
            if other not in found and other not in borders:
                found.add(other)
                pending.append(other)
    return found
