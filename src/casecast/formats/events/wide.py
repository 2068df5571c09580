"""A table with a row per case and a date column per step, as a table of events."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from casecast.errors import InputError, UsageError
from casecast.eventlog import roles
from casecast.eventlog.attributes import CASE_PREFIX, MISSING
from casecast.eventlog.events import NO_TIME
from casecast.eventlog.placeholders import PLACEHOLDER_TEXT, placeholder_spellings, placeholders
from casecast.eventlog.roles import ACTIVITY, CASE, TIMESTAMP
from casecast.eventlog.timestamps import parse_times
from casecast.formats.events.assembly import check_table_size
from casecast.formats.events.clocks import clock_format, date_and_clock, holds_dates, joined_time
from casecast.formats.events.columns import Columns, joined_series, role_columns
from casecast.formats.events.duplicates import file_recency
from casecast.formats.events.settings import Settings
from casecast.formats.events.stacking import one_column
from casecast.formats.events.tables import Table
from casecast.formats.events.ties import FIRST_ROWS, LOPSIDED
from casecast.support.arrays import Ints
from casecast.support.text import as_text, compact, encode, per_value
from casecast.support.wording import counted, listed, quoted

_NO_STEP = re.compile(
    "due(?!dil)|deadline|planned|expected|estimated|promised|target|birth|^dob$|fällig|frist"
    "|^(last|sys)?(updated?|modified|changed|edited|exported|extracted)(at|on|date|time)?$"
    "|^last(update|modif|change|activity)|snapshot"
)


def is_wide(table: Table, settings: Settings) -> bool:
    """A model of a wide table also takes a log that plainly has a row per event."""
    if not settings.wide or "wide" not in settings.saved:
        return settings.wide
    names = list(map(roles.plain, table.columns))
    return not (roles.candidates("activity", names) and any("timestamp" in n for n in names))


def long_table(table: Table, settings: Settings) -> tuple[Table, str]:
    """An event for each date, and the steps as `A+B`. Other columns describe the case."""
    if settings.timestamp is not None:
        raise UsageError(
            "With `wide`, each step has its own date column; leave out `timestamp`, and to choose "
            "the steps, name their columns with `activity`."
        )
    source, notes = table.source, table.notes
    columns = Columns(pl.LazyFrame(table.columns))
    settings = settings.for_columns(list(table.columns), notes)
    case = role_columns("case", settings.case, table.columns, columns.same, source)
    if settings.case is None:
        notes.append(f"Cases are read from {quoted(case[0])}.")
    parts = [table.columns[name] for name in case]
    ids = joined_series(parts) if len(parts) > 1 else parts[0]
    is_header = (as_text(ids).cast(pl.String) == "+".join(case)).fill_null(False)
    cells = {n: as_text(c.filter(~is_header)) for n, c in table.columns.items() if n not in case}
    no_dates = [*MISSING, *placeholder_spellings([encode(text)[1] for text in cells.values()])]
    cells = {name: _dates_only(text, no_dates) for name, text in cells.items()}
    table.keep_rows(~is_header.to_numpy())
    ids, dates = ids.filter(~is_header), Columns(pl.LazyFrame(cells))
    steps = _steps(dates, settings, source, notes)
    times = [
        joined_time([cells[name] for name in parts], clock_format(dates, parts, settings), settings)
        .cast(pl.String)
        .fill_null(cells[step].cast(pl.String))  # a date may lack its clock
        for step, parts in steps.items()
    ]
    time = one_column(times, [True] * len(times), settings, notes)
    try:
        instants = parse_times(time, settings.timestamp_format).instants
    except InputError:  # reading the events will say why
        instants = np.full(len(time), NO_TIME)
    happened = time.is_not_null().to_numpy() & ~placeholders(instants)
    instants = np.where(happened, instants, NO_TIME).reshape(len(steps), len(ids))
    happened = happened.reshape(instants.shape)
    if table.files is not None:
        recency = file_recency(table.files, instants.max(axis=0, initial=NO_TIME))
        rows = pl.DataFrame({"case": ids, "recency": recency})
        newest = rows.select(pl.col("recency") == pl.col("recency").max().over("case")).to_series()
        if older := int((~newest).sum()):
            notes.append(f"Left out {counted(older, 'row')} of cases that a newer file holds too.")
        happened &= newest.to_numpy()
    order = np.arange(len(steps)) if settings.activity else _usual_order(instants)
    # Row by row, so that a case's ties keep the order of the steps.
    row, place = np.nonzero(happened[order].T)
    step = order[place]
    rest = [name for name in table.columns if len(case) > 1 or name not in case]
    rest = [name for name in rest if not any(name in parts for parts in steps.values())]
    check_table_size(source, len(row), len(rest) + 3)
    if not len(row):
        raise InputError(f"{source} has no date in {listed(steps)}; name a file with events.")
    time = time.gather(step * len(ids) + row)
    names = pl.Series(list(steps))
    events = {CASE: ids.gather(row), ACTIVITY: compact(names.gather(step)), TIMESTAMP: time}
    if undated := ids.drop_nulls().n_unique() - events[CASE].drop_nulls().n_unique():
        notes.append(f"Left out {counted(undated, 'case')} without a date.")
    distinct = pl.DataFrame(events).select(pl.struct(pl.all()).is_first_distinct()).to_series()
    for name in rest:
        events[CASE_PREFIX + (roles.case_attribute(name) or name)] = table.columns[name].gather(row)
    events = {name: column.alias(name) for name, column in events.items()}
    events[TIMESTAMP] = time.alias("a step's column")

    def locate(event: int) -> str:
        return f"{table.locate(int(row[event]))}, column {quoted(names[int(step[event])])}"

    long = replace(table, columns=events, locate=locate, files=None)
    if not distinct.all():
        notes.append(f"Counted once {counted(int((~distinct).sum()), 'date')} that a case repeats.")
        long.keep_rows(distinct.to_numpy())
    return long, "+".join(names.gather(order))


def _usual_order(instants: Ints) -> Ints:
    """The columns from left to right, but each after those whose dates nearly always come first."""
    steps, count = instants[:, :FIRST_ROWS], len(instants)
    earlier = np.array([((step < steps) & (step != NO_TIME)).sum(axis=1) for step in steps])
    precedes = (earlier > 0) & (earlier >= LOPSIDED * earlier.T)
    left, order = list(range(count)), []
    while left:
        order.append(left.pop(int(precedes[np.ix_(left, left)].any(axis=0).argmin())))
    return np.array(order)


def _dates_only(column: pl.Series, no_dates: list[str]) -> pl.Series:
    def blanked(text: pl.Series) -> pl.Series:
        is_midnight = text.str.contains("^0+(:00)*$") & bool(roles.names_clock(column.name))
        is_none = text.is_in(no_dates) | (text.str.contains(PLACEHOLDER_TEXT) & ~is_midnight)
        return text.set(is_none.fill_null(False), None)

    return per_value(column, blanked).alias(column.name)


def _steps(
    dates: Columns, settings: Settings, source: str, notes: list[str]
) -> dict[str, tuple[str, ...]]:
    """Each step's date column, and its clock column if it has one."""
    names = dates.types.names()
    if settings.activity is not None:
        wanted = settings.activity
        wanted = wanted if roles.parts_of(wanted, names) else wanted.replace(",", "+")
        found = role_columns("activity", wanted, names, dates.same, source)
    else:
        # By distinct value, so that a column in which most cases say "pending" is not passed over.
        values = {n: Columns(dates.select(n).unique(maintain_order=True)) for n in dates.filled}
        found = [n for n in names if n in values and holds_dates(values[n], n, compact=True)]
        others = [name for name in found if _NO_STEP.search(roles.plain(name))]
        found = [name for name in found if name not in others]
        if not found or (len(found) == 1 and roles.candidates("activity", names)):
            raise InputError(
                f"{source} has no column of dates for each step (it has {listed(names, 30)}); "
                "name them with `activity`, as in A+B, or leave out `wide`."
            )
        plans = f", but not the plans or facts in {listed(others)}" if others else ""
        notes.append(f"Steps are read from {listed(found, 30)}{plans}; `activity` names others.")
    return {name: date_and_clock(dates, names, [name]) or (name,) for name in found}
