"""The order of events: case by case, then by instant, then as in the file."""

import numpy as np
import polars as pl

from casecast.eventlog.durations import HOUR
from casecast.eventlog.events import NO_TIME
from casecast.eventlog.steps import never_earlier
from casecast.support.arrays import Bools, Ints
from casecast.support.wording import counted


def order_events(
    cases: Ints, instants: Ints | None, notes: list[str], *, zoned: bool
) -> tuple[Ints, Ints | None]:
    """The events' indices in order, and their instants, which never decrease within a case."""
    order = np.arange(len(cases))
    if (cases[1:] < cases[:-1]).any():
        # Sorting plain integers is several times quicker than sorting indices by them.
        order |= cases.astype(np.int64) << 32
        order.sort()
        order &= 2**32 - 1
    if instants is None:
        return order, None
    cases, instants = cases[order], instants[order]
    same_case, keys = cases[1:] == cases[:-1], instants
    if (untimed := instants == NO_TIME).any():
        count = counted(untimed.sum(), "event")
        notes.append(f"Kept {count} without a time, each after the event before it in the file.")
        anchors = ~untimed | np.append(True, ~same_case)
        keys = instants[np.maximum.accumulate(np.where(anchors, np.arange(len(cases)), 0))]
    steps_back = np.flatnonzero(same_case & (keys[1:] < keys[:-1]))
    if not len(steps_back):
        return order, instants

    def cases_with(steps: Ints) -> Bools:
        return np.bincount(cases[steps], minlength=cases[-1] + 1) > 0

    unsorted = cases_with(steps_back)
    if not zoned and (twice := _clocks_went_back(keys[steps_back], keys[steps_back + 1])).any():
        # Without a step forward, the case may as well be written newest first.
        forward = cases_with(np.flatnonzero(same_case & (keys[1:] > keys[:-1])))
        in_order = unsorted & forward & ~cases_with(steps_back[~twice])
        unsorted &= ~in_order
        if len(rows := np.flatnonzero(in_order[cases])):
            notes.append(
                f"Kept the file's order in {counted(in_order.sum(), 'case')} where time runs back "
                "only as summer time ends; those events take the time of the event before."
            )
            instants[rows] = never_earlier(instants[rows], cases[rows])
    if len(rows := np.flatnonzero(unsorted[cases])):
        notes.append(f"Sorted the events of {counted(unsorted.sum(), 'case')} by time.")
        frame = pl.DataFrame({"case": cases[rows], "instant": keys[rows]})
        by_time = frame.select(pl.arg_sort_by("case", "instant", maintain_order=True))
        moved = rows[by_time.to_series().to_numpy()]
        order[rows], instants[rows] = order[moved], instants[moved]
    return order, instants


def _clocks_went_back(before: Ints, after: Ints) -> Bools:
    """Whether two wall-clock times lie in an hour that comes twice in Europe or North America."""
    time = pl.first().cast(pl.Datetime("us")).dt
    european = (time.month() == 10) & (time.day() >= 25) & time.hour().is_between(1, 3)
    american = (time.month() == 11) & (time.day() <= 7) & (time.hour() == 1)
    twice = pl.Series(before).to_frame().select((time.weekday() == 7) & (european | american))
    return twice.to_series().to_numpy() & (before // HOUR == after // HOUR)
