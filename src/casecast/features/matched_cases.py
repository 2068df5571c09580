"""Whether open cases show a column the way that older cases did at the same age and stage.

Open cases are no fair sample: slow ones stay open longer, so an honest priority is mostly "Low"
among them. Each is therefore set against controls that were still running at its age, after the
same activities. Two sets of controls guard against two errors. The oldest cases are a fair sample
unless the column drifts, and recently finished ones are unless it tells how long a case takes. An
after-the-fact column differs from both in the same way.
"""

from typing import NamedTuple

import numpy as np

from casecast.eventlog.log import EventLog
from casecast.features.binned_column import BinnedColumn
from casecast.features.columns import CATEGORY
from casecast.features.stages import Ages, comes_later, is_running, numbered, stage_keys
from casecast.support.arrays import Bools, Floats, Ints, ranges

MAX_OPEN, MAX_TRIED = 400, 1_500
MIN_OPEN_CASES = 10  # with controls, before they bear a column out
MIN_CONTROLS, MAX_CONTROLS = 5, 20
_RECENT = 100  # finished cases, at most
_FINISHED_FRACTION = 1 / 3  # of the controls; with fewer, the stage is one where cases stall
_PRIOR_WEIGHT = 1.0
_CHI_SQUARED = 15  # one test in 10,000 passes this by chance
_RARE_END = 0.05  # an activity hardly ends a case if less than this fraction of its events do
_MIN_BLANKS = 3
_MIN_GAP, _NEARLY_ALL = 0.1, 0.85  # fractions of the open cases
_STRAY = 0.05  # of open cases may be marked wrongly, so no single one decides


class Matches(NamedTuple):
    """Sets of events. Each begins with an open case's latest event, and its controls follow."""

    events: Ints
    group: Ints
    waits: Floats  # from the open case's age until the control's next event
    remaining: Floats  # and until its end

    @property
    def is_open(self) -> Bools:
        return np.diff(self.group, prepend=-1) > 0

    def mean(self, values: Floats | Bools, among: Bools | None = None) -> Floats:
        """Per event, the mean over its set."""
        weights = np.ones(len(self.group)) if among is None else among
        sums = np.bincount(self.group, values * weights)
        return (sums / np.bincount(self.group, weights))[self.group]


def match_open_cases(log: EventLog, age: Ages) -> list[Matches]:
    """The open cases with the oldest controls and with recent ones; nothing if none has any."""
    if log.finished.all():
        return []
    random, case = np.random.default_rng(0), log.case_of_events()
    keys = stage_keys(log, counts=True), stage_keys(log)
    oldest_first = np.argsort(age.start, kind="stable")
    by_start = ranges(log.offsets[oldest_first], log.lengths[oldest_first])
    by_start = by_start[(age.until > age.at)[by_start]]
    after: dict[int, tuple[Ints, Floats, Floats]] = {}
    sets: list[tuple[Ints, Ints]] = []
    latest = log.offsets[1:][is_running(log, age)] - 1
    for event in random.permutation(latest)[:MAX_TRIED].tolist():
        if (code := int(log.codes[event])) not in after:
            rows = by_start[log.codes[by_start] == code]
            after[code] = rows, age.at[rows], age.until[rows]
        (rows, since, until), now = after[code], age.until[event]
        rows = rows[(since <= now) & (now < until)]
        alike = (rows[key[rows] == key[event]] for key in keys)
        rows = next((some for some in alike if len(some) >= MAX_CONTROLS), rows)
        oldest, finished = rows[: max(MAX_CONTROLS, len(rows) // 2)], rows[log.finished[case[rows]]]
        if len(finished) < MIN_CONTROLS or log.finished[case[oldest]].mean() < _FINISHED_FRACTION:
            continue
        recent = finished[-min(max(MAX_CONTROLS, len(finished) // 4), _RECENT) :]
        drawn = (random.permutation(pool)[:MAX_CONTROLS] for pool in (oldest, recent))
        sets.append((np.append(event, next(drawn)), np.append(event, next(drawn))))
        if len(sets) == MAX_OPEN:
            break
    found = []
    for members in zip(*sets, strict=True):
        events, group = np.concatenate(members), np.repeat(range(len(sets)), [*map(len, members)])
        now = age.until[[some[0] for some in members]][group]
        found.append(Matches(events, group, age.until[events] - now, age.last[case[events]] - now))
    return found


class Controls:
    """One kind of matches, with what became of each control."""

    def __init__(self, log: EventLog, matches: Matches, branches: Ints) -> None:
        self.matches, self.is_open = matches, matches.is_open
        self.cases = int(self.is_open.sum())
        self.later = comes_later(log, matches.events, branches)
        self.slow = [self._ranks(times) > 0 for times in (matches.waits, matches.remaining)]
        case = log.case_of_events()[matches.events]
        # Where controls often stop for good, so may have the open case, which then shows nothing.
        goes_on = matches.mean(matches.events + 1 < log.offsets[case + 1], ~self.is_open)
        self.are_enough = bool(round(goes_on[self.is_open].sum(), 6) > MIN_OPEN_CASES - 0.5)
        # After an activity with which cases often end, one that looks open may be over.
        lasts = log.offsets[1:][log.finished] - 1
        ends, events = (
            np.bincount(c, minlength=len(log.activities)) for c in (log.codes[lasts], log.codes)
        )
        self._cannot_be_over = (ends < _RARE_END * events)[log.codes[matches.events]]
        # A case that is a control many times still counts once.
        self._once = 1 / np.bincount(case)[case]
        weights = np.where(self.is_open, 1, -1 / (np.bincount(matches.group) - 1)[matches.group])
        # The design effect: controls that recur make a test statistic too large by this factor.
        self._inflation = max((np.bincount(case, weights) ** 2).sum() / (weights**2).sum(), 1)

    def differences(self, column: BinnedColumn) -> Floats:
        """A sign per test: 1 if open cases have more of something, -1 if less, and else 0.

        The tests are on each bin, on the bins up to each, on the values' ranks, and on blanks.
        """
        events = self.matches.events
        chances, size = (self.is_open, self.matches.mean(self.is_open)), column.bins.max() + 1
        seen, due = (np.bincount(column.bins[events], each, size) for each in chances)
        seen, due = np.append(seen, np.cumsum(seen)), np.append(due, np.cumsum(due))
        signs = self._signs(seen.astype(np.float64), due.astype(np.float64))
        blank = np.isnan(column.latest[events])
        only_later = blank[self.is_open].all() and not blank.all()
        ranks = self._ranks(np.nan_to_num(column.latest[events], nan=-np.inf))
        total, variance = ranks[self.is_open].sum(), self.matches.mean(ranks**2)[self.is_open].sum()
        score = round(total**2 / max(variance, 1e-9) / self._inflation, 6)
        is_shifted = score > _CHI_SQUARED and round(abs(total), 6) > _MIN_GAP * self.cases
        shift = np.sign(total) * (is_shifted and column.kind != CATEGORY)
        return np.append(signs, [shift, only_later and self.are_enough])

    def marks_latest_rows(self, column: BinnedColumn) -> bool:
        """Whether open cases have a blank, or nearly all one value, where their controls do not.

        Unlike `differences`, this is not met by a column that drifts, as the people at work do.
        """
        events, sure = self.matches.events, self.is_open & self._cannot_be_over
        blank = np.isnan(column.written[events])
        due = sure & (self.matches.mean(blank, ~self.is_open) < 1 - _NEARLY_ALL)
        if blank[due].sum() >= max(_MIN_BLANKS, _NEARLY_ALL * due.sum()):
            return True
        if sure.sum() < MIN_OPEN_CASES:
            return False
        bins = np.where(blank | column.is_range[events], 0, column.bins[events])
        marked = (bins == np.bincount(bins[sure]).argmax()) & (bins > 0)
        usual = self.matches.mean(marked, ~self.is_open)[sure].mean()
        return bool(marked[sure].mean() >= _NEARLY_ALL and round(usual, 6) < 1 - _NEARLY_ALL)

    def _signs(self, seen: Floats, due: Floats) -> Floats:
        """A G-test: 1 if more open cases are seen than their sets lead to expect, -1 if fewer."""
        scores = 2 * (_deviance(seen, due) + _deviance(self.cases - seen, self.cases - due))
        is_real = (scores / self._inflation).round(6) > _CHI_SQUARED
        is_large = np.abs(seen - due).round(6) > _MIN_GAP * self.cases
        return np.sign(seen - due) * (is_real & is_large)

    def log_ratio(self, column: BinnedColumn, happens: Bools) -> float:
        """The evidence that open cases look like only those controls for which something is true.

        An after-the-fact column cannot show what is yet to come, so its open cases look like the
        controls that it never came to. This is the log likelihood ratio of that against their
        looking like all controls, as with an honest column.
        """
        matches, control = self.matches, ~self.is_open
        bins, rate = numbered(column.bins[matches.events]), matches.mean(happens, control)
        weights = self._once * (control & (rate > 0) & (rate < 1))

        def odds(observed: Bools, expected: Floats) -> Floats:
            seen, due = (np.bincount(bins, weights * x)[bins] for x in (observed, expected))
            prior = _PRIOR_WEIGHT * expected
            return expected * (seen + prior) / np.maximum(due + prior, 1e-9)

        yes, no = odds(happens, rate), odds(~happens, 1 - rate)
        chance = np.where(rate > 0, yes / np.maximum(yes + no, 1e-9), 1)
        ratios = (chance / np.maximum(matches.mean(chance), 1e-9))[self.is_open]
        return round(float(np.log(_STRAY + (1 - _STRAY) * ratios).sum()), 6)

    def _ranks(self, values: Floats) -> Floats:
        """Each value's rank in its set, from -1/2 to 1/2, with ties at their middle."""
        group, codes = self.matches.group, numbered(values)
        keys = group * (codes.max() + 1) + codes
        place, counts = np.unique(keys, return_inverse=True, return_counts=True)[1:]
        middles, sizes = (np.cumsum(counts) - counts / 2)[place], np.bincount(group)
        return (middles - (np.cumsum(sizes) - sizes / 2)[group]) / sizes[group]


def _deviance(seen: Floats, due: Floats) -> Floats:
    return seen * np.log(np.maximum(seen, 1e-9) / np.maximum(due, 1e-9))
