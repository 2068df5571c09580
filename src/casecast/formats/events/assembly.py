"""From events as a file has them to an event log: checked, filtered and ordered."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from casecast.errors import InputError
from casecast.eventlog.events import DONE, NO_TIME, UNDATED, UNDER_WAY
from casecast.eventlog.export_time import Days, export_time
from casecast.eventlog.log import EventLog
from casecast.eventlog.roles import TIMESTAMP, candidates
from casecast.eventlog.steps import under_way_last
from casecast.eventlog.times import stray_note
from casecast.eventlog.timestamps import (
    ORDERS,
    TimeReading,
    Times,
    parse_times,
    parse_times_as_saved,
)
from casecast.formats.events import lifecycle
from casecast.formats.events.attributes import Kind, formats_state, may_get_note, typed
from casecast.formats.events.duplicates import Rows, note_repeats, without_duplicates
from casecast.formats.events.ordering import order_events
from casecast.formats.events.settings import ReadKeywords, Settings
from casecast.formats.events.steps import StepTimes, start_column, step_times, without_false_running
from casecast.formats.events.ties import (
    Direction,
    find_direction,
    oldest_first,
    order_column,
    sorted_by,
)
from casecast.support import limits
from casecast.support.arrays import Bools, Ints, offsets_of
from casecast.support.text import decode, encode_names
from casecast.support.wording import counted, quoted

_NAMED_ROWS = 5


@dataclass(kw_only=True)
class RawLog:
    """Events in file order. `assemble` uses up the columns, to free their memory as it goes."""

    source: str
    locate: Callable[[int], str]  # an event's place in the file, such as "line 7"
    cases: Ints  # per event; -1 where the case is missing
    case_ids: pl.Series
    activities: pl.Series
    times: pl.Series | None
    time_columns: tuple[str, ...] = ()  # in a table
    clock: str | None = None  # as in `Layout`
    lone_clock: str | None = None
    files: Ints | None = None  # per event, in a log of several
    utc_offsets: pl.Series | None = None  # for times that are stored in UTC
    may_lack_time: Bools | bool = False
    undated: Bools | bool = False  # had a placeholder for its time before casecast wrote it
    event_columns: dict[str, pl.Series]
    case_columns: dict[str, pl.Series]
    event_types: dict[str, str] = field(default_factory=dict)  # as XES declares them
    case_types: dict[str, str] = field(default_factory=dict)
    decimal_point: bool = True
    notes: list[str]


class Decisions(NamedTuple):
    """What was decided from a whole log, for reading a partition of its cases."""

    times: TimeReading | None
    direction: Direction
    lifecycle: lifecycle.Choice
    event_kinds: dict[str, Kind]
    case_kinds: dict[str, Kind]


def check_table_size(source: str, rows: int, columns: int) -> None:
    check = limits.check_limit
    check(rows, limits.MAX_EVENTS, source, "events", "split the log by case")
    check(columns, limits.MAX_COLUMNS, source, "columns or attributes", "export fewer")
    check(rows * columns, limits.MAX_CELLS, source, "cells", "export fewer attributes")


def assemble(raw: RawLog, settings: Settings, decided: Decisions | None = None) -> EventLog:
    notes = raw.notes
    codes, names = encode_names(raw.activities)
    steps, timing = _event_times(raw, codes, names, settings, decided)
    times = steps and steps.times
    good = _good_events(raw, codes, steps, settings, is_whole=decided is None)
    raw.times = None
    events, ordering = _in_true_order(raw, np.flatnonzero(good), codes, times, settings, decided)
    written = Rows(raw.cases, codes, steps, raw.event_columns, raw.files)
    events = without_duplicates(written, events, settings.drop_duplicates, notes)
    choice = decided.lifecycle if decided else _choose_lifecycle(raw, settings.lifecycle, codes)
    if steps is not None and choice.mode == "complete":
        steps = _with_lifecycle_starts(raw, choice, steps, events, codes, settings)
    events, codes, names = _apply_lifecycle(raw, choice, steps, events, codes[events], names)

    kept_cases, lengths = _kept_cases(raw, good, events)
    activities, codes = _sorted_activities(raw.source, codes, names)
    remedy = "check that `case` names the right column"
    longest = int(lengths.max(initial=0))
    limits.check_limit(longest, limits.MAX_TRACE_LENGTH, raw.source, "events in a case", remedy)
    _note_lookalikes(activities, notes)
    if empty := int((lengths == 0).sum()):
        notes.append(f"Kept {counted(empty, 'case')} without events.")

    instants = None if times is None else times.instants[events]
    zoned = times is not None and times.offsets is not None
    order, instants = order_events(raw.cases[events], instants, notes, zoned=zoned)
    events, codes = events[order], codes[order]
    note_repeats(written, events, instants, notes)
    del written
    date_format = times.reading.format if times else settings.timestamp_format

    kinds = (decided.event_kinds, decided.case_kinds) if decided else ({}, {})
    event_attributes = _attributes(raw, settings, date_format, kinds[0], events, per_case=False)
    case_attributes = _attributes(raw, settings, date_format, kinds[1], kept_cases, per_case=True)
    log = EventLog(
        activities=activities,
        codes=codes,
        offsets=offsets_of(lengths),
        case_ids=raw.case_ids.gather(kept_cases).alias("case"),
        finished=np.ones(len(kept_cases), np.bool_),
        times=instants,
        utc_offsets=None if times is None or times.offsets is None else times.offsets[events],
        starts=None if steps is None or steps.starts is None else steps.starts[events],
        stages=None if steps is None or steps.stages is None else steps.stages[events],
        event_attributes=event_attributes,
        case_attributes=case_attributes,
        notes=tuple(notes),
        reading=_reading(raw, settings, date_format, {**ordering, **timing}),
        formats=formats_state(*kinds, date_format),
    )
    if log.times is None:
        return log
    log = replace(log, exported=None if decided else export_time(Days.of(log)))
    notes += _time_notes(log, lambda event: raw.locate(int(events[event])))
    return under_way_last(replace(log, notes=tuple(notes)))


def _attributes(
    raw: RawLog,
    settings: Settings,
    date_format: str | None,
    kinds: dict[str, Kind],
    rows: Ints,
    *,
    per_case: bool,
) -> pl.DataFrame:
    """These rows of the typed columns. Unwanted columns are typed only for their notes."""
    columns = raw.case_columns if per_case else raw.event_columns
    types, found = raw.case_types if per_case else raw.event_types, []
    for name in list(columns):
        column = columns.pop(name).alias(name)
        if settings.attributes or may_get_note(column, types.get(name)):
            column, kinds[name] = typed(
                column,
                raw.notes,
                declared=types.get(name),
                date_format=date_format,
                decimal_point=raw.decimal_point,
                saved=settings.format_of(name, per_case=per_case),
                kind=kinds.get(name),
                rows=rows,
            )
            found.append(column)
    return pl.DataFrame(found if settings.attributes else None)


def _reading(
    raw: RawLog, settings: Settings, date_format: str | None, found: dict[str, object]
) -> dict[str, object]:
    """The settings that read a later export as this one was read."""
    reading = {k: value for k, value in vars(settings).items() if k in ReadKeywords.__annotations__}
    reading |= {k: value for k, value in {"clock": raw.clock, **found}.items() if value}
    if date_format in ORDERS:  # a smaller export may not show the order of day and month
        reading["timestamp_format"] = date_format
    if raw.time_columns not in ((), (TIMESTAMP,)):  # and other columns may lead to another guess
        reading["timestamp"] = "+".join(raw.time_columns)
    return reading


def _in_true_order(
    raw: RawLog,
    events: Ints,
    codes: Ints,
    times: Times | None,
    settings: Settings,
    decided: Decisions | None,
) -> tuple[Ints, dict[str, str | None]]:
    """The events in the order that their ties are to keep, and the settings that repeat it."""
    instants, columns = None if times is None else times.instants, raw.event_columns
    if decided is None:
        direction = find_direction(raw.cases, codes, instants, raw.files, settings)
    else:
        direction = decided.direction
    events = oldest_first(events, instants, raw.files, direction, raw.notes)
    guess = times and next(iter(candidates("order", columns)), raw.lone_clock)
    if name := order_column(columns, guess, settings, raw.source, raw.notes):
        kind = decided.event_kinds[name] if decided else None
        date_format = times.reading.format if times else None
        column = columns[name].alias(name)
        keys, _ = typed(column, [], date_format=date_format, kind=kind, rows=events)
        events = events[sorted_by(keys)]
    return events, {"order": name, "ties": direction.ties}


def _time_notes(log: EventLog, locate: Callable[[int], str]) -> list[str]:
    def places(marked: Bools) -> str:
        events = np.flatnonzero(marked)
        more = f" and {len(events) - _NAMED_ROWS:,} more" * (len(events) > _NAMED_ROWS)
        cases = log.case_ids.gather(log.offsets.searchsorted(events[:_NAMED_ROWS], "right") - 1)
        named = zip(events.tolist(), cases, strict=False)
        return ", ".join(f"{locate(event)} (case {quoted(case)})" for event, case in named) + more

    notes = []
    if log.stages is not None and (undated := log.stages == UNDATED).any():
        notes.append(
            f"Read {counted(undated.sum(), 'placeholder time')} (like 1900-01-01 or 9999-12-31) "
            f"as missing: {places(undated)}."
        )
    if log.stages is not None and (count := (log.stages == UNDER_WAY).sum()):
        notes.append(f"Kept {counted(count, 'step')} under way, with a start and no end.")
    if log.times is not None and log.exported is not None and log.exported.later:
        notes += stray_note(log, places(log.times > log.exported.time))
    return notes


def read_times(
    column: pl.Series | None, source: str, settings: Settings, notes: list[str]
) -> Times | None:
    """A whole log's times, or None if it has none."""
    if column is None or column.count() == 0:
        notes.append("No timestamps are read, so events keep the file's order.")
        return None
    format, subject = settings.timestamp_format, f"{source}, in {quoted(column.name)},"
    if format is not None and "timestamp_format" in settings.saved:
        times = parse_times_as_saved(column, format, subject)
    else:
        times = parse_times(column, format, subject)
    notes += times.notes
    return times


def _note_lookalikes(activities: tuple[str, ...], notes: list[str]) -> None:
    seen: dict[str, str] = {}
    for name in activities:
        if (other := seen.setdefault(" ".join(name.casefold().split()), name)) != name:
            notes.append(
                f"Activities that differ only in letter case or spacing, like {quoted(other)} and "
                f"{quoted(name)}, are kept apart."
            )
            return


def _kept_cases(raw: RawLog, good: Bools, events: Ints) -> tuple[Ints, Ints]:
    """The cases that stay, and their lengths.

    A case whose events all went goes too: empty, it would have no time, and so exist at every
    `as_of`. One that was empty in the file stays.
    """
    written, sound, left = (
        np.bincount(raw.cases[some], minlength=len(raw.case_ids))
        for some in (raw.cases >= 0, good, events)
    )
    if only_started := int(((left == 0) & (sound > 0)).sum()):
        raw.notes.append(f"Left out {counted(only_started, 'case')} without a complete event.")
    kept = np.flatnonzero((left > 0) | (written == 0))
    return kept, left[kept]


def _event_times(
    raw: RawLog, codes: Ints, names: pl.Series, settings: Settings, decided: Decisions | None
) -> tuple[StepTimes | None, dict[str, object]]:
    """Also gives the settings that repeat this reading."""
    ends, times = raw.times, None
    start = None if ends is None else start_column(raw.event_columns, ends.name, settings.start)
    column = ends if ends is None or ends.count() else start  # every step may be under way
    if decided is None and len(raw.cases):
        times = read_times(column, raw.source, settings, raw.notes)
    elif decided and decided.times and ends is not None:
        times = parse_times(ends, like=decided.times)
    if times is None or ends is None:
        return None, {}
    if times.offsets is not None and raw.utc_offsets is not None:
        times = times._replace(offsets=raw.utc_offsets.fill_null(0).to_numpy())
    is_saved = start is not None and start.name == settings.start
    steps = step_times(times, ends, start, raw.cases, raw.undated, is_sure=is_saved)
    if start is None or steps.starts is None:
        return steps, {}
    saved = settings.milestones if is_saved else None
    steps, milestones = without_false_running(steps, raw.cases, codes, names, saved, raw.notes)
    return steps, {"start": start.name, "milestones": milestones}


def _good_events(
    raw: RawLog, codes: Ints, steps: StepTimes | None, settings: Settings, *, is_whole: bool
) -> Bools:
    """Stop at the first event with a defect, or count such events if they may be dropped."""
    defects = {"no case": raw.cases < 0, "no activity": codes < 0}
    if steps is not None and raw.times is not None:
        missing, untimed = raw.times.is_null().to_numpy(), steps.times.instants == NO_TIME
        untimed &= steps.stages is None or steps.stages == DONE
        defects["an unreadable time"] = untimed & ~missing
        defects["no time"] = untimed & missing & ~np.asarray(raw.may_lack_time)
    bad = np.logical_or.reduce(list(defects.values()))
    if not bad.any():
        return ~bad
    nothing_left = is_whole and bad.all()
    if settings.drop_bad_rows and not nothing_left:
        counted_already = np.zeros_like(bad)
        for defect, rows in defects.items():
            if len(found := np.flatnonzero(rows & ~counted_already)):
                count, where = counted(len(found), "row"), raw.locate(int(found[0]))
                raw.notes.append(f"Dropped {count} with {defect}, from {where}.")
            counted_already |= rows
        return ~bad
    row = int(bad.argmax())
    defect = next(defect for defect, rows in defects.items() if rows[row])
    remedy = "fill it in"
    if defect == "no activity":
        defect += f" in {quoted(raw.activities.name)}"
    elif defect != "no case" and raw.times is not None:
        if raw.times[row] is not None:
            defect += f", {quoted(raw.times[row])},"
            remedy = "correct it, give `timestamp_format`"
        defect += f" in {quoted(raw.times.name)}"
    if nothing_left:
        remedy += ", or name another column"
    else:
        rows_left_out = counted(bad.sum(), "bad row") if is_whole else "bad rows"
        remedy += f", or leave out {rows_left_out} with `drop_bad_rows`"
    raise InputError(f"{raw.source}, {raw.locate(row)}: the event has {defect}; {remedy}.")


def _choose_lifecycle(raw: RawLog, mode: str, codes: Ints) -> lifecycle.Choice:
    columns = raw.event_columns

    def has_pairs(name: str) -> bool:
        return lifecycle.has_pairs(columns[name], raw.cases, codes)

    return lifecycle.choose(
        mode, columns, raw.activities.name, columns.__getitem__, has_pairs, raw.notes
    )


def _with_lifecycle_starts(
    raw: RawLog,
    choice: lifecycle.Choice,
    steps: StepTimes,
    events: Ints,
    codes: Ints,
    settings: Settings,
) -> StepTimes:
    """Start events become the starts of steps. For a model's forecast, so do those under way."""
    marks = lifecycle.starts_and_completes(raw.event_columns[choice.column].gather(events))
    instants = steps.times.instants[events]
    partners, pending = lifecycle.paired_starts(*marks, raw.cases[events], codes[events], instants)
    begun = np.where(partners < 0, NO_TIME, instants[partners])
    if steps.starts is not None or (begun == NO_TIME).all():
        return steps
    starts, stages = np.full(len(codes), NO_TIME), steps.stages
    starts[events] = begun
    if pending.any() and "lifecycle" in settings.saved:
        stages = np.full(len(codes), DONE, np.int8) if stages is None else stages
        stages[events[pending]] = UNDER_WAY
    return StepTimes(steps.times, starts, stages)


def _apply_lifecycle(
    raw: RawLog,
    choice: lifecycle.Choice,
    steps: StepTimes | None,
    events: Ints,
    codes: Ints,
    names: pl.Series,
) -> tuple[Ints, Ints, pl.Series]:
    if choice.mode == "all":
        return events, codes, names
    stages = raw.event_columns[choice.column].gather(events)
    if choice.mode == "combine":
        del raw.event_columns[choice.column]
        return events, *lifecycle.combine(stages, choice.spellings, codes, names)
    keep = lifecycle.complete_events(stages, codes, names, raw.notes)
    if steps is not None and steps.stages is not None:
        keep |= steps.stages[events] == UNDER_WAY
    return events[keep], codes[keep], names


def _sorted_activities(source: str, codes: Ints, names: pl.Series) -> tuple[tuple[str, ...], Ints]:
    used = np.flatnonzero(np.bincount(codes, minlength=len(names)))
    remedy = "check that `activity` names the right column"
    limits.check_limit(len(used), limits.MAX_ACTIVITIES, source, "activities", remedy)
    used = used[names.gather(used).arg_sort().to_numpy()]
    number = np.zeros(len(names), np.int32)
    number[used] = np.arange(len(used))
    return tuple(decode(used, names)), number[codes]
