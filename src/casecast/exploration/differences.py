"""Where a group of cases differs from the others by more than chance."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from casecast.eventlog.durations import SECOND
from casecast.eventlog.events import NO_TIME
from casecast.eventlog.log import EventLog
from casecast.exploration.counts import occurrences, successions
from casecast.exploration.groups import Groups
from casecast.exploration.over_time import Lifetimes, more_than_others
from casecast.exploration.statistics import fisher_test, log_rank_z, p_of_z, rank_sum_z
from casecast.exploration.wording import DURATION, HAS, REPEATS, TAKES
from casecast.support.arrays import Floats, Ints

_ACTIVITIES, _EDGES = 60, 20  # the most frequent are compared
_LEVEL = 0.05  # the chance of any false finding in the whole table
_MIN_CASES = 10  # for a test on times
_MIN_POINTS, _MIN_RATIO, _MIN_SECONDS = 0.02, 1.25, 60  # smaller differences are not worth a line
_SCHEMA = {
    **dict.fromkeys(("figure", "activity", "to"), pl.String),
    **dict.fromkeys(("group", "cases"), pl.Int64),
    **dict.fromkeys(("value", "others", "z", "p_value"), pl.Float64),
}
_Rows = Iterator[tuple[object, ...]]  # with those columns


def differences(log: EventLog, groups: Groups, lifetimes: Lifetimes) -> pl.DataFrame:
    """A row per figure and group, from a marked log. Figures that differ beyond noise come first.

    The `value` is the fraction of finished cases that have or repeat an activity, the median
    seconds that a succession takes in them, or the median duration of all cases.
    """
    group, count = groups.of_case, len(groups.names)
    too_recent = lifetimes.too_recent(group, count)
    # Where far more cases are open than elsewhere, the finished ones are the quick.
    is_mature = ~too_recent & ~more_than_others(~log.finished, group, count)
    cases = np.flatnonzero(log.finished & is_mature[group])
    rows = [*_durations(lifetimes, np.where(too_recent[group], -1, group), count)]
    if np.count_nonzero(np.bincount(group[cases])) > 1:
        done = log if len(cases) == len(log) else log.take(cases)
        rows += [*_fractions(done, group[cases]), *_waits(done, group[cases])]
    table = pl.DataFrame(rows, _SCHEMA, orient="row")

    value, others, figure = pl.col("value"), pl.col("others"), ("figure", "activity", "to")
    gap, smaller = (value - others).abs(), pl.min_horizontal(value, others)
    matters = (
        pl.when(pl.col("figure").is_in([HAS, REPEATS]))
        .then(gap.round(10) >= _MIN_POINTS)
        .otherwise((gap >= _MIN_SECONDS) & (gap >= (_MIN_RATIO - 1) * smaller))
    )
    # A median that is still unknown is a long one.
    matters = matters.fill_null(value.is_null() != others.is_null())
    is_real = ((pl.col("p_value") * pl.len()).round(10) < _LEVEL).fill_null(False) & matters
    strength = pl.col("z").abs().round(6).fill_null(0)
    table = table.with_columns(beyond_noise=is_real).with_columns(
        real=(strength * pl.col("beyond_noise")).max().over(figure), any=strength.max().over(figure)
    )
    table = table.sort("real", "any", *figure, "group", descending=[True, True, *[False] * 4])
    labels = pl.Series(groups.names, dtype=pl.String)
    return table.with_columns(group=labels.gather(table["group"])).drop("z", "real", "any")


def _fractions(log: EventLog, group: Ints) -> _Rows:
    """By Fisher's exact test."""
    seen = occurrences(log)
    case, code, events = (seen[name].to_numpy() for name in ("case", "code", "events"))
    sizes, width = np.bincount(group).tolist(), len(log.activities)
    for figure, rows in ((HAS, events > 0), (REPEATS, events > 1)):
        hits = np.bincount(group[case[rows]] * width + code[rows], None, len(sizes) * width)
        hits = hits.reshape(len(sizes), width)
        totals = hits.sum(axis=0)
        varies = np.flatnonzero((totals > 0) & (totals < len(log)))
        for activity in varies[np.argsort(-totals[varies], kind="stable")[:_ACTIVITIES]]:
            name, total = log.activities[activity], int(totals[activity])
            for number, size in enumerate(sizes):
                if size:
                    found = int(hits[number, activity])
                    rates = found / size, (total - found) / (len(log) - size)
                    test = fisher_test(found, size, total, len(log))
                    yield figure, name, None, number, size, *rates, *test


def _waits(log: EventLog, group: Ints) -> _Rows:
    """By the rank-sum test, on each case's first such succession."""
    steps = successions(log).drop_nulls("took")
    edges = steps.group_by("from", "to").len().sort("len", "from", "to", descending=True)
    for source, target, _ in edges.head(_EDGES).rows():
        own = steps.filter(pl.col("from") == source, pl.col("to") == target)
        own = own.filter(pl.col("case").ne_missing(pl.col("case").shift())).sort("took")
        took, ranks = own["took"].to_numpy() / SECOND, own["took"].rank().to_numpy()
        member, variance = group[own["case"].to_numpy()], ranks.var()
        names = log.activities[source], log.activities[target]
        for number, size in enumerate(np.bincount(member).tolist()):
            if 0 < size < len(took):
                inside, z = member == number, None
                if variance and min(size, len(took) - size) >= _MIN_CASES:
                    z = rank_sum_z(ranks[inside], len(took), variance)
                medians = _middle(took[inside]), _middle(took[~inside])
                yield TAKES, *names, number, size, *medians, z, p_of_z(z)


def _middle(ordered: Floats) -> float:
    return float(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


def _durations(lifetimes: Lifetimes, group: Ints, count: int) -> _Rows:
    """By the log-rank test, which allows for open cases. Cases in group -1 are left out."""
    compared = (group >= 0) & (lifetimes.starts != NO_TIME)
    whole, sizes = lifetimes.table(compared), np.bincount(group[compared], None, count).tolist()
    for number, size in enumerate(sizes):
        if 0 < size < sum(sizes):
            own, z = lifetimes.table(group == number, whole.durations), None
            if min(size, sum(sizes) - size) >= _MIN_CASES and lifetimes.finished.any():
                z = log_rank_z(own, whole)
            medians = (table.quantiles([0.5])[0] for table in (own, whole.without(own)))
            yield DURATION, None, None, number, size, *medians, z, p_of_z(z)
