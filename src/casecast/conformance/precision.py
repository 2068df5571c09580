"""Precision by escaping edges (Adriansyah et al., "Measuring precision of modeled behavior").

After each prefix of the aligned traces, the model allows some activities and the cases use
some. Precision is Σ used / Σ allowed, with each prefix weighted by its cases.
"""

from dataclasses import replace

import numpy as np

from casecast.conformance.alignments import Alignments
from casecast.conformance.blocks.aligner import BlockAligner
from casecast.conformance.blocks.allowed import count_allowed
from casecast.conformance.markings import (
    FULL,
    PLACE_MASK,
    Markings,
    add,
    clear,
    fire,
    list_enabled,
    load,
    new_markings,
    unload,
)
from casecast.conformance.net_arrays import SILENT, NetArrays, net_arrays
from casecast.conformance.stubborn import Stubborn, list_stubborn, new_stubborn
from casecast.eventlog.variants import PrefixTree, Variants
from casecast.support.arrays import Ints, offsets_of, ranges
from casecast.support.jit import helper, kernel
from casecast.support.structs import Struct

MAX_PRECISION_FIRINGS = 100_000_000
_SILENT_MARKINGS = 1 << 17  # explored from one marking
_MAX_POSTPONED = 1_000  # silent transitions in a row


class _Runs(Struct):
    transitions: Ints
    offsets: Ints
    reached: Ints  # per visible prefix of each run: its marking
    waiting: Ints  # transitions that are put off
    due: Ints  # whether each of those fires now
    needed: Ints  # per place: the last round in which a due transition needed it


class _Closures(Struct):
    starts: Ints
    allowed: Ints  # per start: labels, as bits
    table: Markings  # what silent moves reach from one start
    stubborn: Stubborn
    candidates: Ints
    lacking: Ints  # per transition: how many of its inputs are not yet supplied
    seen: Ints  # per place
    stack: Ints


def precision(alignments: Alignments) -> float | None:
    """A value from 0 to 1, or None if a case has no alignment or the budget runs out.

    A trace counts as the model ran it: without its log moves, and with its model moves. The
    empty prefix is a prefix too, and so is the whole trace unless the case is open.
    """
    if alignments.unaligned or not len(alignments):
        return None
    net, fires = net_arrays(alignments.net), alignments.transitions >= 0
    runs = np.ascontiguousarray(alignments.transitions[fires])
    run_offsets = offsets_of(fires)[alignments.offsets]
    labels = net.label[runs]
    offsets = offsets_of(labels != SILENT)[run_offsets]
    traces = Variants.of(labels[labels != SILENT], offsets)
    cases = np.bincount(traces.of_case, alignments.variants.counts).astype(np.int64)
    tree = PrefixTree.of(replace(traces, counts=cases))
    nodes = tree.paths[
        ranges(traces.offsets[traces.of_case] + traces.of_case, np.diff(offsets) + 1)
    ]

    if blocks := BlockAligner.of(alignments.net):
        sizes: Ints | None = count_allowed(blocks.arrays, runs, run_offsets, nodes)
    else:
        sizes = _count_allowed(net, runs, run_offsets, nodes)
    if sizes is None:
        return None
    weights, last = tree.counts.copy(), nodes[offsets[1:] + np.arange(len(offsets) - 1)]
    np.subtract.at(weights, last, alignments.variants.counts * alignments.is_prefix)
    total = int(weights @ sizes)
    return int(weights[tree.parent[1:]].sum()) / total if total else 1.0


def _count_allowed(net: NetArrays, runs: Ints, run_offsets: Ints, nodes: Ints) -> Ints | None:
    """Per node of the prefix tree, how many labels the net allows next; None past the budget."""
    table, reached = new_markings(net, 1 << 12), np.empty(len(nodes), np.int64)
    waiting, due = np.empty((2, _MAX_POSTPONED), np.int64)
    while not _replay(
        net, table, _Runs(runs, run_offsets, reached, waiting, due, np.zeros_like(table.tokens))
    ):
        table = new_markings(net, 8 * len(table.key))
    distinct, marking = np.unique(reached, return_inverse=True)
    allowed = np.zeros((len(distinct), len(net.labelled_at) // 64 + 1), np.int64)
    lengths = len(net.label), len(net.label), len(table.tokens) + 1, _SILENT_MARKINGS
    work = _Closures(
        distinct,
        allowed,
        new_markings(net, _SILENT_MARKINGS),
        new_stubborn(net),
        *(np.empty(size, np.int64) for size in lengths),
    )
    if not _allow(net, table, work):
        return None

    # One prefix can stand for several markings; it allows what any of them does.
    node, marking = np.divmod(np.unique(nodes * len(distinct) + marking), len(distinct))
    first = np.flatnonzero(np.diff(node, prepend=-1))
    sizes = np.bitwise_count(np.bitwise_or.reduceat(allowed[marking], first).view(np.uint64))
    return sizes.sum(axis=1, dtype=np.int64)


@kernel
def _replay(net: NetArrays, table: Markings, runs: _Runs) -> bool:
    """The marking after each visible prefix, unless the table fills up.

    A silent transition waits until a visible one depends on it. Fired earlier, it would hide
    choices that were still open, by an accident of how the alignment was ordered.
    """
    offsets, reached, waiting, due = runs.offsets, runs.reached, runs.waiting, runs.due
    needed, stamp, written = runs.needed, 0, 0
    for run in range(len(offsets) - 1):
        marking, count = add(net, table, net.initial, 0, len(net.initial)), 0
        if marking == FULL:
            return False
        reached[written], written = marking, written + 1
        for step in range(offsets[run], offsets[run + 1]):
            transition = runs.transitions[step]
            waiting[count], count = transition, count + 1
            if net.label[transition] == SILENT and count < len(waiting):
                continue
            stamp += 1
            for i in range(count - 1, -1, -1):
                due[i] = i == count - 1 or count == len(waiting)
                for j in range(net.changes_at[waiting[i]], net.changes_at[waiting[i] + 1]):
                    due[i] |= net.changes[j, 1] > 0 and needed[net.changes[j, 0]] == stamp
                if due[i]:
                    for j in range(net.needs_at[waiting[i]], net.needs_at[waiting[i] + 1]):
                        needed[net.needs[j, 0]] = stamp
            kept = 0
            for i in range(count):
                if not due[i]:
                    waiting[kept], kept = waiting[i], kept + 1
                    continue
                load(table, marking)
                after = fire(net, table, marking, waiting[i])
                unload(table, marking)
                if after == FULL:
                    return False
                marking = after
            count = kept
            if net.label[transition] != SILENT:
                reached[written], written = marking, written + 1
    return True


@helper
def _list_relaxed(net: NetArrays, known: Markings, marking: int, work: _Closures) -> int:
    """List the transitions that silent moves would enable if they never used a token up."""
    for transition in range(len(net.label)):
        work.lacking[transition] = max(1, net.needs_at[transition + 1] - net.needs_at[transition])
    for place in range(len(work.seen)):
        work.seen[place] = 0
    count, head = 0, 0
    for i in range(known.marked_at[marking], known.marked_at[marking + 1]):
        count = _supply(net, work, known.marked[i] & PLACE_MASK, count)
    count = _supply(net, work, len(work.seen) - 1, count)  # for those that need nothing
    while head < count:
        transition, head = work.candidates[head], head + 1
        if net.label[transition] == SILENT:
            for i in range(net.changes_at[transition], net.changes_at[transition + 1]):
                count = _supply(net, work, net.changes[i, 0], count)
    return count


@helper
def _supply(net: NetArrays, work: _Closures, place: int, count: int) -> int:
    if not work.seen[place]:
        work.seen[place] = 1
        for i in range(net.consumers_at[place], net.consumers_at[place + 1]):
            work.lacking[net.consumers[i]] -= 1
            if not work.lacking[net.consumers[i]]:
                work.candidates[count], count = net.consumers[i], count + 1
    return count


@kernel
def _allow(net: NetArrays, known: Markings, work: _Closures) -> bool:
    """Set the bit of each label that can fire after silent moves alone; False past the budget.

    Each candidate label gets a search of its own, over the silent moves that matter to it.
    """
    table, allowed, stack, firings = work.table, work.allowed, work.stack, 0
    for row in range(len(work.starts)):
        start = work.starts[row]
        for candidate in range(_list_relaxed(net, known, start, work)):
            goal = net.label[work.candidates[candidate]]
            if goal == SILENT or allowed[row, goal >> 6] >> (goal & 63) & 1:
                continue
            clear(table)
            first, end = known.marked_at[start], known.marked_at[start + 1]
            stack[0], size = add(net, table, known.marked, first, end), 1
            while size:
                size -= 1
                marking = stack[size]
                load(table, marking)
                enabled = list_enabled(net, table, marking)
                for i in range(enabled):
                    label = net.label[table.enabled[i]]
                    if label != SILENT:
                        allowed[row, label >> 6] |= 1 << (label & 63)
                if allowed[row, goal >> 6] >> (goal & 63) & 1:
                    size = 0
                else:
                    for i in range(list_stubborn(net, table, work.stubborn, marking, goal)):
                        if net.label[table.enabled[i]] == SILENT:
                            # In a wide marking a firing takes longer, so it counts as several.
                            new, firings = table.used[0], firings + 1 + enabled // 4
                            after = fire(net, table, marking, table.enabled[i])
                            if after == FULL or firings > MAX_PRECISION_FIRINGS:
                                return False
                            if after == new:
                                stack[size], size = after, size + 1
                unload(table, marking)
    return True
