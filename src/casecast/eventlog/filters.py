"""Keeping some of a log's cases, each of them whole."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from datetime import date, datetime
from typing import Any, Self

import numpy as np

from casecast.errors import InputError, UsageError
from casecast.eventlog.conditions import Condition
from casecast.eventlog.durations import DAY, SECOND
from casecast.eventlog.events import NO_TIME, ExportTime
from casecast.eventlog.log import EventLog
from casecast.eventlog.times import Timestamp, has_times, start_times, timestamp_text
from casecast.eventlog.timestamps import ORDERS, parse_time
from casecast.support.arrays import Bools
from casecast.support.names import Names, names_of, resolve_names
from casecast.support.wording import counted, listed


@dataclass(frozen=True, kw_only=True)
class CaseFilter:
    """The keywords of `filter_log`, which explains them. A case must pass all that are given."""

    where: str | None = None
    from_: Timestamp | None = None
    to: Timestamp | None = None
    with_: Names | None = None
    without: Names | None = None

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Self:
        return cls(**{name: arguments[name] for name in FILTERS if name in arguments})

    def __post_init__(self) -> None:
        if self.where is not None:
            Condition(self.where)
        for name, value in (("from_", self.from_), ("to", self.to)):
            if not isinstance(value, Timestamp | None):
                raise UsageError(f"`{name}` takes a date such as '2024-01-31', not {value!r}.")
        for name in ("with_", "without"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, names_of(getattr(self, name)))
                if not any(text.strip(", ") for text in getattr(self, name)):
                    raise UsageError(f"`{name}` is empty; name an activity.")

    def __bool__(self) -> bool:
        return any(value is not None for value in vars(self).values())

    def apply(self, log: EventLog, known: Collection[str] = ()) -> EventLog:
        """The cases that pass. Activities may be named that are `known`, though not in the log."""
        if not self:
            return log
        passed = self._passed(log, (*known, *log.unfiltered.activities))
        if not (keep := np.logical_and.reduce(list(passed.values()))).any():
            raise self._nothing_left(log, passed)
        text = self.summary(int(keep.sum()), len(log))
        notes, filters = (*log.notes, f"Kept {text}."), (*log.filters, text)
        return replace(_kept(log, keep), notes=notes, filters=filters, whole=log.unfiltered)

    def apply_to_partition(self, log: EventLog, known: Collection[str]) -> EventLog:
        """`apply` for a part of a log's cases, of which none may pass."""
        if not self or not len(log):
            return log
        passed = self._passed(log, known, is_partition=True)
        return _kept(log, np.logical_and.reduce(list(passed.values())))

    def notes_on_partitions(self, counts: Sequence[tuple[int, int]]) -> list[str]:
        """From how many cases each partition kept, and had."""
        if not self:
            return []
        kept, total = map(sum, zip(*counts, strict=True))
        if not kept:
            raise InputError(
                f"The filter leaves {self.summary(0, total)}; `casecast info` with the same filter "
                "shows the values there are."
            )
        return [f"Kept {self.summary(kept, total)}."]

    def summary(self, kept: int, total: int) -> str:
        """
        >>> CaseFilter(to="2024-01-31", without=["Pay", "Cancel"]).summary(2, 5)
        '2 of 5 cases: starting by 2024-01-31; without Pay, Cancel'
        """
        return f"{kept:,} of {counted(total, 'case')}: {self}"

    def __str__(self) -> str:
        parts = {
            "starting from": self.from_,
            "starting by": self.to,
            "with": self.with_ and " or ".join(self.with_),
            "without": self.without and ", ".join(self.without),
            "where": self.where,
        }
        return "; ".join(f"{word} {value}" for word, value in parts.items() if value is not None)

    def _passed(
        self, log: EventLog, known: Collection[str], *, is_partition: bool = False
    ) -> dict[str, Bools]:
        passed = {}
        if self.from_ is not None or self.to is not None:
            passed["period"] = self._in_period(log)
        if self.with_ is not None:
            passed["with"] = _having(log, self.with_, known)
        if self.without is not None:
            passed["without"] = ~_having(log, self.without, known)
        if self.where is not None:
            passed["where"] = Condition(self.where).cases(log, is_partition=is_partition)
        return passed

    def _in_period(self, log: EventLog) -> Bools:
        if log.times is None:
            raise InputError(
                "`from_` and `to` need timestamps; name their column with `timestamp`."
            )
        starts = local = start_times(log)
        inside = starts != NO_TIME
        if log.utc_offsets is not None and inside.any():
            offsets = log.utc_offsets.take(log.offsets[:-1], mode="clip")
            local = starts + offsets.astype(np.int64) * SECOND
        order = log.reading.get("timestamp_format")
        for value, is_last in ((self.from_, False), (self.to, True)):
            if value is None:
                continue
            text = value.isoformat() if isinstance(value, date) else str(value)
            bound, offset = parse_time(text, order if order in ORDERS else None)
            if log.utc_offsets is None:
                bound += (offset or 0) * SECOND
            is_day = bound % DAY == 0 and ":" not in text and not isinstance(value, datetime)
            times = local if offset is None else starts
            inside &= times <= bound + (DAY - 1) * is_day if is_last else times >= bound
        return inside

    def _nothing_left(self, log: EventLog, passed: Mapping[str, Bools]) -> InputError:
        """Show the values behind the filters that no case passes, or else behind all."""
        blamed = {name for name, cases in passed.items() if not cases.any()} or set(passed)
        facts = []
        if "period" in blamed and has_times(log):
            starts = (starts := start_times(log))[starts != NO_TIME]
            first, last = (timestamp_text(log, int(time)) for time in (starts.min(), starts.max()))
            facts.append(f"cases start from {first} to {last}")
        if blamed & {"with", "without"}:
            facts.append(f"the activities are {listed(log.activities, 30)}")
        if "where" in blamed and self.where is not None:
            facts.append(Condition(self.where).values(log))
        return InputError(
            f"The filter leaves {self.summary(0, len(log))}. In the log, "
            f"{'; '.join(facts) or 'no case has a time'}."
        )


FILTERS = tuple(field.name for field in fields(CaseFilter))


def _kept(log: EventLog, keep: Bools) -> EventLog:
    if log.exported is None and log.times is not None and has_times(log):
        log = replace(log, exported=ExportTime(int(log.times.max())))
    return log if keep.all() else log.take(np.flatnonzero(keep))


def _having(log: EventLog, names: Names, known: Collection[str]) -> Bools:
    activities = sorted({*log.activities, *known})
    try:
        wanted = resolve_names(names, activities, "activity")
    except UsageError as error:
        choices = f" The activities are {listed(activities, 30)}." * str(error).endswith("?")
        raise UsageError(f"{error}{choices}") from None
    return np.diff(np.flatnonzero(log.events_of(wanted)).searchsorted(log.offsets)) > 0
