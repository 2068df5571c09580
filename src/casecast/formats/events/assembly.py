"""From events as a file has them to an event log: checked, filtered and ordered."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from casecast import limits
from casecast.arrays import Bools, Ints, offsets_of
from casecast.errors import InputError
from casecast.formats.events import lifecycle
from casecast.formats.events.attributes import typed
from casecast.formats.events.columns import LIFECYCLE, candidates
from casecast.formats.events.ordering import order_events
from casecast.formats.events.settings import Settings
from casecast.formats.events.text import as_text, counted, decode, encode, quoted
from casecast.formats.events.times import Times, parse_times
from casecast.log import NO_TIME, EventLog


@dataclass(kw_only=True)
class RawLog:
    """Events in file order. `assemble` uses up the columns, to free their memory as it goes."""

    source: str
    locate: Callable[[int], str]  # an event's place in the file, such as "line 7"
    cases: Ints  # per event; -1 where the case is missing
    case_ids: pl.Series
    activities: pl.Series
    times: pl.Series | None
    utc_offsets: pl.Series | None = None  # for times that are stored in UTC
    may_lack_time: Bools | bool = False
    event_columns: dict[str, pl.Series]
    case_columns: dict[str, pl.Series]
    event_types: dict[str, str] = field(default_factory=dict)  # as XES declares them
    case_types: dict[str, str] = field(default_factory=dict)
    decimal_point: bool = True
    notes: list[str]


def check_table_size(source: str, rows: int, columns: int) -> None:
    check = limits.check_limit
    check(rows, limits.MAX_EVENTS, source, "events", "split the log by case")
    check(columns, limits.MAX_COLUMNS, source, "columns or attributes", "export fewer")
    check(rows * columns, limits.MAX_CELLS, source, "cells", "export fewer attributes")


def assemble(raw: RawLog, settings: Settings) -> EventLog:
    notes = raw.notes
    codes, names = encode_names(raw.activities)
    times = _read_times(raw, settings)
    good = _good_events(raw, codes, times, settings)
    raw.times = None
    events = np.flatnonzero(good)
    # A case whose rows were all dropped goes too; one that was empty in the file stays.
    rows, left = (_per_case(raw, cases) for cases in (raw.cases[raw.cases >= 0], raw.cases[good]))
    kept_cases = np.flatnonzero((left > 0) | (rows == 0))
    events, codes, names = _apply_lifecycle(raw, settings.lifecycle, events, codes[events], names)

    lengths = _per_case(raw, raw.cases[events])[kept_cases]
    activities, codes = _sorted_activities(raw.source, codes, names)
    remedy = "check that --case names the right column"
    longest = int(lengths.max(initial=0))
    limits.check_limit(longest, limits.MAX_TRACE_LENGTH, raw.source, "events in a case", remedy)
    _note_lookalikes(activities, notes)
    if empty := int((lengths == 0).sum()):
        notes.append(f"Kept {counted(empty, 'case')} without events.")

    instants = None if times is None else times.instants[events]
    zoned = times is not None and times.offsets is not None
    order, instants = order_events(raw.cases[events], instants, notes, zoned=zoned)
    events, codes = events[order], codes[order]
    date_format = times.format if times else settings.timestamp_format

    def attributes(columns: dict[str, pl.Series], types: dict[str, str], at: Ints) -> pl.DataFrame:
        return pl.DataFrame(
            typed(
                columns.pop(name).alias(name),
                notes,
                declared=types.get(name),
                date_format=date_format,
                decimal_point=raw.decimal_point,
            ).gather(at)
            for name in list(columns)
        )

    event_attributes = attributes(raw.event_columns, raw.event_types, events)
    case_attributes = attributes(raw.case_columns, raw.case_types, kept_cases)
    return EventLog(
        activities=activities,
        codes=codes,
        offsets=offsets_of(lengths),
        case_ids=raw.case_ids.gather(kept_cases).alias("case"),
        finished=np.ones(len(kept_cases), np.bool_),
        times=instants,
        utc_offsets=None if times is None or times.offsets is None else times.offsets[events],
        event_attributes=event_attributes,
        case_attributes=case_attributes,
        notes=tuple(notes),
    )


def encode_names(column: pl.Series) -> tuple[Ints, pl.Series]:
    """`encode`, with blank text as missing."""
    codes, names = encode(as_text(column))
    blank = (names.str.strip_chars() == "").to_numpy()
    if not blank.any():
        return codes, names
    number = np.append(np.where(blank, -1, np.cumsum(~blank) - 1), -1).astype(np.int32)
    return number[codes], names.filter(~blank)


def _note_lookalikes(activities: tuple[str, ...], notes: list[str]) -> None:
    seen: dict[str, str] = {}
    for name in activities:
        if (other := seen.setdefault(" ".join(name.casefold().split()), name)) != name:
            notes.append(
                f"Activities that differ only in letter case or spacing, like {quoted(other)} and "
                f"{quoted(name)}, are kept apart."
            )
            return


def _per_case(raw: RawLog, cases: Ints) -> Ints:
    return np.bincount(cases, minlength=len(raw.case_ids))


def _read_times(raw: RawLog, settings: Settings) -> Times | None:
    if raw.times is None or raw.times.count() == 0:
        if len(raw.cases):
            raw.notes.append("No timestamps are read, so events keep the file's order.")
        return None
    subject = f"{raw.source}, in {quoted(raw.times.name)},"
    times = parse_times(raw.times, settings.timestamp_format, subject)
    raw.notes += times.notes
    if raw.utc_offsets is None or times.offsets is None:
        return times
    return replace(times, offsets=raw.utc_offsets.fill_null(0).to_numpy())


def _good_events(raw: RawLog, codes: Ints, times: Times | None, settings: Settings) -> Bools:
    """Stop at the first event with a defect, or count such events if they may be dropped."""
    defects = {"no case": raw.cases < 0, "no activity": codes < 0}
    if times is not None and raw.times is not None:
        missing = raw.times.is_null().to_numpy()
        defects["an unreadable time"] = (times.instants == NO_TIME) & ~missing
        defects["no time"] = missing & ~np.asarray(raw.may_lack_time)
    bad = np.logical_or.reduce(list(defects.values()))
    if not bad.any():
        return ~bad
    if settings.drop_bad_rows and not bad.all():
        counted_already = np.zeros_like(bad)
        for defect, rows in defects.items():
            if len(found := np.flatnonzero(rows & ~counted_already)):
                where = raw.locate(int(found[0]))
                raw.notes.append(
                    f"Dropped {counted(len(found), 'row')} with {defect}, from {where}."
                )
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
            remedy = "correct it, give --timestamp-format"
        defect += f" in {quoted(raw.times.name)}"
    if bad.all():
        remedy += ", or name another column"
    else:
        remedy += f", or leave out {counted(bad.sum(), 'bad row')} with --drop-bad-rows"
    raise InputError(f"{raw.source}, {raw.locate(row)}: the event has {defect}; {remedy}.")


def _apply_lifecycle(
    raw: RawLog, mode: str, events: Ints, codes: Ints, names: pl.Series
) -> tuple[Ints, Ints, pl.Series]:
    found = candidates("lifecycle", raw.event_columns)
    if mode == "all" or not found:
        if mode in ("complete", "combine"):
            raw.notes.append(f"There are no lifecycle values, so --lifecycle {mode} does nothing.")
        return events, codes, names
    name = LIFECYCLE if LIFECYCLE in found else found[0]
    if len(found) > 1:
        raw.notes.append(f"Lifecycle values are read from {quoted(name)}.")
    if mode == "combine":
        return events, *lifecycle.combine(raw.event_columns.pop(name).gather(events), codes, names)
    stages = raw.event_columns[name].gather(events)
    keep = lifecycle.select(stages, mode, raw.cases[events], codes, names, raw.notes)
    return (events, codes, names) if keep is None else (events[keep], codes[keep], names)


def _sorted_activities(source: str, codes: Ints, names: pl.Series) -> tuple[tuple[str, ...], Ints]:
    used = np.flatnonzero(np.bincount(codes, minlength=len(names)))
    remedy = "check that --activity names the right column"
    limits.check_limit(len(used), limits.MAX_ACTIVITIES, source, "activities", remedy)
    used = used[names.gather(used).arg_sort().to_numpy()]
    number = np.zeros(len(names), np.int32)
    number[used] = np.arange(len(used))
    return tuple(decode(used, names)), number[codes]
