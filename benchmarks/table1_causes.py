"""Why some net cells of Table 1 differ from the paper's: one change at a time, on the same splits.

python benchmarks/table1_causes.py [METHOD ...]
"""

import sys
import tempfile
from functools import cache, partial

import numpy as np
import polars as pl
from harness import DATA, print_header, print_row
from table1 import PAPER_CLASSES, outside, paper_logs

import casecast as cc
from casecast.discovery import heuristics
from casecast.discovery.causal import dependency_graph
from casecast.evaluation.design import Design
from casecast.eventlog.dfg import directly_follows, round_trips, wrapped_variants
from casecast.models.petri import NetBuilder
from casecast.predictors.catalog import MINERS, UNIFORM
from casecast.predictors.nets import PetriNetPredictor

DESIGN = Design("random", 3, 0, "paper")
LOGS = paper_logs()


def heuristics_without_edge_places(log):
    """The authors' conversion: two places per activity, none per edge, and no final marking."""
    edges = dependency_graph(directly_follows(log), round_trips(log))
    codes, offsets = wrapped_variants(log)
    none, related = np.zeros_like(edges), heuristics._related(edges)
    splits = heuristics._bindings(codes, offsets, edges, none, related)
    joins = heuristics._bindings(codes[::-1], len(codes) - offsets[::-1], edges.T, none, related)
    net, successors, predecessors = NetBuilder(), edges.sum(axis=1), edges.sum(axis=0)
    before, after = ([net.place() for _ in edges] for _ in range(2))
    for node, name in enumerate([*log.activities, None, None]):
        net.transition(name, [before[node]], [after[node]])
        for members in splits[node]:
            if predecessors[members].max() <= successors[node]:
                net.transition(None, [after[node]], [before[member] for member in members])
        for members in joins[node]:
            if successors[members].max() < predecessors[node]:
                net.transition(None, [after[member] for member in members], [before[node]])
    return net.build([before[-2]], [net.place()])


def by_pm4py(log, discover, **settings):
    import pm4py

    frame = log.to_polars().select(pl.nth(0, 1, 2)).to_pandas()
    frame.columns = ["case:concept:name", "concept:name", "time:timestamp"]
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/net.pnml"
        pm4py.write_pnml(*getattr(pm4py, f"discover_petri_net_{discover}")(frame, **settings), path)
        return cc.read_model(path)


@cache
def mined(miner, name, repeat):
    train = DESIGN.split_of(LOGS[name], repeat).training_log(LOGS[name])
    if isinstance(miner, str):
        return train, MINERS[miner.removesuffix(UNIFORM)].load(repeat)(train)
    return train, miner(train)


def scores(method, name, miner):
    """The mean score with END's probability counted as an error, and without."""
    log, results, miner = LOGS[name], [], miner or method
    trained = not (method.endswith(UNIFORM) or str(miner).endswith(UNIFORM))
    for repeat in range(DESIGN.repeats):
        train, model = mined(miner, name, repeat)
        predictor = PetriNetPredictor(lambda _, m=model: m, trained=trained).fit(train)
        test = log.take(DESIGN.split_of(log, repeat).test).recode(train.activities)
        rows = DESIGN.rows(test)
        chances, targets = predictor.predict(test, rows), test.targets(rows)
        known = np.flatnonzero(targets < len(train.activities))
        error = (chances**2).sum() - 2 * chances[known, targets[known]].sum() + len(targets)
        scale = len(targets) * PAPER_CLASSES[name]
        results.append(np.array([error, error - (chances[:, -1] ** 2).sum()]) / scale)
    return np.mean(results, axis=0)


def heuristics_as_state_machine(log):
    """The dependency graph alone, with no concurrency and no silent transitions."""
    edges, net = dependency_graph(directly_follows(log), round_trips(log)), NetBuilder()
    after = [net.place() for _ in edges]
    for cause, effect in np.argwhere(edges):
        net.transition([*log.activities, None, None][effect], [after[cause]], [after[effect]])
    return net.build([after[-2]], [after[-1]])


def original_split(_):
    return cc.read_model(DATA / "nets" / "sepsis-splitminer.bpmn")


IM_2018 = partial(cc.discover_inductive, concurrent_activity=False)
HEURISTICS_WIDER = partial(cc.discover_heuristics, relative_to_best=1)
PEER_HEURISTICS = partial(by_pm4py, discover="heuristics")
PEER_IMF = partial(by_pm4py, discover="inductive", noise_threshold=0.2)

# A method, its logs, what is changed, and the miner that is used instead.
EXPERIMENTS = [
    ("im", PAPER_CLASSES, "`concurrent_activity=False`", IM_2018),
    ("imf20-uniform", ["Receipt"], "pm4py's miner", PEER_IMF),
    ("imf20", ["Receipt"], "uniform instead of trained", "imf20-uniform"),
    ("imf50", ["BPI12"], "noise 0.2", "imf20"),
    ("imf50-uniform", ["BPI12"], "noise 0.2", "imf20"),
    ("imf50", ["Sepsis"], "nothing", None),
    ("split", ["Sepsis"], "the original tool's diagram of the whole log", original_split),
    ("heuristics-uniform", ["BPI12"], "`relative_to_best=1`", HEURISTICS_WIDER),
    ("heuristics-uniform", ["BPI12", "Sepsis"], "no concurrency", heuristics_as_state_machine),
    ("heuristics-uniform", ["Sepsis"], "the authors' places", heuristics_without_edge_places),
    ("heuristics-uniform", ["BPI12", "Sepsis"], "pm4py's miner", PEER_HEURISTICS),
]

if __name__ == "__main__":
    print_header("method", "log", "change", "score", "END not counted")
    for method, names, change, miner in EXPERIMENTS:
        for name in names if method in (sys.argv[1:] or [method]) else ():
            column = list(LOGS).index(name)
            found = scores(method, name, miner)
            cells = (f"{score:.4f} ({outside(score, method, column):+.0%})" for score in found)
            print_row(f"`{method}`", name, change, *cells)
