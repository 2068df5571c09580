"""The histories of the context model, found by their keys in a hash table."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from casecast.predictors.context_counts import POSITIVE, ContextCounts, count_outcomes
from casecast.support.arrays import Ints
from casecast.support.jit import inlined, kernel
from casecast.support.state import State, saved_array
from casecast.support.wording import counted, percent

# A history that a single case had says little, and would put that case into a saved model.
MIN_CASES = 2


class HistoryTable(NamedTuple):
    """Per history: its key, its number of cases, and how often each outcome came next."""

    keys: Ints
    cases: Ints
    followed: ContextCounts
    slots: Ints  # at least half are free, so every search ends

    @classmethod
    def of(cls, keys: Ints, targets: Ints, case: Ints, width: int) -> tuple[Self, Ints]:
        """Count rows, given case by case with a key per view. Also gives `match(keys)`."""
        matches = np.empty(keys.shape, np.int32)
        histories, parts, first = [], [], 0
        for view, matched in enumerate(matches):
            histories.append(_number(keys[view], case, MIN_CASES if view else 1, first, matched))
            size, kept = len(histories[-1][0]), matched >= 0
            parts.append(count_outcomes(matched[kept] - first, targets[kept], size, width))
            first += size
        known, cases = map(np.concatenate, zip(*histories, strict=True))
        return cls(known, cases, ContextCounts.of(parts), _slots_of(known)), matches

    def match(self, keys: Ints) -> Ints:
        """Each key's history, or -1."""
        _match(self.slots, self.keys, keys, matches := np.empty(keys.shape, np.int32))
        return matches

    def holding_out(self, matches: Ints, targets: Ints, case: Ints, fold: Ints) -> Iterator[Ints]:
        """Each fold's rows, while the counts are as if its cases had not been there."""
        changed = self.cases, self.followed.counts, self.followed.totals, self.followed.squares
        whole = [each.copy() for each in changed]
        for number in np.flatnonzero(np.bincount(fold)):
            rows = np.flatnonzero(fold == number)
            latest = np.full(len(self.keys), -1, np.int32)
            _uncount(self, matches, (rows, targets[rows], case[rows]), latest)
            yield rows
            for each, counts in zip(changed, whole, strict=True):
                each[:] = counts

    def describe(self, history: int, activities: tuple[str, ...]) -> str:
        """How many cases had a history, and what most often came next."""
        if history < 0:
            return "no cases"
        counts = self.followed.dense(np.array([history]), len(activities) + 1)[0]
        outcome, rate = (*activities, "the end")[counts.argmax()], counts.max() / counts.sum()
        return f"{counted(self.cases[history], 'case')}, then {outcome} {percent(rate)} of the time"

    def to_state(self) -> State:
        offsets, outcomes, counts, *_ = self.followed
        entries = {"outcomes": outcomes, "counts": counts}
        sizes = np.diff(offsets).astype(np.int32)
        return {"keys": self.keys, "cases": self.cases, "sizes": sizes, **entries}

    @classmethod
    def from_state(cls, state: State, width: int) -> Self:
        keys = saved_array(state["keys"], np.int64, None)
        cases = saved_array(state["cases"], np.int32, len(keys), within=POSITIVE)
        sizes = saved_array(state["sizes"], np.int32, len(keys), within=POSITIVE)
        outcomes = saved_array(state["outcomes"], np.int32, sizes.sum(), within=range(width))
        counts = saved_array(state["counts"], np.int32, len(outcomes), within=POSITIVE)
        slots = _slots_of(keys)
        if np.count_nonzero(slots >= 0) < len(keys):
            raise ValueError("two histories have one key")
        return cls(keys, cases, ContextCounts.of([(sizes, outcomes, counts)]), slots)


@inlined
def is_known(table: HistoryTable, view: int, history: int) -> bool:
    """Whether a match has enough cases, which it may lack while a fold is held out."""
    return history >= 0 and table.cases[history] >= (MIN_CASES if view else 1)


@inlined
def count_of(followed: ContextCounts, history: int, outcome: int) -> int:
    entry = _entry(followed, history, outcome)
    return followed.counts[entry] if followed.outcomes[entry] == outcome else 0


@inlined
def _entry(followed: ContextCounts, history: int, outcome: int) -> int:
    """Where the count of this outcome is, if the history has one."""
    low, high = followed.offsets[history], followed.offsets[history + 1]
    while high - low > 1:
        middle = (low + high) // 2
        if followed.outcomes[middle] <= outcome:
            low = middle
        else:
            high = middle
    return low


@inlined
def _slot(slots: Ints, keys: Ints, key: int) -> int:
    """The slot that holds a key, or else the free one where it belongs."""
    mask = len(slots) - 1
    slot = key & mask
    while slots[slot] >= 0 and keys[slots[slot]] != key:
        slot = (slot + 1) & mask
    return slot


def _free_slots(keys: int) -> Ints:
    return np.full(2 << max(keys - 1, 0).bit_length(), -1, np.int32)


def _slots_of(keys: Ints) -> Ints:
    _insert(slots := _free_slots(len(keys)), keys)
    return slots


@kernel
def _insert(slots: Ints, keys: Ints) -> None:
    for number in range(len(keys)):
        slots[_slot(slots, keys, keys[number])] = number


@kernel
def _match(slots: Ints, known: Ints, keys: Ints, matches: Ints) -> None:
    for view in range(keys.shape[0]):
        for row in range(keys.shape[1]):
            matches[view, row] = slots[_slot(slots, known, keys[view, row])]


def _number(keys: Ints, case: Ints, min_cases: int, first: int, matches: Ints) -> tuple[Ints, Ints]:
    """The keys and cases of one view's histories. Fills `matches`, numbering them from `first`."""
    distinct, seen = np.empty(len(keys), np.int64), np.zeros((len(keys), 2), np.int32)
    cases = seen[: _count_cases(keys, case, _free_slots(len(keys)), distinct, seen, matches), 0]
    kept = cases >= min_cases
    np.where(kept, np.cumsum(kept) + (first - 1), -1).astype(np.int32).take(matches, out=matches)
    return distinct[: len(kept)][kept], cases[kept]


@kernel
def _count_cases(
    keys: Ints, case: Ints, slots: Ints, distinct: Ints, seen: Ints, matches: Ints
) -> int:
    """Number the distinct keys. Per key, `seen` gets its number of cases and its last case + 1."""
    found = 0
    for row in range(len(keys)):
        slot = _slot(slots, distinct, keys[row])
        if slots[slot] < 0:
            slots[slot], distinct[found] = found, keys[row]
            found += 1
        history = matches[row] = slots[slot]
        seen[history, 0] += seen[history, 1] != case[row] + 1
        seen[history, 1] = case[row] + 1
    return found


@kernel
def _uncount(
    table: HistoryTable, matches: Ints, held: tuple[Ints, Ints, Ints], latest: Ints
) -> None:
    """Take these rows out of the counts. `latest` has each history's last case taken out."""
    (rows, targets, case), followed = held, table.followed
    for view in range(len(matches)):
        for at in range(len(rows)):
            history = matches[view, rows[at]]
            if history >= 0:
                entry = _entry(followed, history, targets[at])
                followed.squares[history] -= 2 * followed.counts[entry] - 1
                followed.counts[entry] -= 1
                followed.totals[history] -= 1
                table.cases[history] -= latest[history] != case[at]
                latest[history] = case[at]
