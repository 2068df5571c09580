"""Which cases are finished, open or dormant, and a log as it stood at some time."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Self

import numpy as np
import polars as pl

from casecast.errors import UsageError
from casecast.eventlog.attributes import CASE_PREFIX
from casecast.eventlog.durations import DAY, Duration, parse_duration
from casecast.eventlog.endings import InferredEndings
from casecast.eventlog.export_time import Days
from casecast.eventlog.log import EventLog, Prefixes
from casecast.eventlog.prefixes import last_codes, whole_cases
from casecast.eventlog.splits import before
from casecast.eventlog.status import check_status, dated_after, flagged, is_stamped, parse_status
from casecast.eventlog.steps import has_step_under_way, interrupted, without_undated_endings
from casecast.eventlog.times import (
    end_of,
    has_times,
    idle_times,
    known_end,
    last_times,
    require_times,
    start_times,
)
from casecast.support.arrays import Bools, Ints, offsets_of
from casecast.support.names import Names, names_of, resolve_names
from casecast.support.state import State
from casecast.support.wording import counted, listed

_PRINTED_ENDINGS = 12
_MIN_CASES, _MIN_DAYS = 30, 7
_MIN_STOPS = 10  # fewer cases could all be waiting by chance
_STOP_FRACTION = 0.95  # in real logs, a stray event follows even a clear ending
_NO_ENDINGS = (
    "Every case counts as finished, as the log's times show no endings. If some are still running, "
    "say which are finished with `ends_with`, `finished_after` or `finished`."
)


@dataclass(frozen=True)
class CaseRule:
    """How to tell finished cases from open ones. A case is finished if any test says so.

    >>> log = EventLog.from_traces([["order", "pay"], ["order"], ["order", "cancel"]])
    >>> CaseRule(ends_with="pay,cancel").mark(log).finished.tolist()
    [True, False, True]
    """

    ends_with: Names = ()
    finished: str | None = None  # COLUMN or COLUMN=VALUE,VALUE
    dormant_after: Duration | None = None  # such as "365d"
    finished_after: Names = field(default=(), kw_only=True)  # wherever in the case they stand
    all_finished: bool = field(default=False, kw_only=True)  # infer nothing
    inferred: InferredEndings | None = field(default=None, kw_only=True, repr=False)
    # Until `checked`, the activities may hold commas between names, or typos.
    is_checked: bool = field(default=False, kw_only=True, repr=False, compare=False)
    max_idle: int | None = field(init=False, repr=False)  # `dormant_after` in microseconds

    def __post_init__(self) -> None:
        endings, dormant = names_of(self.ends_with), self.dormant_after
        settling = names_of(self.finished_after)
        if not all(text.strip(", ") for text in (*endings, *settling, *names_of(self.finished))):
            raise UsageError("The rule for finished cases is empty; name an activity or a column.")
        if self.all_finished and (endings or settling or self.finished):
            raise UsageError("`all_finished` leaves no case open; give it or a rule, not both.")
        object.__setattr__(self, "finished_after", settling)
        max_idle = None if dormant is None else parse_duration(dormant, "`dormant_after`")
        object.__setattr__(self, "ends_with", endings)
        object.__setattr__(self, "max_idle", max_idle)

    @property
    def tells_finished(self) -> bool:
        return bool(self.ends_with or self.finished or self.finished_after or self.inferred)

    def updated(self, other: "CaseRule | None") -> "CaseRule":
        """This rule, with the parts that the other one gives."""
        if other is None:
            return self
        source = other if other.tells_finished or other.all_finished else self
        return replace(source, dormant_after=other.dormant_after or self.dormant_after)

    def checked(self, log: EventLog, known: Collection[str] = ()) -> Self:
        """The rule with activities spelt as in the log, or else as known. A typo is an error."""
        if not isinstance(log, EventLog):
            raise UsageError("A rule marks an event log; read the frame with read_log first.")
        if self.dormant_after is not None:
            require_times(log, "`dormant_after`")
        activities = sorted({*log.activities, *log.unfiltered.activities, *known})
        if self.finished is not None:
            check_status(self.finished, log.unfiltered)
        return replace(
            self,
            ends_with=resolve_names(self.ends_with, activities, "activity"),
            finished_after=resolve_names(self.finished_after, activities, "activity"),
            is_checked=True,
        )

    def inferring(self, log: EventLog, as_of: int | None = None) -> Self:
        """The rule, with endings inferred from the log at `as_of` if nothing else tells them.

        A log that is marked already, or has no times, stays as it is.
        """
        if self.tells_finished or self.all_finished or not (has_times(log) and log.finished.all()):
            return self
        as_of = end_of(log) if as_of is None else as_of
        then = as_it_stood(log.unfiltered, as_of)  # a filter may leave too few cases to tell
        if not has_times(then):
            return self
        found = InferredEndings.of(then, as_of)
        # Finding no ending means that all cases are open, if the log could have shown one.
        could_show = len(then) >= _MIN_CASES and len(Days.of(then).last) >= _MIN_DAYS
        return replace(self, inferred=found) if found.endings or could_show else self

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
            "finished_after": self.finished_after,
            "inferred": self.inferred and self.inferred.to_state(),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        inferred = state.get("inferred")
        return cls(
            state["ends_with"],
            state["finished"],
            state["dormant_after"] and timedelta(microseconds=state["dormant_after"]),
            finished_after=state.get("finished_after", ()),
            inferred=inferred and InferredEndings.from_state(inferred),
            is_checked=True,
        )

    def column(self, log: EventLog) -> str | None:
        """The attribute that says which cases are finished."""
        return None if self.finished is None else parse_status(self.finished, log)[0]

    def mark(self, log: EventLog, as_of: int | None = None) -> EventLog:
        """The log with `finished` set, as it stood at `as_of` if that is given.

        Later events and cases are gone, and so are the column that tells finished cases and the
        events that follow a `finished_after` activity.
        """
        if not self.is_checked:
            return self.checked(log).mark(log, as_of)
        if as_of is None and self.tells_finished and log.exported and log.exported.is_clear:
            as_of = log.exported.time
        log = without_undated_endings(log)
        then = log if as_of is None else as_it_stood(log, as_of)
        if not self.tells_finished:
            busy = has_step_under_way(then)
            return replace(then, finished=then.finished & ~busy) if busy.any() else then
        finished = self.at_an_ending(then, known_end(log) if as_of is None else as_of)
        if self.finished is not None:
            name, values = parse_status(self.finished, log)
            says_so = flagged(then, name, values)
            if as_of is not None and as_of < end_of(log):
                # An export may write its day's state onto every row: a case that went on was open.
                begun = cases_begun(log, as_of)
                went_on = is_stamped(log, name)[begun] & (then.lengths < log.lengths[begun])
                says_so = says_so & ~went_on & ~dated_after(then, name, as_of)
            finished = finished | says_so
            events = then.event_attributes.drop(name, strict=False)
            cases = then.case_attributes.drop(name.removeprefix(CASE_PREFIX), strict=False)
            then = replace(then, event_attributes=events, case_attributes=cases)
        then = self._until_finished(then)
        return replace(then, finished=finished & ~has_step_under_way(then))

    def _until_finished(self, log: EventLog) -> EventLog:
        """A case is over at its first `finished_after` activity, whatever is logged later."""
        if not self.finished_after:
            return log
        passed = offsets_of(log.events_of(names_of(self.finished_after)))
        keep = passed[:-1] == np.repeat(passed[log.offsets[:-1]], log.lengths)
        return log.keep_events(keep).recode(log.activities)

    def at_an_ending(self, log: EventLog, as_of: int | None = None) -> Bools:
        """The cases that their activities, and their idle time at `as_of`, show to be finished."""
        if self.inferred is not None:
            return self.inferred.finished(log, as_of)
        is_ending = np.array([*(name in self.ends_with for name in log.activities), False])
        finished = is_ending[last_codes(log, whole_cases(log))]
        if self.finished_after:
            finished |= log.count_per_case(log.events_of(names_of(self.finished_after))) > 0
        return finished

    @property
    def guess(self) -> str:
        """The inferred endings as the nearest option, to end a sentence with."""
        usual = () if self.inferred is None else self.inferred.activities[:_PRINTED_ENDINGS]
        return f": about `ends_with={','.join(usual)!r}`" if usual else ""

    def notes(self, log: EventLog, as_of: int | None) -> list[str]:
        """What the rule made of a marked log, and how to correct what was inferred."""
        if not self.tells_finished:
            is_unasked = log.finished.all() and not self.all_finished
            return [_NO_ENDINGS] * bool(is_unasked)
        notes = [f"Cases: {counts_text(self.count_cases(log, as_of))}."]
        if self.inferred is None:
            return notes + self._missed_endings(log)
        usual = CaseRule(self.inferred.activities[:_PRINTED_ENDINGS])
        others = int((log.finished & ~usual.at_an_ending(log)).sum())
        text = f"No rule says which cases are finished, so that was inferred{self.guess}"
        if others:
            text += (
                f"{', and also' if usual.ends_with else ':'} {counted(others, 'case')} whose "
                "history and idle time are those of cases that rarely go on"
            )
        return [f"{text}. Give a rule to correct it, or `all_finished`.", *notes]

    def _missed_endings(self, log: EventLog) -> list[str]:
        """A note on the activities where cases count as open, although hardly any go on."""
        # A column knows better, and an export of open cases alone lacks the steps that follow.
        if self.finished or not log.finished.any():
            return []
        last = last_codes(log, whole_cases(log))[~log.finished & ~has_step_under_way(log)]
        stops = np.bincount(last[last >= 0], minlength=len(log.activities))
        events = np.bincount(log.codes, minlength=len(log.activities))
        missed = np.flatnonzero(stops >= np.maximum(_MIN_STOPS, _STOP_FRACTION * events))
        if not len(missed):
            return []
        option = "ends_with" if self.ends_with else "finished_after"
        return [
            f"{counted(stops[missed].sum(), 'case')} stop at a step that hardly any case leaves: "
            f"{listed(log.activities[code] for code in missed)}. If those cases are finished, "
            f"add the step to `{option}`."
        ]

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


def marked(log: EventLog, rule: CaseRule, *, infer: bool) -> EventLog:
    """The log with its finished cases marked, and notes on them after its own.

    With `infer`, a missing rule is inferred. Otherwise the cases then stay as they are.
    """
    rule = rule.checked(log).inferring(log) if infer else rule.checked(log)
    if not rule.tells_finished:
        return replace(log, is_marked=True)
    log = rule.mark(log)
    return replace(log, notes=(*log.notes, *rule.notes(log, known_end(log))), is_marked=True)


def counts_text(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {kind}" for kind, count in counts.items())


def as_it_stood(log: EventLog, as_of: int) -> EventLog:
    """The events up to and including `as_of`, in the cases that had begun."""
    log = without_undated_endings(log)
    if log.times is not None and log.times.max(initial=as_of) <= as_of:
        return log
    then = before(interrupted(log.take(cases_begun(log, as_of)), as_of), as_of + 1)
    return replace(then, finished=then.finished & ~has_step_under_way(then))


def cases_begun(log: EventLog, as_of: int) -> Ints:
    """The cases of `as_it_stood`, by their place in the whole log."""
    first = last_times(log, Prefixes(np.arange(len(log)), np.minimum(log.lengths, 1)))
    return np.flatnonzero((first if log.starts is None else start_times(log)) <= as_of)


def endings(log: EventLog) -> pl.DataFrame:
    """Per last activity: its cases, how often cases go on after it, and their median idle days."""
    rows = whole_cases(log)
    idle = None
    if log.times is not None and has_times(log):
        idle = pl.Series(idle_times(log, rows, end_of(log)) / DAY)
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
