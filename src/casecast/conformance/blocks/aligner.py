"""The Python side of aligning by blocks: tables, and their growth."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from casecast.conformance.batch import Batch
from casecast.conformance.blocks.arrays import (
    NONE,
    SHORTEST,
    BlockArrays,
    block_arrays,
    suits_blocks,
)
from casecast.conformance.blocks.runs import LAST_STEP, NOTES, OF, SEEN, STEPS, TO_EXIT, USED, Runs
from casecast.conformance.blocks.structure import Structure, find_structure
from casecast.conformance.blocks.traces import Output, align_traces
from casecast.conformance.jobs import Job, MarkingList
from casecast.conformance.net_arrays import PLACE_BITS, place_keys
from casecast.conformance.search import OVER_BUDGET, Query
from casecast.models.petri import PetriNet

MAX_CELLS = 1 << 22  # for one trace; a cell takes 72 bytes
_MAX_COST = 1 << 33  # weights must stay well below NEVER
_FIRST_CELLS, _FIRST_MOVES = 1 << 14, 1 << 18


@dataclass(frozen=True)
class BlockAligner:
    """Aligns traces with one net by its blocks. Several threads may use it at once."""

    net: PetriNet
    structure: Structure
    arrays: BlockArrays  # where a model move costs 1

    @classmethod
    def of(cls, net: PetriNet) -> Self | None:
        """None unless the method applies to the net."""
        structure = find_structure(net)
        if structure is None or not suits_blocks(net, structure):
            return None
        return cls(net, structure, block_arrays(net, structure, 1))

    def fill(self, job: Job, query: Query) -> Job:
        """Align the traces. Each may take `max_states` cells per machine, or is over budget."""
        net, lengths = self.arrays, np.diff(job.offsets)
        if query.model_cost != 1:
            net = block_arrays(self.net, self.structure, query.model_cost)
        query = query._replace(max_states=min(query.max_states * len(net.machines), MAX_CELLS))
        job.results.outcome[:] = OVER_BUDGET
        worst = (lengths + len(net.edges)) * max(query.log_cost, query.model_cost)
        numbers = np.flatnonzero(worst < _MAX_COST)
        runs, room = _new_runs(net, _FIRST_CELLS), _FIRST_MOVES
        while len(numbers):
            moves = np.empty((room, 2), np.int32)
            out = Output(
                stack=np.empty((len(net.machines) + 1, 4), np.int64),
                fired=np.empty((room, 2), np.int32),
                turns=np.empty(2 * lengths.max() + 1, np.int64),
                place_key=place_keys(len(self.net.places)),
                marked=np.empty(4 * room * query.prefixes, np.int64),
                marked_at=np.zeros(len(job.results.prefix_marking) + 1, np.int64),
            )
            batch = Batch(job.labels, job.offsets, job.results, moves, numbers)
            done, written = align_traces(net, runs, out, query, batch)
            finished, numbers = numbers[:done], numbers[done:]
            aligned = finished[job.results.move_count[finished] > 0]
            job.move_pieces.append((aligned, moves[:written]))
            if query.prefixes:
                keys = job.results.prefix_marking[job.prefixes(finished)]
                reached = MarkingList(keys, out.marked, out.marked_at)
                reached = reached.take(np.unique(keys, return_index=True)[1])
                job.marking_pieces.append(reached._replace(marked=reached.marked | 1 << PLACE_BITS))
            # An event can add a note for each run, so half of the cells in use means a full table.
            if len(numbers) and 2 * runs.counts[USED] > len(runs.cells) - 8:
                runs = _new_runs(net, 4 * len(runs.cells))
            elif not done:
                room *= 4
        return job


def _new_runs(net: BlockArrays, cells: int) -> Runs:
    machines = len(net.machines)
    table = np.empty((machines + cells, SEEN + 1), np.int64)
    table[:machines] = 0
    table[:machines, [STEPS, LAST_STEP, NOTES, SEEN]] = NONE
    table[:machines, OF], table[:machines, TO_EXIT] = range(machines), net.machines[:, SHORTEST]
    return Runs(
        counts=np.zeros(3, np.int64),
        cells=table,
        queue=np.empty(len(table), np.int32),
        machines=np.zeros((machines, 3), np.int64),
        edges=np.empty((len(net.edges), 2), np.int64),
    )
