"""Rows that say the same: those of overlapping exports, and repeats inside one file."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from casecast.eventlog.events import NO_TIME, UNDER_WAY
from casecast.eventlog.roles import case_attribute
from casecast.formats.events.attributes import typed
from casecast.formats.events.steps import StepTimes
from casecast.support.arrays import Bools, Ints
from casecast.support.wording import counted, listed

_EVENT = ("case", "activity", "time")


class Rows(NamedTuple):
    """What tells a log's rows apart, in the order of its files."""

    cases: Ints
    codes: Ints
    steps: StepTimes | None
    columns: Mapping[str, pl.Series]
    files: Ints | None


def without_duplicates(rows: Rows, events: Ints, drop_repeats: bool, notes: list[str]) -> Ints:
    """A row that stands in several files counts as often as in the one that has it most."""
    if rows.files is not None:
        events = _without_overtaken(rows, events, notes)
        places, frame = _lookalikes(rows, events, across_files=True)
        keys, file = frame.columns, pl.Series("file", rows.files[events[places]])
        frame = frame.with_columns(file).with_row_index("row")
        if rows.steps is not None:  # the newest export's copy has the case's current state
            recency = file_recency(rows.files, rows.steps.times.instants)[events[places]]
            newest_first = np.argsort(-recency, kind="stable")
            frame, places = frame[newest_first], places[newest_first]
        frame = frame.with_columns(repeat=pl.col("row").rank("ordinal").over(*keys, "file"))
        is_first = frame.select(pl.struct(*keys, "repeat").is_first_distinct()).to_series()
        if copies := (~is_first).sum():
            notes.append(f"Left out {counted(int(copies), 'row')} that another file holds too.")
        _note_near_copies(frame.filter(is_first), keys, notes)
        events = np.delete(events, places[~is_first.to_numpy()])
    if drop_repeats and len(places := _repeats(rows, events)):
        notes.append(f"Dropped {counted(len(places), 'repeated row')}.")
        events = np.delete(events, places)
    return events


def note_repeats(rows: Rows, events: Ints, instants: Ints | None, notes: list[str]) -> None:
    """`events` are in the log's order, so only ties need a look. Untimed repeats are loops."""
    if instants is None or not len(ties := np.flatnonzero(instants[1:] == instants[:-1])):
        return
    ties = ties[rows.cases[events[ties]] == rows.cases[events[ties + 1]]]
    ties = ties[instants[ties] != NO_TIME]
    tied: Bools = np.zeros(len(events), np.bool_)
    tied[ties] = tied[ties + 1] = True
    if count := len(_repeats(rows, events[tied])):
        notes.append(
            f"Kept {counted(count, 'repeated row')}, equal to another in every column; "
            "`drop_duplicates` leaves them out."
        )


def _repeats(rows: Rows, events: Ints) -> Ints:
    places, frame = _lookalikes(rows, events, across_files=False)
    if not len(places):
        return places
    return places[~frame.select(pl.struct(pl.all()).is_first_distinct()).to_series().to_numpy()]


def _lookalikes(rows: Rows, events: Ints, *, across_files: bool) -> tuple[Ints, pl.DataFrame]:
    """The places among `events` that may share case, activity and time, and their values."""
    times = np.zeros(len(events), np.int64)
    times = times if rows.steps is None else rows.steps.times.instants[events]
    keys = dict(zip(_EVENT, (rows.cases[events], rows.codes[events], times), strict=True))
    hashes = (keys["case"].astype(np.int64) << 32 | keys["activity"]) * 0x2545F4914F6CDD1D + times
    ordered = np.sort(hashes)
    if not len(twice := ordered[1:][ordered[1:] == ordered[:-1]]) and not across_files:
        return twice, pl.DataFrame()
    places = pl.Series(hashes).is_in(pl.Series(twice).implode()).arg_true().to_numpy()
    values = {name: pl.Series(key[places]) for name, key in keys.items()}
    for name, column in rows.columns.items() if len(places) else ():
        if not across_files:
            values[f":{name}"] = column[events[places]]
        elif _tells_rows_apart(name, rows):
            values[f":{name}"] = typed(column.gather(events[places]), [])[0]  # 1.50 is 1.5
    return places.astype(np.int64), pl.DataFrame(values)


def file_recency(files: Ints, instants: Ints) -> Ints:
    """Per row, its file's rank by the latest time in it, and then by its place."""
    latest = np.full(files.max(initial=0) + 1, NO_TIME)
    np.maximum.at(latest, files, instants)
    return np.argsort(np.argsort(latest, kind="stable"))[files]


def _tells_rows_apart(name: str, rows: Rows) -> bool:
    """Whether rows of two files that differ in this column are two events.

    They are not if only some exports fill it, or if each writes one value on all of a case's rows,
    such as its status that day.
    """
    frame = pl.DataFrame({"case": rows.cases, "file": rows.files, "value": rows.columns[name]})
    value = pl.col("value")
    if case_attribute(name) is not None or 0 in frame.group_by("file").agg(value.count())["value"]:
        return False
    cases = frame.group_by("case", "file").agg(value.n_unique(), pl.len())
    return cases["value"].max() != 1 or cases["len"].max() == 1


def _note_near_copies(frame: pl.DataFrame, keys: list[str], notes: list[str]) -> None:
    frame = frame.filter(pl.col("time") != NO_TIME, pl.col("file").n_unique().over(_EVENT) > 1)
    events = frame.select(_EVENT).n_unique()
    if names := [k[1:] for k in keys[3:] if frame.select(*_EVENT, k).n_unique() > events]:
        notes.append(
            f"Kept {counted(len(frame), 'row')} that match one of another file in case, activity "
            f"and time, but differ in {listed(names, 5)}."
        )


def _without_overtaken(rows: Rows, events: Ints, notes: list[str]) -> Ints:
    """A step that one export shows under way may have its end in another."""
    steps = rows.steps
    if steps is None or steps.stages is None or steps.starts is None or rows.files is None:
        return events
    columns = {"case": rows.cases, "activity": rows.codes, "time": steps.starts, "file": rows.files}
    frame = pl.DataFrame({**columns, "running": steps.stages == UNDER_WAY})[events]
    ends_in = pl.col("file").filter(~pl.col("running")).first().over(_EVENT)
    marks = frame.select((pl.col("running") & (ends_in != pl.col("file"))).fill_null(False))
    if (overtaken := marks.to_series().to_numpy()).any():
        notes.append(f"Took the end of {counted(overtaken.sum(), 'step')} from another file.")
    return events[~overtaken]
