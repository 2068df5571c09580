"""Censoring imputation: open training cases get a suffix, so that slow cases count in full.

This is the Kaplan-Meier estimate in Efron's form, "redistribute to the right": an open case goes
on like a similar one that was idle for longer. If that one is open too, or is left open later,
the step is repeated, so suffixes can be longer than any that the log holds.
"""

import numpy as np

from casecast.eventlog.censoring import CENSORED, ENDS
from casecast.support.arrays import Ints, ranges
from casecast.survival.neighbours import Neighbours
from casecast.survival.suffixes import STALLS, Suffixes, rounded

_DONORS = 64
_MAX_BORROWINGS = 200


def impute(
    suffixes: Suffixes, neighbours: Neighbours, leaves: Ints | None, rng: np.random.Generator
) -> tuple[Suffixes, Ints]:
    """Suffixes without censoring, and where each row is in them.

    `leaves` are those of the censored rows, in their order.
    """
    censored = np.flatnonzero(suffixes.steps == CENSORED)
    donors = _Donors(suffixes, neighbours, censored, leaves, rng)
    known = np.flatnonzero(suffixes.steps != CENSORED)
    places, steps, waits = [known], [suffixes.steps[known]], [suffixes.waits[known]]
    owner = stuck = censored
    for _ in range(_MAX_BORROWINGS):
        if not len(owner):
            break
        donor, wait = donors.choose(stuck)
        goes_on = donor >= 0
        places.append(owner)
        steps.append(np.where(goes_on, suffixes.steps[np.maximum(donor, 0)], donor))
        waits.append(wait * goes_on)
        goes_on &= steps[-1] >= 0
        owner, donor = owner[goes_on], donor[goes_on]
        stuck = suffixes.last_row[donor]
        left_open = suffixes.steps[stuck] == CENSORED
        lengths = stuck - donor - left_open
        borrowed = ranges(donor + 1, lengths)
        places.append(np.repeat(owner, lengths))
        steps.append(suffixes.steps[borrowed])
        waits.append(suffixes.waits[borrowed])
        owner, stuck = owner[left_open], stuck[left_open]
    place = np.concatenate((*places, owner))
    order = np.argsort(place, kind="stable")
    completed = Suffixes(
        np.concatenate((*steps, np.full(len(owner), STALLS)))[order].astype(np.int32),
        np.concatenate((*waits, np.zeros(len(owner), np.int64)))[order],
    )
    return completed, place[order].searchsorted(np.arange(len(suffixes)))


class _Donors:
    def __init__(
        self,
        suffixes: Suffixes,
        neighbours: Neighbours,
        censored: Ints,
        leaves: Ints | None,
        rng: np.random.Generator,
    ) -> None:
        self.suffixes, self.neighbours = suffixes, neighbours
        self.censored, self.rng = censored, rng
        last, idle = suffixes.last_activity[censored], suffixes.waits[censored]
        starts, stops = neighbours.at_risk(last, idle, running=True)
        self.longest = starts == stops
        running = np.ones(len(censored), np.bool_)
        self.candidates = neighbours.draw(leaves, last, idle, running, _DONORS)

    def choose(self, rows: Ints) -> tuple[Ints, Ints]:
        """Per censored row, the row whose step it takes (or ENDS or STALLS), and the whole wait."""
        rows = rows.copy()
        pending = np.arange(len(rows))
        while len(pending):  # each donor was idle for longer than the one before
            number = self.censored.searchsorted(rows[pending])
            pending, number = pending[~self.longest[number]], number[~self.longest[number]]
            rows[pending] = self.candidates[number, self.rng.integers(_DONORS, size=len(number))]
            pending = pending[self.suffixes.steps[rows[pending]] == CENSORED]
        waits = self.suffixes.waits[rows]
        beyond = np.flatnonzero(self.suffixes.steps[rows] == CENSORED)
        lasts = self.suffixes.last_activity[rows[beyond]]
        for last in np.unique(lasts):
            part = beyond[lasts == last]
            rows[part], waits[part] = self._extrapolate(last, int(waits[part[0]]), len(part))
        return rows, waits

    def _extrapolate(self, last: int, idle: int, count: int) -> tuple[Ints | int, Ints | int]:
        """Past the longest idle time after an activity, events come as often as in its second half.

        If they had all but stopped coming, the case stalls.
        """
        suffixes, half = self.suffixes, idle // 2
        rows = self._at_risk(last, half, running=True)
        events = rows[suffixes.steps[rows] >= 0]
        exposure = float((suffixes.waits[rows] - half).sum(dtype=np.float64))
        if len(events) and exposure / len(events) <= 2 * idle:
            extra = self.rng.exponential(exposure / len(events), count).astype(np.int64)
            return self.rng.choice(events, count), rounded(idle + extra)
        seen = suffixes.steps[self._at_risk(last, -1, running=False)]
        return ENDS if seen.max() == ENDS else STALLS, 0

    def _at_risk(self, last: int, idle: int, running: bool) -> Ints:
        starts, stops = self.neighbours.at_risk(np.array([last]), np.array([idle]), running)
        return self.neighbours.rows_at(np.arange(starts[0], stops[0]))
