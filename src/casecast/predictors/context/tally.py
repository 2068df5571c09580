"""What followed each history in training, in a hash table with sparse counts."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from casecast.support.arrays import Ints, offsets_of
from casecast.support.jit import inlined, kernel
from casecast.support.state import State
from casecast.support.wording import counted

# A history that a single case had says little, and would put that case into a saved model.
MIN_CASES = 2


class ContextCounts(NamedTuple):
    """Per history: its key, its number of cases, and how often each outcome came next."""

    keys: Ints
    cases: Ints
    offsets: Ints  # history h owns outcomes[offsets[h]:offsets[h + 1]], and as many counts
    outcomes: Ints
    counts: Ints
    totals: Ints  # the sum of a history's counts
    squares: Ints  # and of their squares
    slots: Ints

    @classmethod
    def of(cls, keys: Ints, targets: Ints, case: Ints) -> tuple[Self, Ints]:
        """Count rows, given case by case with a key per view. Also gives `match(keys)`."""
        matches = np.empty(keys.shape, np.int32)
        by_target = np.argsort(targets.astype(np.int16), kind="stable")
        parts, size = [], 0
        for view, (own, matched) in enumerate(zip(keys, matches, strict=True)):
            least = MIN_CASES if view else 1
            parts.append(_count_view(own, targets, by_target, case, least, size, matched))
            size += len(parts[-1][0])
        names = ("keys", "cases", "sizes", "outcomes", "counts")
        columns = map(np.concatenate, zip(*parts, strict=True))
        return cls.from_state(dict(zip(names, columns, strict=True))), matches

    def match(self, keys: Ints) -> Ints:
        """Each key's history, or -1."""
        return _match(self.slots, self.keys, keys)

    def holding_out(self, matches: Ints, targets: Ints, case: Ints, fold: Ints) -> Iterator[Ints]:
        """Each fold's rows, while the counts are as if its cases had not been there."""
        for number in np.unique(fold):
            rows = np.flatnonzero(fold == number)
            _recount(self, matches, targets, case, rows, -1)
            yield rows
            _recount(self, matches, targets, case, rows, 1)

    def describe(self, history: int, activities: tuple[str, ...]) -> str:
        """How many cases had a history, and what most often came next."""
        if history < 0:
            return "no cases"
        low, high = self.offsets[history : history + 2]
        entry = low + self.counts[low:high].argmax()
        outcome = (*activities, "the end")[self.outcomes[entry]]
        share = self.counts[entry] / self.totals[history]
        return f"{counted(self.cases[history], 'case')}, then {outcome} {share:.0%} of the time"

    def to_state(self) -> State:
        sizes = np.diff(self.offsets).astype(np.int32)
        names = ("keys", "cases", "outcomes", "counts")
        return {"sizes": sizes, **{name: getattr(self, name) for name in names}}

    @classmethod
    def from_state(cls, state: State) -> Self:
        keys, counts, offsets = state["keys"], state["counts"], offsets_of(state["sizes"])
        totals = np.diff(offsets_of(counts)[offsets])
        squares = np.diff(offsets_of(counts.astype(np.int64) ** 2)[offsets])
        arrays = state["cases"], offsets, state["outcomes"], counts, totals, squares
        return cls(keys, *arrays, _slots_of(keys))


@inlined
def entry_of(tally: ContextCounts, history: int, outcome: int) -> int:
    """Where the count of this outcome is, or -1."""
    low, high = tally.offsets[history], tally.offsets[history + 1]
    while high - low > 1:
        middle = (low + high) // 2
        if tally.outcomes[middle] <= outcome:
            low = middle
        else:
            high = middle
    return low if tally.outcomes[low] == outcome else -1


@inlined
def _slot(slots: Ints, keys: Ints, key: int) -> int:
    """The slot that holds a key, or else the free one where it belongs."""
    mask = len(slots) - 1
    slot = key & mask
    while slots[slot] >= 0 and keys[slots[slot]] != key:
        slot = (slot + 1) & mask
    return slot


@kernel
def _free_slots(keys: int) -> Ints:
    size = 2
    while size < 2 * keys:
        size *= 2
    return np.full(size, -1, np.int32)


@kernel
def _slots_of(keys: Ints) -> Ints:
    slots = _free_slots(len(keys))
    for number in range(len(keys)):
        slots[_slot(slots, keys, keys[number])] = number
    return slots


@kernel
def _match(slots: Ints, known: Ints, keys: Ints) -> Ints:
    matches = np.empty(keys.shape, np.int32)
    for view in range(keys.shape[0]):
        for row in range(keys.shape[1]):
            matches[view, row] = slots[_slot(slots, known, keys[view, row])]
    return matches


@kernel
def _count_view(
    keys: Ints, targets: Ints, by_target: Ints, case: Ints, least: int, first: int, matches: Ints
) -> tuple[Ints, Ints, Ints, Ints, Ints]:
    """One view's part of a tally's state. Fills `matches`, numbering histories from `first`."""
    slots, distinct = _free_slots(len(keys)), np.empty(len(keys), np.int64)
    cases, latest = np.zeros(len(keys), np.int32), np.full(len(keys), -1, np.int32)
    found = 0
    for row in range(len(keys)):
        slot = _slot(slots, distinct, keys[row])
        if slots[slot] < 0:
            slots[slot], distinct[found] = found, keys[row]
            found += 1
        history = matches[row] = slots[slot]
        cases[history] += latest[history] != case[row]
        latest[history] = case[row]

    number, kept = np.full(found, -1, np.int32), 0
    for history in range(found):
        if cases[history] >= least:
            number[history], distinct[kept], cases[kept] = kept, distinct[history], cases[history]
            kept += 1

    # Visiting rows by target lists each history's outcomes in order, without sorting.
    sizes, latest = np.zeros(kept, np.int32), np.full(kept, -1, np.int32)
    for row in by_target:
        history = matches[row] = number[matches[row]]
        if history >= 0:
            sizes[history] += latest[history] != targets[row]
            latest[history] = targets[row]
    entry, entries = np.empty(kept, np.int64), 0
    for history in range(kept):
        entry[history], latest[history] = entries - 1, -1
        entries += sizes[history]
    outcomes, counts = np.empty(entries, np.int32), np.zeros(entries, np.int32)
    for row in by_target:
        history = matches[row]
        if history >= 0:
            entry[history] += latest[history] != targets[row]
            latest[history] = outcomes[entry[history]] = targets[row]
            counts[entry[history]] += 1
            matches[row] += first
    return distinct[:kept].copy(), cases[:kept].copy(), sizes, outcomes, counts


@kernel
def _recount(
    tally: ContextCounts, matches: Ints, targets: Ints, case: Ints, rows: Ints, sign: int
) -> None:
    latest = np.full(len(tally.keys), -1, np.int32)
    for view in range(len(matches)):
        for row in rows:
            history = matches[view, row]
            if history >= 0:
                entry = entry_of(tally, history, targets[row])
                tally.squares[history] += 2 * sign * tally.counts[entry] + 1
                tally.counts[entry] += sign
                tally.totals[history] += sign
                tally.cases[history] += sign * (latest[history] != case[row])
                latest[history] = case[row]
