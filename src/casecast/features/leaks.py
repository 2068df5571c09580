"""The leak guard: which columns a forecast may read without being told the future.

Exports often write onto a case's early rows what was known only later. They cannot do so for a
case that is still open, so a column is safe if open cases show it the way that finished cases did
at the same stage. Without enough open cases, a column is left out if it may have been overwritten,
or if it tells the future too well.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from casecast.errors import UsageError
from casecast.eventlog.attributes import CASE_PREFIX, attribute_names, column_names
from casecast.eventlog.events import UNDER_WAY
from casecast.eventlog.log import EventLog
from casecast.eventlog.sampling import sample_cases
from casecast.eventlog.times import known_end
from casecast.features.column_gains import ColumnGains, Futures
from casecast.features.column_levels import CHANGING_FRACTION, ColumnLevels
from casecast.features.column_patterns import (
    follows_the_age,
    is_counter,
    is_identifier,
    marks_last_rows,
    rank_correlation,
)
from casecast.features.columns import CATEGORY, DATE, NUMBER
from casecast.features.matched_cases import MIN_OPEN_CASES, Controls, match_open_cases
from casecast.features.stages import ages, prefixes_ending_at
from casecast.support.arrays import Bools
from casecast.support.names import Names, resolve_names, unknown_name
from casecast.support.wording import quoted
from casecast.support.workers import Threads, in_order

SAFE = ""
IGNORED = "ignored on request"
ONE_VALUE = "has one value only"
IDENTIFIER = "is different for nearly every event or case"
COUNTER = "only numbers the rows or cases"
LATER_DATES = "holds dates later than their events"
NEXT_WAIT = "holds the time until the next event"
TIME_TAKEN = "follows from how long its case has taken"
DIFFERS = "differs in open cases, so it may be filled in afterwards"
UNPROVEN = "{}, and too few open cases bear it out"
CONSTANT = "never changes within a case"
STACKED = "changes only from one {} to the next, as in stacked exports"
NEXT_ROW = "gives the next step away"
LAST_ROW = "gives away which event is the last"
TIME_LEFT = "gives the time that is left away"
BRANCH = "gives away whether {} follows"
OUTCOME = "is named like an outcome, and {}"
NO_GAIN = "tells nothing about what follows"
TOO_MANY = "other columns are fuller, and a model takes at most {}"
OTHERS_GAIN = "other columns that never change tell more, and a model takes at most {}"

MAX_COLUMNS, MAX_AT_CREATION = 40, 12
MIN_GAIN = 0.01
# Open cases are matched within so many steps. Gains are measured on fewer, by the columns' number.
MATCHED_STEPS, MEASURED_CELLS, MEASURED_STEPS = 1_000_000, 1_000_000, (5_000, 30_000)
ROUNDING = 1  # seconds by which a date may follow its event

# Gains that are too good to be believed without open cases.
_STEP_GAIN, _TIME_GAIN, _BRANCH_GAIN = 0.9, 0.6, 0.7
_CORRELATION = 0.9
_CERTAIN_GAIN, _CERTAIN_GAIN_IF_STAMPED = 0.3, 0.05
_AGAINST, _IN_FAVOUR = 3.5, -1.0  # log likelihood ratios
_TESTED_BRANCHES = 6
_MINOR_BRANCH = 0.03  # of the doubt about the most doubtful branch
_ROW_NUMBERS = re.compile(r"(case:)?@@.*index.*|Unnamed: 0|__index_level_\d+__")
# A file that its owner has cut at a past day has open cases that bear out anything.
_OUTCOME_WORDS = re.compile("closed|cancell?ed|outcome|final|resolution|^status$", re.IGNORECASE)


def choose_columns(
    log: EventLog, use_columns: Sequence[str] = (), ignore_columns: Sequence[str] = ()
) -> tuple[tuple[str, ...], dict[str, str]]:
    """The columns to use, and the reason for leaving out each of the others.

    `use_columns` are used whatever the guard finds, beside those that it lets through. Which of
    the safe columns are worth using is decided on this log alone, even if it is part of an export.

    >>> from casecast import simulate_orders
    >>> used, left_out = choose_columns(simulate_orders(100))
    >>> used, list(left_out)
    (('org:resource',), ['amount'])
    """
    names = column_names(log)
    wanted, ignored = _known(use_columns, names), _known(ignore_columns, names)
    free = [name for name in names if name not in wanted | ignored]
    verdicts, guard = _verdicts(log, free)
    left_out = dict.fromkeys(ignored, IGNORED) | {n: v for n, v in verdicts.items() if v != SAFE}
    safe = [name for name in free if name not in left_out]
    gains = _gains_at_creation(log, safe, guard)
    ranked = sorted((name for name in gains if gains[name] >= MIN_GAIN), key=lambda n: -gains[n])
    left_out |= {name: NO_GAIN for name in gains if name not in ranked}
    left_out |= dict.fromkeys(ranked[MAX_AT_CREATION:], OTHERS_GAIN.format(MAX_AT_CREATION))
    changing = [name for name in safe if name not in gains]
    changing.sort(key=lambda name: log.event_attributes[name].null_count())
    spare = [*ranked[:MAX_AT_CREATION], *changing][MAX_COLUMNS:]
    left_out |= dict.fromkeys(spare, TOO_MANY.format(MAX_COLUMNS))
    used = tuple(name for name in names if name not in left_out)
    return used, {name: left_out[name] for name in names if name in left_out}


def with_verdicts(log: EventLog, export: EventLog | None = None) -> EventLog:
    """The log with the guard's verdicts on the export that it is part of; by default, on itself.

    Only the cases that were open on the export's day are evidence. Those that are open in a part
    cut at a past day carry what was written afterwards, so judge first and then split or cut.
    """
    export = log if export is None else export
    return replace(log, column_verdicts=_verdicts(export, column_names(export))[0])


def _known(asked: Sequence[str], names: list[str]) -> set[str]:
    own = [name if name in names else name.removeprefix(CASE_PREFIX) for name in asked]
    if unknown := [name for name in own if name not in names]:
        raise unknown_name(unknown[0], names, "column")
    return set(own)


def _verdicts(log: EventLog, names: Sequence[str]) -> "tuple[dict[str, str], _Guard | None]":
    """Per column, why it is not safe, or `SAFE`; and the guard, if it had to judge them anew."""
    if all(name in log.column_verdicts for name in names):
        return {name: log.column_verdicts[name] for name in names}, None
    guard = _Guard(log)
    verdicts = in_order(Threads(), guard.verdict, [(name,) for name in names])
    return dict(zip(names, verdicts, strict=True)), guard


def _gains_at_creation(
    log: EventLog, names: Sequence[str], guard: "_Guard | None"
) -> dict[str, float]:
    """The best gain on this log of each column that has one value per case."""
    if guard is not None:
        return {name: guard.constant_gains[name] for name in names if name in guard.constant_gains}
    if not names:
        return {}
    sample = log.take(np.flatnonzero(_measured(log, len(names))))
    futures = cache(lambda: Futures(sample, np.ones(len(sample), np.bool_), known_end(log)))
    columns = ((name, ColumnLevels.of(sample, name)) for name in names)
    return {name: futures().gains(column).best for name, column in columns if column.is_constant}


def _measured(log: EventLog, columns: int) -> Bools:
    """Marks a sample of the cases that have events."""
    steps = np.clip(MEASURED_CELLS // max(columns, 1), *MEASURED_STEPS)
    order = np.random.default_rng(0).permutation(len(log))
    marked = np.zeros(len(log), np.bool_)
    marked[order[: np.cumsum(log.lengths[order]).searchsorted(steps) + 1]] = True
    return marked & (log.lengths > 0)


class _Guard:
    """The cases of an export that are needed to judge its columns."""

    def __init__(self, export: EventLog) -> None:
        self.now = known_end(export)
        log, _ = sample_cases(export, MATCHED_STEPS, seed=0)
        if log.stages is not None:  # a step under way has yet to record its results
            log = log.keep_events(log.stages != UNDER_WAY)
        # Without times, nothing says which cases were as slow as the open ones.
        has_open_cases = not (log.is_cut or self.now is None)
        matches = match_open_cases(log, ages(log, self.now)) if has_open_cases else []
        measured = _measured(log, len(column_names(log)))
        needed = measured.copy()
        for each in matches:
            needed[prefixes_ending_at(log, each.events).case] = True
        self.log = log.take(np.flatnonzero(needed))
        self.ages = ages(self.log, self.now)
        self.futures = Futures(self.log, measured[needed], self.now)
        place = np.cumsum(np.repeat(needed, log.lengths)) - 1
        self.controls = [
            Controls(self.log, each._replace(events=place[each.events]), self.futures.branches)
            for each in matches
        ]
        self.has_evidence = bool(matches) and self.controls[0].are_enough
        self.constant_gains: dict[str, float] = {}  # of the columns judged so far

    def verdict(self, name: str) -> str:
        column = ColumnLevels.of(self.log, name)
        if column.has_one_value:
            return ONE_VALUE
        if _ROW_NUMBERS.fullmatch(name) or is_counter(self.log, column):
            return COUNTER
        if is_identifier(self.log, column):
            return IDENTIFIER
        if column.kind == DATE and self._holds_later_dates(column):
            return LATER_DATES
        if self.controls and follows_the_age(self.log, column, self.ages):
            return TIME_TAKEN
        gains = self.futures.gains(column)
        if column.is_constant:
            self.constant_gains[name] = gains.best
        if self._holds_the_wait(column, gains):
            return NEXT_WAIT
        given_away, doubts = _given_away(column, gains), list(_doubts(column, gains))
        doubts += [LAST_ROW] * marks_last_rows(self.log, name, column)
        evidence = self._evidence(column, gains, given_away)
        if self._differs(column, bool(doubts)) or any(min(e) > _AGAINST for e in evidence.values()):
            return DIFFERS
        activities = [self.log.activities[code] for code in self.futures.branches[given_away]]
        tells = [BRANCH.format(quoted(activity)) for activity in activities]
        if tells and _OUTCOME_WORDS.search(name):
            return OUTCOME.format(tells[0])
        if self.has_evidence:
            doubts = [
                t for t, b in zip(tells, given_away, strict=True) if max(evidence[b]) > _IN_FAVOUR
            ]
        else:
            doubts = [" and ".join(doubts[:1] + tells[:1])] if doubts or tells else []
        if not doubts:
            return SAFE
        return UNPROVEN.format(doubts[0]) + _gain_text(name, gains) * column.is_constant

    def _differs(self, column: ColumnLevels, is_doubtful: bool) -> bool:
        """A column that is written with each event and raises no doubt may differ by drift."""
        if not self.controls:
            return False
        if not is_doubtful:
            return all(each.marks_latest_rows(column) for each in self.controls)
        oldest, recent = (each.differences(column) for each in self.controls)
        return bool((oldest * recent > 0).any())

    def _holds_later_dates(self, column: ColumnLevels) -> bool:
        """A due date does so too. But it is not the case's end, and some are yet to come."""
        if self.now is None:
            return True
        filled = ~np.isnan(column.written)
        if (column.latest[filled] > ROUNDING).mean() <= CHANGING_FRACTION:
            return False
        events = self.futures.events
        if not column.is_constant or (
            rank_correlation(column.latest[events], self.futures.durations) > _CORRELATION
        ):
            return True
        is_open = np.repeat(~self.log.finished, self.log.lengths)
        to_come = is_open & (column.written > self.now / 1e6 + ROUNDING)
        return self.has_evidence and not to_come.any()

    def _holds_the_wait(self, column: ColumnLevels, gains: ColumnGains) -> bool:
        if column.kind != NUMBER or column.is_constant or gains.times.peak[0] < _TIME_GAIN / 2:
            return False
        values = column.written[self.futures.events]
        if rank_correlation(values, self.futures.waits) <= _CORRELATION:
            return False
        if not self.has_evidence:
            return True
        # A good estimate is there on an open case's latest row, and is not its wait so far.
        matches = self.controls[0].matches
        latest = matches.events[matches.is_open]
        values, idle = column.written[latest], (self.ages.until - self.ages.at)[latest]
        is_there = len(np.unique(values[~np.isnan(values)])) >= MIN_OPEN_CASES
        return not is_there or rank_correlation(values, idle) > _CORRELATION

    def _evidence(
        self, column: ColumnLevels, gains: ColumnGains, given_away: list[int]
    ) -> dict[int, list[float]]:
        """Per branch that the column tells, the evidence against it from each set of controls.

        The next wait is -2 and the time left -1. Open cases may also look as if a branch came for
        all, as when "rejected" stands until a case is approved.
        """
        if not self.controls:
            return {}
        branches = gains.branches
        order = np.argsort(-branches.gain.round(6), kind="stable")[:_TESTED_BRANCHES].tolist()
        told = [b for b in order if column.is_stamped and branches.each[b] >= MIN_GAIN]
        evidence = {
            branch: [
                max(each.log_ratio(column, each.later[:, branch] == side) for side in (True, False))
                for each in self.controls
            ]
            for branch in {*told, *given_away}
        }
        for time, gain in enumerate(gains.times.each, -2):
            if column.is_stamped and gain >= MIN_GAIN:
                evidence[time] = [c.log_ratio(column, ~c.slow[time]) for c in self.controls]
        return evidence


def _given_away(column: ColumnLevels, gains: ColumnGains) -> list[int]:
    """The branches that the column tells too well, or for certain; of several, the main ones."""
    foresight = gains.foresight
    least = _CERTAIN_GAIN_IF_STAMPED if column.is_stamped else _CERTAIN_GAIN
    too_well = foresight.fraction(foresight.certain) > least
    if not (column.is_constant and column.is_range.any()):
        too_well |= np.maximum(foresight.each, foresight.peak) > _BRANCH_GAIN
        too_well |= gains.branches.each > _STEP_GAIN
    error = gains.branches.error.round(6)
    too_well &= error >= _MINOR_BRANCH * error.max(initial=0)
    gain = (gains.branches.gain * too_well).round(6)
    order = np.argsort(-gain, kind="stable")
    return order[gain[order] > gain.max(initial=0) / 2].tolist()


def _doubts(column: ColumnLevels, gains: ColumnGains) -> Iterator[str]:
    """What is against a column until enough open cases show it like their controls."""
    if column.is_stamped:
        yield CONSTANT if column.period is None else STACKED.format(column.period)
    if gains.times.each.max() > _TIME_GAIN:
        yield TIME_LEFT
    # A state such as "closed" says so at the time.
    if gains.next_step.each[-1] > _STEP_GAIN and (
        column.kind != CATEGORY or np.isnan(column.written).mean() > CHANGING_FRACTION
    ):
        yield LAST_ROW
    if gains.next_step.overall > _STEP_GAIN:
        yield NEXT_ROW


def _gain_text(name: str, gains: ColumnGains) -> str:
    parts = [
        f"{gain:.0%} ({what})"
        for gain, what in (
            (gains.next_step.overall, "next steps"),
            (gains.branches.overall, "later steps"),
            (gains.times.each[1], "remaining time"),
        )
        if gain >= MIN_GAIN
    ]
    if not parts:
        return "; it would gain next to nothing"
    option = f"`use_columns={name!r}`" if "'" not in name else "`use_columns`"
    return f"; if it is known from the start, {option} cuts errors by about {', '.join(parts)}"


def column_settings(
    log: EventLog,
    status: str | None,
    control_flow_only: bool,
    use_columns: Names,
    ignore_columns: Names,
) -> dict[str, Any]:
    """A predictor's settings from what users type. `status` tells the finished cases."""
    names = attribute_names(log)
    used, ignored = (
        [names[name] for name in resolve_names(typed, names, "column")]
        for typed in (use_columns, ignore_columns)
    )
    if status in used:
        raise UsageError(
            f"{quoted(status)} says which cases are finished, which a forecast cannot know; take "
            "it out of `use_columns`."
        )
    if both := [name for name in used if name in ignored]:
        raise UsageError(f"{quoted(both[0])} is both used and ignored; name it in one option.")
    if used and control_flow_only:
        raise UsageError("`control_flow_only` reads no columns; leave out it or `use_columns`.")
    return {
        "control_flow_only": control_flow_only,
        "use_columns": tuple(used),
        "ignore_columns": tuple(name for name in ignored if name != status),
    }


def column_choice(
    log: EventLog, settings: Mapping[str, Any]
) -> tuple[tuple[str, ...], dict[str, str]]:
    """`choose_columns` under these `column_settings`."""
    if settings.get("control_flow_only"):
        return (), dict.fromkeys(column_names(log), IGNORED)
    return choose_columns(log, settings.get("use_columns", ()), settings.get("ignore_columns", ()))


def by_reason(left_out: Mapping[str, str]) -> dict[str, list[str]]:
    """The columns that were left out for each reason.

    >>> by_reason({"a": ONE_VALUE, "b": IGNORED, "c": ONE_VALUE})
    {'has one value only': ['a', 'c'], 'ignored on request': ['b']}
    """
    groups: dict[str, list[str]] = {}
    for name, reason in left_out.items():
        groups.setdefault(reason, []).append(name)
    return groups
