"""The explorer's data: the commonest prefixes, with each method's forecast and each net's marking.

The page's script only looks things up in it.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from casecast.conformance.markings import PLACE_MASK
from casecast.conformance.net_arrays import PLACE_BITS
from casecast.eventlog.log import EventLog, Prefixes
from casecast.predictors.automaton.predictor import AutomatonPredictor
from casecast.predictors.nets import PetriNetPredictor
from casecast.predictors.protocol import Predictor
from casecast.support.arrays import Floats, Ints, tied
from casecast.support.graphviz import visible

NetPredictor = PetriNetPredictor | AutomatonPredictor

MAX_PREFIXES = 600
MAX_DEPTH = 100

_WHOLE_VARIANTS = 10  # the commonest can be clicked through to their ends, room permitting
_OBSERVED_STEPS = 8  # listed after a prefix even if they leave the tree


def explorer_data(
    log: EventLog,
    trained_on: tuple[str, ...],
    predictors: Mapping[str, Predictor],
    nets: Sequence[NetPredictor],
    *,
    show_cases: bool = False,
) -> dict[str, Any]:
    """`trained_on` holds the activities that the predictors know.

    A node has its number of `cases`, a marking per net as [place, tokens] pairs, and `steps`:
    [outcome, cases, next node or None, each method's probability]. `other` is the same for all
    unlisted outcomes together. An outcome is an index into `activities`, or their number for END.
    """
    tree, end = log.prefix_tree, len(log.activities)
    kept = _commonest(log)
    index = {node: number for number, node in enumerate(kept.tolist())}
    prefixes: list[tuple[str, ...]] = [()]
    for node in kept[1:]:
        prefixes.append((*prefixes[index[tree.parent[node]]], log.activities[tree.activity[node]]))
    bare = replace(EventLog.from_traces(prefixes), finished=np.zeros(len(kept), np.bool_))
    bare, rows = bare.recode(trained_on), Prefixes(np.arange(len(kept)), tree.depth[kept])

    code = {activity: number for number, activity in enumerate(log.activities)}
    columns = [*map(code.__getitem__, trained_on), end]
    forecasts = _forecasts(predictors, bare, rows, columns)
    chances = np.stack([*forecasts.values()], 2) if forecasts else np.zeros((len(kept), end + 1, 0))

    last = log.nodes(Prefixes(np.arange(len(log)), log.lengths))
    ends = np.bincount(last, log.finished, len(tree)).astype(np.int64)
    onward: defaultdict[int, dict[int, tuple[int, int | None]]] = defaultdict(dict)
    for child in np.flatnonzero(np.isin(tree.parent, kept)).tolist():
        step = int(tree.counts[child]), index.get(child)
        onward[tree.parent[child]][int(tree.activity[child])] = step
    markings = [_markings(net, bare, rows) for net in nets]
    nodes = []
    for node, number in index.items():
        observed = onward[node] | ({end: (int(ends[node]), None)} if ends[node] else {})
        nodes.append(
            {"cases": int(tree.counts[node]), "markings": [each[number] for each in markings]}
            | _steps(observed, chances[number])
        )
    if show_cases:
        for entry, case in zip(nodes, _first_cases(log, kept), strict=True):
            entry["example"] = visible(log.case_ids[case])
    return {"activities": [*map(visible, log.activities)], "methods": [*forecasts], "nodes": nodes}


def _commonest(log: EventLog) -> Ints:
    """Nodes of the prefix tree, each after its parent."""
    tree, variants = log.prefix_tree, log.variants
    order = np.lexsort((tree.depth, -tree.counts))
    order = order[tree.depth[order] <= MAX_DEPTH][:MAX_PREFIXES]
    whole = [
        tree.paths[variants.offsets[v] + v :][: min(variants.lengths[v], MAX_DEPTH) + 1]
        for v in np.argsort(-variants.counts, kind="stable")[:_WHOLE_VARIANTS]
    ]
    wanted = np.concatenate([order[: MAX_PREFIXES // 2], *whole, order])
    return np.sort([*dict.fromkeys(wanted.tolist())][:MAX_PREFIXES])


def _forecasts(
    predictors: Mapping[str, Predictor], log: EventLog, rows: Prefixes, columns: list[int]
) -> dict[str, Floats]:
    found = {}
    for name, predictor in predictors.items():
        chances = np.zeros((len(rows.case), columns[-1] + 1))
        try:
            chances[:, columns] = predictor.predict(log, rows)
        except Exception:  # a user's predictor may need more than names; the page says so
            continue
        if np.isfinite(chances).all():
            found[name] = chances
    return found


def _steps(observed: Mapping[int, tuple[int, int | None]], chances: Floats) -> dict[str, Any]:
    """List what stays in the tree, what often happens, and what any method expects most."""
    common = sorted(observed, key=lambda outcome: -observed[outcome][0])
    stored = [outcome for outcome in common if observed[outcome][1] is not None]
    ending = [outcome for outcome in common if outcome == len(chances) - 1]
    listed = {*common[:_OBSERVED_STEPS], *stored, *ending, *tied(chances).argmax(axis=0).tolist()}
    order = [outcome for outcome in common if outcome in listed] + sorted(listed - {*common})
    unlisted = sum(observed[outcome][0] for outcome in common if outcome not in listed)
    return {
        "steps": [[o, *observed.get(o, (0, None)), _rounded(chances[o])] for o in order],
        "other": [unlisted, _rounded(np.delete(chances, order, axis=0).sum(axis=0))],
    }


def _rounded(chances: Floats) -> list[int]:
    """In thousandths, keeping the rare apart from the impossible and the likely from the sure."""
    inside = (chances > 1e-9) & (chances < 1 - 1e-9)
    thousandths = np.rint(chances * 1000)
    return np.where(inside, thousandths.clip(1, 999), thousandths).astype(int).tolist()


def _markings(net: NetPredictor, log: EventLog, rows: Prefixes) -> list[list[list[int]]]:
    if isinstance(net, AutomatonPredictor):
        return [[[place, 1]] for place in net.locate(log, rows).place.tolist()]
    markings, marking, _ = net.locate(log, rows)
    pairs = np.stack([markings.marked & PLACE_MASK, markings.marked >> PLACE_BITS], 1).tolist()
    distinct = [pairs[start:stop] for start, stop in pairwise(markings.marked_at.tolist())]
    return [distinct[number] for number in marking]


def _first_cases(log: EventLog, nodes: Ints) -> list[int]:
    """A case that starts with each prefix."""
    variant = np.repeat(np.arange(len(log.variants)), log.variants.lengths + 1)
    through = variant[np.unique(log.prefix_tree.paths, return_index=True)[1][nodes]]
    return np.unique(log.variants.of_case, return_index=True)[1][through].tolist()
