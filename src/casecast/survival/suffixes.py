"""What happened after each prefix of the training cases: activities and waits, nothing else."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from casecast.eventlog.censoring import ENDS, Steps, next_steps
from casecast.eventlog.durations import DAY, HOUR, SECOND
from casecast.eventlog.log import EventLog
from casecast.support.arrays import Bools, Floats, Ints, offsets_of
from casecast.support.state import State, saved_array

STALLS = -2  # like ENDS and CENSORED, a step that is no activity and the last of its case
FOREVER = np.iinfo(np.int64).max

_CACHED_STEPS = 8  # steps whose tables are kept
_UNITS = np.array([1, SECOND, 60 * SECOND, HOUR, DAY])


@dataclass(frozen=True, eq=False)
class Suffixes:
    """A row per prefix, case by case, so the rows from one to its case's end are its suffix.

    A case ends, stalls for good without finishing, or is censored: open, and idle for its wait.
    """

    steps: Ints  # what follows the prefix
    waits: Ints  # microseconds until then
    _until: dict[Steps, Floats] = field(default_factory=dict, repr=False)  # the latest answers

    @classmethod
    def of(cls, log: EventLog, as_of: int) -> Self:
        """Waits keep about three digits: enough to forecast, and harder to trace to a case."""
        steps, waits = next_steps(log, as_of)
        return cls(steps, rounded(waits))

    def __len__(self) -> int:
        return len(self.steps)

    @cached_property
    def last_row(self) -> Ints:
        """Per row, the last row of its case."""
        last = np.flatnonzero(self.steps < 0)
        return np.repeat(last, np.diff(last, prepend=-1))

    @cached_property
    def last_activity(self) -> Ints:
        """Per row, the prefix's last activity, or -1 if it is empty."""
        return np.maximum(np.roll(self.steps, 1), -1)

    @cached_property
    def idle(self) -> Ints:
        """Per row, how long it was seen to have no further event."""
        return np.where((self.steps == ENDS) | (self.steps == STALLS), FOREVER, self.waits)

    @cached_property
    def text(self) -> str:
        """The steps with a character per activity, which RapidFuzz compares fastest."""
        return "".join(map(chr, np.maximum(self.steps, 0).tolist()))

    def next_row(self, step: Steps) -> tuple[Ints, Bools]:
        """Per row, where the step next occurs, and whether that is in the same case."""
        at = np.where(np.isin(self.steps, step), np.arange(len(self)), len(self))
        following = np.minimum.accumulate(at[::-1])[::-1]
        return np.minimum(following, self.last_row), following <= self.last_row

    def until(self, step: Steps) -> Floats:
        """Per row, the microseconds until an activity or ENDS; infinite if that never comes."""
        if (times := self._until.get(step)) is None:
            following, comes = self.next_row(step)
            clock = offsets_of(self.waits)  # it may overflow, which leaves differences right
            times = np.where(comes, clock[following + 1] - clock[:-1], np.inf)
            if len(self._until) >= _CACHED_STEPS:
                self._until.clear()
            self._until[step] = times
        return times

    def to_state(self) -> State:
        return {"steps": self.steps.astype(np.int16), "waits": self.waits}

    @classmethod
    def from_state(cls, state: State) -> Self:
        steps = saved_array(state["steps"], np.int16, None, within=range(STALLS, 2**15))
        waits = saved_array(state["waits"], np.int64, len(steps), within=range(FOREVER))
        if steps[-1] >= 0:
            raise ValueError("the suffixes are cut short")
        return cls(steps.astype(np.int32), waits)


def rounded(waits: Ints) -> Ints:
    """To whole seconds, minutes, hours or days, where that changes them by at most 0.5%."""
    unit = _UNITS[np.maximum(np.searchsorted(_UNITS, waits // 100, "right") - 1, 0)]
    return (waits + unit // 2) // unit * unit
