"""A model's answers about a log, as a table with a row per open case or per prefix."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from casecast.arrays import Floats, Ints, offsets_of
from casecast.errors import InputError, UsageError
from casecast.forecasting import remarks
from casecast.forecasting.cases import CaseRule
from casecast.forecasting.moments import (
    DAY,
    every_prefix,
    has_times,
    last_codes,
    last_times,
    moment_of,
    moment_text,
    require_times,
    silences,
    start_times,
)
from casecast.forecasting.names import attribute_names, resolve_names, values_at
from casecast.forecasting.outlook import BATCH_ROWS, Outlook
from casecast.forecasting.paths import central_paths
from casecast.forecasting.questions import Question
from casecast.forecasting.risks import Risk
from casecast.formats.events.text import decode, is_text, unique_names
from casecast.log import EventLog, Rows
from casecast.prediction.columns import find_column

if TYPE_CHECKING:
    from casecast.forecasting.model import Forecaster

NEXT = "next:"
PATH_SEPARATOR = " > "

_BATCH_CELLS = 4_000_000
_BATCH_EVENTS = 500_000
_OWN_COLUMNS = (
    *("case", "position", "last_activity", "idle_days", "risk", "reason", "remaining_days"),
    *("remaining_low", "remaining_high", "finishes", "path", "next_reason", "next", "end"),
)


def predict(
    model: "Forecaster", log: EventLog, question: Question, notes: list[str] | None = None
) -> pl.DataFrame:
    """The whole table. Each row depends only on its own case and on the moment."""
    return pl.concat(predict_batches(model, log, question, notes), rechunk=False)


def predict_batches(
    model: "Forecaster", log: EventLog, question: Question, notes: list[str] | None = None
) -> Iterator[pl.DataFrame]:
    """The table in pieces of bounded size, at least one. `notes` is complete after the last."""
    answers = _Answers(model, log, question)
    if question.has_risk and not question.every_prefix:
        yield ranked(pl.concat(answers.batches()), question.top)
    else:
        yield from answers.batches()
    if notes is not None:
        notes += answers.notes()


def ranked(table: pl.DataFrame, top: int | None = None) -> pl.DataFrame:
    """The highest risk first, and the longest idle among equals."""
    order = table.sort("risk", "idle_days", "case", descending=[True, True, False], nulls_last=True)
    return order if top is None else order.head(top)


def json_lines(table: pl.DataFrame) -> str:
    """An object a line, with the next activities' columns gathered under "next"."""
    chances = [name for name in table.columns if name.startswith(NEXT)]
    gathered = table.select(pl.nth(range(table.width - 1 - len(chances), table.width - 1)))
    gathered.columns = [name.removeprefix(NEXT) for name in chances]
    rest = table[:, : table.width - 1 - len(chances)]
    return rest.hstack([gathered.to_struct("next"), table["end"]]).write_ndjson()


class _Answers:
    def __init__(self, model: "Forecaster", log: EventLog, question: Question) -> None:
        if not isinstance(log, EventLog):
            raise UsageError(
                f"Cannot forecast a {type(log).__name__}; read it with read_log first."
            )
        self.model, self.question = model, question
        for name in model.columns:
            find_column(log, name)
        if option := question.outlook_option or (question.as_of is not None and "--as-of"):
            require_times(log, option)
        self.outlook = _outlook_of(model, question.outlook_option)
        self.moment = moment_of(log, question.as_of) if has_times(log) else None
        self.rule = self._rule(log)
        self.log = self.rule.mark(log, self.moment)
        self.risk = Risk.of(question, model.activities, log) if question.has_risk else None
        names = attribute_names(log)
        self.kept = [names[name] for name in resolve_names(question.keep, names, "column")]
        # The rule's own column is not in the marked log, and may still be kept.
        self.source = CaseRule().mark(log, self.moment) if self.kept else self.log
        self.cases = np.flatnonzero(self.rule.running(self.log, self.moment))
        self.fallbacks: Counter[str] = Counter()
        self.forecasts = 0

    def _rule(self, log: EventLog) -> CaseRule:
        question, rule = self.question, self.model.rule
        if question.every_prefix or question.all_cases:
            return CaseRule()
        if not has_times(log):
            rule = CaseRule(rule.ends_with, rule.finished)
        known = {*self.model.activities, *log.activities}
        return rule.updated(question.rule and question.rule.checked(sorted(known)))

    def batches(self) -> Iterator[pl.DataFrame]:
        most = max(_BATCH_CELLS // len(self.model.outcomes), 1)
        most = min(most, BATCH_ROWS) if self.outlook else most
        for cases in self._slices(most if self.question.every_prefix else _BATCH_EVENTS):
            log = self.log.take(cases)
            source = self.source.take(cases) if self.kept else log
            rows = Rows(np.arange(len(log)), log.lengths)
            rows = every_prefix(log) if self.question.every_prefix else rows
            for start in range(0, max(len(rows.case), 1), most):
                part = Rows(*(column[start : start + most] for column in rows))
                yield self._table(log, source, part)

    def _slices(self, events: int) -> Iterator[Ints]:
        before = offsets_of(self.log.lengths[self.cases] + 1)[:-1]
        cuts = np.flatnonzero(np.diff(before // events)) + 1
        return (self.cases[low:high] for low, high in pairwise([0, *cuts, len(self.cases)]))

    def _table(self, log: EventLog, source: EventLog, rows: Rows) -> pl.DataFrame:
        question, running = self.question, self.rule.tells_finished
        moment = None if question.every_prefix else self.moment
        if question.top is not None and len(rows.case) > question.top:
            best = ranked(
                self._columns(log, rows, moment, brief=True).with_row_index(), question.top
            )
            rows = Rows(*(column[np.sort(best["index"].to_numpy())] for column in rows))
        table = self._columns(log, rows, moment, brief=False)
        free = [f"({name})" if name.startswith(NEXT) else name for name in self.kept]
        for name, title in zip(
            self.kept, unique_names([*_OWN_COLUMNS, *free])[len(_OWN_COLUMNS) :], strict=True
        ):
            values = values_at(source, name, rows).alias(title)
            table.hstack([values.cast(pl.String) if is_text(values) else values], in_place=True)
        chances = np.zeros((0, len(self.model.outcomes)))
        if len(rows.case):
            chances = self.model.next_steps(log, rows, self.fallbacks, moment, running=running)
        if question.reasons:
            reasons = self.model.explain(log, rows) if len(rows.case) else []
            table.hstack([pl.Series("next_reason", reasons, pl.String)], in_place=True)
        self.forecasts += len(chances)
        names = [*(NEXT + name for name in self.model.activities), "end"]
        return table.hstack(pl.DataFrame(chances, names, orient="row"))

    def _columns(self, log: EventLog, rows: Rows, moment: int | None, brief: bool) -> pl.DataFrame:
        """All but the kept columns and next steps; if brief, only what ranking needs."""
        columns = {"case": log.case_ids.gather(rows.case), "position": pl.Series(rows.position)}
        if (outlook := self.outlook) is None:
            return pl.DataFrame(columns)
        if moment is None:
            now = np.where(rows.position > 0, last_times(log, rows), start_times(log)[rows.case])
            silence = np.zeros(len(now), np.int64)
        else:
            now, silence = np.full(len(rows.case), moment), silences(log, rows, moment)
        situation = outlook.situation(log, rows, silence, running=self.rule.tells_finished)
        draws = outlook.draw(situation)
        names = pl.Series(log.activities, dtype=pl.String)
        columns["last_activity"] = decode(last_codes(log, rows), names)
        columns["idle_days"] = _days(silence)
        if self.risk is not None:
            horizons = self.risk.horizons(log, rows, now)
            risks = self.risk.chances(outlook, draws, horizons)
            columns["risk"] = pl.Series(risks, nan_to_null=True)
            if brief:
                return pl.DataFrame(columns)
            reasons = self.risk.reasons(outlook, log, rows, situation, horizons, risks)
            columns["reason"] = pl.Series(reasons, dtype=pl.String)
        if self.question.remaining_time:
            median, low, high, finishes = outlook.remaining(draws)
            columns["remaining_days"] = _days(median)
            columns["remaining_low"], columns["remaining_high"] = _days(low), _days(high)
            columns["finishes"] = pl.Series(finishes)
        if self.question.path:
            paths = central_paths(outlook.futures, draws.rows)
            texts = [PATH_SEPARATOR.join(outlook.activities[c] for c in path) for path in paths]
            columns["path"] = pl.Series(texts, dtype=pl.String)
        return pl.DataFrame(columns)

    def notes(self) -> list[str]:
        model, log, question, notes = self.model, self.log, self.question, []
        if not question.every_prefix:
            counts = self.rule.describe(log, self.moment)
            when = "Cases" if self.moment is None else f"As of {moment_text(log, self.moment)}"
            notes.append(f"{when}: {counts}.")
            if not (self.rule.tells_finished or question.all_cases):
                notes.append("No rule says which cases are finished, so all are forecast.")
            if self.moment is not None and not model.weighs_silence:
                notes.append(
                    f"This {model.name} model's next steps have no notion of time: they are the "
                    "same however long a case has been silent."
                )
        if model.uses_time and self.moment is None and len(log.codes):
            notes.append("The log has no timestamps, so next steps are forecast without times.")
        notes += remarks.unseen_activities(log, model.activities, suggest=True)
        return notes + remarks.fallback_notes(self.fallbacks, self.forecasts)


def _outlook_of(model: "Forecaster", option: str | None) -> Outlook | None:
    if option is not None and model.outlook is None:
        raise InputError(
            f"{option} needs a model that was trained on a log with timestamps, and without "
            "--next-step-only; train it again."
        )
    return None if option is None else model.outlook


def _days(microseconds: Floats | Ints) -> pl.Series:
    return pl.Series(microseconds / DAY, nan_to_null=True)
