"""Base cases, then cuts, then fall-throughs, with a stack in place of recursion."""

from dataclasses import dataclass, replace

import numpy as np

from casecast.discovery.cases import finished_cases
from casecast.discovery.graphs import neighbours
from casecast.discovery.inductive.concurrent_activity import removals
from casecast.discovery.inductive.cuts import Cut, Graph, find_cut
from casecast.discovery.inductive.sublog import Follows, Sublog
from casecast.discovery.parameters import ROUNDING, check_fractions
from casecast.eventlog.dfg import check_activities
from casecast.formats.logs import LogLike
from casecast.models.tree import TAU, Operator, ProcessTree, leaf, node
from casecast.support.arrays import Bools

# Each search for a cut costs the activities in its graph. A log of many rare activities sheds one
# activity per level of the tree, so the cost would grow with their square.
BUDGET = 500_000
BUDGET_PER_EVENT = 20  # of the distinct variants
_ALWAYS_MINED = 50  # activities in a part of the log

# An operator, and what remains to be mined for each child.
_Step = tuple[Operator, list[Sublog | ProcessTree]]


def discover_inductive(
    log: LogLike, *, noise: float = 0.0, concurrent_activity: bool = True
) -> ProcessTree:
    """Mine a process tree. Its net is sound, and without `noise` it replays every case.

    A log of many hundreds of rare activities can use up the search budget. A large part that has
    no cut then allows its activities in any order, and the tree's `notes` say so.

    Args:
        noise: Where the log shows no cut, ignore edges rarer than this fraction of their
            source's strongest. Above 0 this is IMf.
        concurrent_activity: Where no cut is found, set an activity in parallel with the rest if
            removing it exposes one.

    >>> from casecast import EventLog
    >>> discover_inductive(EventLog.from_traces(["abcd", "acbd", "aed"]))
    →('a', ×(∧('b', 'c'), 'e'), 'd')
    """
    check_fractions(noise=noise)
    log = finished_cases(log)
    check_activities(log)
    budget = BUDGET + BUDGET_PER_EVENT * len(log.variants.codes)
    miner = _Miner(log.activities, noise, concurrent_activity, budget)
    pending: list[Sublog | ProcessTree] = [Sublog.of(log)]
    preorder: list[ProcessTree | tuple[Operator, int]] = []
    while pending:
        task = pending.pop()
        step = task if isinstance(task, ProcessTree) else miner.step(task)
        if isinstance(step, ProcessTree):
            preorder.append(step)
        else:
            preorder.append((step[0], len(step[1])))
            pending += reversed(step[1])

    trees: list[ProcessTree] = []
    for item in reversed(preorder):
        if not isinstance(item, ProcessTree):
            item = _combine(item[0], [trees.pop() for _ in range(item[1])])
        trees.append(item)
    if not miner.given_up:
        return trees[0]
    note = (
        f"Inductive Miner used up its search budget, so the model allows {miner.given_up:,} of the"
        f" {len(log.activities):,} activities in any order. Check that `activity` names a column of"
        " activities, not of ids or free text."
    )
    return replace(trees[0], notes=(note,))


@dataclass
class _Miner:
    names: tuple[str, ...]
    noise: float
    concurrent_activity: bool
    budget: int  # what is left of it
    given_up: int = 0  # activities in flowers for lack of budget

    def step(self, log: Sublog) -> ProcessTree | _Step:
        if not log.traces:
            return TAU
        if log.empty and log.empty / (log.traces + log.empty) >= self.noise:
            return Operator.CHOICE, [TAU, log._replace(empty=0)]
        if len(log.activities) == 1:
            only = leaf(self.names[log.activities[0]])
            once = (log.events - log.traces) / (log.events + log.traces) <= 2 * self.noise
            return only if once else node(Operator.LOOP, only, TAU)

        follows, size = log.follows(), len(log.activities)
        graph = Graph.of(size, follows.pairs())
        self.budget -= size
        cut = find_cut(graph, log.repetitions)
        if not cut and self.noise and not (keep := _frequent(follows, self.noise - ROUNDING)).all():
            cut = find_cut(Graph.of(size, follows.pairs(keep)), log.repetitions)
        if not cut and (lone := self._lone_activity(log, graph)) is not None:
            cut = Cut(Operator.PARALLEL, [1 << lone, graph.activities ^ 1 << lone])
        if cut:
            # The filter can leave a choice or a redo that no trace takes.
            return cut.operator, [part for part in log.split(cut) if part.traces or part.empty]
        if self._is_exhausted(log):
            self.given_up += size
            return self._flower(log)
        return self._loop(log, graph)

    def _is_exhausted(self, log: Sublog) -> bool:
        return self.budget < 0 and len(log.activities) > _ALWAYS_MINED

    def _lone_activity(self, log: Sublog, graph: Graph) -> int | None:
        """The fall-throughs that set one activity in parallel with the rest."""
        if self._is_exhausted(log):
            return None
        lone = log.once_per_trace()
        if lone is None and self.concurrent_activity and len(log.activities) > 2:
            for activity, rest in removals(graph, log.without_repeats()):
                self.budget -= len(log.activities)
                if find_cut(rest):
                    return activity
                if self._is_exhausted(log):
                    break
        return lone

    def _loop(self, log: Sublog, graph: Graph) -> ProcessTree | _Step:
        """The fall-throughs that repeat part of the log silently."""
        restarts = neighbours(graph.predecessors, graph.starts) & graph.activities
        if before := restarts & graph.ends or restarts:
            return Operator.LOOP, [log.split_between(before, graph.starts), TAU]
        return self._flower(log)

    def _flower(self, log: Sublog) -> ProcessTree:
        petals = (leaf(self.names[code]) for code in log.activities)
        return node(Operator.LOOP, node(Operator.CHOICE, *petals), TAU)


def _frequent(follows: Follows, noise: float) -> Bools:
    """IMf's filter. A start is measured against the other starts, and an end against ends."""
    end = follows.target.max()
    strongest = np.zeros(end + 1)
    np.maximum.at(strongest, follows.source, follows.counts)
    strongest[end] = follows.counts[follows.target == end].max()
    return follows.counts >= noise * strongest[np.where(follows.target == end, end, follows.source)]


def _combine(operator: Operator, children: list[ProcessTree]) -> ProcessTree:
    """The operator over its children, without nesting or silent steps that change nothing."""
    if operator is Operator.LOOP:
        return ProcessTree(operator, tuple(children))
    parts = [
        part
        for child in children
        for part in (child.children if child.operator is operator else (child,))
    ]
    flat = [part for part in parts if part is not TAU]
    if not flat or (len(flat) < len(parts) and operator is Operator.CHOICE):
        flat.insert(0, TAU)
    return flat[0] if len(flat) == 1 else ProcessTree(operator, tuple(flat))
