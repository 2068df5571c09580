"""Backtesting: at each of some past cut-offs, train on what was known and score the ranked list."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from casecast.errors import InputError, UsageError
from casecast.evaluation.backtest_scores import Coverage, cutoff_scores, with_overall
from casecast.eventlog.attributes import CASE_PREFIX
from casecast.eventlog.censoring import ENDS, observe, time_of
from casecast.eventlog.durations import DAY, Duration
from casecast.eventlog.events import NO_TIME
from casecast.eventlog.export_time import Days
from casecast.eventlog.log import EventLog, Prefixes
from casecast.eventlog.open_cases import CaseRule, cases_begun
from casecast.eventlog.prefixes import last_codes
from casecast.eventlog.times import (
    Timestamp,
    end_of,
    idle_times,
    require_times,
    resolve_as_of,
    start_times,
    timestamp_text,
)
from casecast.features.leaks import column_choice, column_settings, with_verdicts
from casecast.forecasting.options import PredictOptions
from casecast.forecasting.risks import Risk
from casecast.forecasting.under_way import Delays, StepDurations, completed
from casecast.formats.holidays import Holidays
from casecast.formats.logs import LogLike, as_log
from casecast.support.arrays import Bools, Floats, Ints
from casecast.support.limits import whole_number
from casecast.support.names import Names
from casecast.support.workers import Threads
from casecast.survival.forecasts import Forecasts
from casecast.survival.forest import BATCH_ROWS
from casecast.survival.model import SurvivalModel
from casecast.survival.queues import Queues

MAX_MORNINGS = 1_000
_THREADS = 2  # each cut-off under way holds its own copy of the log
_INTERVALS = 2_000  # judged per cut-off, which tells their coverage to within two points
_SPREAD = 0.95  # of the events that cut-offs are spread over; the rest may be a quiet tail
_EARLIER_CUTOFFS = 24  # on which the rate per last activity is counted


class _Snapshot(NamedTuple):
    """The cases that were open at a cut-off and whose outcome the log shows."""

    log: EventLog  # as it stood
    rows: Prefixes
    horizons: Floats
    happened: Bools
    took: Floats  # until the case finished; infinite if it has not


class _Replay(NamedTuple):
    scores: dict[str, object]
    cases: pl.DataFrame | None
    columns: dict[str, str | None]  # why each was left out


def backtest(
    log: LogLike,
    *,
    risk_of: Names | None = None,
    within: Duration | None = None,
    deadline: Duration | None = None,
    since: Names = (),
    holidays: Holidays | None = None,
    ends_with: Names = (),
    finished: str | None = None,
    finished_after: Names = (),
    all_finished: bool = False,
    dormant_after: Duration | None = None,
    mornings: int | Timestamp | Iterable[Timestamp] = 6,
    top: int = 100,
    control_flow_only: bool = False,
    use_columns: Names = (),
    ignore_columns: Names = (),
    seed: int = 0,
    notes: list[str] | None = None,
    columns: dict[str, str | None] | None = None,
    forecasts: list[pl.DataFrame] | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> pl.DataFrame:
    """Train and rank as on each of some past mornings, and score the list by what came after.

    `mornings` are cutoffs, or how many to spread over the log's second half. The other options
    are those of `train` and `predict`. The table has a row per morning and a last one, "all":

    - `cases`, and the fraction of them in which it `happened`;
    - `brier`, the mean squared error of the risks, and `baseline_brier`, that of the rate per last
      activity; `open_baseline_brier` is harder to beat, as it counts that rate only among the
      cases that were open on earlier mornings;
    - `top_right`, the fraction of the first `top` cases in which it happened, and `idle_top_right`,
      the same for the cases that had been idle longest;
    - the cases in which it was `expected`, by the sum of the risks, and the `actual` ones;
    - `calibration_error`, the mean gap between risk and real rate in ten bands of risk;
    - `coverage`, the fraction of cases that finished within their 80% interval, from up to
      2,000 cases a morning.

    Appends to `notes`, and to `forecasts` each morning's cases with their risk and outcome.
    `columns` receives why each column was left out, or None if some morning's model used it.
    """
    log = as_log(log)
    if (risk_of is None) == (deadline is None):
        raise UsageError("A backtest judges one ranking; give `risk_of` or `deadline`.")
    options = PredictOptions(
        risk_of=risk_of, within=within, deadline=deadline, since=since, holidays=holidays
    )
    risk = options.risks(log, log.activities)["risk"]
    top, seed = whole_number(top, "top", 1), whole_number(seed, "seed", 0)
    require_times(log, "A backtest")
    rule = CaseRule(
        ends_with, finished, dormant_after, finished_after=finished_after, all_finished=all_finished
    ).checked(log)
    end = end_of(log)
    final = rule.inferring(log)
    if not final.tells_finished:
        raise UsageError(
            "A backtest must know which cases were open; give `ends_with`, `finished_after` or "
            "`finished`."
        )
    marked = final.mark(log, end)
    if notes is not None:
        notes += final.notes(marked, end)
    status = rule.column(log)
    settings = column_settings(log, status, control_flow_only, use_columns, ignore_columns)
    cutoffs = _cutoffs(log, mornings, end - (risk.within or 0))
    if not control_flow_only:
        log = with_verdicts(log, marked)
    whole = _History(log, final, risk, end)
    lean = _with_columns(log, {status, risk.column})  # replayed many times, for the baseline

    def replay(cutoff: int) -> _Replay:
        known = rule.inferring(log, cutoff)  # from what that morning showed
        known = known if known.tells_finished else final
        snapshot, morning = whole.snapshot(cutoff, known), timestamp_text(log, cutoff)
        if not len(snapshot.happened) or not len(completed(snapshot.log).codes):
            return _Replay({"morning": morning, "cases": 0, "listed": 0}, None, {})
        used, left_out = column_choice(snapshot.log, settings)
        cases, coverage = _forecast(snapshot, risk, cutoff, end, used, seed)
        baselines = (
            cases["usual"].to_numpy(),
            _open_case_rates(_History(lean, known, risk, cutoff), snapshot),
        )
        return _Replay(
            {"morning": morning, **cutoff_scores(cases, coverage, baselines, top)},
            cases.select(pl.lit(morning).alias("morning"), "case", "risk", "happened"),
            left_out | dict.fromkeys(used),
        )

    replayed, report = dict[int, _Replay](), progress or (lambda done, total: None)
    report(0, len(cutoffs))
    for number, morning in Threads(_THREADS).run(replay, [(cutoff,) for cutoff in cutoffs]):
        replayed[number] = morning
        report(len(replayed), len(cutoffs))
    scores, lists, reasons = zip(*(replayed[n] for n in range(len(cutoffs))), strict=True)
    if columns is not None:
        for each in reasons:
            columns |= {name: why for name, why in each.items() if columns.get(name, True)}
    listed = [each for each in lists if each is not None]
    table = pl.DataFrame(scores, infer_schema_length=None)
    if not table["cases"].sum():
        raise InputError(
            "No morning had an open case whose outcome the log shows; try other mornings, or a "
            "shorter time."
        )
    if forecasts is not None:
        forecasts += listed
    return with_overall(table, pl.concat(listed))


def _with_columns(log: EventLog, names: set[object]) -> EventLog:
    def narrowed(frame: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame([c for c in frame if {c.name, CASE_PREFIX + c.name} & names])

    return replace(
        log,
        event_attributes=narrowed(log.event_attributes),
        case_attributes=narrowed(log.case_attributes),
    )


class _History:
    """A log up to some end, which tells what became of the cases that were open earlier."""

    def __init__(self, log: EventLog, rule: CaseRule, risk: Risk, end: int) -> None:
        self.log, self.rule, self.risk, self.end = log, rule, risk, end
        self._marked = rule.mark(log, end)

    def snapshot(self, cutoff: int, rule: CaseRule | None = None) -> _Snapshot:
        rule = rule or self.rule
        then = rule.mark(self.log, cutoff)
        cases = np.flatnonzero(rule.running(then, cutoff))
        rows = Prefixes(cases, then.lengths[cases])
        now = np.full(len(cases), cutoff)
        asked = self.risk.horizons(then, rows, now)
        later = Prefixes(cases_begun(self._marked, cutoff)[cases], rows.position)
        step = self.risk.step(self._marked.activities)
        horizons, censored, came = observe(self._marked, later, step, now, asked, self.end)
        # Neither a case that was already overdue nor one whose deadline is yet to come is a test.
        tested = (horizons > 0) & (np.isinf(asked) | ~censored)
        happened = came if self.risk.activities else ~came
        took = time_of(self._marked, later, ENDS) - cutoff
        return _Snapshot(then, rows.take(tested), horizons[tested], happened[tested], took[tested])


def _cutoffs(
    log: EventLog, mornings: int | Timestamp | Iterable[Timestamp], latest: int
) -> list[int]:
    if isinstance(mornings, Timestamp | Iterable):
        mornings = [mornings] if isinstance(mornings, Timestamp) else mornings
        cutoffs = sorted({resolve_as_of(log, cutoff) for cutoff in mornings})
        if not cutoffs or cutoffs[-1] > latest:
            raise UsageError(
                f"The log shows what followed only mornings up to {timestamp_text(log, latest)}; "
                "name earlier ones."
            )
        return cutoffs
    mornings = whole_number(mornings, "mornings", 1, MAX_MORNINGS)
    starts = start_times(log)
    first, middle = np.quantile(starts[starts != NO_TIME], [0, 0.5])
    if latest <= first:
        raise InputError("The log is no longer than the time asked about; give a shorter one.")
    earliest = middle if middle < latest else (first + latest) / 2
    # Spread evenly over events, not days, so that none falls where the process has died down.
    # A day's events are capped, or one bulk update would draw them all.
    days = Days.of(log)
    work = np.cumsum(np.minimum(days.events, np.quantile(days.events, 0.75, method="lower")))
    times, work = np.append(first, days.last), np.append(0, work)
    low, high = np.interp([earliest, latest], times, work)
    spread = np.linspace(low, low + _SPREAD * (high - low), mornings, endpoint=False)
    cutoffs = np.interp(spread, work, times).astype(np.int64).tolist()
    if latest - earliest > mornings * DAY:
        cutoffs = [resolve_as_of(log, timestamp_text(log, cutoff)[:10]) for cutoff in cutoffs]
    return sorted(set(cutoffs))


def _forecast(
    snapshot: _Snapshot, risk: Risk, cutoff: int, end: int, columns: Sequence[str], seed: int
) -> tuple[pl.DataFrame, Coverage]:
    """A row per case: its risk, the `usual` one after its last activity, and what followed."""
    known = completed(snapshot.log)
    model, queues = SurvivalModel.fit(known, cutoff, columns, seed=seed), Queues.of(snapshot.log)
    log, all_delays = StepDurations.of(known).completing(snapshot.log, cutoff)

    def forecast(some: Ints) -> tuple[Forecasts, Delays]:
        rows = snapshot.rows.take(some)
        idle, delays = idle_times(log, rows, cutoff), all_delays.take(rows.case)
        return model.forecast(log, rows, idle, running=~delays.busy, queues=queues), delays

    tables, every = [], np.arange(len(snapshot.happened))
    for some in np.array_split(every, len(every) // BATCH_ROWS + 1):
        (forecasts, delays), horizons = forecast(some), snapshot.horizons[some]
        answers = {
            "case": log.case_ids.gather(forecasts.rows.case),
            "risk": delays.chances(risk, forecasts, horizons),
            "happened": snapshot.happened[some],
            "usual": risk.base_rate(forecasts, horizons - delays.usual),
            "idle": forecasts.state.idle,
        }
        tables.append(pl.DataFrame(answers))
    sample = np.random.default_rng(seed).permutation(every)[:_INTERVALS]
    coverage = _coverage(*forecast(sample), snapshot.took[sample], end - cutoff)
    return pl.concat(tables), Coverage(*np.multiply(coverage, len(every) / len(sample)))


def _coverage(forecasts: Forecasts, delays: Delays, took: Floats, observed: int) -> Coverage:
    median, low, high, finishes = forecasts.remaining()
    _, low, high = delays.remaining(median, low, high)
    # An interval is judged if the log outlasts it. It holds for cases that finish, so one that
    # is still open counts as a miss by the chance that it finishes later.
    by_end = forecasts.chance((), np.full(len(took), float(observed)))
    later = np.clip((finishes - by_end) / np.maximum(1 - by_end, 1e-9), 0, 1)
    is_judged = high <= observed
    inside = is_judged & (low <= took) & (took <= high)
    return Coverage(np.where(np.isfinite(took), 1, later)[is_judged].sum(), inside.sum())


def _open_case_rates(known: _History, snapshot: _Snapshot) -> Floats:
    """Per case, how often it had happened to cases open with the same last activity."""
    starts = start_times(known.log)
    first = starts[starts != NO_TIME].min(initial=known.end)
    latest = max(known.end - snapshot.horizons.min(), (first + known.end) / 2)
    latest = min(latest, known.end - (known.risk.within or 0))
    size = len(known.log.activities) + 1
    cases, hits = np.zeros(size), np.zeros(size)
    for cutoff in np.linspace(latest, first, _EARLIER_CUTOFFS, endpoint=False).tolist():
        earlier = known.snapshot(int(cutoff))
        last = last_codes(earlier.log.recode(known.log.activities), earlier.rows) + 1
        cases += np.bincount(last, minlength=size)
        hits += np.bincount(last, earlier.happened, size)
    rates = (hits + hits.sum() / max(cases.sum(), 1)) / (cases + 1)
    return rates[last_codes(snapshot.log, snapshot.rows) + 1]
