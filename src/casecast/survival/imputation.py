"""Giving open training cases a future, so that slow cases count as much as quick ones.

This is the Kaplan-Meier estimate in Efron's form, "redistribute to the right": an open case goes
on like a similar one that was silent for longer. If that one is open too, or is left open later,
the step is repeated, so futures can be longer than any that the log holds.
"""

import numpy as np

from casecast.eventlog.censoring import CENSORED, ENDS
from casecast.support.arrays import Ints, ranges
from casecast.survival.neighbours import Neighbours
from casecast.survival.suffixes import STALLS, Suffixes, rounded

_DONORS = 64
_MAX_BORROWINGS = 200


def complete(
    futures: Suffixes, neighbours: Neighbours, leaves: Ints | None, rng: np.random.Generator
) -> tuple[Suffixes, Ints]:
    """Suffixes without censoring, and where each row is in them.

    `leaves` are those of the censored rows, in their order.
    """
    censored = np.flatnonzero(futures.steps == CENSORED)
    donors = _Donors(futures, neighbours, censored, leaves, rng)
    known = np.flatnonzero(futures.steps != CENSORED)
    places, steps, waits = [known], [futures.steps[known]], [futures.waits[known]]
    owner = stuck = censored
    for _ in range(_MAX_BORROWINGS):
        if not len(owner):
            break
        donor, wait = donors.choose(stuck)
        goes_on = donor >= 0
        places.append(owner)
        steps.append(np.where(goes_on, futures.steps[np.maximum(donor, 0)], donor))
        waits.append(wait * goes_on)
        goes_on &= steps[-1] >= 0
        owner, donor = owner[goes_on], donor[goes_on]
        stuck = futures.last_row[donor]
        left_open = futures.steps[stuck] == CENSORED
        lengths = stuck - donor - left_open
        borrowed = ranges(donor + 1, lengths)
        places.append(np.repeat(owner, lengths))
        steps.append(futures.steps[borrowed])
        waits.append(futures.waits[borrowed])
        owner, stuck = owner[left_open], stuck[left_open]
    place = np.concatenate((*places, owner))
    order = np.argsort(place, kind="stable")
    completed = Suffixes(
        np.concatenate((*steps, np.full(len(owner), STALLS)))[order].astype(np.int32),
        np.concatenate((*waits, np.zeros(len(owner), np.int64)))[order],
    )
    return completed, place[order].searchsorted(np.arange(len(futures)))


class _Donors:
    def __init__(
        self,
        futures: Suffixes,
        neighbours: Neighbours,
        censored: Ints,
        leaves: Ints | None,
        rng: np.random.Generator,
    ) -> None:
        self.futures, self.neighbours, self.censored, self.rng = futures, neighbours, censored, rng
        last, silence = futures.last_activity[censored], futures.waits[censored]
        starts, stops = neighbours.outlasting(last, silence, running=True)
        self.longest = starts == stops
        running = np.ones(len(censored), np.bool_)
        self.candidates = neighbours.draw(leaves, last, silence, running, _DONORS)

    def choose(self, rows: Ints) -> tuple[Ints, Ints]:
        """Per censored row, the row whose step it takes (or ENDS or STALLS), and the whole wait."""
        rows = rows.copy()
        pending = np.arange(len(rows))
        while len(pending):  # each donor was silent for longer than the one before
            number = self.censored.searchsorted(rows[pending])
            pending, number = pending[~self.longest[number]], number[~self.longest[number]]
            rows[pending] = self.candidates[number, self.rng.integers(_DONORS, size=len(number))]
            pending = pending[self.futures.steps[rows[pending]] == CENSORED]
        waits = self.futures.waits[rows]
        beyond = np.flatnonzero(self.futures.steps[rows] == CENSORED)
        lasts = self.futures.last_activity[rows[beyond]]
        for last in np.unique(lasts):
            part = beyond[lasts == last]
            rows[part], waits[part] = self._extrapolate(last, int(waits[part[0]]), len(part))
        return rows, waits

    def _extrapolate(self, last: int, silence: int, count: int) -> tuple[Ints | int, Ints | int]:
        """Past the longest silence after an activity, events come as often as in its second half.

        If they had all but stopped coming, the case stalls.
        """
        futures, half = self.futures, silence // 2
        rows = self._outlasting(last, half, running=True)
        events = rows[futures.steps[rows] >= 0]
        exposure = float((futures.waits[rows] - half).sum(dtype=np.float64))
        if len(events) and exposure / len(events) <= 2 * silence:
            extra = self.rng.exponential(exposure / len(events), count).astype(np.int64)
            return self.rng.choice(events, count), rounded(silence + extra)
        seen = futures.steps[self._outlasting(last, -1, running=False)]
        return ENDS if seen.max() == ENDS else STALLS, 0

    def _outlasting(self, last: int, silence: int, running: bool) -> Ints:
        starts, stops = self.neighbours.outlasting(np.array([last]), np.array([silence]), running)
        return self.neighbours.rows_at(np.arange(starts[0], stops[0]))
