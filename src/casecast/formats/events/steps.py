"""Each event's times: its end, its start if the file has one, and what a missing end means."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from casecast.errors import InputError
from casecast.eventlog import roles
from casecast.eventlog.durations import DAY
from casecast.eventlog.events import DONE, NO_TIME, UNDATED, UNDER_WAY
from casecast.eventlog.placeholders import PLACEHOLDER_TEXT, placeholders
from casecast.eventlog.timestamps import Times, parse_times
from casecast.support.arrays import Bools, Ints
from casecast.support.text import as_text
from casecast.support.wording import counted, listed

_MOST_DISORDER = 0.05  # of steps that end before they start; more, and the column is no start
_NEVER_ENDS, _MIN_MILESTONES = 0.98, 2
_YEAR_01 = 11_323 * DAY  # 01/01/0001 is read like 01/01/01


class StepTimes(NamedTuple):
    times: Times  # a step under way has its start here
    starts: Ints | None
    stages: Ints | None  # None if all are done


def start_column(columns: Mapping[str, pl.Series], end: str, saved: str | None) -> pl.Series | None:
    """The column that may hold each step's start. Beside a plain time, a date is the case's."""
    if saved is not None and saved in columns:
        return columns[saved]
    names = [name for name in columns if roles.is_start(name) and columns[name].count()]
    if not roles.is_end(end) and end != roles.TIMESTAMP:
        names = [name for name in names if not roles.plain(name).endswith("date")]
    return columns[names[0]] if len(names) == 1 else None


def step_times(
    times: Times,
    ends: pl.Series,
    start: pl.Series | None,
    cases: Ints,
    marked: Bools | bool,
    *,
    is_sure: bool,
) -> StepTimes:
    """`times` are those of `ends`, or those of `start` if no step has ended.

    A blank end that is `marked` counts as a placeholder.
    """
    instants = times.instants if ends.count() else np.full(len(ends), NO_TIME)
    undated = _are_placeholders(instants, ends) | (marked & ends.is_null().to_numpy())
    if undated.any():
        instants = np.where(undated, NO_TIME, instants)
    stages = np.where(undated, np.int8(UNDATED), np.int8(DONE))
    starts = None if start is None else _starts(start, times, instants, cases, is_sure)
    offsets = times.offsets
    if starts is not None:
        under_way = (undated | ends.is_null().to_numpy()) & (starts.instants != NO_TIME)
        stages[under_way] = UNDER_WAY
        instants = np.where(under_way, starts.instants, instants)
        if offsets is not None and starts.offsets is not None:
            offsets = np.where(under_way, starts.offsets, offsets)
    return StepTimes(
        times._replace(instants=instants, offsets=offsets),
        None if starts is None else np.minimum(starts.instants, instants),
        stages if stages.any() else None,
    )


def without_false_running(
    steps: StepTimes,
    cases: Ints,
    codes: Ints,
    names: pl.Series,
    saved: Sequence[str] | None,
    notes: list[str],
) -> tuple[StepTimes, list[str]]:
    """A blank end may also mark a milestone, or have been forgotten. Gives the milestones too.

    A milestone, such as a final status, is an activity that never has an end.
    """
    if steps.starts is None or steps.stages is None:
        return steps, list(saved or ())
    columns = {"case": cases, "code": codes, "start": steps.starts, "end": steps.times.instants}
    frame = pl.DataFrame(columns).with_columns(blank=steps.stages == UNDER_WAY)
    frame = frame.with_row_index("row").filter(pl.col("start") != NO_TIME, pl.col("code") >= 0)
    blank, start, end = pl.col("blank"), pl.col("start"), pl.col("end")
    age, took = pl.lit(frame["end"].max()) - start, pl.when(~blank).then(end - start)
    if saved is None:
        frame = frame.with_columns(is_old=blank & (age > took.max()))
        is_milestone = (blank.mean() >= _NEVER_ENDS) & (pl.col("is_old").sum() >= _MIN_MILESTONES)
        found = frame.group_by("code").agg(milestone=is_milestone).filter("milestone")["code"]
        saved = sorted(names.gather(found).cast(pl.String))
    is_milestone = pl.col("code").is_in(names.cast(pl.String).is_in(saved).arg_true().to_list())
    frame = frame.with_columns(milestone=blank & is_milestone)
    overtaken = start < start.filter(~blank | pl.col("milestone")).max().over("case")
    forgotten = blank & ~pl.col("milestone") & overtaken & (age > 2 * took.max().over("code"))
    stages, kinds = steps.stages.copy(), frame.select("row", "milestone", forgotten=forgotten)
    stages[kinds.filter(pl.col("milestone") | pl.col("forgotten"))["row"].to_numpy()] = DONE
    if kinds["milestone"].any():
        notes.append(f"Read {listed(saved)} as taking no time, since no such step has an end.")
    if count := int(kinds["forgotten"].sum()):
        notes.append(
            f"Took {counted(count, 'step')} without an end as done: later ones are, long since."
        )
    return steps._replace(stages=stages if stages.any() else None), list(saved)


def _are_placeholders(instants: Ints, column: pl.Series) -> Bools:
    found = placeholders(instants)
    year_one = (instants >= _YEAR_01) & (instants < _YEAR_01 + DAY)
    if len(unread := np.flatnonzero((instants == NO_TIME) | year_one)):
        text = as_text(column.gather(unread)).cast(pl.String)
        found[unread] = text.str.contains(PLACEHOLDER_TEXT).fill_null(False).to_numpy()
    return found


def _starts(
    column: pl.Series, times: Times, ends: Ints, cases: Ints, is_sure: bool
) -> Times | None:
    try:
        starts = parse_times(column, like=times.reading)
    except InputError:
        return None
    instants = np.where(placeholders(starts.instants), NO_TIME, starts.instants)
    if is_sure:
        return starts._replace(instants=instants)
    known = instants != NO_TIME
    both = known & (ends != NO_TIME)
    if not known.any() or (instants > ends)[both].sum() > _MOST_DISORDER * both.sum():
        return None
    # One value for all the steps of each case is the case's own date.
    rows = np.flatnonzero(known & (cases >= 0))
    example = np.zeros(cases.max(initial=0) + 1, np.int64)
    example[cases[rows]] = instants[rows]
    several = np.bincount(cases[rows]).max(initial=0) > 1
    if several and (example[cases[rows]] == instants[rows]).all():
        return None
    return starts._replace(instants=instants)
