"""The commonest paths of a log, ready to be listed."""

from typing import NamedTuple

import numpy as np

from casecast.eventlog.log import EventLog
from casecast.eventlog.variants import Variants
from casecast.support.arrays import Bools

Step = tuple[str, str]  # "extra", "missing" or nothing, and the activity


class Path(NamedTuple):
    cases: int
    moves: list[Step]
    cost: int | None = None
    example: str | None = None  # a case's id


def common_paths(log: EventLog, most: int) -> list[Path]:
    variants = log.variants
    return [
        Path(int(variants.counts[v]), [("", log.activities[c]) for c in variants.trace(v)])
        for v in commonest(variants, variants.counts > 0, most)
    ]


def commonest(variants: Variants, wanted: Bools, most: int) -> list[int]:
    order = np.argsort(-variants.counts, kind="stable")
    return order[wanted[order]][:most].tolist()
