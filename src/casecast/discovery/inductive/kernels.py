"""Inductive Miner's passes over events. Trace t is `codes[offsets[t]:offsets[t + 1]]`."""

import numpy as np

from casecast.support.arrays import Bools, Ints
from casecast.support.jit import kernel

Pieces = tuple[Ints, Ints, Ints]  # stretches of the codes: their starts, ends and counts

_MULTIPLIER = 0x2545F4914F6CDD1D  # odd, and with well-mixed bits


@kernel
def project(
    codes: Ints,
    activities: Ints,
    starts: Ints,
    ends: Ints,
    counts: Ints,
    group_of: Ints,
    group: int,
) -> tuple[Ints, Ints, Ints, Ints, int, int, int]:
    """The fields of the `Sublog` that holds one group's events of each piece."""
    kept = np.empty(len(codes) + 1, np.int32)
    offsets = np.zeros(len(counts) + 1, np.int64)
    totals = np.zeros(len(counts), np.int64)
    slots = 2
    while slots < 2 * len(counts):
        slots *= 2
    table = np.zeros(slots, np.int32)  # open addressing; holds a trace's number plus one
    distinct = traces = events = empty = 0
    for piece in range(len(counts)):
        if counts[piece] == 0:
            continue
        begin = end = offsets[distinct]
        for event in range(starts[piece], ends[piece]):
            kept[end] = codes[event]
            end += group_of[codes[event]] == group
        if end == begin:
            empty += counts[piece]
            continue
        digest = 0
        for event in range(begin, end):
            digest = (digest + kept[event] + 1) * _MULTIPLIER + (digest >> 40)
        slot = (digest >> 24) & (slots - 1)
        while table[slot]:
            other, event = offsets[table[slot] - 1], begin
            if offsets[table[slot]] - other == end - begin:
                while event < end and kept[event] == kept[other + event - begin]:
                    event += 1
                if event == end:
                    break
            slot = (slot + 1) & (slots - 1)
        if not table[slot]:
            distinct += 1
            table[slot], offsets[distinct] = distinct, end
        totals[table[slot] - 1] += counts[piece]
        traces += counts[piece]
        events += counts[piece] * (end - begin)

    recoded = np.zeros(len(activities), np.int32)
    for event in range(offsets[distinct]):
        recoded[kept[event]] = 1
    occurring, found = np.empty(len(activities), np.int64), 0
    for code in range(len(activities)):
        if recoded[code]:
            recoded[code], occurring[found] = found, activities[code]
            found += 1
    packed = np.empty(offsets[distinct], np.int32)
    for event in range(len(packed)):
        packed[event] = recoded[kept[event]]
    offsets, totals = offsets[: distinct + 1].copy(), totals[:distinct].copy()
    return packed, offsets, totals, occurring[:found], traces, events, empty


@kernel
def majority(codes: Ints, offsets: Ints, group_of: Ints, groups: int) -> Ints:
    """Per trace, the group that owns most of its events; of equals, the first to get there."""
    owners = np.zeros(len(offsets) - 1, np.int64)
    votes = np.zeros(groups, np.int64)
    for trace in range(len(owners)):
        most = 0
        for event in range(offsets[trace], offsets[trace + 1]):
            group = group_of[codes[event]]
            votes[group] += 1
            if votes[group] > most:
                most, owners[trace] = votes[group], group
        for event in range(offsets[trace], offsets[trace + 1]):
            votes[group_of[codes[event]]] = 0
    return owners


@kernel
def segment_ends(codes: Ints, starts: Ints, ends: Ints, group_of: Ints, group: int) -> Ints:
    """Per trace, the first border between a group and the later ones that drops fewest events."""
    borders = starts.copy()
    for trace in range(len(starts)):
        score = best = 0
        for event in range(starts[trace], ends[trace]):
            owner = group_of[codes[event]]
            score += int(owner > group) - int(owner == group)
            if score < best:
                best, borders[trace] = score, event + 1
    return borders


@kernel
def runs(codes: Ints, offsets: Ints, counts: Ints, group_of: Ints, group: int) -> Pieces:
    """A group's maximal runs. Group 0, the body, gets an empty one beside a redo at either end."""
    room = len(codes) + 2 * len(counts)
    starts, ends = np.empty(room, np.int64), np.empty(room, np.int64)
    weights, found = np.empty(room, np.int64), 0
    for trace in range(len(counts)):
        first, last = offsets[trace], offsets[trace + 1]
        begin = first
        for event in range(first, last + 1):
            if event == last or group_of[codes[event]] != group:
                if event > begin or (group == 0 and (event == first or event == last)):  # noqa: SIM109
                    starts[found], ends[found], weights[found] = begin, event, counts[trace]
                    found += 1
                begin = event + 1
    return starts[:found], ends[:found], weights[:found]


@kernel
def between_repetitions(codes: Ints, offsets: Ints, activities: int) -> Bools:
    closest = np.full(activities, len(codes), np.int64)
    linked = np.zeros((activities, activities), np.bool_)
    for sweep in range(2):  # the first finds the distances, the second what lies within them
        latest = np.full(activities, -1, np.int64)
        for trace in range(len(offsets) - 1):
            for event in range(offsets[trace], offsets[trace + 1]):
                activity = codes[event]
                previous, latest[activity] = latest[activity], event
                if previous >= offsets[trace] and event - previous <= closest[activity]:
                    closest[activity] = event - previous
                    for between in range(previous + 1, event * sweep):
                        linked[activity, codes[between]] = linked[codes[between], activity] = True
    return linked


@kernel
def once_per_trace(codes: Ints, offsets: Ints, activities: int) -> int:
    """The first activity that occurs exactly once in every trace, or -1."""
    # An activity's count stays level with the trace's number until it is missed or repeated.
    seen = np.zeros(activities, np.int64)
    for trace in range(len(offsets) - 1):
        for event in range(offsets[trace], offsets[trace + 1]):
            seen[codes[event]] = trace + 1 if seen[codes[event]] == trace else -1
    for activity in range(activities):
        if seen[activity] == len(offsets) - 1:
            return activity
    return -1


@kernel
def bridges(codes: Ints, offsets: Ints, activities: int) -> tuple[Ints, Ints]:
    """Per activity, the distinct cells of the graph's matrix that its runs stand between."""
    size = activities + 2
    borders = np.zeros(activities + 1, np.int64)
    for code in codes:
        borders[code + 1] += 1
    for activity in range(activities):
        borders[activity + 1] += borders[activity]
    cells, filled = np.empty(len(codes), np.int64), borders.copy()
    for trace in range(len(offsets) - 1):
        before, last = activities, offsets[trace + 1] - 1
        for event in range(offsets[trace], last + 1):
            activity = codes[event]
            after = activities + 1 if event == last else codes[event + 1]
            if after != activity:
                cells[filled[activity]] = before * size + after
                filled[activity] += 1
                before = activity

    seen_for, found = np.zeros(size * size, np.int16), 0
    for activity in range(activities):
        begin, borders[activity] = borders[activity], found
        for index in range(begin, filled[activity]):
            if seen_for[cells[index]] <= activity:
                seen_for[cells[index]] = activity + 1
                cells[found] = cells[index]
                found += 1
    borders[activities] = found
    return cells, borders
