"""A table of any origin as events: its columns' roles, its cases and their attributes."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from casecast.arrays import Bools, Ints
from casecast.errors import InputError, UsageError
from casecast.formats.events import columns as roles
from casecast.formats.events.assembly import RawLog, encode_names
from casecast.formats.events.columns import ACTIVITY, CASE, ROW_KIND, TIMESTAMP, UTC_OFFSET
from casecast.formats.events.settings import Settings
from casecast.formats.events.spellings import take_apart
from casecast.formats.events.text import as_text, counted, decode, listed, quoted, unique_names

_INDEX = re.compile(r"|Unnamed: \d+|__index_level_\d+__")
_CLOCK = r"^[0-9]{1,2}:[0-9]{2}(:[0-9]{2}([.,][0-9]+)?)?\s?([aApP][mM])?$"
_EXCEL_DAY_ZERO = "^1899-12-3[01] "  # how a cell with only a time of day is read


@dataclass
class Table:
    source: str
    columns: dict[str, pl.Series]
    locate: Callable[[int], str]
    notes: list[str] = field(default_factory=list)
    decimal_point: bool = True

    def keep_rows(self, keep: Bools) -> None:
        if not keep.all():
            rows, locate, mask = np.flatnonzero(keep), self.locate, pl.Series(keep)
            self.locate = lambda row: locate(int(rows[row]))
            for name, column in self.columns.items():
                self.columns[name] = column.filter(mask)


def name_columns(
    names: Sequence[str], columns: Sequence[pl.Series], notes: list[str]
) -> dict[str, pl.Series]:
    """Columns under tidy, distinct names, without index columns and nameless empty ones."""
    kept: list[tuple[str, pl.Series]] = []
    for number, (name, column) in enumerate(zip(names, columns, strict=True), 1):
        name = name if ROW_KIND in names else name.strip()
        if _INDEX.fullmatch(name):
            if column.count() == 0:
                continue
            if (not kept or name) and column.n_unique() == len(column):
                notes.append(f"Ignored column {number}, an index without a name.")
                continue
        kept.append((name or f"column {number}", column))
    distinct = unique_names(name for name, _ in kept)
    return {name: column.alias(name) for name, (_, column) in zip(distinct, kept, strict=True)}


def table_events(table: Table, settings: Settings) -> RawLog:
    columns, source, notes = table.columns, table.source, table.notes
    if any(name.startswith("ocel:") for name in columns) and not (CASE in columns or settings.case):
        raise object_centric(source)
    own = ROW_KIND in columns  # we wrote it, so nothing needs guessing
    case = roles.require("case", settings.case or (CASE if own else None), columns, source)
    activity = roles.require(
        "activity", settings.activity or (ACTIVITY if own else None), columns, source
    )
    if case == activity:
        raise UsageError(f"{quoted(case)} cannot be both case and activity; name two columns.")
    if not own:
        _drop_non_events(table, case, activity)
    for role, name, wanted in (
        ("Cases", case, settings.case),
        ("Activities", activity, settings.activity),
    ):
        if wanted is None and name not in (CASE, ACTIVITY):
            notes.append(f"{role} are read from {quoted(name)}.")

    cases, case_ids = encode_names(columns[case])
    _remove(columns, case, "case", own)
    case_columns = _take_case_columns(table, cases, len(case_ids), (activity, settings.timestamp))
    may_lack_time: Bools | bool = False
    if own:
        is_event = as_text(columns[ROW_KIND]).ne_missing(roles.EMPTY_CASE).to_numpy()
        table.keep_rows(is_event)
        cases = cases[is_event]
        may_lack_time = as_text(columns.pop(ROW_KIND)).eq_missing(roles.UNTIMED_EVENT).to_numpy()
    activities = columns[activity]
    _remove(columns, activity, "activity", own)
    offsets = columns.pop(UTC_OFFSET, None)
    times = _take_times(table, settings.timestamp, own)
    if offsets is not None and times is not None and times.name == TIMESTAMP:
        offsets = as_text(offsets).cast(pl.String).cast(pl.Int32, strict=False).clip(-86399, 86399)
    else:
        offsets = None
    return RawLog(
        source=source,
        locate=table.locate,
        cases=cases,
        case_ids=case_ids,
        activities=activities,
        times=times,
        utc_offsets=offsets,
        may_lack_time=may_lack_time,
        event_columns=columns,
        case_columns=case_columns,
        decimal_point=table.decimal_point,
        notes=notes,
    )


def no_rows(source: object) -> InputError:
    return InputError(f"{source} has no rows below its header; name a file with events.")


def object_centric(source: object) -> InputError:
    return InputError(
        f"{source} is an object-centric event log (OCEL), which has no single case; "
        "flatten it on one object type and export that as XES or CSV."
    )


def _remove(columns: dict[str, pl.Series], name: str, role: str, own: bool) -> None:
    """Take a role's column out of the attributes, and with it the copies that pm4py leaves."""
    column = columns.pop(name)
    for other in [] if own else roles.candidates(role, columns):
        if as_text(columns[other]).cast(pl.String).equals(as_text(column).cast(pl.String)):
            del columns[other]


def _drop_non_events(table: Table, case: str, activity: str) -> None:
    """Empty rows, and the header again where files were joined."""
    cases, activities = as_text(table.columns[case]), as_text(table.columns[activity])
    blank = (cases.is_null() & activities.is_null()).to_numpy(writable=True)
    if blank.any():
        for column in table.columns.values():
            blank &= column.is_null().to_numpy()
    header = activities.eq_missing(activity).to_numpy(writable=True)
    if header.any():
        header &= cases.eq_missing(case).to_numpy()
    if header.any():
        table.notes.append(f"Skipped {counted(header.sum(), 'repeat')} of the header.")
    table.keep_rows(~(blank | header))


def _take_case_columns(
    table: Table, cases: Ints, count: int, spared: Sequence[str | None]
) -> dict[str, pl.Series]:
    """Move the columns marked as the case's out of the table, if each case has one value."""
    taken: dict[str, pl.Series] = {}
    for name, column in list(table.columns.items()):
        own_name = roles.case_attribute(name)
        if own_name is None or name in spared or own_name in taken or name == CASE:
            continue
        rows = np.flatnonzero(column.is_not_null().to_numpy() & (cases >= 0))
        row_of_case = np.full(count, -1)
        row_of_case[cases[rows]] = rows
        if column.gather(rows).equals(column.gather(row_of_case[cases[rows]])):
            taken[own_name] = decode(row_of_case, table.columns.pop(name))
        else:
            table.notes.append(
                f"{quoted(name)} changes within a case, so it stays with the events."
            )
    return taken


def _take_times(table: Table, wanted: str | None, own: bool) -> pl.Series | None:
    columns, source = table.columns, table.source
    if wanted is not None:
        if wanted.lower() == "none" and wanted not in columns:
            return None
        found = [roles.require("timestamp", wanted, columns, source)]
    elif own:
        return columns.pop(TIMESTAMP, None)
    else:
        filled = [name for name, column in columns.items() if column.count()]
        found = roles.candidates("timestamp", filled)
        found = found or [name for name in filled if _holds_dates(columns[name])]
    if not found:
        return None
    if pair := _date_and_clock(found, columns):
        table.notes.append(f"Times are read from {quoted(pair[0])} and {quoted(pair[1])} together.")
        date, clock = (as_text(columns.pop(name)).cast(pl.String) for name in pair)
        date = date.str.replace(r"[ T]00:00:00(\.0+)?$", "")
        return (date + " " + clock.str.replace(_EXCEL_DAY_ZERO, "")).alias(" and ".join(pair))
    name = str(roles.choose("timestamp", found, columns, source))
    starts = [other for other in columns if other != name and roles.is_start(other)]
    if wanted is None and (name != TIMESTAMP or starts):
        also = f"; {listed(starts)} stays an attribute" if starts else ""
        table.notes.append(f"Times are read from {quoted(name)}{also}.")
    times = columns[name]
    _remove(columns, name, "timestamp", own)
    return times


def _sample(column: pl.Series) -> pl.Series:
    return as_text(column.drop_nulls().head(100)).cast(pl.String)


def _holds_dates(column: pl.Series) -> bool:
    if column.dtype in (pl.Datetime, pl.Date):
        return True
    sample = _sample(column)
    if roles.is_identifier(column.name) or not sample.str.contains("[0-9][-/. :]").any():
        return False
    return 2 * take_apart(sample)["clock"].count() > len(sample)


def _date_and_clock(found: Sequence[str], columns: dict[str, pl.Series]) -> tuple[str, str] | None:
    """Two columns such as `End date` and `End time` that make one timestamp."""

    def stem(name: str) -> str:
        return re.sub("date|time|datum|uhrzeit|zeit|of|day", "", roles.plain(name))

    def is_clock(name: str) -> bool:
        sample = _sample(columns[name]).str.replace(_EXCEL_DAY_ZERO, "")
        return 2 * sample.str.contains(_CLOCK).sum() > len(sample)

    related = [name for name in columns if stem(name) == stem(found[0])]
    if len(related) != 2 or not set(found) <= set(related):
        return None
    date, clock = sorted(related, key=is_clock)
    if is_clock(date) or not is_clock(clock):
        return None
    has_clock = _sample(columns[date]).str.replace(r"[ T]00:00:00(\.0+)?$", "").str.contains(":")
    return None if has_clock.any() else (date, clock)
