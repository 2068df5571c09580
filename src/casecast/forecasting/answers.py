"""The answers about some prefixes: risks and their reasons, remaining time, paths, next steps."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
import polars as pl

from casecast.errors import InputError
from casecast.eventlog.attributes import attribute_names, values_at
from casecast.eventlog.durations import DAY, duration_text
from casecast.eventlog.log import EventLog, Prefixes
from casecast.eventlog.open_cases import CaseRule
from casecast.eventlog.prefixes import last_codes
from casecast.eventlog.times import idle_times, last_times, start_times
from casecast.forecasting.model import Fallbacks, TrainedModel
from casecast.forecasting.options import PredictOptions
from casecast.forecasting.tables import DUE, PATH_SEPARATOR, kept_titles, ranked
from casecast.forecasting.under_way import Delays
from casecast.support.arrays import Bools, Floats, Ints
from casecast.support.names import resolve_names
from casecast.support.text import decode, is_text
from casecast.survival.forecasts import Forecasts
from casecast.survival.queues import Queues

_OUT_OF_RANGE = (
    "idle far longer than similar cases in training, so risk and path are those after the "
    "longest waits and remaining time is unknown; `dormant_after` sets such cases apart"
)


class AnswerBuilder:
    """Answers as of one time, or else as of each prefix's own last event."""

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
        self.risks = options.risks(log, model.activities)
        self.overdue = 0
        names = attribute_names(log)
        self.kept = [names[name] for name in resolve_names(options.keep, names, "column")]
        self.fallbacks: Fallbacks = []
        self.queues: Queues | None = None  # unknown, unless the cases come from an export

    def answers(
        self,
        log: EventLog,
        rows: Prefixes,
        running: Bools,
        *,
        kept: EventLog,
        bare: Bools | None = None,
    ) -> tuple[pl.DataFrame, Floats]:
        """A table with a row per prefix, and the chances of their next steps.

        `running` and `bare` are per case: known not to have ended, and given as names only.
        """
        model, options = self.model, self.options
        log, delays = model.durations.completing(log, self.as_of, skip=options.every_prefix)
        is_cut = options.top is not None and len(rows.case) > options.top
        columns, next_steps = self._columns(log, rows, running, bare, delays, to_rank=is_cut)
        if DUE in columns and len(self.risks) == 1:
            self.overdue += int((running[rows.case] & (columns[DUE].to_numpy() < 0)).sum())
        if is_cut:
            best = ranked(pl.DataFrame(columns).with_row_index(), options.top)["index"]
            rows = rows.take(np.sort(best.to_numpy()))
            columns, next_steps = self._columns(log, rows, running, bare, delays, to_rank=False)
        for name, title in zip(self.kept, kept_titles(self.kept), strict=True):
            values = values_at(kept, name, rows)
            columns[title] = values.cast(pl.String) if is_text(values) else values
        chances = next_steps()
        if options.reasons:
            columns["next_reason"] = pl.Series(model.explain(log, rows, bare), dtype=pl.String)
        return pl.DataFrame(columns), chances

    def _columns(
        self,
        log: EventLog,
        rows: Prefixes,
        running: Bools,
        bare: Bools | None,
        delays: Delays,
        *,
        to_rank: bool,
    ) -> tuple[dict[str, pl.Series], Callable[[], Floats]]:
        """The columns, or `to_rank` only those that order the rows, and how to get next steps."""
        goes_on = running & ~delays.busy  # a step under way may be its case's last
        fallbacks = [] if to_rank else self.fallbacks
        next_steps = cache(
            partial(self.model.next_steps, log, rows, fallbacks, self.as_of, goes_on, bare)
        )
        columns = {"case": log.case_ids.gather(rows.case), "position": pl.Series(rows.position)}
        if (survival := self.survival) is None:
            return columns, next_steps
        delays = delays.take(rows.case)
        if self.as_of is None:
            now = np.where(rows.position > 0, last_times(log, rows), start_times(log)[rows.case])
            now, idle = now - delays.usual.astype(np.int64), np.zeros(len(now), np.int64)
        else:
            now, idle = np.full(len(rows.case), self.as_of), idle_times(log, rows, self.as_of)
        forecasts = survival.forecast(
            log,
            rows,
            idle,
            running=goes_on[rows.case],
            queues=self.queues,
            at_events=self.as_of is None,
            next_steps=next_steps,
        )
        last = decode(last_codes(log, rows), pl.Series(log.activities, dtype=pl.String))
        columns |= {"last_activity": last, "idle_days": _days(idle)}
        asked = []
        for name, risk in self.risks.items():
            # Whether a finished case met its deadline was settled at its last event.
            is_deadline = not risk.activities
            settled = ~running[rows.case] & (self.rule.tells_finished and is_deadline)
            horizons = risk.horizons(log, rows, now - idle * settled)
            settled &= ~np.isnan(horizons)
            risks = np.where(settled, horizons < 0, delays.chances(risk, forecasts, horizons))
            columns[name] = pl.Series(risks, nan_to_null=True)
            asked.append((risk.activities, horizons))
            if not to_rank:
                reasons = risk.reasons(forecasts, horizons, risks)
                for row in np.flatnonzero(delays.busy & (horizons >= 0)).tolist():
                    due = f"due in {duration_text(horizons[row])}; " if is_deadline else ""
                    reasons[row] = due + delays.reason(row, last[row])
                for row in np.flatnonzero(settled).tolist():
                    reasons[row] = "finished late" if risks[row] else "finished in time"
                columns[name.replace("risk", "reason")] = pl.Series(reasons, dtype=pl.String)
            if is_deadline:
                columns[DUE] = _days(horizons)
        if to_rank:
            return columns, next_steps
        chances = next_steps()
        for activities, horizons in asked:
            chances = forecasts.agreeing(chances, activities, horizons)
        fallbacks.append((_OUT_OF_RANGE, rows.case[forecasts.out_of_range()]))
        if self.options.remaining_time:
            columns |= _remaining_time(forecasts, delays, chances[:, -1])
        if self.options.path:
            paths = forecasts.paths()
            texts = [PATH_SEPARATOR.join(survival.activities[c] for c in path) for path in paths]
            columns["path"] = pl.Series(texts, dtype=pl.String)
        return columns, lambda: chances


def _remaining_time(forecasts: Forecasts, delays: Delays, ends: Floats) -> dict[str, pl.Series]:
    # A case out of range would seem about to finish, like the longest waits in training.
    median, low, high, finishes = np.where(forecasts.out_of_range(), np.nan, forecasts.remaining())
    stalls = (ends > 0.5) & (median > 0)  # most likely, nothing more happens
    times = delays.remaining(*np.where(stalls, np.nan, (median, low, high)))
    names = "remaining_days", "remaining_low", "remaining_high"
    columns = dict(zip(names, map(_days, times), strict=True))
    return columns | {"finishes": pl.Series(finishes, nan_to_null=True)}


def _days(microseconds: Floats | Ints) -> pl.Series:
    return pl.Series(microseconds / DAY, nan_to_null=True)
