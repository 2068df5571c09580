"""Where a group of cases differs from the others by more than chance."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy import stats

from casecast.eventlog.durations import SECOND
from casecast.eventlog.log import EventLog
from casecast.exploration.counts import names, occurrences, successions
from casecast.exploration.groups import Groups
from casecast.exploration.over_time import Lifetimes, more_than_others
from casecast.exploration.wording import DURATION, HAS, REPEATS, TAKES
from casecast.support.arrays import Ints

_ACTIVITIES, _EDGES = 60, 20  # the most frequent are compared
_LEVEL = 0.05  # the chance of any false finding in the whole table
_MIN_CASES = 10  # for a test on times
_MIN_POINTS, _MIN_RATIO, _MIN_SECONDS = 0.02, 1.25, 60  # smaller differences are not worth a line
_SCHEMA = {
    **dict.fromkeys(("figure", "activity", "to"), pl.String),
    **dict.fromkeys(("group", "cases"), pl.Int64),
    **dict.fromkeys(("value", "others", "z", "p_value"), pl.Float64),
}


def differences(log: EventLog, groups: Groups) -> pl.DataFrame:
    """A row per figure and group, from a marked log. Figures that differ beyond noise come first.

    The `value` is the fraction of finished cases that have or repeat an activity, the median
    seconds that a succession takes in them, or the median duration of all cases.
    """
    group, count = groups.of_case, len(groups.names)
    lifetimes = Lifetimes.of(log)
    too_recent = lifetimes.too_recent(group, count)
    # Where far more cases are open than elsewhere, the finished ones are the quick.
    is_mature = ~too_recent & ~more_than_others(~log.finished, group, count)
    cases = np.flatnonzero(log.finished & is_mature[group])
    done = log if len(cases) == len(log) else log.take(cases)
    parts = [pl.DataFrame(schema=_SCHEMA)]
    if count > 1:
        parts += [_durations(lifetimes, np.where(too_recent[group], -1, group), count)]
    if len(np.unique(group[cases])) > 1:
        parts += [*_fractions(done, group[cases]), _waits(done, group[cases])]
    table = pl.concat(parts, how="diagonal_relaxed")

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


def _fractions(log: EventLog, group: Ints) -> list[pl.DataFrame]:
    """By Fisher's exact test."""
    seen = occurrences(log)
    case, code, events = (seen[name].to_numpy() for name in ("case", "code", "events"))
    sizes, width = np.bincount(group), len(log.activities)
    tables = []
    for figure, rows in ((HAS, events > 0), (REPEATS, events > 1)):
        hits = np.bincount(group[case[rows]] * width + code[rows], None, len(sizes) * width)
        hits = hits.reshape(len(sizes), width)
        totals = hits.sum(axis=0)
        varies = np.flatnonzero((totals > 0) & (totals < len(log)))
        codes = varies[np.argsort(-totals[varies], kind="stable")[:_ACTIVITIES]]
        own, codes = (axis.ravel() for axis in np.meshgrid(np.flatnonzero(sizes), codes))
        found, size = hits[own, codes], sizes[own]
        chance = stats.hypergeom(len(log), totals[codes], size)
        table = {
            "code": codes,
            "group": own,
            "cases": size,
            "value": found / size,
            "others": (totals[codes] - found) / (len(log) - size),
            "z": (found - size * totals[codes] / len(log)) / np.sqrt(chance.var()),
            "p_value": np.minimum(2 * np.minimum(chance.cdf(found), chance.sf(found - 1)), 1),
        }
        named = {"figure": pl.lit(figure), "activity": names(log, pl.col("code"))}
        tables.append(pl.DataFrame(table).with_columns(**named).drop("code"))
    return tables


def _waits(log: EventLog, group: Ints) -> pl.DataFrame:
    """By the rank-sum test, on each case's first such succession."""
    steps, rows = successions(log).drop_nulls("took"), []
    edges = steps.group_by("from", "to").len().sort("len", "from", "to", descending=True)
    for source, target, _ in edges.head(_EDGES).rows():
        own = steps.filter(pl.col("from") == source, pl.col("to") == target)
        own = own.filter(pl.col("case").ne_missing(pl.col("case").shift()))
        took, ranks = own["took"].to_numpy() / SECOND, own["took"].rank().to_numpy()
        member, spread = group[own["case"].to_numpy()], ranks.var()
        for number in np.unique(member).tolist():
            inside = member == number
            if not (rest := len(took) - (size := int(inside.sum()))):
                continue
            z = None
            if spread and min(size, rest) >= _MIN_CASES:
                surplus = ranks[inside].sum() - size * (len(took) + 1) / 2
                z = surplus / np.sqrt(size * rest * spread / (len(took) - 1))
            figure = TAKES, log.activities[source], log.activities[target]
            rows.append(
                (*figure, number, size, np.median(took[inside]), np.median(took[~inside]), z)
            )
    return _with_p_values(rows)


def _durations(lifetimes: Lifetimes, group: Ints, count: int) -> pl.DataFrame:
    """By the log-rank test, which allows for open cases."""
    rows = []
    for number in range(count):
        own, rest = (
            lifetimes.take(group == number),
            lifetimes.take((group != number) & (group >= 0)),
        )
        if not (sizes := min(len(own.starts), len(rest.starts))):
            continue
        z = None
        if sizes >= _MIN_CASES and lifetimes.finished.any():
            with np.errstate(invalid="ignore", divide="ignore"):  # all may take the same time
                z = np.nan_to_num(stats.logrank(own.censored(), rest.censored()).statistic)
        medians = (part.quantiles([0.5])[0] for part in (own, rest))
        rows.append((DURATION, None, None, number, len(own.starts), *medians, z))
    return _with_p_values(rows)


def _with_p_values(rows: Sequence[tuple[object, ...]]) -> pl.DataFrame:
    table = pl.DataFrame(rows, dict(list(_SCHEMA.items())[:-1]), orient="row")
    p_values = 2 * stats.norm.sf(table["z"].abs().to_numpy())
    return table.with_columns(p_value=pl.Series(p_values, nan_to_null=True))
