"""What each column of a table is for. Found by queries, so it need not fit in memory."""

from typing import NamedTuple

from casecast.errors import InputError, UsageError
from casecast.eventlog import roles
from casecast.eventlog.roles import ACTIVITY, CASE, ROW_KIND, TIMESTAMP, UTC_OFFSET
from casecast.formats.events.clocks import (
    clock_format,
    date_and_clock,
    holds_dates,
    is_clock,
    lone_clocks,
)
from casecast.formats.events.columns import Columns, choose, mostly, role_columns
from casecast.formats.events.settings import Settings
from casecast.support.wording import counted, listed, quoted

_ROUNDED_ID = r"^[1-9][.,][0-9]{1,5}E\+[12][0-9]$"
_FIRST_ROWS = 10_000


class Layout(NamedTuple):
    case: str
    activity: str
    time: tuple[str, ...]  # no column, one, or a date and a clock
    event_attributes: tuple[str, ...]
    case_attributes: dict[str, str]  # each one's column
    own: bool  # casecast wrote it with `ROW_KIND`, so nothing was guessed
    joined: dict[str, list[str]]  # the parts of a case or activity column that the file lacks
    clock: str | None  # see `clock_format`
    lone_clock: str | None  # beside bare dates; it orders their ties


def find_layout(
    columns: Columns, source: str, settings: Settings, notes: list[str]
) -> tuple[Layout, Columns]:
    """The layout, and the table with its joined columns and without repeats of its header."""
    names = columns.types.names()
    settings = settings.for_columns(names, notes)
    if any(name.startswith("ocel:") for name in names) and not (CASE in names or settings.case):
        raise object_centric(source)
    own = ROW_KIND in names
    wanted = settings.case or (CASE if own else None)
    case_parts = role_columns("case", wanted, names, columns.same, source)
    wanted = settings.activity or (ACTIVITY if own else None)
    activity_parts = role_columns("activity", wanted, names, columns.same, source)
    case, activity = "+".join(case_parts), "+".join(activity_parts)
    joined = {"+".join(parts): parts for parts in (case_parts, activity_parts) if len(parts) > 1}
    columns = columns.with_joined(joined)
    if case == activity:
        raise UsageError(f"{quoted(case)} cannot be both case and activity; name two columns.")
    is_header = columns.is_header(case, activity)
    if not own and (repeats := columns.answer(is_header.sum())):
        notes.append(f"Skipped {counted(repeats, 'repeat')} of the header.")
        columns = Columns(columns.frame.filter(~is_header))
    for part in () if own else case_parts:
        if mostly(ids := columns.sample(part), _ROUNDED_ID):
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
        time = _time_columns(columns, names, settings.timestamp, case, source, notes)
        if settings.timestamp is None and len(time) == 1:
            _check_for_case_date(columns, names, time[0], case, source)
    for name in time:
        names = without("timestamp", name, names)
    clocks = lone_clocks(columns, names, time[0]) if len(time) == 1 and not own else []
    clock, lone_clock = clock_format(columns, time, settings), next(iter(clocks), None)
    layout = Layout(
        case, activity, time, tuple(names), case_attributes, own, joined, clock, lone_clock
    )
    return layout, columns


def object_centric(source: object) -> InputError:
    return InputError(
        f"{source} is an object-centric event log (OCEL), which has no single case; "
        "flatten it on one object type and export that as XES or CSV."
    )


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
    columns: Columns, names: list[str], wanted: str | None, case: str, source: str, notes: list[str]
) -> tuple[str, ...]:
    if wanted is None:
        usable = [name for name in names if name in columns.filled and not _is_flag(columns, name)]
        found = roles.time_candidates(usable)
        found = found or _date_columns(columns, usable, case)
    elif wanted.lower() == "none" and wanted not in names:
        found = []
    else:
        found = role_columns("timestamp", wanted, names, columns.same, source)
        if len(found) > 2:
            raise UsageError(f"`timestamp` joins a date and a clock, not {listed(found)}.")
        if len(found) == 2:
            return tuple(found)
    if not found:
        return ()
    if pair := date_and_clock(columns, names, found):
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


def _date_columns(columns: Columns, names: list[str], case: str) -> list[str]:
    """A number like 20240131 counts beside its clock or, failing all else, if it changes."""
    dates = [name for name in names if holds_dates(columns, name)]
    numbers = [n for n in names if n not in dates and holds_dates(columns, n, compact=True)]
    dates += [name for name in numbers if date_and_clock(columns, names, [name])]
    return dates or [name for name in numbers if not columns.is_constant(name, within=case)]


def _is_flag(columns: Columns, name: str) -> bool:
    """Whether a column such as `Completed` says yes or no instead of when."""
    is_named_so = roles.is_end(name) or roles.is_start(name)
    return is_named_so and mostly(columns.sample(name), "^([^0-9]+|[01])$")


def _check_for_case_date(
    columns: Columns, names: list[str], date: str, case: str, source: str
) -> None:
    """A `created_at` or `End date` that no case changes may be the case's, not the events'."""
    if not (roles.is_start(date) or roles.is_end(date) or roles.plain(date).startswith("created")):
        return
    first_rows = Columns(columns.frame.head(_FIRST_ROWS))  # these usually settle it
    if not first_rows.is_constant(date, within=case):
        return
    dates = (n for n in names if n != date and n in columns.filled and holds_dates(columns, n))
    rivals = [name for name in dates if not columns.is_constant(name, within=case)]
    if rivals and columns.is_constant(date, within=case):
        raise InputError(
            f"{source} has several columns that could be the timestamp: {quoted(date)}, which "
            f"never changes within a case, and {listed(rivals)}; choose one with `timestamp`."
        )


def _check_for_lone_clock(columns: Columns, names: list[str], found: str, source: str) -> None:
    """Neither overlook a clock beside bare dates, nor take a clock's 71500 for a day of Excel's."""
    pairs = [
        (found, name) for name in lone_clocks(columns, names, found) if is_clock(columns, name)
    ]
    if mostly(columns.sample(found), "^[0-9]{1,6}$"):
        dates = (name for name in names if holds_dates(columns, name, compact=True))
        pairs += [(date, found) for date in dates if lone_clocks(columns, [found], date)]
    if pairs:
        date, clock = pairs[0]
        raise InputError(
            f"{source} has dates in {quoted(date)}, and {quoted(clock)} may be their time of "
            f"day; give `timestamp={quoted(f'{date}+{clock}')}` if so, or else {quoted(found)}."
        )
