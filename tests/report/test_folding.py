"""A picture that is folded into rows keeps its arrows."""

import math

import pytest

from casecast.models.tree import Operator, leaf, node
from casecast.report.folding import fold
from casecast.report.pictures import element_ids
from casecast.report.shapes import Annotations, net_graph
from casecast.support.graphviz import point


@pytest.mark.parametrize("loops", [7, 9, 12])
def test_every_arrow_still_ends_at_its_node(loops):
    rework = [
        node(Operator.LOOP, leaf(f"do step {n}"), leaf(f"undo step {n}")) for n in range(loops)
    ]
    net = node(Operator.SEQUENCE, *rework).to_net()
    ids = element_ids(net)
    dot = net_graph(net, Annotations({}, {}, ids), ids)
    dot.lay_out()

    def reaches():
        tips = ((edge["pos"].split()[0], dot.nodes[end]["pos"]) for _, end, edge in dot.edges)
        return [math.dist(point(tip), point(centre)) for tip, centre in tips]

    def width():
        return max(point(each["pos"])[0] for each in dot.nodes.values())

    before, unfolded = reaches(), width()
    fold(dot)
    assert width() < 0.75 * unfolded
    assert reaches() == pytest.approx(before, abs=0.5)
