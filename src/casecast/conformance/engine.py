"""The alignment engine's Python side: memory, threads and budgets around the compiled search."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from casecast.arrays import Ints, offsets_of, ranges
from casecast.conformance.batch import MOVES_FULL, Results, align_batch
from casecast.conformance.finishing import new_finishing
from casecast.conformance.net_arrays import NetArrays, net_arrays
from casecast.conformance.outlook import place_outlooks
from casecast.conformance.search import (
    AUTOMATON_FULL,
    OVER_BUDGET,
    SEARCHES,
    STATES_FULL,
    Query,
    new_search,
)
from casecast.conformance.steps import new_automaton
from casecast.petri import PetriNet

MAX_MARKINGS = 1 << 22  # held at once by one thread
MAX_HOPELESS = 8
_QUICK_STATES = 100_000
_FIRST_CAPACITY = 1 << 13
_KEPT_CAPACITY = 1 << 18  # a larger workspace is freed after use
_EVENTS_PER_THREAD = 2_000


class MarkingList(NamedTuple):
    """Markings by key; marking i has the marked places `marked[marked_at[i]:marked_at[i + 1]]`."""

    key: Ints
    marked: Ints
    marked_at: Ints

    def take(self, rows: Ints) -> "MarkingList":
        sizes = self.marked_at[rows + 1] - self.marked_at[rows]
        marked = self.marked[ranges(self.marked_at[rows], sizes)]
        return MarkingList(self.key[rows], marked, offsets_of(sizes))


@dataclass
class Job:
    """Traces, as indices of the net's labels or -1, and what is known of their alignments."""

    labels: Ints
    offsets: Ints
    results: Results
    # Filled piece by piece, by any thread. `results.prefix_marking` ends up holding keys.
    move_pieces: list[tuple[Ints, Ints]] = field(default_factory=list)  # trace numbers, moves
    marking_pieces: list[MarkingList] = field(default_factory=list)

    def moves(self) -> tuple[Ints, Ints]:
        """All (event, transition) pairs in the order of the traces, and each trace's offset."""
        counts = self.results.move_count
        at = offsets_of(counts)
        moves = np.empty(at[-1], np.int64)  # a pair as one item makes this a plain scatter
        for numbers, piece in self.move_pieces:
            moves[ranges(at[numbers], counts[numbers])] = piece.view(np.int64).ravel()
        return moves.view(np.int32).reshape(-1, 2), at

    def markings(self) -> MarkingList:
        """The distinct markings that prefixes reach, sorted by key."""
        pieces = self.marking_pieces
        joined = MarkingList(
            np.concatenate([piece.key for piece in pieces]),
            np.concatenate([piece.marked for piece in pieces]),
            offsets_of(np.concatenate([np.diff(piece.marked_at) for piece in pieces])),
        )
        return joined.take(np.unique(joined.key, return_index=True)[1])


class Workspace:
    """One thread's tables. They start small, grow on demand, and small ones are kept between calls."""

    def __init__(self, net: NetArrays, outlooks: Ints) -> None:
        self.net, self._outlooks = net, outlooks
        self.moves = np.empty((4 * _FIRST_CAPACITY, 2), np.int32)
        self.search = new_search(len(net.labelled_at) - 1, 0, _FIRST_CAPACITY)
        self._renew_automaton(_FIRST_CAPACITY)

    def _renew_automaton(self, capacity: int) -> None:
        self.automaton = new_automaton(self.net, self._outlooks, capacity)
        self.finishing = new_finishing(capacity)

    def _renew_search(self, length: int, capacity: int) -> None:
        searches = self.search.counts[SEARCHES]  # the automaton remembers these numbers
        self.search = new_search(len(self.net.labelled_at) - 1, length, capacity)
        self.search.counts[SEARCHES] = searches

    def make_room(self) -> bool:
        """Replace a full automaton with an empty one; say whether that one is larger."""
        capacity = len(self.automaton.fans)
        self._renew_automaton(min(8 * capacity, MAX_MARKINGS))
        return capacity < MAX_MARKINGS

    def run(self, job: Job, query: Query, numbers: Ints) -> None:
        lengths = job.offsets[numbers + 1] - job.offsets[numbers]
        if (longest := int(lengths.max(initial=0))) > len(self.search.earlier):
            self._renew_search(longest, len(self.search.states))
        fresh = False  # whether the next trace has an automaton of the largest size to itself
        while len(numbers):
            done, written = align_batch(
                self.net,
                self.automaton,
                self.finishing,
                self.search,
                query,
                job.labels,
                job.offsets,
                numbers,
                job.results,
                self.moves,
            )
            aligned = numbers[:done][job.results.move_count[numbers[:done]] > 0]
            job.move_pieces.append((aligned, self.moves[:written].copy()))
            if query.prefixes:
                self._keep_markings(job, numbers[:done])
            numbers = numbers[done:]
            need = job.results.outcome[numbers[0]] if len(numbers) else None
            if need == STATES_FULL:
                self._renew_search(len(self.search.earlier), 4 * len(self.search.states))
            elif need == MOVES_FULL:
                self.moves = np.empty((4 * len(self.moves), 2), np.int32)
            elif need == AUTOMATON_FULL:
                if fresh and not done:
                    job.results.outcome[numbers[0]] = OVER_BUDGET
                    numbers = numbers[1:]
                fresh = not self.make_room()

    def _keep_markings(self, job: Job, numbers: Ints) -> None:
        """Swap the table's own numbers for keys, which outlive it."""
        starts = job.offsets[numbers]
        prefixes = ranges(starts + numbers, job.offsets[numbers + 1] - starts + 1)
        table, reached = self.automaton.markings, job.results.prefix_marking[prefixes]
        known = MarkingList(table.key, table.marked, table.marked_at)
        job.marking_pieces.append(known.take(np.unique(reached)))
        job.results.prefix_marking[prefixes] = table.key[reached]


class Engine:
    """Aligns traces with one net. Threads may share an engine."""

    def __init__(self, net: PetriNet, *, ignore_final: bool = False) -> None:
        self.net = net
        self.arrays = net_arrays(net)
        self._outlooks = place_outlooks(net, ignore_final=ignore_final)
        self._code = {label: number for number, label in enumerate(net.labels)}
        self._idle: list[Workspace] = []

    def labels_of(self, activities: tuple[str, ...]) -> Ints:
        """Each activity's index among the net's labels, or -1."""
        return np.array([self._code.get(activity, -1) for activity in activities], np.int32)

    def _workspace(self) -> Workspace:
        try:
            return self._idle.pop()
        except IndexError:
            return Workspace(self.arrays, self._outlooks)

    def run(self, labels: Ints, offsets: Ints, query: Query, *, threads: int | None = None) -> Job:
        """Align every trace. The outcome does not depend on the number of threads.

        Full alignments get a small budget first. Those that need more get all of it, shortest
        first, until MAX_HOPELESS have passed that too; the rest then count as over budget.
        """
        count = len(offsets) - 1
        prefixes = len(labels) + count if query.prefixes else 0
        sizes = (count, count, count, count, prefixes, prefixes)
        job = Job(labels, offsets, Results(*(np.zeros(size, np.int64) for size in sizes)))
        threads = threads or os.cpu_count() or 1
        quick = query
        if not query.prefixes:
            quick = query._replace(max_states=min(query.max_states, _QUICK_STATES))
        self._share(job, quick, np.arange(count), min(threads, len(labels) // _EVENTS_PER_THREAD))
        if quick != query:
            hard = np.flatnonzero(job.results.outcome == OVER_BUDGET)
            hard = hard[np.argsort(np.diff(offsets)[hard], kind="stable")]
            for start in range(0, len(hard), MAX_HOPELESS):
                if np.sum(job.results.outcome[hard[:start]] == OVER_BUDGET) >= MAX_HOPELESS:
                    break
                self._share(job, query, hard[start : start + MAX_HOPELESS], threads)
        return job

    def _share(self, job: Job, query: Query, numbers: Ints, threads: int) -> None:
        def work(part: Ints) -> None:
            workspace = self._workspace()
            workspace.run(job, query, part)
            if len(workspace.automaton.fans) + len(workspace.search.states) <= _KEPT_CAPACITY:
                self._idle.append(workspace)

        if threads <= 1:
            work(numbers)
            return
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(work, np.array_split(numbers, min(len(numbers), 4 * threads))))
