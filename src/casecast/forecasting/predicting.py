"""A model's answers about a log. A row depends only on its case, on `as_of` and on the queues."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from casecast.errors import InputError, UsageError
from casecast.eventlog.attributes import attribute_names, find_column, values_at
from casecast.eventlog.durations import DAY, duration_text
from casecast.eventlog.events import ExportTime
from casecast.eventlog.log import EventLog, Prefixes
from casecast.eventlog.open_cases import CaseRule, counts_text
from casecast.eventlog.prefixes import every_prefix, in_batches, last_codes, whole_cases
from casecast.eventlog.times import (
    has_times,
    idle_times,
    last_times,
    require_times,
    resolve_as_of,
    start_times,
    timestamp_text,
)
from casecast.forecasting import drift, warnings
from casecast.forecasting.model import TrainedModel
from casecast.forecasting.options import PredictOptions
from casecast.forecasting.tables import DUE, NEXT, PATH_SEPARATOR, kept_titles, ranked
from casecast.forecasting.under_way import Delays
from casecast.support.arrays import Bools, Floats, Ints, offsets_of
from casecast.support.names import resolve_names
from casecast.support.text import decode, is_text
from casecast.support.wording import counted
from casecast.survival.forest import BATCH_ROWS
from casecast.survival.queues import Queues

_BATCH_CELLS = 4_000_000
_BATCH_EVENTS = 500_000
_OUT_OF_RANGE = (
    "idle far longer than similar cases in training, so risk and path are those after the "
    "longest waits and remaining time is unknown; `dormant_after` sets such cases apart"
)


class Cutoff(NamedTuple):
    """What the whole log decides, and so must be the same for every share of it."""

    rule: CaseRule
    as_of: int | None  # None in a log without times
    when: str | None  # the same as text
    exported: ExportTime | None = None

    @classmethod
    def of(cls, model: TrainedModel, log: EventLog, options: PredictOptions) -> Self:
        for name in model.columns:
            find_column(log, name)
        if option := options.survival_option or (options.as_of is not None and "`as_of`"):
            require_times(log, option)
        rule = model.rule if has_times(log) else replace(model.rule, dormant_after=None)
        given = options.rule
        if given.finished is not None and given.finished == rule.finished:
            # The value that training found may be absent from an export of open cases.
            given = replace(
                replace(given, finished=None).checked(log, model.activities), finished=rule.finished
            )
        rule = rule.updated(given if given.is_checked else given.checked(log, model.activities))
        if options.every_prefix:
            rule = CaseRule()
        elif options.all_cases:
            rule = rule.as_far_as_known(log)
        if not has_times(log):
            return cls(rule, None, None)
        as_of = resolve_as_of(log, options.as_of)
        until = model.trained_until
        if (
            options.as_of is not None
            and until is not None
            and as_of < until
            and not options.hindsight
        ):
            raise UsageError(
                f"The model was trained on events up to {timestamp_text(log, until)}, so as of an "
                "earlier time it knows what followed, and would look better than it is. Give "
                "`as_of` to train as well, or run a backtest; `hindsight` allows it all the same."
            )
        return cls(rule, as_of, timestamp_text(log, as_of), log.exported)


@dataclass
class Diagnostics:
    """What the notes are made from. Those of a log's partitions add up."""

    cases: Counter[str] = field(default_factory=Counter)
    activities: set[str] = field(default_factory=set)
    fallbacks: Counter[str] = field(default_factory=Counter)
    forecasts: int = 0
    listed: int = 0  # before `top` cuts the ranking
    overdue: int = 0
    checks: dict[tuple[str, ...], Floats] = field(default_factory=dict)

    def add(self, other: "Diagnostics") -> None:
        self.cases.update(other.cases)
        self.activities |= other.activities
        self.fallbacks.update(other.fallbacks)
        self.forecasts += other.forecasts
        self.listed += other.listed
        self.overdue += other.overdue
        for asked, counts in other.checks.items():
            self.checks[asked] = self.checks.get(asked, 0) + counts

    def notes(self, model: TrainedModel, options: PredictOptions, cutoff: Cutoff) -> list[str]:
        notes = []
        if not options.every_prefix:
            when = "Cases" if cutoff.when is None else f"As of {cutoff.when}"
            notes.append(f"{when}: {counts_text(self.cases)}.")
            if cutoff.rule.inferred is not None and not options.all_cases:
                notes.append(f"Finished cases are as inferred in training{cutoff.rule.guess}.")
            if not (cutoff.rule.tells_finished or options.all_cases):
                notes.append("No rule says which cases are finished, so all are forecast.")
            if cutoff.as_of is not None:
                notes += warnings.timeless(model) + warnings.hindsight(model, cutoff.as_of)
            if self.overdue:
                notes.append(
                    f"Already overdue, and so ranked last: {counted(self.overdue, 'case')}."
                )
            notes += drift.drift_notes(self.checks)
        if model.uses_time and cutoff.as_of is None and self.activities:
            notes.append("The log has no timestamps, so next steps are forecast without times.")
        notes += warnings.unseen_activities(self.activities, model.activities, suggest=True)
        return notes + warnings.fallback_notes(self.fallbacks, self.forecasts)


def predict_batches(
    model: TrainedModel,
    log: EventLog,
    options: PredictOptions,
    notes: list[str] | None = None,
    diagnostics: Diagnostics | None = None,
) -> Iterator[pl.DataFrame]:
    """The table in pieces of bounded size, at least one. `notes` is complete after the last."""
    cutoff, diagnostics = Cutoff.of(model, log.unfiltered, options), diagnostics or Diagnostics()
    queues = None
    if log.whole is not None and reads_queues(options, cutoff):
        queues = Queues.of(cutoff.rule.mark(log.whole, cutoff.as_of))
    batches = answer(model, log, options, cutoff, diagnostics, queues)
    if options.is_ranking:
        yield ranked(pl.concat(batches), options.top)
    else:
        yield from batches
    if notes is not None:
        notes += diagnostics.notes(model, options, cutoff)


def answer(
    model: TrainedModel,
    log: EventLog,
    options: PredictOptions,
    cutoff: Cutoff,
    diagnostics: Diagnostics,
    queues: Queues | None = None,
) -> Iterator[pl.DataFrame]:
    """Rows for a log, or a partition with the whole log's `queues`. Adds to `diagnostics`."""
    rule, as_of = cutoff.rule, cutoff.as_of
    builder = TableBuilder(model, log, options, rule, None if options.every_prefix else as_of)
    then = rule.mark(log, as_of)
    if reads_queues(options, cutoff):
        builder.queues = queues or Queues.of(then)
    # The rule's own column is not in the marked log, and may still be kept.
    source = CaseRule().mark(log, as_of) if builder.kept else then
    listed = np.flatnonzero(rule.running(then, as_of) | options.all_cases)
    most = max(_BATCH_CELLS // len(model.outcomes), 1)
    most = min(most, BATCH_ROWS) if builder.survival else most
    size = most if options.every_prefix else _BATCH_EVENTS
    cuts = np.flatnonzero(np.diff(offsets_of(then.lengths[listed] + 1)[:-1] // size)) + 1
    for low, high in pairwise([0, *cuts, len(listed)]):
        part = then.take(listed[low:high])
        kept = source.take(listed[low:high]) if builder.kept else part
        rows = every_prefix(part) if options.every_prefix else whole_cases(part)
        running = ~part.finished & rule.tells_finished
        for some in in_batches(rows, most):
            table = builder.table(part, some, running, kept=kept)
            diagnostics.forecasts += len(table)
            yield table
    found = Diagnostics(rule.count_cases(then, as_of), warnings.occurring(then), builder.fallbacks)
    found.listed, found.overdue = len(listed), builder.overdue
    found.checks = drift.check(model, then, rule, as_of, builder.questions.get("risk"))
    diagnostics.add(found)


def reads_queues(options: PredictOptions, cutoff: Cutoff) -> bool:
    return options.survival_option is not None and cutoff.rule.tells_finished


class TableBuilder:
    """Makes the table's rows, as of one time or else of each prefix's own last event."""

    def __init__(
        self,
        model: TrainedModel,
        log: EventLog,
        options: PredictOptions,
        rule: CaseRule,
        as_of: int | None,
    ) -> None:
        self.model, self.options, self.rule, self.as_of = model, options, rule, as_of
        self.survival = model.survival if options.survival_option else None
        if options.survival_option and self.survival is None:
            raise InputError(
                f"{options.survival_option} needs a model that was trained on a log with "
                "timestamps, and without `next_step_only`; train it again."
            )
        self.questions = options.questions(log, model.activities)
        self.overdue = 0
        names = attribute_names(log)
        self.kept = [names[name] for name in resolve_names(options.keep, names, "column")]
        self.fallbacks: Counter[str] = Counter()
        self.queues: Queues | None = None  # unknown, unless the cases come from an export

    def table(
        self,
        log: EventLog,
        rows: Prefixes,
        running: Bools,
        *,
        kept: EventLog,
        bare: Bools | None = None,
    ) -> pl.DataFrame:
        """`running` and `bare` are per case: known not to have ended, and given as names only."""
        model, options = self.model, self.options
        log, delays = model.durations.completing(log, self.as_of, skip=options.every_prefix)
        is_cut = options.top is not None and len(rows.case) > options.top
        table, next_steps = self._columns(log, rows, running, bare, delays, brief=is_cut)
        if DUE in table.columns and len(self.questions) == 1:
            self.overdue += int((running[rows.case] & (table[DUE].to_numpy() < 0)).sum())
        if is_cut:
            rows = rows.take(
                np.sort(ranked(table.with_row_index(), options.top)["index"].to_numpy())
            )
            table, next_steps = self._columns(log, rows, running, bare, delays, brief=False)
        columns = table.get_columns()
        for name, title in zip(self.kept, kept_titles(self.kept), strict=True):
            values = values_at(kept, name, rows).alias(title)
            columns.append(values.cast(pl.String) if is_text(values) else values)
        chances = next_steps()
        if options.reasons:
            columns.append(pl.Series("next_reason", model.explain(log, rows, bare), pl.String))
        names = [*(NEXT + name for name in model.activities), "end"]
        return pl.DataFrame(columns).hstack(pl.DataFrame(chances, names, orient="row"))

    def _columns(
        self,
        log: EventLog,
        rows: Prefixes,
        running: Bools,
        bare: Bools | None,
        delays: Delays,
        *,
        brief: bool,
    ) -> tuple[pl.DataFrame, Callable[[], Floats]]:
        """All but the kept columns and next steps, and how to get the latter.

        If brief, only what ranking needs.
        """
        goes_on = running & ~delays.busy  # a step under way may be its case's last
        counted = Counter[str]() if brief else self.fallbacks
        next_steps = cache(
            partial(self.model.next_steps, log, rows, counted, self.as_of, goes_on, bare)
        )
        columns = {"case": log.case_ids.gather(rows.case), "position": pl.Series(rows.position)}
        if (survival := self.survival) is None:
            return pl.DataFrame(columns), next_steps
        if self.as_of is None:
            now = np.where(rows.position > 0, last_times(log, rows), start_times(log)[rows.case])
            now, idle = now - delays.usual[rows.case].astype(np.int64), np.zeros(len(now), np.int64)
        else:
            now, idle = np.full(len(rows.case), self.as_of), idle_times(log, rows, self.as_of)
        delays = delays.take(rows.case)
        forecasts = survival.forecast(
            log,
            rows,
            idle,
            running=goes_on[rows.case],
            queues=self.queues,
            at_events=self.as_of is None,
            next_steps=next_steps,
        )
        asked = []
        names = pl.Series(log.activities, dtype=pl.String)
        columns["last_activity"] = decode(last_codes(log, rows), names)
        columns["idle_days"] = _days(idle)
        activities = columns["last_activity"]
        for name, question in self.questions.items():
            # Whether a finished case met its deadline was settled at its last event.
            is_deadline = not question.activities
            settled = ~running[rows.case] & (self.rule.tells_finished and is_deadline)
            horizons = question.horizons(log, rows, now - idle * settled)
            settled &= ~np.isnan(horizons)
            risks = np.where(settled, horizons < 0, delays.chances(question, forecasts, horizons))
            columns[name] = pl.Series(risks, nan_to_null=True)
            asked.append((question.activities, horizons))
            if not brief:
                reasons = question.reasons(forecasts, horizons, risks)
                for row in np.flatnonzero(delays.busy & (horizons >= 0)).tolist():
                    due = f"due in {duration_text(horizons[row])}; " if is_deadline else ""
                    reasons[row] = due + delays.reason(row, activities[row])
                for row in np.flatnonzero(settled).tolist():
                    reasons[row] = "finished late" if risks[row] else "finished in time"
                columns[name.replace("risk", "reason")] = pl.Series(reasons, dtype=pl.String)
            if is_deadline:
                columns[DUE] = _days(horizons)
        if brief:
            return pl.DataFrame(columns), next_steps
        chances = next_steps()
        for some, horizons in asked:
            chances = forecasts.agreeing(chances, some, horizons)
        out_of_range = forecasts.out_of_range()
        self.fallbacks[_OUT_OF_RANGE] += int(out_of_range.sum())
        if self.options.remaining_time:
            # Such a case would seem about to finish, like the longest waits in training.
            median, low, high, finishes = np.where(out_of_range, np.nan, forecasts.remaining())
            stalls = (chances[:, -1] > 0.5) & (median > 0)  # most likely, nothing more happens
            median, low, high = np.where(stalls, np.nan, (median, low, high))
            median, low, high = delays.remaining(median, low, high)
            columns["remaining_days"] = _days(median)
            columns["remaining_low"], columns["remaining_high"] = _days(low), _days(high)
            columns["finishes"] = pl.Series(finishes, nan_to_null=True)
        if self.options.path:
            paths = forecasts.paths()
            texts = [PATH_SEPARATOR.join(survival.activities[c] for c in path) for path in paths]
            columns["path"] = pl.Series(texts, dtype=pl.String)
        return pl.DataFrame(columns), lambda: chances


def _days(microseconds: Floats | Ints) -> pl.Series:
    return pl.Series(microseconds / DAY, nan_to_null=True)
