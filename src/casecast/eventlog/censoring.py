"""Right-censoring: what a log shows of its cases' futures.

The one rule: a finished case is observed for ever, and an open one until `as_of`, the time of the
export. What it does later is unknown, which is not the same as never.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from casecast.eventlog.events import NO_TIME
from casecast.eventlog.log import EventLog, Prefixes
from casecast.eventlog.prefixes import whole_cases
from casecast.eventlog.times import filled_times, idle_times, last_times, start_times
from casecast.support.arrays import Bools, Floats, Ints

ENDS, CENSORED = -1, -3  # steps that are no activity; saved models hold these numbers
Steps = int | tuple[int, ...]  # ENDS, or the codes of activities of which any one counts

_LEAST_OBSERVED = 0.05  # bounds a case's weight
_MATURE = 0.95  # the fraction of an activity's waits that must have had time to end
_REAL_CHANGE = 0.1  # in the frequencies of an activity's next steps, beyond noise


def next_steps(log: EventLog, as_of: int) -> tuple[Ints, Ints]:
    """Per prefix of every case, its next step and the microseconds until then.

    After the last event comes ENDS at once, or else CENSORED after the case's idle time.
    """
    times = filled_times(log)
    earlier = np.roll(times, 1)
    follows = (times != NO_TIME) & (earlier != NO_TIME)
    follows[log.first_events()] = False
    waits = np.where(follows, np.maximum(times - earlier, 0), 0)
    idle = np.where(log.finished, 0, idle_times(log, whole_cases(log), as_of))
    steps = np.insert(log.codes, log.offsets[1:], np.where(log.finished, ENDS, CENSORED))
    return steps, np.insert(waits, log.offsets[1:], idle)


def steps_of(names: Sequence[str], activities: tuple[str, ...]) -> Steps:
    """The codes of those names that are known. No name at all stands for the end."""
    return tuple(c for c, name in enumerate(activities) if name in names) if names else ENDS


def time_of(log: EventLog, rows: Prefixes, step: Steps) -> Floats:
    """When one of the steps next comes after each prefix; infinite if not observed."""
    if step == ENDS:
        return np.where(log.finished, last_times(log, whole_cases(log)), np.inf)[rows.case]
    events = np.append(np.flatnonzero(np.isin(log.codes, step)), len(log.codes))
    following = events[events.searchsorted(log.offsets[rows.case] + rows.position)]
    comes = following < log.offsets[rows.case + 1]
    return np.where(comes, np.append(filled_times(log), 0)[following], np.inf)


class Observed(NamedTuple):
    """What became of prefixes, each within its own horizon."""

    horizons: Floats  # cut at `as_of`
    censored: Bools  # whether the horizon was cut
    happened: Bools


def observe(
    log: EventLog, rows: Prefixes, step: Steps, now: Ints, horizons: Floats, as_of: float
) -> Observed:
    """Whether a step came within so many microseconds from now, as far as the log shows.

    Finished cases are cut at `as_of` like open ones, or only the quick would be judged in full.
    """
    shown, waits = np.minimum(horizons, as_of - now), time_of(log, rows, step) - now
    return Observed(shown, shown < horizons, np.isfinite(waits) & (waits <= shown))


def censoring_weights(log: EventLog, as_of: float) -> Floats:
    """Per case, the inverse of the fraction of cases observed for as long as it took; 0 if open.

    Only finished cases have a known duration, and without weights the quick would count too much.
    """
    starts = start_times(log).astype(np.float64)
    took = time_of(log, whole_cases(log), ENDS) - starts
    observed = 1 - np.sort(as_of - starts).searchsorted(took) / len(log)
    return log.finished / np.maximum(observed, _LEAST_OBSERVED)


def mature_prefixes(log: EventLog) -> Prefixes:
    """`log.rows()` without the young ones. At least the older half after each activity stays.

    Of the latest prefixes, only those with a quick next step have one yet. A model that knows the
    date would take that for a trend. Leaving them out by their age alone favours no outcome.
    """
    rows = log.rows()
    if log.times is None or log.finished.all():
        return rows
    code, age, wait, young = map(pl.col, ("code", "age", "wait", "young"))
    middle = age.filter(wait.is_not_null()).quantile(0.5, "lower")
    enough = pl.min_horizontal(wait.filter(age >= middle).quantile(_MATURE), middle)
    # Where old events wait nearly as often, their age is not why the young ones do.
    pending = wait.is_null()
    matters = pending.filter(age < enough).mean() > 2 * pending.filter(age >= enough).mean()
    is_young = (age < enough) & matters
    events = _events(log, log.times).with_columns(young=is_young.over(code).fill_null(False))
    immature = events.select(young & ~code.is_in(_changed(events))).to_series().to_numpy()
    dropped = np.append(False, immature)[log.offsets[rows.case] + rows.position]
    kept = ~dropped | (rows.position == 0)
    return rows.take(kept)


def _events(log: EventLog, times: Ints) -> pl.DataFrame:
    """Each event's age, the wait after it and the next step; the last two are null if censored."""
    as_of, empty_prefixes = int(times.max(initial=0)), log.offsets[:-1] + np.arange(len(log))
    steps, waits = (pl.Series(np.delete(part, empty_prefixes)) for part in next_steps(log, as_of))
    return pl.select(
        code=pl.Series(log.codes),
        age=as_of - pl.Series(times).replace(NO_TIME, None),
        wait=waits.set(steps == CENSORED, None),
        next=steps.replace(CENSORED, None),
    )


def _changed(events: pl.DataFrame) -> list[int]:
    """The activities whose young events show a trend that is real, and so must be learned.

    Waiting can hide a next step, but cannot raise its rate among all events, pending ones too.
    """
    counts = events.group_by("code", "next").agg(
        young=pl.col("young").sum(), old=(~pl.col("young")).sum()
    )
    young, old = pl.col("young"), pl.col("old")
    rise = (young / young.sum() - old / old.sum()).filter(pl.col("next").is_not_null())
    is_real = rise.clip(0).sum() > _REAL_CHANGE + 1 / young.sum().sqrt()
    return counts.group_by("code").agg(real=is_real).filter("real")["code"].to_list()
