"""Which prefixes are old enough to learn from, in a log with open cases.

Of the latest prefixes, only those with a quick next step have one yet. A model that knows the date
would take that for a trend. Leaving them out by their age alone favours no outcome.
"""

import numpy as np
import polars as pl

from casecast.eventlog.events import NO_TIME
from casecast.eventlog.log import EventLog, Prefixes

SETTLED = 0.95  # the share of an activity's waits that must have had time to end
REAL_CHANGE = 0.1  # in the shares of an activity's next steps, beyond noise


def settled_rows(log: EventLog) -> Prefixes:
    """`log.rows()` without the young ones. At least the older half after each activity stays."""
    rows = log.rows()
    if log.times is None or log.finished.all():
        return rows
    code, age, wait, young = map(pl.col, ("code", "age", "wait", "young"))
    middle = age.filter(wait.is_not_null()).quantile(0.5, "lower")
    enough = pl.min_horizontal(wait.filter(age >= middle).quantile(SETTLED), middle)
    # Where old events wait nearly as often, their age is not why the young ones do.
    pending = wait.is_null()
    matters = pending.filter(age < enough).mean() > 2 * pending.filter(age >= enough).mean()
    is_young = (age < enough) & matters
    events = _events(log).with_columns(young=is_young.over(code).fill_null(False))
    unsettled = events.select(young & ~code.is_in(_changed(events))).to_series().to_numpy()
    dropped = np.append(False, unsettled)[log.offsets[rows.case] + rows.position]
    kept = ~dropped | (rows.position == 0)
    return Prefixes(rows.case[kept], rows.position[kept])


def _events(log: EventLog) -> pl.DataFrame:
    """Each event's age, the wait after it and the next step; the last two are null if pending."""
    times = pl.Series(log.times).replace(NO_TIME, None)
    last = log.offsets[1:][log.lengths > 0] - 1
    ends = last[log.finished[log.lengths > 0]]
    waits, following = times.shift(-1) - times, pl.Series(log.codes).shift(-1)
    return pl.select(
        code=pl.Series(log.codes),
        age=pl.lit(times).max() - times,
        wait=waits.scatter(last, None).scatter(ends, 0),
        next=following.scatter(last, None).scatter(ends, len(log.activities)),
    )


def _changed(events: pl.DataFrame) -> list[int]:
    """The activities whose young events show a trend that is real, and so must be learned.

    Waiting can hide a next step, but cannot raise its share of all events, pending ones included.
    """
    counts = events.group_by("code", "next").agg(
        young=pl.col("young").sum(), old=(~pl.col("young")).sum()
    )
    young, old = pl.col("young"), pl.col("old")
    rise = (young / young.sum() - old / old.sum()).filter(pl.col("next").is_not_null())
    is_real = rise.clip(0).sum() > REAL_CHANGE + 1 / young.sum().sqrt()
    return counts.group_by("code").agg(real=is_real).filter("real")["code"].to_list()
