"""The alignment engine's Python side: threads and budgets around the blocks and the search."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from casecast.conformance.blocks.aligner import BlockAligner
from casecast.conformance.hard_cases import align_hard, first_budget
from casecast.conformance.heuristic import place_heuristics
from casecast.conformance.jobs import Job, MarkingList
from casecast.conformance.marking_equation import trimmed
from casecast.conformance.net_arrays import net_arrays
from casecast.conformance.search import OVER_BUDGET, Query
from casecast.conformance.workspace import Workspace
from casecast.models.petri import PetriNet
from casecast.support.arrays import Ints
from casecast.support.workers import Workers

_KEPT_CAPACITY = 1 << 18  # a larger workspace is freed after use
_WORK_PER_PART = 600_000  # events times the net's nodes; less is not worth a thread
_PARTS_PER_WORKER = 4
_Task = Callable[["Engine", Job, Query], Job]


class Engine:
    """Aligns traces with one net. Several threads may use it at once."""

    def __init__(self, net: PetriNet, *, ignore_final: bool = False, blocks: bool = True) -> None:
        self.net, self._ignore_final = net, ignore_final
        self.blocks = BlockAligner.of(net) if blocks and not ignore_final else None
        self.arrays = net_arrays(net)
        self.code = {label: number for number, label in enumerate(net.labels)}
        self._free: list[Workspace] = []

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_free": []}

    @cached_property
    def _heuristics(self) -> Ints:
        return place_heuristics(self.net, ignore_final=self._ignore_final)

    @cached_property
    def _trimmed(self) -> "Engine | None":
        net = self.net if self.blocks else trimmed(self.net, self.arrays)
        return None if net is self.net else Engine(net, blocks=False)

    @property
    def trimmed(self) -> "Engine":
        """A quicker engine for runs that must be able to finish."""
        return self._trimmed or self

    def run(self, labels: Ints, offsets: Ints, query: Query, workers: Workers) -> Job:
        """Align every trace. Its outcome depends neither on the workers nor on the other traces."""
        if self.blocks is None:
            return self._search(labels, offsets, query, workers)
        job = self._spread(Engine._by_blocks, Job.of(labels, offsets, query), query, workers)
        if len(left := np.flatnonzero(job.results.outcome == OVER_BUDGET)):
            part = job.part(left, query)
            job.absorb(self._search(part.labels, part.offsets, query, workers), left)
        return job

    def _search(self, labels: Ints, offsets: Ints, query: Query, workers: Workers) -> Job:
        # Saved predictors must align prefixes as they always did, so others ask for `trimmed`.
        engine = self if query.prefixes else self.trimmed
        job, quick = Job.of(labels, offsets, query), query
        if not query.prefixes:
            quick = query._replace(max_states=first_budget(engine.arrays, query))
        engine._spread(Engine._fill, job, quick, workers)
        hard = np.flatnonzero(job.results.outcome == OVER_BUDGET)
        if len(hard):
            engine._divide(Engine._retry, job, query, hard, len(hard), workers)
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

    def _spread(self, task: _Task, job: Job, query: Query, workers: Workers) -> Job:
        nodes = len(self.net.places) + len(self.net.transitions)
        parts = len(job.labels) * nodes // _WORK_PER_PART
        if workers.count == 1 or parts <= 1:
            return task(self, job, query)
        self._divide(task, job, query, np.arange(len(job.offsets) - 1), parts, workers)
        return job

    def _divide(
        self, task: _Task, job: Job, query: Query, numbers: Ints, parts: int, workers: Workers
    ) -> None:
        parts = min(parts, len(numbers), _PARTS_PER_WORKER * workers.count)
        pieces, engine = np.array_split(numbers, parts), workers.broadcast(self)
        tasks = [(engine, job.part(piece, query), query) for piece in pieces]
        for index, part in workers.run(task, tasks):
            job.absorb(part, pieces[index])

    def _by_blocks(self, job: Job, query: Query) -> Job:
        assert self.blocks is not None
        return self.blocks.fill(job, query)

    def _fill(self, job: Job, query: Query) -> Job:
        with self._workspace() as workspace:
            workspace.run(job, query)
        return job

    def _retry(self, job: Job, query: Query) -> Job:
        with self._workspace() as workspace:
            for number, trace in enumerate(np.split(job.labels, job.offsets[1:-1])):
                job.absorb(align_hard(workspace, trace, query), np.array([number]))
        return job

    @contextmanager
    def _workspace(self) -> Iterator[Workspace]:
        try:
            workspace = self._free.pop()
        except IndexError:
            workspace = Workspace(self.arrays, self._heuristics)
        yield workspace
        if len(workspace.automaton.expansions) + len(workspace.search.states) <= _KEPT_CAPACITY:
            self._free.append(workspace)
