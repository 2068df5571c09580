"""Landmarks as rows for a discrete-time hazard: a row per period that a case was seen to enter."""

from typing import NamedTuple

import numpy as np

from casecast.eventlog.durations import DAY, HOUR, SECOND
from casecast.support.arrays import Bools, Floats, Ints, ranges

ROWS = 60_000
_EVENT_ROWS = 20_000
_VIEWS = 8  # rows with one and the same event, or as many as a case has prefixes
_PER_EVENT = 3  # rows without the event for each with it; more add little
_FEW_ROWS = 4_000

# Periods end at round times, since those are the horizons that people ask about.
_LADDER = np.concatenate(
    (
        np.multiply((0.001, 0.01, 0.1, 1, 2, 5, 10, 20, 30), SECOND),
        np.multiply((1, 2, 3, 5, 7, 10, 15, 20, 30, 45), 60 * SECOND),
        np.multiply((1, 1.5, 2, 3, 4, 6, 8, 12, 18), HOUR),
        np.multiply(
            (1, 1.5, 2, 3, 4, 5, 6, 7, 8.5, 10, 12, 14, 17, 21, 25, 30, 37, 45, 60, 75, 90), DAY
        ),
        np.multiply((120, 150, 180, 225, 270, 365, 450, 540, 730, 1095, 1460, 1825, 3650), DAY),
    )
)
_LEAST_EVENTS = 0.025  # the fraction that a period holds, unless it is wide or among the last
_WIDEST = 3  # its end over its start
_NEGLIGIBLE = 0.005
_FOLLOWED = 0.1  # the fraction of landmarks that must have been observed to the last period's end


def period_edges(waits: Floats, followed: Floats) -> Floats:
    """Edges from 0 on, by each landmark's wait for the event, and how long it was `followed`."""
    waits = np.sort(waits[np.isfinite(waits)])
    longest = np.sort(followed)[int(-_FOLLOWED * len(followed)) - 1]
    ladder = _LADDER[: max(int(_LADDER.searchsorted(longest, "right")), 1)]
    passed = waits.searchsorted(ladder, "right") / max(len(waits), 1)
    edges, before = [0.0], 0.0
    for edge, fraction in zip(ladder.tolist(), passed.tolist(), strict=True):
        is_last = edge == ladder[-1] or fraction > 1 - _NEGLIGIBLE
        is_wide = edge >= _WIDEST * edges[-1] and fraction > _NEGLIGIBLE
        if is_last or is_wide or fraction - before >= min(_LEAST_EVENTS, (1 - before) / 3):
            edges.append(edge)
            before = fraction
        if is_last:
            break
    return np.array(edges)


class Periods(NamedTuple):
    landmark: Ints
    period: Ints
    came: Bools  # whether the event came in it
    weight: Floats

    def take(self, some: Ints | Bools) -> "Periods":
        return Periods(self.landmark[some], self.period[some], self.came[some], self.weight[some])


def at_risk(waits: Floats, followed: Floats, edges: Floats) -> Periods:
    """A period that the export cuts short is left out whether or not the event had come in it."""
    whole = edges[1:].searchsorted(followed, "right")
    own = edges[1:].searchsorted(waits)
    counts = np.minimum(own + 1, whole)
    landmark, period = np.arange(len(waits)).repeat(counts), ranges(0, counts)
    return Periods(landmark, period, period == own[landmark], np.ones(len(period)))


def sampled(rows: Periods, cells: Ints, events: Ints, prefixes: float, seed: int) -> Periods:
    """An importance sample of the rows, weighted so that an event counts once per period.

    `cells` group the rows by their rough hazard, and `events` identify each landmark's event.
    """
    came, weight = rows.came, rows.weight
    hits, total = np.bincount(cells, weight * came), np.bincount(cells, weight)
    hazards = (hits + 1) / (total + 2)
    wanted = weight * np.sqrt(hazards)[cells]
    distinct = len(np.unique(events[rows.landmark[came]]))
    with_event = min(_EVENT_ROWS, max(_VIEWS, prefixes) * distinct)
    without = max(min(ROWS - with_event, _PER_EVENT * with_event), _FEW_ROWS)
    wanted *= without / max(wanted[~came].sum(), 1e-9)
    wanted[came] = weight[came] * with_event / max(hits.sum(), 1e-9)
    kept = np.flatnonzero(np.random.default_rng(seed).random(len(came)) < wanted)
    # Several landmarks of a case see the same event in the same period.
    seen = events[rows.landmark[came]] * len(_LADDER) + rows.period[came]
    repeats = max(len(seen), 1) / max(len(np.unique(seen)), 1)
    return rows.take(kept)._replace(weight=weight[kept] / np.minimum(wanted[kept], 1) / repeats)


def in_events(rows: Periods, events: Ints) -> Floats:
    """The weights with an event counted once, though landmarks see it in several periods."""
    event, period = events[rows.landmark[rows.came]], rows.period[rows.came]
    distinct = len(np.unique(event)), len(np.unique(event * len(_LADDER) + period))
    return rows.weight * max(distinct[0], 1) / max(distinct[1], 1)
