"""OR-joins rebuilt from XOR and AND gateways, which a Petri net can express."""

from collections import defaultdict

from casecast.discovery.graphs import members
from casecast.discovery.split.diagram import Diagram, postorder
from casecast.models.bpmn import Kind


def replace_or_joins(diagram: Diagram) -> None:
    """Replace them shallowest first. A diagram without cycles is sound afterwards."""
    if Kind.OR not in diagram.kinds:
        return
    order = diagram.order()
    dominators = diagram.dominators(order)
    for position, join in enumerate(order):
        if diagram.kinds[join] is Kind.OR:
            # A replacement only adds flows below its own dominator, so the others stay valid.
            dominator = order[(dominators[join] ^ 1 << position).bit_length() - 1]
            # The nodes on forward paths from the dominator to the join, in topological order.
            region = [dominator, *postorder(join, diagram.forward_inputs, {dominator})[:-1]]
            if _can_receive_two(diagram, join, region):
                _synchronise(diagram, join, region)
            else:
                diagram.kinds[join] = Kind.XOR


def _can_receive_two(diagram: Diagram, join: int, region: list[int]) -> bool:
    """Whether an AND-split has two paths to the join that meet nowhere before it."""
    passed = {join: 0}  # per node, the set of positions that all its paths to the join pass
    for position, node in enumerate(reversed(region)):
        common, branches = -1, 0
        for target in diagram.successors[node]:
            if target in passed:
                common &= passed[target]
                branches += 1
        if branches > 1 and not common and diagram.kinds[node] is Kind.AND:
            return True
        passed[node] = common | 1 << position
    return False


def _synchronise(diagram: Diagram, join: int, region: list[int]) -> None:
    """Make the join an AND, and send a substitute to each input whose own token will not come."""
    inputs = diagram.predecessors[join].copy()
    everything = (1 << len(inputs)) - 1
    # With a merge of its own on each input, every flow in the region leads to a set of inputs.
    merges = [diagram.insert(Kind.XOR, [source], join) for source in inputs]
    ahead = {*region, *merges}
    inside = ahead | _ways_back(diagram, join, region[0], ahead)
    serves = _inputs_served(diagram, merges, inside, region[0])

    losses = []
    for node in sorted(inside):
        if diagram.kinds[node] is Kind.XOR and node not in merges:
            for target in diagram.successors[node]:
                kept = serves[target] if target != region[0] else 0
                # The only token for the join may leave: then the join does not fire at all.
                if kept or serves[node] != everything:
                    losses.append((node, target, serves[node] & ~kept))
        if node != region[0]:
            reentries = [source for source in diagram.predecessors[node] if source not in inside]
            losses += [(source, node, everything & ~serves[node]) for source in reentries]

    for source, target, lost in losses:
        if lost:
            split = diagram.insert(Kind.AND, [source], target)
            for index in members(lost):
                diagram.connect(split, merges[index])
                if source not in ahead:
                    diagram.backward.add((split, merges[index]))
    diagram.kinds[join] = Kind.AND


def _ways_back(diagram: Diagram, join: int, dominator: int, region: set[int]) -> set[int]:
    """The nodes of loops within the region, and AND-splits that re-enter it from outside."""
    found, pending = set(), sorted(region - {dominator})
    known = {*region, join}
    while pending:
        for source in diagram.predecessors[pending.pop()]:
            if source not in known:
                known.add(source)
                found.add(source)
                pending.append(source)
    # Whatever can also be entered from the join or the start is no part of an inner loop.
    pending = [join, diagram.start]
    found.discard(diagram.start)
    while pending:
        for target in diagram.successors[pending.pop()]:
            if target in found:
                found.remove(target)
                pending.append(target)
    # The branches of an AND-split re-enter together, and need one set of substitutes.
    pending = sorted(found | region - {dominator})
    while pending:
        for source in diagram.predecessors[pending.pop()]:
            forks = diagram.kinds[source] is Kind.AND and len(diagram.successors[source]) > 1
            if forks and source not in found and source not in region:
                found.add(source)
                pending.append(source)
    return found


def _inputs_served(
    diagram: Diagram, merges: list[int], inside: set[int], dominator: int
) -> dict[int, int]:
    """Per node, the set of the join's inputs that it leads to."""
    serves = defaultdict(int, {merge: 1 << index for index, merge in enumerate(merges)})
    pending = merges.copy()
    for node in pending:
        if node != dominator:
            for source in diagram.predecessors[node]:
                if source in inside and serves[node] & ~serves[source]:
                    serves[source] |= serves[node]
                    pending.append(source)
    return serves
