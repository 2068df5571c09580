"""Inclusive gateways as steps of a net."""

from collections import defaultdict
from itertools import combinations

from casecast.errors import LimitError
from casecast.models.bpmn_parts import Parts, Region
from casecast.models.flowgraph import Node

MAX_WAITING_FLOWS = 10


def choose_some(
    net: Parts, split: Node, before: str, flows: dict[int, str], skips: dict[int, str]
) -> None:
    """Decide the flows in order, so that the net grows with their number, not its subsets.

    `flows` has the place to mark if a flow is taken, and `skips` any to mark if it is not.
    """
    none, some = [before], list[str]()  # `none` is marked while no flow has been taken
    for number, (flow, arrival) in enumerate(flows.items(), 1):
        last = number == len(flows)
        next_none = [] if last else [net.place(f"{split.id}_none", split)]
        next_some = [] if last else [net.place(f"{split.id}_some", split)]
        skipped = [skips[flow]] if flow in skips else []
        net.silent(f"{split.id}_first", none, [arrival, *next_some])
        if some:
            net.silent(f"{split.id}_take", some, [arrival, *next_some])
            net.silent(f"{split.id}_skip", some, skipped + next_some)
        if not last:
            net.silent(f"{split.id}_skip", none, skipped + next_none)
        none, some = next_none, next_some


def wait_for_all(
    net: Parts, region: Region, joins: dict[str, list[str]], leads_to: dict[str, list[str]]
) -> None:
    """Inclusive joins by the standard's rule, each given by its place and those of its flows.

    One waits while some token could reach an empty flow of it, but none that has a token. Beyond
    what the steps say, a place may count as reached from those that `leads_to` gives for it.
    """
    sources = defaultdict(list, {place: [*found] for place, found in (leads_to | joins).items()})
    inside = set(region.places)
    for step in region.steps if joins else ():
        for place in step.outputs:
            sources[place] += inside.intersection(step.inputs)
    for join, flows in joins.items():
        if len(flows) > MAX_WAITING_FLOWS:
            raise LimitError(
                f"The {net.owners[join]} joins more than {MAX_WAITING_FLOWS} flows that are no"
                " separate branches of one split; merge some of them ahead of it."
            )
        reaches: dict[str, set[str]] = defaultdict(set)
        for flow in flows:
            pending = [flow]
            for place in pending:
                if flow not in reaches[place]:
                    reaches[place].add(flow)
                    pending += sources[place] if place != join else ()
        upstream = [place for place in region.places if place in reaches]
        for size in range(1, len(flows) + 1):
            for marked in combinations(flows, size):
                step = net.silent("join", list(marked), [join])
                step.empty = [place for place in upstream if reaches[place].isdisjoint(marked)]
