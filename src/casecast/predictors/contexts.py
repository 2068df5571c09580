"""What followed each run of recent activities in a log: the table behind every Markov model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from casecast.eventlog.log import EventLog, Prefixes
from casecast.support.arrays import Floats, Ints, offsets_of, ranges
from casecast.support.state import State

START = -1  # stands before a case's first event, as it does at the prefix tree's root


@dataclass(frozen=True, eq=False)
class ContextTable:
    """Contexts and the counts of their outcomes, both sparse.

    A context of order k is the last k symbols of START followed by a prefix. Contexts are
    numbered by order, and context 0 is the empty one. Outcomes are activity codes, then END.
    A context that only one distinct prefix and outcome has is not extended, since every longer
    one would repeat its counts.

    >>> log = EventLog.from_traces([["a", "b"], ["a", "b"], ["b", "a", "a"]])
    >>> table = ContextTable.of(log, order=2)
    >>> after_a = table.match(log, Prefixes(np.array([0]), np.array([1])))
    >>> table.history(after_a[0]) == [START, 0], table.dense_counts(after_a).tolist()
    (True, [[0.0, 2.0, 0.0]])
    """

    activities: tuple[str, ...]
    links: Ints  # sorted; per context, shorter context * base + oldest symbol + 1; -1 at context 0
    entries: Ints  # sorted; context * base + outcome
    counts: Ints  # per entry

    @classmethod
    def of(cls, log: EventLog, *, order: int) -> Self:
        """Count up to this order. Open cases teach their prefixes but no END."""
        tree, base = log.prefix_tree, _base(log.activities)
        cursor, outcome, weight = observations(log)
        context = np.zeros(len(cursor), np.int64)  # numbered within the current order
        links, entries, counts = [np.array([-1])], [], []
        first = 0
        while True:
            size = len(links[-1])
            keys, entry = _rank(context * base + outcome, size * base)
            entries.append(keys + first * base)
            counts.append(np.bincount(entry, weight).astype(np.int64))
            grows = np.flatnonzero((cursor >= 0) & (np.bincount(context)[context] > 1))
            if len(links) > order or not len(grows):
                return cls(log.activities, *map(np.concatenate, (links, entries, counts)))
            cursor, outcome, weight = cursor[grows], outcome[grows], weight[grows]
            keys, context = _rank(context[grows] * base + tree.activity[cursor] + 1, size * base)
            links.append(keys + first * base)
            cursor = tree.parent[cursor]
            first += size

    def __len__(self) -> int:
        return len(self.links)

    @property
    def base(self) -> int:
        return _base(self.activities)

    @cached_property
    def shorter(self) -> Ints:
        """Per context, the one without its oldest symbol; -1 at the empty context."""
        return self.links // self.base

    @cached_property
    def order_offsets(self) -> Ints:
        """The contexts of order k are `range(order_offsets[k], order_offsets[k + 1])`."""
        bounds = [0, 1]
        while bounds[-1] < len(self):
            bounds.append(int(np.searchsorted(self.links, bounds[-1] * self.base)))
        return np.array(bounds)

    @property
    def highest_order(self) -> int:
        return len(self.order_offsets) - 2

    @cached_property
    def offsets(self) -> Ints:
        """Context c owns `entries[offsets[c]:offsets[c + 1]]`."""
        return offsets_of(np.bincount(self.entries // self.base, minlength=len(self)))

    @cached_property
    def totals(self) -> Floats:
        """How often each context had any outcome."""
        return self.sum_per_context(self.counts)

    def sum_per_context(self, values: Ints | Floats) -> Floats:
        """Add up a value per entry."""
        return np.bincount(self.entries // self.base, values, len(self)).astype(np.float64)

    def history(self, context: int) -> list[int]:
        """A context's activity codes, oldest first; the first may be START."""
        symbols = []
        while context > 0:
            context, symbol = divmod(int(self.links[context]), self.base)
            symbols.append(symbol - 1)
        return symbols

    def match(self, log: EventLog, rows: Prefixes) -> Ints:
        """Each row's longest context in the table; `shorter` leads to all its others."""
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
        return np.where(self.entries[entry] == keys, self.counts[entry], 0)

    def dense_counts(self, contexts: Ints) -> Floats:
        """A row of counts per context, over the activities and then END."""
        starts = self.offsets[contexts]
        sizes = self.offsets[contexts + 1] - starts
        entry = ranges(starts, sizes)
        dense = np.zeros((len(contexts), len(self.activities) + 1))
        row = np.repeat(np.arange(len(contexts)), sizes)
        dense[row, self.entries[entry] % self.base] = self.counts[entry]
        return dense

    def to_state(self) -> State:
        arrays = {"links": self.links, "entries": self.entries, "counts": self.counts}
        return {"activities": list(self.activities), **arrays}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(tuple(state["activities"]), state["links"], state["entries"], state["counts"])


def observations(log: EventLog) -> tuple[Ints, Ints, Ints]:
    """Every distinct step of a log: its prefix's node, its outcome, and its number of cases."""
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


def _rank(keys: Ints, bound: int) -> tuple[Ints, Ints]:
    """The sorted distinct keys and each key's index among them; keys are below `bound`."""
    if bound > 4 * len(keys):
        return np.unique(keys, return_inverse=True)
    # Several times quicker than sorting.
    occurs = np.zeros(bound, np.bool_)
    occurs[keys] = True
    return np.flatnonzero(occurs), (np.cumsum(occurs) - 1)[keys]
