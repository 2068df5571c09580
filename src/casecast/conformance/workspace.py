"""The memory that one thread searches in."""

import numpy as np

from casecast.conformance.automaton import new_automaton
from casecast.conformance.batch import MOVES_FULL, Batch, align_batch
from casecast.conformance.jobs import Job, MarkingList
from casecast.conformance.markings import PLACE_MASK
from casecast.conformance.net_arrays import PLACE_BITS, NetArrays
from casecast.conformance.reachability import new_reachability
from casecast.conformance.search import (
    AUTOMATON_FULL,
    MARKING,
    NO_POTENTIALS,
    OVER_BUDGET,
    POSITION,
    SEARCHES,
    STATES_FULL,
    Potentials,
    Query,
    Tables,
    new_search,
    taken_states,
)
from casecast.support.arrays import Ints

MAX_MARKINGS = 1 << 22
_SHARED_MARKINGS = 1 << 19  # a larger automaton is only for a trace that needs it alone
_FIRST_CAPACITY, _FIRST_LENGTH = 1 << 13, 256


class Workspace:
    """One thread's tables. They grow on demand, and small ones are kept between calls."""

    def __init__(self, net: NetArrays, heuristics: Ints) -> None:
        self.net, self._heuristics = net, heuristics
        self.moves = np.empty((4 * _FIRST_CAPACITY, 2), np.int32)
        self.search = new_search(len(net.labelled_at) - 1, _FIRST_LENGTH, _FIRST_CAPACITY)
        self._renew_automaton(_FIRST_CAPACITY)

    def _renew_automaton(self, capacity: int) -> None:
        self.automaton = new_automaton(self.net, self._heuristics, capacity)
        self.reachability = new_reachability(self.net, capacity)

    def _renew_search(self, length: int, capacity: int) -> None:
        searches = self.search.counts[SEARCHES]  # the automaton remembers these numbers
        self.search = new_search(len(self.net.labelled_at) - 1, length, capacity)
        self.search.counts[SEARCHES] = searches

    def run(self, job: Job, query: Query, potentials: Potentials = NO_POTENTIALS) -> None:
        numbers, lengths = np.arange(len(job.offsets) - 1), np.diff(job.offsets)
        if (longest := int(lengths.max(initial=0))) > len(self.search.earlier):
            self._renew_search(longest, len(self.search.states))
        fresh = False  # whether the next trace has the automaton to itself
        while len(numbers):
            tables = Tables(self.net, self.automaton, self.reachability, self.search, potentials)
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
                capacity = len(self.automaton.expansions)
                if fresh and capacity >= MAX_MARKINGS:
                    job.results.outcome[numbers[0]] = OVER_BUDGET
                    numbers, fresh = numbers[1:], False
                    continue  # with the automaton that `sample` will read
                grows = fresh or capacity < _SHARED_MARKINGS
                self._renew_automaton(min(8 * capacity, MAX_MARKINGS) if grows else capacity)
                fresh = True

    def _keep_markings(self, job: Job, numbers: Ints) -> None:
        """Swap the table's own numbers for keys, which outlive it."""
        prefixes = job.prefixes(numbers)
        table, reached = self.automaton.markings, job.results.prefix_marking[prefixes]
        known = MarkingList(table.key, table.marked, table.marked_at)
        job.marking_pieces.append(known.take(np.unique(reached)))
        job.results.prefix_marking[prefixes] = table.key[reached]

    def sample(self, count: int) -> tuple[Ints, Ints]:
        """The tokens and positions of states from all over the last search."""
        taken = taken_states(self.search)
        states = self.search.states[taken[np.arange(count) * (len(taken) - 1) // (count - 1)]]
        table = self.automaton.markings
        tokens = np.zeros((count, len(table.tokens)), np.int64)
        for row, marking in zip(tokens, states[:, MARKING], strict=True):
            marked = table.marked[table.marked_at[marking] : table.marked_at[marking + 1]]
            row[marked & PLACE_MASK] = marked >> PLACE_BITS
        return tokens, states[:, POSITION]
