"""The commonest paths of a log, plain or aligned, ready to be listed."""

from typing import NamedTuple

import numpy as np

from casecast.conformance.alignments import Alignment, Alignments, Outcome
from casecast.eventlog.log import EventLog
from casecast.support.arrays import Bools

Step = tuple[str, str]  # the kind of move, and its activity


class Path(NamedTuple):
    cases: int
    moves: list[Step]
    cost: int | None = None
    example: str | None = None  # a case's id


def visible_moves(alignment: Alignment) -> list[Step]:
    named = ((m.kind, m.label if m.activity is None else m.activity) for m in alignment.moves)
    return [(kind, activity) for kind, activity in named if activity is not None]


def common_paths(log: EventLog, most: int) -> list[Path]:
    variants = log.variants
    return [
        Path(int(variants.counts[v]), [("sync", log.activities[c]) for c in variants.trace(v)])
        for v in _commonest(log, np.ones(len(variants), np.bool_), most)
    ]


def aligned_paths(
    alignments: Alignments, most: int, *, least_cost: int = 0, show_cases: bool = False
) -> list[Path]:
    log, paths = alignments.log, []
    wanted = (alignments.outcomes == Outcome.OPTIMAL) & (alignments.costs >= least_cost)
    for variant in _commonest(log, wanted, most):
        if alignment := alignments.of_variant(variant):
            cases = np.flatnonzero(log.variants.of_case == variant)
            example = log.case_ids[int(cases[0])] if show_cases else None
            paths.append(Path(len(cases), visible_moves(alignment), alignment.cost, example))
    return paths


def _commonest(log: EventLog, wanted: Bools, most: int) -> list[int]:
    order = np.argsort(-log.variants.counts, kind="stable")
    return order[wanted[order]][:most].tolist()
