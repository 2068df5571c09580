"""A model's answers about a log. A row depends only on its case, on `as_of` and on the queues."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from casecast.errors import UsageError
from casecast.eventlog.attributes import find_column
from casecast.eventlog.events import ExportTime
from casecast.eventlog.log import EventLog
from casecast.eventlog.open_cases import CaseRule, counts_text
from casecast.eventlog.prefixes import every_prefix, in_batches, whole_cases
from casecast.eventlog.times import (
    has_times,
    require_times,
    resolve_as_of,
    timestamp_text,
)
from casecast.forecasting import drift, warnings
from casecast.forecasting.answers import AnswerBuilder
from casecast.forecasting.model import TrainedModel
from casecast.forecasting.options import PredictOptions
from casecast.forecasting.tables import ranked, with_next_steps
from casecast.support.arrays import offsets_of
from casecast.support.wording import counted
from casecast.survival.forest import BATCH_ROWS
from casecast.survival.queues import Queues

_BATCH_CELLS = 4_000_000
_BATCH_EVENTS = 500_000


class Cutoff(NamedTuple):
    """What the whole log decides, and so must be the same for every partition of it."""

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
        until = as_of if model.trained_until is None else model.trained_until
        if as_of < until and options.as_of is not None and not options.hindsight:
            raise UsageError(
                f"The model was trained on events up to {timestamp_text(log, until)}, so as of an "
                "earlier time it knows what followed, and would look better than it is. Give "
                "`as_of` to train as well, or run a backtest; `hindsight` allows it all the same."
            )
        return cls(rule, as_of, timestamp_text(log, as_of), log.exported)


@dataclass
class Diagnostics:
    """The counts that the notes are made from. Those of a log's partitions add up."""

    cases: Counter[str] = field(default_factory=Counter)
    activities: set[str] = field(default_factory=set)
    fallbacks: Counter[str] = field(default_factory=Counter)
    forecasts: int = 0
    listed: int = 0  # before `top` cuts the ranking
    overdue: int = 0
    checks: drift.Checks = field(default_factory=dict)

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
    builder = AnswerBuilder(model, log, options, rule, None if options.every_prefix else as_of)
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
            table, chances = builder.answers(part, some, running, kept=kept)
            diagnostics.forecasts += len(table)
            for reason, cases in builder.fallbacks:
                diagnostics.fallbacks[reason] += len(cases)
            builder.fallbacks.clear()
            yield with_next_steps(table, chances, model.activities)
    found = Diagnostics(rule.count_cases(then, as_of), warnings.occurring(then))
    found.listed, found.overdue = len(listed), builder.overdue
    found.checks = drift.check(model, then, rule, as_of, builder.risks.get("risk"))
    diagnostics.add(found)


def reads_queues(options: PredictOptions, cutoff: Cutoff) -> bool:
    return options.survival_option is not None and cutoff.rule.tells_finished
