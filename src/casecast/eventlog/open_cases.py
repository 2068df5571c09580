"""Which cases are finished, open or dormant, and a log as it stood at some time."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Self

import numpy as np
import polars as pl

from casecast.errors import InputError, UsageError
from casecast.eventlog.attributes import (
    CASE_PREFIX,
    MISSING,
    attribute_named,
    column_names,
    dates_at,
    values_at,
)
from casecast.eventlog.durations import DAY, SECOND, Duration, parse_duration
from casecast.eventlog.log import EventLog, Prefixes
from casecast.eventlog.prefixes import last_codes, whole_cases
from casecast.eventlog.splits import before
from casecast.eventlog.times import has_times, idle_times, last_times, offset_near, require_times
from casecast.support.arrays import Bools, Ints, offsets_of
from casecast.support.names import Names, names_of, resolve_names, unknown_name
from casecast.support.state import State
from casecast.support.text import as_text
from casecast.support.wording import listed, quoted

_YES = ("true", "yes", "y", "1", "x", "closed", "finished", "done", "complete", "completed")
_NO = ("false", "no", "n", "0", "open", "running", "active")
_NEVER = 9999  # databases write 9999-12-31 for a date that is yet to come


@dataclass(frozen=True)
class CaseRule:
    """How to tell finished cases from open ones. A case is finished if either test says so.

    >>> log = EventLog.from_traces([["order", "pay"], ["order"], ["order", "cancel"]])
    >>> CaseRule(ends_with="pay,cancel").mark(log).finished.tolist()
    [True, False, True]
    """

    ends_with: Names = ()
    finished: str | None = None  # COLUMN or COLUMN=VALUE,VALUE
    dormant_after: Duration | None = None  # such as "365d"
    # Until `checked`, the activities may hold commas between names, or typos.
    is_checked: bool = field(default=False, kw_only=True, repr=False, compare=False)
    max_idle: int | None = field(init=False, repr=False)  # `dormant_after` in microseconds

    def __post_init__(self) -> None:
        endings, dormant = names_of(self.ends_with), self.dormant_after
        if not all(text.strip(", ") for text in (*endings, *names_of(self.finished))):
            raise UsageError("The rule for finished cases is empty; name an activity or a column.")
        max_idle = None if dormant is None else parse_duration(dormant, "`dormant_after`")
        object.__setattr__(self, "ends_with", endings)
        object.__setattr__(self, "max_idle", max_idle)

    @classmethod
    def of(
        cls,
        *,
        ends_with: Names = (),
        finished: str | None = None,
        dormant_after: Duration | None = None,
    ) -> Self:
        """A rule from the keywords of `train`."""
        return cls(ends_with, finished, dormant_after)

    @property
    def tells_finished(self) -> bool:
        return bool(self.ends_with or self.finished)

    def updated(self, other: "CaseRule | None") -> Self:
        """This rule, with the parts that the other one gives."""
        if other is None:
            return self
        source = other if other.tells_finished else self
        dormant_after = other.dormant_after or self.dormant_after
        return type(self)(
            source.ends_with, source.finished, dormant_after, is_checked=source.is_checked
        )

    def checked(self, log: EventLog, known: Collection[str] = ()) -> Self:
        """The rule with activities spelt as in the log, or else as known. A typo is an error."""
        if not isinstance(log, EventLog):
            raise UsageError("A rule marks an event log; read the frame with read_log first.")
        if self.dormant_after is not None:
            require_times(log, "`dormant_after`")
        activities = sorted({*log.activities, *known})
        endings = resolve_names(self.ends_with, activities, "activity")
        return replace(self, ends_with=endings, is_checked=True)

    def as_far_as_known(self, log: EventLog) -> Self:
        """The rule without its column, if the log lacks that."""
        try:
            self.column(log)
        except UsageError:
            return replace(self, finished=None)
        return self

    def to_state(self) -> State:
        return {
            "ends_with": self.ends_with,
            "finished": self.finished,
            "dormant_after": self.max_idle,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        idle = state["dormant_after"] and timedelta(microseconds=state["dormant_after"])
        return cls(state["ends_with"], state["finished"], idle, is_checked=True)

    def column(self, log: EventLog) -> str | None:
        """The attribute that says which cases are finished."""
        return None if self.finished is None else _parse(self.finished, log)[0]

    def mark(self, log: EventLog, as_of: int | None = None) -> EventLog:
        """The log with `finished` set, as it stood at `as_of` if that is given.

        Later events and cases are gone, and so is the column that tells finished cases.
        """
        if not self.is_checked:
            return self.checked(log).mark(log, as_of)
        then = log if as_of is None else as_it_stood(log, as_of)
        if not self.tells_finished:
            return then
        finished = self.at_an_ending(then)
        if self.finished is None:
            return replace(then, finished=finished)
        name, values = _parse(self.finished, log)
        flagged = _flagged(then, name, values)
        if as_of is not None and then is not log:
            # An export may write its own day's state onto every row: a case that went on was open.
            begun = cases_begun(log, as_of)
            flagged = flagged & ~(
                _is_stamped(log, name)[begun] & (then.lengths < log.lengths[begun])
            )
            flagged &= ~_dated_after(then, name, as_of)
        return replace(
            then,
            finished=finished | flagged,
            event_attributes=then.event_attributes.drop(name, strict=False),
            case_attributes=then.case_attributes.drop(name.removeprefix(CASE_PREFIX), strict=False),
        )

    def at_an_ending(self, log: EventLog) -> Bools:
        is_ending = np.array([*(name in self.ends_with for name in log.activities), False])
        return is_ending[last_codes(log, whole_cases(log))]

    def dormant(self, log: EventLog, as_of: int | None) -> Bools:
        """The cases of a marked log that are not known to be finished and have long been idle."""
        if self.max_idle is None or as_of is None:
            return np.zeros(len(log), np.bool_)
        idle = idle_times(log, whole_cases(log), as_of) > self.max_idle
        return idle & ~(log.finished & self.tells_finished)

    def running(self, log: EventLog, as_of: int | None) -> Bools:
        """The cases of a marked log that are worth a forecast: neither finished nor dormant."""
        return ~(log.finished & self.tells_finished) & ~self.dormant(log, as_of)

    def count_cases(self, log: EventLog, as_of: int | None) -> Counter[str]:
        """How many cases of a marked log are of each kind that the rule knows."""
        counts = Counter({"finished": int(log.finished.sum())} if self.tells_finished else {})
        counts["open"] = int(self.running(log, as_of).sum())
        if self.dormant_after is not None:
            counts["dormant"] = int(self.dormant(log, as_of).sum())
        return counts


def counts_text(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {kind}" for kind, count in counts.items())


def as_it_stood(log: EventLog, as_of: int) -> EventLog:
    """The events up to and including `as_of`, in the cases that had begun."""
    if log.times is not None and log.times.max(initial=as_of) <= as_of:
        return log
    return before(log.take(cases_begun(log, as_of)), as_of + 1)


def cases_begun(log: EventLog, as_of: int) -> Ints:
    """The cases of `as_it_stood`, by their place in the whole log."""
    return np.flatnonzero(
        last_times(log, Prefixes(np.arange(len(log)), np.minimum(log.lengths, 1))) <= as_of
    )


def endings(log: EventLog) -> pl.DataFrame:
    """Per last activity: its cases, how often cases go on after it, and their median idle days."""
    rows = whole_cases(log)
    idle = None
    if log.times is not None and has_times(log):
        idle = pl.Series(idle_times(log, rows, int(log.times.max())) / DAY)
    cases = pl.DataFrame({"code": last_codes(log, rows)}).with_columns(idle=idle)
    groups = (
        cases.filter(pl.col("code") >= 0)
        .group_by("code")
        .agg(cases=pl.len(), idle=pl.col("idle").cast(pl.Float64).median())
        .sort("cases", "code", descending=[True, False])
    )
    events = np.bincount(log.codes, minlength=len(log.activities))[groups["code"].to_numpy()]
    return groups.select(
        activity=pl.Series(log.activities, dtype=pl.String).gather(groups["code"]),
        cases="cases",
        goes_on=1 - groups["cases"] / pl.Series(events),
        median_idle_days="idle",
    )


def _parse(text: str, log: EventLog) -> tuple[str, Sequence[str] | None]:
    if name := attribute_named(log, text):
        return name, None
    typed, _, values = text.partition("=")
    if name := attribute_named(log, typed):
        return name, [value.strip().casefold() for value in (values, *values.split(","))]
    raise unknown_name(typed, column_names(log), "column")


def _flagged(log: EventLog, name: str, values: Sequence[str] | None) -> Bools:
    column = (values_at if values else dates_at)(log, name, whole_cases(log))
    if values is None and column.dtype.is_temporal():
        return (column.dt.year() < _NEVER).fill_null(False).to_numpy()
    text = as_text(column).cast(pl.String)
    if values is None:  # an export of open cases only has nothing but NULL for a closing date
        text = text.set(text.is_in(MISSING).fill_null(False), None)
    text = text.str.to_lowercase()
    if values is None and not text.is_in(_YES + _NO).all():
        seen = as_text(column).drop_nulls().unique(maintain_order=True)
        raise InputError(
            f"{quoted(name)} holds {listed(seen)}, not yes and no; say which mean finished, "
            f"as in `finished={quoted(f'{name}={seen[0]}')}`."
        )
    return text.is_in(values or _YES).fill_null(False).to_numpy()


def _dated_after(log: EventLog, name: str, as_of: int) -> Bools:
    """Per case, whether the column holds a date that had not come yet at `as_of`."""
    column = dates_at(log, name, whole_cases(log))
    if column.dtype not in (pl.Datetime, pl.Date):
        return np.zeros(len(log), np.bool_)
    if getattr(column.dtype, "time_zone", None) is None:
        as_of += offset_near(log, as_of) * SECOND
    return (column.dt.epoch("us") > as_of).fill_null(False).to_numpy()


def _is_stamped(log: EventLog, name: str) -> Bools:
    """Per case, whether the column has a value from the first event on that never changes."""
    if name not in log.event_attributes.columns:
        return np.ones(len(log), np.bool_)
    values = log.event_attributes[name]
    first = values.gather(np.repeat(log.offsets[:-1], log.lengths))
    differs = (values.is_not_null() & values.ne_missing(first)).to_numpy()
    return np.diff(offsets_of(differs)[log.offsets]) == 0
