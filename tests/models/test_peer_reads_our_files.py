"""pm4py, as a black box, reads what we write and finds the same alignment costs."""

import random

import pytest

from casecast.conformance.alignments import align
from casecast.eventlog.log import EventLog
from casecast.formats.models import write_model
from casecast.models.bpmn import Bpmn, Flow, Kind, Node
from casecast.models.petri import NetBuilder
from casecast.models.tree import TAU, Operator, leaf, node

pm4py = pytest.importorskip("pm4py")
pytestmark = pytest.mark.filterwarnings("ignore")

a, b, c, d = map(leaf, "abcd")
BLOCKS = node(
    Operator.SEQUENCE,
    node(Operator.LOOP, a, b, TAU),
    node(Operator.PARALLEL, node(Operator.CHOICE, TAU, c), d),
)
SOME = node(Operator.SEQUENCE, node(Operator.OR, a, b, c), d)
ONE_AT_A_TIME = node(Operator.INTERLEAVING, node(Operator.SEQUENCE, a, b), c)


def diagram(flows, **kinds):
    nodes = [Node(id, Kind.TASK, id, loops=id == "a") for id in "abcd"]
    nodes += [Node(id, kind) for id, kind in kinds.items()]
    return Bpmn(tuple(nodes), tuple(Flow(*ends) for ends in flows.split()))


def weighted():
    builder = NetBuilder()
    start, middle, end = (builder.place() for _ in range(3))
    builder.transition("a", [start], [middle, middle])
    builder.transition("b", [middle], [end])
    return builder.build([start], [end, end])


START, END = Kind.START, Kind.END
CASES = {
    "blocks": (BLOCKS, ["pnml", "ptml", "bpmn"]),
    "net": (BLOCKS.to_net(), ["bpmn"]),
    "inclusive": (SOME, ["pnml", "ptml", "bpmn"]),
    "interleaving": (ONE_AT_A_TIME, ["pnml"]),
    "weights": (weighted(), ["pnml"]),
    "two starts": (diagram("sa tb ac bc cd de", s=START, t=START, e=END), ["pnml", "bpmn"]),
    "concurrent ends": (diagram("sa ab ac cd be df", s=START, e=END, f=END), ["pnml", "bpmn"]),
}


@pytest.mark.parametrize(("case", "suffix"), [(k, s) for k in CASES for s in CASES[k][1]])
def test_same_costs(tmp_path, case, suffix):
    from pm4py.algo.conformance.alignments.petri_net import algorithm as peer
    from pm4py.objects.log.obj import Event, Trace
    from pm4py.objects.log.obj import EventLog as PeerLog

    model, path, rng = CASES[case][0], tmp_path / f"model.{suffix}", random.Random(1)
    traces = [rng.sample("abcd", rng.randint(1, 4)) for _ in range(12)]
    traces += map(list, ["acb", "abcd", "abd", "ad", "aabcd", "abb"])
    write_model(model, path)
    read = getattr(pm4py, f"read_{suffix}")(str(path))
    net = read if suffix == "pnml" else pm4py.convert_to_petri_net(read)
    log = PeerLog([Trace([Event({"concept:name": name}) for name in trace]) for trace in traces])
    # Its default search finds nothing in the net with arc weights. A deviation costs 10,000.
    search = peer.Variants.VERSION_DIJKSTRA_SEMANTICS
    results = [peer.apply(trace, *net, variant=search) for trace in log]
    ours = align(EventLog.from_traces(traces), model)
    assert [r["cost"] // 10_000 for r in results] == [ours[n].cost for n in range(len(traces))]
