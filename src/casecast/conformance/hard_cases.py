"""Aligning a trace that a first search could not, or else bounding its cost from both sides."""

import numpy as np

from casecast.conformance.batch import NO_BOUND
from casecast.conformance.jobs import Job
from casecast.conformance.marking_equation import LowerBounds
from casecast.conformance.net_arrays import NetArrays
from casecast.conformance.search import FOUND, NO_POTENTIALS, OVER_BUDGET, Potentials, Query
from casecast.conformance.workspace import Workspace
from casecast.support.arrays import Ints

_LEAST_STATES, _STATES_PER_NODE, _LEAST_EVENTS = 20_000, 10, 20
_GROWTH = 4  # of the budget, from round to round
_SAMPLED_STATES = 8
_GREED = 2, 1, 0.5, 0.25  # log moves that each event ahead is expected to cost
_SLACK = 2  # moves by which a greedy alignment may be too dear, when hope is judged


def first_budget(net: NetArrays, query: Query, events: int = 0) -> int:
    """States that do for most traces of this length, and take as long as a linear program."""
    states = _STATES_PER_NODE * (len(net.label) + len(net.place_key)) * max(events, _LEAST_EVENTS)
    return min(query.max_states, max(_LEAST_STATES, states))


class _HardCase:
    """One trace, and what its searches have proved so far."""

    def __init__(self, workspace: Workspace, trace: Ints, query: Query) -> None:
        self._workspace, self._trace, self._query = workspace, trace, query
        self.bounds = LowerBounds(workspace.net, trace, query)
        self.lower, self.upper = 0, NO_BOUND
        self.outcome = OVER_BUDGET
        self._best: Job | None = None

    def _search(self, states: int, potentials: Potentials, max_cost: int) -> Job:
        job, query = self._new_job(), self._query._replace(max_states=states, max_cost=max_cost)
        self._workspace.run(job, query, potentials)
        if job.results.outcome[0] == FOUND and job.results.cost[0] < self.upper:
            self._best, self.upper = job, int(job.results.cost[0])
        return job

    def _new_job(self) -> Job:
        return Job.of(self._trace, np.array([0, len(self._trace)]), self._query)

    def search_exactly(self, states: int, potentials: Potentials) -> None:
        """Look for an alignment that is cheaper than the best so far."""
        found = self._search(states, potentials, min(self._query.max_cost, self.upper - 1)).results
        self.lower, self.outcome = max(self.lower, int(found.lower[0])), int(found.outcome[0])
        if self.outcome != OVER_BUDGET and self.upper <= min(self._query.max_cost, NO_BOUND - 1):
            self.outcome = FOUND

    def search_greedily(self, states: int) -> None:
        """Lower the upper bound, with less and less greed for as long as that finds a run."""
        for greed in _GREED:
            job = self._search(states, self.bounds.greedy(greed), NO_BOUND)
            if job.results.outcome[0] != FOUND:
                break
        if self.lower >= self.upper:
            self.outcome = FOUND

    def is_hopeless(self, gained: int, more: float) -> bool:
        """Whether the bounds would stay apart even if the lower gained `more` times as much.

        Each further unit of cost mostly takes several times the states, so this is generous.
        """
        move = max(self._query.log_cost, self._query.model_cost)
        upper = min(self.upper, self.lower + move * len(self._trace), self._query.max_cost)
        return upper - self.lower > more * max(gained, move) + _SLACK * move

    def result(self) -> Job:
        job = self._best if self._best and self.outcome == FOUND else self._new_job()
        job.results.outcome[0] = self.outcome
        job.results.lower[0], job.results.upper[0] = self.lower, self.upper
        return job


def align_hard(workspace: Workspace, trace: Ints, query: Query) -> Job:
    """Search in rounds of growing budget, each with bounds learned from the round before."""
    case, first = _HardCase(workspace, trace, query), first_budget(workspace.net, query, len(trace))
    # A search that is known to fail is only repeated for some of its states.
    failed = first == first_budget(workspace.net, query) < query.max_states
    states = first // _GROWTH if failed else first
    case.search_exactly(states, NO_POTENTIALS)
    gained = 0  # by the lower bound in the last round
    while case.outcome == OVER_BUDGET and states < query.max_states:
        case.bounds.learn(*workspace.sample(_SAMPLED_STATES))
        if states > first:
            case.search_greedily(first)
            if case.outcome == FOUND or case.is_hopeless(gained, query.max_states / states):
                return case.result()
        states, before = min(_GROWTH * states, query.max_states), case.lower
        case.search_exactly(states, case.bounds.potentials)
        gained = case.lower - before
    if case.outcome == OVER_BUDGET:
        case.search_greedily(first)
    return case.result()
