"""The contexts of the Markov models: runs of recent activities, in a tree that grows backwards."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from casecast.eventlog.log import EventLog, Prefixes
from casecast.predictors.context_counts import POSITIVE, ContextCounts, count_outcomes, rank
from casecast.support.arrays import Ints
from casecast.support.state import State, saved_array

START = -1  # stands before a case's first event, as it does at the prefix tree's root


@dataclass(frozen=True, eq=False)
class ContextTree:
    """A context of order k is the last k symbols of START followed by a prefix.

    Contexts are numbered by order, and context 0 is the empty one.
    A context that only one distinct prefix and outcome has is not extended, since every longer
    one would repeat its counts.

    >>> log = EventLog.from_traces([["a", "b"], ["a", "b"], ["b", "a", "a"]])
    >>> tree = ContextTree.of(log, order=2)
    >>> tree.counts.dense(tree.match(log, Prefixes(np.array([0]), np.array([1]))), 3).tolist()
    [[0.0, 2.0, 0.0]]
    """

    activities: tuple[str, ...]
    links: Ints  # sorted; per context, shorter context * base + oldest symbol + 1; -1 at context 0
    counts: ContextCounts

    @classmethod
    def of(cls, log: EventLog, *, order: int) -> Self:
        """Count up to this order. Open cases teach their prefixes but no END."""
        tree, base = log.prefix_tree, _base(log.activities)
        cursor, outcome, weight = _distinct_steps(log)
        context = np.zeros(len(cursor), np.int64)  # numbered within the current order
        links, parts, first = [np.array([-1])], [], 0
        while True:
            size = len(links[-1])
            parts.append(count_outcomes(context, outcome, size, base, weight))
            grows = np.flatnonzero((cursor >= 0) & (np.bincount(context)[context] > 1))
            if len(links) > order or not len(grows):
                return cls(log.activities, np.concatenate(links), ContextCounts.of(parts))
            cursor, outcome, weight = cursor[grows], outcome[grows], weight[grows]
            keys, context = rank(context[grows] * base + tree.activity[cursor] + 1, size * base)
            links.append(keys + first * base)
            cursor = tree.parent[cursor]
            first += size

    @property
    def base(self) -> int:
        return _base(self.activities)

    @cached_property
    def order_offsets(self) -> Ints:
        """The contexts of order k are `range(order_offsets[k], order_offsets[k + 1])`."""
        bounds = [0, 1]
        while bounds[-1] < len(self.links):
            bounds.append(int(np.searchsorted(self.links, bounds[-1] * self.base)))
        return np.array(bounds)

    @property
    def highest_order(self) -> int:
        return len(self.order_offsets) - 2

    @cached_property
    def entries(self) -> Ints:
        """Per count, context * base + outcome, which is sorted."""
        firsts = np.arange(len(self.links)) * self.base
        return np.repeat(firsts, np.diff(self.counts.offsets)) + self.counts.outcomes

    def match(self, log: EventLog, rows: Prefixes) -> Ints:
        """Each row's longest context in the tree."""
        codes, unseen = log.recode(self.activities).codes, len(self.activities)
        matched = np.zeros(len(rows.case), np.int64)
        active = np.arange(len(matched))
        ends = log.offsets[rows.case] + rows.position
        for back in range(1, self.highest_order + 1):
            inside = rows.position[active] >= back
            symbol = np.full(len(active), START)
            symbol[inside] = np.minimum(codes[ends[active[inside]] - back], unseen)
            # No context goes on past START, so rows that have reached it find nothing more.
            keys = matched[active] * self.base + symbol + 1
            longer = self.links.searchsorted(keys, "right") - 1
            found = self.links[longer] == keys
            active = active[found]
            if not len(active):
                break
            matched[active] = longer[found]
        return matched

    def count(self, contexts: Ints, outcomes: Ints) -> Ints:
        """How often each outcome followed its context."""
        if not len(self.entries):
            return np.zeros(len(contexts), np.int64)
        keys = contexts * self.base + outcomes
        entry = self.entries.searchsorted(keys, "right") - 1
        return np.where(self.entries[entry] == keys, self.counts.counts[entry], 0)

    def to_state(self) -> State:
        counts = self.counts.counts.astype(np.int64)
        arrays = {"links": self.links, "entries": self.entries, "counts": counts}
        return {"activities": list(self.activities), **arrays}

    @classmethod
    def from_state(cls, state: State) -> Self:
        activities, links = tuple(state["activities"]), saved_array(state["links"], np.int64, None)
        size, base = len(links), _base(activities)
        entries = saved_array(state["entries"], np.int64, None, within=range(size * base))
        counts = saved_array(state["counts"], np.int64, len(entries), within=POSITIVE)
        contexts, outcomes = np.divmod(entries, base)
        sizes = np.bincount(contexts, minlength=size)
        ordered = links[0] == -1 and (links[1:] > links[:-1]).all() and (np.diff(entries) > 0).all()
        if not ordered or (links // base >= np.arange(size)).any():
            raise ValueError("the contexts are not a tree in order")
        if (outcomes > len(activities)).any() or (size > 1 and not sizes.all()):
            raise ValueError("the counts do not fit the contexts")
        return cls(activities, links, ContextCounts.of([(sizes, outcomes, counts)]))


def _distinct_steps(log: EventLog) -> tuple[Ints, Ints, Ints]:
    """Per distinct step of a log: its prefix's node, its outcome, and its number of cases."""
    tree = log.prefix_tree
    finished = np.flatnonzero(log.finished)
    ends = np.bincount(log.nodes(Prefixes(finished, log.lengths[finished])))
    last = np.flatnonzero(ends)
    return (
        np.concatenate((tree.parent[1:], last)),
        np.concatenate((tree.activity[1:], np.full(len(last), len(log.activities), np.int32))),
        np.concatenate((tree.counts[1:], ends[last])),
    )


def _base(activities: tuple[str, ...]) -> int:
    # Room for START, and for one symbol that stands for every unseen activity.
    return len(activities) + 2
