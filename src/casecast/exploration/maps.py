"""Process maps at several levels of detail, each of which stays connected."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from casecast.eventlog.log import EventLog
from casecast.exploration.counts import activity_counts, edge_counts

# Per level: activities at most, the least fraction of cases for one, and arrows per activity.
LEVELS = ((6, 0.1, 1), (10, 0.05, 1.2), (15, 0.02, 1.8), (25, 0.005, 2), (40, 0, 2.5), (70, 0, 3.5))
USUAL_LEVEL = 2

_SMALL_LOG = 8  # with no more activities than this, the usual level hides none


class Arrow(NamedTuple):
    source: str | None  # None for the start
    target: str | None  # None for the end
    times: int
    seconds: float | None  # the median; only the wait, if the log has start times


class ProcessMap(NamedTuple):
    """Some of a log's activities. An arrow counts successions among them, skipping the others."""

    activities: pl.DataFrame  # rows of `activity_counts`
    arrows: list[Arrow]
    all_activities: int
    all_arrows: int  # between the shown activities
    events: float  # the fraction of the log's that is shown


def process_maps(log: EventLog, levels: list[int]) -> list[ProcessMap]:
    """From a marked log: only finished cases reach the end."""
    counts = activity_counts(log).sort("cases", "events", descending=True, maintain_order=True)
    maps, among = [], dict[int, list[Arrow]]()
    for level in levels:
        most, least, density = LEVELS[level]
        common = int((counts["cases"] >= least * len(log)).sum())
        if level >= USUAL_LEVEL or not common:
            common = max(common, _SMALL_LOG)
        shown = counts.head(min(most, common))
        if len(shown) not in among:
            among[len(shown)] = _arrows(log, set(shown["activity"]))
        arrows = among[len(shown)]
        kept = _backbone(arrows)
        rest = [a for a in arrows if a not in kept and a.times >= least * len(log) / 2]
        kept |= set(rest[: max(round(density * (len(shown) + 1)) - len(kept), 0)])
        events = int(shown["events"].sum()) / max(len(log.codes), 1)
        drawn = [arrow for arrow in arrows if arrow in kept]
        maps.append(ProcessMap(shown, drawn, len(counts), len(arrows), events))
    return maps


def _arrows(log: EventLog, shown: set[str]) -> list[Arrow]:
    """The most frequent first."""
    if len(shown) < len(log.activities):
        bare = replace(log, event_attributes=pl.DataFrame())
        log = bare.keep_events(np.array([name in shown for name in log.activities])[log.codes])
    time = "median_seconds" if log.starts is None else "median_wait_seconds"
    arrows = [Arrow(*row) for row in edge_counts(log).select("from", "to", "count", time).rows()]
    firsts, lasts = log.first_events(), log.offsets[1:][(log.lengths > 0) & log.finished] - 1
    for is_start, events in ((True, firsts), (False, lasts)):
        for code, count in enumerate(np.bincount(log.codes[events]).tolist()):
            name = log.activities[code]
            source, target = (None, name) if is_start else (name, None)
            arrows += [Arrow(source, target, count, None)] * bool(count)
    return sorted(arrows, key=lambda arrow: -arrow.times)


def _backbone(arrows: list[Arrow]) -> set[Arrow]:
    """The busiest arrows that lead from the start to every activity, and from there to the end."""
    kept: set[Arrow] = set()
    for near, far in ((0, 1), (1, 0)):
        reached: set[object] = {None}
        # Arrows that the first pass took cost nothing in the second.
        ordered = sorted(arrows, key=lambda arrow: arrow not in kept)
        while arrow := next(
            (a for a in ordered if a[near] in reached and a[far] not in reached), None
        ):
            kept.add(arrow)
            reached.add(arrow[far])
    return kept
