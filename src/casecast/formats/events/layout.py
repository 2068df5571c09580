"""What each column of a table is for. Found by queries, so it need not fit in memory."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import polars as pl

from casecast.errors import InputError, UsageError
from casecast.eventlog import roles
from casecast.eventlog.roles import ACTIVITY, CASE, ROW_KIND, TIMESTAMP, UTC_OFFSET
from casecast.eventlog.spellings import take_apart
from casecast.formats.events.columns import choose, require
from casecast.formats.events.settings import Settings
from casecast.support.text import as_text
from casecast.support.wording import counted, listed, quoted

_CLOCK = r"^[0-9]{1,2}:[0-9]{2}(:[0-9]{2}([.,][0-9]+)?)?\s?([aApP][mM])?$"
_COMPACT_CLOCK = "^[0-2][0-9][0-5][0-9][0-5][0-9]$"  # as SAP writes it
_DURATION = "duration|dauer|elapsed|effort|spent|length|wait|processing|service|handl"
_ROUNDED_ID = r"^[1-9][.,][0-9]{1,5}E\+[12][0-9]$"
_EXCEL_DAY_ZERO = "^1899-12-3[01] "  # how a cell with only a time of day is read
_MIDNIGHT = r"[ T]00:00:00(\.0+)?$"
_FIRST_ROWS = 10_000


class Layout(NamedTuple):
    case: str
    activity: str
    time: tuple[str, ...]  # no column, one, or a date and a clock
    event_attributes: tuple[str, ...]
    case_attributes: dict[str, str]  # each one's column
    own: bool  # casecast wrote it with `ROW_KIND`, so nothing was guessed


class Columns:
    """Questions about a table's columns."""

    def __init__(self, frame: pl.LazyFrame) -> None:
        self.frame = frame
        self.types = frame.collect_schema()
        self._numbers = {name: number for number, name in enumerate(self.types)}

    def __getitem__(self, name: str) -> pl.Expr:
        return pl.nth(self._numbers[name])  # `pl.col` takes some names for patterns

    def text(self, name: str) -> pl.Expr:
        return as_text(self[name], self.types[name])

    def select(self, *names: str) -> pl.LazyFrame:
        return self.frame.select(self[name] for name in names)

    def answer(self, question: pl.Expr) -> int:
        return self.frame.select(question).collect(engine="streaming").item()

    @cached_property
    def filled(self) -> set[str]:
        counts = self.frame.count().collect(engine="streaming").row(0, named=True)
        return {name for name, count in counts.items() if count}

    def sample(self, name: str) -> pl.Series:
        first = self.select(name).drop_nulls().head(100).collect(engine="streaming")
        return as_text(first.to_series()).cast(pl.String)

    def same(self, one: str, other: str) -> bool:
        texts = [self.text(name).cast(pl.String) for name in (one, other)]
        return bool(self.answer(texts[0].eq_missing(texts[1]).all()))

    def is_constant(self, name: str, within: str) -> bool:
        pairs = self.select(within, name).drop_nulls().unique()
        return bool(Columns(pairs).answer(pl.first().n_unique() == pl.len()))

    def is_header(self, case: str, activity: str) -> pl.Expr:
        """The header comes again where files were joined."""
        return self.text(activity).eq_missing(activity) & self.text(case).eq_missing(case)


def find_layout(
    columns: Columns, source: str, settings: Settings, notes: list[str]
) -> tuple[Layout, Columns]:
    """The layout, and the table without repeats of its header."""
    names = columns.types.names()
    settings = settings.for_columns(names, notes)
    if any(name.startswith("ocel:") for name in names) and not (CASE in names or settings.case):
        raise object_centric(source)
    own = ROW_KIND in names
    wanted = settings.case or (CASE if own else None)
    case = require("case", wanted, names, columns.same, source)
    wanted = settings.activity or (ACTIVITY if own else None)
    activity = require("activity", wanted, names, columns.same, source)
    if case == activity:
        raise UsageError(f"{quoted(case)} cannot be both case and activity; name two columns.")
    is_header = columns.is_header(case, activity)
    if not own and (repeats := columns.answer(is_header.sum())):
        notes.append(f"Skipped {counted(repeats, 'repeat')} of the header.")
        columns = Columns(columns.frame.filter(~is_header))
    if not own and _mostly(ids := columns.sample(case), _ROUNDED_ID):
        raise InputError(
            f"{source} has case ids like {quoted(ids[0])}, which a spreadsheet has rounded, so "
            "cases have merged; export the log again with that column as text."
        )
    if settings.case is None and case != CASE:
        notes.append(f"Cases are read from {quoted(case)}.")
    if settings.activity is None and activity != ACTIVITY:
        notes.append(f"Activities are read from {quoted(activity)}.")

    def without(role: str, taken: str, names: list[str]) -> list[str]:
        """A role's column is no attribute, and nor are the copies of it that pm4py leaves."""
        rest = [name for name in names if name != taken]
        rivals = [] if own else roles.candidates(role, rest)
        copies = [name for name in rivals if columns.same(name, taken)]
        return [name for name in rest if name not in copies]

    names = without("activity", activity, without("case", case, names))
    marked = [name for name in names if name not in (CASE, settings.timestamp)]
    case_attributes = _case_attributes(columns, marked, case, notes)
    used = {ROW_KIND, UTC_OFFSET, *case_attributes.values()}
    names = [name for name in names if name not in used]
    if own and settings.timestamp is None:
        time: tuple[str, ...] = (TIMESTAMP,) if TIMESTAMP in names else ()
    else:
        time = _time_columns(columns, names, settings.timestamp, source, notes)
        if settings.timestamp is None and len(time) == 1:
            _check_for_case_date(columns, names, time[0], case, source)
    for name in time:
        names = without("timestamp", name, names)
    return Layout(case, activity, time, tuple(names), case_attributes, own), columns


def object_centric(source: object) -> InputError:
    return InputError(
        f"{source} is an object-centric event log (OCEL), which has no single case; "
        "flatten it on one object type and export that as XES or CSV."
    )


def joined_time(parts: Sequence[pl.Series]) -> pl.Series | None:
    """The columns of `Layout.time` as one."""
    if len(parts) < 2:
        return next(iter(parts), None)
    date, clock = (as_text(part).cast(pl.String) for part in parts)
    text = date.str.replace(_MIDNIGHT, "") + " " + clock.str.replace(_EXCEL_DAY_ZERO, "")
    return text.alias(f"{date.name} and {clock.name}")


def _case_attributes(
    columns: Columns, names: list[str], case: str, notes: list[str]
) -> dict[str, str]:
    """The columns that are marked as the case's, if each case has one value."""
    taken: dict[str, str] = {}
    for name in names:
        attribute = roles.case_attribute(name)
        if attribute is None or attribute in taken:
            continue
        if columns.is_constant(name, within=case):
            taken[attribute] = name
        else:
            notes.append(f"{quoted(name)} changes within a case, so it stays with the events.")
    return taken


def _time_columns(
    columns: Columns, names: list[str], wanted: str | None, source: str, notes: list[str]
) -> tuple[str, ...]:
    def named(name: str) -> str:
        return require("timestamp", name, names, columns.same, source)

    if wanted is None:
        usable = [name for name in names if name in columns.filled and not _is_flag(columns, name)]
        found = roles.time_candidates(usable)
        found = found or [name for name in usable if _holds_dates(columns, name)]
    elif wanted.lower() == "none" and wanted not in names:
        found = []
    elif wanted.count("+") == 1 and wanted not in names:
        return tuple(map(named, wanted.split("+")))
    else:
        found = [named(wanted)]
    if not found:
        return ()
    if pair := _date_and_clock(columns, names, found):
        notes.append(f"Times are read from {quoted(pair[0])} and {quoted(pair[1])} together.")
        return pair
    name = choose("timestamp", found, columns.same, source)
    if wanted is None and name != TIMESTAMP:
        _check_for_lone_clock(columns, names, name, source)
    starts = [other for other in names if other != name and roles.is_start(other)]
    if wanted is None and (name != TIMESTAMP or starts):
        also = f"; {listed(starts)} stays an attribute" if starts else ""
        notes.append(f"Times are read from {quoted(name)}{also}.")
    return (name,)


def _mostly(sample: pl.Series, pattern: str) -> bool:
    return 2 * sample.str.contains(pattern).sum() > len(sample)


def _is_flag(columns: Columns, name: str) -> bool:
    """Whether a column such as `Completed` says yes or no instead of when."""
    is_named_so = roles.is_end(name) or roles.is_start(name)
    return is_named_so and _mostly(columns.sample(name), "^([^0-9]+|[01])$")


def _holds_dates(columns: Columns, name: str) -> bool:
    if columns.types[name] in (pl.Datetime, pl.Date):
        return True
    sample = columns.sample(name)
    if roles.is_identifier(name) or not sample.str.contains("[0-9][-/. :年]").any():
        return False
    return 2 * take_apart(sample)["clock"].count() > len(sample)


def _is_clock(columns: Columns, name: str, pattern: str = _CLOCK) -> bool:
    return _mostly(columns.sample(name).str.replace(_EXCEL_DAY_ZERO, ""), pattern)


def _has_clock(columns: Columns, name: str) -> bool:
    sample = columns.sample(name).str.replace(_MIDNIGHT, "")
    return sample.str.contains(":|[0-9]{9}|[0-9] [0-9]{1,2}[.h][0-9]|^[0-9]{5}[.,]").any()


def _date_and_clock(columns: Columns, names: list[str], found: list[str]) -> tuple[str, str] | None:
    """Two columns such as `End date` and `End time` that make one timestamp."""

    def stem(name: str) -> str:
        return re.sub("date|time|datum|uhrzeit|zeit|of|day", "", roles.plain(name))

    related = [name for name in names if stem(name) == stem(found[0])]
    if len(related) != 2 or not set(found) <= set(related):
        return None
    clocks = [name for name in related if _is_clock(columns, name, f"{_CLOCK}|{_COMPACT_CLOCK}")]
    dates = [name for name in related if name not in clocks]
    return (dates[0], clocks[0]) if len(dates) == 1 and not _has_clock(columns, dates[0]) else None


def _check_for_case_date(
    columns: Columns, names: list[str], date: str, case: str, source: str
) -> None:
    """A `created_at` or `End date` that no case changes may be the case's, not the events'."""
    if not (roles.is_start(date) or roles.is_end(date) or roles.plain(date).startswith("created")):
        return
    first_rows = Columns(columns.frame.head(_FIRST_ROWS))  # these usually settle it
    if not first_rows.is_constant(date, within=case):
        return
    dates = (n for n in names if n != date and n in columns.filled and _holds_dates(columns, n))
    rivals = [name for name in dates if not columns.is_constant(name, within=case)]
    if rivals and columns.is_constant(date, within=case):
        raise InputError(
            f"{source} has several columns that could be the timestamp: {quoted(date)}, which "
            f"never changes within a case, and {listed(rivals)}; choose one with `timestamp`."
        )


def _check_for_lone_clock(columns: Columns, names: list[str], date: str, source: str) -> None:
    """Bare dates leave a day's events in the file's order, so a clock must not be overlooked."""
    if _has_clock(columns, date):
        return
    for name in names:
        if not re.search(_DURATION, roles.plain(name)) and _is_clock(columns, name):
            raise InputError(
                f"{source} has dates in {quoted(date)}, and {quoted(name)} may be their time of "
                f"day; give `timestamp={quoted(f'{date}+{name}')}` if so, or else {quoted(date)}."
            )
