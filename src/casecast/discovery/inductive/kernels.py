"""Inductive Miner's passes over events. Trace t is `codes[offsets[t]:offsets[t + 1]]`.

The callers allocate every array, since that would take the compiler longer than all these loops.
"""

from casecast.support.arrays import Bools, Ints
from casecast.support.jit import kernel

_MULTIPLIER, _DIGEST_MASK = 1_000_003, (1 << 40) - 1


@kernel
def project(
    codes: Ints,
    starts: Ints,
    ends: Ints,
    counts: Ints,
    group_of: Ints,
    group: int,
    kept: Ints,
    traces: Ints,
    table: Ints,
    recoded: Ints,
) -> tuple[int, int, int, int]:
    """Write one group's events of each piece to `kept`, each distinct trace once.

    The rows of `traces` get the offsets and the counts. `recoded` gets one more than each
    occurring activity's new code. Gives the distinct traces, all traces, events and empty traces.
    """
    distinct = total = events = empty = 0
    for piece in range(len(counts)):
        if counts[piece] == 0:
            continue
        begin = end = traces[0, distinct]
        for event in range(starts[piece], ends[piece]):
            kept[end] = codes[event]
            end += group_of[codes[event]] == group
        if end == begin:
            empty += counts[piece]
            continue
        digest = 0
        for event in range(begin, end):
            digest = (digest + kept[event] + 1) * _MULTIPLIER & _DIGEST_MASK
        # Open addressing; a slot holds a trace's number plus one.
        slot = (digest ^ digest >> 20) & (len(table) - 1)
        while table[slot]:
            other, event = traces[0, table[slot] - 1], begin
            if traces[0, table[slot]] - other == end - begin:
                while event < end and kept[event] == kept[other + event - begin]:
                    event += 1
                if event == end:
                    break
            slot = (slot + 1) & (len(table) - 1)
        if not table[slot]:
            distinct += 1
            table[slot], traces[0, distinct] = distinct, end
        traces[1, table[slot] - 1] += counts[piece]
        total += counts[piece]
        events += counts[piece] * (end - begin)

    found = 0
    for event in range(traces[0, distinct]):
        recoded[kept[event]] = 1
    for code in range(len(recoded)):
        found += recoded[code]
        recoded[code] *= found
    for event in range(traces[0, distinct]):
        kept[event] = recoded[kept[event]] - 1
    return distinct, total, events, empty


@kernel
def majority(codes: Ints, offsets: Ints, group_of: Ints, votes: Ints, owners: Ints) -> None:
    """Per trace, the group that owns most of its events; of equals, the first to get there."""
    for trace in range(len(owners)):
        most = 0
        for event in range(offsets[trace], offsets[trace + 1]):
            group = group_of[codes[event]]
            votes[group] += 1
            if votes[group] > most:
                most, owners[trace] = votes[group], group
        for event in range(offsets[trace], offsets[trace + 1]):
            votes[group_of[codes[event]]] = 0


@kernel
def pass_segment(codes: Ints, borders: Ints, ends: Ints, group_of: Ints, group: int) -> None:
    """Move each border past a group's events, to the first place that drops fewest events."""
    for trace in range(len(borders)):
        score = best = 0
        for event in range(borders[trace], ends[trace]):
            owner = group_of[codes[event]]
            score += (owner > group) - (owner == group)
            if score < best:
                best, borders[trace] = score, event + 1


@kernel
def runs(codes: Ints, offsets: Ints, group_of: Ints, group: int, pieces: Ints) -> int:
    """Write the starts, ends and traces of a group's maximal runs, and count them.

    Group 0, the body, gets an empty run beside a redo at either end.
    """
    found = 0
    for trace in range(len(offsets) - 1):
        first, last = offsets[trace], offsets[trace + 1]
        begin = first
        for event in range(first, last + 1):
            if event == last or group_of[codes[event]] != group:
                if event > begin or (group == 0 and (event == first or event == last)):  # noqa: SIM109
                    pieces[0, found], pieces[1, found], pieces[2, found] = begin, event, trace
                    found += 1
                begin = event + 1
    return found


@kernel
def link_between(codes: Ints, offsets: Ints, closest: Ints, latest: Ints, linked: Bools) -> None:
    """Link each activity with those between its closest repetitions."""
    for sweep in range(2):  # the first finds the distances, the second what lies within them
        for activity in range(len(latest)):
            latest[activity] = -1
        for trace in range(len(offsets) - 1):
            for event in range(offsets[trace], offsets[trace + 1]):
                activity = codes[event]
                previous, latest[activity] = latest[activity], event
                if previous >= offsets[trace] and event - previous <= closest[activity]:
                    closest[activity] = event - previous
                    for between in range(previous + 1, event * sweep):
                        linked[activity, codes[between]] = linked[codes[between], activity] = True
