"""Risks and remaining times against models that an analyst builds by hand.

`python benchmarks/rivals.py [early|late] [LOG ...]`. Everything is trained again on each morning,
on the log as it stood. Design choices are made on the early mornings, and the late ones are quoted.
"""

import sys
from functools import cache
from typing import NamedTuple

import numpy as np
from harness import DATA, print_header, print_row
from sklearn.ensemble import HistGradientBoostingClassifier

import casecast as cc
from casecast.eventlog.attributes import values_at
from casecast.eventlog.censoring import ENDS, steps_of, time_of
from casecast.eventlog.durations import DAY
from casecast.eventlog.log import Prefixes
from casecast.eventlog.open_cases import cases_begun
from casecast.eventlog.prefixes import in_batches, last_codes, whole_cases
from casecast.eventlog.times import last_times, resolve_as_of, start_times
from casecast.features.columns import CATEGORY, Column
from casecast.features.leaks import choose_columns
from casecast.survival.forest import BATCH_ROWS
from casecast.survival.model import SurvivalModel
from casecast.survival.queues import Queues

MORNINGS = 10  # half of them early
EARLIER_MORNINGS = 120  # that the rivals learn from
RIVAL_ROWS = 80_000
DORMANT = 365 * DAY


class Process(NamedTuple):
    endings: str
    columns: tuple[str, ...]  # known from the start; both sides get them
    period: tuple[str, str]  # the first and last morning
    questions: tuple[tuple[str | None, int], ...]  # part of an activity's name, or a deadline; days


PROCESSES = {
    "bpic2020_domestic": Process(
        "Payment Handled,Declaration REJECTED by EMPLOYEE,Declaration SAVED by EMPLOYEE",
        ("BudgetNumber", "Amount"),
        ("2017-10-02", "2018-12-04"),
        (("Payment Handled", 7), ("REJECTED", 14), (None, 14)),
    ),
    "bpic2020_permit": Process(
        "Payment Handled,Permit REJECTED by EMPLOYEE,Permit REJECTED by MISSING",
        ("OrganizationalEntity", "RequestedBudget"),
        ("2017-10-02", "2018-12-04"),
        (("Payment Handled", 30), ("Send Reminder", 30), ("REJECTED", 30), (None, 90)),
    ),
    "helpdesk": Process(
        "Closed",
        ("product", "support_section"),
        ("2011-03-01", "2013-09-02"),
        (("Closed", 14), ("Resolve ticket", 7), (None, 45)),
    ),
    "bpic2012": Process(
        "A_DECLINED,A_CANCELLED,A_ACTIVATED",
        ("AMOUNT_REQ",),
        ("2011-11-21", "2012-02-08"),
        (("A_ACTIVATED", 14), ("A_CANCELLED", 7), (None, 21)),
    ),
    "hospital_billing": Process(
        "BILLED,DELETE,EMPTY,SET STATUS",
        ("speciality", "casetype"),
        ("2014-01-06", "2015-06-02"),
        (("BILLED", 30), ("REOPEN", 60), (None, 180)),
    ),
    "road_traffic_fines": Process(
        "Payment,Send for Credit Collection",
        ("amount", "article"),
        ("2004-01-05", "2011-06-07"),
        (("Payment", 30), ("Send for Credit Collection", 180)),
    ),
}


@cache
def read(name):
    log = cc.read_log(next((DATA / "logs").glob(f"{name}.*")))
    if name == "bpic2012":  # clerical steps follow the decision, which is the real ending
        decided = np.isin(log.codes, steps_of(PROCESSES[name].endings.split(","), log.activities))
        before = np.cumsum(decided) - decided
        log = log.keep_events(before == np.repeat(before[log.offsets[:-1]], log.lengths))
    return log


def mornings(name, part):
    first, last = (np.datetime64(day) for day in PROCESSES[name].period)
    days = [str(first + (last - first) * n // (MORNINGS - 1)) for n in range(MORNINGS)]
    return days[: MORNINGS // 2] if part == "early" else days[MORNINGS // 2 :]


class Morning:
    """A log as it stood, its open cases, and what became of them."""

    def __init__(self, name, day):
        self.process, log = PROCESSES[name], read(name)
        rule = cc.CaseRule(self.process.endings, dormant_after="365d")
        self.now = resolve_as_of(log, day)
        self.log = rule.mark(log, self.now).recode(log.activities)
        self.rows = whole_cases(self.log).take(rule.running(self.log, self.now))
        self._whole = rule.mark(log)
        self._later = Prefixes(cases_begun(log, self.now)[self.rows.case], self.rows.position)

    def activities(self, part):
        return tuple(name for name in self.log.activities if part is not None and part in name)

    def horizons(self, question, rows, now):
        part, days = question
        return days * DAY - (part is None) * (now - start_times(self.log)[rows.case])

    def waits(self, part):
        steps = steps_of(self.activities(part), self.log.activities)
        return time_of(self._whole, self._later, steps) - self.now

    def brier(self, question, chances):
        """Cases that are overdue already are no test."""
        horizons = self.horizons(question, self.rows, self.now)
        return ((chances - (self.waits(question[0]) <= horizons)) ** 2)[horizons > 0]

    def time_errors(self, medians):
        waits = self.waits(None)
        return np.abs(np.nan_to_num(medians) - waits)[np.isfinite(waits)] / DAY

    def covered(self, low, high):
        waits = self.waits(None)
        return ((low <= waits) & (waits <= high))[np.isfinite(waits)]


class Rivals:
    """They learn from the cases that were open on earlier mornings."""

    def __init__(self, morning):
        self.morning, log = morning, morning.log
        first = np.quantile(start_times(log), 0.01)
        back = np.arange(1, (morning.now - first) // DAY, dtype=np.int64)
        back = np.random.default_rng(0).permutation(back)[:EARLIER_MORNINGS]
        found = [self._open_at(time) for time in morning.now - back * DAY]
        case, position, self.times = map(np.concatenate, zip(*found, strict=True))
        self.rows = Prefixes(case, position)

    def _open_at(self, time):
        log = self.morning.log
        seen = np.add.reduceat(log.times <= time, log.offsets[:-1])
        rows = Prefixes(np.arange(len(log)), seen).take(seen > 0)
        endings = steps_of(self.morning.process.endings.split(","), log.activities)
        ended = np.isin(last_codes(log, rows), endings)
        rows = rows.take(~ended & (time - last_times(log, rows) <= DORMANT))
        return *rows, np.full(len(rows.case), time)

    def _features(self, rows, times):
        log = self.morning.log
        columns = [
            last_codes(log, rows),
            last_codes(log, rows._replace(position=rows.position - 1)) + 1,
            times - last_times(log, rows),
            times - start_times(log)[rows.case],
            rows.position,
            np.broadcast_to((times + DAY // 2) // DAY % 7, len(rows.case)),
        ]
        categorical = [True, True, False, False, False, False]
        for name in self.morning.process.columns:
            column = Column.of(log, name)
            values = column.read(values_at(log, name, rows))[0]
            categorical.append(column.kind == CATEGORY)
            columns.append(np.minimum(values, 200) if categorical[-1] else values)
        return np.column_stack(columns).astype(np.float64), categorical

    def chances(self, question):
        """By gradient boosting, and by the rate per last activity."""
        morning, log = self.morning, self.morning.log
        horizons = morning.horizons(question, self.rows, self.times)
        known = np.flatnonzero((horizons > 0) & (self.times + horizons <= morning.now))
        steps = steps_of(morning.activities(question[0]), log.activities)
        came = time_of(log, self.rows, steps) - self.times <= horizons
        last, size = last_codes(log, self.rows)[known], len(log.activities)
        hits = np.bincount(last, came[known], size) + came[known].mean()
        rates = (hits / (np.bincount(last, minlength=size) + 1))[last_codes(log, morning.rows)]

        known = np.random.default_rng(0).permutation(known)[:RIVAL_ROWS]
        rows, came = self.rows.take(known), came[known]
        matrix, categorical = self._features(rows, self.times[known])
        # A case is open on many mornings, so the rounds are chosen on whole cases.
        held = rows.case % 5 == 0
        if not (came[held].any() and came[~held].any()):
            return rates, rates
        model = HistGradientBoostingClassifier(
            learning_rate=0.06,
            max_iter=400,
            max_leaf_nodes=16,
            min_samples_leaf=40,
            l2_regularization=10,
            categorical_features=categorical,
            early_stopping=True,
            random_state=0,
        ).fit(matrix[~held], came[~held], X_val=matrix[held], y_val=came[held])
        rounds = max(int(model.validation_score_.argmax()), 1)
        model.set_params(early_stopping=False, max_iter=rounds).fit(matrix, came)
        return model.predict_proba(self._features(morning.rows, morning.now)[0])[:, 1], rates

    def medians(self):
        """The remaining time per last activity, among those that were seen to finish."""
        log = self.morning.log
        left, last = time_of(log, self.rows, ENDS) - self.times, last_codes(log, self.rows)
        left, last = left[np.isfinite(left)], last[np.isfinite(left)]
        medians = np.full(len(log.activities), np.median(left))
        for code in np.unique(last):
            medians[code] = np.median(left[last == code])
        return medians[last_codes(log, self.morning.rows)]


def rival_errors(morning):
    """Per question, and for None the remaining time, each rival's error on each case."""
    rivals = Rivals(morning)
    errors = {None: [morning.time_errors(rivals.medians())]}
    for question in morning.process.questions:
        errors[question] = [morning.brier(question, each) for each in rivals.chances(question)]
    return errors


def our_errors(morning):
    """The same for casecast; with the remaining time comes whether its interval held."""
    log, now = morning.log, morning.now
    model = SurvivalModel.fit(log, now, choose_columns(log, morning.process.columns)[0])
    queues = Queues.of(log)
    batches = [
        model.forecast(log, rows, now - last_times(log, rows), running=True, queues=queues)
        for rows in in_batches(morning.rows, BATCH_ROWS)
    ]
    median, low, high, _ = np.hstack([batch.remaining() for batch in batches])
    errors = {None: [morning.time_errors(median), morning.covered(low, high)]}
    for question in morning.process.questions:
        activities = morning.activities(question[0])
        chances = [b.chance(activities, morning.horizons(question, b.rows, now)) for b in batches]
        errors[question] = [morning.brier(question, np.concatenate(chances))]
    return errors


def pooled(errors, key):
    return np.hstack([morning[key] for morning in errors]).mean(axis=1)


def show(results):
    """`results` has, per log, our errors and the rivals' on each morning."""
    ratios = []
    print_header("log", "question", "casecast", "boosting", "rate", "against the better")
    for name, (ours, theirs) in results.items():
        for part, days in PROCESSES[name].questions:
            scores = [*pooled(ours, (part, days)), *pooled(theirs, (part, days))]
            ratios.append(scores[0] / min(scores[1:]))
            asked = f"{part} within {days}d" if part else f"deadline {days}d"
            print_row(name, asked, *(f"{s:.4f}" for s in scores), f"{ratios[-1] - 1:+.1%}")
    print(f"\nGeometric mean: {np.exp(np.log(ratios).mean()) - 1:+.1%}\n")
    ratios = []
    print_header("log", "error in days", "median per activity", "against it", "inside the interval")
    for name, (ours, theirs) in results.items():
        (error, covered), [rival] = pooled(ours, None), pooled(theirs, None)
        ratios.append(error / rival)
        print_row(name, f"{error:.2f}", f"{rival:.2f}", f"{ratios[-1] - 1:+.1%}", f"{covered:.1%}")
    print(f"\nGeometric mean: {np.exp(np.log(ratios).mean()) - 1:+.1%}")


def main(part="late", *names):
    results = {}
    for name in names or PROCESSES:
        days = [Morning(name, day) for day in mornings(name, part)]
        results[name] = [*map(our_errors, days)], [*map(rival_errors, days)]
    show(results)


if __name__ == "__main__":
    main(*sys.argv[1:])
