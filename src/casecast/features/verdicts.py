"""The leak guard's verdict on a column: whether reading it would tell a forecast the future.

Exports often write onto a case's early rows what was known only later. They cannot do so for a
case that is still open, so a column is safe if open cases show it the way that finished cases did
at the same stage. Without enough open cases, a column is left out if it may have been overwritten,
or if it tells the future too well.
"""

import re
from collections.abc import Iterator

import numpy as np

from casecast.eventlog.attributes import column_names
from casecast.eventlog.events import UNDER_WAY
from casecast.eventlog.log import EventLog
from casecast.eventlog.sampling import sample_cases
from casecast.eventlog.times import known_end
from casecast.features.binned_column import CHANGING_FRACTION, BinnedColumn
from casecast.features.column_gains import ColumnGains, Suffixes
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
from casecast.support.wording import quoted

SAFE = ""
ONE_VALUE = "has one value only"
IDENTIFIER = "is different for nearly every event or case"
COUNTER = "only numbers the rows or cases"
LATER_DATES = "holds dates later than their events"
NEXT_WAIT = "holds the time until the next event"
TIME_TAKEN = "follows from how long its case has taken"
DIFFERS = "differs in open cases, so it may be filled in afterwards"
UNPROVEN = "{}, and too few open cases bear it out"
CONSTANT = "never changes within a case"
STACKED = "changes only from one {} to the next (as in stacked exports)"
NEXT_ROW = "gives the next step away"
LAST_ROW = "gives away which event is the last"
TIME_LEFT = "gives the time that is left away"
BRANCH = "gives away whether {} follows"
OUTCOME = "is named like an outcome, and {}"

MIN_GAIN = 0.01
# Open cases are matched within so many steps. Gains are measured on fewer, by the columns' number.
MATCHED_STEPS, MEASURED_CELLS, MEASURED_STEPS = 1_000_000, 1_000_000, (5_000, 30_000)
ROUNDING = 1  # seconds by which a date may follow its event

# Gains that are too good to be believed without open cases.
_STEP_GAIN, _TIME_GAIN, _BRANCH_GAIN = 0.9, 0.6, 0.7
_CORRELATION = 0.9
_CERTAIN_GAIN, _CERTAIN_GAIN_IF_STAMPED = 0.3, 0.05
_AGAINST, _IN_FAVOUR = 3.5, -1.0  # log likelihood ratios that convict and that clear a column
_TESTED_BRANCHES = 6
_MINOR_BRANCH = 0.03  # of the doubt about the most doubtful branch
_ROW_NUMBERS = re.compile(r"(case:)?@@.*index.*|Unnamed: 0|__index_level_\d+__")
# Names count too, since in a file that its owner has cut at a past day, open cases look honest.
_OUTCOME_WORDS = re.compile("closed|cancell?ed|outcome|final|resolution|^status$", re.IGNORECASE)


def measured_cases(log: EventLog, columns: int) -> Bools:
    """Marks a sample of the cases that have events."""
    steps = np.clip(MEASURED_CELLS // max(columns, 1), *MEASURED_STEPS)
    order = np.random.default_rng(0).permutation(len(log))
    marked = np.zeros(len(log), np.bool_)
    marked[order[: np.cumsum(log.lengths[order]).searchsorted(steps) + 1]] = True
    return marked & (log.lengths > 0)


class Guard:
    """The cases of an export that are needed to judge its columns."""

    def __init__(self, export: EventLog) -> None:
        self.now = known_end(export)
        log, _ = sample_cases(export, MATCHED_STEPS, seed=0)
        if log.stages is not None:  # a step under way has yet to record its results
            log = log.keep_events(log.stages != UNDER_WAY)
        # Without times, nothing says which cases were as slow as the open ones.
        has_open_cases = not (log.is_cut or self.now is None)
        matches = match_open_cases(log, ages(log, self.now)) if has_open_cases else []
        measured = measured_cases(log, len(column_names(log)))
        needed = measured.copy()
        for each in matches:
            needed[prefixes_ending_at(log, each.events).case] = True
        self.log = log.take(np.flatnonzero(needed))
        self.ages = ages(self.log, self.now)
        self.suffixes = Suffixes(self.log, measured[needed], self.now)
        place = np.cumsum(np.repeat(needed, log.lengths)) - 1
        self.controls = [
            Controls(self.log, each._replace(events=place[each.events]), self.suffixes.branches)
            for each in matches
        ]
        self.has_evidence = bool(matches) and self.controls[0].are_enough
        self.constant_gains: dict[str, float] = {}  # of the columns judged so far

    def verdict(self, name: str) -> str:
        column = BinnedColumn.of(self.log, name)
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
        gains = self.suffixes.gains(column)
        if column.is_constant:
            self.constant_gains[name] = gains.best
        if self._holds_the_wait(column, gains):
            return NEXT_WAIT
        given_away, doubts = _given_away(column, gains), list(_doubts(column, gains))
        doubts += [LAST_ROW] * marks_last_rows(self.log, name, column)
        evidence = self._evidence(column, gains, given_away)
        if self._differs(column, bool(doubts)) or any(min(e) > _AGAINST for e in evidence.values()):
            return DIFFERS
        activities = [self.log.activities[code] for code in self.suffixes.branches[given_away]]
        tells = [BRANCH.format(quoted(activity)) for activity in activities]
        if tells and _OUTCOME_WORDS.search(name):
            return OUTCOME.format(tells[0])
        if self.has_evidence:
            told = zip(tells, given_away, strict=True)
            doubts = [text for text, branch in told if max(evidence[branch]) > _IN_FAVOUR]
        else:
            doubts = [" and ".join(doubts[:1] + tells[:1])] if doubts or tells else []
        if not doubts:
            return SAFE
        return UNPROVEN.format(doubts[0]) + _gain_text(name, gains) * column.is_constant

    def _differs(self, column: BinnedColumn, is_doubtful: bool) -> bool:
        """Whether open cases differ from their controls; without a doubt, by more than drift."""
        if not self.controls:
            return False
        if not is_doubtful:
            return all(each.marks_latest_rows(column) for each in self.controls)
        oldest, recent = (each.differences(column) for each in self.controls)
        return bool((oldest * recent > 0).any())

    def _holds_later_dates(self, column: BinnedColumn) -> bool:
        """Whether it holds dates that were still in the future at their events.

        A due date is let through: it does not track the case's end, and some lie after the export.
        """
        if self.now is None:
            return True
        filled = ~np.isnan(column.written)
        if (column.latest[filled] > ROUNDING).mean() <= CHANGING_FRACTION:
            return False
        events = self.suffixes.events
        if not column.is_constant or (
            rank_correlation(column.latest[events], self.suffixes.durations) > _CORRELATION
        ):
            return True
        is_open = np.repeat(~self.log.finished, self.log.lengths)
        to_come = is_open & (column.written > self.now / 1e6 + ROUNDING)
        return self.has_evidence and not to_come.any()

    def _holds_the_wait(self, column: BinnedColumn, gains: ColumnGains) -> bool:
        if column.kind != NUMBER or column.is_constant or gains.times.peak[0] < _TIME_GAIN / 2:
            return False
        values = column.written[self.suffixes.events]
        if rank_correlation(values, self.suffixes.waits) <= _CORRELATION:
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
        self, column: BinnedColumn, gains: ColumnGains, given_away: list[int]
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


def _given_away(column: BinnedColumn, gains: ColumnGains) -> list[int]:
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


def _doubts(column: BinnedColumn, gains: ColumnGains) -> Iterator[str]:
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
