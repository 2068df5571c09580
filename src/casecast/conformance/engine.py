"""The alignment engine's Python side: memory, threads and budgets around the compiled search."""

from dataclasses import replace
from typing import Any

import numpy as np

from casecast.conformance.automaton import new_automaton
from casecast.conformance.batch import MOVES_FULL, Batch, align_batch
from casecast.conformance.heuristic import place_heuristics
from casecast.conformance.jobs import Job, MarkingList
from casecast.conformance.net_arrays import NetArrays, net_arrays
from casecast.conformance.reachability import new_reachability
from casecast.conformance.search import (
    AUTOMATON_FULL,
    OVER_BUDGET,
    SEARCHES,
    STATES_FULL,
    Query,
    Tables,
    new_search,
)
from casecast.models.petri import PetriNet
from casecast.support.arrays import Ints
from casecast.support.workers import Workers

MAX_MARKINGS = 1 << 22  # held at once by one thread
MAX_OVER_BUDGET = 8
_FIRST_PASS_STATES = 100_000
_FIRST_CAPACITY = 1 << 13
_KEPT_CAPACITY = 1 << 18  # a larger workspace is freed after use
_EVENTS_PER_PART = 2_000
_PARTS_PER_WORKER = 4


class Workspace:
    """One thread's tables. They grow on demand, and small ones are kept between calls."""

    def __init__(self, net: NetArrays, heuristics: Ints) -> None:
        self.net, self._heuristics = net, heuristics
        self.moves = np.empty((4 * _FIRST_CAPACITY, 2), np.int32)
        self.search = new_search(len(net.labelled_at) - 1, 0, _FIRST_CAPACITY)
        self._renew_automaton(_FIRST_CAPACITY)

    def _renew_automaton(self, capacity: int) -> None:
        self.automaton = new_automaton(self.net, self._heuristics, capacity)
        self.reachability = new_reachability(capacity)

    def _renew_search(self, length: int, capacity: int) -> None:
        searches = self.search.counts[SEARCHES]  # the automaton remembers these numbers
        self.search = new_search(len(self.net.labelled_at) - 1, length, capacity)
        self.search.counts[SEARCHES] = searches

    def run(self, job: Job, query: Query) -> None:
        numbers, lengths = np.arange(len(job.offsets) - 1), np.diff(job.offsets)
        if (longest := int(lengths.max(initial=0))) > len(self.search.earlier):
            self._renew_search(longest, len(self.search.states))
        fresh = False  # whether the next trace has an automaton of the largest size to itself
        while len(numbers):
            tables = Tables(self.net, self.automaton, self.reachability, self.search)
            batch = Batch(job.labels, job.offsets, job.results, self.moves, numbers)
            done, written = align_batch(tables, query, batch)
            aligned = numbers[:done][job.results.move_count[numbers[:done]] > 0]
            job.move_pieces.append((aligned, self.moves[:written].copy()))
            if query.prefixes:
                self._keep_markings(job, numbers[:done])
            numbers, fresh = numbers[done:], fresh and not done
            need = job.results.outcome[numbers[0]] if len(numbers) else None
            if need == STATES_FULL:
                self._renew_search(len(self.search.earlier), 4 * len(self.search.states))
            elif need == MOVES_FULL:
                self.moves = np.empty((4 * len(self.moves), 2), np.int32)
            elif need == AUTOMATON_FULL:
                if fresh:
                    job.results.outcome[numbers[0]] = OVER_BUDGET
                    numbers = numbers[1:]
                capacity = len(self.automaton.expansions)
                self._renew_automaton(min(8 * capacity, MAX_MARKINGS))
                fresh = capacity >= MAX_MARKINGS

    def _keep_markings(self, job: Job, numbers: Ints) -> None:
        """Swap the table's own numbers for keys, which outlive it."""
        prefixes = job.prefixes(numbers)
        table, reached = self.automaton.markings, job.results.prefix_marking[prefixes]
        known = MarkingList(table.key, table.marked, table.marked_at)
        job.marking_pieces.append(known.take(np.unique(reached)))
        job.results.prefix_marking[prefixes] = table.key[reached]


class Engine:
    """Aligns traces with one net. Several threads may use it at once."""

    def __init__(self, net: PetriNet, *, ignore_final: bool = False) -> None:
        self.net = net
        self.arrays = net_arrays(net)
        self._heuristics = place_heuristics(net, ignore_final=ignore_final)
        self.code = {label: number for number, label in enumerate(net.labels)}
        self._free: list[Workspace] = []

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_free": []}

    def run(self, labels: Ints, offsets: Ints, query: Query, workers: Workers) -> Job:
        """Align every trace. The outcome does not depend on the workers.

        Full alignments get a small budget first. Those that need more get all of it, until
        MAX_OVER_BUDGET have passed that too; the rest then count as over budget. The longest go
        first, so that an intractable pair of log and net shows itself early.
        """
        job, quick = Job.of(labels, offsets, query), query
        if not query.prefixes:
            quick = query._replace(max_states=min(query.max_states, _FIRST_PASS_STATES))
        parts = min(_PARTS_PER_WORKER * workers.count, len(labels) // _EVENTS_PER_PART)
        if workers.count == 1 or parts <= 1:
            self._fill(job, quick)
        else:
            self._divide(job, quick, np.arange(len(offsets) - 1), parts, workers)
        if quick != query:
            hard = np.flatnonzero(job.results.outcome == OVER_BUDGET)
            hard = hard[np.argsort(-np.diff(offsets)[hard], kind="stable")]
            for start in range(0, len(hard), MAX_OVER_BUDGET):
                if np.sum(job.results.outcome[hard[:start]] == OVER_BUDGET) >= MAX_OVER_BUDGET:
                    break
                group = hard[start : start + MAX_OVER_BUDGET]
                self._divide(job, query, group, len(group), workers)
        return job

    def runs_to_final(self, starts: MarkingList, query: Query) -> list[Ints]:
        """From each marking, the transitions of a cheapest run to the final one, or else none."""
        workspace, runs = Workspace(self.arrays, self._heuristics), []
        for marked in np.split(starts.marked, starts.marked_at[1:])[:-1]:
            workspace.net = replace(self.arrays, initial=marked)
            job = Job.of(np.empty(0, np.int32), np.zeros(2, np.int64), query)
            workspace.run(job, query)
            runs.append(job.moves()[0][:, 1])
        return runs

    def _divide(self, job: Job, query: Query, numbers: Ints, parts: int, workers: Workers) -> None:
        pieces, engine = np.array_split(numbers, min(len(numbers), parts)), workers.broadcast(self)
        tasks = [(engine, job.part(piece, query), query) for piece in pieces]
        for index, part in workers.run(Engine._fill, tasks):
            job.absorb(part, pieces[index])

    def _fill(self, job: Job, query: Query) -> Job:
        try:
            workspace = self._free.pop()
        except IndexError:
            workspace = Workspace(self.arrays, self._heuristics)
        workspace.run(job, query)
        if len(workspace.automaton.expansions) + len(workspace.search.states) <= _KEPT_CAPACITY:
            self._free.append(workspace)
        return job
