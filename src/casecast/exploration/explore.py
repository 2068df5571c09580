"""`explore`: what a process looks like, and where it is slow."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from casecast.errors import UsageError
from casecast.eventlog.attributes import attribute_named, column_names
from casecast.eventlog.durations import Duration
from casecast.eventlog.log import EventLog
from casecast.eventlog.open_cases import CaseRule
from casecast.eventlog.times import known_end, require_times
from casecast.exploration import counts, over_time
from casecast.exploration.differences import differences
from casecast.exploration.groups import QUARTER, Groups, groups_of
from casecast.exploration.over_time import Lifetimes
from casecast.formats.logs import LogLike, as_log
from casecast.support.display import ShownAsHtml
from casecast.support.names import Names, unknown_name

FRACTIONS = (0.1, 0.25, 0.5, 0.75, 0.9)


@dataclass(frozen=True, eq=False, repr=False)
class Exploration(ShownAsHtml):
    """Polars frames, each worked out when it is first used. Times are in seconds."""

    log: EventLog
    by: str | None  # the column that groups cases; None for the quarter in which they began
    rule: CaseRule

    def __repr__(self) -> str:
        return f"Exploration({self.log!r})"

    @cached_property
    def activities(self) -> pl.DataFrame:
        """`activity`, `events`, `cases` and `repeating_cases`; with start times, the work too."""
        return counts.activity_counts(self.log)

    @cached_property
    def edges(self) -> pl.DataFrame:
        """`from`, `to`, `count`, and the median and total time; with start times, the wait too."""
        return counts.edge_counts(self.log)

    @cached_property
    def variants(self) -> pl.DataFrame:
        """`activities` and `cases`."""
        return counts.variant_counts(self.log)

    @cached_property
    def handovers(self) -> pl.DataFrame:
        """The edges by their total time, or with start times their wait, and its `fraction`."""
        total = pl.col("total_seconds" if self.log.starts is None else "total_wait_seconds")
        slow = self.edges.filter(total > 0).sort(total, descending=True, maintain_order=True)
        return slow.with_columns(fraction=total / total.sum())

    @cached_property
    def rework(self) -> pl.DataFrame:
        """The activities that some case repeats, by their `repeats`."""
        repeats = pl.col("events") - pl.col("cases")
        table = self.activities.select("activity", "cases", "repeating_cases", repeats=repeats)
        repeated = table.filter(pl.col("repeats") > 0)
        return repeated.sort("repeats", descending=True, maintain_order=True)

    @cached_property
    def durations(self) -> pl.DataFrame:
        """The `seconds` within which a `fraction` of cases finish, allowing for the open ones."""
        seconds = pl.Series(self._lifetimes.table().quantiles(FRACTIONS), dtype=pl.Float64)
        return pl.DataFrame({"fraction": FRACTIONS, "seconds": seconds})

    @cached_property
    def timeline(self) -> pl.DataFrame:
        """`period`, `arrivals`, `completions`, and the cases `in_progress` at its end."""
        return over_time.timeline(self._lifetimes)

    @cached_property
    def waiting(self) -> pl.DataFrame:
        """The open cases by their last `activity`, with the median and the longest time since."""
        rule, log = self._rule, self.marked
        return over_time.waiting(log, ~log.finished & rule.running(log, self._as_of))

    @cached_property
    def groups(self) -> pl.DataFrame:
        """Per `group`: its cases, the open ones, events, variants, and the median duration."""
        log, (names, group) = self.marked, self._groups
        cases = {"group": group, "open": ~log.finished, "events": log.lengths}
        table = pl.DataFrame(cases | {"variant": log.variants.of_case}).group_by("group")
        figures = pl.col("open", "events").sum(), pl.col("variant").n_unique().alias("variants")
        lifetimes, too_recent = self._lifetimes, self._lifetimes.too_recent(group, len(names))
        medians = [
            None if too_recent[n] else lifetimes.table(group == n).quantiles([0.5])[0]
            for n in range(len(names))
        ]
        counted = table.agg(pl.len().alias("cases"), *figures).sort("group")
        seconds = pl.Series(medians, dtype=pl.Float64)
        return counted.with_columns(group=pl.Series(names, dtype=pl.String), median_seconds=seconds)

    @cached_property
    def differences(self) -> pl.DataFrame:
        """Per `figure` and `group`, its `value` and the `others`'. Those `beyond_noise` lead."""
        return differences(self.marked, self._groups, self._lifetimes)

    def group(self, name: str) -> "Exploration":
        """The same frames for one group's cases."""
        names, group = self._groups
        if name not in names:
            raise unknown_name(name, names, "group")
        ids = self.marked.case_ids.filter(group == names.index(name))
        cases = np.flatnonzero(self.log.case_ids.is_in(ids.implode()).to_numpy())
        return Exploration(self.log.take(cases), self.by, self._rule)

    @cached_property
    def marked(self) -> EventLog:
        """The log as it stood at its export, with its finished cases marked."""
        return self._rule.mark(self.log, self._as_of)

    @cached_property
    def notes(self) -> list[str]:
        """On which cases count as open."""
        return self._rule.notes(self.marked, self._as_of) if self._rule.tells_finished else []

    @cached_property
    def _as_of(self) -> int | None:
        return known_end(self.log)

    @cached_property
    def _rule(self) -> CaseRule:
        return self.rule.inferring(self.log)

    @cached_property
    def _lifetimes(self) -> Lifetimes:
        return Lifetimes.of(self.marked)

    @cached_property
    def _groups(self) -> Groups:
        # The rule takes its own column out of the marked log.
        return groups_of(CaseRule().mark(self.log, self._as_of), self.by)


def explore(
    log: LogLike,
    *,
    by: str | None = None,
    ends_with: Names = (),
    finished: str | None = None,
    finished_after: Names = (),
    all_finished: bool = False,
    dormant_after: Duration | None = None,
) -> Exploration:
    """Count what happened, and measure how long it took.

    Args:
        by: the column whose values are compared; by default the quarter in which cases began.
        ends_with, finished, finished_after, all_finished, dormant_after: the rule for open cases,
            as in `train`. Without one it is inferred.

    >>> log = EventLog.from_traces([["order", "pay"], ["order", "remind", "remind", "pay"]])
    >>> explore(log).edges.select("from", "to", "count").row(0)
    ('order', 'pay', 1)
    >>> explore(log).rework.select("activity", "repeats").rows()
    [('remind', 1)]
    """
    log = as_log(log)
    if log.exported is not None and not log.exported.is_clear:  # the late events may be real
        log = replace(log, exported=None)
    if not isinstance(by, str | None):
        raise UsageError(f"`by` takes the name of one column, not {by!r}.")
    column = None if by is None else attribute_named(log, by)
    if by is not None and column is None:
        if by.strip().casefold() != QUARTER:
            raise unknown_name(by, [*column_names(log), QUARTER], "column")
        require_times(log, "`by='quarter'`")
    rule = CaseRule(
        ends_with, finished, dormant_after, finished_after=finished_after, all_finished=all_finished
    )
    return Exploration(log, column, rule.checked(log))
