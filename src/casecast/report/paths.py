"""The commonest paths of a log, plain or aligned, ready to be listed."""

from typing import NamedTuple

import numpy as np

from casecast.conformance.alignments import Alignment, Alignments, Outcome
from casecast.conformance.deviations import WORDS
from casecast.eventlog.log import EventLog
from casecast.eventlog.variants import Variants
from casecast.support.arrays import Bools

Step = tuple[str, str]  # "extra", "missing" or nothing, and the activity


class Path(NamedTuple):
    cases: int
    moves: list[Step]
    cost: int | None = None
    example: str | None = None  # a case's id


def visible_moves(alignment: Alignment) -> list[Step]:
    named = ((m.kind, m.label if m.activity is None else m.activity) for m in alignment.moves)
    return [(WORDS.get(kind, ""), activity) for kind, activity in named if activity is not None]


def common_paths(log: EventLog, most: int) -> list[Path]:
    variants = log.variants
    return [
        Path(int(variants.counts[v]), [("", log.activities[c]) for c in variants.trace(v)])
        for v in commonest(variants, np.ones(len(variants), np.bool_), most)
    ]


def aligned_paths(alignments: Alignments, most: int) -> list[Path]:
    variants = alignments.variants
    return [
        Path(int(variants.counts[variant]), visible_moves(alignment), alignment.cost)
        for variant in commonest(variants, alignments.outcomes == Outcome.OPTIMAL, most)
        if (alignment := alignments.of_variant(variant))
    ]


def commonest(variants: Variants, wanted: Bools, most: int) -> list[int]:
    order = np.argsort(-variants.counts, kind="stable")
    return order[wanted[order]][:most].tolist()
